"""A price's result: the hull's answer, with Theorem 4(i)'s bound, simpler policies and held-out figures beside it."""

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import fields, replace
from functools import cache, partial

from callfront.core.documents import certificate_of
from callfront.core.numbers import counted
from callfront.core.results import Json
from callfront.policies.tree import TreePolicy
from callfront.search.driver import Driver
from callfront.tables.candidates import id_notes, no_source_notes, thresholds_of
from callfront.tables.cascades.draws import short_row_notes, unused_checker_notes
from callfront.tables.frontier.questions import USUAL_GAP, Questions
from callfront.tables.frontier.result import Frontier
from callfront.tables.goals import SIZE_LIMIT
from callfront.tables.held_out import Units, fold_count
from callfront.tables.hull import SUCCESS_TOLERANCE, Point
from callfront.tables.price.caps import chosen_cap
from callfront.tables.price.question import Question
from callfront.tables.price.results import HeldOutPrice, Price, PricePoint
from callfront.tables.price.solving import BUDGET_TOLERANCE, Solving
from callfront.tables.price.validation import cheapest_first, singles, validated
from callfront.tables.stopping import SetupMeter, SetupStopped
from callfront.tables.task import Task

_STEEPEST_SAFE = 1e7  # In costs: the highest rate at which rounding a success stays within the checker's tolerance.
_FRONTIER_WORK = 2**17  # Of a point of the frontier, in cells, besides those of the task.
_POINT = ("success", "expected_calls", "expected_verifications", "expected_cost", "lower", "upper")
_CLAIMED = ("status", "verifications", "calls", "order", "designed", "costs", "reachable", "thresholds", *_POINT)
_THINNED = (
    "the thresholds are too many to try, so the lower bound, which holds for all of them, is weak; give fewer calls, "
    "or give thresholds to ask only about so many"
)


