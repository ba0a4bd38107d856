"""Tables as text, with commas, semicolons, tabs or bars between the cells."""

import codecs
import csv
import io
import re
from dataclasses import dataclass
from typing import Any

import numpy as np

from callfront.core import memory
from callfront.core.errors import InputError, quoted
from callfront.core.fields import Array
from callfront.files.table import (
    MOST_CELLS,
    MOST_COLUMNS,
    MOST_TITLE_LINES,
    Known,
    Origin,
    Table,
    filled_rows,
    header_among,
    is_stacked,
    memory_needed,
    refuse_if_large,
    refuse_repeated_header,
    require_memory,
    table_of,
    trimmed,
)
from callfront.files.text import decode

_SEPARATORS = ",;\t|"
_QUOTED = re.compile(r'"[^"]*"')
_LINE_BREAK = re.compile(r"\r\n?|\n")
# A quotation mark opens a cell only if another one closes it, so the one in a title such as `3.5" disks` is text.
_ROW = re.compile(r'(?:[^"\r\n]++|(?<![^,;\t|\r\n ])"(?:[^"]++|"")*+"(?= *+(?:[,;\t|\r\n]|\Z))|")*+')
_DECIMAL_COMMA = re.compile(rb"[\t|]-?[0-9.]++,([0-9]{1,2}|[0-9]{4,})[\t|\n]")
HEAD = 2**21  # Bytes in which the header must start.


@dataclass(frozen=True)
class Header:
    above: int  # Lines above it.
    separator: str
    known: int  # How many of its names were looked for.
    names: list[str]
    below: list[str]  # The cells of the next line.
    stacked: bool  # Whether that line only names the first column, as below the header of a pandas pivot.


def find_header(content: bytes, known: Known) -> Header:
    """The header among the first lines of a file."""
    head = content[:HEAD].decode("utf-8-sig", "replace")  # The cut may fall within a character.
    lines = _first_rows(head)
    above, way, count = header_among(([_split(line, mark) for mark in _SEPARATORS] for line in lines), known)
    separator = _SEPARATORS[way]
    below = next((cells for line in lines[above + 1 :] if any(cells := _split(line, separator))), [])
    stacked = above > 0 and is_stacked(_split(lines[above - 1], separator), below)
    breaks = sum(len(_LINE_BREAK.findall(line)) for line in lines[:above])
    return Header(above + breaks, separator, count, _split(lines[above], separator), below, stacked)


def _first_rows(text: str) -> list[str]:
    """The first lines of a file, where a line break within a quoted cell does not end one."""
    rows: list[str] = []
    start = 0
    while len(rows) < MOST_TITLE_LINES and start <= len(text) and (row := _ROW.match(text, start)):
        rows.append(row[0])
        start = row.end() + (2 if text.startswith("\r\n", row.end()) else 1)
    return rows


def _split(line: str, separator: str) -> list[str]:
    if separator not in line:
        return [line.strip().strip('"').strip()]
    hidden = _QUOTED.sub(lambda found: found[0].replace(separator, "\0"), line)
    return [cell.replace("\0", separator).strip().strip('"').strip() for cell in hidden.split(separator)]


def read_delimited(content: bytes, known: Known) -> Table:
    if b"\r" in content:
        content = content.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    header = find_header(content, known)
    content = content.split(b"\n", header.above)[-1].removeprefix(codecs.BOM_UTF8)
    mark = header.separator.encode()
    if len(header.below) == len(header.names) + 1 and content.count(mark + b"\n") == content.count(b"\n") - 1:
        content = content.replace(b"\n", mark + b"\n", 1)  # Every row ends in a separator, and the header does not.
    cells, lines = read_cells(content, header.separator, header.above)
    point_may_group = mark == b";" or (mark != b"," and bool(_DECIMAL_COMMA.search(content, 0, HEAD)))
    top = 2 if header.stacked else 1  # The rows that the header takes.
    names = (cells[top - 1, 0], *cells.row(0)[1:]) if cells.height >= top else ()
    return table_of(names, cells[top:], Origin(lines[top:], int(lines[0]), point_may_group=point_may_group))


def read_cells(content: bytes, separator: str, above: int) -> tuple[Any, Array]:
    """The trimmed cells of a table with `above` lines before its header, without empty rows; and each row's line."""
    import polars as pl

    mark, quotes, top = separator.encode(), b'"' in content, io.BytesIO(content).readline()
    height, width = content.count(b"\n") + (not content.endswith(b"\n")), top.count(mark) + 1
    too_large = height * width > MOST_CELLS or width > MOST_COLUMNS
    too_large = too_large or not memory.fits(memory_needed(height, width, len(content)))
    if quotes and (too_large or top.count(b'"') % 2):
        shape = _check_shape(content, above, separator)  # Those counts include what quoted cells hold.
    else:
        shape = height, width
    refuse_if_large(*shape)
    require_memory(*shape, len(content))
    try:
        cells = pl.read_csv(content, has_header=False, separator=separator, infer_schema=False)
    except pl.exceptions.PolarsError:
        _check_shape(content, above, separator)
        raise InputError('a cell holds a stray quotation mark; quote the cell and write the mark as ""') from None
    # Polars fills a short row with empty cells.
    if cells[:, -1].null_count() and (quotes or content.count(mark) != cells.height * (cells.width - 1)):
        _check_shape(content, above, separator)
    lines = above + 1 + np.arange(cells.height)
    if cells.height != height:
        breaks = cells.select(pl.sum_horizontal(pl.all().str.count_matches("\n", literal=True))).to_series().to_numpy()
        lines += breaks.cumsum(dtype=np.int64) - breaks
    if quotes and b' "' in content:  # Polars takes quotes as text when a space follows the separator.
        cells = cells.select(pl.all().str.replace(r'^\s+"(.*)"\s*$', "$1"))
    if quotes or not content.isascii() or any(space in content for space in set(b" \t\v\f") - set(mark)):
        cells = trimmed(cells)
    cells, lines = filled_rows(cells, lines)
    if not cells.height:
        raise InputError("the table has no filled cell; add a header and rows")
    refuse_repeated_header(cells, lines, "line")
    return cells, lines


def _check_shape(content: bytes, above: int, separator: str) -> tuple[int, int]:
    """Count the rows and columns with the csv module, which unlike Polars can name the line of a malformed row."""
    decode(content, above)
    text = io.TextIOWrapper(io.BytesIO(content), "utf-8")
    rows, count = csv.reader(text, delimiter=separator, strict=True), 1
    usual = csv.field_size_limit(min(len(content), 2**31 - 1))  # A log's cell may hold a whole transcript.
    try:
        header = next(rows, [])
        named = max((place for place, cell in enumerate(header, 1) if cell.strip()), default=0)
        for row in rows:
            count += 1
            if len(row) > len(header) or (len(row) < named and "".join(row).strip()):
                raise InputError(
                    f"line {above + rows.line_num} has {len(row)} cells but the header has {len(header)}; "
                    f"match them, and put quotes around a cell that holds {quoted(separator)}"
                )
    except csv.Error as error:
        raise InputError(f"line {above + rows.line_num}: {error}; check its quotation marks") from None
    finally:
        csv.field_size_limit(usual)
    return count, len(header)
