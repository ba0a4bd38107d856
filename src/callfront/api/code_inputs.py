"""Decide which kind of code `distance` was given, and so which search it gets."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from callfront.codes.css import CssCode
from callfront.codes.distance import distance_of
from callfront.codes.results import Distance, Request
from callfront.codes.stabilizers.code import (
    Form,
    StabilizerCode,
    holds_bars,
    holds_paulis,
    is_qldpc,
    stabilizer_code_of,
)
from callfront.codes.stabilizers.distance import stabilizer_distance
from callfront.core.errors import InputError
from callfront.core.fields import Array, Field, field_of
from callfront.core.matrices import MOST_ENTRIES, Matrix, read_matrices
from callfront.core.wrong_type import wrong_type
from callfront.linear.algebra import reduced
from callfront.linear.codes import code_problem
from callfront.search.driver import Driver

_FEW_ENTRIES = 2**16  # Sparse checks and logicals with no more than this are searched as dense ones.
_MANY_ENTRIES = 2**22
_CIRCUITS = ("Circuit", "DetectorErrorModel", "ErrorModel")


@dataclass(frozen=True)
class CodeSearch:
    """A checked code with the search that suits it. It pickles."""

    solve: Callable[[Request, Driver], Distance]
    identity: Callable[[], object]  # Builds what tells the code from others in a checkpoint.
    two_sided: bool = False  # Whether it may have an X and a Z distance.
    as_dense: "Callable[[], CodeSearch] | None" = None  # For sparse matrices that a checkpoint may hold as dense ones.


def code_of(
    code: Any = None,
    hz: Any = None,
    *,
    checks: Any = None,
    logicals: Any = None,
    symplectic: Any = None,
    gauge: Any = None,
    field: int | None = None,
) -> CodeSearch:
    """The arguments are those of `distance`. `code` alone may be any code or circuit, or a tuple (hx, hz)."""
    named = {"hx": code, "hz": hz, "checks": checks, "logicals": logicals, "symplectic": symplectic, "gauge": gauge}
    given = {name: value for name, value in named.items() if value is not None}
    match list(given):
        case ["hx"]:
            return _lone_code(code, field)
        case ["hx", "hz"]:
            return _matrices(given, field)
        case ["checks", "logicals"]:
            return _checks_and_logicals(checks, logicals, field)
        case ["symplectic"]:
            return _generators(symplectic, "symplectic", field)
        case ["gauge"]:
            return _generators(gauge, "gauge", field)
    raise InputError(
        f"distance got {' and '.join(given) or 'nothing'}; give one code or circuit, or hx and hz, "
        "or checks and logicals, or symplectic, or gauge"
    )


def _lone_code(code: Any, field: int | None) -> CodeSearch:
    if isinstance(code, StabilizerCode) or holds_paulis(code) or holds_bars(code) or is_qldpc(code, "QuditCode"):
        return _generators(code, None, field)
    if isinstance(code, CssCode) or (isinstance(code, tuple) and len(code) == 2):
        return _matrices(dict(zip(("hx", "hz"), code, strict=True)), field)
    if is_qldpc(code, "ClassicalCode"):
        arithmetic, given = classical_matrices(code, field)
        return CodeSearch(partial(_classical_distance, arithmetic, given), partial(code_problem, arithmetic, given))
    if any(
        kind.__name__ in _CIRCUITS and kind.__module__.startswith(("stim", "callfront")) for kind in type(code).__mro__
    ):
        from callfront.codes.circuits.model import error_model_of

        if field is not None and field_of(field).size != 2:
            raise InputError(f"a circuit's errors are binary, but field is {field}; leave that out")
        return _error_model(error_model_of(code))
    if isinstance(code, list | tuple) or hasattr(code, "shape"):
        raise InputError(
            "distance got one matrix; give hx and hz, or checks and logicals, or rows [X|Z] with --symplectic "
            "(symplectic=). Classical codes take `weights`"
        )
    raise wrong_type("distance", code, "a CssCode, Pauli strings or a circuit")


def _matrices(given: dict[str, Any], field: int | None) -> CodeSearch:
    arithmetic, *matrices = read_matrices(by_parity_checks(given), field)
    if not matrices[0].shape[1]:
        raise InputError('both matrices are empty, so the code has no length; give a row, such as ["000"]')
    arrays = dict(zip(given, matrices, strict=True))
    return CodeSearch(
        partial(distance_of, arithmetic, arrays), partial(code_problem, arithmetic, arrays), "hx" in given
    )


def _checks_and_logicals(checks: Any, logicals: Any, field: int | None) -> CodeSearch:
    dense = partial(_matrices, {"checks": checks, "logicals": logicals}, field)
    sparse = [matrix for matrix in (checks, logicals) if hasattr(matrix, "tocoo") and matrix.ndim == 2]
    if _looks_like_error_model(checks):
        sparse.append(checks)
    entries = max((math.prod(matrix.shape) for matrix in sparse), default=0)
    if entries <= _FEW_ENTRIES or field not in (None, 2):
        return dense()
    from scipy.sparse import coo_array

    from callfront.codes.circuits.model import sparse_model

    matrices = []
    for name, matrix in (("checks", checks), ("logicals", logicals)):
        if not hasattr(matrix, "tocoo"):
            arithmetic, matrix = read_matrices({name: matrix}, field)
            if arithmetic.size != 2:
                return dense()
        matrices.append(coo_array(matrix))
    return replace(_error_model(sparse_model(*matrices)), as_dense=dense if entries <= MOST_ENTRIES else None)


def _looks_like_error_model(checks: Any) -> bool:
    """Whether an array, such as `load` makes of a sparse file, is large, nearly empty and far wider than high."""
    entries = checks.entries if isinstance(checks, Matrix) else checks
    if not isinstance(entries, np.ndarray) or entries.ndim != 2 or entries.size < _MANY_ENTRIES:
        return False
    return bool(entries.shape[1] >= 4 * len(entries) and 50 * np.count_nonzero(entries) <= entries.size)


def _error_model(model: Any) -> CodeSearch:
    from callfront.codes.circuits.distance import model_distance

    return CodeSearch(partial(model_distance, model), model.fingerprint)


def _generators(value: Any, form: Form | None, field: int | None) -> CodeSearch:
    code = stabilizer_code_of(value, form, field)
    return CodeSearch(partial(stabilizer_distance, code), code.to_problem, two_sided=True)


def by_parity_checks(given: dict[str, Any]) -> dict[str, Any]:
    """The named matrices, where one of qLDPC's classical codes may stand for a parity-check matrix."""
    return {
        name: value.matrix if name in ("hx", "hz", "parity_check") and is_qldpc(value, "ClassicalCode") else value
        for name, value in given.items()
    }


def classical_matrices(code: Any, size: int | None) -> tuple[Field, dict[str, Array]]:
    """The field, checks and logicals of one of qLDPC's classical codes.

    Every nonzero codeword is nonzero on an information set, so those positions serve as the logicals.
    """
    field, checks = read_matrices({"checks": code.matrix}, size)
    pivots = reduced(checks, field)[1]
    positions = np.delete(np.arange(checks.shape[1]), pivots[pivots >= 0])
    logicals = (positions[:, None] == np.arange(checks.shape[1])).astype(field.dtype)
    return field, {"checks": checks, "logicals": logicals}


def _classical_distance(field: Field, given: dict[str, Array], request: Request, driver: Driver) -> Distance:
    return replace(distance_of(field, given, request, driver), kind="classical")
