"""The kernels of the pass that scores a sampler.

The pass keeps a mass for each row and each set of masked positions: the chance that the run is in the state which
shows that row outside the set. A *cell* is such a pair with a positive mass. Each cell moves on its own, by drawing its
row's tokens at the positions that are revealed, so rejected draws are never listed.

The kernels that move masses index only flat sequences, so `interpreted` runs the same code on lists of rationals.
"""

from collections.abc import Callable
from functools import cache
from types import FunctionType
from typing import Any

import numpy as np

from callfront.core.fields import Array
from callfront.jit.kernel import inlined, kernel

FULL = -1  # In place of the work done: there is no room for another set of positions.


@cache
def interpreted(compiled: Any) -> Callable[..., Any]:
    """A kernel of this file as plain Python, for any kind of number."""
    names = {name: getattr(value, "py_func", value) for name, value in globals().items()}
    for name, value in list(names.items()):
        if isinstance(value, FunctionType) and value.__module__ == __name__:
            names[name] = FunctionType(value.__code__, names)
    return names[compiled.__name__]


@kernel
def list_states(
    codes: Array, earlier: Array, weights: Array, shown: Array, masked: Array, alive: Array, tokens: int
) -> tuple[Array, ...]:
    """Group the cells of some sets into states, and list each state's heads.

    `shown` and `masked` hold each set's columns of `codes`, `alive` marks its cells, and `earlier` is each row's class
    by the stages before. Returns each state's set and first cell; each cell's row and, for each masked column, the
    place of its token in the head; each head's first entry; and each entry's token and chance.
    """
    # Indices are unsigned, which spares each use a test for a negative one.
    rows, width, cells = len(codes), masked.shape[1], np.count_nonzero(alive)
    sets, firsts, members = np.empty(cells, np.int64), np.empty(cells + 1, np.uint32), np.empty(cells, np.uint32)
    places, starts = np.empty(cells * width, np.uint32), np.empty(cells * width + 1, np.uint32)
    entry_tokens, chances = np.empty(cells * width, np.int32), np.empty(cells * width)
    bits = 2
    while 1 << bits < 2 * rows:
        bits += 1
    buckets, leaders, following = np.empty(1 << bits, np.int32), np.empty(rows, np.int32), np.empty(rows, np.int32)
    latest = np.full(tokens, -1, np.int64)  # Each token's most recent entry.
    state = cell = entry = 0
    for at in range(len(masked)):
        buckets[:] = -1
        classes = 0
        for row in range(rows):
            if not alive[at, row]:
                continue
            key = earlier[row]
            for k in range(shown.shape[1]):
                key = key * 1000003 + codes[row, shown[at, k]]
            bucket = (key * 0x5851F42D4C957F2D >> (64 - bits)) & ((1 << bits) - 1)
            while buckets[bucket] >= 0:
                other = buckets[bucket]
                same = earlier[other] == earlier[row]
                for k in range(shown.shape[1]):
                    same &= codes[other, shown[at, k]] == codes[row, shown[at, k]]
                if same:
                    following[other] = row
                    break
                bucket = (bucket + 1) & ((1 << bits) - 1)
            if buckets[bucket] < 0:
                leaders[classes] = row
                classes += 1
            buckets[bucket], following[row] = row, -1
        for k in range(classes):
            sets[state], firsts[state] = at, cell
            total, member = 0.0, np.int64(leaders[k])
            while member >= 0:
                members[cell] = member
                total += weights[member]
                cell += 1
                member = following[member]
            for j in range(width):
                starts[state * width + j] = start = entry
                column = masked[at, j]
                for one in range(firsts[state], cell):
                    token = codes[members[one], column]
                    if latest[token] < start:
                        latest[token], entry_tokens[entry], chances[entry] = entry, token, 0.0
                        entry += 1
                    chances[latest[token]] += weights[members[one]]
                    places[one * width + j] = latest[token] - start
                for own in range(start, entry):
                    chances[own] /= total
            state += 1
    firsts[state], starts[state * width] = cell, entry
    heads = state * width + 1
    return sets[:state], firsts[: state + 1], members, places, starts[:heads], entry_tokens[:entry], chances[:entry]


