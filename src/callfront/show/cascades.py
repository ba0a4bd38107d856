"""Success against cost, with each single response and the cheapest-first cascade beside the best policies."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from callfront.show.cells import number
from callfront.show.marks import BLUE, GREEN, GREY, ORANGE, frame, label, legend, line
from callfront.show.view import USUAL_SIZE, Figure, thinned

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from callfront.tables.price.results import Price

_LOG_FROM = 20  # The ratio of costs past which the cheap ones would be indistinguishable on a linear axis.
_MOST_NAMED, _MOST_INTERVALS, _NAME_FONT = 30, 24, 7.5


def cascade_figure(result: "Price") -> Figure:
    caption = "What each success costs."
    if result.curve:
        caption += " Between two corners, toss a coin."
    return Figure("price", caption, lambda ax: _draw(ax, result), (USUAL_SIZE[0], 4.0))


def _draw(ax: "Axes", result: "Price") -> str:
    points: Sequence[Any] = result.curve or [result]
    marked = [*result.singles, *filter(None, [result.cheapest_first])]
    costs, successes = [p.expected_cost for p in points], [p.success for p in points]
    cost_axis(ax, [*costs, *(one.expected_cost for one in marked)])
    name = "best policy" if result.status == "optimal" else "best found"
    if len(points) > 1:
        # A coin toss is a straight line in cost, and so a bent one on a logarithmic axis.
        dense = np.unique(np.concatenate((costs, np.geomspace(costs[0] or costs[-1] / 1e3 or 1, costs[-1] or 1, 200))))
        dense = dense[dense <= costs[-1]]
        line(ax, dense.tolist(), np.interp(dense, costs, successes).tolist(), BLUE, name, marker="")
    if len(points) <= 40:
        alone = len(points) == 1
        line(ax, costs, successes, BLUE, name if alone else None, linestyle="", markersize=7 if alone else 3.5)
    if result.status != "optimal":
        line(ax, [p.lower for p in points], successes, BLUE, "lower bound on cost", marker=">", linestyle=":")
    remark = _draw_held_out(ax, points)
    singles = result.singles
    line(ax, [s.expected_cost for s in singles], [s.success for s in singles], GREY, "one response alone", linestyle="")
    if (first := result.cheapest_first) is not None:
        line(ax, [first.expected_cost], [first.success], ORANGE, "cheapest first", marker="D", linestyle="", ms=6)
    frame(ax, "expected cost", "success")
    legend(ax)
    return remark + name_singles(ax, singles, [one.responses[0] for one in singles])


def cost_axis(ax: "Axes", costs: Sequence[float]) -> None:
    """Make the horizontal axis logarithmic if these costs need it."""
    if min(costs) > 0 and max(costs) > _LOG_FROM * min(costs):
        ax.set_xscale("log")
        ax.xaxis.set_major_formatter(lambda cost, _: number(float(cost)))


def _draw_held_out(ax: "Axes", points: Sequence[Any]) -> str:
    held = [point.held_out for point in points if point.held_out is not None]
    held = [held[place] for place in thinned(len(held), _MOST_INTERVALS)]
    if not held:
        return ""
    costs, successes = [one.expected_cost for one in held], [one.success for one in held]
    ax.vlines(costs, *zip(*(one.success_interval for one in held), strict=True), color=GREEN, alpha=0.45, linewidth=1)
    line(ax, costs, successes, GREEN, "on held-out rows", marker="s", linestyle="", markersize=3.5)
    return "Vertical lines are intervals for the held-out success. "


def name_singles(ax: "Axes", singles: Sequence[Any], names: Sequence[Any]) -> str:
    """Put each name in the first place beside its point that is free, the most successful first."""
    from matplotlib.transforms import Bbox

    from callfront.show.fonts import width

    ax.autoscale_view()
    ax.figure.canvas.figure.draw_without_rendering()  # Settles the layout, on which the free places depend.
    in_points = 72 / ax.figure.dpi
    room = Bbox(ax.get_window_extent().get_points() * in_points)
    spots = ax.transData.transform([(one.expected_cost, one.success) for one in singles]) * in_points
    marks = np.concatenate([ax.transData.transform(drawn.get_xydata()) for drawn in ax.lines]) * in_points
    taken = [Bbox.from_bounds(x - 2, y - 2, 4, 4) for x, y in marks]
    named = 0
    for place in sorted(range(len(singles)), key=lambda place: -singles[place].success)[:_MOST_NAMED]:
        one, text = singles[place], label(names[place], 24)
        wide = _NAME_FONT * width(text)
        for dx, dy in ((5, -4), (3, -12), (-wide / 2, -13), (-wide - 3, -12), (3, 3), (-wide - 5, -4), (-wide - 3, 3)):
            box = Bbox.from_bounds(spots[place][0] + dx, spots[place][1] + dy, wide, _NAME_FONT + 1)
            if room.contains(*box.p0) and room.contains(*box.p1) and not box.count_overlaps(taken):
                spot = one.expected_cost, one.success
                ax.annotate(text, spot, (dx, dy + 1.5), textcoords="offset points", size=_NAME_FONT, color=GREY)
                taken.append(box)
                named += 1
                break
    return "" if named == len(singles) else f"There is room to name {named} of the {len(singles):,} responses."
