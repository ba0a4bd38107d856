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
NO_NOISE = 1e-300  # Zero, with a logarithm.
_EVENNESS = 1.0  # The Dirichlet parameter of each nuisance pattern.
_MOST_SHARED = 24  # With more nuisance than this, sources hardly share a pattern.


class Kinds(NamedTuple):
    """Log-likelihoods of each source's labels, with the prior of the kind. The first axis is the common rate."""

    common: Array  # Rates × sources × error patterns.
    flaky: Array  # Sources × error patterns.
    unrelated: Array  # Rates × sources.


class Likelihood:
    def __init__(self, examples: Examples, rates: Array, flaky: float, unrelated: float) -> None:
        m, repeats, dissent = len(examples), examples.repeats, examples.dissent
        self.measurements = n = m * repeats
        self.dissent = dissent.sum(axis=0, dtype=np.int64)
        flips, wrong, right = np.arange(n + 1), np.log(rates)[:, None], np.log1p(-rates)[:, None]
        factorials = np.concatenate(([0], np.log(flips[1:]).cumsum()))
        any_rate = LOG_2 + factorials + factorials[::-1] - factorials[-1] - math.log(n + 1)
        # Past half of the measurements a pattern is no explanation, and one more entry stands for none found.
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
    top = np.maximum(logs.max(axis=axis, keepdims=True), -1e300)
    return np.log(np.exp(logs - top).sum(axis=axis) + 1e-300) + top.squeeze(axis)


def log_subspaces(length: int, dimension: int) -> float:
    """The logarithm of the number of subspaces of GF(2)^length with that dimension."""
    near_one = sum(math.log((1 - 2.0 ** (i - length)) / (1 - 2.0 ** (i - dimension))) for i in range(dimension))
    return dimension * (length - dimension) * LOG_2 + near_one


def sharing(shares: Array, cosets: Array, nuisance: int) -> tuple[float, Array]:
    """Allow for sources that favour some nuisance patterns, as those of real banks do.

    With even odds the patterns are uniform or have Dirichlet weights. `shares` are the chances of each source's error
    patterns under the first. Return the logarithm of the factor on the likelihood, by a variational bound, and the
    factor on each share.
    """
    if nuisance > _MOST_SHARED:
        return 0.0, np.ones(shares.shape)
    classes = np.unique(cosets, return_inverse=True)[1].reshape(cosets.shape)
    alike, room, tilted = classes[:, :, None] == classes[:, None], _EVENNESS * 2.0**nuisance, shares
    for _ in range(3):
        others = np.bincount(classes.ravel(), tilted.ravel())[classes] - (alike * tilted[:, None]).sum(axis=2)
        lift = (_EVENNESS + others) * 2.0**nuisance / (room + tilted.sum() - tilted.sum(axis=1, keepdims=True))
        norms = 1 + (shares * (lift - 1)).sum(axis=1, keepdims=True)
        tilted = shares * lift / norms
    counts, related = np.bincount(classes.ravel(), tilted.ravel()), tilted.sum()
    urn = sum(math.lgamma(_EVENNESS + count) - math.lgamma(_EVENNESS) for count in counts.tolist())
    urn += math.lgamma(room) - math.lgamma(room + related) + related * nuisance * LOG_2
    odds = urn + np.log(norms).sum() - (tilted * np.log(lift)).sum()
    either = float(np.logaddexp(0, odds))
    return either - LOG_2, 1 + math.exp(odds - either) * (lift / norms - 1)
