"""A task as the kernels see it: merged rows with integer weights, and tests as lanes and bitsets."""

import math
from fractions import Fraction
from functools import cached_property
from itertools import accumulate
from typing import Any

import numpy as np

from callfront.core.bitsets import bitsets
from callfront.core.errors import InputError, quoted
from callfront.jit.vectors import WIDTH
from callfront.tables.candidates import Test
from callfront.tables.columns import Flags, Floats, Indices
from callfront.tables.goals import TOLERANCE
from callfront.tables.reduction import undominated
from callfront.tables.sources import Noisy
from callfront.tables.stopping import SetupMeter
from callfront.tables.task import Task
from callfront.tables.trees.nodes import NOISY_BITS

MOST_CELLS = 2**30  # Rows × replies of all tests.
MOST_SUMS = 2**27  # Responses × replies of all tests.


class Layout:
    """`tests` holds the distinct candidates: yes/no ones, then other noiseless ones, then noisy ones.

    Rows that no response solves, or that weigh nothing, come last: they only tell which replies occur.
    """

    def __init__(self, task: Task, candidates: list[Test]) -> None:
        self.task, self.candidates = task, candidates
        live = (task.weights > 0) & task.solvable
        self.overlapping = task.accept is not None
        if task.accept is None:
            self.responses = np.flatnonzero(np.bincount(np.asarray(task.answers)[live]))
        else:
            self.responses = undominated(task.accept[live], SetupMeter()) if live.any() else np.zeros(1, np.int64)
        _refuse_large(len(task), len(self.responses), candidates)
        flags, lanes = self._arrange_tests()
        rows = self._merge_rows(np.hstack([_packed(flags.T), lanes.T]), live)
        self.rounding = 0 if self.exact else self.total >> 41  # Values this close count as equal.
        self.everything = _packed(np.arange(len(rows))[None] < self.live)[0]
        chances = [test.source.probabilities[rows].T for test in self.tests if isinstance(test.source, Noisy)]
        self.chances = np.ascontiguousarray(np.concatenate([np.empty((0, len(rows))), *chances]))
        self._pack(flags[:, rows], lanes[:, rows])
        self.lane_priors: Floats = np.bincount(lanes.reshape(-1), np.tile(task.prior, len(lanes))).astype(np.float64)
        self.lane_priors[: self.yes_no] = np.einsum("ij,j->i", flags, task.prior)

    def success(self, value: float) -> float:
        """A search's value as a probability."""
        return value / self.total if self.exact else min(1.0, round(value / self.total, 14))

    def needed(self, success: Fraction) -> int:
        """The least value that counts as reaching `success`."""
        return max(0, math.ceil((success - TOLERANCE) * self.total))

    @cached_property
    def most_calls(self) -> int:
        """No branch gains from more calls, unless a noisy source can be repeated."""
        return min(self.noiseless, max(0, self.live - 1)) + len(self.tests) - self.noiseless

    def _arrange_tests(self) -> tuple[Flags, Indices]:
        """Number the distinct tests and their branches.

        Returns which rows lie in each yes/no test's lane, and each row's lane for the other tests and `whole`.
        """
        found: dict[Any, int] = {}
        kinds: tuple[list[Any], list[Any], list[Any]] = [], [], []
        self.twins: list[int | None] = []  # For each candidate, its equal in `tests`; None if it is constant.
        for index, test in enumerate(self.candidates):
            if len(test.replies) == 1:
                self.twins.append(None)
                continue
            key: int | bytes
            if isinstance(test.source, Noisy):
                kind, lanes, key = 2, None, index
            elif len(test.replies) == 2:
                kind, lanes = 0, test.codes() == 0
                key = (lanes if lanes[0] else ~lanes).tobytes()
            else:
                kind, lanes = 1, test.codes()
                key = lanes.tobytes()
            if found.setdefault(key, index) == index:
                kinds[kind].append((index, lanes))
            self.twins.append(found[key])
        places = {index: place for place, (index, _) in enumerate([*kinds[0], *kinds[1], *kinds[2]])}
        self.twins = [None if twin is None else places[twin] for twin in self.twins]
        self.tests = [self.candidates[index] for index in places]
        self.yes_no, self.noiseless = len(kinds[0]), len(kinds[0]) + len(kinds[1])
        self.noisy = bool(kinds[2])
        self.starts = [0, *accumulate(len(test.replies) for test in self.tests)]
        self.whole = self.starts[self.noiseless] - self.yes_no
        self.lanes = self.whole + WIDTH - self.whole % WIDTH
        self.branches = [
            *(lane + side for lane in range(self.yes_no) for side in (0, self.lanes)),
            *range(self.yes_no, self.whole),
            *range(2 * self.lanes, 2 * self.lanes + self.starts[-1] - self.starts[self.noiseless]),
        ]
        rows = len(self.task)
        firsts = [self.branches[start] for start in self.starts[self.yes_no : self.noiseless]]
        codes = np.array([*(codes for _, codes in kinds[1]), np.zeros(rows, np.int32)], dtype=np.int64)
        flags = np.array([flags for _, flags in kinds[0]], dtype=bool).reshape(self.yes_no, rows)
        return flags, codes + np.array([*firsts, self.whole])[:, None]

    def _pack(self, flags: Flags, lanes: Indices) -> None:
        """Set `marks`, each row's lanes, and `columns`, each branch's rows, as bitsets."""
        rows, lane_words = np.arange(flags.shape[1]), -(-self.lanes // 64)
        self.marks = np.zeros(len(rows) * lane_words + 1, np.int64)  # Kernels read one word beyond.
        self.marks[:-1].reshape(len(rows), -1)[:, : -(-self.yes_no // 64)] = _packed(flags.T)
        np.bitwise_or.at(self.marks, (rows * lane_words + (lanes >> 6)).reshape(-1), 1 << (lanes & 63).reshape(-1))
        self.columns = np.zeros((2 * self.lanes + len(self.chances), len(self.everything)), np.int64)
        places = (lanes * len(self.everything) + (rows >> 6)).reshape(-1)
        np.bitwise_or.at(self.columns.reshape(-1), places, np.tile(1 << (rows & 63), len(lanes)))
        self.columns[: self.yes_no] = _packed(flags)
        self.columns[self.lanes :][: self.yes_no] = self.columns[self.whole] & ~self.columns[: self.yes_no]
        self.columns[2 * self.lanes :] = _packed(self.chances > 0)

    def _merge_rows(self, replies: Indices, live: Flags) -> Indices:
        """Merge the rows that no test and no response tells apart; returns one of the task's rows for each."""
        task = self.task
        if task.accept is None:
            outcome = np.where(live, np.searchsorted(self.responses, np.asarray(task.answers)), len(task))[:, None]
        else:
            outcome = _packed(task.accept[:, self.responses] & live[:, None])
        replies = np.arange(len(task))[:, None] if self.noisy else replies
        order = np.lexsort((*outcome.T, *replies.T))
        replies, outcome = replies[order], outcome[order]
        new_group = np.append(True, (replies[1:] != replies[:-1]).any(axis=1))
        firsts = np.flatnonzero(new_group | np.append(True, (outcome[1:] != outcome[:-1]).any(axis=1)))
        weights = np.where(live, task.weights, 0.0)
        self.exact = not self.noisy
        self.total = int(task.total)
        if self.exact and task.weights[task.weights > 0].min() == task.weights.max():
            weights, self.total = live.astype(np.float64), int(np.count_nonzero(task.weights))
        elif not (self.exact and task.integral):
            # Integers add in any order alike. The search for overlapping lists holds them as floats.
            self.exact, self.total = False, 2 ** (52 if self.overlapping and not self.noisy else NOISY_BITS)
            weights = weights / task.total * self.total
        sums, rows = np.add.reduceat(weights[order], firsts), order[firsts]
        final = np.argsort(~live[rows] if self.overlapping else outcome[firsts, 0], kind="stable")
        rows, self.live = rows[final], int(np.count_nonzero(live[rows]))
        self.amounts = sums[final] if self.noisy else np.maximum(np.rint(sums[final]), live[rows])
        self.weights = self.amounts.astype(np.int64)
        self.groups = np.cumsum(new_group)[firsts[final]][: self.live]  # Rows that no test tells apart.
        self.answers = np.ascontiguousarray(outcome[firsts[final], 0])
        empty = np.zeros((1, 1), dtype=bool)
        self.accept = empty if task.accept is None else np.ascontiguousarray(task.accept[rows][:, self.responses])
        return rows


def _packed(flags: Flags) -> Indices:
    """Each row of `flags` as a bitset."""
    return bitsets(flags).view(np.int64)


def _refuse_large(rows: int, responses: int, candidates: list[Test]) -> None:
    replies = sum(len(test.replies) - (len(test.replies) == 2) for test in candidates)
    for count, what, limit in ((rows, "rows", MOST_CELLS), (responses, "responses", MOST_SUMS)):
        if count * replies > limit:
            widest = max(candidates, key=lambda test: len(test.replies))
            raise InputError(
                f"{count:,} {what} × {replies:,} source replies is past the limit of {limit:,}; lower thresholds, "
                f"or leave out sources such as {quoted(widest.source.name)} ({len(widest.replies):,} replies), "
                "above all any that is an id"
            )
