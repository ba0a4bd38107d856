"""Tables as JSON objects, one for each row: JSON Lines, or a list."""

import io
import json
import re
from collections.abc import Iterable, Iterator
from itertools import chain
from types import NoneType
from typing import Any

from callfront.core.errors import InputError, quoted
from callfront.core.results import Json
from callfront.files.table import Origin, Table, as_text, refuse_if_large, require_memory, table_of, trimmed
from callfront.files.text import parse_json

DEEPEST, MOST_INNER_KEYS = 4, 1000  # An object that is deeper, or has more keys, stays one cell.
_BATCH = 2**20  # Bytes parsed at once.
_LINES = re.compile(rb"(?:\xef\xbb\xbf)?\s*+\{[^\r\n]*\}[ \t]*+[\r\n]\s*+\{")
_LIST = re.compile(rb'(?:\xef\xbb\xbf)?\s*+\[\s*+\{\s*+"')


def holds_records(content: bytes, suffix: str) -> bool:
    return suffix in (".jsonl", ".ndjson") or bool(_LINES.match(content) or _LIST.match(content))


def read_records(content: bytes) -> Table:
    """An object's keys are columns, and those of an inner object go by dotted names such as `doc.level`."""
    if _LIST.match(content):
        return table_of_objects(list(objects_in(content)))
    lines: list[int] = []
    return _table(_batches(content, lines), lines)


def objects_in(content: bytes) -> Iterator[Json]:
    if not _LIST.match(content):
        yield from chain.from_iterable(_batches(content, []))
        return
    for number, row in enumerate(parse_json(content), 1):
        _require_object(f"entry {number}", row)
        yield row


def table_of_objects(rows: list[Json]) -> Table:
    return _table((rows[start : start + 4096] for start in range(0, len(rows), 4096)), None)


def _batches(content: bytes, numbers: list[int]) -> Iterator[list[Json]]:
    """The objects of a JSON Lines file. Each one's line is appended to `numbers`."""
    stream, done = io.TextIOWrapper(io.BytesIO(content), "utf-8-sig"), 0
    try:
        while lines := stream.readlines(_BATCH):
            filled = {number: line for number, line in enumerate(lines, done + 1) if not line.isspace()}
            try:  # Parsing a batch at once is faster. If that fails, parsing each line finds the bad one.
                rows = json.loads(f"[{','.join(filled.values())}]")
            except (ValueError, RecursionError):
                rows = []
            if len(rows) != len(filled) or set(map(type, rows)) - {dict}:
                rows = [_object(number, line) for number, line in filled.items()]
            done += len(lines)
            numbers += filled
            yield rows
    except UnicodeDecodeError:
        raise InputError("the file is not UTF-8 text; save it as UTF-8") from None


def _object(number: int, line: str) -> Json:
    try:
        row = parse_json(line.rstrip().encode())
    except InputError as error:
        if (fault := str(error)).startswith("line 1,"):  # The parser saw only this line.
            raise InputError(fault.replace("line 1", f"line {number}", 1)) from None
        raise InputError(f"line {number}: {fault}") from None
    _require_object(f"line {number}", row)
    return row


def _require_object(where: str, row: Any) -> None:
    if not isinstance(row, dict):
        raise InputError(f'{where} is {quoted(row)}; give an object for each row, such as {{"case": 1, "outcome": 0}}')


def _table(batches: Iterable[list[Json]], lines: list[int] | None) -> Table:
    import numpy as np
    import polars as pl

    parts: dict[str, list[tuple[int, Any]]] = {}  # Each column's cells in each batch, with the batch's first row.
    nested: set[str] = set()
    inner: dict[str, set[str]] = {}  # The keys seen in each inner object.
    height = text_size = 0
    for rows in batches:
        for name, values, types in _flattened(rows, "", inner, 1):
            chunks = parts.setdefault(name, [])
            refuse_if_large(height + len(rows), len(parts))
            if chunks and chunks[-1][0] == height:
                raise InputError(f"{quoted(name)} is both a key and the path to an inner one; rename one")
            if types & {list, dict}:
                nested.add(name)
            else:
                chunks.append((height, _text(values, types)))
                text_size += chunks[-1][1].estimated_size()
        height += len(rows)
        refuse_if_large(height, len(parts))
        require_memory(height, len(parts), text_size)
    crowded = tuple(prefix for prefix, keys in inner.items() if len(keys) > MOST_INNER_KEYS)
    names = [name for name in parts if not name.startswith(crowded)]
    if not names:
        raise InputError("no row has a key; give an object for each row")
    frame = pl.DataFrame({str(at): _joined(parts.pop(name), height) for at, name in enumerate(names)})
    origin = Origin(None if lines is None else np.array(lines))
    unusable = (at for at, name in enumerate(names) if name in nested)
    return table_of(names, trimmed(frame), origin, unusable)


def _flattened(
    rows: list[Json], prefix: str, inner: dict[str, set[str]], depth: int
) -> Iterator[tuple[str, list[Any], set[type]]]:
    """Each column of these objects: its dotted name, its values, and the types among them."""
    keys = dict.fromkeys(chain.from_iterable(rows))
    if prefix:
        seen = inner.setdefault(prefix, set())
        if len(seen) <= MOST_INNER_KEYS:
            seen.update(keys)
        if len(seen) > MOST_INNER_KEYS:
            yield prefix[:-1], rows, {dict}
            return
    refuse_if_large(len(rows), len(keys))
    for key in keys:
        values = [row.get(key) for row in rows]
        types = set(map(type, values)) - {NoneType}
        if dict in types and depth < DEEPEST:
            objects = [value if type(value) is dict else {} for value in values]
            yield from _flattened(objects, f"{prefix}{key}.", inner, depth + 1)
            if types == {dict}:
                continue
        yield _json_text(prefix + key) or "", values, types


def _text(values: list[Any], types: set[type]) -> Any:
    """JSON's strings, numbers and booleans as a series of text."""
    import polars as pl

    try:
        if types <= {str}:
            return pl.Series(values, dtype=pl.String)
        if len(types) == 1:
            return as_text(pl.Series(values, dtype={int: pl.Int64, float: pl.Float64, bool: pl.Boolean}[types.pop()]))
    except (OverflowError, TypeError, UnicodeError):  # A long integer, or half of a surrogate pair.
        pass
    # Floats are spelt as in a column of nothing else, so that a label does not depend on its neighbours.
    floats = as_text(pl.Series([value if type(value) is float else None for value in values], dtype=pl.Float64))
    return floats.fill_null(pl.Series([_json_text(value) for value in values], dtype=pl.String))


def _json_text(value: Any) -> str | None:
    if type(value) is str:
        return value.encode(errors="backslashreplace").decode()
    return None if value is None or type(value) is float else str(value).lower()


def _joined(chunks: list[tuple[int, Any]], height: int) -> Any:
    """A whole column, empty where no row of a batch had its key."""
    import polars as pl

    empty, pieces, done = pl.Series(dtype=pl.String), [], 0
    for start, cells in [*chunks, (height, empty)]:
        pieces += [empty.clear(start - done), cells]
        done = start + len(cells)
    return pl.concat(pieces, rechunk=True)
