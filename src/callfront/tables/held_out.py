"""Cross-validation: figures on rows that a policy was not made from, with confidence intervals.

Rows of one group are held out together, and groups, not rows, count as independent.
"""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from statistics import NormalDist

import numpy as np

from callfront.core.errors import InputError
from callfront.core.memory import require
from callfront.policies.tree import TreePolicy
from callfront.search.driver import Driver
from callfront.tables.columns import Floats, Indices, encoded
from callfront.tables.evaluation.flow import flow_of
from callfront.tables.results import HeldOut
from callfront.tables.task import Task

AUTO = "auto"
_AUTO_FOLDS, _AUTO_UNITS = 5, 30  # The folds that AUTO uses, and the fewest units for which it does.
_QUICK_SECONDS = 2.0  # AUTO adds no folds after a longer search.
_QUICK_WORK = 10**10  # Nor after more multiplications in a cascade's table, which every fold would repeat.


class Units:
    """The independent sampling units: the task's groups, or else its rows, less those without weight.

    Intervals are two-sided, and hold with the chance `level`.
    """

    def __init__(self, task: Task, level: float = 0.95) -> None:
        self._level = level
        self.task, self._rows = task, np.flatnonzero(task.weights)
        self._unit_of = np.arange(len(self._rows))
        if task.group is not None:
            codes = encoded(np.array(task.group, dtype=object))[1][self._rows]
            self._unit_of = np.unique(codes, return_inverse=True)[1]
        self._shares = np.bincount(self._unit_of, task.prior[self._rows])

    def __len__(self) -> int:
        return len(self._shares)

    @property
    def sampled(self) -> bool:
        """Whether the rows look like a sample of cases, and not like a list of all that can happen."""
        task = self.task
        return len(self) >= _AUTO_UNITS and (task.answers is None or 2 * len(task.responses) <= len(task))

    def check(self, folds: int) -> None:
        if folds > len(self):
            units = "rows" if self.task.group is None else "groups"
            raise InputError(f"folds is {folds} but only {len(self)} {units} have weight; give fewer folds")

    def folds(self, count: int) -> Iterator[tuple[Task, Task, Indices]]:
        """For each fold: the task without it, the task on it, and its rows."""
        return ((self.without(rows), self.task.subset(rows), rows) for rows in self.fold_rows(count))

    def fold_rows(self, count: int, seed: int | Sequence[int] = 0) -> list[Indices]:
        """The rows of each fold, rising. The units are shuffled by `seed` and cut into equal parts."""
        fold_of = np.empty(len(self), dtype=np.min_scalar_type(count))
        for fold, units in enumerate(np.array_split(np.random.default_rng(seed).permutation(len(self)), count)):
            fold_of[units] = fold
        folds = fold_of[self._unit_of]
        return np.split(self._rows[np.argsort(folds, kind="stable")], np.cumsum(np.bincount(folds, None, count))[:-1])

    def without(self, rows: Indices) -> Task:
        kept = self.task.weights > 0
        kept[rows] = False
        return self.task.subset(kept)

    def mean(self, masses: Floats) -> tuple[float, float]:
        """The mean and half its interval, from each row's weight times its value."""
        sums = np.bincount(self._unit_of, masses[self._rows])
        mean, count = float(sums.sum()) / self.task.total, len(self)
        spread = float(np.square(sums / self.task.total - mean * self._shares).sum())
        return mean, self._quantile() * math.sqrt(spread * count / max(1, count - 1))

    def share(self, masses: Floats) -> tuple[float, tuple[float, float]]:
        """A success rate and its Wilson interval, at the effective sample size that gives the same variance."""
        mean, half = self.mean(masses)
        mean, quantile = min(mean, 1.0), self._quantile()
        variance = mean * (1 - mean)
        # Where the variance is zero it says nothing of the sample size, so Kish's effective size is used.
        width = half**2 / variance if min(half, variance) > 1e-9 else quantile**2 * float(np.square(self._shares).sum())
        middle, reach = mean + width / 2, math.sqrt(width * variance + width**2 / 4)
        return mean, (
            max(0.0, min(mean, (middle - reach) / (1 + width))),
            min(1.0, max(mean, (middle + reach) / (1 + width))),
        )

    def exceeds(self, masses: Floats, others: Floats) -> bool:
        """Whether the first mean is the higher by more than the error of the difference, taken row by row."""
        mean, half = self.mean(masses - others)
        return mean - half > 1e-12 * float(np.abs(masses).sum()) / self.task.total

    def _quantile(self) -> float:
        """The quantile of Student's t: a series in the degrees of freedom, or the closed form for one and two."""
        freedom, level = max(1, len(self) - 1), self._level
        if freedom <= 2:
            return math.tan(math.pi * level / 2) if freedom == 1 else level * math.sqrt(2 / (1 - level**2))
        z = NormalDist().inv_cdf((1 + level) / 2)
        return z + (z**3 + z) / (4 * freedom) + (5 * z**5 + 16 * z**3 + 3 * z) / (96 * freedom**2)


def fold_count(task: Task, folds: int | str | None, driver: Driver, work: int = 0) -> int | None:
    """The folds to use after a search. `AUTO` gives some only for a sample of cases that took little time."""
    if not isinstance(folds, str):
        return folds
    quick = driver.elapsed <= min(_QUICK_SECONDS, driver.remaining / (1.5 * _AUTO_FOLDS))
    return _AUTO_FOLDS if quick and work <= _QUICK_WORK and not driver.stopped and Units(task).sampled else None


def held_out_success(
    task: Task,
    folds: int,
    cells: Sequence[tuple[int, int, float | None]],
    policies: Callable[[Task], Iterable[TreePolicy | Sequence[int]]],
    driver: Driver,
) -> tuple[HeldOut, ...] | None:
    """Cross-validate the plans for several caps; None if `driver` stops first.

    Each of `cells` is a cap on calls, a cap on verifications and the success on all rows, and the last has the
    highest caps. `policies` makes a policy for each cell from a task of training rows. On a 0/1 table a plain
    list may be given as its responses' indices, which are much quicker to score than its nodes.
    """
    if driver.should_stop():
        return None
    require(8 * len(cells) * len(task), f"scoring {len(cells):,} caps on held-out rows", "leave out grid or folds")
    units, solved = Units(task), np.zeros((len(cells), len(task)))
    for rows in units.fold_rows(folds):
        training = None if driver.should_stop() else units.without(rows)
        if training is None or driver.should_stop():
            return None
        unseen = task.subset(rows)
        for place, policy in enumerate(policies(training)):
            if driver.should_stop():
                return None
            if isinstance(policy, TreePolicy):
                solved[place, rows] = flow_of(unseen, policy).solved
            else:
                solved[place, rows] = unseen.weights * unseen.covered_by(policy)
    scores = []
    for (calls, verifications, success), masses in zip(cells, solved, strict=True):
        if driver.should_stop():
            return None
        if success is not None:
            share, interval = units.share(masses)
            as_good = not units.exceeds(solved[-1], masses)
            scores.append(
                HeldOut(
                    calls=calls,
                    verifications=verifications,
                    success=success,
                    held_out=share,
                    interval=interval,
                    as_good=as_good,
                )
            )
    return tuple(scores)
