"""What the exact methods have in common: the rank of a leaf, and putting an unfinished path back on the stack."""

import numpy as np

from callfront.core.fields import Array
from callfront.jit.kernel import lean
from callfront.linear.vectors import Tables, clear_with, rank_of

WHOLE_TREE = 2**60  # A node's share of the search tree is an integer, and this is the root's.
# The slots of a node that is given by its path from the root:
#   SHARE   its share of the tree
#   DEPTH   the length of the path
#   STOP    the branch at which to stop, at that depth
#   PATH    from here on, the branch taken at each level, and then the first that is still to be taken
SHARE, DEPTH, STOP, PATH = range(4)


@lean
def rank_of_members(
    F: Tables, sources: Array, subcode_rank: int, members: Array, count: int, needed: int, scratch: Array, vector: Array
) -> tuple[int, int]:
    """The rank of the sources `members`, which ascend, and the work done. Below `needed` the rank is only a bound.

    If the block `sources` has no limbs, every source is independent. With a `subcode_rank`, the block holds the
    columns of a subcode of that dimension, and `needed` is `count`: the members are independent exactly if the
    other columns have that whole rank.
    """
    if not len(sources):
        return count, count
    if subcode_rank:
        others = inside = rank = 0
        for j in range(sources.shape[1]):
            if inside < count and members[inside] == j:
                inside += 1
            else:
                for limb in range(len(sources)):
                    scratch[limb, others] = sources[limb, j]
                others += 1
        for j in range(others):
            rank += clear_with(F, scratch, j, j + 1, others, vector) >= 0
        return count - subcode_rank + rank, sources.size * (4 + (subcode_rank // 8 if F is None else 2 * subcode_rank))
    work = count * len(sources) * (20 + (count // 8 if F is None else 2 * count))
    return rank_of(F, sources, members, count, needed, scratch, vector), work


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
    root[0, SHARE] = root[0, STOP] = WHOLE_TREE
    return root
