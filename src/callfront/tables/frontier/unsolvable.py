"""The frontier of a task that nothing solves: one point, at no success and no bits."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from callfront.tables.frontier.channel import list_channel
from callfront.tables.frontier.solution import Reference, Solution
from callfront.tables.task import Task


class Unsolvable:
    def __init__(self, task: Task) -> None:
        self._task = task

    def unaided(self) -> tuple[float, tuple[int, ...], bool]:
        return 0.0, (0,), True

    def solve(self, success: float) -> Solution:
        channel = partial(list_channel, self._task, [[0]], np.ones(1), 1.0)
        return Solution(success, 0.0, 0.0, 0.0, channel, Reference(0.0, 1.0, 0.0, self._task.prior.copy))

    def curve(self, successes: Sequence[float]) -> list[Solution]:
        return [self.solve(success) for success in successes]
