"""The lower hull of cost against success, found from the best policy at each of a few exchange rates.

At the rate λ a solver minimises cost + λ · (highest success − success). Its policy is a point on or above the
hull, and its lower bound is a line on or below it. A coin toss between two policies gives the chord.
"""

from bisect import bisect_left
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import count, pairwise
from typing import NamedTuple, Protocol

from callfront.policies.building import tossed
from callfront.policies.tree import TreePolicy

NO_LOSS = 1e200  # A rate at which no saving is worth any success.
SUCCESS_TOLERANCE = 1e-12
COST_TOLERANCE = 1e-10  # Relative to the dearest step.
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
    def __init__(self, points: Iterable[Point], scale: float) -> None:
        points = list(points)
        self.highest = max(point.success for point in points)
        self.tolerance = COST_TOLERANCE * scale
        self.lines = [Line(0.0, 0.0)]
        self.corners: list[Point] = []
        self.add(points)

    def add(self, points: Iterable[Point]) -> None:
        top = self.highest - SUCCESS_TOLERANCE / 2
        snapped = [replace(point, success=self.highest) if point.success >= top else point for point in points]
        kept: list[Point] = []
        for point in sorted([*self.corners, *snapped], key=lambda point: (point.success, point.cost)):
            if kept and point.success - kept[-1].success < 1e-15 and point.cost >= kept[-1].cost:
                continue
            while kept and point.cost <= kept[-1].cost:
                kept.pop()
            while len(kept) > 1 and kept[-1].cost >= _chord(kept[-2], point, kept[-1].success) - self.tolerance / 100:
                kept.pop()
            kept.append(point)
        self.corners = kept

    def around(self, success: float) -> Sequence[Point]:
        """The corner that meets `success`, or else the two on either side of it."""
        place = bisect_left(self.corners, success - SUCCESS_TOLERANCE / 2, key=lambda point: point.success)
        alone = not place or self.corners[place].success <= success + SUCCESS_TOLERANCE / 2
        return self.corners[place - (not alone) : place + 1]

    def at(self, success: float) -> Point:
        low, *others = self.around(success)
        if not others:
            return low
        (high,) = others
        chance = (success - low.success) / (high.success - low.success)
        cost, calls, verifications = (
            (1 - chance) * getattr(low, name) + chance * getattr(high, name)
            for name in ("cost", "calls", "verifications")
        )
        return Point(success, cost, calls, verifications, lambda _: tossed(low.build("q"), high.build("r"), chance))

    def support(self, success: float) -> tuple[float, float]:
        """The least cost that the lines allow at `success`, and the slope of the line that says so."""
        return max((line.floor - line.slope * (self.highest - success), line.slope) for line in self.lines)

    def proved(self, success: float) -> bool:
        point = self.at(success)
        return point.cost - self.support(point.success)[0] <= self.tolerance

    def open_slopes(self, success: float | None) -> list[float]:
        """The rates that could still improve or prove the point at `success`, or else the whole curve."""
        edges = list(pairwise(self.corners))
        if success is None:
            gaps = [(_chord(*edge, at) - self.support(at)[0], edge) for edge in edges for at in [_middle(*edge)]]
            slopes = [_slope(*edge) for gap, edge in sorted(gaps, key=lambda pair: -pair[0]) if gap > self.tolerance]
            return slopes + [NO_LOSS] * (not slopes and not self.proved(self.highest))
        if self.proved(success):
            return []
        last = self.around(success)[-1]
        if last is self.corners[-1] and self.at(success) is last:
            return [NO_LOSS]
        return [_slope(*edges[max(0, self.corners.index(last) - 1)])]

    def refine(self, solver: Solver, success: float | None) -> None:
        """Solve until the point or curve is proved, or the solver has stopped."""
        for effort in count():
            tried: set[float] = set()
            while slopes := [slope for slope in self.open_slopes(success) if slope not in tried]:
                for slope in slopes:
                    if solver.stopped:
                        return
                    tried.add(slope)
                    point, line = solver.solve(slope, effort)
                    self.lines.append(line)
                    self.add([point])
            if not tried or effort == _MOST_EFFORT:
                return


def _slope(low: Point, high: Point) -> float:
    return (high.cost - low.cost) / (high.success - low.success)


def _chord(low: Point, high: Point, success: float) -> float:
    return low.cost + (success - low.success) * _slope(low, high) if high.success > low.success else low.cost


def _middle(low: Point, high: Point) -> float:
    return (low.success + high.success) / 2
