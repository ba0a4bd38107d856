"""Cut a sampler's run into stages, and estimate their size.

A *stage* is a set of positions that is filled completely before the next one starts: a block, or the positions of one
round if the order is fixed.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise
from math import comb
from operator import mul
from typing import Any

from gmpy2 import mpq

from callfront.core.errors import InputError, quoted
from callfront.core.numbers import count
from callfront.schedules.orders import BY_INDEX
from callfront.schedules.published import named_sampler
from callfront.schedules.sampler import Position, Round, Sampler, Unavailable

WIDEST = 62  # The masked positions of a stage of several rounds are the bits of one integer.
MOST_ROUNDS = 2**20
_AT_ONCE = Sampler(rate=[1])


@dataclass(frozen=True, slots=True)
class IndexedPosition(Position):
    index: int  # In the whole sequence, from 0.


@dataclass(frozen=True)
class Stage:
    positions: tuple[int, ...]  # Ascending.
    sampler: Sampler = _AT_ONCE
    rounds: int = 1

    def round(self, step: int, masked: int) -> Round:
        return Round(step, self.rounds, len(self.positions), masked, self.positions[0])

    def counts(self, first: int = 1, masked: int | None = None) -> list[int] | None:
        """The tokens of each round from `first` until none are `masked`, if they are the same in every run."""
        masked, counts = len(self.positions) if masked is None else masked, list[int]()
        if self.rounds > first and self.sampler.tokens is None:
            return None
        try:
            while masked:
                step = first + len(counts)
                counts.append(masked if step == self.rounds else self.sampler.tokens_in(self.round(step, masked)))
                masked -= counts[-1]
        except Unavailable:
            return None
        return counts

    def rounds_left(self, step: int, masked: int) -> Any:
        """The mean number of rounds after this one that a valid run still takes, if no draw can change it."""
        if isinstance(rates := self.sampler.rate, tuple):
            staying = accumulate((1 - mpq(rate) for rate in rates[step - 1 : -1]), mul)
            return sum(1 - (1 - chance) ** masked for chance in staying)
        return None if (counts := self.counts(step, masked)) is None else len(counts) - 1


@dataclass(frozen=True)
class Plan:
    """A sampler as it runs on sequences of one length."""

    name: str
    stages: tuple[Stage, ...]  # One with no positions is a round in which a fixed order reveals nothing.
    until_done: bool
    named: bool  # A published rule looks at nothing but the heads of its own block.

    @property
    def groups(self) -> tuple[tuple[int, ...], ...] | None:
        """The positions of each round, if the order is fixed."""
        fixed = all(stage.rounds == 1 for stage in self.stages)
        return tuple(stage.positions for stage in self.stages) if fixed else None

    @property
    def counts(self) -> tuple[int, ...] | None:
        counts: list[int] = []
        for stage in self.stages:
            if (more := stage.counts()) is None:
                return None
            counts += more or [0]
        return tuple(counts)


def read_rounds(rounds: Any) -> int:
    if rounds is None:
        raise InputError("the number of rounds is missing; give rounds= (--rounds)")
    return count("rounds", rounds, 1, MOST_ROUNDS)


def plan_of(given: Any, length: int, rounds: int | None, block: int | None) -> Plan:
    """How a named sampler, or the user's own, runs in `rounds` rounds over all the blocks."""
    sampler = named_sampler(given, 2) if isinstance(given, str) else given
    if not isinstance(sampler, Sampler):
        raise InputError(f"sampler is {quoted(given)}; give a name such as llada, or a Sampler(tokens=...)")
    if sampler.groups is not None and block is not None:
        raise InputError("groups already say which positions each round reveals; leave block out")
    if (listed := None if isinstance(given, str) else sampler.listed) is not None:
        if rounds not in (None, len(listed)):
            raise InputError(f"the sampler lists {len(listed)} rounds but rounds is {rounds}; give one entry per round")
        rounds = len(listed)
    blocks = [
        tuple(range(start, min(length, start + (block or length)))) for start in range(0, length, block or length)
    ]
    shares = [len(one) for one in blocks] if sampler.until_done else _shares(read_rounds(rounds), len(blocks))
    named = {share: named_sampler(given, share) for share in set(shares)} if isinstance(given, str) else {}
    stages: list[Stage] = []
    first = 0
    for positions, share in zip(blocks, shares, strict=True):
        own = named.get(share) or _sliced(sampler, slice(first, first + share), positions)
        stage = Stage(positions, own, share)
        stages += [stage] if (groups := _fixed_groups(stage)) is None else map(Stage, groups)
        first += share
    return Plan(sampler.name, tuple(stages), sampler.until_done, isinstance(given, str))


