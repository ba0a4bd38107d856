"""Generator matrices of the classical codes (MacWilliams and Sloane, *The Theory of Error-Correcting Codes*)."""

import math
from itertools import count as counting
from typing import Any

import numpy as np

from callfront.core.errors import InputError, quoted
from callfront.core.fields import CONWAY, LARGEST_PRIME, Array, Field, field_of
from callfront.core.matrices import LONGEST_SIDE, Matrix, matrix_of, refuse_if_large
from callfront.core.numbers import count

# Generator polynomials, constant term first, by field.
_GOLAY = {2: (23, [1, 0, 1, 0, 1, 1, 1, 0, 0, 0, 1, 1]), 3: (11, [2, 0, 1, 2, 1, 1])}
_LONGEST_BCH = 2**14
_HIGHEST_SPLITTING_DEGREE = 128


def hamming(redundancy: int = 3, field: int = 2) -> Matrix:
    """The code whose parity checks have one column on each line through the origin of GF(q)^redundancy."""
    arithmetic = field_of(field)
    q, r = arithmetic.size, _exponent("redundancy", redundancy, 2, arithmetic.size, 1)
    length = (q**r - 1) // (q - 1)
    refuse_if_large("the generator", length - r, length)
    # The vectors whose highest nonzero digit is 1, other than the unit vectors.
    points = np.concatenate([np.arange(q**i + 1, 2 * q**i) for i in range(r)])
    checks = arithmetic.negative(_digits(points, q, r).astype(arithmetic.dtype))
    return matrix_of(np.hstack((np.eye(len(points), dtype=arithmetic.dtype), checks)), q)


def golay(length: int | None = None, field: int | None = None) -> Matrix:
    """The binary [23, 12, 7] or ternary [11, 6, 5] code, or either extended by a parity check."""
    q = field_of(field).size if field is not None else 3 if length in (11, 12) else 2
    if q not in _GOLAY or (length is not None and count("length", length) - _GOLAY[q][0] not in (0, 1)):
        raise InputError("there is no such Golay code; give length 23 or 24 over GF(2), or 11 or 12 over GF(3)")
    n, polynomial = _GOLAY[q]
    rows = _cyclic(np.array(polynomial), n)
    return matrix_of(rows if length == n else np.c_[rows, -rows.sum(axis=1) % q], q)


def reed_muller(degree: int = 1, variables: int = 4, field: int = 2) -> Matrix:
    """The values at all points of GF(q)^variables of the reduced monomials up to `degree`, lowest degree first."""
    arithmetic = field_of(field)
    q, m = arithmetic.size, _exponent("variables", variables, 1, arithmetic.size)
    points = _digits(np.arange(q**m), q, m)
    monomials = points[points.sum(axis=1) <= min(count("degree", degree), q * m)]
    refuse_if_large("the generator", len(monomials), q**m)
    rows = {(0,) * m: np.ones(q**m, arithmetic.dtype)}
    for powers in sorted(monomials.tolist()[1:], key=lambda powers: (-sum(powers), powers), reverse=True):
        at = next(at for at, power in enumerate(powers) if power)
        lower = rows[(*powers[:at], powers[at] - 1, *powers[at + 1 :])]
        rows[tuple(powers)] = arithmetic.multiply(lower, points[:, at]).astype(arithmetic.dtype)
    return matrix_of(np.array(list(rows.values())), q)


def reed_solomon(length: int | None = None, dimension: int | None = None, field: int | None = None) -> Matrix:
    """Polynomials of degree below `dimension`, at the powers of the primitive element, then 0, then infinity."""
    arithmetic = _field_above(7 if length is None else count("length", length, 1)) if field is None else field_of(field)
    q = arithmetic.size
    n = q - 1 if length is None else count("length", length, 1)
    if n > q + 1:
        raise InputError(f"length is {n} but GF({q}) has points for {q + 1}; give a shorter code or a larger field")
    k = _dimension(dimension, n)
    rows, finite = np.zeros((k, n), arithmetic.dtype), np.arange(min(n, q - 1))
    for power in range(k):
        rows[power, finite] = arithmetic.powers[finite * power % (q - 1)]
    rows[0, q - 1 : q] = rows[-1, q:] = 1
    return matrix_of(rows, q)


