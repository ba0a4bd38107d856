"""A linear code and an optional subcode, validated and kept in the form in which the user gave them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

from callfront.core.errors import InputError, quoted
from callfront.core.fields import Array, Field
from callfront.core.matrices import Matrix, read_matrices, stored_rows
from callfront.core.results import Json
from callfront.linear.algebra import basis, beyond, null_space

Role = Literal["generator", "parity_check"]


@dataclass(frozen=True)
class Code:
    """A code given by a generator or by parity checks.

    `generator` and `checks` are bases, computed on first use, since one may be far larger than the other.
    """

    field: Field
    rows: Array
    as_checks: bool

    @cached_property
    def generator(self) -> Array:
        return (null_space if self.as_checks else basis)(self.rows, self.field)

    @cached_property
    def checks(self) -> Array:
        return (basis if self.as_checks else null_space)(self.rows, self.field)

    @property
    def role(self) -> Role:
        return "parity_check" if self.as_checks else "generator"

    @property
    def dimension(self) -> int:
        return self.rows.shape[1] - len(self.checks) if self.as_checks else len(self.generator)

    @property
    def zero(self) -> "Code":
        """The zero code of the same length."""
        return Code(self.field, self.rows[:0], False)


@dataclass(frozen=True)
class NestedCodes:
    field: Field
    given: dict[str, Array]  # The code's matrix and then any subcode's, under the keys that a certificate uses.

    @cached_property
    def code(self) -> Code:
        role, rows = next(iter(self.given.items()))
        return Code(self.field, rows, role == "parity_check")

    @cached_property
    def subcode(self) -> Code | None:
        role, rows = [*self.given.items()][-1]
        return Code(self.field, rows, role == "subcode_parity_check") if len(self.given) > 1 else None

    def to_json(self) -> Json:
        return code_problem(self.field, self.given)


def nested_codes(code: Any, subcode: Any, field: int | None, parity_check: bool | None) -> NestedCodes:
    """Each matrix is a generator unless its file says otherwise. For the code, `parity_check` overrides the file."""
    if parity_check is None:
        parity_check = _declares_checks(code, "say which with --parity-check or --generator (parity_check= in Python)")
    given = {"parity_check" if parity_check else "generator": code}
    if subcode is not None:
        as_checks = _declares_checks(subcode, "keep one in the subcode's file")
        given["subcode_parity_check" if as_checks else "subcode"] = subcode
    arithmetic, *matrices = read_matrices(given, field)
    if not matrices[0].shape[1]:
        raise InputError('the code has no length; give at least one row, such as ["000"] for the zero code')
    codes = NestedCodes(arithmetic, dict(zip(given, matrices, strict=True)))
    if "subcode" in given:
        if (row := first_outside(codes.code.generator, matrices[1], arithmetic)) >= 0:
            raise InputError(f"subcode row {row + 1} is not a word of the code; give a subcode that lies inside it")
    elif subcode is not None and first_outside(matrices[1], codes.code.checks, arithmetic) >= 0:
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


def _declares_checks(matrix: Any, fix: str) -> bool:
    if isinstance(matrix, Matrix) and matrix.ambiguous:
        raise InputError(f"{quoted(matrix.ambiguous)} names both a generator and parity checks; {fix}")
    return isinstance(matrix, Matrix) and matrix.parity_check
