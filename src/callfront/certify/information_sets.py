"""Find the light words of a dense code over any field, by the Brouwer-Zimmermann enumeration.

A position has `width` coordinates, which are `length` apart: one for a linear code, and x and z for a qudit. An
information set gives a basis in echelon form. The *letters* of one of its positions are the nonzero combinations of
the rows that have their pivots there, so a word that uses w positions of the set is a sum of at most w letters.
"""

import math
from collections.abc import Iterator
from itertools import product
from typing import Any

import numpy as np

from callfront.certify.algebra import Algebra, Array, Span
from callfront.certify.findings import TooLarge
from callfront.certify.kernels import run_each

_MOST_ROWS = 512
_MOST_TAILS, _MOST_ENTRIES = 2**18, 2**24  # The words, and their entries, that one table may have.
_MOST_COUNTED = 2**28  # Bytes of the words that are kept so as to count each once.
_BATCH = 2**19  # Entries.
_MOST_FOUND = 2**21  # Numbers that one batch may return.
_ONE, _TWO, _FOUR, _TOP = np.uint64(1), np.uint64(2), np.uint64(4), np.uint64(56)
_BITS, _PAIRS = np.uint64(0x5555555555555555), np.uint64(0x3333333333333333)
_NIBBLES, _BYTES = np.uint64(0x0F0F0F0F0F0F0F0F), np.uint64(0x0101010101010101)


