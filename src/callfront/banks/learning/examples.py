"""Labelled examples, with repeated measurements counted up."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from callfront.core.fields import Array

_CELLS_AT_ONCE = 2**21


@dataclass(frozen=True, eq=False)
class Examples:
    targets: Array  # m × k bits.
    ones: Array  # m × J: how many of a label's measurements were 1.
    repeats: int
    names: tuple[str, ...] | None

    def __len__(self) -> int:
        return len(self.targets)

    @property
    def labels(self) -> Array:
        """The majority votes."""
        return (self.ones > self.repeats // 2).view(np.uint8)

    @property
    def dissent(self) -> Array:
        """The measurements that lost their vote."""
        return np.minimum(self.ones, self.repeats - self.ones)

    @property
    def margins(self) -> Array:
        """By how many measurements each vote was won."""
        return self.repeats - 2 * self.dissent

    def rows(self, chosen: Array | slice) -> "Examples":
        return Examples(self.targets[chosen], self.ones[chosen], self.repeats, self.names)

    def batches(self) -> Iterator["Examples"]:
        """The examples a few megabytes at a time, which keeps memory flat."""
        width = self.targets.shape[1] + self.ones.shape[1]
        step = max(width, _CELLS_AT_ONCE // width)
        return (self.rows(slice(start, start + step)) for start in range(0, len(self), step))
