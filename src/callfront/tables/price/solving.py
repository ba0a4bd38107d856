"""Choose the solver for a price, and refine its hull until the question is answered."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from callfront.core.errors import InputError, quoted
from callfront.search.driver import Driver
from callfront.tables.candidates import Test, candidate_tests
from callfront.tables.cascades.draws import short_row_notes
from callfront.tables.cascades.rules import is_modest
from callfront.tables.frontier.result import Frontier
from callfront.tables.goals import SIZE_LIMIT, unreachable
from callfront.tables.hull import SUCCESS_TOLERANCE, Hull, Line, Point, Solver
from callfront.tables.merging import MOST_CELLS, Merged, merged
from callfront.tables.price.question import Question
from callfront.tables.sources import Noisy
from callfront.tables.task import Task

_NO_DESIGN = "too large for an exact design"
_ROUNDING = "rounding"
_RACED_POINTS = 4
BUDGET_TOLERANCE = 5e-10  # Of success.
_LIGHTEST = 1e-9
_LONG_TABLE = 200  # Rows.


class Solving:
    """`hull` holds the answer. Each solver is imported late, since most load Numba."""

    def __init__(
        self,
        task: Task,
        question: Question,
        driver: Driver,
        whole: Task | None = None,
        ideal: Callable[[float], Frontier] | None = None,
    ) -> None:
        """On a fold, `whole` is the task that it is cut from, and a target out of reach gives the nearest one."""
        self._task, self._question, self._driver, self._strict = task, question, driver, whole is None
        self.work = 0
        self.searched_calls: int | None = None
        if question.is_cascade(task):
            self._solve_cascade(whole or task)
            return
        self.tests = [] if question.designed else candidate_tests(task, question.calls, question.thresholds)
        self.paid = question.costs.paid([None] if question.designed else (test.source.name for test in self.tests))
        solver = self._solver()
        self.sure = solver is None or solver.knows_highest
        if solver is None:
            self.hull, self.why = self._constructed(ideal), _NO_DESIGN
            self._check_target()
        else:
            self._refine(solver, Hull(solver.ends(), self.paid[0]))

    def target(self) -> float | None:
        """The success of the point asked for; None for the curve."""
        question, hull = self._question, self.hull
        if question.budget is not None:
            return hull.bought(question.budget).success
        if question.success is None:
            return None if question.curve else hull.highest
        return min(question.success, hull.highest)

    def points(self) -> list[Point]:
        if self._question.budget is not None:
            return [self.hull.bought(self._question.budget)]
        return self.hull.corners if (target := self.target()) is None else [self.hull.at(target)]

    @property
    def settled(self) -> bool:
        """Whether no edge is open that matters: any of the curve, or the one on which a budget ends."""
        hull, budget = self.hull, self._question.budget
        if budget is not None:
            more = hull.bought(budget).success + BUDGET_TOLERANCE
            # On an edge that is flat to rounding, the same cost might buy more.
            sharp = (
                not self._question.is_cascade(self._task)
                or hull.bought(budget) is hull.corners[-1]
                or hull.support(more)[0] >= budget * (1 + 1e-14)
            )
            return sharp and hull.proved(hull.past(budget))
        return not self._question.curve or len(self.hull.corners) == 1 or not self.hull.open_slopes(None)

    def _solve_cascade(self, whole: Task) -> None:
        from callfront.tables.cascades.pricing import CascadeSolver

        solver = CascadeSolver(self._task, whole, self._question, self._driver)
        self.tests, self.paid, self.sure = solver.tests, solver.paid, solver.knows_highest
        self.work, self.searched_calls = solver.work, solver.searched_calls
        hull = Hull(solver.ends(), self.paid[0])
        hull.lines.append(solver.solve(0.0, 0)[1])
        self._refine(solver, hull)
        if self._has_light_rows():
            hull.lines = [Line(slope, floor - slope * SUCCESS_TOLERANCE) for slope, floor in hull.lines]
        if not self.sure:
            hull.lines, self.why = solver.relaxed([line.slope for line in hull.lines]), SIZE_LIMIT
            self.sure = hull.highest >= self._task.reachable - SUCCESS_TOLERANCE / 2

    def _has_light_rows(self) -> bool:
        """Success cannot resolve what such a row adds."""
        return bool(self._task.prior[self._task.weights > 0].min() < _LIGHTEST)

    def _refine(self, solver: Solver, hull: Hull) -> None:
        self.hull, budget = hull, self._question.budget
        self._check_target()
        hull.refine(solver, self.target if budget is None else lambda: hull.past(budget))
        self.why = solver.stopped or _ROUNDING

    def _check_target(self) -> None:
        wanted, budget, hull = self._question.success, self._question.budget, self.hull
        if self._strict and self.sure and wanted is not None and wanted > hull.highest + SUCCESS_TOLERANCE:
            notes = short_row_notes(self._task, self._question.verifications + 1)
            raise unreachable(wanted, hull.highest, "with these sources and caps", *notes)
        if self._strict and budget is not None and budget < (least := hull.corners[0].cost) - hull.tolerance(least):
            found = "" if self.sure else " found"
            raise InputError(
                f"budget is {budget:.15g} but the cheapest policy{found} costs {least:.15g}, since the last response "
                "is paid for too; give at least that"
            )

    def _solver(self) -> Solver | None:
        """None where only the constructions are within reach."""
        task, question = self._task, self._question
        if question.designed:
            from callfront.tables.price.designed import DesignedSolver

            small = self._small()
            return None if small is None else DesignedSolver(task, small, question, self._driver)
        noisy = [test for test in self.tests if isinstance(test.source, Noisy)]
        uncapped = question.calls is None or question.calls >= len(self.tests)
        if uncapped and not noisy and not task.noisy_verifier:
            from callfront.tables.price.own import OwnSolver

            return OwnSolver(task, self.tests, question, self._driver)
        if not noisy and not task.noisy_verifier and (tabled := self._by_table()) is not None:
            return tabled
        from callfront.tables.price.capped import CappedSolver

        return CappedSolver(task, self.tests, replace(question, calls=self._cap(noisy)), self.paid, self._driver)

    def _by_table(self) -> Solver | None:
        """On many rows under small caps, a cascade's table is far quicker than a search at every rate."""
        task, question, replies = self._task, self._question, sum(len(test.replies) for test in self.tests)
        if len(task) < _LONG_TABLE or len(task) * len(task.responses) > MOST_CELLS // 8 or self._has_light_rows():
            return None
        if not is_modest(task, replies, question.calls or 0, question.verifications):
            return None
        from callfront.tables.cascades.pricing import CascadeSolver

        solver = CascadeSolver(task, task, question, self._driver, self.tests)
        return solver if solver.knows_highest else None

    def _small(self) -> Merged | None:
        from callfront.tables.price.designed import MOST_WORLDS, is_small

        task = self._task
        if task.answers is not None and np.count_nonzero(np.bincount(task.answers, task.weights)) > MOST_WORLDS:
            return None
        small = merged(task, most_cells=math.inf)
        return small if is_small(len(small.weights), len(small.responses), self._question) else None

    def _cap(self, noisy: list[Test]) -> int:
        if self._question.calls is None and noisy and self._task.repeat:
            raise InputError(
                f"the source {quoted(noisy[0].source.name)} is noisy, so the price needs a cap; give calls"
            )
        return len(self.tests) if self._question.calls is None else self._question.calls

    def _constructed(self, ideal: Callable[[float], Frontier] | None) -> Hull:
        from callfront.tables.price.constructions import add_races, constructed

        task, question = self._task, self._question
        hull = Hull(constructed(task, question, question.success), self.paid[0])
        wanted = [hull.highest if question.success is None else question.success]
        if question.curve or question.budget is not None:
            wanted = np.linspace(hull.corners[0].success, hull.highest, _RACED_POINTS + 1)[1:].tolist()
        if task.accept is not None and ideal is not None:
            for success in wanted:
                add_races(hull, task, question, ideal(success))
        return hull
