"""The best plan for a task, with what it is compared to."""

import math
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from callfront.core.budget import Budget
from callfront.core.documents import certificate_of
from callfront.core.errors import InputError, quoted
from callfront.policies.tree import TreePolicy
from callfront.search.driver import Driver
from callfront.tables.candidates import id_notes, thresholds_of
from callfront.tables.cascades.draws import most_draws, refuse_noise, short_row_notes
from callfront.tables.cascades.planning import CascadePlanner
from callfront.tables.cascades.rules import Rules
from callfront.tables.evaluation.flow import flow_of
from callfront.tables.goals import SIZE_LIMIT, TOLERANCE, Caps, Options, Solution, tightest, unreachable
from callfront.tables.held_out import Units, fold_count, held_out_success
from callfront.tables.results import Greedy, HeldOut, Listed, TaskPlan
from callfront.tables.sources import Noisy
from callfront.tables.task import Task
from callfront.tables.trees.listing import ListPlanner

if TYPE_CHECKING:
    from callfront.tables.trees.planner import TreePlanner

_CLAIMED = ["status", "budget", "success", "calls", "verifications", "total", "lower", "upper", "thresholds"]
_MOST_IDLE_CAP = 16


def plan_task(task: Task, budget: Budget, options: Options, driver: Driver) -> TaskPlan:
    refuse_unplannable(task, budget, options)
    planner = _planner(task, task, budget, options, driver)
    if options.grid and not isinstance(planner, ListPlanner | CascadePlanner):
        planner.start_grid(budget)
    solution = planner.solve(budget)
    stopped = None if solution.proved else driver.stopped or SIZE_LIMIT
    calls, verifications, total = solution.policy.most()
    extras = _comparisons(planner, solution, options)
    given = [cap for cap in (budget.verifications, budget.total) if cap is not None]
    used_up = task.trials is not None and solution.caps.verifications == most_draws(task).sum() - 1
    draws = 1 + min(given, default=math.inf if used_up else verifications)
    extras["notes"] = (*extras.get("notes", ()), *short_row_notes(task, draws))
    if stopped == SIZE_LIMIT and isinstance(planner, CascadePlanner):
        extras["notes"] += (
            "the search could not try every plan; lower calls, thresholds or verifications for a proof",
        )
    if task.cost is not None:
        extras["expected_cost"] = flow_of(task, solution.policy).drawn
    folds = fold_count(task, options.folds, driver, planner.work if isinstance(planner, CascadePlanner) else 0)
    if options.grid or folds:
        cells = _cells(task, budget, solution.caps, options.grid)
        own = {caps: planner.success_at(caps, solution.caps.calls) for caps in cells}
        if options.grid:
            rows = range(cells[-1].calls + 1)
            extras["grid"] = tuple(tuple(own[caps] for caps in cells if caps.calls == row) for row in rows)
        if folds:
            del planner  # Each fold has a memo of its own.
            extras["held_out"] = _held_out(task, budget, own, folds, options, driver)
    result = TaskPlan(
        status="optimal" if solution.proved else "bounded",
        stopped=stopped,
        policy=solution.policy,
        success=solution.success,
        calls=calls,
        verifications=verifications,
        total=total,
        budget=budget,
        lower=solution.lower,
        upper=solution.upper,
        reachable=task.reachable,
        unsolved=len(task) - int(np.count_nonzero(task.solvable)),
        least_leaf=options.least_leaf,
        _problem=(task, options),
        **extras,
    )
    if not options.certificate:
        return result
    proof = {"policy": result.policy.to_json()}
    kind, claimed = "task_plan", _CLAIMED
    if options.is_cascade(task) or task.cost is not None:
        kind, claimed = "cascade_plan", [*_CLAIMED, "least_leaf", "expected_cost"]
    return replace(result, certificate=certificate_of(kind, task.to_json(), result.claim(*claimed), proof))


def refuse_unplannable(task: Task, budget: Budget, options: Options) -> None:
    if options.is_cascade(task) or task.cost is not None:
        refuse_noise(task, sources=options.is_cascade(task) or options.certificate)
    if options.is_cascade(task) and options.thorough:
        raise InputError("no fixed subset is searched with pass counts or a least leaf; leave thorough out")
    noisy = next((source for source in task.sources if isinstance(source, Noisy)), None)
    if noisy is not None and budget.calls is None and budget.total is None:
        raise InputError(f"the source {quoted(noisy.name)} is noisy, so the plan needs a cap; give calls or total")
    if budget.success is not None and budget.success - TOLERANCE > task.reachable:
        raise unreachable(budget.success, task.reachable, "since no response solves the other rows")
    if isinstance(options.folds, int):
        Units(task).check(options.folds)


