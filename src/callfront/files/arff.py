"""ARFF, the format of Weka and OpenML: a header that declares each attribute, and then dense or sparse rows."""

import re
from dataclasses import replace
from typing import Any

from callfront.core.errors import InputError, quoted
from callfront.files.roles import Roles, folded
from callfront.files.table import Column, Origin, Table, as_text, refuse_if_large, require_memory, table_of, trimmed
from callfront.files.text import decode

_START = re.compile(rb"(?:\xef\xbb\xbf)?(?:\s*+%[^\r\n]*+)*+\s*+@relation\s", re.IGNORECASE)
_ATTRIBUTE = re.compile(
    r"""@attribute\s+(?:(["'])((?:\\.|(?!\1)[^\\])*+)\1|([^\s{]+))\s*(\{.*\}|[a-z]+)""", re.IGNORECASE
)
_NUMERIC, _TEXT = ("numeric", "real", "integer"), ("string", "date")
_BYTES_A_PARSED_CELL = 24  # The parser makes a Python object of every cell. A table's estimate counts this twice.
_FAULTS = {  # By the parser's class of error.
    "BadDataFormat": "give one value for each attribute, with ? for a missing one, and no weight in braces",
    "BadNominalValue": "a value is not among those that its attribute declares; correct it or declare it",
    "BadNumericalValue": "a numeric attribute's value is no number; correct it, or write ? if it is missing",
    "BadAttributeType": "give the attribute the type numeric, string or date, or list its values in braces",
    "BadLayout": "the file needs @relation, then each @attribute, and then @data",
}


def is_arff(content: bytes, suffix: str) -> bool:
    return suffix == ".arff" or bool(_START.match(content))


def read_arff(content: bytes, file: str = "", declared: bool = False) -> Table:
    """A column for each attribute. With `declared`, numeric and nominal ones carry their kind of source."""
    import polars as pl

    lines = decode(content).replace("\r\n", "\n").replace("\r", "\n").split("\n")
    names, kinds, start = _simplify_header(lines)
    refuse_if_large(len(lines), len(names))
    require_memory(len(lines), len(names), len(content) + _BYTES_A_PARSED_CELL * len(lines) * len(names))
    columns = _plain_rows(lines[start:], [form for _, form in _parsed(lines[:start])["attributes"]])
    if columns is None:
        columns = [pl.Series(values, strict=False) for values in zip(*_parsed(lines)["data"], strict=True)]
    frame = pl.DataFrame({str(at): as_text(cells) for at, cells in enumerate(columns)})
    table = table_of(names, trimmed(frame), Origin(file=file))
    return [replace(column, kind=kinds[column.place - 1]) for column in table] if declared else table


def _parsed(lines: list[str]) -> Any:
    import arff

    try:
        return arff.load(lines)
    except arff.ArffException as error:
        fix = _FAULTS.get(type(error).__name__, "correct it")
        raise InputError(f"line {error.line} is not valid ARFF; {fix}") from None
    except (ValueError, LookupError, OverflowError):
        raise InputError("it is not valid ARFF; export it again") from None


def _plain_rows(lines: list[str], forms: list[Any]) -> list[Any] | None:
    """The columns of valid, dense rows that split at every comma, which Polars reads fast; None for other rows."""
    import polars as pl

    rows = [line for line in map(str.strip, lines) if line and line[0] != "%"]
    text = "\n".join(rows)
    if text.count(",") != len(rows) * (len(forms) - 1) or any(mark in text for mark in ('"', "\\", "{", "'?'")):
        return None
    try:
        frame = pl.read_csv(text.encode(), has_header=False, infer_schema=False, quote_char=None)
    except pl.exceptions.PolarsError:
        return None
    columns = []
    for written, form in zip(trimmed(frame).iter_columns(), forms, strict=False):
        cells = written.set((written == "?").fill_null(False), None)
        if form == "NUMERIC":
            valid = cells.null_count() == (cells := cells.cast(float, strict=False)).null_count()
        elif form == "STRING":
            valid = not cells.str.contains("'", literal=True).any()
        else:
            valid = set((cells := cells.str.strip_prefix("'").str.strip_suffix("'")).unique()) <= {*form, None}
        if not valid:
            return None
        columns.append(cells)
    return columns if len(columns) == frame.width == len(forms) else None


def _simplify_header(lines: list[str]) -> tuple[list[str], list[str | None], int]:
    """Each attribute's name and kind, and the index of the line below `@data`.

    The header is rewritten for liac-arff, which refuses dates, ranges and a tab after a keyword, and cuts the fraction
    off an `integer`.
    """
    names, kinds = list[str](), list[str | None]()
    for index, line in enumerate(map(str.strip, lines)):
        lines[index] = "@relation table" if line.lower().startswith("@relation") else line
        if line.lower().startswith("@data"):
            return names, kinds, index + 1
        if found := _ATTRIBUTE.match(line):
            form, word = found[4], found[4].lower()
            names.append(found[3] or re.sub(r"\\(.)", r"\1", found[2]))
            kinds.append("numeric" if word in _NUMERIC else None if word in _TEXT else "categorical")
            form = "numeric" if word in _NUMERIC else "string" if word in _TEXT else form
            lines[index] = f"@attribute a{index} {form}"
        elif line and not line.lower().startswith(("%", "@relation")):
            raise InputError(f"line {index + 1} is not valid ARFF; write @attribute NAME TYPE, or @data above the rows")
    return names, kinds, len(lines)


def with_class(table: Table, roles: Roles) -> Roles:
    """Weka's roles, unless the user or the header says in another way what is accepted.

    The answer is the nominal attribute called `class`, or else the last one. The sources are all that are left, but
    for strings and dates.
    """
    given = dict(roles.given)
    if given.keys() - {"answer", "sources", "world", "weight", "group"} or any(map(_states_outcomes, table)):
        return roles
    if "answer" not in given:
        answer = next((column for column in table if folded(column.name) in ("class", "answer")), table[-1])
        if answer.kind != "categorical":
            raise InputError(
                f"the attribute {quoted(answer.name)} is not nominal, so it is not taken for the class; "
                "name the class with --answer (answer=)"
            )
        given["answer"] = [answer.name]
    taken = {folded(name) for names in given.values() for name in names}
    given.setdefault("sources", [column.name for column in table if column.kind and folded(column.name) not in taken])
    return replace(roles, given={"weight": [], "group": []} | given)  # Attributes of these names are features too.


def _states_outcomes(column: Column) -> bool:
    return bool(re.match(r"(accept|passes|source)\s*:", column.name, re.IGNORECASE))
