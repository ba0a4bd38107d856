"""The few nearest codewords to many binary words at once, by information sets (Lee and Brickell, 1988)."""

import math
from functools import cache
from typing import NamedTuple

import numpy as np

from callfront.core.fields import Array
from callfront.core.kernel import kernel, lean, lowest_bit, popcount
from callfront.linear.algebra import pack, unpack
from callfront.linear.learning.span import BITS
from callfront.linear.vectors import U, pivot

NONE_FOUND = 1 << 40
_INFORMATION_SETS = 6
_PAIRS_UP_TO = 40  # Past this rank, trying two errors in a set costs more than trying further sets.
_SLACK = 3  # A pattern with this many more errors than the best adds nothing to a likelihood.


class Nearest(NamedTuple):
    """For each word, the lightest error patterns found that lead into the code."""

    weights: Array  # Words × kept, rising, and NONE_FOUND where fewer were found.
    digests: Array  # Equal for equal patterns.
    lightest: Array  # A packed block.


class Words:
    """Words to decode. An error at a place weighs as much as `margins` says there."""

    def __init__(self, words: Array, margins: Array, kept: int) -> None:
        self.length, self._kept, self._heaviest = words.shape[1], kept, int(margins.max(initial=1))
        self._block = pack(words, BITS)
        self._planes = np.array([pack(margins >> bit & 1, BITS) for bit in range(self._heaviest.bit_length())])

    def decode(self, code: Array, seed: int) -> Nearest:
        """`code` has independent rows. It is a search: a heavy pattern can be missed."""
        block = np.concatenate((pack(code, BITS), self._block), axis=1)
        unique = _unique_radius(self.length, len(code))
        return Nearest(*_nearest(block, len(code), self._planes, self._kept, _SLACK * self._heaviest, unique, seed))

    def errors(self, nearest: Nearest) -> Array:
        return unpack(nearest.lightest, self.length, BITS)


@cache
def _unique_radius(length: int, rank: int) -> int:
    """The weight up to which a random code hardly ever has a rival to a pattern."""
    radius, ball = 0, 1
    while radius < length and ball << 14 < 1 << (length - rank):
        radius += 1
        ball += math.comb(length, radius)
    return radius - 1 - _SLACK


@kernel
def _nearest(
    block: Array, rank: int, planes: Array, kept: int, slack: int, unique: int, seed: int
) -> tuple[Array, Array, Array]:
    limbs, count = len(block), block.shape[1] - rank
    weights, digests = np.empty((count, kept), np.int64), np.empty((count, kept), np.uint64)
    lightest, offset = np.empty((limbs, count), np.uint64), np.empty(limbs, np.uint64)
    bars, trial = np.empty(count, np.int64), np.empty(count, np.int64)
    for j in range(count):
        bars[j] = NONE_FOUND
        for place in range(kept):
            weights[j, place], digests[j, place] = NONE_FOUND, 0
    state = U(seed)
    for attempt in range(_INFORMATION_SETS + 1):  # The first tries the words as they are.
        for i in range(rank if attempt else 0):
            state = state * U(6364136223846793005) + U(1442695040888963407)
            limb, bit = _random_one(block, i, state >> U(33))
            pivot(None, block, i, limb, bit, np.int64(0), rank + count, offset)
        for a in range(-1, rank if attempt else 0):
            for b in range(-1, max(0, a) if rank <= _PAIRS_UP_TO else 0):
                for limb in range(limbs):
                    offset[limb] = (block[limb, a] if a >= 0 else U(0)) ^ (block[limb, b] if b >= 0 else U(0))
                if _weigh(block, rank, planes, offset, bars, trial):
                    for j in range(count):
                        if trial[j] < bars[j]:
                            _insert(block, rank, j, offset, trial[j], weights, digests, lightest)
                            bars[j] = min(weights[j, kept - 1], weights[j, 0] + slack + 1)
        settled = True
        for j in range(count):
            settled &= weights[j, 0] <= unique
        if settled:
            break
    return weights, digests, lightest


@lean
def _random_one(block: Array, index: int, draw: int) -> tuple[int, int]:
    ones = 0
    for limb in range(len(block)):
        ones += popcount(block[limb, index])
    limb, skip = 0, np.int64(draw) % ones
    while skip >= popcount(block[limb, index]):
        limb, skip = limb + 1, skip - popcount(block[limb, index])
    word = block[limb, index]
    for _ in range(skip):
        word &= word - U(1)
    return limb, lowest_bit(word)


@lean
def _weigh(block: Array, rank: int, planes: Array, offset: Array, bars: Array, trial: Array) -> bool:
    """Weigh every word plus `offset`, and say whether any is under its bar."""
    count = U(len(trial))
    for j in range(count):
        trial[j] = 0
    for plane in range(len(planes)):
        for limb in range(len(block)):
            part = offset[limb]
            for j in range(count):
                trial[j] += popcount((block[limb, U(rank) + j] ^ part) & planes[plane, limb, j]) << plane
    under = 0
    for j in range(count):
        under += trial[j] < bars[j]
    return under > 0


@lean
def _insert(
    block: Array, rank: int, j: int, offset: Array, weight: int, weights: Array, digests: Array, lightest: Array
) -> None:
    digest = U(1)
    for limb in range(len(block)):
        digest = (digest ^ (digest >> U(29)) ^ block[limb, rank + j] ^ offset[limb]) * U(0x9E3779B97F4A7C15)
    place = 0
    while weights[j, place] <= weight:
        if digests[j, place] == digest:
            return
        place += 1
    for later in range(weights.shape[1] - 1, place, -1):
        weights[j, later], digests[j, later] = weights[j, later - 1], digests[j, later - 1]
    weights[j, place], digests[j, place] = weight, digest
    for limb in range(0 if place else len(block)):
        lightest[limb, j] = block[limb, rank + j] ^ offset[limb]
