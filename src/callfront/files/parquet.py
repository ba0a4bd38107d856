"""Tables in Parquet files."""

import io
from collections.abc import Iterator
from typing import Any

from callfront.core.errors import InputError
from callfront.files.table import Origin, Table, as_text, refuse_if_large, table_of, trimmed

_INDEX = "__index_level_0__"  # What pandas calls an index that has no name.


def is_parquet(content: bytes) -> bool:
    return content.startswith((b"PAR1\x15", b"PAR1\x19", b"PAR1\x26")) or content[:4] == content[-4:] == b"PAR1"


def read_parquet(content: bytes) -> Table:
    """A struct's fields go by dotted names such as `doc.level`."""
    import polars as pl

    try:
        scan = pl.scan_parquet(io.BytesIO(content))
        schema = scan.collect_schema()
        leaves = [
            leaf
            for at, (name, kind) in sorted(enumerate(schema.items()), key=lambda item: item[1][0] != _INDEX)
            for leaf in _leaves("" if name == _INDEX else name, kind, pl.nth(at))
        ]
        height = scan.select(pl.len()).collect().item()
        refuse_if_large(height, len(leaves))
        wanted = {str(at): cells for at, (_, cells) in enumerate(leaves) if cells is not None}
        typed = scan.select(**wanted).collect()
        blank = pl.Series(dtype=pl.String).clear(typed.height)
        cells = pl.DataFrame({at: as_text(typed[at]) if at in wanted else blank for at in map(str, range(len(leaves)))})
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError):
        raise InputError("the Parquet file is damaged or cut short; write or copy it again") from None
    if not wanted:
        raise InputError("no column holds plain values; give each a column of its own, and no lists")
    nested = (at for at, (_, cells) in enumerate(leaves) if cells is None)
    return table_of([name for name, _ in leaves], trimmed(cells), Origin(), nested)


def _leaves(name: str, kind: Any, cells: Any) -> Iterator[tuple[str, Any]]:
    """The plain columns within one, as expressions; None for a list or the like."""
    import polars as pl

    if kind == pl.Struct:
        for at, field in enumerate(kind.fields):
            yield from _leaves(f"{name}.{field.name}", field.dtype, cells.struct[at])
    elif kind == pl.Duration:
        yield name, cells.dt.total_nanoseconds() / 1e9
    else:
        yield name, None if kind.is_nested() or kind == pl.Binary else cells
