"""Views of the noisy verifier's bounds, and of a graph's entropies."""

from typing import TYPE_CHECKING

import callfront as cf
from callfront.report.noisy import converse_notes, converse_rows
from callfront.report.price import graph_rows
from callfront.report.text import counted
from callfront.show.cells import down, number
from callfront.show.marks import BLUE, ORANGE, RED, bars, frame, legend, line
from callfront.show.view import Figure, Status, Table, View, finish_status

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from callfront.tables.noisy.converse import Converse
    from callfront.tables.noisy.separation import Separation
    from callfront.tables.price.graphs import GraphEntropy


def converse_view(result: "Converse") -> View:
    bounds = converse_rows(result)
    best = {place for place, (_, bits) in enumerate(bounds) if bits == result.bits}
    return View(
        answer=f"Success {number(result.success)} within {counted(result.verifications, 'verification')} "
        f"needs at least {down(result.bits)} bits.",
        status=Status("lower bound", "good", "It holds for every protocol; more bits may be needed."),
        figures=[bars("bounds", "Three lower bounds, of which the largest counts.", "bits, at least", bounds, best)],
        tables=[Table.of("bounds", "The bounds", ("argument", "lower bound in bits"), bounds)],
        notes=converse_notes(result),
    )


def separation_view(result: "Separation") -> View:
    def draw(ax: "Axes") -> None:
        curve = cf.separation(result.flip, points=200).curve or ()
        errors = [point.error for point in curve]
        line(ax, errors, [point.source_first for point in curve], ORANGE, "source-first", linestyle="--")
        line(ax, errors, [point.interleaved for point in curve], BLUE, "interleaved")
        if result.curve is None:
            both = [result.interleaved, result.source_first]
            line(ax, [result.error] * 2, both, RED, "this result", marker="D", linestyle="")
        frame(ax, "error", "bits")
        ax.set_ylim(bottom=0)
        legend(ax, "upper right")

    fields = ("error", "interleaved", "source_first")
    return View(
        answer=f"An error of {number(result.error)} needs {number(result.interleaved)} bits with interleaving, "
        f"and {number(result.source_first)} with every call first.",
        status=finish_status(),
        figures=[
            Figure("separation", f"A fair bit, and one verdict that is flipped with chance {result.flip:g}.", draw)
        ],
        tables=[Table.of_fields("separation", "The bits that each order needs", result.curve or [result], *fields)],
    )


def graph_view(result: "GraphEntropy") -> View:
    rows = graph_rows(result)
    return View(
        answer=f"The graph's entropy is {number(result.graph_entropy)} bits, and its chromatic entropy "
        f"{number(result.chromatic_entropy)}.",
        status=finish_status(),
        figures=[
            bars(
                "entropies",
                "The price of naming an independent set that holds the vertex.",
                "bits, or calls",
                rows,
                {0, 1, 2},
            )
        ],
        tables=[
            Table.of("entropies", "The entropies", ("quantity", "value"), rows),
            Table.of("colouring", "A colouring of least entropy", ("vertex", "colour"), enumerate(result.colouring)),
        ],
    )