@inlined
def _slot(keys: Any, slots: Any, room: Any, masked: int) -> int:
    """The slot of a set of masked positions in a hash table, or -1. `room` holds the slots used, and their limit."""
    size = len(keys)
    at = masked if masked < size else masked % size
    while keys[at] != masked:
        if keys[at] >= 0:
            at = at + 1 if at + 1 < size else 0
        elif room[0] == room[1]:
            return -1
        else:
            keys[at], slots[at] = masked, room[0]
            room[0] += 1
    return slots[at]


@kernel
def move_independently(
    cells: Any, kept: Any, stay: Any, idle: bool, target: Any, scratch: Any, cell: int, budget: int
) -> tuple[int, int]:
    """Reveal each position on its own: an entry with the chance `kept`, and none of a head with the chance `stay`.

    Unless `idle`, the move that reveals nothing is left out. Returns the next cell, and the work done.
    """
    sets, lefts, bits, firsts, members, places, starts, masses, width, rows = cells
    keys, slots, room, later = target
    reals, wholes = scratch
    take = reals[0]
    leave = reals[1]
    rest = reals[2]
    value = reals[3]
    bit = wholes[0]
    choice = wholes[1]
    left = wholes[2]
    work = state = 0
    while cell < len(members) and work < budget:
        while firsts[state + 1] <= cell:
            state += 1
        mass, before, count = masses[cell], lefts[sets[state]], 0
        after = before
        for j in range(width):
            head = state * width + j
            chance = kept[starts[head] + places[cell * width + j]]
            if stay[head] == 0:
                mass, after = mass * chance, after - bits[sets[state] * width + j]
            elif chance == 0:
                mass = mass * stay[head]
            else:
                take[count], leave[count], bit[count] = chance, stay[head], bits[sets[state] * width + j]
                count += 1
        rest[count] = 1  # The chance of leaving all positions from an index on.
        for k in range(count - 1, -1, -1):
            rest[k] = rest[k + 1] * leave[k]
        # Depth first through the subsets, each of which extends a smaller one by a later position.
        depth, k = 0 if mass > 0 else -1, -1
        while depth >= 0:
            if idle or after != before:
                slot = _slot(keys, slots, room, after)
                if slot < 0:
                    return cell, FULL
                later[slot * rows + members[cell]] += mass * rest[k + 1]
                work += 1
            choice[depth], value[depth], left[depth] = k + 1, mass, after
            while depth >= 0 and choice[depth] == count:
                depth -= 1
            if depth >= 0:
                k = choice[depth]
                mass, after = value[depth] * take[k], left[depth] - bit[k]
                choice[depth], value[depth] = k + 1, value[depth] * leave[k]
                depth += 1
        cell, work = cell + 1, work + width
    return cell, work


@inlined
def _wins(ties: Any, count: int, after: int, own: int, share: int) -> tuple[Any, int]:
    """A set's chance in the tie-break, and how many of the `count` unsure positions stay masked `after` it."""
    unsure, bits, below, equal, terms, shares = ties
    terms[0], degree = 1, 0  # The law of the number of ties among those positions.
    for u in range(count):
        j = unsure[u]
        if after & bits[own + j]:
            degree += 1
            terms[degree] = terms[degree - 1] * equal[j]
            for m in range(degree - 1, 0, -1):
                terms[m] = terms[m] * below[j] + terms[m - 1] * equal[j]
            terms[0] = terms[0] * below[j]
    wins = terms[0] * shares[share]
    for m in range(1, degree + 1):
        wins += terms[m] * shares[share + m]
    return wins, degree


