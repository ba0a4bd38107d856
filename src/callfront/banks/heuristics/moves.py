"""The kernels of the baselines: the best next sources, and the best exchange.

Each works on a block of sources that is reduced modulo those already called, and breaks ties toward the front.
`Columns` defines what it means for a source to gain or to pay. `room`, `slots` and `spare` are scratch arrays.
"""

import numpy as np

from callfront.core.fields import Array
from callfront.jit.kernel import kernel, lean
from callfront.linear.vectors import Tables, classify, clear_with, copy, first_limb, per_limb, rank_of

# The rows of the scratch array `notes`. A class is the sources with parallel images.
_LEADERS = 0  # For each source, the first source of its class.
_FOLLOWING = 1  # For each source, the next of its class, or -1.
_MEMBERS = 2  # The sources of the class that is being ranked.


@kernel
def take(F: Tables, block: Array, source: int) -> None:
    """Reduce the block modulo one more source."""
    _take(F, block, source, np.empty(len(block), np.uint64))


@kernel
def take_gains(F: Tables, block: Array, image_limbs: int, most: int) -> Array:
    """Take the sources that gain without a further payment, up to `most` of them, and return them."""
    taken, count = np.empty(block.shape[1], np.int64), 0
    spare = np.empty(len(block), np.uint64)
    for j in range(block.shape[1]):
        if count < most and image_limbs <= first_limb(block, j) < len(block):
            _take(F, block, j, spare)
            taken[count], count = j, count + 1
    return taken[:count]


@kernel
def best_payment(
    F: Tables, block: Array, image_limbs: int, two: bool, start: int, end: int, most: int
) -> tuple[int, int, int]:
    """The one source, or two, after which others gain the most, counting up to `most`: the gain and the sources.

    The caller has found that fewer payments lead to no gain. The first of two is sought from `start` up to `end`.
    """
    limbs, n = block.shape
    room, ahead = np.empty((limbs, n), block.dtype), np.empty((limbs, n), block.dtype)
    notes, slots, spare = np.empty((3, n), np.int64), np.empty(8 * n + 4, np.int32), np.empty(limbs, np.uint64)
    if not two:
        gain, leader = _best_class(F, block, image_limbs, most, room, notes, slots, spare)
        return gain, leader, leader
    best, first, second = 0, 0, 0
    for j in range(start, end):
        if best < most and first_limb(block, j) < image_limbs:
            copy(block, np.int64(0), n, ahead)
            _take(F, ahead, j, spare)
            gain, leader = _best_class(F, ahead, image_limbs, most, room, notes, slots, spare)
            if gain > best:
                best, first, second = gain, j, leader
    return best, first, second


@kernel
def best_exchange(
    F: Tables, block: Array, image_limbs: int, chosen: Array, start: int, stop: int, low: int, high: int, best: Array
) -> None:
    """Try giving up `chosen[i]` and `chosen[j]`, for i from `start` up to `stop` and j − i from `low` up to `high`.

    Where j = i, one source is swapped. `best` is updated. It holds the number of gains to beat, then i and j, then
    the two sources that replace them.
    """
    limbs, n = block.shape
    zero, size = np.int64(0), len(chosen)
    before, between = np.empty((limbs, n), block.dtype), np.empty((limbs, n), block.dtype)
    rest, room = np.empty((limbs, n), block.dtype), np.empty((limbs, n), block.dtype)
    notes, slots, spare = np.empty((3, n), np.int64), np.empty(8 * n + 4, np.int32), np.empty(limbs, np.uint64)
    border = image_limbs * per_limb(F)  # A pivot from this coordinate on is in the payload, and so is a gain.
    # The block is kept modulo the chosen sources `before` i, those also `between` i and j, and all the `rest`.
    copy(block, zero, n, before)
    gained_before = 0
    for i in range(stop):
        if i >= start:
            copy(before, zero, n, between)
            gained_between = gained_before
            for j in range(i + 1, min(size, i + low)):
                gained_between += _take(F, between, chosen[j], spare) >= border
            for j in range(i + low, min(size, i + high)):
                copy(between, zero, n, rest)
                gained, vacant = gained_between, 1 + (j > i)
                for later in range(j + 1, size):
                    gained += _take(F, rest, chosen[later], spare) >= border
                if gained + vacant > best[0]:
                    one = _first_gain(rest, image_limbs)
                    if one < 0 and vacant == 2 and gained >= best[0]:
                        one = _best_class(F, rest, image_limbs, np.int64(1), room, notes, slots, spare)[1]
                    other = one
                    if one >= 0:
                        gained += _take(F, rest, one, spare) >= border
                        if vacant == 2:
                            other = _first_gain(rest, image_limbs)
                            gained += other >= 0
                    if gained > best[0]:
                        best[0], best[1], best[2], best[3], best[4] = gained, i, j, one, max(other, zero)
                if j > i:
                    gained_between += _take(F, between, chosen[j], spare) >= border
        gained_before += _take(F, before, chosen[i], spare) >= border


@lean
def _take(F: Tables, block: Array, source: int, spare: Array) -> int:
    """Reduce the block modulo `source`, and return its pivot coordinate."""
    coordinate = clear_with(F, block, source, np.int64(0), block.shape[1], spare)
    for limb in range(len(block)):
        block[limb, source] = 0
    return coordinate


@lean
def _first_gain(block: Array, image_limbs: int) -> int:
    for j in range(block.shape[1]):
        if image_limbs <= first_limb(block, j) < len(block):
            return j
    return -1


@lean
def _best_class(
    F: Tables, block: Array, image_limbs: int, most: int, room: Array, notes: Array, slots: Array, spare: Array
) -> tuple[int, int]:
    """Paying for a source zeroes every parallel image. Return the most gains that follow and that source, or 0, -1."""
    n = block.shape[1]
    leaders, following, members = notes[_LEADERS], notes[_FOLLOWING], notes[_MEMBERS]
    copy(block, np.int64(0), n, room)
    classify(F, room[:image_limbs], n, leaders, slots)
    for j in range(n):
        following[j] = -1
    for j in range(n - 1, -1, -1):
        if leaders[j] != j:
            following[j], following[leaders[j]] = following[leaders[j]], j
    best, chosen = 0, -1
    for leader in range(n):
        if best < most and leaders[leader] == leader and first_limb(block, leader) < image_limbs:
            size, j = 0, leader
            while j >= 0:
                members[size], j, size = j, following[j], size + 1
            if size > best + 1:
                gain = min(most, rank_of(F, block, members, size, best + 2, room, spare) - 1)
                if gain > best:
                    best, chosen = gain, leader
    return best, chosen
