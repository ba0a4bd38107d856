"""Numbers, names and tables as people read them, in the terminal and on a page. Nothing here is markup."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from decimal import ROUND_CEILING, ROUND_FLOOR, ROUND_HALF_EVEN, Context, Decimal
from fractions import Fraction
from itertools import groupby
from typing import Any, NamedTuple

from callfront.core.numbers import readable
from callfront.show.view import Row


def number(value: Any, rounding: str = ROUND_HALF_EVEN, figures: int = 6) -> str:
    """Six significant digits at any magnitude.

    >>> number(1 / 3), number(1234567), number(Fraction(1, 2**2000))
    ('0.333333', '1,234,567', '8.70981e-603')
    """
    if isinstance(value, float) and not math.isfinite(value):
        return "undefined" if math.isnan(value) else "−∞" if value < 0 else "∞"
    if not isinstance(value, float) and value.denominator == 1 and abs(value) < 10**21:
        return readable(int(value))
    decimal = rounded(value, figures, rounding)
    if decimal == 1 and value < 1:  # A chance that falls short must not look certain.
        decimal = rounded(value, 12, rounding)
    return f"{decimal:z,f}" if -5 < decimal.adjusted() < 12 else f"{decimal:e}"


def down(value: Any, figures: int = 6) -> str:
    return number(value, ROUND_FLOOR, figures)


def up(value: Any, figures: int = 6) -> str:
    return number(value, ROUND_CEILING, figures)


def between(lower: Any, upper: Any, figures: int = 6) -> str:
    """Two bounds, rounded outwards, or the value where they meet.

    >>> between(1 / 3, 2 / 3), between(4, 4)
    ('between 0.333333 and 0.666667', '4')
    """
    if lower == upper:
        return number(lower, figures=figures)
    return f"between {down(lower, figures)} and {up(upper, figures)}"


def fixed(value: Any, places: int) -> str:
    """A measurement to that many decimal places, or to two digits if they would hide it or it is huge."""
    if not math.isfinite(value):
        return number(value)
    # Below 1e-9 a value is rounding error, and shows as zero.
    return f"{float(value):.1e}" if 1e-9 < value < 0.5 / 10**places or value >= 1e5 else f"{float(value):z.{places}f}"


@dataclass(frozen=True)
class Estimate:
    """A figure from a sample, with its 95% interval. It shows only the digits that the interval supports.

    >>> print(Estimate(0.933333, (0.9027, 0.9548), percent=True), Estimate(0.07672, (0.0697, 0.0838)))
    93% (90% to 95%) 0.077 (0.070 to 0.084)
    """

    value: float
    interval: tuple[float, float]
    percent: bool = False

    def __str__(self) -> str:
        low, high = self.interval
        if low == high:
            return self.alike(self.value)
        return f"{self.alike(self.value)} ({self.alike(low)} to {self.alike(high)})"

    def alike(self, value: float) -> str:
        """Any value, to the digits of this estimate: the last one is worth at most a third of the interval."""
        scale, unit = (100, "%") if self.percent else (1, "")
        width = scale * (self.interval[1] - self.interval[0])
        if not (math.isfinite(value) and 1e-12 < width < math.inf):
            return number(float(scale * value), figures=3) + unit
        places = max(0, -math.floor(math.log10(width / 3)))
        while self.percent and value < 1 - 1e-9 and round(100 * value, places) == 100:  # It must not look certain.
            places += 1
        return f"{scale * value:z,.{places}f}{unit}"


def shown(name: object) -> str:
    """A user's name for something, with control characters spelt out so that they cannot move the cursor."""
    text = str(name)
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def cut(text: str, most: int) -> str:
    """`text` in at most `most` characters. The middle goes, since long names tend to differ at their ends."""
    return text if len(text) <= most else f"{text[: most - 1 - most // 3]}…{text[-(most // 3) :]}"


def listed(items: Sequence[Any], most: int | None = 24) -> str:
    more = f", and {len(items) - most:,} more" if most is not None and len(items) > most else ""
    return ", ".join(cut(shown(item), 200) for item in items[:most]) + more


def note(clause: str) -> str:
    """One of a result's `notes` as a sentence. It may start with a user's name, whose case must stay."""
    return f"Note: {clause.rstrip('.')}."


class Column(NamedTuple):
    header: str
    cells: list[str]
    numeric: bool


def columns_of(
    header: Sequence[str], rows: Sequence[Row], without: Collection[str], places: int | None = None
) -> list[Column]:
    """The rows as text, by column. A column with no value in it is left out."""
    columns = []
    for title, cells in zip(header, zip(*rows, strict=False), strict=False):
        if title not in without and (filled := [cell for cell in cells if cell is not None]):
            texts = [_cell(cell, title, places) for cell in cells]
            columns.append(Column(cut(shown(title), 200), texts, all(map(_is_number, filled))))
    return columns


def _collapsed(items: Sequence[Any]) -> list[str]:
    """A list with each run of equal items written once, such as "1 ×24"."""
    runs = ((item, len(list(run))) for item, run in groupby(items))
    return [f"{item} ×{times}" if times > 1 else str(item) for item, times in runs]


def _is_number(cell: Any) -> bool:
    return isinstance(cell, int | float | Fraction) and not isinstance(cell, bool)


def _cell(cell: Any, header: str, places: int | None) -> str:
    if cell is None:
        return "–"
    if isinstance(cell, bool):
        return "yes" if cell else "no"
    if isinstance(cell, tuple | list):
        return listed(_collapsed(cell) if len(cell) > 12 and cell[0] == cell[1] else cell)
    if not _is_number(cell):
        return cut(shown(cell), 1000)
    words = header.split()
    if "lower" in words or "upper" in words:
        return down(cell) if "lower" in words else up(cell)
    if places is not None and not isinstance(cell, int):
        return fixed(cell, places)
    return readable(cell) if isinstance(cell, Fraction) else number(cell)


def rounded(value: Any, figures: int, rounding: str = ROUND_HALF_EVEN) -> Decimal:
    """A float, an integer or a Fraction of any size, to that many significant digits."""
    context = Context(prec=figures, rounding=rounding, Emin=-(10**15), Emax=10**15)
    if isinstance(value, float):  # Drop its rounding error first, or a bound of 0.3 could round up to 0.300001.
        return Decimal(f"{value:.14g}").normalize(context)
    top, bottom = int(value.numerator), int(value.denominator)
    # Decimal converts a long integer in quadratic time, so divide first. An extra last digit of 1 stands for any
    # remainder, which makes rounding up or down exact.
    shift = figures + 3 - int((top.bit_length() - bottom.bit_length()) * math.log10(2))
    whole, rest = divmod(top * 10 ** max(shift, 0), bottom * 10 ** max(-shift, 0))
    return Decimal(10 * whole + bool(rest)).scaleb(-shift - 1, context).normalize(context)
