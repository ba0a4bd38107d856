"""From counts of coordinate sets to spectra, in exact arithmetic.

If the words on a set J span a dimensions of the code and b of the subcode, J holds N_r = q^(rb) [a − b choose r]_q
of the subcodes counted. A subcode of support w lies in C(n − w, t − w) sets of size t. Hence
Σ_J N_r(J) x^(n − |J|) = Σ_w A_r(w) (1 + x)^(n − w), and a shift of the variable gives A_r (Jurrius and Pellikaan).
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from flint import fmpz_poly
from gmpy2 import mpq

from callfront.codes.spectra.column_sets import Tally
from callfront.codes.spectra.polynomials import Arithmetic

Spectrum = tuple[int, ...]
Sets = dict[tuple[int, int], Any]  # By two ranks, a polynomial whose coefficients count the sets of each size.


def from_code_sets(tally: Tally, q: int, length: int, dimension: int, inner: int) -> Iterator[Spectrum]:
    """The spectra from r = 1 on. The sets are of the code's own columns, on which the words must vanish."""
    terms = {key: fmpz_poly(counts) * fmpz_poly([-1, 1]) ** key[0] for key, counts in tally.items()}
    for r in range(1, dimension - inner + 1):
        total = fmpz_poly()
        for (rank, inner_rank), term in terms.items():
            a, b = dimension - rank, inner - inner_rank
            total += term * (q ** (r * b) * _gaussian(q, a - b, r))
        yield _by_weight(total, length)


def dual_sets(tally: Tally, length: int, rank: int, inner: int, arithmetic: Arithmetic) -> Sets:
    """The counts of all column sets: those that the tally's independent sets stand for, and the rest, which span."""
    sets = {key: arithmetic.shifted(fmpz_poly(counts), 1).left_shift(key[0]) for key, counts in tally.items()}
    spanning = fmpz_poly([1, 1]) ** length
    for polynomial in sets.values():
        arithmetic.spend(length * length)
        spanning -= polynomial
    return sets | {(rank, inner): spanning}


def dual_sets_of_spectra(spectra: Sequence[Spectrum], q: int, rank: int, arithmetic: Arithmetic) -> Sets:
    """Counts of the sets of a code's parity-check columns, from the dual code's spectra for r = 0, 1, ...

    Given only the first spectra, the counts are not the true ones, but they have the same first moments in q^rank.
    N_r is a polynomial of degree r in q^rank, so the first spectra that follow from them are exact.
    """
    moments = [arithmetic.shifted(fmpz_poly(list(spectrum[::-1])), 1) for spectrum in spectra]
    sets: Sets = {}
    for corank in range(len(spectra)):  # Möbius inversion on the lattice of subspaces.
        total = fmpz_poly()
        for i, moment in enumerate(moments[corank:]):
            arithmetic.spend(len(moment) * moment.height_bits())
            total += moment * ((-1) ** i * q ** math.comb(i, 2) * _gaussian(q, corank + i, i))
        sets[rank - corank, 0] = total
    return sets


def from_dual_sets(sets: Sets, q: int, length: int, relative: bool, arithmetic: Arithmetic) -> Iterator[Spectrum]:
    """The spectra from r = 1 on. The sets are of parity-check columns, and the words must be zero outside them.

    If `relative`, a set's rank is under the subcode's checks and its inner rank under the code's. Otherwise there is
    no subcode, and its rank is under the code's checks.
    """
    terms = []  # For each set size and pair of ranks: the size, the sum of N_r, and the words of code and subcode.
    for (rank, inner), polynomial in sets.items():
        for size, number in enumerate(polynomial.coeffs()):
            if number:
                arithmetic.spend(length * q.bit_length())
                words, subcode_words = (size - inner, size - rank) if relative else (size - rank, 0)
                terms.append([size, mpq(int(number)), mpq(q) ** words, mpq(q) ** subcode_words])
    for r in range(1, length + 1):
        totals: defaultdict[int, Any] = defaultdict(int)
        scale, divisor = q ** (r - 1), q ** (r - 1) * (q**r - 1)
        for term in terms:
            size, value, in_code, in_subcode = term
            arithmetic.spend(8 * r * length * q.bit_length())  # A product of fractions costs several additions.
            term[1] = value * (in_code - in_subcode * scale) / divisor  # N_r from N_(r − 1).
            totals[length - size] += term[1]
        terms = [term for term in terms if term[1]]
        yield _by_weight(arithmetic.shifted(fmpz_poly([int(totals[power]) for power in range(length + 1)]), -1), length)


def _by_weight(zeros: Any, length: int) -> Spectrum:
    """A spectrum from the polynomial that counts subcodes by their zero coordinates."""
    return (0,) * (length + 1 - len(zeros)) + tuple(map(int, reversed(zeros.coeffs())))


def _gaussian(q: int, n: int, k: int) -> int:
    """The number of k-dimensional subspaces of GF(q)^n."""
    if k > n:
        return 0
    return math.prod(q ** (n - i) - 1 for i in range(k)) // math.prod(q ** (i + 1) - 1 for i in range(k))
