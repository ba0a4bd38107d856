"""The branch and bound for two calls or more, on a stack of its own so that it can pause.

With a least leaf size the loss is not monotone in the rows. So a cut is first solved without that size, which gives
the bounds, and again with it only if the cut may still be the best.
"""

from typing import Any

from callfront.jit.function_pointers import call
from callfront.jit.kernel import inlined, kernel, lean
from callfront.jit.vectors import WIDTH, at
from callfront.tables.thresholds import space as slots
from callfront.tables.thresholds.intervals import (
    MOST_TRIALS,
    choose_trials,
    interval_at,
    open_intervals,
    split_intervals,
    trial_at,
)
from callfront.tables.thresholds.nodes import count_known, enter, frame_at, losses_at, order_of, part_at, weigh
from callfront.tables.thresholds.space import CHOOSING, GROUPS, LEAF, LIMIT, LOSS, ROW_MASK, SCANNING, SOLVING

PAUSED, FINISHED, FULL = 0, 1, 2  # What `advance` returns. FULL means that a node has no room for more intervals.


@inlined
def _set_best(space: Any, level: int, loss: float, source: int, cut: int) -> None:
    losses, tree = losses_at(space, level), at(space.trees, level * space.most_entries)
    losses[slots.VALUE], losses[LIMIT] = loss, loss * (1 - space.rates[slots.TIE])
    tree[0], tree[1], frame_at(space, level)[slots.TREE_SIZE] = source, cut, 2


@lean
def _open_node(space: Any, level: int) -> None:
    """Start on a node whose DEPTH, STRICT, FLOOR and LIMIT are set."""
    frame, losses = frame_at(space, level), losses_at(space, level)
    frame[slots.STAGE], losses[slots.VALUE] = CHOOSING, losses[LIMIT]
    frame[slots.TREE_SIZE] = frame[slots.HEAP_SIZE] = frame[slots.INTERVAL_COUNT] = 0
    weigh(space, level, level)
    if losses[slots.LEAF_LOSS] < losses[LIMIT]:
        _set_best(space, level, losses[slots.LEAF_LOSS], LEAF, GROUPS)
    count_known(space, level)
    open_intervals(space, level)


@inlined
def _pass_end(space: Any, level: int) -> Any:
    """The end of the parts whose lanes are in the same vector as that of the next part."""
    frame = frame_at(space, level)
    end = frame[slots.NEXT_PART]
    vector = int(part_at(space, level, end)[slots.LANE]) // (2 * WIDTH)
    while end < frame[slots.PART_COUNT] and int(part_at(space, level, end)[slots.LANE]) // (2 * WIDTH) == vector:
        end += 1
    return end


