"""Figures onto axes and into files. The style lasts for one call, and only `on_axes` may touch pyplot."""

import io
import warnings
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure as Canvas
from matplotlib.text import Text

from callfront.show import fonts
from callfront.show.marks import GREY, INK, PAPER, RULE, SERIES
from callfront.show.view import Figure

_BASE_STYLE: Any = {
    "text.usetex": False,
    "text.parse_math": True,  # Or the backslash that escapes a name's dollar sign would show.
    "lines.linewidth": 1.7,
    "lines.markersize": 4.5,
    "legend.frameon": False,
    "legend.fontsize": "small",
    "legend.handlelength": 1.8,
    "legend.columnspacing": 1.4,
}
_STYLE: Any = {
    **_BASE_STYLE,
    "font.family": [fonts.FAMILY, "sans-serif"],
    "font.sans-serif": ["Verdana", fonts.FAMILY],  # For a browser without our font: nearly the same widths.
    "font.size": 10,
    **dict.fromkeys(("text.color", "axes.labelcolor", "xtick.labelcolor", "ytick.labelcolor"), INK),
    **dict.fromkeys(("axes.edgecolor", "xtick.color", "ytick.color"), GREY),
    **dict.fromkeys(("xtick.labelsize", "ytick.labelsize"), 9),
    **dict.fromkeys(("axes.spines.top", "axes.spines.right", "axes.formatter.useoffset"), False),
    **dict.fromkeys(("axes.grid", "axes.axisbelow"), True),
    "axes.prop_cycle": matplotlib.rcsetup.cycler(color=SERIES),
    "axes.facecolor": "none",
    "figure.facecolor": PAPER,
    "grid.color": RULE,
    "grid.linewidth": 0.6,
}
_FILES: Any = {"svg.fonttype": "none", "pdf.fonttype": 42}  # Text stays text, and journals refuse Type 3 fonts.
_NO_DATES: Any = {"svg": dict.fromkeys(("Date", "Creator", "Format", "Type")), "pdf": {"CreationDate": None}, "png": {}}
_DOTS_PER_INCH, _MOST_PIXELS = 300, 25e6


def on_axes(figure: Figure, ax: Axes | None) -> Axes:
    """Draw on a caller's axes in their style, or on a new pyplot figure in ours."""
    if ax is not None:
        with matplotlib.rc_context(_BASE_STYLE):
            _draw(figure, ax, escape_missing=True)
        return ax
    from matplotlib import pyplot

    # Outside the style: the first figure starts the backend, which may set parameters that should last.
    canvas = pyplot.figure(facecolor=PAPER)
    with matplotlib.rc_context(_STYLE):
        ax = _axes(figure, canvas)
        _draw(figure, ax, escape_missing=True)
    return ax


def rendered(figure: Figure, form: str, transparent: bool = False) -> tuple[bytes, str]:
    """The file, which depends on neither the date nor the user's settings, and the whole caption."""
    defaults: Any = {key: value for key, value in matplotlib.rcParamsDefault.items() if key != "backend"}
    with matplotlib.rc_context(defaults | _STYLE | _FILES | {"svg.hashsalt": figure.name}), warnings.catch_warnings():
        if form == "svg":  # Its viewer brings the fonts.
            warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        canvas, stream = Canvas(), io.BytesIO()
        remark = _draw(figure, _axes(figure, canvas), escape_missing=form != "svg")
        dots = min(_DOTS_PER_INCH, (_MOST_PIXELS / canvas.get_size_inches().prod()) ** 0.5)
        canvas.savefig(stream, format=form, dpi=dots, metadata=_NO_DATES[form], transparent=transparent)
    return stream.getvalue(), f"{figure.caption} {remark or ''}".strip()


def _axes(figure: Figure, canvas: Canvas) -> Axes:
    canvas.set_size_inches(figure.inches)
    canvas.set_layout_engine(None if figure.diagram else "constrained")
    return canvas.add_axes((0, 0, 1, 1)) if figure.diagram else canvas.add_subplot()


def _draw(figure: Figure, ax: Axes, escape_missing: bool) -> str | None:
    """With `escape_missing`, a character that no installed font has is drawn as its escape."""
    remark = figure.draw(ax)
    for text in ax.findobj(Text):
        if not (words := text.get_text()).isascii():
            own = text.get_fontfamily()
            text.set_fontfamily([*own, *(family for family in fonts.families(words) if family not in own)])
            text.set_text(fonts.drawable(words) if escape_missing else words)
    if escape_missing:
        for axis in (ax.xaxis, ax.yaxis):
            # Ticks get their text anew at each drawing.
            names = [tick.get_text() for tick in axis.get_ticklabels()]
            if (escaped := [fonts.drawable(name) for name in names]) != names:
                axis.set_ticks(axis.get_ticklocs(), escaped)
    return remark
