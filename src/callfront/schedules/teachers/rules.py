"""Ask a sampler what it does in each of a batch of states."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np
from gmpy2 import mpq

from callfront.core.fields import Array
from callfront.schedules.orders import BY_HEAD, BY_INDEX, Heads, entropy_bounded
from callfront.schedules.ratios import as_fraction
from callfront.schedules.sampler import EntropyBounded, Round, Unavailable
from callfront.schedules.stopping import Meter
from callfront.schedules.teachers.denoisers import CALL, Partial, States
from callfront.schedules.teachers.stages import IndexedPosition, Stage, checked_group


@dataclass(frozen=True, slots=True)
class TeacherRound(Round):
    sequence: Partial  # The whole of it, with None at each masked position.


@dataclass(frozen=True, slots=True)
class TeacherPosition(IndexedPosition):
    head: dict[Any, Any]  # The chance of each token.
    token: Any  # The one just drawn. Ranking by it, or by its chance, leaves the class.
    confidence: Any


@dataclass(frozen=True)
class Independent:
    """Each position is revealed or not on its own."""

    kept: Array  # For each entry, the chance that it is drawn and revealed.
    stay: Array  # For each head, the chance that it stays masked.
    idle: bool = True  # Whether a round may reveal nothing.


@dataclass(frozen=True)
class Highest:
    """The positions with the highest scores are revealed, if the lowest of those is below `ceiling`."""

    draws: Array
    scores: Array
    sizes: Array  # For each state.
    ceiling: Any = float("inf")


class Rule:
    """One round of a stage's sampler, on one batch of states."""

    def __init__(self, stage: Stage, step: int, states: States, denoiser: Any, meter: Meter) -> None:
        self.stage, self.states, self.denoiser, self.meter = stage, states, denoiser, meter
        self.sampler, self.round = stage.sampler, stage.round(step, states.width)
        self.number: Callable[[Any], Any] = mpq if states.heads.exact else float
        self.saw_values = False  # Whether the choice of positions depended on the tokens drawn.

    def moves(self, temperature: Fraction) -> Iterator[Independent | Highest]:
        sampler, heads, width = self.sampler, self.states.heads, self.states.width
        drawn = heads.tempered(temperature)
        draws, ranked = drawn.chances, drawn if sampler.after_temperature and temperature else heads
        if self.round.step == self.round.rounds:
            yield Independent(draws, np.zeros(len(heads.starts) - 1, draws.dtype))
        elif sampler.rate is not None or sampler.groups is not None:
            rates = self._rates()
            yield Independent(draws * heads.by_entry(rates), self._array([1]) - rates)
        elif sampler.threshold is not None:
            self.saw_values = True
            least = self.number(sampler.threshold) * heads.slack
            sure = ranked.chances >= least
            yield Independent(np.where(sure, draws, 0), heads.total(np.where(sure, 0, draws)), idle=False)
            yield Highest(draws, np.where(draws > 0, ranked.chances, 0), np.ones_like(self.states.sets), least)
        else:
            if isinstance(sampler, EntropyBounded):
                sizes = entropy_bounded(np.sort(ranked.entropies().reshape(-1, width)), sampler.gamma)
            else:
                sizes = np.array(self._by_state(sampler.tokens_in))
            sizes = np.broadcast_to(sizes, self.states.sets.shape).astype(np.int64)
            if not sizes.all():
                yield Independent(0 * draws, np.repeat(sizes == 0, width) * self._array([1]))
            if sizes.any():
                yield Highest(draws, np.where(draws > 0, self._scores(ranked), 0), sizes)

    def _array(self, values: list[Any]) -> Array:
        return np.array([self.number(value) for value in values], self.states.heads.chances.dtype)

    def _by_state(self, rule: Callable[[Round], Any]) -> list[Any]:
        """The rule's answer in each state, or one answer for all if it does not look at the sequence."""
        try:
            return [rule(self.round)]
        except Unavailable:
            return [rule(round) for round in self._rounds()]

    def _rounds(self) -> Iterator[TeacherRound]:
        r = self.round
        for state in range(len(self.states.sets)):
            self.meter(CALL)
            yield TeacherRound(
                r.step, r.rounds, r.length, r.masked, r.start, self.denoiser.sequence(self.states, state)
            )

    def _indices(self) -> list[list[int]]:
        return (self.round.start + self.states.masked[self.states.sets]).tolist()

    def _rates(self) -> Array:
        """Each head's chance of being revealed."""
        if self.sampler.groups is None:
            rates = self._array(self._by_state(self.sampler.rate_in))
            return np.repeat(np.broadcast_to(rates, self.states.sets.shape), self.states.width)
        chosen: list[int] = []
        for round, indices in zip(self._rounds(), self._indices(), strict=True):
            group = checked_group(self.sampler, round, indices)
            chosen += (int(index in group) for index in indices)
        return self._array(chosen)

    def _scores(self, heads: Heads) -> Array:
        order = self.sampler.order
        if callable(order):
            scores = self._own_scores(heads)
            self.saw_values = bool((scores != heads.by_entry(heads.highest(scores))).any())
        elif order in BY_INDEX:
            places = np.argsort(BY_INDEX[order](self.round.length))
            scores = heads.by_entry(self.round.length - places[self.states.masked[self.states.sets]].ravel())
        else:
            scores, self.saw_values = BY_HEAD[order](heads), order == "confidence"
        return scores.astype(heads.chances.dtype, copy=False)

    def _own_scores(self, heads: Heads) -> Array:
        """The place of each entry among those of its state, by the user's function, from 1 for the lowest."""
        # Floats are rounded before the function sees them, so that equal chances are equal there too.
        chances = [as_fraction(p) if heads.exact else float(f"{p:.12g}") for p in heads.chances]
        tokens = [self.denoiser.tokens[code] for code in self.states.tokens.tolist()]
        starts, scores = iter(zip(heads.starts.tolist(), heads.starts[1:].tolist(), strict=False)), list[int]()
        for round, indices in zip(self._rounds(), self._indices(), strict=True):
            ranks = []
            for index, (start, end) in zip(indices, starts, strict=False):
                head = dict(zip(tokens[start:end], chances[start:end], strict=True))
                self.meter(len(head) * CALL)
                ranks += [self.sampler.rank(TeacherPosition(round, index, head, *entry)) for entry in head.items()]
            places = {rank: place for place, rank in enumerate(sorted(set(ranks)), 1)}
            scores += map(places.__getitem__, ranks)
        return np.array(scores)
