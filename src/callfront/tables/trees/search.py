"""Branch and bound for the best tree (*Verification with Transfer*, equation 8).

The kernel keeps its own stack of frames, one for each level of the tree, so that it can pause at any step.

A parent asks for a node's value only if that exceeds PARENT_CUTOFF. The node answers with its exact value and the
first test that attains it, in an order that depends on the node alone; or else with an upper bound of at most
PARENT_CUTOFF. So neither the memo's contents nor the other threads can change which plan is found.

Each branch of a node has an upper bound in `space.bounds`. It starts as the sum of the branch's row values, which is
what its rows would give if every test were known. A similarity bound then tightens it: once a branch X is known to be
worth at most v, any other branch Y is worth at most v plus the row values of the rows in Y but not in X.
"""

from typing import Any

import numpy as np

from callfront.jit.function_pointers import call
from callfront.jit.kernel import inner, kernel
from callfront.jit.vectors import WIDTH, at, fetch_add, fetch_max, load, smaller, splat, store
from callfront.tables.trees.memo import ABSENT, access_memo
from callfront.tables.trees.nodes import (
    branch_values,
    descend,
    gather,
    heaviest_sum,
    list_size,
    list_value,
    scan_node,
    sum_weights,
)
from callfront.tables.trees.paths import extended, share_bounds
from callfront.tables.trees.space import (
    BOUND,
    CAPS_LEFT,
    CHILD,
    CHOOSING,
    CLAIMED,
    CUTOFF,
    DEPTH,
    FRAME_SIZE,
    FRESH,
    HISTORY,
    INCUMBENT,
    INCUMBENT_RANK,
    INCUMBENT_TEST,
    LEAF,
    LEVEL,
    LIST_PENDING,
    LIST_VALUE,
    METHOD,
    NEXT_RUN,
    OPEN,
    PAIRS,
    PARENT_CUTOFF,
    PATH,
    POSITION,
    PRUNED_BOUND,
    ROOT_LEVEL,
    ROW_COUNT,
    RUN_COUNT,
    SHARED_CUTOFF,
    SHIFT,
    STAGE,
    TABLES_READY,
    TEST,
    TEST_BOUND,
    TEST_COUNT,
    TESTING,
    UPPER_BOUND,
    WITHHELD,
    WORK,
)

STEP = 2**19  # Vector operations between two looks at the clock.
_SCAN_WORK = 2**23  # The scan of one large node pauses after about this many.
# What `advance` returns. NEEDS_LIST asks the caller to search for the current node's best list and set LIST_VALUE.
PAUSED, FINISHED, NEEDS_LIST = range(3)
# A frame's METHOD of valuing its noiseless branches.
_RECURSIVE = 0  # By a frame of their own.
_PAIRS = 1  # By `pairs.two_calls`, where each branch has two calls left.
_DIRECT = 2  # All at once when the node is opened, where the branches have no call left.


@inner
def _splitting_tests(space: Any, level: int, order: Any) -> int:
    """List the tests that can tell the scanned node's rows apart."""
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
    """Sort tests by the Gini purity of their split, so that a good incumbent is found early. Noisy tests come last."""
    lanes, whole, scores = space.lanes, space.whole, space.scores
    for place in range(count):
        test = order[place]
        scores[test] = 0.0
        if test < space.noiseless:
            for index in range(space.starts[test], space.starts[test + 1]):
                branch = space.branches[index]
                lane, squares = branch - lanes if branch >= lanes else branch, 0.0
                for run in range(space.state[RUN_COUNT]):
                    sums = at(space.run_mass, run * lanes)
                    squares += np.float64(sums[whole] - sums[lane] if branch >= lanes else sums[lane]) ** 2
                mass = space.mass[whole] - space.mass[lane] if branch >= lanes else space.mass[lane]
                scores[test] += squares / max(mass, 1)
    gap = count
    while gap > 1:  # Shellsort.
        gap = gap // 3 + 1 if gap > 2 else 1
        for place in range(gap, count):
            test = order[place]
            while place >= gap and scores[order[place - gap]] < scores[test]:
                order[place] = order[place - gap]
                place -= gap
            order[place] = test


