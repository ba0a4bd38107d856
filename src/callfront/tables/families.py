"""Seeded example tasks."""

import numpy as np

from callfront.core.fields import Array
from callfront.core.matrices import refuse_if_large
from callfront.core.numbers import count
from callfront.tables.task import Task

_MOST_TRIALS = 10**6


def zipf(worlds: int = 8) -> Task:
    """Each world is its own answer, and the weight of world i is 1/i."""
    refuse_if_large("the task", count("worlds", worlds, 1), 16)
    return Task(prior=1 / np.arange(1, worlds + 1), answers=_names("answer", worlds))


def portfolio(worlds: int = 60, responses: int = 6, sources: int = 8, seed: int = 0) -> Task:
    """Specialists that pass or fail each problem, and yes/no features that hint at which will pass."""
    features, fit, draws = _problems(worlds, responses, sources, seed)
    accept = draws.random(fit.shape) < _logistic(2 * fit - 1)
    return Task(accept=accept, responses=_names("solver", responses), sources=features)


def evaluation(worlds: int = 200, responses: int = 4, sources: int = 6, trials: int = 8, seed: int = 0) -> Task:
    """Models sampled `trials` times on each problem; each is stronger and costlier than the last."""
    features, fit, draws = _problems(worlds, responses, sources, seed)
    strength = np.linspace(-2, 1, responses)
    passes = draws.binomial(count("trials", trials, 1, _MOST_TRIALS), _logistic(fit + strength))
    names = _names("model", responses)
    cost = dict(zip(names, np.geomspace(1, 1.5 ** min(responses - 1, 20), responses).round(2), strict=True))
    return Task(passes=passes, trials=trials, responses=names, cost=cost, sources=features)


def _problems(
    worlds: int, responses: int, sources: int, seed: int
) -> tuple[dict[str, Array], Array, np.random.Generator]:
    """The features, how well each response suits each world, and the generator for what follows."""
    width = count("responses", responses, 1) + count("sources", sources)
    refuse_if_large("the task", count("worlds", worlds, 1), 8 * width)
    draws = np.random.default_rng(count("seed", seed))
    features = draws.integers(2, size=(worlds, sources))
    # Later features matter less, and part of a problem's difficulty shows in none of them.
    effects = draws.normal(size=(sources, responses)) / np.arange(1, sources + 1)[:, None] ** 0.7
    fit = (2 * features - 1) @ effects + draws.normal(size=(worlds, 1))
    return dict(zip(_names("feature", sources), np.where(features.T, "yes", "no"), strict=True)), fit, draws


def _logistic(values: Array) -> Array:
    return 0.5 + 0.5 * np.tanh(values / 2)


def _names(stem: str, size: int) -> list[str]:
    return [f"{stem}-{index}" for index in range(1, size + 1)]
