"""The result of `portfolio`, and of `audit` on a portfolio."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from callfront.core.results import Json, Record
from callfront.policies.policy import PolicyResult
from callfront.policies.portfolio import PortfolioPolicy, Schedule
from callfront.selection.portfolio.scores import par10, timing_of
from callfront.tables.columns import Floats
from callfront.tables.held_out import Units
from callfront.tables.task import Task


@dataclass(frozen=True, kw_only=True)
class Solver(Record):
    """One solver with the whole cutoff, on the whole table."""

    solver: Any
    par10: float
    solved: float


@dataclass(frozen=True, kw_only=True)
class Example(Record):
    """What the policy does with one of the table's instances, after the presolve."""

    instance: Any
    feature_seconds: float
    schedule: Schedule


@dataclass(frozen=True, kw_only=True)
class PortfolioScores(Record):
    """A policy's figures on instances that it was not fitted to, beside the table's own. PAR10 is in seconds."""

    par10: float | None
    solved: float | None  # A share of the instances.
    gap_closed: float | None  # From the single best, 0, to the virtual best, 1. None if the two are equal.
    par10_interval: tuple[float, float] | None  # Of 95%, like the next two.
    solved_interval: tuple[float, float] | None
    gap_interval: tuple[float, float] | None  # With the two ends of the gap taken as known.
    single_best: float  # The least PAR10 of any one solver.
    virtual_best: float  # The PAR10 of the quickest solver for each instance, with no time for features.
    solvable: float
    solvers: tuple[Solver, ...] = field(repr=False)  # The best first.
    cutoff: float
    instances: int
    stopped: str | None = None
    _task: Task = field(repr=False, compare=False)
    _finishes: Floats | None = field(repr=False, compare=False)  # Instances × repeated runs.


@dataclass(frozen=True, kw_only=True)
class Portfolio(PortfolioScores, PolicyResult):
    """A policy, with figures from folds in each of which it was fitted anew. They are None without folds.

    Only a fixed schedule can be `optimal`: of least PAR10 on the table, of all that run each solver at most once.
    """

    policy: PortfolioPolicy = field(repr=False)
    presolve: Schedule
    schedule: Schedule | None  # The fixed schedule, if the policy reads no features.
    features: tuple[Any, ...] = field(repr=False)
    feature_steps: tuple[str, ...]  # Those that it pays for.
    lower: float | None  # For a fixed schedule: none has a lower PAR10 on the table,
    upper: float | None  # and this one has that.
    examples: tuple[Example, ...] = field(repr=False)  # From easy to hard; none for a fixed schedule.
    folds: int
    notes: tuple[str, ...] = field(repr=False)


def figures_of(task: Task, finish: Floats | None) -> Json:
    """The fields of `PortfolioScores`, for a policy that solves the task's instances at these times."""
    timing, prior = timing_of(task), task.prior
    costs, solved = par10(timing.run_times, timing.cutoff), prior @ np.isfinite(timing.run_times).mean(axis=1)
    means, best = prior @ costs, timing.run_times.min(axis=2)
    single, virtual = float(means.min()), float(prior @ par10(best, timing.cutoff))
    figures: Json = dict.fromkeys(
        ("par10", "solved", "gap_closed", "par10_interval", "solved_interval", "gap_interval")
    )
    if finish is not None:
        units, own = Units(task), par10(finish, timing.cutoff)
        mean, half = units.mean(task.weights * own)
        figures["par10"], figures["par10_interval"] = mean, (max(0.0, mean - half), mean + half)
        figures["solved"], figures["solved_interval"] = units.share(task.weights * np.isfinite(finish).mean(axis=1))
        if single - virtual > 1e-12 * single:
            gap, half = units.mean(task.weights * (costs[:, means.argmin()] - own) / (single - virtual))
            figures["gap_closed"], figures["gap_interval"] = gap, (gap - half, min(1.0, gap + half))
    solvers = (
        Solver(solver=task.responses[at], par10=float(means[at]), solved=float(solved[at]))
        for at in np.argsort(means, kind="stable").tolist()
    )
    return figures | {
        "single_best": single,
        "virtual_best": virtual,
        "solvable": float(prior @ np.isfinite(best).mean(axis=1)),
        "solvers": tuple(solvers),
        "cutoff": timing.cutoff,
        "instances": len(task),
        "_task": task,
        "_finishes": finish,
    }
