"""Add up the rows' layers for every cell. Nothing is subtracted, so a small sum keeps its digits.

The plain way is one product of layers × atoms by atoms × cells. But a cell depends on few tests, and for the cells of a
few tests most atoms are alike. Adding those together first leaves several far smaller products.
"""

import math
from collections import Counter
from typing import NamedTuple

import numpy as np

from callfront.search.driver import Driver
from callfront.tables.candidates import Test
from callfront.tables.cascades.cells import Cells
from callfront.tables.cascades.draws import Draws
from callfront.tables.cascades.kernels import add_atoms, add_rows
from callfront.tables.cascades.multisets import Multisets
from callfront.tables.columns import Floats, Indices, distinct_rows

_BLOCK = 2**22  # Entries that are worked on between two looks at the driver.
_CACHED = 2**19  # Entries that stay in the processor's cache.
_WIDEST, _LOWEST = 256, 64  # The most atoms and the fewest layers in a piece of a product.
_FEWEST_LAYERS, _LEAST_WORK = 256, 10**8  # Below these, finding the blocks takes longer than it saves.
_ATOMS_PER_PATTERN = 8
_ADDITION = 6  # The time of one addition of atoms, in multiplications inside a matrix product.
_MOST_GROUPS, _MOST_ENTRIES = 62, 2**24


class _Block(NamedTuple):
    """Some cells that depend on the same few tests. Atoms that lie in the same ones of them share a *pattern*."""

    cells: Indices
    pattern_of: Indices  # For each atom.
    members: Floats  # Patterns × cells.


def layer_count(draws: Draws, multisets: Multisets) -> int:
    return len(multisets.sizes) + len(multisets.following) * len(draws.varying)


def summed(
    draws: Draws, multisets: Multisets, cells: Cells, tests: list[Test], driver: Driver
) -> tuple[Floats, int] | None:
    """Layers × cells, and the work that they took in products; None after a stop."""
    layers, atoms = layer_count(draws, multisets), cells.atoms
    work, blocks = atoms * len(cells.depths), None
    if layers >= _FEWEST_LAYERS and layers * work >= _LEAST_WORK:
        blocks = _blocks(cells, tests, driver)
    if blocks is None:
        entries = _at_once(draws, multisets, cells, driver)
    else:
        entries = _by_blocks(draws, multisets, cells, blocks, driver)
        work = sum(_ADDITION * atoms + block.members.size for block in blocks)
    return None if entries is None else (entries, layers * work)


