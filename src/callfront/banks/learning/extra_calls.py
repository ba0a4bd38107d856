"""Use leftover calls to repeat or cross-check the least reliable sources of a plan."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from callfront.banks.bank import Bank, linear_policy
from callfront.banks.learning.base_sets import BaseSet
from callfront.banks.learning.span import BITS
from callfront.banks.learning.success import Curve
from callfront.core.fields import Array
from callfront.linear.algebra import reduced
from callfront.policies.likelihood import MOST_REPEATS, Channel, LikelihoodPolicy, Patterns

_MOST_USEFUL_REPEATS = min(31, MOST_REPEATS)
_MOST_CANDIDATES = 512  # Of the sources that could be added, only this many of the most reliable are considered.


class ExtraCalls:
    """The further calls that help a base set most, in order. Each is a repeat, or a source that the set determines.

    The chance that the replies favour a wrong word is at most the product of Bhattacharyya factors over the calls at
    which it differs from the right one. Each call is the one that most lowers their sum over the nearby wrong words.
    """

    def __init__(self, bank: Bank, base: BaseSet, tripled: int, flip_rates: Array, row_doubts: Array) -> None:
        """The first further calls make three of each of the `tripled` least reliable sources of the base set."""
        self._bank, self._base = bank, base
        echelon, pivots = reduced(np.concatenate((bank.sources[list(base.sources)], bank.sources)).T, BITS)
        size = len(base.sources)
        determined = np.flatnonzero(~echelon[pivots >= size, size:].any(axis=0) & bank.sources.any(axis=1))
        others = determined[~np.isin(determined, base.sources)]
        others = others[np.argsort(flip_rates[others] + row_doubts[others] / 2, kind="stable")[:_MOST_CANDIDATES]]
        self._sources = np.concatenate((np.array(base.sources, np.int64), others))
        self._rates = flip_rates[self._sources], row_doubts[self._sources]
        # A source with no independent errors would only say the same again.
        self._limits = np.where(self._rates[0] > 0, _MOST_USEFUL_REPEATS, 1)
        self._added = sorted(2 * [i for i in range(size - tripled, size) if self._limits[i] > 1], reverse=True)
        self._repeats = self._repeats_after(len(self._added))
        self._words: Array | None = None
        self._curves: dict[int, Curve] = {}

    def most(self, wanted: int, stop: Callable[[], bool]) -> int:
        """How many of `wanted` further calls are of any use."""
        while len(self._added) < wanted and not stop() and self._add():
            pass
        return min(wanted, len(self._added))

    def curve(self, extra: int) -> Curve:
        if extra not in self._curves:
            policy = likelihood_policy(self._bank, self._sources, Channel(self._repeats_after(extra), *self._rates))
            self._curves[extra] = Curve.of(policy)
        return self._curves[extra]

    def _repeats_after(self, extra: int) -> Array:
        return np.bincount([*range(len(self._base.sources)), *self._added[:extra]], minlength=len(self._sources))

    def _add(self) -> bool:
        """Append the most useful next call; False if none is of use."""
        if self._words is None:
            self._words, self._factors = self._nearby_words(), self._log_factors()
        sources = np.arange(len(self._sources))
        now, then = self._factors[self._repeats, sources], self._factors[self._repeats + 1, sources]
        risks = np.exp(self._words @ now)
        benefit = -np.expm1(then - now) * (risks @ self._words) * (self._repeats < self._limits)
        if benefit.max(initial=0) < 1e-7:
            return False
        self._added.append(int(benefit.argmax()))
        self._repeats[self._added[-1]] += 1
        return True

    def _nearby_words(self) -> Array:
        """The words over all usable sources that change the target and differ little on the base set."""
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
    listed = order[np.concatenate((pivots[rows], redundant))]
    basis = linear_policy(bank, sources[order[pivots[rows]]].tolist(), 0)
    return LikelihoodPolicy(
        replace(basis, offsets=np.zeros_like(basis.offsets)),
        tuple(map(bank.name, sources[order[redundant]].tolist())),
        echelon[rows][:, redundant],
        Channel(*(values[listed] for values in channel)),
        bank.offsets[sources[listed]],
    )
