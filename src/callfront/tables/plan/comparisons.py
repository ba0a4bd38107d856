"""The simpler plans and other details that a result shows beside the best plan, as fields of `TaskPlan`."""

from typing import TYPE_CHECKING, Any

from callfront.tables.candidates import id_notes, thresholds_of
from callfront.tables.cascades.planning import CascadePlanner
from callfront.tables.goals import Caps, Options
from callfront.tables.plan.listing import ListPlanner
from callfront.tables.results import Greedy, Listed
from callfront.tables.stopping import SetupStopped

if TYPE_CHECKING:
    from callfront.tables.trees.planner import TreePlanner


def comparisons(planner: "ListPlanner | TreePlanner | CascadePlanner", caps: Caps, options: Options) -> dict[str, Any]:
    """Those that a stop leaves unproved are None."""
    if isinstance(planner, ListPlanner):
        found = planner.coverage(caps)
        return {
            "no_sources": planner.listed(found.best, found.weight) if found.weight == found.upper else None,
            "greedy_list": planner.listed(found.greedy, found.greedy_weight) if found.greedy else None,
        }
    if isinstance(planner, CascadePlanner):
        fields = {"no_sources": _without_calls(planner, caps)}
    else:
        fields = _beside_a_tree(planner, caps, options.thorough)
    thresholds = thresholds_of(planner.task, planner.tests, narrowed=options.thresholds is not None)
    return {**fields, "thresholds": thresholds, "notes": id_notes(planner.task)}


def _without_calls(planner: CascadePlanner, caps: Caps) -> Listed | None:
    try:
        found = planner.highest_success(caps._replace(calls=0))
    except SetupStopped:
        return None
    return Listed(success=found.success, responses=tuple(found.policy.route({}))) if found.proved else None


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
