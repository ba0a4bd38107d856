"""The subcodes of small support in a code over any field, by the columns that lie outside the support.

Those columns form a *flat*: all the columns in a subspace. The subspace grows by one column at a time, and the other
columns are taken modulo it, in classes of parallel ones. Larger classes come first, so a branch ends once even the
largest cannot bring enough columns into the flat.
"""

from collections import defaultdict
from collections.abc import Iterator
from itertools import count
from typing import Any

import numpy as np

from callfront.certify.algebra import Algebra, Array
from callfront.certify.field_kernels import clear, normalise
from callfront.certify.findings import TooLarge
from callfront.certify.kernels import run_each

_MOST_BYTES = 2**30  # Of the stacks of all threads.
_MOST_FOUND = 2**20
_FIRST_WORK = 4096  # Entries of columns.
_PARTS = 16  # For each thread.
_MIX = 0x2545F4914F6CDD1D  # The multiplier of a hash.


def flats(
    algebra: Algebra, code: Array, dimension: int, limit: int, to_the_end: bool = False
) -> Iterator[Array | None]:
    """As the search of `subcode_searches`. The rows of `code` are independent.

    To let other searches have turns, it starts again and again with more work, unless it is to run `to_the_end`.
    """
    findings, (rank, length) = algebra.findings, code.shape
    steps, classes, zero = rank - dimension, defaultdict[bytes, list[int]](list), ~np.asarray(code.any(axis=0))
    if steps <= 0:
        if steps == 0 and length - zero.sum() <= limit:
            yield ~zero
        return
    width = -(-rank // 64) if algebra.q == 2 else rank
    if 8 * length * width > _MOST_BYTES // 4:
        raise TooLarge
    points = np.zeros((length, width), np.int64)
    for block in algebra.blocks(length, rank):
        if algebra.q == 2:
            points.view(np.uint8)[block, : -(-rank // 8)] = np.packbits(code.T[block], axis=1)
        else:
            points[block] = algebra.normalised(code.T[block])
    for column in findings.each(np.flatnonzero(~zero).tolist()):
        classes[points[column].tobytes()].append(column)
    firsts, sizes = np.array([(members[0], len(members)) for members in classes.values()]).T.copy()
    if 8 * steps * len(firsts) * (width + 4) * findings.threads > _MOST_BYTES:
        raise TooLarge
    arguments = algebra.tables, points[firsts], sizes, steps, int(length - limit - zero.sum())
    for turn in count():
        work = 2**62 if turn and to_the_end else _FIRST_WORK << 2 * turn
        parts, ended = _PARTS * findings.threads if work > 2**24 else 1, True
        jobs = ((*arguments, part, parts, work // parts) for part in range(parts))
        for part, (finished, bases) in enumerate(run_each(findings, _search, jobs), 1):
            findings.progress = f"flats of dimension {steps}: {part} of {parts} parts searched"
            for basis in firsts[np.array(bases, np.int64).reshape(-1, steps)]:
                yield np.asarray(algebra.span(code.T[basis]).residues(code.T).any(axis=1))
            if len(bases) >= _MOST_FOUND:
                raise TooLarge
            if not (ended := finished):
                break
        if ended:
            return
        yield None


def _search(
    stop: Any, field: Any, points: Array, weights: Array, steps: int, needed: int, part: int, parts: int, work: int
) -> tuple[bool, Any]:
    """Whether it ended, and a basis of each flat of `steps` dimensions whose `points` weigh at least `needed`.

    Binary points are packed. The nodes of one depth are dealt out in turn to `parts` calls.
    """
    q, (n, width) = field[0], points.shape
    # Class i of a depth is at depth * n + i: its vector, its weight, and one of its points. `order` is by weight.
    vectors, sizes = np.empty((steps * n, width), np.int64), np.empty(steps * n, np.int64)
    origins, order = np.empty(steps * n, np.int64), np.empty(steps * n, np.int64)
    # For each depth: the range of `order` that is left to try, the weight in the flat, and the last point taken.
    nexts, ends = np.zeros(steps, np.int64), np.zeros(steps, np.int64)
    held, basis = np.zeros(steps, np.int64), np.zeros(steps, np.int64)
    reach, slots, total = np.ones(steps + 1, np.int64), 4, 0
    for left in range(2, steps + 1):  # The most classes in `left` dimensions.
        reach[left] = min(n, reach[left - 1] * q + 1)
    while slots < 4 * n:
        slots *= 2
    for i in range(n):
        sizes[i], origins[i], total = weights[i], i, total + weights[i]
        for at in range(width):
            vectors[i, at] = points[i, at]
    table, stamps, tally = np.zeros(slots, np.int64), np.zeros(slots, np.int64), np.zeros(total + 2, np.int64)
    found, depth, dealt, stamp = [0][:0], np.int64(0), 0, 0
    ends[0] = n
    _sort(sizes, order, tally, depth, ends[0])

    while depth >= 0:
        first, most = nexts[depth], held[depth]
        for i in range(first, min(ends[depth], first + reach[steps - depth])):
            most += sizes[order[i]]
        if first == ends[depth] or most < needed:
            depth -= 1
            continue
        lead, nexts[depth] = order[first], first + 1
        basis[depth] = origins[lead]
        if depth == (1 if steps > 3 else 0):
            dealt += 1
            if dealt % parts != part:
                continue
        work -= (ends[depth] - first) * width
        if stop[0] or work < 0 or len(found) >= _MOST_FOUND:
            return False, found
        if depth + 1 == steps:
            for i in range(steps):
                found.append(basis[i])
            continue
        pivot, stamp, start = 0, stamp + 1, (depth + 1) * n
        while not vectors[lead, pivot]:
            pivot += 1
        bit, new = vectors[lead, pivot] & -vectors[lead, pivot], start
        for i in range(first + 1, ends[depth]):
            old, key = order[i], 0
            for at in range(width):
                vectors[new, at] = vectors[old, at] ^ (vectors[lead, at] if q == 2 and vectors[old, pivot] & bit else 0)
            if q > 2:
                clear(field, vectors, new, vectors, lead, pivot)
                normalise(field, vectors, new)
            for at in range(width):
                key = (key ^ vectors[new, at] ^ vectors[new, at] >> 32) * _MIX
            slot = key >> 40 & slots - 1
            while stamps[slot] == stamp and _differ(vectors, table[slot], new):
                slot = slot + 1 & slots - 1
            if stamps[slot] == stamp:
                sizes[table[slot]] += sizes[old]
            else:
                stamps[slot], table[slot], sizes[new], origins[new] = stamp, new, sizes[old], origins[old]
                new += 1
        depth += 1
        nexts[depth], ends[depth], held[depth] = start, new, held[depth - 1] + sizes[lead]
        _sort(sizes, order, tally, start, new)
    return True, found


def _differ(vectors: Array, one: Any, other: Any) -> bool:
    at = 0
    while at < vectors.shape[1] and vectors[one, at] == vectors[other, at]:
        at += 1
    return at < vectors.shape[1]


def _sort(sizes: Array, order: Array, tally: Array, start: Any, end: Any) -> None:
    """A counting sort of the classes from `start` to `end`, largest first. `tally` is zero before and after."""
    largest, place = 0, start
    for i in range(start, end):
        tally[sizes[i]] += 1
        largest = max(largest, sizes[i])
    for size in range(largest, 0, -1):
        tally[size], place = place, place + tally[size]
    for i in range(start, end):
        order[tally[sizes[i]]] = i
        tally[sizes[i]] += 1
    for size in range(largest + 1):
        tally[size] = 0
