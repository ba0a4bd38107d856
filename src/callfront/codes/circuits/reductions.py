"""Smaller models whose distance is a lower bound on a model's own.

Both drop or add up detectors. An error that flips no detector still flips none afterwards, so the bounds hold whichever
detectors are chosen. The choice only decides how tight they are, and it needs no coordinates.
"""

from typing import Any, NamedTuple

import numpy as np

from callfront.codes.circuits.columns import Columns, hash_keys, table_size
from callfront.core.fields import Array
from callfront.jit.kernel import kernel, lean

_MOST_PIECES = 8  # A column that touches more components than this joins them, since its splits are too many to try.


class OneBasis(NamedTuple):
    columns: Columns
    origins: Array  # For each of them, an equal column of the whole model, or -1. With no -1, the distances are equal.


def one_basis(whole: Columns) -> OneBasis | None:
    """Keep for each observable only the detectors of its own basis; None if that would change nothing.

    A column that is the disjoint sum of two others, as a Y error is, links nothing. The other columns link the targets
    into components. Every column is cut into its pieces in the components that have an observable. A logical error
    flips an observable of some component, and its pieces there are a logical error that is no heavier.
    """
    components = basis_components(whole)
    if not components.any():
        return None
    components[~np.isin(components, components[whole.detectors :])] = -1
    starts, targets, owners = _pieces(whole.starts, whole.targets, components)
    pieces = whole._replace(starts=starts, targets=targets)
    if pieces.length == whole.length and len(targets) == len(whole.targets):
        return None
    columns, _, places = pieces.merged()
    entire, origins = pieces.sizes() == whole.sizes()[owners], np.full(columns.length, -1)
    origins[places[entire]] = owners[entire]
    return OneBasis(columns, origins)


def basis_components(whole: Columns) -> Array:
    """The least target of each target's component, as `one_basis` describes them."""
    order = np.argsort(np.minimum(whole.degrees(), 255).astype(np.uint8), kind="stable")
    return _components(whole.starts, whole.targets, whole.detectors, hash_keys(whole.height), order)


def collapsed_time(fine: Columns) -> tuple[Columns, Array]:
    """Add up the detectors that measurement errors link, which are those of one stabilizer in all rounds.

    A measurement error is taken to be a column of two detectors and no observable. Also return each fine column's
    image, or -1 if that is zero.
    """
    columns, _, images = fine.mapped(time_classes(fine), fine.detectors, fine.observables).merged()
    return columns, images


def time_classes(fine: Columns) -> Array:
    """For each target, the least of those that `collapsed_time` adds it to."""
    links = fine.starts[:-1][(fine.sizes() == 2) & (fine.degrees() == 2)]
    return linked(fine.height, fine.targets[links], fine.targets[links + 1])


@lean
def _root(parents: Array, item: int) -> int:
    while parents[item] != item:
        parents[item] = parents[parents[item]]
        item = parents[item]
    return item


@lean
def _join(parents: Array, one: int, other: int) -> None:
    one, other = _root(parents, one), _root(parents, other)
    parents[max(one, other)] = min(one, other)


@kernel
def linked(count: int, ones: Array, others: Array) -> Array:
    """The least item of each item's connected component."""
    parents = np.arange(count)
    for i in range(len(ones)):
        _join(parents, np.int64(ones[i]), np.int64(others[i]))
    for item in range(count):
        parents[item] = parents[parents[item]]
    return parents


@lean
def _slot(table: Array, hashes: Array, wanted: int) -> Any:
    """Where the column with this hash is in the table, or the empty slot where it would be."""
    slot: Any = np.int64(wanted) & (len(table) - 1)
    while table[slot] >= 0 and hashes[table[slot]] != wanted:
        slot = (slot + 1) & (len(table) - 1)
    return slot


@kernel
def _components(starts: Array, targets: Array, detectors: int, keys: Array, order: Array) -> Array:
    """The least target of each target's component. Columns come lightest first, so their parts are linked already."""
    n = len(order)
    syndromes, flips = np.zeros(n, np.uint64), np.zeros(n, np.uint64)  # Hashes of the detectors and the observables.
    table, parents = np.full(table_size(n), -1, np.int32), np.arange(len(keys))
    for column in range(n):
        for at in range(starts[column], starts[column + 1]):
            if targets[at] < detectors:
                syndromes[column] ^= keys[targets[at]]
            else:
                flips[column] ^= keys[targets[at]]
        table[_slot(table, syndromes, syndromes[column])] = column
    roots, pieces = np.empty(_MOST_PIECES + 1, np.int64), np.empty(_MOST_PIECES + 1, np.uint64)
    is_sum = np.zeros(n, np.bool_)
    for column in order:
        start, end, count = starts[column], starts[column], 0
        while end < starts[column + 1] and targets[end] < detectors:
            if count <= _MOST_PIECES:
                root, piece = _root(parents, np.int64(targets[end])), 0
                while piece < count and roots[piece] != root:
                    piece += 1
                if piece == count:
                    roots[piece], pieces[piece], count = root, 0, count + 1
                pieces[piece] ^= keys[targets[end]]
            end += 1
        if 1 < count <= _MOST_PIECES:
            for subset in range(1, 1 << (count - 1)):
                part = np.uint64(0)
                for piece in range(count):
                    if subset >> piece & 1:
                        part ^= pieces[piece]
                one = table[_slot(table, syndromes, part)]
                other = table[_slot(table, syndromes, part ^ syndromes[column])]
                if one >= 0 and other >= 0 and flips[one] ^ flips[other] == flips[column]:
                    is_sum[column] = True
                    break
        if count > 1 and not is_sum[column]:
            for at in range(start + 1, end):
                _join(parents, np.int64(targets[start]), np.int64(targets[at]))
    for column in range(n):
        if flips[column] and not is_sum[column]:
            for at in range(starts[column] + 1, starts[column + 1]):
                _join(parents, np.int64(targets[starts[column]]), np.int64(targets[at]))
    for target in range(len(parents)):
        parents[target] = parents[parents[target]]
    return parents


@kernel
def _pieces(starts: Array, targets: Array, components: Array) -> tuple[Array, Array, Array]:
    """The columns' pieces in the components other than -1: their starts, their targets and the column of each."""
    new_starts, new = np.zeros(len(targets) + 1, np.int64), np.empty_like(targets)
    owners, last_owner = np.empty(len(targets), np.int32), np.full(len(components), -1, np.int64)
    count = end = 0
    for column in range(len(starts) - 1):
        for first in range(starts[column], starts[column + 1]):
            component = components[targets[first]]
            if component >= 0 and last_owner[component] != column:
                last_owner[component] = owners[count] = column
                for at in range(first, starts[column + 1]):
                    if components[targets[at]] == component:
                        new[end], end = targets[at], end + 1
                count += 1
                new_starts[count] = end
    return new_starts[: count + 1].copy(), new[:end], owners[:count]
