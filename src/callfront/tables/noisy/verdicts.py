"""Every multiset of verdicts that some verifications can give, as the columns of one table.

Verdicts are independent given the world, so their order does not change the posterior.
"""

import math
from contextlib import suppress
from typing import Any

import numpy as np

from callfront.core.errors import InputError
from callfront.core.memory import require
from callfront.tables.columns import Flags, Floats, Indices
from callfront.tables.stopping import SetupMeter, SetupStopped

MOST_CELLS = 2**26
_STEP = 2**20  # Cells of the table that are built between two looks at the driver.
_BLOCK = 2**15  # Cells of a product that stays in the processor's cache.


class Verdicts:
    """Columns `ends[j]` to `ends[j + 1]` hold j verdicts. A *pattern* is a distinct row of `accept`.

    `chances` is patterns × columns: the chance of a column's verdicts, in any one order. A stop may leave the table
    with fewer than `most` verdicts; `len(after)` says how many.
    """

    def __init__(self, accept: Flags, false_accept: float, false_reject: float, most: int, meter: SetupMeter) -> None:
        patterns, responses = accept.shape
        kinds = 2 * responses  # Verdict 2y rejects the response y, and 2y + 1 accepts it.
        if not _within_limit(patterns, responses, most):
            raise InputError(
                f"{most:,} noisy verifications of {responses:,} responses need a table past the limit of "
                f"{MOST_CELLS:,} cells; allow fewer verifications"
            )
        size = 8 * (patterns + 2 * most + 6) * math.comb(kinds + most, most) + 32 * accept.size
        require(size, f"the table of {most:,} noisy verifications", "allow fewer verifications")
        rejects = np.where(accept, false_reject, 1 - false_accept)
        accepts = np.where(accept, 1 - false_reject, false_accept)
        single = np.stack([rejects, accepts], axis=2).reshape(patterns, kinds)
        self.accept = accept
        self.ends = [0, *(math.comb(kinds + level, level) for level in range(most + 1))]
        self.chances: Floats = np.empty((patterns, self.ends[-1]))
        self.chances[:, 0] = 1
        self.after: list[Indices] = []  # For each level: verdict (0 or 1) × response × column, the next column.
        # A sorted multiset's column within its level is the sum of these, by the combinatorial number system.
        ranks = np.array([[math.comb(kind + place, place + 1) for kind in range(kinds)] for place in range(most)])
        sets = np.zeros((1, 0), dtype=np.int32)
        with suppress(SetupStopped):
            for _ in range(most):
                sets = self._add_level(sets, single, ranks, meter)

    def _add_level(self, sets: Any, single: Floats, ranks: Indices, meter: SetupMeter) -> Any:
        """Fill the columns with one verdict more than the sorted multisets `sets`, and return their multisets."""
        level, (patterns, kinds) = len(self.after), single.shape
        start, middle, end = self.ends[level : level + 3]
        places, larger = np.empty((kinds, len(sets)), dtype=np.int64), np.empty((end - middle, level + 1), np.int32)
        origin = np.empty(end - middle, dtype=np.int64)  # For each new column, a pair of a verdict and an old column.
        for first in range(0, places.size, step := max(1, _STEP // (level + 1))):
            pairs = np.arange(first, min(places.size, first + step))
            meter.step(4 * len(pairs) * (level + 1))
            kind, parent = np.divmod(pairs, len(sets))
            longer = np.sort(np.column_stack([sets[parent], kind]), axis=1)
            found = ranks[np.arange(level + 1), longer].sum(axis=1)
            places.reshape(-1)[first : first + step], origin[found], larger[found] = found, pairs, longer
        for first in range(0, len(origin), step := max(1, _STEP // patterns)):
            kind, parent = np.divmod(origin[first : first + step], len(sets))
            meter.step(patterns * len(kind))
            columns = slice(middle + first, middle + first + len(kind))
            self.chances[:, columns] = self.chances[:, start + parent] * single[:, kind]
        self.after.append(np.reshape(places + middle, (kinds // 2, 2, -1)).swapaxes(0, 1).copy())
        return larger

    def best_outputs(self, masses: Floats, width: int, meter: SetupMeter) -> Floats:
        """In each of the first `width` columns, the mass that the best response solves."""
        live = np.flatnonzero(masses)
        rows = slice(None) if 2 * len(live) > len(masses) else live
        solved = self.accept[rows].T * masses[rows]
        best, stride = np.empty(width), max(256, _BLOCK // len(solved))
        for start in range(0, width, stride):
            meter.step(solved.size * min(stride, width) // 16)  # A matrix product does many cells at once.
            part = slice(start, min(width, start + stride))
            (solved @ self.chances[rows, part]).max(axis=0, out=best[part])
        return best


def _within_limit(patterns: int, responses: int, most: int) -> bool:
    if min(most, 2 * responses) > 40 or most > 10**4:
        return False
    columns = math.comb(2 * responses + most, most)
    return columns * max(patterns, most * min(most, 2 * responses)) <= MOST_CELLS
