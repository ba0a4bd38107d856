"""Fit a portfolio to the whole table, and then to each fold's others for its held-out figures."""

import math
from dataclasses import dataclass
from fractions import Fraction
from functools import partial

import numpy as np

from callfront.core.documents import certificate_of
from callfront.core.results import Json
from callfront.policies.portfolio import PortfolioPolicy
from callfront.policies.slices import Slices
from callfront.search.driver import Driver
from callfront.selection.folds import Split, splits
from callfront.selection.portfolio.choice import worthwhile_features
from callfront.selection.portfolio.exact import USUAL_WORK, Searched, Ticks, search, ticks_of
from callfront.selection.portfolio.fitting import estimated_slices, fixed_policy, forest_policy, solvable
from callfront.selection.portfolio.results import Example, Portfolio, figures_of
from callfront.selection.portfolio.scores import Stopped, finishes, par10, timing_of
from callfront.tables.columns import Floats
from callfront.tables.task import Task

_USUAL_FOLDS, _EXAMPLES = 10, 8
_FEWEST_TREES, _MOST_TREES = 100, 300
_LEAVES = 150_000  # The instances × trees to aim for, so that a small table gets more trees.


@dataclass(frozen=True)
class Question:
    features: bool
    folds: int | None  # None for the task's own, or else the usual number.
    seed: int
    thorough: bool
    certificate: bool


@dataclass(frozen=True)
class _Fitted:
    policy: PortfolioPolicy
    table: Ticks | None = None  # These are set if the optimal fixed schedule was searched for.
    searched: Searched | None = None
    slices: Slices | None = None  # The policy's, in ticks.


def solve_portfolio(task: Task, question: Question, driver: Driver) -> Portfolio:
    work = math.inf if question.thorough else USUAL_WORK
    fitted = _fit(task, question, work, driver)
    policy, proved = fitted.policy, fitted.searched is not None and fitted.searched.proved
    folds = _folds(task, question)
    # Where the search failed on the whole table, the policy is the estimated schedule, and so that is what is scored.
    finish = _held_out(task, question, folds, work if proved else 0, driver)
    figures, notes = figures_of(task, finish), []
    if policy.forest is None and question.features and task.sources and not driver.stopped:
        notes.append("on inner folds the features did not repay their time, so the policy reads none")
    bounds: Json = {"lower": None, "upper": None}
    if fitted.table is not None and fitted.searched is not None and fitted.slices is not None:
        totals = {"lower": fitted.searched.lower, "upper": fitted.table.total(fitted.slices)}
        means = {name: fitted.table.mean(total) for name, total in totals.items()}
        bounds = {name: float(mean) for name, mean in means.items()}
        if question.certificate:
            bounds["certificate"] = _certificate(fitted.table, fitted.searched, fitted.slices, means)
    elif policy.forest is None:
        bounds["lower"] = figures["virtual_best"]
        bounds["upper"] = float(task.prior @ par10(finishes(policy, task), policy.cutoff))
        notes.append("the weights are not in small whole proportions, so no optimal schedule was searched for")
    return Portfolio(
        status="optimal" if proved else "bounded",
        stopped=driver.stopped if not proved or (folds and finish is None) else None,
        policy=policy,
        presolve=policy.presolve,
        schedule=policy.fixed or None,
        features=policy.sources,
        feature_steps=tuple(timing_of(task).steps_for(policy.sources)),
        examples=_examples(policy, task),
        folds=0 if finish is None else len(folds),
        notes=tuple(notes),
        **bounds,
        **figures,
    )


def _fit(task: Task, question: Question, work: float, driver: Driver) -> _Fitted:
    try:
        names = worthwhile_features(task, question.seed, driver.should_stop) if question.features else []
    except Stopped:
        names = []
    trees = min(max(_LEAVES // len(task), _FEWEST_TREES), _MOST_TREES)
    if names and (policy := forest_policy(task, names, trees, question.seed, driver.should_stop)).forest is not None:
        return _Fitted(policy)
    policy = fixed_policy(task, estimated_slices(task))
    if not work or (table := ticks_of(task)) is None:
        return _Fitted(policy)
    scale, place = table.per_second, {solver: at for at, solver in enumerate(policy.solvers)}
    known = _filled([(place[solver], max(1, int(Fraction(str(s)) * scale))) for solver, s in policy.fixed], table)
    searched = search(table, known, work, driver.should_stop)
    # A schedule that is only better on the table, and not the best, is no reason to give up the estimate.
    slices = _filled(searched.best, table) if searched.proved else known
    return _Fitted(fixed_policy(task, [(at, table.seconds(ticks)) for at, ticks in slices]), table, searched, slices)


def _filled(slices: Slices, table: Ticks) -> Slices:
    """The last slice takes the rest of the cutoff."""
    return [*slices[:-1], (slices[-1][0], table.cutoff - sum(ticks for _, ticks in slices[:-1]))]


def _folds(task: Task, question: Question) -> list[Split]:
    """The task's own folds, unless another number is asked for or they would divide its groups."""
    own, rows = timing_of(task).folds, np.flatnonzero(task.weights)
    if own is not None and task.group is None:
        labels = np.unique(own[rows])
        if len(labels) > 1 and question.folds in (None, len(labels)):
            return [Split(rows[own[rows] != label], rows[own[rows] == label]) for label in labels]
    return [] if question.folds == 0 else splits(task, question.folds or _USUAL_FOLDS, question.seed)


def _held_out(task: Task, question: Question, folds: list[Split], work: float, driver: Driver) -> Floats | None:
    """When each instance is solved by the policy of its fold. None without folds, or if they were cut short."""
    if not folds:
        return None
    finish = np.full(timing_of(task).run_times.shape[:2], np.inf)
    try:
        for done, (train, test) in enumerate(folds):
            if driver.should_stop(partial(_progress, done, len(folds))):
                return None
            policy = _fit(task.subset(train), question, work, driver).policy
            if driver.stopped:
                return None
            finish[test] = finishes(policy, task.subset(test), driver.should_stop)
    except Stopped:
        return None
    return finish


def _progress(done: int, folds: int) -> str:
    return f"{done} of {folds} folds done"


def _examples(policy: PortfolioPolicy, task: Task) -> tuple[Example, ...]:
    """The schedules of a few instances, spread over the harder half of those that some solver solves."""
    if policy.forest is None:
        return ()
    timing, rows = timing_of(task), np.flatnonzero(solvable(task))
    by_hardness = np.argsort(timing.run_times[rows].min(axis=(1, 2)), kind="stable")
    paid, presolve = timing.feature_seconds(policy.sources)[rows].tolist(), math.fsum(s for _, s in policy.presolve)
    return tuple(
        Example(
            instance=task.worlds[rows[at]],
            feature_seconds=paid[at],
            schedule=policy.schedule_at(policy.forest.logged_leaves[at], presolve + paid[at]),
        )
        for at in by_hardness[np.unique(np.linspace(len(rows) // 2, len(rows) - 1, _EXAMPLES).astype(int))]
    )


def _certificate(table: Ticks, searched: Searched, slices: Slices, means: Json) -> Json:
    claim = {"status": "optimal" if searched.proved else "bounded", "schedule": [(at, int(n)) for at, n in slices]}
    return certificate_of(
        "portfolio", table.to_problem(), claim | means, {"divisions": list(map(list, searched.divisions))}
    )
