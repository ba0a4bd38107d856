"""Ways to write Pauli operators as the words of a linear code, so that a lightest word is a lightest operator.

Each gives every qudit a few columns. A word lists them in blocks: the first column of every qudit, then the second.
"""

from dataclasses import dataclass

import numpy as np

from callfront.codes.stabilizers.group import Group
from callfront.core.fields import Array, Field
from callfront.core.matrices import MOST_ENTRIES, refuse_if_large
from callfront.linear.elimination import in_steps
from callfront.linear.methods.flats import flats_estimate

_ENTRIES_AT_ONCE = 2**18
_LARGEST_SIMPLEX = 4  # Over larger fields, information sets have too many messages of each weight.


@dataclass(frozen=True)
class Encoding:
    field: Field
    given: dict[str, Array]  # The matrices, as `distance_of` takes them.
    x: Array  # The error that each column stands for: its X and its Z part, each with a row for every block.
    z: Array
    scale: int = 1  # A word's weight is this many times its operator's.

    def operator(self, word: Array) -> Array:
        """The operator [x | z] of a word."""
        blocks = word.reshape(len(self.x), -1)
        return np.concatenate([self.field.sum(self.field.multiply(blocks, part)) for part in (self.x, self.z)])


def encoding_of(group: Group, every_operator: bool) -> Encoding:
    """The encoding that suits the group. With `every_operator`, each lightest operator must have a lightest word."""
    field, n = group.field, group.length
    if not every_operator:
        if group.css:
            return _by_errors(group, *_errors(field, n, 2))
        if field.size == 2 and group.sparse and (letters := _css_letters(group)) is not None:
            return _by_errors(group, letters & 1, letters >> 1)
    refuse_if_large("the table of single-qudit errors", len(group.checks) + len(group.logicals), n * (field.size + 1))
    if _suits_information_sets(group):
        return _by_coordinates(group)
    return _by_errors(group, *_errors(field, n, field.size + 1))


def suits_columns(group: Group, weight: int, work: float) -> bool:
    """Whether ruling out `weight` with a column for each error may take less than `work` cycles."""
    rank = group.length - group.logical_qubits - group.gauge_qubits
    return group.sparse or flats_estimate(2, 3 * group.length, rank, max(0, weight - 1)) < work


def _suits_information_sets(group: Group) -> bool:
    """A dense code of high rate has a small distance, which a search of its errors reaches sooner."""
    q, n = group.field.size, group.length
    small = q <= _LARGEST_SIMPLEX and (q * n) ** 2 <= MOST_ENTRIES // 8
    return small and not group.sparse and 2 * (group.logical_qubits + group.gauge_qubits) < n


def _errors(field: Field, n: int, count: int) -> tuple[Array, Array]:
    """The first `count` of a qudit's q + 1 errors up to a power: X, Z, and then X with each nonzero power of Z."""
    x, z = np.ones((count, n), field.dtype), np.zeros((count, n), field.dtype)
    x[1], z[1], z[2:] = 0, 1, np.arange(1, count - 1)[:, None]
    return x, z


def _syndromes(field: Field, rows: Array, x: Array, z: Array) -> Array:
    """The symplectic product of each row with each column's error."""
    n = x.shape[1]
    of_x, of_z = rows[:, None, :n], rows[:, None, n:]
    if field.size == 2:
        return ((of_x & z) ^ (of_z & x)).reshape(len(rows), x.size)
    products = np.empty((len(rows), *x.shape), field.dtype)

    def fill(done: int) -> int:
        part = slice(done, done + 1 + _ENTRIES_AT_ONCE // x.size)
        products[part] = field.add(field.multiply(of_x[part], z), field.multiply(field.negative(of_z[part]), x))
        return part.stop

    in_steps(fill, len(rows))
    return products.reshape(len(rows), x.size)


def _by_errors(group: Group, x: Array, z: Array) -> Encoding:
    """A column for each error. Two columns of one qudit add up to a third, so a lightest word takes at most one.

    A CSS code needs only two errors on each qudit, since one of the two parts of a logical operator is logical too.
    """
    field, (blocks, n) = group.field, x.shape
    given = {name: _syndromes(field, getattr(group, name), x, z) for name in ("checks", "logicals")}
    if field.size == 2 and (len(group.trivial) + n) * x.size <= MOST_ENTRIES:
        letters = group.trivial[:, None, :n] + 2 * group.trivial[:, None, n:]
        trivial = (letters == x + 2 * z).reshape(len(letters), x.size).view(np.uint8)
        given["stabilizers"] = np.concatenate((trivial, _relations(field, n))) if blocks == 3 else trivial
    return Encoding(field, given, x, z)


def _by_coordinates(group: Group) -> Encoding:
    """Each qudit's pair (x, z) as a word of the simplex code, which has weight q. For qubits that is (x, z, x + z).

    The result has length (q + 1) n and dimension n + k, so it has several disjoint information sets.
    """
    field, n = group.field, group.length
    x, z = _errors(field, n, field.size + 1)
    x[2:] = z[2:] = 0
    checks = np.concatenate((_relations(field, n), _syndromes(field, group.checks, x, z)))
    return Encoding(field, {"checks": checks, "logicals": _syndromes(field, group.logicals, x, z)}, x, z, field.size)


def _relations(field: Field, n: int) -> Array:
    """For each qudit and each nonzero t: its first column, plus t times its second, minus the column for t."""
    minus = field.negative(np.eye(field.size - 1, dtype=field.dtype))
    on_one = np.column_stack((np.ones(field.size - 1), np.arange(1, field.size), minus)).astype(field.dtype)
    return np.kron(on_one, np.eye(n, dtype=field.dtype))


def _css_letters(group: Group) -> Array | None:
    """Two letters for each qubit, if renaming them to X and Z would make the code CSS, as for the XZZX code.

    The generators must fall into two classes, each of which has one letter of its own on every qubit. Letters are
    numbered x + 2z, and those of one class come first.
    """
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    x, z = np.split(np.concatenate((group.checks, group.trivial)), 2, axis=1)
    letters = x + 2 * z
    (count, n), (rows, qubits) = letters.shape, letters.nonzero()
    used = np.zeros((4, n), bool)
    used[letters[rows, qubits], qubits] = True
    if used[1:].all(axis=0).any():
        return None
    first, second = 1 + np.argsort(~used[1:], axis=0, kind="stable")[:2].astype(np.uint8)
    # Each generator and each qubit's first letter has two vertices, one for either class that it may be in. An edge
    # joins two choices that force each other.
    size, other = count + n, letters[rows, qubits] != first[qubits]
    starts, ends = np.r_[rows, rows + size], count + np.r_[qubits + size * other, qubits + size * ~other]
    _, parts = connected_components(coo_array((np.ones(len(starts)), (starts, ends)), (2 * size, 2 * size)), False)
    if (parts[:size] == parts[size:]).any():
        return None
    return np.where(parts[count:size] < parts[size + count :], (first, second), (second, first))
