"""Where the paper's value should lie if its draws and ours come from one distribution.

Both values are random, so an interval for our own mean would be too narrow: these are 95% prediction intervals.
"""

import numpy as np
from numpy.typing import ArrayLike

from callfront.paper.rows import Interval, Row, seeded

TAIL = 0.025
_RESAMPLES = 10_000


def count_interval(hits: int, trials: int, their_trials: int) -> Interval:
    """For the hits in `their_trials` further trials: the beta-binomial prediction under Jeffreys' prior.

    >>> count_interval(24, 24, 24)
    (21.0, 24.0)
    """
    from scipy.special import betaln, gammaln

    counts, a, b = np.arange(their_trials + 1), hits + 0.5, trials - hits + 0.5
    rest = their_trials - counts
    chances = np.exp(
        betaln(counts + a, rest + b)
        - betaln(a, b)
        - gammaln(counts + 1)
        - gammaln(rest + 1)
        + gammaln(their_trials + 1)
    )
    low, high = np.searchsorted(np.cumsum(chances), [TAIL, 1 - TAIL])
    return float(low), float(high)


def mean_interval(values: ArrayLike, their_size: int) -> Interval:
    """For the mean of `their_size` further values: resample ours, then draw theirs from that resample."""
    ours, rng = np.asarray(values, float), np.random.default_rng(0)
    shares = rng.dirichlet(np.ones(len(ours)), _RESAMPLES)
    means = rng.multinomial(their_size, shares) @ ours / their_size
    low, high = np.quantile(means, [TAIL, 1 - TAIL])
    return float(low), float(high)


def seeded_count(what: str, theirs: int, their_trials: int, outcomes: ArrayLike, *, note: str = "") -> Row:
    """Their count of successes beside ours, scaled to their number of trials. `outcomes` has a truth value a trial."""
    hits = np.asarray(outcomes, bool)
    interval = count_interval(int(hits.sum()), len(hits), their_trials)
    return seeded(what, str(theirs), float(hits.mean() * their_trials), interval, note=note)


def seeded_mean(what: str, theirs: str, their_size: int, values: ArrayLike, *, note: str = "") -> Row:
    """Their mean of `their_size` independent values beside the mean of ours."""
    return seeded(what, theirs, float(np.asarray(values, float).mean()), mean_interval(values, their_size), note=note)
