"""Column-set search: grow a flat of the code's columns one direction at a time, until it holds enough of them.

A *flat* is the set of columns that lie in a subspace. Modulo the flat, parallel columns join or stay out
together. Each node sorts those classes of columns, largest first. A flat is reached through its first class, so a
child drops all earlier ones, and r more dimensions can add no more than the next (q^r − 1)/(q − 1) classes. The cost
hardly depends on the field.
"""

from functools import lru_cache

import numpy as np

from callfront.core.fields import Array
from callfront.jit.kernel import kernel, lean
from callfront.linear.methods.shared import DEPTH, PATH, SHARE, STOP, load, put_back, rank_of_members
from callfront.linear.vectors import Tables, classify, clear_with, copy, field_size, first_limb, gather


@lru_cache(maxsize=4096)
def flats_estimate(q: int, length: int, dimension: int, flat: int) -> float:
    """A low estimate of the work: that of the last level, if the bound pruned half of it."""
    nodes = 1.0
    for level in range(flat):
        left = dimension - level
        classes = length - level if left > 40 else min(length - level, (q**left - 1) // (q - 1))
        nodes = nodes * classes / (level + 1)
        if nodes > 1e200:
            return 1e200
    return (nodes + length) * point_work(q, dimension) / 2


def flats_needs(q: int, length: int, dimension: int, flat: int) -> tuple[float, float]:
    """The bytes that a slice allocates, and the cycles of its longest step, which is the path down to a leaf."""
    point_bytes = 8 * (dimension // 64 + 1) if q == 2 else 2 * dimension
    size = (flat + 3) * length * (point_bytes + 16) + 16 * flat * flat + 100 * length
    return size, (flat + 1) * length * point_work(q, dimension) / 8


def point_work(q: int, dimension: int) -> int:
    return 8 + 4 * (dimension // 64) if q == 2 else 12 * dimension


@kernel
def search_flats(
    F: Tables,
    points: Array,
    sources: Array,
    subcode_rank: int,
    dual: bool,
    flat: int,
    highest_rank: int,
    point_cost: int,
    nodes: Array,
    limit: int,
    work_limit: int,
) -> tuple[Array, Array, int, int]:
    """Return the nodes left, the best witness found, the limit that it leaves, and the work done.

    It looks for a flat of dimension `flat` that leaves out at most `limit` of the `points`. On the `dual` side the
    first witness ends the search. Otherwise it goes on until one has `highest_rank`.
    """
    limbs, n = points.shape
    zero = np.int64(0)
    stack = np.empty((len(nodes) + 2 * flat + 2, nodes.shape[1]), np.int64)
    size = load(nodes, stack)
    classes = np.empty((flat + 1, limbs, n), points.dtype)
    # For each level and class: the columns in all earlier classes, and one column of its own.
    before, origins = np.empty((flat + 1, n + 1), np.int64), np.empty((flat + 1, n + 1), np.int64)
    # For each level: the number of classes, and of columns in the flat so far.
    counts, inside = np.empty(flat + 1, np.int64), np.empty(flat + 1, np.int64)
    path = np.empty(flat + 1, np.int64)
    stops = np.empty(flat + 1, np.int64)
    shares = np.empty(flat + 1, np.int64)
    residues, scratch = np.empty((limbs, n + 1), points.dtype), np.empty((len(sources), n), points.dtype)
    counters, slots = np.empty((6, n + 2), np.int64), np.empty(8 * n + 4, np.int32)
    # For each residue, the columns that it stands for and one of them; and the columns of a leaf.
    sizes, representatives, members = counters[0], counters[1], counters[2]
    vector = np.empty(limbs + len(sources), np.uint64)
    witness, witnessed, work = np.empty(n, np.int64), 0, 0

    while size and work < work_limit:
        size -= 1
        base = stack[size, DEPTH]
        depth = np.int64(-1)
        while True:
            # Enter the child path[depth] of the node at `depth`; at -1 that is the root.
            level = depth + 1
            if level == flat:
                count = _closure(F, points, origins, path, flat, dual, residues, members, vector)
                needed = count if dual else n - limit
                rank, cost = rank_of_members(F, sources, subcode_rank, members, count, needed, scratch, vector)
                work += cost + (flat + 1) * n * limbs
                if rank >= needed and (count <= limit or not dual):
                    for i in range(count):
                        witness[i] = members[i]
                    witnessed, limit = count, n - rank - 1
                    if dual or rank >= highest_rank:
                        return stack[:0], witness[:witnessed], limit, work
            else:
                if depth < 0:
                    count = inside[0] = 0
                    for j in range(n):
                        if first_limb(points, j) < limbs:
                            representatives[count], sizes[count] = j, 1
                            count += 1
                    gather(points, representatives, count, residues)
                    inside[0] = n - count
                else:
                    at, count = path[depth], counts[depth] - path[depth] - 1
                    inside[level] = inside[depth] + before[depth, at + 1] - before[depth, at]
                    copy(classes[depth], at + 1, at + 1 + count, residues)
                    for limb in range(limbs):
                        residues[limb, count] = classes[depth, limb, at]
                    clear_with(F, residues, count, zero, count, vector)
                    for j in range(count):
                        sizes[j] = before[depth, at + j + 2] - before[depth, at + j + 1]
                        representatives[j] = origins[depth, at + j + 1]
                work += 60 + count * point_cost
                wanted = n - limit - inside[level]
                counts[level], stops[level] = _sort_classes(
                    F,
                    residues,
                    count,
                    flat - level,
                    wanted,
                    counters,
                    slots,
                    classes[level],
                    before[level],
                    origins[level],
                )
                depth = level
                if depth < base:  # Still on the way down to where this node starts.
                    path[depth] = stack[size, PATH + depth]
                    if path[depth] < stops[depth]:
                        continue
                    break
                path[depth] = -1
                share = shares[depth - 1] if depth > base else stack[size, SHARE]
                if depth == base:
                    path[depth] = stack[size, PATH + depth] - 1
                    stops[depth] = min(stops[depth], stack[size, STOP])
                shares[depth] = share // max(1, stops[depth] - path[depth] - 1)
            while depth >= base and path[depth] + 1 >= stops[depth]:
                depth -= 1
            if depth < base:
                break
            path[depth] += 1
            if work >= work_limit and (depth > base or path[depth] > stack[size, PATH + base]):
                size = put_back(stack, size, path, stops, shares, base, depth)
                break
    return stack[:size], witness[:witnessed], limit, work


@lean
def _sort_classes(
    F: Tables,
    residues: Array,
    count: int,
    dimensions: int,
    wanted: int,
    counters: Array,
    slots: Array,
    classes: Array,
    before: Array,
    origins: Array,
) -> tuple[int, int]:
    """Merge parallel residues, largest class first. Return their number, and how many are worth entering."""
    sizes, representatives, leaders, starts, ranking = counters[0], counters[1], counters[3], counters[4], counters[5]
    classify(F, residues, count, leaders, slots)
    largest = distinct = 0
    for j in range(count):
        leader = np.uint64(leaders[j])
        if leaders[j] == j:
            distinct += 1
        else:
            sizes[leader] += sizes[j]
        largest = max(largest, sizes[leader])
    reach = 1
    for _ in range(dimensions - 1):
        reach = min(count, reach * field_size(F) + 1)
    if largest * reach < wanted or distinct < dimensions:
        return 0, 0
    for i in range(largest + 1):
        starts[i] = 0
    for j in range(count):
        if leaders[j] == j:
            starts[sizes[j] - 1] += 1
    for i in range(largest - 1, -1, -1):
        starts[i] += starts[i + 1]
    for j in range(count):
        if leaders[j] == j:
            ranking[starts[sizes[j]]] = j
            starts[sizes[j]] += 1
    gather(residues, ranking, distinct, classes)
    before[0] = 0
    for i in range(distinct):
        before[i + 1], origins[i] = before[i] + sizes[ranking[i]], representatives[ranking[i]]
    stop = 0
    while stop + dimensions <= distinct and before[min(distinct, stop + reach)] - before[stop] >= wanted:
        stop += 1
    return distinct, stop


@lean
def _closure(
    F: Tables,
    points: Array,
    origins: Array,
    path: Array,
    flat: int,
    outside: bool,
    residues: Array,
    members: Array,
    vector: Array,
) -> int:
    """List the columns in the flat that the path spans, or those outside it."""
    limbs, n = points.shape
    copy(points, np.int64(0), n, residues)
    for level in range(flat):
        chosen = origins[level, path[level]]
        clear_with(F, residues, chosen, np.int64(0), n, vector)
        for limb in range(limbs):
            residues[limb, chosen] = 0
    count = 0
    for j in range(n):
        if (first_limb(residues, j) < limbs) == outside:
            members[count] = j
            count += 1
    return count
