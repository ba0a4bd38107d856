"""The colours, lines and bars that figures share. A page maps exactly these colours to its dark theme."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from callfront.show.cells import cut, down, number, shown, up
from callfront.show.view import USUAL_SIZE, Figure, thinned

if TYPE_CHECKING:
    from matplotlib.axes import Axes

INK, GREY, RULE, PAPER = "#1c2330", "#646e7d", "#dde2e9", "#ffffff"
BLUE, ORANGE, GREEN, PURPLE, RED, TEAL = SERIES = "#1f68b5", "#d2620a", "#14855f", "#8b55b8", "#c23150", "#0b8a9e"
DARK = {
    INK: "#e5e9f0",
    GREY: "#9aa5b5",
    RULE: "#2e3643",
    PAPER: "#13171e",
    BLUE: "#68aef7",
    ORANGE: "#f5a04f",
    GREEN: "#4cc99a",
    PURPLE: "#c39bea",
    RED: "#f47c93",
    TEAL: "#4fcadd",
}
MARKERS = "osD^vP"

MOST_BARS = 30
_MOST_POINTS = 1000
_MOST_MARKED = 40


def label(name: object, most: int = 32) -> str:
    """A user's name as Matplotlib must get it: it reads $…$ as a formula, and a legend drops what starts with _."""
    text = cut(shown(name), most).replace("$", r"\$")
    return f"\u200b{text}" if text.startswith("_") else text


def frame(ax: "Axes", x: str, y: str, whole: str = "") -> None:
    """Label the axes. `whole` holds "x" or "y" for each that counts things."""
    from matplotlib.ticker import MaxNLocator

    ax.set(xlabel=x, ylabel=y)
    for letter in whole:
        getattr(ax, f"{letter}axis").set_major_locator(
            MaxNLocator("auto", steps=[1, 2, 5, 10], integer=True, min_n_ticks=1)
        )


def legend(ax: "Axes", place: Any = None, columns: int = 2) -> None:
    """In a corner that is known to be empty, or else above the axes, where it hides nothing."""
    if place is not None:
        ax.legend(loc=place)
    else:
        ax.legend(loc="lower left", bbox_to_anchor=(0, 1.02), ncols=columns, borderaxespad=0, borderpad=0)


def line(ax: "Axes", xs: Sequence[Any], ys: Sequence[Any], colour: str, name: str | None = None, **style: Any) -> None:
    """A curve, with its points marked while they are few. None leaves a gap."""
    kept = thinned(len(xs), _MOST_POINTS)
    if len(xs) > _MOST_MARKED and style.get("linestyle") != "":
        style["marker"] = ""
    heights = [float("nan" if ys[i] is None else ys[i]) for i in kept]
    ax.plot([float(xs[i]) for i in kept], heights, color=colour, label=name, **{"marker": "o", **style})


def band(
    ax: "Axes", xs: Sequence[Any], lows: Sequence[Any], highs: Sequence[Any], colour: str, name: str | None = None
) -> None:
    kept = thinned(len(xs), _MOST_POINTS)
    x, low, high = ([float(values[i]) for i in kept] for values in (xs, lows, highs))
    ax.fill_between(x, low, high, color=colour, alpha=0.16, linewidth=0, label=name)


def bars(name: str, caption: str, quantity: str, rows: Sequence[tuple[Any, Any]], marked: Any = None) -> Figure:
    """A bar for each (name, value). A value may be a pair of bounds, or None where there is none.

    With `marked`, only the bars with those indices are in colour.
    """
    kept = rows[:MOST_BARS]

    def draw(ax: "Axes") -> None:
        for place, (_, value) in enumerate(kept):
            low, high = value if isinstance(value, tuple) else (value, value)
            text = "no value" if low is None else number(low) if low == high else f"{down(low)} to {up(high)}"
            colour = BLUE if marked is None or place in marked else GREY
            start, end = (float(bound) if bound and abs(bound) < 1e300 else 0.0 for bound in (low, high))
            ax.barh(place, start, 0.62, color=colour)
            if start != end:
                ax.barh(place, end - start, 0.62, left=start, color=colour, alpha=0.3)
            ax.annotate(text, (max(end, 0), place), (4, 0), textcoords="offset points", va="center", size="small")
        ax.set_yticks(range(len(kept)), [label(title, 28) for title, _ in kept], usetex=False)
        ax.set(xlabel=quantity, ylim=(len(kept) - 0.4, -0.6))
        ax.margins(x=0.18)
        if not any(value for _, value in kept):
            ax.set_xlim(0, 1)
        ax.grid(False, axis="y")
        ax.tick_params(axis="y", length=0)

    left_out = f" These are the first {len(kept)} of {len(rows):,}." if len(rows) > len(kept) else ""
    return Figure(name, caption + left_out, draw, (USUAL_SIZE[0], 0.75 + 0.3 * max(len(kept), 2)))
