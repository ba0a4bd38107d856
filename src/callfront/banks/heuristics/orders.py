"""Greedy orders of a bank's sources, and local search by exchanges (*Verification with Transfer*, Appendix P.2).

An order is a basis of the sources, so its prefixes resolve every number of dimensions that can be resolved.
"""

from collections.abc import Callable
from itertools import product

import numpy as np

from callfront.banks.bank import Bank
from callfront.banks.heuristics.columns import Columns
from callfront.banks.heuristics.moves import best_exchange, best_payment, take, take_gains
from callfront.core.fields import Array

Stop = Callable[[], bool]
_SLICE = 5 * 10**7  # Operations on limbs between two checks for a stop.


def greedy_order(bank: Bank, seed: int = 0) -> tuple[int, ...]:
    """One-step lookahead: call a source that resolves a target dimension if one does, else any that tells something.

    Ties follow a seeded priority (*Verification with Transfer*, Appendix P.2). It costs one row reduction.

    >>> greedy_order(Bank(["100", "010"], ["011", "001", "100", "100"]), seed=1)
    (2, 0, 1)
    """
    return tuple(lookahead(Columns(bank), 1, seed).tolist())


def random_basis_order(bank: Bank, seed: int = 0) -> tuple[int, ...]:
    """The sources in a seeded random order, without those that earlier ones determine (Appendix P.2).

    >>> random_basis_order(Bank(["100", "010"], ["011", "001", "100", "100"]), seed=1)
    (0, 1, 2)
    """
    columns = Columns(bank)
    return tuple(columns.useful(columns.priority(seed))[0].tolist())


def lookahead(columns: Columns, steps: int, seed: int, stop: Stop = lambda: False) -> Array:
    """Repeatedly add the block of at most `steps` ≤ 4 sources that gains the most for each source in it.

    Such a block is some payments and the gains that they allow, and up to four steps the fewest payments that allow
    any gain are also the best. After a stop, a small bank's order is finished with a lookahead of two, and a large
    one's at random.
    """
    priority = columns.priority(seed)
    block, order = columns.block.take(priority, axis=1), []
    gains_at_once = 1 + _SLICE // (1 + block.size)
    small = columns.rows.shape[1] < 4 * gains_at_once
    while small or not stop():
        gains = take_gains(columns.tables, block, columns.image_limbs, gains_at_once).tolist()
        order += gains
        if len(gains) == gains_at_once:
            continue
        left = np.flatnonzero(block.any(axis=0))
        if not len(left):
            return priority[order]
        for source in _payments(columns, block, left, steps, stop):
            take(columns.tables, block, source)
            order.append(source)
    return columns.useful(np.concatenate((priority[order], priority)))[0]


def exchange(columns: Columns, start: Array, width: int, stop: Stop = lambda: False) -> Array:
    """Make the best swap of up to `width` ≤ 2 sources, until none resolves more. A source may end up there twice."""
    chosen, size = start.copy(), len(start)
    best = np.zeros(5, np.int64)  # See `best_exchange`.
    best[0] = columns.useful(chosen)[1].sum()
    distances = size if width > 1 else 1  # Between the two places that are swapped.
    swaps_at_once = 1 + _SLICE // (1 + size * columns.block.size)
    step = 1 + swaps_at_once // max(1, distances)
    while True:
        resolved = best[0]
        for first, low in product(range(0, size, step), range(0, distances, swaps_at_once)):
            if stop():
                break
            places = first, min(size, first + step), low, min(distances, low + swaps_at_once)
            best_exchange(columns.tables, columns.block, columns.image_limbs, chosen, *places, best)
        if best[0] == resolved:
            return chosen
        chosen[best[1:3]] = best[3:]


def _payments(columns: Columns, block: Array, left: Array, steps: int, stop: Stop) -> list[int]:
    """The fewest sources, under `steps`, after which another gains; failing that, the first that is `left`."""
    if steps > 1:
        gain, source, _ = best_payment(columns.tables, block, columns.image_limbs, False, 0, 0, steps - 1)
        if gain:
            return [source]
    if steps > 2 and (two := _two_payments(columns, block, 0, steps - 2, stop)):
        return two
    if steps > 3:
        for first in left.tolist():
            if stop():
                break
            ahead = np.array(block)
            take(columns.tables, ahead, first)
            if two := _two_payments(columns, ahead, first + 1, 1, stop):
                return [first, *two]
    return [int(left[0])]


def _two_payments(columns: Columns, block: Array, start: int, most: int, stop: Stop) -> list[int]:
    """The two sources after which others gain the most, counting up to `most`; none if no two lead to a gain."""
    best, sources = 0, []
    step = 1 + _SLICE // (1 + 16 * block.size)
    for first in range(start, columns.count, step):
        if best == most or stop():
            break
        end = min(columns.count, first + step)
        gain, *found = best_payment(columns.tables, block, columns.image_limbs, True, first, end, most)
        if gain > best:
            best, sources = gain, found
    return sources
