"""Drive the search kernel: a workspace for each thread, one memo, and slices under the driver."""

import math
import threading
import time
import weakref
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np

from callfront.core.driver import Driver
from callfront.core.errors import InputError
from callfront.tables.trees import space as fields
from callfront.tables.trees.lanes import WIDTH
from callfront.tables.trees.layout import Layout
from callfront.tables.trees.lists import overlapping_list, stakes_of
from callfront.tables.trees.memo import new_memo
from callfront.tables.trees.nodes import GATHER_SLACK, descend, overlapping_value
from callfront.tables.trees.pairs import two_calls
from callfront.tables.trees.paths import CAP_BITS
from callfront.tables.trees.relay import Relay, Runner, Stack
from callfront.tables.trees.routines import LISTS, OPEN, PAIRS, ROUTINES, address_of
from callfront.tables.trees.search import FINISHED, FRESH, NEEDS_LIST, PAUSED, STEP, advance, open_node
from callfront.tables.trees.space import FRAME, LEAF, Space, carved

UNCAPPED = 2**40
MOST_NOISY_CALLS = 100
MOST_CALLS = 2**15  # A key holds the depth in 16 bits.
_MOST_RANKING = 2**31  # Responses × list size × lanes / WIDTH: the work of ranking lists at one node.
_TABLE_BYTES = 2**27  # For each of a thread's two tables of pairs.
_PAIR_WORK = 2**30  # Counting one table is a single step, which must stay well under a second.
_UNPAIRED_WORK = 2**20  # A search this small takes a millisecond without the tables, and need not compile them.
_MOST_PATHS = 2**23
_LONGEST_SLICE = 0.02
_BEFORE_RELAY = 0.05  # Seconds. A shorter search is worth neither sending nor storing.


@dataclass(slots=True)
class Answer:
    """If `value` is over the need, it is what `test` attains. No plan passes `upper`."""

    value: int
    test: int
    upper: int
    finished: bool = True
    caps: Any = None  # Where one or two calls gain something: a bound on each branch.


