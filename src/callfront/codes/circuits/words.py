"""The cluster and cycle searches in slices, on sparse columns. No matrix is ever built."""

import math
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, NamedTuple, Protocol

import numpy as np

from callfront.codes.circuits.columns import Columns
from callfront.codes.circuits.reductions import linked
from callfront.core.fields import Array
from callfront.linear.methods.clusters import ALL_WORDS, ANY_WORD, search_clusters, symmetries_of
from callfront.linear.methods.cycles import graph_of, search_cycles
from callfront.linear.methods.shared import SHARE, WHOLE_TREE, path_root
from callfront.linear.methods.tanner_graph import tanner_graph
from callfront.linear.symmetry import group_elements
from callfront.search.driver import Driver

SLICE = 10_000_000  # Cycles. A kernel counts its set-up too, so that is added, or a large model would never advance.
_MOST_BLOCKS = 256  # Waiting stacks of nodes. Below this many, what a slice leaves is split in two.
_MOST_PAIRS = 6e7  # Conflicts are sought only among this many pairs of columns, since they take time and memory.


class Found(NamedTuple):
    """What a slice returns."""

    nodes: Array  # Those that it left.
    work: int
    words: Array  # One a row, padded with -1.
    total: int = 0  # A number that is summed over the slices, such as a count of words.


class Task(Protocol):
    """What is done to a stack of nodes, in any process."""

    def root(self, limit: int) -> Array: ...

    def advance(self, state: tuple[Array, int]) -> Found:
        """Search the nodes for words of at most the given weight, for one slice."""


@dataclass
class Cycles:
    """Finds the lightest logical word of columns that flip at most two detectors each."""

    columns: Columns

    def root(self, limit: int) -> Array:
        return path_root(0)

    def advance(self, state: tuple[Array, int]) -> Found:
        nodes, word, _, work = search_cycles(None, self._graph, *state, SLICE + self.columns.height + 1)
        return Found(nodes, work, word.reshape(min(1, len(word)), len(word)))

    @cached_property
    def _graph(self) -> Any:
        checks = self.columns.checks()
        return graph_of(None, checks, np.ones(len(checks.rows), np.uint8), self.columns.flips())


@dataclass
class Clusters:
    """Finds one logical word, or all, as `wanted` says. With `generators` of symmetries, it finds one of each orbit."""

    columns: Columns
    wanted: int = ANY_WORD
    generators: tuple[Array, ...] = ()

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "arguments"}

    def root(self, limit: int) -> Array:
        return path_root(limit)

    def advance(self, state: tuple[Array, int]) -> Found:
        nodes, limit = state
        # Each slice starts by setting up a counter for every column, which must not take most of its time.
        work_limit = max(SLICE, 100 * self.columns.length)
        nodes, words, _, work = search_clusters(None, *self.arguments, 0, self.wanted, nodes, limit, work_limit)
        return Found(nodes, work, words.reshape(-1, len(words) if self.wanted == ANY_WORD and len(words) else limit))

    @cached_property
    def arguments(self) -> tuple[Any, ...]:
        n, checks, flips = self.columns.length, self.columns.checks(), self.columns.flips()
        # Conflicts rule out only words that are not the lightest.
        conflicts = self.wanted != ALL_WORDS and np.square(np.bincount(checks.rows), dtype=float).sum() <= _MOST_PAIRS
        graph = tanner_graph(2, n, checks, None, flips if conflicts else None)
        group, orbits = group_elements(self.generators, n), None
        if self.generators:
            orbits = linked(n, np.tile(np.arange(n), len(self.generators)), np.concatenate(self.generators))
        return graph, symmetries_of(graph, np.asarray(flips.any(axis=0)), orbits, group), flips


class WordSearch:
    """One task's search for words up to a weight. It is a `Search` for the driver, and a `Part` for a checkpoint.

    With `keep=None` it keeps the lightest word, and after each find looks only for lighter ones, down to `least`.
    Otherwise it ends once it has `keep` words.
    """

    REVISION: ClassVar[int] = 1

    def __init__(self, task: Task, limit: int, least: int, keep: float | None = None) -> None:
        self.words: list[list[int]] = []
        self.total = self.spent = 0
        self.portable, self.advance = task, task.advance
        self._limit, self._least, self._keep = limit, least, keep
        self._blocks = [task.root(limit)]  # Stacks of nodes that wait for a slice.
        self._in_flight: deque[Array] = deque()
        self._allowed = math.inf

    @property
    def finished(self) -> bool:
        return self._satisfied or not (self._blocks or self._in_flight)

    def remaining(self) -> float:
        """The work left, extrapolated from the share of the tree that is done."""
        left = sum(int(block[:, SHARE].sum()) for block in self._blocks)
        return self.spent * left / max(1, WHOLE_TREE - left)

    def run(self, driver: Driver, progress: Callable[[], str], allowance: float = math.inf) -> bool:
        """Search for about `allowance` more cycles; True if the search has finished."""
        self.progress, self._allowed = progress, self.spent + allowance
        driver.run(self)
        return self.finished

    def split(self) -> tuple[Array, int] | None:
        ahead = len(self._in_flight) * SLICE
        if not self._blocks or self._satisfied or 2 * ahead > self.spent or self.spent + ahead >= self._allowed:
            return None
        self._in_flight.append(self._blocks.pop())
        return self._in_flight[-1], self._limit

    def merge(self, found: Found) -> None:
        self._in_flight.popleft()
        self.spent, self.total = self.spent + found.work, self.total + found.total
        words = [word[word >= 0].tolist() for word in found.words]
        if self._keep is not None:
            self.words += words
        elif words:
            self.words = [min(self.words + words, key=len)]
            self._limit = len(self.words[0]) - 1
        ways = min(len(found.nodes), 2 if len(self._blocks) < _MOST_BLOCKS else 1)
        self._blocks += [found.nodes[way::ways].copy() for way in range(ways)]

    def saved(self) -> Any:
        return [self._blocks + list(reversed(self._in_flight)), self.words, self._limit, self.total, self.spent]

    def restore(self, saved: Any) -> None:
        self._blocks, self.words, self._limit, self.total, self.spent = saved

    @property
    def _satisfied(self) -> bool:
        return self._limit < self._least if self._keep is None else len(self.words) >= self._keep
