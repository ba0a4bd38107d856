"""The tables of several files as one, and names that tell the files apart."""

import os
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path
from typing import Any

from callfront.files.roles import folded
from callfront.files.table import Column, Origin, Table, refuse_if_large, require_memory


@dataclass(frozen=True)
class _Origins(Origin):
    """Names a row by its own file."""

    starts: tuple[int, ...] = ()
    parts: tuple[tuple[str, Origin], ...] = ()

    def row(self, row: int) -> str:
        part = bisect_right(self.starts, row) - 1
        name, origin = self.parts[part]
        return f"{origin.row(row - self.starts[part])} of {name}"


def stacked(names: Sequence[str], tables: Sequence[Table], constants: dict[str, list[str]]) -> Table:
    """The rows of all the tables. A column is empty where a table lacks it. `constants` has a cell for each table."""
    import polars as pl

    heights = [len(table[0].cells) for table in tables]
    starts = (0, *accumulate(heights))
    parts = tuple((name, table[0].origin) for name, table in zip(names, tables, strict=True))
    origin = _Origins(point_may_group=any(own.point_may_group for _, own in parts), starts=starts, parts=parts)
    found: dict[str, dict[int, Column]] = {}
    for at, table in enumerate(tables):
        for column in table:
            if found.setdefault(folded(column.name), {}).setdefault(at, column) is not column:
                raise column.header_fault(f"{names[at]} repeats the name {column.name!r}; rename or remove one")
    refuse_if_large(starts[-1], len(found))
    require_memory(starts[-1], len(found) + len(constants))
    empty = pl.Series(dtype=pl.String)
    whole: list[tuple[str, Any, bool]] = []
    for key, own in found.items():
        if key not in constants:
            cells = [own[at].cells if at in own else empty.clear(height) for at, height in enumerate(heights)]
            nested = any(column.nested for column in own.values())
            whole.append((next(iter(own.values())).name, pl.concat(cells, rechunk=True), nested))
    for name, values in constants.items():
        cells = [pl.repeat(value, height, eager=True) for value, height in zip(values, heights, strict=True)]
        whole.append((name, pl.concat(cells, rechunk=True), False))
    return [Column(name, cells, place, origin, nested) for place, (name, cells, nested) in enumerate(whole, 1)]


def differing_parts(paths: Sequence[Path]) -> list[str]:
    """Each path without the folders at its start and the names at its end that all share. One name at least stays.

    >>> differing_parts([Path("runs/small/log"), Path("runs/large/log")])
    ['small', 'large']
    """
    parts = [Path(os.path.abspath(path)).parts for path in paths]
    while min(map(len, parts)) > 1 and len({own[0] for own in parts}) == 1:
        parts = [own[1:] for own in parts]
    while min(map(len, parts)) > 1 and len({own[-1] for own in parts}) == 1:
        parts = [own[:-1] for own in parts]
    return ["/".join(own) for own in parts]
