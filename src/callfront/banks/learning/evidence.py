"""What a number of uniform examples says about a fitted bank (*Verification with Transfer*, Appendix O).

A random m × (r + d) matrix has rank r with a chance of about 2^(−d(m − r)), which gives the odds that d dimensions were
missed. So `certainty` agrees with equation 33 once a few examples are spare, and is far lower when none is.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from callfront.banks.learning.examples import Examples
from callfront.core.fields import Array
from callfront.core.results import Record

_NEGLIGIBLE = 64  # A chance of 2^-64 is lost in a float's rounding.
_MOST_COMPARED = 2**16  # Examples that are searched for copies.
_IMPLAUSIBLE = 1e-6  # Repeated examples that chance gives more rarely than this are copies.


@dataclass(frozen=True, kw_only=True)
class Evidence(Record):
    examples: int  # Copies count once.
    repeats: int  # Measurements of each label.
    training_calls: int
    rank: int  # Target bits plus nuisance: as declared, else as fitted. Offsets add one.
    confidence: float
    examples_needed: int  # For the examples to span a bank of that rank, at that confidence (equation 32).
    recovery: float  # The chance that this many examples span it (equation 33).
    certainty: float  # The chance, given the examples, that the fitted bank is the true one.
    coverage: float  # The chance that a fresh example needs no dimension that these missed.
    more_examples: int  # How many more would raise `certainty` to `confidence`, if they agree with the fit.
    bits_over_coins: float | None  # log₂ of the odds of the bank against independent coins; None for a span.

    @property
    def uneven(self) -> bool:
        """Whether the examples are unlike exact, uniform ones, so that no number of them would settle their span."""
        return self.certainty == 0 and self.more_examples == 0


def examples_needed(rank: int, confidence: float) -> int:
    """Equation (32): m ≥ ℓ + ⌈log₂(1/δ)⌉ examples span a rank ℓ with probability at least 1 − δ.

    >>> examples_needed(11, 0.99)
    18
    """
    return rank + math.ceil(-math.log2(1 - confidence))


def recovery_chance(rank: int, examples: int) -> float:
    """Equation (33): m uniform examples span a rank ℓ with probability ∏ (1 − 2^(i − m)) over i < ℓ.

    >>> round(recovery_chance(11, 18), 4), recovery_chance(11, 10)
    (0.9922, 0.0)
    """
    return 0.0 if examples < rank else math.prod((1 - 2.0 ** (i - examples) for i in range(rank)), start=1.0)


def without_copies(examples: Examples, rank: int) -> int:
    """The number of examples, or of different ones if chance cannot explain the repeats. A copy tests no relation.

    Of m uniform draws from 2^ℓ, at most d differ with probability at most C(m, d) (d / 2^ℓ)^(m − d).
    """
    given, seen, plenty = len(examples), set(), min(2**rank, rank + _NEGLIGIBLE)
    m = min(given, _MOST_COMPARED)
    rows = range(m) if m == given else np.random.default_rng(0).choice(given, m, replace=False)
    for row in rows:
        seen.add(examples.targets[row].tobytes() + examples.ones[row].tobytes())
        if len(seen) >= plenty:
            return given
    d = len(seen)
    log_chance = math.log(math.comb(m, d)) + (m - d) * (math.log(d) - rank * math.log(2))
    return d if log_chance < math.log(_IMPLAUSIBLE) else given


def missed_dimensions(rank: int, examples: int, room: int, declared: bool) -> Array:
    """The chances that the true rank exceeds the `rank` that the examples show by 0, 1, ... `room`.

    An m × (r + d) random matrix has rank r with probability 2^(−d(m − r)) times factors near one, and the labels
    tell nothing more about d. The prior gives each d > 0 half the weight of d = 0, which makes the first chance
    agree with equation (33) once a few examples are spare. If the user `declared` the nuisance, the last d, which
    reaches it, has as much prior weight as all the others.
    """
    missed = np.arange(room + 1)
    near_one = np.cumsum([0, *np.log2(1 - 2.0 ** -np.arange(1, _NEGLIGIBLE))])
    clipped = np.minimum([rank + missed, missed], _NEGLIGIBLE - 1)
    odds = np.exp2(near_one[clipped[0]] - near_one[clipped[1]] - missed * (examples - rank))
    odds[1:] /= 2
    if declared:
        odds[-1] *= room + 1
    return odds / odds.sum()


def weigh(
    shape: tuple[int, int, int, int],
    fitted_nuisance: int,
    declared_nuisance: int | None,
    confidence: float,
    row_doubts: Sequence[float] = (),
    noise: float = 0.0,
    bits_over_coins: float | None = None,
    unrelated: int = 0,
) -> Evidence:
    """The evidence of examples of the `shape` (m, k, J, repeats) for a fit. With no `row_doubts` it is a span.

    `unrelated` of its nuisance dimensions are single sources that are fair coins. Those take part in no relation, so
    they use up none of the examples that test the others.
    """
    m, k, sources, repeats = shape
    fitted, declared = k + fitted_nuisance, declared_nuisance is not None
    most = sources if declared_nuisance is None else min(sources, declared_nuisance)
    doubts = np.array(row_doubts)
    # A wrong row differs from the true one on half of the new examples, and each of those multiplies
    # its odds by a Bhattacharyya factor.
    fading = (1 + (2 * math.sqrt(noise * (1 - noise))) ** repeats) / 2

    def missed(more: int) -> Array:
        return missed_dimensions(fitted - unrelated, m + more, max(0, most - fitted_nuisance), declared)

    def certainty(more: int) -> float:
        return float(missed(more)[0] * np.prod(1 - doubts * fading**more))

    too_few, enough = -1, 0
    while certainty(enough) < confidence and enough < 2**30:
        too_few, enough = enough, 2 * enough + 1
    while enough - too_few > 1:
        middle = (too_few + enough) // 2
        too_few, enough = (middle, enough) if certainty(middle) < confidence else (too_few, middle)
    rank = fitted if declared_nuisance is None else max(fitted, k + declared_nuisance)
    chances = missed(0)
    return Evidence(
        examples=m,
        repeats=repeats,
        training_calls=m * sources * repeats,
        rank=rank,
        confidence=confidence,
        examples_needed=examples_needed(rank, confidence),
        recovery=recovery_chance(rank, m),
        certainty=certainty(0),
        coverage=min(1.0, float(chances @ np.exp2(-np.arange(len(chances))))),
        more_examples=enough,
        bits_over_coins=bits_over_coins,
    )
