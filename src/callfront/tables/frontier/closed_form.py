"""The frontier where each world accepts one response, in closed form. It takes one sort.

Let l = n + 1 and s > V_n, and let c_i be the mass q_i clipped to [lo, hi]. Choose hi so that Σ min(q_i, hi) is
1 − s + l · hi, and lo so that the a_i = (c_i − lo) / (hi − lo) sum to l. Then, with 0 log 0 = 0,

    R_n = s log hi + (1 − s) log lo − Σ q_i log c_i.

Upper bound. The a_i lie in [0, 1] and sum to l, so systematic sampling gives a law on lists that includes answer i
with chance a_i. With the miss factor ε = lo / hi we have Z_i = c_i / hi, and the channel succeeds with chance
Σ q_i a_i / Z_i = Σ_{q_i > hi} (q_i − hi) + l · hi = s. Its cost is the formula.

Lower bound. Take r_i = q_i / (c_i T), with T the normaliser. The ratio q_i / c_i is above 1 where a_i = 1, equal to 1
where 0 < a_i < 1, and below 1 where a_i = 0. So every list of the law is a heaviest one, and
V_n(r) = Σ a_i r_i = s / (hi · T). In the same way 1 − V_n(r) = (1 − s) / (lo · T) if s < 1. Putting these and
D(q ‖ r) = Σ q_i log c_i + log T into equation (5) of *Verification with Transfer* gives the formula again.
"""

import math
from bisect import bisect_left
from collections.abc import Sequence
from functools import cached_property, partial

import numpy as np

from callfront.search.driver import Driver
from callfront.tables.columns import Floats, Indices, frozen
from callfront.tables.coverage.best_list import heaviest
from callfront.tables.frontier.channel import Channel, InclusionChannel, list_channel, systematic_sample
from callfront.tables.frontier.solution import SUCCESS_TOLERANCE, Reference, Solution, bits_of, thinned_curve
from callfront.tables.task import Task


class Answers:
    """The masses of a task's answers, sorted once for every list size and success."""

    def __init__(self, task: Task, responses: Indices | None = None) -> None:
        """For a task with `accept`, no world of positive weight accepts two of the `responses` kept."""
        self.task = task
        self.weights = task.weights
        if responses is None:
            self.codes = np.asarray(task.answers)
        else:
            self.codes = responses[np.asarray(task.accept)[:, responses].argmax(axis=1)]
            self.weights = task.weights * task.solvable
        self.masses = np.asarray(np.bincount(self.codes, self.weights, len(task.responses)), dtype=np.float64)
        self.total = float(self.masses.sum())
        self.masses /= self.total
        rising = np.sort(self.masses)
        rising = rising[np.searchsorted(rising, 0, "right") :]
        self.falling, self.tails = rising[::-1], np.cumsum(rising)[::-1]
        self.terms = np.log(rising)[::-1]  # q ln q. Long arrays are updated in place, to save memory.
        self.terms *= self.falling


