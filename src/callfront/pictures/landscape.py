"""The distance of every schedule around the best one, in floats. The result's own values stay exact."""

from itertools import product
from math import prod
from typing import TYPE_CHECKING, Any

import numpy as np

from callfront.core.driver import Driver
from callfront.pictures.marks import BLUE, GREEN, ORANGE, PURPLE, RED, frame, legend, line, thinned
from callfront.pictures.view import USUAL_SIZE, Figure
from callfront.schedules.batches import Batches, nonempty
from callfront.schedules.distance import Clock
from callfront.schedules.model import Model
from callfront.schedules.results import Best, ScheduleResult

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_PALE = "#fefefe"  # Not the paper's white, which a dark page would turn dark on a dark cell.
_MOST_PAIRS, _MOST_PATHS, _MOST_SPLITS, _MOST_SIDE = 512, 100_000, 200, 40


def landscape_figures(result: ScheduleResult) -> list[Figure]:
    """With two groups a curve; with more, a map of the first two sizes. Fixed labels cost a path for each count."""
    groups = len(result.equal.batches)
    if groups < 2 or result.pairs > _MOST_PAIRS:
        return []
    if groups == 2:
        return [Figure("landscape", "Distance from the teacher for each split in two.", lambda ax: _curves(ax, result))]
    best = result.best_fixed.batches
    paths = (
        (sum(best[:3]) // 2 + 1) ** 2
        if groups == 3
        else (sum(best[:3]) // 3 + 1) ** 3 * prod(n + 1 for n in best[3:-1])
    )
    kinds = ["fixed", "permuted"] if paths <= _MOST_PATHS else ["permuted"]
    return [_map_figure(result, "permuted" if place else "landscape", labels) for place, labels in enumerate(kinds)]


def distances(oracle: Any, schedules: list[Batches], labels: str) -> Any:
    from callfront.schedules.screen import Floats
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


def _curves(ax: "Axes", result: ScheduleResult) -> None:
    pairs = result.pairs
    named = {"geometric": result.geometric.batches[0], "equal": result.equal.batches[0]}
    bests = {"fixed": result.best_fixed.batches[0], "permuted": result.best_permuted.batches[0]}
    firsts = sorted({*thinned(pairs + 1, _MOST_SPLITS), *named.values(), *bests.values()})
    schedules: list[Batches] = [(first, pairs - first) for first in firsts]
    for (labels, first), colour, dashes in zip(bests.items(), (BLUE, ORANGE), ("-", "--"), strict=True):
        values = distances(result._problem, schedules, labels)
        line(ax, firsts, values, colour, f"{labels} labels", linestyle=dashes, markersize=3.5)
        name = _best_name(result.best_permuted if result.best_permuted.tv is None else result.best_fixed)
        star = {"marker": "*", "markersize": 12, "linestyle": "", "zorder": 4}
        line(ax, [first], [values[firsts.index(first)]], RED, name if labels == "permuted" else None, **star)
    for (name, first), colour, dashes in zip(named.items(), (GREEN, PURPLE), (":", "-."), strict=True):
        ax.axvline(first, color=colour, linestyle=dashes, linewidth=1.1, label=name, zorder=1.8)
    frame(ax, "size of the first batch", "total variation", whole="x")
    legend(ax, columns=3)


def _map_figure(result: ScheduleResult, name: str, labels: str) -> Figure:
    best = getattr(result, f"best_{labels}")
    shared, later = sum(best.batches[:3]), best.batches[3:]

    def draw(ax: "Axes") -> str | None:
        step = -(-(shared + 1) // _MOST_SIDE)
        sizes = range(0, shared + 1, step)
        cells = [(first, second) for first, second in product(sizes, sizes) if first + second <= shared]
        values = distances(result._problem, [(*cell, shared - sum(cell), *later) for cell in cells], labels)
        grid = np.full((len(sizes), len(sizes)), np.nan)
        grid[[second // step for _, second in cells], [first // step for first, _ in cells]] = values
        edges = (np.arange(len(sizes) + 1) - 0.5) * step
        mesh = ax.pcolormesh(edges, edges, grid, cmap="viridis", edgecolors="face", linewidth=0.3)
        ax.figure.colorbar(mesh, ax=ax, label="total variation").outline.set_visible(False)  # type: ignore[operator]
        marks = [
            ("geometric", result.geometric, "o", 7),
            ("equal", result.equal, "s", 6),
            (_best_name(best), best, "*", 12),
        ]
        for title, schedule, marker, size in marks:
            if schedule.batches[3:] == later:
                ax.plot(
                    *schedule.batches[:2],
                    marker,
                    ms=size,
                    color=_PALE,
                    mec="black",
                    mew=0.9,
                    label=title,
                    clip_on=False,
                )
        frame(ax, "size of the first batch", "size of the second batch", whole="xy")
        ax.grid(False)
        legend(ax, "upper right")
        return f"Sizes are sampled in steps of {step}." if step > 1 else None

    rest = "The third batch takes the rest" + ", and the later ones are those of the best schedule" * bool(later)
    return Figure(name, f"Distance from the teacher with {labels} labels. {rest}.", draw, (USUAL_SIZE[0], 4.2))


def _best_name(best: Best) -> str:
    return "best found" if best.tv is None else "best"
