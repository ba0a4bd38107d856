"""A teacher from a text file, a table or JSON."""

import csv
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

from callfront.core.documents import content_of
from callfront.core.errors import InputError, quoted
from callfront.core.results import Json
from callfront.files import forms
from callfront.files.cells import plain_numbers
from callfront.files.delimited import find_header
from callfront.files.forking import uses_polars
from callfront.files.matrix import named_reader
from callfront.files.roles import is_index
from callfront.files.text import decode, parse_json
from callfront.schedules.teachers.table import Table, read_table
from callfront.schedules.teachers.teacher import Teacher

_SEQUENCE = ("sequence", "sequences", "seq", "string", "text", "tokens", "word", "words", "sentence")
_WEIGHT = ("weight", "weights", "count", "counts", "probability", "prob", "chance", "frequency", "freq")
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?|\d+/\d+", re.IGNORECASE)
_NUMBERED = re.compile(r"(\D+?)([0-9]{1,6})")
_HEADER_ADVICE = (
    "start the file with a header: sequence,weight for sequences and their weights, or x1,x2,... for tokens"
)


def _is_name(cell: str) -> bool:
    return cell.strip().lower() in _SEQUENCE + _WEIGHT


def read_teacher(content: bytes, suffix: str, is_json: bool, wanted: bool) -> Teacher | None:
    """The teacher in a file, or None if it holds something else. Unless one is `wanted`, its header must say so."""
    if is_json:
        return _from_plain_json(content) if wanted else None
    if not wanted:
        names = {name.lower() for name in find_header(content, _is_name).names if name}
        return _from_table(content, suffix) if names.intersection(_SEQUENCE[:3]) and all(map(_is_name, names)) else None
    if forms.is_parquet(content) or forms.is_workbook(content, suffix) or forms.holds_records(content, suffix):
        return _from_table(content, suffix)
    if named_reader(content, suffix):  # A format that only matrices come in.
        return None
    if numbered := _numbered_names(content):
        return _from_table(content, suffix, numbered)
    return _from_table(content, suffix) if _has_header(content) else _from_lines(decode(content))


def _numbered_names(content: bytes) -> list[str]:
    """The names in a header such as x1, x2, x3, by their numbers. Unlike tokens, they appear only once in the file."""
    names = find_header(content, lambda cell: _is_name(cell) or _NUMBERED.fullmatch(cell)).names
    found = sorted((int(name[2]), name[1], name[0]) for name in map(_NUMBERED.fullmatch, names) if name)
    if len(found) < 2 or len({stem for _, stem, _ in found}) > 1 or found[-1][0] - found[0][0] != len(found) - 1:
        return []
    uses = re.findall(rb"(?<!\w)" + re.escape(found[0][1].encode()) + rb"[0-9]+(?!\w)", content)
    return [name for *_, name in found] if len(uses) == len(found) else []


def teacher_from_json(data: Json) -> Teacher:
    if "transition" in data:
        content = content_of(data, ("transition", "length", "start", "rounded"))
        if "length" not in content:
            raise InputError("the key 'length' is missing; a chain has transition and length")
        chain = Teacher.markov(content["transition"], content["length"], content.get("start"))
        chain.rounded = chain.rounded or content.get("rounded") is True
        return chain
    if "generator" in data:
        content = content_of(data, ("generator", "field"))
        return Teacher.code(content["generator"], content.get("field"))
    content = content_of(data, ("sequences" if "sequences" in data else "rows", "weights", "rounded"))
    table = read_table(content.get("sequences", content.get("rows")), content.get("weights"), _numbered("sequence"))
    return Teacher(Table(table.codes, table.tokens, table.counts, table.rounded or content.get("rounded") is True))


def _from_plain_json(content: bytes) -> Teacher | None:
    """A list of sequences, or an object from sequences to weights. None for JSON that says what it is."""
    data = parse_json(content)
    if isinstance(data, dict) and {key.strip().lower() for key in data} in ({"rows"}, {"rows", "weights"}):
        return teacher_from_json({key.strip().lower(): value for key, value in data.items()})
    weighted = isinstance(data, dict) and len(set(map(len, data))) == 1 and not {"tau", "rows"} & data.keys()
    if isinstance(data, list) or (weighted and all(isinstance(value, int | float | str) for value in data.values())):
        return Teacher(read_table(data, None, _numbered("sequence")))
    return None


