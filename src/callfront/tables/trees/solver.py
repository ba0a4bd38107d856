"""Drive the search kernel: a workspace for each thread, one memo, and slices under the driver."""

import math
import weakref
from collections.abc import Callable
from functools import cached_property, partial
from typing import Any

import numpy as np

from callfront.core.errors import InputError
from callfront.jit.function_pointers import address_of
from callfront.jit.vectors import WIDTH
from callfront.search.driver import Driver
from callfront.tables.trees import space as slots
from callfront.tables.trees.allocation import MOST_NOISY_CALLS, Allocation
from callfront.tables.trees.distributed import DistributedSearch, JobRunner, Stack
from callfront.tables.trees.layout import Layout
from callfront.tables.trees.lists import best_case_rows, overlapping_list
from callfront.tables.trees.nodes import descend, overlapping_value
from callfront.tables.trees.pairs import two_calls
from callfront.tables.trees.search import FINISHED, NEEDS_LIST, STEP, advance, open_node
from callfront.tables.trees.space import FRAME_SIZE, FRESH, LISTS, OPEN, PAIRS, Answer, Workspace, begin, bounds_at
from callfront.tables.trees.threaded import ThreadedSearch

UNCAPPED = 2**40
MOST_CALLS = 2**15  # A key holds the depth in 16 bits.
_MOST_RANKING = 2**31  # Responses × list size × lanes / WIDTH: the work of ranking lists at one node.
_SECONDS_BEFORE_DISTRIBUTING = 0.05  # A shorter search is worth neither distributing nor checkpointing.


