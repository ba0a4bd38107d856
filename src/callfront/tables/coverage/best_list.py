"""V_n: how far n verifications get without any source (*Verification with Transfer*, Proposition 1)."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from callfront.search.driver import Driver
from callfront.tables.columns import Flags, Floats, Indices
from callfront.tables.reduction import reduced
from callfront.tables.task import Task

if TYPE_CHECKING:
    from callfront.tables.coverage.table import Table


@dataclass(frozen=True, kw_only=True)
class Coverage:
    """Lists hold response indices, largest gain first. Weights are in the scale that they were given in."""

    best: tuple[int, ...]
    weight: float
    upper: float  # No list covers more. It equals `weight` unless the search was stopped.
    greedy: tuple[int, ...]
    greedy_weight: float


def best_list_of(task: Task, size: int, driver: Driver) -> Coverage:
    """The best list of at most `size` responses, and the greedy one: V_n = `weight` / `task.total`."""
    if task.accept is None:
        masses = np.asarray(np.bincount(np.asarray(task.answers), task.weights), dtype=np.float64)
        best = heaviest(masses, size)
        listed, weight = tuple(best[masses[best] > 0].tolist()), float(masses[best].sum())
        return Coverage(best=listed, weight=weight, upper=weight, greedy=listed, greedy_weight=weight)
    from callfront.tables.coverage.table import Table  # Deferred: unique answers need no Numba.

    small = reduced(task, sources=False)
    found = best_coverage(Table(np.asarray(small.accept), size), small.weights, driver)
    return Coverage(
        best=tuple(small.responses[list(found.best or (0,))].tolist()),
        weight=found.weight,
        upper=found.upper,
        greedy=tuple(small.responses[list(found.greedy or (0,))].tolist()),
        greedy_weight=found.greedy_weight,
    )


def heaviest(masses: Floats, size: int) -> Indices:
    """The indices of the `size` largest masses, largest first and ties to the first, in linear time."""
    size = min(size, len(masses))
    among = np.flatnonzero(masses >= np.partition(masses, -size)[-size])
    return among[np.argsort(-masses[among], kind="stable")[:size]]


def best_coverage(table: "Table", weights: Floats, driver: Driver, most_slices: float = math.inf) -> Coverage:
    """The list of `table` that covers the most weight; the lists are empty if none covers any."""
    from callfront.tables.coverage.kernels import greedy_list

    chosen = np.empty(table.size, dtype=np.int32)
    greedy_list(table.accept, weights, np.arange(len(weights), dtype=np.int32), chosen)
    best, weight = greedy, greedy_weight = _in_order(table.accept, weights, chosen)
    starts = table.arrays[1]
    upper = max(weight, float(weights[starts[1:] > starts[:-1]].sum()))
    if weight < upper:
        search = table.heavy(weights, weight, 1, driver, most_slices)
        if len(search.lists):
            best, weight = _in_order(table.accept, weights, search.lists[0])
        upper = weight if search.ended else max(weight, min(upper, search.upper))
    return Coverage(best=best, weight=weight, upper=upper, greedy=greedy, greedy_weight=greedy_weight)


def greedy_size(accept: Flags, weights: Floats, share: float) -> int:
    """How long the greedy list must be to cover `share` of the weight. Every world accepts a response."""
    from callfront.tables.coverage.kernels import greedy_list

    chosen = np.empty(accept.shape[1], dtype=np.int32)
    greedy_list(accept, weights, np.arange(len(weights), dtype=np.int32), chosen)
    members = chosen[chosen >= 0]
    covering = accept[:, members]
    gains = np.bincount(covering.argmax(axis=1), weights * covering.any(axis=1), len(members))
    return min(len(members), 1 + int(np.searchsorted(np.cumsum(gains), share * weights.sum())))


def _in_order(accept: Flags, weights: Floats, chosen: np.ndarray) -> tuple[tuple[int, ...], float]:
    """`chosen` by falling gain and without idle members, and the weight that it covers, summed afresh."""
    members = chosen[chosen >= 0]
    columns, left = accept[:, members], weights.copy()
    order = []
    for _ in members:
        gains = left @ columns
        if not gains[best := gains.argmax()]:
            break
        order.append(int(members[best]))
        left[columns[:, best]] = 0
    return tuple(order), float(weights[columns.any(axis=1)].sum())