def _has_header(content: bytes) -> bool:
    """A list of words or sentences may well hold "count" or "text", and that line is no header."""
    header = find_header(content, _is_name)
    named = {name.lower(): below for name, below in zip(header.names, header.below, strict=False) if name}
    if len(named) == 1:
        ((name, below),) = named.items()
        return name in _SEQUENCE and not (len(name) == len(below) and below.isalpha())
    weighted = any(name in _WEIGHT and re.search("[0-9]|^$", below) for name, below in named.items())
    return weighted or "sequence" in named or (bool(named) and all(map(_is_name, named)))


def _numbered(unit: str) -> Any:
    return lambda at: f"{unit} {at + 1}"


@uses_polars
def _from_table(content: bytes, suffix: str, numbered: Sequence[str] = ()) -> Teacher:
    read = forms.read_table(content, suffix, lambda cell: _is_name(cell) or cell in numbered)
    table = [column for column in read if column.name and not is_index(column)]
    weights = [column for column in table if column.name.lower() in _WEIGHT]
    whole = [column for column in table if column.name.lower() in _SEQUENCE]
    columns = whole or [column for column in table if column not in weights]
    if numbered and not whole:
        if other := [column for column in columns if column.name not in numbered]:
            raise other[0].header_fault(f"{quoted(other[0].name)} is not numbered like the rest; rename or remove it")
        columns.sort(key=lambda column: numbered.index(column.name))
    if len(weights) > 1 or len(whole) > 1:
        raise (weights[1:] or whole[1:])[0].header_fault("an earlier column has the same role; remove one of them")
    if not columns or not len(columns[0].cells):
        raise InputError("the table has no sequences; add a column named sequence, with a row for each")
    for column in table:
        if column not in columns + weights and (column.cells.cast(float, strict=False).null_count() == 0):
            raise column.header_fault(f"{quoted(column.name)} holds numbers; name it weight, or remove it")
        if column in columns + weights and column.nested:
            raise column.header_fault("the column holds lists; join each into text, with spaces between the tokens")
        if column in columns + weights and column.cells.null_count():
            raise column.fault(column.cells.is_null().arg_max(), "the cell is empty; fill it in, or remove the row")
    cells = [column.cells.to_list() for column in columns]
    if weights and cells[0][-1] in ("Total", "TOTAL"):
        raise columns[0].fault(
            len(cells[0]) - 1, "this looks like a row of totals; remove it, or move it up if it is none"
        )
    rows = _tokenised(cells[0]) if len(cells) == 1 else list(zip(*cells, strict=True))
    return _of_cells(rows, plain_numbers(weights[0]).to_list() if weights else None, columns[0].row)


def _of_cells(rows: list[Any], weights: list[Any] | None, place: Callable[[int], str]) -> Teacher:
    """Two spellings of one token, such as 1 and 1.0, would count as two tokens and change every figure."""
    table, spellings = read_table(rows, weights, place), dict[str, str]()
    for token in map(str, table.tokens):
        plain = re.sub(r"(?<=[0-9])\.0+$", "", unicodedata.normalize("NFC", token).strip("\0"))
        if (other := spellings.setdefault(plain, token)) != token:
            at = next(at for at, row in enumerate(rows) if token in row)
            raise InputError(
                f"{place(at)} has the token {token!a}, and another is {other!a}; "
                "spell them alike, or give the sequences as JSON if they differ"
            )
    return Teacher(table)


def _tokenised(texts: list[str]) -> list[Any]:
    """Words, if any of the texts has several, and otherwise characters."""
    words = [text.split() for text in texts]
    return words if any(len(row) > 1 for row in words) else texts


