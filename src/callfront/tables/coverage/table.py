"""A table prepared for many searches for heavy lists, which run in slices under the driver."""

from collections import deque
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, ClassVar

import numpy as np

from callfront.core.bitsets import bitsets
from callfront.core.errors import InputError
from callfront.jit.gain_vectors import LANES
from callfront.search.driver import Driver
from callfront.tables.columns import Codes, Flags, Floats, Indices
from callfront.tables.coverage import dense
from callfront.tables.coverage import search as kernels
from callfront.tables.coverage.search import CANDIDATES, END, NEXT

_SLICE = 2**22  # Steps between two looks at the clock: a few milliseconds.
_MOST_CELLS = 2**21  # In an array of a search. Past this, overlaps are counted when needed and not stored.
_MOST_BRANCHES = 8  # Subtrees that are searched side by side.
_ROOT_PAIRS = 2**25  # Overlaps that are added up at the root between two looks at the clock.
_PAIRED_SIZE = 3  # For lists up to this size the overlaps of pairs prune nearly everything.
_OVERLAP = 0.5  # `scout` assumes that a list's responses overlap at least this share of what chance would give.

State = tuple[Any, ...]


@dataclass(frozen=True)
class HeavyLists:
    lists: Codes  # Heaviest first.
    upper: float  # No list at all covers more.
    rest: float  # No list covers more, apart from these and their parts.
    ended: bool


