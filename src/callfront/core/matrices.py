"""Matrices over a finite field, from the forms in which users hold them."""

import math
import re
from array import array
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from numbers import Real
from typing import Any, NoReturn

import numpy as np

from callfront.core import memory
from callfront.core.documents import PathLike, document, write_json
from callfront.core.errors import InputError, quoted
from callfront.core.fields import CONWAY, LARGEST_PRIME, Array, Field, field_of
from callfront.core.numbers import readable
from callfront.core.results import Json
from callfront.core.wrong_type import in_words

MOST_ENTRIES = 2**27
LONGEST_SIDE = 2**20
_SEPARATORS = re.compile(r"\s*[,;]\s*|\s+")


@dataclass(frozen=True, eq=False, repr=False)
class Matrix:
    """A matrix with what is declared about it: its field, if any, and whether its rows are parity checks.

    Every matrix argument takes one, and so does `numpy.asarray`.

    >>> matrix_of(["1010", "0110"], field=2)
    <Matrix over GF(2): 2 rows of 4 entries>
    """

    entries: Array
    field: int | None = None
    parity_check: bool = False
    ambiguous: str | None = None  # A title that calls the rows both a generator and parity checks.

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.array(self.entries, dtype=dtype, copy=copy)

    def __len__(self) -> int:
        return len(self.entries)

    def __getitem__(self, index: Any) -> Any:
        return self.entries[index]

    @property
    def shape(self) -> tuple[int, ...]:
        return self.entries.shape

    def tolist(self) -> list[list[int]]:
        return self.entries.tolist()

    def to_json(self) -> Json:
        rows = self.tolist() if self.field is None else stored_rows(self.entries, field_of(self.field))
        return document("matrix", field=self.field, parity_check=self.parity_check, columns=self.shape[1], rows=rows)

    def save(self, path: PathLike) -> None:
        write_json(path, self.to_json())

    def __repr__(self) -> str:
        over = "" if self.field is None else f" over GF({self.field})"
        return (
            f"<Matrix{over}: {len(self)} {'parity checks' if self.parity_check else 'rows'} of {self.shape[1]} entries>"
        )


def matrix_of(rows: Any, field: int | None = None, parity_check: bool = False) -> Matrix:
    """`rows`, checked. With no `field` the choice is left to the verb, and entries need only fit some field."""
    size = None if field is None else field_of(field).size
    entries = _Reader("matrix", size, None).read(rows)
    entries.flags.writeable = False
    return Matrix(entries, size, parity_check)


def matrix_of_entries(shape: tuple[int, int], rows: Array, columns: Array, values: Array, field: int | None) -> Matrix:
    """The matrix with `values` at (`rows`, `columns`). They are checked before the dense array is allocated."""
    reader = _Reader("matrix", field, None)
    if not (allowed := reader.allowed(values)).all():
        at = allowed.argmin()
        reader.refuse(rows[at], columns[at], values[at])
    entries = np.zeros(shape, reader.dtype_for(values))
    entries[rows, columns] = reader.nonnegative(values)
    entries.flags.writeable = False
    return Matrix(entries, field)


def agreed_field(declared: Any, asked: Any) -> int | None:
    """The field that a file declares or its reader asks for."""
    sizes = [field_of(size).size for size in (declared, asked) if size is not None]
    if len(set(sizes)) > 1:
        raise InputError(f"the file declares GF({declared}) but field {asked} was asked for; drop one")
    return sizes[0] if sizes else None


