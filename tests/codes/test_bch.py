from itertools import product

import numpy as np
import pytest

from callfront.codes.families import classical
from callfront.core.fields import field_of
from callfront.linear.algebra import basis, null_space
from callfront.linear.bch import bch_bound
from callfront.linear.long_pair import LongPair
from callfront.linear.pair import Pair
from callfront.linear.symmetry import SymmetryFinder


def pair_of(generator, q):
    return Pair(field_of(q), null_space(generator, field_of(q)), None, keep_all=True)


def cyclic_codes(field, n):
    """A generator of every nonzero cyclic code: the shifts of each divisor of xⁿ − 1, from its irreducible factors."""

    def shifts(polynomial):
        return np.array(
            [np.roll(np.pad(polynomial, (0, n - len(polynomial))), i) for i in range(n + 1 - len(polynomial))]
        )

    def quotient(dividend, divisor):
        rest, result = np.array(dividend), []
        for top in range(len(dividend), len(divisor) - 1, -1):
            result.append(rest[top - 1])
            part = slice(top - len(divisor), top)
            rest[part] = field.add(rest[part], field.negative(field.multiply(result[-1], divisor)))
        return None if rest.any() else tuple(result[::-1])

    whole = rest = (field.characteristic - 1, *[0] * (n - 1), 1)
    divisors, degree = {whole}, 0
    while len(rest) > 1:
        degree += 1
        monic = [(*low, 1) for low in product(range(field.size), repeat=degree)] if 2 * degree < len(rest) else [rest]
        for factor in map(np.array, monic):
            while len(rest) >= len(factor) and (smaller := quotient(rest, factor)):
                rest = smaller
                divisors |= {quotient(divisor, factor) for divisor in divisors} - {None}
    return [shifts(divisor).astype(field.dtype) for divisor in sorted(divisors - {whole})]


def least_weight(field, generator):
    """Brute force over the messages of each weight in turn, until that weight alone is too much."""
    rows = basis(generator, field)
    words, last, best = rows, np.arange(len(rows)), generator.shape[1]
    for weight in range(1, len(rows) + 1):
        best = min(best, np.count_nonzero(words, axis=1).min())
        if best <= weight + 1:
            break
        word, row, scalar = np.nonzero((last[:, None] < np.arange(len(rows)))[:, :, None] & (np.arange(field.size) > 0))
        words, last = field.add(words[word], field.multiply(scalar[:, None], rows[row])), row
    return best


LENGTHS = {
    2: range(2, 24),
    3: range(2, 13),
    4: [*range(2, 12), 13],
    5: range(2, 11),
    8: range(2, 10),
    9: range(2, 9),
}


@pytest.mark.parametrize("q", LENGTHS)
def test_no_cyclic_or_extended_code_is_below_its_bound(q):
    field, tight, codes = field_of(q), 0, 0
    for n in LENGTHS[q]:
        for generator in cyclic_codes(field, n):
            extended = np.column_stack((generator, field.sum(generator.T))).astype(field.dtype)
            for rows in (generator, extended):
                bound, distance = bch_bound(pair_of(rows, q), ()), least_weight(field, rows)
                assert bound <= distance, rows
                if distance > 1:
                    assert bch_bound(LongPair(field, basis(rows, field), None), ()) == bound, rows
                tight, codes = tight + (bound == distance), codes + 1
    assert tight > 0.8 * codes > 100


@pytest.mark.parametrize(
    ("code", "q", "bound"),
    [
        (classical.bch(255, 223), 2, 9),
        (classical.reed_solomon(255, 223, 256), 256, 33),
        (classical.bch(80, distance=11, field=3), 3, 11),
        (classical.golay(23), 2, 5),
        (classical.golay(24), 2, 6),
        (classical.random_code(40, 20), 2, 1),
    ],
)
def test_published_bounds(code, q, bound):
    assert bch_bound(pair_of(code.entries, q), ()) == bound


def test_shifted_runs_beat_the_longest_run():
    """The [17, 9, 5] code has at most three consecutive zeros."""
    (code, _) = (rows for rows in cyclic_codes(field_of(2), 17) if len(rows) == 9)
    assert bch_bound(pair_of(code, 2), ()) == 5


def test_a_shuffled_code_needs_its_symmetries_and_false_ones_are_ignored():
    draws = np.random.default_rng(0)
    pair = pair_of(classical.bch(63, 45).entries[:, draws.permutation(63)], 2)
    finder = SymmetryFinder(pair)
    while not finder.exhausted:
        finder.step(np.inf)
    assert bch_bound(pair, finder.generators) == 7
    assert bch_bound(pair, ()) == bch_bound(pair, (draws.permutation(63), draws.permutation(63))) == 1


def test_a_word_on_the_fixed_position_alone():
    rows = np.pad(classical.bch(15, 7).entries, ((0, 1), (0, 1)))
    rows[-1, -1] = 1
    assert bch_bound(pair_of(rows, 2), ()) == bch_bound(pair_of(np.roll(rows, 1, axis=1), 2), ()) == 1
