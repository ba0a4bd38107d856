"""The oracle's heads and binomial rows: exactly, and rounded down at a precision that decides most signs."""

from collections.abc import Callable
from fractions import Fraction
from functools import cached_property, lru_cache
from itertools import accumulate
from operator import mul

import gmpy2
from gmpy2 import mpfr, mpq, mpz

from callfront.schedules.batches import Batches, starts
from callfront.schedules.oracle import Oracle
from callfront.schedules.ratios import Big

# A rounded value is a sum of products of positive numbers with under 2^24 roundings of 2^-127 each, so it
# is below the truth by less than this share. MPFR's exponents reach 2^30: nothing underflows.
ROUNDING = Fraction(1, 2**100)

_CACHED_ROW_BITS = 2**17


def rounding_down() -> gmpy2.context:
    return gmpy2.context(precision=128, round=gmpy2.RoundDown)


def binomial_terms(size: int, hit: Big, miss: Big) -> list[Big]:
    """The integers C(size, z) hit^z miss^(size - z), confirmed to sum to (hit + miss)^size."""
    terms = [miss**size]
    for z in range(size):
        terms.append(gmpy2.divexact(terms[-1] * (hit * (size - z)), miss * (z + 1)))
    if sum(terms) != (hit + miss) ** size:
        raise ArithmeticError("a generated law does not sum to 1")
    return terms


class Model:
    """What every computation on one oracle shares. `done` pairs are finished, `wrong` of them mismatched."""

    def __init__(self, oracle: Oracle) -> None:
        self.oracle = oracle
        self.pairs = oracle.pairs
        self.tau = mpq(oracle.tau)
        self._scale = gmpy2.lcm(*(rate.denominator for rate in oracle.probs))
        whole = gmpy2.lcm(*(weight.denominator for weight in oracle.weights))
        self._components = [
            (mpz(mpq(weight) * whole), mpz(mpq(rate) * self._scale))
            for weight, rate in zip(oracle.weights, oracle.probs, strict=True)
        ]
        head_bits = self.pairs * self._scale.bit_length() + whole.bit_length()
        self.head_work = len(self._components) * (2**9 + head_bits)  # In a clock's units.
        self.head = lru_cache(min(2**14, 2**28 // head_bits))(self._head)
        self.teacher_row = lru_cache(2**7)(self._teacher_row)
        self._short_row = lru_cache(2**12)(self._row)

    def row(self, done: int, wrong: int, size: int) -> list[Big]:
        """The law of a group's mismatches, times the head's denominator to the power `size`."""
        short = size * size * self.head(done, wrong).denominator.bit_length() < _CACHED_ROW_BITS
        return (self._short_row if short else self._row)(done, wrong, size)

    def heads(self, done: int, clock: Callable[[int], None]) -> list[Big]:
        """The head after each number of mismatches."""
        heads = []
        for wrong in range(done + 1):
            heads.append(self.head(done, wrong))
            clock(self.head_work)
        return heads

    @cached_property
    def teacher(self) -> list[Big]:
        """The teacher's law of the number of mismatches."""
        whole = self.tau.denominator**self.pairs
        return [mpq(term, whole) for term in self.teacher_row(self.pairs)]

    def rounded_law(self, batches: Batches, clock: Callable[[int], None]) -> list[Big]:
        """A schedule's law of the number of mismatches, rounded down. Call it within `rounding_down`."""
        law = [mpfr(1)]
        for done, size in zip(starts(batches), batches, strict=True):
            heads = self.heads(done, clock)
            odds = [mpfr(head / (1 - head)) for head in heads]
            masses = [mass * mpfr(1 - head) ** size for mass, head in zip(law, heads, strict=True)]
            law = [mpfr(0)] * (done + size + 1)
            for z in range(size + 1):
                ways = mpfr(gmpy2.comb(size, z))
                law[z : z + done + 1] = [old + ways * mass for old, mass in zip(law[z:], masses, strict=False)]
                masses = list(map(mul, masses, odds))
                clock(128 * done)
        return law

    def rounded_ratios(self, done: int, wrong: int, size: int) -> list[Big]:
        """Generated over teacher's mass for each count of a group, rounded down; monotone in the count."""
        head = self.head(done, wrong)
        match = (1 - head) / (1 - self.tau)
        return list(accumulate([mpfr(head / self.tau / match)] * size, mul, initial=mpfr(match) ** size))

    def _head(self, done: int, wrong: int) -> Big:
        """p(c, m) = Σ w p^(m+1) (1-p)^(c-m) / Σ w p^m (1-p)^(c-m)."""
        top = bottom = mpz(0)
        for weight, rate in self._components:
            posterior = weight * rate**wrong * (self._scale - rate) ** (done - wrong)
            top, bottom = top + posterior * rate, bottom + posterior
        return mpq(top, bottom * self._scale)

    def _row(self, done: int, wrong: int, size: int) -> list[Big]:
        head = self.head(done, wrong)
        return binomial_terms(size, head.numerator, head.denominator - head.numerator)

    def _teacher_row(self, size: int) -> list[Big]:
        return binomial_terms(size, self.tau.numerator, self.tau.denominator - self.tau.numerator)
