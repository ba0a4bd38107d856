"""Matrices stored as lists of entries: MatrixMarket, with QDistRnd's field line, alist, and Octave's text files."""

import math
import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from callfront.codes.stabilizers.code import stabilizer_code_of
from callfront.core.errors import InputError, quoted
from callfront.core.fields import CONWAY, Array, field_of
from callfront.core.matrices import Matrix, agreed_field, matrix_of_entries, refuse_if_large
from callfront.files.matrix_numpy import binary_sparse
from callfront.files.matrix_text import read_text, text_lines
from callfront.files.matrix_titles import (
    EXPORT,
    FIELD_NAME,
    POLYNOMIAL,
    declared_field,
    from_digits,
    in_conway_basis,
    root_logarithm,
    size_named,
    with_role,
)

_BANNER = re.compile(
    r"%+\s*matrixmarket\s+matrix\s+(coordinate|array)\s+(integer|unsigned-integer|real|pattern|complex)"
    r"\s+(general|symmetric|skew-symmetric)"
)
_FIELD_LINE = re.compile(r"%+\s*field\s*:\s*(.*)")
_VALUES = {"pattern": 0, "complex": 2}  # The numbers after an entry's row and column, where that is not one.
_OCTAVE_KEY = re.compile(r"[#%] (\w+): (.*)")
_WORD_BYTES = 60  # The memory that a number takes while it is read, with its share of its line.
_LINES_AT_ONCE = 2**16


def read_market(content: bytes, field: int | None, names: Sequence[str], keep_sparse: bool = False) -> Any:
    """A `Matrix`, or a `StabilizerCode` for the type complex. With `keep_sparse`, a binary matrix is one of SciPy's."""
    lines = [line.strip() for line in text_lines(content, _WORD_BYTES)]
    banner = _BANNER.fullmatch(next(filter(None, lines), ""))
    if banner is None or banner.group(1, 2) == ("array", "pattern"):
        raise InputError(
            "the first line is no MatrixMarket banner such as %%MatrixMarket matrix coordinate integer general"
        )
    layout, kind, symmetry = banner.groups()
    if kind == "complex" and (layout, symmetry) != ("coordinate", "general"):
        raise InputError("a complex matrix holds a stabilizer code's pairs (X, Z); save it as coordinate and general")
    numbers = _numbers(lines, "%")
    head = 3 if layout == "coordinate" else 2
    if len(numbers) < head or numbers[:head].min() < 0:
        raise InputError(
            "the line of sizes is missing or negative; give the rows, columns and, for coordinates, entries"
        )
    shape = int(numbers[0]), int(numbers[1])
    if not keep_sparse or layout != "coordinate":
        refuse_if_large("the matrix", *shape)
    if symmetry != "general" and shape[0] != shape[1]:
        raise InputError(f"a {symmetry} matrix must be square, not {shape[0]} × {shape[1]}; write general")
    if layout == "coordinate":
        rows, columns, values = _coordinates(numbers[3:], shape, int(numbers[2]), _VALUES.get(kind, 1))
    else:
        rows, columns, values = _column_major(numbers[2:], shape, symmetry)
    if kind == "complex":  # The real parts are X, and the imaginary parts Z.
        rows, columns, shape = np.r_[rows, rows], np.r_[columns, columns + shape[1]], (shape[0], 2 * shape[1])

    comments = [line for line in reversed(lines) if line.startswith("%")]
    declarations = {found[1] for line in comments if (found := _FIELD_LINE.fullmatch(line))}
    if len(declarations) > 1:
        raise InputError("the file has two different Field lines; keep one")
    if declarations:
        field, values = _declared(min(declarations), comments, field, values, kind == "pattern")
    elif (field := declared_field(comments, field)) in CONWAY and layout == "coordinate" and (values <= 0).any():
        raise InputError(f"entries of 0 or −1 suggest exponents; if so add `% Field: GF({field})`, else remove them")
    if symmetry != "general":
        off = rows != columns
        mirrored = values[off]
        if symmetry == "skew-symmetric":
            mirrored = -mirrored if field is None else field_of(field).negative(mirrored % field)
        rows, columns, values = np.r_[rows, columns[off]], np.r_[columns, rows[off]], np.r_[values, mirrored]
    _refuse_repeats(rows * shape[1] + columns, shape[1])
    if keep_sparse and kind != "complex" and (sparse := binary_sparse(shape, rows, columns, values, field)) is not None:
        return sparse
    refuse_if_large("the matrix", *shape)
    matrix = matrix_of_entries(shape, rows, columns, values, field)
    matrix = matrix if declarations else in_conway_basis(matrix, comments)
    return stabilizer_code_of(matrix) if kind == "complex" else with_role(matrix, [*comments, *names])


