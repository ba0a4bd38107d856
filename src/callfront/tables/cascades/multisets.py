"""The multisets of failed draws. The chance that all of a bag fail does not depend on their order."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from callfront.tables.cascades.draws import Draws
from callfront.tables.columns import Floats, Indices

_RATES = (0.0, 0.5, 2.0, 8.0, 32.0, 1e6)  # For the beam, in costs of a usual draw.


@dataclass(frozen=True, eq=False)
class Bags:
    """Bags by rising size, from the empty one. Bag b is `parent[b]` and a draw of `last[b]`, its `before[b] + 1`th."""

    sizes: Indices
    parent: Indices
    last: Indices
    before: Indices
    following: Indices  # For each bag that may draw on, and each response: the larger bag, or −1.
    complete: bool

    def stretch(self, low: int, high: int) -> tuple[Indices, Indices, Indices]:
        """`parent`, `last` and `before` of the bags from `low` up to `high`, after those of the bags that they hold."""
        needed = [np.arange(low, high)]
        while needed[-1].any():
            parents = np.unique(self.parent[needed[-1]])
            needed.append(parents[parents < low])
        kept = np.unique(np.concatenate(needed))
        return np.searchsorted(kept, self.parent[kept]), self.last[kept], self.before[kept]


def count_bags(most: Indices, size: int, enough: int) -> list[int]:
    """How many bags there are of each size up to `size`; `enough` stands for any larger number."""
    counts = np.zeros(size + 1, dtype=np.int64)
    counts[0] = 1
    for cap in np.minimum(most, size).tolist():
        sums = np.cumsum(counts)
        counts = np.minimum(sums - np.concatenate([np.zeros(cap + 1, dtype=np.int64), sums])[: size + 1], enough)
    return list(counts.tolist())


def bags_of(draws: Draws, most: Indices, size: int, width: int | None) -> Bags:
    """The bags of at most `size` draws: all of them, or the `width` of each size that do best on the whole task."""
    words = np.random.default_rng(0).integers(2**64, size=len(most), dtype=np.uint64)
    keys: Any
    keys, drawn = np.zeros(1, dtype=np.uint64), np.zeros((1, len(most)), dtype=np.int64)
    beam = None if width is None else _Beam(draws, width)
    root = np.zeros(1, dtype=np.int64)
    levels, following, start, complete = [(root, root, root, root)], [], 0, True
    for level in range(1, size + 1):
        bags, responses = np.nonzero(drawn < most)
        larger = keys[bags] + words[responses]
        _, first, same = np.unique(larger, return_index=True, return_inverse=True)
        order = np.argsort(first)  # Bags that lie side by side then share their parents.
        first, same, kept = first[order], np.argsort(order)[same], np.arange(len(first))
        if beam is not None:
            kept = beam.best(bags[first], responses[first], drawn, most)
            complete &= len(kept) == len(first)
        places = np.full(len(first), -1)
        places[kept] = start + len(keys) + np.arange(len(kept))
        following.append(np.full(drawn.shape, -1))
        following[-1][bags, responses] = places[same]
        bags, responses, larger = bags[first[kept]], responses[first[kept]], larger[first[kept]]
        levels.append((np.full(len(bags), level), start + bags, responses, drawn[bags, responses]))
        start, keys = start + len(keys), larger
        if level < size:
            drawn = drawn[bags]
            drawn[np.arange(len(bags)), responses] += 1
    sizes, parent, last, before = map(np.concatenate, zip(*levels, strict=True))
    return Bags(sizes, parent, last, before, np.concatenate(following), complete)


class _Beam:
    def __init__(self, draws: Draws, width: int) -> None:
        self._draws, self._width = draws, width
        self._failing: Floats = draws.weights[None]  # For each bag of the last size, and each row.
        self._spent = np.zeros(1)

    def best(self, bags: Indices, responses: Indices, drawn: Indices, most: Indices) -> Indices:
        """Which of these extensions to keep: the first at each of a few rates, then the second, and so on."""
        draws, every = self._draws, np.arange(len(most))
        before = drawn[bags, responses]
        left = np.empty(len(bags))
        for count in np.unique(before).tolist():
            masses = self._failing @ draws.failure(every, np.minimum(count, most - 1))
            left[before == count] = masses[bags, responses][before == count]
        spent = self._spent[bags] + (self._failing @ draws.cost)[bags, responses]
        usual = float(draws.cost.mean()) or 1.0
        ranks: Any = [np.lexsort((left, spent + rate * usual * left)).argsort() for rate in _RATES]
        kept = np.sort(np.argsort(np.min(ranks, axis=0), kind="stable")[: self._width])
        self._failing = self._failing[bags[kept]] * draws.failure(responses[kept], before[kept]).T
        self._spent = spent[kept]
        return kept
