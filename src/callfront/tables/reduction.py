"""Shrink a task before a search: merge identical worlds and drop dominated responses."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from callfront.core.bitsets import bitsets
from callfront.tables.columns import Codes, Flags, Floats, Indices
from callfront.tables.sources import Categorical, Numeric, Source
from callfront.tables.task import Task

_MOST_PRODUCTS = 10**11
_BLOCK = 2**22  # Cells of a temporary matrix.


@dataclass(frozen=True, eq=False)
class Reduced:
    """The worlds and responses that can matter to success. The arrays are fresh, contiguous and writable."""

    rows: Indices  # The first of the task's rows in each merged world.
    weights: Floats  # Summed in the task's own scale, so integers stay exact.
    responses: Indices  # The task's indices of the responses kept, rising; never empty.
    accept: Flags | None  # Merged worlds × kept responses, for a task that has `accept`.
    answers: Codes | None  # Otherwise each merged world's index into `responses`.


def reduced(task: Task, *, sources: bool) -> Reduced:
    """`task` without weightless or unsolved worlds, dominated responses or repeated worlds.

    With `sources`, worlds merge only if every source also treats them alike. No optimum changes, under any
    prior on the worlds kept: a list loses nothing when a response gives way to one that dominates it.
    """
    rows = np.flatnonzero((task.weights > 0) & task.solvable)
    replies = [_reply_bytes(source, rows) for source in task.sources] if sources else []
    if task.accept is None:
        responses, codes = np.unique(np.asarray(task.answers)[rows], return_inverse=True)
        first, weights = _merged([_bytes(codes), *replies], task.weights[rows])
        return Reduced(rows[first], weights, responses.astype(np.int64), None, codes[first].astype(np.int32))
    first, weights = _merged([_bytes(bitsets(task.accept)[rows]), *replies], task.weights[rows])
    accept = task.accept.take(rows[first], axis=0)
    responses = undominated(accept)
    if len(responses) < len(task.responses):  # Worlds that differed only in the responses dropped now merge.
        accept = accept.take(responses, axis=1)
        again, weights = _merged([_bytes(bitsets(accept)), *(part[first] for part in replies)], weights)
        first, accept = first[again], accept[again]
    return Reduced(rows[first], weights, responses, accept, None)


def undominated(accept: Flags) -> Indices:
    """The columns that no other contains, and the first of each set of equal ones. No row is empty."""
    worlds, width = accept.shape
    sizes = accept.sum(axis=0)
    if worlds and (sizes.sum() == worlds or worlds * width**2 > _MOST_PRODUCTS):
        return np.flatnonzero(sizes)  # No two columns overlap, or comparing them would take too long.
    keep = np.ones(width, dtype=bool)
    columns = rows = max(1, _BLOCK // width)
    for start in range(0, width, columns):
        own = np.arange(start, min(width, start + columns))
        shared = np.zeros((len(own), width))
        for top in range(0, worlds, rows):  # A block's counts stay below 2^24, so float32 is exact.
            block = accept[top : top + rows].astype(np.float32)
            shared += block[:, start : start + columns].T @ block
        ahead = (sizes > sizes[own, None]) | (np.arange(width) < own[:, None])
        keep[own] = ~((shared == sizes[own, None]) & ahead).any(axis=1)
    return np.flatnonzero(keep)


def _merged(parts: list[NDArray[np.uint8]], weights: Floats) -> tuple[Indices, Floats]:
    """The first row of each distinct key, in the order of the rows, and the weight of its equals."""
    keys = np.concatenate(parts, axis=1)
    if keys.shape[1] <= 8:  # Integers sort several times faster than byte strings.
        words = np.zeros((len(keys), 8), dtype=np.uint8)
        words[:, : keys.shape[1]] = keys
        flat = words.view(np.uint64)
    else:
        flat = np.ascontiguousarray(keys).view(f"V{keys.shape[1]}")
    distinct, group = np.unique(flat.reshape(-1), return_inverse=True)
    first = np.full(len(distinct), len(keys))
    np.minimum.at(first, group, np.arange(len(keys)))
    order = np.argsort(first)
    return first[order], np.bincount(group, weights, len(first))[order].astype(np.float64)


def _reply_bytes(source: Source, rows: Indices) -> NDArray[np.uint8]:
    if isinstance(source, Categorical):
        return _bytes(source.codes[rows].astype(np.min_scalar_type(len(source.replies))))
    return _bytes(source.values[rows] if isinstance(source, Numeric) else source.probabilities[rows])


def _bytes(array: NDArray[Any]) -> NDArray[np.uint8]:
    return np.ascontiguousarray(array if array.ndim == 2 else array[:, None]).view(np.uint8)
