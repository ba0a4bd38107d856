"""The self-test's reference: whole tables of 2^(2n) strings, with no posterior and no binomial.

It imports nothing of the solver. A string is (A_1, ..., A_n, B_1, ..., B_n).
"""

from collections.abc import Sequence
from fractions import Fraction
from functools import cache
from itertools import permutations, product
from math import prod

Table = dict[tuple[int, ...], Fraction]


class Tables:
    def __init__(self, pairs: int, tau: Fraction, weights: Sequence[Fraction], probs: Sequence[Fraction]) -> None:
        self.pairs = pairs
        self.strings = list(product((0, 1), repeat=2 * pairs))
        self.teacher = {string: self._iid(string, tau) for string in self.strings}
        self.oracle = {
            string: sum((w * self._iid(string, p) for w, p in zip(weights, probs, strict=True)), Fraction(0))
            for string in self.strings
        }
        self._mass = cache(self._compatible_mass)

    def distances(self, batches: Sequence[int]) -> tuple[Fraction, Fraction]:
        """The full output's distance with fixed labels, and averaged over every permutation of them."""
        laws = [self._generated(batches, labels) for labels in permutations(range(self.pairs))]
        averaged = {string: sum((law[string] for law in laws), Fraction(0)) / len(laws) for string in self.strings}
        return self._distance(laws[0]), self._distance(averaged)

    def _iid(self, string: tuple[int, ...], rate: Fraction) -> Fraction:
        pairs = zip(string[: self.pairs], string[self.pairs :], strict=True)
        return prod(((rate if a != b else 1 - rate) / 2 for a, b in pairs), start=Fraction(1))

    def _compatible_mass(self, shown: frozenset[tuple[int, int]]) -> Fraction:
        masses = (mass for string, mass in self.oracle.items() if all(string[i] == bit for i, bit in shown))
        return sum(masses, Fraction(0))

    def _generated(self, batches: Sequence[int], labels: Sequence[int]) -> Table:
        rounds, waiting = [list(range(self.pairs))], [self.pairs + label for label in labels]
        for size in batches:
            rounds.append(waiting[:size])
            waiting = waiting[size:]
        law = {}
        for string in self.strings:
            mass, shown = Fraction(1), frozenset[tuple[int, int]]()
            for positions in rounds:
                for i in positions:  # Each head sees only the earlier rounds.
                    mass *= self._mass(shown | {(i, string[i])}) / self._mass(shown)
                shown |= {(i, string[i]) for i in positions}
            law[string] = mass
        return law

    def _distance(self, law: Table) -> Fraction:
        return sum((abs(self.teacher[string] - law[string]) for string in self.strings), Fraction(0)) / 2
