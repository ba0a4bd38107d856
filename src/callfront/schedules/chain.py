"""A sampler's exact distance, by a forward pass over (u, h, m): untouched pairs, half-revealed pairs, mismatches.

A sampler that treats positions alike generates a law that is uniform given the number of mismatches, so the
distance between count laws is the distance between full outputs. A round is taken in three stages, merging
states after each: the partners of revealed bits, then the untouched positions, then the pairs drawn whole.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from functools import cache, lru_cache
from itertools import product
from math import comb, prod
from typing import Any

import numpy as np
from gmpy2 import mpq

from callfront.schedules.masses import ExactMasses, Moves, RoundedMasses
from callfront.schedules.model import Model, binomial_terms
from callfront.schedules.orders import BY_HEAD, Heads, entropy_bounded
from callfront.schedules.ratios import Big, as_fraction
from callfront.schedules.results import SamplerScore
from callfront.schedules.sampler import EntropyBounded, Position, Round, Sampler
from callfront.schedules.stopping import Meter, Stopped

HALF = Fraction(1, 2)


@dataclass(frozen=True, slots=True)
class PairRound(Round):
    untouched: int  # Pairs with both bits masked.
    half: int  # Pairs with one bit masked.
    finished: int
    mismatches: int  # Among the finished pairs.
    head: Fraction  # The oracle's probability that a half-revealed pair ends as a mismatch.


@dataclass(frozen=True, slots=True)
class PairPosition(Position):
    partner: bool  # Whether the other bit of its pair is revealed.
    head: Fraction  # The probability of a mismatch for a partner, else 1/2.
    confidence: Fraction  # The probability of the value just drawn. Ranking by it leaves the class.


def score_sampler(model: Model, sampler: Sampler, allowed: int | None, meter: Meter) -> tuple[SamplerScore, str | None]:
    """The score, and why its distance is missing if it is.

    A rounded pass finds the counts on which the teacher may outweigh the sampler. The exact pass then follows
    only the states that can end in one of them. A sampler that runs until done ignores the `allowed` rounds, and is
    outside their class if it can take more.
    """
    rounds = 2 * model.pairs if allowed is None or sampler.until_done else allowed
    rounded = RoundedMasses((model.pairs, 0, 0), meter)
    chain = _Chain(model, sampler, rounds, rounded)
    tv = expected = stopped = None
    try:
        expected = chain.run()
        needed = [m for m, mass in enumerate(model.teacher) if rounded.may_be_below((0, 0, m), mass)]
        exact = ExactMasses((model.pairs, 0, 0), meter, needed)
        _Chain(model, sampler, rounds, exact).run()
        tv = as_fraction(exact.shortfall({(0, 0, m): model.teacher[m] for m in needed}))
    except Stopped as stop:
        stopped = str(stop)
    fixed_counts = expected is not None and all(len(counts) == 1 and None not in counts for counts in chain.counts)
    if expected is None:  # The run was cut short, so only the rule itself can tell.
        in_class = not (chain.saw_values or callable(sampler.order) or sampler.until_done)
    else:
        in_class = not chain.saw_values and len(chain.counts) <= (allowed or rounds)
    score = SamplerScore(
        sampler=sampler.name,
        tv=tv,
        in_class=in_class,
        tokens_per_step=tuple(min(counts) for counts in chain.counts) if fixed_counts else None,
        expected_rounds=expected,
    )
    return score, stopped


class _Chain:
    def __init__(self, model: Model, sampler: Sampler, rounds: int, masses: RoundedMasses | ExactMasses) -> None:
        self.model, self.sampler, self.rounds, self.masses = model, sampler, rounds, masses
        self.saw_values = sampler.order == "confidence"  # Whether it chose positions by their drawn values.
        self.counts: list[set[Any]] = []  # The tokens of each round so far; None stands for a random number.

    def run(self) -> float:
        """Take every round. Returns the mean number of them that begin with a position masked."""
        expected, masses = 0.0, self.masses
        rates = None if self.sampler.rate is None else self.sampler.listed
        for _ in range(self.rounds):
            waiting = masses.begin_round()
            if waiting is None and self.sampler.until_done:
                break
            expected += waiting or 0.0
            self.counts.append(set())
            if rates is None:
                masses.push(self._partners)
                masses.push(_untouched)
            else:
                self._independent_round(rates)
            masses.push(_whole)
        return expected

    def _independent_round(self, rates: tuple[Fraction, ...]) -> None:
        """The first two stages where rates depend on the round alone.

        Unfinished pairs are then half-revealed independently of everything else, so the state need not say
        which are: all of them count as untouched, and there are n times fewer states.
        """
        n, step = self.model.pairs, len(self.counts)
        rate, masked = mpq(rates[step - 1]), prod(1 - mpq(earlier) for earlier in rates[: step - 1])
        partner, whole = 2 * (1 - masked) * rate / (2 - masked), masked * rate**2 / (2 - masked)
        self.counts[-1].add(2 * n * int(masked * rate) if masked * rate in (0, 1) else None)

        def partners(left: int, _: int, m: int) -> Moves:
            head = self.model.head(n - left, m)
            for a, picked in _binomial(left, partner):
                yield from (((left - a, 0, m + z), picked * chance) for z, chance in _binomial(a, head))

        def wholes(left: int, _: int, m: int) -> Moves:
            return (((left - w, 0, m, w), p) for w, p in _binomial(left, whole / (1 - partner) if whole else whole))

        self.masses.push(partners)
        self.masses.push(wholes)

    def _partners(self, u: int, h: int, m: int) -> Moves:
        """Stage 1. The next state is (u, h, m, untouched positions to reveal, or else the rate at which to)."""
        n, sampler, step = self.model.pairs, self.sampler, len(self.counts)
        head = self.model.head(n - u - h, m)
        round = PairRound(step, self.rounds, 2 * n, 2 * u + h, 0, u, h, n - u - h, m, as_fraction(head))
        if step == self.rounds or not round.masked:
            self.counts[-1].add(round.masked)
            yield from (((u, 0, m + z, 2 * u, None), chance) for z, chance in _binomial(h, head))
        elif sampler.rate is not None:
            rate = mpq(sampler.rate_in(round))
            self.counts[-1].add(round.masked * int(rate) if rate in (0, 1) else None)
            for a, picked in _binomial(h, rate):
                yield from (((u, h - a, m + z, 0, rate), picked * chance) for z, chance in _binomial(a, head))
        else:
            yield from self._ranked(round, head)

    def _ranked(self, round: PairRound, head: Big) -> Moves:
        sampler, (u, h, m) = self.sampler, (round.untouched, round.half, round.mismatches)
        if callable(sampler.order):  # The ranks are those of a mismatch, a match and an untouched position.
            kinds = (True, round.head, round.head), (True, round.head, 1 - round.head), (False, HALF, HALF)
            ranks = [sampler.rank(PairPosition(round, *kind)) for kind in kinds]
        else:
            ranks = _named_ranks(sampler.order, head)
        tokens: int | None = None
        if isinstance(sampler, EntropyBounded):  # A fair bit has the highest entropy, so the partners come first.
            tokens = int(entropy_bounded(np.repeat(_entropies(head), (h, 2 * u))[None], sampler.gamma)[0])
        elif sampler.threshold is None:
            tokens = sampler.tokens_in(round)
        if tokens is not None and (not h or ranks[0] == ranks[1]):
            self.counts[-1].add(tokens)
            for (a, i), picked in _highest((h, 2 * u), ranks[1:], tokens):
                yield from (((u, h - a, m + z, i, None), picked * chance) for z, chance in _binomial(a, head))
            return
        self.saw_values = True
        for drawn, chance in _binomial(h, head):
            sizes = drawn, h - drawn, 2 * u
            if sampler.threshold is not None:
                tokens = max(1, sum(size for size, rank in zip(sizes, ranks, strict=True) if rank >= sampler.threshold))
            self.counts[-1].add(tokens)
            for (z, matches, i), picked in _highest(sizes, ranks, tokens or 0):
                yield (u, h - z - matches, m + z, i, None), chance * picked


def _heads(head: Big) -> Heads:
    """Those of a partner and of an untouched position."""
    return Heads(np.array([head, 1 - head, mpq(1, 2), mpq(1, 2)], object), np.array([0, 2, 4]))


@lru_cache(4096)
def _named_ranks(order: str, head: Big) -> list[Any]:
    return BY_HEAD[order](_heads(head))[:3].tolist()


@lru_cache(4096)
def _entropies(head: Big) -> Any:
    return _heads(head).entropies()


def _untouched(u: int, h: int, m: int, tokens: int, rate: Big) -> Moves:
    """Stage 2. The next state is (u, h, m, pairs whose two bits are revealed together)."""
    for i, chance in [(tokens, 1)] if rate is None else _binomial(2 * u, rate):
        for w, split in _whole_pairs(u, i):
            yield (u - i + w, h + i - 2 * w, m, w), chance * split


def _whole(u: int, h: int, m: int, w: int) -> Moves:
    """Stage 3. Two bits drawn together are independent and fair, so they mismatch with chance 1/2."""
    return (((u, h, m + z), chance) for z, chance in _fair_binomial(w))


@cache
def _whole_pairs(u: int, i: int) -> list[tuple[int, Big]]:
    """The law of the number of pairs that are hit twice by i of 2u positions."""
    counts = range(max(0, i - u), i // 2 + 1)
    return [(w, mpq(comb(u, w) * comb(u - w, i - 2 * w) << (i - 2 * w), comb(2 * u, i))) for w in counts]


@cache
def _fair_binomial(size: int) -> list[tuple[int, Big]]:
    return _binomial(size, mpq(1, 2))


def _binomial(size: int, rate: Big) -> list[tuple[int, Big]]:
    if rate == 1:
        return [(size, mpq(1))]
    terms, whole = binomial_terms(size, rate), rate.denominator**size
    return [(z, mpq(term, whole)) for z, term in enumerate(terms)]


def _highest(sizes: tuple[int, ...], ranks: list[Any], tokens: int) -> Iterator[tuple[list[int], Big]]:
    """The law of how many of each kind are among the `tokens` highest; tied kinds split hypergeometrically."""
    taken, tied = [0] * len(sizes), []
    for rank in sorted(set(ranks), reverse=True):
        tied = [kind for kind, other in enumerate(ranks) if other == rank]
        if tokens <= (pool := sum(sizes[kind] for kind in tied)):
            break
        for kind in tied:
            taken[kind] = sizes[kind]
        tokens -= pool
    for parts in product(*(range(sizes[kind] + 1) for kind in tied[:-1])):
        if 0 <= tokens - sum(parts) <= sizes[tied[-1]]:
            for kind, part in zip(tied, (*parts, tokens - sum(parts)), strict=True):
                taken[kind] = part
            yield taken, mpq(prod(comb(sizes[kind], taken[kind]) for kind in tied), comb(pool, tokens))
