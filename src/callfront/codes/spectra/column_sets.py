"""Count all sets of a matrix's columns by size and rank, visiting only the independent ones.

Scanning a set from left to right picks a basis of it, and each other column of the set depends on the basis columns
before it. So an independent set of s columns, whose scan skips d dependent columns of the matrix, stands for the sets
that x^s (1 + x)^d counts by size. The spanning sets are whatever is left, and are never visited. The rank within the
first `inner` rows costs nothing more: with each pivot at a column's first nonzero entry, it is the number of pivots in
those rows.
"""

import math
from collections import deque
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from callfront.core.fields import Array, Field
from callfront.jit.kernel import kernel, lean, lowest_bit
from callfront.linear.algebra import pack
from callfront.linear.vectors import Tables, U, classify, inverse, negative, plus, tables_of, times

# By rank and inner rank, at index d: the independent sets that skip d columns.
Tally = dict[tuple[int, int], list[int]]
# A part of the depth-first search: the depth at which it ends, and the next child at each depth down to its start.
Branch = tuple[int, Array]

_WORK_LIMIT = 2_000_000  # Of one slice, in operations on limbs.
_FEW = 6  # Up to this many children, visiting each is faster than grouping them by hash.


def sets_cost(q: int, length: int, rank: int) -> float:
    """Roughly the nanoseconds that the count takes, if the columns are in general position."""
    if rank > 64:
        return math.inf
    nodes = sum(math.comb(length, size) for size in range(rank))
    return float(min(nodes, 10**200)) * (6 if q == 2 else 20)


@dataclass(frozen=True)
class _Columns:
    """What a worker needs to advance a branch."""

    tables: Tables
    columns: Array
    rank: int
    inner: int

    def zeros(self) -> Array:
        return np.zeros((self.rank, self.inner + 1, len(self.columns) + 1), np.int64)

    def advance(self, branch: Branch) -> tuple[Array, Branch]:
        base, start = branch
        counts, path = self.zeros(), np.zeros(self.rank, np.int64)
        path[: len(start)] = start
        depth = _count(self.tables, self.columns, self.inner, base, len(start) - 1, path, _WORK_LIMIT, counts)
        return counts, (base, path[: depth + 1])


class SetCount:
    """The count as a sliced search. `rows` must be independent."""

    REVISION: ClassVar[int] = 1

    def __init__(self, rows: Array, inner: int, field: Field) -> None:
        used = rows[:, rows.any(axis=0)]
        self._zeros = rows.shape[1] - used.shape[1]
        self.portable = _Columns(tables_of(field), pack(used.T, field).T.copy(), len(rows), inner)
        self.advance = self.portable.advance
        self._counts = self.portable.zeros()
        if len(rows):  # Otherwise even the empty set spans.
            self._counts[0, 0, 0] = 1
        self._branches: list[Branch] = [(0, np.zeros(1, np.int64))] if len(rows) > 1 else []
        self._in_flight: deque[Branch] = deque()

    def split(self) -> Branch | None:
        if not self._branches:
            return None
        self._in_flight.append(self._branches.pop())
        return self._in_flight[-1]

    def merge(self, found: tuple[Array, Branch]) -> None:
        counts, (base, path) = found
        self._in_flight.popleft()
        self._counts += counts
        if len(path) > base:
            self._branches.append((base, path[: base + 1]))
        if len(path) > base + 1:
            self._branches.append((base + 1, path))

    def progress(self) -> str:
        return f"{self._counts.sum():,} independent sets counted"

    def saved(self) -> Any:
        return self._counts, [*self._branches, *self._in_flight]

    def restore(self, saved: Any) -> None:
        self._counts[:], self._branches = saved

    def tally(self) -> Tally:
        present = np.argwhere(self._counts.any(axis=2)).tolist()
        return {(rank, inner): [0] * self._zeros + self._counts[rank, inner].tolist() for rank, inner in present}


