"""The likelihood learner: weigh the fits that the search finds, and say how far each source can be trusted."""

import math
from dataclasses import dataclass

import numpy as np

from callfront.banks.learning.examples import Examples
from callfront.banks.learning.likelihood import LOG_2, NO_NOISE, Likelihood, log_subspaces, log_sum, sharing
from callfront.banks.learning.nearest import NONE_FOUND
from callfront.banks.learning.search import Fit, NuisanceSearch
from callfront.banks.learning.span import Span
from callfront.core.fields import Array
from callfront.search.driver import Driver

MOST_NUISANCE = 16  # How far the search goes unless it is told the nuisance.
DECISIVE_BITS = 4  # Labels that are coins favour a bank this much at most one time in 16.
_RATES = np.concatenate(([NO_NOISE], np.geomspace(5e-4, 0.4, 47)))
_ODD_SOURCES = 0.004  # The prior share of flaky sources, and of unrelated ones.
_USUAL_RATE = 0.03
_RIVALS, _NEGLIGIBLE = 48, 1e-6
_BENEFIT_OF_DOUBT = 10 * LOG_2  # Noise is inferred only at odds of a thousand to one.


@dataclass(frozen=True, eq=False)
class Estimate:
    span: Span
    pads: int  # Its dimensions that are one unrelated source each.
    noise: float
    flip_rates: Array
    row_doubts: Array  # The chance that a source's fitted row is wrong.
    bits_over_coins: float
    clean: bool  # Whether the examples are best taken as they are.


def estimate(examples: Examples, noise: float | None, nuisance: int | None, driver: Driver) -> Estimate | None:
    """The likeliest bank. `noise` and `nuisance` are integrated out where they are None.

    There is none if the search must stop while it is still growing its first fit, since that fit would mislead.
    """
    posterior = _Posterior(examples, noise, nuisance, driver)
    return posterior.estimate() if posterior.grow() else None


