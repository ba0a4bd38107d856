"""Lower bounds on the distance of a cyclic or extended cyclic code, from the zeros of its generator polynomial.

The BCH bound: δ − 1 zeros at consecutive powers of a primitive root of unity give a distance of at least δ. If they
recur at s further shifts by a step c with gcd(c, n) < δ, it is at least δ + s (Hartmann and Tzeng, *Generalizations of
the BCH bound*; Roos, *A generalization of the BCH bound for cyclic codes, including the Hartmann-Tzeng bound*).
"""

import math
from collections.abc import Iterator
from functools import cache
from typing import Any

import numpy as np

from callfront.core.fields import CONWAY, Array, Field
from callfront.linear.algebra import basis, beyond, null_space
from callfront.linear.elimination import elimination_work
from callfront.linear.pair import AnyPair, Pair

_LONGEST = 2**14
_MOST_WORK = 2e8  # Processor cycles for row reductions, and again for evaluating polynomials.
_MOST_DEGREE = 100  # Of the field of the roots of unity, over its prime field.
_PRODUCTS = 100  # Random products of the symmetries, among which a long cycle is sought.
_MOST_ORDERS = 3  # Cyclic orders for which the bound is computed, on a short code.
_MOST_ENTRIES = 500_000  # Array entries to visit in search of runs of zeros, and again for their shifts.


def bch_bound(pair: AnyPair, generators: tuple[Array, ...]) -> int:
    """A lower bound on the weight of every nonzero word that passes `pair`'s checks, on its kept sources."""
    return bch_cycle(pair, generators)[0]


def bch_cycle(pair: AnyPair, generators: tuple[Array, ...]) -> tuple[int, list[int]]:
    """That bound, and the order of the sources that gives it.

    It is 1 unless the code is cyclic, or is so but for one position, in the given order or along some product of the
    permutations `generators`. Each order is verified here.
    """
    field, n, h = pair.field, pair.length, pair.nuisance
    if len(pair.free) or not 0 < h < n <= _LONGEST:
        return 1, []
    as_checks = isinstance(pair, Pair) and 2 * h <= n
    if isinstance(pair, Pair) and elimination_work(field.size, h, n) > _MOST_WORK:
        return 1, []
    rows = pair.checks if isinstance(pair, Pair) and as_checks else pair.words
    best, orders, work, each = (1, list(range(n))), 0, 0.0, elimination_work(field.size, len(rows), n)
    for cycle, fixed in _cycles(n, generators):
        if (work := work + 2 * each) > _MOST_WORK or orders == (_MOST_ORDERS if n < 256 else 1):
            break
        ordered = rows[:, fixed + cycle]
        if len(beyond(ordered, rows[:, fixed + cycle[1:] + cycle[:1]], field)[0]):
            continue
        orders += 1
        if not fixed:
            best = max(best, (_cyclic_bound(field, ordered, as_checks), cycle))
            continue
        # A word is zero at the fixed position and lies in the shortened code, or is one heavier than in the punctured.
        echelon = basis(ordered, field)
        punctured, shortened = basis(echelon[:, 1:], field), echelon[echelon[:, 0] == 0, 1:]
        if as_checks:
            punctured, shortened = shortened, punctured
        punctured_dimension = n - 1 - len(punctured) if as_checks else len(punctured)
        if punctured_dimension == n - h:  # Else a word lies on that position alone.
            bounds = _cyclic_bound(field, punctured, as_checks) + 1, _cyclic_bound(field, shortened, as_checks)
            best = max(best, (min(bounds), cycle))
    return best


