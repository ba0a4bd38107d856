"""What a sampler is: a rule for how many positions to reveal, and a rule for which."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from callfront.core.errors import InputError, quoted
from callfront.core.numbers import count, rational, readable

HALF = Fraction(1, 2)


@dataclass(frozen=True, slots=True)
class Round:
    """What a rule may look at before a round."""

    step: int  # From 1.
    rounds: int
    length: int  # Positions in all: twice the pairs.
    masked: int
    untouched: int  # Pairs with both bits masked.
    half: int  # Pairs with one bit masked.
    finished: int
    mismatches: int  # Among the finished pairs.
    head: Fraction  # The oracle's probability that a half-revealed pair ends as a mismatch.


@dataclass(frozen=True, slots=True)
class Position:
    """A masked position, as a ranking sees it."""

    partner: bool  # Whether the other bit of its pair is revealed.
    head: Fraction  # The probability of a mismatch for a partner, else 1/2.
    confidence: Fraction  # The probability of the value just drawn. Ranking by it leaves the class.
    round: Round


def _margin(position: Position) -> Fraction:
    return abs(position.head - HALF)


# On two values, the lowest entropy is the widest margin.
ORDERS: dict[str, Callable[[Position], Any]] = {
    "uniform": lambda _: 0,
    "confidence": lambda position: position.confidence,
    "entropy": _margin,
    "margin": _margin,
}


@dataclass(frozen=True, kw_only=True)
class Sampler:
    """A rule for unmasking, for `schedule(oracle, sampler=...)`. Give one of the first three fields.

    - `tokens`: how many positions each round reveals, as a list or a function of the `Round`.
    - `rate`: the probability with which each masked position is revealed, in the same two forms.
    - `threshold`: reveal every position drawn with this confidence or more, and at least one, until done.
    - `order` ranks the positions for `tokens`: uniform, confidence, entropy, margin, or a function of the
      `Position`. The highest go first, and ties are broken uniformly at random.

    The last round reveals whatever is left. Functions must be deterministic.

    >>> halving = Sampler(tokens=lambda round: round.masked // 2, order="entropy")
    """

    tokens: Iterable[int] | Callable[[Round], int] | None = None
    rate: Iterable[Any] | Callable[[Round], Any] | None = None
    threshold: Any = None
    order: str | Callable[[Position], Any] = "uniform"
    name: str = "custom"

    def __post_init__(self) -> None:
        if sum(rule is not None for rule in (self.tokens, self.rate, self.threshold)) != 1:
            raise InputError("a sampler has one rule for how many to reveal; give one of tokens, rate, threshold")
        if not (callable(self.order) or (isinstance(self.order, str) and self.order in ORDERS)):
            raise InputError(f"order is {quoted(self.order)}; give {', '.join(ORDERS)} or a function")
        if self.tokens is None and self.order != "uniform":
            raise InputError("order ranks positions for tokens only; leave it out with rate or threshold")
        for name, read in (("tokens", count), ("rate", share)):
            rule = getattr(self, name)
            if rule is not None and not callable(rule):
                if isinstance(rule, str) or not isinstance(rule, Iterable):
                    raise InputError(f"{name} is {quoted(rule)}; give a list with an entry per round, or a function")
                vars(self)[name] = tuple(read(f"{name}[{i}]", item) for i, item in enumerate(rule))
        if self.threshold is not None:
            vars(self).update(threshold=share("threshold", self.threshold), order="confidence")

    @property
    def until_done(self) -> bool:
        """Whether the rule sets its own number of rounds."""
        return self.threshold is not None

    @property
    def listed(self) -> tuple[Any, ...] | None:
        """The rule's entries, if it is a list."""
        return next((rule for rule in (self.tokens, self.rate) if isinstance(rule, tuple)), None)

    def tokens_in(self, round: Round) -> int:
        wanted = count(f"the tokens of round {round.step}", _entry(self.tokens, round))
        return min(wanted, round.masked)

    def rate_in(self, round: Round) -> Fraction:
        return share(f"the rate of round {round.step}", _entry(self.rate, round))

    def rank(self, position: Position) -> Any:
        if not callable(self.order):
            return ORDERS[self.order](position)
        rank = self.order(position)
        if rank is None or rank != rank:
            raise InputError(f"order returned {quoted(rank)} in round {position.round.step}; return a number")
        return rank


def share(name: str, value: Any) -> Fraction:
    number = rational(name, value)
    if not 0 <= number <= 1:
        raise InputError(f"{name} is {readable(number)}; give a number from 0 to 1")
    return number


def _entry(rule: Any, round: Round) -> Any:
    return rule(round) if callable(rule) else rule[round.step - 1]
