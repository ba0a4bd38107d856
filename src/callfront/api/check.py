"""The verb `check`."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from callfront.certify.checker import check_certificate
from callfront.certify.findings import Findings, Invalid, OutOfTime, require
from callfront.core.driver import seconds_allowed
from callfront.core.errors import InputError, place
from callfront.core.results import Record, SearchResult
from callfront.files.text import parse_json, read_bytes

DEFAULT_TIME_LIMIT = 120.0
_ROLES = ("generator", "parity_check", "subcode", "subcode_parity_check", "hx", "hz", "checks", "logicals")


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
    seconds = seconds_allowed(time_limit)
    if isinstance(certificate, str | os.PathLike):
        with place(certificate):
            data = _certificate(parse_json(read_bytes(Path(certificate))))
    else:
        data = _certificate(certificate)
    findings = Findings(seconds)
    try:
        if problem is not None:
            require(_is_about(data, problem), "the certificate is about another problem than the one given")
            roles = " and ".join(role for role in _ROLES if role in data["problem"])
            findings.proved.append("the certificate is about the given problem" + (roles and f", taken as {roles}"))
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
    if certificate.get("kind") in ("code_weights", "code_distance"):
        return _has_matrices(certificate.get("problem"), problem)
    if not hasattr(problem, "to_json"):
        raise InputError(f"problem is a {type(problem).__name__}; give a Bank, Task or Oracle, as `load` does")
    return bool(certificate.get("problem") == problem.to_json())


def _has_matrices(stated: Any, problem: Any) -> bool:
    """`problem` is one matrix, a `CssCode`, or a tuple of the two matrices that the verb was given."""
    from callfront.core.matrices import Matrix, read_matrices, stored_rows
    from callfront.linear.css import CssCode

    roles = [role for role in _ROLES if isinstance(stated, dict) and role in stated]
    given = [problem] if isinstance(problem, Matrix) or len(roles) == 1 else problem
    if not isinstance(given, Iterable) or len(given := list(given)) != len(roles) or not roles:
        return False
    if isinstance(problem, CssCode) and roles != ["hx", "hz"]:
        return False
    for role, matrix in zip(roles, given, strict=True):
        if role in ("generator", "subcode") and isinstance(matrix, Matrix) and matrix.parity_check:
            return False
    try:
        field, *matrices = read_matrices(dict(zip(roles, given, strict=True)), stated.get("field"))
    except InputError:
        return False
    return [stored_rows(matrix, field) for matrix in matrices] == [stated[role] for role in roles]
