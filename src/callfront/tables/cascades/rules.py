"""Which cascades a search may choose from."""

import math
from dataclasses import dataclass

from callfront.tables.cascades.draws import most_draws
from callfront.tables.cascades.multisets import count_multisets
from callfront.tables.columns import Indices
from callfront.tables.goals import tightest
from callfront.tables.sources import Numeric
from callfront.tables.task import Task

_QUICK_ENTRIES, _QUICK_CELLS, _QUICK_PRODUCTS = 2**24, 2**16, 10**11
_FEWEST_THRESHOLDS = 3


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


def quick_cells(layers: int, atoms: int) -> int:
    """The most cells of a *quick* table, one that takes a few seconds. Defaults keep within that size."""
    return min(_QUICK_ENTRIES // layers, _QUICK_CELLS, _QUICK_PRODUCTS // (layers * atoms))


def threshold_count(task: Task, rules: Rules) -> int | None:
    """By default, as many thresholds as keep the table quick: T tests make about (2T)^b / b! cells in b calls."""
    numeric, thresholds = sum(source.kind == "numeric" for source in task.sources), rules.thresholds
    if thresholds is None and numeric:
        cells = _quick_cells_for(task, rules.draws, rules.size)
        depth = 2 if rules.depth is None else min(max(rules.depth, 1), 16)
        tests = int(min((cells * math.factorial(depth)) ** (1 / depth) / 2, _QUICK_ENTRIES / len(task)))
        thresholds = max(_FEWEST_THRESHOLDS, (tests - len(task.sources) + numeric) // numeric)
    return thresholds


def usual_calls(task: Task, verifications: int) -> int:
    """The cap on free calls where none is given: 2 if that table is quick, else 1."""
    replies = sum(
        2 * _FEWEST_THRESHOLDS if isinstance(source, Numeric) else len(source.replies) for source in task.sources
    )
    return 2 if is_quick(task, replies, 2, verifications) else 1


def is_quick(task: Task, replies: int, calls: int, verifications: int) -> bool:
    """Whether the table is small for tests with so many `replies` in all."""
    cells = sum(math.comb(replies, depth) for depth in range(min(calls, 16) + 1))
    return cells <= _quick_cells_for(task, most_draws(task), verifications + 1)


def _quick_cells_for(task: Task, draws: Indices, size: int) -> int:
    layers = sum(count_multisets(draws, min(size, 64), _QUICK_ENTRIES)[:-1]) * (1 + len(draws))
    return quick_cells(layers, len(task))
