"""Matrices as tables of integers, and as NumPy, galois, Sage, Magma, GAP, MATLAB and others print them.

Only what is plainly a title is skipped. Anything else that is not understood is refused, since a dropped or misread
row would silently give another code.
"""

import math
import re
from collections.abc import Sequence
from typing import NoReturn

import numpy as np

from callfront.core import memory
from callfront.core.errors import InputError, quoted
from callfront.core.fields import Array, field_of
from callfront.core.matrices import Matrix, matrix_of, refuse_if_large
from callfront.files.matrix_titles import (
    EXPORT,
    FIELD_NAME,
    POLYNOMIAL,
    PROMPT,
    declared_field,
    in_conway_basis,
    size_named,
    with_role,
)
from callfront.files.text import decode

Row = tuple[int, str]  # A line's number and the row that starts on it.

# A comment or a session's command, but not a spreadsheet's #N/A, #REF! or ####.
_COMMENT = re.compile(rf"%|//|#(?!n/a|[a-z/0]+[!?]|#+[,;\t])|{PROMPT.pattern}")
_WORDS = {".": "0", "false": "0", "true": "1"}
_NUMBER = re.compile(r"[+-]?[0-9]+(?:\.[0-9]*)?(?:e[+-]?[0-9]+)?|\.|false|true")
_BREAKS = re.compile(r"[\s,;|\"\[\]()]+")
_PROSE = re.compile(r"\b(?!(?:nan|inf|true|false|none|null)\b)[^\W\d_]{3}|[:=]$")
# [n, k, d] and then a word. GUAVA writes bounds as 1..3, and the covering radius after the bracket.
_PARAMETERS = re.compile(r"\[ *([0-9]{1,9}), *([0-9]{1,9})(?:, *[0-9.?]+)? *\](?:_\w+|[0-9.]+)? +[a-z]{3}")
_STEP = re.compile(r"\[[0-9]+\]:")  # Of a construction on codetables.de.
# What may stand before a printed matrix's first bracket, such as "G = np.array(".
_OPENING = re.compile(
    rf"(?:[\w.]+ *:?= *)?(?:(?:np\.|numpy\.|galois\.)?(?:array|matrix|tensor|gf)\( *(?:{FIELD_NAME}, *)?)?(?=\[|$)"
)
_BRACKETS = re.compile(r"\[([^\[\]]*)\]")
# The rest of a printed matrix, with each row replaced by R and the spaces removed.
_ONE_MATRIX = re.compile(r"(?:\[R(?:,?R)*,?\]|R(?:,?R)*,?)(?:,(?:dtype|order)=[\w.^]+)*\)?;*(?:lastmodified:[0-9-]+)?")
_GAP_ELEMENT = re.compile(r"(0\*)?z\(([0-9]{1,5}(?:\^[0-9])?)\)(?:\^([0-9]{1,9}))?")
_TRIPLET_TITLE = re.compile(r"triplet|\bcoo\b|coordinate|\bnnz\b|^\W*(?:rows?|i|r)\W+(?:col\w*|j|c)\b(?!\W+k\b)")
# Layouts that are not converted, by a pattern that finds each in the text of the rows.
_LAYOUTS = {
    r"\.\.\.|…|⋮": "leaves entries out (...)",
    r"^\s*\( *[0-9]+, *[0-9]+\)\s+\S": "lists a sparse matrix's entries by (row, column)",
    r"^ *[0-9]+:(?: +[0-9]+)+$": "lists each row's positions, as print-pchk does without -d",
    r"^\s*columns? [0-9]+": "is split into blocks of columns",
    r"^z = z\(": "has powers of z, as GAP's Display writes them (its Print is read)",
    r"^\s*\[[0-9 ]+\|": "has bars in its rows, but is no stabilizer matrix [X|Z]",
}


