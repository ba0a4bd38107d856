"""Float bounds on each schedule's overlap Σ min(P, Q) = 1 - TV, with a proved allowance for rounding.

Every float here is a sum of products of non-negative numbers, so nothing cancels, and `min` does not increase a
relative error. A head is within 2 roundings and a binomial coefficient of b within b, so a group of b adds at most
4b + 4 roundings to a product and n + 1 to a sum. An overlap adds up at most 2^19 paths a group. With t such roundings
the relative error is below t 2^-53 / (1 - t 2^-53). `error` is t 2^-51, which also covers the roundings in applying it.

A product that underflows is off by at most 2^-1074 a step, before coefficients that sum to at most 2^n scale it. With
up to 2^10 steps, 2^10 counts and 2^6 groups, the absolute allowance `underflow` = 2^(n - 1040) covers them all.
"""

from collections.abc import Iterable, Iterator
from itertools import pairwise
from math import comb
from typing import Any

import numpy as np
from gmpy2 import mpfr, mpq

from callfront.schedules.batches import Batches, nonempty, starts
from callfront.schedules.model import Model, rounding_down
from callfront.schedules.screen_kernels import MOST_PATHS, count_laws, vector_overlaps
from callfront.schedules.stopping import Meter

Array = Any
# Consecutive schedules: their number of groups, the rank of the first among all with that many, and how many follow.
Stretch = tuple[int, int, int]
Bounded = tuple[Array, Array, Array]  # Cuts, with a lower and an upper bound on each overlap.
Screened = tuple[int, Bounded, Bounded]  # How many schedules were seen; those kept with fixed and permuted labels.

_SLICE_WORK = 2**26
_MOST_RANK = 2**52


