"""Spend spare calls on top of a base, and estimate the success of the plans that result."""

from fractions import Fraction
from typing import NamedTuple

import numpy as np

from callfront.core.fields import Array
from callfront.linear.algebra import reduced
from callfront.linear.bank import Bank
from callfront.linear.decoding import linear_policy
from callfront.linear.learning.bases import Base
from callfront.linear.learning.span import BITS
from callfront.policies.likelihood import MOST_REPEATS, Channel, LikelihoodPolicy, Patterns

_DRAWS, _DECODED = 16384, 512
_MOST_USEFUL_REPEATS = min(31, MOST_REPEATS)
_CHEAP_SOURCES = 512  # Of the sources that could be added, the most reliable are considered.


class Curve(NamedTuple):
    """A plan's success for every number of verifications."""

    policy: LikelihoodPolicy
    masses: Array  # The chance that the target is in the likeliest class, the next, and so on.

    @property
    def class_size(self) -> int:
        return 1 << len(self.policy.basis.free)

    def success(self, verifications: int) -> float:
        whole, part = divmod(verifications + 1, self.class_size)
        return min(
            1.0, float(self.masses[:whole].sum() + self.masses[whole : whole + 1].sum() * (part / self.class_size))
        )

    def verifications(self, success: float) -> int | None:
        """The fewest that reach `success`, if any do."""
        reached = self.masses.cumsum()
        whole = int(np.searchsorted(reached, success - 1e-12))
        if whole == len(reached):
            return None
        share = (success - 1e-12 - (reached[whole] - self.masses[whole])) / self.masses[whole]
        return max(0, whole * self.class_size - int(-Fraction(share) * self.class_size // 1) - 1)


class Spender:
    """The further calls that help a base most, in order, each a repeat or a source that the base determines.

    The chance that the replies favour a wrong word is at most the product of Bhattacharyya factors over the calls at
    which it differs from the right one. Each call is the one that most lowers their sum over the nearby wrong words.
    """

    def __init__(self, bank: Bank, base: Base, tripled: int, flip_rates: Array, row_doubts: Array) -> None:
        """The first further calls make three of each of the `tripled` least reliable sources of the base."""
        self._bank, self._base = bank, base
        echelon, pivots = reduced(np.concatenate((bank.sources[list(base.sources)], bank.sources)).T, BITS)
        size = len(base.sources)
        determined = np.flatnonzero(~echelon[pivots >= size, size:].any(axis=0) & bank.sources.any(axis=1))
        others = determined[~np.isin(determined, base.sources)]
        others = others[np.argsort(flip_rates[others] + row_doubts[others] / 2, kind="stable")[:_CHEAP_SOURCES]]
        self._sources = np.concatenate((np.array(base.sources, np.int64), others))
        self._rates = flip_rates[self._sources], row_doubts[self._sources]
        self._added = sorted(2 * list(range(size - tripled, size)), reverse=True)
        self._repeats = self._repeats_after(len(self._added))
        self._words: Array | None = None
        self._curves: dict[int, Curve] = {}

    def most(self, wanted: int) -> int:
        """How many of `wanted` further calls are of any use."""
        while len(self._added) < wanted and self._add():
            pass
        return min(wanted, len(self._added))

    def curve(self, extra: int) -> Curve:
        if extra not in self._curves:
            policy = likelihood_policy(self._bank, self._sources, Channel(self._repeats_after(extra), *self._rates))
            self._curves[extra] = Curve(policy, class_masses(policy))
        return self._curves[extra]

    def _repeats_after(self, extra: int) -> Array:
        return np.bincount([*range(len(self._base.sources)), *self._added[:extra]], minlength=len(self._sources))

    def _add(self) -> bool:
        if self._words is None:
            self._words, self._factors = self._nearby_words(), self._log_factors()
        sources = np.arange(len(self._sources))
        now, then = self._factors[self._repeats, sources], self._factors[self._repeats + 1, sources]
        risks = np.exp(self._words @ now)
        relief = -np.expm1(then - now) * (risks @ self._words) * (self._repeats < _MOST_USEFUL_REPEATS)
        if relief.max(initial=0) < 1e-7:
            return False
        self._added.append(int(relief.argmax()))
        self._repeats[self._added[-1]] += 1
        return True

    def _nearby_words(self) -> Array:
        """The words over all usable sources that change the target and differ little on the base."""
        if not self._base.sources:
            return np.zeros((0, 0))
        size = len(self._base.sources)
        echelon, pivots = reduced(self._bank.sources[self._sources].T, BITS)
        errors = Patterns.of(np.full(size, 0.3)).errors
        moving = BITS.product(errors, linear_policy(self._bank, self._base.sources, 0).gains).any(axis=1)
        return BITS.product(errors[moving], echelon[np.argsort(pivots)[-size:]]).astype(float)

    def _log_factors(self) -> Array:
        """For 0, 1, ... calls to each source, the logarithm of their Bhattacharyya factor."""
        factors = np.ones((_MOST_USEFUL_REPEATS + 2, len(self._sources)))
        for repeats in range(1, len(factors)):
            chances = Channel(np.full(len(self._sources), repeats), *self._rates).wrong_votes()
            factors[repeats] = (np.sqrt(chances) * np.sqrt(chances[:, ::-1])).sum(axis=1)
        return np.log(factors)


def likelihood_policy(bank: Bank, sources: Array, channel: Channel) -> LikelihoodPolicy:
    """The policy that calls `sources` as often as `channel` says. Its basis is the most reliable one."""
    (called,) = channel.repeats.nonzero()
    order = called[np.argsort(channel.vote_errors()[called], kind="stable")]
    echelon, pivots = reduced(bank.sources[sources[order]].T, BITS)
    rows = np.argsort(pivots)[(pivots < 0).sum() :]
    redundant = np.setdiff1d(np.arange(len(order)), pivots)
    return LikelihoodPolicy(
        linear_policy(bank, sources[order[pivots[rows]]].tolist(), 0),
        tuple(map(bank.name, sources[order[redundant]].tolist())),
        echelon[rows][:, redundant],
        Channel(*(values[order[np.concatenate((pivots[rows], redundant))]] for values in channel)),
    )


def class_masses(policy: LikelihoodPolicy) -> Array:
    """The chance that the target is in the decoder's first class, its second, and so on.

    The code is linear, so the true labels may be taken as zero. Errors are drawn, and drawn more often than they
    occur so that rare ones count; given the replies, the decoder's own posterior is exact. With one call to each of
    independent sources all replies have the same posterior, and nothing is left to chance.
    """
    channel, patterns, size = policy.channel, policy.patterns, len(policy.sums)
    if channel.repeats.sum() == size:
        return patterns.coverage * -np.sort(-policy.posterior(np.zeros((1, size), np.int64))[0])
    chances, sources = channel.wrong_votes(), np.arange(len(channel.repeats))
    draws = np.random.default_rng(0)
    tilt = max(1.0, 1.5 / (1 - chances[:, 0]).sum())
    tilted = chances * np.where(np.arange(chances.shape[1]) > 0, tilt, 1)
    tilted /= tilted.sum(axis=1, keepdims=True)
    count = max(_DECODED, min(_DRAWS, 2**19 // len(sources)))
    wrong = np.column_stack([np.searchsorted(row.cumsum()[:-1], draws.random(count)) for row in tilted])
    wrong = np.minimum(wrong, channel.repeats)
    outvoted = 2 * wrong + draws.integers(2, size=wrong.shape) > channel.repeats
    listed = outvoted[:, :size] @ patterns.costs <= patterns.dearest
    if not listed.any():
        return np.zeros(1)
    wrong, outvoted = wrong[listed], outvoted[listed]
    weights = np.exp(np.log(chances[sources, wrong] / tilted[sources, wrong]).sum(axis=1))
    # Adding a word to the replies only renames the classes, so draws that differ by one are decoded once.
    seen = np.where(policy.encoded(outvoted[:, :size]), channel.repeats - wrong, wrong)
    _, firsts, kinds = np.unique(
        seen @ draws.integers(2**62, size=len(sources)), return_index=True, return_inverse=True
    )
    end = len(seen) if len(firsts) <= _DECODED else np.partition(firsts, _DECODED)[_DECODED]
    shares = np.bincount(kinds[:end], weights[:end], len(firsts))[firsts < end]
    return patterns.coverage * shares @ -np.sort(-policy.posterior(seen[firsts[firsts < end]]), axis=1) / shares.sum()
