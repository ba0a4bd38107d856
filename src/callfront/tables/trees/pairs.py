"""The last two calls at once, from the weight of each response in each pair of lanes.

A table has a row for each response and *item*, and a column for each lane. The items are `whole` and all
but the heaviest branch of each test, which follows by subtraction. With two answers and yes/no tests one
signed table is enough, since a leaf covers (mass + |difference|) / 2.
"""

from typing import Any

import numpy as np

from callfront.jit.kernel import inner, kernel, lowest_bit, popcount
from callfront.jit.vectors import WIDTH, at, larger, largest, load, masked, smaller, splat, store
from callfront.tables.trees.nodes import by_class, gather, list_size, top, weigh
from callfront.tables.trees.space import COUNT, FRAME, GROUPS, HELD, HELD_MASS, PRESENT, SIGNED, WORK

_CHUNK = 4 * WIDTH  # A row's vectors for this many lanes stay in registers.


@inner
def _add_rows(space: Any, table: Any, bits: Any, sign: int) -> None:
    """Add a set's rows to a table, or with `sign` -1 take them out; likewise its mass and its stakes."""
    count = gather(space, bits)
    lanes, signed = space.lanes, space.state[SIGNED]
    weigh(space, space.rows, count, space.stakes, space.inside)
    for lane in range(0, lanes, WIDTH):
        before, change = load(space.held_sums, lane), load(space.inside, lane)
        store(space.held_sums, lane, before + change if sign > 0 else before - change)
    mass = 0
    for run in range(by_class(space, count)):
        response = space.run_classes[run]
        rows = at(table, 0 if signed else space.slots[response] * (space.whole + 1) * lanes)
        factor = -sign if signed and response else sign
        for lane in range(0, lanes, _CHUNK):
            left = lanes - lane
            for place in range(space.ends[run], space.ends[run + 1]):
                row = space.members[place]
                marks = at(space.marks, row * space.lane_words)
                mass += 0 if lane else space.weights[row]
                weight = splat(table, factor * space.weights[row])
                low, high = marks[lane >> 6], marks[(lane >> 6) + 1]
                a, b = masked(weight, low), masked(weight, low >> 32)
                c, d = masked(weight, high), masked(weight, high >> 32)
                for word in range(space.lane_words):
                    items = (marks[word] ^ space.flips[word]) & space.item_mask[word]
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
        space.state[WORK] += (space.ends[run + 1] - space.ends[run]) * space.state[GROUPS] * lanes // 128
    space.state[HELD_MASS] += sign * mass


@inner
def _clear(space: Any, table: Any, everything: bool) -> None:
    lanes, zero = space.lanes, splat(table, 0)
    for slot in range(1 if space.state[SIGNED] else space.state[PRESENT]):
        rows = at(table, slot * (space.whole + 1) * lanes)
        if everything or space.state[SIGNED] or rows[space.whole * lanes + space.whole]:
            for item in range(space.item_ends[space.state[GROUPS]] + 1):
                for lane in range(0, lanes, WIDTH):
                    store(rows, space.items[item] * lanes + lane, zero)
    for lane in range(0, lanes, WIDTH):
        store(space.held_sums, lane, zero)
    for word in range(space.words):
        space.held[word] = 0
    space.state[HELD_MASS] = 0


@inner
def _choose_items(space: Any, order: Any, count: int) -> None:
    """Fix the items of the surveyed node, from the `count` tests in `order` that split it."""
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
    space.state[GROUPS] = count
    space.state[SIGNED] = space.classes == 2 and space.yes_no == space.tests and not space.overlapping


@inner
def _signed_value(space: Any, complement: bool) -> int:
    """A split of a cell of signed weight D into t and D - t scores |2t - D|, so only extreme t matter."""
    lanes, whole, held, node = space.lanes, space.whole, space.held_table, space.node_table
    best = zero = splat(held, 0)
    for lane in range(0, space.yes_no, WIDTH):
        most_in = least_in = most_out = least_out = inside = outside = zero
        for place in range(space.state[GROUPS] + 1):
            row = space.items[place] * lanes
            inside, total = load(held, row + lane), splat(held, held[row + whole])
            if complement:
                inside, total = load(node, row + lane) - inside, splat(node, node[row + whole]) - total
            outside = total - inside
            most_in, least_in = larger(most_in, inside), smaller(least_in, inside)
            most_out, least_out = larger(most_out, outside), smaller(least_out, outside)
        # The last item is `whole`, so `inside` and `outside` now hold each cell's D.
        score = larger(most_in + most_in - inside, inside - least_in - least_in)
        best = larger(best, score + larger(most_out + most_out - outside, outside - least_out - least_out))
    mass = space.mass[whole] - space.state[HELD_MASS] if complement else space.state[HELD_MASS]
    space.state[WORK] += space.state[GROUPS] * lanes // WIDTH
    return (mass + largest(best)) >> 1


