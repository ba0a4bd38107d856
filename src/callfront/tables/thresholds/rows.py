"""A task's rows, sorted by each source and with whole weights."""

from bisect import bisect_left
from functools import cached_property
from typing import Any

import numpy as np

from callfront.jit.kernel import kernel
from callfront.tables.candidates import THRESHOLD_REPLIES, Test, between, candidate_tests, note_distinct_values
from callfront.tables.columns import Flags, Floats, Indices
from callfront.tables.reduction import SORT_COST, group_rows
from callfront.tables.sources import Categorical, Numeric
from callfront.tables.stopping import SetupMeter, require_room
from callfront.tables.task import Task
from callfront.tables.thresholds.space import GROUPS, MISSING, ROW_BITS, ROW_MASK

SCALE = 2**60  # What weights or gains that are not whole add up to, once they are rounded.
ROW_BYTES = 128  # What a search takes for each row, besides its orders.


class SortedRows:
    """For a task without noisy sources. Rows that weigh nothing are left out of `orders`, but keep their numbers.

    With `thresholds`, the values between two of a source's so many candidates count as equal.
    Making one raises `SetupStopped` if the meter stops, or if the orders need more than `memory` bytes.
    """

    def __init__(self, task: Task, memory: int, meter: SetupMeter, thresholds: int | None = None) -> None:
        require_room(len(task) * (ROW_BYTES + 16 * len(task.sources)), memory)
        self.task, self.memory, self.meter = task, memory, meter
        self.count = int(np.count_nonzero(task.weights))
        self.orders = np.empty((len(task.sources), self.count), np.int64)
        self.ordered = np.array([isinstance(one, Numeric) or len(one.replies) == 2 for one in task.sources])
        self.arity = max(2, *(len(getattr(source, "replies", ())) for source in task.sources))  # The most replies.
        positive = task.weights > 0
        self.candidates = candidate_tests(task, None, thresholds) if thresholds else []
        self._cuts: dict[Any, list[float]] = {}
        for test in self.candidates:
            if test.threshold is not None:
                self._cuts.setdefault(test.source, []).append(test.threshold)
        for source, order in zip(task.sources, self.orders, strict=True):
            meter.step(SORT_COST * len(task))
            assert isinstance(source, Numeric | Categorical)
            values = source.values if isinstance(source, Numeric) else source.codes.astype(np.float64)
            if source in self._cuts:
                values = np.where(np.isnan(values), np.nan, np.searchsorted(self._cuts[source], values))
            distinct, missing = _fill_order(values, positive, order)
            self.arity = max(self.arity, 2 + int(missing))
            if isinstance(source, Numeric) and not thresholds:
                note_distinct_values(source, distinct, missing)
        self.exact = True  # Whether the weights are as given, and add up in floats without error.
        if task.weights.max() == task.weights[positive].min():
            self.weights, self.total = positive.astype(np.int64), self.count
        elif task.integral:
            self.weights, self.total = task.weights.astype(np.int64), int(task.total)
        else:
            self.weights = np.maximum(np.rint(task.prior * SCALE), positive).astype(np.int64)
            self.exact, self.total = False, int(self.weights.sum())

    @cached_property
    def atoms(self) -> Indices:
        """A number for each row, equal for the rows that no call tells apart."""
        ranks = np.zeros(len(self.task), np.int64)

        def ranks_by(order: Indices) -> Indices:
            ranks[order & ROW_MASK] = order >> ROW_BITS
            return ranks

        return group_rows(map(ranks_by, self.orders), len(self.task), self.meter)[1]

    def test(self, source: int, order: Indices, cut: int) -> Test:
        """The call that divides a node's `order` at `cut`. A threshold lies midway between the node's own values."""
        called = self.task.sources[source]
        if not isinstance(called, Numeric):
            return Test(called, called.replies)
        if cut == GROUPS:  # It only tells known values from missing ones.
            return Test(called, THRESHOLD_REPLIES, float(np.nanmax(called.values)))
        low, high = (called.values.item(order.item(place) & ROW_MASK) for place in (cut - 1, cut))
        if candidates := self._cuts.get(called):
            return Test(called, THRESHOLD_REPLIES, candidates[bisect_left(candidates, low)])
        return Test(called, THRESHOLD_REPLIES, between(low, high))


def reply_of(test: Test, row: int) -> int:
    """`test.codes()[row]`."""
    if isinstance(test.source, Categorical):
        return int(test.source.codes[row])
    assert isinstance(test.source, Numeric) and test.threshold is not None
    value = float(test.source.values[row])
    return 0 if value <= test.threshold else 1 if value > test.threshold else 2


def _fill_order(values: Floats, kept: Flags, order: Indices) -> tuple[int, bool]:
    """Returns how many values are distinct, and whether any is missing.

    Sorting words that hold a value's leading bits and its row is several times faster than `argsort`.
    """
    values = np.ascontiguousarray(values).view()
    values.flags.writeable = False  # One type of array for the kernels, so that each is compiled once.
    row_mask = 2 ** len(values).bit_length() - 1
    keys = _keys(values, values.view(np.int64), row_mask)
    keys.sort()
    distinct, missing = _rank(values, keys, row_mask, kept, order)
    if distinct < 0:  # Some values differ only in their last bits. A stable sort is quick on what is nearly sorted.
        distinct, missing = _rank(values, keys[values[keys & row_mask].argsort(kind="stable")], row_mask, kept, order)
    return distinct, missing


@kernel
def _keys(values: Any, bits: Any, row_mask: int) -> Any:
    keys, highest = np.empty(len(values), np.int64), 2**63 - 1
    for row in range(len(values)):
        rising = bits[row] ^ (bits[row] >> 63 & highest)  # Negative floats fall as their bits rise.
        keys[row] = (rising if values[row] == values[row] else highest) & ~row_mask | row
    return keys


@kernel
def _rank(values: Any, keys: Any, row_mask: int, kept: Any, order: Any) -> tuple[int, bool]:
    """`_fill_order` for sorted keys. The count is -1 if the values are not in order after all."""
    distinct, last, count, missing = 0, -np.inf, 0, False
    for key in keys:
        row = key & row_mask
        value = values[row]
        if value < last:
            return -1, missing
        distinct, last, missing = distinct + int(value > last), value, value != value
        if kept[row]:
            order[count] = (MISSING if missing else distinct) << ROW_BITS | row
            count += 1
    return distinct, missing
