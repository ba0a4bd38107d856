"""The best single call on 32 parts of a node and on their complements, from one scan of each source's order.

A part takes one lane of a SIMD vector, and a row's mask says which lanes hold it.
"""

from typing import Any

import numpy as np

from callfront.jit.kernel import inlined, kernel, lean
from callfront.jit.vectors import WIDTH, at, by_sign, larger, load, masked, smaller, splat, store
from callfront.tables.thresholds import space as slots
from callfront.tables.thresholds.nodes import charge_for, frame_at, group_end, order_of
from callfront.tables.thresholds.space import LEAF, ROW_BITS, ROW_MASK

# Where the buffer of vectors holds each result. A result is a vector for the lanes and one for their complements.
_PAIR = 2 * WIDTH
_SPLIT = 0  # The best gain on a group with one threshold; negative if the least leaf size allows none.
_WHOLE = _PAIR  # The best gain on it without one.
_COUNT = 2 * _PAIR  # Its rows.
_TOP = 3 * _PAIR  # The sum of `lane_tops` over all groups.
_MASS = 4 * _PAIR  # The weight of all groups, where calls or leaves have a cost.
_TOTAL = 5 * _PAIR  # The gain on all groups of a source, where nothing has a cost.
_BEST = 6 * _PAIR  # The largest such total.
_COLUMNS = 7 * _PAIR  # From here on, two results for each column; see `_scan_columns`.
_ROWS = _COLUMNS + 4 * _PAIR  # If `expanded`, each row's difference in the lanes that hold it.


def buffer_size(columns: int, expanded_rows: int) -> int:
    """The integers that the buffer of vectors must hold."""
    return _COLUMNS + 2 * _PAIR * columns + WIDTH * expanded_rows


@inlined
def _put(vectors: Any, place: int, inside: Any, outside: Any) -> None:
    store(vectors, place, inside)
    store(vectors, place + WIDTH, outside)


@inlined
def _add_up(space: Any, vectors: Any, place: int, values: Any, order: Any, start: int, end: int) -> None:
    inside, total = splat(vectors, 0), 0
    for position in range(start, end):
        row = order[position] & ROW_MASK
        inside = inside + masked(splat(vectors, values[row]), space.masks[row])
        total += values[row]
    _put(vectors, place, inside, splat(vectors, total) - inside)


@inlined
def _scan_signed(space: Any, vectors: Any, order: Any, start: int, end: int, expanded: bool) -> None:
    """With two columns, the best threshold is where the running sum of their difference is least or greatest."""
    zero, masks, differences = splat(vectors, 0), space.masks, space.differences
    inside = low = high = outer_low = outer_high = zero
    rank, total = order[start] >> ROW_BITS, 0
    for position in range(start, end):
        entry = order[position]
        if entry >> ROW_BITS != rank:
            rank, outside = entry >> ROW_BITS, splat(vectors, total) - inside
            low, high = smaller(low, inside), larger(high, inside)
            outer_low, outer_high = smaller(outer_low, outside), larger(outer_high, outside)
        row = entry & ROW_MASK
        total += differences[row]
        if expanded:
            inside = inside + load(vectors, _ROWS + WIDTH * row)
        else:
            inside = inside + masked(splat(vectors, differences[row]), masks[row])
    outside = splat(vectors, total) - inside
    _put(vectors, _SPLIT, larger(high, inside - low), larger(outer_high, outside - outer_low))
    _put(vectors, _WHOLE, larger(zero, inside), larger(zero, outside))


@inlined
def _advance(vectors: Any, place: int, gain: Any, before: Any) -> Any:
    """Add a gain to one column's two sums, and return them."""
    alone, after = load(vectors, place) + gain, larger(load(vectors, place + _PAIR), before) + gain
    store(vectors, place, alone)
    store(vectors, place + _PAIR, after)
    return alone, after


@inlined
def _scan_columns(space: Any, vectors: Any, starts: Any, order: Any, start: int, end: int, least: int) -> None:
    """A dynamic program along the order, in which a row touches only the columns that it gains from.

    Each column has its gain on the rows so far, and the best gain of another column up to some threshold followed by
    this one. `before` is the best first side among the thresholds passed. It never falls, so a column needs to look at
    it only when its own sums change.
    """
    zero, lowest = splat(vectors, 0), splat(vectors, space.lowest)
    if space.column_count <= end - start:
        for column in range(space.column_count):
            _put(vectors, _COLUMNS + 2 * _PAIR * column, zero, zero)
            _put(vectors, _COLUMNS + 2 * _PAIR * column + _PAIR, lowest, lowest)
    else:
        for position in range(start, end):
            kind = space.kinds[order[position] & ROW_MASK]
            for entry in range(starts[kind], starts[kind + 1]):
                _put(vectors, _COLUMNS + 2 * _PAIR * space.columns[entry], zero, zero)
                _put(vectors, _COLUMNS + 2 * _PAIR * space.columns[entry] + _PAIR, lowest, lowest)
    whole = outer_whole = count = zero
    before = outer_before = split = outer_split = lowest
    rank = order[start] >> ROW_BITS
    for position in range(start, end):
        row = order[position] & ROW_MASK
        if order[position] >> ROW_BITS != rank:
            rank = order[position] >> ROW_BITS
            if least > 1:
                need, others = splat(vectors, least), splat(vectors, position - start) - count
                before = by_sign(smaller(count, load(vectors, _COUNT) - count) - need, before, whole)
                spare = smaller(others, load(vectors, _COUNT + WIDTH) - others) - need
                outer_before = by_sign(spare, outer_before, outer_whole)
            else:
                before, outer_before = whole, outer_whole
        kind, mask = space.kinds[row], space.masks[row]
        if least > 1:
            count = count + masked(splat(vectors, 1), mask)
        for entry in range(starts[kind], starts[kind + 1]):
            gain = splat(vectors, space.scales[row] * space.gains[entry])
            place, held = _COLUMNS + 2 * _PAIR * space.columns[entry], masked(gain, mask)
            alone, after = _advance(vectors, place, held, before)
            whole, split = larger(whole, alone), larger(split, after)
            alone, after = _advance(vectors, place + WIDTH, gain - held, outer_before)
            outer_whole, outer_split = larger(outer_whole, alone), larger(outer_split, after)
    _put(vectors, _SPLIT, larger(split, before), larger(outer_split, outer_before))
    _put(vectors, _WHOLE, whole, outer_whole)


