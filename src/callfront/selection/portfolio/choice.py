"""Decide on inner folds whether features, and which of their steps, repay the time that they take."""

from collections.abc import Callable
from typing import Any

import numpy as np

from callfront.selection.folds import splits
from callfront.selection.forest import leaves_of
from callfront.selection.portfolio.fitting import estimated_slices, fixed_policy, forest_policy, solvable, targets
from callfront.selection.portfolio.scores import finishes, par10, timing_of
from callfront.tables.columns import Floats
from callfront.tables.held_out import Units
from callfront.tables.sources import Noisy
from callfront.tables.task import Task

_FOLDS, _TREES, _TREES_FOR_A_TEST = 5, 30, 8
_MOST_ROWS = 2000  # The choice is made on a sample of a larger table.
_MOST_STEPS = 6  # Only so many of the slowest steps are tried without.
_CHEAP = 0.02  # A step is kept without a trial if its time would cost a fixed schedule less than this share of the gap.
_BLUR = np.exp(np.linspace(-0.3, 0.3, 5))  # Inner scores average over these multiples of each time, to be less noisy.


def worthwhile_features(task: Task, seed: int, should_stop: Callable[[], bool]) -> list[Any]:
    """The names of the features to use, which may be none.

    First they must predict which solver is best. Then each step that takes much time is left out, the slowest first,
    if the policy does no worse without it. Last, what is left must do no worse than a fixed schedule.
    """
    names, rows = [s.name for s in task.sources if not isinstance(s, Noisy)], np.flatnonzero(solvable(task))
    if not names or len(task.responses) < 2 or len(rows) < 2:
        return []
    trials = _Trials(
        task.subset(np.sort(np.random.default_rng(seed).permutation(rows)[:_MOST_ROWS])), seed, should_stop
    )
    if not trials.informative(names):
        return []
    timing = timing_of(trials.task)
    steps = sorted(timing.steps_for(names), key=lambda step: -timing.feature_steps[step].seconds.mean())
    if not trials.slow(timing.feature_seconds(names)):
        return names
    score = trials.score(names)
    for step in [step for step in steps if trials.slow(timing.feature_steps[step].seconds)][:_MOST_STEPS]:
        fewer = [name for name in names if step not in timing.steps_for([name])]
        if 0 < len(fewer) < len(names) and (other := trials.score(fewer)) <= score:
            names, score = fewer, other
    return names if score <= trials.score([]) else []


class _Trials:
    """Held-out trials on one set of inner folds. Every instance of the task is solvable."""

    def __init__(self, task: Task, seed: int, should_stop: Callable[[], bool]) -> None:
        self.task, self._seed, self._should_stop = task, seed, should_stop
        self._folds = [(task.subset(train), task.subset(test), test) for train, test in splits(task, _FOLDS, seed)]
        self._fixed = finishes(fixed_policy(task, estimated_slices(task)), task)

    def informative(self, names: list[Any]) -> bool:
        """Whether the forest's predictions of the solvers' differences agree with the truth by more than chance."""
        truth = targets(self.task)
        truth -= truth.mean(axis=1, keepdims=True)
        agreement = np.zeros(len(truth))
        for train, test, rows in self._folds:
            forest = forest_policy(train, names, _TREES_FOR_A_TEST, self._seed, self._should_stop).forest
            if forest is None or self._should_stop():
                continue
            known = np.delete(truth, rows, axis=0)
            mean = train.prior @ known
            guesses = np.array([forest.weights(leaves) for leaves in leaves_of(forest, test.sources, len(test))])
            agreement[rows] = ((guesses @ known - mean) * (truth[rows] - mean)).sum(axis=1)
        return Units(self.task).exceeds(self.task.weights * agreement, np.zeros(len(truth)))

    def slow(self, seconds: Floats) -> bool:
        """Whether starting so much later would lose more than `_CHEAP` of the gap from single to virtual best."""
        timing = timing_of(self.task)
        costs = par10(timing.run_times, timing.cutoff)
        gap = (self.task.prior @ costs).min() - self.task.prior @ costs.min(axis=1)
        late = self._fixed + seconds[:, None]
        loss = par10(np.where(late <= timing.cutoff, late, np.inf), timing.cutoff) - par10(self._fixed, timing.cutoff)
        return bool(self.task.prior @ loss > _CHEAP * gap)

    def score(self, names: list[Any]) -> float:
        """The held-out PAR10 of the policy that reads these features."""
        total, cutoff = 0.0, timing_of(self.task).cutoff
        for train, test, rows in self._folds:
            if names:
                policy = forest_policy(train, names, _TREES, self._seed, self._should_stop)
            else:
                policy = fixed_policy(train, estimated_slices(train))
            times = timing_of(test).run_times
            blurred = np.hstack([np.where(times * _BLUR[-1] <= cutoff, times * factor, times) for factor in _BLUR])
            total += float(self.task.prior[rows] @ par10(finishes(policy, test, self._should_stop, blurred), cutoff))
        return total