class Solver:
    """Values of nodes. `space.keys[level]` is the current node at each level, and level 0 is the root."""

    def __init__(self, layout: Layout, calls: int, memory: int, driver: Driver, on_worker: bool = False) -> None:
        if layout.noisy and calls > MOST_NOISY_CALLS:
            raise InputError(f"{calls:,} calls to noisy sources is past the limit of {MOST_NOISY_CALLS}; lower it")
        self.layout, self.driver, self.levels, self._memory = layout, driver, calls + 2, memory
        self.response_count = len(layout.responses)
        portable = on_worker or driver.clustered or driver.saving
        self._allocation = Allocation(layout, self.levels, memory, driver.threads, portable)
        self.threads, self.space = self._allocation.threads, self.new_space()
        self.longest = self.total = 0  # The caps on a list's size, and on calls plus verifications.
        self._thread_spaces: list[Workspace] = []
        self._best_case: dict[int, Any] = {}  # By the size of a list, like the next.
        self._root_lists: dict[int, tuple[list[int], int, bool]] = {}
        self._link(OPEN, open_node)

    def factory(self) -> Callable[[], "Solver"]:
        """How a worker builds a solver of its own, with an empty memo."""
        return partial(_worker_solver, self.layout, self.levels - 2, self._memory)

    @cached_property
    def runner(self) -> JobRunner:
        return JobRunner(weakref.proxy(self))  # A cycle would keep the memo alive after the solver.

    def set_caps(self, verifications: int | None, total: int | None) -> None:
        """Set the caps for the searches that follow, and `highest`: what no number of calls can exceed."""
        total = UNCAPPED if total is None else min(total, UNCAPPED)
        size = min(self.response_count, total + 1, self.response_count if verifications is None else verifications + 1)
        if size < self.response_count and self.response_count * size * self.layout.lanes // WIDTH > _MOST_RANKING:
            raise InputError(
                f"ranking lists of {size:,} among {self.response_count:,} responses for each source reply is past the "
                "limit of one step; lower verifications or use fewer sources"
            )
        if size != self.longest:
            row_values = self._row_values_for(size)
            self.space.row_values[: len(row_values)] = row_values
            self.highest = int(row_values.sum())
        self.space.state[slots.LIST_CAP], self.space.state[slots.TOTAL_CAP] = self.longest, self.total = size, total

    def enter(self, level: int, branch: int) -> bool:
        """Make `branch` of the node at `level` the next level's node; False if no row can take it."""
        return bool(descend(self.space, level, branch))

    def solve(
        self, level: int, depth: int, cutoff: int = -1, work_limit: int | None = None, until: float = math.inf
    ) -> Answer:
        """The node's value with `depth` more calls, if over `cutoff`. A `work_limit` replaces the driver.

        A search on this machine's threads also ends, unfinished, once `until` seconds have elapsed on the driver.
        """
        space = self.space
        space.root_queue[slots.CLAIMED], space.root_queue[slots.SHARED_CUTOFF] = 0, -1
        begin(space, level, depth, cutoff)
        if depth > 2 and space.table_size and (self.longest == 1 or not self.layout.overlapping):
            self._link(PAIRS, two_calls)
        if not level and depth > 2 and not self.layout.noisy:
            self._start_paths(depth)
        outcome = advance(space, work_limit or STEP)
        distributed = work_limit is None and (self.driver.clustered or self.driver.saving)
        if distributed:
            outcome = self._start_alone(level, outcome)
        if outcome == FINISHED:
            frame = space.frames[level * FRAME_SIZE : (level + 1) * FRAME_SIZE].tolist()
            bounds = bounds_at(space, level).copy() if 0 < depth < 3 else None
            return Answer(
                frame[slots.INCUMBENT], frame[slots.INCUMBENT_TEST], max(frame[slots.INCUMBENT], cutoff), True, bounds
            )
        if (
            distributed
            and space.frames[level * FRAME_SIZE + slots.STAGE] != FRESH
            and space.frames[level * FRAME_SIZE + slots.TEST_COUNT]
        ):
            return self._distribute(level, depth, cutoff, outcome)
        search = ThreadedSearch(self, level, depth, cutoff, outcome, until)
        return search.answer(work_limit is None and self.driver.run(search))

    def list_size(self, level: int) -> int:
        return min(self.longest, self.total - level + 1)

    def node_list(self, level: int, size: int) -> tuple[list[int], int]:
        """The node's best list of `size` in the order to verify it, and its value."""
        space = self.space
        if not level and size in self._root_lists:
            return self._root_lists[size][:2]
        space.state[slots.LIST_CAP] = 1  # With lists of one and no calls, the kernel only scans the node.
        begin(space, level, 0, -1)
        advance(space, 1)
        space.state[slots.LIST_CAP] = self.longest
        if self.layout.overlapping and size > 1:
            return self._long_list(space, level, size, self.driver)[:2]
        masses = space.run_mass[space.whole : space.state[slots.RUN_COUNT] * space.lanes : space.lanes].tolist()
        runs = sorted(range(len(masses)), key=masses.__getitem__, reverse=True)[:size]
        listed, value = space.run_responses[runs].tolist(), sum(masses[run] for run in runs)
        if not level:
            self._root_lists[size] = listed, value, True
        return listed, value

    def give_list(self, space: Workspace, driver: Driver) -> bool:
        """Value the list that `space` waits for; False if `driver` stopped before that was proved."""
        level, longest, total = space.state[[slots.LEVEL, slots.LIST_CAP, slots.TOTAL_CAP]].tolist()
        _, value, proved = self._long_list(space, level, min(longest, total - level + 1), driver)
        if proved:
            space.state[slots.LIST_VALUE] = value
        return proved

    def test_bounds(self, bounds: Any) -> Any:
        """A bound on each test, from those on the branches."""
        return np.add.reduceat(bounds[self.layout.branches].astype(np.int64), self.layout.starts[:-1])

    def private_fields(self, stack: Stack) -> dict[str, Any]:
        """Copies of the shared fields that a later search would change, for the search that `stack` belongs to."""
        level, longest = stack["state"][[slots.ROOT_LEVEL, slots.LIST_CAP]].tolist()
        depth = int(stack["frames"][level * FRAME_SIZE + slots.DEPTH])
        if depth > 2 and self.space.table_size:
            self._link(PAIRS, two_calls)
        size = 1 if level else min(self._allocation.path_slots(depth), len(self.space.path_bounds))
        own = {"path_bounds": np.zeros(size, np.int64)}
        row_values = self._row_values_for(longest)
        return own if self.layout.noisy else own | {"row_values": row_values}

    def new_space(self, private: dict[str, Any] | None = None) -> Workspace:
        return self._allocation.workspace(private)

    def thread_space(self, index: int) -> Workspace:
        while len(self._thread_spaces) <= index:
            self._thread_spaces.append(self.new_space())
        return self._thread_spaces[index]

    def _long_list(self, space: Workspace, level: int, size: int, driver: Driver) -> tuple[list[int], int, bool]:
        """`node_list` for overlapping answers, on the rows that `space` has just scanned, and whether it is proved."""
        if not level and size in self._root_lists:
            return self._root_lists[size]
        rows = space.rows[: space.state[slots.ROW_COUNT]]
        float_weights = space.float_weights[level * space.noise_stride :]
        listed, value, proved = overlapping_list(self.layout, rows, float_weights, size, driver)
        if not level and (proved or self.driver.stopped):
            self._root_lists[size] = listed, int(value), proved
        return listed, int(value), proved

    def _row_values_for(self, size: int) -> Any:
        if self.layout.overlapping and size > 1:
            self._link(LISTS, overlapping_value)
        if size not in self._best_case:
            self._best_case[size] = np.packbits(best_case_rows(self.layout, size, self.driver))
        return self.layout.weights * np.unpackbits(self._best_case[size], count=len(self.layout.weights))

    def _start_alone(self, level: int, outcome: int) -> int:
        """Search on this thread until the node is open and has taken long enough to be worth distributing."""
        space, driver = self.space, self.driver
        end = driver.elapsed + _SECONDS_BEFORE_DISTRIBUTING
        while outcome != FINISHED and not driver.should_stop():
            if driver.elapsed >= end and space.frames[level * FRAME_SIZE + slots.STAGE] != FRESH:
                break
            if outcome != NEEDS_LIST or self.give_list(space, driver):
                outcome = advance(space, STEP)
        return outcome

    def _distribute(self, level: int, depth: int, cutoff: int, outcome: int) -> Answer:
        space, layout, search = self.space, self.layout, DistributedSearch(self, level, outcome)
        node = space.keys[level * space.key_words : (level + 1) * space.key_words]
        float_weights = space.float_weights[level * space.noise_stride :][: space.row_count]
        table = layout.columns, layout.answers, layout.accept, layout.chances, float_weights, layout.starts
        asked = self.levels, level, depth, cutoff, self.longest, self.total
        finished = self.driver.run_kept(search, "tree", table, node, asked)
        value, _, test = search.best
        upper = max(
            value, cutoff, -1 if finished else min(search.upper_bound, int(self.test_bounds(search.bounds).max()))
        )
        return Answer(value, test, upper, finished, search.bounds)

    def _link(self, place: int, routine: Any) -> None:
        """Compile or load a kernel that others call by address."""
        self.space.routines[place] = address_of(routine, self.space._numba_type_)

    def _start_paths(self, depth: int) -> None:
        """Empty the table of paths, which holds bounds for one search from the root."""
        size = self.space.state[slots.PATH_SLOTS] = min(self._allocation.path_slots(depth), len(self.space.path_bounds))
        self.space.path_bounds[:size] = self.space.frames[slots.PATH] = 0


def _worker_solver(layout: Layout, calls: int, memory: int) -> Solver:
    return Solver(layout, calls, memory, Driver(threads=1, silent=True), on_worker=True)
