"""The verb `graph_entropy`."""

import math
from typing import Any

import numpy as np

from callfront.api.frontier import frontier
from callfront.api.price import price
from callfront.core.errors import InputError, Interrupted
from callfront.core.matrices import read_matrices
from callfront.tables.price.designed import MOST_WORLDS
from callfront.tables.price.graphs import GraphEntropy, independent_sets, least_entropy_colouring
from callfront.tables.task import Task


def graph_entropy(adjacency: Any, prior: Any = None) -> GraphEntropy:
    """Körner's entropy of a small graph, its chromatic entropy, and the calls that naming an independent set takes.

    With the independent sets as responses, H_K = R_0(q, 1) ≤ H_χ ≤ E[Q] (*Verification with Transfer*,
    Proposition 5). `adjacency` is a symmetric 0/1 matrix of at most 18 vertices; the time is 3^vertices.

    >>> pentagon = graph_entropy(["01001", "10100", "01010", "00101", "10010"])
    >>> [round(bits, 4) for bits in (pentagon.graph_entropy, pentagon.chromatic_entropy, pentagon.expected_calls)]
    [1.3219, 1.5219, 1.6]
    """
    adjacent = read_matrices({"adjacency": adjacency}, 2)[1].astype(bool)
    if adjacent.shape[0] != adjacent.shape[1] or not adjacent.size:
        raise InputError(f"adjacency has the shape {adjacent.shape}; give a row and a column for each vertex")
    if len(adjacent) > MOST_WORLDS:
        raise InputError(
            f"the graph has {len(adjacent):,} vertices, past the limit of {MOST_WORLDS}; give a smaller one"
        )
    if len(faults := np.argwhere((adjacent != adjacent.T) | np.diag(np.diag(adjacent)))):
        row, column = faults[0] + 1
        raise InputError(f"adjacency, row {row}, column {column}: make the matrix symmetric, with 0s on its diagonal")
    sets = independent_sets(adjacent)
    task = Task(prior, sets, responses=[" ".join(map(str, np.flatnonzero(members))) for members in sets.T])
    try:
        bits = frontier(task, success="max", gap=1e-9).bits
        calls = price(task, success="max", designed=True).expected_calls
    except Interrupted:  # It holds a result of `frontier` or `price`, which the caller would take for this verb's.
        raise KeyboardInterrupt from None
    entropy, colouring = least_entropy_colouring(sets, task.prior)
    return GraphEntropy(
        graph_entropy=bits,
        chromatic_entropy=entropy,
        expected_calls=calls,
        chromatic_bound=bits + math.log2(bits + 1) + 4,
        colouring=colouring,
        task=task,
    )
