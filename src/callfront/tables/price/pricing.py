"""Choose the solver for a price, and put Theorem 4(i)'s bound beside its answer."""

import math
from collections.abc import Callable
from dataclasses import fields, replace
from functools import cache

import numpy as np

from callfront.core.documents import certificate_of
from callfront.core.driver import Driver
from callfront.core.errors import InputError, quoted
from callfront.core.results import Json
from callfront.policies.tree import TreePolicy
from callfront.tables.frontier.questions import Frontier
from callfront.tables.frontier.result import FrontierResult
from callfront.tables.merging import Merged, merged
from callfront.tables.price.hull import SUCCESS_TOLERANCE, Hull, Point, Solver
from callfront.tables.price.question import Question
from callfront.tables.price.results import Price, PricePoint
from callfront.tables.sources import Noisy
from callfront.tables.task import Task
from callfront.tables.trees.candidates import Test, candidate_tests, thresholds_of

SIZE_LIMIT = "too large for an exact design"
_ROUNDING = "rounding"
_FRONTIER_GAP = 1e-7
_RACED_POINTS = 4
_STEEPEST_SAFE = 1e7  # A rate that does not magnify the rounding of weights past the checker's tolerance.
_POINT = ("success", "expected_calls", "expected_verifications", "expected_cost", "lower", "upper")
_CLAIMED = ("status", "verifications", "calls", "order", "designed", "costs", "reachable", "thresholds", *_POINT)


class Pricing:
    def __init__(self, task: Task, question: Question, driver: Driver) -> None:
        self._task, self._question, self._driver = task, question, driver
        self._tests = [] if question.designed else candidate_tests(task, question.calls, question.thresholds)
        steps = [(question.costs.of(test.source.name), max(2, len(test.replies))) for test in self._tests]
        steps = steps or [(question.costs.call, 2)]
        self._replies = max(replies for _, replies in steps)
        self._per_bit = min(cost / math.log2(replies) for cost, replies in steps)
        self._paid = question.costs.paid([None] if question.designed else (test.source.name for test in self._tests))
        frontier = Frontier(task, _FRONTIER_GAP, driver, question.certificate)
        self._ideal: Callable[[float], FrontierResult] = cache(
            lambda success: frontier.point(question.verifications, min(success, task.reachable))
        )

    def result(self, spelt: Callable[[TreePolicy], TreePolicy], problem: Callable[[], Json]) -> Price:
        """`spelt` turns a policy for the task into the one that the user gets, and `problem` is the user's."""
        question, solver = self._question, self._solver()
        hull = self._constructed() if solver is None else Hull(solver.ends(), self._paid[0])
        sure = solver is None or solver.knows_highest
        target = self._target(hull, sure)
        if solver is not None:
            hull.refine(solver, target)
        points = [self._point(point, hull, spelt) for point in (hull.corners if target is None else [hull.at(target)])]
        optimal = sure and all(point.lower == point.upper for point in points)
        optimal &= len(points) == 1 or not hull.open_slopes(None)
        why = SIZE_LIMIT if solver is None else solver.stopped or _ROUNDING
        result = Price(
            status="optimal" if optimal else "bounded",
            stopped=None if optimal else self._driver.stopped or why,
            policy=points[-1].policy,
            **{item.name: getattr(points[-1], item.name) for item in fields(PricePoint)[:-1]},
            replies=self._replies,
            verifications=question.verifications,
            calls=question.calls,
            order=question.order,
            designed=question.designed,
            costs=question.costs,
            reachable=hull.highest if sure else None,
            thresholds=() if question.designed else thresholds_of(self._task, self._tests),
            curve=tuple(points) if question.curve else None,
        )
        if not question.certificate:
            return result
        claim = result.claim(*_CLAIMED)
        if question.curve:
            claim["curve"] = [{name: getattr(point, name) for name in _POINT} for point in points]
        proof = {"points": [self._witness(point, hull) for point in points]}
        return replace(result, certificate=certificate_of("task_price", problem(), claim, proof))

    def _solver(self) -> Solver | None:
        """None where only the constructions are within reach. Each solver is imported late, since most load Numba."""
        task, question = self._task, self._question
        if question.designed:
            from callfront.tables.price.designed import DesignedSolver

            small = self._small()
            return None if small is None else DesignedSolver(task, small, question, self._driver)
        noisy = [test for test in self._tests if isinstance(test.source, Noisy)]
        uncapped = question.calls is None or question.calls >= len(self._tests)
        if uncapped and not noisy and not task.noisy_verifier:
            from callfront.tables.price.own import OwnSolver

            return OwnSolver(task, self._tests, question, self._driver)
        from callfront.tables.price.capped import CappedSolver

        return CappedSolver(task, self._tests, replace(question, calls=self._cap(noisy)), self._paid, self._driver)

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
        return len(self._tests) if self._question.calls is None else self._question.calls

    def _constructed(self) -> Hull:
        from callfront.tables.price.constructions import add_races, constructed

        task, question = self._task, self._question
        hull = Hull(constructed(task, question, question.success), self._paid[0])
        wanted = [hull.highest if question.success is None else question.success]
        if question.curve:
            wanted = np.linspace(hull.corners[0].success, hull.highest, _RACED_POINTS + 1)[1:].tolist()
        for success in wanted if task.accept is not None else ():
            add_races(hull, task, question, self._ideal(success))
        return hull

    def _target(self, hull: Hull, sure: bool) -> float | None:
        wanted = self._question.success
        if wanted is None:
            return None if self._question.curve else hull.highest
        if sure and wanted > hull.highest + SUCCESS_TOLERANCE:
            raise InputError(
                f"success is {wanted:.15g} but the highest reachable, with these sources and caps, is "
                f"{hull.highest:.15g}; ask for less, or for max"
            )
        return min(wanted, hull.highest)

    def _point(self, point: Point, hull: Hull, spelt: Callable[[TreePolicy], TreePolicy]) -> PricePoint:
        ideal = self._ideal(point.success)
        lower = max(hull.support(point.success)[0], self._per_bit * ideal.lower)
        return PricePoint(
            success=point.success,
            expected_calls=point.calls,
            expected_verifications=point.verifications,
            expected_cost=point.cost,
            lower=point.cost if point.cost - lower <= 2 * hull.tolerance(point.cost) else lower,
            upper=point.cost,
            bits=ideal.bits if ideal.status == "optimal" else None,
            information_bound=ideal.lower / math.log2(self._replies),
            _build=lambda: spelt(point.build("q")),
        )

    def _witness(self, point: PricePoint, hull: Hull) -> Json:
        """The policy, and whichever of the frontier and the best line gives its lower bound."""
        floor, slope = hull.support(point.success)
        ideal = self._ideal(point.success)
        witness: Json = {"policy": point.policy.to_json()}
        if ideal.certificate is not None and self._per_bit * ideal.lower > max(0.0, floor - hull.tolerance(floor)):
            return witness | {"frontier": {key: ideal.certificate[key] for key in ("claim", "proof")}}
        gentler = (min(slope, _STEEPEST_SAFE * unit) for unit in (hull.unit(point.upper), self._paid[-1]))
        return witness | {"slopes": sorted({slope, *gentler})}