@kernel
def move_highest(
    cells: Any, ranking: Any, target: Any, scratch: Any, state: int, above: Any, budget: int
) -> tuple[int, Any, int]:
    """Reveal the `sizes` positions whose draws score highest, where the lowest of those scores is below `ceiling`.

    The moves are grouped by that lowest score, the level. If t members of the set hold it and m of the others tie with
    them, the set wins with the chance `shares`[t, m] = 1 / C(t + m, m). `above` is the last level done in `state`.
    Returns those two, to resume from, and the work done.
    """
    sets, lefts, bits, firsts, members, places, starts, masses, width, rows = cells
    draws, scores, sizes, shares, ceiling, slack = ranking
    keys, slots, room, later = target
    reals, wholes = scratch
    take, leave, rest, value, below, equal, terms = reals[0], reals[1], reals[2], reals[3], reals[4], reals[5], reals[6]
    bit, choice, left, step, index, unsure = wholes[0], wholes[1], wholes[2], wholes[3], wholes[4], wholes[5]
    work, stride, ties = 0, width + 1, (unsure, bits, below, equal, terms, shares)
    while state < len(sets) and work < budget:
        if masses[firsts[state]] == 0:
            state += 1
            continue
        head, own, size, level = state * width, sets[state] * width, sizes[state], 0
        for entry in range(starts[head], starts[head + width]):
            if level < scores[entry] < above:
                level = scores[entry]
        low, higher, unsure_count, sure_ties = level * slack, 0, 0, 0
        if level > 0:
            for j in range(width):
                under = tying = 0
                for entry in range(starts[head + j], starts[head + j + 1]):
                    if scores[entry] < low:
                        under += draws[entry]
                    elif scores[entry] < above:
                        tying += draws[entry]
                below[j], equal[j] = under, tying
                if under > 0 and tying > 0:  # If this position stays masked, it may or may not tie.
                    unsure[unsure_count] = j
                    unsure_count += 1
                elif tying > 0:
                    sure_ties += 1
                elif under == 0:
                    higher += 1
        work += starts[head + width] - starts[head]
        if level == 0 or higher >= size:
            state, above = state + 1, ceiling
            continue
        if size == 1:  # A position then wins with one chance for all the cells, which is worked out once.
            rest[width] = others = 1
            for j in range(width - 1, -1, -1):
                leave[j] = 1 if below[j] > 0 and equal[j] > 0 else below[j] + equal[j]
                rest[j] = rest[j + 1] * leave[j]
            for j in range(width):
                if equal[j] > 0:
                    after = lefts[sets[state]] - bits[own + j]
                    wins, degree = _wins(ties, unsure_count, after, own, sure_ties + stride - (below[j] == 0))
                    slot = _slot(keys, slots, room, after)
                    if slot < 0:
                        return state, above, FULL
                    wins, work = wins * others * rest[j + 1], work + degree
                    for cell in range(firsts[state], firsts[state + 1]):
                        entry, work = starts[head + j] + places[cell * width + j], work + 1
                        if low <= scores[entry] < above:
                            later[slot * rows + members[cell]] += masses[cell] * draws[entry] * wins
                others = others * leave[j]
            above = low
            continue
        for cell in range(firsts[state], firsts[state + 1]):
            # The candidates that hold the level fill the front, and those that score higher fill the back.
            mass, after, front, back = masses[cell], lefts[sets[state]], 0, width
            for j in range(width):
                entry = starts[head + j] + places[cell * width + j]
                if below[j] == 0 and equal[j] == 0:
                    mass, after = mass * draws[entry], after - bits[own + j]
                    continue
                stays = 1 if below[j] > 0 and equal[j] > 0 else below[j] + equal[j]
                if scores[entry] < low:
                    mass = mass * stays
                    continue
                tied = scores[entry] < above
                k = front if tied else back - 1
                front, back = front + tied, back - (not tied)
                take[k], leave[k], bit[k] = draws[entry], stays, bits[own + j]
                step[k] = stride * tied - (below[j] == 0)  # How taking it moves the index into `shares`.
            count, need = front + width - back, size - higher
            work += width
            if front == 0 or count < need or mass == 0:
                continue
            for k in range(front, count):
                j = back + k - front
                take[k], leave[k], bit[k], step[k] = take[j], leave[j], bit[j], step[j]
            rest[count] = 1
            for k in range(count - 1, -1, -1):
                rest[k] = rest[k + 1] * leave[k]
            depth, row = 0, members[cell]
            choice[0], value[0], left[0], index[0] = 0, mass, after, sure_ties
            while depth >= 0:
                first, mass, before = choice[depth], value[depth], left[depth]
                end = count - need + depth + 1 if depth else min(front, count - need + 1)  # The first holds the level.
                if first < end and depth + 1 < need:
                    choice[depth], value[depth] = first + 1, mass * leave[first]
                    choice[depth + 1], value[depth + 1] = first + 1, mass * take[first]
                    left[depth + 1], index[depth + 1] = before - bit[first], index[depth] + step[first]
                    depth += 1
                    continue
                for k in range(first, end):
                    after, share = before - bit[k], index[depth] + step[k]
                    wins, degree = _wins(ties, unsure_count, after, own, share)
                    slot = _slot(keys, slots, room, after)
                    if slot < 0:
                        return state, above, FULL
                    later[slot * rows + row] += mass * take[k] * rest[k + 1] * wins
                    mass, work = mass * leave[k], work + 1 + degree
                depth -= 1
        above = low
    return state, above, work