@inlined
def _tally(space: Any, vectors: Any, counted: bool, least: int, may_split: bool) -> None:
    """Add a group's gain and the penalty for its leaves to each lane, with a threshold only where that pays."""
    unit, penalty = space.rates[slots.UNIT], space.rates[slots.PENALTY]
    for lane in range(_PAIR):
        count = vectors[_COUNT + lane] if counted else least
        whole, split = np.int64(vectors[_WHOLE + lane]), np.int64(vectors[_SPLIT + lane])
        pays = may_split and split > whole and unit * (split - whole) > penalty
        space.lane_gains[lane] += split if pays else whole
        space.lane_costs[lane] += np.inf if 0 < count < least else penalty * (int(count > 0) + int(pays))


@lean
def _scan(space: Any, vectors: Any, level: int) -> Any:
    """Lower `lane_losses` by a call to the frame's next source, or start them with no call. Returns the work."""
    frame = frame_at(space, level)
    source, size, zero = frame[slots.NEXT_SOURCE], frame[slots.SIZE], splat(vectors, 0)
    least = space.least if frame[slots.STRICT_PARTS] else 1
    order, plain, signed = order_of(space, level, max(source, 0)), least == 1 and not space.costly, space.signed
    signed = signed and least == 1
    if source == LEAF:
        _add_up(space, vectors, _TOP, space.lane_tops if signed else space.tops, order, 0, size)
        if signed and space.expanded:
            for position in range(size):
                row = order[position] & ROW_MASK
                store(vectors, _ROWS + WIDTH * row, masked(splat(vectors, space.differences[row]), space.masks[row]))
        if space.costly:
            _add_up(space, vectors, _MASS, space.weights, order, 0, size)
        _put(vectors, _BEST, zero, zero)
        for lane in range(_PAIR):
            space.lane_losses[lane] = np.inf
        if plain and space.tables[level + 1] == space.tables[level + 2]:
            return 2 * size  # Any call does as well as none.
    starts = at(space.starts, space.tables[level + 1 + int(source != LEAF)])
    _put(vectors, _TOTAL, zero, zero)
    for lane in range(0 if plain else _PAIR):
        space.lane_gains[lane], space.lane_costs[lane] = 0, -space.rates[slots.PENALTY]
    start = work = 0
    while start < size:
        end = size if source == LEAF else group_end(space, level, source, start)
        counted = least > 1 or (space.rates[slots.PENALTY] > 0 and end - start < size)
        if counted:
            _add_up(space, vectors, _COUNT, space.ones, order, start, end)
        if signed and space.expanded:  # With a constant, each call compiles to a loop without that test.
            _scan_signed(space, vectors, order, start, end, True)
        elif signed:
            _scan_signed(space, vectors, order, start, end, False)
        else:
            _scan_columns(space, vectors, starts, order, start, end, least)
        if plain:
            for side in range(0, _PAIR, WIDTH):
                gain = load(vectors, _WHOLE + side)
                gain = gain if source == LEAF else larger(gain, load(vectors, _SPLIT + side))
                store(vectors, _TOTAL + side, load(vectors, _TOTAL + side) + gain)
        else:
            _tally(space, vectors, counted, least, source != LEAF)
        work += (end - start) * space.row_work * (1 if least == 1 else 3) + (40 if plain else 400)
        start = end
    if plain:
        for side in range(0, _PAIR, WIDTH):
            store(vectors, _BEST + side, larger(load(vectors, _BEST + side), load(vectors, _TOTAL + side)))
        if source < space.source_count - 1:
            return work
    for lane in range(_PAIR):
        gain = vectors[_BEST + lane] if plain else space.lane_gains[lane]
        loss = space.rates[slots.UNIT] * (vectors[_TOP + lane] - gain) + (0.0 if plain else space.lane_costs[lane])
        if space.costly and source != LEAF:
            loss += charge_for(space, source, space.lane_paid[lane % WIDTH]) * vectors[_MASS + lane]
        space.lane_losses[lane] = min(space.lane_losses[lane], loss)
    return work


@kernel
def scan16(space: Any, level: int) -> Any:
    return _scan(space, space.vectors16, level)


@kernel
def scan32(space: Any, level: int) -> Any:
    return _scan(space, space.vectors32, level)


@kernel
def scan64(space: Any, level: int) -> Any:
    return _scan(space, space.vectors64, level)
