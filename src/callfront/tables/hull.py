"""The lower hull of cost against success, found from the best policy at each of a few exchange rates.

At the rate λ a solver minimises cost + λ · (highest success − success). Its policy is a point on or above the
hull, and its lower bound is a line on or below it. A coin toss between two policies gives the chord.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import count, pairwise
from typing import NamedTuple, Protocol

from callfront.policies.building import tossed
from callfront.policies.tree import TreePolicy

NO_LOSS = 1e200  # A rate at which no saving is worth any success.
SUCCESS_TOLERANCE = 1e-12
COST_TOLERANCE = 1e-10  # Relative to the expected cost, or to the cheapest step if that is more.
STEEP = 1e4  # In the same unit: a rate that can magnify the rounding of a success past the tolerance.
_MOST_EFFORT = 16


@dataclass(frozen=True, eq=False)
class Point:
    """A policy's expectations. `build(letter)` makes it, and names its designed sources with that letter."""

    success: float
    cost: float
    calls: float
    verifications: float
    build: Callable[[str], TreePolicy] = field(repr=False)


class Line(NamedTuple):
    """Every policy has cost + `slope` · (highest − success) ≥ `floor`."""

    slope: float
    floor: float


class Solver(Protocol):
    knows_highest: bool  # Whether no policy has more success than the best of `ends`.

    @property
    def stopped(self) -> str | None:
        """Why more effort would not help."""

    def ends(self) -> list[Point]:
        """Policies of which one costs the least and one has the highest success."""

    def solve(self, slope: float, effort: int) -> tuple[Point, Line]:
        """The best policy found at this rate. Each step of `effort` allows several times the work."""


class Hull:
    def __init__(self, points: Iterable[Point], finest: float) -> None:
        """`finest` is the cost of the cheapest step that is not free."""
        points = list(points)
        self.highest = max(point.success for point in points)
        self._finest = finest
        self.lines = [Line(0.0, 0.0)]
        self.corners: list[Point] = []
        self.add(points)

    def unit(self, cost: float) -> float:
        """What rounding in this expected cost is measured by. A dear step that goes unused must not blur it."""
        return max(self._finest, cost)

    def tolerance(self, cost: float) -> float:
        return COST_TOLERANCE * self.unit(cost)

    def add(self, points: Iterable[Point]) -> None:
        top = self.highest - SUCCESS_TOLERANCE / 2
        snapped = [replace(point, success=self.highest) if point.success >= top else point for point in points]
        kept: list[Point] = []
        for point in sorted([*self.corners, *snapped], key=lambda point: (point.success, point.cost)):
            if kept and point.success - kept[-1].success < 1e-15 and point.cost >= kept[-1].cost:
                continue
            while kept and point.cost <= kept[-1].cost:
                kept.pop()
            while len(kept) > 1 and self._needless(kept[-2], kept[-1], point):
                kept.pop()
            kept.append(point)
        self.corners = kept

    def _needless(self, low: Point, middle: Point, high: Point) -> bool:
        return middle.cost >= _chord(low, high, middle.success) - self.tolerance(middle.cost) / 100

    def around(self, success: float) -> Sequence[Point]:
        """The corner that meets `success`, or else the two on either side of it."""
        place = self._place(success)
        alone = not place or self.corners[place].success <= success + SUCCESS_TOLERANCE / 2
        return self.corners[place - (not alone) : place + 1]

    def at(self, success: float) -> Point:
        low, *others = self.around(success)
        if not others:
            return low
        (high,) = others
        return _mixed(low, high, (success - low.success) / (high.success - low.success), success)

    def bought(self, budget: float) -> Point:
        """The highest point of the hull at no more than this cost, or else its cheapest corner."""
        low, high = self._edge_from(budget)
        if low is high or budget <= low.cost + self.tolerance(low.cost) / 100:
            return low
        chance = (budget - low.cost) / (high.cost - low.cost)
        return _mixed(low, high, chance, low.success + chance * (high.success - low.success))

    def past(self, budget: float) -> float:
        """The middle of the edge on which `budget` runs out. A proof there is one of the whole edge."""
        low, high = self._edge_from(budget)
        return (low.success + high.success) / 2

    def _edge_from(self, budget: float) -> tuple[Point, Point]:
        place = bisect_right(self.corners, budget + self.tolerance(budget) / 100, key=lambda point: point.cost)
        low = max(0, place - 1)
        return self.corners[low], self.corners[min(low + 1, len(self.corners) - 1)]

    def support(self, success: float) -> tuple[float, float]:
        """The least cost that the lines allow at `success`, and the slope of the line that says so."""
        steepest = NO_LOSS
        if success < self.highest and len(self.corners) > 1:
            # The rate of the edge that leads here is enough for a proof, and a far steeper one is blunt.
            edge = self._edge_to(success)
            steepest = max(2 * _slope(*edge), STEEP * self.unit(edge[0].cost))
        lines = (line for line in self.lines if line.slope <= steepest)
        return max((line.floor - line.slope * (self.highest - success), line.slope) for line in lines)

    def _edge_to(self, success: float) -> tuple[Point, Point]:
        place = max(1, self._place(success))
        return self.corners[place - 1], self.corners[place]

    def _place(self, success: float) -> int:
        return bisect_left(self.corners, success - SUCCESS_TOLERANCE / 2, key=lambda point: point.success)

    def proved(self, success: float) -> bool:
        point = self.at(success)
        return point.cost - self.support(point.success)[0] <= self.tolerance(point.cost)

    def open_slopes(self, success: float | None) -> list[float]:
        """The rates that could still improve or prove the point at `success`, or else the whole curve."""
        if success is None:
            gaps = []
            for low, high in pairwise(self.corners):
                cost = (low.cost + high.cost) / 2
                if (gap := cost - self.support((low.success + high.success) / 2)[0]) > self.tolerance(cost):
                    gaps.append((gap, _slope(low, high)))
            slopes = [slope for _, slope in sorted(gaps, reverse=True)]
            return slopes + [NO_LOSS] * (not slopes and not self.proved(self.highest))
        if self.proved(success):
            return []
        last = self.around(success)[-1]
        if last is self.corners[-1] and self.at(success) is last:
            return [NO_LOSS]
        return [_slope(*self._edge_to(success))]

    def refine(self, solver: Solver, success: Callable[[], float | None]) -> None:
        """Solve until the point at `success()` or else the curve is proved, or the solver has stopped."""
        for effort in count():
            tried: set[float] = set()
            while slopes := [slope for slope in self.open_slopes(success()) if slope not in tried]:
                points = []
                for slope in slopes:
                    if not solver.stopped:
                        tried.add(slope)
                        point, line = solver.solve(slope, effort)
                        self.lines.append(line)
                        points.append(point)
                self.add(points)
                if solver.stopped:
                    return
            if not tried or effort == _MOST_EFFORT:
                return


def _mixed(low: Point, high: Point, chance: float, success: float) -> Point:
    cost, calls, verifications = (
        (1 - chance) * getattr(low, name) + chance * getattr(high, name) for name in ("cost", "calls", "verifications")
    )
    return Point(success, cost, calls, verifications, lambda _: tossed(low.build("q"), high.build("r"), chance))


def _slope(low: Point, high: Point) -> float:
    return (high.cost - low.cost) / (high.success - low.success)


def _chord(low: Point, high: Point, success: float) -> float:
    return low.cost + (success - low.success) * _slope(low, high) if high.success > low.success else low.cost
