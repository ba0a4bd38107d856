"""The overlaps of schedule.py in doubles, used only to discard a schedule that is worse by more than `MARGIN`.

That margin exceeds the rounding error. Each value is at most 1, and is made by sums, products and minima of positive
numbers. No term goes through 2^21 roundings, so they cost under 2^-32 in all. For up to 1,000 pairs a binomial
coefficient is below 2^996, so a factor that underflows before it is multiplied by one costs under 2^-50.
"""

from functools import cache, lru_cache
from math import comb, prod
from typing import Any

import numpy as np

from callfront.certify.findings import Findings, Number
from callfront.certify.oracle import Oracle

Array = Any
Batches = tuple[int, ...]

MARGIN = 2**-30
_MOST_VECTORS = 2**20
_MOST_KEPT = 2**24  # Doubles in the cache of rows.


class FloatLaws:
    def __init__(self, oracle: Oracle, findings: Findings) -> None:
        n, self._findings = oracle.pairs, findings
        heads = cache(lambda done: _with_complements([oracle.head(done, wrong) for wrong in range(done + 1)]))
        self._rows = lru_cache(4 * _MOST_KEPT // (n + 2) ** 2)(lambda done, size: _binomials(size, *heads(done)))
        self._teacher = cache(lambda size: _binomials(size, *_with_complements([oracle.tau]))[0])
        self._before = lru_cache(2**10)(self.count_law)

    def count_law(self, batches: Batches) -> Array:
        self._findings.tick()
        law, size = self._before(batches[:-1]) if len(batches) > 1 else np.ones(1), batches[-1]
        totals = np.arange(len(law))[:, None] + np.arange(size + 1)
        return np.bincount(totals.ravel(), (law[:, None] * self._rows(len(law) - 1, size)).ravel())

    def count_overlap(self, batches: Batches) -> float:
        return float(np.minimum(self.count_law(batches), self._teacher(sum(batches))).sum())

    def vector_overlap(self, batches: Batches) -> float:
        """An upper bound on the overlap with fixed labels: the overlap of as many first batches as fit in memory."""
        while prod(size + 1 for size in batches) > _MOST_VECTORS:
            batches = batches[:-1]
        self._findings.tick()
        teacher, generated, wrong, done = np.ones(1), np.ones(1), np.zeros(1, np.int64), 0
        for size in batches:
            teacher = (teacher[:, None] * self._teacher(size)).ravel()
            generated = (generated[:, None] * self._rows(done, size)[wrong]).ravel()
            wrong, done = (wrong[:, None] + np.arange(size + 1)).ravel(), done + size
        return float(np.minimum(teacher, generated).sum())


def _with_complements(rates: list[Number]) -> Array:
    """The rates and their complements, each rounded from its exact value."""
    return np.array([[float(rate) for rate in rates], [float(1 - rate) for rate in rates]])


@cache
def _coefficients(size: int) -> Array:
    return np.array([float(comb(size, z)) for z in range(size + 1)])


def _binomials(size: int, hits: Array, misses: Array) -> Array:
    """A row of Bin(size, rate) for each rate."""
    powers = np.ones((2, len(hits), size + 1))
    powers[0, :, 1:], powers[1, :, 1:] = hits[:, None], misses[:, None]
    hit, miss = powers.cumprod(axis=2)
    return hit * miss[:, ::-1] * _coefficients(size)
