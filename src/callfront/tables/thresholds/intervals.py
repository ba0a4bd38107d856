"""A node's open intervals of cuts: their bounds, the heap that orders them, and the choice of cuts to try.

The least loss of a set of rows never falls when rows are added, and rises by at most their spans. So each cut that
is solved bounds its neighbours. Brita, van der Linden and Demirović (2025), *Optimal Classification Trees for
Continuous Feature Data Using Dynamic Programming with Branch-and-Bound*, prune by the same two facts.
"""

from typing import Any

from callfront.jit.kernel import inlined, lean
from callfront.jit.vectors import WIDTH, at
from callfront.tables.thresholds import space as slots
from callfront.tables.thresholds.nodes import (
    add_parts,
    charge_for,
    frame_at,
    group_end,
    is_cut,
    losses_at,
    order_of,
    part_at,
)
from callfront.tables.thresholds.space import BOUND, END, GROUPS, INTERVAL_SIZE, ROW_MASK, START

MOST_TRIALS = WIDTH


@inlined
def interval_at(space: Any, level: int, place: int) -> Any:
    return at(space.intervals, (level * space.most_intervals + place) * INTERVAL_SIZE)


@inlined
def trial_at(space: Any, level: int, place: int) -> Any:
    return at(space.trials, (level * MOST_TRIALS + place) * slots.TRIAL_SIZE)


@inlined
def _comes_first(space: Any, level: int, one: int, other: int) -> Any:
    """The lower bound goes first, and then the wider interval."""
    a, b = interval_at(space, level, one), interval_at(space, level, other)
    return a[BOUND] < b[BOUND] or (a[BOUND] == b[BOUND] and a[END] - a[START] > b[END] - b[START])


