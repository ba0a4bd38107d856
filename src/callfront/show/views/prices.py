"""The view of a price: the curve of cost against success, and the policy at its end."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from callfront.report.price import counts_calls, held_out_lines
from callfront.report.text import counted
from callfront.show.cascades import cascade_figure
from callfront.show.cells import between, number, sentence
from callfront.show.marks import BLUE, GREEN, GREY, frame, legend, line
from callfront.show.outline import policy_table
from callfront.show.tree import tree_figure
from callfront.show.view import Figure, Table, View, search_status

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from callfront.tables.price.results import Price

_OWN_ROWS = "Success is measured on the table's own rows; --folds K adds it on others."


def price_view(result: "Price") -> View:
    calls = counts_calls(result)
    quantity = "expected calls" if calls else "expected cost"
    least = number(result.expected_cost) if result.status == "optimal" else between(result.lower, result.upper)
    cost = f"{least} expected calls" if calls else f"an expected cost of {least}"
    worlds = getattr(result._problem, "worlds", None)
    tree = tree_figure(result.policy, worlds, f"The plan for success {number(result.success)}")
    sources = "designed yes/no sources" if result.designed else "the task's own sources"
    cap = "" if result.calls is None else f", and at most {counted(result.calls, 'call')}"
    bounds = f"the least {quantity} at success {number(result.success)} is {between(result.lower, result.upper)}"
    if result.reachable is None:
        bounds += "; a higher success may be reachable"
    goal = f"Success {number(result.success)}"
    if result.budget is not None:
        found = "" if result.status == "optimal" else " found"
        goal += f", the highest{found} on a budget of {number(result.budget)},"
    if result.singles:
        figures = [cascade_figure(result), tree]
    else:
        figures = [_curve_figure(result, quantity), tree] if result.curve else [tree]
    return View(
        answer=f"{goal} within {counted(result.verifications, 'verification')} takes {cost}.",
        status=search_status(result, bounds),
        figures=figures,
        tables=[_curve_table(result), *_marked_tables(result), policy_table(result.policy, worlds)],
        notes=[
            f"The policy is {result.order}, with {sources}{cap}.",
            *held_out_lines(result),
            *([_OWN_ROWS] if result.held_out is None and result.singles else []),
            *map(sentence, result.notes),
        ],
    )


def _curve_table(result: "Price") -> Table:
    fields = ["success", "expected_calls", "expected_verifications"]
    if not counts_calls(result):
        fields.append("expected_cost")
    if result.status != "optimal":
        fields += ["lower", "upper"]
    if result.information_bound is not None:
        fields += ["bits", "information_bound"]
    title = "The corners of the curve" if result.curve else "The price"
    points: Sequence[Any] = result.curve or [result]
    table = Table.of_fields("price", title, points, *fields)
    if result.held_out is None:
        return table
    more = ("held-out success", "lower success (95%)", "upper success (95%)", "held-out cost")
    rows = (
        (*row, *((held.success, *held.success_interval, held.expected_cost) if held else [None] * len(more)))
        for row, held in zip(table.rows(), (point.held_out for point in points), strict=True)
    )
    return Table.of("price", title, (*table.header, *more), rows)


def _marked_tables(result: "Price") -> list[Table]:
    marked = [(one.responses[0], one) for one in result.singles]
    marked += [("cheapest first", result.cheapest_first)] if result.cheapest_first else []
    rows = [(name, one.success, one.expected_cost) for name, one in marked]
    return [Table.of("simple", "Simple policies", ("policy", "success", "expected cost"), rows)] if rows else []


def _curve_figure(result: "Price", quantity: str) -> Figure:
    corners: Any = result.curve

    def draw(ax: "Axes") -> None:
        successes, costs, lows, bounds = (
            [getattr(point, name) for point in corners]
            for name in ("success", "expected_cost", "lower", "information_bound")
        )
        line(ax, successes, costs, BLUE, "best policy" if result.status == "optimal" else "best found: upper bound")
        if result.status != "optimal":
            ax.vlines(successes, lows, costs, color=BLUE, alpha=0.3, linewidth=1)
            line(ax, successes, lows, BLUE, "lower bound", marker="^", linestyle="")
        if result.held_out is not None:
            held = [point.held_out for point in corners if point.held_out is not None]
            xs, ys = [one.success for one in held], [one.expected_cost for one in held]
            line(ax, xs, ys, GREEN, "on rows held out", marker="s", linestyle="")
        if counts_calls(result) and result.information_bound is not None:
            line(ax, successes, bounds, GREY, "information bound", marker="_", markersize=9, mew=1.6, linestyle="")
        frame(ax, "success", quantity)
        legend(ax)

    return Figure("price", "What each success costs. Between two corners, toss a coin.", draw)