def read_alist(content: bytes, field: int | None, names: Sequence[str]) -> Matrix:
    """A parity-check matrix, as the positions of the ones in each column and in each row. The two lists must agree.

    MacKay's files put the columns first, and those of Radford Neal's tools and of `ldpc` put the rows first. Nothing
    marks the order, so the longer side is taken for the code's length.
    """
    lines = [line.strip() for line in text_lines(content, _WORD_BYTES)]
    numbers = _numbers(lines, "#")
    first = next((line.split() for line in lines if line and not line.startswith("#")), [])
    if len(first) == 3:
        raise InputError("this alist has a third size, as nonbinary ones do; export the matrix as MatrixMarket or CSV")
    if len(numbers) < 4 or numbers.min() < 0 or len(numbers) < 4 + numbers[0] + numbers[1]:
        raise InputError(
            "the alist lacks its two sizes, two largest weights or column and row weights; export it again"
        )
    n, m = map(int, numbers[:2])
    refuse_if_large("the matrix", m, n)
    weights, places = numbers[4 : 4 + n + m], numbers[4 + n + m :]
    places = places[places > 0] - 1  # Zeros only pad.
    if weights.max(initial=0) > len(places) or weights.sum() != len(places):
        raise InputError(
            f"the alist's weights promise {sum(weights.tolist()):,} positions, not {len(places):,}; export it again"
        )
    owners, half = np.repeat(np.r_[:n, :m], weights), weights[:n].sum()
    rows, columns = np.r_[places[:half], owners[half:]], np.r_[owners[:half], places[half:]]
    _refuse_outside(rows, columns, (m, n))
    cells = rows * n + columns
    _refuse_repeats(cells[:half], n)
    _refuse_repeats(cells[half:], n)
    if len(unmatched := np.setxor1d(cells[:half], cells[half:])):
        cell = unmatched[0]
        raise InputError(
            f"row {cell // n + 1}, column {cell % n + 1} is in only one of the alist's two lists; export it again"
        )
    if n < m:
        m, n, rows, columns = n, m, columns, rows
    field = declared_field([line for line in lines if line.startswith("#")], field)
    return replace(matrix_of_entries((m, n), rows, columns, np.ones(len(rows), np.uint8), field), parity_check=True)


def read_octave(content: bytes, field: int | None, names: Sequence[str]) -> Matrix:
    """What Octave's `save` writes by default: comments with a variable's name, type and sizes, then its entries."""
    dense = not re.search(rb"type: (?:global )?sparse|ndims: ", content[:1000])
    lines = [line.strip() for line in text_lines(content, 0 if dense else _WORD_BYTES)]
    pairs = [(found[1], found[2]) for line in lines if (found := _OCTAVE_KEY.fullmatch(line))]
    header = dict(pairs)
    name, kind = header.get("name", ""), header.get("type", "").removeprefix("global ")
    if not re.fullmatch(r"(?:sparse )?(?:bool |float |u?int[0-9]+ )?matrix", kind) or len(header) < len(pairs):
        holds = "several variables" if len(header) < len(pairs) else f"the type {quoted(kind)}"
        raise InputError(f"this Octave file holds {holds}; save one alone, as full(double(M)), or M.x for a gf array")
    sizes = _numbers([header.get(key, "") for key in ("rows", "columns", "nnz")], "#")
    if dense:  # A line for each row, as in any table.
        matrix = read_text(content, field, [name, *names])
        if list(matrix.shape) != sizes.tolist():
            raise InputError(f"the header's sizes are not those of its {len(matrix)} rows; save it again")
        return matrix
    numbers = _numbers(lines, ("#", "%"))
    if header.get("ndims") == "2":  # The sizes are the first line, and the entries follow column by column.
        sizes, numbers = numbers[:2], numbers[2:]
    if len(sizes) != (3 if "sparse" in kind else 2) or sizes.min() < 0:
        raise InputError(f"this Octave file does not give the sizes of a two-dimensional matrix; {EXPORT}")
    shape = int(sizes[0]), int(sizes[1])
    refuse_if_large("the matrix", *shape)
    if "sparse" in kind:
        rows, columns, values = _coordinates(numbers, shape, int(sizes[2]), 1)
        _refuse_repeats(rows * shape[1] + columns, shape[1])
    else:
        rows, columns, values = _column_major(numbers, shape, "general")
    comments = [line for line in reversed(lines) if line.startswith(("#", "%"))]
    matrix = matrix_of_entries(shape, rows, columns, values, declared_field(comments, field))
    return with_role(in_conway_basis(matrix, comments), [name, *comments, *names])