class _Set:
    """The information set that takes the first positions it can from `order`."""

    def __init__(self, algebra: Algebra, code: Array, width: int, order: Array) -> None:
        coordinates = (order[:, None] + len(order) * np.arange(width)).ravel()
        rows, pivots = algebra.echelon(algebra.columns(code, coordinates))
        self.rows = algebra.columns(rows, np.argsort(coordinates))
        places, firsts = np.unique(np.array(pivots) // width, return_index=True)
        self.positions, self.groups = order[places], np.split(self.rows, firsts[1:])
        self.sums = np.r_[1.0, np.zeros(len(places))]  # The number of sums of 0, 1, 2, ... letters.
        for group in self.groups:
            self.sums[1:] = np.minimum(1e100, self.sums[1:] + self.sums[:-1] * (algebra.q ** len(group) - 1))


class InformationSets:
    """A search of `code` for the words outside `trivial` that have at most `limit` nonzero positions.

    `orbits` are those of verified symmetries of both. `work` is about the nanoseconds that the search will take.
    """

    def __init__(self, code: Span, trivial: Span | None, width: int, limit: int, orbits: Array) -> None:
        self._algebra, self._trivial, self._width, self._limit = code.algebra, trivial, width, limit
        self.work, self._plan = math.inf, list[tuple[_Set, int]]()
        algebra, n = code.algebra, len(orbits)
        if not 0 < code.rank <= _MOST_ROWS or code.rank * algebra.q**width * code.length > width * _MOST_ENTRIES:
            return
        rows, sets, cover, draws = code.rows(), list[_Set](), np.zeros(n, np.int64), np.random.default_rng(0)
        # Another set is worth its row reduction only while the enumeration would take longer.
        while len(sets) < min(64, 8 + code.length // code.rank) and self.work > 30 * len(sets) * (rows.size + 3000):
            shuffled = draws.permutation(n)
            sets.append(_Set(algebra, rows, width, shuffled[np.argsort(cover[shuffled], kind="stable")]))
            cover[sets[-1].positions] += 1
            totals = np.zeros(n, np.int64)
            np.add.at(totals, orbits, cover)
            means = -(-(totals[orbits] << 20) // np.bincount(orbits)[orbits])  # In units of 2^-20, rounded up.
            # The depths, each with 1 added, must sum to more than the sets can hold of one light word.
            depth, deeper = divmod((int(np.sort(means)[-limit:].sum()) >> 20) + 1, len(sets))
            plan = [(one, depth - (i >= deeper)) for i, one in enumerate(sets)]
            work = sum(one.sums[1 : depth + 1].sum() for one, depth in plan) / (algebra.q - 1)
            if (work := work * (1 if limit < 24 else 2 + code.length // 64)) < self.work:
                self.work, self._plan = work, plan

    def count(self, exactly: bool) -> int:
        """0 if there is no such word. With `exactly`, their number, for which the orbits must be single positions."""
        algebra, seen = self._algebra, set[bytes]()
        for size in range(1, min(_MOST_ROWS, max(depth for _, depth in self._plan)) + 1):
            for number, (one, depth) in enumerate(self._plan, 1):
                algebra.findings.progress = f"sums of {size} rows of information set {number} of {len(self._plan)}"
                if size <= min(depth, len(one.groups)):
                    for words in self._light_sums(one, size):
                        if self._trivial is not None:
                            words = words[self._trivial.residues(words).any(axis=1)]
                        if len(words) and not exactly:
                            return 1
                        words = algebra.normalised(words).astype(np.uint16)
                        seen.update(map(bytes, np.packbits(words, axis=1) if algebra.q == 2 else words))
                        if seen and len(seen) * (80 + len(next(iter(seen)))) > _MOST_COUNTED:
                            raise TooLarge
        return len(seen) * (algebra.q - 1)

    def _light_sums(self, one: _Set, size: int) -> Iterator[Array]:
        """Up to a scalar, each sum of `size` letters is a *head*, of the first ones, less a *tail* of the last."""
        algebra, count, entries = self._algebra, len(one.groups), one.rows.shape[1]
        letters = [
            (place, next(filter(None, scalars)) == 1, algebra.combination(scalars, group))
            for place, group in enumerate(one.groups)
            for scalars in product(range(algebra.q), repeat=len(group))
            if any(scalars)
        ]
        most = min(_MOST_TAILS, _MOST_ENTRIES // entries)
        in_tail = max(t for t in range(size // 2 + 1) if t <= 1 or one.sums[t] <= most)
        backwards = [(count - 1 - place, True, letter) for place, _, letter in letters]
        tails, reaches = map(np.concatenate, zip(*_sums(algebra, backwards, in_tail, count), strict=True))
        tails, reaches = tails[np.argsort(reaches)], np.sort(reaches)
        # The kernel looks at the first 64 positions first, and those outside the set tell more.
        order = np.argsort(np.isin(np.arange(entries // self._width), one.positions), kind="stable")
        packed, waiting = self._packed(tails, order), []
        first, second = packed[:, 0, 0].copy(), packed[:, 0, -1].copy()

        def jobs() -> Iterator[tuple[Any, ...]]:
            for heads, lasts in _sums(algebra, letters, size - in_tail, count - in_tail):
                waiting.append(heads)
                usable = np.searchsorted(reaches, count - 1 - lasts)  # The tails that lie after each head.
                yield self._packed(heads, order), usable, packed, first, second, self._limit

        for found in run_each(algebra.findings, _close_pairs, jobs()):
            heads, pairs = waiting.pop(0), np.array(found, np.int64).reshape(-1, 2)
            for block in algebra.blocks(len(pairs), entries):
                yield algebra.add(heads[pairs[block, 0]], algebra.multiply(tails[pairs[block, 1]], algebra.p - 1))
            if len(found) >= _MOST_FOUND:
                raise TooLarge

    def _packed(self, words: Array, order: Array) -> Array:
        """For each word, each 64 positions and each binary digit of each coordinate, that digit's bits."""
        digits = (self._algebra.q - 1).bit_length()
        packed = np.zeros((len(words), self._width, digits, -(-len(order) // 64) * 8), np.uint8)
        ordered = words.reshape(len(words), self._width, -1).take(order, axis=2)
        for digit in range(digits):
            packed[:, :, digit, : -(-len(order) // 8)] = np.packbits(ordered & 1 << digit, axis=2)
        return packed.view(np.uint64).reshape(len(words), self._width * digits, -1).transpose(0, 2, 1).copy()


def _sums(
    algebra: Algebra, letters: list[tuple[int, bool, Array]], size: int, places: int
) -> Iterator[tuple[Array, Array]]:
    """Batches of the sums of `size` letters at ascending places below `places`, and the last place of each.

    A letter comes with its place, and with whether it may be the first.
    """
    if not size:
        yield np.zeros((1, len(letters[0][2])), algebra.dtype), np.array([-1])
        return
    batch, entries = list[tuple[Array, Array]](), 0
    for words, lasts in _sums(algebra, letters, size - 1, places - 1):
        for place, may_lead, letter in algebra.findings.each(letters, 16):
            if place < places and (may_lead or size > 1) and len(before := words[lasts < place]):
                batch.append((algebra.add(before, letter), np.full(len(before), place)))
                if (entries := entries + before.size) >= _BATCH:
                    yield np.concatenate([part for part, _ in batch]), np.concatenate([part for _, part in batch])
                    batch, entries = [], 0
    if batch:
        yield np.concatenate([part for part, _ in batch]), np.concatenate([part for _, part in batch])


def _close_pairs(stop: Any, heads: Array, usable: Array, tails: Array, first: Array, second: Array, limit: int) -> Any:
    """The numbers of each head and usable tail that differ in at most `limit` positions, one after the other."""
    found = [0][:0]
    for start in range(0, len(tails), 1024):  # These tails stay in the processor's cache.
        for h in range(len(heads)):
            if usable[h] <= start:
                continue
            if stop[0] or len(found) >= _MOST_FOUND:
                return found
            low, high = np.uint64(start), np.uint64(min(usable[h], start + 1024))
            one, other, near = heads[h, 0, 0], heads[h, 0, -1], 0
            for t in range(low, high):
                near += ones(one ^ first[t] | other ^ second[t]) <= limit
            for t in range(low, high if near else low):
                if ones(one ^ first[t] | other ^ second[t]) <= limit:
                    weight = 0
                    for limb in range(heads.shape[1]):
                        different = np.uint64(0)
                        for digit in range(heads.shape[2]):
                            different |= heads[h, limb, digit] ^ tails[t, limb, digit]
                        weight += ones(different)
                    if weight <= limit:
                        found.append(h)
                        found.append(np.int64(t))  # type: ignore[arg-type]  # Numba's int is an int64.
    return found


def ones(bits: Any) -> Any:
    """The ones of a uint64. The compiler turns this into one instruction."""
    bits -= bits >> _ONE & _BITS
    bits = (bits & _PAIRS) + (bits >> _TWO & _PAIRS)
    return np.int64((bits + (bits >> _FOUR) & _NIBBLES) * _BYTES >> _TOP)
