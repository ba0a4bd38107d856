"""How far an oracle is from its teacher, before any schedule is chosen."""

from collections.abc import Iterable
from fractions import Fraction

import gmpy2
from gmpy2 import mpfr, mpq

from callfront.schedules.model import Model
from callfront.schedules.ratios import Big, as_fraction
from callfront.schedules.results import Interval

_UNIT = 2**64


def kl_divergence(model: Model) -> Interval:
    """KL(teacher ‖ oracle) in nats, from the probabilities of whole strings."""
    n, tau, oracle = model.pairs, model.tau, model.oracle
    components = [(mpq(weight), mpq(rate)) for weight, rate in zip(oracle.weights, oracle.probs, strict=True)]
    strings = (sum(w * p**m * (1 - p) ** (n - m) for w, p in components) for m in range(n + 1))
    return _mean_log((model.teacher[m], tau**m * (1 - tau) ** (n - m) / mass) for m, mass in enumerate(strings))


def head_error(model: Model) -> Fraction:
    """The largest |p(c, m) - tau|. A mismatch raises the head and a match lowers it, so the ends suffice."""
    last = model.pairs - 1
    return as_fraction(max(abs(model.head(last, wrong) - model.tau) for wrong in (0, last)))


def mean_head_errors(model: Model) -> tuple[Interval, ...]:
    """The teacher's mean of kl(tau, p(c, m)) for each c. By the chain rule they sum to the KL divergence."""
    tau, errors = model.tau, []
    for done in range(model.pairs):
        terms = []
        for wrong, top in enumerate(model.teacher_row(done)):
            mass, head = mpq(top, tau.denominator**done), model.head(done, wrong)
            terms += [(mass * tau, tau / head), (mass * (1 - tau), (1 - tau) / (1 - head))]
        errors.append(_mean_log(terms))
    return tuple(errors)


def _mean_log(terms: Iterable[tuple[Big, Big]]) -> Interval:
    """Σ mass × ln(ratio) for a divergence, every step rounded outward."""
    terms, ends = list(terms), []
    for mode, to_integer in ((gmpy2.RoundDown, gmpy2.f_div), (gmpy2.RoundUp, gmpy2.c_div)):
        with gmpy2.context(precision=128, round=mode):
            parts = [mass * mpq(gmpy2.log(mpfr(ratio))) * _UNIT**2 for mass, ratio in terms]
        total = sum(to_integer(part.numerator, part.denominator) for part in parts)
        ends.append(Fraction(max(0, int(to_integer(total, _UNIT))), _UNIT))
    return Interval(lower=ends[0], upper=ends[1])
