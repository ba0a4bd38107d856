"""The four questions: a point, the curve, the best success for some bits, and the fewest verifications."""

import math
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from callfront.core.memory import require
from callfront.search.driver import Driver
from callfront.tables.columns import frozen
from callfront.tables.coverage.best_list import greedy_size, list_search_bytes
from callfront.tables.frontier.channel import names_of
from callfront.tables.frontier.closed_form import Answers, ClosedForm
from callfront.tables.frontier.result import Frontier, certificate_for, point_of
from callfront.tables.frontier.solution import MARGIN, Reference, Solution, Solver, Unsolvable
from callfront.tables.reduction import Reduced, reduced
from callfront.tables.stopping import SetupMeter, SetupStopped
from callfront.tables.task import Task

_STALLED = "the gap did not close"
_MOST_TRIALS = 100
_BYTES_PER_NUMBER = 80  # Of a certificate, as a Python integer and then as text.


@dataclass(frozen=True)
class _Found:
    verifications: int
    unaided: tuple[float, tuple[int, ...], bool]  # As `Solver.unaided` gives it.
    solutions: list[Solution]  # The last is the answer.
    fields: dict[str, Any] = field(default_factory=dict)
    beyond: Reference | None = None  # The prior that rules out a better answer to an inverse question.
    settled: bool = True  # Whether an inverse has ruled out every better answer.


USUAL_GAP = 1e-7  # Bits.


