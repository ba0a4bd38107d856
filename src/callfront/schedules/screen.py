"""Discard, by the bounds of `floats`, the schedules that cannot be best."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from fractions import Fraction
from itertools import islice, pairwise
from typing import Any, ClassVar

from callfront.schedules.batches import Batches, count_nonempty, from_cuts, nonempty, starts
from callfront.schedules.floats import Array, Findings, Floats, Stretch
from callfront.schedules.model import Model
from callfront.schedules.stopping import Stopped, WorkMeter
from callfront.search.driver import Driver

_WORTH_CLIMBING = 1000


def sizes_of(cuts: Array) -> Batches:
    return nonempty(from_cuts(cuts[1:-1].tolist(), int(cuts[-1])))


@dataclass
class Contenders:
    """The schedules that may have the greatest overlap under one objective."""

    leader: Batches
    best: float = 0.0  # The leader's overlap is at least this.
    _kept: list[tuple[Array, Array]] = field(default_factory=list)

    def add(self, cuts: Array, lower: Array, upper: Array) -> None:
        if len(cuts) and lower.max() > self.best:
            self.best, self.leader = float(lower.max()), sizes_of(cuts[lower.argmax()])
        if (alive := upper >= self.best).any():
            self._kept.append((cuts[alive], upper[alive]))

    @property
    def least_distance(self) -> Fraction:
        """No schedule seen is nearer to the teacher."""
        return max(Fraction(0), 1 - Fraction(max(float(upper.max()) for _, upper in self._kept)))

    @property
    def leaders_distance(self) -> Fraction:
        """The leader is at most this far from the teacher."""
        return 1 - Fraction(self.best)

    def saved(self) -> Any:
        alive = ((cuts, upper, upper >= self.best) for cuts, upper in self._kept)
        return self.leader, self.best, [(cuts[still], upper[still]) for cuts, upper, still in alive if still.any()]

    def survivors(self) -> Iterator[Batches]:
        """Some come twice."""
        for cuts, upper in self._kept:
            yield from map(sizes_of, cuts[upper >= self.best])


class Screen:
    """One pass over every schedule for both objectives, since the count's overlap caps the vector's."""

    REVISION: ClassVar[int] = 1  # Of the order of the schedules.

    def __init__(self, model: Model, groups: int, seeds: list[Batches], driver: Driver) -> None:
        self.fixed, self.permuted = Contenders(nonempty(seeds[0])), Contenders(nonempty(seeds[0]))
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
                self._climb(self.fixed, self._driver)
                self._climb(self.permuted, self._driver)
            self._stretches = self.floats.stretches(self._seen)
            whole = self._driver.run(self)
        except Stopped:
            whole = False
        self._driver.release(self)
        return whole

    def split(self) -> tuple[Stretch, float, float] | None:
        stretch = next(self._stretches, None)
        return None if stretch is None else (stretch, self.fixed.best, self.permuted.best)

    def advance(self, state: tuple[Stretch, float, float]) -> Findings:
        return self.floats.advance(state, WorkMeter(self._driver))

    def merge(self, found: Findings) -> None:
        seen, fixed, permuted = found
        self.fixed.add(*fixed)
        self.permuted.add(*permuted)
        self._seen += seen

    def saved(self) -> Any:
        return self._seen, self.fixed.saved(), self.permuted.saved()

    def restore(self, saved: Any) -> None:
        self._seen, self.fixed, self.permuted = saved[0], Contenders(*saved[1]), Contenders(*saved[2])

    def progress(self) -> str:
        return f"{self._seen / self._total:.0%} of the schedules screened; best {1 - self.fixed.best:.6g}"

    def _try(self, schedules: list[Batches]) -> None:
        cuts, meter = self.floats.cuts_of(schedules), WorkMeter(self._driver)
        self.merge((0, *self.floats.contenders(cuts, self.fixed.best, self.permuted.best, meter)))

    def _climb(self, contenders: Contenders, driver: Driver) -> None:
        """Move or add one cut at a time: a good first bound discards most schedules in the cheapest pass."""
        pairs, step = self.floats.pairs, max(1, self.floats.pairs // 8)
        while step and not driver.should_stop():
            leader = contenders.leader
            cuts = list(starts(leader)[1:])
            moves = [[*cuts[:j], cut + move, *cuts[j + 1 :]] for j, cut in enumerate(cuts) for move in (-step, step)]
            if len(leader) < self.floats.groups:
                moves += [[*cuts, (start + end) // 2] for start, end in pairwise([0, *cuts, pairs])]
            valid = (from_cuts(sorted(move), pairs) for move in moves if min(move) > 0 and max(move) < pairs)
            while (some := list(islice(valid, self.floats.slice_length))) and not driver.should_stop():
                self._try(some)
            if contenders.leader == leader:
                step //= 2
