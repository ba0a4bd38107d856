"""The rules of published samplers, for one block at temperature 1."""

import math
from bisect import bisect_left
from collections.abc import Callable
from fractions import Fraction
from functools import cache, partial

import gmpy2
from gmpy2 import mpfr, mpq

from callfront.core.errors import InputError, quoted
from callfront.core.numbers import rational
from callfront.schedules.batches import Batches, equal, geometric
from callfront.schedules.ratios import Big, as_fraction
from callfront.schedules.sampler import Round, Sampler

CountRule = Callable[[int, int, int, int], int]  # Of the step, rounds, length and masked positions.

_DREAM_EPS = Fraction(1, 1000)


def _llada(step: int, rounds: int, length: int, masked: int) -> int:
    return length // rounds + (step <= length % rounds)


def _dream(step: int, rounds: int, length: int, masked: int) -> int:
    return math.floor(masked * _linear_rate(step, rounds, _DREAM_EPS))


def _maskgit(step: int, rounds: int, length: int, masked: int) -> int:
    if 3 * step == 2 * rounds:  # The only cosine here that is rational (Niven's theorem).
        left = length // 2
    else:
        left = _floor(lambda: length * gmpy2.cos(gmpy2.const_pi() * step / (2 * rounds)))
    return max(0, masked - max(1, min(masked - 1, left)))


def _linear_rate(step: int, rounds: int, eps: Fraction) -> Fraction:
    """1 - t_j / t_(j-1), where t_j = 1 - j (1 - eps) / K."""
    return (1 - eps) / (rounds - (step - 1) * (1 - eps))


def _entropy_bounded(gamma: Fraction, round: Round) -> int:
    """The longest prefix, lowest entropy first, whose entropies less the largest sum to at most gamma nats."""

    def too_long(others: int) -> bool:
        partners, p = min(others, round.half), mpq(round.head)

        def spare() -> Big:
            entropy = -p * gmpy2.log(p) - (1 - p) * gmpy2.log(1 - p)
            return mpfr(mpq(gamma)) - partners * entropy - (others - partners) * gmpy2.log(2)

        return gamma == 0 or (gamma < others and _floor(spare) < 0)

    return 1 + bisect_left(range(1, round.masked), True, key=too_long)


def _floor(evaluate: Callable[[], Big]) -> int:
    """⌊x⌋ of an irrational x that takes a few correctly rounded steps on numbers below 2^16."""
    precision = 128
    while True:
        with gmpy2.context(precision=precision):
            value, error = mpq(evaluate()), mpq(2) ** (32 - precision)
        if math.floor(value - error) == math.floor(value + error):
            return math.floor(as_fraction(value))
        precision *= 2


def _counted(rule: CountRule, order: str, name: str, rounds: int) -> Sampler:
    count = cache(rule)
    return Sampler(tokens=lambda r: count(r.step, rounds, r.length, r.masked), order=order, name=name)


def _ancestral(eps: Fraction, name: str, rounds: int) -> Sampler:
    return Sampler(rate=[*(_linear_rate(step, rounds, eps) for step in range(1, rounds)), 1], name=name)


class _EntropyBounded(Sampler):
    until_done = True


def _eb(name: str, rounds: int, gamma: str = "1/10") -> Sampler:
    if (limit := rational("eb's gamma", gamma)) < 0:
        raise InputError(f"eb's gamma is {quoted(gamma)}; give a number of nats, 0 or more")
    return _EntropyBounded(tokens=partial(_entropy_bounded, limit), order="entropy", name=name)


def _fast_dllm(name: str, rounds: int, threshold: str = "9/10") -> Sampler:
    return Sampler(threshold=threshold, name=name)


SAMPLERS: dict[str, Callable[..., Sampler]] = {
    "llada": partial(_counted, _llada, "confidence"),
    "llada-random": partial(_counted, _llada, "uniform"),
    "dream-origin": partial(_ancestral, _DREAM_EPS),
    "dream-entropy": partial(_counted, _dream, "entropy"),
    "dream-topk-margin": partial(_counted, _dream, "margin"),
    "dream-maskgit-plus": partial(_counted, _dream, "confidence"),
    "maskgit": partial(_counted, _maskgit, "confidence"),
    "mdlm": partial(_ancestral, Fraction(0)),
    "fast-dllm": _fast_dllm,
    "eb": _eb,
}


def named_sampler(text: str, rounds: int) -> Sampler:
    """One of `SAMPLERS`; `fast-dllm:0.8` sets the threshold and `eb:0.5` the entropy bound."""
    spelt = text.strip().lower().replace("_", "-")
    name, *setting = spelt.split(":", 1)
    if name not in SAMPLERS:
        raise InputError(f"sampler is {quoted(text)}; give all or one of {', '.join(SAMPLERS)}")
    if setting and name not in ("fast-dllm", "eb"):
        raise InputError(f"the sampler {name} takes no setting; leave out the colon and what follows it")
    return SAMPLERS[name](spelt, rounds, *setting)


def _sizes(rule: CountRule, pairs: int, groups: int) -> Batches:
    """A sampler's counts applied to the B bits alone. The sampler itself does not reveal the A bits first."""
    batches, masked = [], pairs
    for step in range(1, groups):
        batches.append(rule(step, groups, pairs, masked))
        masked -= batches[-1]
    return (*batches, masked)


SIZES: dict[str, Callable[[int, int], Batches]] = {
    "geometric": geometric,
    "equal": equal,
    "llada-sizes": partial(_sizes, _llada),
    "dream-sizes": partial(_sizes, _dream),
    "maskgit-sizes": partial(_sizes, _maskgit),
}
