"""Information-set decoding by a random walk, which exchanges one basic column for a free one at each step.

See Canteaut and Chabaud, *A new algorithm for finding minimum-weight words in a linear code* (1998), and Stern,
*A method for finding codewords of small weight* (1989). The walk starts from `subproblems.systematic_form`.
"""

from typing import NamedTuple

import numpy as np

from callfront.core.fields import Array
from callfront.jit.kernel import inner, lean
from callfront.linear.vectors import (
    Tables,
    U,
    add_multiples,
    entry,
    first_bit,
    inverse,
    negative,
    per_limb,
    plus,
    support,
    times,
    weight,
)
from callfront.linear.witnesses.subproblems import random_below

_MOST_HALF = 180  # Free columns in each half of a collision step. With more, its table would outgrow the cache.
_NO_WORD = 2**40  # A weight that no word has.


class _Walk(NamedTuple):
    block: Array
    basic: Array
    free: Array
    sizes: Array  # The weight of each orbit.
    heavy: Array  # A mask of the basic orbits of the largest size. Counting only those bounds a weight from below.
    vector: Array  # The word under test, or the pivot's.
    orbits: Array  # Those of the word under test.
    best: Array  # The lightest word's weight, the number of its orbits, and then those orbits.
    state: Array  # Of the random numbers.