class Table:
    """Worlds × responses in the forms that `search` needs, for lists of `size`."""

    def __init__(self, accept: Flags, size: int) -> None:
        self.accept = accept
        worlds, self.width = accept.shape
        self.size = min(size, self.width)
        starts = np.zeros(worlds + 1, dtype=np.uint64)
        starts[1:] = np.cumsum(np.count_nonzero(accept, axis=1))
        members = np.empty(int(starts[-1]), dtype=np.uint32)
        self.columns = np.empty((self.width, -(-worlds // 64)), dtype=np.uint64)
        step = 64 * max(1, _MOST_CELLS // (64 * self.width))  # Blocks fit the cache, and keep temporaries small.
        for top in range(0, worlds, step):
            block = accept[top : top + step]
            members[starts[top] : starts[top + len(block)]] = np.flatnonzero(block) % self.width
            self.columns[:, top // 64 : (top + step) // 64] = bitsets(block.T)
        self.arrays = self.columns, starts, members
        self.work = 0  # The counted steps of the latest search.
        self._keys = _random_words(self.width)
        self._everyone = bitsets(np.ones((1, worlds), dtype=bool))[0]

    def near(self, seeds: Codes, weights: Floats, floor: float, most: int, steps: int, driver: Driver) -> Codes:
        """Up to `most` lists over `floor` within `steps` exchanges of the seeds. It proves nothing."""
        values, lists = pool = self.pool(floor, most)
        stride = max(1, 4 * _SLICE // (steps * len(self.arrays[2])))
        for start in range(0, len(seeds), stride):
            kernels.swap_walks(self.arrays, weights, seeds[start : start + stride], steps, pool)
            if driver.should_stop():
                break
        return lists[values > floor]

    def heavy(
        self, weights: Floats, floor: float, most: int, driver: Driver, most_slices: float = np.inf
    ) -> HeavyLists:
        """The `most` heaviest lists over `floor`, by branch and bound."""
        state, (values, lists) = self.root(weights, driver), self.pool(floor, most)
        # Most searches end within a slice, which runs even when the time limit is spent.
        self.work = _SLICE - kernels.advance_search(self.arrays, weights, state, (values, lists), _SLICE)
        found = (-values).argsort(kind="stable")[: np.count_nonzero(values > floor)]
        if state[-1][-1, 0] < 0:
            return HeavyLists(lists[found], float(values[found[0] if len(found) else 0]), float(values[0]), True)
        search: _Search
        if self.is_dense(weights, values[0]) and not driver.should_stop():
            search = _DenseSearch(self, weights, floor, most, most_slices - 1)
        else:
            search = _Search(self, weights, floor, most, most_slices - 1)
            search.take(state, values[found], lists[found])
        driver.run_kept(search, "lists", self.columns, self.size, weights, floor, most)
        rest = max([search.floor, *map(search.open_bound, search.branches.values())])
        upper = float(search.values.max(initial=rest))
        self.work += search.work
        return HeavyLists(search.lists, upper, rest, not search.branches)

    def scout(self, weights: Floats, floor: float, most: int, driver: Driver) -> Codes:
        """Most of the lists that `heavy` finds in a dense search, in a fraction of its time. It proves nothing."""
        density = float((weights[: len(self.accept)] @ self.accept).mean() / weights.sum())
        search = _DenseSearch(self, weights, floor, most, np.inf, _OVERLAP * density)
        driver.run(search)
        return search.lists

    def is_dense(self, weights: Floats, floor: float) -> bool:
        """Whether a long search for lists over `floor` suits `dense`."""
        total = float(weights.sum())
        return self.size > _PAIRED_SIZE and self.width <= LANES and total / 2 < floor < total

    def keys(self, lists: Codes) -> list[int]:
        """A hash of each list, in any order of its members. A collision can only loosen the bounds."""
        return self._keys.take(lists).sum(axis=1).tolist()

    def distinct(self, lists: Codes) -> Indices:
        """The first row of each distinct list."""
        firsts = dict(zip(self.keys(lists[::-1]), range(len(lists) - 1, -1, -1), strict=True))
        return np.fromiter(firsts.values(), np.int64, len(firsts))

    def pool(self, floor: float, most: int) -> tuple[Floats, Codes]:
        return np.full(most, float(floor)), np.empty((most, self.size), dtype=np.int32)

    def root(self, weights: Floats, driver: Driver) -> State:
        """The state of a new search. It has no overlaps if `driver` stops while they are added up."""
        size, width = self.size, self.width
        if size * width > _MOST_CELLS:
            raise InputError(
                f"a search for lists of {size:,} among {width:,} responses is past the limit of "
                f"{_MOST_CELLS:,} for their product; allow fewer verifications"
            )
        uncovered = np.empty((size, len(self._everyone)), dtype=np.uint64)
        uncovered[0] = self._everyone
        ranked, gains = np.zeros((size, width), dtype=np.int32), np.zeros((size, width))
        kernels.response_weights(self.arrays, weights, self._everyone, gains[0])
        ranked[0] = order = (-gains[0]).argsort(kind="stable")
        gains[0] = gains[0][order]
        paired = size > 2 and size * width**2 <= _MOST_CELLS
        pairs = np.zeros((size - 1 if paired else 0, width, width))
        frames = np.zeros((size + 1, 3), dtype=np.int64)
        frames[0, CANDIDATES] = frames[0, END] = width
        state = uncovered, ranked, gains, pairs, np.zeros(size), frames
        if paired:
            entries = len(self.arrays[2])
            step = max(1, _ROOT_PAIRS * len(self.accept) * len(self._everyone) // max(1, entries**2))
            for start in range(0, len(self._everyone), step):
                if start and driver.should_stop():
                    return (*state[:3], pairs[:0], *state[4:])
                rows = np.zeros_like(self._everyone)
                rows[start : start + step] = self._everyone[start : start + step]
                kernels.add_root_pairs(self.arrays, weights, rows, state)
        return state


class _Search:
    """A branch and bound as independent subtrees, `branches`, each of which is advanced a slice at a time."""

    REVISION: ClassVar[int] = 2  # Of the states of both kinds of search, and of the choice between them.

    def __init__(self, table: Table, weights: Floats, floor: float, most: int, most_slices: float) -> None:
        self.table, self.weights, self.floor, self.most = table, weights, floor, most
        self.values, self.lists = table.pool(floor, 0)
        self.slices_left, self.work = most_slices, 0
        self.branches: dict[int, State] = {}  # All that is unfinished, in flight or not.
        self._waiting: deque[int] = deque()
        self._made = 0

    def step(self, state: State, pool: tuple[Floats, Codes]) -> int:
        return kernels.advance_search(self.table.arrays, self.weights, state, pool, _SLICE)

    def untried(self, state: State) -> Flags:
        """Whether each depth has children that the search has yet to enter."""
        return state[-1][:, NEXT] < state[-1][:, END]

    def close(self, state: State, depth: int) -> None:
        """Give up the untried children at `depth`, which another branch has taken."""
        state[-1][depth, END] = state[-1][depth, NEXT]

    def bound_at(self, state: State, depth: int) -> float:
        """The most that a list can cover which the search has yet to reach from `depth`."""
        _, _, gains, _, covered, frames = state
        untried = gains[depth, frames[depth, NEXT] : frames[depth, CANDIDATES]]
        return float(covered[depth] + untried[: self.table.size - depth].sum())

    def open_bound(self, state: State) -> float:
        """The most that any list can cover which this branch has yet to examine."""
        depths = np.flatnonzero(self.untried(state)[: state[-1][-1, 0] + 1]).tolist()
        return max((self.bound_at(state, depth) for depth in depths), default=0.0)

    def split(self) -> Any:
        if not self._waiting or self.slices_left <= 0:
            return None
        self.slices_left -= 1
        key = self._waiting.popleft()
        return key, self.branches[key], self.floor

    def advance(self, branch: Any) -> Any:
        key, state, floor = branch
        state = _copied(state)  # A stopped search reads its bound from the original.
        values, lists = pool = self.table.pool(floor, self.most)
        work = _SLICE - self.step(state, pool)
        return key, state, values[values > floor], lists[values > floor], work

    def merge(self, found: Any) -> None:
        key, state, values, lists, work = found
        self.work += work
        del self.branches[key]
        self.take(state, values, lists)

    def take(self, state: State, values: Floats, lists: Codes) -> None:
        """Keep the lists that a slice found, and queue what it left."""
        if len(values):
            values, lists = np.concatenate([self.values, values]), np.concatenate([self.lists, lists])
            kept = np.argsort(-values, kind="stable")[: self.most]
            self.values, self.lists = values[kept], lists[kept]
            if len(kept) == self.most:
                self.floor = float(self.values[-1])
        frames = state[-1]
        if frames[-1, 0] < 0:
            return
        self._queue(state)
        untried = np.flatnonzero(self.untried(state)[: frames[-1, 0]])
        if len(untried) and len(self.branches) < _MOST_BRANCHES:  # Hand the shallowest siblings to another.
            other, depth = _copied(state), untried[0]
            other[-1][-1, 0] = depth
            self.close(state, depth)
            self._queue(other)

    def progress(self) -> str:
        return f"proving that no list of {self.table.size} responses is better"

    def saved(self) -> Any:
        return self.floor, self.values, self.lists, list(self.branches.values())

    def restore(self, saved: Any) -> None:
        self.floor, self.values, self.lists, states = saved
        self.branches, self._waiting = {}, deque()
        for state in states:
            self._queue(state)

    def _queue(self, state: State) -> None:
        self.branches[self._made] = state
        self._waiting.append(self._made)
        self._made += 1


class _DenseSearch(_Search):
    def __init__(
        self, table: Table, weights: Floats, floor: float, most: int, most_slices: float, overlap: float = 0.0
    ) -> None:
        super().__init__(table, weights, floor, most, most_slices)
        self._units, self._overlap = dense.in_units(table.accept, weights[: len(table.accept)], floor), overlap
        self._queue(dense.root(self._units, table.size))

    def step(self, state: State, pool: tuple[Floats, Codes]) -> int:
        return dense.advance_dense(self._units, state, pool, _SLICE, self._overlap)

    def untried(self, state: State) -> Flags:
        _, _, sets, _ = state
        return sets[:, dense.ALLOWED] > 0

    def close(self, state: State, depth: int) -> None:
        _, _, sets, _ = state
        sets[depth, dense.ALLOWED] = sets[depth, dense.LEADERS] = 0

    def bound_at(self, state: State, depth: int) -> float:
        _, gains, sets, frames = state
        *_, total, scale, slack = self._units
        allowed = np.sort(gains[depth, dense.members(sets[depth, dense.ALLOWED]) > 0])[::-1]
        lost = frames[depth, dense.OPEN] - allowed[: self.table.size - depth].sum() - slack
        return float(total - max(0, lost) / scale)


@lru_cache(maxsize=8)
def _random_words(count: int) -> Any:
    return np.random.default_rng(0).integers(2**63, size=count, dtype=np.uint64)


def _copied(state: State) -> State:
    return tuple(part.copy() for part in state)
