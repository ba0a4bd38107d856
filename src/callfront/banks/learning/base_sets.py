"""Find the *base sets* from which noisy plans start: reliable, independent sources that resolve much.

Once a subspace of the nuisance is chosen to be paid for, the sources whose nuisance lies in it are best taken in
order of reliability. So this is a beam search over such subspaces, which grow by a dimension at a time.
"""

import math
from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from callfront.banks.heuristics.columns import Columns
from callfront.core.fields import Array
from callfront.linear.algebra import pack, reduced

_BEAM = 8  # The subspaces kept at each dimension, and the extensions tried for each.
_SMALL = 2**13  # Entries of a bank that is quick enough to try every hint even after a stop.


class BaseSet(NamedTuple):
    sources: tuple[int, ...]
    resolved: int
    all_correct: float  # The chance that one call to each gives no wrong label.


def reliable_sets(
    columns: Columns, reliability: Array, hints: Iterable[tuple[int, ...]], stop: Callable[[], bool]
) -> list[BaseSet]:
    """The most reliable set found for each size and number resolved. `hints` are sets whose nuisance to try first."""
    by_reliability, best = np.argsort(-reliability, kind="stable"), {(0, 0): BaseSet((), 0, 1.0)}
    scores: dict[bytes, float] = {}

    def visit(paid: Iterable[int]) -> tuple[bytes, Array]:
        """Record the sets whose nuisance lies in that of `paid`. Return a key for it, and the images modulo it."""
        span, pivots = reduced(columns.images[list(paid)], columns.field)
        residues = columns.images ^ columns.field.product(columns.images[:, pivots[pivots >= 0]], span[pivots >= 0])
        inside = np.count_nonzero(residues, axis=1) == 0
        key = inside.tobytes()
        if key not in scores:
            order, gains = columns.useful(by_reliability[inside[by_reliability]])
            all_correct, sources, scores[key] = np.cumprod(reliability[order]).tolist(), order.tolist(), -math.inf
            for t, place in enumerate(gains.nonzero()[0].tolist(), 1):
                scores[key] = max(scores[key], all_correct[place] * 2.0 ** min(t, 1000))
                if (t, place + 1) not in best or all_correct[place] > best[t, place + 1].all_correct:
                    best[t, place + 1] = BaseSet(tuple(sources[: place + 1]), t, all_correct[place])
        return key, residues

    visit(range(columns.count))  # This one set resolves all that can be resolved.
    for hint in hints:
        if columns.rows.size > _SMALL and stop():
            return list(best.values())
        visit(hint)
    beam: list[tuple[tuple[int, ...], Array]] = [((), visit(())[1])]
    for _ in range(columns.nuisance - 1):
        if stop():
            break
        children = {}
        for paid, residues in beam:
            for source in _heaviest_classes(residues, 2 * reliability - 1, columns):
                if stop():
                    return list(best.values())
                key, left = visit((*paid, source))
                children[key] = (*paid, source), left
        beam = [children[key] for key in sorted(children, key=lambda child: -scores[child])[:_BEAM]]
    return list(best.values())


def _heaviest_classes(residues: Array, weights: Array, columns: Columns) -> list[int]:
    """Group the sources by their nonzero residue, and return one from each of the groups of most total weight."""
    block = pack(residues, columns.field)
    _, leaders, classes = np.unique(block, axis=1, return_index=True, return_inverse=True)
    leaders = leaders[np.argsort(-np.bincount(classes.ravel(), weights), kind="stable")]
    return leaders[block[:, leaders].any(axis=0)][:_BEAM].tolist()
