"""How likely the labels are, given the code that the true label columns lie in.

Each source has a uniformly random row, so its true column is a uniform word of the code. Most sources flip
their measurements at one *common* rate. A few are *flaky*, with a rate of their own, or *unrelated* to the rest.
"""

import math
from typing import NamedTuple

import numpy as np

from callfront.banks.learning.examples import Examples
from callfront.core.fields import Array

LOG_2 = math.log(2)
NO_NOISE = 1e-300  # A rate of zero, raised just enough to have a logarithm.
_CONCENTRATION = 1.0  # Of the Dirichlet prior on how often sources carry each combination of the nuisance.
_MOST_SHARED = 24  # With more nuisance than this, hardly any two sources carry the same combination.


class Kinds(NamedTuple):
    """Log-likelihoods of each source's labels, with the prior of the kind. The first axis is the common rate."""

    common: Array  # Rates × sources × error patterns.
    flaky: Array  # Sources × error patterns.
    unrelated: Array  # Rates × sources.


class Likelihood:
    """The likelihood at each of the common `rates`. `flaky` and `unrelated` are the prior shares of those kinds.

    The methods take the `weights` of each source's lightest error patterns, and the `rank` of the code.
    """

    def __init__(self, examples: Examples, rates: Array, flaky: float, unrelated: float) -> None:
        m, repeats, dissent = len(examples), examples.repeats, examples.dissent
        self.measurements = n = m * repeats
        self.dissent = dissent.sum(axis=0, dtype=np.int64)
        flips, wrong, right = np.arange(n + 1), np.log(rates)[:, None], np.log1p(-rates)[:, None]
        factorials = np.concatenate(([0], np.log(flips[1:]).cumsum()))
        # The likelihood of so many flips, averaged over a rate that is uniform from 0 to 1/2.
        any_rate = LOG_2 + factorials + factorials[::-1] - factorials[-1] - math.log(n + 1)
        # The tables are indexed by the number of flips. A last entry stands for a pattern that was not found, and a
        # flaky source flips at most half of its measurements.
        self._common = np.pad(flips * wrong + (n - flips) * right, ((0, 0), (0, 1)), constant_values=-np.inf)
        self._common += math.log1p(-flaky - unrelated)
        self._flaky = np.append(np.where(2 * flips <= n, any_rate, -np.inf), -np.inf) + math.log(flaky)
        self._either = np.logaddexp(self._common, self._flaky)
        lost = np.arange(repeats // 2 + 1)
        cell = np.logaddexp(lost * wrong + (repeats - lost) * right, lost * right + (repeats - lost) * wrong) - LOG_2
        self.coins = cell @ np.array([(dissent == votes).sum(axis=0) for votes in lost])
        self._unrelated = self.coins + math.log(unrelated)

    def flips(self, weights: Array) -> Array:
        """The measurements that each error pattern takes to be wrong."""
        return np.minimum(weights + self.dissent[:, None], self.measurements + 1)

    def of_sources(self, weights: Array, rank: int) -> Array:
        """The log-likelihood of each source's labels at each common rate."""
        related = log_sum(self._either[:, self.flips(weights)], axis=2) - rank * LOG_2
        return np.logaddexp(related, self._unrelated)

    def kinds(self, weights: Array, rank: int) -> Kinds:
        flips = self.flips(weights)
        return Kinds(self._common[:, flips] - rank * LOG_2, self._flaky[flips] - rank * LOG_2, self._unrelated)

    def related(self, weights: Array, rank: int) -> Array:
        """Which sources the code explains better than coins do, at the first rate."""
        return self.of_sources(weights, rank)[0] > self._unrelated[0] + LOG_2


def log_sum(logs: Array, axis: int | None = None) -> Array:
    """log Σ exp(logs), which stays finite even where every term is −∞."""
    top = np.maximum(logs.max(axis=axis, keepdims=True), -1e300)
    return np.log(np.exp(logs - top).sum(axis=axis) + 1e-300) + top.squeeze(axis)


def log_subspaces(length: int, dimension: int) -> float:
    """The logarithm of the number of subspaces of GF(2)^length with that dimension."""
    near_one = sum(math.log((1 - 2.0 ** (i - length)) / (1 - 2.0 ** (i - dimension))) for i in range(dimension))
    return dimension * (length - dimension) * LOG_2 + near_one


def sharing(shares: Array, cosets: Array, nuisance: int) -> tuple[float, Array]:
    """Allow for many sources carrying the same combination of the nuisance, as they do in real banks.

    The prior is an even mixture of two: the combinations are uniform, or they have Dirichlet weights. `shares` are
    the chances of each source's error patterns under the uniform prior, and `cosets` name the combination that each
    pattern implies. Return the logarithm of the factor by which the mixture changes the likelihood, from a
    mean-field bound, and the factor by which it changes each share.
    """
    if nuisance > _MOST_SHARED:
        return 0.0, np.ones(shares.shape)
    classes = np.unique(cosets, return_inverse=True)[1].reshape(cosets.shape)
    alike, total_prior, tilted = classes[:, :, None] == classes[:, None], _CONCENTRATION * 2.0**nuisance, shares
    for _ in range(3):
        others = np.bincount(classes.ravel(), tilted.ravel())[classes] - (alike * tilted[:, None]).sum(axis=2)
        factor = (
            (_CONCENTRATION + others) * 2.0**nuisance / (total_prior + tilted.sum() - tilted.sum(axis=1, keepdims=True))
        )
        norms = 1 + (shares * (factor - 1)).sum(axis=1, keepdims=True)
        tilted = shares * factor / norms
    counts, related = np.bincount(classes.ravel(), tilted.ravel()), tilted.sum()
    polya = sum(math.lgamma(_CONCENTRATION + count) - math.lgamma(_CONCENTRATION) for count in counts.tolist())
    polya += math.lgamma(total_prior) - math.lgamma(total_prior + related) + related * nuisance * LOG_2
    odds = polya + np.log(norms).sum() - (tilted * np.log(factor)).sum()
    either = float(np.logaddexp(0, odds))
    return either - LOG_2, 1 + math.exp(odds - either) * (factor / norms - 1)
