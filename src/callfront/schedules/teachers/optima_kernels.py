"""The kernels of the three optima. A set of revealed positions is the bits of an integer.

Revealing a set at once costs its total correlation in KL, and some chance of leaving the rows. Both costs only grow
with the set, so the searches drop a set, with all its supersets, once its cost alone is no better than the best so far.
A position that the revealed tokens force costs nothing and changes nothing, so it is revealed for free.
"""

from typing import Any

import numpy as np

from callfront.core.fields import Array
from callfront.jit.kernel import inlined, kernel, lean, lowest_bit, popcount

KL, INVALID = 0, 1  # The two losses: the KL, and the chance of leaving the rows.
INVERSE_MASS, LOG_MASS, LOSSES = 0, 1, 2  # A state's columns. Its loss in k rounds is at LOSSES + 2 (k - 1) + kind.


@kernel
def fill_entropies(
    columns: Array, orders: Array, chances: Array, stack: Array, table: Array, found: Array, first: int, last: int
) -> None:
    """For the sets from `first` to `last`, put the entropy and the number of classes of rows in `found`.

    `orders` sorts the rows by each of `columns`. A class is named by its first row. `stack` keeps the classes of the
    latest set of each size, and `table`, unless it is empty, those of every set.
    """
    rows = len(chances)
    masses, leaders, stamps = np.zeros(rows), np.empty(rows, np.int32), np.full(rows, -1, np.int64)
    alone, stamp = chances * np.log(chances), 0
    for shown in range(first, last):
        parent, position, depth = shown & (shown - 1), lowest_bit(shown), popcount(shown)
        if found[parent, 1] == rows:
            found[shown, 0], found[shown, 1] = found[parent, 0], rows
            if len(table):
                for row in range(rows):
                    table[shown, row] = row
            continue
        token = -1
        for row in orders[position]:
            stamp, token = stamp + (columns[position, row] != token), columns[position, row]
            old = stack[depth - 1, row]
            leader = leaders[old] if stamps[old] == stamp else row
            stamps[old], leaders[old], stack[depth, row] = stamp, leader, leader
            masses[leader] += chances[row]
        entropy, classes = 0.0, 0
        for row in range(rows):
            if masses[row] > 0:
                entropy -= alone[row] if masses[row] == chances[row] else masses[row] * np.log(masses[row])
                masses[row], classes = 0, classes + 1
            if len(table):
                table[shown, row] = stack[depth, row]
        found[shown, 0], found[shown, 1] = entropy, classes


@kernel
def fill_orders(found: Array, losses: Array, targets: Array, tie: float, shown: int, budget: int) -> int:
    """Downwards from the set `shown`, the least KL of a fixed order in each number of rounds, and its next set.

    Returns the set to resume from.
    """
    every, rounds = len(found) - 1, len(losses)
    length = popcount(every)
    bits, gains = np.empty(length, np.int64), np.empty(length)
    choice, sets, sums = np.empty(length + 1, np.int64), np.empty(length + 1, np.int64), np.empty(length + 1)
    while shown >= 0 and budget > 0:
        closed, free, best = shown, 0, found[shown, 0] - found[every, 0]
        for position in range(length):
            if found[shown | 1 << position, 1] == found[shown, 1]:
                closed |= 1 << position
            else:
                bits[free], gains[free] = 1 << position, found[shown | 1 << position, 0] - found[shown, 0]
                best, free = best + gains[free], free + 1
        target = every
        for k in range(rounds):
            if closed != shown:
                best, target = losses[k, closed], targets[k, closed]
            elif k and (k < rounds - 1 or found[shown, 1] == 1):
                depth, choice[0], sets[0], sums[0] = 0, 0, shown, found[shown, 0]
                while depth >= 0 and best > tie:
                    j = choice[depth]
                    if j == free:
                        depth -= 1
                        continue
                    choice[depth], after, budget = j + 1, sets[depth] | bits[j], budget - 1
                    cost = sums[depth] + gains[j] - found[after, 0]
                    if cost < best - tie:
                        if cost + losses[k - 1, after] < best - tie:
                            best, target = cost + losses[k - 1, after], after
                        choice[depth + 1], sets[depth + 1], sums[depth + 1] = j + 1, after, sums[depth] + gains[j]
                        depth += 1
            losses[k, shown], targets[k, shown] = best if best > tie else 0.0, target
        shown, budget = shown - 1, budget - length * rounds
    return shown


