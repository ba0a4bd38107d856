"""One node's search on the threads of this machine, which share a memo."""

import threading
import time
from collections import deque
from typing import TYPE_CHECKING

import numpy as np

from callfront.tables.trees import space as fields
from callfront.tables.trees.frames import Answer, begin, caps_at
from callfront.tables.trees.search import FINISHED, FRESH, NEEDS_LIST, PAUSED, STEP, advance
from callfront.tables.trees.space import FRAME, LEAF, Space

if TYPE_CHECKING:
    from callfront.tables.trees.solver import Solver

_LONGEST_SLICE = 0.02


class Team:
    """The threads claim the node's tests in turn, and the earliest best one wins.

    Slices are timed rather than counted, which keeps threads evenly loaded; the answer cannot depend on it.
    """

    def __init__(self, solver: "Solver", level: int, depth: int, need: int, outcome: int) -> None:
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
            begin(space, self._level, self._depth, self._need)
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
        caps = np.min([caps_at(space, self._level) for space in opened], axis=0)
        if not finished and best[fields.COUNT]:
            upper = max(upper, min(best[fields.CAP], int(self._solver.test_caps(caps).max())))
        return Answer(best[fields.BEST], best[fields.CHOICE], upper, finished, caps)

    def _tests_left(self) -> bool:
        frame = self._frame(self._solver.space)
        return frame[fields.STAGE] != FRESH and self._solver.space.team[fields.CLAIMED] < frame[fields.COUNT]

    def _frame(self, space: Space) -> list[int]:
        return space.frames[self._level * FRAME : (self._level + 1) * FRAME].tolist()