class Questions:
    """Answers questions about one task. Every `success` given here is reachable."""

    def __init__(self, task: Task, gap: float, driver: Driver, certify: bool) -> None:
        self._task, self._gap, self._driver, self._certify = task, gap, driver, certify

    def point(self, verifications: int, success: float) -> Frontier:
        task = self._task
        if not verifications and success == task.reachable and _overlaps(task):
            from callfront.tables.frontier.singles import settled_singles  # Deferred: it needs Numba.

            if singles := settled_singles(task, self._gap):
                return self._result(_Found(0, singles.unaided, [singles.solution]))
        solver = self._solver(verifications)
        solution, unaided = solver.solve(success), solver.unaided()
        if solution.bits and unaided[0] >= success:  # The search for V_n has only now ended.
            solution = solver.solve(success)
        return self._result(_Found(verifications, unaided, [solution]))

    def curve(self, verifications: int, points: int) -> Frontier:
        solver = self._solver(verifications)
        successes = np.unique(np.linspace(solver.unaided()[0], self._task.reachable, points))
        solutions = solver.curve(successes.tolist(), self._driver)
        fields = {"curve": tuple(map(point_of, solutions))}
        return self._result(_Found(verifications, solver.unaided(), solutions, fields))

    def best_success(self, verifications: int, budget: float) -> Frontier:
        solver = self._solver(verifications)
        top = solver.solve(self._task.reachable)
        if top.lower <= budget and top.upper <= budget + self._gap:
            fields = {"budget": budget, "success_upper": top.success}
            return self._result(_Found(verifications, solver.unaided(), [top], fields))
        tried = [top, within := solver.solve(solver.unaided()[0])]
        over, latest = top, top
        aim = budget - min(budget / 2, 2 * MARGIN)
        for _ in range(_MOST_TRIALS):
            if within.bits >= aim - MARGIN or over.success - within.success < 1e-14 or self._driver.stopped:
                break
            # Newton's step where it stays inside the bracket, else the chord, which convexity keeps within budget.
            success = latest.success - (latest.bits - aim) / latest.slope if latest.slope else math.inf
            if not within.success < success < over.success:
                share = (aim - within.bits) / (over.bits - within.bits)
                success = within.success + max(share, 0.5) * (over.success - within.success)
            tried.append(latest := solver.solve(success))
            within, over = (latest, over) if latest.bits + MARGIN <= budget or not latest.bits else (within, latest)
        upper_bounds = [(_success_upper_bound(one.reference, budget, within.success), one.reference) for one in tried]
        success_upper, beyond = min(upper_bounds, key=lambda pair: pair[0])
        fields = {"budget": budget, "success_upper": success_upper}
        settled = within.lower >= budget - 2 * self._gap and (success_upper - within.success) ** 2 <= self._gap
        needed = beyond if success_upper < self._task.reachable else None
        return self._result(_Found(verifications, solver.unaided(), [within], fields, needed, settled))

    def fewest_verifications(self, success: float, budget: float) -> Frontier:
        least, beyond = 0, None  # Fewer than `least` are ruled out.
        low, high = 0, self._enough(success)
        found = None
        closed = self._answers is not None
        while found is None or (low < high and (closed or not self._driver.stopped)):
            # The closed form bisects. A search costs far more for longer lists, so it tries sizes from the smallest
            # up. After a stop it jumps to `high`, which is known to be enough.
            searched = max(low, high) if self._driver.stopped else low
            trial = (low + high) // 2 if closed else searched
            solver = self._solver(trial)
            solution = solver.solve(success)
            if solution.lower > budget:
                least, beyond = trial + 1, solution.reference
            if solution.lower <= budget and solution.upper <= budget + self._gap:
                high, found = trial, _Found(trial, solver.unaided(), [solution])
            else:
                low = trial + 1
        fields = {"budget": budget, "verifications_lower": least}
        return self._result(replace(found, fields=fields, beyond=beyond, settled=least == high))

    def _enough(self, success: float) -> int:
        """Verifications that reach `success` with no source at all."""
        if self._answers is not None or not len(self._small.weights):
            return len(self._task.responses) - 1
        try:
            SetupMeter(self._driver).step(np.asarray(self._small.accept).size)
        except SetupStopped:
            return len(self._small.responses) - 1
        return greedy_size(np.asarray(self._small.accept), self._small.weights, success / self._task.reachable) - 1

    @cached_property
    def _small(self) -> Reduced:
        """The reduced table; after a stop, the table with only its weightless and unsolved rows left out."""
        task, accept = self._task, np.asarray(self._task.accept)
        require(list_search_bytes(accept), "the frontier", "use fewer rows or responses")
        try:
            return reduced(task, driver=self._driver)
        except SetupStopped:
            rows = np.flatnonzero((task.weights > 0) & task.solvable)
            return Reduced(rows, task.weights[rows], np.arange(accept.shape[1]), accept[rows], None)

    @cached_property
    def _answers(self) -> Answers | None:
        """The task's answers if they are unique, as they may be once dominated responses are gone."""
        if self._task.accept is None:
            return Answers(self._task)
        if np.count_nonzero(np.asarray(self._small.accept)) == len(self._small.weights) > 0:
            return Answers(self._task, self._small.responses)
        return None

    def _solver(self, verifications: int) -> Solver:
        if self._answers is not None:
            return ClosedForm(self._answers, verifications + 1)
        if not len(self._small.weights):
            return Unsolvable(self._task)
        from callfront.tables.frontier.overlap import Overlap  # Deferred: the closed form needs no Numba.

        return Overlap(self._task, self._small, verifications + 1, self._gap, self._driver)

    def _result(self, found: _Found) -> Frontier:
        task, answer = self._task, found.solutions[-1]
        unaided, best, proved = found.unaided
        optimal = found.settled and all(one.upper - one.lower <= self._gap for one in found.solutions)
        result = Frontier(
            _problem=task,
            status="optimal" if optimal else "bounded",
            stopped=None if optimal else self._driver.stopped or _STALLED,
            verifications=found.verifications,
            success=answer.success,
            bits=answer.bits,
            lower=answer.lower,
            upper=answer.upper,
            gap=self._gap,
            unaided=unaided if proved else None,
            best_list=names_of(task, best),
            reachable=task.reachable,
            unsolved=len(task) - int(np.count_nonzero(task.solvable)),
            channel=answer.channel(),
            reference=frozen(answer.reference.prior()),
            worlds=None if isinstance(task.worlds, range) else tuple(task.worlds),
            **found.fields,
        )
        if not self._certify:
            return result
        numbers = len(found.solutions) * (len(task) + len(task.responses))
        require(_BYTES_PER_NUMBER * numbers, "the certificate", "give fewer points, or leave it out")
        return replace(result, certificate=certificate_for(task, result, found.solutions, found.beyond))


def _overlaps(task: Task) -> bool:
    return task.accept is not None and bool(np.count_nonzero(task.accept) > np.count_nonzero(task.solvable))


def _success_upper_bound(reference: Reference, budget: float, low: float) -> float:
    """The least success from `low` up that `reference` proves to be over budget; else the highest reachable."""
    high = reference.reachable
    if reference.bound(high) > budget:
        while low < (middle := (low + high) / 2) < high:
            low, high = (low, middle) if reference.bound(middle) > budget else (middle, high)
    return high