def text_lines(content: bytes, word_bytes: int) -> list[str]:
    """The file's lines in lower case, if there is memory for a reader that takes `word_bytes` for each number."""
    if not memory.fits((6 + word_bytes) * len(content)):  # Only then is it worth counting the numbers.
        words = sum(map(content.count, (b" ", b"\t", b",", b";", b"\n")))
        memory.require(6 * len(content) + word_bytes * words, "this matrix as text", "save it as .npy or .npz")
    return decode(content).lower().replace("\xa0", " ").replace("−", "-").splitlines()


def read_text(content: bytes, field: int | None, names: Sequence[str]) -> Matrix:
    lines = [line.strip(" ") for line in text_lines(content, 8)]
    start = next((at for at, line in enumerate(lines) if not _is_title(line)), None)
    if start is None:
        raise InputError(f"no line is a row of a matrix; {EXPORT}")
    titles = [line for line in lines[:start] if line.strip('\t,;|" ')]
    body, below = lines[start:], []
    while _COMMENT.match(body[-1]) or not body[-1].strip():
        below.append(body.pop())
    titles = [*reversed(below), *titles]
    text = "\n".join(body)
    if "..." in text or "…" in text:
        _refuse_layout(text)
    field = declared_field([*titles, text[:100], text[-100:]] if "[" in text else titles, field)
    try:
        entries, field = _body(body, text, start + 1, titles[-1] if titles else "", field)
    except InputError:
        _refuse_layout(text[:100_000])  # Naming the layout helps more than naming its first odd cell.
        raise
    labels = [body[0].partition("[")[0] if "[" in body[0] else "", *reversed(titles)]
    matrix = with_role(in_conway_basis(matrix_of(entries, field), labels), [*labels, *names])
    _compare_with_titles(titles, matrix)
    return matrix


def _refuse_layout(text: str) -> None:
    for pattern, layout in _LAYOUTS.items():
        if re.search(pattern, text, re.MULTILINE):
            raise InputError(f"the print {layout}; {EXPORT}") from None


def _body(lines: list[str], text: str, first: int, header: str, field: int | None) -> tuple[Array, int | None]:
    """The entries and their field. `text` is the `lines` joined, and `first` is the number of the first."""
    if "[" not in text:
        return _table(list(enumerate(lines, first)), header), field
    if "z(" in text:
        return _gap_entries(_bracketed(text.replace("\\\n", ""), first), field)
    return _entries(_bracketed(text, first), ","), field


def is_table_of_words(text: str) -> bool:
    """Whether the text has no bracket, and no line made of numbers alone."""
    return (
        "[" not in text
        and "{" not in text
        and not any(
            (cells := _cells(line)) and all(map(_NUMBER.fullmatch, cells)) for line in text.lower().splitlines()
        )
    )


def _cells(line: str) -> list[str]:
    return [cell for cell in _BREAKS.split(line) if cell]


def _is_title(line: str) -> bool:
    """Whether a line above the rows is blank, a comment, prose or the columns' names."""
    cells = _cells(line)
    if _COMMENT.match(line) or not (cells or "[" in line) or _PARAMETERS.search(line) or _STEP.match(line):
        return True
    if re.fullmatch("[gh][xz]?", " ".join(cells)):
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


def _compare_with_titles(titles: list[str], matrix: Matrix) -> None:
    """Refuse titles that may be damaged rows, or that speak of another code than the matrix's."""
    if sum(bool(_STEP.match(title)) for title in titles) > 1:
        raise InputError(f"this construction has several steps; run it in Magma and {EXPORT}")
    height, width = matrix.shape
    if width <= 3 and matrix.entries.max(initial=0) > 1 and (listing := list(filter(_TRIPLET_TITLE.search, titles))):
        raise InputError(
            f"{quoted(listing[0])} heads a list of (row, column, value); save it as MatrixMarket, or dense"
        )
    for title in (title for title in titles if not (_COMMENT.match(title) or POLYNOMIAL.search(title))):
        cells = _cells(title)
        numbers = list(filter(_NUMBER.fullmatch, cells))
        if found := _PARAMETERS.search(title):
            n, k = int(found[1]), int(found[2])
            if (height, width) != (n - k if matrix.parity_check else k, n):
                fix = "title it `check matrix`, if it is one" if (height, width) == (n - k, n) else EXPORT
                raise InputError(f"the title names a [{n}, {k}] code but the matrix is {height} × {width}; {fix}")
        elif (len(cells) >= width and 2 * len(numbers) >= width) or (width > 4 and width in map(len, numbers)):
            raise InputError(f"{quoted(title)} may be a title or a row; correct the row, or start a title with #")


