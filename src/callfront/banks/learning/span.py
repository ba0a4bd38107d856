"""The paper's learner: the bank is the span of the examples (*Verification with Transfer*, Proposition 14)."""

from dataclasses import dataclass

import numpy as np

from callfront.banks.bank import Bank
from callfront.banks.learning.examples import Examples
from callfront.core.fields import Array, field_of
from callfront.linear.algebra import reduced

BITS = field_of(2)


@dataclass(frozen=True, eq=False)
class Span:
    """A subspace of targets and labels in reduced echelon form: first `target_rank` rows, then the nuisance code."""

    rows: Array
    target_width: int
    target_rank: int
    spanning: Array  # The examples that each added a dimension, in order.

    @property
    def nuisance(self) -> int:
        return len(self.rows) - self.target_rank

    @property
    def nuisance_code(self) -> Array:
        """The ways in which the labels can change while the target stays."""
        return self.rows[self.target_rank :, self.target_width :]

    def with_pads(self, sources: Array) -> "Span":
        """The span in which each of `sources` is a coin of its own."""
        k, pads = self.target_width, np.eye(self.rows.shape[1], dtype=np.uint8)[self.target_width + sources]
        rows = np.concatenate((self.rows, pads))
        return span_of(Examples(rows[:, :k], rows[:, k:], 1, None))

    def bank(self, names: tuple[str, ...] | None) -> Bank:
        """A row of the span is a latent coordinate, so a column is a row of the bank."""
        target, sources = np.split(self.rows.T, [self.target_width])
        return Bank(target, sources if names is None else dict(zip(names, sources, strict=True)))


def span_of(examples: Examples) -> Span:
    """The span of the targets with their majority labels, in time linear in the examples."""
    k, seen = examples.targets.shape[1], 0
    rows = np.zeros((0, k + examples.ones.shape[1]), np.uint8)
    spanning = leads = np.zeros(0, np.int64)
    for batch in examples.batches():
        if len(rows) == rows.shape[1]:
            break
        echelon, pivots = reduced(np.concatenate((rows, np.concatenate((batch.targets, batch.labels), axis=1))), BITS)
        spanning = np.concatenate((spanning, seen + (pivots[len(rows) :] >= 0).nonzero()[0]))
        rows, leads, seen = echelon[pivots >= 0], pivots[pivots >= 0], seen + len(batch)
    return Span(rows[np.argsort(leads)], k, int((leads < k).sum()), spanning)
