"""Breadth-first search for the lightest logical word, where the checks are the incidence matrix of a graph.

Checks are vertices, with one more for the boundary, and columns are edges. A word is a sum of cycles. The shortest
cycle that flips a logical is, from any of its vertices, two shortest paths and an edge between their ends, so the
search takes polynomial time. Surface codes and matchable error models are of this kind. Over a field other than
GF(2), the checks must scale so that the two entries of each column cancel.
"""

from typing import NamedTuple

import numpy as np

from callfront.core.fields import Array
from callfront.jit.kernel import kernel, lean
from callfront.linear.methods.shared import PATH, SHARE, STOP, load, put_back
from callfront.linear.methods.tanner_graph import Entries
from callfront.linear.vectors import Limb, Tables, U, inverse, negative, plus, scalar_of, times


class Graph(NamedTuple):
    """Vertex 0 is the boundary, and vertex c + 1 is check c."""

    starts: Array  # Vertex v has the edges `edges[starts[v]:starts[v + 1]]`.
    edges: Array
    ends: Array  # The XOR of each edge's two vertices.
    labels: Array  # The logicals that a unit of flow flips, from each edge's higher vertex to its lower. One a row.
    is_root: Array  # Every cycle that flips a logical passes through one of these vertices.


def graph_of(F: Tables, checks: Entries, values: Array, flips: Array) -> Graph | None:
    """The graph of checks with these nonzero `values`, or None if they are not a graph's.

    `flips` is the block of each column's logicals. If it has no limbs, every cycle counts.
    """
    degrees = np.bincount(checks.columns, minlength=flips.shape[1])
    if degrees.max(initial=0) > 2:
        return None
    (dangling,) = (degrees == 1).nonzero()
    vertices = np.concatenate((np.zeros_like(dangling), checks.rows + 1))
    edges, values = np.concatenate((dangling, checks.columns)), np.concatenate((np.ones_like(dangling), values))
    ends = np.zeros(len(degrees), np.int64)
    np.bitwise_xor.at(ends, edges, vertices)
    starts = np.searchsorted(vertices, np.arange(checks.height + 2))
    graph = Graph(starts, edges, ends, flips.T.astype(np.uint64, order="C"), np.full(checks.height + 1, not len(flips)))
    return graph if _orient(F, graph, values) else None


@kernel
def _orient(F: Tables, graph: Graph, values: Array) -> bool:
    """Scale the checks along a spanning forest, set the labels and find the roots; False if they do not scale."""
    starts, edges, ends, labels, is_root = graph
    vertices, limbs = len(is_root), labels.shape[1]
    entries = np.zeros((len(ends), 2), np.uint64)  # Each edge's entry in its lower vertex, and in its higher.
    for vertex in range(vertices):
        for at in range(starts[vertex], starts[vertex + 1]):
            entries[edges[at], np.int64(vertex > ends[edges[at]] ^ vertex)] = scalar_of(F, values[at])
    scales, potentials = np.zeros(vertices, np.uint64), np.zeros((vertices, limbs), np.uint64)
    queue, labelled = np.empty(vertices, np.int64), np.zeros(len(ends), np.bool_)
    is_root[0] = True
    for start in range(1, vertices):
        if scales[start]:
            continue
        scales[start], queue[0], head, reached = scalar_of(F, 1), start, 0, 1
        while head < reached:
            here, head = queue[head], head + 1
            for edge in edges[starts[here] : starts[here + 1]]:
                there = ends[edge] ^ here
                if labelled[edge]:
                    continue
                labelled[edge], downward = True, here > there
                own = times(F, scales[here], entries[edge, np.int64(downward)])
                per_flow = inverse(F, own if downward else negative(F, own))
                for limb in range(limbs):
                    labels[edge, limb] = times(F, per_flow, labels[edge, limb])
                if there == 0:
                    continue
                scale, new = times(F, negative(F, own), inverse(F, entries[edge, 1 - downward])), not scales[there]
                if new:
                    scales[there], queue[reached], reached = scale, there, reached + 1
                elif scales[there] != scale:
                    return False
                for limb in range(limbs):
                    potential = _along(F, potentials[here, limb], labels[edge, limb], downward)
                    if new:
                        potentials[there, limb] = potential
                    elif potentials[there, limb] != potential and not is_root[there]:
                        is_root[here] = True  # This edge closes a cycle that flips a logical.
    return True


@lean
def _along(F: Tables, flipped: Limb, label: Limb, downward: bool) -> Limb:
    return plus(F, flipped, label if downward else negative(F, label))


@kernel
def search_cycles(F: Tables, graph: Graph, nodes: Array, limit: int, work_limit: int) -> tuple[Array, Array, int, int]:
    """Return the ranges of roots left, the shortest cycle met, the limit that it leaves, and the work done."""
    starts, edges, ends, labels, is_root = graph
    vertices, limbs, zero = len(is_root), labels.shape[1], np.int64(0)
    stack = np.empty((len(nodes) + 2, nodes.shape[1]), np.int64)
    size = load(nodes, stack)
    depths, parents, queue = np.empty(vertices, np.int64), np.empty(vertices, np.int64), np.empty(vertices, np.int64)
    flipped = np.empty((vertices, limbs), np.uint64)  # The logicals that the path from the root to each vertex flips.
    rest = np.empty((3, 1), np.int64)  # The next root, the last, and the share of each, as `put_back` takes them.
    witness, witnessed, work = np.empty(limit, np.int64), 0, vertices
    for vertex in range(vertices):
        depths[vertex] = -1
    while size and work < work_limit and not witnessed:
        size -= 1
        first, stop = stack[size, PATH], min(vertices, stack[size, STOP])
        for root in range(first, stop):  # A cycle is met from its lowest root.
            if not is_root[root]:
                continue
            if work >= work_limit and root > first:
                rest[0, 0], rest[1, 0], rest[2, 0] = root, stop, stack[size, SHARE] // (stop - first)
                size = put_back(stack, size, rest[0], rest[1], rest[2], zero, zero)
                break
            queue[0], depths[root], parents[root], reached, head = root, 0, -1, 1, 0
            for limb in range(limbs):
                flipped[root, limb] = 0
            while head < reached and 2 * depths[queue[head]] < limit:
                here, head = queue[head], head + 1
                for edge in edges[starts[here] : starts[here + 1]]:
                    there = ends[edge] ^ here
                    work += 10 + 2 * limbs
                    if (there < root and is_root[there]) or edge == parents[here]:
                        continue
                    if depths[there] < 0:
                        queue[reached], depths[there], parents[there] = there, depths[here] + 1, edge
                        reached += 1
                        for limb in range(limbs):
                            flipped[there, limb] = _along(F, flipped[here, limb], labels[edge, limb], here > there)
                    elif depths[here] + depths[there] < limit:
                        flips = limbs == 0
                        for limb in range(limbs):
                            other_way = _along(F, flipped[here, limb], labels[edge, limb], here > there)
                            flips |= U(other_way) != flipped[there, limb]
                        if flips:
                            witness[0], witnessed, one, other = edge, 1, here, there
                            while one != other:  # Climb to where the two paths meet.
                                if depths[one] < depths[other]:
                                    one, other = other, one
                                witness[witnessed], one = parents[one], ends[parents[one]] ^ one
                                witnessed += 1
                            limit = witnessed - 1
            for i in range(reached):
                depths[queue[i]] = -1
    return stack[:size], witness[:witnessed], limit, work
