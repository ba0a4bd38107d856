"""The view of the information frontier, with the price of the same success in yes/no calls."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

import callfront as cf
from callfront.core.information import binary_entropy
from callfront.report.text import counted
from callfront.show.cells import between, names, number
from callfront.show.marks import BLUE, GREY, INK, ORANGE, RED, band, frame, legend, line
from callfront.show.view import Figure, Row, Table, View, search_status
from callfront.tables.frontier.channel import InclusionChannel, ListChannel
from callfront.tables.frontier.result import Frontier
from callfront.tables.task import Task

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# What a figure adds to the result is computed for tasks on which that takes a moment, and dropped if it does not.
_MOST_PRICED, _MOST_ANSWERS, _MOST_CELLS, _MOST_LISTED = 12, 2_000_000, 20_000, 4
_PRICE_SECONDS, _CURVE_SECONDS = 30.0, 3.0  # The first allows for compiling what the frontier itself did not need.


def frontier_view(result: Frontier) -> View:
    notes = ["The bits price an ideal source, not the task's own."]
    if result.unaided is not None:
        notes.append(f"Without a source, success is {number(result.unaided)}: {names(result.best_list, 12)}.")
    if result.unsolved:
        notes.append(
            f"No response solves {counted(result.unsolved, 'row')}, so success stops at {number(result.reachable)}."
        )
    if result.sample is not None:
        notes.append(f"The sampled list: {names(result.sample)}.")
    points = result.curve or (result,)
    checks = counted(result.verifications, "verification")
    return View(
        answer=_answer(result, checks),
        status=search_status(result, _bounds(result)),
        figures=[Figure("frontier", f"What each success costs with {checks}.", lambda ax: _draw(ax, result))],
        tables=[
            Table.of(
                "frontier",
                "The least information",
                ("success", "bits", "lower", "upper"),
                ((p.success, p.bits if p.upper - p.lower <= result.gap else None, p.lower, p.upper) for p in points),
            ),
            _channel_table(result),
        ],
        notes=notes,
    )


def _answer(result: Frontier, checks: str) -> str:
    proved, success = result.status == "optimal", number(result.success)
    if result.success_upper is not None:
        reach = success if proved else between(result.success, result.success_upper)
        return f"With {result.budget:g} bits and {checks}, the highest success is {reach}."
    if result.verifications_lower is not None:
        least = "" if result.verifications_lower == result.verifications else f"{result.verifications_lower:,} to "
        return f"With {result.budget:g} bits, success {success} takes {least}{checks}."
    bits = number(result.bits) if proved else between(result.lower, result.upper)
    return f"Success {success} with {checks} needs {bits} bits from a source."


def _bounds(result: Frontier) -> str:
    bits = f"success {number(result.success)} needs {between(result.lower, result.upper)} bits"
    return bits + ", and each other point lies between its bounds" * (result.curve is not None)


def _channel_table(result: Frontier) -> Table:
    channel = result.channel
    title = f"The source for success {number(result.success)}"
    if isinstance(channel, ListChannel):
        pairs = zip(channel.probabilities, channel.lists, strict=True)
        return Table.of("source", f"{title}: its lists", ("chance", "list"), pairs)
    assert isinstance(channel, InclusionChannel)
    count = int(np.count_nonzero(channel.inclusion))

    def rows() -> Iterator[Row]:
        for answer in map(int, np.argsort(-channel.inclusion, kind="stable")[:count]):
            yield float(channel.inclusion[answer]), result._problem.responses[answer]

    return Table("source", f"{title}: how often its list holds each answer", ("chance", "answer"), rows, count)


def _draw(ax: "Axes", result: Frontier) -> str:
    task = result._problem
    remark = _draw_call_prices(ax, task, result.verifications)
    whole = result if result.curve else _whole_curve(task, result.verifications)
    if whole is not None and whole.curve:
        successes, lows, highs = ([getattr(p, name) for p in whole.curve] for name in ("success", "lower", "upper"))
        if not remark and task.accept is None:
            band(
                ax,
                successes,
                lows,
                [high + _slack(s) for s, high in zip(successes, highs, strict=True)],
                BLUE,
                "yes/no calls: proved range",
            )
            remark = "The fewest expected calls to designed yes/no sources lie in the band."
        marker = "o" if len(successes) == 1 else ""
        if whole.status == "optimal":
            line(ax, successes, highs, INK, "information", marker=marker, linewidth=2)
        else:
            band(ax, successes, lows, highs, GREY)
            line(ax, successes, highs, INK, "information: upper bound", marker=marker)
            line(ax, successes, lows, INK, "information: lower bound", marker=marker, linestyle=":")
    else:
        ax.set_xlim(0, 1.04)
        remark = "Leave out the success and the bits for the whole curve."
    if result.curve is None:
        ends = [result.upper] if result.status == "optimal" else [result.lower, result.upper]
        name = "this result" + ": its bounds" * (len(ends) - 1)
        line(
            ax,
            [result.success] * len(ends),
            ends,
            RED,
            name,
            marker="D",
            markersize=6,
            zorder=4,
            linewidth=len(ends) - 1,
        )
    frame(ax, "success", "bits, or expected yes/no calls")
    ax.update_datalim([(result.success, 0)])
    legend(ax, "upper left" if whole is not None and len(whole.curve or ()) > 1 else None)
    return remark or "No protocol makes fewer expected yes/no calls than the bits."


def _draw_call_prices(ax: "Axes", task: Task, verifications: int) -> str:
    if len(task) > _MOST_PRICED or len(task.responses) > 2 * _MOST_PRICED:
        return ""
    prices = [
        cf.price(task, verifications=verifications, designed=True, order=order, time_limit=_PRICE_SECONDS)
        for order in ("source-first", "interleaved")
    ]
    if any(price.status != "optimal" for price in prices):
        return ""
    for price, colour, marker, dashes in zip(prices, (ORANGE, BLUE), "so", ("--", "-"), strict=True):
        corners = price.curve or ()
        successes, calls = [p.success for p in corners], [p.expected_calls for p in corners]
        line(ax, successes, calls, colour, f"calls, {price.order}", marker=marker, linestyle=dashes, markersize=4)
    return "The calls are the fewest expected with the best yes/no sources; between two corners, toss a coin."


def _whole_curve(task: Task, verifications: int) -> Frontier | None:
    """The curve around a single point."""
    if task.accept is None:
        cheap = len(task) <= _MOST_ANSWERS
    else:
        cheap = (
            task.accept.size <= _MOST_CELLS
            and (verifications < _MOST_LISTED or len(task.responses) <= 12)
            and len(task.responses) <= 40
        )
    return (
        cf.frontier(task, verifications=verifications, points=30, gap=1e-4, time_limit=_CURVE_SECONDS)
        if cheap
        else None
    )


def _slack(success: float) -> float:
    """1 + h₂(s) + 2s: what calls may cost beyond bits, for unique answers (*Verification with Transfer*, Theorem 4)."""
    return 1 + binary_entropy(success) + 2 * success