class Pricing:
    """Solves on construction. `_ideal` gives R_n at a success, for all but a cascade."""

    def __init__(self, task: Task, question: Question, driver: Driver) -> None:
        self._task, self._driver = task, driver
        self._ideal: Callable[[float], Frontier] | None = None
        if not question.is_cascade(task):
            frontier = Questions(task, USUAL_GAP, driver, question.certificate)
            self._ideal = cache(lambda success: frontier.point(question.verifications, min(success, task.reachable)))
        if question.open_cap:
            question = question.with_chosen_cap(task, chosen_cap(task, question, driver))
        self._question, self._solving = self._solved(question)
        self._hull = self._solving.hull
        steps = [(question.costs.each(test.source.name), max(2, len(test.replies))) for test in self._solving.tests]
        steps = steps or [(question.costs.call, 2)]
        self._replies = max(replies for _, replies in steps)
        self._per_bit = min(cost / math.log2(replies) for cost, replies in steps)

    def _solved(self, question: Question) -> tuple[Question, Solving]:
        """The first cap that reaches the success asked for; failing that, the one that comes nearest."""
        *capped, last = question, *question.with_higher_caps()
        tried = []
        for asked in capped:
            tried.append((asked, solving := Solving(self._task, asked, self._driver, self._task)))
            if solving.hull.highest >= (question.success or 0) - SUCCESS_TOLERANCE or self._driver.should_stop():
                break
        else:
            tried.append((last, Solving(self._task, last, self._driver, ideal=self._ideal)))
        asked, solving = max(tried, key=lambda pair: pair[1].hull.highest)
        if capped and solving.hull.highest < (question.success or 0) - SUCCESS_TOLERANCE:
            solving.knows_highest, solving.reason = False, tried[-1][1].reason  # A higher cap may yet reach it.
        return asked, solving

    def result(self, for_user: Callable[[TreePolicy], TreePolicy], problem: Callable[[], Json]) -> Price:
        """`for_user` turns a policy for the task into the one that the user gets, and `problem` is the user's."""
        task, question, solving = self._task, self._question, self._solving
        found = solving.points()
        ideals = self._ideals(found)
        points = [self._point(point, ideal, for_user) for point, ideal in zip(found, ideals, strict=True)]
        optimal = solving.knows_highest and all(point.lower == point.upper for point in points) and solving.settled
        stopped = None if optimal else self._driver.stopped or solving.reason
        notes = [*question.notes, *short_row_notes(task, question.verifications + 1)]
        notes += unused_checker_notes(task, question.verifications)
        if not question.designed and question.calls != 0 and not self._driver.stopped and Units(task).sampled:
            notes += id_notes(task)
        if not question.designed and task.cost is None and question.calls != 0:
            notes += no_source_notes(task)
        if stopped == SIZE_LIMIT:
            notes.append(_THINNED if solving.thinned else _size_note(solving.searched_calls))
        if question.success is not None and found[-1].success < question.success - SUCCESS_TOLERANCE:
            notes.append(
                f"no policy with success {question.success:.15g} was found, so this is the most successful one"
            )
        simpler = None
        if folds := fold_count(task, question.folds, self._driver, solving.work):
            figures: list[HeldOutPrice]
            figures, simpler = validated(task, question, found, folds, self._driver)
            if figures:
                points = [replace(point, held_out=figure) for point, figure in zip(points, figures, strict=True)]
            else:
                notes.append(f"the held-out figures were cut off ({self._driver.stopped})")
        elif question.folds and Units(task).sampled:
            notes.append(
                "these figures are for the table's own rows, which a policy overfits; give folds for held-out ones"
            )
        result = Price(
            status="optimal" if optimal else "bounded",
            stopped=stopped,
            policy=points[-1].policy,
            **{item.name: getattr(points[-1], item.name) for item in fields(PricePoint)[:-1]},
            replies=self._replies,
            verifications=question.verifications,
            calls=question.calls,
            budget=question.budget,
            least_leaf=question.least_leaf,
            order=question.order,
            designed=question.designed,
            costs=question.costs,
            reachable=self._hull.highest if solving.knows_highest else None,
            thresholds=()
            if question.designed
            else thresholds_of(
                task,
                solving.tests,
                None if question.certificate else self._driver,
                narrowed=question.thresholds is not None,
            ),
            curve=tuple(points) if question.curve else None,
            singles=singles(task),
            cheapest_first=cheapest_first(task, question),
            simpler=simpler,
            notes=tuple(notes),
            _problem=task,
        )
        return (
            replace(result, certificate=self._certificate(result, points, ideals, problem()))
            if question.certificate
            else result
        )

    def _ideals(self, points: list[Point]) -> list[Frontier | None]:
        """R_n at each point. It rises with success, so after a stop an earlier corner's bound serves later ones."""
        if self._ideal is None:
            return [None] * len(points)
        task, meter = self._task, SetupMeter(self._driver)
        ideals: list[Frontier | None] = []
        with suppress(SetupStopped):
            for point in points[:-1]:
                ideals.append(self._ideal(point.success))
                meter.step(_FRONTIER_WORK + 16 * (len(task) if task.accept is None else task.accept.size))
        ideals += ideals[-1:] * (len(points) - 1 - len(ideals))
        return [*ideals, self._ideal(points[-1].success)]

    def _point(self, point: Point, ideal: Frontier | None, for_user: Callable[[TreePolicy], TreePolicy]) -> PricePoint:
        hull = self._hull
        exact = ideal is not None and ideal.status == "optimal" and ideal.success >= point.success - SUCCESS_TOLERANCE
        lower = max(hull.support(point.success)[0], self._per_bit * ideal.lower if ideal else 0.0)
        return PricePoint(
            success=point.success,
            expected_calls=point.calls,
            expected_verifications=point.verifications,
            expected_cost=point.cost,
            lower=point.cost if point.cost - lower <= 2 * hull.tolerance(point.cost) else lower,
            upper=point.cost,
            bits=ideal.bits if ideal and exact else None,
            information_bound=ideal.lower / math.log2(self._replies) if ideal else None,
            _build=partial(_policy_of, point, for_user),
        )

    def _certificate(
        self, result: Price, points: list[PricePoint], ideals: list[Frontier | None], problem: Json
    ) -> Json:
        claim, question = result.claim(*_CLAIMED), self._question
        if question.curve:
            claim["curve"] = [{name: getattr(point, name) for name in _POINT} for point in points]
        proof = {"points": list(map(self._witness, points, ideals))}
        if self._ideal is not None:
            return certificate_of("task_price", problem, claim, proof)
        del claim["designed"]
        claim |= result.claim("budget", "least_leaf") | {"response_costs": question.response_costs}
        if question.budget is not None:
            proof["points"][0]["slopes"].append(self._hull.support(result.success + BUDGET_TOLERANCE)[1])
        return certificate_of("cascade_price", problem, claim, proof)

    def _witness(self, point: PricePoint, ideal: Frontier | None) -> Json:
        """The policy, and whichever of the frontier and the best line gives its lower bound."""
        hull = self._hull
        least, slope = hull.support(point.success)
        witness: Json = {"policy": point.policy.to_json()}
        if ideal and ideal.certificate and self._per_bit * ideal.lower > max(0.0, least - hull.tolerance(least)):
            return witness | {"frontier": {key: ideal.certificate[key] for key in ("claim", "proof")}}
        gentler = (min(slope, _STEEPEST_SAFE * unit) for unit in (hull.unit(point.upper), self._solving.paid[-1]))
        slopes = {slope, *gentler}
        if _STEEPEST_SAFE * hull.unit(point.upper) < slope:
            slopes.add(hull.corner_slope(point.success))
        return witness | {"slopes": sorted(slopes)}


def _policy_of(point: Point, for_user: Callable[[TreePolicy], TreePolicy]) -> TreePolicy:
    return for_user(point.build("q"))


def _size_note(calls: int | None) -> str:
    if calls is None:
        return "the lists of draws are too many, so only the most promising were tried; lower verifications for a proof"
    return (
        f"no policy with at most {counted(calls, 'call')} does better, but the table for more is too large; "
        "give fewer calls, thresholds or verifications, or a time limit and more memory"
    )
