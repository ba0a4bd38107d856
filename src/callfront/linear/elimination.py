"""Gauss–Jordan elimination of a packed block, in steps so short that Python hears Ctrl-C between them."""

import numpy as np

from callfront.core.fields import Array
from callfront.jit.kernel import kernel, lowest_bit
from callfront.linear.vectors import Tables, U, clear_with

_LIMBS_A_STEP = 2**27
_MANY_VECTORS, _MANY_LIMBS = 1024, 16  # From here on, tables of sums repay their making.
_BATCH = 8


def eliminate(F: Tables, block: Array) -> Array:
    """Reduce in place, with the vectors left in their order. Return each one's pivot, or -1 if it became zero."""
    (limbs, count), done = block.shape, 0
    pivots = np.empty(count, np.int64)
    if F is None and count >= _MANY_VECTORS and limbs >= _MANY_LIMBS:
        rows, sums = block.T.copy(), np.zeros((2**_BATCH, limbs), np.uint64)
        while done < count:
            done = _by_batches(rows, pivots, done, sums)
        block[:] = rows.T
    while done < count:
        done = _one_by_one(F, block, pivots, done, np.empty(limbs, np.uint64))
    return pivots


@kernel
def _one_by_one(F: Tables, block: Array, pivots: Array, done: int, spare: Array) -> int:
    work = 0
    while done < len(pivots) and work < _LIMBS_A_STEP:
        pivots[done] = clear_with(F, block, done, np.int64(0), len(pivots), spare)
        work += block.size if pivots[done] >= 0 else 0
        done += 1
    return done


@kernel
def _by_batches(rows: Array, pivots: Array, done: int, sums: Array) -> int:
    """The method of the Four Russians: one sum from a table clears a whole batch's pivots from a binary row."""
    (count, limbs), work = rows.shape, 0
    while done < count and work < _LIMBS_A_STEP:
        start, done = done, min(count, done + _BATCH)
        for lead in range(start, done):
            limb = 0
            while limb < limbs and not rows[lead, limb]:
                limb += 1
            pivots[lead] = 64 * limb + lowest_bit(rows[lead, limb]) if limb < limbs else -1
            for row in range(start, done if limb < limbs else start):
                if row != lead and rows[row, limb] >> U(pivots[lead] & 63) & U(1):
                    for i in range(U(limbs)):
                        rows[row, i] ^= rows[lead, i]
        size = 1
        for lead in range(start, done):
            if pivots[lead] >= 0:
                for earlier in range(size):
                    for i in range(U(limbs)):
                        sums[size + earlier, i] = sums[earlier, i] ^ rows[lead, i]
                size *= 2
        for row in range(count if size > 1 else 0):
            index = U(0)
            for lead in range(done - 1, start - 1, -1):
                if pivots[lead] >= 0:
                    index = index << U(1) | rows[row, U(pivots[lead] >> 6)] >> U(pivots[lead] & 63) & U(1)
            if index and not start <= row < done:
                for i in range(U(limbs)):
                    rows[row, i] ^= sums[index, i]
        work += rows.size if size > 1 else 0
    return done