def _at_once(draws: Draws, multisets: Multisets, cells: Cells, driver: Driver) -> Floats | None:
    """The plain product, in pieces."""
    order = np.argsort(cells.atom_of, kind="stable")
    atom_of, count, layers = cells.atom_of[order], len(cells.depths), layer_count(draws, multisets)
    every = multisets.parent, multisets.last, multisets.before
    entries = np.zeros((layers, count))
    # Each piece of the atoms is a pass over the whole table, so a large table needs pieces of an eighth of its size.
    step = 8 * max(1, _BLOCK // (4 * max(layers, count)), min(count // 64, layers // 64, _WIDEST // 8))
    for start in range(0, cells.atoms, step):
        low, high = np.searchsorted(atom_of, [start, start + step]).tolist()
        sums = np.zeros((int(atom_of[high - 1]) + 1 - start, layers))
        for first in range(low, high, rows := max(1, 16 * _BLOCK // layers)):
            part = slice(first, min(first + rows, high))
            add_rows(order[part], atom_of[part] - start, draws.arrays, every, 0, len(multisets.following), sums)
            if layers * len(order) > _BLOCK and driver.should_stop():
                return None
        bits = np.unpackbits(cells.members[:, start // 8 : (start + step) // 8], axis=1, count=len(sums))
        members = bits.T.astype(np.float64)
        for first in range(0, layers, height := max(_LOWEST, _CACHED // count)):
            entries[first : first + height] += sums[:, first : first + height].T @ members
            if layers * count > _BLOCK and driver.should_stop(lambda: "summing the table"):
                return None
    return entries


def _by_blocks(draws: Draws, multisets: Multisets, cells: Cells, blocks: list[_Block], driver: Driver) -> Floats | None:
    """A few multisets at a time, so that the atoms' sums stay in the cache while each block reads them."""
    count, extendable, slots = len(multisets.sizes), len(multisets.following), np.arange(len(draws.varying))
    entries = np.empty((layer_count(draws, multisets), len(cells.depths)))
    rows, places = np.arange(len(cells.atom_of)), np.argsort(np.concatenate([block.cells for block in blocks]))
    width, low = max(_LOWEST, _CACHED // cells.atoms), 0
    while low < count:
        high = min(extendable, low + max(1, width // (1 + len(slots)))) if low < extendable else min(count, low + width)
        own, paying = np.arange(low, high), np.arange(low, min(high, extendable))
        layers = np.append(own, count + extendable * slots[:, None] + paying)
        sums, needed = np.zeros((cells.atoms, len(layers))), multisets.with_ancestors(low, high)
        add_rows(rows, cells.atom_of, draws.arrays, needed, len(needed[0]) - len(own), len(paying), sums)
        parts = []
        for block in blocks:
            merged = np.zeros((len(block.members), len(layers)))
            add_atoms(sums, block.pattern_of, merged)
            parts.append(merged.T @ block.members)
        entries[layers] = np.hstack(parts).take(places, axis=1)
        if driver.should_stop(lambda: "summing the table"):
            return None
        low = high
    return entries


def _blocks(cells: Cells, tests: list[Test], driver: Driver) -> list[_Block] | None:
    """One block for each set of groups of tests that cells depend on; None where the plain product is no worse."""
    depth, atoms = int(cells.depths[-1]), cells.atoms
    if not depth or (group_of := _groups(tests, (atoms / _ATOMS_PER_PATTERN) ** (1 / depth)))[-1] >= _MOST_GROUPS:
        return None
    split_of = np.repeat(np.arange(len(cells.parents)), np.diff(cells.starts))
    masks = np.zeros(len(cells.depths), dtype=np.int64)
    for level in range(depth):
        links = (cells.depths[cells.parents[split_of]] == level) & (cells.depths[cells.children] == level + 1)
        splits = split_of[links]
        masks[cells.children[links]] = masks[cells.parents[splits]] | 1 << group_of[cells.tests[splits]]
    blocks, waiting = [], np.arange(len(masks))
    saving, room = atoms * len(masks) // 2, _MOST_ENTRIES
    while len(waiting):
        inside = masks[waiting] & ~masks[waiting].max() == 0
        own, waiting = waiting[inside], waiting[~inside]
        if len(own) * atoms > 8 * _MOST_ENTRIES or driver.should_stop():
            return None
        bits = np.unpackbits(cells.members[own], axis=1, count=atoms).T.copy()
        keys = np.packbits(bits, axis=1)
        first, pattern_of = distinct_rows(keys)
        saving -= _ADDITION * atoms + len(first) * len(own)
        room -= atoms + len(first) * len(own)
        if min(saving, room) < 0:
            return None
        blocks.append(_Block(own, pattern_of, bits[first].astype(np.float64)))
    return blocks


def _groups(tests: list[Test], most: float) -> Indices:
    """Each test's group. A group is consecutive tests with at most `most` combinations of replies.

    A further threshold of a source adds only one reply to that source.
    """
    group_of, ways = list[int](), Counter[object]()
    group = 0
    for test in tests:
        name = test.source.name
        ways[name] += 1 if name in ways else len(test.replies)
        if group_of and math.prod(ways.values()) > most:
            group, ways = group + 1, Counter({name: len(test.replies)})
        group_of.append(group)
    return np.array(group_of)
