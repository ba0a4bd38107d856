"""Discard, by the bounds of `floats`, the schedules that cannot be best."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from fractions import Fraction
from itertools import islice, pairwise
from typing import Any, ClassVar

from callfront.schedules.batches import Batches, count_nonempty, from_cuts, nonempty, starts
from callfront.schedules.floats import Array, Floats, Screened, Stretch
from callfront.schedules.model import Model
from callfront.schedules.stopping import Stopped, WorkMeter
from callfront.search.driver import Driver

_WORTH_CLIMBING = 1000  # With more schedules than this, hill climbing for a first incumbent saves time.


def sizes_of(cuts: Array) -> Batches:
    return nonempty(from_cuts(cuts[1:-1].tolist(), int(cuts[-1])))


@dataclass
class Candidates:
    """The schedules that may have the greatest overlap under one objective."""

    incumbent: Batches  # The best schedule so far.
    best: float = 0.0  # The incumbent's overlap is at least this.
    _kept: list[tuple[Array, Array]] = field(default_factory=list)  # Cuts, with upper bounds on their overlaps.

    def add(self, cuts: Array, lower: Array, upper: Array) -> None:
        if len(cuts) and lower.max() > self.best:
            self.best, self.incumbent = float(lower.max()), sizes_of(cuts[lower.argmax()])
        if (alive := upper >= self.best).any():
            self._kept.append((cuts[alive], upper[alive]))

    @property
    def least_distance(self) -> Fraction:
        """No schedule seen is nearer to the teacher."""
        return max(Fraction(0), 1 - Fraction(max(float(upper.max()) for _, upper in self._kept)))

    @property
    def incumbent_distance(self) -> Fraction:
        """The incumbent is at most this far from the teacher."""
        return 1 - Fraction(self.best)

    def saved(self) -> Any:
        alive = ((cuts, upper, upper >= self.best) for cuts, upper in self._kept)
        return self.incumbent, self.best, [(cuts[still], upper[still]) for cuts, upper, still in alive if still.any()]

    def survivors(self) -> Iterator[Batches]:
        """The schedules that were not ruled out. One that was also a seed appears twice."""
        for cuts, upper in self._kept:
            yield from map(sizes_of, cuts[upper >= self.best])


class Screen:
    """One pass over every schedule for both objectives, since the permuted overlap bounds the fixed one from above."""

    REVISION: ClassVar[int] = 1  # Raise it if the order of the schedules changes: a checkpoint counts along it.

    def __init__(self, model: Model, groups: int, seeds: list[Batches], driver: Driver) -> None:
        self.fixed, self.permuted = Candidates(nonempty(seeds[0])), Candidates(nonempty(seeds[0]))
        self._model, self._groups, self._seeds, self._driver = model, groups, seeds, driver
        self._seen, self._total = 0, count_nonempty(model.pairs, groups)

    def seed(self) -> bool:
        """Build the tables and try the seeds. False if the driver stopped first."""
        try:
            self.floats = self.portable = Floats(self._model, self._groups, WorkMeter(self._driver))
            self._try(self._seeds)
        except Stopped:
            return False
        return True

    def run(self) -> bool:
        """Whether every schedule was screened before the driver stopped."""
        if not self.seed():
            return False
        self._driver.keep(self, "screen", self._model.oracle, self._groups)
        try:
            if not self._seen and self._total > _WORTH_CLIMBING:
                self._hill_climb(self.fixed, self._driver)
                self._hill_climb(self.permuted, self._driver)
            self._stretches = self.floats.stretches(self._seen)
            complete = self._driver.run(self)
        except Stopped:
            complete = False
        self._driver.release(self)
        return complete

    def split(self) -> tuple[Stretch, float, float] | None:
        stretch = next(self._stretches, None)
        return None if stretch is None else (stretch, self.fixed.best, self.permuted.best)

    def advance(self, state: tuple[Stretch, float, float]) -> Screened:
        return self.floats.advance(state, WorkMeter(self._driver))

    def merge(self, found: Screened) -> None:
        seen, fixed, permuted = found
        self.fixed.add(*fixed)
        self.permuted.add(*permuted)
        self._seen += seen

    def saved(self) -> Any:
        return self._seen, self.fixed.saved(), self.permuted.saved()

    def restore(self, saved: Any) -> None:
        self._seen, self.fixed, self.permuted = saved[0], Candidates(*saved[1]), Candidates(*saved[2])

    def progress(self) -> str:
        return f"{self._seen / self._total:.0%} of the schedules screened; best {1 - self.fixed.best:.6g}"

    def _try(self, schedules: list[Batches]) -> None:
        cuts, meter = self.floats.cuts_of(schedules), WorkMeter(self._driver)
        self.merge((0, *self.floats.candidates(cuts, self.fixed.best, self.permuted.best, meter)))

    def _hill_climb(self, candidates: Candidates, driver: Driver) -> None:
        """Move or add one cut at a time: a good first bound discards most schedules in the cheapest pass."""
        pairs, step = self.floats.pairs, max(1, self.floats.pairs // 8)
        while step and not driver.should_stop():
            incumbent = candidates.incumbent
            cuts = list(starts(incumbent)[1:])
            moves = [[*cuts[:j], cut + move, *cuts[j + 1 :]] for j, cut in enumerate(cuts) for move in (-step, step)]
            if len(incumbent) < self.floats.groups:
                moves += [[*cuts, (start + end) // 2] for start, end in pairwise([0, *cuts, pairs])]
            valid = (from_cuts(sorted(move), pairs) for move in moves if min(move) > 0 and max(move) < pairs)
            while (some := list(islice(valid, self.floats.slice_length))) and not driver.should_stop():
                self._try(some)
            if candidates.incumbent == incumbent:
                step //= 2
