"""Figures on rows that a policy was not made from, with their errors. Groups, not rows, count as independent."""

import math
from collections.abc import Iterator

import numpy as np

from callfront.core.errors import InputError
from callfront.search.driver import Driver
from callfront.tables.columns import Floats, Indices, encoded
from callfront.tables.task import Task

AUTO = "auto"
_AUTO_FOLDS, _AUTO_UNITS = 5, 30
_QUICK_SECONDS = 2.0
_QUICK_WORK = 10**10  # Products in a cascade's table, each fold of which takes as many again.
_Z = 1.959963984540054  # For 95% intervals.


class Units:
    """The task's groups, or else its rows, less those without weight."""

    def __init__(self, task: Task) -> None:
        self.task, self._rows = task, np.flatnonzero(task.weights)
        codes = self._rows if task.group is None else encoded(np.array(task.group, dtype=object))[1][self._rows]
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

    def fold_rows(self, count: int) -> list[Indices]:
        shuffled = np.random.default_rng(0).permutation(len(self))
        return [self._rows[np.isin(self._unit_of, units)] for units in np.array_split(shuffled, count)]

    def without(self, rows: Indices) -> Task:
        return self.task.subset(np.setdiff1d(self._rows, rows, assume_unique=True))

    def mean(self, masses: Floats) -> tuple[float, float]:
        """The mean and half its interval, from each row's weight times its value."""
        sums = np.bincount(self._unit_of, masses[self._rows])
        mean, count = float(sums.sum()) / self.task.total, len(self)
        spread = float(np.square(sums / self.task.total - mean * self._shares).sum())
        return mean, self._quantile() * math.sqrt(spread * count / max(1, count - 1))

    def share(self, masses: Floats) -> tuple[float, tuple[float, float]]:
        """A success and Wilson's interval, for the number of coin tosses that would have the same error."""
        mean, half = self.mean(masses)
        mean, quantile = min(mean, 1.0), self._quantile()
        variance = mean * (1 - mean)
        # With no spread to go by, each unit counts as one toss.
        width = half**2 / variance if min(half, variance) > 1e-9 else quantile**2 * float(np.square(self._shares).sum())
        middle, reach = mean + width / 2, math.sqrt(width * variance + width**2 / 4)
        return mean, (
            max(0.0, min(mean, (middle - reach) / (1 + width))),
            min(1.0, max(mean, (middle + reach) / (1 + width))),
        )

    def exceeds(self, masses: Floats, others: Floats) -> bool:
        """Whether the first mean is the higher by more than the error of the difference, taken row by row."""
        mean, half = self.mean(masses - others)
        return mean - half > 1e-12 * float(masses.sum()) / self.task.total

    def _quantile(self) -> float:
        """Student's, by its expansion in the degrees of freedom, or exactly for one and two."""
        freedom = max(1, len(self) - 1)
        terms = _Z + (_Z**3 + _Z) / (4 * freedom) + (5 * _Z**5 + 16 * _Z**3 + 3 * _Z) / (96 * freedom**2)
        return {1: 12.706, 2: 4.303}.get(freedom, terms)


def fold_count(task: Task, folds: int | str | None, driver: Driver, work: int = 0) -> int | None:
    """The folds to use after a search. `AUTO` gives some only for a sample of cases that took little time."""
    if not isinstance(folds, str):
        return folds
    quick = driver.elapsed <= min(_QUICK_SECONDS, driver.remaining / (4 * _AUTO_FOLDS))
    return _AUTO_FOLDS if quick and work <= _QUICK_WORK and not driver.stopped and Units(task).sampled else None