@inner
def walk(
    F: Tables, block: Array, basic: Array, free: Array, sizes: Array, work_limit: int, state: Array
) -> tuple[Array, int]:
    """The orbits of the lightest word that counts among those met, and the work done. Of equals it keeps the last."""
    rank, count, largest = len(basic), len(free), 0
    limbs = (rank + per_limb(F) - 1) // per_limb(F)
    heavy, best = np.zeros(limbs, np.uint64), np.empty(rank + 6, np.int64)
    at = _Walk(
        block, basic, free, sizes, heavy, np.empty(len(block), np.uint64), np.empty(rank + 4, np.int64), best, state
    )
    for size in sizes:
        largest = max(largest, size)
    for coordinate in range(rank):
        _mark(F, at, coordinate, largest)
    best[0], work = _NO_WORD - 1, 0
    weights, chosen = np.empty(count, np.int64), np.empty(4, np.int64)
    half = min(_MOST_HALF, count // 2)
    bits = max(1, int(np.log2(half * half + 1.0)))
    table, lists = np.zeros(1 << bits, np.uint16), np.empty((3, 2 * half + 2), np.int64)
    rows = np.empty((2 * half + 2, len(block)), np.uint64)
    step_work = 250 + count * (len(block) + 1) * (3 if F is None else 6) // 2
    steps, between = 0, 4 + rank // 12  # A collision step is repeated only when the basis has changed enough.
    collide = rank > 0 and work_limit > between * step_work + 20 * half * half
    while True:
        work += _try_singles(F, at, largest, weights, chosen) + step_work
        if F is None and collide and steps % between == 0:
            work += _try_collisions(at, largest, bits, table, lists, rows, chosen)
        if work >= work_limit or not rank:
            return best[2 : 2 + best[1]], work
        coordinate, j = _random_entry(F, at)
        if j >= 0:
            _exchange(F, at, coordinate, j)
            _mark(F, at, coordinate, largest)
        steps += 1


@lean
def _mark(F: Tables, at: _Walk, coordinate: int, largest: int) -> None:
    """Bring one coordinate of `heavy` up to date."""
    limb, mask = coordinate // per_limb(F), support(F, U(1) << U(coordinate % per_limb(F)))
    at.heavy[limb] = at.heavy[limb] | mask if at.sizes[at.basic[coordinate]] == largest else at.heavy[limb] & ~mask


@lean
def _random_entry(F: Tables, at: _Walk) -> tuple[int, int]:
    """The coordinate and the vector of a nonzero entry of the block; the vector is -1 if none turned up."""
    for _ in range(200):
        coordinate, j = random_below(at.state, len(at.basic)), random_below(at.state, len(at.free))
        if entry(F, U(at.block[coordinate // per_limb(F), j]), coordinate % per_limb(F)):
            return coordinate, j
    return 0, -1


@lean
def _exchange(F: Tables, at: _Walk, coordinate: int, j: int) -> None:
    """Make free orbit `j` basic, in place of the basic orbit at `coordinate`."""
    block, vector = at.block, at.vector
    limb, bit = divmod(coordinate, per_limb(F))
    scale = negative(F, inverse(F, entry(F, U(block[limb, j]), bit)))
    block[limb, j] = plus(F, U(block[limb, j]), U(1) << U(bit))
    for i in range(len(block)):
        vector[i] = times(F, scale, U(block[i, j]))
    add_multiples(F, block, np.int64(0), block.shape[1], vector, limb, bit)
    vector[limb] = plus(F, vector[limb], U(1) << U(bit))
    for i in range(len(block)):
        block[i, j] = negative(F, vector[i])
    at.basic[coordinate], at.free[j] = at.free[j], at.basic[coordinate]


@lean
def _try_singles(F: Tables, at: _Walk, largest: int, weights: Array, chosen: Array) -> int:
    """Try the word of each free orbit."""
    block, limbs, work = at.block, len(at.heavy), 0
    for j in range(len(weights)):
        weights[j] = 0 if limbs == len(block) else _NO_WORD
    for limb in range(limbs, len(block)):
        for j in range(len(weights)):
            weights[j] = 0 if block[limb, j] else weights[j]
    for limb in range(limbs):
        mask = at.heavy[limb]
        for j in range(len(weights)):
            weights[j] += weight(F, U(block[limb, j]) & mask)
    most = at.best[0] // largest
    for j in range(len(weights)):
        if weights[j] <= most:
            for i in range(limbs):
                at.vector[i] = block[i, j]
            chosen[0] = j
            work += _offer(F, at, chosen[:1])
            most = at.best[0] // largest
    return work


@lean
def _try_collisions(at: _Walk, largest: int, bits: int, table: Array, lists: Array, rows: Array, chosen: Array) -> int:
    """Stern's step: try the sums of up to two words from each of two halves that vanish on `bits` basic orbits."""
    block, limbs, half = at.block, len(at.heavy), len(rows) // 2
    picked, keys, matches = lists[0], lists[1], lists[2]
    # Each half ends with the zero word, picked as -1, so that its pairs include the single words.
    stride, j = len(at.free) // max(1, len(rows) - 2), random_below(at.state, len(at.free))
    picked[half - 1] = picked[-1] = -1
    for i in range(half - 1):
        side = half * random_below(at.state, 2)
        picked[side + i], picked[half - side + i] = j, (j + stride) % len(at.free)
        j = (j + 2 * stride) % len(at.free)
    for i in range(len(rows)):
        keys[i] = 0
        for limb in range(len(block)):
            rows[i, limb] = block[limb, picked[i]] if picked[i] >= 0 else U(0)
    for _ in range(bits):
        coordinate = _random_entry(None, at)[0]
        for i in range(len(rows)):
            keys[i] = 2 * keys[i] + np.int64(rows[i, coordinate >> 6] >> U(coordinate & 63) & U(1))
    for i in range(len(table)):
        table[i] = 0
    # Of two pairs with the same key the table keeps one, which costs less than keeping both.
    for first in range(U(half)):
        for second in range(first + U(1), U(half)):
            table[U(keys[first] ^ keys[second])] = first << U(8) | second
    work, most = len(rows) * (4 * bits + 3 * len(block)) + 4 * half * half, at.best[0] // largest
    for c in range(U(half), U(2 * half)):
        count = U(0)
        for last in range(c + U(1), U(2 * half)):  # Listing the matches first avoids an unpredictable branch.
            stored = U(table[U(keys[c] ^ keys[last])])
            matches[count] = stored << U(16) | U(last)
            count += U(stored != 0)
        for match in matches[:count]:
            a, b, d = U(match >> 24), U(match >> 16 & 255), U(match & 0xFFFF)
            total, part = 0, U(0)
            while part < U(limbs) and total <= most:
                total += weight(None, (rows[a, part] ^ rows[b, part] ^ rows[c, part] ^ rows[d, part]) & at.heavy[part])
                part += U(1)
            work += 10 + 4 * int(np.int64(part))
            if total > most:
                continue
            counts, size = limbs == len(block), 0
            for limb in range(len(block)):
                at.vector[limb] = rows[a, limb] ^ rows[b, limb] ^ rows[c, limb] ^ rows[d, limb]
                counts |= limb >= limbs and at.vector[limb] != 0
            for member in (a, b, U(c), d):
                if picked[member] >= 0:
                    chosen[size], size = picked[member], size + 1
            work += _offer(None, at, chosen[:size]) if counts else 30 + 3 * len(block)
            most = at.best[0] // largest
    return work


@lean
def _offer(F: Tables, at: _Walk, chosen: Array) -> int:
    """Keep the word in `vector`, with the `chosen` free orbits, unless it is heavier than the best. Return the work."""
    total = size = 0
    for j in chosen:
        at.orbits[size], total, size = at.free[j], total + at.sizes[at.free[j]], size + 1
    for limb in range(len(at.heavy)):
        left = support(F, at.vector[limb])
        while left:
            bit = first_bit(F, left)
            orbit, left = at.basic[limb * per_limb(F) + bit], left & ~support(F, U(1) << U(bit))
            at.orbits[size], total, size = orbit, total + at.sizes[orbit], size + 1
    if total <= at.best[0]:
        at.best[0], at.best[1] = total, size
        for i in range(size):
            at.best[2 + i] = at.orbits[i]
    return 60 + 3 * len(at.heavy) + 6 * size
