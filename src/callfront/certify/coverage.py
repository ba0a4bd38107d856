"""Prove that no list of responses covers more than a given weight: branch and bound for maximum coverage, in integers.

`accept` has a row for each world and a column for each response. A list covers the worlds that accept one of its
responses.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from callfront.certify.findings import Findings

_BATCH_CELLS = 2**17


def undominated(accept: Any, findings: Findings) -> Any:
    """`accept` without each column whose worlds are a subset of another's. A best list never needs such a column."""
    ordered = accept[:, np.argsort(-accept.sum(axis=0), kind="stable")]
    columns_of = [int.from_bytes(row.tobytes(), "little") for row in np.packbits(ordered, axis=1, bitorder="little")]
    kept: list[int] = []
    for place, column in enumerate(ordered.T):
        findings.tick()
        supersets = (1 << place) - 1  # A bit for each earlier column that covers all of its worlds so far.
        for world in column.nonzero()[0]:
            if not (supersets := supersets & columns_of[world]):
                break
        if not supersets:
            kept.append(place)
    return ordered[:, kept]


def none_covers_more(accept: Any, weights: Any, size: int, most: int, findings: Findings) -> bool:
    """Whether every `size` columns of `accept` cover at most `most` of `weights` (int64, total below 2^62)."""
    return next(better_covers(accept, weights, size, most, findings), None) is None


def better_covers(accept: Any, weights: Any, size: int, most: int, findings: Findings) -> Iterator[int]:
    """Yield ever larger weights above `most` that `size` columns cover. The last is the maximum.

    A node is a partial list, held as the worlds that it leaves open (uncovered) and the responses that may still join
    it. A response's gain is the open weight that it covers. A child adds one response, and excludes those of larger
    gain, which earlier children cover. Gains only fall as a list grows, so a child is dropped if the node's weight and
    the next `left` gains together do not pass `most`.

    A world is *required* if no list that leaves it open can pass `most`. While one is open, a node branches only on
    the responses that cover it, and excludes only those.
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
    required = np.flatnonzero(weights >= total - most)
    required_rows = accept[required]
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
            for ahead in range(1, left):  # Clipped to the total at each step, so that the sum cannot overflow.
                findings.tick()
                bounds[:, :-ahead] = np.minimum(bounds[:, :-ahead] + ranked[:, ahead:], total)
            branches = ranked > 0
            if len(required) and left > 2:
                nodes, rows = _most_constrained(required_rows, open_worlds[:, required], allowed)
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
        excluded = branches[node] & (np.arange(width) <= place[:, None])
        np.put_along_axis(allowed, order[node], (ranked[node] > 0) & ~excluded, axis=1)


def _most_constrained(rows: Any, still_open: Any, allowed: Any) -> tuple[Any, Any]:
    """The nodes that leave one of `rows` open, and for each the open row with the fewest allowed responses."""
    nodes = np.flatnonzero(still_open.any(axis=1))
    counts = allowed[nodes].astype(np.float32) @ rows.T.astype(np.float32)  # Any open row is a sound choice.
    return nodes, rows[np.where(still_open[nodes], counts, np.inf).argmin(axis=1)]
