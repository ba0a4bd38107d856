"""Fit a portfolio's parts to a table of run times: the fixed schedule, the presolve and the forest."""

import math
from collections.abc import Callable, Collection
from typing import Any

import numpy as np

from callfront.policies.portfolio import PortfolioPolicy, filling, rounded
from callfront.policies.slices import FOR_ALL_INSTANCES, Slices, split_time, with_harder_copies
from callfront.selection.forest import fit_forest
from callfront.selection.portfolio.scores import timing_of
from callfront.tables.columns import Flags, Floats
from callfront.tables.task import Task

_PRESOLVE_SHARE, _PRESOLVE_SLICES = 0.05, 3  # The most that a presolve may have, of the cutoff and of slices.
_PRESOLVE_RATE = 3  # A slice must solve, for each share of the cutoff that it takes, this share of the instances left.
# Run times are noisy. A tree that is grown on this share of the instances averages over several in each leaf.
_SAMPLE, _FEWEST_SAMPLED = 0.4, 20
_ROWS_FOR_A_LEAF = 3000  # A leaf holds one more instance for each so many, which keeps the stored forest small.


def solvable(task: Task) -> Flags:
    """The instances from which there is something to learn. No schedule matters to the others."""
    return np.isfinite(timing_of(task).run_times).any(axis=(1, 2)) & (task.weights > 0)


def fixed_policy(task: Task, slices: Slices) -> PortfolioPolicy:
    """The policy that runs these slices, in seconds. The last takes the rest of the cutoff."""
    cutoff, solvers = timing_of(task).cutoff, tuple(task.responses)
    fixed = filling(((solvers[at], seconds) for at, seconds in slices), cutoff)
    return PortfolioPolicy(cutoff=cutoff, solvers=solvers, fixed=fixed)


def estimated_slices(task: Task) -> Slices:
    """One schedule, in seconds, that should also do well on new instances."""
    cutoff, rows = timing_of(task).cutoff, solvable(task)
    if not rows.any():
        return [(0, cutoff)]
    times, weights = with_harder_copies(timing_of(task).run_times[rows] / cutoff, task.weights[rows])
    in_reach = times.min(axis=2) <= 1
    slices = split_time(times[in_reach], weights[in_reach], 1, FOR_ALL_INSTANCES)
    return [(at, rounded(share * cutoff)) for at, share in slices]


def forest_policy(
    task: Task, names: Collection[Any], trees: int, seed: int, should_stop: Callable[[], bool]
) -> PortfolioPolicy:
    """The policy that reads the features with these `names`. It is a fixed one if they tell no instances apart."""
    timing, rows, solvers = timing_of(task), np.flatnonzero(solvable(task)), tuple(task.responses)
    if not len(rows):
        return fixed_policy(task, estimated_slices(task))
    forest = fit_forest(
        [source.take(rows) for source in task.sources if source.name in names],
        targets(task)[rows],
        weights=task.weights[rows],
        trees=trees,
        least_leaf=1 + len(rows) // _ROWS_FOR_A_LEAF,
        tries=math.ceil(4 * math.sqrt(len(names))),
        sample=max(_SAMPLE, _FEWEST_SAMPLED / len(rows)),
        seed=seed,
        should_stop=should_stop,
    ).forest
    if not forest.sources:
        return fixed_policy(task, estimated_slices(task))
    return PortfolioPolicy(
        cutoff=timing.cutoff,
        solvers=solvers,
        presolve=tuple(
            (solvers[at], seconds)
            for at, seconds in _presolve(timing.run_times[rows], task.weights[rows], timing.cutoff)
        ),
        forest=forest,
        run_times=timing.run_times[rows],
        weights=task.weights[rows],
    )


def targets(task: Task) -> Floats:
    """What the forest predicts of each solver: 1 for a failure, and up to 0.8 for a slow success.

    Part of the instance's mean is taken off, since which solver is best matters more than how hard the instance is.
    """
    shares = timing_of(task).run_times / timing_of(task).cutoff
    losses = np.where(np.isfinite(shares), 0.8 * shares**0.3, 1).mean(axis=1)
    return losses - 0.4 * losses.mean(axis=1, keepdims=True)


def _presolve(times: Floats, weights: Floats, cutoff: float) -> Slices:
    """Short slices, greedily by instances solved a second, while that repays the delay to the others."""
    times, weights = times.reshape(-1, times.shape[2]), np.repeat(weights, times.shape[1])
    lengths = np.array([rounded(share * cutoff) for share in np.geomspace(2e-4, _PRESOLVE_SHARE, 10)])
    least = max(3 * weights.mean(), 0.02 * weights.sum())
    slices: Slices = []
    while len(slices) < _PRESOLVE_SLICES:
        fits = lengths + sum(seconds for _, seconds in slices) <= _PRESOLVE_SHARE * cutoff
        solved = np.array([weights @ (times <= 0.8 * length) for length in lengths])
        rates = np.where(fits[:, None] & (solved >= least), solved * cutoff / lengths[:, None], 0)
        if rates.max() <= _PRESOLVE_RATE * weights.sum():
            break
        length, solver = np.unravel_index(rates.argmax(), rates.shape)
        if slices and slices[-1][0] == solver:  # One longer slice does all that the two would, and sooner.
            slices.pop()
        slices.append((int(solver), float(lengths[length])))
        weights = weights * (times[:, solver] > lengths[length])
    return slices
