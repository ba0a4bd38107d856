"""Measure each source's errors against a fitted bank, and split them into persistent and independent ones.

A label that is measured r times has one *persistent* error, which all its measurements share, as a judge's at
temperature 0 do. Each measurement then has an *independent* error on top. Only those average out when a call is
repeated.
"""

from collections.abc import Callable

import numpy as np

from callfront.banks.learning.examples import Examples
from callfront.banks.learning.likelihood import NO_NOISE, log_sum
from callfront.banks.learning.nearest import row_errors
from callfront.banks.learning.span import BITS, Span
from callfront.core.fields import Array

_RATES = np.concatenate(([NO_NOISE], np.geomspace(1e-4, 0.5, 127)))
_LOG_PRIOR = np.log([0.5] + [0.5 / (len(_RATES) - 1)] * (len(_RATES) - 1))
_OWN_SHARES = np.array([0.01, 0.5])  # Either few sources have a rate of their own, or many do.


def count_errors(examples: Examples, span: Span, stop: Callable[[], bool]) -> Array:
    """[j, w]: the examples in which w measurements of source j differ from the nearest example in `span`.

    After a stop, only the batches that were reached are counted; the first always is.
    """
    k, sources, outcomes = span.target_width, examples.ones.shape[1], examples.repeats + 1
    counts = np.zeros(sources * outcomes, np.int64)
    for batch in examples.batches():
        margins = batch.margins
        errors = row_errors(batch.labels ^ BITS.product(batch.targets, span.rows[:k, k:]), margins, span)
        wrong = errors * margins + batch.dissent
        counts += np.bincount((wrong + outcomes * np.arange(sources)).ravel(), minlength=len(counts))
        if stop():
            break
    return counts.reshape(sources, outcomes)


def split_rates(counts: Array) -> tuple[Array, Array]:
    """Each source's independent and persistent rates, as posterior means given the `counts` of two or more repeats."""
    wrong = np.arange(counts.shape[1])

    def log_chances(rates: Array) -> Array:
        """[rate, w]: that a given w of the measurements have an independent error, and the others none."""
        return np.outer(np.log(rates), wrong) + np.outer(np.log1p(-rates), wrong[::-1])

    # How often measurements disagree with each other does not depend on the persistent errors.
    on_grid = log_chances(_RATES)
    independent = _pooled(np.logaddexp(on_grid, on_grid[:, ::-1]) @ counts.T)
    # A persistent error turns w wrong measurements into r − w.
    own = log_chances(np.maximum(independent, NO_NOISE))
    by_rate = [(np.logaddexp(np.log1p(-s) + own, np.log(s) + own[:, ::-1]) * counts).sum(axis=1) for s in _RATES]
    return independent, _pooled(np.array(by_rate))


def _pooled(log_likelihoods: Array) -> Array:
    """Each source's posterior mean rate, from its log-likelihoods [rate, source].

    A source has either the rate that is common to the bank or one of its own. So sources that behave alike pool
    their evidence, and one that differs, such as a deterministic judge among sampled ones, stands out.
    """
    weighted = _LOG_PRIOR[:, None] + log_likelihoods
    own = log_sum(weighted, axis=0)
    own_means = _RATES @ np.exp(weighted - own)
    shares = _OWN_SHARES[:, None, None]
    common = np.log1p(-shares) + log_likelihoods  # [share, common rate, source].
    either = np.logaddexp(common, np.log(shares) + own)
    joint = _LOG_PRIOR + either.sum(axis=2)
    is_common = np.exp(common - either)
    means = is_common * _RATES[:, None] + (1 - is_common) * own_means
    return np.clip(np.tensordot(np.exp(joint - log_sum(joint)), means, 2), 0, 0.5)
