"""Tables whose columns have types: the data frames of Polars and pandas, and Parquet files."""

import datetime
from collections.abc import Iterator
from typing import Any

from callfront.core.errors import InputError
from callfront.files.table import Known, Origin, Table, as_text, refuse_if_large, require_memory, table_of, trimmed

_INDEX = "__index_level_0__"  # What pandas calls an index that has no name, when it writes Parquet.


def is_frame(given: Any) -> bool:
    return hasattr(given, "columns") and (hasattr(given, "iloc") or hasattr(given, "get_columns"))


def read_frame(frame: Any, known: Known) -> Table:
    """The columns of a data frame. `known` picks the level of a pandas header that has several."""
    refuse_if_large(*frame.shape)
    require_memory(*frame.shape)
    if not hasattr(frame, "iloc"):
        return _table([field for column in frame.get_columns() for field in _fields(column.name, column)])
    levels = [list(map(str, frame.columns.get_level_values(level))) for level in range(frame.columns.nlevels)]
    names = max(reversed(levels), key=lambda level: sum(bool(known(name)) for name in level))
    columns = [
        ("" if name is None else str(name), frame.index.get_level_values(level))
        for level, name in enumerate(frame.index.names)
    ]
    columns += [(name, column) for name, (_, column) in zip(names, frame.items(), strict=True)]
    return _table([(name, _pandas_text(column)) for name, column in columns])


def is_parquet(content: bytes) -> bool:
    return content.startswith((b"PAR1\x15", b"PAR1\x19", b"PAR1\x26")) or content[:4] == content[-4:] == b"PAR1"


def read_parquet(content: bytes) -> Table:
    """Arrow decodes the file, since it raises an error on damage where Polars panics or aborts the process."""
    import polars as pl
    import pyarrow as pa
    import pyarrow.parquet as pq

    # Arrow's default allocator reserves 1 GB of address space, which the search may need.
    usual_pool = pa.default_memory_pool()
    pa.set_memory_pool(pa.system_memory_pool())
    try:
        file = pq.ParquetFile(pa.BufferReader(content), pre_buffer=False, page_checksum_verification=True)
        footer = file.metadata
        refuse_if_large(footer.num_rows, footer.num_columns)
        size = sum(footer.row_group(group).total_byte_size for group in range(footer.num_row_groups))
        require_memory(footer.num_rows, footer.num_columns, size)
        decoded = file.read(use_threads=False)
        decoded.validate(full=True)
        require_memory(footer.num_rows, footer.num_columns, decoded.nbytes)  # Repeated text is stored only once.
        while any(pa.types.is_struct(field.type) for field in decoded.schema):
            decoded = decoded.flatten()  # A struct's fields get dotted names such as `doc.level`.
        fields: list[tuple[str, Any]] = []
        for name, cells in sorted(zip(decoded.column_names, decoded, strict=True), key=lambda pair: pair[0] != _INDEX):
            if pa.types.is_nested(cells.type):
                fields.append((name, None))
            else:
                fields += _fields("" if name == _INDEX else name, pl.Series(cells))
    except (InputError, MemoryError):
        raise
    except (pa.ArrowException, pl.exceptions.PolarsError, OSError, ValueError):
        raise InputError("the Parquet file is damaged or cut short; write or copy it again") from None
    finally:
        pa.set_memory_pool(usual_pool)
    return _table(fields)


def _fields(name: str, cells: Any) -> Iterator[tuple[str, Any]]:
    """A Polars series as text, or a struct's fields under dotted names. None stands for a column of lists or bytes."""
    import polars as pl

    if cells.dtype == pl.Struct:
        for field in cells.struct.fields:
            yield from _fields(f"{name}.{field}", cells.struct.field(field))
    elif cells.dtype == pl.Duration:
        per_second = {"ms": 1e3, "us": 1e6, "ns": 1e9}[cells.dtype.time_unit]
        yield name, as_text(cells.to_physical() / per_second)
    elif cells.dtype.is_nested() or cells.dtype in (pl.Binary, pl.Object):
        yield name, None
    else:
        yield name, as_text(cells)


def _pandas_text(column: Any) -> Any:
    """A pandas column or index as a Polars series of text; None if it holds lists or the like."""
    import numpy as np
    import polars as pl

    if isinstance(column.dtype, np.dtype) and (column.dtype.kind in "iu" or column.dtype in (np.float32, np.float64)):
        return as_text(pl.Series(column.to_numpy()))
    try:
        codes, values = column.factorize()  # A missing value gets the code -1.
    except (TypeError, NotImplementedError):
        return None
    texts = [_text(value) for value in (values.astype(str) if column.dtype.kind == "M" else values).tolist()]
    return pl.Series([*texts, None], dtype=pl.String).gather(codes % (len(texts) + 1))


def _text(value: Any) -> str:
    if isinstance(value, datetime.timedelta):
        value = value / datetime.timedelta(seconds=1)
    if isinstance(value, float):
        return str(value).removesuffix(".0")
    return str(value).encode(errors="backslashreplace").decode()  # Polars takes no half of a surrogate pair.


def _table(fields: list[tuple[str, Any]]) -> Table:
    import polars as pl

    heights = [len(cells) for _, cells in fields if cells is not None]
    if not heights:
        raise InputError("no column holds plain values; give each a column of its own, and no lists")
    blank = pl.Series(dtype=pl.String).clear(heights[0])
    frame = pl.DataFrame({str(at): blank if cells is None else cells for at, (_, cells) in enumerate(fields)})
    nested = (at for at, (_, cells) in enumerate(fields) if cells is None)
    return table_of([name for name, _ in fields], trimmed(frame), Origin(), nested)
