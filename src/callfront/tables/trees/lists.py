"""Best lists on some of a layout's rows, and the stakes that they give."""

import numpy as np

from callfront.search.driver import Driver
from callfront.tables.columns import Floats, Indices
from callfront.tables.coverage.best_list import best_coverage
from callfront.tables.coverage.kernels import advance_search, greedy_list, start_search
from callfront.tables.trees.layout import Layout

_QUICK_WORK = 2**20


def overlapping_list(
    layout: Layout, rows: Indices, amounts: Floats, size: int, driver: Driver
) -> tuple[list[int], float, bool]:
    """The best list for `rows`, what it covers, and whether that is proved: `driver` may stop the search.

    Each response in the list is the one that adds most to those before it, so few verifications are spent.
    """
    accept, weights = layout.accept[rows], amounts[rows]
    places, chosen = np.arange(len(rows), dtype=np.int32), np.empty(size, dtype=np.int32)
    greedy = greedy_list(accept, weights, places, chosen)
    state = start_search(accept, weights, places, size)
    value, proved = advance_search(accept, weights, state, greedy, _QUICK_WORK, chosen)
    if not proved and not driver.should_stop():
        from callfront.tables.coverage.table import Table

        found = best_coverage(Table(accept, size), weights, driver)
        return list(found.best), found.weight, found.upper <= found.weight
    members = chosen[chosen >= 0]
    if value > greedy:
        order = np.empty(len(members), dtype=np.int32)
        greedy_list(np.ascontiguousarray(accept[:, members]), weights, places, order)
        members = members[order[order >= 0]]
    return members.tolist(), value, proved


def stakes_of(layout: Layout, size: int, driver: Driver) -> Indices:
    """Each row's weight if a list of `size` would cover it once every test is known, and 0 if not.

    No plan covers more of a node than its rows' stakes. If `driver` stops, some stay at their full weight.
    """
    stakes, groups = layout.weights.copy(), layout.groups
    crowded = np.flatnonzero(np.bincount(groups)[groups] > size)
    if not len(crowded):
        return stakes
    rows = crowded[np.lexsort((-stakes[crowded], groups[crowded]))]
    firsts = np.flatnonzero(np.diff(groups[rows], prepend=-1))
    sizes = np.diff(firsts, append=len(rows))
    if not layout.overlapping:
        stakes[rows[np.arange(len(rows)) - np.repeat(firsts, sizes) >= size]] = 0
    elif size == 1:
        best = np.add.reduceat(layout.accept[rows] * stakes[rows, None], firsts).argmax(axis=1)
        stakes[rows] *= layout.accept[rows, np.repeat(best, sizes)]
    else:
        for group in np.split(rows, firsts[1:]):
            if driver.should_stop():
                break
            listed, _, proved = overlapping_list(layout, group, layout.amounts, size, driver)
            if proved:
                stakes[group] *= layout.accept[group][:, listed].any(axis=1)
    return stakes