class ClosedForm:
    def __init__(self, answers: Answers, size: int) -> None:
        self._answers, self._task = answers, answers.task
        self._size = min(size, len(answers.falling))
        self._unaided_miss = float(answers.falling[self._size :].sum())

    def unaided(self) -> tuple[float, tuple[int, ...], bool]:
        best = self._best
        listed = np.zeros(len(self._answers.masses), dtype=bool)
        listed[best] = True
        weight = self._answers.weights[listed[self._answers.codes]].sum()
        return min(self._task.reachable, float(weight) / self._task.total), tuple(best.tolist()), True

    def solve(self, success: float) -> Solution:
        size, reachable = self._size, self._task.reachable
        masses, tails = self._answers.falling, self._answers.tails
        miss = 1 - success / reachable
        if miss >= self._unaided_miss - SUCCESS_TOLERANCE / 2:
            reference = Reference(reachable, 1 - self._unaided_miss, 0.0, partial(self._reference, 1, 1))
            return Solution(success, 0.0, 0.0, 0.0, self._constant, reference)

        def miss_at(place: int) -> float:
            """The chance of failure at which this answer's mass equals an end of the clip."""
            return float(tails[place] + (place - size) * masses[place])

        top = bisect_left(range(size - 1), True, key=lambda place: miss_at(place) >= miss)
        end = bisect_left(range(len(masses)), True, size + 1, key=lambda place: miss_at(place) <= miss)
        # The running sums only locate the clip. Pairwise sums are a thousand times more accurate.
        middle, bottom = float(masses[top:end].sum()), float(masses[end:].sum())
        spare = max(0.0, miss - bottom)
        high, low = (middle - spare) / (size - top), spare / (end - size)
        low = min(low, high * (1 - 1e-15))
        entropy = -float(self._answers.terms[top:end].sum())
        nats = entropy + (middle - spare) * math.log(high) + (spare * math.log(low) if low else 0)
        # r = q / clip(q), scaled; `above` and `below` are its sums above and below the clip.
        above, below = (1 - middle - bottom) / high, bottom / low if low else 0.0
        scale = above + (end - top) + below
        log_clip = (1 - middle - bottom) * math.log(high) - entropy + (bottom * math.log(low) if low else 0)
        reference = Reference(
            reachable,
            (above + size - top) / scale,
            log_clip + math.log(scale),
            partial(self._reference, low, high),
        )
        bits = bits_of(nats, reachable)
        lower = min(bits, reference.bound(success))
        slope = math.log2(high / low) if low else math.inf
        return Solution(success, bits, lower, slope, partial(self._clipped, low, high), reference)

    def curve(self, successes: Sequence[float], driver: Driver) -> list[Solution]:
        solutions: list[Solution] = []
        for place, success in enumerate(successes):
            if driver.should_stop():
                return solutions + thinned_curve(successes[place:], 2 * len(self._answers.falling), self.solve)
            solutions.append(self.solve(success))
        return solutions

    @cached_property
    def _best(self) -> Indices:
        masses = self._answers.masses
        among = np.flatnonzero(masses >= self._answers.falling[self._size - 1])
        return among[heaviest(masses[among], self._size)]

    def _reference(self, low: float, high: float) -> Floats:
        prior = np.clip(self._answers.masses[self._answers.codes], max(low, 5e-324), high)
        np.divide(self._answers.weights / self._answers.total, prior, out=prior)
        prior /= prior.sum()
        return prior

    def _constant(self) -> Channel:
        inclusion = np.zeros(len(self._answers.masses))
        inclusion[self._best] = 1
        return self._channel(inclusion, 1.0)

    def _clipped(self, low: float, high: float) -> Channel:
        inclusion = np.clip(self._answers.masses, low, high)
        inclusion -= low
        inclusion /= high - low
        # Where the clip is narrow the division loses digits, so the chances below 1 are rescaled to fill the list.
        certain = np.flatnonzero(inclusion == 1)
        inclusion[certain] = 0
        room, used = self._size - len(certain), float(inclusion.sum())
        if used and room > 0:
            inclusion *= room / used
        inclusion[certain] = 1
        return self._channel(np.minimum(inclusion, 1, out=inclusion), low / high)

    def _channel(self, inclusion: Floats, miss_factor: float) -> Channel:
        if self._task.accept is None:
            names = None if isinstance(self._task.responses, range) else tuple(self._task.responses)
            return InclusionChannel(
                miss_factor=miss_factor, responses=names, inclusion=frozen(inclusion), _task=self._task
            )
        # Systematic sampling picks the same list for all offsets between two neighbouring ends, taken modulo 1. The
        # least chances come first, since floats are finest near 0.
        order = np.argsort(inclusion, kind="stable")[np.count_nonzero(inclusion == 0) :]
        ends = np.cumsum(inclusion[order])
        cuts = np.unique(np.concatenate([[0, 1], ends[:-1] % 1]))
        lists = [order[systematic_sample(ends, offset)] for offset in (cuts[:-1] + cuts[1:]) / 2]
        return list_channel(self._task, lists, np.diff(cuts), miss_factor)
