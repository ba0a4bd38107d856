"""A price on held-out rows: each fold meets the policy that the same question gets from the other folds."""

import copy
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import lru_cache, partial

import numpy as np

from callfront.core.driver import Driver
from callfront.policies.tree import TreePolicy
from callfront.tables.audit.flow import flow_of
from callfront.tables.columns import Floats, Indices
from callfront.tables.costs import Costs
from callfront.tables.held_out import Units
from callfront.tables.price.hull import Hull, Point
from callfront.tables.price.marks import cheapest_first, listing, singles
from callfront.tables.price.question import Question
from callfront.tables.price.results import HeldOutPrice, Simpler
from callfront.tables.price.solving import Solving
from callfront.tables.task import Task

_MOST_SINGLES = 8
_MOST_SHALLOWER = 3


def validated(
    task: Task, question: Question, points: list[Point], folds: int, driver: Driver
) -> tuple[list[HeldOutPrice], Simpler | None]:
    """The figures of each point, and a simpler policy that does as well as the last. None of either after a stop."""
    units = Units(task)
    fitted = _Fitted(units, question, folds, driver)
    figures = []
    for point in points:
        if driver.should_stop(lambda: "scoring held-out rows"):
            return [], None
        masses = fitted.masses(None if point is points[-1] else point.success)
        (success, interval), (cost, half) = units.share(masses[0]), units.mean(masses[1])
        figures.append(
            HeldOutPrice(
                folds=folds,
                success=success,
                success_interval=interval,
                expected_cost=cost,
                cost_interval=(max(0.0, cost - half), cost + half),
            )
        )
    for name, other in _simpler(units, question, points[-1], figures[-1], driver):
        if not units.exceeds(masses[0], other[0]) and not units.exceeds(other[1], masses[1]):
            return figures, Simpler(name=name, success=units.share(other[0])[0], expected_cost=units.mean(other[1])[0])
    return figures, None


class _Fitted:
    def __init__(self, units: Units, question: Question, folds: int, driver: Driver) -> None:
        self._size = len(units.task)
        self._folds: list[tuple[Indices, Hull, float, Callable[[Point], Floats]]] = []
        for known, new, rows in units.folds(folds):
            if driver.should_stop():
                return
            solving = Solving(known, question, driver, units.task)
            scored = lru_cache(2)(partial(_scored, new, question.costs))
            self._folds.append((rows, solving.hull, solving.points()[-1].success, scored))
            del solving

    def masses(self, success: float | None) -> Floats:
        """Each row's solved mass and payment, at this success on the other folds or else at the one asked for."""
        masses = np.zeros((2, self._size))
        for rows, hull, asked, scored in self._folds:
            wanted = asked if success is None else min(success, hull.highest)
            low, *others = hull.around(wanted)
            masses[:, rows] = scored(low)
            for high in others:
                chance = (wanted - low.success) / (high.success - low.success)
                masses[:, rows] += chance * (scored(high) - masses[:, rows])
        return masses


def _scored(task: Task, costs: Costs, policy: Point | TreePolicy) -> Floats:
    flow = flow_of(task, policy.build("q") if isinstance(policy, Point) else policy, costs=costs)
    return np.array([flow.solved, flow.paid])


def _simpler(
    units: Units, question: Question, point: Point, figure: HeldOutPrice, driver: Driver
) -> Iterator[tuple[str, Floats]]:
    """Rivals from the simplest on. Those that need a search get the cost that the policy had on held-out rows."""
    task, policy = units.task, point.build("q")
    calls = policy.most()[0]
    affordable = [mark for mark in singles(task) if mark.expected_cost <= figure.cost_interval[1]]
    for mark in sorted(affordable, key=lambda mark: -mark.success)[: _MOST_SINGLES * (len(policy.nodes) > 1)]:
        yield f"{mark.responses[0]} alone", _scored(task, question.costs, listing(mark.responses))
    plain = cheapest_first(task, question)
    if plain is not None and len(policy.nodes) > 2 * len(plain.responses) - 1 > 1:
        yield "the cheapest-first cascade", _scored(task, question.costs, listing(plain.responses))
    for fewer in range(min(calls, _MOST_SHALLOWER if question.is_cascade(task) else 1)):
        rival = copy.copy(task)
        rival.sources = task.sources if fewer else ()
        asked = replace(question, calls=fewer, success=None, curve=False, budget=figure.expected_cost)
        fitted = _Fitted(Units(rival), asked, figure.folds, driver)
        if driver.stopped:
            return
        name = f"at most {fewer} call{'s' * (fewer > 1)}" if fewer else "no calls"
        yield f"the best policy with {name}", fitted.masses(None)
