"""Pieces of terminal text that every report shares. All of it is plain: nothing is read as markup."""

import unicodedata
from collections.abc import Iterable, Sequence

from callfront.core.numbers import readable
from callfront.core.results import SearchResult

MOST_ROWS = 40
_MOST_NOTES = 10


def shown(name: object) -> str:
    """A user's name for something, with control characters spelt out so that they cannot move the cursor."""
    text = str(name)
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def counted(number: int, noun: str) -> str:
    return f"{readable(number)} {noun}{'' if number == 1 else 's'}"


def listed(names: Sequence[object], most: int | None = None) -> str:
    more = f", and {len(names) - most:,} more" if most is not None and len(names) > most else ""
    return ", ".join(map(shown, names[:most])) + more


def table(header: Sequence[str], rows: Iterable[Sequence[object]], left: Iterable[int] = ()) -> list[str]:
    """Lines of aligned columns: to the right, but for those in `left`."""
    cells = [[shown(cell) for cell in row] for row in (header, *rows)]
    widths = [max(map(_width, column)) for column in zip(*cells, strict=True)]
    flush_left = set(left)

    def padded(column: int, cell: str) -> str:
        gap = " " * (widths[column] - _width(cell))
        return cell + gap if column in flush_left else gap + cell

    return ["  ".join(padded(*item) for item in enumerate(row)).rstrip() for row in cells]


def share(value: float | None) -> str:
    return "-" if value is None else f"{value:.6g}"


def span(interval: tuple[float, float]) -> str:
    return f"{interval[0]:.3g} to {interval[1]:.3g}"


def more(count: int, noun: str, most: int = MOST_ROWS) -> list[str]:
    """The line below a table that shows only `most` of `count` rows."""
    return [f"... and {counted(count - most, f'more {noun}')}; --json has all."] if count > most else []


def note_lines(notes: Sequence[str]) -> list[str]:
    return [*(f"Note: {shown(note)}." for note in notes[:_MOST_NOTES]), *more(len(notes), "note", _MOST_NOTES)]


def paragraphs(*parts: Sequence[str]) -> str:
    """Groups of lines with a blank one between them; an empty group leaves no trace."""
    return "\n\n".join("\n".join(part) for part in parts if part)


def methods_lines(methods: Sequence[str]) -> list[str]:
    """The line that names the searches picked, if any was needed."""
    return [f"Searched by: {', '.join(methods)}."] if methods else []


def status_line(result: SearchResult, bounds: str) -> str:
    """The last line of a search's report. `bounds` says what is proved of a result that is not optimal."""
    if result.status == "optimal":
        return "Status: optimal."
    return f"Status: bounded ({result.stopped}); {bounds}."


def stop_lines(stopped: str | None, outcome: str) -> list[str]:
    """In place of a status, for work that claims no optimum and was cut short."""
    return [f"Stopped early ({stopped}); {outcome}."] if stopped else []


def _width(text: str) -> int:
    return len(text) if text.isascii() else sum(1 + (unicodedata.east_asian_width(c) in "WF") for c in text)
