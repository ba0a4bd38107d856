"""The frontier where worlds accept several responses."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import pairwise

import numpy as np

from callfront.core.bitsets import bitsets
from callfront.search.driver import Driver
from callfront.tables.columns import Codes, Floats, Indices
from callfront.tables.coverage.best_list import Coverage, best_coverage
from callfront.tables.coverage.kernels import greedy_list
from callfront.tables.coverage.table import Table
from callfront.tables.frontier import kernels
from callfront.tables.frontier.channel import Channel, list_channel
from callfront.tables.frontier.generation import Bound, Generation
from callfront.tables.frontier.mixture import LEAST_FACTOR, Mixture, Problem
from callfront.tables.frontier.solution import (
    MARGIN,
    SUCCESS_TOLERANCE,
    Reference,
    Solution,
    bits_of,
    strongest,
    thinned_curve,
)
from callfront.tables.reduction import Reduced
from callfront.tables.stopping import SetupMeter, SetupStopped
from callfront.tables.task import Task

_FIRST_SLICES = 4  # Slices of the search for V_n before a point is solved. `unaided` finishes it afterwards.
_STRIDE = 8  # Points of a curve between two costly searches.
_LEAST_SHARE = 1e-11  # The least total share for the lists that are added to cover every world.
_CELLS_PER_WORLD = 200  # Evaluating a mixture takes as long for each world as this many more lists would.


class Overlap:
    def __init__(self, task: Task, small: Reduced, size: int, gap: float, driver: Driver) -> None:
        self._task, self._small, self._driver = task, small, driver
        self._original = _Original(task, small.responses)
        self._accept = np.asarray(small.accept)
        self._table = Table(self._accept, size)
        self._total = float(small.weights.sum())
        self._prior = np.zeros(64 * self._table.columns.shape[1])
        self._prior[: len(small.weights)] = small.weights / self._total
        self._best: Coverage = best_coverage(self._table, small.weights, driver, _FIRST_SLICES)
        self._latest: list[Reference] = []  # The last proved reference prior. It bounds the other points too.
        self._anchors: list[Mixture] = []  # Every few points of a curve, solved by heuristics only, in rising order.
        self._gap = (gap - 3 * MARGIN) * math.log(2)

    def unaided(self) -> tuple[float, tuple[int, ...], bool]:
        if self._best.upper > self._best.weight and not self._driver.stopped:
            self._best = best_coverage(self._table, self._small.weights, self._driver)
        best = self._small.responses[list(self._best.best)]
        share = min(self._task.reachable, self._best.weight / self._task.total)
        return share, tuple(best.tolist()), self._best.upper == self._best.weight

    def solve(self, success: float) -> Solution:
        if self._is_free(success):
            best = partial(self._original.channel, np.array([self._best.best]), np.ones(1), 1.0)
            return Solution(success, 0.0, 0.0, 0.0, best, self._reference(None))
        return self._solution(success, *self._generation.optimised(self._start(success)))

    def curve(self, successes: Sequence[float], driver: Driver) -> list[Solution]:
        """Evenly spaced, rising points. Where searches are costly, only every few points has one."""
        solutions = [self.solve(success) for success in successes if self._is_free(success)]
        left = successes[len(solutions) :]
        for solution in self._rising(left):
            solutions.append(solution)
            if driver.should_stop():
                break
        if left := successes[len(solutions) :]:
            cells = len(self._prior) * (len(self._start(left[-1]).lists) + _CELLS_PER_WORLD)
            solutions += thinned_curve(left, cells, self._unoptimised, [self._reference(None), *self._latest])
        return solutions

    def _rising(self, successes: Sequence[float]) -> Iterator[Solution]:
        if len(successes) > 2 * _STRIDE:
            pricing = self._generation.pricing
            pricing.proving = False
            self._anchors.append(self._generation.optimised(self._start(successes[0]))[0])
            if pricing.costly:
                return self._anchored(successes)
            pricing.proving = pricing.caching = True
        return map(self.solve, successes)

    def _anchored(self, successes: Sequence[float]) -> Iterator[Solution]:
        """Search exactly at the anchors alone, and prove the points between by interpolating their shortlists."""
        generation, pricing, anchors = self._generation, self._generation.pricing, self._anchors
        marks = np.linspace(0, len(successes) - 1, len(successes) // _STRIDE + 1).round().astype(int).tolist()
        for mark in marks[1:]:
            if not self._driver.stopped:
                anchors.append(generation.optimised(self._start(successes[mark]))[0])
        if self._driver.stopped:
            return
        pricing.proving = True
        for (start, end), (one, other) in zip(pairwise(marks), pricing.shortlists(anchors), strict=False):
            for place in range(start + 1 if start else 0, end + 1):
                pricing.shortlist = one.towards(other, (place - start) / (end - start))
                mixture = anchors[marks.index(place)] if place in marks else self._start(successes[place])
                yield self._solution(successes[place], *generation.optimised(mixture))

    def _unoptimised(self, success: float) -> Solution:
        """A point from the nearest mixture at hand, for use after a stop."""
        problem = self._problem(success)
        near = next((one for one in self._anchors if one.problem.miss <= problem.miss), None)
        mixture = Mixture(problem, near.lists, near.shares, near.factor) if near else self._start(success)
        return self._solution(success, mixture, None)

    def _problem(self, success: float) -> Problem:
        return Problem(self._table.columns, self._prior, 1 - success / self._task.reachable)

    def _is_free(self, success: float) -> bool:
        """Whether the best single list reaches `success`, at no bits."""
        return success <= (self._best.weight / self._total + SUCCESS_TOLERANCE / 2) * self._task.reachable

    @cached_property
    def _generation(self) -> Generation:
        return Generation(self._table, self._gap, self._task.reachable / math.log(2), self._driver)

    def _start(self, success: float) -> Mixture:
        return self._generation.start(self._problem(success), self._cover)

    @cached_property
    def _cover(self) -> Codes:
        """The best single list, and greedy ones that cover the worlds that it leaves."""
        chosen = np.array((self._best.best * self._table.size)[: self._table.size], dtype=np.int32)
        lists, rows = [chosen], np.arange(len(self._accept), dtype=np.int32)
        even, meter = np.ones(len(rows)), SetupMeter(self._driver)
        while len(rows := rows[~self._accept[rows[:, None], lists[-1]].any(axis=1)]):
            try:
                meter.step(len(rows) * self._table.width)
            except SetupStopped:  # Any response of each remaining world will do.
                needed = np.unique(self._accept.argmax(axis=1)[rows]).astype(np.int32)
                lists.extend(np.resize(needed, (math.ceil(len(needed) / len(chosen)), len(chosen))))
                break
            chosen = np.empty_like(chosen)
            greedy_list(self._accept, even, rows, chosen)
            lists.append(np.where(chosen < 0, chosen[0], chosen))
        return np.array(lists)

    def _solution(self, success: float, mixture: Mixture, bound: Bound | None) -> Solution:
        problem, lists, shares = mixture.problem, mixture.lists, mixture.shares
        # A stopped search may leave worlds all but uncovered, and at zero error even the lightest need a list.
        neglected = float(self._prior[mixture.weights > 10].sum())
        floored = mixture.factor == LEAST_FACTOR
        if neglected or (floored and mixture.covered[: len(self._accept)].min() < LEAST_FACTOR):
            lists = np.concatenate([lists, self._cover])
            each = max(neglected, _LEAST_SHARE) / len(self._cover)
            shares = np.concatenate([shares, np.full(len(self._cover), each)])
        if neglected or floored:
            mixture = Mixture(problem, lists, shares, LEAST_FACTOR, 1e-100)
        factor = mixture.factor if problem.miss else 0.0
        bits = bits_of(mixture.cost, self._task.reachable) if factor < 1 else 0.0
        reference = strongest([self._reference(bound), self._reference(None), *self._latest], success)
        self._latest = [reference] if bound is not None else self._latest
        slope = -math.log2(factor) if factor else math.inf
        channel = partial(self._original.channel, lists, shares, factor)
        return Solution(success, bits, min(bits, reference.bound(success)), slope, channel, reference)

    def _reference(self, bound: Bound | None) -> Reference:
        """The reference prior of a bound; without one, the prior itself."""
        if bound is None:
            return Reference(self._task.reachable, self._best.upper / self._total, 0.0, self._original.prior)
        mixture, scale = bound.mixture, float(bound.mixture.weights.sum())
        prior = partial(self._original.prior, (mixture.lists, mixture.shares, mixture.factor))
        return Reference(self._task.reachable, bound.upper / scale, mixture.log_norm + math.log(scale), prior)


@dataclass(frozen=True, eq=False)
class _Original:
    """Carries a mixture from the reduced table back to the task. Results hold it, so it must pickle."""

    task: Task
    responses: Indices  # The task's index of each response of the reduced table.

    def channel(self, lists: Codes, shares: Floats, factor: float) -> Channel:
        return list_channel(self.task, self.responses[lists], shares, factor)

    def prior(self, law: tuple[Codes, Floats, float] | None = None) -> Floats:
        """The reference prior over the task's rows for a mixture's lists, shares and ε; by default, the task's own."""
        prior = self.task.weights * self.task.solvable
        prior /= prior.sum()
        if law is not None:
            lists, shares, factor = law
            own = self.responses[lists].astype(np.int32)
            prior /= factor + (1 - factor) * kernels.coverage(self._columns, own, shares)[: len(prior)]
        return prior / prior.sum()

    @cached_property
    def _columns(self) -> np.ndarray:
        return bitsets(np.asarray(self.task.accept).T)
