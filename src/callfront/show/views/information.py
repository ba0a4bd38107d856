"""Views of the noisy verifier's bounds, and of a graph's entropies."""

from typing import TYPE_CHECKING

from callfront.core.numbers import counted
from callfront.show.cells import down, listed, number
from callfront.show.marks import BLUE, ORANGE, RED, bars, frame, legend, line
from callfront.show.view import Figure, Status, Table, View, finish_status

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from callfront.tables.noisy.converse import Converse
    from callfront.tables.noisy.separation import Separation
    from callfront.tables.price.graphs import GraphEntropy


def converse_view(result: "Converse") -> View:
    bounds = [
        ("reference prior", result.reference_bound),
        ("capacity", result.capacity_bound),
        ("exact verifier", result.exact_bound),
    ]
    status = Status("lower bound", "good", "It holds for every protocol; more bits may be needed.")
    best = {place for place, (_, bits) in enumerate(bounds) if bits == result.bits}
    return View(
        answer=f"Success {number(result.success)} within {counted(result.verifications, 'verification')} "
        f"needs at least {down(result.bits)} bits.",
        summary=[
            f"With no source the best success is {'at most ' if result.stopped else ''}{number(result.unaided)}.",
            f"A verdict carries at most {number(result.capacity)} bits.",
        ],
        status=finish_status(result.stopped, "the bounds hold, but are weaker for it") if result.stopped else status,
        figures=[bars("bounds", "Three lower bounds, of which the largest counts.", "bits, at least", bounds, best)],
        tables=[Table.of("bounds", "The bounds", ("argument", "lower bound in bits"), bounds).printed()],
    )


def separation_view(result: "Separation") -> View:
    def draw(ax: "Axes") -> None:
        from callfront.tables.noisy.separation import separation_of

        curve = separation_of(result.flip, 0.0, 200).curve or ()  # Two closed formulas.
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
    table = Table.of_fields("separation", "The bits that each order needs", result.curve or [result], *fields)
    tangent = f"{result.tangent:.3g}" if result.tangent else f"2^-{result.tangent_log_odds:.6g}"
    return View(
        answer=f"An error of {number(result.error)} needs {number(result.interleaved)} bits with interleaving, "
        f"and {number(result.source_first)} with every call first.",
        status=finish_status(),
        figures=[
            Figure("separation", f"A fair bit, and one verdict that is flipped with chance {result.flip:g}.", draw)
        ],
        tables=[table.sampled() if result.curve else table],
        notes=[f"The source-first curve is a straight line from the error {tangent} on."],
    )


def graph_view(result: "GraphEntropy") -> View:
    rows = [
        ("graph entropy", result.graph_entropy),
        ("chromatic entropy", result.chromatic_entropy),
        ("fewest expected yes/no calls", result.expected_calls),
        ("bound on the chromatic entropy", result.chromatic_bound),
    ]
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
            Table.of("entropies", "The entropies", ("quantity", "value"), rows).printed(),
            Table.of("colouring", "A colouring of least entropy", ("vertex", "colour"), enumerate(result.colouring)),
        ],
        notes=[f"Colours of the vertices: {listed(result.colouring, 48)}."],
    )
