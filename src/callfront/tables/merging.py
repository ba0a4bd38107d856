"""A task in the dense form that searches for expected cost need.

Unlike `reduction`, this keeps the worlds that no response solves: calls made in them are paid for too.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from callfront.core.errors import InputError
from callfront.core.memory import require
from callfront.search.driver import Driver
from callfront.tables.candidates import Test
from callfront.tables.columns import Flags, Floats, Indices
from callfront.tables.reduction import group_rows, undominated
from callfront.tables.sources import Noisy
from callfront.tables.stopping import SetupMeter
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


def merged(
    task: Task, tests: Sequence[Test] = (), most_cells: float = MOST_CELLS, driver: Driver | None = None
) -> Merged:
    """`task` with equal worlds merged. It raises `SetupStopped` if `driver` stops while much is left to do."""
    rows, meter = np.flatnonzero(task.weights), SetupMeter(driver)
    if len(rows) * len(tests) > MOST_CELLS:
        raise _too_large(len(rows), len(tests), "tests")
    if task.accept is None:
        responses, answers = np.unique(np.asarray(task.answers)[rows], return_inverse=True)
        outcomes: Any = answers[:, None]
    else:
        responses = _useful(task.accept[rows[task.solvable[rows]]], task.noisy_verifier, meter)
        meter.step(task.accept.size)
        outcomes = np.packbits(task.accept[rows].take(responses, axis=1), axis=1)

    def keys() -> Iterator[Any]:
        for test in tests:
            if isinstance(test.source, Noisy):
                yield from np.ascontiguousarray(test.source.probabilities[rows]).view(">u4").T
            else:
                yield test.codes()[rows]
        yield from outcomes.T

    first, group = group_rows(keys(), len(rows), meter)
    if len(first) * len(responses) > most_cells:
        raise _too_large(len(first), len(responses), "responses")
    require(2 * len(first) * len(responses), "the table of worlds and responses", "use fewer of either")
    if task.accept is None:
        accept = outcomes[first] == np.arange(len(responses))
    else:
        accept = task.accept[rows[first]].take(responses, axis=1)
    world_of = np.zeros(len(task), dtype=np.int64)
    world_of[rows] = group
    return Merged(rows[first], world_of, np.bincount(group, task.weights[rows]) / task.total, responses, accept)


def _useful(accept: Flags, noisy: bool, meter: SetupMeter) -> Indices:
    """The responses worth keeping. A noisy verdict on a dominated response is still evidence, so with a noisy
    verifier only duplicates and responses that are never accepted are dropped."""
    if not len(accept):
        return np.zeros(1, dtype=np.int64)
    if not noisy:
        return undominated(accept, meter)
    meter.step(accept.size)
    distinct = np.sort(group_rows(accept, accept.shape[1], meter)[0])
    return distinct[np.asarray(accept.any(axis=0))[distinct]]


def _too_large(worlds: int, count: int, what: str) -> InputError:
    return InputError(
        f"{worlds:,} worlds by {count:,} {what} is past the limit of {MOST_CELLS:,} cells; use fewer of either"
    )
