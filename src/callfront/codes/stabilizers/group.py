"""The linear algebra of a group of Pauli operators: its centre, its logical operators, and whether it is CSS."""

from dataclasses import dataclass

import numpy as np

from callfront.codes.stabilizers.code import StabilizerCode
from callfront.codes.stabilizers.paulis import pauli_text
from callfront.core.errors import InputError, quoted
from callfront.core.fields import Array, Field, field_of
from callfront.linear.algebra import basis, beyond, null_space
from callfront.linear.elimination import in_steps


@dataclass(frozen=True)
class Group:
    """A code's distance is the least weight of an operator that commutes with `checks` but not with all `logicals`.

    Every matrix has rows [X | Z], as sparse as the user's generators allow.
    """

    field: Field
    checks: Array
    logicals: Array
    trivial: Array  # They span the operators that commute with both.
    logical_qubits: int
    gauge_qubits: int
    css: bool  # Whether each row of `checks` and `trivial` is all X or all Z.

    @property
    def length(self) -> int:
        return int(self.checks.shape[1]) // 2

    @property
    def sparse(self) -> bool:
        """Whether the checks are light enough to search along their supports."""
        x, z = self.checks[:, : self.length], self.checks[:, self.length :]
        return bool(4 * np.count_nonzero(x | z) <= x.size)


def group_of(code: StabilizerCode) -> Group:
    field, n, rows = field_of(code.field), code.length, code.rows
    commuting = centralizer(rows, field)
    rank = 2 * n - len(commuting)
    outside = beyond(commuting, rows, field)[1]
    if len(outside) and code.form != "gauge":
        first = outside[0]
        second = field.product(dual(rows, field), rows[first, :, None]).nonzero()[0][0]
        pair = " and ".join(quoted(pauli_text(rows[row, :n], rows[row, n:], field.size)) for row in (first, second))
        raise InputError(
            f"generators {first + 1} and {second + 1} do not commute: {pair}; correct one, "
            "or give a subsystem code's generators with --gauge (gauge=)"
        )
    x, z = rows[:, :n], rows[:, n:]
    # A group is CSS if it holds the X part of each of its elements, whichever generators were chosen.
    css = not (x.any(axis=1) & z.any(axis=1)).any() or len(basis(x, field)) + len(basis(z, field)) == rank
    if css:
        x, z = x[x.any(axis=1)], z[z.any(axis=1)]
        rows = np.block([[x, np.zeros_like(x)], [np.zeros_like(z), z]])
    centre = _centre(rows, commuting, field) if len(outside) else rows
    gauge_qubits = len(outside) // 2
    if logical_qubits := n - rank + gauge_qubits:
        return Group(field, centre, beyond(centre, commuting, field)[0], rows, logical_qubits, gauge_qubits, css)
    # With no logical qubit, every stabilizer but the identity counts: those are what commutes with the whole group.
    return Group(field, rows, np.eye(2 * n, dtype=field.dtype), rows[:0], 0, gauge_qubits, css)


def dual(rows: Array, field: Field) -> Array:
    """The rows whose ordinary product with an operator is the symplectic product of `rows` with it."""
    n = rows.shape[1] // 2
    return np.concatenate((field.negative(rows[:, n:]), rows[:, :n]), axis=1)


def centralizer(rows: Array, field: Field) -> Array:
    """A basis of the operators that commute with every row."""
    return null_space(dual(rows, field), field)


def _centre(rows: Array, commuting: Array, field: Field) -> Array:
    """The products of `rows` that commute with them all. Products of few rows come out as such, and so stay sparse."""
    factors = null_space(np.concatenate((commuting, rows)).T, field)[:, len(commuting) :]
    centre = np.empty((len(factors), rows.shape[1]), field.dtype)

    def multiply_out(done: int) -> int:
        if done < len(factors):
            (used,) = factors[done].nonzero()
            centre[done] = field.sum(
                rows[used] if field.size == 2 else field.multiply(factors[done, used, None], rows[used])
            )
        return done + 1

    in_steps(multiply_out, len(factors))
    return centre[centre.any(axis=1)]
