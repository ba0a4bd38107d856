"""The view of a price: the curve of cost against success, and the policy at its end."""

from typing import TYPE_CHECKING, Any

from callfront.pictures.cells import between, number
from callfront.pictures.marks import BLUE, GREY, frame, legend, line
from callfront.pictures.outline import policy_table
from callfront.pictures.tree import tree_figure
from callfront.pictures.view import Figure, Table, View, search_status
from callfront.report.text import counted

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from callfront.tables.price.results import Price


def price_view(result: "Price") -> View:
    quantity = "expected calls" if result.costs.counts_calls else "expected cost"
    least = number(result.expected_cost) if result.status == "optimal" else between(result.lower, result.upper)
    cost = f"{least} expected calls" if result.costs.counts_calls else f"an expected cost of {least}"
    worlds = getattr(result._problem, "worlds", None)
    tree = tree_figure(result.policy, worlds)
    sources = "designed yes/no sources" if result.designed else "the task's own sources"
    cap = "" if result.calls is None else f", and at most {counted(result.calls, 'call')}"
    bounds = f"the least {quantity} at success {number(result.success)} is {between(result.lower, result.upper)}"
    return View(
        answer=f"Success {number(result.success)} within {counted(result.verifications, 'verification')} takes {cost}.",
        status=search_status(result, bounds + "; a higher success may be reachable" * (result.reachable is None)),
        figures=[_curve_figure(result, quantity), tree] if result.curve else [tree],
        tables=[_curve_table(result), policy_table(result.policy, worlds)],
        notes=[f"The policy is {result.order}, with {sources}{cap}."],
    )


def _curve_table(result: "Price") -> Table:
    fields = ["success", "expected_calls", "expected_verifications"]
    fields += ["expected_cost"] * (not result.costs.counts_calls) + ["lower", "upper"] * (result.status != "optimal")
    title = "The corners of the curve" if result.curve else "The price"
    return Table.of_fields("price", title, result.curve or [result], *fields, "bits", "information_bound")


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
        if result.costs.counts_calls:
            line(ax, successes, bounds, GREY, "information bound", marker="_", markersize=9, mew=1.6, linestyle="")
        frame(ax, "success", quantity)
        legend(ax)

    return Figure("price", "What each success costs. Between two corners, toss a coin.", draw)
