"""Dynamic programming over all subsets of a few worlds. A subset is a bit mask, and indexes every array."""

from typing import Any

import numpy as np

from callfront.jit.kernel import kernel, lowest_bit


@kernel
def subset_tables(weights: Any, covers: Any) -> Any:
    """Each subset's weight, the response that solves most of it, and the solvable weight that this one misses."""
    size = 1 << len(weights)
    mass, missed, best = np.zeros(size), np.zeros(size), np.zeros(size, np.int32)
    solvable = 0
    for cover in covers:
        solvable |= cover
    for subset in range(1, size):
        mass[subset] = mass[subset & (subset - 1)] + weights[lowest_bit(subset)]
        least = np.inf
        for response in range(len(covers)):
            left = mass[subset & solvable & ~covers[response]]
            if left < least:
                least, best[subset] = left, response
        missed[subset] = least
    return mass, missed, best


@kernel
def try_verifying(values: Any, choices: Any, after: Any, mass: Any, covers: Any, cost: float) -> None:
    """Lower `values` where a verification and then `after` is cheaper. The choice is −1 − the response.

    `after` holds the values with one verification fewer, and `covers` the subset that each response solves.
    """
    for subset in range(1, len(values)):
        least, chosen = values[subset] - cost * mass[subset], -1
        for response in range(len(covers)):
            left = subset & ~covers[response]
            if after[left] < least and left != subset:
                least, chosen = after[left], response
        if chosen >= 0:
            values[subset], choices[subset] = least + cost * mass[subset], -1 - chosen


@kernel
def try_splitting(values: Any, choices: Any, mass: Any, cost: float) -> None:
    """Lower `values` where two parts are cheaper than the whole; the choice is one part."""
    for subset in range(1, len(values)):
        least = values[subset] - cost * mass[subset]
        if least <= 0:
            continue
        rest = part = subset & (subset - 1)  # The lowest world stays out, so that each split comes up once.
        chosen = 0
        while part:
            both = values[np.uint64(part)] + values[np.uint64(subset - part)]
            if both < least:
                least, chosen = both, part
            part = (part - 1) & rest
        if chosen:
            values[subset], choices[subset] = least + cost * mass[subset], chosen
