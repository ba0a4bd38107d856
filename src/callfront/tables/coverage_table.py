"""A table prepared for many searches for heavy lists, which run in slices under the driver."""

from collections import deque
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, ClassVar

import numpy as np

from callfront.core.driver import Driver
from callfront.core.errors import InputError
from callfront.tables import coverage_dense as dense
from callfront.tables import coverage_search as kernels
from callfront.tables.columns import Codes, Flags, Floats, Indices, bitsets
from callfront.tables.coverage_search import CANDIDATES, END, NEXT

_SLICE = 2**22  # Steps between two looks at the clock: a few milliseconds.
_MOST_CELLS = 2**21  # In an array of a search. Past this, overlaps are counted when needed and not stored.
_MOST_BRANCHES = 8
_FEW_WORLDS = 2  # A search is dense if no list over its floor can lose this many of the heaviest worlds.

State = tuple[Any, ...]


@dataclass(frozen=True)
class HeavyLists:
    lists: Codes  # Heaviest first.
    upper: float  # No list at all covers more.
    rest: float  # No list covers more, apart from these and their parts.
    ended: bool


class Table:
    def __init__(self, accept: Flags, size: int) -> None:
        self.accept = accept
        worlds, self.width = accept.shape
        self.size = min(size, self.width)
        entries = np.flatnonzero(accept)
        owners = entries // self.width
        starts = np.zeros(worlds + 1, dtype=np.uint64)
        starts[1:] = np.cumsum(np.bincount(owners, minlength=worlds))
        self.columns = bitsets(accept.T)
        self.arrays = self.columns, starts, (entries - owners * self.width).astype(np.uint32)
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
        search = _Search(self, weights, floor, most, most_slices)
        search.merge(search.advance(search.split()))  # Even a spent time limit gets a small table's answer.
        if search.branches and self.is_dense(weights, search.floor) and not driver.should_stop():
            search = _DenseSearch(self, weights, floor, most, most_slices)
        if search.branches:
            driver.run_kept(search, "lists", self.columns, self.size, weights, floor, most)
        rest = max([search.floor, *map(search.open_bound, search.branches.values())])
        upper = float(search.values.max(initial=rest))
        self.work = search.work
        return HeavyLists(search.lists, upper, rest, not search.branches)

    def is_dense(self, weights: Floats, floor: float) -> bool:
        """Whether a search for lists over `floor` had better branch on worlds."""
        if self.width > dense.LANES or self.size * len(self.accept) > _MOST_CELLS:
            return False
        return bool(np.sort(weights)[:-_FEW_WORLDS].sum() < floor)

    def keys(self, lists: Codes) -> Any:
        """A hash of each list, in any order of its members. A clash could only leave a gap open."""
        return self._keys[lists].sum(axis=1)

    def distinct(self, lists: Codes) -> Indices:
        """The first row of each distinct list."""
        return np.unique(self.keys(lists), return_index=True)[1]

    def pool(self, floor: float, most: int) -> tuple[Floats, Codes]:
        return np.full(most, float(floor)), np.empty((most, self.size), dtype=np.int32)

    def root(self, weights: Floats) -> State:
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
        ranked[0] = np.argsort(-gains[0], kind="stable")
        gains[0] = gains[0, ranked[0]]
        paired = size > 2 and size * width**2 <= _MOST_CELLS
        pairs = np.zeros((size - 1 if paired else 0, width, width))
        frames = np.zeros((size + 1, 3), dtype=np.int64)
        frames[0, CANDIDATES] = frames[0, END] = width
        state = uncovered, ranked, gains, pairs, np.zeros(size), frames
        if paired:
            kernels.start_search(self.arrays, weights, state)
        return state


class _Search:
    REVISION: ClassVar[int] = 1  # Of the states of both kinds of search, and of the choice between them.

    def __init__(self, table: Table, weights: Floats, floor: float, most: int, most_slices: float) -> None:
        self.table, self.weights, self.floor, self.most = table, weights, floor, most
        self.values, self.lists = table.pool(floor, 0)
        self.slices_left, self.work = most_slices, 0
        self.branches = {0: self.root()}  # All that is unfinished, in flight or not.
        self._waiting = deque([0])
        self._made = 1

    def root(self) -> State:
        return self.table.root(self.weights)

    def step(self, state: State, pool: tuple[Floats, Codes]) -> int:
        return kernels.advance_search(self.table.arrays, self.weights, state, pool, _SLICE)

    def untried(self, state: State) -> Flags:
        """Whether each depth has children that the search has yet to enter."""
        return state[-1][:, NEXT] < state[-1][:, END]

    def close(self, state: State, depth: int) -> None:
        state[-1][depth, END] = state[-1][depth, NEXT]

    def gains_left(self, state: State, depth: int) -> Floats:
        """The gains of the responses that may still join at `depth`, largest first."""
        _, _, gains, _, _, frames = state
        return gains[depth, frames[depth, NEXT] : frames[depth, CANDIDATES]]

    def open_bound(self, state: State) -> float:
        """The most that any list can cover which this branch has not yet ruled on."""
        *_, covered, frames = state
        depths = np.flatnonzero(self.untried(state)[: frames[-1, 0] + 1]).tolist()
        bounds = [covered[depth] + self.gains_left(state, depth)[: len(covered) - depth].sum() for depth in depths]
        return float(max(bounds, default=0))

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
        if len(values):
            values, lists = np.concatenate([self.values, values]), np.concatenate([self.lists, lists])
            kept = np.argsort(-values, kind="stable")[: self.most]
            self.values, self.lists = values[kept], lists[kept]
            if len(kept) == self.most:
                self.floor = float(self.values[-1])
        del self.branches[key]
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
    def root(self) -> State:
        table, size, worlds = self.table, self.table.size, len(self.table.accept)
        accepted, weights = np.empty((size, worlds), dtype=np.uint64), np.empty((size, worlds))
        weights[0] = self.weights[:worlds]
        accepted[0] = bitsets(table.accept)[:, 0] * (weights[0] > 0)
        gains = np.zeros((size, dense.LANES))
        gains[0, : table.width] = weights[0] @ table.accept
        sets, frames = np.zeros((size, 3), dtype=np.uint64), np.zeros((size + 1, 2), dtype=np.int64)
        sets[0, dense.ALLOWED], frames[0, dense.OPEN] = 2**table.width - 1, worlds
        sets[0, dense.LEADERS] = 2**dense.LANES - 1  # Not yet known.
        return accepted, weights, gains, sets, np.zeros(size), frames

    def step(self, state: State, pool: tuple[Floats, Codes]) -> int:
        return dense.advance_dense(state, pool, _SLICE)

    def untried(self, state: State) -> Flags:
        _, _, _, sets, _, _ = state
        return sets[:, dense.ALLOWED] > 0

    def close(self, state: State, depth: int) -> None:
        _, _, _, sets, _, _ = state
        sets[depth, dense.ALLOWED] = 0

    def gains_left(self, state: State, depth: int) -> Floats:
        _, _, gains, sets, _, _ = state
        allowed = sets[depth, dense.ALLOWED] >> np.arange(dense.LANES, dtype=np.uint64) & 1
        return np.sort(gains[depth, allowed > 0])[::-1]


@lru_cache(maxsize=8)
def _random_words(count: int) -> Any:
    return np.random.default_rng(0).integers(2**63, size=count, dtype=np.uint64)


def _copied(state: State) -> State:
    return tuple(part.copy() for part in state)