@kernel
def _count(
    F: Tables, columns: Array, inner: int, base: int, start: int, path: Array, work_limit: int, counts: Array
) -> int:
    """Search on from `path` until the depth `base` is finished or `work_limit` is spent. Returns the depth reached.

    A node at depth s is an independent set of s columns. For each depth:

    - `path` is the next child to visit;
    - `residues` are the later columns modulo the set's span, without those that are zero;
    - `sizes` is the number of those residues;
    - `skipped` is the number of columns that were found to be zero so far;
    - `inners` is the set's rank within the first `inner` rows.

    The nodes above depth `start` were counted by an earlier slice, and are only rebuilt here.
    """
    n, limbs = columns.shape
    rank = len(counts)
    residues = np.empty((rank, n, limbs), columns.dtype)
    sizes, skipped, inners = np.empty(rank, np.int64), np.empty(rank, np.int64), np.empty(rank, np.int64)
    plane, leaders, later = np.empty((2, n), columns.dtype), np.empty(n, np.int64), np.empty(n, np.int64)
    slots = np.empty(8 * n + 4, np.int32)
    for j in range(n):
        for limb in range(limbs):
            residues[0, j, limb] = columns[j, limb]
    sizes[0], skipped[0], inners[0] = n, 0, 0
    depth = work = 0
    while depth >= base or 0 <= depth < start:
        size, resuming = sizes[depth], depth < start
        at = path[depth] - 1 if resuming else path[depth]
        if not resuming:
            start = 0
            if at == size:
                depth -= 1
                continue
            if work >= work_limit:
                return depth
            if depth == rank - 2 and size > _FEW:
                # The residues lie in a plane, so each child skips just the later residues that are parallel to it.
                # `leaders` names each residue's class of parallel ones, and `later` counts a class from the right.
                for j in range(size):
                    plane[0, j], plane[1, j], later[j] = residues[depth, j, 0], residues[depth, j, min(1, limbs - 1)], 0
                classify(F, plane, size, leaders, slots)
                for j in range(size - 1, -1, -1):
                    gain = _is_inner(F, residues, depth, j, inner, inners[depth])
                    counts[depth + 1, inners[depth] + gain, skipped[depth] + later[leaders[j]]] += 1
                    later[leaders[j]] += 1
                work += 4 * size
                depth -= 1
                continue
            path[depth] += 1
        left = _contract(F, residues, depth, at, size)
        own_inner = inners[depth] + _is_inner(F, residues, depth, at, inner, inners[depth])
        own_skipped = skipped[depth] + size - at - 1 - left
        if not resuming:
            counts[U(depth + 1), U(own_inner), U(own_skipped)] += 1
            work += 4 + (size - at) * limbs
        if left and depth < rank - 2:
            depth += 1
            sizes[depth], skipped[depth], inners[depth] = left, own_skipped, own_inner
            if not resuming:
                path[depth] = 0
    return depth


@lean
def _is_inner(F: Tables, residues: Array, depth: int, at: int, inner: int, taken: int) -> bool:
    """Whether a residue's pivot is in the first `inner` rows, of which `taken` are pivots already."""
    if F is None:
        return lowest_bit(residues[U(depth), U(at), 0]) < inner
    found = False
    for limb in range(inner - taken):
        found |= residues[depth, at, limb] != 0
    return found


@lean
def _contract(F: Tables, residues: Array, depth: int, at: int, size: int) -> int:
    """Put the later residues, modulo the one `at`, at the next depth, and return how many are not zero."""
    here, below, left = U(depth), U(depth + 1), 0
    if F is None:  # The rank is at most 64, so a column is one word.
        chosen = residues[here, U(at), 0]
        pivot = chosen & ~(chosen - U(1))
        for j in range(U(at + 1), U(size)):
            word = residues[here, j, 0]
            word ^= chosen if word & pivot else U(0)
            residues[below, U(left), 0] = word
            left += word != 0
        return left
    lead = U(0)
    while not residues[here, U(at), lead]:
        lead += U(1)
    scale = negative(F, inverse(F, U(residues[here, U(at), lead])))
    for j in range(U(at + 1), U(size)):
        factor, seen = times(F, scale, U(residues[here, j, lead])), U(0)
        for limb in range(U(residues.shape[2] - depth - 1)):  # The pivot's row is dropped.
            old = limb + U(limb >= lead)
            value = plus(F, U(residues[here, j, old]), times(F, factor, U(residues[here, U(at), old])))
            residues[below, U(left), limb] = value
            seen |= value
        left += seen != 0
    return left
