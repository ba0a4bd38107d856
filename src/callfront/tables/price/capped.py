"""The price under a cap on calls, which is also how noisy sources and verifiers are priced."""

from callfront.core.driver import Driver
from callfront.tables.noisy.beliefs import Beliefs, Limits
from callfront.tables.price.hull import NO_LOSS, SUCCESS_TOLERANCE, Line, Point
from callfront.tables.price.measured import measured
from callfront.tables.price.question import Question
from callfront.tables.task import Task
from callfront.tables.trees.candidates import Test

_STEEPER = 32
_MOST_CLIMBS = 10


class CappedSolver:
    def __init__(self, task: Task, tests: list[Test], question: Question, scale: float, driver: Driver) -> None:
        self._task, self._costs, self._scale = task, question.costs, scale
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
        return [self._at(0.0)[0], self._top]

    def solve(self, slope: float, effort: int) -> tuple[Point, Line]:
        if slope != NO_LOSS:
            return self._at(slope)
        # Values here are differences, which an endless rate would drown, so the rate climbs until it is enough.
        for climb in range(1, _MOST_CLIMBS):
            point, line = self._at(self._scale * _STEEPER**climb)
            if self.stopped or point.success >= self._top.success - SUCCESS_TOLERANCE / 2:
                break
        return point, line

    def _at(self, slope: float) -> tuple[Point, Line]:
        if slope not in self._known:
            point = measured(self._task, self._beliefs.solve(slope, self._costs)[0], self._costs)
            loss = self._top.success - point.success
            floor = point.cost + (slope * loss if loss > SUCCESS_TOLERANCE / 2 else 0.0)
            self._known[slope] = point, Line(0.0, 0.0) if self.stopped else Line(slope, floor)
        return self._known[slope]
