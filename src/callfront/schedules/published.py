"""The rules of published samplers, for one block. Oracles and teachers both use them."""

import math
import re
from collections.abc import Callable
from fractions import Fraction
from functools import cache, partial
from typing import Any

import gmpy2
from gmpy2 import mpq

from callfront.core.errors import InputError, quoted
from callfront.core.numbers import count, rational
from callfront.schedules.batches import Batches, equal, geometric
from callfront.schedules.orders import dilated_levels, halton
from callfront.schedules.ratios import Big, as_fraction
from callfront.schedules.sampler import EntropyBounded, Sampler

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


def _halton(step: int, rounds: int, length: int, masked: int) -> int:
    """After step j of K, max(j, ⌊L · (2/π) arcsin(j/K)⌋) positions are revealed."""
    if 2 * step == rounds:  # The only arcsine here that is a rational multiple of π.
        revealed = length // 3
    else:
        revealed = _floor(lambda: 2 * length * gmpy2.asin(mpq(step, rounds)) / gmpy2.const_pi())
    return max(0, max(step, revealed) - (length - masked))


def _dilated(step: int, rounds: int, length: int, masked: int) -> int:
    """A level in each round. With too few rounds for that, the first takes several, as a smaller first stride does."""
    levels = dilated_levels(length)
    return sum(map(len, levels[: step + max(0, len(levels) - rounds)])) - (length - masked)


def _floor(evaluate: Callable[[], Big]) -> int:
    """⌊x⌋ of an irrational x that takes a few correctly rounded steps on numbers below 2^24."""
    precision = 128
    while True:
        with gmpy2.context(precision=precision):
            value, error = mpq(evaluate()), mpq(2) ** (32 - precision)
        if math.floor(value - error) == math.floor(value + error):
            return math.floor(as_fraction(value))
        precision *= 2


def _counted(rule: CountRule, order: Any, name: str, rounds: int, after_temperature: bool = False) -> Sampler:
    tokens = cache(rule)
    return Sampler(
        tokens=lambda r: tokens(r.step, r.rounds, r.length, r.masked),
        order=order,
        after_temperature=after_temperature,
        name=name,
    )


def _ancestral(eps: Fraction, name: str, rounds: int) -> Sampler:
    return Sampler(rate=[*(_linear_rate(step, rounds, eps) for step in range(1, rounds)), 1], name=name)


def _eb(name: str, rounds: int, gamma: str = "1/10") -> Sampler:
    if (limit := rational("eb's gamma", gamma)) < 0:
        raise InputError(f"eb's gamma is {quoted(gamma)}; give a number of nats, 0 or more")
    return EntropyBounded(gamma=limit, name=name)


def _fast_dllm(name: str, rounds: int, threshold: str = "9/10") -> Sampler:
    return Sampler(threshold=threshold, name=name)


def _halton_sampler(name: str, rounds: int, width: str | None = None) -> Sampler:
    if width is None:
        return _counted(_halton, "halton", name, rounds)
    columns = count("the width of halton's grid", int(width) if re.fullmatch("[0-9]{1,9}", width) else width, 1, 1024)
    places = cache(lambda length: {position: place for place, position in enumerate(halton(length, columns))})
    return _counted(_halton, lambda at: -places(at.round.length)[at.index - at.round.start], name, rounds)


# LLaDA and Fast-dLLM add noise to draw a token, and then look up its chance in the untempered head. Dream and MaskGIT
# draw and rank from one and the same softmax.
SYMMETRIC: dict[str, Callable[..., Sampler]] = {  # These treat all positions alike, as the oracles' solver needs.
    "llada": partial(_counted, _llada, "confidence"),
    "llada-random": partial(_counted, _llada, "uniform"),
    "dream-origin": partial(_ancestral, _DREAM_EPS),
    "dream-entropy": partial(_counted, _dream, "entropy", after_temperature=True),
    "dream-topk-margin": partial(_counted, _dream, "margin", after_temperature=True),
    "dream-maskgit-plus": partial(_counted, _dream, "confidence", after_temperature=True),
    "maskgit": partial(_counted, _maskgit, "confidence", after_temperature=True),
    "mdlm": partial(_ancestral, Fraction(0)),
    "fast-dllm": _fast_dllm,
    "eb": _eb,
}
SAMPLERS: dict[str, Callable[..., Sampler]] = {
    **SYMMETRIC,
    "left-to-right": partial(_counted, _llada, "left-to-right"),
    "halton": _halton_sampler,
    "dilated": partial(_counted, _dilated, "dilated"),
}


def named_sampler(text: str, rounds: int) -> Sampler:
    """One of `SAMPLERS`. `fast-dllm:0.8` sets the threshold, `eb:0.5` the entropy bound, `halton:4` a grid's width."""
    spelt = text.strip().lower().replace("_", "-")
    name, *setting = spelt.split(":", 1)
    if name not in SAMPLERS:
        raise InputError(f"sampler is {quoted(text)}; give all or one of {', '.join(SAMPLERS)}")
    if setting and name not in ("fast-dllm", "eb", "halton"):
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
