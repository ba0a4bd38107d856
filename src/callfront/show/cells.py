"""Values as people read them on a page, and as a spreadsheet must get them."""

import csv
import io
import json
import math
import re
from collections.abc import Sequence
from decimal import ROUND_CEILING, ROUND_FLOOR, ROUND_HALF_EVEN, Context, Decimal
from fractions import Fraction
from typing import Any

from callfront.core.numbers import digits, readable
from callfront.core.results import plain
from callfront.report.text import shown
from callfront.show.view import Table

_MOST_NAMES = 24
_NUMERAL = re.compile(r"-?(0|[1-9][0-9]{0,14})(\.[0-9]{0,14}[1-9])?")
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)(uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?"
# What a spreadsheet would run as a formula, or read as an error value, a date, a time, a number or a truth value.
_MISREAD = re.compile(
    rf"\s*[-=+@'＝＋－＠].*|#(n/a|getting_data|[\w/]+[!?])|"
    rf"(?=.*\d)([\d\s/:.,%$€£()+-]|(?<=\d)e|[ap]m|{_MONTH})+|true|false",
    re.IGNORECASE,
)


def number(value: Any, rounding: str = ROUND_HALF_EVEN) -> str:
    """Six digits at any magnitude.

    >>> number(1 / 3), number(1234567), number(Fraction(1, 2**2000))
    ('0.333333', '1,234,567', '8.70981e-603')
    """
    if isinstance(value, float) and not math.isfinite(value):
        return "undefined" if math.isnan(value) else "−∞" if value < 0 else "∞"
    if not isinstance(value, float) and value.denominator == 1 and abs(value) < 10**21:
        return readable(int(value))
    rounded = _decimal(value, 6, rounding)
    if rounded == 1 and value < 1:  # A chance that falls short must not look certain.
        rounded = _decimal(value, 12, rounding)
    return f"{rounded:z,f}" if -5 < rounded.adjusted() < 12 else f"{rounded:e}"


def down(value: Any) -> str:
    return number(value, ROUND_FLOOR)


def up(value: Any) -> str:
    return number(value, ROUND_CEILING)


def between(lower: Any, upper: Any) -> str:
    """Two bounds, rounded outwards, or the value where they meet.

    >>> between(1 / 3, 2 / 3), between(4, 4)
    ('between 0.333333 and 0.666667', '4')
    """
    return number(lower) if lower == upper else f"between {down(lower)} and {up(upper)}"


def cut(text: str, most: int) -> str:
    """`text` in at most `most` characters. The middle goes, since long names tend to differ at their ends."""
    return text if len(text) <= most else f"{text[: most - 1 - most // 3]}…{text[-(most // 3) :]}"


def sentence(note: str) -> str:
    return f"{note[:1].upper()}{note[1:].rstrip('.')}."


def names(items: Sequence[Any], most: int = _MOST_NAMES) -> str:
    more = f", and {len(items) - most:,} more" if len(items) > most else ""
    return ", ".join(cut(shown(item), 200) for item in items[:most]) + more


def is_number(cell: Any) -> bool:
    return isinstance(cell, int | float | Fraction) and not isinstance(cell, bool)


def page_cell(cell: Any, header: str) -> str:
    if cell is None:
        return "–"
    if isinstance(cell, bool):
        return "yes" if cell else "no"
    if isinstance(cell, tuple | list):
        return names(cell)
    if not is_number(cell):
        return cut(shown(cell), 1000)
    words = header.split()
    if "lower" in words or "upper" in words:
        return down(cell) if "lower" in words else up(cell)
    return readable(cell) if isinstance(cell, Fraction) else number(cell)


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
    if cell is None or isinstance(cell, float):
        return cell
    if isinstance(cell, bool):
        return "true" if cell else "false"
    if isinstance(cell, int):
        return digits(cell)
    if isinstance(cell, Fraction):
        rounded = _decimal(cell, 17, ROUND_HALF_EVEN)
        return f"{rounded:f}" if -7 < rounded.adjusted() < 17 else f"{rounded:e}"
    if isinstance(cell, tuple | list):
        text = json.dumps(plain(cell), ensure_ascii=False)
        return text if text.isprintable() else json.dumps(plain(cell))
    text = shown(cell)
    return f"'{text}" if _MISREAD.fullmatch(text) and not _NUMERAL.fullmatch(text) else text


def _decimal(value: Any, places: int, rounding: str) -> Decimal:
    context = Context(prec=places, rounding=rounding, Emin=-(10**15), Emax=10**15)
    if isinstance(value, float):  # Drop its rounding error first, or a bound of 0.3 could round up to 0.300001.
        return Decimal(f"{value:.14g}").normalize(context)
    top, bottom = int(value.numerator), int(value.denominator)
    # Decimal converts a long integer in quadratic time, so divide first. An extra last digit of 1 stands for any
    # remainder, which makes rounding up or down exact.
    shift = places + 3 - int((top.bit_length() - bottom.bit_length()) * math.log10(2))
    whole, rest = divmod(top * 10 ** max(shift, 0), bottom * 10 ** max(-shift, 0))
    return Decimal(10 * whole + bool(rest)).scaleb(-shift - 1, context).normalize(context)