def read_matrices(given: Mapping[str, Any], field: Any, labels: Mapping[str, Sequence[str]] = {}) -> tuple[Any, ...]:
    """The common field, then each named matrix as a read-only array. All must be equally wide.

    A matrix is nested lists, an array (NumPy, SciPy sparse or `galois`), a `Matrix`, or rows as digit strings.
    `labels` gives the names of a matrix's rows, for messages.
    """
    stated = _common_field(given, field)
    common = stated or field_of(2)
    arrays = {
        name: _Reader(name, common.size, labels.get(name), signed=stated is not None).read(value)
        for name, value in given.items()
    }
    first = next((name for name, rows in arrays.items() if len(rows)), None)
    width = max(rows.shape[1] for rows in arrays.values()) if first is None else arrays[first].shape[1]
    for name, rows in arrays.items():
        if not len(rows):
            arrays[name] = rows = rows.reshape(0, width)
        elif rows.shape[1] != width:
            raise InputError(
                f"{name} rows have {rows.shape[1]} entries but {first} rows have {width}; make them equally wide"
            )
        rows.flags.writeable = False
    return (common, *arrays.values())


def stored_rows(entries: Array, field: Field) -> list[Any]:
    """Rows as files hold them: digit strings where an entry is one digit, else lists."""
    if field.size > 10:
        # A pointer for each entry, an object for one above 256, and its JSON text twice over.
        memory.require(entries.size * (20 if field.size <= 256 else 56), "the matrix as JSON", "give a smaller one")
        return entries.tolist()
    text, width = (entries + ord("0")).astype(np.uint8).tobytes().decode(), entries.shape[1]
    return [text[row * width : (row + 1) * width] for row in range(len(entries))]


def refuse_if_large(name: str, rows: int, columns: int) -> None:
    if rows * columns > MOST_ENTRIES or max(rows, columns) > LONGEST_SIDE:
        raise InputError(
            f"{name} is {readable(int(rows))} × {readable(int(columns))}, past the limit of {MOST_ENTRIES:,} entries "
            f"and {LONGEST_SIDE:,} a side; give a smaller one"
        )


def _common_field(given: Mapping[str, Any], field: Any) -> Field | None:
    origin, chosen = "field", None if field is None else field_of(field)
    for name, value in given.items():
        declared = value.field if isinstance(value, Matrix) else _galois_order(name, value)
        if declared is not None and chosen is None:
            origin, chosen = name, field_of(declared)
        elif declared is not None and chosen is not None and declared != chosen.size:
            raise InputError(f"{name} is over GF({declared}) but {origin} says GF({chosen.size}); use one field")
    return chosen


def _galois_order(name: str, value: Any) -> int | None:
    kind = type(value[0] if isinstance(value, list | tuple) and value else value)
    if not hasattr(kind, "irreducible_poly"):
        return None
    order = int(kind.order)
    if order in CONWAY and int(kind.irreducible_poly) != CONWAY[order]:
        raise InputError(f"{name} uses another polynomial than Conway's; convert it to galois.GF({order})")
    return order


