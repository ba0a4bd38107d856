"""One node's search on the threads of this machine, which share a memo."""

import threading
import time
from collections import deque
from typing import TYPE_CHECKING

import numpy as np

from callfront.tables.stopping import CountingDriver
from callfront.tables.trees import space as slots
from callfront.tables.trees.search import FINISHED, NEEDS_LIST, PAUSED, STEP, advance
from callfront.tables.trees.space import FRAME_SIZE, FRESH, LEAF, Answer, Workspace, begin, bounds_at

if TYPE_CHECKING:
    from callfront.tables.trees.solver import Solver

_LONGEST_SLICE = 0.02  # Seconds.


class ThreadedSearch:
    """The threads claim the node's tests in turn, and the earliest best one wins.

    Slices are timed rather than counted, which keeps threads evenly loaded; the answer cannot depend on it.
    No slice starts once `until` seconds have elapsed on the driver, and the answer is then unfinished.
    """

    def __init__(self, solver: "Solver", level: int, depth: int, cutoff: int, outcome: int, until: float) -> None:
        self._solver, self._level, self._depth, self._cutoff, self._until = solver, level, depth, cutoff, until
        self._locks = {solver.space: threading.Lock()}  # One for each space that takes part.
        self._waiting = deque([(solver.space, outcome)])
        # Rounding under noise depends on the order of work, so one thread does it all.
        self._threads = 1 if solver.layout.noisy else min(solver.threads, len(solver.layout.tests))
        self._slices = 0

    def split(self) -> tuple[Workspace, float] | None:
        solver, main = self._solver, self._solver.space
        if solver.driver.elapsed >= self._until:
            return None
        if not self._waiting and len(self._locks) < self._threads and self._tests_left():
            space = solver.thread_space(len(self._locks) - 1)
            space.state[:] = main.state
            node = slice(self._level * main.key_words, (self._level + 1) * main.key_words)
            space.keys[node] = main.keys[node]
            begin(space, self._level, self._depth, self._cutoff)
            space.frames[self._level * FRAME_SIZE + slots.PATH] = main.frames[self._level * FRAME_SIZE + slots.PATH]
            self._locks[space] = threading.Lock()
            self._waiting.append((space, PAUSED))
        if not self._waiting:
            return None
        space, outcome = self._waiting.popleft()
        if outcome == NEEDS_LIST and not solver.driver.stopped:
            solver.give_list(space, solver.driver)
        if isinstance(solver.driver, CountingDriver):
            return space, 0.0  # One step, so that the count of slices measures work.
        # The first slices are short, since the driver widens to more threads only as it merges them.
        return space, _LONGEST_SLICE * min(1, self._slices / (8 * self._threads + 8)) ** 4

    def advance(self, state: tuple[Workspace, float]) -> tuple[Workspace, int]:
        space, seconds = state
        end, outcome = time.monotonic() + seconds, PAUSED
        with self._locks[space]:
            # After a stop the main thread reuses its workspace to finish the plan, so a late slice must not run.
            while outcome == PAUSED and not self._solver.driver.stopped:
                outcome = advance(space, STEP)
                if time.monotonic() >= end:
                    break
        return space, outcome

    def merge(self, found: tuple[Workspace, int]) -> None:
        self._slices += 1
        if found[1] != FINISHED:
            self._waiting.append(found)

    def progress(self) -> str:
        frame = self._frame(self._solver.space)
        done = min(frame[slots.TEST_COUNT], self._solver.space.root_queue[slots.CLAIMED])
        return f"{self._depth} calls: at first call {done} of {frame[slots.TEST_COUNT]}"

    def answer(self, finished: bool) -> Answer:
        """The best incumbent of all threads, and the tightest upper bound that they have between them."""
        for lock in self._locks.values():
            with lock:  # The driver does not wait for the slices that were running when it stopped.
                pass
        finished = finished and not self._waiting
        opened = [space for space in self._locks if self._frame(space)[slots.STAGE] != FRESH]
        if not opened:
            return Answer(0, LEAF, self._solver.highest, False)
        best = max(map(self._frame, opened), key=lambda frame: (frame[slots.INCUMBENT], -frame[slots.INCUMBENT_RANK]))
        upper = max(best[slots.INCUMBENT], self._cutoff)
        bounds = np.min([bounds_at(space, self._level) for space in opened], axis=0)
        if not finished and best[slots.TEST_COUNT]:
            upper = max(upper, min(best[slots.UPPER_BOUND], int(self._solver.test_bounds(bounds).max())))
        return Answer(best[slots.INCUMBENT], best[slots.INCUMBENT_TEST], upper, finished, bounds)

    def _tests_left(self) -> bool:
        frame = self._frame(self._solver.space)
        return frame[slots.STAGE] != FRESH and self._solver.space.root_queue[slots.CLAIMED] < frame[slots.TEST_COUNT]

    def _frame(self, space: Workspace) -> list[int]:
        return space.frames[self._level * FRAME_SIZE : (self._level + 1) * FRAME_SIZE].tolist()
