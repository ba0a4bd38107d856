"""What the exact methods have in common: judging a leaf, and putting an unfinished path back on the stack."""

import numpy as np

from callfront.core.fields import Array
from callfront.jit.kernel import lean
from callfront.linear.vectors import Tables, clear_with, rank_of

WHOLE = 2**60  # The root's share.
SHARE, DEPTH, STOP, PATH = range(4)  # A path node: the branches PATH + DEPTH up to STOP are still to be taken.


@lean
def judge(
    F: Tables, sources: Array, spanning: int, members: Array, count: int, needed: int, room: Array, spare: Array
) -> tuple[int, int]:
    """The rank of `members`, which ascend, if it reaches `needed`, and the work. A plain pair's block has no limbs.

    With `spanning` the block holds instead the columns of a subcode of that dimension, and `needed` is `count`:
    the members are independent if the other columns span it.
    """
    if not len(sources):
        return count, count
    if spanning:
        others = inside = rank = 0
        for j in range(sources.shape[1]):
            if inside < count and members[inside] == j:
                inside += 1
            else:
                for limb in range(len(sources)):
                    room[limb, others] = sources[limb, j]
                others += 1
        for j in range(others):
            rank += clear_with(F, room, j, j + 1, others, spare) >= 0
        return count - spanning + rank, sources.size * (4 + (spanning // 8 if F is None else 2 * spanning))
    work = count * len(sources) * (20 + (count // 8 if F is None else 2 * count))
    return rank_of(F, sources, members, count, needed, room, spare), work


@lean
def put_back(nodes: Array, size: int, path: Array, stops: Array, shares: Array, base: int, depth: int) -> int:
    """Push the branches not yet taken at each level, in two halves for two threads; return the stack's size.

    `path` holds the branch under way at the levels above `depth`, and the next one to take at `depth`.
    """
    for level in range(base, depth + 1):
        start, stop = path[level] + (level < depth), stops[level]
        middle = (start + stop + 1) // 2
        for half in range(2):
            low, high = (start, middle) if half else (middle, stop)
            if low < high:
                nodes[size, SHARE] = shares[level] * (high - low)
                nodes[size, DEPTH], nodes[size, STOP] = level, high
                for i in range(level):
                    nodes[size, PATH + i] = path[i]
                nodes[size, PATH + level] = low
                size += 1
    return size


@lean
def load(nodes: Array, into: Array) -> int:
    for i in range(len(nodes)):
        for j in range(nodes.shape[1]):
            into[i, j] = nodes[i, j]
    return len(nodes)


def path_root(levels: int) -> Array:
    root = np.zeros((1, PATH + levels + 1), np.int64)
    root[0, SHARE] = root[0, STOP] = WHOLE
    return root
