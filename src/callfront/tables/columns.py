"""A user's columns (lists, arrays, mappings, data frames) as checked arrays. Rows count from 1 in errors."""

import math
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from callfront.core.errors import InputError, quoted
from callfront.core.numbers import rational
from callfront.core.spelling import composed, plain_number

Floats = NDArray[np.float64]
Codes = NDArray[np.int32]
Indices = NDArray[np.int64]
Flags = NDArray[np.bool_]
Label = str | int | float | bool | None  # None is a missing value.

PASSES = ("1", "1.0", "true", "t", "yes", "y", "pass", "passed", "correct")
FAILS = ("0", "0.0", "false", "f", "no", "n", "fail", "failed", "incorrect")


class CellError(InputError):
    """An error in one cell. A file's reader catches it, to give the place by the file's own lines and headers."""

    def __init__(self, row: int, column: str, fault: str) -> None:
        super().__init__(f"row {row + 1}, column {quoted(column)}: {fault}")
        self.row, self.column, self.fault = int(row), column, fault


def as_array(given: Any, name: str) -> NDArray[Any]:
    """`given` as an array. Mixed cells stay objects, since NumPy would turn 1 into "1" beside a string."""
    if hasattr(given, "toarray"):
        return given.toarray()
    if np.ma.isMaskedArray(given):
        return np.array(given.tolist(), dtype=object)
    if hasattr(given, "__array__"):
        array = np.asarray(given)
    elif isinstance(given, Sequence) and not isinstance(given, str | bytes):
        try:
            array = np.array(given)
        except ValueError:
            odd = next((i for i, row in enumerate(given) if _length(row) != _length(given[0])), 0)
            raise CellError(odd, name, "the rows differ in length; give each as many entries") from None
        if array.dtype.kind in "US":
            array = np.array(given, dtype=object)
    else:
        array = np.array(None)
    if not array.ndim:
        raise InputError(f"{name} is {quoted(given)}; give a list or an array with a row for each world")
    return array


def as_column(given: Any, name: str) -> NDArray[Any]:
    array = as_array(given, name)
    if array.ndim != 1 and array.shape[1:] != (1,):
        raise InputError(f"{name} has the shape {array.shape}; give one value for each world")
    return array.reshape(-1)


def named_columns(given: Any, name: str) -> dict[Any, Any] | None:
    """The columns of a mapping or a data frame by name; None for anything else."""
    if not isinstance(given, Mapping) and not hasattr(given, "columns"):
        return None
    keys = list(given if isinstance(given, Mapping) else given.columns)
    return dict(zip(distinct_names(keys, name), (given[key] for key in keys), strict=True))


def columns_of(part: Any) -> list[Any]:
    """The pieces of an argument that have a row for each world. A lone series has one for each response."""
    if isinstance(part, Mapping):
        return list(part.values())
    return [part] if hasattr(part, "columns") else []


def shared_index(parts: list[Any], prior: Any) -> tuple[Label, ...] | None:
    """The row names that pandas objects or a mapped prior bring. Rows pair up by position, so these must agree."""
    indexes = [part.index.tolist() for part in parts if hasattr(part, "iloc")]
    if isinstance(prior, Mapping):
        indexes.append(list(prior))
    if any(index != indexes[0] for index in indexes):
        raise InputError("the arguments name their rows differently; put them in one order, with one index")
    if not indexes or indexes[0] == list(range(len(indexes[0]))):
        return None
    return tuple(map(label, indexes[0]))


def distinct_names(given: Any, name: str) -> tuple[Label, ...]:
    names = tuple(map(label, given))
    # Files and commands spell names as text, where 1 and "1" are the same, and so are two encodings of an accent.
    texts = [composed(str(item)) for item in names]
    if len(set(texts)) < len(names) or len(set(names)) < len(names):
        repeated = Counter(texts).most_common(1)[0][0]
        places = [str(i + 1) for i, text in enumerate(texts) if text == repeated][:2]
        raise InputError(f"{name} repeats the name {quoted(repeated)} (entries {' and '.join(places)}); rename one")
    return names


