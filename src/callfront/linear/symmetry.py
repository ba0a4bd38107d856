"""Permutations of the sources that preserve a pair, found in any column order and verified before use."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from callfront.core.fields import Array, Field
from callfront.core.matrices import MOST_ENTRIES
from callfront.linear.algebra import basis, beyond, pack, unpack
from callfront.linear.methods.chains import chains_estimate, light_words
from callfront.linear.methods.tanner_graph import Entries
from callfront.linear.pair import AnyPair, Pair

# A step cannot be interrupted, so each is kept to a fraction of a second.
_MOST_WORK = 1e9
_MOST_EDGES = 300_000
_MOST_ROWS = 1000
_MOST_GENERATORS = 64
_LEAST_PRICE = 1e6  # Of the first stage.
_GRAPH_WORK = 3000  # Cycles for each edge, to find the automorphisms of a graph.
_MOST_ELEMENTS, _MOST_GROUP_ENTRIES = 4096, 2**22


class _Stage(NamedTuple):
    """One way to find symmetries. With `list` for `permutations` it finds none, and only delays the next set-up."""

    price: float  # The cycles of search that must lie ahead for it to be worth trying.
    permutations: Callable[[], list[Array]]
    proved: bool = False  # Whether they are symmetries by construction, and so need no verifying.


class SymmetryFinder:
    """Tries more and more costly ways to find symmetries, each once the search ahead seems long enough to repay it."""

    def __init__(self, pair: AnyPair) -> None:
        self.orbits: Array | None = None  # For each source, the first source of its orbit.
        self.generators: tuple[Array, ...] = ()
        self.steps = 0  # Taking this many steps again, whatever they cost, restores the same state.
        self._pair = pair
        q, n = pair.field.size, pair.length
        rank = pair.nuisance if isinstance(pair, Pair) else len(pair.words)
        self._verifying = 1e6 + 40.0 * n * rank + rank**2 * n * (1 / 64 if q == 2 else 8)
        self._stages = self._all_stages()
        self._next: _Stage | None = _Stage(_LEAST_PRICE, list)

    @property
    def exhausted(self) -> bool:
        return self._next is None or (self.orbits is not None and not self.orbits.any())

    def step(self, worth: float) -> bool:
        """Try the next stage if `worth` cycles of search justify it; False if they do not."""
        stage = self._next
        if stage is None or worth < stage.price or self.exhausted:
            return False
        self.steps += 1
        most = _MOST_GENERATORS if stage.proved else int(2 * _MOST_WORK / self._verifying)
        for permutation in stage.permutations()[:most]:
            orbits = _joined(self.orbits, permutation)
            # Only the cluster search has a use for symmetries that merge no orbits.
            useful = orbits is not None or self._pair.sparse_checks is not None
            if useful and (stage.proved or self._preserves(permutation)):
                self.orbits = self.orbits if orbits is None else orbits
                self.generators += (permutation,)
        self._next = next(self._stages, None)
        return True

    def _all_stages(self) -> Iterator[_Stage]:
        pair, n, price = self._pair, self._pair.length, self._verifying
        checks, stabilizers = pair.sparse_checks, pair.stabilizers
        edges = 0 if checks is None else np.count_nonzero(checks)
        of_graph = partial(automorphisms, checks, stabilizers)
        # The two kinds of binary checks determine a CSS code, so whatever preserves both is a symmetry.
        css = isinstance(pair, Pair) and pair.all_stabilizers and pair.field.size == 2 and 0 < edges <= _MOST_EDGES
        if css:
            yield _Stage(float(_GRAPH_WORK * edges), of_graph, True)
        if price > _MOST_WORK or self.generators:
            return
        yield _Stage(price, partial(_rotations, n))
        if not css and 0 < edges <= _MOST_EDGES:
            yield _Stage(4 * price, of_graph)
        # A code and its dual have the same symmetries, and these permute the light words of each.
        by_checks = isinstance(pair, Pair) and (2 * pair.nuisance <= n or n * n > MOST_ENTRIES)
        small = pair.codes[0] if by_checks else pair.words
        if len(small) > _MOST_ROWS or (edges and self.generators):
            return
        code, spent = pack(small, pair.field), 0.0
        for heaviest in range(1, n + 1):
            spent += 1e5 + chains_estimate(pair.field.size, n, len(small), 1, heaviest, 1.0)[0]
            yield _Stage(max(3e7 + 8 * spent, 64 * price if edges else 0), list)
            words, whole = light_words(pair.tables, code, n, heaviest, _MOST_EDGES // heaviest, _MOST_WORK - spent)
            if not whole:
                return
            spent += len(words) * len(small) * n
            rows = unpack(words.T.astype(code.dtype), n, pair.field)
            if len(rows) and len(basis(rows, pair.field)) >= len(small) - 1:
                yield _Stage(0, partial(automorphisms, rows, None))
                return

    def _preserves(self, permutation: Array) -> bool:
        pair = self._pair
        return all(_same_span(code, code[:, permutation], pair.field) for code in pair.codes)


def _rotations(length: int) -> list[Array]:
    """The shift of a cyclic code, and those of an extended one, which keeps its last or its first position still."""
    turn = np.roll(np.arange(length - 1), 1)
    return [np.roll(np.arange(length), 1), np.append(turn, length - 1), np.append(0, turn + 1)]


def group_elements(generators: Sequence[Array], length: int) -> Array:
    """The group that the permutations generate, one element a row; or only some of it, if it is very large."""
    if not generators:
        return np.zeros((0, length), np.uint32)
    most = min(_MOST_ELEMENTS, max(1, _MOST_GROUP_ENTRIES // length))
    # Two elements with the same hash count as one. That could only omit an element, which does no harm.
    keys = np.random.default_rng(0).integers(2**32, size=length, dtype=np.uint32)
    layers = [np.arange(length, dtype=np.uint32)[None]]
    seen = set((layers[0] @ keys).tolist())
    while len(layers[-1]) and len(seen) < most:
        new = []
        for generator in generators:
            if len(seen) < most:
                products = layers[-1].take(generator, axis=1)
                fresh = {digest: row for row, digest in enumerate((products @ keys).tolist()) if digest not in seen}
                seen.update(fresh)
                new.append(products[list(fresh.values())])
        layers.append(np.concatenate(new))
    return np.concatenate(layers)[:most]


def automorphisms(rows: Any, others: Array | None) -> list[Array]:
    """Generators of the column permutations that map the supports of `rows`, and of `others`, to themselves."""
    graph, colours = incidence_graph(rows, others)
    return [np.array(image[: rows.shape[1]]) for image in graph.automorphism_group(color=colours, sh="fsm")]


def exchangeable(hx: Array, hz: Array) -> bool:
    """Whether some order of the columns turns each of two binary matrices into the other, up to the order of rows."""
    if hx.shape != hz.shape or not np.count_nonzero(hx) == np.count_nonzero(hz) <= _MOST_EDGES:
        return False
    return exchanging_order(hx, hz) is not None


def exchanging_order(hx: Array, hz: Array) -> list[int] | None:
    """The order of the columns that makes two matrices `exchangeable`, if there is one."""
    (one, colours), (other, other_colours) = incidence_graph(hx, hz), incidence_graph(hz, hx)
    found, mapping, _ = one.isomorphic_bliss(other, return_mapping_12=True, color1=colours, color2=other_colours)
    return list(mapping[: hx.shape[1]]) if found else None


def incidence_graph(rows: Array, others: Array | None) -> tuple[Any, list[int]]:
    """A vertex for each column and then each row, joined at the nonzero entries, and the vertices' colours."""
    import igraph

    n, both = rows.shape[1], rows if others is None else np.concatenate((rows, others))
    row, column, _ = Entries.of(both)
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
