"""Float kernels that bound the overlap Σ min(P, Q) = 1 - TV of many schedules.

Every number is a sum of products of non-negative floats, so its relative error is proved: see `floats`.
`heads[0, c, m]` is p(c, m) and `heads[1, c, m]` is 1 - p(c, m), each rounded from the exact value. `ways[b, z]` is
C(b, z). A row of `cuts` runs from 0 to the number of pairs, and repeats that number where a schedule has fewer groups.
"""

from typing import Any

import numpy as np

from callfront.jit.kernel import inner, kernel
from callfront.schedules.stopping import Meter

Array = Any

# A schedule goes through passes of rising cost until one rules it out. A pass does not extend a path whose overlap
# is below this fraction of the best overlap; it adds that overlap to the upper bound instead.
FLOORS = (1e-3, 3e-5, 1e-6, 1e-9, 1e-18)
MOST_PATHS = 2**19

_STEPS_PER_CALL = 2**24


@inner
def _advance(law: Array, out: Array, done: int, size: int, heads: Array, ways: Array, powers: Array) -> None:
    """The count law after one more group. Inner loops run over the mismatches so far, and so vectorise."""
    hit, miss, live = heads[0, done], heads[1, done], np.uint64(done + 1)
    moving = powers[size + 1]
    for m in range(live):
        powers[0, m] = 1.0
        moving[m] = law[m]
    for z in range(size):
        lower, higher = powers[z], powers[z + 1]
        for m in range(live):
            higher[m] = lower[m] * miss[m]
    for m in range(done + size + 1):
        out[m] = 0.0
    for z in range(size + 1):
        factor, rest, shift = ways[size, z], powers[size - z], np.uint64(z)
        for m in range(live):
            out[m + shift] += factor * moving[m] * rest[m]
            moving[m] *= hit[m]


@kernel
def count_laws(cuts: Array, heads: Array, ways: Array) -> Array:
    """Each schedule's law of the number of mismatches. Neighbours share the work on their common prefix."""
    groups, pairs = cuts.shape[1] - 1, cuts[0, -1]
    result = np.empty((len(cuts), pairs + 1))
    laws, powers = np.empty((groups, pairs + 1)), np.empty((pairs + 2, pairs + 1))
    laws[0, 0] = 1.0
    for i in range(len(cuts)):
        first = 0
        while i > 0 and first < groups - 1 and cuts[i, first + 1] == cuts[i - 1, first + 1]:
            first += 1
        for j in range(first, groups):
            out = laws[j + 1] if j + 1 < groups else result[i]
            _advance(laws[j], out, cuts[i, j], cuts[i, j + 1] - cuts[i, j], heads, ways, powers)
    return result


@inner
def _fill_row(row: Array, size: int, hit: float, miss: float, ways: Array) -> None:
    power = 1.0
    for z in range(size + 1):
        row[z] = ways[size, z] * power
        power *= hit
    power = 1.0
    for z in range(size, -1, -1):
        row[z] *= power
        power *= miss


def vector_overlaps(
    cuts: Array, tables: tuple[Array, ...], best: float, error: float, underflow: float, meter: Meter
) -> Array:
    """Proved (lower, upper) bounds on each schedule's overlap with fixed labels, or (0, 0) if below `best`.

    `tables` is (heads, ways, teacher, logs). `teacher[0, b]` is the teacher's row for a group of b, and
    `teacher[1, b, k]` and `teacher[2, b, k]` its sums over z < k and z >= k. `logs[:, c, m]` are the logarithms of
    the head's ratios to the teacher's. They only choose where to split a last row, and every split gives an
    upper bound.
    """
    groups, pairs = cuts.shape[1] - 1, int(cuts[0, -1])
    offsets = np.zeros(groups + 1, np.int64)  # Where each group's row starts in `rows[mismatches before it]`.
    offsets[1:] = np.cumsum(np.diff(cuts).max(axis=0) + 1)
    rows, sums = np.empty((pairs + 1, offsets[-1])), np.empty((pairs + 1, pairs + 2))
    filled = np.zeros((groups + 1, pairs + 1), np.int64)  # Which (done, size) each row was made for.
    paths = np.empty((2, min(MOST_PATHS, (pairs + 1) ** (groups - 1)), 4))  # Mismatches, P, Q, log(Q/P).
    # `place` and `totals` are where `_resume` starts. It describes their slots.
    place, totals = np.array([0, 0, 0, 0, groups + 1]), np.array([best, 0.0])
    bounds = np.zeros((len(cuts), 2))
    while not _resume(
        cuts, tables, (offsets, rows, sums, filled, paths), place, totals, error, underflow, _STEPS_PER_CALL, bounds
    ):
        meter(_STEPS_PER_CALL)
    return bounds


