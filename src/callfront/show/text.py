"""A view as plain text for the terminal: the answer first, then tables, notes and the status."""

import textwrap
import unicodedata
from collections.abc import Iterable, Sequence
from itertools import islice
from typing import Any

from callfront.core.numbers import counted
from callfront.show.cells import Column, columns_of, shown
from callfront.show.registry import view_of
from callfront.show.view import Excerpt, Table, View

_MOST_NOTES = 16
_LONGEST_NOTE, _WRAPPED = 160, 116  # In characters: a longer note is a paragraph, and is wrapped.


def as_text(result: Any, names: Sequence[Any] | None = None) -> str:
    """What the command prints. `names` are the files or worlds that the result refers to by position."""
    return view_text(view_of(result, names))


def view_text(view: View) -> str:
    if view.bare is not None:
        return "\n".join(map(shown, view.bare))
    tables = [lines for table in view.tables if table.excerpt and (lines := _table_lines(table, table.excerpt))]
    start, end = [view.answer, *view.summary], _note_lines(view.notes)
    if view.status.printed:
        end.append(f"Status: {view.status.word} {view.status.shortfall}".rstrip() + ".")
    paragraphs = [start, *tables, end] if tables else [start + end]
    return "\n\n".join("\n".join(map(shown, lines)) for lines in paragraphs if lines)


def _note_lines(notes: Sequence[str]) -> list[str]:
    lines = []
    for note in map(shown, notes[:_MOST_NOTES]):
        lines += textwrap.wrap(note, _WRAPPED, break_on_hyphens=False) if len(note) > _LONGEST_NOTE else [note]
    if len(notes) > _MOST_NOTES:
        lines.append(f"... and {counted(len(notes) - _MOST_NOTES, 'more note')}; --json has all.")
    return lines


def _table_lines(table: Table, excerpt: Excerpt) -> list[str]:
    if excerpt.lines is not None:
        return list(excerpt.lines())
    rows = list(islice((excerpt.rows or table.rows)(), excerpt.most + 1))
    kept = rows[: excerpt.most]
    columns = columns_of(table.header, kept, {*table.csv_only, *excerpt.without}, excerpt.places)
    if not columns:
        return []
    lines = [
        f"{excerpt.title or table.title}:",
        *("  ".join(row).rstrip() for row in zip(*map(_aligned, columns), strict=True)),
    ]
    if len(kept) < (table.length or len(rows)):
        whole = "the" if table.length is None else f"{table.length:,}"
        lines.append(f"These are {len(kept)} of {whole} rows; --csv FILE --csv-table {table.name} writes all.")
    return lines + _note_lines(table.notes)


def _aligned(column: Column) -> list[str]:
    """The header and the cells at one width: names to the left, and numbers to the right with their points in line."""
    cells: Iterable[str] = column.cells
    if column.numeric and not any("/" in cell for cell in cells):
        tails = [len(cell) - len(cell.partition(".")[0]) for cell in cells]
        cells = [cell + " " * (max(tails) - tail) for cell, tail in zip(cells, tails, strict=True)]
    texts = [column.header, *cells]
    width = max(map(_width, texts))
    gaps = (" " * (width - _width(text)) for text in texts)
    return [gap + text if column.numeric else text + gap for text, gap in zip(texts, gaps, strict=True)]


def _width(text: str) -> int:
    """East Asian characters take two columns of a terminal."""
    return len(text) if text.isascii() else sum(1 + (unicodedata.east_asian_width(c) in "WF") for c in text)
