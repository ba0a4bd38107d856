"""The best plan for a task, with what it is compared to."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from callfront.core.budget import Budget
from callfront.core.documents import certificate_of
from callfront.core.driver import Driver
from callfront.core.errors import InputError, quoted
from callfront.policies.tree import TreePolicy
from callfront.tables.audit.flow import flow_of
from callfront.tables.sources import Categorical, Noisy, Numeric
from callfront.tables.task import Task
from callfront.tables.trees.candidates import thresholds_of
from callfront.tables.trees.goals import TOLERANCE, Caps, Solution, unreachable
from callfront.tables.trees.listing import ListPlanner
from callfront.tables.trees.results import Greedy, HeldOut, Listed, TaskPlan

if TYPE_CHECKING:
    from callfront.tables.trees.planner import TreePlanner

DEFAULT_MEMORY = 2 * 10**9
_CLAIMED = ["status", "budget", "success", "calls", "verifications", "total", "lower", "upper", "thresholds"]
_FEWEST_ROWS_FOR_AN_ID = 4
_MOST_IDLE_CAP = 16


@dataclass(frozen=True, kw_only=True)
class Options:
    thresholds: int | None = None
    memory: int = DEFAULT_MEMORY
    grid: bool = False
    folds: int | None = None
    thorough: bool = False
    certificate: bool = False


def plan_task(task: Task, budget: Budget, options: Options, driver: Driver) -> TaskPlan:
    refuse_unplannable(task, budget, options)
    planner = _planner(task, budget, options, driver)
    if options.grid and not isinstance(planner, ListPlanner):
        planner.start_grid(budget)
    solution = planner.solve(budget)
    stopped = None if solution.proved else driver.stopped
    calls, verifications, total = solution.policy.most()
    extras = _comparisons(planner, solution, options)
    if options.grid or options.folds:
        cells = _cells(task, budget, solution.caps, options.grid)
        own = {caps: planner.success_at(caps, solution.caps.calls) for caps in cells}
        if options.grid:
            rows = range(cells[-1].calls + 1)
            extras["grid"] = tuple(tuple(own[caps] for caps in cells if caps.calls == row) for row in rows)
        if options.folds:
            del planner  # Each fold has a memo of its own.
            extras["held_out"] = _held_out(task, budget, own, options, driver)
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
        **extras,
    )
    if not options.certificate:
        return result
    proof = {"policy": result.policy.to_json()}
    return replace(result, certificate=certificate_of("task_plan", task.to_json(), result.claim(*_CLAIMED), proof))


def refuse_unplannable(task: Task, budget: Budget, options: Options) -> None:
    noisy = next((source for source in task.sources if isinstance(source, Noisy)), None)
    if noisy is not None and budget.calls is None and budget.total is None:
        raise InputError(f"the source {quoted(noisy.name)} is noisy, so the plan needs a cap; give calls or total")
    if budget.success is not None and budget.success - TOLERANCE > task.reachable:
        raise unreachable(budget.success, task.reachable, "since no response solves the other rows")
    if options.folds and options.folds > (rows := np.count_nonzero(task.weights)):
        raise InputError(f"folds is {options.folds} but only {rows} rows have weight; give fewer folds")


def _planner(task: Task, budget: Budget, options: Options, driver: Driver) -> "ListPlanner | TreePlanner":
    if not task.sources or 0 in (budget.calls, budget.total):
        return ListPlanner(task, driver)
    from callfront.tables.trees.planner import TreePlanner  # Deferred: it loads Numba.

    return TreePlanner(task, budget, options.thresholds, options.memory, driver)


def _comparisons(planner: "ListPlanner | TreePlanner", solution: Solution, options: Options) -> dict[str, Any]:
    caps, task, driver = solution.caps, planner.task, planner.driver
    if isinstance(planner, ListPlanner):
        found = planner.coverage(caps)
        return {
            "no_sources": planner.listed(found.best, found.weight) if found.weight == found.upper else None,
            "greedy_list": planner.listed(found.greedy, found.greedy_weight),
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
        "notes": tuple(
            f"the source {quoted(source.name)} gives nearly every row a reply of its own, like an id; "
            "a plan that calls it is perfect on these rows and useless on new ones"
            for source in task.sources
            if _names_rows(source)
        ),
    }


def _names_rows(source: Any) -> bool:
    if len(source) < _FEWEST_ROWS_FOR_AN_ID:
        return False
    if isinstance(source, Categorical):
        return len(source.replies) >= 0.95 * len(source)
    whole = isinstance(source, Numeric) and bool(np.all(source.values == np.floor(source.values)))
    return whole and len(np.unique(source.values)) == len(source)


def _cells(task: Task, budget: Budget, caps: Caps, grid: bool) -> list[Caps]:
    """Every cap on calls up to the plan's; for a `grid`, with every cap on verifications too."""
    useful = min(count for count in (caps.verifications, caps.total, len(task.responses) - 1) if count is not None)
    # Caps past those that can help are listed as asked, within reason.
    deepest = max(caps.calls, min(budget.calls or 0, _MOST_IDLE_CAP))
    most = max(useful, min(budget.verifications or 0, _MOST_IDLE_CAP))
    return [
        Caps(calls, count, caps.total) for calls in range(deepest + 1) for count in range(0 if grid else most, most + 1)
    ]


def _held_out(
    task: Task, budget: Budget, own: dict[Caps, float | None], options: Options, driver: Driver
) -> tuple[HeldOut, ...] | None:
    deepest = Budget(objective="success", calls=max(caps.calls for caps in own), total=budget.total)

    def policies(known: Task) -> Iterator[TreePolicy]:
        planner = _planner(known, deepest, options, driver)
        return (planner.highest_success(caps).policy for caps in own)

    if (scores := held_out_success(task, options.folds or 1, policies, driver)) is None:
        return None
    return tuple(
        HeldOut(calls=caps.calls, verifications=caps.verifications or 0, success=success, held_out=score)
        for (caps, success), score in zip(own.items(), scores, strict=True)
        if success is not None
    )


def held_out_success(
    task: Task, folds: int, policies: Callable[[Task], Iterable[TreePolicy]], driver: Driver
) -> list[float] | None:
    """Each policy's success on every row, when it is made without that row's fold; None after a stop."""
    scores = []
    rows = np.random.default_rng(0).permutation(np.flatnonzero(task.weights))
    for fold in np.array_split(rows, folds):
        if driver.should_stop():
            return None
        new, solved = task.subset(fold), []
        for policy in policies(task.subset(np.setdiff1d(rows, fold))):
            if driver.stopped:
                return None
            solved.append(flow_of(new, policy).solved.sum())
        scores.append(solved)
    return np.minimum(np.sum(scores, axis=0) / task.total, 1).tolist()
