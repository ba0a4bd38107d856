"""Finite fields, with elements numbered as the `galois` package numbers them."""

from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from callfront.core.errors import InputError, quoted
from callfront.core.numbers import count

Array = NDArray[Any]
LARGEST_PRIME = 65521

# The Conway polynomial of each proper prime power, read as a number in base p.
CONWAY = {4: 7, 8: 11, 16: 19, 32: 37, 64: 91, 128: 131, 256: 285}
CONWAY |= {9: 17, 27: 34, 81: 137, 243: 250, 25: 47, 125: 143, 49: 94, 121: 200, 169: 327}


class Field:
    """GF(q). An element's digits in base p are its coefficients in the polynomial basis.

    >>> int(field_of(4).multiply(2, 3)), int(field_of(9).add(5, 7))
    (1, 0)
    """

    def __init__(self, size: int, characteristic: int) -> None:
        self.size = size
        self.characteristic = characteristic
        self.dtype = np.uint8 if size <= 256 else np.uint16
        degree = round(np.log(size) / np.log(characteristic))
        self._places = characteristic ** np.arange(degree)
        # powers[i] is the i-th power of a primitive element, for two full periods, and then zeros. The element 0 gets
        # a logarithm so large that any sum with it indexes those zeros, so `multiply` needs no special case.
        self.powers = np.zeros(4 * size, np.int64)
        self.powers[: 2 * size - 2] = np.tile(self._primitive_powers(), 2)
        self.logarithms = np.full(size, 2 * size - 2, np.int64)
        self.logarithms[self.powers[: size - 1]] = np.arange(size - 1)

    def add(self, a: Any, b: Any) -> Array:
        return self.sum(np.stack(np.broadcast_arrays(a, b)))

    def sum(self, terms: Array) -> Array:
        """The sum along the first axis."""
        if self.characteristic == 2:
            return np.bitwise_xor.reduce(terms, axis=0)
        digits = terms[..., None].astype(np.int64) // self._places
        return digits.sum(axis=0) % self.characteristic @ self._places

    def multiply(self, a: Any, b: Any) -> Array:
        return self.powers[self.logarithms[a] + self.logarithms[b]]

    def negative(self, a: Array) -> Array:
        return a if self.characteristic == 2 else self.multiply(a, self.characteristic - 1).astype(self.dtype)

    def product(self, left: Array, right: Array) -> Array:
        """The matrix product."""
        if self.size == self.characteristic:
            # Exact: a sum of fewer than 2^21 products below 2^32 fits a double.
            return ((left.astype(float) @ right.astype(float)).astype(np.int64) % self.size).astype(self.dtype)
        rows = [self.sum(self.multiply(row[:, None], right)) for row in left]
        return np.array(rows, self.dtype).reshape(len(left), right.shape[1])

    def _primitive_powers(self) -> list[int]:
        q, p = self.size, self.characteristic
        if q == p:
            factors = [f for f in range(2, p) if (p - 1) % f == 0]
            root = next(g for g in range(1, p) if all(pow(g, (p - 1) // f, p) != 1 for f in factors))
            return [pow(root, i, p) for i in range(p - 1)]
        powers = [1]
        while len(powers) < q - 1:  # x is primitive modulo a Conway polynomial.
            top, rest = divmod(powers[-1] * p, q)
            powers.append(int((rest // self._places - top * (CONWAY[q] // self._places)) % p @ self._places))
        return powers


def field_of(size: Any) -> Field:
    """GF(`size`), for a prime power up to 256 or a prime up to 65,521."""
    return _field(count("field", size, 2))


@cache
def _field(size: int) -> Field:
    least_factor = next((f for f in range(2, min(size, 256)) if size % f == 0), size)
    if size not in CONWAY and (least_factor < size or size > LARGEST_PRIME):
        raise InputError(f"field is {quoted(size)}; give a prime power up to 256 or a prime up to {LARGEST_PRIME:,}")
    return Field(size, least_factor)
