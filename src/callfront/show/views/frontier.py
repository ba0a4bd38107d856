"""The view of the information frontier, with the price of the same success in yes/no calls."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np

from callfront.core.information import binary_entropy
from callfront.core.numbers import counted
from callfront.show.cells import between, down, listed, number, up
from callfront.show.marks import BLUE, GREY, INK, ORANGE, RED, band, frame, legend, line
from callfront.show.view import Figure, Row, Table, View, search_status
from callfront.show.views.sentences import unsolved_sentence
from callfront.tables.frontier.channel import InclusionChannel, ListChannel
from callfront.tables.frontier.result import Frontier

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from callfront.banks.frontier import BankFrontier
    from callfront.tables.price.results import Price

_FIGURES = 7  # Significant digits of a bound: the default gap between the bounds is below the sixth.
_FIRST_ROWS = 256
_DRAWN_POINTS = 50


def frontier_view(result: Frontier) -> View:
    checks = counted(result.verifications, "verification")
    summary = []
    if result.curve is not None:
        summary.append("That is the end of the curve below.")
    elif result.bits:
        summary.append(f"The least information is proved to be {between(result.lower, result.upper, _FIGURES)} bits.")
    if result.sample is not None:
        summary.append(f"Sampled list: {listed(result.sample, None)}")
    unaided = "the best list found so far is" if result.unaided is None else f"success is {number(result.unaided)}"
    notes = [f"Without a source, {unaided}: {listed(result.best_list, 12)}"]
    if result.unsolved:
        notes.append(unsolved_sentence(result))
    rows = (
        (point.success, point.bits if point.upper - point.lower <= result.gap else None, point.lower, point.upper)
        for point in result.curve or (result,)
    )
    table = Table.of("frontier", "The least information", ("success", "bits", "lower", "upper"), rows)
    return View(
        answer=_answer(result, checks),
        summary=summary,
        status=search_status(result, _bounds(result)),
        figures=[Figure("frontier", f"What each success costs with {checks}.", lambda ax: _draw(ax, result))],
        tables=[
            table.sampled(without=["lower", "upper"] if result.status == "optimal" else []) if result.curve else table,
            _channel_table(result).printed(result.curve is None and result.bits > 0, most=5),
        ],
        notes=[*notes, "These bits price an ideal source, not the task's own."],
    )


def bank_frontier_view(result: "BankFrontier") -> View:
    from callfront.banks.frontier import curve_of

    checks, size = counted(result.verifications, "verification"), result._problem.field
    summary = [] if result.curve is None else ["That is the end of the curve below."]
    if result.sample is not None:
        summary.append(f"Sampled list: {listed(result.sample, None)}")
    table = Table.of_fields("frontier", "The least information", result.curve or [result], "success", "bits")

    def draw(ax: "Axes") -> None:
        curve = result.curve or curve_of(size**result.target_rank, result.verifications, _DRAWN_POINTS)
        successes, bits = [point.success for point in curve], [point.bits for point in curve]
        line(ax, successes, bits, INK, "information", marker="o" if len(curve) == 1 else "", linewidth=2)
        if result.curve is None:
            line(ax, [result.success], [result.bits], RED, "this result", marker="D", markersize=6, linewidth=0)
        frame(ax, "success", "bits")
        legend(ax)

    return View(
        answer=_answer(result, checks),
        summary=summary,
        status=search_status(result, ""),
        figures=[Figure("frontier", f"What each success costs with {checks}.", draw)],
        tables=[table.sampled() if result.curve else table],
        notes=[
            f"Without a source, success is {number(result.unaided)}, among {size}^{result.target_rank} answers.",
            "These bits price an ideal source, not the bank's own.",
        ],
    )


def _answer(result: "Frontier | BankFrontier", checks: str) -> str:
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
    if result.success_upper is not None:
        return f"the highest success is from {down(result.success, _FIGURES)} to {up(result.success_upper, _FIGURES)}"
    if result.verifications_lower is not None:
        return f"the fewest verifications are from {result.verifications_lower:,} to {result.verifications:,}"
    if result.curve is not None:
        return "each point lies between its bounds"
    return f"the least information is {between(result.lower, result.upper, _FIGURES)} bits"


def _channel_table(result: Frontier) -> Table:
    channel = result.channel
    title = f"The source for success {number(result.success)}"
    if isinstance(channel, ListChannel):
        pairs = zip(channel.probabilities, channel.lists, strict=True)
        return Table.of("source", f"{title} replies with one of these lists", ("chance", "list"), pairs)
    assert isinstance(channel, InclusionChannel)
    count = int(np.count_nonzero(channel.inclusion))

    def rows() -> Iterator[Row]:
        # There may be millions of answers, so all are sorted only for a reader who gets past the first rows.
        chances = channel.inclusion
        least = np.partition(chances, -first)[-first] if (first := min(count, _FIRST_ROWS)) else np.inf
        for chosen in (chances > least, chances == least, (chances > 0) & (chances < least)):
            answers = np.flatnonzero(chosen)
            for answer in map(int, answers[np.argsort(-chances[answers], kind="stable")]):
                yield float(chances[answer]), result._problem.responses[answer]

    return Table("source", f"{title} lists each answer with this chance", ("chance", "answer"), rows, count)


def _draw(ax: "Axes", result: Frontier) -> str:
    from callfront.api import frontier_context as context

    task = result._problem
    remark = _draw_call_prices(ax, context.call_prices(task, result.verifications))
    whole = result if result.curve else context.whole_curve(task, result.verifications)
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
        name = "this result" if len(ends) == 1 else "this result: its bounds"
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


def _draw_call_prices(ax: "Axes", prices: Sequence["Price"]) -> str:
    if not prices:
        return ""
    for price, colour, marker, dashes in zip(prices, (ORANGE, BLUE), "so", ("--", "-"), strict=True):
        corners = price.curve or ()
        successes, calls = [p.success for p in corners], [p.expected_calls for p in corners]
        line(ax, successes, calls, colour, f"calls, {price.order}", marker=marker, linestyle=dashes, markersize=4)
    return "The calls are the fewest expected with the best yes/no sources; between two corners, toss a coin."


def _slack(success: float) -> float:
    """1 + h₂(s) + 2s: what calls may cost beyond bits, for unique answers (*Verification with Transfer*, Theorem 4)."""
    return 1 + binary_entropy(success) + 2 * success
