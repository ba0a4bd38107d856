"""Count the subcodes of one dimension by the size of their support, visiting each in its reduced echelon form.

A form is given by its pivot columns and by a field element, or digit, in each free cell. The last few free cells of
the first row are enumerated by a precomputed table of words, and the other free cells by a counter in base q. A word
is kept as bit planes, and two words differ wherever any plane does, so a subcode costs a few operations for every 64
coordinates over any field.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations, islice
from typing import Any, ClassVar

import numpy as np

from callfront.core.fields import Array, Field
from callfront.jit.kernel import kernel, lean, popcount
from callfront.linear.algebra import pack
from callfront.linear.vectors import Tables, U, field_size, negative, plus, scalar_of, tables_of, times

# A slice: the pivot columns, the free cells as (row, column), how many of those the table covers, the counter's first
# value, and how many values to visit.
Slice = tuple[Array, Array, int, int, int]

_TABLE_WORDS = 8192
_SLICE_NANOSECONDS = 10_000_000


def subcodes_cost(q: int, length: int, dimension: int, inner: int, size: int) -> float:
    """Roughly the nanoseconds that it takes to visit the subcodes that meet the `inner` one only in zero."""
    outer = dimension - inner
    if size > outer:
        return 0.0
    if size * (dimension - size) * math.log2(q) > 200:
        return math.inf
    subcodes = float(q) ** (size * (dimension - size)) / math.prod(
        1 - q ** -float(i + 1) for i in range(min(size, outer - size))
    )
    table = q ** _tabled(q, length, dimension - size)
    return subcodes * _step_cost(q, length, size, table) / table + 30_000 * math.comb(outer, size)


def _tabled(q: int, length: int, cells: int) -> int:
    """How many of a row's free `cells` the table covers: as many as keep it in cache, but up to 256 words anyway."""
    room = _TABLE_WORDS // ((q - 1).bit_length() * -(-length // 64))
    return min(cells, int(math.log(max(room, 256) + 0.5, q)))


