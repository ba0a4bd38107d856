"""The multisets of failed draws. The chance that all of a multiset fail does not depend on their order."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from callfront.tables.cascades.draws import Draws
from callfront.tables.columns import Floats, Indices
from callfront.tables.stopping import SetupMeter, SetupStopped

_RATES = (0.0, 0.5, 2.0, 8.0, 32.0, 1e6)  # At which the beam ranks multisets, in costs of an average draw.


@dataclass(frozen=True, eq=False)
class Multisets:
    """Multisets by rising size, from the empty one.

    Multiset m is `parent[m]` and one more draw of the response `last[m]`, of which the parent has `before[m]` draws.
    """

    sizes: Indices
    parent: Indices
    last: Indices
    before: Indices
    following: Indices  # For each extendable multiset and each response: the multiset with that draw, or −1.
    complete: bool  # Whether these are all the multisets of their sizes.

    def with_ancestors(self, low: int, high: int) -> tuple[Indices, Indices, Indices]:
        """`parent`, `last` and `before` of the multisets from `low` up to `high`, preceded by their ancestors."""
        needed = [np.arange(low, high)]
        while needed[-1].any():
            parents = np.unique(self.parent[needed[-1]])
            needed.append(parents[parents < low])
        kept = np.unique(np.concatenate(needed))
        return np.searchsorted(kept, self.parent[kept]), self.last[kept], self.before[kept]


def count_multisets(most: Indices, size: int, enough: int) -> list[int]:
    """How many multisets there are of each size up to `size`; `enough` stands for any larger number."""
    counts = np.zeros(size + 1, dtype=np.int64)
    counts[0] = 1
    for cap in np.minimum(most, size).tolist():
        sums = np.cumsum(counts)
        counts = np.minimum(sums - np.concatenate([np.zeros(cap + 1, dtype=np.int64), sums])[: size + 1], enough)
    return list(counts.tolist())


def multisets_of(draws: Draws, most: Indices, size: int, width: int | None, meter: SetupMeter) -> Multisets:
    """The multisets of at most `size` draws: all of them, or the `width` of each size that do best on the whole task.

    A stop may leave out the larger sizes.
    """
    words = np.random.default_rng(0).integers(2**64, size=len(most), dtype=np.uint64)
    keys: Any
    keys, drawn = np.zeros(1, dtype=np.uint64), np.zeros((1, len(most)), dtype=np.int64)
    beam = None if width is None else _Beam(draws, width)
    root = np.zeros(1, dtype=np.int64)
    levels, following, start, complete = [(root, root, root, root)], [], 0, True
    for level in range(1, size + 1):
        multisets, responses = np.nonzero(drawn < most)
        larger = keys[multisets] + words[responses]
        _, first, same = np.unique(larger, return_index=True, return_inverse=True)
        order = np.argsort(first)  # Neighbours then share their parents, which keeps `with_ancestors` short.
        first, same, kept = first[order], np.argsort(order)[same], np.arange(len(first))
        own_meter = meter if level > 1 else SetupMeter()  # A policy makes one draw at least.
        try:
            own_meter.step(2**14 + 8 * drawn.size)
            if beam is not None:
                kept = beam.best(multisets[first], responses[first], drawn, most, own_meter)
        except SetupStopped:
            break
        complete &= len(kept) == len(first)
        places = np.full(len(first), -1)
        places[kept] = start + len(keys) + np.arange(len(kept))
        following.append(np.full(drawn.shape, -1))
        following[-1][multisets, responses] = places[same]
        multisets, responses, larger = multisets[first[kept]], responses[first[kept]], larger[first[kept]]
        levels.append((np.full(len(multisets), level), start + multisets, responses, drawn[multisets, responses]))
        start, keys = start + len(keys), larger
        if level < size:
            drawn = drawn[multisets]
            drawn[np.arange(len(multisets)), responses] += 1
    sizes, parent, last, before = map(np.concatenate, zip(*levels, strict=True))
    return Multisets(sizes, parent, last, before, np.concatenate(following), complete)


class _Beam:
    """Beam search over multisets, a size at a time."""

    def __init__(self, draws: Draws, width: int) -> None:
        self._draws, self._width = draws, width
        self._failing: Floats = draws.weights[None]  # The mass of each row that fails each kept multiset.
        self._spent = np.zeros(1)

    def best(self, multisets: Indices, responses: Indices, drawn: Indices, most: Indices, meter: SetupMeter) -> Indices:
        """Which of these extensions to keep: the best at each of a few rates, then the second best, and so on."""
        draws, every = self._draws, np.arange(len(most))
        before = drawn[multisets, responses]
        left = np.empty(len(multisets))
        for count in np.unique(before).tolist():
            meter.step(2**13 + (1 + len(drawn) // 16) * draws.cost.size)
            masses = self._failing @ draws.failure(every, np.minimum(count, most - 1))
            left[before == count] = masses[multisets, responses][before == count]
        spent = self._spent[multisets] + (self._failing @ draws.cost)[multisets, responses]
        usual = float(draws.cost.mean()) or 1.0
        ranks: Any = [np.lexsort((left, spent + rate * usual * left)).argsort() for rate in _RATES]
        kept = np.sort(np.argsort(np.min(ranks, axis=0), kind="stable")[: self._width])
        self._failing = self._failing[multisets[kept]] * draws.failure(responses[kept], before[kept]).T
        self._spent = spent[kept]
        return kept
