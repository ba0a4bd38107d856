"""What each row gains from each choice that a leaf has, as a sparse table."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np

from callfront.core.bitsets import bitsets
from callfront.tables.columns import Flags, Floats, Indices
from callfront.tables.goals import SIZE_LIMIT
from callfront.tables.reduction import group_rows, undominated, word_keys
from callfront.tables.stopping import SetupStopped
from callfront.tables.thresholds.rows import SCALE, SortedRows

MOST_COLUMNS = 2**15
MOST_CELLS = 2**25  # Kinds of row × columns × the length of a list.
_MOST_ENTRIES = 2**27  # Of all rows, so that one scan takes well under a second.


@dataclass(frozen=True, eq=False)
class Gains:
    """The fields are those of a workspace, except that the last of `tables` and `lists` serves all deeper levels."""

    kinds: Any
    scales: Indices
    tables: list[int]
    starts: Indices
    columns: Any
    gains: Indices
    tops: Indices
    lists: list[Sequence[Sequence[int]]]  # For each level, the task's responses that each column stands for.
    entries: int  # About how many all rows have together, at one level.
    unordered: bool  # Whether a column is a set of responses, whose order is chosen at each leaf.

    def of_column(self, column: int) -> Indices:
        """Each row's gain from a column of the first level."""
        by_kind, (entries,) = np.zeros(len(self.starts), np.int64), np.nonzero(self.columns == column)
        by_kind[np.searchsorted(self.starts, entries, side="right") - 1] = self.gains[entries]
        return np.asarray(by_kind[self.kinds] * self.scales)

    def conflicts(self, atoms: Indices) -> int:
        """The gain that is lost however many calls are made, since the rows of an atom share a leaf."""
        rows = np.flatnonzero((np.bincount(atoms)[atoms] > 1) & (self.tops > 0))
        firsts, counts = self.starts[self.kinds[rows]], np.diff(self.starts)[self.kinds[rows]]
        if not len(rows) or counts.sum() > MOST_CELLS:
            return 0
        entries = np.repeat(firsts - np.cumsum(counts) + counts, counts) + np.arange(counts.sum())
        owners = np.repeat(rows, counts)
        keys, places = np.unique(atoms[owners] * MOST_COLUMNS + self.columns[entries], return_inverse=True)
        sums = np.zeros(len(keys), np.int64)
        np.add.at(sums, places, self.scales[owners] * self.gains[entries])
        best = np.maximum.reduceat(sums, np.flatnonzero(np.diff(keys // MOST_COLUMNS, prepend=-1)))
        return int(self.tops[rows].sum() - best.sum())


class Outcomes:
    """The `responses` that can matter to success, and the `kinds` of row, which accept the same ones."""

    def __init__(self, rows: SortedRows) -> None:
        task = rows.task
        self._rows, self.tops = rows, rows.weights * task.solvable
        self._accept: Flags | None = None
        if task.accept is None:
            answers = np.asarray(task.answers)
            present = np.bincount(answers, task.weights) > 0
            self.responses, kinds = np.flatnonzero(present), (np.cumsum(present) - 1).clip(min=0)[answers]
        else:
            live = self.tops > 0
            self.responses = undominated(task.accept[live], rows.meter) if live.any() else np.zeros(1, np.int64)
            accept = task.accept.take(self.responses, axis=1)
            first, kinds = group_rows(word_keys(bitsets(accept)), len(task), rows.meter)
            self._accept = accept[first]
        self.kinds = kinds.astype(np.int32)

    def gains(self, verifications: int | None, total: int | None) -> Gains:
        """A column for each list that the caps allow. Raises `SetupStopped` if they are too many."""
        longest = min([len(self.responses), *(cap + 1 for cap in (verifications, total) if cap is not None)])
        sizes = [longest] if total is None else [min(longest, total + 1 - level) for level in range(min(total, 64) + 1)]
        starts, columns, lists, tables, counts = [np.zeros(1, np.int64)], [], {}, {}, np.bincount(self.kinds)
        entries = 0
        for size in dict.fromkeys(sizes):
            kinds, covered, lists[size] = self._covered(size)
            widths = np.bincount(kinds, minlength=len(counts))
            tables[size], entries = sum(map(len, starts)) - 1, max(entries, int(widths[: len(counts)] @ counts))
            starts.append(starts[-1][-1] + np.cumsum(widths))
            columns.append(covered)
        if entries > _MOST_ENTRIES:
            raise SetupStopped(SIZE_LIMIT)
        joined = np.concatenate(columns).astype(np.int32)
        return Gains(
            kinds=self.kinds,
            scales=self._rows.weights,
            tables=[tables[size] for size in sizes],
            starts=np.concatenate(starts),
            columns=joined,
            gains=np.ones(len(joined), np.int64),
            tops=self.tops,
            lists=[lists[size] for size in sizes],
            entries=entries,
            unordered=True,
        )

    def _covered(self, size: int) -> tuple[Indices, Indices, list[list[int]]]:
        """Each pair of a kind and a list of `size` that solves it, and the lists."""
        count = len(self.responses)
        if size == 1 and self._accept is None and count <= MOST_COLUMNS:
            return np.arange(count), np.arange(count), self.responses[:, None].tolist()
        columns = math.comb(count, size)
        cells = columns * size * (count if self._accept is None else len(self._accept))
        if columns > MOST_COLUMNS or cells > 4 * MOST_CELLS:
            raise SetupStopped(SIZE_LIMIT)
        self._rows.meter.step(cells)
        accept = np.eye(count, dtype=bool) if self._accept is None else self._accept
        members = np.array(list(combinations(range(count), size)))
        covered = np.zeros((len(accept), columns), dtype=bool)
        for member in members.T:
            covered |= accept.take(member, axis=1)
        kinds, solving = np.nonzero(covered)
        return kinds, solving, self.responses[members].tolist()


def gains_from(losses: Floats, lists: Sequence[Sequence[int]]) -> tuple[Gains, float]:
    """The gains for any table of rows × ordered `lists`, which holds what each row loses; and the loss of a unit."""
    gains = losses.max(axis=1, keepdims=True) - losses
    unit = float(gains.max(axis=1).sum()) / SCALE or 1.0
    whole = np.rint(gains / unit).astype(np.int64)
    rows, columns = np.nonzero(whole)
    return Gains(
        kinds=np.arange(len(whole), dtype=np.int32),
        scales=np.ones(len(whole), np.int64),
        tables=[0],
        starts=np.append(0, np.cumsum(np.count_nonzero(whole, axis=1))),
        columns=columns.astype(np.int32),
        gains=whole[rows, columns],
        tops=whole.max(axis=1),
        lists=[lists],
        entries=len(rows),
        unordered=False,
    ), unit
