"""Branch and bound for equation (8), as a machine with its own stack, so that it can pause at any step.

A frame asks for the value of a node if that is over NEED. It answers with the exact value and the first
test, in an order that depends on the node alone, to attain it; or else with an upper bound of at most NEED.
So neither the memo's contents nor the other threads can change which plan is found.

Each branch has a *cap*, an upper bound on its value. It starts at the branch's *stake*, what its rows would
give if every test were known. Once a branch X is bounded by v, any other Y is bounded by v + stake(Y - X).
"""

from typing import Any

import numpy as np

from callfront.jit.function_pointers import OPEN, PAIRS, call
from callfront.jit.kernel import inner, kernel
from callfront.jit.vectors import WIDTH, at, fetch_add, fetch_max, load, smaller, splat, store
from callfront.tables.trees.memo import ABSENT, exchange_memo
from callfront.tables.trees.nodes import (
    branch_values,
    descend,
    gather,
    heaviest_sum,
    list_size,
    list_value,
    survey,
    weigh,
)
from callfront.tables.trees.paths import extended, share_caps
from callfront.tables.trees.space import (
    BAR,
    BEST,
    BOUND,
    BUDGET,
    CAP,
    CEILING,
    CHILD,
    CHOICE,
    CLAIMED,
    COUNT,
    DEPTH,
    FRAME,
    GIVEN,
    HELD,
    HISTORY,
    LEAF,
    LEVEL,
    METHOD,
    NEED,
    PATH,
    POSITION,
    PRESENT,
    RANK,
    RECORD,
    ROOT,
    ROWS,
    SHIFT,
    STAGE,
    STALLED,
    SUM,
    TEST,
    WITHHELD,
    WORK,
)

STEP = 2**19  # Work between two looks at the clock.
PAUSED, FINISHED, NEEDS_LIST = range(3)  # What `advance` returns.
FRESH, CHOOSING, TESTING = range(3)  # A frame's STAGE.
_FRAMES, _PAIRS, _KNOWN = range(3)  # A frame's METHOD of valuing noiseless branches.


@inner
def _splitting_tests(space: Any, level: int, order: Any) -> int:
    """List the tests that can tell the surveyed node's rows apart."""
    count, whole = 0, space.mass[space.whole]
    for test in range(space.noiseless):
        splits = False
        for place in range(space.starts[test], space.starts[test + 1] - 1):
            mass = space.mass[space.branches[place]]
            splits |= (mass > 0) & (mass < whole)
        order[count] = test
        count += splits
    history = at(space.keys, level * space.key_words + space.words + HISTORY)
    for test in range(space.noiseless, space.tests):
        first, last = space.branches[space.starts[test]], space.branches[space.starts[test + 1] - 1]
        used = False
        for word in range(space.key_words - space.words - HISTORY):
            used |= first <= history[word] <= last
        order[count] = test
        count += space.repeat or not used
    return count


@inner
def _purest_first(space: Any, order: Any, count: int) -> None:
    """Sort tests by Gini's purity, so that good plans are met early. Noisy tests come last."""
    lanes, whole, scores = space.lanes, space.whole, space.scores
    for place in range(count):
        test = order[place]
        scores[test] = 0.0
        for index in range(space.starts[test], space.starts[test + 1] if test < space.noiseless else 0):
            branch = space.branches[index]
            lane, squares = branch - lanes if branch >= lanes else branch, 0.0
            for run in range(space.state[PRESENT]):
                sums = at(space.singles, run * lanes)
                squares += np.float64(sums[whole] - sums[lane] if branch >= lanes else sums[lane]) ** 2
            mass = space.mass[whole] - space.mass[lane] if branch >= lanes else space.mass[lane]
            scores[test] += squares / max(mass, 1)
    gap = count
    while gap > 1:  # Shell's sort.
        gap = gap // 3 + 1 if gap > 2 else 1
        for place in range(gap, count):
            test = order[place]
            while place >= gap and scores[order[place - gap]] < scores[test]:
                order[place] = order[place - gap]
                place -= gap
            order[place] = test


