"""Gauss–Jordan elimination of a packed block, in steps that are short enough to honour a time limit."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial

import numpy as np

from callfront.core.fields import Array, Field
from callfront.jit.kernel import kernel, lean, lowest_bit
from callfront.linear.vectors import Tables, U, clear_with, inverse, negative, tables_of, times
from callfront.search.driver import Driver

STEP = 2**26  # Operations on limbs between two looks at the clock.
LONGEST_STEP = 4e8  # Estimated cycles of a kernel call that cannot be split, a fraction of a second at worst.
_GRACE_SECONDS = 0.5  # How long a reduction may go on after a stop.
_MANY_VECTORS, _MANY_LIMBS = 1024, 16  # From this size on, a table of sums of binary rows saves time.
_MANY_OPERATIONS = 2**24  # From this much work on, a table of a row's multiples saves time in other small fields.
_BATCH = 8  # The binary rows whose sums one such table holds.

_overdue: ContextVar[Callable[[], bool] | None] = ContextVar("overdue", default=None)


class ReductionStopped(Exception):
    """A row reduction was abandoned because its verb must stop."""


@contextmanager
def stoppable(driver: Driver) -> Iterator[None]:
    """Within this block, a row reduction on this thread raises `ReductionStopped` half a second after a stop.

    Even the first bounds need a few reductions, and the delay lets all but the largest problems finish those.
    """
    stopped_at: list[float] = []

    def overdue() -> bool:
        if driver.should_stop() and not stopped_at:
            stopped_at.append(driver.elapsed + min(0.0, driver.remaining))
        return bool(stopped_at) and driver.elapsed > stopped_at[0] + _GRACE_SECONDS

    token = _overdue.set(overdue)
    try:
        yield
    finally:
        _overdue.reset(token)


def eliminate(field: Field, block: Array) -> Array:
    """Reduce in place, with the vectors left in their order. Return each one's pivot, or -1 if it became zero."""
    (limbs, count), F = block.shape, tables_of(field)
    pivots = np.empty(count, np.int64)
    if F is None and count >= _MANY_VECTORS and limbs >= _MANY_LIMBS:
        rows = block.T.copy()
        in_steps(partial(_by_batches, rows, np.zeros((2**_BATCH, limbs), np.uint64), pivots), count)
        block[:] = rows.T
    elif 2 < field.size <= min(256, 4 * count) and block.size * min(limbs, count) >= _MANY_OPERATIONS:
        _eliminate_digits(field, block, pivots)
    else:
        in_steps(partial(eliminate_from, F, block, np.empty(limbs, np.uint64), pivots), count)
    return pivots


def elimination_work(q: int, vectors: int, length: int) -> float:
    """About how many cycles a kernel takes to reduce so many vectors, one at a time."""
    return vectors * min(vectors, length) * (length / 256 if q == 2 else 2.0 * length)


def in_steps(step: Callable[[int], int], count: int) -> None:
    """Call `step` with the number of items done until it returns `count`, or until `stoppable` says to give up."""
    done, overdue = step(0), _overdue.get()
    while done < count:
        if overdue is not None and overdue():
            raise ReductionStopped
        done = step(done)


@kernel
def eliminate_from(F: Tables, block: Array, scratch: Array, pivots: Array, done: int) -> int:
    work = 0
    while done < len(pivots) and work < STEP:
        pivots[done] = clear_with(F, block, done, np.int64(0), len(pivots), scratch)
        work += block.size if pivots[done] >= 0 else 0
        done += 1
    return done


@kernel
def _by_batches(rows: Array, sums: Array, pivots: Array, done: int) -> int:
    """The method of the Four Russians: one sum from a table clears a whole batch's pivots from a binary row."""
    (count, limbs), work = rows.shape, 0
    while done < count and work < STEP:
        start, done = done, min(count, done + _BATCH)
        for lead in range(start, done):
            limb = 0
            while limb < limbs and not rows[lead, limb]:
                limb += 1
            pivots[lead] = -1
            if limb == limbs:
                continue
            pivots[lead] = 64 * limb + lowest_bit(rows[lead, limb])
            for row in range(start, done):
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
        if size == 1:
            continue
        for row in range(count):
            index = U(0)
            for lead in range(done - 1, start - 1, -1):
                if pivots[lead] >= 0:
                    index = index << U(1) | rows[row, U(pivots[lead] >> 6)] >> U(pivots[lead] & 63) & U(1)
            if index and not start <= row < done:
                for i in range(U(limbs)):
                    rows[row, i] ^= sums[index, i]
        work += rows.size
    return done