@kernel
def open_node(space: Any, level: int) -> int:
    """Value a node as a leaf, and prepare its tests and their bounds, unless the memo has the answer.

    Returns 0 once that is done. Otherwise it must be called again: its scan paused, or it set LIST_PENDING.
    """
    frame, state, lanes = at(space.frames, level * FRAME_SIZE), space.state, space.lanes
    key, depth, size = at(space.keys, level * space.key_words), frame[DEPTH], list_size(space, level)
    frame[TEST_COUNT] = frame[POSITION] = frame[PRUNED_BOUND] = 0
    frame[INCUMBENT_RANK] = -1
    key[space.words + CAPS_LEFT] = depth | (size - list_size(space, level + depth)) << 16 | size << 32
    ordered = depth > 2 or level == state[ROOT_LEVEL]  # Lower down, sorting the tests costs more than it saves.
    if depth >= space.memo_depth and (depth > 2 or not ordered) and not state[NEXT_RUN]:
        value, choice = access_memo(space, key, depth, np.int64(ABSENT))
        if choice >= LEAF or (choice == BOUND and value <= frame[PARENT_CUTOFF]):
            frame[INCUMBENT], frame[INCUMBENT_TEST], frame[UPPER_BOUND], frame[CUTOFF] = value, choice, value, value
            return 0
    if not scan_node(space, level, depth > 0, state[WORK] + _SCAN_WORK):
        return 1
    frame[INCUMBENT] = frame[UPPER_BOUND] = state[LIST_VALUE] if state[LIST_VALUE] >= 0 else list_value(space, level)
    frame[CUTOFF], frame[INCUMBENT_TEST], state[LIST_VALUE] = max(frame[INCUMBENT], frame[PARENT_CUTOFF]), LEAF, -1
    if not depth or state[LIST_PENDING]:
        return state[LIST_PENDING]
    bounds, row_values = at(space.bounds, level * space.branch_count), at(space.lane_values, level * lanes)
    weights = at(space.weights, level * space.noise_stride)
    sum_weights(space, space.rows, state[ROW_COUNT], at(space.row_values, level * space.noise_stride), row_values)
    frame[UPPER_BOUND] = row_values[space.whole]
    if not space.overlapping and depth > 1:
        reach = size  # No tree of this depth names more answers.
        for _ in range(depth):
            reach = min(reach * space.arity, state[RUN_COUNT])
        if reach < state[RUN_COUNT]:
            frame[UPPER_BOUND] = min(frame[UPPER_BOUND], heaviest_sum(space, reach))
    if frame[UPPER_BOUND] <= frame[CUTOFF]:
        frame[PRUNED_BOUND] = frame[UPPER_BOUND]
        return 0
    sum_weights(space, space.rows, state[ROW_COUNT], weights, space.mass)
    order = at(space.orders, level * (space.tests + 1))
    count = frame[TEST_COUNT] = _splitting_tests(space, level, order)
    # Whether a child's best list is just its heaviest responses, with no overlap to count.
    additive = not space.overlapping or list_size(space, level + 1) == 1
    frame[METHOD] = _DIRECT if additive and depth == 1 else _RECURSIVE
    fits = state[RUN_COUNT] * (space.whole + 1) * lanes <= space.table_size
    if additive and depth == 3 and fits and space.routines[PAIRS]:
        frame[METHOD], state[TABLES_READY] = _PAIRS, False
    if ordered:
        _purest_first(space, order, count)
    if frame[METHOD] == _DIRECT:
        branch_values(space, list_size(space, level + 1), bounds)
    else:
        for lane in range(0, lanes, WIDTH):
            store(bounds, lane, load(row_values, lane))
            store(bounds, lanes + lane, splat(row_values, row_values[space.whole]) - load(row_values, lane))
    if depth > 1:
        share_bounds(space, level, np.bool_(False))
    for noisy in range(space.starts[space.tests] - space.starts[space.noiseless]):
        chances, mass = at(space.chances, noisy * space.row_count), 0.0
        for place in range(state[ROW_COUNT]):
            mass += weights[space.rows[place]] * chances[space.rows[place]]
        bounds[2 * lanes + noisy] = np.int64(mass)
        state[WORK] += state[ROW_COUNT]
    return 0


@inner
def _update_bounds(space: Any, level: int, value: int) -> None:
    """Record the value, or the upper bound, of a frame's current branch, and apply the similarity bound."""
    frame, bounds = at(space.frames, level * FRAME_SIZE), at(space.bounds, level * space.branch_count)
    branch = space.branches[frame[CHILD]]
    value = min(value, bounds[branch])
    frame[TEST_BOUND] += value - bounds[branch]
    bounds[branch] = value
    frame[CHILD] += 1
    if space.noise_stride:  # Rounding under noise would make the similarity bound slightly unsound.
        return
    row_values, inside = at(space.lane_values, level * space.lanes), space.inside
    if frame[METHOD] != _PAIRS:
        count = gather(space, at(space.keys, (level + 1) * space.key_words))
        sum_weights(space, space.rows, count, space.row_values, inside)
    bound, others = splat(bounds, value), splat(bounds, row_values[space.whole] - inside[space.whole])
    for lane in range(0, space.lanes, WIDTH):
        beyond = load(row_values, lane) - load(inside, lane)
        store(bounds, lane, smaller(load(bounds, lane), bound + beyond))
        store(bounds, space.lanes + lane, smaller(load(bounds, space.lanes + lane), bound + others - beyond))


