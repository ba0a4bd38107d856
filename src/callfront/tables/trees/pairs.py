"""Solve a node's last two calls at once, from the weight of each response in each pair of lanes.

A pair table has a row for each response and *item*, and a column for each lane. The items are the lane `whole` and
every branch of each test but its heaviest, whose weights follow by subtraction. `node_table` counts all rows of the
parent, and `counted_table` those in the set `counted`, which moves from one child to the next.

With two answers and only yes/no tests, one SIGNED table of the difference between the answers' weights is enough,
since a leaf covers (mass + |difference|) / 2.
"""

from typing import Any

import numpy as np

from callfront.jit.kernel import inner, kernel, lowest_bit, popcount
from callfront.jit.vectors import WIDTH, at, larger, largest, load, masked, smaller, splat, store
from callfront.tables.trees.nodes import gather, group_by_response, list_size, sum_largest, sum_weights
from callfront.tables.trees.space import (
    COUNTED_MASS,
    FRAME_SIZE,
    PAIR_TESTS,
    RUN_COUNT,
    SIGNED,
    TABLES_READY,
    TEST_COUNT,
    WORK,
)

_CHUNK = 4 * WIDTH  # A row's vectors for this many lanes stay in registers.


@inner
def _add_rows(space: Any, table: Any, bits: Any, sign: int) -> None:
    """Add a set's rows to a table, or with `sign` -1 take them out; likewise their mass and row values."""
    count = gather(space, bits)
    lanes, signed = space.lanes, space.state[SIGNED]
    sum_weights(space, space.rows, count, space.row_values, space.inside)
    for lane in range(0, lanes, WIDTH):
        before, change = load(space.counted_values, lane), load(space.inside, lane)
        store(space.counted_values, lane, before + change if sign > 0 else before - change)
    mass = 0
    for run in range(group_by_response(space, count)):
        response = space.run_responses[run]
        rows = at(table, 0 if signed else space.slots[response] * (space.whole + 1) * lanes)
        factor = -sign if signed and response else sign
        for lane in range(0, lanes, _CHUNK):
            left = lanes - lane
            for place in range(space.ends[run], space.ends[run + 1]):
                row = space.members[place]
                row_bits = at(space.row_bits, row * space.lane_words)
                mass += 0 if lane else space.weights[row]
                weight = splat(table, factor * space.weights[row])
                low, high = row_bits[lane >> 6], row_bits[(lane >> 6) + 1]
                a, b = masked(weight, low), masked(weight, low >> 32)
                c, d = masked(weight, high), masked(weight, high >> 32)
                for word in range(space.lane_words):
                    items = (row_bits[word] ^ space.flips[word]) & space.item_mask[word]
                    while items:
                        sums = at(rows, (64 * word + lowest_bit(items)) * lanes + lane)
                        items &= items - 1
                        store(sums, 0, load(sums, 0) + a)
                        if left > WIDTH:
                            store(sums, WIDTH, load(sums, WIDTH) + b)
                            if left > 2 * WIDTH:
                                store(sums, 2 * WIDTH, load(sums, 2 * WIDTH) + c)
                                if left > 3 * WIDTH:
                                    store(sums, 3 * WIDTH, load(sums, 3 * WIDTH) + d)
        space.state[WORK] += (space.ends[run + 1] - space.ends[run]) * space.state[PAIR_TESTS] * lanes // 128
    space.state[COUNTED_MASS] += sign * mass


@inner
def _clear(space: Any, table: Any, everything: bool) -> None:
    """Empty `counted` and zero a table. Unless `everything`, responses without weight are known to be zero."""
    lanes, zero = space.lanes, splat(table, 0)
    for slot in range(1 if space.state[SIGNED] else space.state[RUN_COUNT]):
        rows = at(table, slot * (space.whole + 1) * lanes)
        if everything or space.state[SIGNED] or rows[space.whole * lanes + space.whole]:
            for item in range(space.item_ends[space.state[PAIR_TESTS]] + 1):
                for lane in range(0, lanes, WIDTH):
                    store(rows, space.items[item] * lanes + lane, zero)
    for lane in range(0, lanes, WIDTH):
        store(space.counted_values, lane, zero)
    for word in range(space.words):
        space.counted[word] = 0
    space.state[COUNTED_MASS] = 0