def _bracketed(text: str, line: int) -> list[Row]:
    """The innermost brackets of one printed matrix. A row may run over several lines."""
    text = text.lstrip()
    opening = _OPENING.match(text)
    if opening is None or not _ONE_MATRIX.fullmatch("".join(_BRACKETS.sub("R", text[opening.end() :]).split())):
        raise InputError(f"the text from line {line} on is not one matrix in a known printed form; {EXPORT}")
    rows, position = [], 0
    for found in _BRACKETS.finditer(text):
        line, position = line + text.count("\n", position, found.start()), found.start()
        rows.append((line, found[1].strip()))
    if text.count("[") == 1:  # MATLAB's form, or a lone row.
        rows = [(line, row.strip()) for row in rows[0][1].split(";") if row.strip()]
        if not rows or any("\n" in row for _, row in rows):
            raise InputError(f"line {line}: one pair of brackets does not show where rows end; {EXPORT}")
    spaced = ((line, " ".join(row.removesuffix(",").split())) for line, row in rows)
    return [(line, row.replace(" ,", ",").replace(", ", ",").replace(" ", ",")) for line, row in spaced]


def _table(lines: list[Row], header: str) -> Array:
    """The entries of rows without brackets. `header` is the title just above them."""
    rows = [(number, line.replace('"', "")) for number, line in lines if line.strip('\t,;|" ')]
    first = rows[0][1]
    separator = next((mark for mark in ";,|" if mark in first), "\t" if "\t" in first and " " not in first else " ")
    if separator == " ":
        rows = [(number, " ".join(row.split())) for number, row in rows]
    margin = min(len(row) - len(row.lstrip(separator)) for _, row in rows)
    rows = [(number, row[margin:].rstrip(f"{separator} \t")) for number, row in rows]
    if all(row.isascii() and row.isdigit() for _, row in rows):
        rows = [(number, separator.join(row)) for number, row in rows]
    elif separator in rows[0][1] and len(rows) > 1 and all(len(row) > 1 and row.isdigit() for _, row in rows[1:3]):
        raise InputError(
            f"line {rows[0][0]} has separated numbers, but strings of digits follow; if it gives sizes such as n,k,d, "
            "delete it, and keep one matrix in the file"
        )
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
    """A cache from a cell's text to its integer. A text that is no entry raises `KeyError`."""

    def __missing__(self, text: str) -> int:
        cell = text.strip()
        # A leading zero marks a string of digits, which is no one entry.
        value = float(_WORDS.get(cell, cell)) if _NUMBER.fullmatch(cell) and not re.match("0[0-9]", cell) else math.nan
        if not (value.is_integer() and abs(value) < 2**31):
            raise KeyError(text)
        self[text] = int(value)
        return int(value)


def _row(number: int, row: str, separator: str, values: _Values) -> Array:
    digits = row[::2].encode()  # The usual row has one digit in every other place, and needs no splitting.
    if len(row) % 2 and digits.isdigit() and not row[1::2].strip(separator):
        return np.frombuffer(digits, np.uint8) - ord("0")
    cells = row.split(separator)
    try:
        return np.fromiter(map(values.__getitem__, cells), np.int32, len(cells))
    except KeyError as error:
        _refuse_cell(number, cells.index(error.args[0]), error.args[0].strip())


def _refuse_cell(number: int, column: int, cell: str) -> NoReturn:
    fault = f"{quoted(cell)} is not a matrix entry" if cell else "the entry is missing"
    raise InputError(f"line {number}, column {column + 1}: {fault}; keep one matrix with no labels, and {EXPORT}")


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
