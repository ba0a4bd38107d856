"""Tables on the sheets of Excel workbooks."""

import logging
import zipfile
import zlib
from dataclasses import replace
from typing import Any
from xml.etree.ElementTree import ParseError

import numpy as np

from callfront.core.errors import InputError, quoted
from callfront.files.excel_parts import check_formulas, check_size
from callfront.files.table import (
    MOST_TITLE_LINES,
    Known,
    Origin,
    Table,
    as_text,
    filled_rows,
    header_among,
    is_stacked,
    refuse_if_large,
    refuse_repeated_header,
    table_of,
    trimmed,
)

_OTHER_WORKBOOKS = (".xls", ".xlsb", ".ods", ".numbers")
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError, OSError, KeyError, ParseError)

# The library's parser logs warnings about a damaged sheet, which Python would print beside our error.
logging.getLogger("calamine").addHandler(logging.NullHandler())


def is_workbook(content: bytes, suffix: str) -> bool:
    if suffix in _OTHER_WORKBOOKS and content.startswith((b"PK", b"\xd0\xcf")):
        raise InputError(f"{suffix} workbooks are not read; save it as .xlsx or CSV")
    return content.startswith(b"PK\x03\x04") and (suffix in (".xlsx", ".xlsm") or b"xl/workbook.xml" in content)


def read_workbook(content: bytes, sheet: Any, known: Known, option: str = "--sheet") -> Table:
    cells, typed = read_sheet(content, sheet, known, option)
    refuse_if_large(*cells.shape)
    above = _header(cells, known)[0]
    stacked = 0 < above < cells.height - 1 and is_stacked(cells.row(above - 1), cells.row(above + 1))
    top = 2 if stacked else 1  # The rows that the header takes.
    cells, rows = filled_rows(cells[above:], np.arange(above, cells.height) + 1)
    refuse_repeated_header(cells, rows, "sheet row")
    # A number kept as text may have been pasted from anywhere, so its point may group thousands.
    origin = Origin(rows[top:], int(rows[0]), "sheet row", point_may_group=True)
    table = table_of((cells[top - 1, 0], *cells.row(0)[1:]), cells[top:], origin)
    return [replace(column, typed=typed.to_series(column.place - 1).gather(rows[top:] - 1)) for column in table]


def read_sheet(content: bytes, sheet: Any, known: Known, option: str = "--sheet") -> tuple[Any, Any]:
    """A sheet's cells as text, and which of them are true numbers.

    By default it is the only filled sheet in view, or the only one with a known name.
    """
    import fastexcel
    import polars as pl

    pl.thread_pool_size()  # This starts Polars' threads, whose stacks then count as memory in use.
    try:
        check_size(content)
        book = fastexcel.read_excel(content)

        def cells(name: str, kind: Any, rows: int | None = None) -> Any:
            return book.load_sheet(name, header_row=None, skip_rows=0, n_rows=rows, dtypes=kind)

        if sheet is not None:
            names = [_named(book.sheet_names, sheet, option)]
        elif len(names := book.sheet_names) > 1:
            heads = {name: cells(name, "string", MOST_TITLE_LINES) for name in book.sheet_names}
            names = [name for name, head in heads.items() if head.visible == "visible" and head.width]
            if len(names) > 1:
                names = [name for name in names if _header(trimmed(heads[name].to_polars()), known)[1]] or names
        if len(names) > 1:
            raise InputError(f"the sheets {quoted(names)} each hold a table; choose one with {option} NAME")
        if names:
            check_formulas(content, names[0])
        text = trimmed(cells(names[0], "string").to_polars()) if names else pl.DataFrame()
        if all(column.null_count() == len(column) for column in text):
            raise InputError(
                f"no table is there; add one, or choose from {quoted(book.sheet_names)} with {option} NAME"
            )
        numbers = cells(names[0], "float").to_polars()
        typed = cells(names[0], "boolean").to_polars().select(pl.all().is_not_null())  # Text has no truth value.
    except InputError:
        raise
    except (fastexcel.FastExcelError, *_DAMAGE):
        raise InputError("the workbook is damaged, cut short or locked; save it again as .xlsx") from None
    # The library's text rounds a number to nine decimals, so take the number itself wherever the two differ.
    return pl.DataFrame(
        [
            as_text(exact)
            .zip_with((words.cast(float, strict=False) != exact).fill_null(False), words)
            .alias(words.name)
            for words, exact in zip(text, numbers, strict=True)
        ]
    ), typed


def _header(cells: Any, known: Known) -> tuple[int, int]:
    rows = [[[cell or "" for cell in row]] for row in cells.head(MOST_TITLE_LINES).iter_rows()]
    above, _, count = header_among(rows, known)
    return above, count


def _named(names: list[str], sheet: Any, option: str) -> str:
    by_number = {str(number): name for number, name in enumerate(names, 1)}
    found = (by_number | {name.strip().casefold(): name for name in names}).get(str(sheet).strip().casefold())
    if found is None:
        raise InputError(f"{option} is {quoted(sheet)}; give one of {quoted(names)}, or its number from 1")
    return found
