"""Search for the hidden nuisance of the examples: the columns that, with the targets, explain the labels best.

A fit grows a dimension at a time, from the label column that explains the most others. Its errors are then
decoded in turn by example and by source, which removes the noise of the columns that it grew from.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import count

import numpy as np

from callfront.banks.learning.examples import Examples
from callfront.banks.learning.likelihood import Likelihood
from callfront.banks.learning.nearest import Nearest, Received, radius_at, row_errors, unique_radius
from callfront.banks.learning.span import BITS, Span, span_of
from callfront.core.fields import Array
from callfront.linear.algebra import beyond, pack
from callfront.search.driver import Driver

_PROGRESS = "fitting a bank"
_PATTERNS = 12  # Error patterns kept for each source.
_CANDIDATES, _POLISHED = 32, 3  # Label columns tried as the next dimension, and the best of them that are improved.
# Rounds without a better fit that end the search; fewer if every source's errors are already unambiguous.
_PATIENCE, _PATIENCE_IF_CLEAR = 24, 2
_WORTH_THREADS = 2**16  # Labels at which decoding one fit takes about a millisecond.
_WORK_AFTER_STOP = 5e8  # Operations on limbs, about a quarter of a second.
_FEWEST_AFTER_STOP = 8  # Decodings that it takes to turn the best fit into an estimate.


@dataclass(frozen=True, eq=False)
class Fit:
    """A guess at the value of each nuisance bit in each example."""

    hidden: Array  # Nuisance × examples, reduced modulo the targets.
    seed: int  # Of its decoding.
    score: float  # Comparable among fits of one nuisance.

    @property
    def nuisance(self) -> int:
        return len(self.hidden)


@dataclass
class _Scoring:
    """New fits as slices for the driver, each a hidden code with its seed."""

    waiting: Iterator[tuple[Array, int]]
    advance: Callable[[tuple[Array, int]], Fit]
    fits: list[Fit] = field(default_factory=list)
    any_order = True

    def split(self) -> tuple[Array, int] | None:
        return next(self.waiting, None)

    def merge(self, found: Fit) -> None:
        self.fits.append(found)

    def progress(self) -> str:
        return _PROGRESS


class NuisanceSearch:
    def __init__(self, examples: Examples, rate: float, driver: Driver) -> None:
        self.examples, self._driver = examples, driver
        self.best: dict[int, Fit] = {}  # By nuisance.
        self.fits: dict[bytes, Fit] = {}
        self._targets, self._labels, self._margins = examples.targets.T, examples.labels, examples.margins
        self._columns = Received(self._labels.T, self._margins.T, _PATTERNS)
        # While a fit is small or noisy many sources look unrelated or flaky, and must not count against it.
        self._guide = Likelihood(examples, np.array([rate]), 0.2, 0.2)
        # A search is `large` if even summing up its best fit would overrun a stop. It then ends by `ReductionStopped`.
        self.decodings_after_stop = int(_WORK_AFTER_STOP / _decoding_work(examples))
        self.large = self.decodings_after_stop < _FEWEST_AFTER_STOP
        self._extended: dict[Fit, Fit] = {}
        self._draws = np.random.default_rng(0)
        # Thousands of fits are scored and few are looked at again, so only those keep their error patterns.
        self.nearest = lru_cache(16)(lambda fit: self._decode(fit.hidden, fit.seed))

    def fit(self, columns: Array) -> Fit:
        """The fit whose code is spanned by the targets and `columns`."""
        hidden = beyond(self._targets, columns, BITS)[0]
        return self.fits.get(_key(hidden)) or self._keep(self._scored((hidden, len(self.fits))))

    def stop(self) -> bool:
        return self._driver.should_stop(lambda: _PROGRESS)

    def cleaned(self, fit: Fit, places: Array | int = 0) -> Array:
        """The labels without the errors that `fit` finds in them."""
        return self._labels ^ self._columns.errors(self.nearest(fit), places).T

    def span(self, fit: Fit, places: Array | int = 0) -> Span:
        return span_of(Examples(self.examples.targets, self.cleaned(fit, places), 1, None))

    def patterns_like(self, fit: Fit, model: Fit) -> Array:
        """The error patterns of `fit`, with the nuisance of each example moved to where `model` has it.

        Fits that differ only in the nuisance that they give some examples are one bank, and then their patterns agree.
        """
        differences = self.cleaned(fit) ^ self.cleaned(model)
        moves = differences ^ row_errors(differences, np.ones_like(differences), self.span(model))
        return self.nearest(fit).patterns ^ pack(moves.T, BITS).T[:, None]

    def extend(self, fit: Fit) -> Fit:
        """The best fit found with one more dimension; `fit` itself if it leaves no error."""
        if fit not in self._extended:
            weights = self.nearest(fit).weights[:, 0]
            worst = np.argsort(-weights, kind="stable")[: min(2 * _CANDIDATES, np.count_nonzero(weights))]
            sources = self._draws.permutation(worst)[:_CANDIDATES]
            larger = self._fit_each([np.vstack((fit.hidden, self._labels[:, j])) for j in sources])
            leaders = sorted(dict.fromkeys(larger), key=lambda other: -other.score)[:_POLISHED]
            self._extended[fit] = max(map(self._polish, leaders), key=lambda other: other.score, default=fit)
        return self._extended[fit]

    def refine(self, favourite: Callable[[], int]) -> None:
        """Take dimensions away from the best fit of the `favourite` nuisance, and grow them back, while that helps."""
        idle = 0
        while idle < _PATIENCE and not self.stop():
            nuisance = favourite()
            leader = fit = self.best[nuisance]
            radius = unique_radius(len(self.examples), len(self._targets) + nuisance)
            if idle >= _PATIENCE_IF_CLEAR and self.nearest(fit).weights[:, 0].max() <= radius:
                return
            if idle % 4 == 0:
                fit = self.extend(fit)
            for _ in range(min(fit.nuisance, 1 + idle % 3)):
                fit = self._shrink(fit, rarest=idle % 2 == 0)
            fit = self._polish(fit)
            for _ in range(nuisance - fit.nuisance):
                fit = self.extend(fit)
            idle = idle + 1 if self.best[favourite()] is leader else 0

    def _fit_each(self, choices: list[Array]) -> list[Fit]:
        """`fit` for each, until the search must stop. The seeds, and so the fits, are the same on any threads."""
        if self._labels.size < _WORTH_THREADS:
            return [self.fit(columns) for columns in choices if not self.stop()]
        codes: dict[bytes, Array] = {}
        for hidden in (beyond(self._targets, columns, BITS)[0] for columns in choices if not self.stop()):
            codes.setdefault(_key(hidden), hidden)
        new = [hidden for key, hidden in codes.items() if key not in self.fits]
        scoring = _Scoring(zip(new, count(len(self.fits))), self._scored)
        self._driver.run(scoring)
        for fit in sorted(scoring.fits, key=lambda fit: fit.seed):
            self._keep(fit)
        return [self.fits[key] for key in codes if key in self.fits]

    def _scored(self, seeded: tuple[Array, int]) -> Fit:
        rank = len(self._targets) + len(seeded[0])
        return Fit(*seeded, self._guide.of_sources(self._decode(*seeded).weights, rank).sum())

    def _keep(self, fit: Fit) -> Fit:
        self.fits[_key(fit.hidden)] = fit
        if fit.score > self.best.setdefault(fit.nuisance, fit).score:
            self.best[fit.nuisance] = fit
        return fit

    def _decode(self, hidden: Array, seed: int) -> Nearest:
        code = np.concatenate((self._targets, hidden))
        return self._columns.decode(code, len(self._targets), seed, self.stop if self.large else None)

    def nearly_has_constant(self, fit: Fit) -> bool:
        """Whether the all-ones column is nearer to the fit's code than all but one random column in 32 would be."""
        ones, code = np.ones((1, len(self.examples)), np.uint8), np.concatenate((self._targets, fit.hidden))
        distance = int(Received(ones, ones, 1).decode(code, 0, 0).weights[0, 0])
        return distance <= radius_at(len(self.examples), len(code), 5)

    def _shrink(self, fit: Fit, rarest: bool) -> Fit:
        """Drop a direction of the nuisance: a random one, or one that few sources carry."""
        code = self.span(fit).nuisance_code
        mixes = self._draws.integers(2, size=(256 if rarest else 4, len(code)))
        words = BITS.product(np.concatenate((mixes, np.eye(len(code)))), code)
        words = words[words.any(axis=1)]
        if not len(words):
            return self.fit(fit.hidden[:0])
        return self.fit(self.cleaned(fit).T[words[words.sum(axis=1).argmin() if rarest else 0] == 0])

    def _polish(self, fit: Fit) -> Fit:
        """Decode by example and then by source, for as long as that raises the score."""
        while not self.stop():
            related = self._guide.related(self.nearest(fit).weights, len(self._targets) + fit.nuisance)
            errors = row_errors(self._labels ^ self.cleaned(fit), self._margins * related, self.span(fit))
            other = self.fit((self._labels ^ errors).T)
            if other.nuisance != fit.nuisance or other.score <= fit.score:
                break
            fit = other
        return fit


def _decoding_work(examples: Examples) -> int:
    """Roughly the operations in decoding all sources against one fit, and in weighing the result at every rate."""
    (m, k), sources = examples.targets.shape, examples.ones.shape[1]
    rank = k + 16
    return 7 * max(rank, 400) * (sources + rank) * (m // 64 + 2) + 30_000 * sources


def _key(hidden: Array) -> bytes:
    return b"".join(sorted(row.tobytes() for row in hidden))
