"""A task as the kernels see it: merged rows with integer weights, and tests as bitsets. `space` defines the terms."""

import math
from collections.abc import Iterator
from fractions import Fraction
from functools import cached_property
from itertools import accumulate, chain
from typing import Any

import numpy as np

from callfront.core.bitsets import bitsets
from callfront.core.errors import InputError, quoted
from callfront.core.information import entropy_terms
from callfront.jit.vectors import WIDTH
from callfront.search.driver import Driver
from callfront.tables.candidates import Test
from callfront.tables.columns import Flags, Floats, Indices
from callfront.tables.goals import TOLERANCE
from callfront.tables.reduction import SORT_COST, group_rows, undominated
from callfront.tables.sources import Noisy
from callfront.tables.stopping import SetupMeter, require_room
from callfront.tables.task import Task
from callfront.tables.trees.nodes import NOISY_BITS

MOST_CELLS = 2**30  # Rows × replies of all tests.
MOST_SUMS = 2**27  # Responses × replies of all tests.
_BLOCK = 2**19  # Cells that one step of packing handles.
_BITS_OF_BYTES = np.arange(256)[:, None] >> np.arange(8) & 1


class Layout:
    """`tests` holds the distinct candidates: yes/no ones, then other noiseless ones, then noisy ones.

    The first `live` rows can succeed. The others, which no response solves or which weigh nothing, only tell which
    replies occur. Checkpoints depend on the order of rows and tests. Making a layout raises `SetupStopped` if
    `driver` stops while much is left to do, or if it needs more than `memory` bytes.
    """

    def __init__(self, task: Task, candidates: list[Test], memory: int, driver: Driver) -> None:
        self.task, self.candidates = task, candidates
        meter, live = SetupMeter(driver), (task.weights > 0) & task.solvable
        self.overlapping = task.accept is not None
        if task.accept is None:
            self.responses = np.flatnonzero(np.bincount(np.asarray(task.answers)[live]))
        else:
            self.responses = undominated(task.accept[live], meter) if live.any() else np.zeros(1, np.int64)
        _refuse_large(len(task), len(self.responses), candidates)
        require_room(_peak_bytes(task, candidates), memory)
        planes, codes = self._arrange_tests(meter)
        rows, prior = self._merge_rows(planes, codes, live, meter)
        self.rounding = 0 if self.exact else self.total >> 41  # Values this close count as equal.
        self.live_rows = _packed(np.arange(len(rows))[None] < self.live)[0]
        self.information = np.zeros(len(self.tests))  # I(Θ; Z) = H(Z) - H(Z | Θ) of each test, in bits.
        self.chances = np.empty((self.starts[-1] - self.starts[self.noiseless], len(rows)))
        self.row_bits = np.zeros(len(rows) * -(-self.lanes // 64) + 1, np.int64)  # Kernels read one word beyond.
        self.columns = np.zeros((2 * self.lanes + len(self.chances), len(self.live_rows)), np.int64)
        self._pack_yes_no(planes, rows, prior, meter)
        self._pack_many_way(codes, rows, prior, meter)
        self._pack_noisy(rows, prior, meter)
        self.columns[self.lanes :][: self.yes_no] = self.columns[self.whole] & ~self.columns[: self.yes_no]
        self.information = self.information.round(13).clip(min=0) + 0.0  # Adding 0 turns -0.0 into 0.0.

    @property
    def nbytes(self) -> int:
        return sum(value.nbytes for value in vars(self).values() if isinstance(value, np.ndarray))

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

    def _arrange_tests(self, meter: SetupMeter) -> tuple[list[Any], list[Any]]:
        """Number the distinct tests, their branches and their lanes.

        Returns the replies on the task's rows. For yes/no tests these are bit planes: a byte for each row and each
        eight tests, whose bit is set for the first reply. Each other noiseless test has an array of reply codes.
        """
        planes: list[Any] = []
        codes: list[Any] = []
        yes_no: list[int] = []
        many_way: list[int] = []
        noisy: list[int] = []
        first_with: dict[Any, int] = {}  # The first candidate that splits the rows in each way.
        originals: list[int | None] = []
        for index, test in enumerate(self.candidates):
            if len(test.replies) == 1:
                originals.append(None)
                continue
            meter.step(len(self.task))
            key: Any = index
            if isinstance(test.source, Noisy):
                noisy.append(index)
            elif len(test.replies) == 2:
                flags = test.gives_first_reply()
                if (key := (2, np.packbits(flags if flags[0] else ~flags).tobytes())) not in first_with:
                    if len(yes_no) % 8 == 0:
                        planes.append(np.zeros(len(flags), np.uint8))
                    planes[-1] |= flags.view(np.uint8) * np.uint8(1 << len(yes_no) % 8)
                    yes_no.append(index)
            else:
                dtype = np.min_scalar_type(len(test.replies))
                if (key := test.codes().astype(dtype).tobytes()) not in first_with:
                    codes.append(np.frombuffer(key, dtype))
                    many_way.append(index)
            originals.append(first_with.setdefault(key, index))
        places = {index: place for place, index in enumerate([*yes_no, *many_way, *noisy])}
        # For each candidate, the place in `tests` of its equal; None if it has only one reply.
        self.test_of = [None if index is None else places[index] for index in originals]
        self.tests = [self.candidates[index] for index in places]
        self.yes_no, self.noiseless, self.noisy = len(yes_no), len(yes_no) + len(many_way), bool(noisy)
        self.starts = [0, *accumulate(len(test.replies) for test in self.tests)]
        self.whole = self.starts[self.noiseless] - self.yes_no
        self.lanes = self.whole + WIDTH - self.whole % WIDTH
        self.branches = [
            *(lane + side for lane in range(self.yes_no) for side in (0, self.lanes)),
            *range(self.yes_no, self.whole),
            *range(2 * self.lanes, 2 * self.lanes + self.starts[-1] - self.starts[self.noiseless]),
        ]
        return planes, codes

    def _merge_rows(
        self, planes: list[Any], codes: list[Any], live: Flags, meter: SetupMeter
    ) -> tuple[Indices, Floats]:
        """Merge the rows that no test and no response tells apart. Returns a task's row for each, and its prior."""
        task, count = self.task, len(self.task)
        self.accept: Flags = np.zeros((1, 1), dtype=bool)
        if task.accept is None:
            answers = np.where(live, np.searchsorted(self.responses, np.asarray(task.answers)), count)
            outcomes: Iterator[Any] = iter([answers])
        else:
            meter.step(2 * task.accept.size)
            self.accept = task.accept.take(self.responses, axis=1)
            words = _packed(self.accept) * live[:, None]
            answers, outcomes = words[:, 0], _word_order(words.view(np.uint8).T)
        first = group = by_replies = np.arange(count)
        if not self.noisy:  # Rows with noisy replies are seldom equal, and stay as they are.
            first, by_replies = group_rows(chain(reversed(codes), _word_order(planes)), count, meter)
            group = by_replies
            if len(first) < count:
                first, group = group_rows(chain([by_replies], outcomes), count, meter)
        meter.step(2 * SORT_COST * count)
        weights = self._scaled_weights(live)
        order = np.argsort(~live[first] if self.overlapping else answers[first], kind="stable")
        if self.exact or len(first) == count:
            sums = np.bincount(group, weights)
        else:  # Pairwise sums, which round less than running ones.
            sizes = np.bincount(group)
            sums = np.add.reduceat(weights[np.argsort(group, kind="stable")], np.cumsum(sizes) - sizes)
        rows, sums = first[order], sums[order]
        self.live = int(np.count_nonzero(live[rows]))
        self.float_weights: Any = sums if self.noisy else np.maximum(np.rint(sums), live[rows])
        self.weights = self.float_weights.astype(np.int64)
        self.groups = by_replies[rows[: self.live]]  # Equal for the live rows that no test tells apart.
        self.answers = answers[rows]
        if self.overlapping:
            meter.step(self.accept.size)
            self.accept = self.accept[rows]
        self.accepted = int(np.count_nonzero(self.accept))  # Pairs of a row and a response, where answers overlap.
        return rows, np.bincount(group, task.prior)[order].astype(np.float64)

    def _scaled_weights(self, live: Flags) -> Floats:
        """Set `total`, the value that stands for a success of 1, and `exact`; return the weights in that scale."""
        task = self.task
        self.exact, self.total = not self.noisy, int(task.total)
        if self.exact and task.weights[task.weights > 0].min() == task.weights.max():
            self.total = int(np.count_nonzero(task.weights))
            return live.astype(np.float64)
        weights = np.where(live, task.weights, 0.0)
        if self.exact and task.integral:
            return weights
        # Weights are rounded to integers, whose sums do not depend on the order of adding. The search for overlapping
        # lists holds them as floats, which allows only 52 bits.
        self.exact, self.total = False, 2 ** (52 if self.overlapping and not self.noisy else NOISY_BITS)
        return weights / task.total * self.total

    def _pack_yes_no(self, planes: list[Any], rows: Indices, prior: Floats, meter: SetupMeter) -> None:
        row_bytes = self.row_bits[:-1].view(np.uint8).reshape(len(rows), -1)
        inside = np.zeros((len(planes), 8))
        for start, block in _blocks(planes, rows, meter):
            end = start + len(block)
            row_bytes[:, start:end] = block.T
            for bit in range(8):
                columns = self.columns[8 * start + bit : min(8 * end, self.yes_no) : 8]
                columns[:] = _packed(block[: len(columns)] & 1 << bit)
            inside[start:end] = np.array([np.bincount(plane, prior, 256) for plane in block]) @ _BITS_OF_BYTES
        chances = inside.reshape(-1)[: self.yes_no]
        self.information[: self.yes_no] = entropy_terms(chances) + entropy_terms(1 - chances)

    def _pack_many_way(self, codes: list[Any], rows: Indices, prior: Floats, meter: SetupMeter) -> None:
        """The noiseless tests with over two replies, and after them `whole`, as if it were a test with one."""
        firsts = np.array(self.starts[self.yes_no : self.noiseless + 1]) - self.yes_no  # Each test's first lane.
        places, lane_words = np.arange(len(rows)), -(-self.lanes // 64)
        chances = np.zeros(self.lanes)
        for start, block in _blocks([*codes, np.zeros(len(self.task), np.uint8)], rows, meter):
            lanes = block + firsts[start : start + len(block), None]
            # Each bit is set once, so adding sets it, and NumPy adds far faster than it does `bitwise_or.at`.
            np.add.at(self.row_bits, (places * lane_words + (lanes >> 6)).ravel(), 1 << (lanes & 63).ravel())
            words = (lanes * len(self.live_rows) + (places >> 6)).ravel()
            np.add.at(self.columns.reshape(-1), words, np.tile(1 << (places & 63), len(lanes)))
            np.add.at(chances, lanes.ravel(), np.tile(prior, len(lanes)))
        self.information[self.yes_no : self.noiseless] = np.add.reduceat(entropy_terms(chances), firsts)[:-1]

    def _pack_noisy(self, rows: Indices, prior: Floats, meter: SetupMeter) -> None:
        for place, test in enumerate(self.tests[self.noiseless :], self.noiseless):
            assert isinstance(test.source, Noisy)
            first = self.starts[place] - self.starts[self.noiseless]
            for branch, column in enumerate(test.source.probabilities.T, first):
                meter.step(SORT_COST * len(rows))
                chances = self.chances[branch] = column[rows]
                self.columns[2 * self.lanes + branch] = _packed(chances[None] > 0)[0]
                self.information[place] += entropy_terms(np.array([prior @ chances]))[0] - prior @ entropy_terms(
                    chances
                )


def _packed(flags: Any) -> Indices:
    """Each row of `flags` as a bitset."""
    return bitsets(flags).view(np.int64)


def _word_order(planes: Any) -> Iterator[Any]:
    """Keys that sort bitsets, given as their bytes, like signed 64-bit words from the last to the first."""
    for index in reversed(range(len(planes))):
        yield planes[index] ^ 0x80 if index % 8 == 7 else planes[index]


def _blocks(columns: list[Any], rows: Indices, meter: SetupMeter) -> Iterator[tuple[int, Any]]:
    """A few of `columns` at a time, on `rows`, each with the index of its first."""
    step = max(1, _BLOCK // len(rows))
    for start in range(0, len(columns), step):
        block = columns[start : start + step]
        meter.step(SORT_COST * len(block) * len(rows))
        yield start, np.array([column[rows] for column in block])


def _peak_bytes(task: Task, candidates: list[Test]) -> int:
    """About the most memory that making a layout takes at one time."""
    row = 128 + (0 if task.accept is None else 3 * len(task.responses))  # Sorting and merging.
    bits = 0
    for test in candidates:
        if isinstance(test.source, Noisy):
            bits += 65 * len(test.replies)
        else:  # A bit in `row_bits` and up to two in `columns` for each lane, and the replies as they are first read.
            bits += 5 if len(test.replies) == 2 else 2 * len(test.replies) + 16
    return len(task) * (row + bits // 8)


def _refuse_large(rows: int, responses: int, candidates: list[Test]) -> None:
    replies = sum(1 if len(test.replies) == 2 else len(test.replies) for test in candidates)
    for count, what, limit in ((rows, "rows", MOST_CELLS), (responses, "responses", MOST_SUMS)):
        if count * replies > limit:
            widest = max(candidates, key=lambda test: len(test.replies))
            raise InputError(
                f"{count:,} {what} × {replies:,} source replies is past the limit of {limit:,}; lower thresholds, "
                f"or leave out sources such as {quoted(widest.source.name)} ({len(widest.replies):,} replies), "
                "above all any that is an id"
            )