def _numbers(lines: list[str], comment: str | tuple[str, ...]) -> Array:
    """Every number outside the comments, in order."""
    kept = [line for line in lines if not line.startswith(comment)]
    parts = (" ".join(kept[at : at + _LINES_AT_ONCE]) for at in range(0, len(kept) + 1, _LINES_AT_ONCE))
    try:
        numbers = np.concatenate([np.array(part.split(), float) for part in parts])
        if (abs(numbers) < 2**53).all() and not (numbers % 1).any():
            return numbers.astype(np.int64)
    except ValueError:
        pass
    number, word = next(
        (number, word)
        for number, line in enumerate(lines, 1)
        for word in line.split()
        if not line.startswith(comment) and not _is_whole(word)
    )
    raise InputError(f"line {number}: {quoted(word)} is not a whole number of at most 15 digits; correct it")


def _is_whole(word: str) -> bool:
    try:
        return abs(float(word)) < 2**53 and float(word).is_integer()
    except ValueError:
        return False


def _coordinates(numbers: Array, shape: tuple[int, int], count: int, values: int) -> tuple[Array, Array, Array]:
    """The rows, the columns and the values of entries with so many `values` each: all the first, then the second."""
    width = 2 + values
    if len(numbers) != count * width:
        raise InputError(
            f"the header promises {count:,} entries of {width} numbers, not {len(numbers):,} in all; export it again"
        )
    rows, columns = numbers[::width] - 1, numbers[1::width] - 1
    _refuse_outside(rows, columns, shape)
    return rows, columns, numbers.reshape(count, width)[:, 2:].T.ravel() if values else np.ones(count, np.int64)


def _column_major(values: Array, shape: tuple[int, int], symmetry: str) -> tuple[Array, Array, Array]:
    below = int(symmetry == "skew-symmetric")
    count = math.prod(shape) if symmetry == "general" else math.comb(shape[0] + 1 - below, 2)
    if len(values) != count:
        raise InputError(f"the header promises {count:,} entries but {len(values):,} follow; export it again")
    columns, rows = np.divmod(np.arange(count), shape[0]) if symmetry == "general" else np.triu_indices(shape[0], below)
    return rows, columns, values


def _refuse_outside(rows: Array, columns: Array, shape: tuple[int, int]) -> None:
    if (outside := (rows < 0) | (rows >= shape[0]) | (columns < 0) | (columns >= shape[1])).any():
        at = outside.argmax()
        raise InputError(
            f"row {rows[at] + 1}, column {columns[at] + 1} is outside the {shape[0]} × {shape[1]} matrix; count from 1"
        )


def _refuse_repeats(cells: Array, width: int) -> None:
    """An entry that is given twice has no sure value: some programs add the two, and others keep the last."""
    ordered = np.sort(cells)
    if len(repeated := ordered[1:][ordered[1:] == ordered[:-1]]):
        cell = repeated[0]
        raise InputError(f"row {cell // width + 1}, column {cell % width + 1} is given twice; keep one entry")


def _declared(line: str, comments: list[str], asked: int | None, values: Array, pattern: bool) -> tuple[int, Array]:
    """The field of a Field line, and the elements that `values` stand for. Other records are ignored."""
    named = re.match(FIELD_NAME, line)
    if named is None:
        raise InputError(f"the Field line says {quoted(line)}; write it as `% Field: GF(8) PrimitiveP(x): x^3+x+1`")
    field = field_of(agreed_field(size_named(named[1]), asked))
    q, p = field.size, field.characteristic
    form = found[1] if (found := re.search(r"\bformat\s*:\s*(\w+)", line)) else "additiveint" if q == p else "powerint"
    if form not in ("additiveint", "powerint", "vectorint"):
        raise InputError(f"the Format {quoted(form)} is unknown; give AdditiveInt, PowerInt or VectorInt")
    if pattern or form == "additiveint":
        return q, values % p
    stated = [text.strip() for label in (line, *comments) for text in POLYNOMIAL.findall(label)]
    stated = [text for text in stated if text or "primitivep" in line]
    root = root_logarithm(stated[0], field, primitive=form == "powerint") if stated else 1
    if len(wrong := values[values < -1 if form == "powerint" else values >= q]):
        raise InputError(f"the entry {wrong[0]} is no element of GF({q}) in this Format; correct it or the Field line")
    if form == "powerint":
        return q, np.where(values == -1, 0, field.powers[values % (q - 1) * root % (q - 1)])
    return q, from_digits(np.where(values < 0, values % p, values), field, root)
