"""Matrices as tables of integers, and as NumPy, galois, Sage, Magma, GAP and codetables.de print them.

Only what is plainly a title is passed over. Anything else that is not understood is refused, since a dropped or
misread row would give another code without a sign.
"""

import math
import re
from typing import NoReturn

import numpy as np

from callfront.core.errors import InputError, quoted
from callfront.core.fields import Array, field_of
from callfront.core.matrices import Matrix, agreed_field, matrix_of, refuse_if_large
from callfront.files.text import decode

Row = tuple[int, str]  # A line's number and the row that starts on it.

_SIZE = r"([0-9]{1,9}(?: *(?:\^|\*\*|,) *[0-9]{1,2})?)"
FIELD_NAME = rf"gf\( *{_SIZE} *\)"
# A title may mention a field for another reason, as in "roots in GF(16)".
_DECLARATION = re.compile(
    rf"(?:(?:over|field *+[:=]?|matrix\(|^[#%/]*) *+gf\( *|\], *order *= *"
    rf"|field (?:in \w+ )?of size |\bfield *[:=] *){_SIZE}",
    re.MULTILINE,
)
_EXPORT = "export it as rows of integers, as numpy.savetxt(path, matrix, fmt='%d') does"
_COMMENT = re.compile(r"%|//|#(?!n/a|[a-z/0]+[!?]|#+[,;\t])")  # Not a spreadsheet's #N/A, #REF! or ####.
_WORDS = {".": "0", "false": "0", "true": "1"}
_NUMBER = re.compile(r"[+-]?[0-9]+(?:\.[0-9]*)?(?:e[+-]?[0-9]+)?|\.|false|true")
_BREAKS = re.compile(r"[\s,;|\"\[\]()]+")
_PROSE = re.compile(r"\b(?!(?:nan|inf|true|false|none|null)\b)[^\W\d_]{3}|[:=]$")
_PARAMETERS = re.compile(r"\[ *([0-9]{1,9}), *([0-9]{1,9})(?:, *[0-9]+)? *\](?:_\w+)? +[a-z]{3}")
_STEP = re.compile(r"\[[0-9]+\]:")  # Of a construction on codetables.de.
_OPENING = re.compile(
    rf"(?:\w+ *:?= *)?(?:(?:np\.|numpy\.|galois\.)?(?:array|matrix|tensor|gf)\( *(?:{FIELD_NAME}, *)?)?(?=\[|$)"
)
_BRACKETS = re.compile(r"\[([^\[\]]*)\]")
_ONE_MATRIX = re.compile(r"(?:\[R(?:,?R)*,?\]|R(?:,?R)*,?)(?:,(?:dtype|order)=[\w.^]+)*\)?;*(?:lastmodified:[0-9-]+)?")
_GAP_ELEMENT = re.compile(r"(0\*)?z\(([0-9]{1,5}(?:\^[0-9])?)\)(?:\^([0-9]{1,9}))?")


def read_text(content: bytes, field: int | None) -> Matrix:
    lines = [line.strip(" ") for line in decode(content).lower().replace("\xa0", " ").splitlines()]
    start = next((at for at, line in enumerate(lines) if not _is_title(line)), None)
    if start is None:
        raise InputError(f"no line is a row of a matrix; {_EXPORT}")
    titles = [line for line in lines[:start] if line.strip('\t,;|" ')]
    body, below = lines[start:], []
    while _COMMENT.match(body[-1]) or not body[-1].strip():
        below.append(body.pop())
    titles = [*reversed(below), *titles]
    text = "\n".join(body)
    if "..." in text or "…" in text:
        raise InputError(f"the print leaves entries out (...); {_EXPORT}")
    for declared in _DECLARATION.findall("\n".join([*titles, text[:100], text[-100:]] if "[" in text else titles)):
        field = agreed_field(size_named(declared), field)
    if "[" not in text:
        entries = _table(list(enumerate(body, start + 1)), titles[-1] if titles else "")
    elif "z(" in text:
        entries, field = _gap_entries(_bracketed(text.replace("\\\n", ""), start + 1), field)
    else:
        entries = _entries(_bracketed(text, start + 1), ",")
    parity_check = _names_checks([*titles, body[0].partition("[")[0]])
    _compare_with_titles(titles, entries, parity_check)
    return matrix_of(entries, field, parity_check)


