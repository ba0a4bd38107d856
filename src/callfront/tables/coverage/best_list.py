"""V_n: how far n verifications get without any source (*Verification with Transfer*, Proposition 1)."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from callfront.core.memory import require
from callfront.search.driver import Driver
from callfront.tables.columns import Flags, Floats, Indices
from callfront.tables.reduction import reduced
from callfront.tables.stopping import SetupMeter, SetupStopped
from callfront.tables.task import Task

if TYPE_CHECKING:
    from callfront.tables.coverage.table import Table

_SMALL_TABLE = 2**22  # Cells. The first slice of a smaller table's search runs even after a stop.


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
        return quick_list(task, size)
    from callfront.tables.coverage.table import Table  # Deferred: unique answers need no Numba.

    require(list_search_bytes(task.accept), "the search for the best list", "use fewer rows or responses")
    try:
        small = reduced(task, driver=driver)
        accept = np.asarray(small.accept)
        SetupMeter(driver).step(4 * accept.size)
    except SetupStopped:
        return quick_list(task, size)
    found = best_coverage(Table(accept, size), small.weights, driver)
    return Coverage(
        best=tuple(small.responses[list(found.best or (0,))].tolist()),
        weight=found.weight,
        upper=found.upper,
        greedy=tuple(small.responses[list(found.greedy or (0,))].tolist()),
        greedy_weight=found.greedy_weight,
    )


def list_search_bytes(accept: Flags) -> int:
    """About the memory that a search for a list takes: copies of the table, and each world's responses."""
    return 3 * accept.size + 4 * int(np.count_nonzero(accept))


def quick_list(task: Task, size: int) -> Coverage:
    """The `size` responses that cover the most on their own, in one pass. For unique answers that is the best list.

    Where answers overlap no search was made, so the greedy list is left empty.
    """
    if task.accept is None:
        masses = np.asarray(np.bincount(np.asarray(task.answers), task.weights), dtype=np.float64)
    else:
        masses = np.einsum("i,ij->j", task.weights, task.accept)
    best = heaviest(masses, size)
    listed, upper = tuple(best[masses[best] > 0].tolist()), float(masses[best].sum())
    if task.accept is None:
        return Coverage(best=listed, weight=upper, upper=upper, greedy=listed, greedy_weight=upper)
    weight = float(task.weights[task.accept.take(best, axis=1).any(axis=1)].sum())
    upper = max(weight, min(upper, float(task.weights[task.solvable].sum())))
    return Coverage(best=listed or (0,), weight=weight, upper=upper, greedy=(), greedy_weight=0.0)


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
    best, weight = greedy, greedy_weight = _weighed(table.accept, weights, chosen[chosen >= 0])
    starts = table.arrays[1]
    upper = max(weight, float(weights[starts[1:] > starts[:-1]].sum()))
    if weight < upper and (table.accept.size < _SMALL_TABLE or not driver.should_stop()):
        search = table.heavy(weights, weight, 1, driver, most_slices)
        if len(search.lists):
            best, weight = _weighed(table.accept, weights, by_gain(table.accept, weights, search.lists[0]))
        upper = weight if search.ended else max(weight, min(upper, search.upper))
    return Coverage(best=best, weight=weight, upper=upper, greedy=greedy, greedy_weight=greedy_weight)


def greedy_size(accept: Flags, weights: Floats, share: float) -> int:
    """How long the greedy list must be to cover `share` of the weight. Every world accepts a response."""
    from callfront.tables.coverage.kernels import greedy_list

    chosen = np.empty(accept.shape[1], dtype=np.int32)
    greedy_list(accept, weights, np.arange(len(weights), dtype=np.int32), chosen)
    members = chosen[chosen >= 0]
    gains = _gains(accept, weights, members)[0]
    return min(len(members), 1 + int(np.searchsorted(np.cumsum(gains), share * weights.sum())))


def by_gain(accept: Flags, weights: Floats, members: Any) -> Any:
    """`members` in the order in which each adds most to those before it, without those that add nothing."""
    from callfront.tables.coverage.kernels import greedy_list

    order = np.empty(len(members), dtype=np.int32)
    greedy_list(accept.take(members, axis=1), weights, np.arange(len(weights), dtype=np.int32), order)
    return members[order[order >= 0]]


def _weighed(accept: Flags, weights: Floats, members: Any) -> tuple[tuple[int, ...], float]:
    """A list and the weight that it covers, summed afresh. A member whose gain was only rounding error is dropped."""
    gains, covered = _gains(accept, weights, members)
    return tuple(members[gains > 0].tolist()), float(weights[covered].sum())


def _gains(accept: Flags, weights: Floats, members: Any) -> tuple[Any, Any]:
    """What each of a list's `members` adds to those before it, and whether the list covers each world."""
    covering = accept.take(members, axis=1)
    covered = covering.any(axis=1)
    if not len(members):
        return np.zeros(0), covered
    return np.bincount(covering.argmax(axis=1), weights * covered, len(members)), covered
