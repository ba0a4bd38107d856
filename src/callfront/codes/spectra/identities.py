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


def dual_sets(tally: Tally, length: int, rank: int, inner: int) -> Sets:
    """All the sets that a tally stands for, the spanning ones too."""
    sets = {key: fmpz_poly(counts)(fmpz_poly([1, 1])).left_shift(key[0]) for key, counts in tally.items()}
    return sets | {(rank, inner): fmpz_poly([1, 1]) ** length - sum(sets.values(), fmpz_poly())}


def dual_sets_of_spectra(spectra: Sequence[Spectrum], q: int, rank: int) -> Sets:
    """Sets of a plain code's parity-check columns, from the dual code's spectra for r = 0, 1, ...

    With only the first spectra, the counts are not the true ones but have the same first moments in q^rank.
    N_r is a polynomial of degree r in that, so they give the same first spectra.
    """
    moments = [fmpz_poly(list(spectrum[::-1]))(fmpz_poly([1, 1])) for spectrum in spectra]
    sets = {}
    for lost in range(len(spectra)):  # Möbius inversion on the lattice of subspaces.
        signed = ((-1) ** i * q ** math.comb(i, 2) * _gaussian(q, lost + i, i) for i in range(len(spectra)))
        sets[rank - lost, 0] = sum(
            (moment * factor for moment, factor in zip(moments[lost:], signed, strict=False)), fmpz_poly()
        )
    return sets


def from_dual_sets(sets: Sets, q: int, length: int, plain: bool) -> Iterator[Spectrum]:
    """The spectra from r = 1 on. The sets are of parity-check columns, on which the words must lie.

    The rank is under the subcode's checks and the inner rank under the code's; if `plain`, the rank is the code's.
    """
    terms = [
        [size, mpq(int(number)), mpq(q) ** (size - (rank if plain else inner)), mpq(q) ** (0 if plain else size - rank)]
        for (rank, inner), polynomial in sets.items()
        for size, number in enumerate(polynomial.coeffs())
        if number
    ]
    for r in range(1, length + 1):
        totals: defaultdict[int, Any] = defaultdict(int)
        lift, below = q ** (r - 1), q ** (r - 1) * (q**r - 1)
        for term in terms:
            size, value, words, inner_words = term
            term[1] = value * (words - inner_words * lift) / below  # N_r from N_(r − 1).
            totals[length - size] += term[1]
        terms = [term for term in terms if term[1]]
        yield _by_weight(fmpz_poly([int(totals[power]) for power in range(length + 1)])(fmpz_poly([-1, 1])), length)


def _by_weight(zeros: Any, length: int) -> Spectrum:
    """A spectrum from the polynomial that counts subcodes by their zero coordinates."""
    return tuple(int(zeros[length - weight]) for weight in range(length + 1))


def _gaussian(q: int, n: int, k: int) -> int:
    return (
        0 if k > n else math.prod(q ** (n - i) - 1 for i in range(k)) // math.prod(q ** (i + 1) - 1 for i in range(k))
    )
