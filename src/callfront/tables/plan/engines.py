"""Which search answers a question about a task, and how those among fewer thresholds serve one about all."""

import math
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING

from callfront.core.budget import Budget
from callfront.core.errors import InputError
from callfront.search.driver import Driver
from callfront.tables.candidates import has_many_thresholds, thinned
from callfront.tables.cascades.planning import CascadePlanner
from callfront.tables.cascades.rules import Rules
from callfront.tables.columns import Indices
from callfront.tables.goals import Options, Solution, for_every_threshold, tightest
from callfront.tables.stopping import SetupMeter, SetupStopped
from callfront.tables.task import Task

if TYPE_CHECKING:
    from callfront.tables.thresholds.planner import ThresholdPlanner
    from callfront.tables.trees.planner import TreePlanner

_FEW_FOR_A_SOURCE = 16  # Up to so many thresholds, a test for each is the quicker way to search three calls or more.
_DEEPEST_THINNING = 5  # From so many calls on, the default candidates no longer change.


def over_candidates(
    task: Task, budget: Budget, options: Options, draws: Indices, driver: Driver
) -> "TreePlanner | CascadePlanner":
    """A planner that chooses its thresholds beforehand. `draws` is how often each response may be drawn."""
    if options.is_cascade(task):
        rules = Rules(
            draws=draws,
            least_leaf=options.least_leaf or 1,
            thresholds=options.thresholds,
            memory=options.memory,
            timed=driver.remaining < math.inf,
        )
        return CascadePlanner(task, budget, rules, driver)
    from callfront.tables.trees.planner import TreePlanner  # Deferred: it loads Numba.

    return TreePlanner(task, budget, options.thresholds, options.memory, driver)


def over_all_thresholds(
    task: Task, budget: Budget, options: Options, draws: Indices, driver: Driver
) -> "ThresholdPlanner | None":
    """None where a planner `over_candidates` has to do, or has every threshold anyway."""
    if not (options.leaf_penalty or _needs_all_thresholds(task, budget, options)):
        return None
    from callfront.tables.thresholds.planner import ThresholdPlanner  # Deferred: these load Numba.
    from callfront.tables.thresholds.rows import SortedRows

    def with_fewer(asked: Budget) -> Solution:
        planner = over_candidates(task, asked, options, draws, driver)
        found = planner.solve(asked)
        return for_every_threshold(found, task, asked) if thinned(task, planner.tests) else found

    try:
        rows = SortedRows(task, options.memory, SetupMeter(driver), options.thresholds)
        return ThresholdPlanner(rows, budget, options, with_fewer, driver)
    except SetupStopped:
        if options.leaf_penalty or driver.stopped:
            raise
        return None


def widened(
    solution: Solution, task: Task, budget: Budget, options: Options, draws: Indices, driver: Driver
) -> Solution:
    """A solution among the default candidates as one about all thresholds, and no worse than with a lower cap.

    Fewer calls get more candidates, so their plan may be the better one.
    """
    if budget.objective == "success":
        for calls in reversed(range(1, min(_DEEPEST_THINNING, solution.caps.calls))):
            if solution.success < task.reachable and not driver.should_stop():
                with suppress(SetupStopped, InputError):
                    fewer = replace(budget, calls=calls)
                    found = over_candidates(task, fewer, options, draws, driver).solve(fewer)
                    if found.success > solution.success:
                        solution = replace(found, caps=solution.caps)
    return for_every_threshold(solution, task, budget)


def _needs_all_thresholds(task: Task, budget: Budget, options: Options) -> bool:
    kinds = task.kinds.values()
    if "numeric" not in kinds or "noisy" in kinds or options.thresholds is not None or task.passes is not None:
        return False
    if options.is_cascade(task):  # A cascade's table holds every cell, so it fills up with far fewer thresholds.
        return budget.objective == "success"
    calls = tightest(budget.calls, budget.total, _DEEPEST_THINNING)
    return has_many_thresholds(task, calls, _FEW_FOR_A_SOURCE if calls > 2 else 0)
