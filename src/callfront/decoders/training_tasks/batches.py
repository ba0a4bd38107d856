"""A batch of token sequences with their training labels, and the interface of the tasks that generate batches."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Protocol

import numpy as np

from callfront.core.fields import Array
from callfront.core.information import entropy_terms

HELD_OUT_BATCHES = 8


@dataclass(frozen=True)
class Sequences:
    features: Array  # [feature, sequence, position]. A token's input is the sum of its features' embeddings.
    lengths: Array  # [sequence]. Later positions are padding.
    predicted: Array  # [sequence, position]: whether the model must give an output there.


@dataclass(frozen=True)
class Batch:
    sequences: Sequences
    probabilities: Array  # The training labels: a row for each predicted position, in row-major order.
    # None if each row is one categorical distribution. Otherwise each output is a separate binary prediction,
    # and this is its weight in the loss.
    weights: Array | None = None

    @cached_property
    def total_weight(self) -> float:
        """What the summed cross-entropy is divided by to give the mean loss."""
        return float(len(self.probabilities) if self.weights is None else self.weights.sum())

    def entropy(self) -> float:
        """The entropy of the labels, summed over the batch, in nats. No predictor has a lower cross-entropy."""
        p = self.probabilities.astype(np.float64)
        bits = entropy_terms(p) if self.weights is None else (entropy_terms(p) + entropy_terms(1 - p)) * self.weights
        return float(bits.sum()) * math.log(2)

    def split(self, count: int) -> list["Batch"]:
        """At most `count` micro-batches of consecutive sequences, with about equally many tokens."""
        whole = self.sequences
        tokens = whole.lengths.cumsum()
        cuts = np.searchsorted(tokens, tokens[-1] * np.arange(count + 1) / count, "right")
        first_rows = np.concatenate(([0], whole.predicted.sum(axis=1).cumsum()))
        parts = []
        for start, end in pairwise(np.unique(cuts)):
            sequences = Sequences(whole.features[:, start:end], whole.lengths[start:end], whole.predicted[start:end])
            rows = slice(first_rows[start], first_rows[end])
            parts.append(
                Batch(sequences, self.probabilities[rows], None if self.weights is None else self.weights[rows])
            )
        return parts


class TrainingTask(Protocol):
    vocabulary_sizes: tuple[int, ...]  # The number of values of each feature.
    outputs: int  # The number of logits at each position.
    max_length: int  # The tokens in the longest sequence.

    def batch(self, rng: np.random.Generator, size: int, exact: bool = False) -> Batch:
        """`size` new sequences. With `exact` the labels are the exact posterior, even if training uses samples."""


def held_out(task: TrainingTask, size: int) -> Iterator[Batch]:
    """Batches from a random stream that no training step uses, with the exact posterior as their labels."""
    rng = np.random.default_rng([0, 1])
    return (task.batch(rng, size, exact=True) for _ in range(HELD_OUT_BATCHES))


def with_positions(tokens: Array, *others: Array) -> Array:
    """The features of tokens that have a learned position embedding."""
    return np.stack((tokens, np.broadcast_to(np.arange(tokens.shape[1]), tokens.shape), *others))


def two_symbols(ones: Array) -> Array:
    """Distributions over the tokens 0 and 1, from the probabilities of a 1."""
    return np.stack((1 - ones, ones), axis=-1).astype(np.float32)
