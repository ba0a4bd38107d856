"""Plain linear algebra over GF(2), with rows as integers. It shares no code with the planner that it checks."""

import math
from collections.abc import Iterable, Sequence
from functools import cache
from typing import Any

import numpy as np

from callfront.core.fields import Array

Basis = tuple[int, ...]  # Reduced and sorted, so that each subspace has exactly one.


def residue(row: int, basis: Basis) -> int:
    """`row` modulo the span of `basis`; 0 exactly if it lies in that span."""
    for known in basis:
        row = min(row, row ^ known)
    return row


def span(rows: Iterable[int], basis: Basis = ()) -> Basis:
    """The basis of all that `rows` and `basis` span.

    >>> span([0b011, 0b110, 0b101])
    (3, 5)
    """
    for row in rows:
        if row := residue(row, basis):
            basis = tuple(sorted([row, *(min(known, known ^ row) for known in basis)]))
    return basis


def generated(directions: Iterable[int]) -> set[Basis]:
    """Appendix M.2: every subspace that some of `directions` span."""
    spaces: set[Basis] = {()}
    for direction in set(directions):
        spaces |= {span([direction], space) for space in spaces}
    return spaces


def subspace_count(dimension: int) -> int:
    """N_h, the sum of the Gaussian binomial coefficients.

    >>> [subspace_count(h) for h in (2, 4, 6)]
    [5, 67, 2825]
    """
    return sum(
        math.prod(2**dimension - 2**i for i in range(u)) // math.prod(2**u - 2**i for i in range(u))
        for u in range(dimension + 1)
    )


def packed(matrix: Any) -> tuple[int, ...]:
    return tuple(sum(int(bit) << place for place, bit in enumerate(row)) for row in matrix)


def unpacked(rows: Iterable[int], width: int) -> Any:
    return np.array(list(rows), dtype=np.int64).reshape(-1, 1) >> np.arange(width) & 1


def rank(rows: Array) -> int:
    return len(span(packed(rows.tolist())))


def kernel(columns: Sequence[int]) -> list[int]:
    """Every set of columns that sums to zero, as a mask."""
    sums = [0]
    for column in columns:
        sums += [total ^ column for total in sums]
    return [mask for mask, total in enumerate(sums) if not total]


@cache
def subspaces(dimension: int) -> frozenset[int]:
    """Every subspace of GF(2)^dimension, as a mask with a bit for each of its vectors.

    >>> len(subspaces(3))
    16
    """
    size = 1 << dimension
    planes = [sum(1 << v for v in range(size) if not (v & normal).bit_count() % 2) for normal in range(1, size)]
    found = {(1 << size) - 1}
    for plane in planes:
        found |= {space & plane for space in found}
    return frozenset(found)


def generated_subspaces(images: Array) -> int:
    """`len(generated(images))`, but faster: such a subspace is determined by which of the images it contains."""
    present = sum(1 << word for word in set(packed(images.tolist())))
    return len({space & present for space in subspaces(images.shape[1])})