@inner
def _next_test(space: Any, level: int) -> bool:
    """Move to the next test whose upper bound exceeds the cutoff. At the root, threads claim tests in turn."""
    frame, bounds = at(space.frames, level * FRAME_SIZE), at(space.bounds, level * space.branch_count)
    while True:
        if level > space.state[ROOT_LEVEL]:
            frame[POSITION] += 1
        else:
            # The shared cutoff is read before the claim, so it comes from an earlier test, which wins a tie.
            frame[CUTOFF] = max(frame[CUTOFF], fetch_max(at(space.root_queue, SHARED_CUTOFF), frame[CUTOFF]))
            frame[POSITION] = fetch_add(at(space.root_queue, CLAIMED), 1) + 1
            if frame[POSITION] > frame[TEST_COUNT] - space.root_queue[WITHHELD]:
                return False
        if frame[POSITION] > frame[TEST_COUNT] or frame[CUTOFF] >= frame[UPPER_BOUND]:
            if frame[POSITION] <= frame[TEST_COUNT]:
                frame[PRUNED_BOUND] = frame[UPPER_BOUND]
            return False
        test = space.orders[level * (space.tests + 1) + frame[POSITION] - 1]
        total = 0
        for place in range(space.starts[test], space.starts[test + 1]):
            total += bounds[space.branches[place]]
        if total > frame[CUTOFF]:
            known = frame[METHOD] == _DIRECT and test < space.noiseless  # Then no branch is left to visit.
            frame[TEST], frame[TEST_BOUND], frame[CHILD] = test, total, space.starts[test + known]
            return True
        frame[PRUNED_BOUND] = max(frame[PRUNED_BOUND], total)


@kernel
def advance(space: Any, work: int) -> int:
    """Carry the search on through about `work` vector operations."""
    state = space.state
    state[WORK] = state[LIST_PENDING] = 0
    while state[WORK] < work:
        level = state[LEVEL]
        frame = at(space.frames, level * FRAME_SIZE)
        state[WORK] += 8
        if frame[STAGE] == FRESH:
            if call(space.routines[OPEN], space, level):
                return NEEDS_LIST if state[LIST_PENDING] else PAUSED
            frame[STAGE] = CHOOSING
        elif frame[STAGE] == CHOOSING:
            if _next_test(space, level):
                frame[STAGE] = TESTING
                continue
            if level == state[ROOT_LEVEL]:
                return FINISHED
            if frame[DEPTH] > 1:
                share_bounds(space, level, np.bool_(True))
            value, choice = frame[INCUMBENT], frame[INCUMBENT_TEST]
            if value <= frame[PARENT_CUTOFF] and frame[PRUNED_BOUND] > value:
                value, choice = min(frame[PRUNED_BOUND], frame[UPPER_BOUND]), BOUND
            if frame[DEPTH] >= space.memo_depth and (frame[TEST_COUNT] or not frame[DEPTH]):
                access_memo(space, at(space.keys, level * space.key_words), value, choice)
            state[LEVEL] = level - 1
            _update_bounds(space, level - 1, value >> frame[SHIFT])
        elif frame[TEST_BOUND] <= frame[CUTOFF]:  # The test is pruned.
            frame[PRUNED_BOUND], frame[STAGE] = max(frame[PRUNED_BOUND], frame[TEST_BOUND]), CHOOSING
        elif frame[CHILD] == space.starts[frame[TEST] + 1]:  # All its branches are solved: a new incumbent.
            frame[INCUMBENT] = frame[CUTOFF] = frame[TEST_BOUND]
            frame[INCUMBENT_TEST], frame[INCUMBENT_RANK], frame[STAGE] = frame[TEST], frame[POSITION], CHOOSING
        else:
            branch = space.branches[frame[CHILD]]
            upper_bound = space.bounds[level * space.branch_count + branch]
            if not upper_bound:
                frame[CHILD] += 1
                continue
            descend(space, level, branch)
            if frame[METHOD] == _PAIRS:
                _update_bounds(space, level, call(space.routines[PAIRS], space, level + 1))
                continue
            child, cutoff = at(frame, FRAME_SIZE), frame[CUTOFF] - frame[TEST_BOUND] + upper_bound
            child[STAGE], child[DEPTH] = FRESH, frame[DEPTH] - 1
            child[PATH] = extended(space, frame[PATH], branch)
            child[PARENT_CUTOFF] = -1 if cutoff < 0 else cutoff << child[SHIFT]
            state[LEVEL] = level + 1
    return PAUSED
