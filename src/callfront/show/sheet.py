"""A table as CSV, in the form that a spreadsheet reads back unchanged."""

import csv
import io
import json
import re
from fractions import Fraction
from typing import Any

from callfront.core.numbers import digits
from callfront.core.results import plain
from callfront.show.cells import Estimate, rounded, shown
from callfront.show.view import Table

_NUMERAL = re.compile(r"-?(0|[1-9][0-9]{0,14})(\.[0-9]{0,14}[1-9])?")
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)(uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?"
# What a spreadsheet would run as a formula, or read as an error value, a date, a time, a number or a truth value.
_MISREAD = re.compile(
    rf"\s*[-=+@'＝＋－＠].*|#(n/a|getting_data|[\w/]+[!?])|"
    rf"(?=.*\d)([\d\s/:.,%$€£()+-]|(?<=\d)e|[ap]m|{_MONTH})+|true|false",
    re.IGNORECASE,
)


def csv_text(table: Table) -> str:
    stream = io.StringIO()
    writer = csv.writer(stream, lineterminator="\n")
    writer.writerow(map(sheet_cell, table.header))
    writer.writerows(map(sheet_cell, row) for row in table.rows())
    return stream.getvalue()


def sheet_cell(cell: Any) -> Any:
    """Numbers stay numbers, and a name that a spreadsheet would run or convert gets an apostrophe.

    >>> [sheet_cell(cell) for cell in ("=1+1", "-1", "1/8", "007", Fraction(1, 8), ("a", 2))]
    ["'=1+1", '-1', "'1/8", "'007", '0.125', '["a", 2]']
    """
    if isinstance(cell, Estimate):
        return cell.value
    if cell is None or isinstance(cell, float):
        return cell
    if isinstance(cell, bool):
        return "true" if cell else "false"
    if isinstance(cell, int):
        return digits(cell)
    if isinstance(cell, Fraction):
        decimal = rounded(cell, 17)
        return f"{decimal:f}" if -7 < decimal.adjusted() < 17 else f"{decimal:e}"
    if isinstance(cell, tuple | list):
        text = json.dumps(plain(cell), ensure_ascii=False)
        return text if text.isprintable() else json.dumps(plain(cell))
    text = shown(cell)
    return f"'{text}" if _MISREAD.fullmatch(text) and not _NUMERAL.fullmatch(text) else text
