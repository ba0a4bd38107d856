"""The distance of every schedule around the best one, in floats. The result's own values stay exact."""

from itertools import product
from math import prod
from typing import TYPE_CHECKING, Any

import numpy as np

from callfront.schedules.batches import Batches, nonempty
from callfront.schedules.distance import Clock
from callfront.schedules.model import Model
from callfront.schedules.results import Best, BestSchedules
from callfront.search.driver import Driver
from callfront.show.marks import BLUE, GREEN, ORANGE, PURPLE, RED, frame, legend, line
from callfront.show.view import USUAL_SIZE, Figure

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_PALE = "#fefefe"  # Not the paper's white, which a dark page would turn dark on a dark cell.
_MOST_PAIRS, _MOST_PATHS, _MOST_SIDE = 512, 100_000, 32


def landscape_figures(result: BestSchedules) -> list[Figure]:
    """With two groups a curve; with more, a map of the first two sizes. Fixed labels cost a path for each count."""
    groups = len(result.equal.batches)
    if groups < 2 or result.pairs > _MOST_PAIRS:
        return []
    if groups == 2:
        return [Figure("landscape", "Distance from the teacher for each split in two.", lambda ax: _curves(ax, result))]
    best = _centre(result.best_fixed)
    paths = ((result.pairs - sum(best[2:-1])) // 2 + 1) ** 2 * prod(size + 1 for size in best[2:-1])
    kinds = ["fixed", "permuted"] if paths <= _MOST_PATHS else ["permuted"]
    return [_map_figure(result, "permuted" if place else "landscape", labels) for place, labels in enumerate(kinds)]


def distances(oracle: Any, schedules: list[Batches], labels: str) -> Any:
    from callfront.schedules.floats import Floats
    from callfront.schedules.screen_kernels import vector_overlaps

    clock = Clock(Driver(None, 1), None)
    floats = Floats(Model(oracle), max(len(nonempty(batches)) for batches in schedules), clock)
    cuts = floats.cuts_of(schedules)
    if labels == "permuted":
        return np.maximum(0, 1 - np.minimum(floats.laws(cuts), floats.teacher[0, -1, :-1]).sum(axis=1))
    tables = floats.heads, floats.ways, floats.teacher, floats.logs
    # One at a time, since the kernel skips a schedule that is worse than an earlier one.
    ends = [vector_overlaps(one[None], tables, 0.0, floats.path_share, floats.slack, clock)[0] for one in cuts]
    lower, upper = np.transpose(ends)
    return np.where(upper - lower < 1e-6, np.maximum(0, 1 - upper), np.nan)


def _curves(ax: "Axes", result: BestSchedules) -> None:
    pairs = result.pairs
    named = {"geometric": result.geometric.batches[0], "equal": result.equal.batches[0]}
    bests = {"fixed": result.best_fixed.batches[0], "permuted": result.best_permuted.batches[0]}
    firsts = range(pairs + 1)
    schedules: list[Batches] = [(first, pairs - first) for first in firsts]
    for (labels, first), colour, dashes in zip(bests.items(), (BLUE, ORANGE), ("-", "--"), strict=True):
        values = distances(result._problem, schedules, labels)
        line(ax, firsts, values, colour, f"{labels} labels", linestyle=dashes, markersize=3.5)
        name = _best_name(result.best_permuted if result.best_permuted.tv is None else result.best_fixed)
        star = {"marker": "*", "markersize": 12, "linestyle": "", "zorder": 4}
        line(ax, [first], [values[first]], RED, name if labels == "permuted" else None, **star)
    for (name, first), colour, dashes in zip(named.items(), (GREEN, PURPLE), (":", "-."), strict=True):
        ax.axvline(first, color=colour, linestyle=dashes, linewidth=1.1, label=name, zorder=1.8)
    frame(ax, "size of the first batch", "total variation", whole="x")
    legend(ax, columns=3)


def _map_figure(result: BestSchedules, name: str, labels: str) -> Figure:
    best = getattr(result, f"best_{labels}")
    centre = _centre(best)
    middle = centre[2:-1]
    shared = result.pairs - sum(middle)

    def draw(ax: "Axes") -> str | None:
        # The best batches tend to be tiny, so a sample is densest there.
        sample = {round(shared * (place / _MOST_SIDE) ** 2) for place in range(_MOST_SIDE + 1)}
        sizes = sorted({*sample, *centre[:2]} if shared > _MOST_SIDE else range(shared + 1))
        cells = [(first, second) for first, second in product(sizes, sizes) if first + second <= shared]
        values = distances(result._problem, [(*cell, *middle, shared - sum(cell)) for cell in cells], labels)
        grid = np.full((len(sizes), len(sizes)), np.nan)
        grid[[sizes.index(second) for _, second in cells], [sizes.index(first) for first, _ in cells]] = values
        edges = np.arange(len(sizes) + 1) - 0.5
        mesh = ax.pcolormesh(edges, edges, grid, cmap="viridis", edgecolors="face", linewidth=0.3)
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

    rest = "The last batch takes the rest" + ", and those between are the best schedule's" * bool(middle)
    return Figure(name, f"Distance from the teacher with {labels} labels. {rest}.", draw, (USUAL_SIZE[0], 4.2))


def _centre(best: Best) -> Batches:
    """The best schedule in three groups or more, without the empty ones that it can spare; they change nothing."""
    sizes = nonempty(best.batches)
    return (0,) * (3 - len(sizes)) + sizes


def _best_name(best: Best) -> str:
    return "best found" if best.tv is None else "best"
