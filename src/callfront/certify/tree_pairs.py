"""The least loss of any tree of three or more yes/no calls, by branch and bound on sums over pairs of tests.

Branch 2t holds the rows that answer no to test t, and branch 2t + 1 the others. Leaves have the same choices at every
level. The rules and their proofs are in `docs/formats/task-certificates.md`.
"""

import hashlib
from typing import Any

import numpy as np

from callfront.certify import kernels
from callfront.certify.findings import Findings
from callfront.certify.tree_table import Table

LANES = 32  # A row of sums is a whole number of blocks of this length, so that the loops are vectorised.
_MOST_TESTS, _MOST_SUMS, _MOST_CELLS = 400, 2**24, 2**24
_MOST_KEPT = 2**26  # Bounds that are stored for other paths. Past this the search goes on without storing more.
_BRIEF = 2**33  # So many vectorised additions take under a second.


def yes_no_tests(table: Table) -> Any:
    """Rows × tests, true for a yes. None if a test has more replies, or if the sums would be too many."""
    cuts = []
    for source, (ranks, ordered) in enumerate(zip(table.ranks, table.ordered, strict=True)):
        present = np.unique(ranks)
        if len(present) > 2 and present[-1] >= ordered:
            return None
        cuts += [(source, rank) for rank in present[1:]]
    count = len(cuts) + LANES
    if not 0 < len(cuts) <= _MOST_TESTS or table.width * count**2 > _MOST_SUMS or len(table.tops) * count > _MOST_CELLS:
        return None
    distinct = {(yes ^ yes[0]).tobytes(): yes for yes in (table.ranks[source] >= rank for source, rank in cuts)}
    return np.array(list(distinct.values())).T.copy()


