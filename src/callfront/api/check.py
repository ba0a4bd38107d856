"""The verb `check`."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from callfront.certify.checker import check_certificate
from callfront.certify.findings import Findings, Invalid, Stopped, require
from callfront.core import clock
from callfront.core.errors import InputError, place
from callfront.core.numbers import rational
from callfront.core.results import Record, SearchResult
from callfront.files.text import parse_json, read_bytes
from callfront.search.driver import INTERRUPTED, Driver

DEFAULT_TIME_LIMIT = 600.0  # Ten times a search of a minute.
CODE_KINDS = ("code_weights", "code_distance")
_FORMAT = "callfront-certificate"
_ROLES = ("generator", "parity_check", "subcode", "subcode_parity_check", "hx", "hz", "checks", "logicals")
_FORMS = {"detectors": "an error model", "symplectic": "a stabilizer code", "gauge": "a subsystem code"}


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
            require(_is_about(data, problem), "the certificate is about another problem than the one given")
            findings.proved.append(f"the certificate is about the given problem{_taken_as(data)}")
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
    for part in (document, document.get("certificate")) if isinstance(document, dict) else ():
        if isinstance(part, dict) and (part.keys() & {"claim", "proof"} or part.get("format") == _FORMAT):
            return part
    raise InputError("this is no certificate; ask for one with certificate=True or --certificate FILE")


def _form_of(stated: Any) -> str:
    """The key that marks the problem as an error model, a stabilizer code or a subsystem code, if it has one."""
    return next((key for key in _FORMS if isinstance(stated, dict) and key in stated), "")


def _taken_as(certificate: dict[str, Any]) -> str:
    """A plain matrix says neither its role nor its field."""
    if certificate.get("kind") not in CODE_KINDS:
        return ""
    stated = certificate["problem"]
    roles = _FORMS.get(_form_of(stated)) or " and ".join(role for role in _ROLES if role in stated)
    return f", taken as {roles} over GF({stated.get('field')})"


def _is_about(certificate: dict[str, Any], problem: Any) -> bool:
    stated = certificate.get("problem")
    if certificate.get("kind") in CODE_KINDS:
        if (form := _form_of(stated)) == "detectors":
            return _is_error_model(stated, problem)
        return _is_stabilizer_code(stated, problem) if form else _has_matrices(stated, problem)
    if certificate.get("kind") == "teacher":
        from callfront.schedules.arguments import problem_of

        with suppress(InputError):  # Any other kind of problem is compared below.
            problem = problem_of(problem)
    if certificate.get("kind") == "portfolio":
        return _has_run_times(stated, problem)
    problem = getattr(problem, "bank", None) or problem  # A learned bank's plan is certified for the bank.
    if not hasattr(problem, "to_json"):
        raise InputError(f"problem is a {type(problem).__name__}; give a Bank, Task or Oracle, as `load` does")
    own = problem.to_json()
    # A claim numbers a bank's sources in their order, which equality of dicts overlooks.
    return own == stated and ("target" not in own or list(own["sources"]) == list(stated["sources"]))


def _has_run_times(stated: Any, problem: Any) -> bool:
    """`problem` is a task with these run times. If it has no cutoff of its own, it is taken under the stated one."""
    from callfront.api.portfolio import timed
    from callfront.selection.portfolio.exact import ticks_of

    try:
        cutoff = getattr(problem, "cutoff", None) or stated["cutoff"] / rational("", stated["ticks_a_second"])
        table = ticks_of(timed(problem, cutoff))
    except (InputError, TypeError, LookupError, ArithmeticError):
        return False
    return table is not None and bool(table.to_problem() == stated)


def _is_error_model(stated: Any, problem: Any) -> bool:
    """`problem` is a circuit, an error model, or a tuple of its binary checks and logicals."""
    import stim

    from callfront.codes.circuits.model import ErrorModel, error_model_of, sparse_model
    from callfront.core.matrices import read_matrices

    if isinstance(problem, ErrorModel | stim.Circuit | stim.DetectorErrorModel):
        return bool(error_model_of(problem).to_problem() == stated)
    if not isinstance(problem, tuple | list) or len(problem) != 2:
        return False
    try:
        matrices = (m if hasattr(m, "tocsc") else read_matrices({"a matrix": m}, 2)[1] for m in problem)
        return bool(sparse_model(*matrices).to_problem() == stated)
    except InputError:
        return False


def _is_stabilizer_code(stated: Any, problem: Any) -> bool:
    """`problem` holds the generators in any form that `distance` takes."""
    from callfront.codes.stabilizers.code import stabilizer_code_of

    try:
        code = stabilizer_code_of(problem, "gauge" if "gauge" in stated else None, stated.get("field"))
    except InputError:
        return False
    return bool(code.to_problem() == stated)


def _has_matrices(stated: Any, problem: Any) -> bool:
    """`problem` is one matrix, a `CssCode`, one of qLDPC's classical codes, or the verb's two matrices."""
    from callfront.api.code_inputs import by_parity_checks, classical_matrices
    from callfront.codes.css import CssCode
    from callfront.codes.stabilizers.code import is_qldpc
    from callfront.core.matrices import Matrix, read_matrices, stored_rows

    roles = [role for role in _ROLES if isinstance(stated, dict) and role in stated]
    if is_qldpc(problem, "ClassicalCode") and roles == ["checks", "logicals"]:
        problem = problem.matrix, classical_matrices(problem, None)[1]["logicals"]
    given = [problem] if isinstance(problem, Matrix) or len(roles) == 1 else problem
    if isinstance(problem, CssCode) and roles != ["hx", "hz"]:
        return False
    if not isinstance(given, Iterable) or len(given := list(given)) != len(roles) or not roles:
        return False
    for role, matrix in zip(roles, given, strict=True):
        if role in ("generator", "subcode") and isinstance(matrix, Matrix) and matrix.parity_check:
            return False
    try:
        field, *matrices = read_matrices(by_parity_checks(dict(zip(roles, given, strict=True))), stated.get("field"))
    except InputError:
        return False
    same = [stored_rows(matrix, field) for matrix in matrices] == [stated[role] for role in roles]
    return same and matrices[0].shape[1] == stated.get("length")