def is_table_of_words(text: str) -> bool:
    """Whether the text has no bracket, and no line made of numbers alone."""
    return (
        "[" not in text
        and "{" not in text
        and not any(
            (cells := _cells(line)) and all(map(_NUMBER.fullmatch, cells)) for line in text.lower().splitlines()
        )
    )


def size_named(text: str) -> int:
    """The size of a field written 8, 2^3, 2**3 or, in Magma, 2, 3."""
    base, *power = map(int, re.findall("[0-9]+", text))
    return base ** math.prod(power)


def _cells(line: str) -> list[str]:
    return [cell for cell in _BREAKS.split(line) if cell]


def _is_title(line: str) -> bool:
    """Whether a line above the rows is blank, a comment, prose or the columns' names."""
    cells = _cells(line)
    if _COMMENT.match(line) or not (cells or "[" in line) or _PARAMETERS.search(line) or _STEP.match(line):
        return True
    if "[" in line and _OPENING.match(line.lstrip()):
        return False
    if (
        len(cells) > 1
        and len(set(cells)) == len(cells)
        and all(re.fullmatch(r"(?!true|false)[^\W\d]\w*", c) for c in cells)
    ):
        return True
    return bool(_PROSE.search(line))


def _names_checks(titles: list[str]) -> bool:
    """Whether the nearest title that names a role calls the rows parity checks."""
    for title in reversed(titles):
        checks, generator = re.search(r"check[ _-]?matrix|parity[ _-]?checks|^\W*h *:?=", title), "generator" in title
        if checks and generator:
            raise InputError(f"the title {quoted(title)} names both a generator and parity checks; keep one")
        if checks or generator:
            return bool(checks)
    return False


def _compare_with_titles(titles: list[str], entries: Array, parity_check: bool) -> None:
    """Refuse titles that may be damaged rows, or that speak of another code than the matrix's."""
    if sum(bool(_STEP.match(title)) for title in titles) > 1:
        raise InputError(f"this construction has several steps; run it in Magma and {_EXPORT}")
    width = entries.shape[1]
    for title in (title for title in titles if not _COMMENT.match(title)):
        cells = _cells(title)
        numbers = list(filter(_NUMBER.fullmatch, cells))
        if found := _PARAMETERS.search(title):
            n, k = int(found[1]), int(found[2])
            if entries.shape != (n - k if parity_check else k, n):
                raise InputError(
                    f"the title names a [{n}, {k}] code but the matrix is {len(entries)} × {width}; {_EXPORT}"
                )
        elif (len(cells) >= width and 2 * len(numbers) >= width) or (width > 4 and width in map(len, numbers)):
            raise InputError(f"{quoted(title)} may be a title or a row; correct the row, or start a title with #")


def _bracketed(text: str, line: int) -> list[Row]:
    """The innermost brackets of one printed matrix. A row may run over several lines."""
    text = text.lstrip()
    opening = _OPENING.match(text)
    if opening is None or not _ONE_MATRIX.fullmatch("".join(_BRACKETS.sub("R", text[opening.end() :]).split())):
        raise InputError(f"the text from line {line} on is not one matrix in a known printed form; {_EXPORT}")
    rows, position = [], 0
    for found in _BRACKETS.finditer(text):
        line, position = line + text.count("\n", position, found.start()), found.start()
        rows.append((line, found[1].strip()))
    if text.count("[") == 1:  # MATLAB's form, or a lone row.
        rows = [(line, row.strip()) for row in rows[0][1].split(";") if row.strip()]
        if not rows or any("\n" in row for _, row in rows):
            raise InputError(f"line {line}: one pair of brackets does not show where rows end; {_EXPORT}")
    spaced = ((line, " ".join(row.removesuffix(",").split())) for line, row in rows)
    return [(line, row.replace(" ,", ",").replace(", ", ",").replace(" ", ",")) for line, row in spaced]


