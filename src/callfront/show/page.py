"""A view as HTML: one page that needs no network and no script, or a shorter piece of it for a notebook."""

import shlex
from collections.abc import Sequence
from functools import cache
from itertools import islice
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from callfront.show.cells import columns_of, cut, shown
from callfront.show.marks import DARK, GREEN, GREY, INK, ORANGE, PAPER, RED, RULE
from callfront.show.view import Figure, Table, View

_PAGE_ROWS, _NOTEBOOK_ROWS, _MOST_COLUMNS, _MOST_NOTES = 200, 12, 24, 40
_ROLES = {"ink": INK, "grey": GREY, "rule": RULE, "paper": PAPER, "good": GREEN, "open": ORANGE, "bad": RED}
_PIXELS_PER_INCH = 96


def page(view: View, command: Sequence[str] | None) -> str:
    line = None if command is None else list(map(_quoted, command))
    return _render("page.html", view, view.figures, _shown_tables(view), _PAGE_ROWS, command=line)


def fragment(view: View) -> str:
    return _render("result.html", view, view.figures[:1], _shown_tables(view)[:1], _NOTEBOOK_ROWS, command=None)


def _shown_tables(view: View) -> list[Table]:
    return [table for table in view.tables if table.on_page]


def _render(name: str, view: View, figures: Sequence[Figure], tables: Sequence[Table], most: int, **more: Any) -> str:
    notes = [cut(shown(note), 2000) for note in view.notes[:_MOST_NOTES]]
    if len(view.notes) > _MOST_NOTES:
        notes.append(f"{len(view.notes) - _MOST_NOTES:,} more notes are left out; the JSON has them.")
    return (
        _templates()
        .get_template(name)
        .render(
            answer=cut(shown(view.answer), 1000),
            summary=[cut(shown(line), 2000) for line in view.summary],
            status=view.status,
            detail=cut(shown(f"{view.status.shortfall}." if view.status.reason else view.status.detail), 2000),
            figures=[_figure(figure) for figure in figures],
            tables=[shaped for table in tables if (shaped := _table(table, most))["rows"]],
            notes=notes,
            roles=_ROLES,
            dark=DARK,
            **more,
        )
    )


@cache
def _templates() -> Environment:
    loader = PackageLoader("callfront.show")
    return Environment(loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)


def _figure(figure: Figure) -> dict[str, Any]:
    from callfront.show.drawing import rendered

    data, caption = rendered(figure, "svg", transparent=True)
    svg = data.decode()
    # Matplotlib has escaped the text. Its style sheet would reach the whole of a page, so ours holds those rules.
    start, rule, end = svg.index("<svg"), svg.index("<style"), svg.index("</style>") + len("</style>")
    return {
        "svg": Markup(svg[start:rule] + svg[end:]),
        "caption": shown(caption),
        "width": round(figure.inches[0] * _PIXELS_PER_INCH),
        "diagram": figure.diagram,
    }


def _table(table: Table, most: int) -> dict[str, Any]:
    rows = list(islice(table.rows(), most + 1))
    columns = columns_of(table.header[:_MOST_COLUMNS], rows[:most], table.csv_only)
    left_out = []
    if len(rows) > most:
        left_out.append(f"{most} rows" if table.length is None else f"{most} of {table.length:,} rows")
    if len(table.header) > _MOST_COLUMNS:
        left_out.append(f"{_MOST_COLUMNS} of {len(table.header):,} columns")
    return {
        "name": table.name,
        "title": shown(table.title),
        "header": [column.header for column in columns],
        "numeric": [column.numeric for column in columns],
        "rows": list(zip(*(column.cells for column in columns), strict=True)),
        "notes": [cut(shown(note), 2000) for note in table.notes],
        "left_out": " and ".join(left_out),
    }


def _quoted(word: str) -> str:
    """A word as a shell reads it back. Only $'…' can spell a control character."""
    if word.isprintable():
        return shlex.quote(word)
    escaped = (
        c if c.isprintable() and c not in "\\'" else "".join(f"\\x{b:02x}" for b in c.encode(errors="surrogateescape"))
        for c in word
    )
    return f"$'{''.join(escaped)}'"
