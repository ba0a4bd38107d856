"""The state of the cluster search: the columns chosen, the checks that they fail, and the columns that are barred.

A check *fails* if the chosen columns cannot pass it, whatever their coefficients: over GF(2) if an odd number of them
is in it, and over another field if exactly one is. A column is *open* unless it is chosen or barred, and its *cover*
is the number of failing checks that it is in.

Each failing check needs one more open column. It is given a *charge* of 1 / (the largest cover among its open
columns), and the *load* of a column is the sum of its checks' charges. No open column has a load above 1, so the
charges are a feasible dual of the covering problem, and their sum is a lower bound on the columns still needed.
"""

from typing import NamedTuple

import numpy as np

from callfront.core.fields import Array
from callfront.jit.kernel import inlined, inner, lean
from callfront.linear.methods.tanner_graph import MOST_DEGREE, TannerGraph
from callfront.linear.vectors import U

UNIT = MOST_DEGREE  # A charge of 1, as an integer. Charges are rounded down, which keeps the bound valid.

# One int64 holds a column's counters, so that a single addition updates them and a maximum skips barred columns.
#   bit 63       set if the column is barred or chosen
#   bits 52-62   its cover
#   bits 32-51   its load
#   bits 0-31    its merit: its load, less half a unit for each check that it would newly fail, plus a constant
_COVER_SHIFT, _LOAD_SHIFT, _MERIT_STEP = 52, 32, 5
_BARRED = np.int64(-(2**63))
_LOAD_BITS = np.int64((1 << _COVER_SHIFT) - (1 << _LOAD_SHIFT))
_PER_COVER = np.int64((1 << _COVER_SHIFT) + UNIT // 2)
_PER_CHARGE = np.int64((1 << _LOAD_SHIFT) + 1)
_GROWTH = 2.0  # About how much larger a subtree gets for each unit of slack in its bound.
LARGEST_NOGOOD = 3  # Nogoods of four columns prune about as much work as they cost.
_NOGOODS_PER_COLUMN = 96  # Any more are dropped, which only prunes less.


class State(NamedTuple):
    counters: Array  # For each column, as above. Column n is a filler that is always barred.
    chosen: Array  # For each column, 1 if it is in the word.
    hits: Array  # For each check, the number of chosen columns in it.
    contributions: Array  # For each check, what it adds to its columns' counters while it fails.
    overlap_left: Array  # For each trivial word, how many more of its columns may be chosen.
    failing: Array  # The failing checks of each depth in turn.
    trail: Array  # The barred columns in order, so that backtracking can open them again.
    charges: Array  # The charge for each largest cover.
    subtree_sizes: Array  # An estimate of the subtree under a column, by its merit. It is 0 for a barred one.
    nogoods: Array  # For each column, pairs (a, x): if it and a are both chosen, x is barred.
    nogood_counts: Array  # For each column, the entries of `nogoods` in use.
    nogood_trail: Array  # The column of each such pair in order, so that backtracking can remove them.


@inner
def new_state(graph: TannerGraph, limit: int, symmetric: bool) -> State:
    n, m, degree = len(graph.check_starts) - 1, len(graph.row_starts), 0
    counters = np.empty(n + 1, np.int64)
    for j in range(n):
        degree = max(degree, np.int64(graph.check_starts[j + 1]) - graph.check_starts[j])
    for j in range(n):
        own = np.int64(graph.check_starts[j + 1]) - graph.check_starts[j]
        counters[j] = (1 << _MERIT_STEP) + (degree - own) * (UNIT // 2)
    counters[n] = _BARRED
    charges, sizes = np.zeros(degree + 1, np.int64), np.zeros(2 + (UNIT + degree * UNIT // 2 >> _MERIT_STEP))
    for cover in range(1, degree + 1):
        charges[cover] = UNIT // cover
    for step in range(1, len(sizes)):
        sizes[step] = _GROWTH ** ((step << _MERIT_STEP) / UNIT)
    room = _NOGOODS_PER_COLUMN if symmetric else 0
    return State(
        counters,
        np.zeros(n + 1, np.uint8),
        np.zeros(m, np.int32),
        np.full(m, _PER_COVER + UNIT * _PER_CHARGE, np.int64),
        graph.most_overlap.copy(),
        np.empty((limit + 2) * (min(m, limit * degree) + 1), np.uint32),
        np.empty(n + 2, np.uint32),
        charges,
        sizes,
        np.empty((n, 2 * room), np.uint32),
        np.zeros(n, np.uint32),
        np.empty(n * room, np.uint32),
    )


@inlined
def bar(state: State, column: int, top: int) -> int:
    """Bar a column, and return the trail's new length. One that is barred already is not recorded twice."""
    counter = state.counters[U(column)]
    state.trail[U(top)] = column
    state.counters[U(column)] = counter | _BARRED
    return top + (counter >= 0)


@inlined
def reopen(state: State, top: int, mark: int) -> None:
    """Open the columns that were barred since the trail had the length `mark`."""
    while top != mark:
        top -= 1
        state.counters[state.trail[U(top)]] &= ~_BARRED


@inlined
def _add_to_row(graph: TannerGraph, state: State, check: int, change: int) -> None:
    at, rows, counters = U(graph.row_starts[check]), graph.rows, state.counters
    while True:
        first, second, third, more = rows[at], rows[at + U(1)], rows[at + U(2)], rows[at + U(3)]
        counters[first] += change
        counters[second] += change
        counters[third] += change
        if not more:
            return
        at += U(4)


@inlined
def _row_maximum(graph: TannerGraph, state: State, check: int, bits: int) -> int:
    """The largest of some bits of the counters in a check. It is negative if every column is barred."""
    at, rows, counters, largest = U(graph.row_starts[check]), graph.rows, state.counters, _BARRED
    while True:
        two = max(counters[rows[at]] & bits, counters[rows[at + U(1)]] & bits)
        largest = max(two, max(largest, counters[rows[at + U(2)]] & bits))
        if not rows[at + U(3)]:
            return largest  # type: ignore[return-value]
        at += U(4)


@inlined
def _row_subtrees(graph: TannerGraph, state: State, check: int) -> float:
    at, rows, total = U(graph.row_starts[check]), graph.rows, 0.0
    while True:
        two = _subtree(state, rows[at]) + _subtree(state, rows[at + U(1)])
        total += two + _subtree(state, rows[at + U(2)])
        if not rows[at + U(3)]:
            return total
        at += U(4)


@inlined
def _subtree(state: State, column: int) -> float:
    return state.subtree_sizes[U(np.uint32(max(0, state.counters[column]))) >> U(_MERIT_STEP)]


@inlined
def choose(
    graph: TannerGraph, state: State, column: int, hit_bits: int, first: int, last: int, top: int
) -> tuple[int, int]:
    """Add a column to the word, whose failing checks are `failing[first:last]`, and bar what that rules out.

    `hit_bits` are the bits of `hits` that count: the lowest over GF(2), and else all. The new failing checks are
    written from `last` on. Return where they end, and the trail's length.
    """
    j, failing, end = U(column), state.failing, U(last)
    top, state.chosen[j] = bar(state, column, top), 1
    for at in range(U(graph.check_starts[j]), U(graph.check_starts[j + U(1)])):
        check = graph.checks[at]
        before = state.hits[check] & hit_bits
        state.hits[check] += 1
        _add_to_row(graph, state, check, (np.int64(before == 0) - np.int64(before == 1)) * state.contributions[check])
        failing[end] = check
        end += U(before == 0)
    for at in range(U(first), U(last)):
        failing[end] = check = failing[at]
        end += U(state.hits[check] & hit_bits == 1)
    for at in range(U(graph.trivial_starts[j]), U(graph.trivial_starts[j + U(1)])):
        word = graph.trivials[at]
        state.overlap_left[word] -= 1
        if not state.overlap_left[word]:
            for member in range(U(graph.member_starts[word]), U(graph.member_starts[word + U(1)])):
                top = bar(state, graph.members[member], top)
    for at in range(U(graph.conflict_starts[j]), U(graph.conflict_starts[j + U(1)])):
        top = bar(state, graph.conflicts[at], top)
    for at in range(U(0), U(state.nogood_counts[j]), U(2)):
        if state.chosen[state.nogoods[j, at]]:
            top = bar(state, state.nogoods[j, at + U(1)], top)
    return np.int64(end), top  # type: ignore[return-value]


@inlined
def unchoose(graph: TannerGraph, state: State, column: int, hit_bits: int) -> None:
    """Undo `choose`, except for the columns that it barred."""
    j = U(column)
    state.chosen[j] = 0
    for at in range(U(graph.check_starts[j]), U(graph.check_starts[j + U(1)])):
        check = graph.checks[at]
        state.hits[check] -= 1
        before = state.hits[check] & hit_bits
        _add_to_row(graph, state, check, (np.int64(before == 1) - np.int64(before == 0)) * state.contributions[check])
    for at in range(U(graph.trivial_starts[j]), U(graph.trivial_starts[j + U(1)])):
        state.overlap_left[graph.trivials[at]] += 1


@inlined
def branch(
    graph: TannerGraph, state: State, hit_bits: int, first: int, last: int, left: int, top: int, options: Array, at: int
) -> tuple[int, int]:
    """Write from `options[at]` on the columns of which one must be chosen next, if `left` more can pass all checks.

    They are those of the failing check whose subtrees look smallest, less any that the bound already rules out,
    which are barred. Return where they end, and the trail's length.
    """
    total = 0
    for i in range(U(first), U(last)):
        check = state.failing[i]
        largest = _row_maximum(graph, state, check, np.int64(-1))
        if largest < 0:
            return at, top
        charge = state.charges[U(largest >> _COVER_SHIFT)]
        total += charge
        contribution = _PER_COVER + charge * _PER_CHARGE
        if contribution != state.contributions[check]:
            _add_to_row(graph, state, check, contribution - state.contributions[check])
            state.contributions[check] = contribution
    slack = left * UNIT - total
    if slack < 0:
        return at, top
    best, smallest = state.failing[U(first)], np.inf
    for i in range(U(first), U(last)):
        size = _row_subtrees(graph, state, state.failing[i])
        best, smallest = state.failing[i] if size < smallest else best, min(size, smallest)
    place = U(graph.row_starts[best])
    while True:
        for offset in range(3):
            column = graph.rows[place + U(offset)]
            counter = state.counters[column]
            if counter >= 0:
                state.counters[column] = counter | _BARRED
                viable = _cost(graph, state, column, hit_bits) - ((counter & _LOAD_BITS) >> _LOAD_SHIFT) <= slack
                state.counters[column] = counter if viable else counter | _BARRED
                options[U(at)] = state.trail[U(top)] = column
                at, top = at + viable, top + (not viable)
        if not graph.rows[place + U(3)]:
            return at, top
        place += U(4)


@inlined
def _cost(graph: TannerGraph, state: State, column: int, hit_bits: int) -> int:
    """One unit for the column, plus the charges that its newly failing checks could take without any load passing 1."""
    cost = UNIT
    for at in range(U(graph.check_starts[column]), U(graph.check_starts[column + U(1)])):
        check = graph.checks[at]
        if state.hits[check] & hit_bits == 0:
            # If the check has no open column, the maximum is negative and the cost is out of any reach.
            load = _row_maximum(graph, state, check, _BARRED | _LOAD_BITS) >> _LOAD_SHIFT
            cost += (UNIT - load) * np.int64(graph.scales[at]) >> 16
    return cost


@lean
def add_nogoods(state: State, group: Array, word: Array, size: int, top: int, stored: int) -> tuple[int, int]:
    """No word of interest holds `word[:size]`, so none holds an image of it under a symmetry in `group`.

    Return the lengths of the trail and of the nogoods' trail.
    """
    for permutation in group:
        missing = last_missing = 0
        for i in range(size):
            trigger = permutation[word[i]]
            if not state.chosen[trigger]:
                missing, last_missing = missing + 1, np.int64(trigger)  # type: ignore[assignment]
            for barred in range(size):
                at = state.nogood_counts[trigger]
                if barred == i or at == state.nogoods.shape[1]:
                    continue
                state.nogoods[trigger, at] = trigger if size == 2 else permutation[word[3 - i - barred]]
                state.nogoods[trigger, at + 1] = permutation[word[barred]]
                state.nogood_counts[trigger] += 2
                state.nogood_trail[stored], stored = trigger, stored + 1
        if missing == 1:
            top = bar(state, last_missing, top)
    return top, stored


@inlined
def drop_nogoods(state: State, stored: int, mark: int) -> None:
    for i in range(mark, stored):
        state.nogood_counts[state.nogood_trail[i]] -= 2