def label(value: Any) -> Label:
    """`value` in a type that JSON keeps. A whole float becomes an integer, as pandas turns 1 into 1.0 beside a NaN."""
    if type(value) in (str, int, bool):
        return value
    if isinstance(value, np.number | np.bool_ | np.str_):
        return label(value.item()) if not isinstance(value, np.floating) else label(float(value))
    if isinstance(value, float):
        if not math.isfinite(value):
            return None if math.isnan(value) else str(value)
        return int(value) if value.is_integer() else value
    return None if value is None or str(value) in ("<NA>", "NaT") else str(value)


def encoded(column: NDArray[Any]) -> tuple[tuple[Label, ...], Codes]:
    """The distinct labels of `column`, and each row's index among them. Numbers are sorted; text is not."""
    if column.dtype.kind in "biuf":
        values, codes = np.unique(column, return_inverse=True)
        return tuple(map(label, values.tolist())), codes.astype(np.int32)
    seen: dict[Label, int] = {}
    cells = column.tolist() if column.dtype.kind in "OU" else column
    places = [seen.setdefault(cell if type(cell) is str else label(cell), len(seen)) for cell in cells]
    return tuple(seen), np.array(places, dtype=np.int32)


def number(value: Label) -> float | None:
    """The finite number that `value` is or spells, if any. A fraction or a decimal comma will do."""
    if isinstance(value, str) and ("," in value or " " in value or not value.isascii()):
        value = plain_number(value)
    try:
        if isinstance(value, str) and "/" in value:
            return float(rational("", value))
        if value is None or (isinstance(value, str) and "_" in value):
            return None
        return float(value) if math.isfinite(float(value)) else None
    except (ValueError, OverflowError):
        return None


def converted(column: NDArray[Any], convert: Callable[[Label], float | None]) -> Floats:
    """`convert` on each distinct cell, with NaN where it gives None."""
    labels, codes = encoded(column)
    return np.array([convert(item) for item in labels], dtype=np.float64)[codes]


def non_negative(column: NDArray[Any], name: str, what: str) -> Floats:
    values = column.astype(np.float64) if column.dtype.kind in "biuf" else converted(column, number)
    if len(values) and not (values.min() >= 0 and values.max() < np.inf):
        row = int(np.argmin((values >= 0) & (values < np.inf)))
        raise CellError(row, name, f"the {what} is {spelt(column[row])}; give a number, 0 or more")
    return values


def outcome(cell: Label) -> float | None:
    """1 for a pass, 0 for a fail, and None for anything else."""
    word = str(cell).strip().lower()
    value = 1 if word in PASSES else 0 if word in FAILS else number(cell)
    return value if value in (0, 1) else None


def outcomes(column: NDArray[Any], name: str) -> Flags:
    """A column of passes and fails."""
    values = column if column.dtype.kind in "biuf" else converted(column, outcome)
    passed = values == 1
    known = passed | (values == 0)
    if not known.all():
        row = int(np.argmin(known))
        fault = f"the cell is {spelt(column[row])}, which is not pass or fail; write 1 or 0"
        raise CellError(row, name, fault)
    return passed


def spelt(cell: Any) -> str:
    """A cell as a message shows it."""
    return "missing" if label(cell) is None else quoted(cell)


def distinct_rows(matrix: NDArray[Any]) -> tuple[Indices, Indices]:
    """Group equal rows: the index of each group's first row, in the order of the rows' bytes, and each row's group."""
    keys = np.ascontiguousarray(matrix).view(f"V{matrix.itemsize * matrix.shape[1]}")[:, 0]
    return np.unique(keys, return_index=True, return_inverse=True)[1:]


def frozen(array: NDArray[Any]) -> NDArray[Any]:
    array.setflags(write=False)
    return array


def _length(row: Any) -> int | None:
    return len(row) if hasattr(row, "__len__") else None
