"""The search for light words: many short trials, each a random walk on a random subproblem."""

from collections import deque
from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import numpy as np

from callfront.core.fields import Array
from callfront.linear.algebra import pack
from callfront.linear.methods.tanner_graph import Entries
from callfront.linear.pair import Pair
from callfront.linear.symmetry import group_elements
from callfront.linear.witnesses.subproblems import Lists, Matrix, grown, orbits_of, systematic_form
from callfront.linear.witnesses.walk import walk
from callfront.search.driver import Driver

_MOST_IN_FLIGHT = 64
_TRIAL_WORK = 5e5  # Cycles that a trial spends outside its kernels.
_LONGEST_WALK = 3e7
_KEPT_WORDS = 24


class _Word(NamedTuple):
    support: Array
    subgroup: Array  # Generators of a group that fixes it, one a row.
    orbits: int  # Of that group. Words with the same weight and this number count as alike.


class _Trial(NamedTuple):
    number: int
    words: list[_Word]  # The lightest words known, in order.
    work_limit: float


class WitnessSearch:
    """Looks for ever lighter words of one pair. For one seed it finds the same words on any number of threads."""

    REVISION = 1

    def __init__(self, pair: Pair, seed: int) -> None:
        self.spent = 0  # Estimated cycles.
        self._pair, self._seed, self._trials = pair, seed, 0
        self._words: list[_Word] = []
        self._generators: tuple[Array, ...] = ()
        self._elements = np.zeros((0, pair.length), np.int64)
        self._in_flight: deque[float] = deque()  # The work limit of each trial.
        self._to_beat, self._until = 0, 0.0
        self.progress: Callable[[], str] = str

    def run(
        self, driver: Driver, generators: tuple[Array, ...], to_beat: int, work: float, progress: Callable[[], str]
    ) -> Array | None:
        """The support of a word lighter than `to_beat`; None if about `work` more cycles, or the time left, find none.

        `generators` are symmetries of the pair. A later call may bring more of them.
        """
        if not self._pair.length or not self._pair.most_resolved or to_beat <= 1 or driver.should_stop(progress):
            return None
        if len(generators) != len(self._generators):
            self._generators, self._elements = generators, group_elements(generators, self._pair.length)[1:]
        self._to_beat, self._until, self.progress = to_beat, self.spent + work, progress
        self._in_flight.clear()
        self._matrix  # noqa: B018
        driver.run(self)
        self.progress = str
        return self._words[0].support if self._beaten else None

    def saved(self) -> list[int]:
        return [self._trials, self.spent]

    def restore(self, saved: list[int]) -> None:
        self._trials, self.spent = saved

    def split(self) -> _Trial | None:
        left = self._until - self.spent - sum(self._in_flight)
        if self._beaten or left <= 0 or len(self._in_flight) == _MOST_IN_FLIGHT:
            return None
        self._trials += 1
        self._in_flight.append(min(_LONGEST_WALK, left, 1e6 + self.spent / 30))
        return _Trial(self._trials, self._words, self._in_flight[-1])

    def advance(self, trial: _Trial) -> tuple[_Word | None, int]:
        if self._beaten:  # Then `merge` ignores this trial, so it does not matter when a thread notices.
            return None, 0
        rng, n = np.random.default_rng([self._seed, trial.number]), self._pair.length
        state = rng.integers(2**63, size=1, dtype=np.uint64)
        subgroup = self._random_subgroup(rng)
        labels, starts, members = orbits_of(subgroup)
        orbits, order, growth = Lists(starts, members), rng.permutation(n), float(n)
        if rng.random() < 0.5:
            coarse, *lists = orbits_of(np.concatenate((subgroup, self._random_subgroup(rng))))
            order, growth = grown(self._matrix, coarse, Lists(*lists), order[:1], 10, state), 1 + rng.random()
        block, basic, free, work = systematic_form(self._pair.tables, self._matrix, labels, orbits, order, growth)
        if not len(free):
            return None, int(work + _TRIAL_WORK)
        limit = int(min(trial.work_limit, 10 * len(free) ** 2 * len(basic)))
        found, walked = walk(self._pair.tables, block, basic, free, np.diff(starts), True, limit, state)
        return _Word(np.flatnonzero(np.isin(labels, found)), subgroup, len(starts)), int(work + walked + _TRIAL_WORK)

    def merge(self, found: tuple[_Word | None, int]) -> None:
        self._in_flight.popleft()
        if self._beaten:
            return
        word, work = found
        self.spent += work
        if word is not None:
            others = [old for old in self._words if (len(old.support), old.orbits) != (len(word.support), word.orbits)]
            self._words = sorted([word, *others], key=lambda kept: len(kept.support))[:_KEPT_WORDS]

    @property
    def _beaten(self) -> bool:
        return bool(self._words) and len(self._words[0].support) < self._to_beat

    @cached_property
    def _matrix(self) -> Matrix:
        pair, field = self._pair, self._pair.field
        checks = pair.checks if pair.sparse_checks is None else pair.sparse_checks
        rows, columns, height = Entries.of(checks)
        by_column = np.argsort(columns, kind="stable")
        flips = pair.flips
        if len(flips) > (1 if field.size == 2 else 32):
            mixing = np.random.default_rng(self._seed).integers(
                field.size, size=(64 if field.size == 2 else 32, pair.most_resolved)
            )
            flips = pack(field.product(mixing.astype(field.dtype), pair.logicals).T, field)
        return Matrix(
            Lists(np.searchsorted(columns[by_column], np.arange(pair.length + 1)), rows[by_column]),
            checks[rows, columns][by_column].astype(np.uint16),
            Lists(np.searchsorted(rows, np.arange(height + 1)), columns),
            np.ascontiguousarray(flips),
        )

    def _random_subgroup(self, rng: np.random.Generator) -> Array:
        count = rng.choice([0, 1, 1, 1, 2, 2]) if len(self._elements) else 0
        chosen = [_random_power(self._elements[rng.integers(len(self._elements))], rng) for _ in range(count)]
        return np.array(chosen, np.int64).reshape(count, self._pair.length)


def _random_power(permutation: Array, rng: np.random.Generator) -> Array:
    """A power of the permutation, whose order on the longest cycle is a random divisor of that cycle's length."""
    permutation = permutation.astype(np.int64)
    longest = int(np.diff(orbits_of(permutation[None])[1]).max())
    divisors = np.flatnonzero(longest % np.arange(1, max(2, longest)) == 0) + 1
    exponent, power = int(divisors[rng.integers(len(divisors))]), np.arange(len(permutation))
    while exponent:
        if exponent % 2:
            power = permutation[power]
        permutation, exponent = permutation[permutation], exponent // 2
    return power
