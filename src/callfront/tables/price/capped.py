"""The price under a cap on calls, which is also how noisy sources and verifiers are priced."""

from callfront.core.driver import Driver
from callfront.tables.noisy.beliefs import Beliefs, Limits
from callfront.tables.price.hull import NO_LOSS, STEEP, SUCCESS_TOLERANCE, Line, Point
from callfront.tables.price.measured import measured
from callfront.tables.price.question import Question
from callfront.tables.task import Task
from callfront.tables.trees.candidates import Test

_STEEPER = 32
_STEEPEST = _STEEPER**9  # In costs of the dearest step.


class CappedSolver:
    def __init__(self, task: Task, tests: list[Test], question: Question, paid: list[float], driver: Driver) -> None:
        self._task, self._costs, self._paid = task, question.costs, paid
        calls, most = question.calls or 0, question.verifications
        most = most if task.noisy_verifier else min(most, len(task.responses) - 1)
        limits = Limits(
            calls=calls,
            verifications=most,
            total=calls + most,
            interleaved=question.interleaved,
            memory=question.memory,
        )
        self._beliefs = Beliefs(task, tests, limits, driver)
        self._top = measured(task, self._beliefs.solve()[0], self._costs)
        self.knows_highest = not self.stopped
        self._known: dict[float, tuple[Point, Line]] = {}

    @property
    def stopped(self) -> str | None:
        return self._beliefs.stopped

    def ends(self) -> list[Point]:
        ends = [self._at(0.0)[0], self._top]
        if (
            self._top.cost > STEEP * self._paid[0]
        ):  # It was chosen blind to costs, and would set a needlessly steep rate.
            ends.append(self.solve(NO_LOSS, 0)[0])
        return ends

    def solve(self, slope: float, effort: int) -> tuple[Point, Line]:
        if slope != NO_LOSS:
            return self._at(slope)
        # Values here are differences, which an endless rate would drown, so the rate climbs until it is enough.
        slope = self._paid[0]
        while True:
            point, line = self._at(slope := slope * _STEEPER)
            enough = point.success >= self._top.success - SUCCESS_TOLERANCE / 2
            if enough or self.stopped or slope >= _STEEPEST * self._paid[-1]:
                return point, line

    def _at(self, slope: float) -> tuple[Point, Line]:
        if slope not in self._known:
            point = measured(self._task, self._beliefs.solve(slope, self._costs)[0], self._costs)
            loss = self._top.success - point.success
            floor = point.cost + (slope * loss if loss > SUCCESS_TOLERANCE / 2 else 0.0)
            self._known[slope] = point, Line(0.0, 0.0) if self.stopped else Line(slope, floor)
        return self._known[slope]
