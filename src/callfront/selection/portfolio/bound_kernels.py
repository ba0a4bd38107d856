"""The lower bound on a set of fixed schedules, and the choice of how to divide such a set.

A set is a *box*: an array of three rows with a column for each solver. They hold its shortest and longest slice, and
its place in the order. The solvers whose places are open share the first free place. Times are whole numbers of ticks,
held in floats, and so small that every sum is exact. `docs/formats/portfolio-certificates.md` states the rules.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from callfront.jit.arithmetic import plus
from callfront.jit.kernel import kernel, lean
from callfront.policies.slices import PENALTY

Array = NDArray[Any]
SHORTEST, LONGEST, PLACE = range(3)
NEXT_SOLVER = -1  # In place of a solver: the box is divided by which solver runs next.


@kernel
def divide(
    times: Array, ranked: Array, weights: Array, cutoff: float, box: Array, placed: int, lower: float, best: float
) -> tuple[int, float, Array, Array]:
    """Try each way to divide a box whose bound is `lower`, and keep the one that raises the bounds most towards `best`.

    `times` is solvers × instances, and `ranked` the same with each row sorted. Returns the solver whose range of slices
    is cut and the shortest slice of the upper part, or `NEXT_SOLVER`; and then the parts and their bounds.
    There are no parts if the box's shortest slices attain its bound.
    """
    solvers, costs = len(times), np.empty(len(weights))
    parts, bounds = np.empty((solvers + 1, 3, solvers)), np.empty(solvers + 1)
    chosen, chosen_at, chosen_parts, chosen_bounds, least_left = NEXT_SOLVER, 0.0, parts[:0], bounds[:0], np.inf
    spare = cutoff - box[SHORTEST].sum()
    for solver in range(NEXT_SOLVER, solvers):
        at = 0.0
        if solver == NEXT_SOLVER:
            count = _by_next_solver(box, placed, parts)
        else:
            shortest = box[SHORTEST, solver]
            at = _middle(ranked[solver], shortest, min(box[LONGEST, solver], shortest + spare))
            count = 2 if at else 0
            for part in range(count):
                _copy(box, parts[part])
            parts[0, LONGEST, solver], parts[1, SHORTEST, solver] = at - 1, at
        left = 0.0  # The squared shares of the gap that the parts leave open.
        for part in range(count):
            bounds[part] = _bound(times, weights, cutoff, parts[part], costs)
            left += (max(0.0, best - bounds[part]) / (best - lower)) ** 2
        if count and left / count < least_left:
            chosen, chosen_at, least_left = solver, at, left / count
            chosen_parts, chosen_bounds = parts[:count].copy(), bounds[:count].copy()
    return chosen, chosen_at, chosen_parts, chosen_bounds


@lean
def _bound(times: Array, weights: Array, cutoff: float, box: Array, costs: Array) -> float:
    """Each instance gets the earliest finish that any schedule of the box could give it."""
    spare = cutoff
    for solver in range(len(times)):
        spare -= box[SHORTEST, solver]
        if spare < 0 or box[SHORTEST, solver] > box[LONGEST, solver]:
            return np.inf
    for row in range(len(costs)):
        costs[row] = PENALTY * cutoff
    for solver in range(len(times)):
        start, longest = 0.0, min(box[LONGEST, solver], box[SHORTEST, solver] + spare)
        for other in range(len(times)):
            if box[PLACE, other] < box[PLACE, solver]:
                start += box[SHORTEST, other]
        if longest:
            for row in range(len(costs)):
                finish = start + times[solver, row] if times[solver, row] <= longest else np.inf
                costs[row] = finish if finish < costs[row] else costs[row]
    total = 0.0
    for row in range(len(costs)):
        total = plus(total, weights[row] * costs[row])
    return total


@lean
def _by_next_solver(box: Array, placed: int, parts: Array) -> int:
    """A part for each solver that may run next, and a last one in which no more run."""
    count = 0
    for solver in range(box.shape[1]):
        if box[PLACE, solver] == placed and box[LONGEST, solver]:
            _copy(box, parts[count])
            for other in range(box.shape[1]):
                parts[count, PLACE, other] += box[PLACE, other] == placed and other != solver
            parts[count, SHORTEST, solver] = max(1.0, box[SHORTEST, solver])
            count += 1
    if not count:
        return 0
    _copy(box, parts[count])
    for solver in range(box.shape[1]):
        if box[PLACE, solver] == placed:
            parts[count, LONGEST, solver] = 0
    return count + 1


@lean
def _middle(ranked: Array, shortest: float, longest: float) -> float:
    """A run time above `shortest` and up to `longest`, near the middle; 0 if there is none."""
    first, last = _count_up_to(ranked, shortest), _count_up_to(ranked, longest)
    if first >= last:
        return 0.0
    return ranked[min(last - 1, _count_up_to(ranked, (ranked[first] + ranked[last - 1]) / 2))]


@lean
def _count_up_to(ranked: Array, value: float) -> int:
    low, high = 0, len(ranked)
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if ranked[middle] <= value else (low, middle)
    return low


@lean
def _copy(box: Array, target: Array) -> None:
    for row in range(3):
        for solver in range(box.shape[1]):
            target[row, solver] = box[row, solver]
