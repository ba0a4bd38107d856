"""A point of the frontier as a solver returns it, and the lower bound of equation (5)."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Protocol

import numpy as np

from callfront.search.driver import Driver
from callfront.tables.columns import Floats
from callfront.tables.frontier.channel import Channel, list_channel
from callfront.tables.task import Task

# A success counts as met within this. Half goes to the solver and half to rounding.
SUCCESS_TOLERANCE = 1e-12
# Bounds are widened by this many bits, far more than floats lose, so that exact arithmetic confirms them.
MARGIN = 1e-10
# After a stop, a curve may go through this many array cells. No point takes less time than the second number of them.
_CELLS_AFTER_STOP, _LEAST_CELLS = 2**27, 2**19


@dataclass(frozen=True, eq=False)
class Reference:
    """A prior r on the solvable worlds, which bounds the whole frontier from below."""

    reachable: float
    cover: float  # V_n(r), or more.
    divergence: float  # D(q ‖ r) in nats, with q the prior given that the world is solvable.
    prior: Callable[[], Floats]  # r over the task's rows, made only on request.

    def bound(self, success: float) -> float:
        """Bits that any source needs for `success`: p · (kl₊(s / p ‖ V_n(r)) − D(q ‖ r))."""
        share = min(1.0, success / self.reachable) if self.reachable else 0.0
        if share <= self.cover:
            return 0.0
        nats = share * math.log(share / self.cover) - self.divergence
        if share < 1:
            nats += (1 - share) * math.log((1 - share) / (1 - self.cover))
        return max(0.0, self.reachable * nats / math.log(2) - MARGIN)


@dataclass(frozen=True, eq=False)
class Solution:
    success: float
    bits: float  # What the channel costs.
    lower: float
    slope: float  # Bits for each unit of success; infinite at zero error.
    channel: Callable[[], Channel]
    reference: Reference

    @property
    def upper(self) -> float:
        return self.bits + MARGIN if self.bits else 0.0


class Solver(Protocol):
    """The frontier of one task, for lists of one size."""

    def unaided(self) -> tuple[float, tuple[int, ...], bool]:
        """V_n, a list that reaches it, and whether that is proved the best."""

    def solve(self, success: float) -> Solution:
        """A point, for a `success` that is reachable. It is quickest near the point before."""

    def curve(self, successes: Sequence[float], driver: Driver) -> list[Solution]:
        """Evenly spaced, rising points."""


def bits_of(nats: float, reachable: float) -> float:
    """The cost of a channel that is not constant, which rounding must not turn into an exact 0."""
    return max(1e-300, reachable * nats / math.log(2))


def thinned_curve(
    successes: Sequence[float], cells: int, solve: Callable[[float], Solution], references: Sequence[Reference] = ()
) -> list[Solution]:
    """The points that a stop has left, within a bounded amount of work, where `solve` takes `cells` for each.

    Only every few points is solved. A channel also serves any lower success, and a reference prior bounds the whole
    curve, so each other point takes both from the next solved one, or a stronger prior from `references`.
    """
    stride = math.ceil(len(successes) / max(1, _CELLS_AFTER_STOP // max(cells, _LEAST_CELLS)))
    solutions: list[Solution] = []
    for end in range(len(successes), 0, -stride):
        *below, top = successes[max(0, end - stride) : end]
        solutions.append(solved := solve(top))
        for success in reversed(below):
            reference = strongest([solved.reference, *references], success)
            lower = min(solved.bits, reference.bound(success))
            solutions.append(replace(solved, success=success, lower=lower, reference=reference))
    return solutions[::-1]


def strongest(references: Sequence[Reference], success: float) -> Reference:
    return max(references, key=lambda one: one.bound(success))


class Unsolvable:
    """The frontier of a task that nothing solves: one point, at no success and no bits."""

    def __init__(self, task: Task) -> None:
        self._task = task

    def unaided(self) -> tuple[float, tuple[int, ...], bool]:
        return 0.0, (0,), True

    def solve(self, success: float) -> Solution:
        channel = partial(list_channel, self._task, [[0]], np.ones(1), 1.0)
        return Solution(success, 0.0, 0.0, 0.0, channel, Reference(0.0, 1.0, 0.0, self._task.prior.copy))

    def curve(self, successes: Sequence[float], driver: Driver) -> list[Solution]:
        return [self.solve(success) for success in successes]