def _planner(
    task: Task, whole: Task, budget: Budget, options: Options, driver: Driver
) -> "ListPlanner | TreePlanner | CascadePlanner":
    """`whole` also has the rows that are held out of `task`. Their trials limit the draws too."""
    if options.is_cascade(task) and (task.passes is not None or 0 not in (budget.calls, budget.total)):
        rules = Rules(
            draws=most_draws(whole),
            least_leaf=options.least_leaf or 1,
            thresholds=options.thresholds,
            memory=options.memory,
            timed=driver.remaining < math.inf,
        )
        return CascadePlanner(task, budget, rules, driver)
    if not task.sources or 0 in (budget.calls, budget.total):
        return ListPlanner(task, driver)
    from callfront.tables.trees.planner import TreePlanner  # Deferred: it loads Numba.

    return TreePlanner(task, budget, options.thresholds, options.memory, driver)


def _comparisons(
    planner: "ListPlanner | TreePlanner | CascadePlanner", solution: Solution, options: Options
) -> dict[str, Any]:
    caps, task, driver = solution.caps, planner.task, planner.driver
    if isinstance(planner, ListPlanner):
        found = planner.coverage(caps)
        return {
            "no_sources": planner.listed(found.best, found.weight) if found.weight == found.upper else None,
            "greedy_list": planner.listed(found.greedy, found.greedy_weight),
        }
    notes = id_notes(task)
    if isinstance(planner, CascadePlanner):
        unaided = planner.highest_success(caps._replace(calls=0))
        return {
            "no_sources": Listed(success=unaided.success, responses=tuple(unaided.policy.route({})))
            if unaided.proved
            else None,
            "thresholds": thresholds_of(task, planner.tests),
            "notes": notes,
        }
    from callfront.tables.trees.fixed import fixed_subset, source_values

    solver, layout = planner.solver, planner.layout
    greedy = planner.greedy(caps)
    solver.set_caps(caps.verifications, caps.total)
    listed, alone = solver.node_list(0, solver.list_size(0))
    unsure = driver.stopped and layout.overlapping and solver.list_size(0) > 1
    ceiling = planner.ceiling(caps)
    return {
        "no_sources": None
        if unsure
        else Listed(success=layout.success(alone), responses=tuple(map(planner.response, listed))),
        "greedy": None if greedy.cut_short else Greedy(success=layout.success(greedy.value)),
        "source_values": source_values(planner, caps, alone),
        "fixed": fixed_subset(planner, caps, alone, ceiling, options.thorough),
        "thresholds": thresholds_of(task, layout.candidates),
        "notes": notes,
    }


def _cells(task: Task, budget: Budget, caps: Caps, grid: bool) -> list[Caps]:
    """Every cap on calls up to the plan's; for a `grid`, with every cap on verifications too."""
    useful = tightest(caps.verifications, caps.total, int(most_draws(task).sum()) - 1)
    # Caps past those that can help are listed as asked, within reason.
    deepest = max(caps.calls, min(budget.calls or 0, _MOST_IDLE_CAP))
    most = max(useful, min(budget.verifications or 0, _MOST_IDLE_CAP))
    return [
        Caps(calls, count, caps.total) for calls in range(deepest + 1) for count in range(0 if grid else most, most + 1)
    ]


def _held_out(
    task: Task, budget: Budget, own: dict[Caps, float | None], folds: int, options: Options, driver: Driver
) -> tuple[HeldOut, ...] | None:
    top = max(own)
    deepest = Budget(objective="success", calls=top.calls, verifications=top.verifications, total=budget.total)

    def policies(known: Task) -> list[TreePolicy]:
        planner = _planner(known, task, deepest, options, driver)
        return [planner.highest_success(caps).policy for caps in reversed(own) if not driver.stopped][::-1]

    cells = [(caps.calls, caps.verifications or 0, success) for caps, success in own.items()]
    return held_out_success(task, folds, cells, policies, driver)
