"""Where the paper's value should lie if its draws and ours come from one distribution.

Both values are random, so an interval for our own mean would be too narrow: these are 95% prediction intervals.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from callfront.paper.rows import Interval, Row, seeded

Floats = NDArray[np.float64]

TAIL = 0.025
SHARE = (0.0, 1.0)  # The `limits` of a value that is a fraction.
_RERUNS = 4000


def count_interval(hits: int, trials: int, their_trials: int) -> Interval:
    """Predict the hits in `their_trials` further trials, by the beta-binomial law under Jeffreys' prior.

    >>> count_interval(24, 24, 24)
    (21.0, 24.0)
    """
    counts = np.arange(their_trials)
    rest = their_trials - counts
    steps = rest * (counts + hits + 0.5) / ((counts + 1) * (rest - 1 + trials - hits + 0.5))  # P(c + 1) / P(c).
    logs = np.concatenate(([0], np.log(steps).cumsum()))
    below = np.exp(logs - logs.max()).cumsum()
    low, high = np.searchsorted(below / below[-1], [TAIL, 1 - TAIL])
    return float(low), float(high)


def reruns(values: ArrayLike, their_size: int, *, limits: Sequence[float] = (), strata: int = 1) -> Floats:
    """Samples that the paper might have drawn, one in each row, from a Pólya urn filled with ours.

    This is the Bayesian bootstrap's prediction (Rubin, 1981): each value drawn is put back with a copy of itself.
    Each of `limits`, the least and greatest possible value, goes in as half an observation, so that a failure we
    never saw is not taken as impossible. With `strata`, value i is of kind i mod `strata`, each kind has its own urn,
    and the samples cycle through the kinds in the same way.
    """
    rng, rows, ours = np.random.default_rng(0), np.arange(_RERUNS), np.asarray(values, float)
    weight = 2 * strata  # The balls for each observation. A limit has one ball in each of the urns.
    drawn = np.zeros((_RERUNS, their_size))
    for kind in range(strata):
        urn, own = np.concatenate((ours[kind::strata].repeat(weight), limits)), drawn[:, kind::strata]
        for step in range(own.shape[1]):
            ball = rng.integers(len(urn) + weight * step, size=_RERUNS)
            earlier = own[rows, np.maximum(ball - len(urn), 0) // weight]
            own[:, step] = np.where(ball < len(urn), urn.take(ball, mode="clip"), earlier)
    return drawn


def central_interval(statistics: Floats) -> Interval:
    """The central 95% of `statistics`."""
    low, high = np.quantile(statistics, [TAIL, 1 - TAIL], method="inverted_cdf")
    return float(low), float(high)


def mean_interval(values: ArrayLike, their_size: int, *, limits: Sequence[float] = (), strata: int = 1) -> Interval:
    """Predict the mean of `their_size` further values. It is reliable from a few dozen `values`."""
    return central_interval(reruns(values, their_size, limits=limits, strata=strata).mean(axis=1))


def student_interval(centre: float, values: Sequence[float], their_size: int) -> Interval:
    """Predict that mean from a handful of values, taken to be normal. `centre` is their pooled estimate.

    >>> [round(end, 2) for end in student_interval(2, [1, 2, 3], 3)]
    [-1.51, 5.51]
    """
    from scipy.special import stdtrit

    size = len(values)
    half_width = float(stdtrit(size - 1, 1 - TAIL) * np.std(values, ddof=1) * (1 / size + 1 / their_size) ** 0.5)
    return centre - half_width, centre + half_width


def bootstrap_ends(samples: Floats) -> Floats:
    """The two ends of each row's own percentile interval for its mean, which is what the paper prints."""
    size = samples.shape[1]
    weights = np.random.default_rng(0).multinomial(size, [1 / size] * size, 1000) / size
    return np.quantile(samples @ weights.T, [TAIL, 1 - TAIL], axis=1)


def seeded_count(what: str, theirs: int, their_trials: int, outcomes: ArrayLike, *, note: str = "") -> Row:
    """Their count of successes beside ours, scaled to their number of trials. `outcomes` has a truth value a trial."""
    hits = np.asarray(outcomes, bool)
    interval = count_interval(int(hits.sum()), len(hits), their_trials)
    return seeded(what, str(theirs), float(hits.mean() * their_trials), interval, note=note)


def seeded_mean(
    what: str,
    theirs: str,
    their_size: int,
    values: ArrayLike,
    *,
    limits: Sequence[float] = (),
    strata: int = 1,
    note: str = "",
) -> Row:
    """Their mean of `their_size` independent values beside the mean of ours."""
    interval = mean_interval(values, their_size, limits=limits, strata=strata)
    return seeded(what, theirs, float(np.asarray(values, float).mean()), interval, note=note)


def seeded_ends(
    what: str, theirs: Sequence[str], their_size: int, values: ArrayLike, *, limits: Sequence[float] = ()
) -> list[Row]:
    """The ends of their bootstrap interval, each beside what that procedure gives on as many of our values."""
    ends = bootstrap_ends(reruns(values, their_size, limits=limits)[:1000])
    return [
        seeded(f"{what}, {side} end", printed, float(np.median(ours)), central_interval(ours))
        for side, printed, ours in zip(("lower", "upper"), theirs, ends, strict=True)
    ]
