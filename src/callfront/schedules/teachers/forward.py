"""The forward pass that gives each row's chance under a sampler, in floats or in rationals."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from fractions import Fraction
from functools import cache
from math import comb, inf
from typing import Any

import numpy as np
from gmpy2 import mpq

from callfront.core import memory
from callfront.core.fields import Array
from callfront.schedules.stopping import SIZE_LIMIT, Meter, Stopped
from callfront.schedules.teachers import kernels
from callfront.schedules.teachers.denoisers import States
from callfront.schedules.teachers.rules import Highest, Independent, Rule
from callfront.schedules.teachers.stages import WIDEST, Stage, size_of

MOST_CELLS, MOST_SETS = 2**26, 2**21  # Of one round's masses, which take 8 bytes each.
EXACT_COST = 256  # How many times as long a move takes in rationals.
_BATCH_HEADS, _EXACT_BATCH_HEADS = 2**16, 2**11
_SLICE = 2**22  # Moves in floats between two looks at the clock.
_FORECAST_FROM = 2**25  # Work in a round, after which the rest is forecast.


class TooSlow(Stopped):
    """The size limit that was reached is the one on work, and not the one on memory."""


class Forward:
    """One run of the pass. It raises `Stopped` when its time is up, or as soon as it foresees over `most_work`."""

    def __init__(self, denoiser: Any, temperature: Fraction, meter: Meter, most_work: float = inf) -> None:
        self.denoiser, self.temperature, self.meter, self.most_work = denoiser, temperature, meter, most_work
        self.exact: bool = denoiser.exact
        self.work = 0  # Moves, and heads looked at.
        self.expected_rounds: Any = 0
        self.most_rounds = 0
        self.saw_values = False
        self.terms = self.factors = 0  # Bounds on the additions and on the heads behind any one result.

    def run(self, stages: Sequence[Stage]) -> Array:
        """Each row's chance of being generated."""
        chances = np.full(self.denoiser.rows, mpq(1), object if self.exact else float)
        idle = 0
        for stage in stages:
            if not stage.positions:
                idle += 1
                continue
            first, classes = self.denoiser.enter(stage)
            chances, idle = self._stage(stage, chances[first], idle)[classes], 0
        return chances

    def _stage(self, stage: Stage, chances: Array, idle: int) -> Array:
        """The chances after a stage, from those before it. `idle` rounds that reveal nothing come first."""
        width, finished = len(stage.positions), 0 * chances
        if width > WIDEST and stage.rounds > 1:
            raise Stopped(SIZE_LIMIT)
        moves, sets = size_of(stage) or (0, 0)
        if sets > min(MOST_SETS, MOST_CELLS // len(chances)):
            raise Stopped(SIZE_LIMIT)
        if self.work + moves * len(chances) > self.most_work:
            raise TooSlow(SIZE_LIMIT)
        lefts, masses = np.array([2 ** min(width, WIDEST) - 1]), chances[None]
        rounds_left = cache(stage.rounds_left)
        for step in range(1, stage.rounds + 1):
            if not lefts.any():
                break
            last, work, done = step == stage.rounds, self.work, 0
            later = _Masses(len(chances), 1 if last else 2**width, self.exact)
            large = not self.exact and (2**width > later.room or work + len(chances) * 3**width > self.most_work)
            for slots, shown, masked in self._batches(lefts, width, len(chances)):
                given = masses[slots]
                states = self.denoiser.states(shown, masked, given > 0)
                cells = given.take(np.repeat(states.sets * len(chances), np.diff(states.firsts)) + states.members)
                self.expected_rounds += (1 + idle) * (cells[states.firsts[:-1]] * states.copies).sum()
                self._spend(len(states.heads.chances) + len(states.places) + given.size)
                if not last and self.denoiser.perfect and (more := rounds_left(step, masked.shape[1])) is not None:
                    self._settle(states, cells, more, finished)
                rule = Rule(stage, step, states, self.denoiser, self.meter)
                for move in rule.moves(self.temperature):
                    if large and not done and isinstance(move, Highest) and move.ceiling == inf:
                        alike = int(np.count_nonzero(np.bitwise_count(lefts) == states.width))
                        self._foresee(move, states, cells, shown.shape[1], alike, later.room)
                    self._move(move, states, cells, 0 * slots if last else lefts[slots], later)
                self.saw_values |= rule.saw_values
                # The sets come in ascending size, so this forecast errs on the low side.
                done, spent = done + len(slots), self.work - work
                if spent > _FORECAST_FROM and work + spent * np.count_nonzero(lefts) / done > self.most_work:
                    raise TooSlow(SIZE_LIMIT)
            self.most_rounds, self.terms = self.most_rounds + 1 + idle, self.terms + len(lefts)
            self.factors, idle = self.factors + width, 0
            lefts, masses = later.result()
            finished += masses[lefts == 0].sum(axis=0)
        return finished

    def _foresee(self, move: Highest, states: States, cells: Array, shown: int, sets: int, room: int) -> None:
        """Stop before a ranked round that is too large, to judge by this sample of its `sets` sets. It errs low.

        Each position can draw a score no higher than the highest of the heads' lowest scores. So a cell reaches every
        set of the right size among the positions whose own tokens score at least that.
        """
        lowest = np.minimum.reduceat(np.where(move.scores > 0, move.scores, inf), states.heads.starts[:-1])
        counts, binomials = np.diff(states.firsts), _binomials(shown + states.width)
        floors, sizes = np.repeat(lowest.reshape(-1, states.width).max(axis=1), counts), np.repeat(move.sizes, counts)
        able = (move.scores[states.entries()] >= floors[:, None]).sum(axis=1)
        moves, reached = binomials[able, sizes] * (cells > 0), np.zeros(len(states.masked))
        # No more of this round's sets can lead to a later one than it has subsets of their size.
        np.maximum.at(reached, np.repeat(states.sets, counts), moves / binomials[shown + sizes, sizes])
        if sets * reached.mean() > room * (1 + 1e-9):
            raise Stopped(SIZE_LIMIT)
        if self.work + sets * moves.sum() / len(reached) > self.most_work:
            raise TooSlow(SIZE_LIMIT)

    def _settle(self, states: States, cells: Array, rounds: Any, finished: Array) -> None:
        """Finish the states that force every masked position, which take `rounds` more. Their order does not matter."""
        settled = np.diff(states.heads.starts[:: states.width]) == states.width
        firsts = states.firsts[:-1]
        mass = (cells[firsts] * states.copies)[settled].sum()
        self.expected_rounds += (rounds if self.exact else float(rounds)) * mass
        np.add.at(finished, states.members[firsts[settled]], cells[firsts[settled]])
        cells[firsts[settled]] = 0

    def _batches(self, lefts: Array, width: int, rows: int) -> Iterator[tuple[Array, Array, Array]]:
        """Some slots at a time, whose sets have one size, with the positions that each shows and masks."""
        sizes, shifts = np.bitwise_count(lefts), np.minimum(np.arange(width), WIDEST - 1)
        for size in np.unique(sizes[sizes > 0]).tolist():
            slots = np.flatnonzero(sizes == size)
            step = max(1, (_EXACT_BATCH_HEADS if self.exact else _BATCH_HEADS) // (rows * size))
            count = -(-len(slots) // step)
            for start in range(count):
                batch = slots[start::count]  # Spread out, so that a forecast from the first batches is fair.
                hidden = (lefts[batch, None] >> shifts & 1).astype(bool)
                shown, masked = (np.ascontiguousarray(part.nonzero()[1]) for part in (~hidden, hidden))
                yield batch, shown.reshape(len(batch), -1), masked.reshape(len(batch), -1)

    def _move(self, move: Independent | Highest, states: States, masses: Array, lefts: Array, later: "_Masses") -> None:
        width, budget = states.width, _SLICE // EXACT_COST if self.exact else _SLICE
        bits = lefts[:, None] & (1 << np.minimum(states.masked, WIDEST))
        flat = states.sets, lefts, bits.ravel(), states.firsts, states.members, states.places, states.heads.starts
        cells = (*self._given(*flat, masses), width, later.rows)
        scratch = self._given(np.zeros((7, width + 1)), np.zeros((6, width + 1), np.int64))
        at = 0
        if isinstance(move, Independent):
            kept, stay = self._given(move.kept, move.stay)
            advance = kernels.interpreted(kernels.move_independently) if self.exact else kernels.move_independently
            while at < len(masses):
                at, work = advance(cells, kept, stay, move.idle, later.target, scratch, at, budget)
                self._spend(work)
        else:
            chances = self._given(move.draws, move.scores, move.sizes, _shares(width, self.exact))
            ranking, above = (*chances, move.ceiling, states.heads.slack), move.ceiling
            advance = kernels.interpreted(kernels.move_highest) if self.exact else kernels.move_highest
            while at < len(states.sets):
                at, above, work = advance(cells, ranking, later.target, scratch, at, above, budget)
                self._spend(work)

    def _given(self, *arrays: Array) -> tuple[Any, ...]:
        """Arrays as the kernels take them. Plain Python indexes lists faster."""
        return tuple(array.tolist() for array in arrays) if self.exact else arrays

    def _spend(self, work: int) -> None:
        self.work += work
        if work == kernels.FULL:
            raise Stopped(SIZE_LIMIT)
        if self.work > self.most_work:
            raise TooSlow(SIZE_LIMIT)
        self.meter(work * (EXACT_COST if self.exact else 1))


class _Masses:
    """The masses after a round: a slot, with a mass for each row, for each set of masked positions that is reached."""

    def __init__(self, rows: int, sets: int, exact: bool) -> None:
        room = max(1, min(sets, MOST_SETS, MOST_CELLS // (16 if exact else 1) // rows))
        while room > 1 and not memory.fits(room * (rows * (160 if exact else 8) + 64)):
            room //= 2
        size = sets if sets <= 2 * room else 2 * room + 1
        self.rows, self.exact, self.room = rows, exact, room
        self.target: Any
        if exact:
            self.target = [-1] * size, [0] * size, [0, room], defaultdict(int)
        else:  # The system gives the zeros their memory only when they are first used.
            self.target = np.full(size, -1), np.zeros(size, np.int64), np.array([0, room]), np.zeros(room * rows)

    def result(self) -> tuple[Array, Array]:
        """Each slot's set, and its masses."""
        keys, slots, room, masses = self.target
        keys, lefts = np.asarray(keys), np.empty(room[0], np.int64)
        lefts[np.asarray(slots)[keys >= 0]] = keys[keys >= 0]
        if self.exact:
            dense = np.zeros(len(lefts) * self.rows, object)
            dense[list(masses)] = list(masses.values())
            masses = dense
        return lefts, masses[: len(lefts) * self.rows].reshape(-1, self.rows)


@cache
def _binomials(width: int) -> Array:
    return np.array([[comb(n, k) for k in range(width + 1)] for n in range(width + 1)], float)


@cache
def _shares(width: int, exact: bool) -> Array:
    """1 / C(t + m, m), for t and m from 0 to `width`."""
    shares = [mpq(1, comb(t + m, m)) for t in range(width + 1) for m in range(width + 1)]
    return np.array(shares, object if exact else float)
