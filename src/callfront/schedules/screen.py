"""Discard, in floats and under a proved margin, the schedules that cannot be best.

The margin. A float here is a sum of products of non-negative numbers, and `min` keeps a relative error. A
head is within 2 roundings and a binomial coefficient of b within b, so a group of b adds at most 4b + 4
roundings to a product and n + 1 to a sum. An overlap adds up at most 2^19 paths a group. With t such
roundings the relative error is below t 2^-53 / (1 - t 2^-53), and `share` is t 2^-51, which also pays for
applying it. A product that underflows is off by at most 2^-1074 a step, before coefficients that sum to at
most 2^n scale it. With up to 2^10 steps, 2^10 counts and 2^6 groups, `slack` = 2^(n - 1040) covers them all.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from fractions import Fraction
from itertools import chain, islice, pairwise
from math import comb
from typing import Any

import numpy as np
from gmpy2 import mpfr, mpq

from callfront.core.driver import Driver
from callfront.schedules.batches import Batches, count_nonempty, cuts_by_last, from_cuts, nonempty, starts
from callfront.schedules.distance import Clock, Stopped
from callfront.schedules.model import Model, rounding_down
from callfront.schedules.screen_kernels import MOST_PATHS, count_laws, vector_overlaps

Array = Any

_SLICE_WORK = 2**26
_WORTH_CLIMBING = 1000


class Floats:
    """The oracle in floats, as the kernels take it."""

    def __init__(self, model: Model, groups: int, clock: Clock) -> None:
        self.pairs = n = model.pairs
        self.groups = min(groups, n)
        self.heads = _heads(model, clock)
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
        self.share = (4 * n + self.groups * (n + 8)) * 2.0**-51
        self.path_share = self.share + self.groups * min(MOST_PATHS, (n + 1) ** (self.groups - 1)) * 2.0**-51
        self.slack = 2.0 ** (n - 1040)
        paths = min(MOST_PATHS, (n // self.groups + 2) ** (self.groups - 1))
        self.slice_length = max(1, min(2048, _SLICE_WORK // max(paths * self.groups, 4 * n * n)))

    def laws(self, cuts: Array) -> Array:
        return count_laws(cuts, self.heads, self.ways)

    def cuts_of(self, schedules: Iterable[Batches]) -> Array:
        rows = [starts(nonempty(batches)) for batches in schedules]
        return np.array([row + (self.pairs,) * (self.groups + 1 - len(row)) for row in rows], np.int64)

    def slices(self) -> Iterator[Array]:
        """The cuts of every schedule without empty groups, a few milliseconds' worth at a time."""
        for used in range(1, self.groups + 1):
            source, left = cuts_by_last(self.pairs, used), comb(self.pairs - 1, used - 1)
            while size := min(self.slice_length, left):
                flat = np.fromiter(chain.from_iterable(islice(source, size)), np.int64)
                cuts = np.full((size, self.groups + 1), self.pairs, np.int64)
                cuts[:, 0], cuts[:, 1:used] = 0, flat.reshape(size, used - 1)
                left -= size
                yield cuts


def sizes_of(cuts: Array) -> Batches:
    return nonempty(from_cuts(cuts[1:-1].tolist(), int(cuts[-1])))


@dataclass
class Contenders:
    """The schedules that may have the greatest overlap under one objective."""

    leader: Batches
    best: float = 0.0  # The leader's overlap is at least this.
    _kept: list[tuple[Array, Array]] = field(default_factory=list)

    def add(self, cuts: Array, lower: Array, upper: Array) -> None:
        if len(cuts) and lower.max() > self.best:
            self.best, self.leader = float(lower.max()), sizes_of(cuts[lower.argmax()])
        if (alive := upper >= self.best).any():
            self._kept.append((cuts[alive], upper[alive]))

    @property
    def least_distance(self) -> Fraction:
        """No schedule seen is nearer to the teacher."""
        return max(Fraction(0), 1 - Fraction(max(float(upper.max()) for _, upper in self._kept)))

    @property
    def leaders_distance(self) -> Fraction:
        """The leader is at most this far from the teacher."""
        return 1 - Fraction(self.best)

    def survivors(self) -> Iterator[Batches]:
        """Some come twice."""
        for cuts, upper in self._kept:
            yield from map(sizes_of, cuts[upper >= self.best])


