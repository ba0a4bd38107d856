"""The simpler plans and other details that a result shows beside the best plan, as fields of `TaskPlan`."""

from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Any, cast

from callfront.core.budget import Budget
from callfront.core.errors import InputError
from callfront.tables.candidates import id_notes, tests_of, thresholds_of
from callfront.tables.cascades.planning import CascadePlanner
from callfront.tables.goals import Caps, Options, Solution
from callfront.tables.plan.listing import ListPlanner
from callfront.tables.results import Greedy, Listed
from callfront.tables.stopping import SetupStopped

if TYPE_CHECKING:
    from callfront.tables.thresholds.planner import ThresholdPlanner
    from callfront.tables.trees.planner import TreePlanner


def comparisons(
    planner: "ListPlanner | TreePlanner | CascadePlanner | ThresholdPlanner",
    solution: Solution,
    options: Options,
    thinned: bool,
) -> dict[str, Any]:
    """Those that a stop leaves unproved are None. `thinned` says that the planner lacks thresholds that it may use."""
    caps, tests = solution.caps, getattr(planner, "tests", [])
    if isinstance(planner, ListPlanner):
        found = planner.coverage(caps)
        return {
            "no_sources": planner.listed(found.best, found.weight) if found.weight == found.upper else None,
            "greedy_list": planner.listed(found.greedy, found.greedy_weight) if found.greedy else None,
        }
    if isinstance(planner, CascadePlanner):
        fields: dict[str, Any] = {"no_sources": _without_calls(planner, caps)}
    elif hasattr(planner, "layout"):  # A `TreePlanner`. Importing that class would load Numba.
        fields = _beside_a_tree(cast("TreePlanner", planner), caps, options.thorough)
        if thinned and fields["fixed"].success < planner.task.reachable:
            fields["fixed"] = replace(fields["fixed"], status="bounded")
    else:
        fields = _over_all_thresholds(planner, solution, options)
        tests = planner.rows.candidates
    if options.thresholds is None:
        tests = [*tests, *tests_of(planner.task, solution.policy)]
    thresholds = thresholds_of(planner.task, tests, narrowed=options.thresholds is not None)
    return {**fields, "thresholds": thresholds, "notes": id_notes(planner.task)}


def _without_calls(planner: CascadePlanner, caps: Caps) -> Listed | None:
    try:
        found = planner.highest_success(caps._replace(calls=0))
    except SetupStopped:
        return None
    return Listed(success=found.success, responses=tuple(found.policy.route({}))) if found.proved else None


def _over_all_thresholds(planner: "ThresholdPlanner", solution: Solution, options: Options) -> dict[str, Any]:
    from callfront.tables.thresholds.fixed import fixed_subset, source_values  # Deferred: these load Numba.
    from callfront.tables.trees.planner import TreePlanner

    task, caps, driver = planner.task, solution.caps, planner.driver
    try:
        deepening = planner.deepening(caps)
    except SetupStopped:
        return {}
    leaf = deepening.grower.leaf
    responses = tuple(task.responses[response] for response in leaf.tree.listed)
    fields: dict[str, Any] = {"no_sources": Listed(success=planner.success(leaf.loss), responses=responses)}
    if options.is_cascade(task) or options.leaf_penalty:
        return fields
    greedy, whole = deepening.greedy(caps.calls)
    fixed = fixed_subset(deepening.grower, caps.calls, deepening.known_floor(caps.calls), driver)
    if options.thorough and fixed.status != "optimal":
        with suppress(SetupStopped, InputError):  # The error says that a test for every threshold is too many.
            budget = Budget(objective="success", **caps._asdict())
            tried = _beside_a_tree(TreePlanner(task, budget, len(task), options.memory, driver), caps, True)["fixed"]
            fixed = tried if tried.status == "optimal" or tried.success > fixed.success else fixed
    return fields | {
        "greedy": Greedy(success=planner.success(greedy.loss)) if whole else None,
        "source_values": source_values(deepening.grower),
        "fixed": fixed,
    }


def _beside_a_tree(planner: "TreePlanner", caps: Caps, thorough: bool) -> dict[str, Any]:
    from callfront.tables.trees.fixed import fixed_subset, source_values  # Deferred: it loads Numba.

    solver, layout = planner.solver, planner.layout
    greedy = planner.greedy(caps)
    solver.set_caps(caps.verifications, caps.total)
    listed, no_calls = solver.node_list(0, solver.list_size(0))
    best_list: Listed | None = Listed(success=layout.success(no_calls), responses=tuple(map(planner.response, listed)))
    if planner.driver.stopped and layout.overlapping and solver.list_size(0) > 1:
        best_list = None  # The stop may have ended its search.
    upper_bound = planner.upper_bound(caps)
    return {
        "no_sources": best_list,
        "greedy": None if greedy.cut_short else Greedy(success=layout.success(greedy.value)),
        "source_values": source_values(planner, caps, no_calls),
        "fixed": fixed_subset(planner, caps, no_calls, upper_bound, thorough),
    }
