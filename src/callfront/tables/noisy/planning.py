"""The best plan for a noisy verifier. Theorem 7 fails there, so each order has a search of its own."""

from dataclasses import dataclass, field, replace
from itertools import count

import numpy as np

from callfront.core.budget import Budget
from callfront.core.documents import certificate_of
from callfront.core.errors import InputError
from callfront.policies.building import listing
from callfront.policies.policy import PolicyResult
from callfront.policies.tree import TreePolicy
from callfront.search.driver import Driver
from callfront.tables.candidates import Test, candidate_tests, thresholds_of
from callfront.tables.coverage.best_list import best_list_of
from callfront.tables.evaluation.flow import flow_of
from callfront.tables.goals import TOLERANCE, Options, unreachable
from callfront.tables.held_out import fold_count, held_out_success
from callfront.tables.noisy.beliefs import Limits
from callfront.tables.noisy.draws import beliefs_of
from callfront.tables.results import HeldOut, Thresholds
from callfront.tables.stopping import SetupStopped
from callfront.tables.task import Task

_CLAIMED = ["status", "budget", "order", "success", "calls", "verifications", "total", "lower", "upper", "thresholds"]
_MOST_TRIED = 32  # Of a count that is to be minimised.
_WIDEST_GRID = 32


@dataclass(frozen=True, kw_only=True)
class NoisyPlan(PolicyResult):
    """A plan, with simpler ones under the same caps. A comparison that a stop cut off is None."""

    policy: TreePolicy
    success: float  # The chance that the output is truly accepted.
    calls: int  # The most on any branch, like the next two.
    verifications: int
    total: int
    budget: Budget
    order: str
    lower: float  # Bounds on the budget's objective: a success or a count.
    upper: float
    reachable: float
    unsolved: int
    source_first: float | None  # The best success with every call before the first verification.
    unaided: float | None  # V_n^G, the best success with no call.
    expected_cost: float | None = None  # Of the responses, where they have costs.
    thresholds: tuple[Thresholds, ...] = field(default=(), repr=False)
    grid: tuple[tuple[float | None, ...], ...] | None = field(default=None, repr=False)  # [calls][verifications]
    held_out: tuple[HeldOut, ...] | None = field(default=None, repr=False)


@dataclass(frozen=True)
class _Found:
    limits: Limits
    policy: TreePolicy
    success: float
    stopped: str | None
    source_first: float | None


def plan_noisy(task: Task, budget: Budget, order: str, options: Options, driver: Driver) -> NoisyPlan:
    # One set of thresholds serves every cap, so that their successes can be compared.
    deepest = budget.total if budget.calls is None else budget.calls

    tests: dict[Task, list[Test]] = {}  # For the task and for the training rows of each fold.

    def best(limits: Limits, on: Task = task) -> _Found:
        try:
            if on not in tests:
                tests[on] = candidate_tests(on, deepest, options.thresholds, driver)
            beliefs = beliefs_of(on, tests[on], limits, driver, task)
        except SetupStopped as stop:
            if on.passes is None or on.trials is None:
                guess = listing([on.responses[best_list_of(on, 1, driver).best[0]]])
            else:
                guess = listing([on.responses[int((on.prior @ (on.passes / on.trials)).argmax())]])
            return _Found(limits, guess, flow_of(on, guess).success, stop.reason, None)
        policy = beliefs.solve()[0]
        success, stopped = flow_of(on, policy).success, beliefs.stopped
        first = flow_of(on, beliefs.source_first()).success if limits.interleaved and not stopped else success
        return _Found(limits, policy, success, stopped, None if beliefs.stopped else first)

    def success_under(limits: Limits) -> float | None:
        other = found if limits == found.limits else None if driver.should_stop() else best(limits)
        return other.success if other and not other.stopped else None

    limits = _limits(budget, order, options)
    if budget.objective == "success":
        found = best(limits)
        lower, upper = found.success, max(task.reachable, found.success) if found.stopped else found.success
    else:
        assert budget.success is not None
        for lower in count():
            try:
                found = best(replace(limits, **{budget.objective: lower}))  # type: ignore[arg-type]
            except InputError:
                if not lower:
                    raise
                why = f"with up to {lower - 1} {budget.objective}, and more are past the size limit"
                raise unreachable(budget.success, found.success, why) from None
            if found.success >= budget.success - TOLERANCE:
                break
            if found.stopped or lower == _MOST_TRIED:
                why = f"with up to {lower} {budget.objective}" + (
                    f" before the {found.stopped}" if found.stopped else ""
                )
                raise unreachable(budget.success, found.success, why)
        upper = lower
    limits, (calls, verifications, total) = found.limits, found.policy.most()
    rows, columns = (range(min(cap, limits.total, _WIDEST_GRID) + 1) for cap in (limits.calls, limits.verifications))
    grid = held_out = None
    if options.grid:
        grid = tuple(tuple(success_under(replace(limits, calls=b, verifications=n)) for n in columns) for b in rows)
    if folds := fold_count(task, options.folds, driver):
        cell = rows[-1], columns[-1], found.success
        held_out = held_out_success(task, folds, [cell], lambda known: [best(limits, known).policy], driver)
    result = NoisyPlan(
        status="optimal" if lower == upper else "bounded",
        stopped=None if lower == upper else found.stopped,
        policy=found.policy,
        success=found.success,
        calls=calls,
        verifications=verifications,
        total=total,
        budget=budget,
        order=order,
        lower=lower,
        upper=upper,
        reachable=task.reachable,
        unsolved=len(task) - int(np.count_nonzero(task.solvable)),
        unaided=success_under(replace(limits, calls=0)),
        source_first=found.source_first,
        expected_cost=None if task.cost is None else flow_of(task, found.policy).drawn,
        thresholds=thresholds_of(task, tests.get(task, []), None if options.certificate else driver),
        grid=grid,
        held_out=held_out,
        _problem=(task, options),
    )
    if not options.certificate:
        return result
    proof = {"policy": result.policy.to_json()}
    return replace(result, certificate=certificate_of("task_plan", task.to_json(), result.claim(*_CLAIMED), proof))


def _limits(budget: Budget, order: str, options: Options) -> Limits:
    if budget.objective == "total" or (budget.objective != "success" and budget.success is None):
        raise InputError(
            "the task's verifier is noisy, so the plan needs caps; give calls and verifications, or total, "
            "or a number for success with one of calls and verifications"
        )
    calls, verifications = (budget.total or 0 if cap is None else cap for cap in (budget.calls, budget.verifications))
    total = calls + verifications + _MOST_TRIED if budget.total is None else budget.total
    interleaved = order == "interleaved"
    return Limits(calls=calls, verifications=verifications, total=total, interleaved=interleaved, memory=options.memory)
