"""The frontier where worlds accept several responses."""

import math
from bisect import bisect_left
from collections.abc import Sequence
from functools import cached_property, partial
from itertools import pairwise

import numpy as np

from callfront.core.driver import Driver
from callfront.tables.columns import Codes, Floats, bitsets
from callfront.tables.coverage import Coverage, best_coverage
from callfront.tables.coverage_kernels import greedy_list
from callfront.tables.coverage_table import Table
from callfront.tables.frontier import kernels
from callfront.tables.frontier.channel import Channel, list_channel
from callfront.tables.frontier.generation import Bound, Generation
from callfront.tables.frontier.mixture import LEAST_FACTOR, Mixture, Problem
from callfront.tables.frontier.solution import MARGIN, SUCCESS_TOLERANCE, Reference, Solution, bits_of
from callfront.tables.reduction import Reduced
from callfront.tables.task import Task

_FIRST_SLICES = 8  # How long V_n may hold up the bounds on a point.
_STRIDE = 8  # Points of a curve between two costly searches.
_BACKGROUND = 1e-11


class Overlap:
    def __init__(self, task: Task, small: Reduced, size: int, gap: float, driver: Driver) -> None:
        self._task, self._small, self._driver = task, small, driver
        self._accept = np.asarray(small.accept)
        self._table = Table(self._accept, size)
        self._total = float(small.weights.sum())
        self._prior = np.zeros(64 * self._table.columns.shape[1])
        self._prior[: len(small.weights)] = small.weights / self._total
        self._best: Coverage = best_coverage(self._table, small.weights, driver, _FIRST_SLICES)
        self._latest: list[Reference] = []
        self._gap = (gap - 3 * MARGIN) * math.log(2)

    def unaided(self) -> tuple[float, tuple[int, ...], bool]:
        if self._best.upper > self._best.weight and not self._driver.stopped:
            self._best = best_coverage(self._table, self._small.weights, self._driver)
        best = self._small.responses[list(self._best.best)]
        share = min(self._task.reachable, self._best.weight / self._task.total)
        return share, tuple(best.tolist()), self._best.upper == self._best.weight

    def solve(self, success: float) -> Solution:
        if self._is_free(success):
            best = partial(self._channel, np.array([self._best.best]), np.ones(1), 1.0)
            return Solution(success, 0.0, 0.0, 0.0, best, self._reference(None))
        return self._solution(success, *self._generation.optimised(self._start(success)))

    def curve(self, successes: Sequence[float]) -> list[Solution]:
        """Evenly spaced, rising points. Where searches are costly, only every few points has one."""
        solutions = [self.solve(success) for success in successes if self._is_free(success)]
        left = successes[len(solutions) :]
        if len(left) > 2 * _STRIDE:
            pricing = self._generation.pricing
            pricing.proving = False
            first = self._generation.optimised(self._start(left[0]))[0]
            if pricing.costly and not self._driver.stopped:
                return solutions + self._anchored(left, first)
            pricing.proving = pricing.recalling = True
        return solutions + [self.solve(success) for success in left]

    def _anchored(self, successes: Sequence[float], first: Mixture) -> list[Solution]:
        generation, pricing = self._generation, self._generation.pricing
        marks = np.linspace(0, len(successes) - 1, len(successes) // _STRIDE + 1).round().astype(int).tolist()
        anchors = [first] + [generation.optimised(self._start(successes[mark]))[0] for mark in marks[1:]]
        pricing.proving = True
        if self._driver.stopped:  # Each point takes the mixture of the anchor next above it.
            return [
                self._stopped_at(success, anchors[bisect_left(marks, place)]) for place, success in enumerate(successes)
            ]
        solutions: list[Solution] = []
        for (start, end), (one, other) in zip(pairwise(marks), pricing.shortlists(anchors), strict=True):
            for place in range(len(solutions), end + 1):
                pricing.shortlist = one.towards(other, (place - start) / (end - start))
                mixture = anchors[marks.index(place)] if place in marks else self._start(successes[place])
                solutions.append(self._solution(successes[place], *generation.optimised(mixture)))
        pricing.shortlist = None
        return solutions

    def _stopped_at(self, success: float, near: Mixture) -> Solution:
        return self._solution(success, Mixture(self._problem(success), near.lists, near.shares, near.factor), None)

    def _problem(self, success: float) -> Problem:
        return Problem(self._table.columns, self._prior, 1 - success / self._task.reachable)

    def _is_free(self, success: float) -> bool:
        return success <= (self._best.weight / self._total + SUCCESS_TOLERANCE / 2) * self._task.reachable

    @cached_property
    def _generation(self) -> Generation:
        return Generation(self._table, self._gap, self._task.reachable / math.log(2), self._driver)

    def _start(self, success: float) -> Mixture:
        return self._generation.start(self._problem(success), self._cover)

    @cached_property
    def _cover(self) -> Codes:
        """The best single list, and greedy ones that cover the worlds that it leaves."""
        chosen = np.resize(np.array(self._best.best, dtype=np.int32), self._table.size)
        lists, rows = [chosen], np.arange(len(self._accept), dtype=np.int32)
        even = np.ones(len(rows))
        while len(rows := rows[~self._accept[rows[:, None], lists[-1]].any(axis=1)]):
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
            each = max(neglected, _BACKGROUND) / len(self._cover)
            shares = np.concatenate([shares, np.full(len(self._cover), each)])
        if neglected or floored:
            mixture = Mixture(problem, lists, shares, LEAST_FACTOR, 1e-100)
        factor = mixture.factor if problem.miss else 0.0
        bits = bits_of(mixture.cost, self._task.reachable) if factor < 1 else 0.0
        # Any reference prior bounds the whole curve, which helps the points that a stop leaves unsolved.
        references = [self._reference(bound), self._reference(None), *self._latest]
        reference = max(references, key=lambda one: one.bound(success))
        self._latest = [reference]
        slope = -math.log2(factor) if factor else math.inf
        channel = partial(self._channel, lists, shares, factor)
        return Solution(success, bits, min(bits, reference.bound(success)), slope, channel, reference)

    def _channel(self, lists: Codes, shares: Floats, factor: float) -> Channel:
        return list_channel(self._task, self._small.responses[lists], shares, factor)

    def _reference(self, bound: Bound | None) -> Reference:
        """The reference prior of a bound; without one, the prior itself."""
        if bound is None:
            return Reference(self._task.reachable, self._best.upper / self._total, 0.0, self._prior_of)
        mixture, scale = bound.mixture, float(bound.mixture.weights.sum())
        prior = partial(self._prior_of, (mixture.lists, mixture.shares, mixture.factor))
        return Reference(self._task.reachable, bound.upper / scale, mixture.log_norm + math.log(scale), prior)

    def _prior_of(self, law: tuple[Codes, Floats, float] | None = None) -> Floats:
        prior = self._task.weights * self._task.solvable / self._total
        if law is not None:
            lists, shares, factor = law
            own = self._small.responses[lists].astype(np.int32)
            prior /= factor + (1 - factor) * kernels.coverage(self._task_columns, own, shares)[: len(prior)]
        return prior / prior.sum()

    @cached_property
    def _task_columns(self) -> np.ndarray:
        return bitsets(np.asarray(self._task.accept).T)
