"""The two tasks that put the labels in the prompt: the paper's in-context task, and the posterior learner's."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from callfront.core.fields import Array
from callfront.decoders.binary import PackedBank
from callfront.decoders.training_tasks.batches import Batch, Sequences, two_symbols, with_positions

# Weights in the posterior learner's loss at one position. The sources' outputs together weigh 1, and the target's
# together weigh _TARGET_WEIGHT. If the next token is a target bit, the output for that bit weighs _NEXT_WEIGHT.
_TARGET_WEIGHT, _NEXT_WEIGHT = 2, 6


@dataclass(frozen=True)
class Episodes:
    """For each sequence, the rows of the bank that it reveals: some sources, and then the k target rows."""

    order: Array  # [sequence, step]: the row revealed. The last target row is repeated as padding.
    values: Array  # [sequence, step]: that row's value.
    sizes: Array  # [sequence]: the number of sources.

    @classmethod
    def draw(cls, packed: PackedBank, rng: np.random.Generator, count: int) -> tuple["Episodes", Array]:
        """Uniform secrets, each with a uniform ordered subset of the sources (Appendix S), and all rows' values."""
        most = max_prompt_sources(packed)
        values = packed.values(rng.integers(1 << packed.width, size=count))
        sizes = rng.integers(most + 1, size=count)
        target_bit = np.arange(most + packed.bits) - sizes[:, None]
        order = packed.sources + np.clip(target_bit, 0, packed.bits - 1)
        shuffled = rng.random((count, packed.sources)).argsort(axis=1)[:, :most]
        np.copyto(order[:, :most], shuffled, where=target_bit[:, :most] < 0)
        return cls(order, np.take_along_axis(values, order, axis=1), sizes), values

    @classmethod
    def given(cls, packed: PackedBank, sources: tuple[int, ...], labels: Array, targets: Array) -> "Episodes":
        order = np.array([*sources, *range(packed.sources, packed.sources + packed.bits)])
        return cls(np.tile(order, (len(labels), 1)), np.hstack((labels, targets)), np.full(len(labels), len(sources)))

    def posterior(self, packed: PackedBank, values: Array) -> Array:
        """[n, t, row]: the probability that `row` is 1 after t are revealed. It is 1/2 unless they determine it."""
        return np.where(packed.determined(self.order[:, :-1]), values[:, None].astype(np.float32), np.float32(0.5))


def max_prompt_sources(packed: PackedBank) -> int:
    """The most sources that a training sequence reveals (Appendix S)."""
    return min(packed.sources, packed.width + 2)


class InContext:
    """BOS, a token for each source and one for its label, a target token, and the target bits.

    Tokens 0 and 1 are bits, 2 is BOS, 3 the target token, and 4 + j source j. With `soft`, the training
    label is the exact posterior of each bit in place of the bit that was drawn.
    """

    outputs = 2

    def __init__(self, packed: PackedBank, soft: bool = False) -> None:
        self.packed, self.soft = packed, soft
        self.max_length = 1 + 2 * max_prompt_sources(packed) + packed.bits
        self.vocabulary_sizes: tuple[int, ...] = (4 + packed.sources, self.max_length)

    def sequences(self, episodes: Episodes, predict_labels: bool = False) -> Sequences:
        # Which target bit each step reveals; negative at the steps that reveal a source.
        target_bit = np.arange(episodes.order.shape[1]) - episodes.sizes[:, None]
        rows, steps = (target_bit < self.packed.bits).nonzero()
        target_bit, order, values = target_bit[rows, steps], episodes.order[rows, steps], episodes.values[rows, steps]
        at = 1 + 2 * steps - np.maximum(target_bit, 0)  # Where each bit is predicted.
        tokens = np.full((len(episodes.sizes), at.max() + 2), 2)
        tokens[rows, at] = np.where(target_bit < 0, 4 + order, 3)
        tokens[rows, at + 1] = values  # After the first, a target bit is predicted from the bit before it.
        predicted = np.zeros(tokens.shape, bool)
        predicted[rows, at] = predict_labels | (target_bit >= 0)
        return Sequences(with_positions(tokens[:, :-1]), 1 + 2 * episodes.sizes + self.packed.bits, predicted[:, :-1])

    def batch(self, rng: np.random.Generator, size: int, exact: bool = False) -> Batch:
        episodes, values = Episodes.draw(self.packed, rng, size)
        ones = episodes.values
        if exact or self.soft:
            posterior = episodes.posterior(self.packed, values)
            ones = np.take_along_axis(posterior, episodes.order[..., None], axis=2)[..., 0]
        inside = np.arange(ones.shape[1]) < episodes.sizes[:, None] + self.packed.bits
        return Batch(self.sequences(episodes, predict_labels=True), two_symbols(ones[inside]))

    def odds(self, logits: Any) -> Any:
        """The log-odds of each target bit, from the logits [n, k, output] at the positions that predict them."""
        return logits[..., 1] - logits[..., 0]


class Posterior:
    """BOS and then one token for each (row, bit) pair, with no positions, since their order is irrelevant.

    There is an output for each row. With `every_row` the loss counts them all, else only the next row's.
    A small network cannot learn every relation among the rows, so `focused` favours the outputs that are scored.
    """

    def __init__(self, packed: PackedBank, every_row: bool, focused: bool) -> None:
        self.packed, self.every_row, self.focused = packed, every_row, focused
        self.outputs, self.max_length = len(packed.rows), max_prompt_sources(packed) + packed.bits
        self.vocabulary_sizes: tuple[int, ...] = (1 + 2 * self.outputs,)

    def sequences(self, episodes: Episodes, predict_labels: bool = False) -> Sequences:
        tokens = np.pad(1 + 2 * episodes.order[:, :-1] + episodes.values[:, :-1], ((0, 0), (1, 0)))
        target_bit = np.arange(tokens.shape[1]) - episodes.sizes[:, None]
        predicted = (target_bit < self.packed.bits) & (predict_labels | (target_bit >= 0))
        return Sequences(tokens[None], episodes.sizes + self.packed.bits, predicted)

    def batch(self, rng: np.random.Generator, size: int, exact: bool = False) -> Batch:
        episodes, values = Episodes.draw(self.packed, rng, size)
        sequences = self.sequences(episodes, predict_labels=True)
        probabilities = episodes.posterior(self.packed, values)[sequences.predicted]
        rows = np.arange(self.outputs)
        is_next, is_target = episodes.order[sequences.predicted][:, None] == rows, rows >= self.packed.sources
        weights = self.every_row | is_next
        if self.focused:
            shares = np.where(is_target, _TARGET_WEIGHT / self.packed.bits, 1 / max(1, self.packed.sources))
            weights = np.where(is_next & is_target, np.float32(_NEXT_WEIGHT), shares.astype(np.float32))
        return Batch(sequences, probabilities, weights.astype(np.float32, copy=False))

    def odds(self, logits: Any) -> Any:
        bits = np.arange(self.packed.bits)
        return logits[:, bits, self.packed.sources + bits]
