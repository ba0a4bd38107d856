"""Labels in the prompt and then the target bits: the paper's in-context task, and the posterior learner's."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from callfront.core.fields import Array
from callfront.decoders.binary import Words
from callfront.decoders.training_tasks.course import Lesson, Sequences, two_symbols, with_places

# Beside 1 for all the sources' outputs together: all the target's, and that of a target bit that comes next.
_TARGET_WEIGHT, _NEXT_WEIGHT = 2, 6


@dataclass(frozen=True)
class Episodes:
    """Rows of the bank in the order in which they are told: `sizes` sources, then the k target rows."""

    order: Array  # Padded at the end with target rows.
    told: Array  # Their bits.
    sizes: Array

    @classmethod
    def draw(cls, words: Words, draws: np.random.Generator, count: int) -> tuple["Episodes", Array]:
        """Uniform worlds and uniformly random ordered subsets (Appendix S); also each row's bit in each world."""
        most = most_sources(words)
        values = words.values(draws.integers(1 << words.width, size=count))
        sizes = draws.integers(most + 1, size=count)
        place = np.arange(most + words.bits) - sizes[:, None]
        order = words.sources + np.clip(place, 0, words.bits - 1)
        shuffled = draws.random((count, words.sources)).argsort(axis=1)[:, :most]
        np.copyto(order[:, :most], shuffled, where=place[:, :most] < 0)
        return cls(order, np.take_along_axis(values, order, axis=1), sizes), values

    @classmethod
    def given(cls, words: Words, sources: tuple[int, ...], labels: Array, targets: Array) -> "Episodes":
        order = np.array([*sources, *range(words.sources, words.sources + words.bits)])
        return cls(np.tile(order, (len(labels), 1)), np.hstack((labels, targets)), np.full(len(labels), len(sources)))

    def posterior(self, words: Words, values: Array) -> Array:
        """[n, t, row]: the probability that `row` is 1 after t rows are told. It is 1/2 unless they determine it."""
        return np.where(words.determined(self.order[:, :-1]), values[:, None].astype(np.float32), np.float32(0.5))


def most_sources(words: Words) -> int:
    return min(words.sources, words.width + 2)


class InContext:
    """BOS, a token for each source and one for its label, a target token, and the target bits.

    Tokens 0 and 1 are bits, 2 is BOS, 3 the target token, and 4 + j source j. With `soft`, training wants the
    exact posterior of each bit in place of the bit that was drawn.
    """

    outputs = 2

    def __init__(self, words: Words, soft: bool = False) -> None:
        self.words, self.soft = words, soft
        self.alphabets: tuple[int, ...] = (4 + words.sources, 1 + 2 * most_sources(words) + words.bits)

    def sequences(self, episodes: Episodes, ask_labels: bool = False) -> Sequences:
        place = np.arange(episodes.order.shape[1]) - episodes.sizes[:, None]
        rows, steps = (place < self.words.bits).nonzero()
        place, order, told = place[rows, steps], episodes.order[rows, steps], episodes.told[rows, steps]
        at = 1 + 2 * steps - np.maximum(place, 0)  # Where each bit is predicted.
        tokens = np.full((len(episodes.sizes), at.max() + 2), 2)
        tokens[rows, at] = np.where(place < 0, 4 + order, 3)
        tokens[rows, at + 1] = told  # After the first, a target bit is predicted from the bit before it.
        asked = np.zeros(tokens.shape, bool)
        asked[rows, at] = ask_labels | (place >= 0)
        return Sequences(with_places(tokens[:, :-1]), 1 + 2 * episodes.sizes + self.words.bits, asked[:, :-1])

    def lesson(self, draws: np.random.Generator, size: int, exact: bool = False) -> Lesson:
        episodes, values = Episodes.draw(self.words, draws, size)
        ones = episodes.told
        if exact or self.soft:
            ones = np.take_along_axis(episodes.posterior(self.words, values), episodes.order[..., None], axis=2)[..., 0]
        inside = np.arange(ones.shape[1]) < episodes.sizes[:, None] + self.words.bits
        return Lesson(self.sequences(episodes, ask_labels=True), two_symbols(ones[inside]))

    def odds(self, logits: Any) -> Any:
        """The log-odds of each target bit, from the logits [n, k, output] at the places that predict them."""
        return logits[..., 1] - logits[..., 0]


class Posterior:
    """BOS and then one token for each (row, bit) pair, with no positions, since the order tells nothing.

    There is an output for each row. With `every_row` all of them are taught at every place; else only the next.
    A small network cannot learn every relation among the rows, so `focused` weighs most the outputs that are scored.
    """

    def __init__(self, words: Words, every_row: bool, focused: bool) -> None:
        self.words, self.every_row, self.focused = words, every_row, focused
        self.outputs = len(words.rows)
        self.alphabets: tuple[int, ...] = (1 + 2 * self.outputs,)

    def sequences(self, episodes: Episodes, ask_labels: bool = False) -> Sequences:
        tokens = np.pad(1 + 2 * episodes.order[:, :-1] + episodes.told[:, :-1], ((0, 0), (1, 0)))
        place = np.arange(tokens.shape[1]) - episodes.sizes[:, None]
        asked = (place < self.words.bits) & (ask_labels | (place >= 0))
        return Sequences(tokens[None], episodes.sizes + self.words.bits, asked)

    def lesson(self, draws: np.random.Generator, size: int, exact: bool = False) -> Lesson:
        episodes, values = Episodes.draw(self.words, draws, size)
        sequences = self.sequences(episodes, ask_labels=True)
        wanted = episodes.posterior(self.words, values)[sequences.asked]
        rows = np.arange(self.outputs)
        is_next, is_target = episodes.order[sequences.asked][:, None] == rows, rows >= self.words.sources
        weights = self.every_row | is_next
        if self.focused:
            shares = np.where(is_target, _TARGET_WEIGHT / self.words.bits, 1 / max(1, self.words.sources))
            weights = np.where(is_next & is_target, _NEXT_WEIGHT, shares)
        return Lesson(sequences, wanted, weights.astype(np.float32))

    def odds(self, logits: Any) -> Any:
        bits = np.arange(self.words.bits)
        return logits[:, bits, self.words.sources + bits]
