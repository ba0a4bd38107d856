"""A cluster search whose last two columns are found by looking up a hash of the syndrome.

An error model has many columns in each detector, so the charge bound of the usual cluster search is costly and weak.
Here a node costs little, and a Bloom filter of all sums of two columns replaces the two largest levels of the tree.
A filter has no false negatives, and a hit only lets the search go on, so the result is exact.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from callfront.codes.circuits.columns import hash_keys
from callfront.codes.circuits.words import SLICE, Clusters, Found
from callfront.core.fields import Array
from callfront.jit.kernel import inlined, kernel
from callfront.linear.methods.shared import DEPTH, PATH, SHARE, STOP, load, path_root, put_back
from callfront.linear.vectors import U

MOST_OBSERVABLES = 4  # Every nonzero combination of them is looked up.
_MOST_PAIRED = 9000  # Of more columns than this, only the last one is looked up.


class _Index(NamedTuple):
    """Each pair `x_starts`, `x` is a compressed list of lists."""

    detector_starts: Array
    detectors: Array  # Those of each column.
    conflict_starts: Array
    conflicts: Array  # For each column, those that no lightest word holds together with it.
    row_starts: Array
    rows: Array  # The columns of each detector. An extra last row has those that flip an observable.
    row_hashes: Array  # Beside each of those, the column's hash.
    hashes: Array  # Of each column with its observables. They are linear.
    flips: Array  # The observables of each column, as bits.
    goals: Array  # The hashes that a logical word can have.
    singles: Array  # A Bloom filter of the hashes of at most one column.
    pairs: Array  # The same for sums of at most `reach` columns.
    reach: int


@dataclass
class Lookups:
    """Finds one logical word."""

    clusters: Clusters

    def __getstate__(self) -> dict[str, Any]:
        return {"clusters": self.clusters}

    @property
    def setup_work(self) -> float:
        n = self.clusters.columns.length
        return 100 * n + (8 * n * n if n <= _MOST_PAIRED else 0)

    def root(self, limit: int) -> Array:
        return path_root(limit)

    def advance(self, state: tuple[Array, int]) -> Found:
        nodes, word, work = _search(self._index, *state, SLICE + self.clusters.columns.length)
        return Found(nodes, work, word.reshape(min(1, len(word)), len(word)))

    @cached_property
    def _index(self) -> _Index:
        columns, (graph, symmetries, (flips,)) = self.clusters.columns, self.clusters.arguments
        n, checks, keys = columns.length, columns.checks(), hash_keys(columns.height)
        hashes, goals = np.bitwise_xor.reduceat(keys[columns.targets], columns.starts[:-1]), np.zeros(1, np.uint64)
        for key in keys[columns.detectors :]:
            goals = np.append(goals, goals ^ key)
        rows = np.append(checks.columns, symmetries.roots).astype(np.uint32)
        row_starts = np.append(np.searchsorted(checks.rows, np.arange(checks.height + 1)), len(rows)).astype(np.uint32)
        singles = _bloom_filter(hashes, 0, 1 << n.bit_length())
        paired = n <= _MOST_PAIRED
        pairs = _bloom_filter(hashes, n, 1 << (n * n // 10).bit_length()) if paired else singles
        lists = graph.check_starts, graph.checks, graph.conflict_starts, graph.conflicts, row_starts, rows
        return _Index(*lists, hashes[rows], hashes, flips, goals[1:].copy(), singles, pairs, 1 + paired)


@inlined
def _bits(hashed: Any) -> Any:
    """The three bits that a hash sets in its 64-bit word of a filter."""
    return U(1) << (U(hashed) >> U(58)) | U(1) << (U(hashed) >> U(52) & U(63)) | U(1) << (U(hashed) >> U(46) & U(63))


@kernel
def _bloom_filter(hashes: Array, paired: int, size: int) -> Array:
    """A filter of zero, of each hash, and of the sums of two among the first `paired`. `size` is a power of two."""
    words, mask = np.zeros(size, np.uint64), U(size - 1)
    words[0] = _bits(U(0))
    for i in range(len(hashes)):
        words[hashes[i] & mask] |= _bits(hashes[i])
        for other in hashes[i + 1 : paired]:
            words[(hashes[i] ^ other) & mask] |= _bits(hashes[i] ^ other)
    return words


@kernel
def _search(index: _Index, nodes: Array, limit: int, work_limit: int) -> tuple[Array, Array, int]:
    """Return the nodes left, a logical word of at most `limit` columns (or none), and the work done."""
    n, root_row = len(index.hashes), len(index.row_starts) - 2
    longest: Any = 0
    for row in range(root_row + 1):
        longest = max(longest, np.int64(index.row_starts[row + 1] - index.row_starts[row]))
    stack = np.empty((len(nodes) + 2 * limit + 2, nodes.shape[1]), np.int64)
    size = load(nodes, stack)
    # A column is barred if it is chosen, conflicts with a chosen one, or is an earlier sibling of a chosen one.
    bars, failing = np.zeros(n, np.int32), np.zeros(root_row, np.bool_)
    options, levels = np.empty((limit + 1, longest), np.uint32), np.zeros((4, limit + 2), np.int64)
    # For each depth: the column chosen, the branch under way, the branch at which to stop, and a branch's share.
    word, path, stops, shares = levels[0], levels[1], levels[2], levels[3]
    work: Any = n
    hashed, flipped = U(0), U(0)
    while size and work < work_limit:
        size -= 1
        base, depth, entering = stack[size, DEPTH], 0, True
        while depth >= 0:
            here, left = U(depth), limit - depth
            with_conflicts = left > index.reach + 2  # Further down, barring them costs more than it saves.
            if entering:
                row, count = root_row, 0
                if depth:
                    row, scanned = _best_row(index, word, depth, failing, bars, left > index.reach + 1)
                    work += 80 + 2 * scanned
                if row < 0 and flipped:
                    return stack[:0], word[:depth], work
                if row >= 0 and left:
                    count = _options(index, row, hashed, left - 1, bars, options, depth)
                    work += 10 * len(index.goals) * np.int64(index.row_starts[row + 1] - index.row_starts[row])
                path[here], stops[here] = 0, count
                if depth <= base:
                    path[here] = stack[size, PATH + depth]
                    stops[here] = min(count, stack[size, STOP]) if depth == base else path[here] + 1
                    for i in range(path[here]):
                        bars[options[here, i]] += 1
                if depth >= base and stops[here] > path[here]:
                    share = shares[depth - 1] if depth > base else stack[size, SHARE]
                    shares[here] = np.int64(share / (stops[here] - path[here]) * (1 - 1e-15))
            else:
                _toggle(index, word[here], -1 if with_conflicts else 0, failing, bars)
                hashed, flipped = hashed ^ index.hashes[U(word[here])], flipped ^ index.flips[U(word[here])]
                path[here] += 1
            if path[here] >= stops[here]:
                for i in range(path[here]):
                    bars[options[here, U(i)]] -= 1
                depth, entering = depth - 1, False
            elif work >= work_limit and depth >= base and not entering:
                return stack[: put_back(stack, size, path, stops, shares, base, depth)], word[:0], work
            else:
                word[here] = column = options[here, U(path[here])]
                bars[column] += 1
                _toggle(index, word[here], 1 if with_conflicts else 0, failing, bars)
                hashed, flipped = hashed ^ index.hashes[column], flipped ^ index.flips[column]
                depth, entering = depth + 1, True
    return stack[:size], word[:0], work


@inlined
def _toggle(index: _Index, column: int, change: int, failing: Array, bars: Array) -> None:
    """Flip a column's detectors, and add `change` to the bars of those that conflict with it."""
    for at in range(U(index.detector_starts[U(column)]), U(index.detector_starts[U(column) + U(1)])):
        failing[index.detectors[at]] ^= True
    if change:
        for at in range(U(index.conflict_starts[U(column)]), U(index.conflict_starts[U(column) + U(1)])):
            bars[index.conflicts[at]] += change


