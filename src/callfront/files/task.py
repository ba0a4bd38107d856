"""Tasks as CSV and as JSON."""

import io
import re
from typing import Any

import numpy as np

from callfront.core.documents import content_of
from callfront.core.errors import InputError, quoted
from callfront.core.results import Json
from callfront.files.text import decode
from callfront.tables.columns import FAILS, PASSES, CellError
from callfront.tables.task import Task

OPTIONS = ("kinds", "repeat", "false_accept", "false_reject")
_KEYS = ("prior", "accept", "answers", "sources", "worlds", "responses", *OPTIONS)
_COLUMNS = "world, weight, answer, accept:NAME or source:NAME"
_ROLE = re.compile(r"(world|weight|answer)|(accept|source)\s*:\s*(.+)", re.IGNORECASE | re.DOTALL)
# The header is the first line with a cell that names a role, and the mark beside that cell is the separator.
_CELL = r' *"? *(?:world|weight|answer|(?:accept|source) *:[^,;\t|\n]+) *"? *'
_HEADER = re.compile(rf"^(?:[^\n]*?([,;\t|]))??{_CELL}([,;\t|]|$)", re.IGNORECASE | re.MULTILINE)


def task_from_json(data: Json, **options: Any) -> Task:
    _check_options(options)
    if data.get("format", "callfront-task") != "callfront-task":
        raise InputError(f"the format is {quoted(data['format'])}; a task's is callfront-task")
    content = content_of(data, _KEYS)
    if isinstance(content.get("kinds"), dict) and isinstance(options.get("kinds"), dict):
        options["kinds"] = content["kinds"] | options["kinds"]
    return Task(**(content | options))


def read_task(content: bytes, **options: Any) -> Task:
    """The task in a CSV file. Cells are read as text, so that `007` and `NA` stay the labels they are."""
    _check_options(options)
    cells, lines, separator = _cells(decode(content))
    roles = _roles(cells, lines[0])
    if len(lines) == 1:
        raise InputError("the table has a header and no rows; add a row for each world")
    parts: Json = {"accept": {}, "source": {}}
    for (role, name), column in roles.items():
        values = _values(column, role, separator)
        if name:
            parts[role][name] = values
        else:
            parts[role] = values
    if parts["accept"] and "answer" in parts:
        raise InputError(f"line {lines[0]}: the header has both answer and accept: columns; keep one kind")
    if not parts["accept"] and not parts.keys() & {"answer", "world", "weight"}:
        raise InputError(f"line {lines[0]}: the table has no responses; add a column answer, or columns accept:NAME")
    try:
        return Task(
            prior=parts.get("weight"),
            accept=parts["accept"] or None,
            answers=parts.get("answer"),
            sources=parts["source"],
            worlds=parts.get("world"),
            **options,
        )
    except CellError as error:
        where = f"row {error.row + 1} (line {lines[error.row + 1]}), column {quoted(error.column)}"
        raise InputError(f"{where}: {error.fault}") from None


def _check_options(options: Json) -> None:
    for name in options:
        if name not in OPTIONS:
            raise InputError(f"the option {quoted(name)} does not apply to a task; it takes {', '.join(OPTIONS)}")


def _cells(text: str) -> tuple[Any, Any, str]:
    """The trimmed cells from the header down, without empty rows; each row's line; and the separator."""
    import polars as pl

    text = text.replace("\r\n", "\n").replace("\r", "\n")
    header = _HEADER.search(text)
    if header is None:
        first = quoted(text.strip().partition("\n")[0])
        raise InputError(f"no line is a task's header, and the first is {first}; name the columns {_COLUMNS}")
    separator = header[1] or header[2] or ","
    try:
        cells = pl.read_csv(
            io.BytesIO(text[header.start() :].encode()),
            has_header=False,
            separator=separator,
            infer_schema=False,
        )
    except pl.exceptions.PolarsError:
        raise InputError(_ragged(text, header.start(), separator)) from None
    breaks = cells.select(pl.sum_horizontal(pl.all().str.count_matches("\n", literal=True))).to_series()
    lines = text.count("\n", 0, header.start()) + (breaks + 1).cum_sum().to_numpy() - breaks.to_numpy()
    cells = cells.select(pl.all().str.strip_chars().replace("", None))
    filled = cells.select(pl.any_horizontal(pl.all().is_not_null())).to_series()
    return cells.filter(filled), lines[filled.to_numpy()], separator


def _ragged(text: str, start: int, separator: str) -> str:
    """Polars refuses a malformed table without saying where."""
    import csv

    rows = csv.reader(io.StringIO(text[start:]), delimiter=separator, strict=True)
    above = text.count("\n", 0, start)
    try:
        width = len(next(rows))
        for row in rows:
            if len(row) != width and any(row):
                return (
                    f"line {above + rows.line_num} has {len(row)} cells but the header has {width}; "
                    f"match them, and put quotes around a cell that holds {quoted(separator)}"
                )
    except csv.Error:
        return f"line {above + rows.line_num}: a quotation mark is not closed; close or double it"
    return 'a cell holds a stray quotation mark; put the cell in quotes and write the mark as ""'


def _roles(cells: Any, line: int) -> dict[tuple[str, str], Any]:
    """Each column below the header, by its role and name. An unknown column is refused, never skipped."""
    roles = {}
    for place, column in enumerate(cells.iter_columns(), 1):
        if column.null_count() == len(column):
            continue
        where = f"line {line}, column {place}"
        match = _ROLE.fullmatch(column[0] or "")
        if match is None:
            fault = "has no name" if column[0] is None else f"{quoted(column[0])} is unknown"
            raise InputError(f"{where}: the column {fault}; name it {_COLUMNS}, or remove it")
        key = (match[1] or match[2]).lower(), match[3] or ""
        if key in roles:
            raise InputError(f"{where}: the name {quoted(column[0])} is repeated; rename or remove one")
        roles[key] = column[1:]
    return roles


def _values(column: Any, role: str, separator: str) -> Any:
    """A column as `Task` takes it. Polars converts what is plainly right, and `Task` words any fault."""
    if role == "accept":
        words = column.str.to_lowercase()
        if words.is_in([*PASSES, *FAILS]).fill_null(False).all():
            return words.is_in(PASSES).to_numpy()
    if role in ("weight", "source", "accept") and separator != ",":
        column = column.str.replace(r"^([+-]?\d+),(\d+(?:[eE][+-]?\d+)?)$", "${1}.${2}")
    if role == "weight":
        numbers = column.cast(float, strict=False)
        if not numbers.null_count():
            return numbers.to_numpy()
    return np.array(column.to_list(), dtype=object)
