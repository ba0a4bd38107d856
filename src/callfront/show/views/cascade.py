"""The view of a cascade for new problems."""

import math
from itertools import groupby
from typing import TYPE_CHECKING

from callfront.core.numbers import counted
from callfront.policies.cascade import Attempt, CascadePolicy
from callfront.policies.tree import TreePolicy
from callfront.show.cascades import cost_axis, name_singles
from callfront.show.cells import Estimate, listed, note, number
from callfront.show.marks import BLUE, GREY, ORANGE, frame, legend, line
from callfront.show.outline import policy_table
from callfront.show.view import USUAL_SIZE, Figure, Table, View, finish_status

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from callfront.selection.cascade.results import Cascade, Expected

_MOST_LISTS = 6  # In the terminal, of each side of the coin.


def cascade_view(result: "Cascade") -> View:
    success, cost = _estimates(result)
    features = f"It reads {listed(result.features, 8)}." if result.features else "It reads no features."
    summary = [
        f"Estimated from {counted(result.problems, 'problem')} in {result.folds} held-out folds, with 95% intervals.",
        _goal_sentence(result),
        f"Chosen: {result.method}. {features}",
    ]
    single, first = result.best_single, result.cheapest_first
    own = next(one for one in result.singles if one.models == single.models)
    # Each fold picks its own best model, so the figures are one model's only if all folds agree.
    agreed = math.isclose(own.success, single.success) and math.isclose(own.expected_cost, single.expected_cost)
    compared = [
        ("this policy", result.success, result.expected_cost),
        (
            f"best single model: {single.models[0] if agreed else 'varies by fold'}",
            single.success,
            single.expected_cost,
        ),
        (f"cheapest first, up to {counted(len(first.models), 'model')}", first.success, first.expected_cost),
    ]
    trials = [(one.method, one.success, one.expected_cost) for one in result.candidates]
    singles = [(one.models[0], one.success, one.expected_cost) for one in result.singles]
    columns = ("success", "expected cost")
    tables = [
        *([_curve_table(result)] if result.curve else []),
        Table.of("comparison", "Beside the usual choices", ("policy", *columns), compared).printed(
            places=_places(cost)
        ),
        _policy_table(result),
        Table.of("candidates", "Each candidate, held out", ("method", *columns), trials),
        Table.of("models", "Each model alone", ("model", *columns), singles),
    ]
    return View(
        answer=f"Success {success} at a cost of {cost} a problem, on new problems.",
        summary=summary,
        status=finish_status(result.stopped, "the choice is among the candidates that were tried by then"),
        figures=[Figure("cascade", "What each success costs.", lambda ax: _draw(ax, result), (USUAL_SIZE[0], 4.0))],
        tables=tables,
        notes=list(map(note, result.notes)),
    )


def _estimates(point: "Expected") -> tuple[Estimate, Estimate]:
    return (
        Estimate(point.success, point.success_interval, percent=True),
        Estimate(point.expected_cost, point.cost_interval),
    )


def _places(cost: Estimate) -> int | None:
    """Decimal places for a table of successes and costs; None where the costs are too small for few."""
    return 3 if cost.value >= 0.02 else None


def _goal_sentence(result: "Cascade") -> str:
    if result.curve:
        sure = "" if result.confidence is None else f", with confidence {number(result.confidence)},"
        highest = int(result.highest * 1000 + 1e-9) / 1000  # Rounded down.
        return f"That is the end of the curve below. The highest goal that the log supports{sure} is {highest:g}."
    goal = f"budget of {number(result.budget)}" if result.goal is None else f"goal of {number(result.goal, figures=4)}"
    if result.confidence is None:
        return f"The {goal} is kept on average; --confidence 0.9 adds a margin for this log's sampling error."
    return (
        f"The {goal} holds with confidence {number(result.confidence)}, by a bound from the folds, which is no proof."
    )


def _curve_table(result: "Cascade") -> Table:
    header = ("success", "expected cost", "method", "success low", "success high", "cost low", "cost high")
    rows = [(*_estimates(one), one.method, *one.success_interval, *one.cost_interval) for one in result.curve]
    return Table.of("curve", "The curve", header, rows, csv_only=header[3:]).printed()


def _policy_table(result: "Cascade") -> Table:
    if isinstance(policy := result.policy, TreePolicy):
        return policy_table(policy, printed=not result.curve)
    assert isinstance(policy, CascadePolicy)
    rows = [
        (side, branch.chance, index, place, *attempt)
        for side, branch in enumerate(policy.branches, 1)
        for index, own in enumerate(branch.lists, 1)
        for place, attempt in enumerate(own, 1)
    ]
    header = ("branch", "chance", "list", "attempt", "model", "threshold")
    return Table.of("plan", "The policy's lists", header, rows).printed(not result.curve, lines=lambda: _lines(policy))


def _lines(policy: CascadePolicy) -> list[str]:
    lines = ["toss a coin"] if len(policy.branches) > 1 else []
    for branch in policy.branches:
        fork, trunk = ("└─ ", "   ") if branch is policy.branches[-1] else ("├─ ", "│  ")
        head, indent = (f"{fork}{branch.chance:.6g}: ", trunk) if len(policy.branches) > 1 else ("", "")
        if len(branch.lists) == 1:
            lines.append(head + _in_words(branch.lists[0]))
            continue
        lines.append(f"{head}the forest picks one of {len(branch.lists)} lists")
        lines += [f"{indent}  {_in_words(own)}" for own in branch.lists[:_MOST_LISTS]]
        if len(branch.lists) > _MOST_LISTS:
            lines.append(f"{indent}  ... and so on; --csv FILE --csv-table plan writes all.")
    return lines


def _in_words(attempts: tuple[Attempt, ...]) -> str:
    checked = []
    for (model, threshold), run in groupby(attempts[:-1]):
        times = f" ×{count}" if (count := len(list(run))) > 1 else ""
        checked.append(f"{model}{times}" + ("" if threshold is None else f" (stop at {number(threshold)} or more)"))
    return (f"verify {listed(checked, 12)}; else " if checked else "") + f"answer {attempts[-1].model}"


def _draw(ax: "Axes", result: "Cascade") -> str:
    points = result.curve or (result,)
    costs, successes = [one.expected_cost for one in points], [one.success for one in points]
    cost_axis(ax, [*costs, *(one.expected_cost for one in (*result.singles, *result.cheapest_first_curve))])
    ax.vlines(costs, *zip(*(one.success_interval for one in points), strict=True), color=BLUE, alpha=0.45, linewidth=1)
    line(ax, costs, successes, BLUE, "on new problems", markersize=3.5 if result.curve else 7)
    for marked, colour, name, style in (
        (result.cheapest_first_curve, ORANGE, "cheapest first", {"marker": "D", "markersize": 3.5, "linestyle": "--"}),
        (result.singles, GREY, "one model alone", {"linestyle": ""}),
    ):
        line(ax, [one.expected_cost for one in marked], [one.success for one in marked], colour, name, **style)
    frame(ax, "expected cost", "success")
    legend(ax)
    return "Vertical lines are 95% intervals. " + name_singles(
        ax, result.singles, [one.models[0] for one in result.singles]
    )