@inner
def _choose_items(space: Any, order: Any, count: int) -> None:
    """Choose the items of the scanned node, from the `count` tests in `order` that split it."""
    for word in range(space.lane_words):
        space.item_mask[word] = space.flips[word] = 0
    items = 0
    for place in range(count):
        test = order[place]
        if test < space.yes_no:
            space.flips[test >> 6] |= np.int64(2 * space.mass[test] > space.mass[space.whole]) << (test & 63)
            space.items[items] = test
            items += 1
        else:
            heaviest = space.branches[space.starts[test]]
            for lane in range(heaviest + 1, heaviest + space.starts[test + 1] - space.starts[test]):
                lighter = lane
                if space.mass[lane] > space.mass[heaviest]:
                    lighter, heaviest = heaviest, lane
                space.items[items] = lighter
                items += space.mass[lighter] > 0
        space.item_ends[place + 1] = items
    space.items[items] = space.whole
    for item in range(items + 1):
        space.item_mask[space.items[item] >> 6] |= 1 << (space.items[item] & 63)
    space.state[PAIR_TESTS] = count
    space.state[SIGNED] = space.response_count == 2 and space.yes_no == space.tests and not space.overlapping


@inner
def _signed_value(space: Any, complement: bool) -> int:
    """The best value of two calls, from the signed table.

    A second call splits a cell of signed weight D into t and D - t, and scores |t| + |D - t| = max(|D|, |2t - D|).
    So only the largest and the smallest t matter.
    """
    lanes, whole, counted, node = space.lanes, space.whole, space.counted_table, space.node_table
    best = zero = splat(counted, 0)
    for lane in range(0, space.yes_no, WIDTH):
        most_in = least_in = most_out = least_out = inside = outside = zero
        for place in range(space.state[PAIR_TESTS] + 1):
            row = space.items[place] * lanes
            inside, total = load(counted, row + lane), splat(counted, counted[row + whole])
            if complement:
                inside, total = load(node, row + lane) - inside, splat(node, node[row + whole]) - total
            outside = total - inside
            most_in, least_in = larger(most_in, inside), smaller(least_in, inside)
            most_out, least_out = larger(most_out, outside), smaller(least_out, outside)
        # The last item is `whole`, so `inside` and `outside` now hold each cell's D.
        score = larger(most_in + most_in - inside, inside - least_in - least_in)
        best = larger(best, score + larger(most_out + most_out - outside, outside - least_out - least_out))
    mass = space.mass[whole] - space.state[COUNTED_MASS] if complement else space.state[COUNTED_MASS]
    space.state[WORK] += space.state[PAIR_TESTS] * lanes // WIDTH
    return (mass + largest(best)) >> 1


@inner
def _cell(space: Any, row: int, lane: int, side: int, complement: bool) -> Any:
    """A vector of the node's weights in one row of the table: in the lanes, or with `side` outside them."""
    counted, node = at(space.counted_table, row), at(space.node_table, row)
    value = splat(counted, counted[space.whole]) - load(counted, lane) if side else load(counted, lane)
    if complement:
        return (splat(node, node[space.whole]) - load(node, lane) if side else load(node, lane)) - value
    return value


