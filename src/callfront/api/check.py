"""The verb `check`."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from callfront.certify.checker import check_certificate
from callfront.certify.findings import Findings, Invalid, OutOfTime, require
from callfront.core.driver import Driver
from callfront.core.errors import InputError, place
from callfront.core.results import Record, SearchResult
from callfront.files.text import parse_json, read_bytes

DEFAULT_TIME_LIMIT = 600.0


@dataclass(frozen=True, kw_only=True)
class CheckResult(Record):
    valid: bool  # True only when the whole claim was proved.
    verdict: Literal["valid", "invalid", "partial"]
    reason: str
    proved: tuple[str, ...]
    unproved: tuple[str, ...]


def check(certificate: Any, problem: Any = None, *, time_limit: float | None = DEFAULT_TIME_LIMIT) -> CheckResult:
    """Confirm a certificate with code that shares nothing with the solvers.

    `certificate` is the JSON object, a result that holds one, or a file's path. Given `problem`, the
    certificate must also be about that problem. At `time_limit` the verdict is `partial`.
    """
    Driver(time_limit)  # Refuses a bad limit in the words of the other verbs.
    if isinstance(certificate, str | os.PathLike):
        with place(certificate):
            data = _certificate(parse_json(read_bytes(Path(certificate))))
    else:
        data = _certificate(certificate)
    findings = Findings(time_limit)
    try:
        if problem is not None:
            require(_is_about(data, problem), "the certificate is about another problem than the one given")
            findings.proved.append("the certificate is about the given problem")
        check_certificate(data, findings)
    except Invalid as broken:
        return CheckResult(valid=False, verdict="invalid", reason=str(broken), proved=(), unproved=())
    except OutOfTime:
        findings.unproved.append(f"the rest of the claim: checking it takes over the limit of {time_limit:g} s")
    whole = not findings.unproved
    return CheckResult(
        valid=whole,
        verdict="valid" if whole else "partial",
        reason="the whole claim is proved" if whole else f"not proved: {findings.unproved[0]}",
        proved=tuple(findings.proved),
        unproved=tuple(findings.unproved),
    )


def _certificate(given: Any) -> dict[str, Any]:
    if isinstance(given, SearchResult):
        given = given.certificate
    elif isinstance(given, dict) and "certificate" in given:  # What `--json` prints.
        given = given["certificate"]
    if not isinstance(given, dict) or not given.keys() & {"claim", "proof"}:
        raise InputError("this is no certificate; ask for one with certificate=True or --certificate FILE")
    return given


def _is_about(certificate: dict[str, Any], problem: Any) -> bool:
    if not hasattr(problem, "to_json"):
        raise InputError(f"problem is a {type(problem).__name__}; give a Bank, Task or Oracle, as `load` does")
    return bool(certificate.get("problem") == problem.to_json())