@kernel
def fill_states(
    codes: Array, chances: Array, table: Array, values: Array, targets: Array, at: Array, tie: float, budget: int
) -> None:
    """Downwards from the set `at`[0], turn the classes in `table` into states, and give each state its least losses.

    A state is a class with its forced positions revealed, and each row alone is the state of its own number. `at`[1]
    counts the states. It returns early if `values` has no room for those of another set.
    """
    rows, length = codes.shape
    every, rounds = len(table) - 1, targets.shape[1] // 2
    following, members, weights = np.empty(rows, np.int32), np.empty(rows, np.int32), np.empty(rows)
    heads, products, masses = np.empty((length, rows)), np.ones((length + 1, rows)), np.zeros(codes.max() + 1)
    bits, entropies = np.empty(length, np.int64), np.empty(length)
    stacks = np.empty(length + 1, np.int64), np.empty(length + 1, np.int64), np.zeros(length + 1), products
    while at[0] >= 0 and budget > 0 and at[1] + rows <= len(values):
        shown = at[0]
        following[:] = -1
        for row in range(rows - 1, -1, -1):
            first = table[shown, row]
            if first != row:
                following[row], table[shown, row] = following[first], -1
                following[first] = row
        for leader in range(rows):
            if following[leader] < 0 or table[shown, leader] != leader:
                continue
            size, row, varying = 0, leader, 0
            while row >= 0:
                for position in range(length):
                    varying |= (codes[row, position] != codes[leader, position]) << position
                members[size] = row
                size, row = size + 1, following[row]
            closed = every - varying
            if closed != shown:
                for r in range(size):
                    table[shown, members[r]] = table[closed, leader]
                continue
            state, mass, free = at[1], 0.0, 0
            at[1] += 1
            for r in range(size):
                table[shown, members[r]], weights[r] = state, chances[members[r]]
                mass += weights[r]
            for position in range(length):
                if varying >> position & 1:
                    for r in range(size):
                        masses[codes[members[r], position]] += weights[r]
                    for r in range(size):
                        heads[free, r] = masses[codes[members[r], position]] / mass
                    bits[free], entropies[free] = 1 << position, 0.0
                    for r in range(size):
                        if masses[codes[members[r], position]] > 0:
                            entropies[free] -= heads[free, r] * np.log(heads[free, r])
                            masses[codes[members[r], position]] = 0
                    free += 1
            values[state, INVERSE_MASS], values[state, LOG_MASS] = 1 / mass, np.log(mass)
            kl, invalid = entropies[:free].sum() - values[state, LOG_MASS], 1.0
            for r in range(size):
                drawn = 1.0
                for j in range(free):
                    drawn *= heads[j, r]
                kl, invalid = kl + weights[r] / mass * values[members[r], LOG_MASS], invalid - drawn
            own = shown, state, members[:size], weights, bits[:free], heads, entropies
            for kind in range(2):
                best, target = kl if kind == KL else invalid, every
                for k in range(rounds):
                    if k and best > tie and (k < rounds - 1 or size == rows):
                        column = LOSSES + 2 * (k - 1) + kind
                        best, target, work = _best_set(table, values, column, own, stacks, best, target, tie)
                        budget -= work
                    values[state, LOSSES + 2 * k + kind] = best if best > tie else 0.0
                    targets[state, 2 * k + kind] = target
            budget -= 16 * size * length
        at[0], budget = shown - 1, budget - 4 * rows


