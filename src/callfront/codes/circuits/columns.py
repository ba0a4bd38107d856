"""Sparse binary columns, each the detectors and observables that one error flips."""

import hashlib
from typing import NamedTuple

import numpy as np

from callfront.core.fields import Array
from callfront.jit.kernel import kernel, lean
from callfront.linear.methods.tanner_graph import Entries

_MOST_GENERATORS = 16


class Columns(NamedTuple):
    """Column j flips `targets[starts[j]:starts[j + 1]]`, which ascend. Observable o is the target `detectors + o`.

    A *word* is a set of columns that flips no detector. It is *logical* if it flips an observable.
    """

    starts: Array  # int64
    targets: Array  # int32
    detectors: int
    observables: int

    @property
    def length(self) -> int:
        return len(self.starts) - 1

    @property
    def height(self) -> int:
        return self.detectors + self.observables

    def sizes(self) -> Array:
        return np.diff(self.starts)

    def degrees(self) -> Array:
        """The number of detectors that each column flips."""
        return np.asarray(_degrees(self.starts, self.targets, self.detectors))

    def of(self, column: int) -> Array:
        return self.targets[self.starts[column] : self.starts[column + 1]]

    def digest(self) -> str:
        digest = hashlib.sha256(b"%d %d %d" % (self.length, self.detectors, self.observables))
        digest.update(self.starts.data)
        digest.update(self.targets.data)
        return digest.hexdigest()[:32]

    def take(self, chosen: Array) -> "Columns":
        return self.mapped(np.arange(self.height), self.detectors, self.observables, chosen)

    def mapped(self, image: Array, detectors: int, observables: int, chosen: Array | None = None) -> "Columns":
        """The `chosen` columns under the linear map that sends target t to `image[t]`, or drops it if that is -1."""
        chosen = np.arange(self.length) if chosen is None else chosen.astype(np.int64, copy=False)
        starts, targets = _mapped(self.starts, self.targets, image.astype(np.int32), chosen)
        return Columns(starts, targets, detectors, observables)

    def compact(self) -> "Columns":
        """The same columns, without the targets that none of them flips."""
        used = np.zeros(self.height, bool)
        used[self.targets] = True
        if used.all():
            return self
        detectors = int(used[: self.detectors].sum())
        return self.mapped(np.cumsum(used) - 1, detectors, int(used.sum()) - detectors)

    def without_observables(self) -> "Columns":
        return self.mapped(np.append(np.arange(self.detectors), np.full(self.observables, -1)), self.detectors, 0)

    def merged(self) -> tuple["Columns", Array, Array]:
        """The distinct nonzero columns; the first column here of each; and each column's place in them, or -1."""
        places, firsts = _distinct(self.starts, self.targets, hash_keys(self.height))
        return (self if len(firsts) == self.length else self.take(firsts)).compact(), firsts, places

    def checks(self) -> Entries:
        """The detectors' rows."""
        rows = self.without_observables()
        order = np.argsort(rows.targets, kind="stable")
        owners = np.repeat(np.arange(self.length), rows.sizes())
        return Entries(rows.targets[order].astype(np.int64), owners[order], self.detectors)

    def automorphisms(self) -> list[Array]:
        """Some generators of the Tanner graph's automorphisms, which ignore observables, as orders of the columns."""
        import igraph

        n, checks = self.length, self.checks()
        edges = zip(checks.columns.tolist(), (checks.rows + n).tolist(), strict=True)
        graph = igraph.Graph(n + checks.height, list(edges))
        generators = graph.automorphism_group(color=[0] * n + [1] * checks.height, sh="fsm")
        return [np.array(generator[:n]) for generator in generators[:_MOST_GENERATORS]]

    def flips(self) -> Array:
        """The observables as bits, with a row for every 64 of them."""
        flips = np.zeros((max(1, -(-self.observables // 64)), self.length), np.uint64)
        _pack(self.starts, self.targets, self.detectors, flips)
        return flips

    def dense(self) -> tuple[Array, Array]:
        """The checks and the logicals as matrices."""
        matrix = np.zeros((self.length, self.height), np.uint8)
        matrix[np.repeat(np.arange(self.length, dtype=np.int32), self.sizes()), self.targets] = 1
        return matrix.T[: self.detectors], matrix.T[self.detectors :]

    def is_logical(self, word: Array) -> bool:
        flipped = np.flatnonzero(np.bincount(self.take(word).targets) % 2)
        return len(set(word.tolist())) == len(word) and len(flipped) > 0 and bool(flipped[0] >= self.detectors)


def hash_keys(count: int) -> Array:
    """A key for each target. The XOR of a column's keys is a hash that is linear in the column."""
    keys = np.arange(1, count + 1, dtype=np.uint64)
    for multiplier in (0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9, 0x94D049BB133111EB):
        keys *= np.uint64(multiplier)
        keys ^= keys >> np.uint64(31)
    return keys


@kernel
def _degrees(starts: Array, targets: Array, detectors: int) -> Array:
    degrees = np.zeros(len(starts) - 1, np.int64)
    for column in range(len(degrees)):
        for at in range(starts[column], starts[column + 1]):
            degrees[column] += targets[at] < detectors
    return degrees


@kernel
def _pack(starts: Array, targets: Array, detectors: int, flips: Array) -> None:
    for column in range(len(starts) - 1):
        for at in range(starts[column], starts[column + 1]):
            bit = targets[at] - detectors
            if bit >= 0:
                flips[bit >> 6, column] |= np.uint64(1) << np.uint64(bit & 63)


@kernel
def _mapped(starts: Array, targets: Array, image: Array, chosen: Array) -> tuple[Array, Array]:
    """The given columns need not be sorted, and may repeat a target. In those returned, repeats have cancelled."""
    total = 0
    for column in chosen:
        total += starts[column + 1] - starts[column]
    new_starts, new, end = np.zeros(len(chosen) + 1, np.int64), np.empty(total, np.int32), 0
    for i in range(len(chosen)):
        first, ascending = end, True
        for at in range(starts[chosen[i]], starts[chosen[i] + 1]):
            new[end] = image[targets[at]]
            if new[end] >= 0:
                ascending &= end == first or new[end - 1] < new[end]
                end += 1
        if not ascending:
            end = _sort_and_cancel(new, first, end)
        new_starts[i + 1] = end
    return new_starts, new[:end]


@lean
def _sort_and_cancel(values: Array, first: int, end: int) -> int:
    """Shell-sort `values[first:end]`, remove equal pairs, and return the new end."""
    gap = end - first
    while gap > 1:
        gap = gap // 3 + 1
        for i in range(first + gap, end):
            value, at = values[i], i
            while at >= first + gap and values[at - gap] > value:
                values[at], at = values[at - gap], at - gap
            values[at] = value
    kept = first
    for i in range(first, end):
        if kept > first and values[kept - 1] == values[i]:
            kept -= 1
        else:
            values[kept], kept = values[i], kept + 1
    return kept


@lean
def table_size(count: int) -> int:
    """A power of two, for a hash table of `count` items that is at most half full."""
    size = 4
    while size < 2 * count:
        size *= 2
    return size


@kernel
def _distinct(starts: Array, targets: Array, keys: Array) -> tuple[Array, Array]:
    n = len(starts) - 1
    table = np.full(table_size(n), -1, np.int32)
    places, firsts, hashes, count = np.full(n, -1, np.int64), np.empty(n, np.int64), np.empty(n, np.uint64), 0
    for column in range(n):
        start, size, hashed = starts[column], starts[column + 1] - starts[column], np.uint64(0)
        for at in range(start, start + size):
            hashed ^= keys[targets[at]]
        slot = np.int64(hashed) & (len(table) - 1)
        while size and places[column] < 0:
            place = table[slot]
            if place < 0:
                table[slot] = places[column] = count
                firsts[count], hashes[count], count = column, hashed, count + 1
            elif hashes[place] == hashed:  # Equal hashes prove nothing, so the entries are compared.
                other = starts[firsts[place]]
                same = starts[firsts[place] + 1] - other == size
                for i in range(size):
                    same = same and targets[start + i] == targets[other + i]
                if same:
                    places[column] = place
            slot = (slot + 1) & (len(table) - 1)
    return places, firsts[:count]
