"""Smaller problems whose words are words of the code: those that a subgroup fixes, within a region of the columns.

A word that a group of symmetries fixes is constant on each orbit of columns. So each orbit *folds* into one column,
the sum of its members, whose weight is the orbit's size. A word *counts* if it flips a logical, or if there are none.
"""

from typing import NamedTuple

import numpy as np

from callfront.core.fields import Array
from callfront.jit.kernel import inner, kernel, lean
from callfront.linear.vectors import (
    Tables,
    U,
    classify,
    entry,
    first_bit,
    inverse,
    negative,
    per_limb,
    plus,
    scalar_of,
    times,
)

_LEVELS = 12  # Steps in which `grown` tells apart the shares of an orbit's checks that a region has not touched.
_MOST_LIMBS = 2**22  # Bounds the memory of a subproblem, by limiting its checks and its words.
_MOST_WORK = 4e8  # Cycles after which `systematic_form` takes no more columns, since it cannot be interrupted.


class Lists(NamedTuple):
    """A compressed list of lists: list i is `items[starts[i]:starts[i + 1]]`."""

    starts: Array
    items: Array


class Orbits(NamedTuple):
    """A partition of the columns. Orbit i is `members[starts[i]:starts[i + 1]]`."""

    labels: Array  # The orbit of each column.
    starts: Array
    members: Array


class Matrix(NamedTuple):
    """The checks, held sparsely, and the logicals."""

    columns: Lists  # The checks of each column.
    values: Array  # Beside each of those, the matrix's entry.
    rows: Lists  # The columns of each check.
    flips: Array  # A block with the logicals that each column flips. It has no limbs if every word counts.


@lean
def random_below(state: Array, bound: int) -> int:
    """The next number from a linear congruential generator, whose state is one uint64."""
    state[0] = state[0] * U(6364136223846793005) + U(1442695040888963407)
    return int(np.int64((state[0] >> U(32)) * U(bound) >> U(32)))


@kernel
def orbits_of(permutations: Array) -> tuple[Array, Array, Array]:
    """The orbits of the group that the rows generate, as the fields of `Orbits`."""
    n = permutations.shape[1]
    labels, starts, members = np.full(n, -1, np.int64), np.zeros(n + 1, np.int64), np.empty(n, np.int64)
    count = end = 0
    for first in range(n):
        if labels[first] < 0:
            at, labels[first], members[end], end = end, count, first, end + 1
            while at < end:
                for image in permutations[:, members[at]]:
                    if labels[image] < 0:
                        labels[image], members[end], end = count, image, end + 1
                at += 1
            count += 1
            starts[count] = end
    return labels, starts[: count + 1], members


@inner
def grown(matrix: Matrix, orbits: Orbits, start: Array, size: int, state: Array) -> Array:
    """A region of the Tanner graph with at least `size` columns, in the order in which it takes in their orbits.

    It begins with the orbits of the columns `start`. Then it always takes one that touches the smallest share of new
    checks, at random among those, since a region holds words once it has more columns than checks.
    """
    labels = orbits.labels
    columns, rows, count = matrix.columns, matrix.rows, len(orbits.starts) - 1
    edges, reached = np.zeros(count, np.int64), np.zeros(count, np.int64)
    for column in range(len(labels)):
        edges[labels[column]] += columns.starts[column + 1] - columns.starts[column]
    # An orbit's level is its share of new checks, or -1 once it is taken. It waits at each level that it has had.
    waiting, lengths = np.empty((_LEVELS + 1, count), np.int64), np.zeros(_LEVELS + 1, np.int64)
    levels, touched = np.full(count, _LEVELS, np.int64), np.zeros(len(rows.starts), np.int64)
    for orbit in range(count):
        waiting[_LEVELS, orbit] = orbit
    lengths[_LEVELS] = count
    order, taken, step = np.empty(len(labels), np.int64), 0, 0
    while taken < min(size, len(order)):
        if step < len(start):
            orbit, step = labels[start[step]], step + 1
        else:
            level = 0
            while not lengths[level]:
                level += 1
            at = random_below(state, lengths[level])
            lengths[level] -= 1
            orbit, waiting[level, at] = waiting[level, at], waiting[level, lengths[level]]
        if levels[orbit] < 0:
            continue
        levels[orbit] = -1
        for column in orbits.members[orbits.starts[orbit] : orbits.starts[orbit + 1]]:
            order[taken], taken = column, taken + 1
            for check in columns.items[columns.starts[column] : columns.starts[column + 1]]:
                if not touched[check]:
                    touched[check] = 1
                    for at in range(rows.starts[check], rows.starts[check + 1]):
                        other = labels[rows.items[at]]
                        if levels[other] > 0:
                            reached[other] += 1
                            level = _LEVELS * (edges[other] - reached[other]) // edges[other]
                            if level < levels[other]:
                                levels[other], waiting[level, lengths[level]] = level, other
                                lengths[level] += 1
    return order[:taken]


