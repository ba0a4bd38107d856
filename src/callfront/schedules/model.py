"""The oracle's heads and binomial rows: exact, or rounded down to 128 bits, which decides most comparisons."""

from collections.abc import Iterator
from fractions import Fraction
from functools import cached_property, lru_cache
from itertools import accumulate, pairwise
from operator import mul

import gmpy2
from gmpy2 import mpfr, mpq, mpz

from callfront.schedules.batches import Batches, starts
from callfront.schedules.oracle import Oracle
from callfront.schedules.ratios import Big
from callfront.schedules.stopping import Meter, WorkMeter, require_bits
from callfront.search.driver import Driver

# A rounded value is a sum of products of positive numbers with under 2^24 roundings of 2^-127 each, so it
# is below the truth by less than this relative error. MPFR's exponents reach 2^30: nothing underflows.
ROUNDING = Fraction(1, 2**100)

_CACHED_ROW_BITS = 2**17


def rounding_down() -> gmpy2.context:
    return gmpy2.context(precision=128, round=gmpy2.RoundDown)


def binomial_terms(size: int, rate: Big, driver: Driver | None = None) -> list[Big]:
    """The law Bin(size, rate) times the rate's denominator to the power `size`, confirmed to sum to that power."""
    hit, miss, bits = rate.numerator, rate.denominator - rate.numerator, size * rate.denominator.bit_length()
    require_bits(size * bits, limited=False)
    terms, meter = [miss**size], WorkMeter(driver)
    for z in range(size):
        terms.append(gmpy2.divexact(terms[-1] * (hit * (size - z)), miss * (z + 1)))
        meter(bits)
    if sum(terms) != (hit + miss) ** size:
        raise ArithmeticError("a generated law does not sum to 1")
    return terms


class Model:
    """What every computation on one oracle shares."""

    def __init__(self, oracle: Oracle, driver: Driver | None = None) -> None:
        """With a `driver`, a head or a row that takes long can raise `Stopped`."""
        self.oracle, self._driver = oracle, driver
        self.pairs = oracle.pairs
        self.tau = mpq(oracle.tau)
        self._scale = gmpy2.lcm(*(rate.denominator for rate in oracle.probs))
        whole = gmpy2.lcm(*(weight.denominator for weight in oracle.weights))
        self._components = [
            (mpz(mpq(weight) * whole), mpz(mpq(rate) * self._scale))
            for weight, rate in zip(oracle.weights, oracle.probs, strict=True)
        ]
        head_bits = self.pairs * self._scale.bit_length() + whole.bit_length()
        self.head_work = len(self._components) * (2**9 + head_bits)  # The work of computing one head.
        self.head = lru_cache(min(2**14, 2**28 // head_bits))(self._head)
        self.teacher_row = lru_cache(2**7)(self._teacher_row)
        self._short_row = lru_cache(2**12)(self._row)

    def row(self, done: int, mismatches: int, size: int) -> list[Big]:
        """The law of a group's mismatches, times the head's denominator to the power `size`."""
        short = size * size * self.head(done, mismatches).denominator.bit_length() < _CACHED_ROW_BITS
        return (self._short_row if short else self._row)(done, mismatches, size)

    def heads(self, done: int, meter: Meter) -> list[Big]:
        """The head after each number of mismatches."""
        heads = []
        for mismatches in range(done + 1):
            heads.append(self.head(done, mismatches))
            meter(self.head_work)
        return heads

    @cached_property
    def teacher(self) -> list[Big]:
        """The teacher's law of the number of mismatches."""
        whole = self.tau.denominator**self.pairs
        return [mpq(term, whole) for term in self.teacher_row(self.pairs)]

    def string_masses(self) -> Iterator[list[Big]]:
        """For c from n down to 0, the oracle's probability of one string of c pairs with m = 0, ..., c mismatches.

        All are integers over one denominator. The head p(c, m) is entry m + 1 for c + 1 over entry m for c, so this
        gives every head at the cost of an addition, however many components the oracle has.
        """
        masses = self._longest_strings
        while masses:
            yield masses
            masses = [match + mismatch for match, mismatch in pairwise(masses)]

    @cached_property
    def _longest_strings(self) -> list[Big]:
        def mixed(components: list[tuple[Big, Big]]) -> tuple[list[Big], Big]:
            """The masses and their rates' common denominator; by halves, so that long numbers rarely meet."""
            if middle := len(components) // 2:
                (left, one), (right, other) = mixed(components[:middle]), mixed(components[middle:])
                scale = gmpy2.lcm(one, other)
                one, other = (scale // one) ** n, (scale // other) ** n
                return [a * one + b * other for a, b in zip(left, right, strict=True)], scale
            weight, (hit, scale) = components[0][0], mpq(components[0][1], self._scale).as_integer_ratio()
            return [weight * hit**m * (scale - hit) ** (n - m) for m in range(n + 1)], scale

        n = self.pairs
        return mixed(self._components)[0]

    def rounded_law(self, batches: Batches, meter: Meter) -> list[Big]:
        """A schedule's law of the number of mismatches, rounded down. Call it within `rounding_down`."""
        law = [mpfr(1)]
        for done, size in zip(starts(batches), batches, strict=True):
            heads = self.heads(done, meter)
            odds = [mpfr(head / (1 - head)) for head in heads]
            masses = [mass * mpfr(1 - head) ** size for mass, head in zip(law, heads, strict=True)]
            law = [mpfr(0)] * (done + size + 1)
            for z in range(size + 1):
                ways = mpfr(gmpy2.comb(size, z))
                law[z : z + done + 1] = [old + ways * mass for old, mass in zip(law[z:], masses, strict=False)]
                masses = list(map(mul, masses, odds))
                meter(128 * done)
        return law

    def rounded_ratios(self, done: int, mismatches: int, size: int) -> list[Big]:
        """Generated over teacher's mass for each count of a group, rounded down; monotone in the count."""
        head = self.head(done, mismatches)
        match = (1 - head) / (1 - self.tau)
        return list(accumulate([mpfr(head / self.tau / match)] * size, mul, initial=mpfr(match) ** size))

    def _head(self, done: int, mismatches: int) -> Big:
        """p(c, m) = Σ w p^(m+1) (1-p)^(c-m) / Σ w p^m (1-p)^(c-m)."""
        num, den, meter = mpz(0), mpz(0), WorkMeter(self._driver)
        for weight, rate in self._components:
            posterior = weight * rate**mismatches * (self._scale - rate) ** (done - mismatches)
            num, den = num + posterior * rate, den + posterior
            meter(posterior.bit_length())
        return mpq(num, den * self._scale)

    def _row(self, done: int, mismatches: int, size: int) -> list[Big]:
        return binomial_terms(size, self.head(done, mismatches), self._driver)

    def _teacher_row(self, size: int) -> list[Big]:
        return binomial_terms(size, self.tau, self._driver)
