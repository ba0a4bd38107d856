"""Counts and exact rationals, read from users and written back at any length."""

import operator
import re
from contextlib import suppress
from decimal import Context, Decimal
from fractions import Fraction
from numbers import Rational, Real
from typing import Any

from callfront.core.errors import InputError, quoted

MOST_DIGITS = 100_000  # Reducing a fraction takes time quadratic in its length.
LARGEST_EXPONENT = 10_000  # So that a dozen characters cannot ask for a gigabyte of digits.
_DECIMAL = re.compile(r"([+-]?)(?=\.?[0-9])([0-9]*)(?:\.([0-9]*))?(?:[eE]([+-]?[0-9]+))?")
_RATIO = re.compile(r"([+-]?)([0-9]+)\s*/\s*(0*[1-9][0-9]*)")
# Python refuses long int/str conversions; this many digits pass under any setting of its limit.
_SHORT_DIGITS = 600


def count(name: str, value: Any, least: int = 0, most: int | None = None) -> int:
    """`value` as a whole number from `least` to the size limit `most`, or an error that names the argument."""
    with suppress(TypeError):
        if not isinstance(value, bool) and operator.index(value) >= least:
            if most is not None and value > most:
                raise InputError(f"{name} is {quoted(value)}, past the limit of {most:,}; give fewer")
            return operator.index(value)
    raise InputError(f"{name} is {quoted(value)}; give a whole number, {least} or more")


def rational(name: str, value: Any) -> Fraction:
    """`value` exactly as it was typed, so that 0.1, "0.1" and "1/10" are all one tenth.

    >>> rational("tau", 0.1), rational("tau", "3/24")
    (Fraction(1, 10), Fraction(1, 8))
    """
    if isinstance(value, Rational) and not isinstance(value, bool):
        return Fraction(int(value.numerator), int(value.denominator))
    text = str(value).strip() if isinstance(value, str | Real | Decimal) else ""
    if len(text) > MOST_DIGITS:
        raise InputError(f"{name} is past the limit of {MOST_DIGITS:,} digits; give a shorter number")
    if ratio := _RATIO.fullmatch(text):
        sign, number = ratio[1], Fraction(_whole(ratio[2]), _whole(ratio[3]))
    elif decimal := _DECIMAL.fullmatch(text):
        sign, whole, part, exponent = decimal.groups("")
        if abs(power := float(exponent or 0)) > LARGEST_EXPONENT:
            raise InputError(
                f"{name} is {quoted(value)}, whose exponent is past the limit of {LARGEST_EXPONENT:,}; correct it"
            )
        number = _whole(whole + part) * Fraction(10) ** (int(power) - len(part))
    else:
        raise InputError(f"{name} is {quoted(value)}; give a number such as 0.125 or 1/8")
    return -number if sign == "-" else number


def probability(name: str, given: Any) -> float:
    rate = rational(name, given)
    if not 0 <= rate <= 1:
        raise InputError(f"{name} is {quoted(given)}; give a probability from 0 to 1")
    return float(rate)


def ratio_text(value: Fraction) -> str:
    """`value` as "a/b", however long; zero is "0/1"."""
    return f"{digits(value.numerator)}/{digits(value.denominator)}"


def readable(value: Fraction | int) -> str:
    """A rational for people: itself where it is short, and six digits at any magnitude.

    >>> readable(Fraction(3, 8)), readable(Fraction(1, 2**2000)), readable(2**100)
    ('3/8 = 0.375', '8.70981e-603', '1.26765e+30')
    """
    top, bottom = value.numerator, value.denominator
    if bottom == 1 and abs(top) < 10**21:
        return f"{top:,}"
    wide, narrow = (Context(prec=places, Emin=-(10**15), Emax=10**15) for places in (40, 6))
    top_shift, bottom_shift = (max(0, part.bit_length() - 200) for part in (top, bottom))
    scaled = wide.multiply(Decimal(top >> top_shift), wide.power(2, top_shift - bottom_shift))
    rounded = narrow.divide(scaled, Decimal(bottom >> bottom_shift)).normalize(narrow)
    if max(abs(top), bottom) >= 10**12:
        return f"{rounded:g}"
    return f"{top}/{bottom} {'=' if Fraction(rounded) == value else '≈'} {rounded:g}"


def digits(number: int) -> str:
    """`str(number)` without the interpreter's limit on length."""
    if number.bit_length() < 3 * _SHORT_DIGITS:
        return str(number)
    import gmpy2

    return str(gmpy2.mpz(number))


def _whole(text: str) -> int:
    if len(text) < _SHORT_DIGITS:
        return int(text)
    import gmpy2

    return int(gmpy2.mpz(text, 10))


def counted(count: int, noun: str) -> str:
    return f"{readable(count)} {noun}{'' if count == 1 else 's'}"
