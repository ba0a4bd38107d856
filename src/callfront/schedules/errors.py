"""How far an oracle is from its teacher, before any schedule is chosen."""

from collections.abc import Iterable
from fractions import Fraction
from itertools import pairwise
from math import ceil, floor

import gmpy2
from gmpy2 import mpfr, mpq

from callfront.schedules.model import Model, rounding_down
from callfront.schedules.ratios import Big, as_fraction
from callfront.schedules.results import Interval

_UNIT = 2**64


def measures(model: Model) -> tuple[Interval, Fraction, tuple[Interval, ...]]:
    """KL(teacher ‖ oracle) in nats, the largest |p(c, m) - tau|, and the teacher's mean kl(tau, p(c, m)) for each c."""
    n, tau = model.pairs, model.tau
    means = []
    for longer, masses in pairwise(model.string_masses()):
        done, terms = len(masses) - 1, []
        if done == n - 1:  # A mismatch raises the head and a match lowers it, so the extremes are at the ends.
            strings, worst = longer, max(abs(mpq(longer[m + 1], masses[m]) - tau) for m in (0, done))
        for m, num in enumerate(model.teacher_row(done)):
            chance = mpq(num, tau.denominator**done)
            terms += [
                (chance * tau, tau, masses[m], longer[m + 1]),
                (chance * (1 - tau), 1 - tau, masses[m], longer[m]),
            ]
        means.append(_mean_log(terms))
    kl = _mean_log((model.teacher[m], tau**m * (1 - tau) ** (n - m), masses[0], strings[m]) for m in range(n + 1))
    if sum(mean.lower for mean in means) > kl.upper or sum(mean.upper for mean in means) < kl.lower:
        raise ArithmeticError("the mean head errors do not sum to the KL divergence")
    return kl, as_fraction(worst), tuple(reversed(means))


def _mean_log(terms: Iterable[tuple[Big, Big, Big, Big]]) -> Interval:
    """Σ chance × ln(factor × num / den) over terms in that order, with an allowance for rounding. It is at least 0."""
    lower = upper = 0
    with rounding_down():
        for chance, factor, num, den in terms:
            num, den = num * factor.numerator, den * factor.denominator
            if num == den:  # So that an oracle that equals its teacher gets exactly 0.
                continue
            # Each of these four operations is within a relative 2^-127. That moves the logarithm by less than
            # (1 + |log|) 2^-124, and needs no gcd of the long integers, as an exact fraction would.
            log = mpq(gmpy2.log(mpfr(num) / mpfr(den)))
            value, error = chance * log * _UNIT**2, chance * (1 + abs(log)) * 2**4
            lower, upper = lower + floor(value) - ceil(error), upper + ceil(value) + ceil(error)
    return Interval(lower=Fraction(max(0, int(lower) // _UNIT), _UNIT), upper=Fraction(-(-int(upper) // _UNIT), _UNIT))