@lean
def _best_set(
    table: Array, values: Array, column: int, own: Any, stacks: Any, best: float, target: int, tie: float
) -> tuple[float, int, int]:
    """Improve on `best` and `target` in a state, where the losses after this round are in `column`. Also the work."""
    shown, state, members, weights, bits, heads, entropies = own
    choice, sets, sums, products = stacks
    depth, work, choice[0], sets[0] = 0, 0, 0, shown
    while depth >= 0 and best > tie:
        j = choice[depth]
        if j == len(bits):
            depth -= 1
            continue
        choice[depth], after, now, later = j + 1, sets[depth] | bits[j], 0.0, 0.0
        if (column - LOSSES) % 2 == KL:
            for r in range(len(members)):
                child = table[after, members[r]]
                now, later = now + weights[r] * values[child, LOG_MASS], later + weights[r] * values[child, column]
            now = sums[depth] + entropies[j] + now * values[state, INVERSE_MASS] - values[state, LOG_MASS]
            later *= values[state, INVERSE_MASS]
        else:
            for r in range(len(members)):  # The rows of a child share the chance of drawing it by their weights.
                child, products[depth + 1, r] = table[after, members[r]], products[depth, r] * heads[j, r]
                share = products[depth + 1, r] * weights[r] * values[child, INVERSE_MASS]
                now, later = now + share, later + share * values[child, column]
            now = 1 - now
        work += len(members) + 8
        if now < best - tie:
            if now + later < best - tie:
                best, target = now + later, after
            choice[depth + 1], sets[depth + 1], sums[depth + 1] = j + 1, after, sums[depth] + entropies[j]
            depth += 1
    return best, target, work


@kernel
def fill_gaps(
    information: Array, reach: int, before: Array, after: Array, chains: Array, first: int, last: int
) -> None:
    """One more round for a chain: the greatest gain of a gap of each size, with one revealed neighbour and with two.

    `before` and `after` have a row for each of those two. `chains`[p] is the greatest gain up to a token at p that this
    round reveals, without that token's own. Only the last `reach` tokens of a gap feel its right neighbour, so all
    sizes share the rest of `chains`. Call it for the steps from 1 to the length plus the reach, in order.
    """
    length, window = before.shape[1] - 1, np.empty(reach + 1)
    for size in range(first, last):
        p = size - reach
        if p >= 1:
            gain = chains[p] + information[p]
            _raise_to(chains[p + 1 :], gain, before[1])
            _raise_to(after[0, p:], gain, before[0])
        if size <= length:
            start = max(1, size + 1 - reach)
            end = size + 1 - start
            for j in range(end + 1):
                window[j] = chains[start + j]
            for low in range(0, end, 4):  # Four tokens share one pass over the rest, which is bound by memory.
                high = min(low + 4, end)
                for j in range(low, high):
                    window[j] += information[start + j] + information[end - j] - information[size + 1]
                    for later in range(j + 1, high + (high == end)):
                        window[later] = max(window[later], window[j] + before[1, later - j - 1])
                if high < end:
                    _raise_by_four(window[high : end + 1], window[low:high], before[1])
            after[1, size] = window[end]


@lean
def _raise_to(values: Array, gain: float, gaps: Array) -> None:
    for at in range(len(values)):
        values[at] = _larger(gain + gaps[at], values[at])


@lean
def _raise_by_four(values: Array, gains: Array, gaps: Array) -> None:
    a, b, c, d = gains[0], gains[1], gains[2], gains[3]
    for at in range(len(values)):
        best = _larger(_larger(a + gaps[at + 3], b + gaps[at + 2]), _larger(c + gaps[at + 1], d + gaps[at]))
        values[at] = _larger(best, values[at])


@inlined
def _larger(a: float, b: float) -> float:
    """Unlike `max`, this makes no promise about NaN, and so becomes one vector instruction."""
    return a if a > b else b
