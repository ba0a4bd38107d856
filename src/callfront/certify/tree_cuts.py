"""The least loss of any tree, over every threshold: solve a few cuts, and bound the others by their neighbours.

A node is its `order`: for each source, its rows by rising rank. A *part* of it is a source and a range of ranks, from
`low` up to `high`. The rules and their proofs are in `docs/formats/task-certificates.md`.
"""

import hashlib
from typing import Any

import numpy as np

from callfront.certify import kernels
from callfront.certify.findings import Findings
from callfront.certify.tree_table import Table, leaf_loss

LANES = 64  # Parts that one scan of the rows solves together.
# The fields of an open cut. It is the PLACE-th of its node, and ranks from RANK on go right. MOVED is the sum of the
# tops on its left. LEFT and RIGHT are lower bounds on the losses of its two sides.
SOURCE, RANK, PLACE, MOVED, LEFT, RIGHT = range(6)


def least_loss(table: Table, calls: int, limit: int, findings: Findings) -> int:
    """The least loss of a tree with up to `calls` calls, or `limit` if that is less."""
    arrays, known = tuple(table), dict[Any, tuple[int, bool]]()
    shallow, inside, tests, leaf = (
        kernels.for_type(k, table.tops.dtype) for k in (_shallow, _inside, _tests, leaf_loss)
    )

    def least(order: Any, level: int, limit: int) -> int:
        key = hashlib.sha256(order[0].tobytes()).digest(), level
        bound, exact = known.get(key, (0, False))
        if not exact and bound < limit:
            bound = search(order, level, limit)
            known[key] = bound, bound < limit
        return min(bound, limit)

    def solve(order: Any, level: int, parts: Any, limits: Any) -> list[int]:
        """Each part's least loss one level down, or its limit if that is less."""
        if calls - level <= 3:
            jobs = (
                (arrays, order, part, level + 1, calls - level - 1, int(most))
                for part, most in zip(parts, limits, strict=True)
            )
            return list(map(int, kernels.run_each(findings, shallow, jobs)))
        children = (kernels.run_briefly(findings, inside, arrays, order, part) for part in parts)
        return [least(child, level + 1, int(most)) for child, most in zip(children, limits, strict=True)]

    def search(order: Any, level: int, limit: int) -> int:
        best = min(limit, int(kernels.run_briefly(findings, leaf, arrays, order[0], level)))
        cuts, groups = kernels.run_briefly(findings, tests, arrays, order)
        fixed = np.zeros(len(order), np.int64)
        for group in groups:
            fixed[group[0]] += solve(order, level, [group], [best - fixed[group[0]]])[0]
        while True:
            cuts, picks, slacks = kernels.run_briefly(findings, _next_round, cuts, fixed, best)
            if not len(picks):
                return best
            if not level:
                findings.progress = f"checking every tree: {len(cuts):,} first calls are left"
            sides, others = _sides(table.ordered, cuts, picks), fixed[cuts[picks, SOURCE]]
            for side, opposite in (LEFT, RIGHT), (RIGHT, LEFT):
                # A loss that passes what a cut needs by its slack closes its whole run, so no more is asked.
                limits = best - others - cuts[picks, opposite] + slacks
                asked = limits > cuts[picks, side]
                cuts[picks[asked], side] = solve(order, level, sides[side - LEFT :: 2][asked], limits[asked])
            best = min(best, int((others + cuts[picks, LEFT] + cuts[picks, RIGHT]).min()))

    order = np.array([np.argsort(ranks, kind="stable") for ranks in findings.each(table.ranks, 1)], np.uint32)
    if calls > 2:
        return least(order, 0, limit)
    return int(kernels.run(findings, shallow, arrays, order, np.array([0, 0, 1]), 0, calls, limit))


