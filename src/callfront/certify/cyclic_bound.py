"""The BCH and Hartmann-Tzeng bounds, for a code that is cyclic along an order of its positions."""

import math
from typing import Any

import numpy as np

from callfront.certify.algebra import Algebra, Array, Span
from callfront.certify.findings import Findings

_LONGEST, _MOST_DEGREE = 2**14, 100  # The second is of the field of the roots, over its prime field.


def all_heavier(code: Span, cycle: Array, limit: int) -> bool:
    """Whether the bounds show that every nonzero word weighs over `limit`. `cycle` omits at most one position."""
    algebra, others = code.algebra, np.delete(np.arange(code.length), cycle)
    if len(cycle) > _LONGEST or not code.fits:
        return False
    rows, pivots = algebra.echelon(algebra.columns(code.rows(), np.r_[others, cycle]))
    if not len(others) or pivots[:1] != [0]:
        return _cyclic_heavier(algebra, rows[:, len(others) :], limit)
    # A word is zero at the other position, or is one heavier than its part on the cycle.
    shortened, punctured = rows[1:, 1:], rows[:, 1:]
    if algebra.rank(punctured) < len(rows):
        return False
    return _cyclic_heavier(algebra, shortened, limit) and _cyclic_heavier(algebra, punctured, limit - 1)


def _cyclic_heavier(algebra: Algebra, rows: Array, limit: int) -> bool:
    """The same for the least cyclic code that holds these independent rows."""
    if not len(rows) or limit < 1:
        return True
    p, n = algebra.p, rows.shape[1]
    repeats = math.gcd(n, p ** n.bit_length())
    multiplicities = _multiplicities(algebra, rows, n // repeats, repeats)
    if multiplicities is None:
        return False
    for t in algebra.findings.each(range(repeats), 1):
        weight = math.prod(t // p**place % p + 1 for place in range(t.bit_length()))  # That of (x - 1)^t.
        zeros = multiplicities > t
        if not zeros.all() and not _has_pattern(zeros, limit // weight, algebra.q, algebra.findings):
            return False
    return True


def _multiplicities(algebra: Algebra, rows: Array, period: int, repeats: int) -> Array | None:
    """For each power of a root of unity of order `period`, its multiplicity in the gcd of xⁿ - 1 and the rows."""
    import flint

    q, p, own_degree, findings = algebra.q, algebra.p, algebra.degree, algebra.findings
    degree = own_degree * next(e for e in range(1, period + 1) if pow(q, e, period) == 1 % period)
    if degree > _MOST_DEGREE:
        return None
    field: Any = flint.fq_default_ctx(p, degree)
    ring = flint.fq_default_poly_ctx(field)

    def digits(number: int) -> list[int]:
        return [number // p**place % p for place in range(number.bit_length())]

    if q == p:
        divisor = flint.nmod_poly([-1, *[0] * (rows.shape[1] - 1), 1], p)
        for row in findings.each(rows, 1):
            divisor = divisor.gcd(flint.nmod_poly(row.tolist(), p))
        generator = ring([int(coefficient) for coefficient in divisor.coeffs()])
    else:
        x = ring([int(c) for c in flint.fq_default_ctx(p, own_degree).modulus().coeffs()]).roots()[0][0]
        elements, generator = [ring(digits(value))(x) for value in range(q)], ring.gen() ** rows.shape[1] - 1
        for row in findings.each(rows, 1):
            generator = generator.gcd(ring([elements[value] for value in row.tolist()]))

    divisors = [d for d in range(1, period) if period % d == 0]
    powers = (field(digits(number)) ** ((p**degree - 1) // period) for number in range(p**degree - 1, 0, -1))
    root = next(power for power in findings.each(powers, 1) if all(power**d != 1 for d in divisors))
    found = np.full(period, -1)
    for exponent in range(period):
        rest, point, times = generator, root**exponent, 0
        while found[exponent] < 0 and times < repeats and rest(point) == 0:
            findings.tick()
            rest, times = rest // ring([-point, 1]), times + 1
        while found[exponent] < 0:  # Conjugates over GF(q) have the same multiplicity.
            found[exponent], exponent = times, exponent * q % period
    return found


def _has_pattern(zeros: Array, limit: int, q: int, findings: Findings) -> bool:
    """Whether, for some primitive root, r consecutive zeros recur at s more shifts, with r + s ≥ `limit`."""
    n = len(zeros)
    if limit < 1:
        return True
    places, steps, seen = np.arange(n), [], set[int]()
    for step in range(1, n):
        if math.gcd(step, n) == 1 and step not in seen:
            steps.append(step)
            while step not in seen:
                seen.add(step)
                step = step * q % n
    for shifts in [0], range(2, n // 2 + 1):
        for step in findings.each(steps, 1):
            (gaps,) = (~zeros[places * step % n]).nonzero()
            runs = np.r_[gaps, gaps[0] + n][np.searchsorted(gaps, places)] - places  # The zeros from each place on.
            if runs.max() >= limit:
                return True
            for shift in findings.each(shifts, 16):
                shortest, s = runs, 0
                while (usable := shortest[shortest >= math.gcd(shift, n)]).size:
                    if usable.max() + s >= limit:
                        return True
                    s += 1
                    shortest = np.minimum(shortest, runs[(places + s * shift) % n])
    return False
