"""The few nearest codewords to many binary words at once, by information sets (Lee and Brickell, 1988)."""

import math
from functools import cache
from typing import NamedTuple

import numpy as np

from callfront.banks.learning.span import BITS, Span
from callfront.core.fields import Array
from callfront.jit.kernel import kernel, lean, lowest_bit, popcount
from callfront.linear.algebra import pack, unpack
from callfront.linear.vectors import U, pivot

NONE_FOUND = 1 << 40
_INFORMATION_SETS = 6
_PAIRS_UP_TO = 40  # Past this rank, trying two errors in a set costs more than trying further sets.
_SLACK = 3  # A pattern with this many more errors than the best adds nothing to a likelihood.


class Nearest(NamedTuple):
    """For each word, the lightest error patterns found that lead into the code."""

    weights: Array  # Words × kept, rising, and NONE_FOUND where fewer were found.
    cosets: Array  # Equal where the codewords differ by a word of the fixed rows.
    patterns: Array  # Words × kept × limbs.


class Received:
    """Words to decode. An error at a place weighs as much as `margins` says there."""

    def __init__(self, words: Array, margins: Array, kept: int) -> None:
        self.length, self._kept, self._heaviest = words.shape[1], kept, int(margins.max(initial=1))
        self._block = pack(words, BITS)
        self._planes = np.array([pack(margins >> bit & 1, BITS) for bit in range(self._heaviest.bit_length())])

    def decode(self, code: Array, fixed: int, seed: int) -> Nearest:
        """`code` has independent rows, the first of them `fixed`. It is a search: a heavy pattern can be missed."""
        # One more limb, which weighs nothing, adds up a tag for each further row that a codeword takes.
        block = np.zeros((len(self._block) + 1, len(code) + self._block.shape[1]), np.uint64)
        block[:-1, : len(code)], block[:-1, len(code) :] = pack(code, BITS), self._block
        block[-1, fixed : len(code)] = _tags(len(code) - fixed)
        unique = unique_radius(self.length, len(code))
        weights, found = _nearest(block, len(code), self._planes, self._kept, _SLACK * self._heaviest, unique, seed)
        return Nearest(weights, found[:, :, -1], found[:, :, :-1])

    def errors(self, nearest: Nearest, places: Array | int = 0) -> Array:
        """Each word's pattern at its place in the list, as bits."""
        return unpack(nearest.patterns[np.arange(len(nearest.weights)), places].T, self.length, BITS)


def row_errors(rows: Array, margins: Array, span: Span) -> Array:
    """The lightest errors left in each example's `rows` of labels, once its nuisance is chosen afresh."""
    words = Received(rows, margins, 1)
    return words.errors(words.decode(span.nuisance_code, 0, 0))


@cache
def _tags(count: int) -> Array:
    return np.random.default_rng(0).integers(2**63, size=count)


@cache
def unique_radius(length: int, rank: int) -> int:
    """The weight up to which a random code hardly ever has a rival to a pattern."""
    radius, ball = 0, 1
    while radius < length and ball << 14 < 1 << (length - rank):
        radius += 1
        ball += math.comb(length, radius)
    return radius - 1 - _SLACK


@kernel
def _nearest(
    block: Array, rank: int, planes: Array, kept: int, slack: int, unique: int, seed: int
) -> tuple[Array, Array]:
    limbs, count = len(block), block.shape[1] - rank
    weights, found = np.empty((count, kept), np.int64), np.empty((count, kept, limbs), np.uint64)
    offset = np.empty(limbs, np.uint64)
    bars, trial = np.empty(count, np.int64), np.empty(count, np.int64)
    for j in range(count):
        bars[j] = NONE_FOUND
        for place in range(kept):
            weights[j, place] = NONE_FOUND
            for limb in range(limbs):
                found[j, place, limb] = 0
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
                            _insert(block, rank, j, offset, trial[j], weights, found)
                            bars[j] = min(weights[j, kept - 1], weights[j, 0] + slack + 1)
        settled = True
        for j in range(count):
            settled &= weights[j, 0] <= unique
        if settled:
            break
    return weights, found


@lean
def _random_one(block: Array, index: int, draw: int) -> tuple[int, int]:
    ones = 0
    for limb in range(len(block) - 1):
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
        for limb in range(len(block) - 1):
            part = offset[limb]
            for j in range(count):
                trial[j] += popcount((block[limb, U(rank) + j] ^ part) & planes[plane, limb, j]) << plane
    under = 0
    for j in range(count):
        under += trial[j] < bars[j]
    return under > 0


@lean
def _insert(block: Array, rank: int, j: int, offset: Array, weight: int, weights: Array, found: Array) -> None:
    place = 0
    while weights[j, place] <= weight:
        same = weights[j, place] == weight
        for limb in range(len(block) if same else 0):
            same &= found[j, place, limb] == block[limb, rank + j] ^ offset[limb]
        if same:
            return
        place += 1
    for later in range(weights.shape[1] - 1, place, -1):
        weights[j, later] = weights[j, later - 1]
        for limb in range(len(block)):
            found[j, later, limb] = found[j, later - 1, limb]
    weights[j, place] = weight
    for limb in range(len(block)):
        found[j, place, limb] = block[limb, rank + j] ^ offset[limb]
