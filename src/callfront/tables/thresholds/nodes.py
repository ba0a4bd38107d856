"""Kernels for one node: its sorted rows, its parts, its best leaf and its best single call."""

from typing import Any

import numpy as np

from callfront.jit.kernel import inlined, kernel, lean, lowest_bit
from callfront.jit.vectors import at
from callfront.tables.thresholds import space as slots
from callfront.tables.thresholds.space import FRAME_SIZE, GROUPS, MISSING, PART_SIZE, ROW_BITS, ROW_MASK


@inlined
def frame_at(space: Any, level: int) -> Any:
    return at(space.frames, level * FRAME_SIZE)


@inlined
def losses_at(space: Any, level: int) -> Any:
    return at(space.losses, level * slots.LOSSES_SIZE)


@inlined
def part_at(space: Any, level: int, part: int) -> Any:
    return at(space.parts, (level * space.most_parts + part) * PART_SIZE)


@inlined
def order_of(space: Any, level: int, source: int) -> Any:
    """A node's orders lie end to end, so that a small node stays within few cache lines and pages."""
    start = source * frame_at(space, level)[slots.SIZE]
    if level == 0:
        return at(space.root_orders, start)
    return at(space.orders, (level - 1) * (space.source_count * space.row_count + 1) + start)


@inlined
def is_cut(order: Any, position: int) -> Any:
    return (order[position - 1] ^ order[position]) >> ROW_BITS != 0


@inlined
def group_end(space: Any, level: int, source: int, start: int) -> Any:
    """Where the group ends that begins at `start`: a category, or all known values, or the missing ones."""
    order, size = order_of(space, level, source), frame_at(space, level)[slots.SIZE]
    if space.ordered[source]:
        known = space.known[level * space.source_count + source]
        return known if start < known else size
    end = start + 1
    while end < size and not is_cut(order, end):
        end += 1
    return end


@inlined
def charge_for(space: Any, source: int, paid: int) -> Any:
    """What a call costs for a unit of weight, once the fees in `paid` are paid."""
    charge, unpaid = space.charges[source], space.needs[source] & ~paid
    while unpaid:
        charge += space.fees[lowest_bit(unpaid)]
        unpaid &= unpaid - 1
    return charge


@lean
def add_parts(space: Any, level: int, source: int, cut: int) -> None:
    """List the parts of a call, each with a lane. At a cut they are any missing values, the low and the high."""
    frame = frame_at(space, level)
    size, known = frame[slots.SIZE], space.known[level * space.source_count + source]
    start = known if cut != GROUPS and known < size else 0
    while True:
        end = group_end(space, level, source, start)
        end = cut if start < cut else end
        part = part_at(space, level, frame[slots.PART_COUNT])
        part[slots.SOURCE], part[slots.START], part[slots.END] = source, start, end
        part[slots.LOSS] = part[slots.SHARED] = 0.0
        if start == cut and known == size:
            part[slots.LANE] = 2 * frame[slots.LANE_COUNT] - 1
        else:
            part[slots.LANE] = 2 * frame[slots.LANE_COUNT]
            frame[slots.LANE_COUNT] += 1
        frame[slots.PART_COUNT] += 1
        if end == (size if cut == GROUPS else known):
            return
        start = end % size


@lean
def enter(space: Any, level: int, place: int, sort: bool) -> None:
    """Make a part the node of the next level. Without `sort` it can only be a leaf, and has just one order."""
    part, size = part_at(space, level, place), frame_at(space, level)[slots.SIZE]
    source, start, end = int(part[slots.SOURCE]), int(part[slots.START]), int(part[slots.END])
    order, child = order_of(space, level, source), frame_at(space, level + 1)
    child[slots.SIZE], child[slots.PAID] = end - start, frame_at(space, level)[slots.PAID] | space.needs[source]
    entries, target, inside = order_of(space, level, 0), order_of(space, level + 1, 0), space.inside
    if not sort:
        for position in range(start, end):
            target[position - start] = order[position]
        return
    for position in range(size):
        inside[order[position] & ROW_MASK] = start <= position < end
    count = 0
    for position in range(size * space.source_count):
        entry = entries[position]
        target[count] = entry
        count += inside[entry & ROW_MASK]
    space.state[slots.WORK] += 2 * size * space.source_count


@inlined
def _add_row(space: Any, starts: Any, row: int, sums: Any, largest: int) -> Any:
    """Add a row's gains to `sums`, whose largest was `largest`. Returns the new largest."""
    kind, scale = space.kinds[row], space.scales[row]
    for entry in range(starts[kind], starts[kind + 1]):
        column = space.columns[entry]
        total = sums[column] + scale * space.gains[entry]
        sums[column], largest = total, max(largest, total)
    return largest


