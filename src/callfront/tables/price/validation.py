"""What a price is compared with: simple baselines, and its own figures under cross-validation.

Each fold is scored by the policy that the same question gets from the other folds.
"""

import copy
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import lru_cache, partial

import numpy as np

from callfront.core.numbers import counted
from callfront.policies.building import listing
from callfront.policies.designed import TossNode
from callfront.policies.replies import SourceType
from callfront.policies.tree import CallNode, OutputNode, TreePolicy, VerifyNode
from callfront.search.driver import Driver
from callfront.tables.cascades.draws import Draws
from callfront.tables.columns import Floats, Indices
from callfront.tables.costs import Costs
from callfront.tables.evaluation.flow import flow_of
from callfront.tables.held_out import AUTO, Units
from callfront.tables.hull import Point
from callfront.tables.price.question import Question
from callfront.tables.price.rates import measured
from callfront.tables.price.results import HeldOutPrice, Marked, Simpler
from callfront.tables.price.solving import Solving
from callfront.tables.task import Task

_MOST_SINGLES = 8
_MOST_SHALLOWER = 3
_UNLIKE_COST = 1.1  # A policy that costs so many times the top of its folds' interval is not like theirs.


def singles(task: Task) -> tuple[Marked, ...]:
    """One unverified draw of each response."""
    if task.cost is None:
        return ()
    draws = Draws(task)
    successes, costs = (draws.weights @ part / draws.total for part in (1 - draws.fails / draws.trials, draws.cost))
    return tuple(
        Marked(responses=(name,), success=min(1.0, success), expected_cost=cost)
        for name, success, cost in zip(task.responses, successes.tolist(), costs.tolist(), strict=True)
    )


def cheapest_first(task: Task, question: Question) -> Marked | None:
    """One draw of each response by rising mean cost, as far as the cap on verifications allows."""
    if task.cost is None:
        return None
    order = np.argsort(task.prior @ task.cost, kind="stable")[: question.verifications + 1]
    names = tuple(task.responses[place] for place in order.tolist())
    point = measured(task, listing(names), question.costs)
    return Marked(responses=names, success=point.success, expected_cost=point.cost)


def validated(
    task: Task, question: Question, points: list[Point], folds: int, driver: Driver
) -> tuple[list[HeldOutPrice], Simpler | None]:
    """The figures of each point, and a simpler policy that does as well as the last. A stop gives neither."""
    units, question = Units(task), replace(question, brief=question.folds == AUTO)
    fitted = held_out_masses(units, question, folds, [point.success for point in points[:-1]], driver)
    figures, masses = [], np.empty(0)
    for masses in fitted:
        figures.append(_figure(units, masses, folds))
    if len(figures) < len(points):
        return [], None
    # Where the curve is steep, the folds may reach a success with far cheaper policies than the one that the user gets.
    # Their figures would not describe it, so they are asked for its cost instead. That cannot lift the highest success.
    lower_points = points if question.success is not None else points[:-1]
    unlike = [at for at, point in enumerate(lower_points) if point.cost > _UNLIKE_COST * figures[at].cost_interval[1]]
    if unlike:
        asked = question if question.curve else replace(question, success=None, budget=points[0].cost)
        again = held_out_masses(units, asked, folds, [points[at].cost for at in unlike], driver, by_cost=True)
        for at in unlike:
            if (own := next(again, None)) is None:
                return [], None
            figures[at] = _figure(units, own, folds)
            if at == len(points) - 1:
                masses = own
    for name, other in _simpler(units, question, points[-1], figures[-1], driver):
        if not units.exceeds(masses[0], other[0]) and not units.exceeds(other[1], masses[1]):
            return figures, Simpler(name=name, success=units.share(other[0])[0], expected_cost=units.mean(other[1])[0])
    return figures, None


def _figure(units: Units, masses: Floats, folds: int) -> HeldOutPrice:
    (success, interval), (cost, half) = units.share(masses[0]), units.mean(masses[1])
    return HeldOutPrice(
        folds=folds,
        success=success,
        success_interval=interval,
        expected_cost=cost,
        cost_interval=(max(0.0, cost - half), cost + half),
    )


