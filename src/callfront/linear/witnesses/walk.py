"""Information-set decoding by a random walk, which exchanges one basic column for a free one at each step.

See Canteaut and Chabaud, *A new algorithm for finding minimum-weight words in a linear code* (1998), and Stern,
*A method for finding codewords of small weight* (1989). The arguments are those of `subproblems.systematic_form`.
"""

from typing import NamedTuple

import numpy as np

from callfront.core.fields import Array
from callfront.jit.kernel import kernel, lean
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
_NO_WORD = 2**40


class _Walk(NamedTuple):
    block: Array
    basic: Array
    free: Array
    sizes: Array  # The weight of each orbit.
    heavy: Array  # A mask of the basic orbits of the largest size. Counting only those bounds a weight from below.
    vector: Array  # The word under test, or the pivot's.
    best: Array  # The lightest word's weight, the number of its orbits, and then those orbits.
    state: Array  # Of the random numbers.


@kernel
def walk(
    F: Tables, block: Array, basic: Array, free: Array, sizes: Array, collide: bool, work_limit: int, state: Array
) -> tuple[Array, int]:
    """The orbits of the lightest word that counts among those met, and the work done. `collide` needs GF(2)."""
    rank, count, largest = len(basic), len(free), 0
    limbs = (rank + per_limb(F) - 1) // per_limb(F)
    heavy, best = np.zeros(limbs, np.uint64), np.empty(rank + 6, np.int64)
    at = _Walk(block, basic, free, sizes, heavy, np.empty(len(block), np.uint64), best, state)
    for size in sizes:
        largest = max(largest, size)
    for coordinate in range(rank):
        _mark(F, at, coordinate, largest)
    best[0], work = _NO_WORD, 0
    weights, chosen = np.empty(count, np.int64), np.empty(4, np.int64)
    half = min(_MOST_HALF, count // 2)
    bits = max(1, np.int64(np.log2(half * half + 1.0)))
    table, keys = np.zeros(1 << bits, np.uint16), np.empty((2, 2 * half + 2), np.int64)
    rows = np.empty((2 * half + 2, len(block)), np.uint64)
    step_work = 150 + count * (len(block) + 1) * (1 if F is None else 3)
    steps = 0
    while True:
        work += _try_singles(F, at, largest, weights, chosen) + step_work
        if F is None and collide and steps % (4 + rank // 12) == 0 and rank:
            work += _try_collisions(at, largest, bits, table, keys, rows, chosen)
        if work >= work_limit or not rank:
            return best[2 : 2 + best[1]], work
        coordinate, j = _random_entry(F, at)
        if j >= 0:
            _exchange(F, at, coordinate, j)
            _mark(F, at, coordinate, largest)
        steps += 1


@lean
def _mark(F: Tables, at: _Walk, coordinate: int, largest: int) -> None:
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
    most = (at.best[0] - 1) // largest
    for j in range(len(weights)):
        if weights[j] <= most:
            for i in range(limbs):
                at.vector[i] = block[i, j]
            chosen[0] = j
            work += _offer(F, at, chosen[:1])
            most = (at.best[0] - 1) // largest
    return work


@lean
def _try_collisions(at: _Walk, largest: int, bits: int, table: Array, keys: Array, rows: Array, chosen: Array) -> int:
    """Stern's step: try the sums of up to two words from each of two halves that vanish on `bits` basic orbits."""
    block, limbs, half = at.block, len(at.heavy), len(rows) // 2
    # Each half ends with the zero word, so that its pairs include the single words.
    stride, j = len(at.free) // max(1, len(rows) - 2), random_below(at.state, len(at.free))
    for i in range(len(rows)):
        keys[0, i], keys[1, i] = 0, -1
    for i in range(half - 1):
        for side in range(2):
            keys[1, side * half + i], j = j, (j + stride) % len(at.free)
        if random_below(at.state, 2):
            keys[1, i], keys[1, half + i] = keys[1, half + i], keys[1, i]
    for i in range(len(rows)):
        for limb in range(len(block)):
            rows[i, limb] = block[limb, keys[1, i]] if keys[1, i] >= 0 else U(0)
    for _ in range(bits):
        coordinate = _random_entry(None, at)[0]
        for i in range(len(rows)):
            keys[0, i] = 2 * keys[0, i] + np.int64(rows[i, coordinate >> 6] >> U(coordinate & 63) & U(1))
    key = keys[0]
    for i in range(len(table)):
        table[i] = 0
    for a in range(half):
        for b in range(a + 1, half):
            table[U(key[a] ^ key[b])] = a << 8 | b
    work, most = len(rows) * (3 * bits + 2 * len(block)) + 4 * half * half, (at.best[0] - 1) // largest
    for c in range(half, 2 * half):
        for d in range(c + 1, 2 * half):
            stored = U(table[U(key[c] ^ key[d])])
            if not stored:
                continue
            a, b, total, limb = np.int64(stored >> U(8)), np.int64(stored & U(255)), 0, 0
            while limb < limbs and total <= most:
                total += weight(None, (rows[a, limb] ^ rows[b, limb] ^ rows[c, limb] ^ rows[d, limb]) & at.heavy[limb])
                limb += 1
            work += 25 + 4 * limb
            if total > most:
                continue
            for limb in range(len(block)):
                at.vector[limb] = rows[a, limb] ^ rows[b, limb] ^ rows[c, limb] ^ rows[d, limb]
            if limbs == len(block) or at.vector[limbs]:
                size = 0
                for i in (a, b, c, d):
                    if keys[1, i] >= 0:
                        chosen[size], size = keys[1, i], size + 1
                work += _offer(None, at, chosen[:size])
                most = (at.best[0] - 1) // largest
    return work


@lean
def _offer(F: Tables, at: _Walk, chosen: Array) -> int:
    """Keep the word in `vector`, with the `chosen` free orbits, if it is the lightest so far. Return the work."""
    total = size = 0
    for keeping in range(2):
        total = size = 0
        for j in chosen:
            total += at.sizes[at.free[j]]
            if keeping:
                at.best[2 + size] = at.free[j]
            size += 1
        for limb in range(len(at.heavy)):
            left = support(F, at.vector[limb])
            while left:
                bit = first_bit(F, left)
                orbit, left = at.basic[limb * per_limb(F) + bit], left & ~support(F, U(1) << U(bit))
                if keeping:
                    at.best[2 + size] = orbit
                total, size = total + at.sizes[orbit], size + 1
        if total >= at.best[0]:
            return 40 + 6 * size
    at.best[0], at.best[1] = total, size
    return 40 + 12 * size