@inner
def systematic_form(
    F: Tables, matrix: Matrix, orbits: Orbits, order: Array, growth: float, groups: Array
) -> tuple[Array, Array, Array, int]:
    """Fold the orbits in the order of the columns `order`, and go `growth` times as far as the first word that counts.

    It goes on from there to the end of a run of columns with the same label in `groups`.

    An orbit is *basic* if its syndrome is independent of those before it, and otherwise *free*. Return a block with a
    word for each free orbit, the basic orbits, the free ones, and the work done. The word is 1 on its own orbit. The
    block holds its entries on the basic orbits and then its flips. It has no vectors if no word counts.
    """
    columns, flips, labels, count = matrix.columns, matrix.flips, orbits.labels, len(orbits.starts) - 1
    places, height = _distinct_checks(matrix, labels, order, np.int64(np.sqrt(_MOST_LIMBS * per_limb(F))))
    limbs = (height + per_limb(F) - 1) // per_limb(F)
    # A vector is a syndrome, a combination of basic orbits, and flips. Row i starts as the i-th unit syndrome, and is
    # kept reduced by the basic orbits. So a sparse column is reduced by adding up a few rows.
    units = np.zeros((height, 2 * limbs + len(flips)), flips.dtype)
    vector = np.zeros(2 * limbs + len(flips), flips.dtype)
    for row in range(height):
        units[row, row // per_limb(F)] = U(1) << U(row % per_limb(F))
    most = min(count, len(order), _MOST_LIMBS // (1 + limbs + len(flips)))
    words, seen = np.empty((most, limbs + len(flips)), flips.dtype), np.zeros(count, np.int64)
    basic, free, pivots = np.empty(height, np.int64), np.empty(most, np.int64), np.empty(height, np.int64)
    rank = found = 0
    enough = 0  # The number of orbits to take, once a word that counts is found.
    addition = 30 + len(vector) // 2 if F is None else 5 * len(vector)
    # This includes the work of growing the region.
    work = 10_000 + 15 * len(labels) + 60 * len(columns.items) * len(order) // len(labels) + units.size // 2
    for step, first in enumerate(order):
        orbit, inside = labels[first], True
        if seen[orbit]:
            continue
        if found == most or work > _MOST_WORK:
            break
        if 0 < enough <= rank + found and groups[first] != groups[order[step - 1]]:
            break
        seen[orbit] = 1
        for i in range(len(vector)):
            vector[i] = 0
        for column in orbits.members[orbits.starts[orbit] : orbits.starts[orbit + 1]]:
            for at in range(columns.starts[column], columns.starts[column + 1]):
                place = places[columns.items[at]]
                inside &= place < height
                if 0 <= place < height:
                    _add(F, vector, scalar_of(F, np.int64(matrix.values[at])), units[place])
                    work += addition
            for i in range(len(flips)):
                vector[2 * limbs + i] = plus(F, U(vector[2 * limbs + i]), U(flips[i, column]))
        if not inside:  # It has a check for which there was no room.
            continue
        limb = limbs - 1
        while limb >= 0 and not vector[limb]:
            limb -= 1
        if limb < 0:  # The syndrome is zero, so this is a word.
            counts = len(flips) == 0
            for i in range(words.shape[1]):
                words[found, i] = vector[limbs + i]
                counts |= i >= limbs and vector[limbs + i] != 0
            free[found], found = orbit, found + 1
            if counts and not enough:
                enough = int(min(growth * (rank + found), count))
            continue
        bit = first_bit(F, U(vector[limb]))
        vector[limbs + rank // per_limb(F)] |= U(1) << U(rank % per_limb(F))
        basic[rank], pivots[rank], rank = orbit, limb * per_limb(F) + bit, rank + 1
        scale = negative(F, inverse(F, entry(F, U(vector[limb]), bit)))
        for row in pivots[:rank]:
            scalar = entry(F, U(units[row, limb]), bit)
            if scalar:
                _add(F, units[row], times(F, scale, scalar), vector)
                work += addition
        work += 3 * rank
    used, found = (rank + per_limb(F) - 1) // per_limb(F), found if enough else 0
    block = np.empty((used + len(flips), found), flips.dtype)
    for j in range(found):
        for i in range(len(block)):
            block[i, j] = words[j, i if i < used else i - used + limbs]
    return block, basic[:rank], free[:found], work + 4 * block.size


@lean
def _add(F: Tables, total: Array, scalar: int, other: Array) -> None:
    for i in range(U(len(total))):
        total[i] = plus(F, U(total[i]), times(F, U(scalar), U(other[i])))


@inner
def _distinct_checks(matrix: Matrix, labels: Array, order: Array, most: int) -> tuple[Array, int]:
    """Number the checks as `order` meets them, with -1 for one that folds to an earlier one. Count up to `most`."""
    columns, height = matrix.columns, len(matrix.rows.starts) - 1
    hashes, leaders = np.zeros((1, height), np.uint64), np.empty(height, np.int64)
    for column in order:
        for at in range(columns.starts[column], columns.starts[column + 1]):
            key = (U(labels[column]) << U(16) | U(matrix.values[at])) * U(0x9E3779B97F4A7C15)
            key = (key ^ key >> U(32)) * U(0xBF58476D1CE4E5B9)
            hashes[0, columns.items[at]] += key ^ key >> U(29)
    classify(None, hashes, height, leaders, np.empty(8 * height + 4, np.int32))
    places, count = np.full(height, -1, np.int64), 0
    for column in order:
        for check in columns.items[columns.starts[column] : columns.starts[column + 1]]:
            if places[leaders[check]] < 0:
                places[leaders[check]], count = count, count + 1
    return places, min(count, most)