class Solver:
    """Values of nodes. `space.keys[level]` is the current node at each level, and level 0 is the root."""

    def __init__(self, layout: Layout, calls: int, memory: int, driver: Driver) -> None:
        if layout.noisy and calls > MOST_NOISY_CALLS:
            raise InputError(f"{calls:,} calls to noisy sources is past the limit of {MOST_NOISY_CALLS}; lower it")
        self.layout, self.driver, self.levels, self._memory = layout, driver, calls + 2, memory
        self.classes = len(layout.responses)
        self.lane = np.int16 if layout.exact and layout.total < 2**15 else np.int64
        self._shared = self._shared_fields(memory)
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
        _begin(space, level, depth, need)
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
            caps = _caps(space, level).copy() if 0 < depth < 3 else None
            return Answer(frame[fields.BEST], frame[fields.CHOICE], max(frame[fields.BEST], need), True, caps)
        if (
            relayed
            and space.frames[level * FRAME + fields.STAGE] != FRESH
            and space.frames[level * FRAME + fields.COUNT]
        ):
            return self._relay(level, depth, need, outcome)
        team = _Team(self, level, depth, need, outcome)
        return team.answer(most_work is None and self.driver.run(team))

    def list_size(self, level: int) -> int:
        return min(self.longest, self.total - level + 1)

    def node_list(self, level: int, size: int) -> tuple[list[int], int]:
        """The node's best list of `size` in the order to verify it, and its value."""
        space = self.space
        space.state[fields.LONGEST] = 1  # This only surveys the node.
        _begin(space, level, 0, -1)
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
        slots = 1 if level else min(self._path_slots(depth), len(self.space.path_caps))
        own = {"path_caps": np.zeros(slots, np.int64)}
        stakes = self._stakes_for(longest)
        return own if self.layout.noisy else own | {"stakes": stakes}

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
        slots = self.space.state[fields.PATH_SLOTS] = min(self._path_slots(depth), len(self.space.path_caps))
        self.space.path_caps[:slots] = self.space.frames[fields.PATH] = 0

    def _path_slots(self, depth: int) -> int:
        level = min(max(depth - (1 if self.layout.overlapping else 2), 2), 8)
        return 1 << math.comb(len(self.layout.branches) + level, level).bit_length()

    def _shared_fields(self, memory: int) -> dict[str, Any]:
        layout = self.layout
        rows, words = len(layout.weights), len(layout.everything)
        key_words = words + fields.HISTORY + (self.levels if layout.noisy else 0)
        table = self.classes * (layout.whole + 1) * layout.lanes
        width = np.dtype(self.lane).itemsize
        counting = max(rows, int(layout.accept.sum())) * layout.whole * layout.lanes * width // 512
        small = len(layout.branches) ** min(self.levels - 3, 32) * rows < _UNPAIRED_WORK if self.levels > 4 else True
        paired = not layout.noisy and not small and counting <= _PAIR_WORK
        # Low nodes are quicker to solve again than to look up, unless their lists or weights are costly.
        remembered = 0 if layout.overlapping or layout.noisy else 3 if paired and table * width <= _TABLE_BYTES else 2
        # Room for every set of branches under several caps; more would only cost a small job time.
        depth = min(max(0, self.levels - 2 - remembered), MOST_NOISY_CALLS)
        nodes = 32 * math.comb(len(layout.branches) + depth, depth)
        weights, amounts = layout.weights, layout.amounts
        if layout.noisy:
            weights, amounts = (np.resize(array, self.levels * rows) for array in (weights, amounts))
        paths = min(self._path_slots(self.levels - 2), _MOST_PATHS, 1 << (memory // 128).bit_length())
        return new_memo(key_words, memory - 8 * paths, nodes) | {
            "path_caps": np.empty(paths, np.int64),
            "branch_bits": len(layout.columns).bit_length(),
            "cap_shift": max(0, layout.total.bit_length() + 1 - CAP_BITS),
            **{name: getattr(layout, name) for name in ["lanes", "whole", "yes_no", "noiseless", "overlapping"]},
            **{name: getattr(layout, name) for name in ["columns", "marks", "answers", "accept", "chances"]},
            "row_count": rows,
            "classes": self.classes,
            "words": words,
            "key_words": key_words,
            "lane_words": -(-layout.lanes // 64),
            "tests": len(layout.tests),
            "branch_count": len(layout.columns) + -len(layout.columns) % WIDTH,
            "arity": max((len(test.replies) for test in layout.tests), default=1),
            "repeat": layout.task.repeat,
            "noise_stride": rows if layout.noisy else 0,
            "table_size": min(table, _TABLE_BYTES // width) if paired else 0,
            "remembered": remembered,
            "starts": np.array(layout.starts),
            "branches": np.array([*layout.branches, 0]),
            "weights": weights,
            "amounts": amounts,
            "stakes": weights if layout.noisy else weights.copy(),
            "routines": np.zeros(ROUTINES, np.int64),
            "team": np.zeros(fields.TEAM, np.int64),
        }

    def new_space(self, apart: dict[str, Any] | None = None) -> Space:
        shared, levels, classes, lanes = self._shared | (apart or {}), self.levels, self.classes, self.layout.lanes
        rows, tests = shared["row_count"], shared["tests"] + 1
        own = carved(
            np.int64,
            state=16,
            frames=levels * FRAME,
            keys=levels * shared["key_words"],
            orders=levels * tests,
            rows=rows + GATHER_SLACK,
            members=int(self.layout.accept.sum()) + 1,
            **dict.fromkeys(("ends", "run_classes", "slots", "live"), classes + 1),
            **dict.fromkeys(("items", "item_mask", "flips"), lanes),
            **dict.fromkeys(("held", "changed"), shared["words"]),
            item_ends=tests,
            gains=len(shared["branches"]),
        ) | carved(
            self.lane,
            caps=levels * shared["branch_count"],
            lane_stakes=levels * lanes,
            singles=classes * lanes,
            **dict.fromkeys(("mass", "inside", "held_sums"), lanes),
            **dict.fromkeys(("cells", "rest", "base"), classes * WIDTH),
            **dict.fromkeys(("node_table", "held_table"), shared["table_size"]),
            sides=2 * lanes,
        )
        own |= {"scores": np.empty(tests), "list_rows": np.empty(rows, np.int32), "chosen": np.empty(classes, np.int32)}
        if not self.layout.overlapping:
            own["members"] = own["rows"]
        own["keys"][: shared["words"]] = self.layout.everything
        return Space(self.lane, shared | own)


def _worker_solver(layout: Layout, calls: int, memory: int) -> Solver:
    return Solver(layout, calls, memory, Driver(threads=1, silent=True))


def _caps(space: Space, level: int) -> Any:
    return space.caps[level * space.branch_count : (level + 1) * space.branch_count]


def _begin(space: Space, level: int, depth: int, need: int) -> None:
    state, frame = space.state, space.frames[level * FRAME :]
    state[fields.ROOT] = state[fields.LEVEL] = level
    state[fields.GIVEN] = -1
    frame[fields.STAGE], frame[fields.DEPTH], frame[fields.NEED] = FRESH, depth, need
    frame[fields.PATH] = -1


class _Team:
    """One node's search on every thread. They claim its tests in turn, and the earliest best one wins.

    Slices are timed rather than counted, which keeps threads evenly loaded; the answer cannot depend on it.
    """

    def __init__(self, solver: Solver, level: int, depth: int, need: int, outcome: int) -> None:
        self._solver, self._level, self._depth, self._need = solver, level, depth, need
        self._locks = {solver.space: threading.Lock()}  # One for each space in the team.
        self._waiting = deque([(solver.space, outcome)])
        # Rounding under noise depends on the order of work, so one thread does it all.
        self._threads = 1 if solver.layout.noisy else min(solver.driver.threads, len(solver.layout.tests))
        self._slices = 0

    def split(self) -> tuple[Space, float] | None:
        solver, main = self._solver, self._solver.space
        if not self._waiting and len(self._locks) < self._threads and self._tests_left():
            space = solver.helper(len(self._locks) - 1)
            space.state[:] = main.state
            node = slice(self._level * main.key_words, (self._level + 1) * main.key_words)
            space.keys[node] = main.keys[node]
            _begin(space, self._level, self._depth, self._need)
            space.frames[self._level * FRAME + fields.PATH] = main.frames[self._level * FRAME + fields.PATH]
            self._locks[space] = threading.Lock()
            self._waiting.append((space, PAUSED))
        if not self._waiting:
            return None
        space, outcome = self._waiting.popleft()
        if outcome == NEEDS_LIST and not solver.driver.stopped:
            solver.give_list(space, solver.driver)
        # The first slices are short, since the driver widens to more threads only as it merges them.
        return space, _LONGEST_SLICE * min(1, self._slices / (8 * self._threads + 8)) ** 4

    def advance(self, state: tuple[Space, float]) -> tuple[Space, int]:
        space, seconds = state
        end, outcome = time.monotonic() + seconds, PAUSED
        with self._locks[space]:
            # After a stop the spaces are put to other use.
            while outcome == PAUSED and not self._solver.driver.stopped:
                outcome = advance(space, STEP)
                if time.monotonic() >= end:
                    break
        return space, outcome

    def merge(self, found: tuple[Space, int]) -> None:
        self._slices += 1
        if found[1] != FINISHED:
            self._waiting.append(found)

    def progress(self) -> str:
        frame = self._frame(self._solver.space)
        done = min(frame[fields.COUNT], self._solver.space.team[fields.CLAIMED])
        return f"{self._depth} calls: at first call {done} of {frame[fields.COUNT]}"

    def answer(self, finished: bool) -> Answer:
        for lock in self._locks.values():
            with lock:  # The driver does not wait for the slices that were running when it stopped.
                pass
        opened = [space for space in self._locks if self._frame(space)[fields.STAGE] != FRESH]
        if not opened:
            return Answer(0, LEAF, self._solver.highest, False)
        best = max(map(self._frame, opened), key=lambda frame: (frame[fields.BEST], -frame[fields.RANK]))
        upper = max(best[fields.BEST], self._need)
        caps = np.min([_caps(space, self._level) for space in opened], axis=0)
        if not finished and best[fields.COUNT]:
            upper = max(upper, min(best[fields.CAP], int(self._solver.test_caps(caps).max())))
        return Answer(best[fields.BEST], best[fields.CHOICE], upper, finished, caps)

    def _tests_left(self) -> bool:
        frame = self._frame(self._solver.space)
        return frame[fields.STAGE] != FRESH and self._solver.space.team[fields.CLAIMED] < frame[fields.COUNT]

    def _frame(self, space: Space) -> list[int]:
        return space.frames[self._level * FRAME : (self._level + 1) * FRAME].tolist()
