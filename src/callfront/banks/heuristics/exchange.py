"""Local search among sets of sources of one size (*Verification with Transfer*, Appendices P.2 and R.2)."""

import numpy as np

from callfront.banks.heuristics.columns import Columns
from callfront.banks.heuristics.moves import best_exchange
from callfront.banks.heuristics.orders import Stop
from callfront.core.fields import Array

_SLICE = 10**8  # Operations on limbs between two looks at the clock.


def exchange(columns: Columns, start: Array, width: int, stop: Stop = bool) -> Array:
    """Make the best swap of up to `width` ≤ 2 sources, until none resolves more. A source may end up there twice."""
    chosen, size = start.copy(), len(start)
    best = np.zeros(5, np.int64)
    best[0] = columns.useful(chosen)[1].sum()
    step = 1 + _SLICE // (1 + size**width * columns.block.size)
    while True:
        resolved = best[0]
        for first in range(0, size, step):
            if not stop():
                last = min(size, first + step)
                best_exchange(columns.tables, columns.block, columns.image_limbs, chosen, width > 1, first, last, best)
        if best[0] == resolved:
            return chosen
        chosen[best[1:3]] = best[3:]