class Floats:
    """The oracle's tables in floats. `screen_kernels` describes their layout."""

    def __init__(self, model: Model, groups: int, meter: Meter) -> None:
        self.pairs = n = model.pairs
        self.groups = min(groups, n)
        self.heads = _heads(model, meter)
        self.ways = np.zeros((n + 1, n + 1))
        self.teacher = np.zeros((3, n + 1, n + 2))
        self.ways[:, 0] = self.teacher[0, 0, 0] = 1
        rates = np.array([float(model.oracle.tau), float(1 - model.oracle.tau)])
        for size in range(n):
            self.ways[size + 1, 1:] = self.ways[size, 1:] + self.ways[size, :-1]
            self.teacher[0, size + 1] = self.teacher[0, size] * rates[1]
            self.teacher[0, size + 1, 1:] += self.teacher[0, size, :-1] * rates[0]
        self.teacher[1, :, 1:] = np.cumsum(self.teacher[0, :, :-1], axis=1)
        self.teacher[2] = np.cumsum(self.teacher[0, :, ::-1], axis=1)[:, ::-1]
        self.logs = np.log(self.heads + 1e-300) - np.log(rates + 1e-300)[:, None, None]
        self.error = (4 * n + self.groups * (n + 8)) * 2.0**-51
        self.path_error = self.error + self.groups * min(MOST_PATHS, (n + 1) ** (self.groups - 1)) * 2.0**-51
        self.underflow = 2.0 ** (n - 1040)
        paths = min(MOST_PATHS, (n // self.groups + 2) ** (self.groups - 1))
        self.slice_length = max(1, min(2048, _SLICE_WORK // max(paths * self.groups, 4 * n * n)))
        self._counts = np.zeros((self.groups, n), np.int64)  # C(m, k) at [k, m], clipped at a rank never reached.
        self._counts[0] = 1
        for k in range(1, self.groups):
            self._counts[k, 1:] = np.minimum(self._counts[k - 1, :-1].cumsum(), _MOST_RANK)

    def laws(self, cuts: Array) -> Array:
        return count_laws(cuts, self.heads, self.ways)

    def distances(self, cuts: Array, labels: str) -> Array:
        """Each schedule's distance with "fixed" or "permuted" labels, to 1e-6; NaN where it has too many paths."""
        if labels == "permuted":
            return np.maximum(0, 1 - np.minimum(self.laws(cuts), self.teacher[0, -1, :-1]).sum(axis=1))
        tables = self.heads, self.ways, self.teacher, self.logs
        # One at a time, since the kernel skips a schedule that is worse than an earlier one.
        ends = [
            vector_overlaps(one[None], tables, 0.0, self.path_error, self.underflow, lambda _: None)[0] for one in cuts
        ]
        lower, upper = np.transpose(ends)
        return np.where(upper - lower < 1e-6, np.maximum(0, 1 - upper), np.nan)

    def cuts_of(self, schedules: Iterable[Batches]) -> Array:
        rows = [starts(nonempty(batches)) for batches in schedules]
        return np.array([row + (self.pairs,) * (self.groups + 1 - len(row)) for row in rows], np.int64)

    def stretches(self, seen: int = 0) -> Iterator[Stretch]:
        """Every schedule without empty groups after the first `seen`, a few milliseconds' worth at a time."""
        for used in range(1, self.groups + 1):
            total = comb(self.pairs - 1, used - 1)
            for first in range(seen, total, self.slice_length):
                yield used, first, min(self.slice_length, total - first)
            seen = max(0, seen - total)

    def cuts_in(self, stretch: Stretch) -> Array:
        """The stretch's schedules, in the order of `cuts_by_last`, by the combinatorial number system."""
        used, first, size = stretch
        cuts, ranks = np.full((size, self.groups + 1), self.pairs, np.int64), np.arange(first, first + size)
        cuts[:, 0] = 0
        if used > 1:
            last = self._counts[used - 1].searchsorted(ranks, "right") - 1
            cuts[:, used - 1] = last + 1
            # The other cuts are in lexicographic order, but the number system is colexicographic. Reversing the
            # ranks and mirroring each cut about the last turns one into the other.
            ranks = self._counts[used - 1, last + 1] - 1 - ranks
            for place in range(1, used - 1):
                counts = self._counts[used - 1 - place]
                mirrored = counts.searchsorted(ranks, "right") - 1
                cuts[:, place], ranks = last - mirrored, ranks - counts[mirrored]
        return cuts

    def overlaps(self, cuts: Array, best: float, meter: Meter) -> tuple[Array, ...]:
        """(lower, upper, promising, bounds). The first two bound each overlap with permuted labels.

        The overlap with fixed labels is never larger, so only the `promising` cuts can reach `best` there. `bounds`
        has a lower and an upper bound for each of those.
        """
        laws = self.laws(cuts)
        overlap = np.minimum(laws, self.teacher[0, -1, :-1], out=laws).sum(axis=1)
        lower, upper = overlap * (1 - self.error) - self.underflow, overlap * (1 + self.error) + self.underflow
        promising, bounds = cuts[upper >= best], np.zeros((0, 2))
        if len(promising):
            tables = self.heads, self.ways, self.teacher, self.logs
            bounds = vector_overlaps(promising, tables, best, self.path_error, self.underflow, meter)
        return lower, upper, promising, bounds

    def advance(self, state: tuple[Stretch, float, float], meter: Meter = lambda _: None) -> Screened:
        """The schedules of a stretch that may reach the best overlaps so far, with fixed and with permuted labels."""
        stretch, fixed, permuted = state
        return stretch[2], *self.candidates(self.cuts_in(stretch), fixed, permuted, meter)

    def candidates(self, cuts: Array, fixed: float, permuted: float, meter: Meter) -> tuple[Bounded, Bounded]:
        lower, upper, promising, bounds = self.overlaps(cuts, fixed, meter)
        one, other = bounds[:, 1] >= fixed, upper >= permuted
        return (promising[one], bounds[one, 0], bounds[one, 1]), (cuts[other], lower[other], upper[other])


def _heads(model: Model, meter: Meter) -> Array:
    """Each p and 1 - p as a ratio of strings' probabilities: `Model.string_masses`, rounded to 128 bits."""
    n, oracle = model.pairs, model.oracle
    heads = np.zeros((2, n + 1, n + 1))
    with rounding_down():
        longer = [mpfr(0)] * (n + 1)
        for weight, rate in zip(oracle.weights, oracle.probs, strict=True):
            share, hit, miss = mpfr(mpq(weight)), mpfr(mpq(rate)), mpfr(1 - mpq(rate))
            longer = [mass + share * hit**m * miss ** (n - m) for m, mass in enumerate(longer)]
            meter(2**10 * n)
        for done in range(n - 1, -1, -1):
            strings = [match + mismatch for match, mismatch in pairwise(longer)]
            heads[0, done, : done + 1] = [float(num / total) for num, total in zip(longer[1:], strings, strict=True)]
            heads[1, done, : done + 1] = [float(num / total) for num, total in zip(longer, strings, strict=False)]
            longer = strings
            meter(2**7 * done)
    return heads
