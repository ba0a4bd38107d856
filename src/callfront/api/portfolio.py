"""The verb `portfolio`."""

import copy
import math
from dataclasses import replace
from typing import Any

import numpy as np

from callfront.core.errors import InputError, quoted
from callfront.core.memory import require
from callfront.core.numbers import count
from callfront.core.spelling import match_names
from callfront.core.wrong_type import wrong_type
from callfront.policies.portfolio import PortfolioPolicy
from callfront.search.driver import Driver
from callfront.search.threads import matrix_threads
from callfront.selection.portfolio.exact import ticks_of
from callfront.selection.portfolio.results import Portfolio, PortfolioScores, figures_of
from callfront.selection.portfolio.scores import Stopped, finishes, timing_of
from callfront.selection.portfolio.solving import Question, solve_portfolio
from callfront.tables.columns import converted, number
from callfront.tables.held_out import Units
from callfront.tables.sources import Noisy
from callfront.tables.task import Task
from callfront.tables.timing import FeatureStep, Timing, read_cutoff, read_timing


def portfolio(
    runs: Task,
    cutoff: float | str | None = None,
    features: bool = True,
    *,
    folds: int | None = None,
    seed: int = 0,
    feature_time: float | str | None = None,
    thorough: bool = False,
    time_limit: float | None = None,
    threads: int | None = None,
    certificate: bool = False,
) -> Portfolio:
    """Share one cutoff among solvers: a short presolve, then features, then a schedule for the instance.

    `runs` is an ASlib scenario, or a task whose costs are run times, with its `cutoff` in seconds. A forest weighs the
    known instances by their likeness to a new one, and the time is divided for a low PAR10 under those weights. Inner
    folds decide which features repay their time. For a table, `feature_time` is that time: a number of seconds, or the
    name of the source that holds it for each instance.

    With `features=False` the policy is one fixed schedule. A search of about two seconds, or with `thorough` of any
    length, looks for the one of least PAR10 on the table that runs each solver at most once. If it does not finish,
    the schedule is an estimate, with bounds. Either can have a `certificate`.

    `par10`, `solved` and `gap_closed` are held out: on the scenario's own folds, or else on `folds` (10 by default).
    Each fold repeats the whole fit, so `folds=0` is much quicker. The work is done on one thread.

    >>> runs = Task(accept={"a": [1, 0], "b": [0, 1]}, cost={"a": [20, 100], "b": [100, 70]})
    >>> best = portfolio(runs, cutoff=100, features=False, folds=0)
    >>> best.policy.schedule(), best.status, best.upper, best.single_best
    ((('a', 20.0), ('b', 80.0)), 'optimal', 55.0, 510.0)
    """
    for name, flag in (("features", features), ("thorough", thorough), ("certificate", certificate)):
        if not isinstance(flag, bool | np.bool_):
            raise InputError(f"{name} is {quoted(flag)}; give true or false")
    task = timed(runs, cutoff, feature_time)
    if folds is not None and count("folds", folds) == 1:
        raise InputError("folds is 1; give 2 or more, or 0 for no held-out figures")
    Units(task).check(folds or 0)
    if certificate and features and task.sources:
        raise InputError("only a fixed schedule has a certificate; add --no-features (features=False in Python)")
    if certificate and ticks_of(task) is None:
        raise InputError("a certificate needs weights in small whole proportions; round them, or leave them out")
    require(100 * timing_of(task).run_times.size, "the table of run times", "give fewer instances or solvers")
    question = Question(bool(features), folds, count("seed", seed), bool(thorough), bool(certificate))
    with Driver(time_limit, threads) as driver, matrix_threads(1):
        result = solve_portfolio(task, question, driver)
        if feature_time is not None and result.features:
            result = replace(result, policy=replace(result.policy, feature_time=str(feature_time)))
        return driver.deliver(result)


def audit_portfolio(runs: Any, policy: PortfolioPolicy, driver: Driver) -> PortfolioScores:
    """The policy's figures on these runs, under its own cutoff and feature time. They are None if time runs out."""
    task = timed(runs, policy.cutoff, policy.feature_time)
    try:
        with matrix_threads(1):
            return PortfolioScores(**figures_of(task, finishes(policy, task, driver.should_stop)))
    except Stopped:
        return PortfolioScores(**figures_of(task, None), stopped=driver.stopped)


def timed(runs: Any, cutoff: Any, feature_time: Any = None) -> Task:
    """`runs` with its timing under this cutoff. Costs that sources share are steps, unless the task has its own."""
    if not isinstance(runs, Task):
        raise wrong_type("portfolio", runs, "a Task")
    if runs.noisy_verifier or runs.answers is not None:
        raise InputError("portfolio needs each solver's run times and exact outcomes; give a table of those")
    if (limit := runs.cutoff if cutoff is None else read_cutoff(cutoff)) is None or limit == math.inf:
        raise InputError("portfolio needs the time limit for one instance; give --cutoff SECONDS (cutoff= in Python)")
    passes = runs.accept if runs.passes is None else runs.passes
    timing = runs.timing.under(limit) if runs.timing else read_timing(limit, None, passes, runs.trials, runs.cost)
    assert timing is not None
    task = copy.copy(runs)
    steps = timing.feature_steps or {
        name: FeatureStep(tuple(entry["sources"]), (), np.full(len(task), entry["cost"]))
        for name, entry in runs.shared_costs.items()
    }
    task.timing = (
        replace(timing, feature_steps=steps) if feature_time is None else _one_step(task, timing, feature_time)
    )
    return task


def _one_step(task: Task, timing: Timing, feature_time: Any) -> Timing:
    """The timing in which all features take `feature_time`. A source of that name is taken out of the task."""
    sources = {source.name: source for source in task.sources if not isinstance(source, Noisy)}
    if isinstance(feature_time, str) and (named := match_names([feature_time], sources)):
        column = sources[named[feature_time]]
        seconds = np.nan_to_num(
            converted(np.array(column.to_json(), dtype=object), lambda cell: number(cell or 0)), nan=-1
        )
        task.sources = tuple(source for source in task.sources if source is not column)
    else:
        given = number(str(feature_time))
        seconds = np.full(len(task), -1 if given is None else given)
    if seconds.min() < 0:
        raise InputError(
            f"feature_time is {quoted(feature_time)}; give seconds, 0 or more, or a source that holds them"
        )
    step = FeatureStep(tuple(str(source.name) for source in task.sources), (), seconds)
    return replace(timing, feature_steps={"features": step})