class Screen:
    """One pass over every schedule for both objectives, since the count's overlap caps the vector's."""

    def __init__(self, model: Model, groups: int, seeds: list[Batches], driver: Driver) -> None:
        self.fixed, self.permuted = Contenders(nonempty(seeds[0])), Contenders(nonempty(seeds[0]))
        self._model, self._groups, self._seeds, self._driver = model, groups, seeds, driver
        self._seen, self._total = 0, count_nonempty(model.pairs, groups)

    def seed(self) -> bool:
        """Build the tables and try the seeds. False if the driver stopped first."""
        try:
            self.floats = Floats(self._model, self._groups, Clock(self._driver, None))
            self._try(self._seeds)
        except Stopped:
            return False
        return True

    def run(self) -> bool:
        """Whether every schedule was screened before the driver stopped."""
        if not self.seed():
            return False
        try:
            if self._total > _WORTH_CLIMBING:
                self._climb(self.fixed, self._driver)
                self._climb(self.permuted, self._driver)
            self._seen, self._slices = 0, self.floats.slices()
            return self._driver.run(self)
        except Stopped:
            return False

    def split(self) -> tuple[Array, float] | None:
        cuts = next(self._slices, None)
        return None if cuts is None else (cuts, self.fixed.best)

    def advance(self, state: tuple[Array, float]) -> tuple[Array, ...]:
        (cuts, best), f = state, self.floats
        laws = f.laws(cuts)
        overlap = np.minimum(laws, f.teacher[0, -1, :-1], out=laws).sum(axis=1)
        lower, upper = overlap * (1 - f.share) - f.slack, overlap * (1 + f.share) + f.slack
        hopeful, bounds = cuts[upper >= best], np.zeros((0, 2))
        if len(hopeful):
            tables = f.heads, f.ways, f.teacher, f.logs
            bounds = vector_overlaps(hopeful, tables, best, f.path_share, f.slack, Clock(self._driver, None))
        return cuts, lower, upper, hopeful, bounds

    def merge(self, found: tuple[Array, ...]) -> None:
        cuts, lower, upper, hopeful, bounds = found
        self.permuted.add(cuts, lower, upper)
        self.fixed.add(hopeful, bounds[:, 0], bounds[:, 1])
        self._seen += len(cuts)

    def progress(self) -> str:
        return f"{self._seen / self._total:.0%} of the schedules screened; best {1 - self.fixed.best:.6g}"

    def _try(self, schedules: list[Batches]) -> None:
        self.merge(self.advance((self.floats.cuts_of(schedules), self.fixed.best)))

    def _climb(self, contenders: Contenders, driver: Driver) -> None:
        """Move or add one cut at a time: a good first bound discards most schedules in the cheapest pass."""
        pairs, step = self.floats.pairs, max(1, self.floats.pairs // 8)
        while step and not driver.should_stop():
            leader = contenders.leader
            cuts = list(starts(leader)[1:])
            moves = [[*cuts[:j], cut + move, *cuts[j + 1 :]] for j, cut in enumerate(cuts) for move in (-step, step)]
            if len(leader) < self.floats.groups:
                moves += [[*cuts, (start + end) // 2] for start, end in pairwise([0, *cuts, pairs])]
            valid = (from_cuts(sorted(move), pairs) for move in moves if min(move) > 0 and max(move) < pairs)
            while (some := list(islice(valid, self.floats.slice_length))) and not driver.should_stop():
                self._try(some)
            if contenders.leader == leader:
                step //= 2


def _heads(model: Model, clock: Clock) -> Array:
    """p and 1 - p from the strings' probabilities, which add up from the longest without cancelling."""
    n, oracle = model.pairs, model.oracle
    heads = np.zeros((2, n + 1, n + 1))
    with rounding_down():
        longer = [mpfr(0)] * (n + 1)
        for weight, rate in zip(oracle.weights, oracle.probs, strict=True):
            share, hit, miss = mpfr(mpq(weight)), mpfr(mpq(rate)), mpfr(1 - mpq(rate))
            longer = [mass + share * hit**m * miss ** (n - m) for m, mass in enumerate(longer)]
            clock(2**10 * n)
        for done in range(n - 1, -1, -1):
            strings = [match + mismatch for match, mismatch in pairwise(longer)]
            heads[0, done, : done + 1] = [float(top / total) for top, total in zip(longer[1:], strings, strict=True)]
            heads[1, done, : done + 1] = [float(top / total) for top, total in zip(longer, strings, strict=False)]
            longer = strings
            clock(2**7 * done)
    return heads