class _Reader:
    """Checks one matrix's entries, and names the row and column of a bad one.

    In a prime field −1 is p − 1, if `signed`. Where GF(2) is only the default it is refused, since a matrix of ±1
    would silently become all ones.
    """

    def __init__(self, name: str, field: int | None, labels: Sequence[str] | None, signed: bool = True) -> None:
        self.name, self.field, self.labels = name, field, labels
        self.size = field or LARGEST_PRIME
        self.least = 1 - self.size if signed and field is not None and field not in CONWAY else 0

    def dtype_for(self, values: Array) -> type[np.uint8 | np.uint16]:
        return np.uint8 if (self.field or int(values.max(initial=0)) + 1) <= 256 else np.uint16

    def allowed(self, values: Array) -> Array:
        inside = (values >= np.int32(self.least)) & (values < np.int32(self.size))
        return inside & (np.floor(values) == values) if values.dtype.kind == "f" else inside

    def nonnegative(self, values: Array) -> Array:
        return values.astype(np.int32) % self.size if self.least and values.min(initial=0) < 0 else values

    def read(self, value: Any) -> Array:
        if hasattr(value, "toarray"):
            refuse_if_large(self.name, value.shape[0], value.shape[-1])
            memory.require(math.prod(value.shape) * (value.dtype.itemsize + 4), self.name, "give a smaller matrix")
            value = value.toarray()
        if hasattr(value, "__array__"):
            value = np.asarray(value)
            if value.ndim == 2 and value.dtype.kind in "biuf":
                refuse_if_large(self.name, *value.shape)
                return self._elements(value)
            value = value.tolist()
        if not isinstance(value, list | tuple):
            fix = 'give a list of rows, such as ["1010", "0110"], or a matrix from cf.load(path)'
            raise InputError(f"{self.name} is {in_words(value)}; {fix}")
        if not value:
            return self._elements(np.zeros((0, 0)))
        digits = self._digits(value)
        return self._elements(self._rows(value) if digits is None else digits)

    def _digits(self, rows: Sequence[Any]) -> Array | None:
        """The entries, if the rows are equally long strings of digits, which is the usual form and the fastest."""
        if set(map(type, rows)) != {str} or len(set(map(len, rows))) != 1:
            return None
        refuse_if_large(self.name, len(rows), len(rows[0]))
        text = "".join(rows).encode(errors="replace")
        return (np.frombuffer(text, np.uint8) - 48).reshape(len(rows), -1) if text.isdigit() else None

    def _rows(self, rows: Sequence[Any]) -> Array:
        cells = [self._cells(index, row) for index, row in enumerate(rows)]
        for index, row in enumerate(cells):
            if len(row) != len(cells[0]):
                raise InputError(
                    f"{self._row(index)} has {len(row)} entries but {self._row(0)} has {len(cells[0])}; "
                    "make every row equally long"
                )
        refuse_if_large(self.name, len(cells), len(cells[0]))
        return np.array(cells)

    def _cells(self, index: int, row: Any) -> Sequence[Any]:
        if isinstance(row, str):
            words = _SEPARATORS.split(row.strip())
            padded = self.field is None and any(word.startswith("0") and word != "0" for word in words)
            if (self.size <= 10 or len(words) == 1 or padded) and "-" not in row:  # Spaces only group the digits.
                words = list("".join(word or " " for word in words).strip())
            row = words
        row = row.tolist() if hasattr(row, "tolist") else row
        if not isinstance(row, list | tuple) or not row:
            raise InputError(f'{self._row(index)} is {quoted(row)}; give a row such as "1010" or [1, 0, 1, 0]')
        with suppress(TypeError, OverflowError):
            return array("H", row)  # Whole numbers of 16 bits, in one pass.
        return [self._cell(index, column, cell) for column, cell in enumerate(row)]

    def _cell(self, row: int, column: int, cell: Any) -> int:
        if isinstance(cell, str) and re.fullmatch("-?[0-9]{1,9}", cell.strip()):
            cell = int(cell)
        if not isinstance(cell, Real | np.bool_) or not self.least <= cell < self.size or cell % 1:  # type: ignore[operator]
            self.refuse(row, column, cell)
        return int(cell)  # type: ignore[arg-type]

    def _elements(self, entries: Array) -> Array:
        if entries.dtype.kind == "f" or (entries.size and not 0 <= entries.min() <= entries.max() < self.size):
            good = self.allowed(entries)
            if not good.all():
                row, column = np.unravel_index(good.argmin(), good.shape)
                self.refuse(int(row), int(column), entries[row, column])
            entries = self.nonnegative(entries)
        return entries.astype(self.dtype_for(entries), order="C")

    def _row(self, index: int) -> str:
        return f"{self.name} row {index + 1 if self.labels is None else quoted(self.labels[index])}"

    def refuse(self, row: int, column: int, cell: Any) -> NoReturn:
        where, q = f"{self._row(row)}, column {column + 1}: {quoted(cell)}", self.field
        if not self.least and q not in CONWAY and isinstance(cell, Real) and cell < 0:
            raise InputError(f"{where} is negative; give the prime field that it lies in")
        if q is None:
            raise InputError(f"{where} is not a field element; write those of GF(q) as whole numbers from 0 to q − 1")
        raise InputError(f"{where} is not in GF({q}); use whole numbers from 0 to {q - 1}, or give the right field")
