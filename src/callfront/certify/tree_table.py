"""A task as the searches for trees read it: each row's rank at each source, and its gain from each choice of a leaf.

A row's *top* is its largest gain, and it *loses* the difference from that at its leaf. All numbers are integers from 0
up, and no sum exceeds that of the tops, which fits their type.
"""

from bisect import bisect_left
from typing import Any, NamedTuple

import numpy as np

from callfront.certify.findings import Findings
from callfront.certify.task import Task


class Ranks(NamedTuple):
    """A test cuts a source's ranks below `ordered` in two, and gives each higher rank a branch of its own.

    So a missing value has the rank `ordered`, and a categorical source has one ordered rank. Source 0 is constant.
    """

    ranks: Any  # Sources × rows.
    ordered: Any


class Table(NamedTuple):
    """Kernels take it as a plain tuple. Rows that no test tells apart are one row here."""

    ranks: Any
    ordered: Any
    tops: Any
    starts: Any  # At a leaf so many calls down, a row's entries are from `starts[calls, row]` to those of the next row.
    columns: Any  # An entry's choice of the leaf.
    gains: Any
    width: int  # The number of columns.


def ranks_of(task: Task, thresholds: dict[str, list[Any]], findings: Findings) -> Ranks:
    """A number's rank counts the `thresholds` below it. Noisy sources are left out."""
    ranks, ordered = [np.zeros(len(task.weights), np.int32)], [1]
    for name, source in findings.each(task.sources.items(), 1):
        if source.kind == "categorical":
            ranks.append(numbered(source.cells))
            ordered.append(1)
        elif source.kind == "numeric" and (cuts := sorted(thresholds.get(name, ()))):
            below = [len(cuts) + 1 if cell is None else bisect_left(cuts, cell) for cell in findings.each(source.cells)]
            present, places = np.unique(below, return_inverse=True)
            ranks.append(places.astype(np.int32))
            ordered.append(max(1, int((present <= len(cuts)).sum())))
    return Ranks(np.array(ranks), np.array(ordered))


def numbered(labels: list[Any]) -> Any:
    """A number for each label, in the order in which they first appear."""
    numbers: dict[Any, int] = {}
    return np.array([numbers.setdefault(label, len(numbers)) for label in labels], np.int32)


def atoms_of(ranks: Any, findings: Findings) -> tuple[Any, Any]:
    """An order of the rows in which those with equal ranks are neighbours, and where each such *atom* starts in it."""
    atoms = numbered([row.tobytes() for row in findings.each(ranks.T.copy())])
    order = np.argsort(atoms, kind="stable")
    return order, np.flatnonzero(np.diff(atoms[order], prepend=-1))


def table_of(ranks: Ranks, gains: Any, findings: Findings) -> tuple[Table, int]:
    """The table for `gains`, of levels × rows × columns; and the gain of a tree that loses nothing."""
    order, firsts = atoms_of(ranks.ranks, findings)
    gains = np.add.reduceat(gains[:, order], firsts, axis=1)
    findings.tick()
    sure = gains.min(axis=(0, 2))
    gains -= sure[:, None]
    tops = gains.max(axis=(0, 2))
    kept = np.flatnonzero(tops)
    gains, total = gains[:, kept], int(tops.sum())
    findings.tick()
    ends = np.append(0, np.count_nonzero(gains, axis=2)).cumsum()
    starts = ends[len(kept) * np.arange(len(gains))[:, None] + np.arange(len(kept) + 1)]
    entries, narrowest = np.flatnonzero(gains), np.int16 if total < 2**15 else np.int32 if total < 2**31 else np.int64
    table = Table(
        ranks.ranks[:, order[firsts[kept]]].copy(),
        ranks.ordered,
        tops[kept].astype(narrowest),
        starts.astype(np.uint32, order="C"),  # Unsigned indices spare kernels a test for negative ones.
        (entries % gains.shape[2]).astype(np.uint32),
        gains.ravel()[entries].astype(narrowest),
        gains.shape[2],
    )
    return table, total + int(sure.sum())


def leaf_loss(stop: Any, table: Any, rows: Any, level: int) -> Any:
    """The least loss of `rows` without a call."""
    _, _, tops, starts, columns, gains, width = table
    sums, top, level = np.zeros(width, np.int64), np.int64(0), min(level, len(starts) - 1)
    for row in rows:
        if stop[0]:
            break
        top += tops[row]
        for entry in range(starts[level, row], starts[level, row + 1]):
            sums[columns[entry]] += gains[entry]
    return top - sums.max()