@lean
def _accumulate(space: Any, level: int, order: Any, start: int, end: int, step: int, cells: int) -> Any:
    """The best gain of leaves at `level` on the rows from `start` up to `end`, one leaf for each of `cells`.

    With a `step` of 1 it leaves in `running` the gain of the rows before each position. With -1 it adds to that the
    gain of the others. In a `signed` problem, gains are counted from those of the first column.
    """
    starts, width, total = at(space.starts, space.tables[level]), space.column_count + 1, 0
    if space.signed and cells == 1:
        for position in range(start, end if step > 0 else start):
            space.running[position] = total
            total += space.differences[order[position] & ROW_MASK]
        if step > 0:
            space.running[end] = total
            return max(0, total)
        total = space.running[end]
        for position in range(start, end):
            space.running[position] = max(0, space.running[position]) + max(0, total - space.running[position])
        return max(0, total)
    for count in range(end - start):
        position = start + count if step > 0 else end - 1 - count
        row, before = order[position] & ROW_MASK, total
        if space.signed:
            cell = at(space.sums, space.cells[row] * width + width - 1)
            summed = cell[0] + space.differences[row]
            total, cell[0] = total + max(0, summed) - max(0, cell[0]), summed
        elif cells > 1:
            sums = at(space.sums, space.cells[row] * width)
            largest = _add_row(space, starts, row, sums, sums[width - 1])
            total, sums[width - 1] = total + largest - sums[width - 1], largest
        else:
            total = _add_row(space, starts, row, space.sums, total)
        space.running[position] = before if step > 0 else space.running[position] + total
    if cells * width <= 8 * (end - start):
        for place in range(cells * width):
            space.sums[place] = 0
    else:
        for position in range(start, end):
            row = order[position] & ROW_MASK
            sums, kind = at(space.sums, space.cells[row] * width if cells > 1 else 0), space.kinds[row]
            sums[width - 1] = 0
            for entry in range(starts[kind], starts[kind + 1]):
                sums[space.columns[entry]] = 0
    return total


@lean
def weigh(space: Any, level: int, table: int) -> None:
    """Find the node's weight, and its best leaf among the columns of the level `table`."""
    frame, losses, order = frame_at(space, level), losses_at(space, level), order_of(space, level, 0)
    starts, top, lane_top, mass, gain, best = at(space.starts, space.tables[table]), 0, 0, 0, 0, 0
    for position in range(frame[slots.SIZE]):
        row = order[position] & ROW_MASK
        top, lane_top, mass = top + space.tops[row], lane_top + space.lane_tops[row], mass + space.weights[row]
        gain = gain + space.differences[row] if space.signed else _add_row(space, starts, row, space.sums, gain)
    for column in range(space.column_count - 1, -1, -1):
        best = column if space.sums[column] == gain else best
        space.sums[column] = 0
    if space.signed:
        best, gain = int(gain > 0), top - lane_top + max(0, gain)
    frame[slots.BEST_COLUMN], frame[slots.LEAF_GAIN], frame[slots.LANE_TOP] = best, gain, lane_top
    losses[slots.MASS], losses[slots.LEAF_LOSS] = mass, space.rates[slots.UNIT] * (top - gain)
    space.state[slots.WORK] += frame[slots.SIZE] * space.row_work + space.column_count


@lean
def count_known(space: Any, level: int) -> None:
    for source in range(space.source_count):
        order, known = order_of(space, level, source), frame_at(space, level)[slots.SIZE]
        while known and order[known - 1] >> ROW_BITS == MISSING:
            known -= 1
        space.known[level * space.source_count + source] = known


@lean
def _best_call(space: Any, level: int, source: int, cells: int) -> None:
    order, frame = order_of(space, level, source), frame_at(space, level)
    unit, penalty, least = space.rates[slots.UNIT], space.rates[slots.PENALTY], space.least
    start, leaves, gain, chosen, feasible = 0, 0, 0, GROUPS, True
    while start < frame[slots.SIZE]:
        end = group_end(space, level, source, start)
        whole = _accumulate(space, level + 1, order, start, end, 1, cells)
        if start == 0 and space.ordered[source] and space.known[level * space.source_count + source]:
            _accumulate(space, level + 1, order, 0, end, -1, cells)
            best, cut = -1, GROUPS
            for position in range(least, end - least + 1):
                if space.running[position] > best and is_cut(order, position):
                    best, cut = space.running[position], position
            if cut != GROUPS and (end == frame[slots.SIZE] or unit * (best - whole) > penalty):
                whole, chosen, leaves = best, cut, 1
        feasible &= end - start >= least
        start, leaves, gain = end, leaves + 1, gain + whole
    cost = penalty * (leaves - 1) + charge_for(space, source, frame[slots.PAID]) * losses_at(space, level)[slots.MASS]
    space.call_losses[source] = unit * (frame[slots.LANE_TOP] - gain) + cost if feasible and leaves > 1 else np.inf
    space.call_cuts[source] = chosen


@kernel
def visit(space: Any, level: int, place: int, table: int, sort: bool) -> None:
    """Enter the part `place` of the level above, unless that is negative, and `weigh` the node at `level`."""
    if place >= 0:
        enter(space, level - 1, place, sort)
    weigh(space, level, table)
    if sort:
        count_known(space, level)


@kernel
def value_calls(space: Any, level: int, cells: int, first: int, end: int) -> None:
    """Fill `call_losses` and `call_cuts` for some sources. Above 1, `cells` counts the groups in `space.cells`."""
    for source in range(first, end):
        _best_call(space, level, source, cells)


@kernel
def divide(space: Any, level: int, source: int, cut: int) -> Any:
    """Make the parts of a call the only ones of a node that `visit` has sorted. Returns their number."""
    frame = frame_at(space, level)
    frame[slots.PART_COUNT] = frame[slots.LANE_COUNT] = 0
    add_parts(space, level, source, cut)
    return frame[slots.PART_COUNT]


@kernel
def information(space: Any, source: int, cut: int) -> Any:
    """The entropy in bits of a call's reply at the root, which `visit` has weighed."""
    order, bits, start = order_of(space, 0, source), 0.0, 0
    while start < space.row_count:
        end, mass = cut if start < cut else group_end(space, 0, source, start), 0
        for position in range(start, end):
            mass += space.weights[order[position] & ROW_MASK]
        chance = mass / losses_at(space, 0)[slots.MASS]
        start, bits = end, bits - chance * np.log2(chance)
    return bits
