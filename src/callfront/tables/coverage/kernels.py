"""The greedy list, and branch and bound for the best one, on any subset of a table's rows.

These need no preparation, so they suit the leaves of a tree; `search` suits one large table.

Every kernel takes `accept` (bool, worlds × responses, contiguous and writable), `weights` (float64, one for
each world) and `rows` (int32, the worlds in play). A list's size is `len(chosen)`, at least 1; a list that
needs fewer responses ends in -1s. Sums are exact for integer weights.
"""

from typing import Any

import numpy as np

from callfront.jit.kernel import inner, kernel

# The columns of a search's `frames`, which has a row for each depth and a last row that holds the current depth.
OPEN = 0  # How many rows are uncovered. They come first in the search's `rows`.
CANDIDATES = 1  # How many responses still gain something. They are in `ranked`, best first.
NEXT = 2  # The place in `ranked` of the next one to try.


@inner
def _add_rows(accept: Any, weights: Any, rows: Any, start: int, end: int, sign: float, gains: Any) -> None:
    for place in range(start, end):
        row = rows[place]
        weight = sign * weights[row]
        for response in range(accept.shape[1]):
            gains[response] += weight if accept[row, response] else 0.0


@inner
def _cover(accept: Any, weights: Any, rows: Any, count: int, response: int, before: Any, after: Any) -> int:
    """Move the rows that `response` leaves open to the front of the first `count`, and update the gains."""
    left: Any = np.int64(0)
    for place in range(count):
        row = rows[place]
        rows[place] = rows[left]
        rows[left] = row
        left += not accept[row, response]
    subtract = count - left < left
    for other in range(len(after)):
        after[other] = before[other] if subtract else 0.0
    if subtract:
        _add_rows(accept, weights, rows, left, count, -1.0, after)
    else:
        _add_rows(accept, weights, rows, np.int64(0), left, 1.0, after)
    after[response] = 0.0
    return left


@kernel
def greedy_list(accept: Any, weights: Any, rows: Any, chosen: Any) -> float:
    """Fill `chosen` (int32) with the response of largest gain, again and again; return the weight covered."""
    rows = rows.copy()
    count, covered = len(rows), 0.0
    gains = np.zeros(accept.shape[1])
    _add_rows(accept, weights, rows, np.int64(0), count, 1.0, gains)
    for slot in range(len(chosen)):
        best: Any = np.int64(0)
        for response in range(len(gains)):
            if gains[response] > gains[best]:
                best = response
        chosen[slot] = -1
        if gains[best] > 0 and count:
            covered += gains[best]
            chosen[slot] = best
            count = _cover(accept, weights, rows, count, best, gains, gains)
    return covered


@inner
def _rank(gains: Any, offered: Any, start: int, end: int, ranked: Any) -> int:
    """Sort the responses `offered[start:end]` that still gain something into `ranked`, best first."""
    count = 0
    for place in range(start, end):
        response = offered[place]
        gain = gains[response]
        if gain > 0:
            slot = count
            while slot and gains[ranked[slot - 1]] < gain:
                ranked[slot] = ranked[slot - 1]
                slot -= 1
            ranked[slot] = response
            count += 1
    return count


@kernel
def start_search(accept: Any, weights: Any, rows: Any, size: int) -> Any:
    """The state of a search for the best list of `size`, at its root."""
    width = accept.shape[1]
    gains = np.zeros((size, width))
    ranked = np.zeros((size, width), np.int32)
    frames = np.zeros((size + 1, 3), np.int64)  # The last row holds the depth.
    _add_rows(accept, weights, rows, np.int64(0), len(rows), 1.0, gains[0])
    for response in range(width):
        ranked[0, response] = response
    frames[0, OPEN] = len(rows)
    frames[0, CANDIDATES] = _rank(gains[0], ranked[0], np.int64(0), width, ranked[0])
    return rows.copy(), gains, ranked, frames, np.zeros(size)


@kernel
def advance_search(accept: Any, weights: Any, state: Any, floor: float, work: int, chosen: Any) -> Any:
    """Look for lists that cover more than `floor`, through about `work` rows; each goes into `chosen`.

    Returns the best weight so far, and whether the search has ended. A branch is pruned when its weight plus
    its largest gains does not exceed the best, which is sound because coverage is submodular.
    """
    rows, gains, ranked, frames, covered = state
    size = len(covered)
    depth = frames[size, 0]
    while depth >= 0 and work > 0:
        place, end = frames[depth, NEXT], frames[depth, CANDIDATES]
        bound = covered[depth]
        for ahead in range(place, min(end, place + size - depth)):
            bound += gains[depth, ranked[depth, ahead]]
        if place == end or bound <= floor:
            depth -= 1
            continue
        response = ranked[depth, place]
        frames[depth, NEXT] += 1
        reached = covered[depth] + gains[depth, response]
        if reached > floor:
            floor = reached
            for slot in range(size):
                chosen[slot] = ranked[slot, frames[slot, NEXT] - 1] if slot <= depth else -1
        if depth + 1 < size:
            count = frames[depth, OPEN]
            work -= count + end
            left = _cover(accept, weights, rows, count, response, gains[depth], gains[depth + 1])
            depth += 1
            covered[depth] = reached
            frames[depth, OPEN] = left
            frames[depth, NEXT] = 0
            frames[depth, CANDIDATES] = _rank(gains[depth], ranked[depth - 1], place + 1, end, ranked[depth])
    frames[size, 0] = depth
    return floor, depth < 0