@kernel
def open_node(space: Any, level: int) -> int:
    """Value a node as a leaf, and prepare its tests and their caps, unless the memo has the answer.

    Returns STALLED.
    """
    frame, state, lanes = at(space.frames, level * FRAME), space.state, space.lanes
    key, depth, size = at(space.keys, level * space.key_words), frame[DEPTH], list_size(space, level)
    frame[COUNT] = frame[POSITION] = frame[CEILING] = 0
    frame[RANK] = -1
    key[space.words + BUDGET] = depth | (size - list_size(space, level + depth)) << 16 | size << 32
    ordered = depth > 2 or level == state[ROOT]  # Sorting the tests does not pay lower down.
    if depth >= space.remembered and (depth > 2 or not ordered):
        value, choice = exchange_memo(space, key, depth, np.int64(ABSENT))
        if choice >= LEAF or (choice == BOUND and value <= frame[NEED]):
            frame[BEST], frame[CHOICE], frame[CAP], frame[BAR] = value, choice, value, value
            return 0
    survey(space, level)
    frame[BEST] = frame[CAP] = state[GIVEN] if state[GIVEN] >= 0 else list_value(space, level)
    frame[BAR], frame[CHOICE], state[GIVEN] = max(frame[BEST], frame[NEED]), LEAF, -1
    if not depth or state[STALLED]:
        return state[STALLED]
    caps, stakes = at(space.caps, level * space.branch_count), at(space.lane_stakes, level * lanes)
    weights = at(space.weights, level * space.noise_stride)
    weigh(space, space.rows, state[ROWS], at(space.stakes, level * space.noise_stride), stakes)
    frame[CAP] = stakes[space.whole]
    if not space.overlapping and depth > 1:
        reach = size  # No tree of this depth names more answers.
        for _ in range(depth):
            reach = min(reach * space.arity, state[PRESENT])
        if reach < state[PRESENT]:
            frame[CAP] = min(frame[CAP], heaviest_sum(space, reach))
    if frame[CAP] <= frame[BAR]:
        frame[CEILING] = frame[CAP]
        return 0
    weigh(space, space.rows, state[ROWS], weights, space.mass)
    order = at(space.orders, level * (space.tests + 1))
    count = frame[COUNT] = _splitting_tests(space, level, order)
    additive = not space.overlapping or list_size(space, level + 1) == 1
    frame[METHOD] = _KNOWN if additive and depth == 1 else _FRAMES
    fits = state[PRESENT] * (space.whole + 1) * lanes <= space.table_size
    if additive and depth == 3 and fits and space.routines[PAIRS]:
        frame[METHOD], state[HELD] = _PAIRS, False
    if ordered:
        _purest_first(space, order, count)
    if frame[METHOD] == _KNOWN:
        branch_values(space, list_size(space, level + 1), caps)
    else:
        for lane in range(0, lanes, WIDTH):
            store(caps, lane, load(stakes, lane))
            store(caps, lanes + lane, splat(stakes, stakes[space.whole]) - load(stakes, lane))
    if depth > 1:
        share_caps(space, level, np.bool_(False))
    for noisy in range(space.starts[space.tests] - space.starts[space.noiseless]):
        chances, mass = at(space.chances, noisy * space.row_count), 0.0
        for place in range(state[ROWS]):
            mass += weights[space.rows[place]] * chances[space.rows[place]]
        caps[2 * lanes + noisy] = np.int64(mass)
        state[WORK] += state[ROWS]
    return 0


@inner
def _settle(space: Any, level: int, value: int) -> None:
    """Take in the value, or the upper bound, of the branch that a frame has been waiting for."""
    frame, caps = at(space.frames, level * FRAME), at(space.caps, level * space.branch_count)
    branch = space.branches[frame[CHILD]]
    value = min(value, caps[branch])
    frame[SUM] += value - caps[branch]
    caps[branch] = value
    frame[CHILD] += 1
    if space.noise_stride:  # Rounding under noise would make the borrowed bounds slightly wrong.
        return
    stakes, inside = at(space.lane_stakes, level * space.lanes), space.inside
    if frame[METHOD] != _PAIRS:
        weigh(space, space.rows, gather(space, at(space.keys, (level + 1) * space.key_words)), space.stakes, inside)
    bound, others = splat(caps, value), splat(caps, stakes[space.whole] - inside[space.whole])
    for lane in range(0, space.lanes, WIDTH):
        beyond = load(stakes, lane) - load(inside, lane)
        store(caps, lane, smaller(load(caps, lane), bound + beyond))
        store(caps, space.lanes + lane, smaller(load(caps, space.lanes + lane), bound + others - beyond))


