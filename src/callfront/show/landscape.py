"""The distance of every schedule around the best one, in floats. The result's own values stay exact."""

from typing import TYPE_CHECKING

import numpy as np

from callfront.schedules.landscape import Landscape
from callfront.schedules.results import Best, BestSchedules
from callfront.show.marks import BLUE, GREEN, ORANGE, PURPLE, RED, frame, legend, line
from callfront.show.view import USUAL_SIZE, Figure

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_PALE = "#fefefe"  # Not the paper's white, which a dark page would turn dark on a dark cell.


def landscape_figures(result: BestSchedules) -> list[Figure]:
    """With two groups a curve; with more, a map of the first two sizes."""
    if result.landscapes and len(result.equal.batches) == 2:
        return [Figure("landscape", "Distance from the teacher for each split in two.", lambda ax: _curves(ax, result))]
    return [
        _map_figure(result, name, one) for name, one in zip(("landscape", "permuted"), result.landscapes, strict=False)
    ]


def _curves(ax: "Axes", result: BestSchedules) -> None:
    named = {"geometric": result.geometric.batches[0], "equal": result.equal.batches[0]}
    for landscape, colour, dashes in zip(result.landscapes, (BLUE, ORANGE), ("-", "--"), strict=True):
        labels, first, values = landscape.labels, landscape.centre[0], landscape.distances
        line(ax, landscape.sizes, values, colour, f"{labels} labels", linestyle=dashes, markersize=3.5)
        name = _best_name(result.best_permuted if result.best_permuted.tv is None else result.best_fixed)
        star = {"marker": "*", "markersize": 12, "linestyle": "", "zorder": 4}
        line(ax, [first], [values[first]], RED, name if labels == "permuted" else None, **star)
    for (name, first), colour, dashes in zip(named.items(), (GREEN, PURPLE), (":", "-."), strict=True):
        ax.axvline(first, color=colour, linestyle=dashes, linewidth=1.1, label=name, zorder=1.8)
    frame(ax, "size of the first batch", "total variation", whole="x")
    legend(ax, columns=3)


def _map_figure(result: BestSchedules, name: str, landscape: Landscape) -> Figure:
    labels, centre, sizes, shared = landscape.labels, landscape.centre, landscape.sizes, landscape.free_pairs
    best, middle = getattr(result, f"best_{labels}"), centre[2:-1]

    def draw(ax: "Axes") -> str | None:
        edges = np.arange(len(sizes) + 1) - 0.5
        mesh = ax.pcolormesh(edges, edges, landscape.distances.T, cmap="viridis", edgecolors="face", linewidth=0.3)
        ax.figure.colorbar(mesh, ax=ax, label="total variation").outline.set_visible(False)
        named = {"geometric": result.geometric.batches, "equal": result.equal.batches, _best_name(best): centre}
        for (title, batches), marker, size in zip(named.items(), "os*", (7, 6, 12), strict=True):
            if batches[2:-1] == middle:
                spot = np.interp(batches[:2], sizes, range(len(sizes)))
                ax.plot(*spot, marker, ms=size, color=_PALE, mec="black", mew=0.9, label=title, clip_on=False)
        frame(ax, "size of the first batch", "size of the second batch", whole="xy")
        if len(sizes) <= shared:
            ticks = range(0, len(sizes), 4)
            for axis in (ax.xaxis, ax.yaxis):
                axis.set_ticks(ticks, [str(sizes[tick]) for tick in ticks])
        ax.grid(False)
        legend(ax, "upper right" if len(sizes) > shared else None, columns=3)
        return "The sizes are a sample, and the axes stretch the small ones." if len(sizes) <= shared else None

    rest = "The last batch takes the rest" + (", and those between are the best schedule's" if middle else "")
    return Figure(name, f"Distance from the teacher with {labels} labels. {rest}.", draw, (USUAL_SIZE[0], 4.2))


def _best_name(best: Best) -> str:
    return "best found" if best.tv is None else "best"
