"""Compare the problem that a certificate states with the user's own."""

from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from callfront.core.errors import InputError
from callfront.core.numbers import rational

CODE_KINDS = ("code_weights", "code_distance")
_ROLES = ("generator", "parity_check", "subcode", "subcode_parity_check", "hx", "hz", "checks", "logicals")
_FORMS = {"detectors": "an error model", "symplectic": "a stabilizer code", "gauge": "a subsystem code"}
_ABSENT = object()

Problem = dict[str, Any]  # In the form that a certificate holds.


def difference(certificate: dict[str, Any], problem: Any) -> str | None:
    """How the certificate's problem differs from the given one, as a clause; None if they are the same."""
    stated = certificate.get("problem")
    own = _as_stated(certificate.get("kind"), stated, problem)
    if own is None or not isinstance(stated, dict) or own.get("format") != stated.get("format"):
        return "they are of different kinds"
    keys = [key for key in own | stated if own.get(key, _ABSENT) != stated.get(key, _ABSENT)]
    if keys:
        return f"they differ in {', '.join(repr(key) for key in keys[:4])}{', …' if keys[4:] else ''}"
    # A claim numbers a bank's sources in their order, which equality of dicts overlooks.
    if "target" in own and list(own["sources"]) != list(stated["sources"]):
        return "their sources are in a different order"
    return None


def taken_as(certificate: dict[str, Any]) -> str:
    """How the certificate reads a code's matrices, since a plain matrix says neither its role nor its field."""
    if certificate.get("kind") not in CODE_KINDS:
        return ""
    stated = certificate["problem"]
    roles = _FORMS.get(_form_of(stated)) or " and ".join(role for role in _ROLES if role in stated)
    return f", taken as {roles} over GF({stated.get('field')})"


def _form_of(stated: Any) -> str:
    """The key that marks the problem as an error model, a stabilizer code or a subsystem code, if it has one."""
    return next((key for key in _FORMS if isinstance(stated, dict) and key in stated), "")


def _as_stated(kind: Any, stated: Any, problem: Any) -> Problem | None:
    """The user's problem as this kind of certificate would state it; None if it cannot be read as that kind."""
    if kind in CODE_KINDS:
        if (form := _form_of(stated)) == "detectors":
            return _error_model(problem)
        return _stabilizer_code(stated, problem) if form else _matrices(stated, problem)
    if kind == "portfolio":
        return _run_times(stated, problem)
    if kind == "teacher":
        from callfront.schedules.arguments import problem_of

        with suppress(InputError):  # Any other kind of problem is compared below.
            problem = problem_of(problem)
    problem = getattr(problem, "bank", None) or problem  # A learned bank's plan is certified for the bank.
    if not hasattr(problem, "to_json"):
        raise InputError(f"problem is a {type(problem).__name__}; give a Bank, Task or Oracle, as `load` does")
    return dict(problem.to_json())


def _run_times(stated: Any, problem: Any) -> Problem | None:
    """`problem` is a task with run times. If it has no cutoff of its own, it is taken under the stated one."""
    from callfront.api.portfolio import timed
    from callfront.selection.portfolio.exact import ticks_of

    try:
        cutoff = getattr(problem, "cutoff", None) or stated["cutoff"] / rational("", stated["ticks_a_second"])
        table = ticks_of(timed(problem, cutoff))
    except (InputError, TypeError, LookupError, ArithmeticError):
        return None
    return None if table is None else table.to_problem()


def _error_model(problem: Any) -> Problem | None:
    """`problem` is a circuit, an error model, or a tuple of its binary checks and logicals."""
    import stim

    from callfront.codes.circuits.model import ErrorModel, error_model_of, sparse_model
    from callfront.core.matrices import read_matrices

    if isinstance(problem, ErrorModel | stim.Circuit | stim.DetectorErrorModel):
        return error_model_of(problem).to_problem()
    if not isinstance(problem, tuple | list) or len(problem) != 2:
        return None
    try:
        matrices = (m if hasattr(m, "tocsc") else read_matrices({"a matrix": m}, 2)[1] for m in problem)
        return sparse_model(*matrices).to_problem()
    except InputError:
        return None


def _stabilizer_code(stated: Any, problem: Any) -> Problem | None:
    """`problem` holds the generators in any form that `distance` takes."""
    from callfront.codes.stabilizers.code import stabilizer_code_of

    try:
        return stabilizer_code_of(problem, "gauge" if "gauge" in stated else None, stated.get("field")).to_problem()
    except InputError:
        return None


def _matrices(stated: Any, problem: Any) -> Problem | None:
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
        return None
    if not isinstance(given, Iterable) or len(given := list(given)) != len(roles) or not roles:
        return None
    for role, matrix in zip(roles, given, strict=True):
        if role in ("generator", "subcode") and isinstance(matrix, Matrix) and matrix.parity_check:
            return None
    try:
        field, *matrices = read_matrices(by_parity_checks(dict(zip(roles, given, strict=True))), stated.get("field"))
    except InputError:
        return None
    rows = {role: stored_rows(matrix, field) for role, matrix in zip(roles, matrices, strict=True)}
    return {**stated, **rows, "length": matrices[0].shape[1]}
