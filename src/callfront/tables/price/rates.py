"""Solvers for the hull that are made from a search which is exact at any one finite rate."""

from abc import ABC, abstractmethod

from callfront.policies.tree import TreePolicy
from callfront.search.driver import Driver
from callfront.tables.candidates import Test
from callfront.tables.costs import Costs
from callfront.tables.evaluation.flow import flow_of
from callfront.tables.hull import NO_LOSS, STEEP, SUCCESS_TOLERANCE, Line, Point, already_built
from callfront.tables.noisy.beliefs import Limits
from callfront.tables.noisy.draws import beliefs_of
from callfront.tables.price.question import Question
from callfront.tables.task import Task

TIE = 2e-14  # Two values count as equal if they differ by less than this share.
_STEEPER = 32  # The factor by which the rate rises in a search for the cheapest policy with the highest success.
_STEEPEST = _STEEPER**9  # In costs of the costliest step.


def measured(task: Task, policy: TreePolicy, costs: Costs) -> Point:
    """A policy as a point of the hull."""
    flow = flow_of(task, policy, costs=None if costs.counts_calls else costs)
    return Point(
        flow.success, flow.cost(costs), flow.expected_calls, flow.expected_verifications, already_built(policy)
    )


class RateSolver(ABC):
    knows_highest: bool

    def __init__(self, top: Point, paid: list[float]) -> None:
        """`top` has the highest success, at any cost. `paid` are the costs of the steps that are not free, rising."""
        self._top, self._paid = top, paid
        self._known: dict[float, tuple[Point, Line]] = {}

    @property
    @abstractmethod
    def stopped(self) -> str | None:
        """Why more effort would not help."""

    @abstractmethod
    def _best(self, slope: float) -> tuple[Point, bool]:
        """The best policy found at this rate, and whether it is proved the best."""

    @abstractmethod
    def resolution(self, success: float) -> float:
        """The difference in success that the search may take for a tie, near this success."""

    def ends(self) -> list[Point]:
        ends = [self._at(0.0)[0], self._top]
        # `top` was chosen without regard to cost. If it costs much, the first edge of the hull would be so steep
        # that it magnified rounding, so a cheap policy with the same success is found at once.
        if self._top.cost > STEEP * self._paid[0]:
            ends.append(self.solve(NO_LOSS, 0)[0])
        return ends

    def solve(self, slope: float, effort: int) -> tuple[Point, Line]:
        if slope != NO_LOSS:
            return self._at(slope)
        # These searches add rate · success to the cost. At the rate NO_LOSS the cost would be lost in the rounding of
        # that sum, so the rate rises in steps until the best policy has the highest success.
        slope = self._paid[0]
        while True:
            point, line = self._at(slope := slope * _STEEPER)
            enough = point.success >= self._top.success - SUCCESS_TOLERANCE / 2
            if enough or self.stopped or slope >= _STEEPEST * self._paid[-1]:
                return point, line

    def _at(self, slope: float) -> tuple[Point, Line]:
        if slope not in self._known:
            point, proved = self._best(slope)
            loss = self._top.success - point.success
            value = point.cost + (slope * loss if loss > SUCCESS_TOLERANCE / 2 else 0.0)
            self._known[slope] = point, Line(slope, value) if proved else Line(0.0, 0.0)
        return self._known[slope]


class CappedSolver(RateSolver):
    """The price under a cap on calls, by the search over beliefs. Noisy sources and verifiers are priced this way."""

    def __init__(
        self, task: Task, tests: list[Test], question: Question, paid: list[float], driver: Driver, whole: Task
    ) -> None:
        self._task, self._costs = task, question.costs
        calls, most = question.calls or 0, question.verifications
        most = most if task.noisy_verifier else min(most, len(task.responses) - 1)
        limits = Limits(
            calls=calls,
            verifications=most,
            total=calls + most,
            interleaved=question.interleaved,
            memory=question.memory,
        )
        self._beliefs = beliefs_of(task, tests, limits, driver, whole)
        super().__init__(measured(task, self._beliefs.solve()[0], self._costs), paid)
        self.knows_highest = not self.stopped

    @property
    def stopped(self) -> str | None:
        return self._beliefs.stopped

    def resolution(self, success: float) -> float:
        return TIE * success  # This search adds up the mass that is solved.

    def _best(self, slope: float) -> tuple[Point, bool]:
        return measured(self._task, self._beliefs.solve(slope, self._costs)[0], self._costs), not self.stopped
