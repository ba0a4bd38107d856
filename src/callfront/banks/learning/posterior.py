"""The likelihood learner: weigh the fits that the search finds, and say how far each source can be trusted."""

import math
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from callfront.banks.learning.examples import Examples
from callfront.banks.learning.likelihood import LOG_2, NO_NOISE, Likelihood, log_subspaces, log_sum, sharing
from callfront.banks.learning.nearest import NONE_FOUND
from callfront.banks.learning.search import Fit, NuisanceSearch
from callfront.banks.learning.span import Span
from callfront.core import memory
from callfront.core.fields import Array
from callfront.linear.elimination import ReductionStopped
from callfront.search.driver import Driver

MOST_NUISANCE = 16  # How far the search goes unless it is told the nuisance.
DECISIVE_BITS = 4  # Labels that are coins favour a bank this much at most one time in 16.
_RATES = np.concatenate(([NO_NOISE], np.geomspace(5e-4, 0.4, 47)))
_ODD_SOURCES = 0.004  # The prior share of flaky sources, and of unrelated ones.
_USUAL_RATE = 0.03  # It guides the search where nothing else tells the rate.
_AVERAGED = 48  # The best fits of each nuisance, over which the posterior is averaged.
_NEGLIGIBLE = 1e-6  # A fit with less posterior mass is left out of that average.
_UNEXPLAINED = 0.25  # A source with this flip rate is hardly better explained than a coin.
_DECODINGS_A_FIT = 6  # The cost of adding one fit to the average.
_LOG_ODDS_FOR_NOISE = 10 * LOG_2  # Noise is inferred only at odds of a thousand to one.


@dataclass(frozen=True, eq=False)
class Estimate:
    span: Span
    unrelated: int  # The sources that are fair coins. Each has a dimension of the span to itself.
    repeats: int  # The measurements of a label that were taken as independent; the rates are those of one.
    noise: float
    flip_rates: Array
    row_doubts: Array  # The chance that a source's fitted row is wrong.
    bits_over_coins: float
    clean: bool  # Whether the examples are best taken as exact.
    suggests_offsets: bool  # Whether a fit with offsets is worth a search of its own.


