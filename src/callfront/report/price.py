"""A price as text."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from callfront.report.task_plan import more, paragraphs, share, threshold_lines
from callfront.report.text import counted, listed, status_line, table
from callfront.report.tree import tree_lines

if TYPE_CHECKING:
    from callfront.tables.audit.auditing import Audit
    from callfront.tables.price.graphs import GraphEntropy
    from callfront.tables.price.results import Price

_MOST_CORNERS = 100


def describe_price(result: "Price", worlds: Sequence[Any] | None) -> str:
    least = "fewest expected calls are" if result.costs.counts_calls else "least expected cost is"
    bounds = f"at success {result.success:.6g} the {least} between {result.lower:.6g} and {result.upper:.6g}"
    if result.curve and len(result.curve) > 1:
        bounds = "the best curve lies under this one, and at each corner over its lower bound"
    if result.reachable is None:
        bounds += "; a higher success may be reachable"
    parts = [_curve(result)] if result.curve else [tree_lines(result.policy, worlds), _point(result)]
    return paragraphs([_setting(result)], *parts, threshold_lines(result.thresholds), [status_line(result, bounds)])


def describe_graph(result: "GraphEntropy") -> str:
    rows = [
        ("graph entropy", share(result.graph_entropy)),
        ("chromatic entropy", share(result.chromatic_entropy)),
        ("fewest expected yes/no calls", share(result.expected_calls)),
        ("bound on the chromatic entropy", share(result.chromatic_bound)),
    ]
    return paragraphs(table(("", "bits"), rows, left=[0, 1]), [f"Colours of the vertices: {listed(result.colouring)}."])


def expectations(result: "Price | Audit") -> str:
    calls, verifications = share(result.expected_calls), share(result.expected_verifications)
    return f"Expected calls: {calls}. Expected verifications: {verifications}."


def _setting(result: "Price") -> str:
    sources = "designed yes/no sources" if result.designed else "the task's own sources"
    cap = "" if result.calls is None else f"{counted(result.calls, 'call')} and "
    return f"With {sources}, {result.order}, at most {cap}{counted(result.verifications, 'verification')}:"


def _point(result: "Price") -> list[str]:
    cost = "" if result.costs.counts_calls else f" Expected cost: {share(result.expected_cost)}."
    bits = (
        "" if result.bits is None else f": {share(result.bits)} bits, from sources of at most {result.replies} replies"
    )
    return [
        f"Success: {share(result.success)}.{cost}",
        expectations(result),
        f"The information bound is {share(result.information_bound)} calls{bits}.",
    ]


def _curve(result: "Price") -> list[str]:
    columns = {"success": "success", "expected calls": "expected_calls", "information bound": "information_bound"}
    if not result.costs.counts_calls:
        columns |= {"expected verifications": "expected_verifications", "expected cost": "expected_cost"}
    if result.status != "optimal":
        columns["lower bound"] = "lower"
    curve = result.curve or ()
    shown = curve if len(curve) <= _MOST_CORNERS else (*curve[: _MOST_CORNERS - 1], curve[-1])
    rows = [[f"{getattr(point, name):.6f}" for name in columns.values()] for point in shown]
    return [
        *table(list(columns), rows),
        *more(len(curve), "corner", _MOST_CORNERS),
        "Between two corners, toss a coin.",
    ]