def least_loss(table: Table, yes: Any, calls: int, limit: int, findings: Findings) -> int:
    """The least loss of a tree with up to `calls` calls, or `limit` if that is less."""
    arrays, known = tuple(table), dict[Any, tuple[int, bool]]()
    branches = np.stack([~yes, yes], axis=2).reshape(len(yes), -1)
    each_row = table.width * (yes.shape[1] + LANES) ** 3  # A bound on the additions of `_three_calls`.
    # `stored[places[path][branch]]` bounds the children of the node at `path` and then `branch`. Row 0 is all zeros.
    stored = np.zeros((_MOST_KEPT // branches.shape[1], branches.shape[1]), table.tops.dtype)
    places, used = dict[frozenset[int], Any](), 1

    def least(rows: Any, path: frozenset[int], limit: int) -> int:
        """A lower bound on a node's loss, which is exact if it is below `limit`."""
        nonlocal used
        key = hashlib.sha256(rows.tobytes()).digest(), len(path)
        bound, exact = known.get(key, (0, False))
        if exact or bound >= limit:
            return bound
        bounds = np.zeros(branches.shape[1], np.int64)
        for branch in path:  # The order of calls does not change the rows that they lead to.
            if (others := places.get(path - {branch})) is not None:
                np.maximum(bounds, stored[others, branch], out=bounds)
        if calls - len(path) > 3 and (yes[rows] != yes[rows[0]]).any():
            bound = search(rows, path, bounds, limit)
        else:
            brief = each_row * (len(rows) + 16) < _BRIEF
            run = kernels.run_briefly if brief else kernels.run
            bound, bounds = run(
                findings, kernels.for_type(_three_calls, table.tops.dtype), arrays, yes, rows, bounds, limit
            )
        if used + len(places) < len(stored):
            stored[used], known[key] = bounds, (int(bound), bound < limit)
            for branch in path:
                places.setdefault(path - {branch}, np.zeros(len(bounds), np.int32))[branch] = used
            used += 1
        return int(bound)

    def search(rows: Any, path: frozenset[int], bounds: Any, limit: int) -> int:
        """The same, from its children. It raises their `bounds` as it goes."""
        inside, tops = branches[rows], table.tops[rows].astype(np.int64)
        masses = (tops @ inside).reshape(-1, 2)
        tests = np.flatnonzero(masses.all(axis=1))
        for done, test in enumerate(tests.tolist()):
            if not path:
                findings.progress = f"checking every tree: {len(tests) - done:,} first calls are left"
            heavier = 2 * test + int(masses[test].argmax())
            for branch in heavier, heavier ^ 1:
                if bounds[branch] + bounds[branch ^ 1] < limit:
                    own = inside[:, branch]
                    loss = least(rows[own], path | {branch}, limit - int(bounds[branch ^ 1]))
                    np.maximum(bounds, loss - tops[own] @ ~inside[own], out=bounds)
            limit = min(limit, int(bounds[2 * test] + bounds[2 * test + 1]))
        return int(bounds.reshape(-1, 2)[tests].sum(axis=1).min())

    return min(limit, least(np.arange(len(yes)), frozenset(), limit))


def _three_calls(stop: Any, table: Any, yes: Any, rows: Any, known: Any, limit: int) -> tuple[Any, Any]:
    """What `search` does, for a node with three calls left. Its children are solved exactly, from sums.

    An *item* is the smaller branch of a test that splits the node; the last item is the whole node. `sums[c, i, j]` is
    the gain of column c on the rows in both items i and j. A further column holds their tops.
    """
    tops, width, bounds = table[2], table[6], known.copy()
    items, held = _items(stop, yes, rows, tops)
    whole = len(items)
    node = np.zeros((width + 1, whole + 1, held.shape[1]), tops.dtype)
    sums, others, counted = np.zeros_like(node), np.zeros_like(node), np.zeros(len(rows), tops.dtype)
    for place, row in enumerate(rows):
        _add(stop, table, node, held[place], row, 1)
    least = np.int64(node[width, whole, whole]) - node[:width, whole, whole].max()
    for item, branch in enumerate(items):
        for larger in range(2):
            if stop[0] or bounds[branch] + bounds[branch ^ 1] >= min(limit, least):
                break
            if not larger:
                # The sums move from one item to the next, unless it is less work to start again.
                if (held[:, item] != counted).sum() > -held[:, item].sum():
                    sums[:], counted[:] = 0, 0
                for place, row in enumerate(rows):
                    if held[place, item] != counted[place]:
                        _add(stop, table, sums, held[place], row, counted[place] - held[place, item])
                        counted[place] = held[place, item]
            else:
                np.subtract(node, sums, others)
            child = others if larger else sums
            mass, loss = child[width, whole], child[width, whole, whole] - _two_calls(stop, child)
            for other, smaller in enumerate(items):
                bounds[smaller] = max(bounds[smaller], loss - (mass[whole] - mass[other]))
                bounds[smaller ^ 1] = max(bounds[smaller ^ 1], loss - mass[other])
        least = min(least, bounds[branch] + bounds[branch ^ 1])
    return least, bounds


def _items(stop: Any, yes: Any, rows: Any, tops: Any) -> tuple[Any, Any]:
    """Each item's branch; and rows × items, which is -1 where the item holds the row and otherwise 0."""
    counts = np.zeros(yes.shape[1], np.int32)
    for row in rows:
        if stop[0]:
            break
        for test in range(len(counts)):
            counts[test] += yes[row, test]
    tests = np.flatnonzero((counts > 0) & (counts < len(rows)))
    replies = 2 * counts[tests] <= len(rows)
    held = np.zeros((len(rows), (len(tests) // LANES + 1) * LANES), tops.dtype)
    for place, row in enumerate(rows):
        if stop[0]:
            break
        for item in range(len(tests)):
            held[place, item] = -int(yes[row, tests[item]] == replies[item])
        held[place, len(tests)] = -1
    return 2 * tests + replies, held


def _add(stop: Any, table: Any, sums: Any, held: Any, row: int, sign: int) -> None:
    """Add a row to the sums, or with the sign -1 take it out."""
    _, _, tops, starts, columns, gains, width = table
    whole = sums.shape[1] - 1
    if stop[0]:
        return
    for lane in range(len(held)):
        sums[width, whole, lane] += held[lane] & sign * tops[row]
    for entry in range(starts[0, row], starts[0, row + 1]):
        column, gain = columns[entry], sign * gains[entry]
        for item in range(whole + 1):
            if held[item]:
                for lane in range(len(held)):
                    sums[column, item, lane] += held[lane] & gain


def _two_calls(stop: Any, sums: Any) -> Any:
    """The best gain of two calls. Each lane tries one first call, and finds the best second one on both its sides."""
    whole, lanes, narrow = sums.shape[1] - 1, sums.shape[2], sums.dtype.type
    leaves, sides = np.zeros((4, lanes), sums.dtype), np.zeros((2, lanes), sums.dtype)
    for item in range(whole + 1):
        if stop[0]:
            break
        for column in range(len(sums) - 1):
            total, own = sums[column, whole, whole], sums[column, item, whole]
            if total:
                for lane in range(lanes):
                    both, first = sums[column, item, lane], sums[column, whole, lane]
                    leaves[0, lane] = max(leaves[0, lane], both)
                    leaves[1, lane] = max(leaves[1, lane], narrow(first - both))
                    leaves[2, lane] = max(leaves[2, lane], narrow(own - both))
                    leaves[3, lane] = max(leaves[3, lane], narrow(total - first - (own - both)))
        for lane in range(lanes):
            sides[0, lane] = max(sides[0, lane], narrow(leaves[0, lane] + leaves[1, lane]))
            sides[1, lane] = max(sides[1, lane], narrow(leaves[2, lane] + leaves[3, lane]))
            leaves[0, lane] = leaves[1, lane] = leaves[2, lane] = leaves[3, lane] = 0
    return np.int64((sides[0] + sides[1]).max())
