"""Tables of run times, and a plain scorer that shares nothing with the library's."""

import itertools
import math

import numpy as np

import callfront as cf


def task_of(times, cutoff, **more):
    times = np.array(times, dtype=float)
    names = [f"s{at}" for at in range(times.shape[1])]
    cost = dict(zip(names, np.minimum(times, cutoff).T, strict=True))
    return cf.Task(accept=times <= cutoff, cost=cost, responses=names, cutoff=cutoff, **more)


def two_kinds(rows=80, seed=0, **timing):
    """Each solver needs most of the cutoff on its own kind of instance, which only the feature `kind` tells."""
    random = np.random.default_rng(seed)
    kind = np.arange(rows) % 2
    times = np.where(kind[:, None] == [0, 1], random.uniform(55, 70, (rows, 2)), np.inf)
    sources = {"kind": kind + random.uniform(0, 0.5, rows), "noise": random.random(rows)}
    return task_of(times, 100, sources=sources, timing=timing)


def par10(times, schedule, cutoff):
    """`times` maps each solver to its time. The solver None is time spent on features."""
    now = 0
    for solver, seconds in schedule:
        if solver is not None and times[solver] <= seconds and now + times[solver] <= cutoff + 1e-9:
            return now + times[solver]
        now += seconds
    return 10 * cutoff


def least_par10(times, weights, cutoff):
    """By trying every order of the solvers, with every slice that ends at a run time."""
    lengths = [{0, *(time for time in column if time <= cutoff)} for column in np.transpose(times).tolist()]
    best = math.inf
    for slices in itertools.product(*lengths):
        if sum(slices) <= cutoff:
            for order in itertools.permutations(enumerate(slices)):
                best = min(best, sum(w * par10(row, order, cutoff) for w, row in zip(weights, times, strict=True)))
    return best / sum(weights)