def _eliminate_digits(field: Field, block: Array, pivots: Array) -> None:
    """Eliminate with several elements in each 64-bit word, so that one integer addition adds them all.

    Each base-p digit of an element gets `digit_bits` bits, which leaves room for the sum of two digits.
    """
    q, p = field.size, field.characteristic
    digit_bits, degree = 1 if p == 2 else (p - 1).bit_length() + 1, round(np.log(q) / np.log(p))
    digits = np.arange(q)[:, None] // p ** np.arange(degree) % p
    encode = (digits << digit_bits * np.arange(degree)).sum(axis=1).astype(np.uint64)
    decode = np.zeros(1 << digit_bits * degree, np.uint16)
    decode[encode] = np.arange(q)
    rows = np.zeros((block.shape[1], -(-len(block) // (64 // (digit_bits * degree)))), np.uint64)
    _convert(block, rows, encode, decode, digit_bits * degree, True)
    multiples = np.zeros((q, rows.shape[1]), np.uint64)
    step = partial(_by_multiples, tables_of(field), rows, multiples, encode, decode, digit_bits, degree, pivots)
    in_steps(step, len(pivots))
    _convert(block, rows, encode, decode, digit_bits * degree, False)


@kernel
def _convert(block: Array, rows: Array, encode: Array, decode: Array, bits: int, into_rows: bool) -> None:
    for start in range(0, len(rows), 64):  # A strip of rows at a time, since the two layouts are transposed.
        for column in range(len(block)):
            word, shift = column // (64 // bits), U(column % (64 // bits) * bits)
            for row in range(start, min(start + 64, len(rows))):
                if into_rows:
                    rows[row, word] |= encode[block[column, row]] << shift
                else:
                    block[column, row] = decode[rows[row, word] >> shift & U(len(decode) - 1)]


@kernel
def _by_multiples(
    F: Tables,
    rows: Array,
    multiples: Array,
    encode: Array,
    decode: Array,
    digit_bits: int,
    degree: int,
    pivots: Array,
    done: int,
) -> int:
    """Tabulate every multiple of the pivot row, and then clear its pivot from each other row with one addition."""
    (count, words), q, p, bits = rows.shape, int(F[0]), int(F[1]), digit_bits * degree
    mask, ones, work = U(len(decode) - 1), U(0), 0
    for digit in range(64 // bits * degree):
        ones |= U(1) << U(digit * digit_bits)
    while done < count and work < STEP:
        lead, first, done = done, 0, done + 1
        while first < words and not rows[lead, first]:
            first += 1
        pivots[lead] = -1
        if first == words:
            continue
        place = lowest_bit(rows[lead, first]) // bits
        pivots[lead], shift = first * (64 // bits) + place, U(place * bits)
        scale, power = inverse(F, U(decode[rows[lead, first] >> shift & mask])), 1
        while power < q:  # Only the multiples by powers of p take a multiplication; the others are their sums.
            factor = times(F, U(power), scale)
            for i in range(first, words):
                word = U(0)
                for at in range(0, 64 // bits * bits, bits):
                    word |= encode[times(F, factor, U(decode[rows[lead, i] >> U(at) & mask]))] << U(at)
                multiples[power, i] = word
            for element in range(power + 1, power * p):
                for i in range(U(first), U(words)):
                    multiples[element, i] = multiples[power, i]
                _add_digits(multiples[element], multiples[element - power], first, p, digit_bits, ones)
            power *= p
        for row in range(count):
            entry = U(decode[rows[row, first] >> shift & mask])
            if entry and row != lead:
                _add_digits(rows[row], multiples[negative(F, entry)], first, p, digit_bits, ones)
                work += words - first
        for i in range(U(first), U(words)):
            rows[lead, i] = multiples[1, i]
        work += (q + 200) * (words - first) + 8 * count
    return done


@lean
def _add_digits(total: Array, other: Array, first: int, p: int, digit_bits: int, ones: int) -> None:
    """Add packed digits modulo p. `ones` has the lowest bit of each digit set."""
    if p == 2:
        for i in range(U(first), U(len(total))):
            total[i] ^= other[i]
        return
    top = U(digit_bits - 1)
    bias, moduli = U(ones) * ((U(1) << top) - U(p)), U(ones) * U(p)
    for i in range(U(first), U(len(total))):
        both = total[i] + other[i]
        too_large = (both + bias) & (U(ones) << top)  # The top bit of each digit that reached p.
        total[i] = both - ((too_large - (too_large >> top)) & moduli)
