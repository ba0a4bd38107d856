"""Vector arithmetic for kernels, written once for every field.

A vector is a few *limbs*. Over GF(2) a limb is a uint64 of 64 coordinates and `F` is None, which Numba resolves
while compiling. Otherwise a limb is a uint16 of one coordinate and `F` holds the field's tables. A *block* has the
shape (limbs, vectors), so that an inner loop runs across vectors and vectorises however long they are. A *mask*
is a vector with all bits set at the chosen coordinates; over GF(2) the scalar one is such a full limb too.
"""

from functools import cache
from typing import Any

import numpy as np

from callfront.core.fields import Array, Field
from callfront.jit.kernel import lean, lowest_bit, popcount

Tables = Any  # None, or [q, p, logarithms (q), powers (4q), sums (q², for odd proper powers)].
Limb = Any
U = np.uint64
FULL = U(2**64 - 1)
_HASH_MULTIPLIER = U(0x9E3779B97F4A7C15)


@cache
def tables_of(field: Field) -> Tables:
    """The field as kernels take it."""
    q, p = field.size, field.characteristic
    if q == 2:
        return None
    sums = field.add(*np.indices((q, q))).ravel() if p not in (2, q) else np.zeros(0, int)
    return np.concatenate([[q, p], field.logarithms, field.powers, sums]).astype(np.int32)


@lean
def field_size(F: Tables) -> int:
    if F is None:
        return 2
    return int(F[0])


@lean
def per_limb(F: Tables) -> int:
    if F is None:
        return 64
    return 1


@lean
def plus(F: Tables, a: Limb, b: Limb) -> Limb:
    if F is None:
        return a ^ b
    q, x, y = F[0], np.int64(a), np.int64(b)
    if F[1] == 2:
        return U(x ^ y)
    if F[1] == q:
        return U(x + y - q if x + y >= q else x + y)
    return U(F[U(2 + 5 * q + x * q + y)])


@lean
def times(F: Tables, scalar: Limb, a: Limb) -> Limb:
    if F is None:
        return scalar & a
    return U(F[U(2 + F[0] + F[U(2) + scalar] + F[U(2) + a])])


@lean
def negative(F: Tables, a: Limb) -> Limb:
    if F is None:
        return a
    return times(F, U(F[1] - 1), U(a))


@lean
def inverse(F: Tables, scalar: Limb) -> Limb:
    if F is None:
        return scalar
    return U(F[1 + 2 * F[0] - F[U(2) + scalar]])


@lean
def scalar_of(F: Tables, element: int) -> Limb:
    if F is None:
        return U(-element)
    return U(element)


@lean
def entry(F: Tables, a: Limb, bit: int) -> Limb:
    """The scalar at one coordinate of a limb."""
    if F is None:
        return FULL if a & (U(1) << U(bit)) else U(0)
    return U(a)


@lean
def first_bit(F: Tables, a: Limb) -> int:
    if F is None:
        return lowest_bit(a)
    return 0


@lean
def weight(F: Tables, a: Limb) -> int:
    if F is None:
        return popcount(a)
    return 1 if a else 0


@lean
def support(F: Tables, a: Limb) -> Limb:
    """The mask of a limb's nonzero coordinates."""
    if F is None:
        return a
    return U(0xFFFF if a else 0)


