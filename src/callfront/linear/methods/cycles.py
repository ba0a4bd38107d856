"""Breadth-first search for the lightest logical word, where every position is in at most two binary checks.

Checks are then vertices, with one more for the boundary, and positions are edges. A word is a union of cycles. The
shortest cycle that flips a logical is, from any of its vertices, two shortest paths and an edge between their ends,
so the search takes polynomial time. Surface codes and matchable error models are of this kind.
"""

import numpy as np

from callfront.core.fields import Array
from callfront.jit.kernel import kernel
from callfront.linear.methods.shared import PATH, SHARE, STOP, load, put_back


def graph_of(checks: Array) -> tuple[Array, Array, Array]:
    """Vertex v has the edges `edges[offsets[v]:offsets[v + 1]]`, and `ends[e]` is the XOR of an edge's two ends."""
    vertices, edges = np.concatenate(([checks.sum(axis=0) == 1], checks)).nonzero()
    ends = np.zeros(checks.shape[1], np.int64)
    np.bitwise_xor.at(ends, edges, vertices)
    return np.searchsorted(vertices, np.arange(len(checks) + 2)), edges.copy(), ends


@kernel
def search_cycles(
    offsets: Array, edges: Array, ends: Array, payloads: Array, nodes: Array, limit: int, budget: int
) -> tuple[Array, Array, int, int]:
    """Return the roots left, the shortest witness met, the limit, and the work. With no `payloads` any cycle counts."""
    vertices, limbs, zero = len(offsets) - 1, len(payloads), np.int64(0)
    stack = np.empty((len(nodes) + 2, nodes.shape[1]), np.int64)
    size = load(nodes, stack)
    depths, parents, queue = np.empty(vertices, np.int64), np.empty(vertices, np.int64), np.empty(vertices, np.int64)
    flipped, span = np.empty((vertices, limbs), np.uint64), np.empty((3, 1), np.int64)
    witness, witnessed, work = np.empty(limit, np.int64), 0, vertices
    for vertex in range(vertices):
        depths[vertex] = -1
    while size and work < budget and not witnessed:
        size -= 1
        first, stop = stack[size, PATH], min(vertices, stack[size, STOP])
        for root in range(first, stop):  # A cycle is met from its lowest vertex.
            if work >= budget and root > first:
                span[0, 0], span[1, 0], span[2, 0] = root, stop, stack[size, SHARE] // (stop - first)
                size = put_back(stack, size, span[0], span[1], span[2], zero, zero)
                break
            queue[0], depths[root], parents[root], reached, head = root, 0, -1, 1, 0
            for limb in range(limbs):
                flipped[root, limb] = 0
            while head < reached and 2 * depths[queue[head]] < limit:
                here, head = queue[head], head + 1
                for edge in edges[offsets[here] : offsets[here + 1]]:
                    there = ends[edge] ^ here
                    work += 10 + 2 * limbs
                    if there < root or edge == parents[here]:
                        continue
                    if depths[there] < 0:
                        queue[reached], depths[there], parents[there] = there, depths[here] + 1, edge
                        reached += 1
                        for limb in range(limbs):
                            flipped[there, limb] = flipped[here, limb] ^ payloads[limb, edge]
                    elif depths[here] + depths[there] < limit:
                        flips = limbs == 0
                        for limb in range(limbs):
                            flips |= flipped[here, limb] ^ flipped[there, limb] != payloads[limb, edge]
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
