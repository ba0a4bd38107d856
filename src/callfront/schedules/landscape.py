"""The distances of the schedules around a best one, in floats, for pictures. A result's own values stay exact."""

from dataclasses import dataclass
from functools import cached_property
from itertools import product
from math import prod
from typing import Any

from callfront.schedules.batches import Batches, nonempty
from callfront.schedules.model import Model
from callfront.schedules.oracle import Oracle

# These bound the work of a landscape, so it needs no time limit.
_MOST_PAIRS, _MOST_PATHS, _MOST_SIZES = 512, 100_000, 32


@dataclass(frozen=True)
class Landscape:
    """Of two batches the first varies. Of more, the first two vary and the last takes the rest."""

    oracle: Oracle
    labels: str  # "fixed" or "permuted".
    centre: Batches  # The best schedule. Its batches between the second and the last are held constant.

    @property
    def free_pairs(self) -> int:
        """The pairs that the varying batches and the last one share."""
        return self.oracle.pairs - sum(self.centre[2:-1])

    @property
    def sizes(self) -> list[int]:
        """The values of a varying batch. A sample of them is densest near 0, where the best ones tend to be."""
        if len(self.centre) == 2 or self.free_pairs <= _MOST_SIZES:
            return list(range(self.free_pairs + 1))
        sample = (round(self.free_pairs * (place / _MOST_SIZES) ** 2) for place in range(_MOST_SIZES + 1))
        return sorted({*sample, *self.centre[:2]})

    @cached_property
    def distances(self) -> Any:
        """An array indexed by the places in `sizes` of the varying batches; NaN where there is no value."""
        import numpy as np

        from callfront.schedules.floats import Floats

        sizes, varying = self.sizes, min(2, len(self.centre) - 1)
        schedules = {}
        for places in product(range(len(sizes)), repeat=varying):
            first = [sizes[place] for place in places]
            if sum(first) <= self.free_pairs:
                schedules[places] = (*first, *self.centre[2:-1], self.free_pairs - sum(first))
        floats = Floats(Model(self.oracle), len(self.centre), lambda _: None)
        grid = np.full((len(sizes),) * varying, np.nan)
        grid[tuple(np.transpose(list(schedules)))] = floats.distances(floats.cuts_of(schedules.values()), self.labels)
        return grid


def landscapes_around(oracle: Oracle, fixed: Batches, permuted: Batches) -> tuple[Landscape, ...]:
    """The landscapes around the best schedules of the two kinds, leaving out those that would take too long."""
    if len(fixed) < 2 or oracle.pairs > _MOST_PAIRS:
        return ()
    if len(fixed) == 2:
        return Landscape(oracle, "fixed", fixed), Landscape(oracle, "permuted", permuted)
    one = Landscape(oracle, "fixed", _three_or_more(fixed))
    other = Landscape(oracle, "permuted", _three_or_more(permuted))
    # With fixed labels a distance is a sum over every vector of the groups' mismatch counts.
    paths = (one.free_pairs // 2 + 1) ** 2 * prod(size + 1 for size in one.centre[2:-1])
    return (one, other) if paths <= _MOST_PATHS else (other,)


def _three_or_more(batches: Batches) -> Batches:
    """The same schedule with only as many empty batches as it needs to have three."""
    sizes = nonempty(batches)
    return (0,) * (3 - len(sizes)) + sizes
