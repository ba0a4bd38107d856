"""Choose the solver for a price, and refine its hull until the question is answered."""

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

import numpy as np

from callfront.core.errors import InputError, quoted
from callfront.policies.building import listing
from callfront.policies.tree import CallNode
from callfront.search.driver import Driver
from callfront.tables.candidates import Test, candidate_tests, has_many_thresholds, thinned
from callfront.tables.cascades.draws import short_row_notes
from callfront.tables.cascades.rules import is_quick
from callfront.tables.frontier.result import Frontier
from callfront.tables.goals import SIZE_LIMIT, unreachable
from callfront.tables.hull import NO_LOSS, SUCCESS_TOLERANCE, Hull, Line, Point, Solver
from callfront.tables.merging import MOST_CELLS, Merged, merged
from callfront.tables.price.greedy import MOST_GREEDY_CELLS, greedy_policy
from callfront.tables.price.question import SET_CALLS, Question
from callfront.tables.price.rates import CappedSolver, RateSolver, measured
from callfront.tables.price.thresholds import ThresholdSolver, suits
from callfront.tables.sources import Noisy
from callfront.tables.stopping import SetupMeter, SetupStopped
from callfront.tables.task import Task

_NO_DESIGN = "too large for an exact design"
_ROUNDING = "rounding"
_SAMPLED_POINTS = 4  # The successes of a curve at which codes are sampled from the ideal channel.
BUDGET_TOLERANCE = 5e-10  # Of success.
_LIGHTEST = 1e-9  # A row with less of the prior is near the rounding of a success.
_SHORT_TABLE, _LONG_TABLE = 12, 200  # Rows.
_DEEPEST_TABLE = 8  # Calls.
_MOST_WIDENED = 2**22  # Rows × thresholds of an uncapped search over every threshold.


