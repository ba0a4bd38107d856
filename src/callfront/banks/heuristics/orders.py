"""Orders in which to call a bank's sources. Each is a basis of the sources, so its last prefix tells all."""

from collections.abc import Callable

import numpy as np

from callfront.banks.bank import Bank
from callfront.banks.heuristics.columns import Columns
from callfront.banks.heuristics.moves import best_payment, take, take_gains
from callfront.core.fields import Array

Stop = Callable[[], bool]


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


def lookahead(columns: Columns, steps: int, seed: int, stop: Stop = bool) -> Array:
    """Again and again, add the block of at most `steps` ≤ 4 sources that gains the most for each source in it.

    Such a block is some payments and the gains that they free, and up to four steps the fewest payments that free
    anything are also the best. Once `stop` says so, the order is finished with a lookahead of two.
    """
    priority = columns.priority(seed)
    block, order = columns.block.take(priority, axis=1), []
    while True:
        order += take_gains(columns.tables, block, columns.image_limbs).tolist()
        left = np.flatnonzero(block.any(axis=0))
        if not len(left):
            return priority[order]
        for source in _payments(columns, block, left.tolist(), steps, stop):
            take(columns.tables, block, source)
            order.append(source)


def _payments(columns: Columns, block: Array, left: list[int], steps: int, stop: Stop) -> list[int]:
    F, limbs = columns.tables, columns.image_limbs
    if steps > 1:
        gain, source, _ = best_payment(F, block, limbs, False, 0, steps - 1)
        if gain:
            return [source]
    if steps > 2 and not stop():
        gain, *sources = best_payment(F, block, limbs, True, 0, steps - 2)
        if gain:
            return sources
    for first in left if steps > 3 else ():
        if stop():
            break
        ahead = np.array(block)
        take(F, ahead, first)
        gain, *sources = best_payment(F, ahead, limbs, True, first + 1, 1)
        if gain:
            return [first, *sources]
    return left[:1]
