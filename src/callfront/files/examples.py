"""Labelled examples, from arrays and from tables."""

import io
import re
from collections.abc import Callable, Iterable
from itertools import islice
from pathlib import Path
from typing import Any, BinaryIO, TextIO

import numpy as np

from callfront.banks.learning.examples import Examples
from callfront.core import memory
from callfront.core.documents import PathLike
from callfront.core.errors import InputError, place, quoted
from callfront.core.fields import Array
from callfront.core.spelling import composed
from callfront.files import forms
from callfront.files.delimited import find_header, read_cells
from callfront.files.forking import uses_polars
from callfront.files.table import MOST_TITLE_LINES
from callfront.files.text import GZIP, STANDARD_INPUT, read_bytes, suffix_of
from callfront.policies.likelihood import MOST_REPEATS
from callfront.tables.columns import FAILS, PASSES, CellError, as_array, named_columns, outcomes, spelt

MOST_COLUMNS = 8192
_COLUMNS = "target:NAME, source:NAME or example"
_ROLE = re.compile(r"(example)|(target|source)\s*:\s*(.+)", re.IGNORECASE | re.DOTALL)
_JSON = re.compile(rb"[\s\xef\xbb\xbf]*[\[{]")
_BINARY_STARTS = (GZIP, b"PK", b"PAR1", b"\xd0\xcf")  # Of gzip, ZIP (as in .xlsx), Parquet and .xls files.
_BATCH = 2**21  # Characters read at once.


def examples_from(targets: Any, labels: Any) -> Examples:
    """Check m × k targets and m × J or m × J × r labels. A mapping or a data frame names its columns."""
    (target_bits, _), (label_bits, names) = _bits(targets, "targets", 2), _bits(labels, "labels", 3)
    if len(target_bits) != len(label_bits):
        raise InputError(
            f"targets has {len(target_bits)} rows but labels has {len(label_bits)}; give both a row for each example"
        )
    repeats = label_bits.shape[2] if label_bits.ndim == 3 else 1
    _refuse_if_wide(target_bits.shape[1] + label_bits.shape[1], repeats)
    ones = label_bits if label_bits.ndim == 2 else label_bits.sum(axis=2, dtype=np.uint8)
    return Examples(target_bits, ones, repeats, names)


def read_examples(path: PathLike, stop: Callable[[], bool] = lambda: False) -> Examples:
    """The examples in a table. A source that was measured r times has r columns of the same name.

    Once `stop` says so, the rest of a long table is left unread, and the examples are not `complete`.
    """
    with place(path):
        try:
            with io.TextIOWrapper(_as_csv(Path(path)), "utf-8-sig") as stream:
                return _read(stream, stop)
        except OSError as error:
            raise InputError(f"{error.strerror}; check the path") from None
        except UnicodeDecodeError:
            raise InputError("the file is not UTF-8 text; save it as UTF-8") from None


def _as_csv(path: Path) -> BinaryIO:
    """A plain file is read from the disk in batches, so that its size has no limit."""
    suffix = suffix_of(path)
    if path != STANDARD_INPUT and path.is_file():
        with path.open("rb") as stream:
            start = stream.read(4096)
        if not start.startswith(_BINARY_STARTS) and not _JSON.match(start):
            return path.open("rb")
    content = read_bytes(path)
    return io.BytesIO(_converted(content, suffix))


@uses_polars
def _converted(content: bytes, suffix: str) -> bytes:
    """A table of any format as CSV."""
    if forms.is_workbook(content, suffix):
        return forms.sheet_as_csv(content, None, _ROLE.fullmatch)
    if forms.is_parquet(content) or forms.holds_records(content, suffix):
        return forms.as_csv(forms.read_table(content, suffix, _ROLE.fullmatch), header=True)
    return content


@uses_polars
def _titles(header: str, separator: str, above: int) -> tuple[str | None, ...]:
    return read_cells(header.encode(), separator, above)[0].row(0)


