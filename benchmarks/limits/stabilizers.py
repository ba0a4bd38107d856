"""Large stabilizer and subsystem codes: one for each of their searches, and for the row reductions before them."""

from collections.abc import Callable
from functools import partial

import numpy as np

import callfront as cf
from tests.stabilizers.examples import bacon_shor


def _graph_code(n: int, k: int, field: int = 2) -> Callable[..., object]:
    """A random subgroup, of n − k generators, of the stabilizers of a random graph state."""
    random = np.random.default_rng(0)
    edges = np.triu(random.integers(field, size=(n, n)), 1)
    rows = np.hstack((np.eye(n), edges + edges.T))
    rows = (rows[k:] + random.integers(field, size=(n - k, k)) @ rows[:k]) % field
    return partial(cf.distance, symplectic=rows.astype(np.uint8), field=field)


JOBS: dict[str, Callable[[], Callable[..., object]]] = {
    "stabilizers-qubit-sets": partial(_graph_code, 500, 100),
    "stabilizers-long-dense": partial(_graph_code, 3000, 100),
    "stabilizers-qutrits": partial(_graph_code, 800, 10, 3),
    "stabilizers-large-field": partial(_graph_code, 600, 10, 251),
    "stabilizers-subsystem": lambda: partial(cf.distance, gauge=bacon_shor(61, 61), count=True),
}
