"""Field arithmetic inside a kernel. `field` is `Algebra.tables`, and a vector is a row of a matrix of int64."""

from typing import Any

from callfront.certify.algebra import LARGEST_TABLE, Array


def clear(field: Any, rows: Array, row: Any, leads: Array, lead: Any, pivot: Any) -> None:
    """Subtract from `rows[row]` the multiple of `leads[lead]` that makes it 0 at `pivot`, that row's leading 1."""
    q, sums, products, negatives, _ = field
    scalar = negatives[rows[row, pivot]]
    if scalar:
        for at in range(pivot, rows.shape[1]):
            own, other = rows[row, at], leads[lead, at]
            rows[row, at] = sums[own, products[scalar, other]] if q <= LARGEST_TABLE else (own + scalar * other) % q


def normalise(field: Any, rows: Array, row: Any) -> int:
    """Scale `rows[row]` so that its first nonzero entry is 1, and return that place; its length if it is zero."""
    q, _, products, _, inverses = field
    for pivot in range(rows.shape[1]):
        scalar = inverses[rows[row, pivot]]
        if scalar:
            for at in range(pivot, rows.shape[1]):
                rows[row, at] = products[scalar, rows[row, at]] if q <= LARGEST_TABLE else scalar * rows[row, at] % q
            return pivot
    return rows.shape[1]