@lean
def _push(space: Any, level: int, place: int) -> Any:
    """Keep an interval if it may hold a better tree, and return whether it does."""
    interval, frame = interval_at(space, level, place), frame_at(space, level)
    sides = interval[slots.LEFT_AT_START] + interval[slots.RIGHT_AT_END]
    interval[BOUND] = sides + interval[slots.MISSING_LOSS] + interval[slots.CALL_COST]
    if interval[BOUND] >= losses_at(space, level)[slots.LIMIT] or interval[END] - interval[START] < 2:
        return False
    heap, hole = at(space.heaps, level * space.most_intervals), frame[slots.HEAP_SIZE]
    frame[slots.HEAP_SIZE] += 1
    while hole and _comes_first(space, level, place, heap[(hole - 1) // 2]):
        heap[hole], hole = heap[(hole - 1) // 2], (hole - 1) // 2
    heap[hole] = place
    return True


@inlined
def _pop(space: Any, level: int) -> Any:
    heap, frame = at(space.heaps, level * space.most_intervals), frame_at(space, level)
    size = frame[slots.HEAP_SIZE] = frame[slots.HEAP_SIZE] - 1
    first, last, hole = heap[0], heap[size], 0
    while 2 * hole + 1 < size:
        child = 2 * hole + 1
        child += int(child + 1 < size and _comes_first(space, level, heap[child + 1], heap[child]))
        if not _comes_first(space, level, heap[child], last):
            break
        heap[hole], hole = heap[child], child
    heap[hole] = last
    return first


@lean
def _open(space: Any, level: int, source: int, start: int, end: int, leaves: int) -> None:
    frame = frame_at(space, level)
    interval = interval_at(space, level, frame[slots.INTERVAL_COUNT])
    for slot in range(INTERVAL_SIZE):
        interval[slot] = 0.0
    interval[slots.SOURCE], interval[START], interval[END] = source, start, end
    charge = charge_for(space, source, frame[slots.PAID]) * losses_at(space, level)[slots.MASS]
    interval[slots.CALL_COST] = charge + space.rates[slots.PENALTY] * (leaves - 1)
    frame[slots.INTERVAL_COUNT] += int(_push(space, level, frame[slots.INTERVAL_COUNT]))


@lean
def open_intervals(space: Any, level: int) -> None:
    """Start with one interval for all the cuts of each source, and one for each call without a threshold."""
    frame = frame_at(space, level)
    size, least = frame[slots.SIZE], space.least if frame[slots.STRICT] else 1
    for source in range(space.source_count):
        start, groups, smallest = 0, 0, size
        while start < size:
            end = group_end(space, level, source, start)
            start, groups, smallest = end, groups + 1, min(smallest, end - start)
        if smallest >= least and groups > 1:
            _open(space, level, source, GROUPS, size, groups)
        if smallest >= least and space.ordered[source]:
            known = space.known[level * space.source_count + source]
            _open(space, level, source, least - 1, known - least + 1, groups + 1)


@inlined
def _narrow(space: Any, level: int, interval: Any) -> Any:
    """Move both ends in, past ties and past the cuts that the bounds rule out. Returns whether a cut is left."""
    order, start, end = order_of(space, level, int(interval[slots.SOURCE])), int(interval[START]), int(interval[END])
    room = losses_at(space, level)[slots.LIMIT] - interval[slots.MISSING_LOSS] - interval[slots.CALL_COST]
    right, left = interval[slots.RIGHT_AT_START], interval[slots.LEFT_AT_END]
    while start + 1 < end:
        less = right - space.spans[order[start] & ROW_MASK]
        if interval[slots.LEFT_AT_START] + less < room and is_cut(order, start + 1):
            break
        start, right = start + 1, less
    while start + 1 < end:
        less = left - space.spans[order[end - 1] & ROW_MASK]
        if interval[slots.RIGHT_AT_END] + less < room and is_cut(order, end - 1):
            break
        end, left = end - 1, less
    interval[START] = start
    interval[END] = end
    interval[slots.RIGHT_AT_START] = right
    interval[slots.LEFT_AT_END] = left
    return start + 1 < end


@inlined
def _lanes_for(space: Any, level: int, interval: Any) -> Any:
    """The lanes that one trial takes. For categories, which take one each, it is the least that they can."""
    if interval[START] == GROUPS:
        return 2
    known = space.known[level * space.source_count + int(interval[slots.SOURCE])]
    return 1 if known == frame_at(space, level)[slots.SIZE] else 3


@lean
def _add_trial(space: Any, level: int, place: int, cut: int) -> None:
    frame, interval = frame_at(space, level), interval_at(space, level, place)
    trial = trial_at(space, level, frame[slots.TRIAL_COUNT])
    frame[slots.TRIAL_COUNT] += 1
    trial[slots.INTERVAL], trial[slots.CUT], trial[slots.FIRST_PART] = place, cut, frame[slots.PART_COUNT]
    add_parts(space, level, int(interval[slots.SOURCE]), cut)
    end = trial[slots.END_PART] = frame[slots.PART_COUNT]
    if cut != GROUPS:
        for side in range(end - trial[slots.FIRST_PART]):
            part = part_at(space, level, end - 1 - side)
            slot = slots.RIGHT_AT_END if side == 0 else slots.LEFT_AT_START if side == 1 else slots.MISSING_LOSS
            part[slots.LOSS] = part[slots.SHARED] = interval[slot]


@lean
def choose_trials(space: Any, level: int) -> Any:
    """Pick cuts from the most promising intervals: enough to fill the lanes if two calls are left, or else one.

    Returns whether there are any.
    """
    frame, losses = frame_at(space, level), losses_at(space, level)
    lanes, count, needed = WIDTH if frame[slots.DEPTH] == 2 else 1, 0, 0
    frame[slots.TRIAL_COUNT] = frame[slots.PART_COUNT] = frame[slots.LANE_COUNT] = frame[slots.NEXT_PART] = 0
    while frame[slots.HEAP_SIZE] and needed < lanes:
        interval = interval_at(space, level, space.heaps[level * space.most_intervals])
        if count and needed + _lanes_for(space, level, interval) > lanes:
            break
        if not count:
            losses[slots.FLOOR] = max(losses[slots.FLOOR], interval[BOUND])
        if max(interval[BOUND], losses[slots.FLOOR]) >= losses[slots.LIMIT]:
            frame[slots.HEAP_SIZE] = 0
            break
        space.chosen[count] = _pop(space, level)
        if interval[START] == GROUPS or _narrow(space, level, interval):
            count, needed = count + 1, needed + _lanes_for(space, level, interval)
    for done in range(count):
        interval = interval_at(space, level, space.chosen[done])
        start, end, each = int(interval[START]), int(interval[END]), _lanes_for(space, level, interval)
        if start == GROUPS:
            _add_trial(space, level, space.chosen[done], GROUPS)
        else:
            order, cut = order_of(space, level, int(interval[slots.SOURCE])), start
            picks = 1 + max(0, lanes - frame[slots.LANE_COUNT] - needed) // ((count - done) * each)
            for pick in range(1, picks + 1):
                if cut + 1 < end:
                    cut = max(cut + 1, start + pick * (end - start) // (picks + 1))
                    while not is_cut(order, cut):  # `_narrow` left a cut just before the end.
                        cut += 1
                    _add_trial(space, level, space.chosen[done], cut)
        needed -= each
    space.state[slots.WORK] += 200 * frame[slots.TRIAL_COUNT]
    return count > 0


@lean
def split_intervals(space: Any, level: int) -> None:
    """Divide each interval at the cuts that were solved in it."""
    frame = frame_at(space, level)
    for index in range(frame[slots.TRIAL_COUNT]):
        trial = trial_at(space, level, index)
        if trial[slots.CUT] == GROUPS:
            continue
        rest = interval_at(space, level, trial[slots.INTERVAL])
        first = interval_at(space, level, frame[slots.INTERVAL_COUNT])
        if trial[slots.END_PART] - trial[slots.FIRST_PART] == 3:
            rest[slots.MISSING_LOSS] = part_at(space, level, trial[slots.FIRST_PART])[slots.LOSS]
        for slot in range(INTERVAL_SIZE):
            first[slot] = rest[slot]
        first[END] = rest[START] = trial[slots.CUT]
        left, right = part_at(space, level, trial[slots.END_PART] - 2), part_at(space, level, trial[slots.END_PART] - 1)
        first[slots.LEFT_AT_END] = rest[slots.LEFT_AT_START] = left[slots.LOSS]
        first[slots.RIGHT_AT_END] = rest[slots.RIGHT_AT_START] = right[slots.LOSS]
        frame[slots.INTERVAL_COUNT] += int(_push(space, level, frame[slots.INTERVAL_COUNT]))
        last = index + 1 == frame[slots.TRIAL_COUNT]
        if last or trial_at(space, level, index + 1)[slots.INTERVAL] != trial[slots.INTERVAL]:
            _push(space, level, trial[slots.INTERVAL])
