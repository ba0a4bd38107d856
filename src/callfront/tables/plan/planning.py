"""The best plan for a task: choose the engine, run it, and assemble the result."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import numpy as np

from callfront.core.budget import Budget
from callfront.core.documents import PathLike, certificate_of
from callfront.core.errors import InputError, quoted
from callfront.policies.tree import TreePolicy
from callfront.search.driver import AnyExecutor, Driver, refuse_spreading
from callfront.tables.candidates import no_source_notes, thinned, thresholds_of
from callfront.tables.cascades.draws import most_draws, refuse_noise, short_row_notes, unused_checker_notes
from callfront.tables.cascades.planning import CascadePlanner
from callfront.tables.coverage.best_list import list_search_bytes
from callfront.tables.evaluation.flow import flow_of
from callfront.tables.goals import (
    SIZE_LIMIT,
    TOLERANCE,
    Caps,
    Options,
    Solution,
    tightest,
    unreachable,
)
from callfront.tables.held_out import AUTO, Units, fold_count, held_out_success
from callfront.tables.plan.comparisons import comparisons
from callfront.tables.plan.engines import over_all_thresholds, over_candidates, widened
from callfront.tables.plan.listing import ListPlanner, unsearched
from callfront.tables.results import HeldOut, TaskPlan
from callfront.tables.sources import Noisy
from callfront.tables.stopping import CountingDriver, SetupStopped, require_room
from callfront.tables.task import Task

if TYPE_CHECKING:
    from callfront.tables.noisy.planning import NoisyPlan
    from callfront.tables.thresholds.planner import ThresholdPlanner
    from callfront.tables.trees.planner import TreePlanner

    Planner = ListPlanner | TreePlanner | CascadePlanner | ThresholdPlanner

Engine = Literal["list", "tree", "cascade", "noisy"]
Grid = Sequence[Sequence[float | None]]  # The highest success by calls and verifications; None where not proved.

_CLAIMED = ["status", "budget", "success", "calls", "verifications", "total", "lower", "upper", "thresholds"]
_MOST_IDLE_CAP = 16  # A grid lists caps that cannot help, since they were asked for, but only up to this.
_COSTING = 1e-7  # Seconds for each row and each step of a plan, to work out the expected cost of its responses.
# The steps that each engine may take for the grid of a result that was not asked for one: about two seconds' worth.
_GRID_STEPS: dict[Engine, int] = {"list": 1000, "tree": 8000, "cascade": 400, "noisy": 40_000}


class Question(NamedTuple):
    """All that `plan` was asked about a task. A result keeps it as `_problem`."""

    task: Task
    budget: Budget
    order: str
    options: Options

    @property
    def calls_allowed(self) -> bool:
        return 0 not in (self.budget.calls, self.budget.total)

    @property
    def engine(self) -> Engine:
        """The search that answers this question."""
        task, calls_allowed = self.task, self.calls_allowed
        if task.noisy_verifier:
            return "noisy"
        if task.passes is not None or (calls_allowed and self.options.is_cascade(task)):
            return "cascade"
        return "tree" if task.sources and calls_allowed else "list"

    def refuse_unspreadable(self, executor: AnyExecutor, checkpoint: PathLike | None) -> None:
        """Refuse a cluster or a checkpoint that the search could only ignore."""
        if self.options.is_cascade(self.task):
            refuse_spreading("a plan with pass counts or a least leaf", executor, checkpoint)
        if self.options.leaf_penalty:
            refuse_spreading("a plan with a penalty for leaves", executor, checkpoint)
        if self.engine == "noisy":
            refuse_spreading("the plan for a noisy verifier", executor, checkpoint)
        if self.options.thorough:
            refuse_spreading("the thorough search for a fixed subset", executor, checkpoint)
        if self.engine == "list":
            refuse_spreading("the search for a list without calls", executor)
        if any(isinstance(source, Noisy) for source in self.task.sources):
            refuse_spreading("a search with noisy sources, whose rounding depends on the order of work,", executor)

    def quick_grid(self, result: "TaskPlan | NoisyPlan") -> Grid:
        """The cells of the grid that a fixed amount of work proves, which are the same on every run.

        If that work does not even prove the plan, only the cell of `result`, the answer to this question, is filled.
        """
        options = replace(self.options, grid=True, folds=None, thorough=False, certificate=False)
        with suppress(InputError):
            again = plan_task(self._replace(options=options), CountingDriver(_GRID_STEPS[self.engine]))
            if again.status == "optimal" and again.grid:
                return again.grid
        gap = [None] * result.verifications
        return [*[[*gap, None]] * result.calls, [*gap, result.success]]


def plan_task(question: Question, driver: Driver) -> "TaskPlan | NoisyPlan":
    task, budget, order, options = question
    _refuse_unplannable(task, budget, options)
    if question.engine == "noisy":
        from callfront.tables.noisy.planning import plan_noisy

        return replace(plan_noisy(task, budget, order, options, driver), _problem=question)
    if task.cost is not None:
        steps = tightest(budget.total, (budget.calls or 0) + (budget.verifications or 0), _MOST_IDLE_CAP) + 1
        driver.reserve(_COSTING * steps * len(task))
    solution, fields = _search(question, driver)
    if question.engine == "list":  # Two nodes for each verification, which saves walking a long list.
        calls, verifications, total = 0, len(solution.policy.nodes) // 2, len(solution.policy.nodes) // 2
    else:
        calls, verifications, total = solution.policy.most()
    given = [cap for cap in (budget.verifications, budget.total) if cap is not None]
    used_up = task.trials is not None and solution.caps.verifications == most_draws(task).sum() - 1
    draws = 1 + min(given, default=math.inf if used_up else verifications)
    notes = [*fields.pop("notes", ()), *short_row_notes(task, draws), *unused_checker_notes(task, verifications)]
    if budget.calls:
        notes += no_source_notes(task)
    if fields["stopped"] == SIZE_LIMIT:
        notes.append("the search could not try every plan; lower calls, thresholds or verifications for a proof")
        if options.thresholds is None and "numeric" in task.kinds.values():
            notes[-1] += ", or give a time limit to search for longer"
    if options.leaf_penalty:
        notes.append(f"the status and bounds are about the success less {options.leaf_penalty:g} for each leaf but one")
    result = TaskPlan(
        status="optimal" if solution.proved else "bounded",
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
        expected_cost=None if task.cost is None else flow_of(task, solution.policy).drawn,
        least_leaf=options.least_leaf,
        leaf_penalty=options.leaf_penalty,
        notes=tuple(notes),
        _problem=question,
        **fields,
    )
    if not options.certificate:
        return result
    proof = {"policy": result.policy.to_json()}
    kind, claimed = "task_plan", _CLAIMED
    if options.is_cascade(task) or task.cost is not None:
        kind, claimed = "cascade_plan", [*_CLAIMED, "least_leaf", "expected_cost"]
    return replace(result, certificate=certificate_of(kind, task.to_json(), result.claim(*claimed), proof))


def _search(question: Question, driver: Driver) -> tuple[Solution, dict[str, Any]]:
    """The plan, and the other fields of the result that take a search: comparisons, the grid and the folds."""
    task, budget, _, options = question
    try:
        planner = _planner(question, task, driver)
        if options.grid and hasattr(planner, "start_grid"):
            planner.start_grid(budget)
        solution = planner.solve(budget)
    except SetupStopped as stop:
        # A certificate must name every numeric source, at the cost of sorting each.
        thresholds = thresholds_of(task, [], narrowed=options.thresholds is not None) if options.certificate else ()
        notes = [stop.note] if stop.note else []
        return unsearched(task, budget), {"stopped": stop.reason, "thresholds": thresholds, "notes": notes}
    partial = options.thresholds is None and hasattr(planner, "tests") and thinned(task, planner.tests)
    if partial:
        solution = widened(solution, task, budget, options, most_draws(task), driver)
    fields: dict[str, Any] = {"stopped": None if solution.proved else driver.stopped or SIZE_LIMIT}
    fields |= comparisons(planner, solution, options, partial)
    folds = fold_count(task, options.folds, driver, planner.work if isinstance(planner, CascadePlanner) else 0)
    # Over all thresholds, reaching a goal can take far less than the highest success under each lower cap does.
    if options.folds == AUTO and hasattr(planner, "rows") and budget.objective != "success" and solution.caps.calls > 3:
        folds = None
    if not (options.grid or folds):
        return solution, fields
    rows = _cells(task, budget, solution.caps, options.grid)
    own: dict[Caps, float | None] = {caps: None for row in rows for caps in row}
    with suppress(SetupStopped):
        for caps in own:
            own[caps] = planner.success_at(caps, solution.caps.calls)
    if options.grid:
        # A cell that was searched among fewer thresholds is proved only if it needs none, or loses nothing.
        proved = {caps: not (partial and caps.calls) or (own[caps] or 0) >= task.reachable - TOLERANCE for caps in own}
        fields["grid"] = tuple(tuple(own[caps] if proved[caps] else None for caps in row) for row in rows)
    if folds:
        del planner  # Each fold has a layout and a memo of its own, which take the place of these in `memory`.
        with suppress(SetupStopped):
            fields["held_out"] = _held_out(question, own, folds, driver)
    return solution, fields


def _refuse_unplannable(task: Task, budget: Budget, options: Options) -> None:
    if options.is_cascade(task) or task.cost is not None:
        refuse_noise(task, options.is_cascade(task) or options.certificate, options.least_leaf, options.certificate)
    if options.is_cascade(task) and options.thorough:
        raise InputError("no fixed subset is searched with pass counts or a least leaf; leave thorough out")
    if options.leaf_penalty:
        task.refuse_counts("leaf_penalty", "its search needs a plain pass or fail")
        if task.noisy_verifier or "noisy" in task.kinds.values():
            raise InputError("leaf_penalty needs exact sources and an exact verifier; leave it out")
        if budget.objective != "success":
            raise InputError("leaf_penalty lowers the highest success under caps; give calls or total, and no success")
        if options.certificate or options.grid or options.thorough:
            raise InputError("a plan with leaf_penalty has no certificate, grid or thorough search; leave one out")
    noisy = next((source for source in task.sources if isinstance(source, Noisy)), None)
    if noisy is not None and budget.calls is None and budget.total is None:
        raise InputError(f"the source {quoted(noisy.name)} is noisy, so the plan needs a cap; give calls or total")
    if budget.success is not None and budget.success - TOLERANCE > task.reachable:
        raise unreachable(budget.success, task.reachable, "since no response solves the other rows")
    if isinstance(options.folds, int):
        Units(task).check(options.folds)


def _planner(question: Question, training: Task, driver: Driver) -> "Planner":
    """The engine's planner for `training`, which is the question's task or a part of it."""
    task, budget, _, options = question
    if question.engine == "list":
        if training.accept is not None:
            require_room(list_search_bytes(training.accept), options.memory)
        return ListPlanner(training, driver)
    draws = most_draws(task)  # Held-out rows must have enough trials for the plan's draws too.
    exact = over_all_thresholds(training, budget, options, draws, driver) if question.calls_allowed else None
    return exact or over_candidates(training, budget, options, draws, driver)


def _cells(task: Task, budget: Budget, caps: Caps, grid: bool) -> list[list[Caps]]:
    """A row for each cap on calls up to the plan's. It has the highest cap on verifications, or for a `grid` all."""
    useful = tightest(caps.verifications, caps.total, int(most_draws(task).sum()) - 1)
    deepest = max(caps.calls, min(budget.calls or 0, _MOST_IDLE_CAP))
    most = max(useful, min(budget.verifications or 0, _MOST_IDLE_CAP))
    counts = range(0 if grid else most, most + 1)
    return [[Caps(calls, count, caps.total) for count in counts] for calls in range(deepest + 1)]


def _held_out(
    question: Question, own: dict[Caps, float | None], folds: int, driver: Driver
) -> tuple[HeldOut, ...] | None:
    """Cross-validate each of the caps in `own`, which holds their successes on all rows."""
    top = max(own)
    deepest = Budget(objective="success", calls=top.calls, verifications=top.verifications, total=question.budget.total)

    def policies(training: Task) -> Sequence[TreePolicy | Sequence[int]]:
        planner = _planner(question._replace(budget=deepest), training, driver)
        if isinstance(planner, ListPlanner):
            return [planner.coverage(caps).best or (0,) for caps in own if not driver.should_stop()]
        # The highest caps go first, since the others reuse most of that search.
        return [planner.highest_success(caps).policy for caps in reversed(own) if not driver.should_stop()][::-1]

    cells = [(caps.calls, caps.verifications or 0, success) for caps, success in own.items()]
    return held_out_success(question.task, folds, cells, policies, driver)
