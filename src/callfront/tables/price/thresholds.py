"""The price over every threshold under a cap on calls: at each rate, one search for a tree whose leaves are lists."""

import math
from functools import cached_property

import numpy as np

from callfront.search.driver import Driver
from callfront.tables.candidates import Test, candidate_tests, tests_of
from callfront.tables.cascades.draws import most_draws
from callfront.tables.columns import Floats
from callfront.tables.goals import SIZE_LIMIT
from callfront.tables.hull import Line, Point
from callfront.tables.price.question import Question
from callfront.tables.price.rates import TIE, RateSolver, measured
from callfront.tables.stopping import SetupMeter, SetupStopped
from callfront.tables.task import Task

_MOST_LISTS = 64  # Where each list has a cost of its own. With more, a cascade's table does better.
_MOST_CELLS = 2**24  # Rows × such lists.
_MOST_FEES = 62  # They are the bits of a word.
_MOST_WORK, _BRIEF_WORK = 4 * 10**10, 3 * 10**9  # Of all rates together, without a time limit.


def suits(task: Task, question: Question) -> bool:
    """Whether the question is of a kind that `ThresholdSolver` takes."""
    if question.designed or question.thresholds or not question.calls or len(question.costs.fees) > _MOST_FEES:
        return False
    return not task.noisy_verifier and "noisy" not in task.kinds.values()


class ThresholdSolver(RateSolver):
    """Its policies make all their calls first. `complete` says that no other kind of policy could be cheaper.

    Making one raises `SetupStopped` if the lists are too many, or on a stop or a lack of memory.
    """

    def __init__(self, task: Task, whole: Task, question: Question, driver: Driver) -> None:
        """`whole` also has the rows that are held out of `task`. Their trials limit the draws too."""
        from callfront.tables.thresholds.gains import Outcomes  # Deferred: these load Numba.
        from callfront.tables.thresholds.rows import SortedRows

        self._task, self._question, self._driver, costs = task, question, driver, question.costs
        self._draws, names = most_draws(whole).tolist(), [source.name for source in task.sources]
        # Without costs that depend on a list's order, a rate only scales the gains of plain lists.
        plain = task.cost is None and task.passes is None and not (costs.verification and question.verifications)
        self._lists = None if plain else self._ordered_lists()
        self._rows = SortedRows(task, question.memory, SetupMeter(driver))
        self._gains = Outcomes(self._rows).gains(question.verifications, None) if plain else None
        free = not (costs.fees or any(map(costs.each, names)))
        self.complete = free or not (question.interleaved and question.verifications)
        self._work = math.inf if question.timed else _BRIEF_WORK if question.brief else _MOST_WORK
        self._gaps: dict[float, float] = {}
        self._stopped: str | None = None
        self.paid = costs.paid(names, () if task.cost is None else (task.prior @ task.cost).tolist())
        top, gap = self._search(None)
        self.knows_highest, self.highest = not gap, top.success
        super().__init__(top, self.paid)

    @property
    def stopped(self) -> str | None:
        return self._driver.stopped or self._stopped

    def resolution(self, success: float) -> float:
        return 2 * TIE * (1 - success)  # This search adds up the mass that fails.

    def tests(self, points: list[Point]) -> list[Test]:
        """A test of every source, and those that the policies make."""
        policies = (point.build("q") for point in points)
        return [*candidate_tests(self._task, None, 1), *tests_of(self._task, *policies)]

    def _best(self, slope: float) -> tuple[Point, bool]:
        point, self._gaps[slope] = self._search(slope)
        return point, not self._gaps[slope]

    def _at(self, slope: float) -> tuple[Point, Line]:
        point, line = super()._at(slope)
        if self._gaps[slope]:  # The search was cut short, but it still bounds every policy.
            line = Line(slope, point.cost + slope * (self.highest - point.success) - self._gaps[slope] * (1 + 1e-9))
        return point, line

    def _search(self, slope: float | None) -> tuple[Point, float]:
        """The best policy found at a rate, or else for success alone; and by how much another might beat it."""
        from callfront.tables.thresholds.deepening import Deepening
        from callfront.tables.thresholds.gains import gains_from
        from callfront.tables.thresholds.problem import Problem, Terms

        question, costs, total = self._question, self._question.costs, self._rows.total
        gains, unit = self._gains, 1.0 if slope is None else slope / total
        if gains is None:
            paid, failing = self._outcomes
            gains, unit = gains_from(failing if slope is None else paid + slope * failing, self._lists or [])
        names = [] if slope is None else [source.name for source in self._task.sources]
        terms = Terms(
            unit=unit,
            least=question.least_leaf or 1,
            charges=[costs.each(name) / total for name in names],
            needs=list(map(costs.fees_of, names)),
            fees=[fee.cost / total for fee in costs.fees if names],
        )
        deepening = Deepening(Problem(self._rows, gains, terms), question.calls or 0, self._driver)
        deepening.most_work = self._work
        best = deepening.best(question.calls or 0, persist=False)
        gap, self._work = 0.0 if deepening.proved(best) else best.loss - best.floor, self._work - deepening.work
        if gap or self._work <= 0:
            self._stopped = SIZE_LIMIT
        return measured(self._task, best.build()[0], costs), gap

    def _ordered_lists(self) -> list[tuple[int, ...]]:
        """Every sequence of draws within the cap, with the shorter ones first."""
        lists: list[tuple[int, ...]] = [()]
        for listed in lists:  # It grows as it is read.
            if len(listed) <= self._question.verifications:
                lists += [(*listed, drawn) for drawn, most in enumerate(self._draws) if listed.count(drawn) < most]
            if len(lists) > _MOST_LISTS + 1 or len(lists) * len(self._task) > _MOST_CELLS:
                raise SetupStopped(SIZE_LIMIT)
        return lists[1:]

    @cached_property
    def _outcomes(self) -> tuple[Floats, Floats]:
        """Rows × lists: the expected cost, and the chance of failing, both times the row's prior."""
        task, verification = self._task, self._question.costs.verification
        passes, lists = task.pass_counts(np.arange(len(task))), self._lists or []
        known: dict[tuple[int, ...], tuple[Floats, Floats]] = {(): (np.zeros(len(task)), task.prior)}
        for listed in lists:
            (paid, reached), last = known[listed[:-1]], listed[-1]
            cost = 0.0 if task.cost is None else task.cost[:, last]
            if len(listed) > 1:  # The draw before this one is verified even on the rows where it passes.
                paid = paid + verification * known[listed[:-2]][1]
            left = 1 if task.trials is None else np.maximum(1, task.trials[:, last] - listed[:-1].count(last))
            known[listed] = paid + reached * cost, reached * (1 - passes[:, last] / left).clip(min=0)
        paid, failing = (np.column_stack([known[listed][side] for listed in lists]) for side in (0, 1))
        return paid, failing