def bch(length: int = 15, dimension: int | None = None, distance: int | None = None, field: int = 2) -> Matrix:
    """The narrow-sense BCH code of a dimension or a designed distance, which is 3 if neither is given."""
    arithmetic, n = field_of(field), count("length", length, 2)
    q = arithmetic.size
    if n > _LONGEST_BCH or math.gcd(n, q) > 1:
        raise InputError(f"length is {n}; give one that has no factor in common with {q}, up to {_LONGEST_BCH:,}")
    if None not in (dimension, distance):
        raise InputError("a BCH code's dimension follows from its designed distance; give only one of them")
    zeros: dict[int, None] = {}  # Exponents, in the order in which a rising designed distance adds them.
    dimensions = [n]  # By designed distance, from 1.
    for exponent in range(1, n):
        while exponent not in zeros:
            zeros[exponent], exponent = None, exponent * q % n
        dimensions.append(n - len(zeros))
    if dimension is None:
        if (designed := min(3, n) if distance is None else count("distance", distance, 1)) > n:
            raise InputError(f"distance is {distance}; give at most the length, {n}")
        dimension = dimensions[designed - 1]
    if count("dimension", dimension, 1) not in dimensions:
        nearest = sorted(sorted(set(dimensions), key=lambda k: abs(k - dimension))[:5])
        raise InputError(f"no BCH code of length {n} has dimension {dimension}; give one such as {quoted(nearest)}")
    refuse_if_large("the generator", dimension, n)
    return matrix_of(_cyclic(_with_zeros(list(zeros)[: n - dimension], n, arithmetic), n), q)


def random_code(length: int = 20, dimension: int | None = None, field: int = 2, seed: int = 0) -> Matrix:
    """A code drawn uniformly from those of its length and dimension."""
    from callfront.linear.algebra import basis

    arithmetic, n = field_of(field), count("length", length, 1)
    k, draws = _dimension(dimension, n), np.random.default_rng(count("seed", seed))
    while True:
        rows = draws.integers(arithmetic.size, size=(k, n), dtype=arithmetic.dtype)
        if len(basis(rows, arithmetic)) == k:
            return matrix_of(rows, arithmetic.size)


def _exponent(name: str, value: int, least: int, q: int, extra: int = 0) -> int:
    """`value`, checked to give a code of at most the longest length, which is about q^(value − `extra`)."""
    most = extra + int(math.log(LONGEST_SIDE + 0.5, q))
    if count(name, value, least) > most:
        raise InputError(f"{name} is {quoted(value)}; over GF({q}) give at most {most}")
    return int(value)


def _dimension(dimension: int | None, length: int) -> int:
    k = max(1, length // 2) if dimension is None else count("dimension", dimension, 1)
    if k > length:
        raise InputError(f"dimension is {k}; give at most the length, {length}")
    refuse_if_large("the generator", k, length)
    return k


def _field_above(length: int) -> Field:
    """The smallest supported field with more than `length` elements, or else the largest."""
    for size in range(length + 1, LARGEST_PRIME + 1):
        if size in CONWAY or all(size % factor for factor in range(2, math.isqrt(size) + 1)):
            return field_of(size)
    return field_of(LARGEST_PRIME)


def _digits(numbers: Array, base: int, places: int) -> Array:
    return numbers[:, None] // base ** np.arange(places) % base


def _cyclic(polynomial: Array, length: int) -> Array:
    """The generator whose rows are the shifts of `polynomial`."""
    rows = np.zeros((length - len(polynomial) + 1, length), polynomial.dtype)
    for shift, row in enumerate(rows):
        row[shift : shift + len(polynomial)] = polynomial
    return rows


def _with_zeros(exponents: list[int], length: int, field: Field) -> Array:
    """The coefficients of the product of x − β^e, for a root of unity β of order `length`."""
    import flint

    q, p = field.size, field.characteristic
    degree = round(math.log(q, p))
    splitting = next(m for m in counting(1) if pow(q, m, length) == 1)
    if splitting * degree > _HIGHEST_SPLITTING_DEGREE:
        raise InputError(
            f"length {length} needs roots of unity from GF({q}^{splitting}); "
            f"give one that divides {q}^m − 1 for a small m"
        )
    big: Any = flint.fq_default_ctx(p, splitting * degree)
    ring: Any = flint.fq_default_poly_ctx(big)
    units = q**splitting - 1

    def element(number: int) -> Any:
        return big([number // p**place % p for place in range(splitting * degree)])

    # The search starts at the Conway root, which gives the β of the published tables.
    primes = [int(prime) for prime, _ in flint.fmpz(length).factor()]
    first = p if splitting * degree > 1 else int(field.powers[1])
    roots = (element(number) ** (units // length) for number in counting(first))
    root = next(root for root in roots if all(root ** (length // prime) != 1 for prime in primes))
    product = math.prod((ring([-(root**exponent), 1]) for exponent in exponents), start=ring([1]))
    if q == p:
        return np.array([int(value.to_list()[0]) for value in product.coeffs()], field.dtype)
    # The coefficients lie in the subfield GF(q). Number them by their logarithms to a root of its Conway polynomial.
    conway, primitive = ring(_digits(np.array([CONWAY[q]]), p, degree + 1)[0].tolist()), big.gen() ** (units // (q - 1))
    if conway(primitive) != 0:
        primitive = min((root for root, _ in conway.roots()), key=lambda root: root.to_list())
    numbers = {str(primitive**power): field.powers[power] for power in range(q - 1)} | {str(big(0)): 0}
    return np.array([numbers[str(value)] for value in product.coeffs()], field.dtype)
