"""Best lists on some of a layout's rows, and the row values that bound every plan."""

import numpy as np

from callfront.search.driver import Driver
from callfront.tables.columns import Flags, Floats, Indices
from callfront.tables.coverage.best_list import best_coverage, by_gain
from callfront.tables.coverage.kernels import advance_search, greedy_list, start_search
from callfront.tables.trees.layout import Layout

_QUICK_CELLS = 2**26  # A search for a list that reads more of the table goes to `best_coverage`, which can be stopped.
_BLOCK = 2**22  # Cells of a temporary matrix.


def overlapping_list(
    layout: Layout, rows: Indices, float_weights: Floats, size: int, driver: Driver
) -> tuple[list[int], float, bool]:
    """The best list for `rows`, what it covers, and whether that is proved: `driver` may stop the search.

    Each response in the list is the one that adds most to those before it, so few verifications are spent.
    """
    accept, weights = layout.accept[rows], float_weights[rows]
    places, chosen = np.arange(len(rows), dtype=np.int32), np.empty(size, dtype=np.int32)
    greedy = greedy_list(accept, weights, places, chosen)
    value, proved = greedy, False
    if not driver.should_stop() or accept.size < _BLOCK:
        work_limit = _QUICK_CELLS // max(64, accept.shape[1]) // (64 if driver.stopped else 1)
        state = start_search(accept, weights, places, size)
        value, proved = advance_search(accept, weights, state, greedy, work_limit, chosen)
    if not proved and not driver.should_stop():
        from callfront.tables.coverage.table import Table

        found = best_coverage(Table(accept, size), weights, driver)
        return list(found.best), found.weight, found.upper <= found.weight
    members = chosen[chosen >= 0]
    return (by_gain(accept, weights, members) if value > greedy else members).tolist(), value, proved


def best_case_rows(layout: Layout, size: int, driver: Driver) -> Flags:
    """Whether a list of `size` solves each row once every test is known. The weights of those are the row values.

    No plan for a node is worth more than the sum of its row values. If `driver` stops, some rows stay marked that
    are not solved, which only loosens that bound.
    """
    weights, groups = layout.weights, layout.groups
    solved = np.ones(len(weights), dtype=bool)
    crowded = np.flatnonzero(np.bincount(groups)[groups] > size)  # Rows in a group that one list may not cover.
    if not len(crowded):
        return solved
    rows = crowded[np.lexsort((-weights[crowded], groups[crowded]))]
    firsts = np.flatnonzero(np.diff(groups[rows], prepend=-1))
    sizes = np.diff(firsts, append=len(rows))
    if not layout.overlapping:
        solved[rows] = np.arange(len(rows)) - np.repeat(firsts, sizes) < size
    elif size == 1:
        best, most = np.zeros(len(firsts), np.int64), np.zeros(len(firsts), np.int64)
        step = max(1, _BLOCK // len(rows))
        for start in range(0, len(layout.responses), step):
            if start and driver.should_stop():
                return solved
            masses = np.add.reduceat(layout.accept[rows, start : start + step] * weights[rows, None], firsts)
            best = np.where(masses.max(axis=1) > most, start + masses.argmax(axis=1), best)
            most = np.maximum(most, masses.max(axis=1))
        solved[rows] = layout.accept[rows, np.repeat(best, sizes)]
    else:
        for first, count in zip(firsts.tolist(), sizes.tolist(), strict=True):
            if driver.should_stop():
                break
            group = rows[first : first + count]
            listed, _, proved = overlapping_list(layout, group, layout.float_weights, size, driver)
            if proved:
                solved[group] = layout.accept[group][:, listed].any(axis=1)
    return solved
