"""The paper's learner: the bank is the span of the examples (*Verification with Transfer*, Proposition 14)."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from callfront.banks.bank import Bank
from callfront.banks.learning.examples import Examples
from callfront.core.fields import Array, field_of
from callfront.linear.algebra import reduced
from callfront.linear.elimination import ReductionStopped

BITS = field_of(2)


@dataclass(frozen=True, eq=False)
class Span:
    """A subspace of targets and labels in reduced echelon form: first `target_rank` rows, then the nuisance code."""

    rows: Array
    target_width: int  # The columns that are target bits; the labels follow.
    target_rank: int
    spanning: Array  # The examples that each added a dimension, in order.
    has_constant: bool  # Whether some sum of columns is 1 in every example, as it is if sources are inverted.

    @property
    def nuisance(self) -> int:
        return len(self.rows) - self.target_rank

    @property
    def nuisance_code(self) -> Array:
        """The ways in which the labels can change while the target stays."""
        return self.rows[self.target_rank :, self.target_width :]

    @property
    def lone_flips(self) -> Array:
        """For each row of the nuisance code, whether it changes one label alone, as an error in that label would."""
        return np.asarray(self.nuisance_code.sum(axis=1) == 1)

    def with_unrelated(self, sources: Array) -> "Span":
        """The span in which each of `sources` is a fair coin, independent of everything else."""
        k, units = self.target_width, np.zeros((len(sources), self.rows.shape[1]), np.uint8)
        units[np.arange(len(sources)), k + sources] = 1
        rows = np.concatenate((self.rows, units))
        return span_of(Examples(rows[:, :k], rows[:, k:], 1, None))

    def bank(self, names: tuple[str, ...] | None, offsets: Array | None) -> Bank:
        """A row of the span is a latent coordinate, so a column is a row of the bank.

        With `offsets`, the last target bit is the constant 1, and they take the place of its row and column.
        """
        rows, k = self.rows, self.target_width
        if offsets is not None:
            k -= 1
            rows = np.delete(np.delete(rows, k, axis=0), k, axis=1)
        target, sources = np.split(rows.T, [k])
        return Bank(target, sources if names is None else dict(zip(names, sources, strict=True)), offsets=offsets)


def span_of(examples: Examples, stop: Callable[[], bool] = lambda: False) -> Span:
    """The span of the targets with their majority labels, in time linear in the examples.

    If `stop` says so between two batches, this raises `ReductionStopped`.
    """
    k, seen = examples.targets.shape[1], 0
    width = k + examples.ones.shape[1]
    # A last column of ones gets a pivot of its own unless it is a sum of the other columns.
    rows = np.zeros((0, width + 1), np.uint8)
    spanning = leads = np.zeros(0, np.int64)
    for batch in examples.batches(width):
        if len(rows) > width:
            break
        if seen and stop():
            raise ReductionStopped
        stacked = np.ones((len(rows) + len(batch), width + 1), np.uint8)
        stacked[: len(rows)] = rows
        stacked[len(rows) :, :k] = batch.targets
        stacked[len(rows) :, k:width] = batch.labels
        echelon, pivots = reduced(stacked, BITS)
        new = pivots[len(rows) :]
        spanning = np.concatenate((spanning, seen + ((new >= 0) & (new < width)).nonzero()[0]))
        rows, leads, seen = echelon[pivots >= 0], pivots[pivots >= 0], seen + len(batch)
    linear = rows[np.argsort(leads)[: len(spanning)], :width]
    return Span(linear, k, int((leads < k).sum()), spanning, has_constant=len(spanning) == len(rows))
