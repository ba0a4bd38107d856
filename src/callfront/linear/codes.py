"""A code and a subcode as the user gave them, checked and brought to parity-check form."""

from dataclasses import dataclass
from typing import Any

from callfront.core.errors import InputError
from callfront.core.fields import Array, Field
from callfront.core.matrices import Matrix, read_matrices, stored_rows
from callfront.core.results import Json
from callfront.linear.algebra import basis, beyond, null_space


@dataclass(frozen=True)
class NestedCodes:
    field: Field
    checks: Array  # Independent parity checks of the code.
    subcode_checks: Array | None  # Those of the subcode, if one was given.
    given: dict[str, Array]  # The user's matrices, by role.

    def to_json(self) -> Json:
        return code_problem(self.field, self.given)


def nested_codes(code: Any, subcode: Any, field: int | None, parity_check: bool) -> NestedCodes:
    """Each matrix is a generator, unless its file says otherwise or, for the code, `parity_check` does."""
    as_checks = parity_check or _declares_checks(code)
    given = {"parity_check" if as_checks else "generator": code}
    if subcode is not None:
        given["subcode_parity_check" if _declares_checks(subcode) else "subcode"] = subcode
    arithmetic, *matrices = read_matrices(given, field)
    if not matrices[0].shape[1]:
        raise InputError('the code has no length; give at least one row, such as ["000"] for the zero code')
    checks = (basis if as_checks else null_space)(matrices[0], arithmetic)
    inner = None
    if subcode is not None:
        inner = (basis if _declares_checks(subcode) else null_space)(matrices[1], arithmetic)
        if len(beyond(inner, checks, arithmetic)[0]):
            if _declares_checks(subcode):
                raise InputError("the subcode's checks pass a word that is outside the code; add the code's checks")
            row = first_outside(null_space(checks, arithmetic), matrices[1], arithmetic)
            raise InputError(f"subcode row {row + 1} is not a word of the code; give a subcode that lies inside it")
    return NestedCodes(arithmetic, checks, inner, dict(zip(given, matrices, strict=True)))


def first_outside(span: Array, rows: Array, field: Field) -> int:
    """The first of `rows` that is outside the span; -1 if there is none."""
    adding = beyond(span, rows, field)[1]
    return int(adding[0]) if len(adding) else -1


def code_problem(field: Field, given: dict[str, Array]) -> Json:
    """Matrices as a certificate's problem."""
    length = max(matrix.shape[1] for matrix in given.values())
    return {"field": field.size, "length": length, **{role: stored_rows(rows, field) for role, rows in given.items()}}


def _declares_checks(matrix: Any) -> bool:
    return isinstance(matrix, Matrix) and matrix.parity_check
