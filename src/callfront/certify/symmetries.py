"""Permutations that a certificate offers as symmetries. None is used before it is verified."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from callfront.certify.algebra import Algebra, Array, Span
from callfront.certify.columns import Columns
from callfront.certify.findings import Findings, TooLarge, integers, listed, require

_MOST_ELEMENTS, _MOST_ENTRIES = 4096, 2**22
_MOST_DENSE = 2**26


def read_permutation(value: Any, name: str, length: int) -> Array:
    images = integers(value, name, f"an entry of {name}", length - 1, length)
    require(len(set(images)) == length, f"{name} is no permutation")
    return np.array(images, np.int64)


def carries(permutation: Array, one: Span, other: Span) -> bool:
    """Whether `one` becomes `other` if position j takes the entry at `permutation[j]`."""
    if 2 * one.rank > one.length:  # The duals are smaller, and are carried along.
        one, other = one.dual(), other.dual()
    return one.rank == other.rank and other.holds(one.algebra.columns(one.rows(), permutation))


def is_symmetry(permutation: Array, spaces: Sequence[Span]) -> bool:
    return all(carries(permutation, space, space) for space in spaces)


def read_symmetries(value: Any, build: Callable[[], list[Span]]) -> list[Array]:
    """Permutations that map each of some spaces to itself. Those are built only if there is a permutation."""
    spaces = build() if listed(value, "symmetries") else []
    permutations = [read_permutation(given, "a symmetry", spaces[0].length) for given in value]
    for number, permutation in enumerate(permutations):
        require(is_symmetry(permutation, spaces), f"permutation {number} is no symmetry")
    return permutations


def spaces_of(columns: Columns, findings: Findings) -> list[Span]:
    """The spans of the detectors, and of those with the observables."""
    if columns.length * (columns.detectors + columns.observables) > _MOST_DENSE:
        raise TooLarge
    algebra, matrix = Algebra(2, findings), columns.dense()
    algebra.most_entries = _MOST_DENSE
    return [algebra.span(matrix[: columns.detectors]), algebra.span(matrix)]


def orbits_of(generators: Sequence[Array], length: int, findings: Findings) -> Array:
    """The least position in each position's orbit."""
    orbits, before = np.arange(length), np.full(length, -1)
    while not np.array_equal(orbits, before):
        before = orbits.copy()
        for generator in findings.each(generators, 1):
            np.minimum.at(orbits, orbits.copy(), orbits[generator])
            orbits = orbits[orbits]
    return orbits


def elements_of(generators: Sequence[Array], length: int, findings: Findings) -> Array:
    """The group's elements, one a row, or as many as are worth having. With no generator there is none."""
    elements = [np.arange(length, dtype=np.uint32)] if generators else []
    seen = {element.tobytes() for element in elements}
    for element in elements:  # The list grows as it is read.
        for generator in findings.each(generators, 1):
            if len(seen) >= min(_MOST_ELEMENTS, _MOST_ENTRIES // length):
                return np.array(elements)
            if (product := element[generator]).tobytes() not in seen:
                seen.add(product.tobytes())
                elements.append(product)
    return np.array(elements, np.uint32).reshape(len(elements), length)