def _shallow(stop: Any, table: Any, parent: Any, part: Any, level: int, calls: int, limit: int) -> Any:
    """The least loss of a part with at most two calls, or `limit` if that is less."""
    order = _inside(stop, table, parent, part)
    best = min(limit, leaf_loss(stop, table, order[0], level))
    if calls == 0 or best <= 0:
        return best
    if calls == 1:
        return min(best, _one_call(stop, table, order, part.reshape(1, 3), level)[0])
    cuts, groups = _tests(stop, table, order)
    fixed = np.zeros(len(order), np.int64)
    for first in range(0, len(groups), LANES):
        for lane, loss in enumerate(_one_call(stop, table, order, groups[first : first + LANES], level + 1)):
            fixed[groups[first + lane, 0]] += loss
    while not stop[0]:
        cuts = _still_open(stop, cuts, fixed, best)
        if len(cuts) == 0:
            break
        picks = _spread(stop, cuts, LANES // 2)[0]
        for first in range(0, max(1, len(picks) + 1 - LANES // 2), LANES // 2):  # The rest wait for the next round.
            some = picks[first : first + LANES // 2]
            losses = _one_call(stop, table, order, _sides(table[1], cuts, some), level + 1)
            for at, pick in enumerate(some):
                cuts[pick, LEFT], cuts[pick, RIGHT] = losses[2 * at], losses[2 * at + 1]
                best = min(best, fixed[cuts[pick, SOURCE]] + cuts[pick, LEFT] + cuts[pick, RIGHT])
    return best


def _inside(stop: Any, table: Any, order: Any, part: Any) -> Any:
    """The order of a part's rows."""
    ranks, low, high, size = table[0][part[0]], part[1], part[2], 0
    for row in order[0]:
        size += int((low <= ranks[row]) & (ranks[row] < high))
    kept, at = np.empty(len(order) * size + 1, np.uint32), 0
    for rows in order:
        if stop[0]:
            return order
        for row in rows:
            kept[at] = row
            at += int((low <= ranks[row]) & (ranks[row] < high))
    return kept[:-1].reshape(len(order), size)


def _tests(stop: Any, table: Any, order: Any) -> tuple[Any, Any]:
    """The cuts of each source that splits a node, and the parts that are branches of all that source's cuts."""
    ranks, ordered, tops = table[:3]
    cuts, groups, count, extra = np.empty((order.size, 6), np.int64), np.empty((order.size, 3), np.int64), 0, 0
    for source, rows in enumerate(order):
        if stop[0] or len(rows) == 0 or ranks[source, rows[0]] == ranks[source, rows[-1]]:
            continue
        first, moved, last = count, np.int64(0), np.int64(-1)
        for row in rows:
            rank = np.int64(ranks[source, row])
            if rank != last and rank >= ordered[source]:
                groups[extra, 0], groups[extra, 1], groups[extra, 2] = source, rank, rank + 1
                extra += 1
            elif rank != last and last >= 0:
                count = _add_cut(cuts, count, source, rank, moved)
            moved, last = moved + tops[row], rank
        if count == first:  # All ordered ranks go right.
            count = _add_cut(cuts, count, source, np.int64(0), np.int64(0))
    return cuts[:count], groups[:extra]


def _add_cut(cuts: Any, at: int, source: int, rank: Any, moved: Any) -> int:
    cuts[at, SOURCE], cuts[at, RANK], cuts[at, PLACE], cuts[at, MOVED] = source, rank, at, moved
    cuts[at, LEFT] = cuts[at, RIGHT] = 0
    return at + 1


def _sides(ordered: Any, cuts: Any, picks: Any) -> Any:
    """The left and the right part of each picked cut."""
    parts = np.zeros((2 * len(picks), 3), np.int64)
    for at, pick in enumerate(picks):
        parts[2 * at, 0] = parts[2 * at + 1, 0] = cuts[pick, SOURCE]
        parts[2 * at, 2] = parts[2 * at + 1, 1] = cuts[pick, RANK]
        parts[2 * at + 1, 2] = ordered[cuts[pick, SOURCE]]
    return parts


def _still_open(stop: Any, cuts: Any, fixed: Any, best: int) -> Any:
    """Pass each cut's bounds to its neighbours, and keep the cuts that may lose less than `best`. In place."""
    for at in range(len(cuts) - 2, -1, -1):
        if cuts[at, SOURCE] == cuts[at + 1, SOURCE]:
            cuts[at, LEFT] = max(cuts[at, LEFT], cuts[at + 1, LEFT] - cuts[at + 1, MOVED] + cuts[at, MOVED])
            cuts[at, RIGHT] = max(cuts[at, RIGHT], cuts[at + 1, RIGHT])
    count, source, moved, left, right = 0, -1, 0, 0, 0
    for at in range(len(cuts)):
        if cuts[at, SOURCE] != source:
            if stop[0]:
                break
            source, moved, left, right = cuts[at, SOURCE], 0, 0, 0
        left, right = max(cuts[at, LEFT], left), max(cuts[at, RIGHT], right - cuts[at, MOVED] + moved)
        moved = cuts[at, MOVED]
        if fixed[source] + left + right < best:
            for field in range(LEFT):
                cuts[count, field] = cuts[at, field]
            cuts[count, LEFT], cuts[count, RIGHT] = left, right
            count += 1
    return cuts[:count]


def _spread(stop: Any, cuts: Any, wanted: int) -> tuple[Any, Any]:
    """About `wanted` cuts, with one or more in each run of neighbours; and the most that moves within that run.

    Any choice is sound.
    """
    picks, slacks, count, first = np.empty(len(cuts), np.int64), np.empty(len(cuts), np.int64), 0, 0
    for end in range(1, len(cuts) + 1):
        if end < len(cuts) and cuts[end, PLACE] == cuts[end - 1, PLACE] + 1 and cuts[end, 0] == cuts[end - 1, 0]:
            continue
        share = min(end - first, (end - first) * wanted // len(cuts) + 1)
        for step in range(1, share + 1):
            pick = picks[count] = first + step * (end - first) // (share + 1)
            slacks[count] = max(cuts[pick, MOVED] - cuts[first, MOVED], cuts[end - 1, MOVED] - cuts[pick, MOVED])
            count += 1
        first = end
    return picks[:count], slacks[:count]


def _next_round(stop: Any, cuts: Any, fixed: Any, best: int) -> tuple[Any, Any, Any]:
    cuts = _still_open(stop, cuts.copy(), fixed, best)
    picks, slacks = _spread(stop, cuts, 0)
    return cuts, picks, slacks


def _one_call(stop: Any, table: Any, order: Any, parts: Any, level: int) -> Any:
    """The least loss of each part with at most one call. Each part has a lane, so that the loops are vectorised."""
    ranks, ordered, tops, starts, columns, gains, width = table
    held, top = _held(stop, table, order[0], parts)
    best, total = np.zeros(LANES, tops.dtype), np.zeros(LANES, tops.dtype)
    sums, leaves = np.zeros((width, 2 * LANES), tops.dtype), np.zeros(2 * LANES, tops.dtype)
    # The constant source stands for no call, which beats a call only where the levels differ.
    for source in range(int(len(starts) == 1 and len(order) > 1), len(order)):
        rows, firsts, done = order[source], starts[min(level + (source > 0), len(starts) - 1)], 0
        while done < len(rows) and not stop[0]:
            done += _scan(stop, rows[done:], ranks[source], ordered[source], firsts, columns, gains, held, sums, leaves)
            for column in range(width):
                for lane in range(LANES):
                    leaves[lane] = max(leaves[lane], sums[column, LANES + lane])
                    sums[column, lane] = sums[column, LANES + lane] = 0
            for lane in range(LANES):
                total[lane] += leaves[lane]
                leaves[lane] = leaves[LANES + lane] = 0
        for lane in range(LANES):
            best[lane], total[lane] = max(best[lane], total[lane]), 0
    return (top - best)[: len(parts)]


def _scan(
    stop: Any,
    rows: Any,
    ranks: Any,
    ordered: int,
    firsts: Any,
    columns: Any,
    gains: Any,
    held: Any,
    sums: Any,
    leaves: Any,
) -> int:
    """Read the rows with ordered ranks, or else those of one rank, and return their number.

    The first half of `leaves` is the best gain of one leaf on the rows so far, and the second half is that up to the
    last cut. The first half of a column's `sums` is its own gain. The second half is the best gain of one leaf up to
    some cut and of this column after it.
    """
    narrow = sums.dtype.type
    first = last = ranks[rows[0]]
    for position in range(len(rows)):
        row = rows[position]
        if stop[0] or (ranks[row] >= ordered and ranks[row] != first):
            return position
        for entry in range(firsts[row], firsts[row + 1]):
            column, gain, cut, last = columns[entry], gains[entry], narrow(-int(ranks[row] != last)), ranks[row]
            for lane in range(LANES):
                gained, single = held[row, lane] & gain, leaves[lane]
                leaves[LANES + lane] = before = max(leaves[LANES + lane], single & cut)
                sums[column, lane] = own = narrow(sums[column, lane] + gained)
                sums[column, LANES + lane] = max(sums[column, LANES + lane], before) + gained
                leaves[lane] = max(single, own)
    return len(rows)


def _held(stop: Any, table: Any, rows: Any, parts: Any) -> tuple[Any, Any]:
    """Rows × lanes, with all bits set where a lane's part holds the row; and the sum of each part's tops."""
    ranks, _, tops = table[:3]
    held, top, first = np.zeros((len(tops), LANES), tops.dtype), np.zeros(LANES, tops.dtype), 0
    for end in range(1, len(parts) + 1):
        if end < len(parts) and parts[end, 0] == parts[first, 0]:  # The lanes of one source are filled together.
            continue
        low, high, own = np.zeros(LANES, np.int32), np.zeros(LANES, np.int32), ranks[parts[first, 0]]
        for lane in range(first, end):
            low[lane], high[lane] = parts[lane, 1], parts[lane, 2]
        for row in rows:
            if stop[0]:
                break
            rank = own[row]
            for lane in range(LANES):
                held[row, lane] |= -np.int32((low[lane] <= rank) & (rank < high[lane]))
        first = end
    for row in rows:
        weight = tops[row]
        for lane in range(LANES):
            top[lane] += held[row, lane] & weight
    return held, top