def _bits(given: Any, name: str, most_axes: int) -> tuple[Array, tuple[str, ...] | None]:
    columns = named_columns(given, name)
    names = None if columns is None else tuple(map(str, columns))
    try:
        array = _array(given, name) if columns is None else _stacked(columns, name)
        if not len(array):
            raise InputError(f"{name} has no rows; give at least one example")
        array = array[:, None] if array.ndim == 1 else array
        if array.ndim > most_axes or not array.size:
            raise InputError(f"{name} has the shape {array.shape}; give a row of bits for each example")
        if array.dtype.kind in "biu" and array.min() >= 0 and array.max() <= 1:
            return array.astype(np.uint8, copy=False), names
        bits = np.empty(array.shape, np.uint8)
        for index in np.ndindex(array.shape[1:]):
            column = (slice(None), *index)
            try:
                bits[column] = outcomes(array[column], name)
            except CellError as error:
                where = f"column {index[0] + 1 if names is None else quoted(names[index[0]])}"
                where += "".join(f", measurement {repeat + 1}" for repeat in index[1:])
                raise InputError(f"{name} row {error.row + 1}, {where}: {_fault(array[column][error.row])}") from None
        return bits, names
    except CellError as error:
        raise InputError(f"{name} row {error.row + 1}: {error.fault}") from None


def _array(given: Any, name: str) -> Array:
    if isinstance(given, list | tuple):
        given = [list(row.replace(" ", "")) if isinstance(row, str) else row for row in given]
    elif isinstance(given, str | bytes) or not hasattr(given, "__len__") or getattr(given, "ndim", 1) == 0:
        raise InputError(f"{name} is {quoted(given)}; give a list or an array with a row for each example")
    return as_array(given, name)


def _stacked(columns: dict[Any, Any], name: str) -> Array:
    arrays = {key: _array(column, f"{name} column {quoted(key)}") for key, column in columns.items()}
    if not arrays:
        raise InputError(f"{name} has no columns; give at least one")
    first, shape = next((key, array.shape) for key, array in arrays.items())
    for key, array in arrays.items():
        if array.shape != shape:
            raise InputError(
                f"{name} column {quoted(key)} has the shape {array.shape} but {quoted(first)} has {shape}; "
                "give each a label for every example"
            )
    return np.stack(list(arrays.values()), axis=1)


def _fault(cell: Any) -> str:
    return f"the cell is {spelt(cell)}; write 0 or 1"


def _refuse_if_wide(columns: int, repeats: int) -> None:
    if columns > MOST_COLUMNS:
        raise InputError(f"there are {columns:,} target bits and sources; give at most {MOST_COLUMNS:,}")
    if repeats > MOST_REPEATS:
        raise InputError(f"each label is measured {repeats} times; give at most {MOST_REPEATS} measurements")


def _read(stream: TextIO, stop: Callable[[], bool]) -> Examples:
    start = list(islice(stream, MOST_TITLE_LINES))
    found = find_header("".join(start).encode(), _ROLE.fullmatch)
    if not found.known:
        raise InputError(f"no line is a header of labelled examples; give a table with the columns {_COLUMNS}")
    above, separator = found.above, found.separator
    line, header, text = above + 1, start[above].rstrip("\n") + "\n", "".join(start[above + 1 :]) or stream.readline()
    titles = _titles(header, separator, line - 1)
    targets, sources = _roles(titles, line)
    used = np.array([*targets, *(column for columns in sources.values() for column in columns)])
    k, repeats = len(targets), (len(used) - len(targets)) // len(sources)
    _refuse_if_wide(k + len(sources), repeats)
    rows = bytearray()  # It grows in place, where joining arrays would hold the examples twice.
    while text and not (rows and stop()):
        # Growing may copy the rows, and the learner may make a copy of its own.
        memory.require(2 * len(rows), "the table of examples", "give fewer rows")
        plain = None if None in titles else _plain_bits(text, separator, len(titles))
        bits = _spelt_bits(header + text, separator, line - 1, titles, used) if plain is None else plain[:, used]
        ones = bits[:, k:].reshape(len(bits), len(sources), repeats).sum(axis=2, dtype=np.uint8)
        rows += np.concatenate((bits[:, :k], ones), axis=1).tobytes()
        line, text = line + text.count("\n"), stream.read(_BATCH) + stream.readline()
    if not rows:
        raise InputError("the table has a header and no examples; add a row for each")
    table = np.frombuffer(rows, np.uint8).reshape(-1, k + len(sources))
    return Examples(table[:, :k], table[:, k:], repeats, tuple(sources), complete=not text)