class _Posterior:
    def __init__(self, examples: Examples, noise: float | None, nuisance: int | None, driver: Driver) -> None:
        self._declared = nuisance
        self._rates = _RATES if noise is None else np.array([noise])
        self._rate_prior = np.full(len(self._rates), -math.log(len(self._rates)))
        if noise is None:
            self._rate_prior = np.log([0.5] + [0.5 / (len(_RATES) - 1)] * (len(_RATES) - 1))
        self._likelihood = Likelihood(examples, self._rates, _ODD_SOURCES, _ODD_SOURCES)
        coins = self._rate_prior + self._likelihood.coins.sum(axis=1)
        self._coins = float(log_sum(coins))
        # Repeated measurements tell the rate without any bank.
        rate = _USUAL_RATE if noise is None and examples.repeats == 1 else self._rates[coins.argmax()]
        self._search = NuisanceSearch(examples, max(rate, 1e-3), driver)
        self._m, self._k = examples.targets.shape
        self._joints: dict[Fit, Array] = {}
        self._lifts: dict[Fit, Array] = {}

    def estimate(self) -> Estimate:
        self._search.refine(self._favourite)
        likelihood, favourite = self._likelihood, self._favourite()
        rivals = []
        for nuisance in filter(self._allowed, range(favourite - 1, favourite + 2)):
            fits = [fit for fit in self._search.fits.values() if fit.nuisance == nuisance]
            rivals += sorted(fits, key=lambda fit: -fit.score)[:_RIVALS]
        joints = np.array([self._joint(fit) for fit in rivals])
        total = float(log_sum(joints))
        chances = np.exp(joints - total)  # Fits × rates.
        winner = rivals[chances.sum(axis=1).argmax()]
        found = self._search.nearest(winner)
        right, rates = np.zeros(found.weights.shape), np.zeros(len(found.weights))
        unrelated = np.ones(len(rates))
        for fit, chance in zip(rivals, chances, strict=True):
            if chance.sum() > _NEGLIGIBLE:
                nearest = self._search.nearest(fit)
                common, flaky = (shares * self._lifts[fit] for shares in self._shares(fit))
                same = (found.patterns[:, :, None] == self._search.patterns_like(fit, winner)[:, None]).all(axis=3)
                right += (same * np.tensordot(chance, common + flaky, 1)[:, None]).sum(axis=2)
                unrelated -= chance @ (common + flaky).sum(axis=2)
                own = (likelihood.flips(nearest.weights) + 1) / (likelihood.measurements + 2)
                rates += chance @ (flaky * own).sum(axis=2) + chance * self._rates @ (1 - flaky.sum(axis=2))
        right[found.weights == NONE_FOUND] = -1
        span, trust = self._search.span(winner, right.argmax(axis=1)), right.max(axis=1)
        room = len(rates) if self._declared is None else self._declared - span.nuisance
        pads = np.argsort(-unrelated, kind="stable")[: min(room, np.count_nonzero(unrelated > 0.5))]
        trust[pads], padded = unrelated[pads], span.with_pads(pads)
        return Estimate(
            padded,
            padded.nuisance - span.nuisance,
            float(chances.sum(axis=0) @ self._rates / chances.sum()),
            np.minimum(rates, 0.5),
            np.clip(1 - trust, 0, 1),
            (total - self._coins) / LOG_2,
            self._clean(winner, total, chances[:, 0].sum()),
        )

    def _clean(self, winner: Fit, total: float, chance_of_no_noise: float) -> bool:
        """Whether to take the labels as they are. Too large a span costs a call, but holds no false relation."""
        likelihood, span = self._likelihood, self._search.fit(self._search.examples.labels.T)
        if self._rates[0] != NO_NOISE or likelihood.dissent.any():
            return False
        bar = max(total - _BENEFIT_OF_DOUBT, self._coins + DECISIVE_BITS * LOG_2)
        if self._allowed(span.nuisance) and self._joint(span)[0] >= bar:
            return True
        # An exact source that shares its nuisance with no other looks unrelated, but never plainly flaky.
        weights = self._search.nearest(winner).weights
        kinds = likelihood.kinds(weights, self._k + winner.nuisance)
        flaky_odds = (kinds.flaky[:, 0] - kinds.unrelated[0])[weights[:, 0] > 0]
        return chance_of_no_noise > 0.5 and not (flaky_odds > _BENEFIT_OF_DOUBT).any()

    def grow(self) -> bool:
        search = self._search
        fit = search.fit(search.examples.labels.T[:0])
        search.fit(search.examples.labels.T)
        for nuisance in filter(
            self._allowed, range(MOST_NUISANCE if self._declared is None else min(self._m, self._declared))
        ):
            favourite = self._favourite()
            convincing = self._evidence(search.best[favourite]) > self._coins + DECISIVE_BITS * LOG_2
            if self._declared is None and convincing and nuisance >= favourite + 3:
                break
            fit = search.extend(fit)
        return not search.stop()

    def _favourite(self) -> int:
        best = self._search.best
        return max(filter(self._allowed, best), key=lambda nuisance: self._evidence(best[nuisance]))

    def _allowed(self, nuisance: int) -> bool:
        """A fit that takes every example or every source as nuisance is the coins themselves."""
        most = max(0, min(self._m - self._k, len(self._likelihood.dissent)) - 1)
        return nuisance <= most and (self._declared is None or nuisance <= self._declared)

    def _evidence(self, fit: Fit) -> float:
        return float(log_sum(self._joint(fit)))

    def _joint(self, fit: Fit) -> Array:
        """The log-probability of this fit, each common rate, and the labels."""
        if fit not in self._joints:
            prior = -log_subspaces(self._m - self._k, fit.nuisance)
            if self._declared is None:
                prior -= math.log(MOST_NUISANCE + 1)
            elif self._declared:  # The sources, or the examples, may show less than is declared.
                prior -= math.log(2 if fit.nuisance == self._declared else 2 * self._declared)
            labels = self._likelihood.of_sources(self._search.nearest(fit).weights, self._k + fit.nuisance).sum(axis=1)
            common, flaky = self._shares(fit)
            likeliest = (self._rate_prior + labels).argmax()
            shared, self._lifts[fit] = sharing(
                (common + flaky)[likeliest], self._search.nearest(fit).cosets, fit.nuisance
            )
            self._joints[fit] = prior + shared + self._rate_prior + labels
        return self._joints[fit]

    def _shares(self, fit: Fit) -> tuple[Array, Array]:
        """At each rate, the chance that a source is common, or flaky, and has each error pattern."""
        weights, rank = self._search.nearest(fit).weights, self._k + fit.nuisance
        kinds, whole = self._likelihood.kinds(weights, rank), self._likelihood.of_sources(weights, rank)[..., None]
        return np.exp(kinds.common - whole), np.exp(kinds.flaky - whole)
