"""Views of a code's weights, spectra and distance."""

import math
from typing import TYPE_CHECKING

from callfront.report.codes import reading
from callfront.report.text import counted
from callfront.show.cells import between, names, number
from callfront.show.marks import BLUE, GREY, MARKERS, SERIES, band, bars, frame, legend, line, thinned
from callfront.show.view import USUAL_SIZE, Figure, Table, View, search_status

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from callfront.codes.results import Distance
    from callfront.codes.spectra.counting import Spectra
    from callfront.codes.weights import Weights


def weights_view(result: "Weights") -> View:
    ranks = range(1, len(result.lower) + 1)
    columns = {"r": ranks, "weight": result.weights}
    if result.status != "optimal":
        columns |= {"lower": result.lower, "upper": result.upper}
    if result.leaks is not None and result.recovers is not None:
        columns |= {"shares that can leak": result.leaks, "shares that suffice": result.recovers}

    def draw(ax: "Axes") -> None:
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

    values = [low if low == high else f"{low} to {high}" for low, high in zip(result.lower, result.upper, strict=True)]
    relative = f", relative to a subcode of dimension {result.subcode_dimension}," if result.subcode_dimension else ""
    dual = [f"The dual code's weights are {names(result.dual_weights, 48)}."] if result.dual_weights else []
    weights = f"the generalized weight{'s' if len(values) > 1 else ''} {names(values, 12)}" if values else "no weights"
    rows = zip(*columns.values(), result.supports, strict=False)
    return View(
        answer=f"The [{result.length}, {result.dimension}] code{relative} has {weights}.",
        status=search_status(result, "each weight lies between its bounds, and its support attains the upper one"),
        figures=[Figure("weights", "The fewest positions that support a subcode of each dimension.", draw)],
        tables=[Table.of("weights", "The weights, with positions from 0", (*columns, "support"), rows)],
        notes=[*dual, reading(result)],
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
        ax.yaxis.set_major_formatter(lambda power, _: "10" + f"{power:.0f}".translate(_RAISED))
        legend(ax, columns=3)
        return f"{len(drawn)} of the {len(ranks):,} dimensions are drawn." if len(drawn) < len(ranks) else None

    known = [weight for weight in result.weights if weight is not None]
    code = f"The [{result.length}, {result.dimension}] code over GF({result.field})"
    relative = "" if result.subcode_dimension is None else " that meet the given subcode only in zero"
    total = number(sum(sum(spectrum) for r, spectrum in finished.items() if r))
    return View(
        answer=f"{code} has {total} nonzero subcodes of dimension up to {len(known)}{relative}, "
        f"whose least supports are {names(known, 12)}."
        if known
        else f"{code} has no nonzero subcode counted.",
        status=search_status(result, f"no spectrum past dimension {len(known)} was finished"),
        figures=[Figure("spectra", "How many subcodes have each support size.", draw)],
        tables=[
            Table(
                "spectra",
                "The spectra",
                ("dimension", "support", "subcodes"),
                lambda: ((r, w, n) for r, spectrum in finished.items() for w, n in enumerate(spectrum) if n),
                sum(sum(map(bool, spectrum)) for spectrum in finished.values()),
            )
        ],
        notes=[reading(result)],
    )


_RAISED = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


def distance_view(result: "Distance") -> View:
    support, witness = result.support or (), result.witness or ()
    sizes = f"{counted(result.length, 'position')} and {counted(result.logicals, 'logical')}"
    known = None if result.upper is None else between(result.lower, result.upper)
    verdict = "" if result.holds is None else f", so it is {'at least' if result.holds else 'below'} {result.at_least}"
    kind = f"{result.side.upper()} logical" if result.side else "undetected error"

    def draw(ax: "Axes") -> None:
        ax.vlines(support, 0, 1, color=BLUE, linewidth=1.2)
        ax.plot(support, [1] * len(support), "o", color=BLUE)
        frame(ax, "position", "", whole="x")
        ax.set(xlim=(-0.5 - result.length / 100, result.length * 1.01 - 0.5), ylim=(0, 1.3), yticks=[])
        ax.spines["left"].set_visible(False)

    sides = [(f"{side} distance", value) for side, value in (("X", result.x), ("Z", result.z)) if value]
    positions = Figure("witness", f"The lightest {kind} found, of weight {result.upper}.", draw, (USUAL_SIZE[0], 1.4))
    value = None if known is None else (result.lower, result.upper)
    return View(
        answer=f"The distance is {known}{verdict}, with {sizes}."
        if known
        else "There is no logical, and so no distance.",
        status=search_status(result, f"the distance is {known}"),
        figures=[
            *([positions] if support else []),
            bars(
                "distance",
                "The distance: the least weight of an error that passes the checks.",
                "weight",
                [("distance", value), *sides],
            ),
        ],
        tables=[
            Table.of_fields(
                "distance", "The code", [result], "length", "logicals", "distance", "lower", "upper", "x", "z"
            ),
            Table.of(
                "witness", f"The lightest {kind} found", ("position", "entry"), ((at, witness[at]) for at in support)
            ),
        ],
    )
