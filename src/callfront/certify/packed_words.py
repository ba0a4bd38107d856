"""List the light words of a punctured code inside a kernel, by the rule of `information_sets`.

A word is a row of uint64 limbs, in which each entry has a few bits. A set of positions has the top bit of each. `form`
holds the characteristic p, the place of an entry's top bit, the masks of all lower bits and of all top bits, and a
number to reduce by: 2^top - p in every entry if p is odd, and otherwise the element x^degree.
"""

from typing import Any

import numpy as np

from callfront.certify.algebra import LARGEST_TABLE, Algebra, Array
from callfront.certify.information_sets import ones

MOST_SETS = 12
MOST_PAIRS = 2**15  # Sums of two rows, which are tabulated so that the innermost loop is long.
ZERO, _ONE, _TWO = np.uint64(0), np.uint64(1), np.uint64(2)


def can_pack(algebra: Algebra) -> bool:
    return algebra.q <= LARGEST_TABLE and (algebra.p == 2 or algebra.degree == 1)


def pack(algebra: Algebra, rows: Array) -> tuple[Array, tuple[Any, ...]]:
    """The words, and their form."""
    q, p = algebra.q, algebra.p
    bits = algebra.degree if p == 2 else p.bit_length() + 1
    shifts = np.arange(64 // bits, dtype=np.uint64) * np.uint64(bits)
    entries = np.pad(rows, ((0, 0), (0, -rows.shape[1] % len(shifts)))).reshape(len(rows), -1, len(shifts))
    words = np.array([np.bitwise_or.reduce(row.astype(np.uint64) << shifts, axis=1) for row in entries])
    units = sum(1 << int(shift) for shift in shifts)
    high = units << bits - 1
    modulus = high - p * units if p > 2 else int(algebra.multiply(2, q // 2)) if q > 2 else 0
    return words, tuple(map(np.uint64, (p, bits - 1, high - units, high, modulus)))


def positions(limbs: Any, form: Any, length: int) -> Array:
    """A set of positions, as booleans."""
    bits = int(form[1]) + 1
    tops = np.arange(bits - 1, 64, bits, dtype=np.uint64)
    return np.asarray((np.array(limbs, np.uint64)[:, None] >> tops & _ONE).ravel()[:length] == 1)


def support(limb: Any, form: Any) -> Any:
    return ((limb & form[2]) + form[2] | limb) & form[3]


def add(one: Any, other: Any, form: Any) -> Any:
    p, top, _, high, modulus = form
    return one ^ other if p == _TWO else one + other - ((one + other + modulus & high) >> top) * p


def multiples(words: Array, row: Any, out: Array, start: Any, q: int, form: Any) -> None:
    """Write a times `words[row]` to `out[start + a]`, for each element a."""
    p, top, low, high, modulus = form
    for limb in range(words.shape[1]):
        out[start, limb] = ZERO
        for a in range(1, q):
            if p == _TWO:
                half = out[start + a // 2, limb]
                doubled = (half & low) << _ONE ^ ((half & high) >> top) * modulus
                out[start + a, limb] = doubled ^ words[row, limb] if a % 2 else doubled
            else:
                out[start + a, limb] = add(out[start + a - 1, limb], words[row, limb], form)


def list_words(
    stop: Any,
    field: Any,
    form: Any,
    basis: Array,
    count: int,
    free: Array,
    weights: Any,
    out: Array,
    end: int,
    space: Any,
) -> tuple[int, int]:
    """Append to `out` the words whose weight on the `free` positions is in the range `weights`, up to a scalar.

    The first `count` rows of `basis` are reduced to a basis of the punctured code. Return its rank and the new `end`,
    which is the length of `out` if that is full.
    """
    sets, pivots, covered, depths, costs, table, _, _, _, scratch = space
    q, limbs, heaviest, length = field[0], len(free), weights[1], 0
    for limb in range(limbs):
        length += ones(free[limb])
        for times in range(MOST_SETS):  # The positions that are in more than so many sets.
            covered[times, limb] = ZERO
    rank = _information_set(field, form, basis, count, free, covered, np.int64(0), pivots, scratch)

    term, wanted, least = 1.0 / (q - 1), 1, np.inf
    for depth in range(1, rank + 1):  # The words to try in a set, by its depth.
        term *= (rank - depth + 1) * (q - 1) / depth
        costs[depth] = costs[depth - 1] + term
    for number in range(1, MOST_SETS + 1):  # The number of sets that is best if they cover the positions evenly.
        times, rest = number * rank // length, number * rank % length
        total = times * min(heaviest, length) + min(heaviest, rest) + 1
        deep, cost = min(rank, total // number), 4.0 * number * rank * rank * q
        cost += total % number * costs[deep] + (number - total % number) * costs[max(0, min(rank, total // number - 1))]
        if cost < least:
            wanted, least = number, cost
    for number in range(wanted):
        for row in range(rank):
            for limb in range(limbs):
                sets[number, row, limb] = basis[row, limb]
        if number:
            _information_set(field, form, sets[number], rank, free, covered, number, pivots, scratch)
    total = 1
    for times in range(wanted):
        length = 0
        for limb in range(limbs):
            length += ones(covered[times, limb])
        total += min(heaviest, length)
    for number in range(wanted):
        depths[number] = min(rank, total // wanted - (number >= total % wanted))
        if depths[number] > 0:
            for row in range(rank):
                multiples(sets[number], row, scratch, np.int64(0), q, form)
                for limb in range(limbs):
                    for a in range(1, q):
                        table[limb, row * (q - 1) + a - 1] = scratch[a, limb]
        if depths[number] > 0:
            end = _sums(stop, q, form, rank, number, free, weights, out, end, space)
    return rank, end


def _information_set(
    field: Any,
    form: Any,
    rows: Array,
    count: int,
    free: Array,
    covered: Array,
    number: Any,
    pivots: Array,
    scratch: Any,
) -> int:
    """Reduce the rows on the free positions that the earlier sets cover least, and return their rank there."""
    q, _, products, negatives, inverses = field
    limbs, rank, entry = len(free), 0, (_TWO << form[1]) - _ONE
    for limb in range(limbs):
        pivots[number, limb] = ZERO
    for times in range(number + 1):
        for row in range(rank, count):
            for at in range(limbs):
                usable = support(rows[row, at], form) & free[at] & ~covered[times, at]
                if usable:
                    bit = usable & ~(usable - _ONE)
                    shift = np.uint64(ones(bit - _ONE)) - form[1]
                    factor = negatives[inverses[rows[row, at] >> shift & entry]]
                    multiples(rows, row, scratch, np.int64(0), q, form)
                    for other in range(count):
                        scalar = products[factor, rows[other, at] >> shift & entry]
                        for limb in range(limbs):
                            rows[other, limb] = add(rows[other, limb], scratch[scalar, limb], form)
                    for limb in range(limbs):
                        rows[row, limb] = rows[rank, limb]
                        rows[rank, limb] = scratch[1, limb]
                    pivots[number, at] |= bit
                    rank += 1
                    break
    for limb in range(limbs):
        for times in range(number, 0, -1):
            covered[times, limb] |= covered[times - 1, limb] & pivots[number, limb]
        covered[0, limb] |= pivots[number, limb]
    return rank


def _sums(
    stop: Any, q: int, form: Any, rank: int, number: int, free: Array, weights: Any, out: Array, end: int, space: Any
) -> int:
    """Each word of set `number` is a sum of its first rows, less an entry of `table`: one more row, or the last two."""
    _, pivots, _, depths, _, table, starts, sums, found, _ = space
    limbs, singles, deepest = len(free), rank * (q - 1), depths[number] - 1
    paired = deepest >= 2 and singles * singles <= 2 * MOST_PAIRS
    size = singles
    if paired:
        for one in range(singles + 1):
            starts[0, one] = size
            for other in range((one // (q - 1) + 1) * (q - 1), singles):
                for limb in range(limbs):
                    table[limb, size] = add(table[limb, one], table[limb, other], form)
                size += 1
    nexts, level, first, deepest = starts[1], 0, 0, deepest - paired
    while not stop[0]:
        for two in range(2 if paired and level == deepest else 1):
            low, high = (starts[0, first], size) if two else (first, singles)
            least = 2**30
            for limb in range(limbs):
                own, mask = sums[level, limb], free[limb]
                for t in range(np.uint64(low), np.uint64(high)):
                    found[t] = (found[t] if limb else 0) + ones(support(own ^ table[limb, t], form) & mask)
            for t in range(np.uint64(low), np.uint64(high)):
                least = min(least, found[t])
            for i in range(low, high if least <= weights[1] else low, 1 if level else q - 1):
                if weights[0] <= found[i] <= weights[1] and end < len(out):
                    for limb in range(limbs):
                        negative = (
                            table[limb, i] if form[0] == _TWO else (form[3] >> form[1]) * form[0] - table[limb, i]
                        )
                        out[end, limb] = add(sums[level, limb], negative, form)
                    new = True
                    for earlier in range(number):
                        weight = 0
                        for limb in range(limbs):
                            weight += ones(support(out[end, limb], form) & pivots[earlier, limb])
                        new = new and weight > depths[earlier]
                    end += new
        nexts[level] = first if level < deepest else singles
        while level >= 0 and nexts[level] >= singles:
            level -= 1
        if level < 0 or end == len(out):
            break
        letter = nexts[level]
        nexts[level] += 1 if level else q - 1  # Only one multiple of the first row is taken.
        for limb in range(limbs):
            sums[level + 1, limb] = add(sums[level, limb], table[limb, letter], form)
        level, first = level + 1, letter + 1 if q == 2 else (letter // (q - 1) + 1) * (q - 1)
    return end


def workspace(q: int, rank: int, limbs: int) -> tuple[Array, ...]:
    singles = rank * (q - 1)
    entries = singles + min(MOST_PAIRS, singles * singles // 2)
    return (
        np.empty((MOST_SETS, rank, limbs), np.uint64),  # Each set's basis.
        np.empty((MOST_SETS, limbs), np.uint64),  # Its positions.
        np.empty((MOST_SETS, limbs), np.uint64),  # Row c has the positions that are in more than c sets.
        np.empty(MOST_SETS, np.int64),  # Each set's depth: the most of its rows in one sum.
        np.zeros(rank + 1, np.float64),  # The words to try in a set, by its depth.
        np.empty((limbs, entries), np.uint64),  # The multiples of each row, and then the sums of two.
        np.empty((2, singles + 1), np.int64),  # Where the sums with each first term start; the next term at each level.
        np.zeros((rank + 1, limbs), np.uint64),  # The sum of the rows chosen, at each level.
        np.empty(entries, np.int64),  # The weight of that sum less each entry of the table.
        np.empty((q, limbs), np.uint64),  # The multiples of one row.
    )
