"""The problem: a teacher, and the imperfect oracle that a sampler consults."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from gmpy2 import mpq

from callfront.core.documents import PathLike, document, write_json
from callfront.core.errors import InputError, quoted
from callfront.core.numbers import count, rational
from callfront.core.results import Json, plain
from callfront.core.wrong_type import wrong_type
from callfront.schedules.ratios import as_fraction

MOST_PAIRS = 4096
MOST_COMPONENTS = 1024
MOST_BITS = 2**24  # Of one string's probability; it also keeps every product within MPFR's exponents.

# Pairs, tau, weights and probs.
NAMED = {
    "calibrated": (12, "1/4", "1/2 1/2", "1/8 3/8"),  # Right on average, so learning from the context hurts.
    "biased": (12, "1/4", "1", "1/3"),  # One wrong rate: every schedule ties.
    "nearly-right": (16, "1/8", "15/16 1/16", "1/8 1/2"),  # The teacher, with a little of a noisy source.
    "even-odds": (16, "1/5", "1/2 1/2", "1/5 3/5"),  # The teacher or a rival, at even odds.
    "rare-teacher": (16, "1/10", "1/5 4/5", "1/10 1/2"),  # The teacher is the unlikely component.
    "straddling": (12, "1/8", "1/2 1/2", "1/16 1/4"),  # Rates on both sides of the teacher's, neither right.
    "three-scales": (20, "1/16", "1/2 1/4 1/4", "1/16 1/4 3/4"),  # The teacher, a near rival and a far one.
    "rare-mismatch": (24, "1/64", "3/4 1/4", "1/64 1/4"),  # Almost every pair matches.
    "mostly-mismatch": (12, "3/4", "1/3 2/3", "1/5 7/10"),  # Heads cross 1/2, which reorders confidences.
}


@dataclass(frozen=True, init=False)
class Oracle:
    """A teacher over `pairs` pairs of bits, and the oracle that stands in for a trained denoiser.

    In each pair A is a fair bit and B = A xor E. The teacher's mismatches E are iid Bernoulli(`tau`). The
    oracle's are iid Bernoulli(`probs[l]`), for one l drawn with `weights`. Numbers are read exactly.

    >>> Oracle(12, "0.125", ["1/2", 0.5], ["1/16", "1/4"]).tau
    Fraction(1, 8)
    """

    pairs: int
    tau: Fraction
    weights: tuple[Fraction, ...]
    probs: tuple[Fraction, ...]

    def __init__(self, pairs: int, tau: Any, weights: Iterable[Any], probs: Iterable[Any]) -> None:
        pairs = count("pairs", pairs, 1, MOST_PAIRS)
        tau = _probability("tau", tau)
        rates = tuple(_probability(f"probs[{i}]", item) for i, item in enumerate(_listed("probs", probs)))
        shares = _weights(_listed("weights", weights), len(rates))
        if pairs * sum(value.denominator.bit_length() for value in (tau, *rates)) > MOST_BITS:
            raise InputError(
                f"pairs times the length of tau and probs is past the limit of {MOST_BITS:,} bits; "
                "give fewer pairs or shorter numbers"
            )
        vars(self).update(pairs=pairs, tau=tau, weights=shares, probs=rates)

    @classmethod
    def named(cls, name: str, pairs: int | None = None) -> "Oracle":
        """One of the nine oracles that come with callfront, at its own size or at `pairs`."""
        if name not in NAMED:
            raise InputError(f"no oracle is named {quoted(name)}; give one of {', '.join(NAMED)}")
        size, tau, weights, probs = NAMED[name]
        return cls(size if pairs is None else pairs, tau, weights.split(), probs.split())

    @property
    def constant_head(self) -> bool:
        """Whether the oracle ignores its context, so that every schedule generates the same law."""
        return len(set(self.probs)) == 1

    def to_json(self) -> Json:
        return {key: plain(getattr(self, key)) for key in ("pairs", "tau", "weights", "probs")}

    def save(self, path: PathLike) -> None:
        write_json(path, document("oracle", **self.to_json()))


def require_oracle(verb: str, given: Any) -> Oracle:
    if isinstance(given, str) and given in NAMED:
        raise InputError(f"{verb} was given the name {given!r}; give an Oracle, as cf.Oracle.named({given!r}) returns")
    if not isinstance(given, Oracle):
        raise wrong_type(verb, given, "an Oracle")
    return given


def _listed(name: str, values: Any) -> list[Any]:
    if isinstance(values, str | bytes | Mapping | set) or not isinstance(values, Iterable):
        raise InputError(f'{name} is {quoted(values)}; give a list such as ["1/4", "3/4"]')
    items = list(values)
    if not 1 <= len(items) <= MOST_COMPONENTS:
        raise InputError(f"{name} has {len(items):,} entries; give from 1 to {MOST_COMPONENTS:,}")
    return items


def _probability(name: str, value: Any) -> Fraction:
    number = as_fraction(rational(name, value))
    if not 0 < number < 1:
        raise InputError(f"{name} is {_brief(number)}; give a probability strictly between 0 and 1")
    return number


def _weights(values: list[Any], components: int) -> tuple[Fraction, ...]:
    if len(values) != components:
        raise InputError(
            f"the lengths of weights ({len(values)}) and probs ({components}) differ; give one weight per prob"
        )
    weights = tuple(as_fraction(rational(f"weights[{i}]", item)) for i, item in enumerate(values))
    for i, weight in enumerate(weights):
        if weight <= 0:
            raise InputError(f"weights[{i}] is {_brief(weight)}; give a positive weight, or drop the component")
    total = sum(map(mpq, weights))
    if total != 1:
        raise InputError(
            f"the weights sum to {_brief(total)}, not 1; make them sum to 1 exactly, with fractions such as 1/3"
        )
    return weights


def _brief(value: Any) -> str:
    text = str(mpq(value))
    return text if len(text) <= 48 else f"{text[:20]}...{text[-20:]}"
