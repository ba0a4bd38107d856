"""Arithmetic on very large integer polynomials, in steps that are short enough to honour a time limit."""

from typing import Any

from flint import fmpz_poly

from callfront.search.driver import Driver

STEP_BITS = 2**26  # The largest result of one call to FLINT, which cannot be interrupted.


class ArithmeticStopped(Exception):
    """A long computation was abandoned because its verb must stop."""


class Arithmetic:
    """Counts the bits that it computes, and raises `ArithmeticStopped` between steps if the driver must stop.

    A computation of less than one step always finishes.
    """

    def __init__(self, driver: Driver) -> None:
        self._driver, self._bits = driver, 0

    def spend(self, bits: int) -> None:
        self._bits += bits
        if self._bits >= STEP_BITS:
            self._bits = 0
            if self._driver.should_stop():
                raise ArithmeticStopped

    def shifted(self, polynomial: Any, by: int) -> Any:
        """p(x + `by`), for `by` of 1 or −1. The map is linear, so a large p is split in two."""
        length, height = len(polynomial), polynomial.height_bits()
        if (bits := length * (length + height)) <= STEP_BITS or length == 1:
            self.spend(bits)
            return polynomial(fmpz_poly([by, 1]))
        self.spend(length * height)
        if height > length + 2:  # By the high and the low bits of each coefficient.
            cut = height // 2
            high = fmpz_poly([number >> cut for number in polynomial.coeffs()])
            low = self.shifted(polynomial - _scaled(high, cut), by)
            return low + _scaled(self.shifted(high, by), cut)
        half = length // 2
        low, high = self.shifted(polynomial.truncate(half), by), self.shifted(polynomial.right_shift(half), by)
        return low + self._product(high, fmpz_poly([by, 1]) ** half)

    def _product(self, one: Any, other: Any) -> Any:
        if len(one) < len(other):
            one, other = other, one
        bits = (len(one) + len(other)) * (one.height_bits() + other.height_bits())
        if bits <= STEP_BITS or len(one) < 2:
            self.spend(bits)
            return one * other
        half = len(one) // 2
        low = self._product(one.truncate(half), other)
        return low + self._product(one.right_shift(half), other).left_shift(half)


def _scaled(polynomial: Any, bits: int) -> Any:
    return fmpz_poly([number << bits for number in polynomial.coeffs()])