@inner
def _next_test(space: Any, level: int) -> bool:
    """Move to the next test whose caps leave it a chance. At the root, threads claim tests in turn."""
    frame, caps = at(space.frames, level * FRAME), at(space.caps, level * space.branch_count)
    while True:
        if level > space.state[ROOT]:
            frame[POSITION] += 1
        else:
            # The record is read before the claim, so it comes from an earlier test and wins a tie.
            frame[BAR] = max(frame[BAR], fetch_max(at(space.team, RECORD), frame[BAR]))
            frame[POSITION] = fetch_add(at(space.team, CLAIMED), 1) + 1
            if frame[POSITION] > frame[COUNT] - space.team[WITHHELD]:
                return False
        if frame[POSITION] > frame[COUNT] or frame[BAR] >= frame[CAP]:
            if frame[POSITION] <= frame[COUNT]:
                frame[CEILING] = frame[CAP]
            return False
        test = space.orders[level * (space.tests + 1) + frame[POSITION] - 1]
        total = 0
        for place in range(space.starts[test], space.starts[test + 1]):
            total += caps[space.branches[place]]
        if total > frame[BAR]:
            known = frame[METHOD] == _KNOWN and test < space.noiseless
            frame[TEST], frame[SUM], frame[CHILD] = test, total, space.starts[test + known]
            return True
        frame[CEILING] = max(frame[CEILING], total)


@kernel
def advance(space: Any, work: int) -> int:
    """Carry the search on through about `work` vector operations."""
    state = space.state
    state[WORK] = state[STALLED] = 0
    while state[WORK] < work:
        level = state[LEVEL]
        frame = at(space.frames, level * FRAME)
        state[WORK] += 8
        if frame[STAGE] == FRESH:
            if call(space.routines[OPEN], space, level):
                return NEEDS_LIST
            frame[STAGE] = CHOOSING
        elif frame[STAGE] == CHOOSING:
            if _next_test(space, level):
                frame[STAGE] = TESTING
                continue
            if level == state[ROOT]:
                return FINISHED
            if frame[DEPTH] > 1:
                share_caps(space, level, np.bool_(True))
            value, choice = frame[BEST], frame[CHOICE]
            if value <= frame[NEED] and frame[CEILING] > value:
                value, choice = min(frame[CEILING], frame[CAP]), BOUND
            if frame[DEPTH] >= space.remembered and (frame[COUNT] or not frame[DEPTH]):
                exchange_memo(space, at(space.keys, level * space.key_words), value, choice)
            state[LEVEL] = level - 1
            _settle(space, level - 1, value >> frame[SHIFT])
        elif frame[SUM] <= frame[BAR]:
            frame[CEILING], frame[STAGE] = max(frame[CEILING], frame[SUM]), CHOOSING
        elif frame[CHILD] == space.starts[frame[TEST] + 1]:
            frame[BEST] = frame[BAR] = frame[SUM]
            frame[CHOICE], frame[RANK], frame[STAGE] = frame[TEST], frame[POSITION], CHOOSING
        else:
            branch = space.branches[frame[CHILD]]
            cap = space.caps[level * space.branch_count + branch]
            if not cap:
                frame[CHILD] += 1
                continue
            descend(space, level, branch)
            if frame[METHOD] == _PAIRS:
                _settle(space, level, call(space.routines[PAIRS], space, level + 1))
                continue
            child, need = at(frame, FRAME), frame[BAR] - frame[SUM] + cap
            child[STAGE], child[DEPTH] = FRESH, frame[DEPTH] - 1
            child[PATH] = extended(space, frame[PATH], branch)
            child[NEED] = -1 if need < 0 else need << child[SHIFT]
            state[LEVEL] = level + 1
    return PAUSED
