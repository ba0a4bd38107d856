"""A task in the dense form that searches for expected cost need.

Unlike `reduction`, this keeps the worlds that no response solves: calls made in them are paid for too.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from callfront.core.errors import InputError
from callfront.tables.candidates import Test
from callfront.tables.columns import Flags, Floats, Indices, distinct_rows
from callfront.tables.reduction import undominated
from callfront.tables.sources import Noisy
from callfront.tables.task import Task

MOST_CELLS = 2**26


@dataclass(frozen=True, eq=False)
class Merged:
    """Worlds that every test and response treats alike are one. Those with equal replies lie side by side."""

    rows: Indices  # The first of the task's rows in each world.
    world_of: Indices  # For each of the task's rows; a row without weight counts as world 0.
    weights: Floats  # They sum to 1.
    responses: Indices  # The task's indices of the responses kept.
    accept: Flags  # Worlds × responses kept.


def merged(task: Task, tests: Sequence[Test] = (), most_cells: float = MOST_CELLS) -> Merged:
    rows = np.flatnonzero(task.weights)
    if len(rows) * len(tests) > MOST_CELLS:
        raise _too_large(len(rows), len(tests), "tests")
    if task.accept is None:
        responses, answers = np.unique(np.asarray(task.answers)[rows], return_inverse=True)
        outcomes: Any = answers[:, None]
    else:
        responses = _useful(task.accept[rows[task.solvable[rows]]], task.noisy_verifier)
        outcomes = np.packbits(task.accept[rows][:, responses], axis=1)
    parts = [
        test.source.probabilities[rows] if isinstance(test.source, Noisy) else test.codes()[rows, None]
        for test in tests
    ]
    keys = np.concatenate([np.ascontiguousarray(part).view(np.uint8) for part in (*parts, outcomes)], axis=1)
    first, group = distinct_rows(keys)
    if len(first) * len(responses) > most_cells:
        raise _too_large(len(first), len(responses), "responses")
    if task.accept is None:
        accept = outcomes[first] == np.arange(len(responses))
    else:
        accept = np.ascontiguousarray(task.accept[rows[first]][:, responses])
    world_of = np.zeros(len(task), dtype=np.int64)
    world_of[rows] = group
    return Merged(rows[first], world_of, np.bincount(group, task.weights[rows]) / task.total, responses, accept)


def _useful(accept: Flags, noisy: bool) -> Indices:
    """A noisy verdict on a dominated response is still evidence, so there only copies can go."""
    if not len(accept):
        return np.zeros(1, dtype=np.int64)
    if not noisy:
        return undominated(accept)
    distinct = np.sort(np.unique(accept, axis=1, return_index=True)[1])
    return distinct[accept[:, distinct].any(axis=0)]


def _too_large(worlds: int, count: int, what: str) -> InputError:
    return InputError(
        f"{worlds:,} worlds by {count:,} {what} is past the limit of {MOST_CELLS:,} cells; use fewer of either"
    )
