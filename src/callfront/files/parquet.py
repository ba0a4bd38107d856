"""Tables in Parquet files.

Polars allocates whatever a page's header declares, and may abort on a damaged file. The footer bounds none of those
sizes, so the file is unpacked by this module run as a process of its own, with a cap on its memory.
"""

import io
import json
import os
import re
import subprocess
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from callfront.core.errors import InputError
from callfront.files.table import Origin, Table, as_text, refuse_if_large, table_of, trimmed

_INDEX = "__index_level_0__"  # What pandas calls an index that has no name.
_SPARE, _PER_CELL, _PER_BYTE, _MOST_UNPACKED = 2**29, 128, 2000, 2**33  # Bytes of memory.
_REFUSED = 20  # The exit status with which the process gives a message in place of a table.


def is_parquet(content: bytes) -> bool:
    return content.startswith((b"PAR1\x15", b"PAR1\x19", b"PAR1\x26")) or content[:4] == content[-4:] == b"PAR1"


def read_parquet(content: bytes) -> Table:
    """A struct's fields go by dotted names such as `doc.level`."""
    import polars as pl

    settings = {"PYTHONPATH": os.pathsep.join(sys.path), "POLARS_MAX_THREADS": str(min(pl.thread_pool_size(), 4))}
    line = [sys.executable, "-P", "-m", __name__]
    done = subprocess.run(line, input=content, capture_output=True, env=os.environ | settings, check=False)
    if done.returncode == _REFUSED:
        raise InputError(done.stdout.decode())
    if done.returncode:
        raise InputError("the Parquet file is damaged, cut short or too large unpacked; write or copy it again")
    cells = pl.read_ipc_stream(done.stdout)
    _, names, nested = zip(*map(json.loads, cells.columns), strict=True)
    cells.columns = list(map(str, range(cells.width)))
    return table_of(names, trimmed(cells), Origin(), (at for at, unusable in enumerate(nested) if unusable))


def _unpacked(content: bytes, allow: Callable[[int], None]) -> Any:
    """The cells as text. A column's name is JSON: its place, its true name, and whether it is nested."""
    import polars as pl

    room = _SPARE + min(_PER_BYTE * len(content), _MOST_UNPACKED)
    allow(room)
    scan = pl.scan_parquet(io.BytesIO(content))
    leaves = [
        leaf
        for at, (name, kind) in sorted(enumerate(scan.collect_schema().items()), key=lambda item: item[1][0] != _INDEX)
        for leaf in _leaves("" if name == _INDEX else name, kind, pl.nth(at))
    ]
    height = scan.select(pl.len()).collect().item()
    refuse_if_large(height, len(leaves))
    allow(room + _PER_CELL * height * len(leaves))
    named = {json.dumps([at, name, cells is None]): cells for at, (name, cells) in enumerate(leaves)}
    wanted = {name: cells for name, cells in named.items() if cells is not None}
    if not wanted:
        raise InputError("no column holds plain values; give each a column of its own, and no lists")
    typed = scan.select(**wanted).collect()
    blank = pl.Series(dtype=pl.String).clear(typed.height)
    return pl.DataFrame({name: as_text(typed[name]) if name in wanted else blank for name in named})


def _memory_cap() -> Callable[[int], None]:
    """A function that allows this process so many bytes beyond those that it holds now."""
    if sys.platform != "linux":  # Other systems do not hold a process to the cap.
        return lambda _: None
    import resource

    import polars as pl

    pl.select(pl.lit(0))  # Its threads start before their stacks could count against the cap.
    held = 1024 * int(re.findall(r"VmData:\s*(\d+)", Path("/proc/self/status").read_text())[0])
    hard = resource.getrlimit(resource.RLIMIT_DATA)[1]
    most = sys.maxsize if hard == resource.RLIM_INFINITY else hard
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    return lambda size: resource.setrlimit(resource.RLIMIT_DATA, (min(held + size, most), hard))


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


if __name__ == "__main__":
    try:
        _unpacked(sys.stdin.buffer.read(), _memory_cap()).write_ipc_stream(sys.stdout.buffer, compression="lz4")
    except InputError as error:
        sys.stdout.buffer.write(str(error).encode())
        sys.exit(_REFUSED)
