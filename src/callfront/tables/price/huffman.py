"""Huffman's code for sorted masses, in linear time."""

from typing import Any

import numpy as np

from callfront.jit.kernel import kernel


@kernel
def huffman(rising: Any) -> Any:
    """The expected length of the code, and the two children of each inner node. The root is the last.

    Leaves are numbered as in `rising`, and inner nodes from there on.
    """
    leaves = len(rising)
    masses, children = np.empty(leaves - 1), np.empty((leaves - 1, 2), np.int64)
    leaf = inner = 0
    length = 0.0
    for node in range(leaves - 1):
        masses[node] = 0.0
        for side in range(2):
            if leaf < leaves and (inner == node or rising[leaf] <= masses[inner]):
                masses[node] += rising[leaf]
                children[node, side] = leaf
                leaf += 1
            else:
                masses[node] += masses[inner]
                children[node, side] = leaves + inner
                inner += 1
        length += masses[node]
    return length, children


@kernel
def stretches(children: Any) -> Any:
    """With the leaves laid out from left to right: where each node's leaves start, and how many they are."""
    leaves = len(children) + 1
    starts, sizes = np.zeros(2 * leaves - 1, np.int64), np.zeros(2 * leaves - 1, np.int64)
    for node in range(2 * leaves - 1):
        sizes[node] = 1 if node < leaves else sizes[children[node - leaves, 0]] + sizes[children[node - leaves, 1]]
    for node in range(leaves - 2, -1, -1):
        starts[children[node, 0]] = starts[leaves + node]
        starts[children[node, 1]] = starts[leaves + node] + sizes[children[node, 0]]
    return starts, sizes
