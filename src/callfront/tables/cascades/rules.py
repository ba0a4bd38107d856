"""Which cascades a search may choose from."""

import math
from dataclasses import dataclass

from callfront.tables.cascades.draws import most_draws
from callfront.tables.cascades.multisets import count_bags
from callfront.tables.columns import Indices
from callfront.tables.goals import tightest
from callfront.tables.sources import Numeric
from callfront.tables.task import Task

_MODEST, _MODEST_CELLS, _MODEST_PRODUCTS = 2**24, 2**16, 10**11
_FEWEST_THRESHOLDS = 3


@dataclass(frozen=True, kw_only=True, eq=False)
class Rules:
    calls: int | None = None
    verifications: int = 0
    total: int | None = None
    draws: Indices  # The most of each response.
    least_leaf: int
    thresholds: int | None
    memory: int
    timed: bool

    @property
    def depth(self) -> int | None:
        return min((cap for cap in (self.calls, self.total) if cap is not None), default=None)

    @property
    def size(self) -> int:
        """The most draws in a run. The last is not verified."""
        return 1 + tightest(self.verifications, int(self.draws.sum()) - 1, self.total)


def modest_cells(lines: int, atoms: int) -> int:
    """The cells of a table that takes a few seconds, for where the user has not chosen its size."""
    return min(_MODEST // lines, _MODEST_CELLS, _MODEST_PRODUCTS // (lines * atoms))


def threshold_count(task: Task, rules: Rules) -> int | None:
    """By default, as many thresholds as keep the table modest: T tests make about (2T)^b / b! cells in b calls."""
    numeric, thresholds = sum(source.kind == "numeric" for source in task.sources), rules.thresholds
    if thresholds is None and numeric:
        cells = _quick_cells(task, rules.draws, rules.size)
        depth = 2 if rules.depth is None else min(max(rules.depth, 1), 16)
        tests = int(min((cells * math.factorial(depth)) ** (1 / depth) / 2, _MODEST / len(task)))
        thresholds = max(_FEWEST_THRESHOLDS, (tests - len(task.sources) + numeric) // numeric)
    return thresholds


def usual_calls(task: Task, verifications: int) -> int:
    """The cap on free calls where none is given: 2 if that table is modest, else 1."""
    replies = sum(
        2 * _FEWEST_THRESHOLDS if isinstance(source, Numeric) else len(source.replies) for source in task.sources
    )
    return 2 if is_modest(task, replies, 2, verifications) else 1


def is_modest(task: Task, replies: int, calls: int, verifications: int) -> bool:
    """Whether the table is small for tests with so many `replies` in all."""
    cells = sum(math.comb(replies, depth) for depth in range(min(calls, 16) + 1))
    return cells <= _quick_cells(task, most_draws(task), verifications + 1)


def _quick_cells(task: Task, draws: Indices, size: int) -> int:
    lines = sum(count_bags(draws, min(size, 64), _MODEST)[:-1]) * (1 + len(draws))
    return modest_cells(lines, len(task))
