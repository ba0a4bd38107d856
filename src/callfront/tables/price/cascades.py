"""The price where responses cost something, pass by chance, or a leaf has a least size."""

import math
from contextlib import suppress

from callfront.search.driver import Driver
from callfront.tables.candidates import Test, candidate_tests
from callfront.tables.cascades.draws import most_draws
from callfront.tables.cascades.rules import Rules, threshold_count
from callfront.tables.cascades.search import Cascades
from callfront.tables.cascades.tables import table_of
from callfront.tables.hull import Line, Point
from callfront.tables.price.question import Question
from callfront.tables.price.rates import TIE, RateSolver
from callfront.tables.stopping import SetupMeter, SetupStopped
from callfront.tables.task import Task

_RELAXED_LINES = 32  # The most positive slopes at which `relaxed` gives a line.
_SMALL_TABLE, _SPARE_RATES = 2**20, 64  # A table of up to so many entries gets so many rates, even after a stop.


class CascadeSolver(RateSolver):
    """Past a size limit it solves a smaller problem exactly, and only `relaxed` lines bound the whole one."""

    def __init__(
        self, task: Task, whole: Task, question: Question, driver: Driver, tests: list[Test] | None = None
    ) -> None:
        """`whole` also has the rows that are held out of `task`. Their trials limit the draws too."""
        self._driver = driver
        self._rules = Rules(
            calls=question.calls,
            verifications=question.verifications,
            draws=most_draws(whole),
            least_leaf=question.least_leaf or 1,
            thresholds=question.thresholds,
            memory=question.memory,
            timed=question.timed,
        )
        if tests is None:
            tests = candidate_tests(
                task, question.calls, threshold_count(task, self._rules, question.brief), driver, self._rules.least_leaf
            )
        table = table_of(task, tests, self._rules, driver, question.costs)
        self.tests, self.work, self._draws = table.tests, table.work, table.draws
        self._cascades = Cascades(task, table, self._rules, question.costs, question.interleaved, driver)
        self._small = table.entries.size <= _SMALL_TABLE
        top, swept = self._cascades.best(None)
        self.knows_highest = swept and self._cascades.complete
        every_list = table.multisets.complete and table.multisets.sizes[-1] == self._rules.size
        # The search is exact among the policies with at most so many calls.
        self.searched_calls = int(table.cells.depths[-1]) if every_list else None
        usual = (table.draws.weights @ table.draws.cost / table.draws.total).tolist()
        self.paid = question.costs.paid((test.source.name for test in table.tests), usual)
        # The least that a policy pays if it calls at all. After a verification only some runs would pay it.
        costs, at_once = question.costs, not (question.interleaved and question.verifications)
        firsts = (costs.each(source.name) + costs.amount(costs.fees_of(source.name)) for source in task.sources)
        self._first_call = min(firsts, default=0.0) if at_once and every_list else 0.0
        super().__init__(top, self.paid)

    @property
    def stopped(self) -> str | None:
        """A small table is worth a few more rates after a stop, since its two ends alone make a poor curve."""
        return None if self._small and len(self._known) < _SPARE_RATES else self._driver.stopped

    def resolution(self, success: float) -> float:
        return TIE * (1 - success)  # This search adds up the mass that fails.

    def relaxed(self, slopes: list[float], highest: float) -> list[Line]:
        """Lines under every policy of the whole problem, at some of these slopes. They count losses from `highest`.

        A policy either makes no call, or pays for one and then at best knows the row.
        """
        chosen = [0.0, *sorted(slopes)[:: -max(1, math.ceil(len(slopes) / _RELAXED_LINES))]]
        lines, meter = [Line(0.0, 0.0)], SetupMeter(self._driver)
        with suppress(SetupStopped):
            for slope in chosen:
                least = self._draws.relaxed(slope, self._rules.size - 1, self._rules.draws, meter)
                if self._first_call and not self._driver.should_stop():
                    alone, swept = self._cascades.best(slope, calls=0)
                    if swept:
                        least = min(least + self._first_call, alone.cost + slope * (1 - alone.success))
                lines.append(Line(slope, least * (1 - 1e-13) - slope * (1 - highest)))
        return lines

    def _best(self, slope: float) -> tuple[Point, bool]:
        self._driver.should_stop(lambda: f"{len(self._known):,} rates solved")
        return self._cascades.best(slope)
