"""A stabilizer or subsystem code, from the forms in which users hold one."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from callfront.codes.css import CssCode
from callfront.codes.stabilizers.paulis import is_stim_pauli, pauli_rows
from callfront.core.errors import InputError, quoted
from callfront.core.fields import Array, field_of
from callfront.core.matrices import Matrix, read_matrices, stored_rows
from callfront.core.results import Json

Form = Literal["symplectic", "gauge"]


@dataclass(frozen=True, eq=False, repr=False)
class StabilizerCode:
    """The generators of a stabilizer group, or of a subsystem code's gauge group, as rows [X | Z].

    `cf.load` makes one from a file. Whether the generators commute is tested by the verb that takes them.

    >>> stabilizer_code_of(["XXXX", "ZZZZ"])
    <StabilizerCode over GF(2): 2 generators, of length 4>
    """

    rows: Array
    field: int = 2
    form: Form = "symplectic"
    notes: tuple[str, ...] = ()  # On how the input was read.

    @property
    def length(self) -> int:
        return int(self.rows.shape[1]) // 2

    def to_problem(self) -> Json:
        """The code as a certificate's problem."""
        return {"field": self.field, "length": self.length, self.form: stored_rows(self.rows, field_of(self.field))}

    def __repr__(self) -> str:
        generators = "gauge generators" if self.form == "gauge" else "generators"
        return f"<StabilizerCode over GF({self.field}): {len(self.rows)} {generators}, of length {self.length}>"


def stabilizer_code_of(value: Any, form: Form | None = None, field: int | None = None) -> StabilizerCode:
    """`value` is Pauli strings, a matrix [X | Z], a `CssCode`, a `StabilizerCode` or one of qLDPC's quantum codes.

    With no `form` the rows are stabilizers, unless `value` says that they generate a gauge group.
    """
    name = form or "symplectic"
    notes: tuple[str, ...] = ()
    if isinstance(value, StabilizerCode):
        form, notes, value = form or value.form, value.notes, Matrix(value.rows, value.field)
    elif is_qldpc(value, "QuditCode"):
        form, value = form or ("gauge" if value.is_subsystem_code else None), value.matrix
    elif isinstance(value, CssCode):
        hx, hz = value.hx.entries, value.hz.entries
        value = Matrix(np.block([[hx, np.zeros_like(hx)], [np.zeros_like(hz), hz]]), value.field)
    elif holds_paulis(value):
        value, notes = pauli_rows(list(value), [f"generator {row + 1}" for row in range(len(value))], field)
    elif holds_bars(value):
        value = [_without_bar(f"{name} row {number}", row) for number, row in enumerate(value, 1)]
    arithmetic, rows = read_matrices({name: value}, field)
    if rows.shape[1] % 2 or not rows.shape[1]:
        raise InputError(
            f"{name} rows have {rows.shape[1]} entries; give n for X and then n for Z, or Pauli strings such as XZZXI"
        )
    return StabilizerCode(rows, arithmetic.size, form or "symplectic", notes)


def is_qldpc(value: Any, kind: str) -> bool:
    """Whether `value` is an instance of qLDPC's class of that name. Importing qLDPC would take seconds."""
    return any(base.__name__ == kind and base.__module__.startswith("qldpc.") for base in type(value).__mro__)


def holds_paulis(value: Any) -> bool:
    """Whether `value` is a list whose first item is meant as a Pauli string."""
    first = _first(value)
    return is_stim_pauli(first) or (isinstance(first, str) and not set(first).isdisjoint("IXYZixyz_"))


def holds_bars(value: Any) -> bool:
    return isinstance(first := _first(value), str) and "|" in first


def _first(value: Any) -> Any:
    listed = isinstance(value, list | tuple) or (isinstance(value, np.ndarray) and value.ndim == 1)
    return value[0] if listed and len(value) else None


def _without_bar(place: str, row: Any) -> list[str]:
    """The entries of a row such as "10|01" or "[1 0 | 0 1]"."""
    halves = [half.replace(",", " ").split() for half in str(row).strip().strip("[]()").split("|")]
    if all(len(half) == 1 for half in halves):
        halves = [list(half[0]) for half in halves]
    if len(halves) != 2 or len(halves[0]) != len(halves[1]):
        raise InputError(f"{place} is {quoted(row)}; put one bar in its middle, between the X and the Z part")
    return halves[0] + halves[1]
