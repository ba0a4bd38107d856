"""V_n: how far n verifications get without any source (*Verification with Transfer*, Proposition 1)."""

from dataclasses import dataclass

import numpy as np

from callfront.core.driver import Driver
from callfront.tables.columns import Flags, Floats, Indices
from callfront.tables.reduction import reduced
from callfront.tables.task import Task

_SLICE = 2**20  # Rows visited between two looks at the clock.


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
        masses = np.bincount(np.asarray(task.answers), task.weights)
        best = heaviest(masses, size)
        listed, weight = tuple(best[masses[best] > 0].tolist()), float(masses[best].sum())
        return Coverage(best=listed, weight=weight, upper=weight, greedy=listed, greedy_weight=weight)
    small = reduced(task, sources=False)
    found = best_coverage(np.asarray(small.accept), small.weights, size, driver)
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


def best_coverage(accept: Flags, weights: Floats, size: int, driver: Driver) -> Coverage:
    """The `size` columns of `accept` that cover the most weight; the lists are empty if none covers any."""
    from callfront.tables import coverage_kernels as kernels

    rows = np.flatnonzero(weights).astype(np.int32)
    chosen = np.empty(min(size, accept.shape[1]), dtype=np.int32)
    floor = kernels.greedy_list(accept, weights, rows, chosen)
    greedy, greedy_weight = _in_order(accept, weights, chosen)
    state = kernels.start_search(accept, weights, rows, len(chosen))
    ceiling = float(weights[accept.any(axis=1)].sum())
    ended = greedy_weight >= ceiling
    while not ended:
        floor, ended = kernels.advance_search(accept, weights, state, floor, _SLICE, chosen)
        ended = ended or floor >= ceiling
        if driver.should_stop(lambda: "searching for the best list"):
            break
    best, weight = _in_order(accept, weights, chosen)
    upper = weight if ended else max(weight, min(ceiling, open_bound(state)))
    return Coverage(best=best, weight=weight, upper=upper, greedy=greedy, greedy_weight=greedy_weight)


def open_bound(state: tuple[np.ndarray, ...]) -> float:
    """The most that any list can cover which a stopped search has not yet ruled on."""
    from callfront.tables.coverage_kernels import CANDIDATES, NEXT

    _, gains, ranked, frames, covered = state
    size, bound = len(covered), 0.0
    for depth in range(frames[size, 0] + 1):
        ahead = ranked[depth, frames[depth, NEXT] : frames[depth, CANDIDATES]][: size - depth]
        bound = max(bound, float(covered[depth] + gains[depth, ahead].sum()))
    return bound


def _in_order(accept: Flags, weights: Floats, chosen: np.ndarray) -> tuple[tuple[int, ...], float]:
    """`chosen` by falling gain and without idle members, and the weight that it covers, summed afresh."""
    members = chosen[chosen >= 0]
    columns, left = accept[:, members], weights.copy()
    order = []
    while (gains := left @ columns).any():
        order.append(int(members[gains.argmax()]))
        left[columns[:, gains.argmax()]] = 0
    return tuple(order), float(weights[columns.any(axis=1)].sum())