@kernel
def _resume(
    cuts: Array,
    tables: Any,
    scratch: Any,
    place: Array,
    totals: Array,
    error: float,
    underflow: float,
    most: int,
    bounds: Array,
) -> bool:
    """Go on from `place` and `totals`, a group at a time, for about `most` steps. True once all is done."""
    (heads, ways, teacher, logs), (offsets, rows, sums, filled, paths) = tables, scratch
    groups, pairs = cuts.shape[1] - 1, cuts[0, -1]
    i = place[0]  # The schedule in hand.
    tried = place[1]  # Its pass, as an index into FLOORS.
    j = place[2]  # Its next group.
    live = place[3]  # The number of paths that reach that group.
    failed_prefix = place[4]  # So many first cuts ruled out the last schedule, and so any that shares them.
    best = totals[0]  # The greatest lower bound on an overlap so far.
    dropped = totals[1]  # The overlap of the paths that this pass did not extend.
    steps = 0
    while i < len(cuts) and steps < most:
        if tried == 0 and j == 0:
            same = 0
            while i > 0 and same < groups and cuts[i, same + 1] == cuts[i - 1, same + 1]:
                same += 1
            if same >= failed_prefix:
                i += 1
                continue
            failed_prefix = groups + 1
            if best <= 0:  # Every floor is 0, so the earlier passes would be no cheaper.
                tried = len(FLOORS) - 1
        if j == 0:
            paths[0, 0, 0], paths[0, 0, 1], paths[0, 0, 2], paths[0, 0, 3] = 0.0, 1.0, 1.0, 0.0
            live, dropped = 1, 0.0
        final, least = tried == len(FLOORS) - 1, FLOORS[tried] * best
        done, size = cuts[i, j], cuts[i, j + 1] - cuts[i, j]
        last, stamp = done + size == pairs, done * (pairs + 1) + size
        old, new, teacher_row = paths[j % 2], paths[1 - j % 2], teacher[0, size]
        grown, kept, offset = 0, 0.0, np.uint64(offsets[j])
        for k in range(live):
            m, p, q = int(old[k, 0]), old[k, 1], old[k, 2]
            if filled[j, m] != stamp:
                filled[j, m] = stamp
                _fill_row(rows[m, offsets[j] :], size, heads[0, done, m], heads[1, done, m], ways)
            slope = logs[0, done, m] - logs[1, done, m]
            start = old[k, 3] + size * logs[1, done, m]
            part = 0.0
            if last and final:
                for z in range(size + 1):
                    part += min(p * teacher_row[z], q * rows[m, offset + np.uint64(z)])
            elif last:
                if filled[groups, m] != stamp:
                    filled[groups, m] = stamp
                    _fill_sums(sums[m], rows[m, offsets[j] :], size, slope > 0)
                crossing = -start / slope + 1
                split = int(min(crossing, size + 1.0)) if crossing > 0 else 0
                part = q * sums[m, split] + p * teacher[2 if slope > 0 else 1, size, split]
                part = min(part, min(p, q))
            else:
                lost = 0.0
                for z in range(size + 1):
                    next_p, next_q = p * teacher_row[z], q * rows[m, offset + np.uint64(z)]
                    overlap = min(next_p, next_q)
                    if overlap > least and grown < MOST_PATHS:
                        new[grown, 0], new[grown, 1], new[grown, 2] = m + z, next_p, next_q
                        new[grown, 3] = start + z * slope
                        grown += 1
                        part += overlap
                    else:
                        lost += overlap
                dropped += lost
            kept += part
        steps += (live if last and not final else live * size) + min(live, done + 1) * size
        live = grown
        if (kept + dropped) * (1 + error) + underflow < best:
            i, tried, j, failed_prefix = i + 1, 0, 0, j + 1
        elif not last:
            j += 1
        elif not final:
            tried, j = tried + 1, 0
        else:
            bounds[i, 0] = kept * (1 - error) - underflow
            bounds[i, 1] = (kept + dropped) * (1 + error) + underflow
            i, tried, j, best = i + 1, 0, 0, max(best, bounds[i, 0])
    place[0], place[1], place[2], place[3], place[4] = i, tried, j, live, failed_prefix
    totals[0], totals[1] = best, dropped
    return bool(i == len(cuts))


@inner
def _fill_sums(sums: Array, row: Array, size: int, rising: bool) -> None:
    """Sums of the end of `row` on which Q is the smaller, each added up from that end."""
    if rising:
        sums[0] = 0.0
        for z in range(size + 1):
            sums[z + 1] = sums[z] + row[z]
    else:
        sums[size + 1] = 0.0
        for z in range(size, -1, -1):
            sums[z] = sums[z + 1] + row[z]
