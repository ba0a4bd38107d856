"""Seeded random codes with symmetries, for benchmarks and tests."""

from collections.abc import Iterator

import numpy as np

from callfront.core.fields import Array, field_of
from callfront.linear.algebra import basis


def bicycle_codes(
    count: int, rows: int, columns: int, terms: int = 3, seed: int = 0, shuffle: bool = False, encoding: bool = True
) -> Iterator[tuple[Array, Array]]:
    """Bivariate bicycle codes on a torus of this size. With `encoding`, only those that have a logical qubit."""
    draws, size = np.random.default_rng([seed, rows, columns]), rows * columns
    cells = np.arange(size)[:, None]
    while count:
        a, b = np.zeros((2, size, size), np.uint8)
        for matrix in a, b:
            shifts = draws.choice(size, terms, replace=False)
            matrix[cells, (cells // columns + shifts // columns) % rows * columns + (cells + shifts) % columns] = 1
        order = draws.permutation(2 * size) if shuffle else np.arange(2 * size)
        hx, hz = np.hstack((a, b)).take(order, axis=1), np.hstack((b.T, a.T)).take(order, axis=1)
        if not encoding or len(basis(hx, field_of(2))) < size:
            count -= 1
            yield hx, hz
