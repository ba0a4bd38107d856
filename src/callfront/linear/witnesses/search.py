"""The search for light words: many short trials, which share a list of the lightest words found so far."""

from collections import deque
from collections.abc import Callable
from typing import ClassVar, NamedTuple

import numpy as np

from callfront.core.fields import Array
from callfront.linear.pair import Pair
from callfront.linear.witnesses.trials import Trials, Word
from callfront.search.driver import Driver

_KEPT_WORDS = 24
_MOST_IN_FLIGHT = 64
_TRIAL_WORK = 400_000  # Cycles that a trial spends outside its kernels.
_LEAST_WORK, _MOST_WORK = 1e6, 1e7  # The range of a trial's work limit, which grows with the work done.


class _Slice(NamedTuple):
    number: int
    words: list[Word]  # The lightest words known, in order.
    work_limit: int


class WitnessSearch:
    """Looks for ever lighter words of one pair. For one seed it finds the same words on any number of threads.

    A checkpoint keeps its counters, so that a resumed search makes new trials.
    """

    REVISION: ClassVar[int] = 1

    def __init__(self, pair: Pair, seed: int) -> None:
        self.spent = 0  # Estimated cycles.
        self.progress: Callable[[], str] = str
        self._pair, self._seed, self._count = pair, seed, 0
        self._words: list[Word] = []
        self._trials: Trials | None = None
        self._in_flight: deque[int] = deque()  # The work limit of each trial.
        self._to_beat, self._until = 0, 0.0

    def run(
        self, driver: Driver, generators: tuple[Array, ...], to_beat: int, work: float, progress: Callable[[], str]
    ) -> Array | None:
        """The support of a word lighter than `to_beat`; None if about `work` more cycles, or the time left, find none.

        `generators` are symmetries of the pair. A later call may bring more of them.
        """
        if not self._pair.length or not self._pair.most_resolved or to_beat <= 1 or driver.should_stop(progress):
            return None
        if self._trials is None:
            self._trials = Trials(self._pair)
        self._trials.use(generators)
        self._to_beat, self._until, self.progress = to_beat, self.spent + work, progress
        self._in_flight.clear()
        driver.run(self)
        self.progress = str
        return np.sort(self._trials.columns[self._words[0].support]) if self._beaten else None

    def saved(self) -> list[int]:
        return [self._count, self.spent]

    def restore(self, saved: list[int]) -> None:
        self._count, self.spent = saved

    def split(self) -> _Slice | None:
        left = self._until - self.spent - sum(self._in_flight)
        if self._beaten or left <= 0 or len(self._in_flight) == _MOST_IN_FLIGHT:
            return None
        self._count += 1
        self._in_flight.append(int(min(_MOST_WORK, _LEAST_WORK + min(left, self.spent / 30))))
        return _Slice(self._count, self._words, self._in_flight[-1])

    def advance(self, trial: _Slice) -> tuple[Word | None, int]:
        if self._beaten:  # Then `merge` ignores this trial, so it does not matter when a thread notices.
            return None, 0
        assert self._trials is not None
        return self._trials.attempt(trial.words, trial.work_limit, np.random.default_rng([self._seed, trial.number]))

    def merge(self, found: tuple[Word | None, int]) -> None:
        self._in_flight.popleft()
        if self._beaten:
            return
        word, work = found
        self.spent += work + _TRIAL_WORK
        if word is not None:
            key = len(word.support), word.orbit_count
            others = [old for old in self._words if (len(old.support), old.orbit_count) != key]
            self._words = sorted([word, *others], key=lambda kept: len(kept.support))[:_KEPT_WORDS]

    @property
    def _beaten(self) -> bool:
        return bool(self._words) and len(self._words[0].support) < self._to_beat
