"""The likelihood learner: weigh the fits that the search finds, and say how far each source can be trusted."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from callfront.core.fields import Array
from callfront.linear.learning.examples import Examples
from callfront.linear.learning.likelihood import LOG_2, NO_NOISE, Likelihood, log_subspaces, log_sum
from callfront.linear.learning.search import Fit, NuisanceSearch
from callfront.linear.learning.span import Span

MOST_NUISANCE = 16  # How far the search goes unless it is told the nuisance.
DECISIVE_BITS = 4  # Labels that are coins favour a bank this much at most one time in 16.
_RATES = np.concatenate(([NO_NOISE], np.geomspace(5e-4, 0.4, 47)))
_ODD_SOURCES = 0.004  # The prior share of flaky sources, and of unrelated ones.
_USUAL_RATE = 0.03
_RIVALS = 48


@dataclass(frozen=True, eq=False)
class Estimate:
    span: Span
    noise: float
    flip_rates: Array
    row_doubts: Array  # The chance that a source's fitted row is wrong.
    bits_over_coins: float
    clean: bool  # Whether the examples are best taken as they are.


def estimate(examples: Examples, noise: float | None, nuisance: int | None, stop: Callable[[], bool]) -> Estimate:
    """The likeliest bank. `noise` and `nuisance` are integrated out where they are None."""
    return _Posterior(examples, noise, nuisance, stop).estimate()


class _Posterior:
    def __init__(self, examples: Examples, noise: float | None, nuisance: int | None, stop: Callable[[], bool]):
        self._declared, self._stop = nuisance, stop
        self._rates = _RATES if noise is None else np.array([noise])
        self._rate_prior = np.full(len(self._rates), -math.log(len(self._rates)))
        if noise is None:
            self._rate_prior = np.log([0.5] + [0.5 / (len(_RATES) - 1)] * (len(_RATES) - 1))
        self._likelihood = Likelihood(examples, self._rates, _ODD_SOURCES, _ODD_SOURCES)
        coins = self._rate_prior + self._likelihood.coins.sum(axis=1)
        self._coins = float(log_sum(coins))
        # Repeated measurements tell the rate without any bank.
        rate = _USUAL_RATE if noise is None and examples.repeats == 1 else self._rates[coins.argmax()]
        self._search = NuisanceSearch(examples, max(rate, 1e-3), stop)
        self._m, self._k = examples.targets.shape
        self._joints: dict[Fit, Array] = {}

    def estimate(self) -> Estimate:
        self._explore()
        likelihood, favourite = self._likelihood, self._favourite()
        rivals = []
        for nuisance in (favourite,) if self._declared is not None else range(favourite - 1, favourite + 2):
            fits = [fit for fit in self._search.fits.values() if fit.nuisance == nuisance]
            rivals += sorted(fits, key=lambda fit: -fit.score)[:_RIVALS]
        joints = np.array([self._joint(fit) for fit in rivals])
        total = float(log_sum(joints))
        chances = np.exp(joints - total)  # Fits × rates.
        winner = rivals[chances.sum(axis=1).argmax()]
        right, rates = np.zeros((2, len(likelihood.dissent)))
        for fit, chance in zip(rivals, chances, strict=True):
            if chance.sum() > 1e-6:
                common, flaky = self._shares(fit)
                same = fit.nearest.digests == winner.nearest.digests[:, :1]
                right += chance @ ((common + flaky) * same).sum(axis=2)
                own = (likelihood.flips(fit.nearest.weights) + 1) / (likelihood.measurements + 2)
                rates += chance @ (flaky * own).sum(axis=2) + chance * self._rates @ (1 - flaky.sum(axis=2))
        kinds = likelihood.kinds(winner.nearest.weights, self._k + winner.nuisance)
        # An exact source that shares its nuisance with no other looks unrelated, but never plainly flaky.
        flaky_odds = (kinds.flaky[:, 0] - kinds.unrelated[0])[likelihood.flips(winner.nearest.weights)[:, 0] > 0]
        noiseless = self._rates[0] == NO_NOISE and chances[:, 0].sum() > 0.5 and not likelihood.dissent.any()
        return Estimate(
            self._search.span(winner),
            float(chances.sum(axis=0) @ self._rates / chances.sum()),
            np.minimum(rates, 0.5),
            np.clip(1 - right, 0, 1),
            (total - self._coins) / LOG_2,
            noiseless and not (flaky_odds > 2 * DECISIVE_BITS * LOG_2).any(),
        )

    def _explore(self) -> None:
        search = self._search
        fit = search.fit(search.examples.labels.T[:0])
        search.fit(search.examples.labels.T)
        for nuisance in range(MOST_NUISANCE if self._declared is None else self._declared):
            favourite = self._favourite()
            convincing = self._evidence(search.best[favourite]) > self._coins + DECISIVE_BITS * LOG_2
            if self._stop() or (self._declared is None and convincing and nuisance >= favourite + 3):
                break
            fit = search.extend(fit)
        search.refine(self._favourite)

    def _favourite(self) -> int:
        best = self._search.best
        if self._declared is not None:
            return max(nuisance for nuisance in best if nuisance <= self._declared)
        # A fit that takes every example or every source as nuisance is the coins themselves.
        full = max(1, min(self._m - self._k, len(self._likelihood.dissent)))
        return max((nuisance for nuisance in best if nuisance < full), key=lambda h: self._evidence(best[h]))

    def _evidence(self, fit: Fit) -> float:
        return float(log_sum(self._joint(fit)))

    def _joint(self, fit: Fit) -> Array:
        """The log-probability of this fit, each common rate, and the labels."""
        if fit not in self._joints:
            prior = -log_subspaces(self._m - self._k, fit.nuisance)
            prior -= math.log(MOST_NUISANCE + 1) if self._declared is None else 0
            labels = self._likelihood.of_sources(fit.nearest.weights, self._k + fit.nuisance).sum(axis=1)
            self._joints[fit] = prior + self._rate_prior + labels
        return self._joints[fit]

    def _shares(self, fit: Fit) -> tuple[Array, Array]:
        """At each rate, the chance that a source is common, or flaky, and has each error pattern."""
        weights, rank = fit.nearest.weights, self._k + fit.nuisance
        kinds, whole = self._likelihood.kinds(weights, rank), self._likelihood.of_sources(weights, rank)[..., None]
        return np.exp(kinds.common - whole), np.exp(kinds.flaky - whole)
