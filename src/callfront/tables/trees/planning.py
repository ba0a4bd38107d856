"""The best plan for a task, with what it is compared to."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from callfront.core.budget import Budget
from callfront.core.documents import certificate_of
from callfront.core.driver import Driver
from callfront.core.errors import InputError, quoted
from callfront.tables.sources import Categorical, Noisy, Numeric
from callfront.tables.task import Task
from callfront.tables.trees.candidates import possible_thresholds
from callfront.tables.trees.goals import TOLERANCE, Caps, Solution, unreachable
from callfront.tables.trees.listing import ListPlanner
from callfront.tables.trees.results import Greedy, HeldOut, Listed, TaskPlan, Thresholds
from callfront.tables.trees.scoring import success_of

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
    _refuse_unplannable(task, budget, options)
    planner = _planner(task, budget, options, driver)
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


def _refuse_unplannable(task: Task, budget: Budget, options: Options) -> None:
    if task.noisy_verifier:
        raise InputError(
            "the task's verifier is noisy, and plan needs an exact one; set false_accept and false_reject to 0"
        )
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
    candidates: dict[Any, list[float]] = {source.name: [] for source in task.sources if isinstance(source, Numeric)}
    for test in layout.candidates:
        if test.threshold is not None:
            candidates[test.source.name].append(test.threshold)
    return {
        "no_sources": None
        if unsure
        else Listed(success=layout.success(alone), responses=tuple(map(planner.response, listed))),
        "greedy": None if greedy.cut_short else Greedy(success=layout.success(greedy.value)),
        "source_values": source_values(planner, caps, alone),
        "fixed": fixed_subset(planner, caps, alone, ceiling, options.thorough),
        "thresholds": tuple(
            Thresholds(
                source=source.name,
                candidates=tuple(candidates[source.name]),
                possible=possible_thresholds(source.values),
            )
            for source in task.sources
            if isinstance(source, Numeric)
        ),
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
    """Each cap's success on every row, by the plan made without that row's fold."""
    rows = np.random.default_rng(0).permutation(np.flatnonzero(task.weights))
    deepest = max(caps.calls for caps in own)
    scores = dict.fromkeys(own, 0.0)
    for fold in np.array_split(rows, options.folds or 1):
        if driver.should_stop():
            return None
        known, new = task.subset(np.setdiff1d(rows, fold)), task.subset(fold)
        planner = _planner(known, Budget(objective="success", calls=deepest, total=budget.total), options, driver)
        for caps in own:
            solution = planner.highest_success(caps)
            if driver.stopped:
                return None
            scores[caps] += success_of(new, solution.policy) * new.total
    return tuple(
        HeldOut(
            calls=caps.calls, verifications=caps.verifications or 0, success=success, held_out=scores[caps] / task.total
        )
        for caps, success in own.items()
        if success is not None
    )