class Solving:
    """Solves on construction. Most solvers are imported late, since they load Numba.

    `hull` holds the answer, `knows_highest` says whether its highest success is proved the highest, and `reason` is
    why a gap may be left. `tests` are the calls considered, and `paid` the costs of the steps that are not free.
    `thinned` says that `tests` leave out thresholds which the question allows.
    """

    hull: Hull
    knows_highest: bool
    reason: str

    def __init__(
        self,
        task: Task,
        question: Question,
        driver: Driver,
        whole: Task | None = None,
        ideal: Callable[[float], Frontier] | None = None,
    ) -> None:
        """On a fold, `whole` is the task that it is cut from, and a target out of reach gives the nearest one."""
        self._task, self._question, self._driver, self._may_refuse = task, question, driver, whole is None
        self._whole = whole or task
        self.work = 0
        self.searched_calls: int | None = None
        self.tests: list[Test] = []
        self.thinned = False
        many = suits(task, question) and has_many_thresholds(task, question.calls or 0)
        exact = self._over_all_thresholds(whole or task) if many else None
        if exact is not None and exact[0].complete and not exact[0].stopped:
            self._adopt(*exact)
            return
        try:
            if (question.is_cascade(task) and not task.noisy_verifier) or self._needs_table():
                self._solve_cascade(whole or task)
            else:
                self._solve_table(ideal)
        except SetupStopped as stop:
            self._answer_at_once(stop.reason or SIZE_LIMIT)
        if self.thinned and not many and suits(task, question):  # Even these few thresholds made too large a table.
            table = self.hull, self.knows_highest, self.reason
            exact = self._over_all_thresholds(whole or task)
            if exact is not None and exact[0].complete and not exact[0].stopped:
                self.thinned = False
                self._adopt(*exact)
                return
            self.hull, self.knows_highest, self.reason = table
        if self.thinned and 1 < (question.calls or 0) <= _DEEPEST_TABLE and not driver.should_stop():
            self._add_fewer_calls(whole or task)
        if exact is not None and (self.thinned or not self.knows_highest or driver.stopped):
            self._adopt(*exact, beside=self.hull)

    def _over_all_thresholds(self, whole: Task) -> tuple[ThresholdSolver, Hull] | None:
        """The search over every threshold, as far as it gets. None if it cannot begin."""
        may_refuse, self._may_refuse = self._may_refuse, False  # Not until it is known what else is searched.
        try:
            solver = ThresholdSolver(self._task, whole, self._question, self._driver)
            self.knows_highest = solver.knows_highest
            self._refine(solver, Hull(solver.ends(), solver.paid[0]))
        except SetupStopped:
            return None
        finally:
            self._may_refuse = may_refuse
        return solver, self.hull

    def _adopt(self, solver: ThresholdSolver, hull: Hull, beside: Hull | None = None) -> None:
        """Take the answer of the search over every threshold, with what a search among fewer has found `beside` it."""
        self.tests, self.paid = _joined(self._task, self.tests, solver.tests(hull.corners)), solver.paid
        self.hull, self.knows_highest = hull, solver.knows_highest or (beside is not None and self.knows_highest)
        if beside is not None:
            self.hull = Hull([*hull.corners, *beside.corners], self.paid[0])
            self.hull.resolution, self.reason = hull.resolution, self._driver.stopped or SIZE_LIMIT
            for lines, highest in (
                (hull.lines if solver.complete else [], solver.highest),
                (beside.lines, beside.highest),
            ):
                self.hull.lines += _rebased(lines, self.hull.highest - highest)
        self._allow_for_light_rows()
        self._check_target()

    def _add_fewer_calls(self, whole: Task) -> None:
        """Add the policies of a lower cap, which searches more thresholds and so may do better."""
        question, hull = self._question, self.hull
        fewer = Solving(self._task, replace(question, calls=(question.calls or 0) - 1), self._driver, whole)
        self.hull = Hull([*hull.corners, *fewer.hull.corners], self.paid[0])
        self.hull.lines = _rebased(hull.lines, self.hull.highest - hull.highest)
        self.hull.resolution, self.hull.unresolved = hull.resolution, hull.unresolved
        nodes = (node for point in fewer.hull.corners for node in point.build("q").nodes)
        called = {(node.source, node.threshold) for node in nodes if isinstance(node, CallNode)}
        used = [test for test in fewer.tests if (test.source.name, test.threshold) in called]
        self.tests, self.work = _joined(self._task, self.tests, used), self.work + fewer.work

    def _needs_table(self) -> bool:
        """Whether a cascade's table is the best search for costs that sources share, or for thresholds under a cap."""
        task, question, kinds = self._task, self._question, self._task.kinds.values()
        if question.designed or task.noisy_verifier or "noisy" in kinds:
            return False
        if question.costs.shared:
            return True
        shallow = "numeric" in kinds and 0 < (question.calls or 0) <= _DEEPEST_TABLE
        return shallow and len(task) > _SHORT_TABLE and len(task) * len(task.responses) <= MOST_CELLS // 8

    def _use(self, tests: list[Test]) -> None:
        question = self._question
        self.tests = tests
        self.thinned = question.thresholds is None and question.calls != 0 and thinned(self._task, tests)

    def _solve_table(self, ideal: Callable[[float], Frontier] | None) -> None:
        task, question = self._task, self._question
        if not question.designed:
            self._use(candidate_tests(task, question.calls, question.thresholds, self._driver))
        called = [None] if question.designed else [test.source.name for test in self.tests]
        self.paid = question.costs.paid(called, () if task.cost is None else (task.prior @ task.cost).tolist())
        solver = self._solver()
        if solver is None:
            self.hull, self.reason, self.knows_highest = self._constructed(ideal), _NO_DESIGN, True
            self._check_target()
            return
        hull = Hull(solver.ends(), self.paid[0])
        greedy = None
        if self.thinned and question.calls is None and not isinstance(solver, RateSolver):
            greedy = self._greedy()
            if not question.brief:
                solver, hull = self._widened(solver, hull, greedy is not None)
        self.knows_highest = solver.knows_highest and not self.thinned
        self._refine(solver, hull)
        hull.unresolved = min(SUCCESS_TOLERANCE, float(task.prior[task.prior < SUCCESS_TOLERANCE].sum()))
        if self.thinned:
            self._weaken([Line(0.0, 0.0)], solver.stopped)
        if greedy is not None:
            self._add_greedy(*greedy)

    def _greedy(self) -> tuple[Point, list[Test]] | None:
        task, costs = self._task, self._question.costs
        if len(task) * len(task.responses) * len(task.sources) <= MOST_GREEDY_CELLS:
            with suppress(SetupStopped):
                policy, called = greedy_policy(task, costs, SetupMeter(self._driver))
                return measured(task, policy, costs), called
        return None

    def _add_greedy(self, point: Point, called: list[Test]) -> None:
        if point.success > self.hull.highest + SUCCESS_TOLERANCE / 2:
            self.hull = Hull([*self.hull.corners, point], self.paid[0])
        else:
            self.hull.add([point])
        self.tests = _joined(self._task, called, self.tests)
        solves_all = self.hull.highest >= self._task.reachable - SUCCESS_TOLERANCE / 2
        self.knows_highest |= solves_all or not self._question.verifications
        self._check_target()

    def _widened(self, solver: Solver, hull: Hull, has_greedy: bool) -> tuple[Solver, Hull]:
        """A solver over every threshold, or as many as fit, and a hull that starts with the best of the fewer ones.

        If the fewer ones can reach the success asked for, they get the usual work. The others get it only if neither
        those nor a greedy policy give an answer.
        """
        from callfront.tables.price.own import OwnSolver

        task, question, driver = self._task, self._question, self._driver
        most = _MOST_WIDENED // (len(task) * list(task.kinds.values()).count("numeric"))
        wanted = task.reachable if question.success is None else question.success
        enough = question.curve or question.budget is not None or wanted <= hull.highest + SUCCESS_TOLERANCE
        with suppress(SetupStopped, InputError):  # The error says that the larger search would not fit.
            tests = _joined(task, self.tests, candidate_tests(task, None, max(1, most), driver))
            if len(tests) > len(self.tests) and not (enough and thinned(task, tests)):
                if enough:
                    self.knows_highest = False
                    self._refine(solver, hull)
                brief = (enough or has_greedy) and not question.timed
                wider = OwnSolver(task, tests, replace(question, brief=brief), driver)
                self._use(tests)
                return wider, Hull([*hull.corners, *wider.ends()], self.paid[0])
        return solver, hull

    def _weaken(self, lines: list[Line], stopped: str | None, highest: float | None = None) -> None:
        """The search left out some policies, so keep only these `lines`, which hold for all. None passes `highest`."""
        self.hull.lines, self.reason = lines, stopped or SIZE_LIMIT
        self.knows_highest = self.hull.highest >= (highest or self._task.reachable) - SUCCESS_TOLERANCE / 2

    def _answer_at_once(self, reason: str) -> None:
        """After a stop before any search could begin: one draw of the most successful response, or of the cheapest."""
        task, costs = self._task, self._question.costs
        if task.answers is not None:
            solved = np.asarray(np.bincount(task.answers, task.prior), dtype=np.float64)
        else:
            solved = task.prior @ task.pass_chances()
        chosen = {
            int(solved.argmax()),
            int(solved.argmax() if task.cost is None else (task.prior @ task.cost).argmin()),
        }
        self.paid, self.knows_highest, self.reason = costs.paid([None]), False, reason
        self.hull = Hull([measured(task, listing([task.responses[place]]), costs) for place in chosen], self.paid[0])
        self._check_target()

    def target(self) -> float | None:
        """The success of the point asked for; None for the curve."""
        question, hull = self._question, self.hull
        if question.budget is not None:
            return hull.within_budget(question.budget).success
        if question.success is None:
            return None if question.curve else hull.highest
        return min(question.success, hull.highest)

    def points(self) -> list[Point]:
        if self._question.budget is not None:
            return [self.hull.within_budget(self._question.budget)]
        return self.hull.corners if (target := self.target()) is None else [self.hull.at(target)]

    @property
    def settled(self) -> bool:
        """Whether every edge that matters is proved: all those of a curve, or the one on which a budget ends."""
        hull, budget = self.hull, self._question.budget
        if budget is not None:
            more = hull.within_budget(budget).success + BUDGET_TOLERANCE
            # On an edge that is flat to rounding, the same cost might buy more.
            sharp = (
                not self._question.is_cascade(self._task)
                or hull.within_budget(budget) is hull.corners[-1]
                or hull.support(more)[0] >= budget * (1 + 1e-14)
            )
            return sharp and hull.proved(hull.edge_middle(budget))
        return not self._question.curve or len(self.hull.corners) == 1 or not self.hull.open_slopes(None)

    def _solve_cascade(self, whole: Task) -> None:
        from callfront.tables.price.cascades import CascadeSolver

        solver = CascadeSolver(self._task, whole, self._question, self._driver)
        self._use(solver.tests)
        self.paid, self.knows_highest = solver.paid, solver.knows_highest and not self.thinned
        self.work, self.searched_calls = solver.work, solver.searched_calls
        hull = Hull(solver.ends(), self.paid[0])
        hull.lines.append(solver.solve(0.0, 0)[1])
        self._refine(solver, hull)
        self._allow_for_light_rows()
        if not self.knows_highest:
            self._weaken(solver.relaxed([line.slope for line in hull.lines], hull.highest), None)

    def _allow_for_light_rows(self) -> None:
        """Lower the hull's lines by what a success lost in rounding could be worth."""
        if self._has_light_rows():
            self.hull.lines = [Line(slope, least - slope * SUCCESS_TOLERANCE) for slope, least in self.hull.lines]

    def _has_light_rows(self) -> bool:
        """Whether some row weighs so little that what it adds to a success may be lost in rounding."""
        return bool(self._task.prior[self._task.weights > 0].min() < _LIGHTEST)

    def _refine(self, solver: Solver, hull: Hull) -> None:
        self.hull, budget = hull, self._question.budget
        self._check_target()
        hull.refine(solver, self.target if budget is None else lambda: hull.edge_middle(budget))
        if isinstance(solver, RateSolver):
            hull.resolution = solver.resolution
        self.reason = solver.stopped or _ROUNDING

    def _check_target(self) -> None:
        wanted, budget, hull = self._question.success, self._question.budget, self.hull
        if self._may_refuse and self.knows_highest and wanted is not None and wanted > hull.highest + SUCCESS_TOLERANCE:
            capped = [note for note in self._question.notes if note.endswith(SET_CALLS)]
            notes = *capped, *short_row_notes(self._task, self._question.verifications + 1)
            raise unreachable(wanted, hull.highest, "with these sources and caps", *notes)
        if self._may_refuse and budget is not None and budget < (least := hull.corners[0].cost) - hull.tolerance(least):
            found = "" if self.knows_highest else " found"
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
        return CappedSolver(
            task, self.tests, replace(question, calls=self._cap(noisy)), self.paid, self._driver, self._whole
        )

    def _by_table(self) -> Solver | None:
        """On many rows under small caps, a cascade's table is far quicker than a search at every rate."""
        task, question, replies = self._task, self._question, sum(len(test.replies) for test in self.tests)
        if len(task) < _LONG_TABLE or len(task) * len(task.responses) > MOST_CELLS // 8 or self._has_light_rows():
            return None
        if not is_quick(task, replies, question.calls or 0, question.verifications):
            return None
        from callfront.tables.price.cascades import CascadeSolver

        solver = CascadeSolver(task, task, question, self._driver, self.tests)
        return solver if solver.knows_highest else None

    def _small(self) -> Merged | None:
        from callfront.tables.price.designed import MOST_WORLDS, is_small

        task = self._task
        if task.answers is not None and np.count_nonzero(np.bincount(task.answers, task.weights)) > MOST_WORLDS:
            return None
        small = merged(task, most_cells=math.inf, driver=self._driver)
        return small if is_small(len(small.weights), len(small.responses), self._question) else None

    def _cap(self, noisy: list[Test]) -> int:
        if self._question.calls is None and noisy and self._task.repeat:
            raise InputError(
                f"the source {quoted(noisy[0].source.name)} is noisy, so the price needs a cap; give calls"
            )
        return len(self.tests) if self._question.calls is None else self._question.calls

    def _constructed(self, ideal: Callable[[float], Frontier] | None) -> Hull:
        from callfront.tables.price.constructions import add_sampled_codes, constructed

        task, question = self._task, self._question
        hull = Hull(constructed(task, question, self._driver), self.paid[0])
        wanted = [hull.highest if question.success is None else question.success]
        if question.curve or question.budget is not None:
            wanted = np.linspace(hull.corners[0].success, hull.highest, _SAMPLED_POINTS + 1)[1:].tolist()
        if task.accept is not None and ideal is not None:
            for success in wanted:
                if not self._driver.should_stop():
                    add_sampled_codes(hull, task, question, ideal(success), self._driver)
        return hull


def _rebased(lines: list[Line], gained: float) -> list[Line]:
    """The same lines for a hull whose highest success is `gained` higher, less those of the rate NO_LOSS."""
    return [Line(slope, least + slope * gained) for slope, least in lines if slope < NO_LOSS]


def _joined(task: Task, *lists: list[Test]) -> list[Test]:
    """The tests of all the lists, by source and then by threshold."""
    places = {source.name: place for place, source in enumerate(task.sources)}
    tests = {(places[test.source.name], test.threshold or 0.0): test for own in lists for test in own}
    return [tests[key] for key in sorted(tests)]
