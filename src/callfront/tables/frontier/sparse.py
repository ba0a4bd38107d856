"""Kernels for wide tables on which a list covers few worlds, so that a mixture needs hundreds of lists.

A `table` is `Table.arrays`. They have a module of their own so that other tables never compile them.
"""

from typing import Any

import numpy as np

from callfront.jit.kernel import kernel, lowest_bit
from callfront.tables.coverage.search import add_row
from callfront.tables.frontier.kernels import worlds_of

_ONE = np.uint64(1)
_DAMPING = 0.35  # The fraction of a Newton step that a list is assumed to get. A whole step yields too few lists.


@kernel
def add_shared_weights(columns: Any, lists: Any, weights: Any, first: int, end: int, shared: Any) -> None:
    """Add the weight that each two lists both cover, among the worlds in the words from `first` up to `end`.

    It goes into the lower triangle of `shared`, with half on the diagonal, so adding the transpose completes it.
    """
    size = len(lists)
    # For each world of the current word, the lists so far that cover it, and their number.
    holders, counts = np.empty((64, size), np.uint32), np.zeros(64, np.int64)
    for word in range(first, end):
        for index in range(size):
            bits = worlds_of(columns, lists, index, word)
            while bits:
                bit = lowest_bit(bits)
                bits &= bits - _ONE
                weight = weights[64 * word + bit]
                for earlier in range(counts[bit]):
                    shared[index, holders[bit, earlier]] += weight
                shared[index, index] += weight / 2
                holders[bit, counts[bit]] = index
                counts[bit] += 1
        for bit in range(64):
            counts[bit] = 0


@kernel
def varied_lists(table: Any, weights: Any, norms: Any, mean: float, lists: Any) -> int:
    """Fill `lists` with greedy ones while they weigh over `mean`, and return how many.

    The heaviest lists all hold the same few responses, so adding many helps no more than adding one. After each list,
    its worlds are therefore made as light as they would be if the mixture had given it a share.
    """
    columns, worlds = table[0], len(table[1]) - 1
    weights, norms = weights.copy(), norms.copy()
    gains, covered, held = np.zeros(len(columns)), np.empty(columns.shape[1], np.uint64), np.empty(worlds, np.int64)
    for world in range(worlds):
        add_row(table, world, weights[world], gains)
    for index in range(len(lists)):
        count, value, curvature = 0, 0.0, 0.0
        for word in range(len(covered)):
            covered[word] = 0
        for slot in range(lists.shape[1]):
            best = 0
            for response in range(len(gains)):
                if gains[response] > gains[best]:
                    best = response
            lists[index, slot] = best
            for word in range(len(covered)):
                bits = columns[best, word] & ~covered[word]
                covered[word] |= bits
                while bits:
                    held[count] = world = 64 * word + lowest_bit(bits)
                    bits, count = bits & bits - _ONE, count + 1
                    add_row(table, world, -weights[world], gains)
                    value, curvature = value + weights[world], curvature + weights[world] / norms[world]
        if not value > mean:
            return index
        share = _DAMPING * (value - mean) / curvature
        for place in range(count):
            world = held[place]
            weights[world] *= norms[world] / (norms[world] + share)
            norms[world] += share
            add_row(table, world, weights[world], gains)
    return len(lists)
