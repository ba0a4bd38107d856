"""Seeded splits of a task's rows for cross-validation. Rows of one group are held out together."""

from typing import NamedTuple

import numpy as np

from callfront.tables.columns import Indices
from callfront.tables.held_out import Units
from callfront.tables.task import Task


class Split(NamedTuple):
    """Rising indices into the task's rows. Rows without weight are in neither part."""

    train: Indices
    test: Indices


def splits(task: Task, folds: int, seed: int = 0, repeats: int = 1) -> list[Split]:
    """`repeats` shuffles, each cut into `folds` parts, or into one for each group or row where those are fewer.

    Each row is tested once in every shuffle. A task with a single group or row has no splits.

    >>> task = Task(accept={"a": [1, 0, 1, 1]}, group=["x", "y", "x", "y"])
    >>> sorted(split.test.tolist() for split in splits(task, 5))
    [[0, 2], [1, 3]]
    """
    units, rows = Units(task), np.flatnonzero(task.weights)
    if len(units) < 2:
        return []
    return [
        Split(np.setdiff1d(rows, test, assume_unique=True), test)
        for repeat in range(repeats)
        for test in units.fold_rows(min(folds, len(units)), (seed, repeat))
    ]
