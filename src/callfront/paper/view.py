"""A reproduction as a page: the paper's figures redrawn, and its values beside ours."""

import re
from dataclasses import replace
from functools import partial
from itertools import cycle
from typing import TYPE_CHECKING, Any, get_args

from callfront.paper.results import Chart, Reproduction, Section
from callfront.paper.rows import Verdict
from callfront.paper.text import COLUMNS, cells_of, notes, remarks, summary
from callfront.show.marks import GREY, SERIES, band, bars, frame, legend, line
from callfront.show.view import Figure, Status, Table, View, finish_status

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_STYLES: dict[str, dict[str, Any]] = {
    "line": {"marker": ""},
    "dashed": {"marker": "", "linestyle": "--"},
    "points": {"linestyle": ""},
    "joined": {},
}


def reproduction_view(result: Reproduction) -> View:
    if result.listed:
        listing = Table.of_fields("items", "What can be rebuilt", result.items, "name", "title", "neural")
        return View(answer=f"{len(result.items)} items can be rebuilt.", status=finish_status(), tables=[listing])
    values = [
        (
            item.name,
            row.what,
            _as_number(row.theirs),
            _as_number(row.ours),
            *(row.interval or (None, None)),
            row.verdict,
        )
        for item in result.items
        for row in item.rows
    ]
    whole = Table.of("values", "Every value", ("item", "value", "theirs", "ours", "from", "to", "verdict"), values)
    tables = [replace(whole, on_page=len(result.items) == 1)]  # Several items have a table each.
    if differing := [(name, *cells_of(row)) for name, row in result.with_verdict("wrong", "differs")]:
        tables.append(Table.of("differences", "Values that differ from the paper", ("item", *COLUMNS), differing))
    if len(result.items) > 1:
        tables += [
            Table.of(i.name, f"{i.name}: {i.title}", COLUMNS, map(cells_of, i.rows)) for i in result.items if i.rows
        ]
    status = (
        Status("wrong", "bad", "An exact value is not the paper's.") if result.wrong else finish_status(result.stopped)
    )
    counts = [(verdict, getattr(result, verdict)) for verdict in get_args(Verdict)]
    verdicts = bars("verdicts", "The values by their verdict.", "values", counts)
    return View(
        answer=summary(result),
        status=status,
        figures=[*(figure for item in result.items for figure in _figures(item)), verdicts],
        tables=tables,
        notes=[*remarks(result), *(f"{item.name}: {note}" for item in result.items for note in notes(item))],
    )


def _as_number(text: str) -> float | str:
    """A spreadsheet should get a printed number as a number."""
    return float(text) if re.fullmatch(r"-?\d+\.\d+", text) else int(text) if re.fullmatch(r"-?\d+", text) else text


def _figures(item: Section) -> list[Figure]:
    letters = "abcdefgh" if len(item.charts) > 1 else [""]
    return [
        Figure(
            item.name + letter,
            f"{item.name.replace('-', ' ').capitalize()}{letter}. {chart.title}.",
            partial(_draw, chart),
        )
        for letter, chart in zip(letters, item.charts, strict=False)
    ]


def _draw(chart: Chart, ax: "Axes") -> str | None:
    ax.set(xscale=chart.x_scale, yscale=chart.y_scale)
    for series, colour in zip(chart.series, cycle((*SERIES, GREY))):
        if series.band:
            lows, highs = zip(*series.band, strict=True)
            band(ax, series.x, lows, highs, colour)
        line(ax, series.x, series.y, colour, series.name, **_STYLES[series.style])
        if series.theirs:
            line(ax, series.x, series.theirs, colour, linestyle="", markerfacecolor="none", markersize=9)
    frame(ax, chart.x_label, chart.y_label)
    legend(ax, columns=3)
    return "Rings are the paper's values." if any(series.theirs for series in chart.series) else None
