"""A code and a subcode as the user gave them, checked and brought to parity-check form."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from callfront.core.errors import InputError
from callfront.core.fields import Array, Field
from callfront.core.matrices import Matrix, read_matrices, stored_rows
from callfront.core.results import Json
from callfront.linear.algebra import basis, beyond, null_space


@dataclass(frozen=True)
class NestedCodes:
    field: Field
    given: dict[str, Array]  # The user's matrices, by role.

    @cached_property
    def checks(self) -> Array:
        """Independent parity checks of the code."""
        if "generator" in self.given:
            return null_space(self.given["generator"], self.field)
        return basis(self.given["parity_check"], self.field)

    @cached_property
    def subcode_checks(self) -> Array | None:
        if "subcode" in self.given:
            return null_space(self.given["subcode"], self.field)
        return self.given.get("subcode_parity_check")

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
    codes = NestedCodes(arithmetic, dict(zip(given, matrices, strict=True)))
    if "subcode" in given:
        words = null_space(matrices[0], arithmetic) if as_checks else matrices[0]
        if (row := first_outside(words, matrices[1], arithmetic)) >= 0:
            raise InputError(f"subcode row {row + 1} is not a word of the code; give a subcode that lies inside it")
    elif subcode is not None and first_outside(matrices[1], codes.checks, arithmetic) >= 0:
        raise InputError("the subcode's checks pass a word that is outside the code; add the code's checks to them")
    return codes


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
