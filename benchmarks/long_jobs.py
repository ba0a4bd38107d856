"""Random problems whose searches last as long as their sizes say."""

import numpy as np

import callfront as cf


def matrix(rows, columns, seed=0):
    return np.random.default_rng(seed).integers(2, size=(rows, columns))


def bank(target, nuisance, sources):
    return cf.Bank(np.eye(target, target + nuisance, dtype=int), matrix(sources, target + nuisance))


def task(rows, sources, overlapping=0, seed=0):
    """Three unique answers, or so many responses of which each row accepts a few."""
    rng = np.random.default_rng(seed)
    replies = {f"s{index}": column for index, column in enumerate(rng.integers(2, size=(sources, rows)))}
    if overlapping:
        return cf.Task(accept=rng.random((rows, overlapping)) < 0.15, sources=replies)
    return cf.Task(answers=rng.integers(3, size=rows), sources=replies)
