"""Matrices stored as lists of entries: MatrixMarket, with QDistRnd's field line, and MacKay's alist."""

import math
import re

import numpy as np

from callfront.codes.families.polynomials import terms_of
from callfront.core.errors import InputError, quoted
from callfront.core.fields import Array, Field, field_of
from callfront.core.matrices import Matrix, agreed_field, refuse_if_large, scattered
from callfront.files.matrix_text import FIELD_NAME, size_named
from callfront.files.text import decode

_BANNER = re.compile(
    r"%+\s*matrixmarket\s+matrix\s+(coordinate|array)\s+(integer|unsigned-integer|real|pattern|complex)"
    r"\s+(general|symmetric|skew-symmetric)"
)
_FIELD_LINE = re.compile(r"%+\s*field\s*:\s*(.*)")
_FIELD_RECORDS = re.compile(
    rf"{FIELD_NAME}\s*(?:primitivep\(x\)\s*:(?P<polynomial>.*?))?(?:format\s*:\s*(?P<form>\w+).*)?"
)


def read_market(content: bytes, field: int | None) -> Matrix:
    lines = [line.strip() for line in decode(content).lower().splitlines()]
    banner = _BANNER.fullmatch(next(filter(None, lines), ""))
    if banner is None or banner.group(1, 2) == ("array", "pattern"):
        raise InputError(
            "the first line is no MatrixMarket banner such as %%MatrixMarket matrix coordinate integer general"
        )
    layout, kind, symmetry = banner.groups()
    if kind == "complex":
        raise InputError(
            "the type is complex, which stores the X and Z parts of a stabiliser matrix in pairs; "
            "export a CSS code's hx and hz as two matrices of type integer"
        )
    numbers = _numbers(lines, "%")
    head = 3 if layout == "coordinate" else 2
    if len(numbers) < head or numbers[:head].min() < 0:
        raise InputError(
            "the line of sizes is missing or negative; give the rows, columns and, for coordinates, entries"
        )
    shape = int(numbers[0]), int(numbers[1])
    refuse_if_large("the matrix", *shape)
    if symmetry != "general" and shape[0] != shape[1]:
        raise InputError(f"a {symmetry} matrix must be square, not {shape[0]} × {shape[1]}; write general")
    if layout == "coordinate":
        rows, columns, values = _coordinates(numbers[3:], shape, int(numbers[2]), kind == "pattern")
    else:
        rows, columns, values = _column_major(numbers[2:], shape, symmetry)

    declarations = {found[1] for line in lines if line.startswith("%") and (found := _FIELD_LINE.fullmatch(line))}
    if len(declarations) > 1:
        raise InputError("the file has two different Field lines; keep one")
    if declarations:
        field, values = _declared(declarations.pop(), field, values, kind == "pattern")
    elif field is not None and field_of(field).characteristic == field:
        values = np.where((-field < values) & (values < 0), values + field, values)
    elif field is not None and layout == "coordinate" and (values <= 0).any():
        raise InputError(f"entries of 0 or −1 suggest exponents; if so add `% Field: GF({field})`, else remove them")
    if symmetry != "general":
        off = rows != columns
        mirrored = values[off]
        if symmetry == "skew-symmetric":
            mirrored = -mirrored if field is None else field_of(field).negative(mirrored % field)
        rows, columns, values = np.r_[rows, columns[off]], np.r_[columns, rows[off]], np.r_[values, mirrored]
    _refuse_repeats(rows * shape[1] + columns, shape[1])
    return scattered(shape, rows, columns, values, field)


def read_alist(content: bytes, field: int | None) -> Matrix:
    """The file lists each column's rows and then each row's columns, so a misreading cannot pass unseen."""
    lines = [line.strip() for line in decode(content).splitlines()]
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
    for cell in np.setxor1d(cells[:half], cells[half:])[:1]:
        raise InputError(
            f"row {cell // n + 1}, column {cell % n + 1} is in only one of the alist's two lists; export it again"
        )
    return scattered((m, n), rows, columns, np.ones(len(rows), np.uint8), field, parity_check=True)


def _numbers(lines: list[str], comment: str) -> Array:
    words = " ".join(line for line in lines if not line.startswith(comment)).split()
    try:
        numbers = np.array(words, float)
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


