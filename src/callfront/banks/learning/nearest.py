"""The few nearest codewords to many binary words at once, by information sets (Lee and Brickell, 1988)."""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np

from callfront.banks.learning.span import BITS, Span
from callfront.core.fields import Array
from callfront.jit.kernel import kernel, lean, lowest_bit, popcount
from callfront.linear.algebra import pack, unpack
from callfront.linear.elimination import ReductionStopped
from callfront.linear.vectors import U, pivot

NONE_FOUND = 1 << 40
_INFORMATION_SETS = 6  # Tried in one decoding.
_PAIRS_UP_TO = 40  # Past this rank, trying two errors in a set costs more than trying further sets.
_SLACK = 3  # A pattern with this many more errors than the best adds nothing to a likelihood.


class Nearest(NamedTuple):
    """For each word, the lightest error patterns found that lead into the code."""

    weights: Array  # Words × kept, ascending, and NONE_FOUND where fewer were found.
    cosets: Array  # Words × kept: hashes, equal where two codewords differ by a sum of the code's fixed rows.
    patterns: Array  # Words × kept × 64-bit limbs.


class Received:
    """Words to decode, with a list of `kept` patterns each. An error at a position weighs its entry of `margins`."""

    def __init__(self, words: Array, margins: Array, kept: int) -> None:
        self.length, self._kept, self._heaviest = words.shape[1], kept, int(margins.max(initial=1))
        self._block = pack(words, BITS)
        # One bit plane for each binary digit of the margins, so that a weight is a few population counts.
        self._planes = np.array([pack(margins >> bit & 1, BITS) for bit in range(self._heaviest.bit_length())])

    def decode(self, code: Array, fixed: int, seed: int, stop: Callable[[], bool] | None = None) -> Nearest:
        """`code` has independent rows, of which the first `fixed` do not count toward `cosets`.

        This is a randomised search, so a heavy pattern can be missed. If `stop` says so between two information
        sets, it raises `ReductionStopped`.
        """
        # The block holds the code's rows and then the words, as columns of limbs. An extra limb, which has no weight,
        # holds a random tag for each row that is not fixed. Row operations then add the tags up to the coset's hash.
        block = np.zeros((len(self._block) + 1, len(code) + self._block.shape[1]), np.uint64)
        block[:-1, : len(code)], block[:-1, len(code) :] = pack(code, BITS), self._block
        block[-1, fixed : len(code)] = _tags(len(code) - fixed)
        unique = unique_radius(self.length, len(code))
        weights = np.full((self._block.shape[1], self._kept), NONE_FOUND, np.int64)
        found = np.zeros((*weights.shape, len(block)), np.uint64)
        state, slack = np.array([seed], np.uint64), _SLACK * self._heaviest
        step = _INFORMATION_SETS + 1 if stop is None else 1
        for first in range(0, _INFORMATION_SETS + 1, step):
            if stop is not None and stop():
                raise ReductionStopped
            if _search(block, len(code), self._planes, slack, unique, first, first + step, state, weights, found):
                break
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
def radius_at(length: int, rank: int, bits: int) -> int:
    """The largest distance within which a random word has a codeword with chance under 2^-`bits`; it may be -1."""
    radius, shell, ball = 0, 1, 1
    while radius < length and ball << bits < 1 << (length - rank):
        shell = shell * (length - radius) // (radius + 1)
        radius, ball = radius + 1, ball + shell
    return radius - 1


def unique_radius(length: int, rank: int) -> int:
    """The weight up to which a random code hardly ever has a second pattern of about the same weight."""
    return radius_at(length, rank, 14) - _SLACK


@kernel
def _search(
    block: Array,
    rank: int,
    planes: Array,
    slack: int,
    unique: int,
    first: int,
    last: int,
    state: Array,
    weights: Array,
    found: Array,
) -> bool:
    """Make the attempts from `first` up to `last`, and say whether every word has a pattern within `unique`.

    Attempt 0 tries the words as they are. Each later one clears them on a random information set, and then adds up
    to two of the code's rows. `state` holds the random generator's state, and `weights` and `found` hold the lists.
    """
    limbs, (count, kept) = len(block), weights.shape
    offset, trial = np.empty(limbs, np.uint64), np.empty(count, np.int64)
    thresholds = np.empty(count, np.int64)  # A pattern joins a word's list only if it is lighter than this.
    for j in range(count):
        thresholds[j] = min(weights[j, kept - 1], weights[j, 0] + slack + 1)
    for attempt in range(first, last):
        rows = rank if attempt else 0
        for i in range(rows):
            state[0] = state[0] * U(6364136223846793005) + U(1442695040888963407)
            limb, bit = _random_one(block, i, state[0] >> U(33))
            pivot(None, block, i, limb, bit, np.int64(0), rank + count, offset)
        for a in range(-1, rows):  # The index -1 adds no row.
            for b in range(-1, max(0, a) if rank <= _PAIRS_UP_TO else 0):
                for limb in range(limbs):
                    offset[limb] = (block[limb, a] if a >= 0 else U(0)) ^ (block[limb, b] if b >= 0 else U(0))
                if _weigh(block, rank, planes, offset, thresholds, trial):
                    for j in range(count):
                        if trial[j] < thresholds[j]:
                            _insert(block, rank, j, offset, trial[j], weights, found)
                            thresholds[j] = min(weights[j, kept - 1], weights[j, 0] + slack + 1)
        settled = True
        for j in range(count):
            settled &= weights[j, 0] <= unique
        if settled:
            return True
    return False


@lean
def _random_one(block: Array, index: int, draw: int) -> tuple[int, int]:
    """The limb and bit of a random 1 in the vector at `index`."""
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
def _weigh(block: Array, rank: int, planes: Array, offset: Array, thresholds: Array, trial: Array) -> bool:
    """Write the weight of every word plus `offset` into `trial`, and say whether any is under its threshold."""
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
        under += trial[j] < thresholds[j]
    return under > 0


@lean
def _insert(block: Array, rank: int, j: int, offset: Array, weight: int, weights: Array, found: Array) -> None:
    """Add word j plus `offset` to that word's sorted list of patterns, unless it is there already."""
    place = 0
    while weights[j, place] <= weight:
        if weights[j, place] == weight:
            same = True
            for limb in range(len(block)):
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
