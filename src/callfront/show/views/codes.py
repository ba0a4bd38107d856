"""Views of a code's weights and spectra."""

import math
from collections.abc import Iterator
from itertools import islice
from typing import TYPE_CHECKING, Any

from callfront.core.numbers import counted
from callfront.show.cells import listed, number
from callfront.show.marks import BLUE, GREY, MARKERS, SERIES, band, frame, legend, line
from callfront.show.view import Figure, Row, Table, View, methods_note, search_status, thinned
from callfront.show.views.distance import count_sentences, parameters, span, with_verdict, words_tables

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from callfront.codes.spectra.counting import Spectra
    from callfront.codes.weights import Weights

_MOST_ROWS = 60
_SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


def weights_view(result: "Weights") -> View:
    ranks = range(1, len(result.lower) + 1)
    columns: dict[str, Any] = {"r": ranks, "weight": result.weights}
    if result.status != "optimal":
        columns |= {"lower": result.lower, "upper": result.upper}
    if result.leaks is not None and result.recovers is not None:
        columns |= {"shares that can leak": result.leaks, "shares that suffice": result.recovers}

    def draw(ax: "Axes") -> None:
        if result.dimension is not None:
            singleton = [result.length - result.dimension + r for r in ranks]
            line(ax, ranks, singleton, GREY, "Singleton bound", marker="", linestyle="--", linewidth=1.1)
        if result.status == "optimal":
            line(ax, ranks, result.upper, BLUE, "weight")
        else:
            band(ax, ranks, result.lower, result.upper, BLUE)
            line(ax, ranks, result.upper, BLUE, "upper bound, attained", marker="v")
            line(ax, ranks, result.lower, BLUE, "lower bound", marker="^", linestyle=":")
        frame(ax, "dimension r of the subcode", "least support", whole="xy")
        ax.set_ylim(bottom=0)
        legend(ax, columns=3)

    values = list(map(span, result.lower, result.upper))
    answer = parameters(result.length, result.dimension, field=result.field)
    summary = []
    if result.dimension is None:
        summary.append("The search stopped before the matrix's rank was known; allow more time.")
    elif result.dimension == result.subcode_dimension:
        answer += f" {'equals its subcode' if result.dimension else 'is the zero code'}, so its hierarchy is empty."
    elif result.subcode_dimension:
        answer += f", relative to a subcode of dimension {result.subcode_dimension}: weights {listed(values, 12)}"
    elif values:
        answer = parameters(result.length, result.dimension, values[0], field=result.field)
        if len(values) > 1:
            summary.append(f"Generalized Hamming weights: {listed(values)}")
    summary += count_sentences(result, "codeword")
    notes = [f"The dual code's weights: {listed(result.dual_weights, 48)}"] if result.dual_weights else []
    if result.leaks is not None:
        notes.append("Row r has the fewest shares that can leak r secret symbols, and how many always suffice.")
    supports = result.supports
    table = Table(
        "weights",
        "The weights, with positions from 0",
        (*columns, "support"),
        lambda: zip(*columns.values(), supports, strict=False),
        len(ranks),
    )
    return View(
        answer=with_verdict(result, answer),
        summary=summary,
        status=search_status(result, "each weight lies between its bounds, and its support attains the upper one"),
        figures=[Figure("weights", "The fewest positions that support a subcode of each dimension.", draw)],
        tables=[*words_tables(result, result.field), table.printed(most=24)],
        notes=[*notes, _reading(result), *methods_note(result.methods)],
    )


def spectra_view(result: "Spectra") -> View:
    finished = {r: spectrum for r, spectrum in enumerate(result.spectra) if spectrum is not None}

    def draw(ax: "Axes") -> str | None:
        ranks = [r for r in finished if r] or list(finished)
        drawn = [ranks[place] for place in thinned(len(ranks), len(SERIES))]
        for r, colour, marker in zip(drawn, SERIES, MARKERS, strict=False):
            supports = [w for w, count in enumerate(finished[r]) if count]
            # The counts may be past the range of floats, so the axis holds their logarithms.
            powers = [math.log10(finished[r][w]) for w in supports]
            line(ax, supports, powers, colour, f"r = {r}", marker=marker, linestyle="", markersize=4)
        frame(ax, "support size", "subcodes of dimension r", whole="xy")
        ax.yaxis.set_major_formatter(lambda power, _: "10" + f"{power:.0f}".translate(_SUPERSCRIPTS))
        legend(ax, columns=3)
        return f"{len(drawn)} of the {len(ranks):,} dimensions are drawn." if len(drawn) < len(ranks) else None

    def rows(r: int) -> Iterator[Row]:
        return ((r, support, count) for support, count in enumerate(finished[r]) if count)

    length = sum(sum(map(bool, spectrum)) for spectrum in finished.values())

    def smallest() -> Iterator[Row]:
        """If not all rows fit, each dimension gets an equal share of them."""
        each = length if length <= _MOST_ROWS else max(1, _MOST_ROWS // len(finished))
        return (row for r in finished for row in islice(rows(r), each))

    known = [weight for weight in result.weights if weight is not None]
    relative = result.subcode_dimension is not None
    distance = [] if relative else known[:1]
    bounds = f"no spectrum past dimension {len(known)} was finished"
    if result.dimension is None:
        bounds = "the matrix's rank is not known, so nothing was counted"
    summary = ["No nonzero subcode is counted."]
    if known:
        total = number(sum(sum(spectrum) for r, spectrum in finished.items() if r))
        which = f" that meet its subcode of dimension {result.subcode_dimension} only in zero" if relative else ""
        summary = [
            f"Nonzero subcodes of up to {counted(len(known), 'dimension')}{which}: {total}.",
            f"Their least supports: {listed(known)}",
        ]
    header = ("dimension", "support", "subcodes")
    table = Table("spectra", "The spectra", header, lambda: (row for r in finished for row in rows(r)), length)
    return View(
        answer=parameters(result.length, result.dimension, *distance, field=result.field),
        summary=summary,
        status=search_status(result, bounds),
        figures=[Figure("spectra", "How many subcodes have each support size.", draw)],
        tables=[table.printed(bool(known), most=_MOST_ROWS, rows=smallest)],
        notes=[_reading(result), *([f"Counted by: {result.method}."] if known else [])],
    )


def _reading(result: "Weights | Spectra") -> str:
    """How the matrices were read, so that a user can see a wrong role or field."""
    roles = {"generator": "a generator matrix", "parity_check": "a parity-check matrix"}
    subcode = "" if result.subcode_read_as is None else f", and the subcode as {roles[result.subcode_read_as]}"
    return f"Read as {roles[result.read_as]} over GF({result.field}){subcode}."
