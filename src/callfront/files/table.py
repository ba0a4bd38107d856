"""A table as named columns of text, whatever file it came from. Text keeps `007` and `NA` the labels they are."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from itertools import pairwise
from operator import or_
from typing import Any

from callfront.core import memory
from callfront.core.errors import InputError, quoted

MOST_TITLE_LINES = 100
MOST_COLUMNS, MOST_CELLS = 100_000, 250_000_000
# The peak use of address space while a table becomes a task. A cell is 16 bytes in Polars, and is then copied as a
# number or a label; a row also has indices and, often, a name as a Python string.
_BYTES_A_CELL, _BYTES_A_ROW, _COPIES_OF_TEXT = 44, 200, 2

Array = Any  # NumPy's. Loading a policy passes through here, and must not import it.
Known = Callable[[str], object]  # Whether a cell is a name that the header should hold.


@dataclass(frozen=True)
class Origin:
    """Where a table lies in its file, for messages."""

    lines: Array | None = None  # Each row's line, where the file has lines.
    header: int | None = None
    unit: str = "line"
    point_may_group: bool = False  # Whether 1.200 may be twelve hundred, as in a file with decimal commas.
    file: str = ""  # Named only for a second file.

    def fault(self, where: str, fault: str) -> InputError:
        return InputError(": ".join(filter(None, (self.file, where, fault))))

    def row(self, row: int) -> str:
        return f"row {row + 1}" + ("" if self.lines is None else f" ({self.unit} {self.lines[row]})")

    @property
    def head(self) -> str:
        return "" if self.header is None else f"{self.unit} {self.header}"


@dataclass(frozen=True, eq=False)
class Column:
    name: str  # Empty where the header has none.
    cells: Any  # A Polars series of trimmed text, null where a cell is empty.
    place: int  # From 1.
    origin: Origin
    nested: bool = False  # It holds lists or the like, which no role can use.
    rows: Array | None = None  # Each cell's row in the file, once some have been picked.
    typed: Any = None  # A series that marks a workbook's true numbers, whose point is never in doubt.
    kind: str | None = None  # Its kind as a source, where the file declares one.

    def take(self, rows: Array) -> "Column":
        typed = None if self.typed is None else self.typed.gather(rows)
        own = rows if self.rows is None else self.rows[rows]
        return replace(self, cells=self.cells.gather(rows), rows=own, typed=typed)

    def row(self, at: int) -> str:
        return self.origin.row(at if self.rows is None else int(self.rows[at]))

    def fault(self, at: int, fault: str) -> InputError:
        return self.origin.fault(f"{self.row(at)}, column {quoted(self.name or self.place)}", fault)

    def header_fault(self, fault: str) -> InputError:
        return self.origin.fault(", ".join(filter(None, (self.origin.head, f"column {self.place}"))), fault)


Table = list[Column]


def refuse_if_large(rows: int, columns: int) -> None:
    if columns > MOST_COLUMNS or rows * columns > MOST_CELLS:
        raise InputError(
            f"the table has {rows:,} rows of {columns:,} columns, past the limit of {MOST_COLUMNS:,} columns "
            f"and {MOST_CELLS:,} cells; leave out those that are not needed"
        )


def memory_needed(rows: int, columns: int, size: int) -> int:
    return rows * (_BYTES_A_ROW + columns * _BYTES_A_CELL) + _COPIES_OF_TEXT * size


def require_memory(rows: int, columns: int, size: int = 0) -> None:
    """Refuse a table, of `size` bytes as text, that would not fit. Polars aborts the process if it cannot allocate."""
    import polars as pl

    pl.thread_pool_size()  # This starts Polars' threads, whose stacks then count as memory in use.
    what = f"a table of {rows:,} rows and {columns:,} columns"
    memory.require(memory_needed(rows, columns, size), what, "leave out the rows or columns that are not needed")


def as_text(values: Any) -> Any:
    """A typed series as text. NaN is missing, and 1.0 is 1, since pandas turns integers into floats beside a NaN."""
    if values.dtype.is_float():
        return values.fill_nan(None).cast(str).str.strip_suffix(".0")
    return values.cast(str)


def trimmed(cells: Any) -> Any:
    """A frame of text without the spaces around each cell, and null where nothing is left."""
    import polars as pl

    size = pl.all().str.strip_chars().str.len_bytes()
    padded = cells.select(((size == 0) | (size < pl.all().str.len_bytes())).any())
    names = [column.name for column in padded.iter_columns() if column[0]]  # The others need no copy.
    return cells.with_columns(pl.col(names).str.strip_chars().replace("", None)) if names else cells


def filled_rows(cells: Any, lines: Array) -> tuple[Any, Array]:
    """A frame that starts with its header, without its empty rows; and the lines of those that stay."""
    if all(column.null_count() for column in cells.iter_columns()):
        filled = reduce(or_, (column.is_not_null() for column in cells.iter_columns()))
        cells, lines = cells.filter(filled), lines[filled.to_numpy()]
    return cells, lines


def refuse_repeated_header(cells: Any, lines: Array, unit: str) -> None:
    """Refuse a row that equals the header, as joining two files leaves one."""
    again = None  # Which rows agree with the header in every column so far.
    for column in cells.iter_columns():
        again = column.eq_missing(column[0]) if again is None else again & column.eq_missing(column[0])
        if again.sum() == 1:
            return
    if again is not None and cells.width > 1:
        raise InputError(f"{unit} {lines[again.arg_true()[1]]} repeats the header; remove it")


def is_stacked(above: Sequence[str | None], below: Sequence[str | None]) -> bool:
    """Whether the rows around a header are those of a data frame's pivot, which names its index in the one below."""
    return len(above) == len(below) > 2 and not above[0] and bool(above[1] and below[0]) and not any(below[1:])


