"""The fixed schedule of least PAR10 on a table, by best-first branch and bound. Each solver runs at most once.

Times are rounded up to whole ticks, each a power of ten of a second, so that all arithmetic is exact.
"""

import heapq
import math
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np

from callfront.core.memory import fits
from callfront.core.results import Json
from callfront.policies.slices import PENALTY, Slices, finish_times
from callfront.selection.portfolio.scores import timing_of
from callfront.tables.columns import Floats
from callfront.tables.task import Task

USUAL_WORK = 3e9  # About two seconds.
_WORK_FOR_A_BOX, _LARGEST_STEP = 2e4, 3e8  # What Python adds to each division, and the most that one may take.
_FEWEST_TICKS = 10**6  # In a cutoff.


@dataclass(frozen=True)
class Ticks:
    """A table of run times in whole numbers, which floats hold and add exactly."""

    solvers: tuple[Any, ...]
    per_second: Fraction
    cutoff: float
    times: Floats  # Runs × solvers; infinite for a failure.
    weights: Floats

    def total(self, slices: Slices) -> float:
        """The weighted sum of PAR10 of a schedule in ticks."""
        return float(self.weights @ np.minimum(finish_times(self.times, slices), PENALTY * self.cutoff))

    def seconds(self, ticks: float) -> float:
        return float(int(ticks) / self.per_second)

    def mean(self, total: float) -> Fraction:
        """A weighted sum in ticks as a mean in seconds."""
        return int(total) / (int(self.weights.sum()) * self.per_second)

    def to_problem(self) -> Json:
        return {
            "solvers": list(self.solvers),
            "ticks_a_second": f"{self.per_second.numerator}/{self.per_second.denominator}",
            "cutoff": int(self.cutoff),
            "weights": self.weights.astype(np.int64).tolist(),
            "times": np.where(np.isinf(self.times), 0, self.times).astype(np.int64).T.tolist(),
        }


@dataclass(frozen=True)
class Searched:
    best: Slices  # In ticks. It is optimal if its total is `lower`.
    lower: float
    proved: bool
    divisions: list[tuple[int, int, int]]  # Each divided box's number, its solver, and where its slices are cut.


def ticks_of(task: Task) -> Ticks | None:
    """None if the weights are no small whole numbers, nor multiples of them."""
    timing, rows = timing_of(task), np.flatnonzero(task.weights)
    weights = _whole(task.weights[rows])
    if weights is None:
        return None
    weights = np.repeat(weights, timing.run_times.shape[1])
    # The finest tick at which the largest weighted sum of PAR10 is still below 2^53.
    digits = math.floor(math.log10(2**53 / (PENALTY * max(timing.cutoff, 1e-9) * max(weights.sum(), 1000))))
    per_second = Fraction(10) ** digits
    cutoff = math.floor(Fraction(str(timing.cutoff)) * per_second)
    if cutoff < _FEWEST_TICKS:
        return None
    seconds, scale = timing.run_times[rows].reshape(-1, len(task.responses)), float(per_second)
    nearest = np.rint(seconds * scale)
    times = np.maximum(nearest + (nearest / scale < seconds), 1)
    times = np.where(np.isfinite(times), np.minimum(times, cutoff), np.inf)
    return Ticks(tuple(task.responses), per_second, float(cutoff), times, weights)


def _whole(weights: Floats) -> Floats | None:
    """The smallest whole numbers in these proportions, if they are small."""
    for smallest in range(1, 1001):
        scaled = weights * (smallest / weights.min())
        if scaled.max() < 2**40 and np.allclose(scaled, np.rint(scaled), rtol=1e-14, atol=0):
            return np.rint(scaled)
    return None


def search(table: Ticks, known: Slices, work: float, should_stop: Callable[[], bool]) -> Searched:
    """Improve on the schedule `known`, in ticks, and raise the lower bound, within so much work.

    Boxes are numbered as they are made, from 0 for that of all schedules.
    """
    from callfront.selection.portfolio.bound_kernels import LONGEST, NEXT_SOLVER, PLACE, SHORTEST, divide

    solvable = np.isfinite(table.times).any(axis=1)
    lost = PENALTY * table.cutoff * table.weights[~solvable].sum()  # What every schedule pays for the other runs.
    times, weights = np.ascontiguousarray(table.times[solvable].T), table.weights[solvable]
    ranked, solvers = np.sort(times, axis=1), len(times)
    step = 3 * solvers * times.size + _WORK_FOR_A_BOX  # The work of one division.
    root = np.zeros((3, solvers))
    root[LONGEST] = table.cutoff
    best, upper, made = known, table.total(known) - lost, 1
    queue = [(float(weights @ times.min(axis=0)), 0, 0, root)]  # Of equal bounds, the newest box comes first.
    divisions: list[tuple[int, int, int]] = []
    while queue and queue[0][0] < upper and step <= min(work, _LARGEST_STEP) and not should_stop():
        if len(divisions) % 4096 == 4095 and not fits(4096 * 48 * solvers**2 + 200 * made):
            break
        lower, negated, placed, box = heapq.heappop(queue)
        solver, at, parts, bounds = divide(times, ranked, weights, table.cutoff, box, placed, lower, upper)
        if not len(parts):
            order = np.argsort(box[PLACE], kind="stable").tolist()
            best, upper = [(first, float(box[SHORTEST, first])) for first in order if box[SHORTEST, first]], lower
            break
        divisions.append((-negated, solver, int(at)))
        for part, bound in zip(parts, bounds.tolist(), strict=True):
            if bound < upper:
                heapq.heappush(queue, (bound, -made, placed + (solver == NEXT_SOLVER), part))
            made += 1
        work -= step
    lower = min(upper, queue[0][0]) if queue else upper
    return Searched(best, lower + lost, lower == upper, divisions)