def _step_cost(q: int, length: int, size: int, table: int) -> int:
    """Roughly the nanoseconds for one value of the counter, with its pass over a `table` of so many words."""
    words = (q - 1).bit_length() * -(-length // 64)
    return 20 + size * words + (0 if q == 2 else 4 * length) + table * (3 + words) // 4


@dataclass(frozen=True)
class _Rows:
    """What a worker needs to advance a slice."""

    tables: Tables
    rows: Array
    planes: int
    length: int

    def advance(self, piece: Slice) -> Array:
        counts = np.zeros(self.length + 1, np.int64)
        _visit(self.tables, self.rows, self.planes, *piece, counts)
        return counts


class SubcodeCount:
    """The count as a sliced search. `rows` must be independent; subcodes that meet the first `inner` are left out."""

    REVISION: ClassVar[int] = 1  # A checkpoint counts slices, so raise this if `_cut` makes other ones.

    def __init__(self, rows: Array, inner: int, field: Field, size: int) -> None:
        self._field, self._size, self._length = field, size, rows.shape[1]
        planes = (field.size - 1).bit_length()
        self.portable = _Rows(tables_of(field), pack(rows[::-1], field).T.copy(), planes, self._length)
        self.advance = self.portable.advance
        self.slice_bytes = 256 * planes * self._length // 8  # Mostly the table.
        self._merged = 0
        self._slices = self._cut(len(rows), inner)
        self.counts = np.zeros(self._length + 1, np.int64)

    def _cut(self, dimension: int, inner: int) -> Iterator[Slice]:
        q = self._field.size
        # The inner rows come last here, so a subcode avoids their span just when no pivot is among them.
        for pivots in combinations(range(dimension - inner), self._size):
            cells = [
                (row, at) for row, pivot in enumerate(pivots) for at in range(pivot, dimension) if at not in pivots
            ]
            tabled = _tabled(q, self._length, dimension - pivots[0] - self._size)
            steps = q ** (len(cells) - tabled)
            per_slice = max(256, _SLICE_NANOSECONDS // _step_cost(q, self._length, self._size, q**tabled))
            form = np.array(pivots, np.int64), np.array(cells, np.int64).reshape(-1, 2)
            for first in range(0, steps, per_slice):
                yield *form, tabled, first, min(per_slice, steps - first)

    def split(self) -> Slice | None:
        return next(self._slices, None)

    def merge(self, counts: Array) -> None:
        self.counts += counts
        self._merged += 1

    def saved(self) -> Any:
        return self.counts, self._merged

    def restore(self, saved: Any) -> None:
        self.counts[:], self._merged = saved
        self._slices = islice(self._slices, self._merged, None)

    def progress(self) -> str:
        return f"{self.counts.sum():,} subcodes of dimension {self._size} counted"


@kernel
def _visit(
    F: Tables, rows: Array, planes: int, pivots: Array, cells: Array, tabled: int, first: int, steps: int, counts: Array
) -> None:
    """Add each subcode of a slice to `counts`, at the size of its support.

    `words[row]` is a row of the current echelon form, and `bits[row, limb, plane]` the same row as bit planes.
    `digits[cell]` is the field element in a free cell. `table[limb, plane, j]` is the j-th word of the table.
    `weights[j]` sums the support of the subcode whose first row is `words[0]` minus that word, and `differing[j]`
    marks the coordinates of the current limb at which the two differ.
    """
    q, size, limbs = field_size(F), len(pivots), (len(counts) + 62) // 64
    entries = 1
    for _ in range(tabled):
        entries *= q
    words, bits = np.zeros((size, rows.shape[1]), rows.dtype), np.zeros((size, limbs, planes), np.uint64)
    digits, table = np.zeros(len(cells), np.int64), np.zeros((limbs, planes, entries), np.uint64)
    weights, differing = np.zeros(entries, np.uint64), np.zeros(entries, np.uint64)
    for j in range(1, entries):
        _increment(F, rows, cells, digits, np.int64(0), words, bits)
        for limb in range(limbs):
            for plane in range(planes):
                table[limb, plane, j] = bits[0, limb, plane]
    # `words[0]` still holds the table's last word, and the table is subtracted rather than added. Neither changes the
    # set of first rows that is visited, since the table is a subspace.
    for cell in range(tabled, len(cells)):
        first, digits[cell] = first // q, first % q
        _add(F, rows, cells[cell, 1], scalar_of(F, digits[cell]), words, cells[cell, 0], bits)
    for row in range(size):
        _add(F, rows, pivots[row], scalar_of(F, np.int64(1)), words, row, bits)

    for step in range(steps):
        if step:
            _increment(F, rows, cells, digits, tabled, words, bits)
        for limb in range(limbs):
            others = U(0)
            for row in range(1, size):
                for plane in range(planes):
                    others |= bits[row, limb, plane]
            own = bits[0, limb, 0]
            if F is None:
                for j in range(U(entries)):
                    weights[j] += U(popcount(others | (table[limb, 0, j] ^ own)))
            else:
                for plane in range(1, planes):
                    part = bits[0, limb, plane]
                    for j in range(U(entries)):
                        differing[j] |= table[limb, plane, j] ^ part
                for j in range(U(entries)):
                    weights[j] += U(popcount(others | differing[j] | (table[limb, 0, j] ^ own)))
                    differing[j] = 0
        for j in range(U(entries)):
            counts[weights[j]] += 1
            weights[j] = 0


@lean
def _increment(F: Tables, rows: Array, cells: Array, digits: Array, cell: int, words: Array, bits: Array) -> None:
    """Add one to the base-q counter whose lowest digit is `cell`, and update the words to match."""
    while True:
        old = digits[cell]
        digits[cell] = 0 if old + 1 == field_size(F) else old + 1
        change = plus(F, scalar_of(F, digits[cell]), negative(F, scalar_of(F, old)))
        _add(F, rows, cells[cell, 1], change, words, cells[cell, 0], bits)
        if digits[cell]:
            return
        cell += 1


@lean
def _add(F: Tables, rows: Array, source: int, scalar: int, words: Array, row: int, bits: Array) -> None:
    """Add a multiple of one of the code's rows to a word, and recompute the word's bit planes."""
    length = rows.shape[1]
    for i in range(U(length)):
        words[row, i] = plus(F, U(words[row, i]), times(F, scalar, U(rows[source, i])))
    for limb in range(bits.shape[1]):
        if F is None:
            bits[row, limb, 0] = words[row, limb]
        else:
            for plane in range(bits.shape[2]):
                packed = U(0)
                for i in range(U(min(64, length - 64 * limb))):
                    packed |= (U(words[row, U(64 * limb) + i]) >> U(plane) & U(1)) << i
                bits[row, limb, plane] = packed
