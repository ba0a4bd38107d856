"""Prove, in integers, that no list of responses covers more than a given weight."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from callfront.certify.findings import Findings

_BATCH_CELLS = 2**17


def undominated(accept: Any, findings: Findings) -> Any:
    """`accept` without the columns that lie inside a kept one; no list needs them."""
    ordered = accept[:, np.argsort(-accept.sum(axis=0), kind="stable")]
    holders = [int.from_bytes(row.tobytes(), "little") for row in np.packbits(ordered, axis=1, bitorder="little")]
    kept: list[int] = []
    for place, column in enumerate(ordered.T):
        findings.tick()
        rivals = (1 << place) - 1  # The earlier columns that hold all of its worlds so far.
        for world in column.nonzero()[0]:
            if not (rivals := rivals & holders[world]):
                break
        if not rivals:
            kept.append(place)
    return ordered[:, kept]


def none_covers_more(accept: Any, weights: Any, size: int, most: int, findings: Findings) -> bool:
    """Whether every `size` columns of `accept` cover at most `most` of `weights` (int64, total below 2^62)."""
    return next(better_covers(accept, weights, size, most, findings), None) is None


def better_covers(accept: Any, weights: Any, size: int, most: int, findings: Findings) -> Iterator[int]:
    """Rising weights above `most` that `size` columns cover. The last is the greatest.

    A node is a partial list, as the worlds that it leaves open, with the responses that may still join it.
    Its child takes one of these and bars those of larger gain. A response gains no more later than now, so
    a child is dropped if the node's weight and the next `left` gains together do not pass `most`.

    A world is *vital* if a list without it cannot pass `most`. While one is open, a node's children take only
    the responses of that world, and bar only these.
    """
    worlds, width = accept.shape
    total = int(weights.sum())
    if total <= most:
        return
    if size == 1:
        if (best := int(np.einsum("w,wr->r", weights, accept).max())) > most:
            yield best
        return
    from scipy import sparse  # Deferred: it takes longer to import than most checks take.

    leaves_open = np.ascontiguousarray(~accept.T)
    cells = np.flatnonzero(~leaves_open)
    starts, members = np.searchsorted(cells, np.arange(width + 1) * worlds), cells % worlds
    gains_of = sparse.csr_array((weights[members], members, starts), (width, worlds))
    vital = np.flatnonzero(weights >= total - most)
    vital_rows = accept[vital]
    batch = max(1, _BATCH_CELLS // max(worlds, width))
    stack: list[Any] = []
    open_worlds, allowed = np.ones((1, worlds), dtype=bool), np.ones((1, width), dtype=bool)
    covered, left = np.zeros(1, dtype=np.int64), min(size, width)
    while True:
        findings.tick()
        gains = (gains_of @ open_worlds.T.astype(np.int64, order="C")).T * allowed
        if (best := int((covered + gains.max(axis=1)).max())) > most:
            yield (most := best)
        if left > 1:
            order = np.argsort(-gains, axis=1)
            ranked = np.take_along_axis(gains, order, axis=1)
            bounds = covered[:, None] + ranked
            for ahead in range(1, left):  # Capped at each step, so that the sum cannot overflow.
                findings.tick()
                bounds[:, :-ahead] = np.minimum(bounds[:, :-ahead] + ranked[:, ahead:], total)
            branches = ranked > 0
            if len(vital) and left > 2:
                nodes, rows = _narrowest(vital_rows, open_worlds[:, vital], allowed)
                branches[nodes] &= np.take_along_axis(rows, order[nodes], axis=1)
                bounds[nodes] = bounds[nodes, :1]  # Responses of larger gain may still join.
            children = np.argwhere((bounds > most) & branches)
            parents = open_worlds, covered, order, ranked, branches, left
            stack += [(parents, children[start : start + batch]) for start in range(0, len(children), batch)]
        if not stack:
            return
        (open_worlds, covered, order, ranked, branches, left), children = stack.pop()
        node, place = children.T
        open_worlds = open_worlds[node] & leaves_open[order[node, place]]
        covered, left = covered[node] + ranked[node, place], left - 1
        allowed = np.zeros((len(node), width), dtype=bool)
        barred = branches[node] & (np.arange(width) <= place[:, None])
        np.put_along_axis(allowed, order[node], (ranked[node] > 0) & ~barred, axis=1)


def _narrowest(rows: Any, still_open: Any, allowed: Any) -> tuple[Any, Any]:
    """The nodes that leave one of `rows` open, and for each the open row with the fewest allowed responses."""
    nodes = np.flatnonzero(still_open.any(axis=1))
    counts = allowed[nodes].astype(np.float32) @ rows.T.astype(np.float32)  # Any open row is a sound choice.
    return nodes, rows[np.where(still_open[nodes], counts, np.inf).argmin(axis=1)]
