"""The view of a reproduction: the paper's figures redrawn, and its values beside ours."""

import re
from functools import partial
from itertools import cycle
from typing import TYPE_CHECKING, Any, get_args

from callfront.core.numbers import counted
from callfront.paper.results import Chart, Reproduction, Section
from callfront.paper.rows import Row, Verdict
from callfront.show.cells import listed
from callfront.show.marks import GREY, SERIES, band, bars, frame, legend, line
from callfront.show.view import Figure, Status, Table, View, finish_status

if TYPE_CHECKING:
    from matplotlib.axes import Axes

COLUMNS = ("value", "theirs", "ours", "interval", "verdict")
SEEDED = "An interval holds 95% of reruns of the paper's study, so up to one in twenty may differ by chance."
NO_LEAN = "The checks are tests on finite instances; the paper's Lean proofs are not redone."
_STYLES: dict[str, dict[str, Any]] = {
    "line": {"marker": ""},
    "dashed": {"marker": "", "linestyle": "--"},
    "points": {"linestyle": ""},
    "joined": {},
}


def reproduction_view(result: Reproduction) -> View:
    if result.listed:
        listing = Table.of_fields("items", "What can be rebuilt", result.items, "name", "title", "neural")
        answer = f"{counted(len(result.items), 'item')} can be rebuilt."
        notes = ["The neural ones run only with --neural."] if any(item.neural for item in result.items) else []
        return View(
            answer=answer, status=finish_status(), tables=[listing.printed(most=len(result.items))], notes=notes
        )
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
    header = ("item", "value", "theirs", "ours", "from", "to", "verdict")
    tables = [Table.of("values", "Every value", header, values, on_page=False)]
    if differing := [(name, *_cells(row)) for name, row in result.with_verdict("wrong", "differs")]:
        table = Table.of("differences", "Values that differ from the paper", ("item", *COLUMNS), differing)
        tables.append(table.printed(len(result.items) > 1, most=len(differing)))
    notes = _remarks(result)
    for item in result.items:
        own = list(dict.fromkeys(row.note for row in item.rows if row.note))
        own += [f"Drawn by --report: {chart.title}" for chart in item.charts]
        if item.rows:
            table = Table.of(item.name, f"{item.name}: {item.title}", COLUMNS, map(_cells, item.rows), notes=own)
            tables.append(table.printed(most=len(item.rows)))
        else:
            notes += [f"{item.name}: {note}" for note in own]
    status = finish_status(result.stopped, f"not run: {listed(result.unfinished, 8)}")
    if result.wrong and not result.stopped:
        status = Status("wrong", "bad", "An exact value is not the paper's.")
    counts = [(verdict, getattr(result, verdict)) for verdict in get_args(Verdict)]
    verdicts = bars("verdicts", "The values by their verdict.", "values", counts)
    return View(
        answer=_headline(result),
        status=status,
        figures=[*(figure for item in result.items for figure in _figures(item)), verdicts],
        tables=tables,
        notes=notes,
    )


def _headline(result: Reproduction) -> str:
    parts = [
        f"{result.matches:,} of {counted(result.matches + result.wrong, 'exact value')} match",
        f"{result.agrees:,} of {counted(result.agrees + result.differs, 'seeded value')} agree",
        f"{result.quoted:,} quoted",
        f"{result.unjudged:,} not judged",
    ]
    counts = (result.matches + result.wrong, result.agrees + result.differs, result.quoted, result.unjudged)
    said = "; ".join(part for part, number in zip(parts, counts, strict=True) if number)
    return f"{counted(len(result.items), 'item')}{': ' if said else ''}{said}."


def _remarks(result: Reproduction) -> list[str]:
    said = {
        SEEDED: any(row.interval for _, row in result.with_verdict("agrees", "differs")),
        "A quick run draws fewer instances, and its intervals are wider.": result.quick,
        NO_LEAN: any(item.name.startswith(("proposition", "theorem", "lemma", "corollary")) for item in result.items),
        f"Not run without --neural: {listed(result.skipped, None)}.": result.skipped,
    }
    return [line for line, applies in said.items() if applies]


def _cells(row: Row) -> list[str | None]:
    places = len(row.ours.partition(".")[2])  # The interval gets as many decimals as our value.
    interval = None if row.interval is None else " to ".join(f"{end:z.{places}f}" for end in row.interval)
    return [row.what, row.theirs, row.ours, interval, row.verdict]


def _as_number(text: str) -> float | str:
    """A spreadsheet should get a printed number as a number."""
    if re.fullmatch(r"-?\d+\.\d+", text):
        return float(text)
    return int(text) if re.fullmatch(r"-?\d+", text) else text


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
