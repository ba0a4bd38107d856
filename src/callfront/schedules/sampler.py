"""What a sampler is: a rule for how many positions to reveal, and a rule for which."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from callfront.core.arguments import choice
from callfront.core.errors import InputError, quoted
from callfront.core.numbers import count, rational, readable
from callfront.schedules.orders import BY_HEAD, BY_INDEX

ORDERS = (*BY_HEAD, *BY_INDEX)


class Unavailable(Exception):
    """A rule asked for more than it was shown. Whoever called it then tries again, state by state."""


@dataclass(frozen=True, slots=True)
class Round:
    """What a rule may look at before any round. With blocks, all of it is about the block being filled."""

    step: int  # From 1.
    rounds: int
    length: int
    masked: int
    start: int  # The index of the block's first position.

    def __getattr__(self, name: str) -> Any:
        raise Unavailable if name == "sequence" else _no_field("round", name)


@dataclass(frozen=True, slots=True)
class Position:
    """A masked position, as any ranking sees it."""

    round: Round

    def __getattr__(self, name: str) -> Any:
        raise Unavailable if name in ("index", "head", "token", "confidence") else _no_field("position", name)


def _no_field(what: str, name: str) -> AttributeError:
    return AttributeError(f"this {what} has no {name!r}; the fields about pairs are for an Oracle, without an index")


@dataclass(frozen=True, kw_only=True)
class Sampler:
    """A rule for unmasking, for `schedule(..., sampler=...)`. Give one of the first four fields.

    - `tokens`: how many positions each round reveals, as a list or a function of the round.
    - `rate`: the probability with which each masked position is revealed, in the same two forms.
    - `groups`: which positions each round reveals, numbered from 0, in the same two forms.
    - `threshold`: reveal every position drawn with this confidence or more, and at least one, until done.
    - `order` ranks the positions for `tokens`: uniform, confidence, entropy, margin, left-to-right, halton, dilated,
      or a function of the position. The highest go first, and ties are broken uniformly at random.
    - `after_temperature` ranks by the tempered heads, and not by the denoiser's own.

    The last round reveals whatever is left. Functions must be deterministic.

    >>> halving = Sampler(tokens=lambda round: round.masked // 2, order="entropy")
    >>> backwards = Sampler(tokens=[2, 2], order=lambda position: position.index)
    """

    tokens: Iterable[int] | Callable[[Any], int] | None = None
    rate: Iterable[Any] | Callable[[Any], Any] | None = None
    groups: Iterable[Iterable[int]] | Callable[[Any], Iterable[int]] | None = None
    threshold: Any = None
    order: str | Callable[[Any], Any] = "uniform"
    after_temperature: bool = False
    name: str = "custom"

    def __post_init__(self) -> None:
        if sum(rule is not None for rule in (self.tokens, self.rate, self.groups, self.threshold)) != 1:
            raise InputError(
                "a sampler has one rule for how many to reveal; give one of tokens, rate, groups, threshold"
            )
        if not callable(self.order):
            vars(self)["order"] = choice("order", self.order, ORDERS)
        if self.tokens is None and self.order != "uniform":
            raise InputError("order ranks positions for tokens only; leave it out with rate, groups or threshold")
        for name, read in (("tokens", count), ("rate", share), ("groups", _positions)):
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
        return next((rule for rule in (self.tokens, self.rate, self.groups) if isinstance(rule, tuple)), None)

    def tokens_in(self, round: Round) -> int:
        wanted = count(f"the tokens of round {round.step}", _entry(self.tokens, round))
        return min(wanted, round.masked)

    def rate_in(self, round: Round) -> Fraction:
        return share(f"the rate of round {round.step}", _entry(self.rate, round))

    def group_in(self, round: Round) -> tuple[int, ...]:
        return _positions(f"the group of round {round.step}", _entry(self.groups, round))

    def rank(self, position: Position) -> Any:
        """What the user's own `order` makes of a position."""
        rank = self.order(position) if callable(self.order) else None
        if rank is None or rank != rank:
            raise InputError(f"order returned {quoted(rank)} in round {position.round.step}; return a number")
        return rank


@dataclass(frozen=True, kw_only=True)
class EntropyBounded(Sampler):
    """Reveal as many positions as `orders.entropy_bounded` allows, until done."""

    gamma: Fraction
    order: str = "entropy"

    def __post_init__(self) -> None:
        """Only `published` makes one, and it checks `gamma`."""

    @property
    def until_done(self) -> bool:
        return True


def share(name: str, value: Any) -> Fraction:
    number = rational(name, value)
    if not 0 <= number <= 1:
        raise InputError(f"{name} is {readable(number)}; give a number from 0 to 1")
    return number


def _positions(name: str, value: Any) -> tuple[int, ...]:
    if isinstance(value, str) or not isinstance(value, Iterable):
        raise InputError(f"{name} is {quoted(value)}; give a list of positions, numbered from 0")
    return tuple(count(f"a position in {name}", item) for item in value)


def _entry(rule: Any, round: Round) -> Any:
    return rule(round) if callable(rule) else rule[round.step - 1]