@dataclass(frozen=True)
class _Fit:
    """The policies made without one fold. For each success, `mixtures` has two of them and the second's chance."""

    policies: list[TreePolicy]
    mixtures: list[tuple[int, int, float]]


_FIT_CLASSES = _Fit, TreePolicy, CallNode, OutputNode, TossNode, VerifyNode, SourceType


def _fit(units: Units, question: Question, goals: list[float], by_cost: bool, rows: Indices, driver: Driver) -> _Fit:
    solving = Solving(units.without(rows), question, driver, units.task)
    hull, mixtures = solving.hull, []
    places: dict[Point, int] = {}
    successes = [hull.within_budget(goal).success if by_cost else min(goal, hull.highest) for goal in goals]
    for wanted in [*successes, solving.points()[-1].success]:
        around = hull.around(wanted)
        low, high = around[0], around[-1]
        chance = 0.0 if low is high else (wanted - low.success) / (high.success - low.success)
        mixtures.append((places.setdefault(low, len(places)), places.setdefault(high, len(places)), chance))
    return _Fit([point.build("q") for point in places if not driver.should_stop()], mixtures)


def held_out_masses(
    units: Units, question: Question, folds: int, goals: list[float], driver: Driver, by_cost: bool = False
) -> Iterator[Floats]:
    """Each held-out row's solved mass and cost, for each of `goals` and then for that of the question.

    The goals are successes, or with `by_cost` expected costs.
    """
    held = units.fold_rows(folds)
    asked = folds, goals, question.calls, question.budget, len(units.task.sources)
    fits = driver.map(
        partial(_fit, units, question, goals, by_cost),
        held,
        "folds by cost" if by_cost else "folds",
        _FIT_CLASSES,
        asked,
    )
    scorers = [
        (rows, fit.mixtures, _scorer(units.task.subset(rows), question.costs, fit))
        for rows, fit in zip(held, fits, strict=True)
        if fit
    ]
    for place in range(len(goals) + 1):
        if driver.should_stop(lambda: "scoring held-out rows"):
            return
        masses = np.zeros((2, len(units.task)))
        for rows, mixtures, scored in scorers:
            low, high, chance = mixtures[place]
            masses[:, rows] = scored(low) + chance * (scored(high) - scored(low))
        yield masses


def _scorer(task: Task, costs: Costs, fit: _Fit) -> Callable[[int], Floats]:
    return lru_cache(2)(lambda place: _scored(task, costs, fit.policies[place]))


def _scored(task: Task, costs: Costs, policy: TreePolicy) -> Floats:
    flow = flow_of(task, policy, costs=costs)
    return np.array([flow.solved, flow.paid])


def _simpler(
    units: Units, question: Question, point: Point, figure: HeldOutPrice, driver: Driver
) -> Iterator[tuple[str, Floats]]:
    """Simpler policies, the simplest first. Those that need a search get the policy's held-out cost as a budget."""
    task, policy = units.task, point.build("q")
    calls = policy.most()[0]
    affordable = [mark for mark in singles(task) if mark.expected_cost <= figure.cost_interval[1]]
    if len(policy.nodes) > 1:
        for mark in sorted(affordable, key=lambda mark: -mark.success)[:_MOST_SINGLES]:
            if driver.should_stop():
                return
            yield f"{mark.responses[0]} alone", _scored(task, question.costs, listing(mark.responses))
    plain = cheapest_first(task, question)
    if plain is not None and len(policy.nodes) > 2 * len(plain.responses) - 1 > 1:
        yield "the cheapest-first cascade", _scored(task, question.costs, listing(plain.responses))
    for fewer in range(min(calls, _MOST_SHALLOWER if question.is_cascade(task) else 1)):
        restricted = copy.copy(task)
        restricted.sources = task.sources if fewer else ()
        asked = replace(question, calls=fewer, success=None, curve=False, budget=figure.expected_cost)
        name = f"at most {counted(fewer, 'call')}" if fewer else "no calls"
        for masses in held_out_masses(Units(restricted), asked, figure.folds, [], driver):
            yield f"the best policy with {name}", masses