def _shares(rounds: int, blocks: int) -> list[int]:
    if rounds < blocks:
        raise InputError(f"rounds is {rounds}, the total for {blocks:,} blocks; give more rounds, or longer blocks")
    return [rounds // blocks + (at < rounds % blocks) for at in range(blocks)]


def _sliced(sampler: Sampler, rounds: slice, block: tuple[int, ...]) -> Sampler:
    """The sampler for one block. A list must fill the block in just that block's rounds."""
    if sampler.listed is None:
        return sampler
    entries, where = sampler.listed[rounds], f"rounds {rounds.start + 1} to {rounds.stop}"
    if sampler.tokens is not None:
        if sum(entries) != len(block):
            raise InputError(f"the tokens of {where} sum to {sum(entries)}; make them sum to {len(block)}")
        return replace(sampler, tokens=entries)
    if sampler.rate is not None:
        if entries[-1] != 1:
            raise InputError(f"the rate of round {rounds.stop} is not 1; make it 1, since that round reveals the rest")
        return replace(sampler, rate=entries)
    if sorted(position for group in entries for position in group) != list(block):
        raise InputError(f"the groups do not hold each position from 0 to {block[-1]} just once; correct them")
    return sampler


def _fixed_groups(stage: Stage) -> list[tuple[int, ...]] | None:
    """The positions of each round, if no draw and no chance can change them."""
    masked, groups = list(stage.positions), list[tuple[int, ...]]()
    if isinstance(order := stage.sampler.order, str) and order in BY_INDEX:
        if (counts := stage.counts()) is None:
            return None
        ranking, cuts = [masked[at] for at in BY_INDEX[order](len(masked))], [0, *accumulate(counts)]
        return [tuple(sorted(ranking[start:end])) for start, end in pairwise(cuts)]
    try:
        while masked:
            round = stage.round(len(groups) + 1, len(masked))
            if (group := masked if round.step == stage.rounds else _group(stage.sampler, round, masked)) is None:
                return None
            groups.append(tuple(sorted(group)))
            masked = sorted(set(masked).difference(group))
    except Unavailable:
        return None
    return groups


def _group(sampler: Sampler, round: Round, masked: list[int]) -> Sequence[int] | None:
    if sampler.groups is not None:
        return checked_group(sampler, round, masked)
    if not callable(sampler.order):
        return None
    tokens, ranks = sampler.tokens_in(round), {at: sampler.rank(IndexedPosition(round, at)) for at in masked}
    ranked = sorted(masked, key=ranks.__getitem__, reverse=True)
    tied = 0 < tokens < len(masked) and ranks[ranked[tokens - 1]] == ranks[ranked[tokens]]
    return None if tied else ranked[:tokens]


def checked_group(sampler: Sampler, round: Round, masked: Sequence[int]) -> list[int]:
    if stray := (group := set(sampler.group_in(round))).difference(masked):
        raise InputError(f"the group of round {round.step} has position {min(stray)}; give masked positions only")
    return sorted(group)


def size_of(stage: Stage) -> tuple[int, int] | None:
    """For each row, the moves of a stage and the most sets of positions that a round reaches, where every set of the
    right size is reached. That holds for a random order. None for the others, whose rankings rule sets out."""
    width, counts = len(stage.positions), stage.counts()
    if stage.rounds == 1:
        return width, 1
    if isinstance(rates := stage.sampler.rate, tuple) and all(0 < rate < 1 for rate in rates[:-1]):
        return 2 * 2**width + (stage.rounds - 2) * 3**width, 2**width
    if counts is None or stage.sampler.order != "uniform":
        return None
    moves, sets, masked = 0, 1, width
    for tokens in counts:
        moves += comb(width, masked) * comb(masked, tokens)
        masked -= tokens
        sets = max(sets, comb(width, masked))
    return moves, sets