def table_of(names: Iterable[str | None], cells: Any, origin: Origin, nested: Iterable[int] = ()) -> Table:
    """The columns of a frame under these names. One with neither a name nor a filled cell is left out."""
    if not cells.height:
        raise InputError("the table has a header and no rows; add a row for each world")
    unusable = set(nested)
    table = [
        Column((name or "").strip(), column, place + 1, origin, place in unusable)
        for place, (name, column) in enumerate(zip(names, cells.iter_columns(), strict=True))
        if name or column.null_count() < len(column)
    ]
    if not table:
        raise InputError("the table has no filled cell; add a header and rows")
    return table


def header_among(ways_by_line: Iterable[Sequence[Sequence[str]]], known: Known) -> tuple[int, int, int]:
    """Find the header, given each line split by each possible separator.

    The result is the index of its line, that of its separator, and how many known names it has. The header is the
    first line with the most known names. Without any, it is the first to have as many cells as the
    next line, of which two or more are filled.
    """
    best, found = (0, False), (0, 0)
    splits = []
    for line, ways in enumerate(ways_by_line):
        splits.append(ways)
        for way, cells in enumerate(ways):
            # A title such as "Source: a survey" fills one cell.
            score = sum(1 for cell in cells if cell and known(cell)), sum(map(bool, cells)) > 1
            if score[0] and score > best:
                best, found = score, (line, way)
        if best[0] > 1:
            break
    if best[0]:
        return *found, best[0]
    lines = [line for line, ways in enumerate(splits) if all(map(any, ways))]
    for line, following in pairwise(lines):
        for way, cells in sorted(enumerate(splits[line]), key=lambda item: -len(item[1])):
            named = sum(map(bool, cells)) > 1 or (len(cells) == 2 and cells[1])  # An index has no name.
            if named and len(cells) == len(splits[following][way]):
                return line, way, 0
    line = lines[0] if lines else 0
    return line, max(range(len(splits[line])), key=lambda way: len(splits[line][way])), 0
