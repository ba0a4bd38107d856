"""Rationals of millions of digits: summed, reduced, compared and shown without a quadratic step."""

from collections.abc import Iterable
from fractions import Fraction
from numbers import Rational
from typing import Any, NamedTuple

import gmpy2
from gmpy2 import mpz

from callfront.core.numbers import ratio_text
from callfront.schedules.stopping import Meter

Big = Any  # One of gmpy2's numbers, which carry no types.

_SHORT_BITS = 1800
_PLAIN_GCD_BITS = 50_000


class LongFraction(Fraction):
    """A `Fraction` that Python would refuse to print: `str` gives every digit, `repr` a summary."""

    __slots__ = ()

    def __str__(self) -> str:
        return ratio_text(self)

    def __format__(self, spec: str) -> str:
        return format(float(self), spec) if spec else str(self)

    def __repr__(self) -> str:
        return f"<Fraction near {float(self)!r}, {mpz(self.denominator).num_digits():,} digits>"

    def __reduce__(self) -> tuple[Any, ...]:
        return self.in_lowest_terms, (self.numerator, self.denominator)

    @classmethod
    def in_lowest_terms(cls, numerator: int, denominator: int) -> Fraction:
        """How a pickle or a checkpoint rebuilds it."""
        return as_fraction(_LowestTerms(numerator, denominator))


LongFraction.__name__ = "Fraction"  # gmpy2 recognises a fraction by the name of its type.


@Rational.register
class _LowestTerms(NamedTuple):
    """`Fraction` trusts another rational to be reduced, and so skips its own slow gcd."""

    numerator: int
    denominator: int


def as_fraction(value: Big) -> Fraction:
    """Any rational in lowest terms as a `Fraction`, in linear time."""
    terms: Any = _LowestTerms(int(value.numerator), int(value.denominator))
    return LongFraction(terms) if terms.denominator.bit_length() > _SHORT_BITS else Fraction(terms)


def reduced(num: Big, den: Big, bases: Iterable[Big], meter: Meter) -> Fraction:
    """num / den, where every prime of `den` divides one of the much shorter `bases`."""
    if den.bit_length() < _PLAIN_GCD_BITS or not num:
        return as_fraction(gmpy2.mpq(num, den))
    shared = gmpy2.lcm(*bases)
    while (shared := gmpy2.gcd(gmpy2.gcd(num, shared), den)) > 1:
        num, den = gmpy2.divexact(num, shared), gmpy2.divexact(den, shared)
        shared **= 4
        meter(den.bit_length())
    return as_fraction(_LowestTerms(num, den))


def below(left: Fraction, right: Fraction) -> bool:
    """left < right. Correct rounding keeps order, so only equal floats need the long products."""
    if float(left) != float(right):
        return float(left) < float(right)
    return left != right and mpz(left.numerator) * right.denominator < mpz(right.numerator) * left.denominator


def grid_sum(terms: dict[tuple[int, ...], Big], axes: list[dict[int, Big]], meter: Meter) -> tuple[Big, Big]:
    """Σ terms[key] / Π_j axes[j][key[j]] as a numerator and a denominator. It empties `terms`.

    The terms form a grid, and each pass adds neighbours along the axis with the shortest denominators. The total
    number of digits then shrinks geometrically, where finishing one axis at a time would keep it constant.
    """
    places = [{index: place for place, index in enumerate(sorted(axis))} for axis in axes]
    dens = [[axis[index] for index in sorted(axis)] for axis in axes]
    # A key becomes one integer with a bit field for each axis, so merging two neighbours clears one bit.
    shifts, width = [], 0
    for axis in axes:
        shifts.append(width)
        width += len(axis).bit_length()
    masks = [(1 << len(axis).bit_length()) - 1 for axis in axes]
    cells = {}
    while terms:
        key, num = terms.popitem()
        cells[sum([at[index] << shift for at, index, shift in zip(places, key, shifts, strict=True)])] = num
    while unmerged := [j for j, row in enumerate(dens) if len(row) > 1]:
        j = min(unmerged, key=lambda j: dens[j][0].bit_length())
        row = dens[j] + [mpz(1)] * (len(dens[j]) % 2)
        shift, mask, size = shifts[j], masks[j], row[0].bit_length()
        merged: dict[int, Big] = {}
        while cells:
            cell, num = cells.popitem()
            place = cell >> shift & mask
            cell &= ~(1 << shift)
            num *= row[place ^ 1]
            merged[cell] = merged[cell] + num if cell in merged else num
            meter(size)
        cells, shifts[j], masks[j] = merged, shift + 1, mask >> 1
        dens[j] = [left * right for left, right in zip(row[::2], row[1::2], strict=True)]
    den = mpz(1)
    for row in dens:
        den *= row[0] if row else 1
        meter(den.bit_length())
    return cells.get(0, mpz(0)), den
