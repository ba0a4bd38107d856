"""Plain binary linear algebra that shares nothing with the planner, for the paper's exhaustive checks."""

from collections.abc import Iterable
from functools import cache
from typing import Any

from callfront.core.fields import Array


def words(rows: Array) -> list[int]:
    return [sum(bit << place for place, bit in enumerate(row)) for row in rows.tolist()]


def extended(basis: tuple[int, ...], word: int) -> tuple[int, ...]:
    for pivot in basis:
        word = min(word, word ^ pivot)
    return (*basis, word) if word else basis


def basis_of(rows: Iterable[int]) -> tuple[int, ...]:
    basis: tuple[int, ...] = ()
    for word in rows:
        basis = extended(basis, word)
    return basis


def rank(rows: Array) -> int:
    return len(basis_of(words(rows)))


def exhaustive_profile(bank: Any) -> tuple[int, ...]:
    """The greatest value of equation (9) at each budget, over all 2^J sets of sources.

    >>> from callfront import Bank
    >>> exhaustive_profile(Bank(["1000", "0100"], ["1010", "0110", "0010"]))
    (0, 0, 1, 2)
    """
    sources, target = words(bank.sources), basis_of(words(bank.target))
    best = [0] * (len(sources) + 1)

    def visit(first: int, size: int, own: tuple[int, ...], joint: tuple[int, ...]) -> None:
        best[size] = max(best[size], len(target) + len(own) - len(joint))
        for index in range(first, len(sources)):
            visit(index + 1, size + 1, extended(own, sources[index]), extended(joint, sources[index]))

    visit(0, 0, (), target)
    return tuple(best)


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
    """The states of the paper's planner: a subspace that the images generate is known by the images in it."""
    present = sum(1 << word for word in set(words(images)))
    return len({space & present for space in subspaces(images.shape[1])})
