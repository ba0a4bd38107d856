"""The view of a price: the curve of cost against success, and the policy at its end."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from callfront.core.numbers import counted
from callfront.policies.tree import TreePolicy
from callfront.show.cascades import cascade_figure
from callfront.show.cells import Estimate, between, down, listed, note, number
from callfront.show.marks import BLUE, GREEN, GREY, frame, legend, line
from callfront.show.outline import policy_table
from callfront.show.tree import tree_figure
from callfront.show.view import Figure, Row, Table, View, search_status
from callfront.show.views.bank_policies import stages_table
from callfront.show.views.plans import threshold_notes, threshold_tables
from callfront.show.views.sentences import expectations
from callfront.tables.held_out import Units
from callfront.tables.task import Task

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from callfront.tables.price.results import Price

_OWN_ROWS = "Success is measured on the table's own rows; --folds K adds it on others."


def price_view(result: "Price") -> View:
    quantity = "expected calls" if _counts_calls(result) else "expected cost"
    worlds = getattr(result._problem, "worlds", None)
    if isinstance(result.policy, TreePolicy):
        tree = tree_figure(result.policy, worlds, f"The plan for success {number(result.success)}")
        if result.singles:
            figures = [cascade_figure(result), tree]
        else:
            figures = [_curve_figure(result, quantity), tree] if result.curve else [tree]
        plan = policy_table(result.policy, worlds, printed=not result.curve)
    else:
        figures, plan = [_curve_figure(result, quantity)], stages_table(result.policy, printed=not result.curve)
    least = "fewest expected calls are" if _counts_calls(result) else "least expected cost is"
    bounds = f"at success {number(result.success)} the {least} {between(result.lower, result.upper)}"
    if result.curve and len(result.curve) > 1:
        bounds += ", and each other corner lies between its bounds"
    if result.reachable is None:
        bounds += "; a higher success may be reachable"
    answer, *summary = _sentences(result)
    notes = [*map(note, result.notes), *threshold_notes(result.thresholds)]
    if result.held_out is None and result.singles:
        notes.append(_OWN_ROWS)
    return View(
        answer=answer,
        summary=summary,
        status=search_status(result, bounds),
        figures=figures,
        tables=[_curve_table(result), plan, *_simple_tables(result), *threshold_tables(result.thresholds)],
        notes=notes,
    )


def _counts_calls(result: "Price") -> bool:
    return result.costs.counts_calls and not result.singles


def _sentences(result: "Price") -> list[str]:
    """The headline, which has the held-out figures if there are any, and the sentences under it."""

    def cost(amount: object) -> str:
        if not _counts_calls(result):
            return f"an expected cost of {amount}"
        return "1 expected call" if amount == "1" else f"{amount} expected calls"

    goal = number(result.success)
    if result.budget is not None:
        found = "" if result.status == "optimal" else " found"
        goal += f", the highest{found} on a budget of {number(result.budget)},"
    least = number(result.expected_cost) if result.status == "optimal" else between(result.lower, result.upper)
    own = f"{goal} takes {cost(least)}."
    lines = [f"Success {own}"]
    if isinstance(result._problem, Task) and Units(result._problem).sampled:
        lines = [f"On the table's own rows, success {own}"]
    if (held := result.held_out) is not None:
        success = Estimate(held.success, held.success_interval, percent=True)
        spent = Estimate(held.expected_cost, held.cost_interval)
        lines = [
            f"Success {success} at {cost(spent)}, on held-out rows.",
            f"Held out in {held.folds} folds, with 95% intervals. On the table's own rows, success {own}",
        ]
        if (simpler := result.simpler) is not None:
            lines.append(
                f"A simpler policy does as well within the error: {simpler.name} has success "
                f"{success.alike(simpler.success)} at {cost(spent.alike(simpler.expected_cost))}."
            )
    if result.curve and len(result.curve) > 1:
        lines.append("That is the end of the curve below. Between two of its corners, toss a coin.")
    elif not result.curve:
        verifications = f"Expected verifications: {number(result.expected_verifications)}."
        lines.append(verifications if _counts_calls(result) else expectations(result))
        if result.information_bound is not None:
            replies = f"from sources of at most {result.replies} replies"
            bits = "" if result.bits is None else f": {down(result.bits)} bits, {replies}"
            lines.append(f"The information bound is {down(result.information_bound)} calls{bits}.")
    sources = "designed yes/no sources" if result.designed else "the task's own sources"
    calls = "" if result.calls is None else f"{counted(result.calls, 'call')} and "
    caps = f"at most {calls}{counted(result.verifications, 'verification')}"
    return [*lines, f"The policy is {result.order}, with {sources} and {caps}."]


def _curve_table(result: "Price") -> Table:
    fields = ["success", "expected_calls", "expected_verifications"]
    if not _counts_calls(result):
        fields.append("expected_cost")
    if result.status != "optimal":
        fields += ["lower", "upper"]
    if result.information_bound is not None:
        fields += ["bits", "information_bound"]
    title = "The corners of the curve" if result.curve else "The price"
    points: Sequence[Any] = result.curve or [result]
    interval = ("lower success (95%)", "upper success (95%)")
    more = () if result.held_out is None else ("held-out success", *interval, "held-out cost")

    def row(point: Any) -> Row:
        cells = [getattr(point, field) for field in fields]
        if (held := point.held_out) is None or not more:
            return cells + [None] * len(more)
        success = Estimate(held.success, held.success_interval, percent=True)
        return [*cells, success, *held.success_interval, Estimate(held.expected_cost, held.cost_interval)]

    header = (*(field.replace("_", " ") for field in fields), *more)
    table = Table("price", title, header, lambda: map(row, points), len(points), csv_only=interval)
    # The terminal is narrow, and with held-out columns it has no room for the parts of the cost.
    minor = ["bits", "upper"]
    if _counts_calls(result) or more:
        minor.append("expected verifications")
    if more and not _counts_calls(result):
        minor.append("expected calls")
    return table.sampled(without=minor) if result.curve else table


def _simple_tables(result: "Price") -> list[Table]:
    simple = [(one.responses[0], one) for one in result.singles]
    notes = []
    if (first := result.cheapest_first) is not None:
        simple.append(("cheapest first", first))
        notes.append(f"Cheapest first tries {listed(first.responses, 6)}.")
    if not simple:
        return []
    header = ["policy", "success", "expected cost"]
    rows = [[name, one.success, one.expected_cost] for name, one in simple]
    if result.curve:
        header.append("the curve's cost")
        for row in rows:
            row.append(result.at(row[1]) if row[1] <= result.success + 1e-12 else None)
    table = Table.of("simple", "Each response alone, and the cheapest first", header, rows, notes=notes)
    singles = len(result.singles)
    return [table.printed(rows=lambda: sorted(rows[:singles], key=lambda row: row[2])[:12] + rows[singles:])]


def _curve_figure(result: "Price", quantity: str) -> Figure:
    corners: Any = result.curve or [result]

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
            line(ax, xs, ys, GREEN, "on held-out rows", marker="s", linestyle="")
        if _counts_calls(result) and result.information_bound is not None:
            line(ax, successes, bounds, GREY, "information bound", marker="_", markersize=9, mew=1.6, linestyle="")
        frame(ax, "success", quantity)
        legend(ax)

    return Figure("price", "What each success costs. Between two corners, toss a coin.", draw)
