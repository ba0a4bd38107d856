"""Tasks as CSV and as JSON."""

import re
from typing import Any

import numpy as np

from callfront.core.documents import content_of
from callfront.core.errors import InputError, quoted
from callfront.core.results import Json
from callfront.files.table import find_header, read_cells
from callfront.files.text import decode
from callfront.policies.replies import GAPS
from callfront.tables.columns import FAILS, PASSES, CellError
from callfront.tables.task import Task

OPTIONS = ("kinds", "repeat", "false_accept", "false_reject")
_KEYS = ("prior", "accept", "answers", "sources", "worlds", "responses", *OPTIONS)
_COLUMNS = "world, weight, answer, accept:NAME or source:NAME"
_ROLE = re.compile(r"(world|weight|answer)|(accept|source)\s*:\s*(.+)", re.IGNORECASE | re.DOTALL)
# A line that may be the header: one of its cells names a role.
_HEADER = re.compile(
    r'(?:^|[,;\t|])[ "]*(?:(?:world|weight|answer)[ "]*(?:[,;\t|]|$)|(?:accept|source) *:)',
    re.IGNORECASE | re.MULTILINE,
)
_DECIMAL_COMMA = r"^[+-]?\d+(,\d+)?([eE][+-]?\d+)?$"
_TOTALS = ("total", "totals", "sum", "grand total")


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
    text = decode(content).replace("\r\n", "\n").replace("\r", "\n")
    above, separator = find_header(text, _ROLE, "a task's", _COLUMNS)
    cells, lines = read_cells(text.split("\n", above)[-1], separator, above)
    roles = _roles(cells, lines[0])
    if len(lines) == 1:
        raise InputError("the table has a header and no rows; add a row for each world")
    kinds = {role for role, _ in roles}
    if kinds >= {"accept", "answer"}:
        raise InputError(f"line {lines[0]}: the header has both answer and accept: columns; keep one kind")
    if not kinds & {"accept", "answer"}:
        raise InputError(f"line {lines[0]}: the table has no responses; add a column answer, or columns accept:NAME")
    for role in kinds & {"world", "answer"}:
        names = roles[role, ""].str.to_lowercase()
        if names.is_in(_TOTALS).arg_true().to_list() == [len(names) - 1] and len(names) > 2:
            raise InputError(f"line {lines[-1]} looks like a row of totals; remove it, or move a real row up")
    parts: Json = {"accept": {}, "source": {}}
    try:
        for (role, name), column in roles.items():
            if name:
                parts[role][name] = _values(column.alias(f"{role}:{name}"), role, separator)
            else:
                parts[role] = _values(column.alias(role), role, separator)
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


def has_header(text: str) -> bool:
    """Whether some line names one of a task's columns."""
    return bool(_HEADER.search(text.replace("\r", "\n")))


def _check_options(options: Json) -> None:
    for name in options:
        if name not in OPTIONS:
            raise InputError(f"the option {quoted(name)} does not apply to a task; it takes {', '.join(OPTIONS)}")


def _roles(cells: Any, line: int) -> dict[tuple[str, str], Any]:
    """Each column below the header, by its role and name. An unknown column is refused, never skipped."""
    roles = {}
    for place, column in enumerate(cells.iter_columns(), 1):
        if column.null_count() == len(column):
            continue
        where = f"line {line}, column {place}"
        match = _ROLE.fullmatch(column[0] or "")
        if match is None:
            if re.match(r"target\s*:", column[0] or "", re.IGNORECASE):
                raise InputError(
                    f"{where}: {quoted(column[0])} belongs to labelled examples, not to a task; "
                    "fit a bank with `callfront learn FILE --out BANK`, and plan from that"
                )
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
    if role in ("weight", "source", "accept"):
        column = _with_decimal_points(column, role, separator)
    if role == "weight":
        numbers = column.cast(float, strict=False)
        if not numbers.null_count():
            return numbers.to_numpy()
    return np.array(column.to_list(), dtype=object)


def _with_decimal_points(column: Any, role: str, separator: str) -> Any:
    """A column of numbers such as 0,5 with points instead; any other column as it is."""
    # Where semicolons separate cells, it is the point that may group thousands.
    mark = "." if separator == ";" else ","
    marked = column.str.contains(mark, literal=True).arg_true()
    grouped = len(marked) and column[marked].str.contains(rf"^[+-]?[1-9]\d{{0,2}}[{mark}]\d{{3}}$").all()
    numbers = column.str.contains(",", literal=True).any() and (
        (column.str.contains(_DECIMAL_COMMA) | column.str.to_lowercase().is_in(GAPS)).all()
    )
    if grouped and (numbers or role == "weight"):
        fault = f"the mark in {quoted(column[marked[0]])} may set off decimals or thousands; drop it or add a 0"
        raise CellError(marked[0], column.name, fault)
    return column.str.replace(",", ".", literal=True) if numbers else column