def _cycles(n: int, generators: tuple[Array, ...]) -> Iterator[tuple[list[int], list[int]]]:
    """Orders in which the code may be cyclic, each with a list of the one position that it omits, or of none."""
    given = list(range(n))
    yield from ((given, []), (given[:-1], given[-1:]), (given[1:], given[:1]))
    if not generators:
        return
    permutations, product = list(generators), np.arange(n)
    for index in np.random.default_rng(0).integers(len(generators), size=min(_PRODUCTS, _MOST_ENTRIES // 4 // n)):
        permutations.append(product := product[generators[index]])
    for permutation in permutations:
        fixed = np.flatnonzero(permutation == np.arange(n)).tolist()
        if len(fixed) <= 1:
            images, cycle = permutation.tolist(), [1 if fixed == [0] else 0]
            while images[cycle[-1]] != cycle[0]:
                cycle.append(images[cycle[-1]])
            if len(cycle) + len(fixed) == n:
                yield cycle, fixed


def _cyclic_bound(field: Field, rows: Array, as_checks: bool) -> int:
    """The bound for the cyclic code with these independent checks or generators. For the zero code it is n + 1."""
    q, p, (rank, n) = field.size, field.characteristic, rows.shape
    if rank in (0, n):
        return n + 1 if as_checks == (rank == n) else 1
    repeats = math.gcd(n, p ** n.bit_length())  # The multiplicity of each root of xⁿ − 1.
    period = n // repeats
    degree = next(e for e in range(1, period + 1) if (q**e - 1) % period == 0)
    prime_degree = degree * round(math.log(q, p))
    if prime_degree > _MOST_DEGREE or period // degree * rank * repeats * (200 + 40 * prime_degree) > _MOST_WORK:
        return 1
    # The vector of least degree that is orthogonal to the rows is the generator polynomial of their dual.
    zeros = _multiplicities(field, null_space(rows[:, : rank + 1], field)[0], period, repeats, prime_degree)
    if not as_checks:
        zeros = repeats - zeros  # These are the zeros of the reversed code, which has the same weights.
    # The distance is the least product of the weight of (x − 1)^t and the distance of the code of length `period` whose
    # zeros are those of multiplicity above t (Castagnoli et al., *On repeated-root cyclic codes*, Theorem 1).
    powers = np.arange(repeats)
    weights = np.prod([powers // p**place % p + 1 for place in range(round(math.log(repeats, p)) + 1)], axis=0)
    return min(int(weights[t:].min()) * _run_bound(zeros > t, q) for t in np.unique(zeros[zeros < repeats]).tolist())


def _multiplicities(field: Field, coefficients: Array, period: int, most: int, prime_degree: int) -> Array:
    """For each power of a primitive root of unity of order `period`, its multiplicity as a root of the polynomial."""
    ring, root, element = _splitting_field(field, period, prime_degree)
    polynomial, found = ring([element(value) for value in coefficients.tolist()]), np.full(period, -1)
    for exponent in range(period):
        if found[exponent] < 0:
            rest, point, times = polynomial, root**exponent, 0
            while times < most and rest(point) == 0:
                times += 1
                if times < most:
                    rest //= ring([-point, 1])
            while found[exponent] < 0:  # Its conjugates over the code's field have the same multiplicity.
                found[exponent], exponent = times, exponent * field.size % period
    return found


@cache
def _splitting_field(field: Field, period: int, degree: int) -> tuple[Any, Any, Any]:
    """The polynomials over GF(p^`degree`), an element of order `period`, and the embedding of `field`."""
    import flint

    q, p = field.size, field.characteristic
    large: Any = flint.fq_default_ctx(p, degree)
    ring = flint.fq_default_poly_ctx(large)

    def digits(number: int) -> list[int]:
        return [number // p**place % p for place in range(number.bit_length())]

    proper = [period // factor for factor in range(2, period + 1) if period % factor == 0]
    # Few elements of the prime field would do, so in an extension field the search skips them.
    powers = (
        large(digits(number)) ** ((p**degree - 1) // period) for number in range(p if degree > 1 else 1, p**degree)
    )
    root = next(power for power in powers if all(power**exponent != 1 for exponent in proper))
    if q == p:
        return ring, root, large
    x = ring(digits(CONWAY[q])).roots()[0][0]
    return ring, root, cache(lambda value: ring(digits(value))(x))


def _run_bound(is_zero: Array, q: int) -> int:
    """The best bound from the zeros of a nonzero code, over the primitive roots of unity that time allows."""
    n, best = len(is_zero), 1
    places, seen, steps = np.arange(n), set[int](), []
    for step in range(1, n):
        if math.gcd(step, n) == 1 and step not in seen:
            steps.append(step)
            while step not in seen:  # Conjugate and inverse roots give the same runs.
                seen.update((step, n - step))
                step = step * q % n
    with_shifts = len(steps) * n * np.count_nonzero(is_zero) <= _MOST_ENTRIES
    for step in steps[: 8 * _MOST_ENTRIES // n]:
        nonzeros = np.flatnonzero(~is_zero[places * step % n])
        ends = np.append(nonzeros, nonzeros[0] + n)
        best = max(best, int(np.diff(ends).max()))
        if with_shifts:
            runs = ends[np.searchsorted(ends, places)] - places  # The number of consecutive zeros from each place on.
            at, shift = (runs[:, None] >= np.gcd(places[: n // 2 + 1], n)).nonzero()
            shortest, shifts = runs[at], 0
            while len(at):
                best = max(best, int(shortest.max()) + 1 + shifts)
                at, shifts = (at + shift) % n, shifts + 1
                shortest = np.minimum(shortest, runs[at])
                alive = (shortest >= np.gcd(shift, n)) & (shift > 1)  # Shifts by 1 only lengthen a run.
                at, shift, shortest = at[alive], shift[alive], shortest[alive]
    return best
