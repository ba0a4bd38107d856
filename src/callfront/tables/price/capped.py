"""The price under a cap on calls, which is also how noisy sources and verifiers are priced."""

from callfront.search.driver import Driver
from callfront.tables.candidates import Test
from callfront.tables.hull import Point
from callfront.tables.noisy.beliefs import Beliefs, Limits
from callfront.tables.price.measured import measured
from callfront.tables.price.question import Question
from callfront.tables.price.rates import RateSolver
from callfront.tables.task import Task


class CappedSolver(RateSolver):
    def __init__(self, task: Task, tests: list[Test], question: Question, paid: list[float], driver: Driver) -> None:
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
        self._beliefs = Beliefs(task, tests, limits, driver)
        super().__init__(measured(task, self._beliefs.solve()[0], self._costs), paid)
        self.knows_highest = not self.stopped

    @property
    def stopped(self) -> str | None:
        return self._beliefs.stopped

    def _best(self, slope: float) -> tuple[Point, bool]:
        return measured(self._task, self._beliefs.solve(slope, self._costs)[0], self._costs), not self.stopped