@inner
def _general_value(space: Any, level: int, complement: bool) -> int:
    """The best value of two calls, for any responses and tests. Each lane tries one branch of the first call."""
    lanes, whole, cells, rest, sides = space.lanes, space.whole, space.cells, space.rest, space.sides
    live: Any = np.int64(0)
    for slot in range(space.state[RUN_COUNT]):
        space.live[live] = slot * (whole + 1) * lanes
        place = space.live[live] + whole * lanes + whole
        live += space.counted_table[place] != (space.node_table[place] if complement else 0)
    for run in range(live):
        store(
            cells, run * WIDTH, _cell(space, space.live[run] + whole * lanes, whole & -WIDTH, np.int64(0), complement)
        )
    store(sides, 0, sum_largest(cells, live, list_size(space, level)))
    best: Any = np.int64(sides[whole % WIDTH])
    size = list_size(space, level + 2)
    for side in range(2):
        for lane in range(0, space.yes_no if side else whole, WIDTH):
            for run in range(live):
                total = _cell(space, space.live[run] + whole * lanes, lane, side, complement)
                store(space.base, run * WIDTH, total)
                store(cells, run * WIDTH, total)
            value = sum_largest(cells, live, list_size(space, level + 1))
            for group in range(space.state[PAIR_TESTS]):
                total, remaining = splat(cells, 0), space.base
                for place in range(space.item_ends[group], space.item_ends[group + 1]):
                    row = space.items[place] * lanes
                    for run in range(live):
                        part = _cell(space, space.live[run] + row, lane, side, complement)
                        store(cells, run * WIDTH, part)
                        store(rest, run * WIDTH, load(remaining, run * WIDTH) - part)
                    total, remaining = total + sum_largest(cells, live, size), rest
                value = larger(value, total + sum_largest(rest, live, size))
            store(sides, side * lanes + lane, value)
            space.state[WORK] += live * space.item_ends[space.state[PAIR_TESTS]] * min(size, live)
    for test in range(space.tests):
        gained = 0
        for place in range(space.starts[test], space.starts[test + 1]):
            gained += sides[space.branches[place]]
        best = max(best, gained)
    return best


@kernel
def two_calls(space: Any, level: int) -> int:
    """The best value of two calls from the node at `level`, whose parent was the last to be opened.

    It leaves the sum of the node's row values in each lane in `space.inside`. The counted table is updated to hold
    either the node or its complement in the parent, whichever changes fewer rows, so similar branches share most of
    their counting.
    """
    node = at(space.keys, level * space.key_words)
    parent, counted, changed = at(node, -space.key_words), space.counted, space.changed
    if not space.state[TABLES_READY]:
        space.state[TABLES_READY] = True
        order = at(space.orders, (level - 1) * (space.tests + 1))
        _choose_items(space, order, space.frames[(level - 1) * FRAME_SIZE + TEST_COUNT])
        _clear(space, space.node_table, np.bool_(True))
        _add_rows(space, space.node_table, parent, np.int64(1))
        _clear(space, space.counted_table, np.bool_(True))
    rows = inside = moved = 0
    for word in range(space.words):
        rows += popcount(parent[word])
        inside += popcount(node[word])
        moved += popcount(node[word] ^ counted[word])
    complement = 2 * moved > rows
    if min(inside, rows - inside) < min(moved, rows - moved):
        complement = 2 * inside > rows
        _clear(space, space.counted_table, np.bool_(False))
    for sign in range(-1, 2, 2):
        some = 0
        for word in range(space.words):
            wanted = node[word] ^ parent[word] if complement else node[word]
            changed[word] = wanted & ~counted[word] if sign > 0 else counted[word] & ~wanted
            counted[word] ^= changed[word]
            some |= changed[word]
        if some:
            _add_rows(space, space.counted_table, changed, sign)
    row_values = at(space.lane_values, (level - 1) * space.lanes)
    for lane in range(0, space.lanes, WIDTH):
        sums = load(space.counted_values, lane)
        store(space.inside, lane, load(row_values, lane) - sums if complement else sums)
    if space.state[SIGNED]:
        return _signed_value(space, complement)
    return _general_value(space, level, complement)
