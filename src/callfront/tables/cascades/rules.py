"""Which cascades a search may choose from."""

import math
from dataclasses import dataclass

import numpy as np

from callfront.tables.cascades.cells import MOST_LINKS
from callfront.tables.cascades.draws import most_draws
from callfront.tables.cascades.multisets import count_multisets
from callfront.tables.columns import Indices
from callfront.tables.goals import tightest
from callfront.tables.sources import Numeric
from callfront.tables.task import Task

# The limits of a quick table on layers × cells, on cells, and on atoms × layers × cells.
_QUICK_ENTRIES, _QUICK_CELLS, _QUICK_PRODUCTS = 2**24, 2**16, 10**11
_MOST_CELLS = 2**19  # Of a table that has every threshold by default.
_FEWEST_THRESHOLDS = 3
_ENOUGH_THRESHOLDS = 12  # For each source, for a default cap of more than 2 calls to be worth while.


@dataclass(frozen=True, kw_only=True, eq=False)
class Rules:
    calls: int | None = None
    verifications: int = 0
    total: int | None = None
    draws: Indices  # How often each response may be drawn.
    least_leaf: int
    thresholds: int | None
    memory: int  # Bytes.
    timed: bool  # A time limit lifts the limit on counted work.

    @property
    def depth(self) -> int | None:
        """The most calls in a run; None if there is no cap."""
        return min((cap for cap in (self.calls, self.total) if cap is not None), default=None)

    @property
    def size(self) -> int:
        """The most draws in a run. The last is not verified."""
        return 1 + tightest(self.verifications, int(self.draws.sum()) - 1, self.total)


def quick_cells(layers: int, atoms: int, most: int = _QUICK_CELLS) -> int:
    """The most cells of a *quick* table, one that takes a few seconds. Defaults keep within that size."""
    return min(_QUICK_ENTRIES // layers, most, _QUICK_PRODUCTS // (layers * atoms))


def threshold_count(task: Task, rules: Rules, brief: bool = False) -> int | None:
    """By default every threshold if that table is in reach, and else as many as keep it quick.

    T tests make about (2T)^b / b! cells in b calls. A `brief` search always keeps to a quick table.
    """
    numeric, thresholds = sum(source.kind == "numeric" for source in task.sources), rules.thresholds
    if thresholds is None and numeric:
        if not brief and _every_threshold_fits(task, rules):
            return len(task)
        cells = _quick_cells_for(task, rules.draws, rules.size)
        depth = 2 if rules.depth is None else min(max(rules.depth, 1), 16)
        tests = int(min((cells * math.factorial(depth)) ** (1 / depth) / 2, _QUICK_ENTRIES / len(task)))
        thresholds = max(_FEWEST_THRESHOLDS, (tests - len(task.sources) + numeric) // numeric)
    return thresholds


def _every_threshold_fits(task: Task, rules: Rules) -> bool:
    """Whether the cells and links of every threshold are few enough. A cell is a set of rows, and also a box."""
    if rules.depth is None or rules.depth > 16 or len(task) * len(task.sources) > _QUICK_ENTRIES // 4:
        return False
    replies, boxes = 0, 1
    for source in task.sources:
        values = len(np.unique(source.values)) if isinstance(source, Numeric) else len(source.replies)
        replies += 2 * values if isinstance(source, Numeric) else values
        boxes = min(boxes * (values * (values + 1) // 2 if isinstance(source, Numeric) else values + 1), 2**64)
    levels = [min(math.comb(replies, depth), boxes) for depth in range(rules.depth + 1)]
    levels = [min(cells, 2 ** min(len(task), 64)) for cells in levels]
    cells = _quick_cells_for(task, rules.draws, rules.size, _MOST_CELLS)
    return (
        sum(levels) <= cells and sum(levels[:-1]) * replies <= MOST_LINKS and replies * len(task) <= 2 * _QUICK_ENTRIES
    )


def usual_calls(task: Task, verifications: int, most: int = 2) -> int:
    """The cap on calls where none is given and more would be free: up to `most` if that table is quick, else 1."""

    def quick(calls: int, thresholds: int) -> bool:
        replies = sum(2 * thresholds if isinstance(source, Numeric) else len(source.replies) for source in task.sources)
        return is_quick(task, replies, calls, verifications)

    deep = (calls for calls in range(most, 2, -1) if quick(calls, _ENOUGH_THRESHOLDS))
    return next(deep, 2 if quick(2, _FEWEST_THRESHOLDS) else 1)


def is_quick(task: Task, replies: int, calls: int, verifications: int) -> bool:
    """Whether the table is small for tests with so many `replies` in all."""
    cells = sum(math.comb(replies, depth) for depth in range(min(calls, 16) + 1))
    return cells <= _quick_cells_for(task, most_draws(task), verifications + 1)


def _quick_cells_for(task: Task, draws: Indices, size: int, most: int = _QUICK_CELLS) -> int:
    layers = sum(count_multisets(draws, min(size, 64), _QUICK_ENTRIES)[:-1]) * (1 + len(draws))
    return quick_cells(layers, len(task), most)
