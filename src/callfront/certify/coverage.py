"""Prove, in integers, that no list of responses covers more than a given weight."""

from typing import Any

import numpy as np
from scipy import sparse

from callfront.certify.findings import Findings

_BATCH_CELLS = 2**17


def undominated(accept: Any, findings: Findings) -> Any:
    """`accept` without the columns that lie inside a kept one; no list needs them."""
    packed = np.packbits(accept.T, axis=1)
    kept: list[int] = []
    for column in np.argsort(-accept.sum(axis=0), kind="stable"):
        findings.tick()
        if (packed[column] & ~packed[kept]).any(axis=1).all():
            kept.append(column)
    return accept[:, kept]


def none_covers_more(accept: Any, weights: Any, size: int, most: int, findings: Findings) -> bool:
    """Whether every `size` columns of `accept` cover at most `most` of `weights` (int64, total below 2^62).

    A node is a partial list, as the worlds that it leaves open, with the responses that may still join it.
    Its child takes one of these and bars those of larger gain. A response gains no more later than now, so
    a child is dropped if the node's weight and the next `left` gains together do not pass `most`.

    A world is *vital* if a list without it cannot pass `most`. While one is open, a node's children take only
    the responses of that world, and bar only these.
    """
    worlds, width = accept.shape
    total = int(weights.sum())
    if total <= most:
        return True
    gains_of = sparse.csr_array(accept.T).astype(np.int64).multiply(weights).tocsr()
    leaves_open = np.ascontiguousarray(~accept.T)
    vital = np.flatnonzero(weights >= total - most)
    vital_rows = accept[vital]
    batch = max(1, _BATCH_CELLS // max(worlds, width))
    stack: list[Any] = []
    open_worlds, allowed = np.ones((1, worlds), dtype=bool), np.ones((1, width), dtype=bool)
    covered, left = np.zeros(1, dtype=np.int64), min(size, width)
    while True:
        findings.tick()
        gains = (gains_of @ open_worlds.T.astype(np.int64, order="C")).T * allowed
        if (covered + gains.max(axis=1) > most).any():
            return False
        if left > 1:
            order = np.argsort(-gains, axis=1)
            ranked = np.take_along_axis(gains, order, axis=1)
            bounds = covered[:, None] + ranked
            for ahead in range(1, left):  # Capped at each step, so that the sum cannot overflow.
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
            return True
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
