"""What a transformer reads, and what it is taught to answer."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from callfront.core.fields import Array
from callfront.core.information import surprise


@dataclass(frozen=True)
class Sequences:
    features: Array  # [feature, sequence, place]. A token is the sum of its features' embeddings.
    lengths: Array
    asked: Array  # [sequence, place]: where an output is wanted.


@dataclass(frozen=True)
class Lesson:
    sequences: Sequences
    wanted: Array  # The probabilities to teach: a row for each place asked.
    # None where a row is one distribution. Otherwise each output is a bit of its own, and weighs this much.
    weights: Array | None = None

    @property
    def weight(self) -> float:
        return float(len(self.wanted) if self.weights is None else self.weights.sum())

    def entropy(self) -> float:
        """The least mean cross-entropy, in nats, that any predictor can have on `wanted`."""
        wanted = self.wanted.astype(np.float64)
        bits = surprise(wanted) if self.weights is None else (surprise(wanted) + surprise(1 - wanted)) * self.weights
        return float(bits.sum()) * math.log(2) / self.weight


class Course(Protocol):
    alphabets: tuple[int, ...]  # The size of each feature.
    outputs: int

    def lesson(self, draws: np.random.Generator, size: int, exact: bool = False) -> Lesson:
        """`size` fresh sequences. If `exact`, the exact posterior is wanted even where training takes a sample."""


def held_out(course: Course, batch: int) -> Iterator[Lesson]:
    """Eight batches that no training run draws, with the exact posterior as their labels."""
    draws = np.random.default_rng([0, 1])
    return (course.lesson(draws, batch, exact=True) for _ in range(8))


def bayes_loss(course: Course, batch: int = 256) -> float:
    """The exact posterior's cross-entropy on the held-out sequences, in nats (Appendix S)."""
    entropies, weights = zip(*((lesson.entropy(), lesson.weight) for lesson in held_out(course, batch)), strict=True)
    return float(np.average(entropies, weights=weights))


def with_places(tokens: Array, *others: Array) -> Array:
    """The features of tokens that have a learned position embedding."""
    return np.stack((tokens, np.broadcast_to(np.arange(tokens.shape[1]), tokens.shape), *others))


def two_symbols(ones: Array) -> Array:
    return np.stack((1 - ones, ones), axis=-1).astype(np.float32)