def _from_lines(text: str) -> Teacher:
    lines = {n: line.strip() for n, line in enumerate(re.split(r"\r\n?|\n", text), 1) if line.strip(" \t,;|\xa0")}
    # A comment is a # and a space above the first sequence. Further down, # is a token like any other.
    while len(lines) > 1 and lines[first := next(iter(lines))].startswith(("# ", "sep=")):
        del lines[first]
    if not lines:
        raise InputError("the file has no sequences; give one on each line")
    marks = [mark for mark in "\t;,|" if 2 * sum(mark in line for line in lines.values()) > len(lines)]
    try:
        cells = csv.reader(lines.values(), delimiter=marks[0] if marks else "\n", skipinitialspace=True, strict=True)
        rows: list[Any] = [[cell.strip() for cell in row] for row in cells] if marks else list(lines.values())
    except csv.Error as error:
        raise InputError(f"{error}; check the quotation marks") from None
    if marks:
        rows = [row[: max(at for at, cell in enumerate(row, 1) if cell or at == 1)] for row in rows]
        if all(len(row) == 1 for row in rows):
            rows = _tokenised([row[0] for row in rows])
    else:
        rows = _tokenised([row[1:-1] if re.fullmatch(r'"[^"]*"', row) else row for row in rows])
    numbers = list(lines)
    if len(rows) > 1 and isinstance(rows[0], str) and rows[0].lower() in _SEQUENCE:
        raise InputError(f"{quoted(rows[0])} may be a header or a sequence; start the file with the header sequence")
    if len(rows) == 1 and all(map(_is_name, [rows[0]] if isinstance(rows[0], str) else rows[0])):
        raise InputError("the table has a header and no rows; add a row for each sequence")
    if len(rows) > 1 and not isinstance(rows[0], str) and _is_header(rows, numbers[0]):
        if rows[0][0] == "":  # A data frame's index.
            rows = [row[1:] for row in rows]
        named, rows, numbers = rows[0], rows[1:], numbers[1:]
        if named[-1].lower() in _WEIGHT:  # Set off by spaces, which the readers of tables do not split at.
            return _weighted(rows, numbers)
    elif len(rows[0]) > 1 and not isinstance(rows[0], str) and _ends_in_weights(rows):
        return _weighted(rows, numbers)
    for number, row in zip(numbers, rows, strict=True):
        if not isinstance(row, str) and "" in row:
            raise InputError(f"line {number} has an empty cell; fill it in, or {_HEADER_ADVICE}")
    return _of_cells(rows, None, lambda at: f"line {numbers[at]}")


def _weighted(rows: list[list[str]], numbers: list[int]) -> Teacher:
    sequences = _tokenised([row[0] for row in rows]) if all(len(row) == 2 for row in rows) else [r[:-1] for r in rows]
    return _of_cells(sequences, [row[-1] for row in rows], lambda at: f"line {numbers[at]}")


def _is_header(rows: list[list[str]], line: int) -> bool:
    """Whether the first row names the columns. Where it might or might not, the file is refused."""
    first = [cell for cell in rows[0] if cell]
    later = Counter(cell for row in rows[1:] for cell in row)
    if len(set(first)) < len(first) or len(rows[0]) != len(rows[1]) or all(cell in later for cell in first):
        return False
    numbered = [_NUMBERED.fullmatch(cell) for cell in first if not _is_name(cell)]
    numeric = all(map(_NUMBER.fullmatch, later))
    if not any(cell in later for cell in first):
        if all(numbered) and len({name[1] for name in numbered if name}) <= 1:
            return True
        if numeric and not any(map(_NUMBER.fullmatch, first)):
            return True
    counting = first == [str(at) for at in range(len(first))]
    if (counting and len(first) > 2) or (not any(cell in later for cell in first) and len(later) < len(rows) - 1):
        raise InputError(f"line {line} may be a sequence or may name the columns; remove it, or {_HEADER_ADVICE}")
    return False


def _ends_in_weights(rows: list[list[str]]) -> bool:
    """Whether the last column of a file with no header holds weights. Whole numbers might also be tokens."""
    if not all(_NUMBER.fullmatch(row[-1]) for row in rows):
        return False
    fractional = [any(_NUMBER.fullmatch(cell) and not cell.lstrip("+-").isdigit() for cell in row[:-1]) for row in rows]
    if not any(fractional) and any(not row[-1].lstrip("+-").isdigit() for row in rows):
        return True
    widths = {len(row[0]) for row in rows}
    if len(rows[0]) == 2 and len(widths) == 1 and min(widths) > 1:
        raise InputError(f"the second column may hold weights or tokens; {_HEADER_ADVICE}")
    if not any(_NUMBER.fullmatch(cell) for row in rows for cell in row[:-1]):
        raise InputError(f"the last column may hold weights or tokens; {_HEADER_ADVICE}")
    return False
