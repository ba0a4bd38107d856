"""Permutations of the sources that preserve a pair, found in any column order and verified before use."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from callfront.core.fields import Array, Field
from callfront.core.matrices import MOST_ENTRIES
from callfront.linear.algebra import basis, beyond, pack, unpack
from callfront.linear.methods.chains import chains_floor, light_words
from callfront.linear.pair import AnyPair, Pair

# Looking cannot be interrupted, so each way is kept to a fraction of a second.
_MOST_WORK = 1e9
_MOST_EDGES = 300_000
_MOST_ROWS = 1000


class SymmetryFinder:
    """Tries ever dearer ways to find symmetries, each once the search ahead looks long enough to repay it."""

    def __init__(self, pair: AnyPair) -> None:
        self.orbits: Array | None = None  # For each source, the first source of its orbit.
        self.looks = 0  # As many looks at any price lead to the same state again.
        self._pair = pair
        self._ways = self._candidates()
        q, n = pair.field.size, pair.length
        rank = pair.nuisance if isinstance(pair, Pair) else len(pair.words)
        self._verifying = 40.0 * n * rank + rank**2 * n * (1 / 64 if q == 2 else 8)
        self._price = 1e6 + self._verifying if self._verifying < _MOST_WORK else np.inf

    def look(self, worth: float) -> bool:
        """Spend on the search for symmetries if `worth` cycles justify it; True if orbits have merged."""
        merged = False
        if worth >= self._price and (self.orbits is None or self.orbits.any()):
            permutations, self._price = next(self._ways, ([], np.inf))
            self.looks += 1
            for permutation in permutations[: int(4 * _MOST_WORK / (1e6 + self._verifying))]:
                orbits = _joined(self.orbits, permutation)
                if orbits is not None and self._preserves(permutation):
                    self.orbits, merged = orbits, True
        return merged

    def _candidates(self) -> Iterator[tuple[list[Any], float]]:
        """Yield permutations to try, with the work that must lie ahead before the next way is taken."""
        pair, n = self._pair, self._pair.length
        turn = np.roll(np.arange(n - 1), 1)  # An extended cyclic code keeps its last or first position still.
        yield [np.roll(np.arange(n), 1), np.append(turn, n - 1), np.append(0, turn + 1)], self._price * 4
        if pair.sparse_checks is not None and np.count_nonzero(pair.sparse_checks) <= _MOST_EDGES:
            yield automorphisms(pair.sparse_checks, pair.companions), self._price * 16
        # A code and its dual have the same symmetries, and these permute the light words of each.
        by_checks = isinstance(pair, Pair) and (2 * pair.nuisance <= n or n * n > MOST_ENTRIES)
        small = pair.codes[0] if by_checks else pair.words
        if len(small) > _MOST_ROWS:
            return
        code, spent = pack(small, pair.field), 0.0
        for heaviest in range(1, n + 1):
            spent += 1e5 + chains_floor(pair.field.size, n, len(small), 1, heaviest, 1.0)[0]
            yield [], 3e7 + 8 * spent
            words, whole = light_words(pair.tables, code, n, heaviest, _MOST_EDGES // heaviest, _MOST_WORK - spent)
            if not whole:
                return
            spent += len(words) * len(small) * n
            rows = unpack(words.T.astype(code.dtype), n, pair.field)
            if len(rows) and len(basis(rows, pair.field)) >= len(small) - 1:
                yield automorphisms(rows, None), np.inf
                return

    def _preserves(self, permutation: Array) -> bool:
        pair = self._pair
        return all(_same_span(code, code[:, permutation], pair.field) for code in pair.codes)


def automorphisms(rows: Array, others: Array | None) -> list[Array]:
    """Generators of the column permutations that map the supports of `rows`, and of `others`, to themselves."""
    graph, colours = incidence_graph(rows, others)
    return [np.array(image[: rows.shape[1]]) for image in graph.automorphism_group(color=colours, sh="fsm")]


def incidence_graph(rows: Array, others: Array | None) -> tuple[Any, list[int]]:
    """A vertex for each column and then each row, joined at the nonzero entries, and the vertices' colours."""
    import igraph

    n, both = rows.shape[1], rows if others is None else np.concatenate((rows, others))
    row, column = both.nonzero()
    graph = igraph.Graph(n + len(both), list(zip(column.tolist(), (row + n).tolist(), strict=True)))
    return graph, [0] * n + [1] * len(rows) + [2] * (len(both) - len(rows))


def _same_span(rows: Array, others: Array, field: Field) -> bool:
    return not len(beyond(rows, others, field)[0])


def _joined(orbits: Array | None, permutation: Array) -> Array | None:
    """The orbits once `permutation` joins the group; None if it merges none."""
    before = np.arange(len(permutation)) if orbits is None else orbits
    firsts = before.copy()
    while not np.array_equal(firsts, firsts[permutation]):
        np.minimum.at(firsts, firsts.copy(), firsts[permutation])
        while not np.array_equal(firsts, firsts[firsts]):
            firsts = firsts[firsts]
    return None if np.array_equal(firsts, before) else firsts
