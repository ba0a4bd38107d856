"""Drive the search kernel: a workspace for each thread, one memo, and slices under the driver."""

import weakref
from collections.abc import Callable
from functools import cached_property, partial
from typing import Any

import numpy as np

from callfront.core.errors import InputError
from callfront.jit.function_pointers import LISTS, OPEN, PAIRS, address_of
from callfront.jit.vectors import WIDTH
from callfront.search.driver import Driver
from callfront.tables.trees import space as fields
from callfront.tables.trees.allocation import MOST_NOISY_CALLS, path_slots, shared_fields, space_with
from callfront.tables.trees.distributed import Relay, Runner, Stack
from callfront.tables.trees.frames import Answer, begin, caps_at
from callfront.tables.trees.layout import Layout
from callfront.tables.trees.lists import overlapping_list, stakes_of
from callfront.tables.trees.nodes import descend, overlapping_value
from callfront.tables.trees.pairs import two_calls
from callfront.tables.trees.search import FINISHED, FRESH, NEEDS_LIST, STEP, advance, open_node
from callfront.tables.trees.space import FRAME, Space
from callfront.tables.trees.threaded import Team

UNCAPPED = 2**40
MOST_CALLS = 2**15  # A key holds the depth in 16 bits.
_MOST_RANKING = 2**31  # Responses × list size × lanes / WIDTH: the work of ranking lists at one node.
_BEFORE_RELAY = 0.05  # Seconds. A shorter search is worth neither sending nor storing.


