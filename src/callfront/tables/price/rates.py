"""A solver for the hull, made from a search that is exact at any one finite rate."""

from abc import ABC, abstractmethod

from callfront.tables.hull import NO_LOSS, STEEP, SUCCESS_TOLERANCE, Line, Point

_STEEPER = 32
_STEEPEST = _STEEPER**9  # In costs of the dearest step.


class RateSolver(ABC):
    knows_highest: bool

    def __init__(self, top: Point, paid: list[float]) -> None:
        """`top` has the highest success, at any cost. `paid` are the costs of the steps that are not free, rising."""
        self._top, self._paid = top, paid
        self._known: dict[float, tuple[Point, Line]] = {}

    @property
    @abstractmethod
    def stopped(self) -> str | None:
        """Why more effort would not help."""

    @abstractmethod
    def _best(self, slope: float) -> tuple[Point, bool]:
        """The best policy found at this rate, and whether it is proved the best."""

    def ends(self) -> list[Point]:
        ends = [self._at(0.0)[0], self._top]
        if self._top.cost > STEEP * self._paid[0]:  # It was chosen blind to costs, and would set a needless rate.
            ends.append(self.solve(NO_LOSS, 0)[0])
        return ends

    def solve(self, slope: float, effort: int) -> tuple[Point, Line]:
        if slope != NO_LOSS:
            return self._at(slope)
        # Values here are differences, which an endless rate would drown, so the rate climbs until it is enough.
        slope = self._paid[0]
        while True:
            point, line = self._at(slope := slope * _STEEPER)
            enough = point.success >= self._top.success - SUCCESS_TOLERANCE / 2
            if enough or self.stopped or slope >= _STEEPEST * self._paid[-1]:
                return point, line

    def _at(self, slope: float) -> tuple[Point, Line]:
        if slope not in self._known:
            point, proved = self._best(slope)
            loss = self._top.success - point.success
            floor = point.cost + (slope * loss if loss > SUCCESS_TOLERANCE / 2 else 0.0)
            self._known[slope] = point, Line(slope, floor) if proved else Line(0.0, 0.0)
        return self._known[slope]
