"""Independent sources that resolve much and can be trusted, from which noisy plans start.

Once it is settled which nuisance is paid for, the sources that carry no other are best taken by reliability.
So the search is a beam over the nuisance, a dimension at a time.
"""

import math
from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from callfront.banks.heuristics.columns import Columns
from callfront.core.fields import Array
from callfront.linear.algebra import pack, reduced

_BEAM = 8


class Base(NamedTuple):
    sources: tuple[int, ...]
    resolved: int
    intact: float  # The chance that one call to each gives no wrong label.


def reliable_bases(
    columns: Columns, reliability: Array, hints: Iterable[tuple[int, ...]], stop: Callable[[], bool]
) -> list[Base]:
    """The likeliest base found for each size and number resolved. `hints` are sources whose nuisance to try."""
    by_trust, best = np.argsort(-reliability, kind="stable"), {(0, 0): Base((), 0, 1.0)}
    merits: dict[bytes, float] = {}

    def visit(paid: Iterable[int]) -> tuple[bytes, Array]:
        """Record the bases inside the nuisance of `paid`; return its name, and the images modulo it."""
        span, pivots = reduced(columns.images[list(paid)], columns.field)
        residues = columns.images ^ columns.field.product(columns.images[:, pivots[pivots >= 0]], span[pivots >= 0])
        inside = np.count_nonzero(residues, axis=1) == 0
        name = inside.tobytes()
        if name not in merits:
            order, gains = columns.useful(by_trust[inside[by_trust]])
            intact, sources, merits[name] = np.cumprod(reliability[order]).tolist(), order.tolist(), -math.inf
            for t, place in enumerate(gains.nonzero()[0].tolist(), 1):
                merits[name] = max(merits[name], intact[place] * 2.0 ** min(t, 1000))
                if (t, place + 1) not in best or intact[place] > best[t, place + 1].intact:
                    best[t, place + 1] = Base(tuple(sources[: place + 1]), t, intact[place])
        return name, residues

    for hint in (range(columns.count), *hints):
        visit(hint)
    beam: list[tuple[tuple[int, ...], Array]] = [((), visit(())[1])]
    for _ in range(columns.nuisance - 1):
        if stop():
            break
        children = {}
        for paid, residues in beam:
            for source in _heaviest_classes(residues, 2 * reliability - 1, columns):
                name, left = visit((*paid, source))
                children[name] = (*paid, source), left
        beam = [children[name] for name in sorted(children, key=lambda name: -merits[name])[:_BEAM]]
    return list(best.values())


def _heaviest_classes(residues: Array, weights: Array, columns: Columns) -> list[int]:
    """One source from each of the weightiest sets that share a nonzero residue."""
    block = pack(residues, columns.field)
    _, leaders, classes = np.unique(block, axis=1, return_index=True, return_inverse=True)
    leaders = leaders[np.argsort(-np.bincount(classes.ravel(), weights), kind="stable")]
    return leaders[block[:, leaders].any(axis=0)][:_BEAM].tolist()
