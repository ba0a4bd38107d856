"""Shrink a task before a search: merge identical worlds and drop dominated responses."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from callfront.core.bitsets import bitsets
from callfront.search.driver import Driver
from callfront.tables.columns import Codes, Flags, Floats, Indices
from callfront.tables.stopping import SetupMeter
from callfront.tables.task import Task

_MOST_PRODUCTS = 10**11  # Multiplications that comparing all pairs of responses may take.
_BLOCK = 2**22  # Cells of a temporary matrix.
_FIRST_ROWS = 1024  # Columns are compared on blocks of rows that start at this size and double.
SORT_COST = 8  # Sorting a value takes about as long as this many simple passes over it.


@dataclass(frozen=True, eq=False)
class Reduced:
    """The worlds and responses that can matter to success. The arrays are fresh, contiguous and writable."""

    rows: Indices  # The first of the task's rows in each merged world.
    weights: Floats  # Summed in the task's own scale, so integers stay exact.
    responses: Indices  # The task's indices of the responses kept, rising; never empty.
    accept: Flags | None  # Merged worlds × kept responses, for a task that has `accept`.
    answers: Codes | None  # Otherwise each merged world's index into `responses`.


def reduced(task: Task, *, driver: Driver | None = None) -> Reduced:
    """`task` without weightless or unsolved worlds, dominated responses or repeated worlds.

    Sources are ignored. No optimum changes, under any prior on the worlds kept: a list loses nothing when a
    response gives way to one that dominates it. It raises `SetupStopped` if `driver` stops while much is left to do.
    """
    meter = SetupMeter(driver)

    def merge(outcomes: Iterable[NDArray[Any]], rows: Indices, weights: Floats) -> tuple[Indices, Floats]:
        """The place in `rows` of the first of each group of equal rows, rising, and the group's weight."""
        first, group = group_rows(outcomes, len(rows), meter)
        order = np.argsort(first)
        return first[order], np.bincount(group, weights, len(first))[order].astype(np.float64)

    rows = np.flatnonzero((task.weights > 0) & task.solvable)
    if task.accept is None:
        responses, codes = np.unique(np.asarray(task.answers)[rows], return_inverse=True)
        first, weights = merge([codes], rows, task.weights[rows])
        return Reduced(rows[first], weights, responses.astype(np.int64), None, codes[first].astype(np.int32))
    meter.step(task.accept.size)
    first, weights = merge(word_keys(bitsets(task.accept)[rows]), rows, task.weights[rows])
    rows = rows[first]
    accept = task.accept.take(rows, axis=0)
    responses = undominated(accept, meter)
    if len(responses) < len(task.responses):  # Worlds that differed only in the responses dropped now merge.
        meter.step(accept.size)
        accept = accept.take(responses, axis=1)
        first, weights = merge(word_keys(bitsets(accept)), rows, weights)
        rows, accept = rows[first], accept[first]
    return Reduced(rows, weights, responses, accept, None)


def undominated(accept: Flags, meter: SetupMeter) -> Indices:
    """The columns that no other contains, and the first of each set of equal ones. No row may be empty."""
    worlds, width = accept.shape
    meter.step(accept.size)
    sizes = accept.sum(axis=0)
    if worlds and (sizes.sum() == worlds or worlds * width**2 > _MOST_PRODUCTS):
        return np.flatnonzero(sizes)  # No two columns overlap, or comparing them would take too long.
    keep = np.ones(width, dtype=bool)
    step = max(1, _BLOCK // width)
    for start in range(0, width, step):
        own = np.arange(start, min(width, start + step))
        # Whether each column may yet turn out to dominate each of `own`. The first few rows rule out most pairs.
        rivals = (sizes > sizes[own, None]) | (np.arange(width) < own[:, None])
        top = 0
        while top < worlds and len(own):
            block = accept[top : top + min(step, _FIRST_ROWS + top)].astype(np.float32)
            meter.step(block.size + block.size * len(own) // 256)
            shared = block[:, own].T @ block  # A block's counts stay below 2^24, so float32 is exact.
            rivals &= shared == shared[np.arange(len(own)), own, None]
            undecided = rivals.any(axis=1)
            own, rivals, top = own[undecided], rivals[undecided], top + len(block)
        keep[own[rivals.any(axis=1)]] = False
    return np.flatnonzero(keep)


def group_rows(keys: Iterable[NDArray[Any]], count: int, meter: SetupMeter) -> tuple[Indices, Indices]:
    """Group `count` rows by `keys`, each a column of integers from 0 to 2^32 - 1.

    Returns the first row of each group, and each row's group. Groups are numbered in the lexicographic order of
    their keys. As many keys as fit are packed into one integer for each sort, and keys are read only until all
    rows are apart, so neither time nor memory grows with the width of a typical table.

    >>> keys = np.array([[1, 0, 1, 1], [7, 9, 7, 2]])
    >>> [part.tolist() for part in group_rows(keys, 4, SetupMeter())]
    [[1, 3, 0], [2, 0, 2, 1]]
    """

    def renumbered(packed: Indices) -> tuple[Indices, int]:
        meter.step(SORT_COST * count)
        distinct, numbers = np.unique(packed, return_inverse=True)
        return numbers, len(distinct)

    group, span = np.zeros(count, dtype=np.int64), 1  # Every number in `group` is below `span`.
    for key in keys:
        meter.step(count)
        radix = int(key.max(initial=0)) + 1
        if span * radix >= 2**63:
            group, span = renumbered(group)
            if span == count:
                break
        group *= radix
        group += key
        span *= radix
    else:
        group, span = renumbered(group)
    first = np.full(span, count)
    np.minimum.at(first, group, np.arange(count))
    return first, group


def word_keys(words: NDArray[Any]) -> Iterator[NDArray[Any]]:
    """The keys that group the rows of a matrix of 64-bit values: each column's two halves."""
    return iter(np.ascontiguousarray(words).view(np.uint32).T)
