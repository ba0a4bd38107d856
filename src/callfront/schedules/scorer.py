"""Both distances of schedules, checked against each other, cached, and saved in checkpoints."""

from collections.abc import Callable
from fractions import Fraction
from functools import lru_cache, partial
from typing import Any, ClassVar, NamedTuple

from callfront.schedules.batches import Batches, nonempty
from callfront.schedules.distance import fixed_distance, permuted_distance
from callfront.schedules.model import Model, rounding_down
from callfront.schedules.ratios import LongFraction, below
from callfront.schedules.stopping import Meter, Stopped, WorkMeter
from callfront.search.driver import Driver

_PAIRS_FOR_TWO_THREADS = 128  # From here on, long products take the time, and GMP runs them side by side.
_MOST_STORED = 100_000  # Schedules whose distances a checkpoint holds.


class Distances(NamedTuple):
    fixed: Fraction | None
    permuted: Fraction | None


class Scorer:
    """Scores schedules of one oracle, and runs the benchmark's checks on each.

    A distance that the time or size limit cut short is None, and `stopped` then says which it was.
    """

    REVISION: ClassVar[int] = 1
    classes = (LongFraction,)

    def __init__(self, model: Model, driver: Driver, bound: Fraction = Fraction(0)) -> None:
        self.model, self.bound = model, bound
        self.stopped: str | None = None
        self.driver = driver
        self._cached = lru_cache(2**10)(self._score)
        self._stored: dict[Batches, Distances] = {}
        driver.keep(self, "distances", model.oracle)

    def __call__(self, batches: Batches) -> Distances:
        return self._cached((self.model.pairs,) if self.model.oracle.constant_head else nonempty(batches))

    def saved(self) -> Any:
        return list(self._stored.items())

    def restore(self, saved: Any) -> None:
        self._stored = {batches: Distances(*distances) for batches, distances in saved}

    def _score(self, batches: Batches) -> Distances:
        if batches in self._stored:
            return self._stored[batches]
        progress = f"scoring the batches {batches[:8]} exactly"
        if self.driver.threads > 1 and self.model.pairs >= _PAIRS_FOR_TWO_THREADS:
            fixed, permuted = self.driver.both(
                partial(self._attempt, fixed_distance, batches, progress, True),
                partial(self._attempt, permuted_distance, batches, None, True),
            )
        else:
            permuted = self._attempt(permuted_distance, batches, progress, False)
            fixed = self._attempt(fixed_distance, batches, progress, False)
        if fixed is not None and permuted is not None and below(fixed, permuted):
            raise ArithmeticError(f"the count distance of {batches} exceeds its vector distance")
        if any(value is not None and below(value, self.bound) for value in (fixed, permuted)):
            raise ArithmeticError(f"a distance of {batches} is below the certified bound")
        if self.driver.saving and fixed is not None and permuted is not None and len(self._stored) < _MOST_STORED:
            self._stored[batches] = Distances(fixed, permuted)
        return Distances(fixed, permuted)

    def _attempt(
        self,
        distance: Callable[[Model, Batches, Meter], Fraction],
        sizes: Batches,
        progress: str | None,
        threaded: bool,
    ) -> Fraction | None:
        try:
            with rounding_down() as context:
                context.allow_release_gil = threaded
                return distance(self.model, sizes, WorkMeter(self.driver, progress))
        except Stopped as stop:
            self.stopped = str(stop)
            return None