@lean
def add_multiples(F: Tables, block: Array, start: int, stop: int, vector: Array, limb: int, bit: int) -> None:
    """To each vector in the range, add `vector` times its own entry at the coordinate (`limb`, `bit`)."""
    if F is not None and F[0] == F[1]:  # A prime field needs no tables, and then the loop vectorises.
        p = U(F[0])
        reciprocal = (U(1 << 48) + p - U(1)) // p  # Gives exact quotients below p², without a division.
        for turn in range(len(block)):
            other = turn + limb + 1  # `limb` itself is updated last, since the other updates read it.
            if other >= len(block):
                other -= len(block)
            part = U(vector[other])
            if not part:
                continue
            for j in range(U(start), U(stop)):
                total = U(block[other, j]) + U(block[limb, j]) * part
                block[other, j] = total - p * (total * reciprocal >> U(48))
        return
    for other in range(len(block)):
        part = U(vector[other])
        if other != limb and part:
            for j in range(U(start), U(stop)):
                block[other, j] = plus(F, U(block[other, j]), times(F, entry(F, U(block[limb, j]), bit), part))
    part = U(vector[limb])
    for j in range(U(start), U(stop)):
        own = U(block[limb, j])
        block[limb, j] = plus(F, own, times(F, entry(F, own, bit), part))


@lean
def pivot(F: Tables, block: Array, index: int, limb: int, bit: int, start: int, stop: int, vector: Array) -> None:
    """Scale one vector to 1 at a coordinate, and clear that coordinate from the others in the range."""
    scale = negative(F, inverse(F, entry(F, U(block[limb, index]), bit)))
    for i in range(len(block)):
        vector[i] = times(F, scale, U(block[i, index]))
    add_multiples(F, block, start, stop, vector, limb, bit)
    for i in range(len(block)):
        block[i, index] = negative(F, U(vector[i]))


@lean
def first_limb(block: Array, index: int) -> int:
    """A vector's first nonzero limb; the number of limbs for the zero vector."""
    limb = 0
    while limb < len(block) and not block[limb, index]:
        limb += 1
    return limb


@lean
def clear_with(F: Tables, block: Array, index: int, start: int, stop: int, vector: Array) -> int:
    """Pivot on a vector's first nonzero coordinate and return that coordinate; -1 for the zero vector."""
    limb = first_limb(block, index)
    if limb == len(block):
        return -1
    bit = first_bit(F, U(block[limb, index]))
    pivot(F, block, index, limb, bit, start, stop, vector)
    return limb * per_limb(F) + bit


@lean
def gather(block: Array, indices: Array, count: int, into: Array) -> None:
    for limb in range(len(into)):
        for j in range(count):
            into[limb, j] = block[limb, indices[j]]


@lean
def copy(block: Array, start: int, stop: int, into: Array) -> None:
    for limb in range(len(into)):
        for j in range(U(stop - start)):
            into[limb, j] = block[limb, U(start) + j]


@lean
def rank_of(F: Tables, block: Array, indices: Array, count: int, needed: int, scratch: Array, vector: Array) -> int:
    """The rank of some of a block's vectors, or something below `needed` as soon as that is out of reach."""
    gather(block, indices, count, scratch)
    rank = count
    for j in range(count):
        if clear_with(F, scratch, j, j + 1, count, vector) < 0:
            rank -= 1
            if rank < needed:
                break
    return rank


@lean
def classify(F: Tables, block: Array, count: int, leaders: Array, slots: Array) -> None:
    """Set `leaders[j]` to the first vector parallel to vector j, scaling all. `slots` has 8 × count entries."""
    if F is not None:
        for j in range(count):
            lead = first_limb(block, j)
            if lead < len(block):
                scale = inverse(F, U(block[lead, j]))
                for limb in range(lead, len(block)):
                    block[limb, j] = times(F, scale, U(block[limb, j]))
    bits = 2
    while 1 << bits < 4 * count:
        bits += 1
    for i in range(1 << bits):
        slots[i] = -1
    for j in range(count):
        digest = U(0)
        for limb in range(len(block)):
            digest = (digest + U(block[limb, j])) * _HASH_MULTIPLIER
        slot = digest >> U(64 - bits)
        while slots[slot] >= 0:
            other, same = U(slots[slot]), True
            for limb in range(len(block)):
                same &= block[limb, other] == block[limb, j]
            if same:
                break
            slot = (slot + U(1)) & U((1 << bits) - 1)
        if slots[slot] < 0:
            slots[slot] = j
        leaders[j] = slots[slot]
