"""Labelled examples, with repeated measurements summed."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from callfront.core.fields import Array

_CELLS_AT_ONCE = 2**21


@dataclass(frozen=True, eq=False)
class Examples:
    targets: Array  # m × k bits.
    ones: Array  # m × J: how many of a label's measurements were 1.
    repeats: int  # Measurements of each label.
    names: tuple[str, ...] | None  # Of the sources.
    affine: bool = False  # Whether the last target column is the constant 1, whose coefficients are the offsets.
    complete: bool = True  # False if a stop came before the whole table was read.

    def __len__(self) -> int:
        return len(self.targets)

    @property
    def labels(self) -> Array:
        """The majority votes."""
        return (self.ones > self.repeats // 2).view(np.uint8)

    @property
    def dissent(self) -> Array:
        """For each label, how many measurements disagree with the majority."""
        return np.minimum(self.ones, self.repeats - self.ones)

    @property
    def margins(self) -> Array:
        """For each label, the size of the majority less that of the minority."""
        return self.repeats - 2 * self.dissent

    def rows(self, chosen: Array | slice) -> "Examples":
        return replace(self, targets=self.targets[chosen], ones=self.ones[chosen])

    def majorities(self) -> "Examples":
        """The examples with each majority vote taken as a single measurement."""
        return replace(self, ones=self.labels, repeats=1)

    def with_constant(self) -> "Examples":
        """The examples in which an inverted source is linear too, since it can add a constant target bit."""
        return replace(self, targets=np.pad(self.targets, ((0, 0), (0, 1)), constant_values=1), affine=True)

    def without_sources(self) -> "Examples":
        return replace(self, ones=self.ones[:, :0], names=None)

    def batches(self, fewest_rows: int = 1) -> Iterator["Examples"]:
        """The examples a few megabytes at a time, which bounds memory and the time between checks for a stop."""
        step = max(fewest_rows, _CELLS_AT_ONCE // (self.targets.shape[1] + self.ones.shape[1]))
        return (self.rows(slice(start, start + step)) for start in range(0, len(self), step))
