"""Smaller problems whose words are words of the code: those that a subgroup fixes, within a region of the columns.

A word that a group of symmetries fixes is constant on each orbit of columns. So each orbit *folds* into one column,
the sum of its members, whose weight is the orbit's size.
"""

from typing import NamedTuple

import numpy as np

from callfront.core.fields import Array
from callfront.jit.kernel import kernel, lean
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
_MOST_LIMBS = 2**22  # Of one array of a subproblem.
_MOST_WORK = 4e8  # Cycles after which `systematic_form` takes no more columns, since it cannot be interrupted.


class Lists(NamedTuple):
    """A compressed list of lists: list i is `items[starts[i]:starts[i + 1]]`."""

    starts: Array
    items: Array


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
    return np.int64((state[0] >> U(32)) * U(bound) >> U(32))


@kernel
def orbits_of(permutations: Array) -> tuple[Array, Array, Array]:
    """The orbit of each column under the group that the rows generate, and the `Lists` of the orbits' members."""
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


@kernel
def grown(matrix: Matrix, labels: Array, orbits: Lists, start: Array, noise: int, state: Array) -> Array:
    """All columns, in the order in which a region of the Tanner graph takes them in, an orbit at a time.

    It begins with the orbits of the columns `start`. Then it takes one that touches the smallest share of new checks,
    since a region holds words once it has more columns than checks. It passes over such a share `noise`% of the time.
    """
    columns, rows, count = matrix.columns, matrix.rows, len(orbits.starts) - 1
    edges, reached = np.zeros(count, np.int64), np.zeros(count, np.int64)
    for column in range(len(labels)):
        edges[labels[column]] += columns.starts[column + 1] - columns.starts[column]
    # An orbit waits at each level that it has had. The last level holds all orbits, and -1 marks one that is taken.
    waiting, lengths = np.empty((_LEVELS + 1, count), np.int64), np.zeros(_LEVELS + 1, np.int64)
    levels, touched = np.full(count, _LEVELS, np.int64), np.zeros(len(rows.starts), np.int64)
    for orbit in range(count):
        waiting[_LEVELS, orbit] = orbit
    lengths[_LEVELS] = count
    order, taken, step = np.empty(len(labels), np.int64), 0, 0
    while taken < len(order):
        if step < len(start):
            orbit, step = labels[start[step]], step + 1
        else:
            level = -1
            for candidate in range(_LEVELS + 1):
                if lengths[candidate] and (level < 0 or candidate < _LEVELS):
                    level = candidate
                    if random_below(state, 100) >= noise:
                        break
            at = random_below(state, lengths[level])
            lengths[level] -= 1
            orbit, waiting[level, at] = waiting[level, at], waiting[level, lengths[level]]
        if levels[orbit] < 0:
            continue
        levels[orbit] = -1
        for column in orbits.items[orbits.starts[orbit] : orbits.starts[orbit + 1]]:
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
    return order


@kernel
def systematic_form(
    F: Tables, matrix: Matrix, labels: Array, orbits: Lists, order: Array, growth: float
) -> tuple[Array, Array, Array, int]:
    """Fold the orbits in the order of the columns `order`, and go `growth` times as far as the first word that counts.

    An orbit is *basic* if its syndrome is independent of those before it, and otherwise *free*. Return a block with a
    word for each free orbit, the basic orbits, the free ones, and the work done. The word is 1 on its own orbit. The
    block holds its entries on the basic orbits and then its flips. It has no vectors if no word counts.
    """
    columns, flips, count = matrix.columns, matrix.flips, len(orbits.starts) - 1
    places, height = _distinct_checks(matrix, labels, order, np.int64(np.sqrt(_MOST_LIMBS * per_limb(F))))
    limbs = (height + per_limb(F) - 1) // per_limb(F)
    # A vector is a syndrome, a combination of basic orbits, and flips. Row i starts as the i-th unit syndrome, and is
    # kept reduced by the basic orbits. So a sparse column is reduced by adding up a few rows.
    units, vector = (
        np.zeros((height, 2 * limbs + len(flips)), flips.dtype),
        np.zeros(2 * limbs + len(flips), flips.dtype),
    )
    for row in range(height):
        units[row, row // per_limb(F)] = U(1) << U(row % per_limb(F))
    most = min(count, _MOST_LIMBS // (1 + limbs + len(flips)))
    words, seen = np.empty((most, limbs + len(flips)), flips.dtype), np.zeros(count, np.int64)
    basic, free, pivots = np.empty(height, np.int64), np.empty(most, np.int64), np.empty(height, np.int64)
    rank = found = enough = 0
    addition = 12 + len(vector) // 2 if F is None else 5 * len(vector)
    work = 12 * len(columns.items) + units.size // 2
    for first in order:
        orbit, inside = labels[first], True
        if seen[orbit]:
            continue
        if found == most or work > _MOST_WORK or 0 < enough <= rank + found:
            break
        seen[orbit] = 1
        for i in range(len(vector)):
            vector[i] = 0
        for column in orbits.items[orbits.starts[orbit] : orbits.starts[orbit + 1]]:
            for at in range(columns.starts[column], columns.starts[column + 1]):
                place = places[columns.items[at]]
                inside &= place < height
                if 0 <= place < height:
                    _add(F, vector, scalar_of(F, np.int64(matrix.values[at])), units[place])
                    work += addition
            for i in range(len(flips)):
                vector[2 * limbs + i] = plus(F, U(vector[2 * limbs + i]), U(flips[i, column]))
        if not inside:
            continue
        limb = limbs - 1
        while limb >= 0 and not vector[limb]:
            limb -= 1
        if limb < 0:
            counts = len(flips) == 0
            for i in range(words.shape[1]):
                words[found, i] = vector[limbs + i]
                counts |= i >= limbs and vector[limbs + i] != 0
            free[found], found = orbit, found + 1
            if counts and not enough:
                enough = np.int64(min(growth * (rank + found), count))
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


@kernel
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