@inlined
def _best_row(index: _Index, word: Array, depth: int, failing: Array, bars: Array, only_open: bool) -> tuple[int, int]:
    """The failing detector with the fewest columns, or open columns (-1 if none fails), and the entries scanned."""
    best: Any = -1
    count: Any
    fewest, scanned = 2**31, 0
    for i in range(U(depth)):
        for at in range(U(index.detector_starts[U(word[i])]), U(index.detector_starts[U(word[i]) + U(1)])):
            detector = U(index.detectors[at])
            start, end = U(index.row_starts[detector]), U(index.row_starts[detector + U(1)])
            count, scanned = np.int64(end - start) if failing[detector] else 2**31, scanned + 2
            if only_open and failing[detector]:
                scanned += count
                for place in range(start, end):
                    count -= bars[index.rows[place]] > 0
            best, fewest = np.int64(detector) if count < fewest else best, min(count, fewest)
    return best, scanned


@inlined
def _options(index: _Index, row: int, hashed: int, left: int, bars: Array, options: Array, depth: int) -> int:
    """Write the row's open columns after which `left` more may complete a logical word, and return their number."""
    start, end, count = U(index.row_starts[U(row)]), U(index.row_starts[U(row) + U(1)]), 0
    if left > index.reach:
        for at in range(start, end):
            options[U(depth), U(count)] = index.rows[at]
            count += bars[index.rows[at]] == 0
        return count
    words = index.singles if left < 2 else index.pairs
    mask = U(len(words) - 1)
    for goal in index.goals:
        for at in range(start, end):
            rest = U(hashed) ^ goal ^ index.row_hashes[at]
            if not _bits(rest) & ~words[rest & mask]:
                new = bars[index.rows[at]] == 0
                for i in range(count):
                    new &= options[depth, i] != index.rows[at]
                if new:
                    options[depth, count], count = index.rows[at], count + 1
    return count
