"""Find and count the lightest logical words among columns of at most two checks, which are the edges of a graph."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from callfront.certify.algebra import Algebra, Array
from callfront.certify.columns import Columns, starts_of
from callfront.certify.findings import Findings
from callfront.certify.kernels import run_each

_ROOTS_AT_ONCE = 32
Walks = dict[int, Counter[tuple[int, ...]]]  # For each last vertex, the number of walks with each sum of labels.


@dataclass(frozen=True)
class Graph:
    """Edge j leads from `ends[0, j]` to `ends[1, j]`. A cycle is logical if its labels do not sum to 0.

    A label is a row of numbers modulo the prime `p`, each of which holds 64 bits if p is 2.
    """

    ends: Array
    labels: Array
    p: int
    findings: Findings

    @classmethod
    def of_columns(cls, columns: Columns, findings: Findings) -> "Graph":
        return cls(_ends(columns.syndromes), columns.flips(), 2, findings)

    @classmethod
    def of_matrices(cls, algebra: Algebra, checks: Array, logicals: Array) -> "Graph | None":
        """None unless the checks can be scaled so that the two entries of each column cancel."""
        ends, boundary = _ends(Columns.of_matrices(checks, checks[:0])), len(checks)
        values = np.pad(checks, ((0, 1), (0, 0)))[ends, np.arange(checks.shape[1])]
        negatives, inverses = algebra.tables[3:]
        links, scales = defaultdict(list), np.zeros(boundary + 1, np.int64)
        ratios = negatives[algebra.multiply(values[0], inverses[values[1]])]
        for one, other, ratio in zip(*ends.tolist(), ratios.tolist(), strict=True):
            if other != boundary:
                links[one].append((other, ratio))
                links[other].append((one, inverses[ratio]))
        for start in algebra.findings.each(range(boundary)):
            if scales[start]:
                continue
            queue, scales[start] = [start], 1
            for here in algebra.findings.each(queue):  # The list grows as it is read.
                for there, ratio in links[here]:
                    if not scales[there]:
                        scales[there] = algebra.multiply(scales[here], ratio)
                        queue.append(there)
        values = algebra.multiply(values, scales[ends])
        if algebra.add(*values)[ends[1] != boundary].any():
            return None
        labels = algebra.multiply(logicals, inverses[np.maximum(values[0], 1)]).T
        digits = [labels // algebra.p**place % algebra.p for place in range(algebra.degree)]
        return cls(ends, np.hstack(digits), algebra.p, algebra.findings)

    @cached_property
    def _arcs(self) -> tuple[Array, Array, Array]:
        """Each edge in both directions: where those of each vertex start, where they lead, and their labels."""
        order, backwards = np.argsort(self.ends.ravel(), kind="stable"), self.labels
        labels = np.concatenate((self.labels, backwards if self.p == 2 else -backwards % self.p))
        return starts_of(self.ends.ravel(), self.ends.max(initial=0) + 1), self.ends[::-1].ravel()[order], labels[order]

    def has_logical(self, limit: int) -> bool:
        """Whether a logical cycle has at most `limit` edges, where `limit` is at least 1."""
        starts, neighbours, labels = self._arcs
        for entry in self.findings.each(range(labels.shape[1]), 1):
            roots = np.unique(self.ends[1, self.labels[:, entry] != 0])[::-1].copy()
            firsts, graph = range(0, len(roots), _ROOTS_AT_ONCE), (starts, neighbours, labels[:, entry].copy(), self.p)
            jobs = ((*graph, roots[: first + _ROOTS_AT_ONCE], first, limit) for first in firsts)
            for first, found in zip(firsts, run_each(self.findings, _search, jobs), strict=True):
                self.findings.progress = f"cycles of up to {limit} errors: {first:,} of {len(roots):,} roots searched"
                if found:
                    return True
        return False

    def count(self, length: int) -> int:
        """The number of logical cycles of this length. None may be shorter."""
        (starts, neighbours, labels), p = (array.tolist() for array in self._arcs), self.p

        def longer(walks: Walks, avoided: set[int]) -> Walks:
            result: Walks = defaultdict(Counter)
            for here, sums in self.findings.each(walks.items(), 16):
                for at in range(starts[here], starts[here + 1]):
                    if neighbours[at] not in avoided:
                        for total, number in sums.items():
                            pairs = zip(total, labels[at], strict=True)
                            result[neighbours[at]][tuple(a ^ b if p == 2 else (a + b) % p for a, b in pairs)] += number
            return result

        total, removed = 0, set[int]()
        for root in self.findings.each(np.unique(self.ends[1, self.labels.any(axis=1)])[::-1].tolist(), 1):
            half, seen = {root: Counter([(0,) * self.labels.shape[1]])}, removed | {root}
            for _ in range(length // 2):
                seen.update(half := longer(half, seen))
            for there, sums in (longer(half, removed) if length % 2 else half).items():
                back = half.get(there, Counter())
                total += sums.total() * back.total() - sum(number * back[label] for label, number in sums.items())
            removed.add(root)
        return total // 2  # Each cycle was walked in both directions.


def _ends(syndromes: Columns) -> Array:
    """An edge of fewer than two checks ends at the boundary, which is the last vertex."""
    ends = np.full((2, syndromes.length), syndromes.detectors)
    ends[np.arange(len(syndromes.owners)) - syndromes.starts[syndromes.owners], syndromes.owners] = syndromes.targets
    return ends


def _search(
    stop: Any, starts: Array, neighbours: Array, labels: Array, p: int, roots: Array, first: int, limit: int
) -> bool:
    """A breadth-first search from each root from `first` on, in the graph without the roots before it."""
    depths, paths = np.full(len(starts), -1), np.zeros(len(starts), np.int64)  # A path's sum of labels.
    queue = np.zeros(len(starts), np.int64)
    for number in range(len(roots)):
        size, head = 0, 0
        if number >= first:
            queue[0], depths[roots[number]], paths[roots[number]], size = roots[number], 0, 0, 1
        while head < size and 2 * depths[queue[head]] < limit and not stop[0]:
            here, head = queue[head], head + 1
            for at in range(starts[here], starts[here + 1]):
                there, path = neighbours[at], paths[here] ^ labels[at] if p == 2 else (paths[here] + labels[at]) % p
                if depths[there] == -1:
                    depths[there], paths[there] = depths[here] + 1, path
                    queue[size], size = there, size + 1
                elif depths[here] + depths[there] < limit and path != paths[there]:
                    return True
        for i in range(size):
            depths[queue[i]] = -1
        depths[roots[number]] = limit  # Too deep to close a light cycle, and never entered again.
    return False
