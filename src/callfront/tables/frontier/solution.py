"""A point of the frontier as a solver returns it, and the lower bound of equation (5)."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

from callfront.tables.columns import Floats
from callfront.tables.frontier.channel import Channel

# A success counts as met within this. Half goes to the solver and half to rounding.
SUCCESS_TOLERANCE = 1e-12
# Bounds are widened by this many bits, far more than floats lose, so that exact arithmetic confirms them.
MARGIN = 1e-10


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

    def curve(self, successes: Sequence[float]) -> list[Solution]:
        """Evenly spaced, rising points."""


def bits_of(nats: float, reachable: float) -> float:
    """The cost of a channel that is not constant, which rounding must not turn into an exact 0."""
    return max(1e-300, reachable * nats / math.log(2))
