"""Every multiset of verdicts that some verifications can give, as the columns of one table.

Verdicts are independent given the world, so their order does not change the posterior.
"""

import math

import numpy as np

from callfront.core.errors import InputError
from callfront.tables.columns import Flags, Floats, Indices

MOST_CELLS = 2**26
_BLOCK = 2**15  # Cells of a product that stays in the processor's cache.


class Verdicts:
    """Columns `ends[j]` to `ends[j + 1]` hold j verdicts. `chances` is patterns of acceptance × columns."""

    def __init__(self, accept: Flags, false_accept: float, false_reject: float, most: int) -> None:
        patterns, responses = accept.shape
        kinds = 2 * responses  # Verdict 2y rejects the response y, and 2y + 1 accepts it.
        if not fits(patterns, responses, most):
            raise InputError(
                f"{most:,} noisy verifications of {responses:,} responses need a table past the limit of "
                f"{MOST_CELLS:,} cells; allow fewer verifications"
            )
        rejects, accepts = (
            np.where(accept, false_reject, 1 - false_accept),
            np.where(accept, 1 - false_reject, false_accept),
        )
        single = np.stack([rejects, accepts], axis=2).reshape(patterns, kinds)
        self.accept = accept
        self.ends = [0, *(math.comb(kinds + level, level) for level in range(most + 1))]
        self.chances: Floats = np.ones((patterns, self.ends[-1]))
        self.after: list[Indices] = []  # For each level: verdict (0 or 1) × response × column, the next column.
        ranks = np.array([[math.comb(kind + place, place + 1) for kind in range(kinds)] for place in range(most)])
        sets = np.zeros((1, 0), dtype=np.int32)
        for level in range(most):
            longer = np.empty((kinds, len(sets), level + 1), dtype=np.int32)
            longer[:, :, :-1], longer[:, :, -1] = sets, np.arange(kinds)[:, None]
            longer.sort(axis=2)
            places = sum(ranks[place][longer[:, :, place]] for place in range(level + 1))
            start, middle, end = self.ends[level : level + 3]
            origin = np.empty(end - middle, dtype=np.int64)
            origin[np.ravel(places)] = np.arange(kinds * len(sets))
            kind, parent = np.divmod(origin, len(sets))
            self.chances[:, middle:end] = self.chances[:, start + parent] * single[:, kind]
            self.after.append(np.reshape(places + middle, (responses, 2, -1)).swapaxes(0, 1).copy())
            sets = longer[kind, parent]

    def best_outputs(self, masses: Floats, width: int) -> Floats:
        """In each of the first `width` columns, the mass that the best response solves."""
        live = np.flatnonzero(masses)
        rows = slice(None) if 2 * len(live) > len(masses) else live
        solved = self.accept[rows].T * masses[rows]
        best, stride = np.empty(width), max(256, _BLOCK // len(solved))
        for start in range(0, width, stride):
            part = slice(start, min(width, start + stride))
            (solved @ self.chances[rows, part]).max(axis=0, out=best[part])
        return best


def fits(patterns: int, responses: int, most: int) -> bool:
    if min(most, 2 * responses) > 40 or most > 10**4:
        return False
    columns = math.comb(2 * responses + most, most)
    return columns * max(patterns, most * min(most, 2 * responses)) <= MOST_CELLS
