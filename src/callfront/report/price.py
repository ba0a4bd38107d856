"""A price as text."""

from collections.abc import Sequence
from operator import attrgetter
from typing import TYPE_CHECKING, Any

from callfront.report.task_plan import threshold_lines
from callfront.report.text import counted, listed, more, note_lines, paragraphs, share, shown, span, status_line, table
from callfront.report.tree import tree_lines

if TYPE_CHECKING:
    from callfront.tables.audit.auditing import Audit
    from callfront.tables.price.graphs import GraphEntropy
    from callfront.tables.price.results import Price

_MOST_CORNERS, _MOST_CASCADES = 100, 24
_MOST_NAMES = 6


def describe_price(result: "Price", worlds: Sequence[Any] | None) -> str:
    least = "fewest expected calls are" if counts_calls(result) else "least expected cost is"
    bounds = f"at success {result.success:.6g} the {least} between {result.lower:.6g} and {result.upper:.6g}"
    if result.curve and len(result.curve) > 1:
        bounds = "the best curve lies under this one, and at each corner over its lower bound"
    if result.reachable is None:
        bounds += "; a higher success may be reachable"
    parts = [_curve(result)] if result.curve else [tree_lines(result.policy, worlds), _point(result)]
    parts += [_marks(result), held_out_lines(result), threshold_lines(result.thresholds)]
    return paragraphs([_setting(result)], *parts, note_lines(result.notes), [status_line(result, bounds)])


def describe_graph(result: "GraphEntropy") -> str:
    rows = [(name, share(bits)) for name, bits in graph_rows(result)]
    return paragraphs(table(("", "bits"), rows, left=[0, 1]), [f"Colours of the vertices: {listed(result.colouring)}."])


def graph_rows(result: "GraphEntropy") -> list[tuple[str, float]]:
    return [
        ("graph entropy", result.graph_entropy),
        ("chromatic entropy", result.chromatic_entropy),
        ("fewest expected yes/no calls", result.expected_calls),
        ("bound on the chromatic entropy", result.chromatic_bound),
    ]


def expectations(result: "Price | Audit") -> str:
    calls, verifications = share(result.expected_calls), share(result.expected_verifications)
    return f"Expected calls: {calls}. Expected verifications: {verifications}."


def _setting(result: "Price") -> str:
    sources = "designed yes/no sources" if result.designed else "the task's own sources"
    cap = "" if result.calls is None else f"{counted(result.calls, 'call')} and "
    budget = "" if result.budget is None else f", on a budget of {share(result.budget)}"
    return f"With {sources}, {result.order}, at most {cap}{counted(result.verifications, 'verification')}{budget}:"


def _point(result: "Price") -> list[str]:
    cost = "" if counts_calls(result) else f" Expected cost: {share(result.expected_cost)}."
    lines = [f"Success: {share(result.success)}.{cost}", expectations(result)]
    if result.information_bound is None:
        return lines
    bits = (
        "" if result.bits is None else f": {share(result.bits)} bits, from sources of at most {result.replies} replies"
    )
    return [*lines, f"The information bound is {share(result.information_bound)} calls{bits}."]


def counts_calls(result: "Price") -> bool:
    return result.costs.counts_calls and not result.singles


def _curve(result: "Price") -> list[str]:
    columns = {"success": "success", "expected calls": "expected_calls"}
    if result.information_bound is not None:
        columns["information bound"] = "information_bound"
    if not counts_calls(result):
        columns |= {"expected verifications": "expected_verifications", "expected cost": "expected_cost"}
    if result.status != "optimal":
        columns["lower bound"] = "lower"
    if result.held_out is not None:
        columns |= {
            "held out": "held_out.success",
            "at the calls" if counts_calls(result) else "at the cost": "held_out.expected_cost",
        }
    curve = result.curve or ()
    most = min(len(curve), _MOST_CASCADES if result.singles else _MOST_CORNERS)
    points = [curve[place * (len(curve) - 1) // max(1, most - 1)] for place in range(most)]
    rows = [[_figure(attrgetter(name)(point)) for name in columns.values()] for point in points]
    some = [f"These are {most} of {len(curve):,} corners; --json has all."] if most < len(curve) else []
    return [*table(list(columns), rows), *some, "Between two corners, toss a coin."]


def _figure(value: float) -> str:
    """A price in dollars may be a millionth."""
    return f"{value:.6f}" if value == 0 or 1e-3 <= value < 1e9 else f"{value:.3e}"


def _marks(result: "Price") -> list[str]:
    if result.cheapest_first is None:
        return []
    marks = sorted(result.singles, key=lambda mark: mark.expected_cost)[:_MOST_CASCADES]
    names = [f"{mark.responses[0]} alone" for mark in marks]
    if len(result.cheapest_first.responses) > 1:
        marks.append(result.cheapest_first)
        names.append(f"cheapest first: {listed(result.cheapest_first.responses, _MOST_NAMES)}")
    header = ["without a search", "success", "expected cost"]
    rows = [[name, share(mark.success), share(mark.expected_cost)] for name, mark in zip(names, marks, strict=True)]
    if result.curve:
        header.append("the curve's cost")
        for row, mark in zip(rows, marks, strict=True):
            row.append(share(result.at(mark.success) if mark.success <= result.success + 1e-12 else None))
    return table(header, rows, left=range(4)) + more(len(result.singles), "response", _MOST_CASCADES)


def held_out_lines(result: "Price") -> list[str]:
    if (figures := result.held_out) is None:
        return []
    where = " at the last corner" if result.curve else ""
    spent = "expected calls" if counts_calls(result) else "expected cost"
    lines = [
        f"Held out{where}, in {figures.folds} folds: success {figures.success:.4g} (95% interval "
        f"{span(figures.success_interval)}), {spent} {figures.expected_cost:.4g} ({span(figures.cost_interval)})."
    ]
    if (simpler := result.simpler) is not None:
        lines.append(
            f"A simpler policy does as well within the error: {shown(simpler.name)} has success "
            f"{simpler.success:.4g} at {spent} {simpler.expected_cost:.4g}."
        )
    return lines
