"""The named rules that rank masked positions. Oracles and teachers both use them.

A *head* is the denoiser's distribution at one masked position. The rules work on many heads at once, in floats or,
with arrays of objects, in rationals.
"""

from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from functools import cache
from itertools import count

import gmpy2
import numpy as np
from gmpy2 import mpq

from callfront.core.fields import Array

TIE = 1e-12  # In floats, scores tie if they differ by less than this share. Rounding would otherwise split true ties.
_PRECISION, _KEPT_BITS = 256, 200  # An entropy of rationals is rounded to fewer bits, so that equal ones stay equal.


@dataclass(frozen=True)
class Heads:
    """Heads stored end to end. An *entry* is one token of one head."""

    chances: Array  # Of each entry.
    starts: Array  # Each head's first entry, and then the number of entries.

    @property
    def exact(self) -> bool:
        return self.chances.dtype == object

    @property
    def slack(self) -> float:
        """A score ties with a higher one if it is at least this share of it."""
        return 1 if self.exact else 1 - TIE

    def total(self, values: Array) -> Array:
        return np.add.reduceat(values, self.starts[:-1])

    def highest(self, values: Array) -> Array:
        return np.maximum.reduceat(values, self.starts[:-1])

    def by_entry(self, values: Array) -> Array:
        """A value for each head, repeated for each of its entries."""
        return np.repeat(values, np.diff(self.starts))

    def tempered(self, temperature: Fraction) -> "Heads":
        """The heads in proportion to p^(1 / temperature). At 0 the likeliest tokens share equally."""
        if temperature == 1:
            return self
        ratios = self.chances / self.by_entry(self.highest(self.chances))
        if temperature == 0:
            weights = np.where(ratios >= self.slack, ratios**0, 0 * ratios)
        else:
            weights = ratios ** (int(1 / temperature) if self.exact else float(1 / temperature))
        return Heads(weights / self.by_entry(self.total(weights)), self.starts)

    def entropies(self) -> Array:
        """In nats."""
        positive = np.where(self.chances > 0, self.chances, 1)
        if not self.exact:
            return -self.total(self.chances * np.log(positive))
        with gmpy2.context(precision=_PRECISION):
            sums = -self.total(self.chances * np.frompyfunc(gmpy2.log, 1, 1)(positive))
            return np.array([mpq(gmpy2.mpfr(value, _KEPT_BITS)) for value in sums], object)

    def margins(self) -> Array:
        """The highest chance less the second highest, which is 0 if two tokens share the lead."""
        top = self.highest(self.chances)
        leading = self.chances == self.by_entry(top)
        second = self.highest(np.where(leading, 0, self.chances))
        return np.where(self.total(leading.astype(np.int64)) > 1, 0, top - second)


# Each gives every entry a positive score, and the highest go first. Only confidence depends on the token drawn.
BY_HEAD: dict[str, Callable[[Heads], Array]] = {
    "uniform": lambda heads: np.ones_like(heads.chances),
    "confidence": lambda heads: heads.chances,
    "entropy": lambda heads: heads.by_entry(1 / (1 + heads.entropies())),
    "margin": lambda heads: heads.by_entry(1 + heads.margins()),
}


def entropy_bounded(entropies: Array, gamma: Fraction) -> Array:
    """For each row of ascending entropies, the longest prefix whose sum, less its largest, is at most `gamma`."""
    limit = mpq(gamma) if entropies.dtype == object else float(min(gamma, Fraction(10**300))) * (1 + TIE)
    return 1 + (entropies[:, :-1].cumsum(axis=1) <= limit).sum(axis=1)


@cache
def halton(length: int, width: int | None = None) -> tuple[int, ...]:
    """Positions in the order in which the Halton sequence first hits them.

    A line uses base 2. A grid of rows that are `width` long uses base 2 for the row and base 3 for the column.

    >>> halton(8), halton(4, 2)
    ((4, 2, 6, 1, 5, 3, 7, 0), (2, 1, 0, 3))
    """
    columns = width or 1
    rows = -(-length // columns)
    hit: dict[int, None] = {}
    for index in count(1):
        if len(hit) == length:
            break
        position = _radical_inverse(index, 2, rows) * columns + _radical_inverse(index, 3, columns)
        if position < length:
            hit[position] = None
    return tuple(hit)


def _radical_inverse(index: int, base: int, scale: int) -> int:
    """⌊scale · x⌋, where x has the digits of `index` in reverse after the point."""
    top, bottom = 0, 1
    while index:
        index, digit = divmod(index, base)
        top, bottom = top * base + digit, bottom * base
    return scale * top // bottom


@cache
def dilated_levels(length: int) -> tuple[tuple[int, ...], ...]:
    """The multiples of a stride that starts at half the length and halves. A last level that is smaller joins in.

    >>> dilated_levels(8)
    ((0, 4), (2, 6), (1, 3, 5, 7))
    """
    levels: list[tuple[int, ...]] = []
    left, stride = set(range(length)), max(1, length // 2)
    while left:
        if level := sorted(left.intersection(range(0, length, stride))):
            levels.append(tuple(level))
        left, stride = left.difference(level), stride // 2
    if len(levels) > 1 and len(levels[-1]) < len(levels[-2]):
        levels[-2:] = [levels[-2] + levels[-1]]
    return tuple(levels)


# Each lists the positions of a block of some length, first to last.
BY_INDEX: dict[str, Callable[[int], tuple[int, ...]]] = {
    "left-to-right": lambda length: tuple(range(length)),
    "halton": halton,
    "dilated": lambda length: sum(dilated_levels(length), ()),
}