class Solver:
    """Values of nodes. `space.keys[level]` is the current node at each level, and level 0 is the root."""

    def __init__(self, layout: Layout, calls: int, memory: int, driver: Driver) -> None:
        if layout.noisy and calls > MOST_NOISY_CALLS:
            raise InputError(f"{calls:,} calls to noisy sources is past the limit of {MOST_NOISY_CALLS}; lower it")
        self.layout, self.driver, self.levels, self._memory = layout, driver, calls + 2, memory
        self.classes = len(layout.responses)
        self._shared = shared_fields(layout, self.levels, memory)
        self.space = self.new_space()
        self._helpers: list[Space] = []
        self._stakes: dict[int, Any] = {}
        self._link(OPEN, open_node)

    def recipe(self) -> Callable[[], "Solver"]:
        """How a worker builds a solver of its own, with an empty memo."""
        return partial(_worker_solver, self.layout, self.levels - 2, self._memory)

    @cached_property
    def runner(self) -> Runner:
        return Runner(weakref.proxy(self))  # A cycle would keep the memo alive after the solver.

    def set_caps(self, verifications: int | None, total: int | None) -> None:
        total = UNCAPPED if total is None else min(total, UNCAPPED)
        size = min(self.classes, total + 1, self.classes if verifications is None else verifications + 1)
        if size < self.classes and self.classes * size * self.layout.lanes // WIDTH > _MOST_RANKING:
            raise InputError(
                f"ranking lists of {size:,} among {self.classes:,} responses for each source reply is past the "
                "limit of one step; lower verifications or use fewer sources"
            )
        stakes = self._stakes_for(size)
        self.space.stakes[: len(stakes)] = stakes
        self.highest = int(stakes.sum())  # No number of calls gives more.
        self.space.state[fields.LONGEST], self.space.state[fields.TOTAL] = self.longest, self.total = size, total

    def enter(self, level: int, branch: int) -> bool:
        """Make `branch` of the node at `level` the next level's node; False if no row can take it."""
        return bool(descend(self.space, level, branch))

    def solve(self, level: int, depth: int, need: int = -1, most_work: int | None = None) -> Answer:
        """The node's value with `depth` more calls, if over `need`. With `most_work` it ignores the driver."""
        space = self.space
        space.team[fields.CLAIMED], space.team[fields.RECORD] = 0, -1
        begin(space, level, depth, need)
        if depth > 2 and space.table_size and (self.longest == 1 or not self.layout.overlapping):
            self._link(PAIRS, two_calls)
        if not level and depth > 2 and not self.layout.noisy:
            self._start_paths(depth)
        outcome = advance(space, most_work or STEP)
        relayed = most_work is None and (self.driver.clustered or self.driver.saving)
        if relayed:
            outcome = self._start_alone(level, outcome)
        if outcome == FINISHED:
            frame = space.frames[level * FRAME : (level + 1) * FRAME].tolist()
            caps = caps_at(space, level).copy() if 0 < depth < 3 else None
            return Answer(frame[fields.BEST], frame[fields.CHOICE], max(frame[fields.BEST], need), True, caps)
        if (
            relayed
            and space.frames[level * FRAME + fields.STAGE] != FRESH
            and space.frames[level * FRAME + fields.COUNT]
        ):
            return self._relay(level, depth, need, outcome)
        team = Team(self, level, depth, need, outcome)
        return team.answer(most_work is None and self.driver.run(team))

    def list_size(self, level: int) -> int:
        return min(self.longest, self.total - level + 1)

    def node_list(self, level: int, size: int) -> tuple[list[int], int]:
        """The node's best list of `size` in the order to verify it, and its value."""
        space = self.space
        space.state[fields.LONGEST] = 1  # This only surveys the node.
        begin(space, level, 0, -1)
        advance(space, 1)
        space.state[fields.LONGEST] = self.longest
        if self.layout.overlapping and size > 1:
            return self._long_list(space, level, size, self.driver)[:2]
        masses = space.singles[space.whole : space.state[fields.PRESENT] * space.lanes : space.lanes].tolist()
        runs = sorted(range(len(masses)), key=masses.__getitem__, reverse=True)[:size]
        return [int(space.run_classes[run]) for run in runs], sum(masses[run] for run in runs)

    def give_list(self, space: Space, driver: Driver) -> bool:
        """Value the list that `space` waits for; False if `driver` stopped before that was proved."""
        level, longest, total = space.state[[fields.LEVEL, fields.LONGEST, fields.TOTAL]].tolist()
        _, value, proved = self._long_list(space, level, min(longest, total - level + 1), driver)
        if proved:
            space.state[fields.GIVEN] = value
        return proved

    def test_caps(self, caps: Any) -> Any:
        """A bound on each test, from those on the branches."""
        return np.add.reduceat(caps[self.layout.branches].astype(np.int64), self.layout.starts[:-1])

    def fields_apart(self, stack: Stack) -> dict[str, Any]:
        """Shared fields for the search that `stack` belongs to, with which no other search can interfere."""
        level, longest = stack["state"][[fields.ROOT, fields.LONGEST]].tolist()
        depth = int(stack["frames"][level * FRAME + fields.DEPTH])
        if depth > 2 and self.space.table_size:
            self._link(PAIRS, two_calls)
        slots = 1 if level else min(path_slots(self.layout, depth), len(self.space.path_caps))
        own = {"path_caps": np.zeros(slots, np.int64)}
        stakes = self._stakes_for(longest)
        return own if self.layout.noisy else own | {"stakes": stakes}

    def new_space(self, apart: dict[str, Any] | None = None) -> Space:
        return space_with(self._shared | (apart or {}), self.layout, self.levels)

    def helper(self, index: int) -> Space:
        while len(self._helpers) <= index:
            self._helpers.append(self.new_space())
        return self._helpers[index]

    def _long_list(self, space: Space, level: int, size: int, driver: Driver) -> tuple[list[int], int, bool]:
        """`node_list` for overlapping answers, on the rows that `space` has just surveyed, and whether it is proved."""
        rows, amounts = space.rows[: space.state[fields.ROWS]], space.amounts[level * space.noise_stride :]
        listed, value, proved = overlapping_list(self.layout, rows, amounts, size, driver)
        return listed, int(value), proved

    def _stakes_for(self, size: int) -> Any:
        if self.layout.overlapping and size > 1:
            self._link(LISTS, overlapping_value)
        if size not in self._stakes:
            self._stakes[size] = stakes_of(self.layout, size, self.driver)
        return self._stakes[size]

    def _start_alone(self, level: int, outcome: int) -> int:
        """Search on this thread until the node is open and has shown itself long."""
        space, driver = self.space, self.driver
        end = driver.elapsed + _BEFORE_RELAY
        while outcome != FINISHED and not driver.should_stop():
            if driver.elapsed >= end and space.frames[level * FRAME + fields.STAGE] != FRESH:
                break
            if outcome != NEEDS_LIST or self.give_list(space, driver):
                outcome = advance(space, STEP)
        return outcome

    def _relay(self, level: int, depth: int, need: int, outcome: int) -> Answer:
        space, layout, relay = self.space, self.layout, Relay(self, level, outcome)
        node = space.keys[level * space.key_words : (level + 1) * space.key_words]
        amounts = space.amounts[level * space.noise_stride :][: space.row_count]
        table = layout.columns, layout.answers, layout.accept, layout.chances, amounts, layout.starts
        asked = self.levels, level, depth, need, self.longest, self.total
        finished = self.driver.run_kept(relay, "tree", table, node, asked)
        value, _, test = relay.best
        upper = max(value, need, -1 if finished else min(relay.cap, int(self.test_caps(relay.caps).max())))
        return Answer(value, test, upper, finished, relay.caps)

    def _link(self, place: int, routine: Any) -> None:
        self.space.routines[place] = address_of(routine, self.space._numba_type_)

    def _start_paths(self, depth: int) -> None:
        """Empty the table of paths, which holds caps for one search from the root."""
        slots = self.space.state[fields.PATH_SLOTS] = min(path_slots(self.layout, depth), len(self.space.path_caps))
        self.space.path_caps[:slots] = self.space.frames[fields.PATH] = 0


def _worker_solver(layout: Layout, calls: int, memory: int) -> Solver:
    return Solver(layout, calls, memory, Driver(threads=1, silent=True))
