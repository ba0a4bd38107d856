"""Score a portfolio as ASlib does: an instance costs its finishing time, or ten cutoffs if it is not solved (PAR10)."""

import math
from collections.abc import Callable

import numpy as np

from callfront.core.errors import InputError, quoted
from callfront.core.spelling import match_names
from callfront.policies.portfolio import PortfolioPolicy
from callfront.policies.slices import PENALTY, finish_times
from callfront.selection.forest import leaves_of
from callfront.tables.columns import Floats
from callfront.tables.task import Task
from callfront.tables.timing import Timing


class Stopped(Exception):
    """The time limit or Ctrl-C came before a score was complete."""


def timing_of(task: Task) -> Timing:
    assert task.timing is not None
    return task.timing


def finishes(
    policy: PortfolioPolicy, task: Task, should_stop: Callable[[], bool] = lambda: False, times: Floats | None = None
) -> Floats:
    """Instances × repeated runs: when the policy solves each, with its features' time; infinite if it does not.

    `times` stands in for the task's own run times.
    """
    timing, names = timing_of(task), match_names(policy.solvers, task.responses)
    if absent := [solver for solver in policy.solvers if solver not in names]:
        raise InputError(f"the policy has the solver {quoted(absent[0])}, which the table lacks; add its run times")
    column = {solver: list(task.responses).index(name) for solver, name in names.items()}
    times = timing.run_times if times is None else times
    first = [(column[solver], seconds) for solver, seconds in policy.presolve + policy.fixed]
    finish = np.asarray(finish_times(times.reshape(-1, times.shape[2]), first), float).reshape(times.shape[:2])
    if policy.forest is not None:
        spent = math.fsum(seconds for _, seconds in first) + timing.feature_seconds(policy.sources)
        leaves = leaves_of(policy.forest, task.sources, len(task))
        for row in np.flatnonzero((np.isinf(finish) & np.isfinite(times).any(axis=2)).any(axis=1)):
            if should_stop():
                raise Stopped
            slices = [(column[solver], seconds) for solver, seconds in policy.schedule_at(leaves[row], spent[row])]
            finish[row] = np.minimum(finish[row], finish_times(times[row], slices, spent[row]))
    return finish


def par10(finish: Floats, cutoff: float) -> Floats:
    """The PAR10 of each instance, averaged over its repeated runs."""
    return np.minimum(finish, PENALTY * cutoff).mean(axis=1)