def _roles(titles: Iterable[str | None], line: int) -> tuple[list[int], dict[str, list[int]]]:
    """The target's columns, and each source's. An unknown column is refused, never skipped."""
    roles: dict[str, dict[str, list[int]]] = {"target": {}, "source": {}}
    for column, title in enumerate(titles):
        match = _ROLE.fullmatch(title or "example")
        where = f"line {line}, column {column + 1}"
        if match is None:
            raise InputError(f"{where}: the column {quoted(title)} is unknown; name it {_COLUMNS}, or remove it")
        if match[2] is not None:
            columns = roles[match[2].lower()].setdefault(composed(match[3]), [])
            if columns and match[2].lower() == "target":
                raise InputError(f"{where}: the name {quoted(title)} is repeated; rename or remove one")
            columns.append(column)
    for role, named in roles.items():
        if not named:
            raise InputError(f"line {line}: the header has no {role}; add columns {role}:NAME")
    sources = roles["source"]
    fewest, most = (pick(sources, key=lambda name: len(sources[name])) for pick in (min, max))
    if len(sources[fewest]) < len(sources[most]):
        raise InputError(
            f"line {line}: source {quoted(most)} has {len(sources[most])} columns but {quoted(fewest)} has "
            f"{len(sources[fewest])}; give every source one column for each measurement"
        )
    return [column for (column,) in roles["target"].values()], sources


def _plain_bits(text: str, separator: str, width: int) -> Array | None:
    """Rows of nothing but 0s, 1s and separators, which is how large files come, in one pass."""
    codes = np.frombuffer(text.encode(), np.uint8)
    if len(codes) % (2 * width):
        return None
    codes = codes.reshape(-1, 2 * width)
    bits, marks = codes[:, ::2] - ord("0"), np.frombuffer(f"{separator * (width - 1)}\n".encode(), np.uint8)
    return bits if bits.max() <= 1 and (codes[:, 1::2] == marks).all() else None


@uses_polars
def _spelt_bits(text: str, separator: str, above: int, titles: tuple[str | None, ...], used: Array) -> Array:
    """The `used` columns of rows in any other spelling, such as true, pass or 1.0. `text` starts with the header."""
    import polars as pl

    cells, lines = read_cells(text.encode(), separator, above)
    cells, lines = cells[1:], lines[1:]
    words = pl.concat(cells.get_columns()).str.to_lowercase().str.replace(r"^([01])(?:[.,]0*)?(?:e[+-]?0+)?$", "${1}")
    ones, zeros, empty = (
        flags.fill_null(False).to_numpy().reshape(len(titles), len(cells)).T
        for flags in (words.is_in(PASSES), words.is_in(FAILS), words.is_null())
    )
    wrong = ~empty & np.array([title is None for title in titles])
    wrong[:, 0] &= not cells[:, 0].is_unique().all()  # A data frame's index has no name.
    wrong[:, used] = ~(ones | zeros)[:, used]
    if wrong.any():
        row, column = np.argwhere(wrong)[0].tolist()
        if titles[column] is None:
            raise InputError(f"line {lines[row]}, column {column + 1}: the column has no name; name it {_COLUMNS}")
        raise InputError(f"line {lines[row]}, column {quoted(titles[column])}: {_fault(cells[row, column])}")
    return ones[:, used].astype(np.uint8)