@inner
def _cell(space: Any, row: int, lane: int, side: int, complement: bool) -> Any:
    held, node = at(space.held_table, row), at(space.node_table, row)
    value = splat(held, held[space.whole]) - load(held, lane) if side else load(held, lane)
    if complement:
        return (splat(node, node[space.whole]) - load(node, lane) if side else load(node, lane)) - value
    return value


@inner
def _general_value(space: Any, level: int, complement: bool) -> int:
    lanes, whole, cells, rest, sides = space.lanes, space.whole, space.cells, space.rest, space.sides
    live: Any = np.int64(0)
    for slot in range(space.state[PRESENT]):
        space.live[live] = slot * (whole + 1) * lanes
        place = space.live[live] + whole * lanes + whole
        live += space.held_table[place] != (space.node_table[place] if complement else 0)
    for run in range(live):
        store(
            cells, run * WIDTH, _cell(space, space.live[run] + whole * lanes, whole & -WIDTH, np.int64(0), complement)
        )
    store(sides, 0, top(cells, live, list_size(space, level)))
    best: Any = np.int64(sides[whole % WIDTH])
    size = list_size(space, level + 2)
    for side in range(2):
        for lane in range(0, space.yes_no if side else whole, WIDTH):
            for run in range(live):
                total = _cell(space, space.live[run] + whole * lanes, lane, side, complement)
                store(space.base, run * WIDTH, total)
                store(cells, run * WIDTH, total)
            value = top(cells, live, list_size(space, level + 1))
            for group in range(space.state[GROUPS]):
                total, remaining = splat(cells, 0), space.base
                for place in range(space.item_ends[group], space.item_ends[group + 1]):
                    row = space.items[place] * lanes
                    for run in range(live):
                        part = _cell(space, space.live[run] + row, lane, side, complement)
                        store(cells, run * WIDTH, part)
                        store(rest, run * WIDTH, load(remaining, run * WIDTH) - part)
                    total, remaining = total + top(cells, live, size), rest
                value = larger(value, total + top(rest, live, size))
            store(sides, side * lanes + lane, value)
            space.state[WORK] += live * space.item_ends[space.state[GROUPS]] * min(size, live)
    for test in range(space.tests):
        gained = 0
        for place in range(space.starts[test], space.starts[test + 1]):
            gained += sides[space.branches[place]]
        best = max(best, gained)
    return best


@kernel
def two_calls(space: Any, level: int) -> int:
    """The best value of two calls from the node at `level`, whose parent was the last to be opened.

    It leaves the node's stake in each lane in `space.inside`. The held table is moved, in the fewest rows,
    to the node or to its complement in the parent, so similar branches share most of their counting.
    """
    node = at(space.keys, level * space.key_words)
    parent, held, changed = at(node, -space.key_words), space.held, space.changed
    if not space.state[HELD]:
        space.state[HELD] = True
        order = at(space.orders, (level - 1) * (space.tests + 1))
        _choose_items(space, order, space.frames[(level - 1) * FRAME + COUNT])
        _clear(space, space.node_table, np.bool_(True))
        _add_rows(space, space.node_table, parent, np.int64(1))
        _clear(space, space.held_table, np.bool_(True))
    rows = inside = moved = 0
    for word in range(space.words):
        rows += popcount(parent[word])
        inside += popcount(node[word])
        moved += popcount(node[word] ^ held[word])
    complement = 2 * moved > rows
    if min(inside, rows - inside) < min(moved, rows - moved):
        complement = 2 * inside > rows
        _clear(space, space.held_table, np.bool_(False))
    for sign in range(-1, 2, 2):
        some = 0
        for word in range(space.words):
            wanted = node[word] ^ parent[word] if complement else node[word]
            changed[word] = wanted & ~held[word] if sign > 0 else held[word] & ~wanted
            held[word] ^= changed[word]
            some |= changed[word]
        if some:
            _add_rows(space, space.held_table, changed, sign)
    stakes = at(space.lane_stakes, (level - 1) * space.lanes)
    for lane in range(0, space.lanes, WIDTH):
        sums = load(space.held_sums, lane)
        store(space.inside, lane, load(stakes, lane) - sums if complement else sums)
    if space.state[SIGNED]:
        return _signed_value(space, complement)
    return _general_value(space, level, complement)
