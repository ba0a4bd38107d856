"""Grow one extremely randomised tree (Geurts, Ernst and Wehenkel, Machine Learning 63, 2006) on sixteen outputs."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from callfront.jit.float_vectors import LANES, broadcast, load, pair_sums, store
from callfront.jit.kernel import inlined, kernel
from callfront.linear.witnesses.subproblems import random_below
from callfront.policies.forest import CODES, LEAF

Array = NDArray[Any]
_NEGLIGIBLE = 1e-5  # A node is pure once its squared error is below this share of its targets' squares.


@kernel
def grow_tree(
    codes: Array,
    has_missing: Array,
    targets: Array,
    weights: Array,
    sample: Array,
    others: Array,
    least_leaf: int,
    tries: int,
    state: Array,
    nodes: Array,
    leaves: Array,
) -> int:
    """Fill `nodes` as `Forest` lists them, and `leaves` with the leaf of each row. Returns the number of nodes.

    `codes` has two rows for each column, with missing values low and then high. The rows in `sample` choose the
    splits, and those in `others` only follow them. Each split is the best, in squared error, of one random cut in each
    of `tries` columns. `targets` are already multiplied by `weights`.
    """
    ranges = np.empty((len(nodes), 4), np.int64)  # Each node's part of `sample`, and of `others`.
    ranges[0, 0], ranges[0, 1], ranges[0, 2], ranges[0, 3] = 0, len(sample), 0, len(others)
    columns, gathered = np.arange(len(has_missing)), np.empty(len(sample), np.uint8)
    lanes = np.empty((1, LANES), np.float32)
    node, count = 0, 1
    while node < count:
        start, stop, first, last = ranges[node, 0], ranges[node, 1], ranges[node, 2], ranges[node, 3]
        split = LEAF
        if stop - start >= 2 * least_leaf:
            split = _best_split(
                codes,
                has_missing,
                targets,
                weights,
                sample[start:stop],
                least_leaf,
                tries,
                state,
                columns,
                gathered,
                lanes,
            )
        if split == LEAF:
            for at in range(start, stop):
                leaves[sample[at]] = node
            for at in range(first, last):
                leaves[others[at]] = node
        else:
            middle = _partition(codes, split, sample, start, stop)
            other_middle = _partition(codes, split, others, first, last)
            if not has_missing[split // (2 * CODES)] and stop - middle > middle - start:
                split += CODES  # A missing value, which the log never held here, goes with the majority.
            ranges[count, 0], ranges[count, 1], ranges[count, 2], ranges[count, 3] = start, middle, first, other_middle
            count += 1
            ranges[count, 0], ranges[count, 1], ranges[count, 2], ranges[count, 3] = middle, stop, other_middle, last
            count += 1
        nodes[node] = split
        node += 1
    return count


@inlined
def _best_split(
    codes: Array,
    has_missing: Array,
    targets: Array,
    weights: Array,
    rows: Array,
    least_leaf: int,
    tries: int,
    state: Array,
    columns: Array,
    gathered: Array,
    lanes: Array,
) -> int:
    total, squares, mass = broadcast(0.0), broadcast(0.0), 0.0
    for row in rows:
        target = load(targets, row, 0)
        total, squares, mass = total + target, squares + target * target / weights[row], mass + weights[row]
    mean = total / mass
    if _sum(squares - total * mean, lanes) <= _NEGLIGIBLE * _sum(squares, lanes):
        return LEAF
    if len(rows) == 2:  # Every cut between two rows is equally good.
        tries = 1
    best, best_gain = LEAF, -1.0
    for drawn in range(len(columns)):
        other = drawn + random_below(state, len(columns) - drawn)
        column = columns[other]
        columns[other], columns[drawn] = columns[drawn], column
        entry = 2 * column + (random_below(state, 2) if has_missing[column] else 0)
        low, high = np.int64(CODES), np.int64(0)
        for at in range(len(rows)):
            code = np.int64(codes[entry, rows[at]])
            gathered[at], low, high = code, min(low, code), max(high, code)
        if low == high:
            continue
        cut = low + random_below(state, high - low)
        above, above_mass, above_rows = broadcast(0.0), np.float32(0), np.int64(0)
        for at in range(len(rows)):
            is_above = np.int64(gathered[at] > cut)  # Multiplying by it avoids a branch that is hard to predict.
            above += load(targets, rows[at], 0) * np.float32(is_above)
            above_mass += weights[rows[at]] * np.float32(is_above)
            above_rows += is_above
        if min(above_rows, len(rows) - above_rows) < least_leaf:
            continue
        excess = above - mean * above_mass
        gain = _sum(excess * excess, lanes) / max(above_mass * (mass - above_mass), 1e-30)
        if gain > best_gain:
            best, best_gain = entry * CODES + cut, gain
        tries -= 1
        if not tries:
            break
    return best


@inlined
def _sum(vector: Any, lanes: Array) -> float:
    vector = pair_sums(vector, vector)
    store(lanes, 0, 0, pair_sums(vector, vector))
    return (lanes[0, 0] + lanes[0, 1]) + (lanes[0, 2] + lanes[0, 3])


@inlined
def _partition(codes: Array, split: int, rows: Array, start: int, stop: int) -> int:
    """Move the rows that go low to the front of `rows[start:stop]`, and return where the others begin."""
    entry, cut, middle = split // CODES, split % CODES, start
    for at in range(start, stop):
        row = rows[at]
        rows[at], rows[middle] = rows[middle], row
        middle += codes[entry, row] <= cut
    return middle
