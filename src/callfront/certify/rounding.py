"""Enclose a value that was worked out in floats, by sums, products, quotients and minima of numbers from 0 up.

Each rounding changes a term by a factor within 1 ± 2^-53, or by an underflow. Costs and rates are first lowered to
2^100, so nothing overflows and all underflows together stay far below 2^-800.
"""

from typing import Any

from gmpy2 import mpq

from callfront.certify.findings import Number

LARGEST = 2**100
_UNDERFLOW = mpq(1, 2**800)


def to_float(number: Number) -> float:
    return float(min(number, LARGEST))


def below(value: Any, roundings: int) -> Number:
    """A lower bound, if no term of `value` met more than so many roundings. It allows twice the error for each."""
    return max(0, mpq(value) * (1 - mpq(roundings, 2**52)) - _UNDERFLOW)


def above(value: Any, roundings: int) -> Number:
    """An upper bound, if also nothing was lowered."""
    return mpq(value) * (1 + mpq(roundings, 2**52)) + _UNDERFLOW
