"""Tables whose header gives each column a role, such as `source:NAME`."""

import csv
import io
import re
from typing import Any

from callfront.core.errors import InputError, quoted

MOST_TITLE_LINES = 100
_SEPARATORS = ",;\t|"


def find_header(text: str, role: re.Pattern[str], kind: str, columns: str) -> tuple[int, str]:
    """The lines above the header, and its separator: the first split of a line that names the most roles."""
    most, found = 0, None
    for above, line in enumerate(text.split("\n", MOST_TITLE_LINES)[:MOST_TITLE_LINES]):
        for separator in _SEPARATORS:
            roles = sum(bool(role.fullmatch(cell.strip().strip('"').strip())) for cell in line.split(separator))
            if roles > most:
                most, found = roles, (above, separator)
        if most > 1:  # A title such as "Source: a survey" names one role at most.
            break
    if found is None:
        first = quoted(text.strip().partition("\n")[0])
        raise InputError(f"no line is {kind} header, and the first is {first}; name the columns {columns}")
    return found


def read_cells(text: str, separator: str, above: int) -> tuple[Any, Any]:
    """The trimmed cells of a table with `above` lines before its header, without empty rows; and each row's line."""
    import polars as pl

    try:
        cells = pl.read_csv(io.BytesIO(text.encode()), has_header=False, separator=separator, infer_schema=False)
    except pl.exceptions.PolarsError:
        _check_shape(text, above, separator)
        raise InputError('a cell holds a stray quotation mark; quote the cell and write the mark as ""') from None
    if cells[:, -1].null_count():  # Polars fills a short row with empty cells.
        _check_shape(text, above, separator)
    breaks = cells.select(pl.sum_horizontal(pl.all().str.count_matches("\n", literal=True))).to_series()
    lines = above + (breaks + 1).cum_sum().to_numpy() - breaks.to_numpy()
    # Polars takes quotes as text when a space follows the separator.
    cells = cells.select(pl.all().str.replace(r'^\s+"(.*)"\s*$', "$1").str.strip_chars().replace("", None))
    filled = cells.select(pl.any_horizontal(pl.all().is_not_null())).to_series()
    cells, lines = cells.filter(filled), lines[filled.to_numpy()]
    again = cells.select(pl.all_horizontal(pl.all().eq_missing(pl.all().first()))).to_series().arg_true()
    if len(again) > 1 and cells.width > 1:
        raise InputError(f"line {lines[again[1]]} repeats the header; remove it")
    return cells, lines


def _check_shape(text: str, above: int, separator: str) -> None:
    """Name the line of a malformed table, which Polars does not."""
    rows = csv.reader(io.StringIO(text), delimiter=separator, strict=True)
    try:
        header = next(rows)
        named = max(place for place, cell in enumerate(header, 1) if cell.strip())
        for row in rows:
            if len(row) > len(header) or (len(row) < named and "".join(row).strip()):
                raise InputError(
                    f"line {above + rows.line_num} has {len(row)} cells but the header has {len(header)}; "
                    f"match them, and put quotes around a cell that holds {quoted(separator)}"
                )
    except csv.Error as error:
        raise InputError(f"line {above + rows.line_num}: {error}; check its quotation marks") from None