def _table(lines: list[Row], header: str) -> Array:
    rows = [(number, line.replace('"', "")) for number, line in lines if line.strip('\t,;|" ')]
    first = rows[0][1]
    separator = next((mark for mark in ";,|" if mark in first), "\t" if "\t" in first and " " not in first else " ")
    if separator == " ":
        rows = [(number, " ".join(row.split())) for number, row in rows]
    margin = min(len(row) - len(row.lstrip(separator)) for _, row in rows)
    rows = [(number, row[margin:].rstrip(f"{separator} \t")) for number, row in rows]
    if all(row.isascii() and row.isdigit() for _, row in rows):
        rows = [(number, separator.join(row)) for number, row in rows]
    entries = _entries(rows, separator)
    height, width = entries.shape
    if (
        len(_cells(header)) == width
        and height > 2
        and entries[0, 0] <= 1
        and (np.diff(entries[:, 0].astype(int)) == 1).all()
    ):
        raise InputError("the first column seems to number the rows; remove it, or else the header above it")
    if separator != " " and not header and height > 1 and width > 2 and (entries[0] == np.arange(width)).all():
        raise InputError(
            f"line {rows[0][0]} seems to number the columns; remove it, or put a title above it if it is a row"
        )
    return entries


def _entries(rows: list[Row], separator: str) -> Array:
    refuse_if_large("the matrix", len(rows), rows[0][1].count(separator) + 1)
    values = _Values()
    entries = [_row(number, row, separator, values) for number, row in rows]
    for (number, _), row in zip(rows, entries, strict=True):
        if len(row) != len(entries[0]):
            raise InputError(
                f"line {number} has {len(row)} entries but line {rows[0][0]} has {len(entries[0])}; make every row "
                "equally long, with no line of sizes, and end an alist file's name in .alist"
            )
    return np.array(entries)


class _Values(dict[str, int]):
    """What each cell spells, worked out once for a whole file. One that is no entry raises `KeyError`."""

    def __missing__(self, text: str) -> int:
        cell = text.strip()
        # A leading zero marks a string of digits, which is no one entry.
        value = float(_WORDS.get(cell, cell)) if _NUMBER.fullmatch(cell) and not re.match("0[0-9]", cell) else math.nan
        if not (value.is_integer() and abs(value) < 2**31):
            raise KeyError(text)
        self[text] = int(value)
        return int(value)


def _row(number: int, row: str, separator: str, values: _Values) -> Array:
    digits = row[::2].encode()
    if len(row) % 2 and digits.isdigit() and not row[1::2].strip(separator):
        return np.frombuffer(digits, np.uint8) - ord("0")
    cells = row.split(separator)
    try:
        return np.fromiter(map(values.__getitem__, cells), np.int32, len(cells))
    except KeyError as error:
        _refuse_cell(number, cells.index(error.args[0]), error.args[0].strip())


def _refuse_cell(number: int, column: int, cell: str) -> NoReturn:
    fault = f"{quoted(cell)} is not a matrix entry" if cell else "the entry is missing"
    raise InputError(f"line {number}, column {column + 1}: {fault}; keep one matrix with no labels, and {_EXPORT}")


def _gap_entries(rows: list[Row], asked: int | None) -> tuple[Array, int]:
    """GAP writes an element as a power of Z(q), the Conway root of the smallest field that holds it."""
    elements = {}
    for number, row in rows:
        cells = row.split(",")
        for cell in dict.fromkeys(cells):
            found = _GAP_ELEMENT.fullmatch(cell) or _refuse_cell(number, cells.index(cell), cell)
            elements[cell] = bool(found[1]), field_of(size_named(found[2])), int(found[3] or 1)
    subfields = {subfield for _, subfield, _ in elements.values()}
    p = min(subfield.characteristic for subfield in subfields)
    field = field_of(asked or p ** math.lcm(*(round(math.log(subfield.size, p)) for subfield in subfields)))
    numbers = {}
    for cell, (zero, subfield, power) in elements.items():
        step, rest = divmod(field.size - 1, subfield.size - 1)
        if rest or subfield.characteristic != field.characteristic:
            raise InputError(f"the entry {quoted(cell.upper())} is not in GF({field.size}); give the right field")
        numbers[cell] = "0" if zero else str(field.powers[step * power % (field.size - 1)])
    return _entries([(line, ",".join(map(numbers.__getitem__, row.split(",")))) for line, row in rows], ","), field.size