def estimate(examples: Examples, noise: float | None, nuisance: int | None, driver: Driver) -> Estimate | None:
    """The likeliest bank. `noise` and `nuisance` are integrated out where they are None.

    There is none if the search must stop while it is still growing its first fit, since that fit would mislead.
    """
    m, sources = examples.ones.shape
    # The tables of likelihoods by rate and number of flips, the arrays by rate and error pattern, and the bit arrays.
    size = 40 * len(_RATES) * m * examples.repeats + 60_000 * sources + 24 * m * (sources + examples.targets.shape[1])
    memory.require(size, "the likelihood learner", "give fewer sources, target bits or measurements, or set noise to 0")
    posterior, found = _Posterior(examples, noise, nuisance, driver), None
    with suppress(ReductionStopped):
        if posterior.grow():
            if posterior.search.large:  # There would be no time for this after a stop.
                found = posterior.estimate()
            posterior.search.refine(posterior.favourite)
            found = posterior.estimate()
    return found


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
        self.search = NuisanceSearch(examples, max(rate, 1e-3), driver)
        self._m, self._k = examples.targets.shape
        self._joints: dict[Fit, Array] = {}
        self._factors: dict[Fit, Array] = {}  # By which `sharing` changes the chance of each error pattern.

    def estimate(self) -> Estimate:
        """The likeliest fit so far, with each source's row and rate averaged over the other good fits."""
        search, likelihood, favourite = self.search, self._likelihood, self.favourite()
        fits = []
        for nuisance in filter(self._allowed, (favourite, favourite - 1, favourite + 1)):
            alike = [fit for fit in search.fits.values() if fit.nuisance == nuisance]
            fits += sorted(alike, key=lambda fit: -fit.score)[:_AVERAGED]
        joints = np.array([self._joint(fits[index]) for index in self._in_time(range(len(fits)))])
        total = float(log_sum(joints))
        chances = np.exp(joints - total)  # Fits × rates.
        masses = chances.sum(axis=1)
        order = np.argsort(-masses, kind="stable")
        winner = fits[order[0]]
        found = search.nearest(winner)
        # For each source: the chance that each of the winner's error patterns is the true one, its flip rate, and
        # the chance that it is related to the others at all.
        right, rates, related = np.zeros(found.weights.shape), *np.zeros((2, len(found.weights)))
        mass = masses[masses <= _NEGLIGIBLE].sum()  # It ends at 1 unless a stop leaves some fits out.
        for index in self._in_time(order[masses[order] > _NEGLIGIBLE].tolist()):
            fit, chance = fits[index], chances[index]
            common, flaky = (shares * self._factors[fit] for shares in self._shares(fit))
            same = (found.patterns[:, :, None] == search.patterns_like(fit, winner)[:, None]).all(axis=3)
            right += (same * np.tensordot(chance, common + flaky, 1)[:, None]).sum(axis=2)
            related += chance @ (common + flaky).sum(axis=2)
            own = (likelihood.flips(search.nearest(fit).weights) + 1) / (likelihood.measurements + 2)
            rates += chance @ (flaky * own).sum(axis=2) + chance * self._rates @ (1 - flaky.sum(axis=2))
            mass += masses[index]
        right, rates, unrelated = right / mass, rates / mass, 1 - related / mass
        right[found.weights == NONE_FOUND] = -1
        span, trust = search.span(winner, right.argmax(axis=1)), right.max(axis=1)
        room = len(rates) if self._declared is None else self._declared - span.nuisance
        coins = np.argsort(-unrelated, kind="stable")[: min(room, np.count_nonzero(unrelated > 0.5))]
        trust[coins], widened = unrelated[coins], span.with_unrelated(coins)
        return Estimate(
            span=widened,
            unrelated=widened.nuisance - span.nuisance,
            repeats=search.examples.repeats,
            noise=float(chances.sum(axis=0) @ self._rates / chances.sum()),
            flip_rates=np.minimum(rates, 0.5),
            row_doubts=np.clip(1 - trust, 0, 1),
            bits_over_coins=(total - self._coins) / LOG_2,
            clean=self._clean(winner, total, chances[:, 0].sum()),
            # Many inverted sources show as a constant column in the nuisance, and a few as unexplained sources.
            suggests_offsets=bool(unrelated.max() > 0.5 or rates.max() > _UNEXPLAINED)
            or search.nearly_has_constant(winner),
        )

    def _in_time(self, indices: Iterable[int]) -> Iterator[int]:
        """The indices of fits to weigh: all, or after a stop as many more as there is time for, and always one."""
        left = max(1, self.search.decodings_after_stop // _DECODINGS_A_FIT)
        for index in indices:
            if self.search.stop():
                if self.search.large:
                    raise ReductionStopped
                if not left:
                    return
                left -= 1
            yield index

    def _clean(self, winner: Fit, total: float, chance_of_no_noise: float) -> bool:
        """Whether to take the labels as exact. Doubt favours that: too large a span costs only a call."""
        likelihood, span = self._likelihood, self._exact
        if self._rates[0] != NO_NOISE or likelihood.dissent.any():
            return False
        threshold = max(total - _LOG_ODDS_FOR_NOISE, self._coins + DECISIVE_BITS * LOG_2)
        if self._allowed(span.nuisance) and self._joint(span)[0] >= threshold:
            return True
        # An exact source that shares its nuisance with no other looks unrelated, but never plainly flaky.
        weights = self.search.nearest(winner).weights
        kinds = likelihood.kinds(weights, self._k + winner.nuisance)
        flaky_odds = (kinds.flaky[:, 0] - kinds.unrelated[0])[weights[:, 0] > 0]
        return chance_of_no_noise > 0.5 and not (flaky_odds > _LOG_ODDS_FOR_NOISE).any()

    def grow(self) -> bool:
        """Add dimensions of nuisance until three more than the best have not helped; False after a stop."""
        search = self.search
        fit = search.fit(search.examples.labels.T[:0])
        self._exact = search.fit(search.examples.labels.T)
        most = MOST_NUISANCE if self._declared is None else min(self._m, self._declared)
        for nuisance in filter(self._allowed, range(most)):
            if search.stop():
                break
            favourite = self.favourite()
            convincing = self._evidence(search.best[favourite]) > self._coins + DECISIVE_BITS * LOG_2
            if self._declared is None and convincing and nuisance >= favourite + 3:
                break
            fit = search.extend(fit)
        return not search.stop()

    def favourite(self) -> int:
        """The nuisance whose best fit is the likeliest."""
        best = self.search.best
        return max(filter(self._allowed, best), key=lambda nuisance: self._evidence(best[nuisance]))

    def _allowed(self, nuisance: int) -> bool:
        """A fit with a dimension for every example or every source is the same as independent coins."""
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
            labels = self._likelihood.of_sources(self.search.nearest(fit).weights, self._k + fit.nuisance).sum(axis=1)
            common, flaky = self._shares(fit)
            likeliest = (self._rate_prior + labels).argmax()
            shared, self._factors[fit] = sharing(
                (common + flaky)[likeliest], self.search.nearest(fit).cosets, fit.nuisance
            )
            self._joints[fit] = prior + shared + self._rate_prior + labels
        return self._joints[fit]

    def _shares(self, fit: Fit) -> tuple[Array, Array]:
        """At each rate, the chance that a source is common, or flaky, and has each error pattern."""
        weights, rank = self.search.nearest(fit).weights, self._k + fit.nuisance
        kinds, whole = self._likelihood.kinds(weights, rank), self._likelihood.of_sources(weights, rank)[..., None]
        return np.exp(kinds.common - whole), np.exp(kinds.flaky - whole)
