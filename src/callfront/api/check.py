"""The verb `check`."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from callfront.api.stated_problem import difference, taken_as
from callfront.certify.checker import check_certificate
from callfront.certify.findings import Findings, Invalid, Stopped, require
from callfront.core import clock
from callfront.core.errors import InputError, place
from callfront.core.results import Record, SearchResult
from callfront.files.text import parse_json, read_bytes
from callfront.search.driver import INTERRUPTED, Driver

DEFAULT_TIME_LIMIT = 600.0  # Ten times a search of a minute.
_FORMAT = "callfront-certificate"


@dataclass(frozen=True, kw_only=True)
class Check(Record):
    valid: bool  # True only when the whole claim was proved.
    verdict: Literal["valid", "invalid", "partial"]
    reason: str
    proved: tuple[str, ...]
    unproved: tuple[str, ...]


def check(
    certificate: Any, problem: Any = None, *, time_limit: float | None = DEFAULT_TIME_LIMIT, threads: int | None = None
) -> Check:
    """Confirm a certificate with code that shares nothing with the solvers.

    `certificate` is the JSON object, a result that holds one, or a file's path. Given `problem`, the
    certificate must also be about that problem. At `time_limit` or Ctrl-C the verdict is `partial`.
    """
    with Driver(time_limit, threads) as driver:
        return driver.deliver(check_under(driver, certificate, problem))


def check_under(driver: Driver, certificate: Any, problem: Any = None) -> Check:
    """`check` as one step of a longer job, whose time limit and Ctrl-C it obeys."""
    document = read_document(certificate)
    data = certificate_in(document)
    findings: Findings = Findings(lambda: driver.should_stop(lambda: findings.progress), driver.threads, _off_the_clock)
    try:
        if problem is not None:
            how = difference(data, problem)
            require(how is None, f"the certificate is about another problem than the one given: {how}")
            findings.proved.append(f"the certificate is about the given problem{taken_as(data)}")
        check_certificate(data, findings)
    except Invalid as broken:
        return Check(valid=False, verdict="invalid", reason=str(broken), proved=(), unproved=())
    except Stopped:
        why = "the check was interrupted" if driver.stopped == INTERRUPTED else "checking it takes over the time limit"
        findings.unproved.append(f"the rest of the claim: {why}")
    whole = not findings.unproved
    beside = "" if data is document else " (that under the key `certificate`; the fields beside it were not read)"
    return Check(
        valid=whole,
        verdict="valid" if whole else "partial",
        reason=f"the whole claim is proved{beside}" if whole else f"not proved: {findings.unproved[0]}",
        proved=tuple(findings.proved),
        unproved=tuple(findings.unproved),
    )


@contextmanager
def _off_the_clock() -> Iterator[None]:
    clock.pause()
    try:
        yield
    finally:
        clock.resume()


def read_document(given: Any) -> dict[str, Any]:
    """A certificate, or what `--json` prints with one inside, from any form that `check` takes."""
    if isinstance(given, str | os.PathLike):
        with place(given):
            document = parse_json(read_bytes(Path(given)))
            certificate_in(document)
        return document
    held: Any = given.certificate if isinstance(given, SearchResult) else given
    certificate_in(held)
    return held


def certificate_in(document: Any) -> dict[str, Any]:
    # The outer claim comes first: a true certificate tucked inside a false one must not vouch for it.
    if isinstance(document, dict):
        for part in (document, document.get("certificate")):
            if isinstance(part, dict) and (part.keys() & {"claim", "proof"} or part.get("format") == _FORMAT):
                return part
    raise InputError("this is no certificate; ask for one with certificate=True or --certificate FILE")
