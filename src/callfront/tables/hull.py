"""The lower convex hull of expected cost against success, by Lagrangian relaxation.

The *rate* λ is the Lagrange multiplier: the cost that one unit of success is worth. At a rate, a solver minimises
cost + λ · (highest success − success). Its policy is a point on or above the hull, and its lower bound is a line of
slope λ on or below it. Tossing a coin between two policies gives any point on the chord between theirs.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import count, pairwise
from typing import NamedTuple, Protocol

from callfront.policies.building import tossed
from callfront.policies.tree import TreePolicy

NO_LOSS = 1e200  # A rate so high that no saving in cost makes up for any loss of success.
SUCCESS_TOLERANCE = 1e-12
COST_TOLERANCE = 1e-10  # Relative to the expected cost, or to the cheapest step if that is more.
STEEP = 1e4  # In the same unit: from this rate on, the rounding of a success can move a cost past the tolerance.
_NOTICEABLE = 1e-8  # In the same unit: the tolerance of a certificate. A bound allows for any larger rounding.
_MOST_EFFORT = 16


@dataclass(frozen=True, eq=False)
class Point:
    """A policy's expectations. `build(letter)` makes it, and names its designed sources with that letter.

    A result keeps `build` to make its policy on request, so it must pickle: no lambda or local function.
    """

    success: float
    cost: float
    calls: float
    verifications: float
    build: Callable[[str], TreePolicy] = field(repr=False)


def already_built(policy: TreePolicy) -> Callable[[str], TreePolicy]:
    """The `build` of a point whose policy exists and has no designed source."""
    return partial(_same, policy)


def _same(policy: TreePolicy, _: str) -> TreePolicy:
    return policy


class Line(NamedTuple):
    """Every policy has cost + `slope` · (highest − success) ≥ `intercept`."""

    slope: float
    intercept: float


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
    def __init__(self, points: Iterable[Point], cheapest_step: float) -> None:
        """`cheapest_step` is the cost of the cheapest step that is not free."""
        points = list(points)
        self.highest = max(point.success for point in points)
        self._cheapest_step = cheapest_step
        self.lines = [Line(0.0, 0.0)]
        self.unresolved = 0.0  # Success that a solver may have overlooked as rounding. Lower bounds allow for it.
        self.resolution: Callable[[float], float] = lambda _: 0.0  # Likewise, near a success, as a tie between values.
        self.corners: list[Point] = []
        self.add(points)

    def unit(self, cost: float) -> float:
        """The scale of the rounding in this expected cost. An expensive step that is never taken must not raise it."""
        return max(self._cheapest_step, cost)

    def tolerance(self, cost: float) -> float:
        return COST_TOLERANCE * self.unit(cost)

    def add(self, points: Iterable[Point]) -> None:
        """Keep the corners of the hull of these points and the present corners, by rising success and cost."""
        top = self.highest - SUCCESS_TOLERANCE / 2
        snapped = [replace(point, success=self.highest) if point.success >= top else point for point in points]
        kept: list[Point] = []
        for point in sorted([*self.corners, *snapped], key=lambda point: (point.success, point.cost)):
            if kept and point.success - kept[-1].success < 1e-15 and point.cost >= kept[-1].cost:
                continue
            while kept and point.cost <= kept[-1].cost:
                kept.pop()
            while len(kept) > 1 and self._above_chord(kept[-2], kept[-1], point):
                kept.pop()
            kept.append(point)
        self.corners = kept

    def _above_chord(self, low: Point, middle: Point, high: Point) -> bool:
        return middle.cost >= _chord(low, high, middle.success) - self.tolerance(middle.cost) / 100

    def around(self, success: float) -> Sequence[Point]:
        """The corner that meets `success`, or else the two on either side of it."""
        place = self._place(success)
        if not place or self.corners[place].success <= success + SUCCESS_TOLERANCE / 2:
            return self.corners[place : place + 1]
        return self.corners[place - 1 : place + 1]

    def at(self, success: float) -> Point:
        low, *others = self.around(success)
        if not others:
            return low
        (high,) = others
        return _mixed(low, high, (success - low.success) / (high.success - low.success), success)

    def within_budget(self, budget: float) -> Point:
        """The highest point of the hull at no more than this cost, or else its cheapest corner."""
        low, high = self._edge_from(budget)
        if low is high or budget <= low.cost + self.tolerance(low.cost) / 100:
            return low
        chance = (budget - low.cost) / (high.cost - low.cost)
        return _mixed(low, high, chance, low.success + chance * (high.success - low.success))

    def edge_middle(self, budget: float) -> float:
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
            # The slope of the edge that leads here is enough for a proof. A far steeper line would only magnify the
            # rounding of `success`, so it is left out.
            edge = self._edge_to(success)
            steepest = max(2 * _slope(*edge), STEEP * self.unit(edge[0].cost))
        lines = (line for line in self.lines if line.slope <= steepest)
        loss = self.highest - success + self.unresolved if success < self.highest else self.highest - success
        error = self.resolution(success)

        def bound(line: Line) -> tuple[float, float]:
            least = line.intercept - line.slope * loss
            if line.slope * error > _NOTICEABLE * self.unit(least):
                least -= line.slope * error
            return least, line.slope

        return max(map(bound, lines))

    def corner_slope(self, success: float) -> float:
        """A slope well between those of the two edges at this corner, so that no rounding of it favours a neighbour."""
        place = self._place(success)
        slopes = [_slope(*edge) for edge in pairwise(self.corners[max(0, place - 1) : place + 2])]
        return sum(slopes) / 2 if place + 1 < len(self.corners) else 2 * sum(slopes)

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
            return slopes if slopes or self.proved(self.highest) else [NO_LOSS]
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
    return Point(success, cost, calls, verifications, partial(_toss_between, low, high, chance))


def _toss_between(low: Point, high: Point, chance: float, _: str) -> TreePolicy:
    return tossed(low.build("q"), high.build("r"), chance)


def _slope(low: Point, high: Point) -> float:
    return (high.cost - low.cost) / (high.success - low.success)


def _chord(low: Point, high: Point, success: float) -> float:
    return low.cost + (success - low.success) * _slope(low, high) if high.success > low.success else low.cost