@inlined
def _fill_lanes(space: Any, level: int) -> None:
    """Set each row's mask, with one walk along the order of each source that has parts in the lanes."""
    frame, order, masks, toggles = frame_at(space, level), order_of(space, level, 0), space.masks, space.toggles
    for position in range(frame[slots.SIZE]):
        masks[order[position] & ROW_MASK] = 0
    end, done = _pass_end(space, level), 0
    for first in range(frame[slots.NEXT_PART], end):
        source, low, high = int(part_at(space, level, first)[slots.SOURCE]), frame[slots.SIZE], 0
        if done >> (int(part_at(space, level, first)[slots.LANE]) // 2 % WIDTH) & 1:
            continue
        for place in range(first, end):
            part = part_at(space, level, place)
            if part[slots.SOURCE] == source and int(part[slots.LANE]) % 2 == 0:
                lane, start, stop = int(part[slots.LANE]) // 2 % WIDTH, int(part[slots.START]), int(part[slots.END])
                toggles[start] ^= 1 << lane
                toggles[stop] ^= 1 << lane
                low, high, done = min(low, start), max(high, stop), done | 1 << lane
                space.lane_paid[lane] = frame[slots.PAID] | space.needs[source]
        order, held = order_of(space, level, source), 0
        for position in range(low, high):
            held ^= toggles[position]
            masks[order[position] & ROW_MASK] |= held
        for position in range(low, high + 1):
            toggles[position] = 0
        space.state[slots.WORK] += 2 * (high - low)


@inlined
def _read_lanes(space: Any, level: int) -> None:
    frame, end = frame_at(space, level), _pass_end(space, level)
    for place in range(frame[slots.NEXT_PART], end):
        part = part_at(space, level, place)
        lane = int(part[slots.LANE])
        part[LOSS] = space.lane_losses[lane // 2 % WIDTH + lane % 2 * WIDTH]
    frame[slots.NEXT_PART] = end


@inlined
def _total(space: Any, level: int, trial: Any, slot: int) -> Any:
    total = interval_at(space, level, trial[slots.INTERVAL])[slots.CALL_COST]
    for place in range(trial[slots.FIRST_PART], trial[slots.END_PART]):
        total += part_at(space, level, place)[slot]
    return total


@inlined
def _descend(space: Any, level: int) -> Any:
    """Open the next part as a node, unless its bound rules it out. Returns whether it did.

    A side's cutoff is high enough that failing to get below it rules out every cut from here to the interval's end.
    """
    frame, losses, trial = frame_at(space, level), losses_at(space, level), trial_at(space, level, 0)
    part = part_at(space, level, frame[slots.NEXT_PART])
    others = _total(space, level, trial, slots.SHARED) - part[slots.SHARED]
    cutoff = losses[LIMIT] * (1 + space.rates[slots.TIE] / 2) - others
    space.state[slots.WORK] += frame[slots.PART_COUNT]
    if part[LOSS] >= cutoff:
        frame[slots.DRAFT_SIZE] = -1
        frame[slots.NEXT_PART] += 1
        return False
    enter(space, level, frame[slots.NEXT_PART], True)
    child, child_losses = frame_at(space, level + 1), losses_at(space, level + 1)
    child[slots.DEPTH], child[slots.STRICT] = frame[slots.DEPTH] - 1, frame[slots.STRICT_PARTS]
    child_losses[slots.FLOOR], child_losses[LIMIT] = part[LOSS], cutoff
    return True


@inlined
def _ascend(space: Any, level: int) -> None:
    """Take the result of the node at the next level for the current part."""
    frame, size = frame_at(space, level), frame_at(space, level + 1)[slots.TREE_SIZE]
    part = part_at(space, level, frame[slots.NEXT_PART])
    part[LOSS] = losses_at(space, level + 1)[slots.VALUE]
    is_side = trial_at(space, level, 0)[slots.CUT] != GROUPS and frame[slots.NEXT_PART] + 2 >= frame[slots.PART_COUNT]
    if frame[slots.STRICT_PARTS] or not is_side:
        part[slots.SHARED] = part[LOSS]
    frame[slots.NEXT_PART] += 1
    if size == 0 or frame[slots.DRAFT_SIZE] < 0:
        frame[slots.DRAFT_SIZE] = -1
        return
    draft = at(space.drafts, level * space.most_entries + frame[slots.DRAFT_SIZE])
    for entry in range(size):
        draft[entry] = space.trees[(level + 1) * space.most_entries + entry]
    frame[slots.DRAFT_SIZE] += size


@inlined
def _conclude(space: Any, level: int) -> None:
    """Use the solved trials: for a better tree, for bounds, or to solve them again with the least leaf size."""
    frame, losses, again = frame_at(space, level), losses_at(space, level), False
    for index in range(frame[slots.TRIAL_COUNT]):
        trial = trial_at(space, level, index)
        total = _total(space, level, trial, LOSS)
        if total >= losses[LIMIT] or frame[slots.DRAFT_SIZE] < 0:
            continue
        if frame[slots.STRICT] != frame[slots.STRICT_PARTS]:
            again = True
            continue
        _set_best(space, level, total, int(interval_at(space, level, trial[slots.INTERVAL])[0]), trial[slots.CUT])
        for entry in range(frame[slots.DRAFT_SIZE]):
            space.trees[level * space.most_entries + 2 + entry] = space.drafts[level * space.most_entries + entry]
        frame[slots.TREE_SIZE] += frame[slots.DRAFT_SIZE]
    if not frame[slots.STRICT_PARTS]:
        split_intervals(space, level)
    frame[slots.STAGE] = SOLVING if again else CHOOSING
    if again:
        frame[slots.STRICT_PARTS], frame[slots.NEXT_PART], frame[slots.DRAFT_SIZE] = 1, 0, 0
        for place in range(frame[slots.PART_COUNT]):
            part_at(space, level, place)[slots.SHARED] = part_at(space, level, place)[LOSS]


@kernel
def advance(space: Any, fresh: bool, work: int) -> Any:
    """Search until the root is solved or WORK reaches `work`. A `fresh` root is opened first."""
    state = space.state
    while True:
        level = state[slots.LEVEL]
        frame = frame_at(space, level)
        if fresh:
            _open_node(space, level)
            fresh = False
        if state[slots.WORK] >= work:
            return PAUSED
        if frame[slots.STAGE] == SCANNING:
            state[slots.WORK] += call(space.scan, space, level)
            frame[slots.NEXT_SOURCE] += 1
            if frame[slots.NEXT_SOURCE] == space.source_count:
                _read_lanes(space, level)
                frame[slots.STAGE] = SOLVING
        elif frame[slots.STAGE] == CHOOSING:
            if frame[slots.INTERVAL_COUNT] + MOST_TRIALS >= space.most_intervals:
                return FULL
            if choose_trials(space, level):
                frame[slots.STAGE], frame[slots.STRICT_PARTS], frame[slots.DRAFT_SIZE] = SOLVING, 0, 0
            elif level == state[slots.ROOT_LEVEL]:
                return FINISHED
            else:
                state[slots.LEVEL] -= 1
                _ascend(space, level - 1)
        elif frame[slots.NEXT_PART] == frame[slots.PART_COUNT]:
            _conclude(space, level)
        elif frame[slots.DEPTH] == 2:
            _fill_lanes(space, level)
            frame[slots.STAGE], frame[slots.NEXT_SOURCE] = SCANNING, LEAF
        elif _descend(space, level):
            state[slots.LEVEL] += 1
            fresh = True