def _coordinates(numbers: Array, shape: tuple[int, int], count: int, pattern: bool) -> tuple[Array, Array, Array]:
    width = 2 if pattern else 3
    if len(numbers) != count * width:
        raise InputError(
            f"the header promises {count:,} entries of {width} numbers, not {len(numbers):,} in all; export it again"
        )
    rows, columns = numbers[::width] - 1, numbers[1::width] - 1
    _refuse_outside(rows, columns, shape)
    return rows, columns, np.ones(count, np.int64) if pattern else numbers[2::width]


def _column_major(values: Array, shape: tuple[int, int], symmetry: str) -> tuple[Array, Array, Array]:
    below = int(symmetry == "skew-symmetric")
    count = math.prod(shape) if symmetry == "general" else math.comb(shape[0] + 1 - below, 2)
    if len(values) != count:
        raise InputError(f"the header promises {count:,} entries but {len(values):,} follow; export it again")
    columns, rows = np.divmod(np.arange(count), shape[0]) if symmetry == "general" else np.triu_indices(shape[0], below)
    return rows, columns, values


def _refuse_outside(rows: Array, columns: Array, shape: tuple[int, int]) -> None:
    for at in np.flatnonzero((rows < 0) | (rows >= shape[0]) | (columns < 0) | (columns >= shape[1]))[:1]:
        raise InputError(
            f"row {rows[at] + 1}, column {columns[at] + 1} is outside the {shape[0]} × {shape[1]} matrix; count from 1"
        )


def _refuse_repeats(cells: Array, width: int) -> None:
    """Some programs add repeated entries and others keep the last."""
    ordered = np.sort(cells)
    for cell in ordered[1:][ordered[1:] == ordered[:-1]][:1]:
        raise InputError(f"row {cell // width + 1}, column {cell % width + 1} is given twice; keep one entry")


def _declared(line: str, asked: int | None, values: Array, pattern: bool) -> tuple[int, Array]:
    """The field of a Field line, and the elements that `values` stand for under it."""
    records = _FIELD_RECORDS.fullmatch(line)
    if records is None:
        raise InputError(f"the Field line says {quoted(line)}; write it as `% Field: GF(8) PrimitiveP(x): x^3+x+1`")
    field = field_of(agreed_field(size_named(records[1]), asked))
    q, p = field.size, field.characteristic
    form = records["form"] or ("additiveint" if q == p else "powerint")
    if form not in ("additiveint", "powerint", "vectorint"):
        raise InputError(f"the Format {quoted(form)} is unknown; give AdditiveInt, PowerInt or VectorInt")
    if pattern or form == "additiveint":
        return q, values % p
    degree = round(math.log(q, p))
    step = 1 if records["polynomial"] is None else _root_logarithm(records["polynomial"].strip(), field, degree)
    for value in values[values < -1 if form == "powerint" else values >= q][:1]:
        raise InputError(f"the entry {value} is no element of GF({q}) in this Format; correct it or the Field line")
    if form == "powerint":
        return q, np.where(values == -1, 0, field.powers[values % (q - 1) * step % (q - 1)])
    places = np.arange(degree)[:, None]
    digits = np.where(values < 0, values % p, values) // p**places % p
    return q, field.sum(field.multiply(digits, field.powers[places * step % (q - 1)]))


def _root_logarithm(polynomial: str, field: Field, degree: int) -> int:
    """The least c for which the c-th power of Conway's root is a primitive root of `polynomial`."""
    q, p = field.size, field.characteristic
    terms = {power: value % p for (power,), value in terms_of("PrimitiveP(x)", polynomial, "x").items() if value % p}
    if terms and min(terms) >= 0 and max(terms) == degree:
        steps = np.arange(1, q)
        parts = [field.multiply(value, field.powers[steps * power % (q - 1)]) for power, value in terms.items()]
        for step in steps[(field.sum(np.array(parts)) == 0) & (np.gcd(steps, q - 1) == 1)]:
            return int(step)
    raise InputError(f"PrimitiveP(x) {quoted(polynomial)} is not primitive of degree {degree} over GF({p}); correct it")
