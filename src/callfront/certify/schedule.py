"""Check the total variation distances (TV) of schedules, and that the best schedules are best, by recomputing them.

A schedule is a tuple of batch sizes. Its *overlap* is Σ min(P, Q) = 1 - TV, between the teacher's distribution P and
the generated one Q. With fixed labels these are over the vector of each batch's mismatches (`vector_overlap`), and with
permuted labels over their total (`count_overlap`).

Each other schedule is first tried in doubles, and if those cannot rule it out, in 192-bit floats that round
down. An overlap is a sum of products of positive numbers with under 2^24 roundings, so the true value is at most
1 + 2^-160 times the rounded one. Whatever that cannot rule out is computed in rationals.
"""

from collections.abc import Callable, Iterable, Iterator
from functools import cache, lru_cache
from itertools import accumulate, combinations, pairwise
from math import comb, prod
from operator import mul
from typing import Any

import gmpy2
import numpy as np
from gmpy2 import mpfr, mpq

from callfront.certify.findings import Findings, Number, TooLarge, fraction, integer, keyed, listed, require
from callfront.certify.oracle import MOST_ROUNDS, Oracle, mixture_weights, unit_test
from callfront.certify.schedule_floats import MARGIN, Batches, FloatLaws

_ABOVE = 1 + mpq(1, 2**160)
_MOST_SCHEDULES = 2_000_000
_MOST_PATHS = 2_000_000
_MOST_BITS = 2**32
_MOST_SEARCHED_PAIRS = 1000


def check(problem: Any, claim: Any, proof: Any, findings: Findings) -> None:
    oracle = Oracle(problem, findings)
    score_keys = "batches fixed_tv permuted_tv"
    claim = keyed(claim, "the claim", "rounds", f"{score_keys} geometric equal best_fixed best_permuted best_mixture")
    proof = keyed(proof, "the proof", "test" if "best_mixture" in claim else "")
    require(len(claim) > 1, "the claim is empty")
    checker = _Checker(oracle, integer(claim["rounds"], "rounds", 2, MOST_ROUNDS) - 1, proof, findings)
    if given := {key: claim[key] for key in score_keys.split() if key in claim}:
        claim["given"] = given
    steps: list[tuple[str, Callable[[str, Any], None], str]] = [
        *((name, checker.score, f"the {name} schedule, as stated") for name in ("given", "geometric", "equal")),
        ("best_fixed", checker.best, "the best schedules with fixed labels, and their distance"),
        ("best_permuted", checker.best, "the best schedules with permuted labels, and their distance"),
        ("best_mixture", checker.mixture, "the best mixture of schedules lies between its ends"),
    ]
    with gmpy2.context(precision=192, round=gmpy2.RoundDown):
        for name, step, statement in steps:
            if name in claim:
                try:
                    step(name, claim[name])
                    findings.proved.append(statement)
                except TooLarge:
                    findings.unproved.append(f"{statement}: past the checker's size limit")


class _Laws:
    """A schedule's distributions of mismatches, in the type `number`: exact rationals, or floats that round down."""

    def __init__(self, oracle: Oracle, number: Callable[[Number], Number], findings: Findings) -> None:
        self._oracle, self._number, self._findings = oracle, number, findings
        self._row = lru_cache(min(2**13, 2**19 // oracle.pairs))(self._binomial)

    def count_law(self, batches: Batches) -> list[Number]:
        law = [self._number(1)]
        for size in batches:
            longer = [0] * (len(law) + size)
            for wrong, mass in enumerate(law):
                self._findings.tick()
                row = self._row(size, self._oracle.head(len(law) - 1, wrong))
                for total, chance in enumerate(self._stoppable(row), wrong):
                    longer[total] += mass * chance
            law = longer
        return law

    def count_overlap(self, batches: Batches) -> Number:
        return sum(map(min, self._row(self._oracle.pairs, self._oracle.tau), self._stoppable(self.count_law(batches))))

    def vector_overlap(self, batches: Batches, done: int = 0, wrong: int = 0, p: Number = 1, q: Number = 1) -> Number:
        """Σ min(P, Q) over the vectors of counts that follow a prefix of masses p and q."""
        self._findings.tick()
        size, rest = batches[0], batches[1:]
        rows = self._row(size, self._oracle.tau), self._row(size, self._oracle.head(done, wrong))
        masses = ((p * teacher, q * generated) for teacher, generated in self._stoppable(zip(*rows, strict=True)))
        if not rest:
            return sum(map(min, masses))
        return sum(self.vector_overlap(rest, done + size, wrong + z, *both) for z, both in enumerate(masses))

    def _binomial(self, size: int, rate: Number) -> list[Number]:
        hit, miss = self._number(rate), self._number(1 - rate)
        row = []
        for z in self._stoppable(range(size + 1)):
            row.append(gmpy2.comb(size, z) * hit**z * miss ** (size - z))
        return row

    def _stoppable(self, terms: Iterable[Any]) -> Iterable[Any]:
        """One exact term can have millions of digits, so the check may stop before each."""
        return self._findings.each(terms, 1) if self._number is mpq else terms


class _Checker:
    def __init__(self, oracle: Oracle, groups: int, proof: dict[str, Any], findings: Findings) -> None:
        self.oracle, self.groups, self.proof, self.findings = oracle, groups, proof, findings
        self.all_tie = len(set(oracle.probs)) == 1  # The head is constant, so all schedules have one law.
        self.floats, self.rounded = FloatLaws(oracle, findings), _Laws(oracle, mpfr, findings)
        self.count_overlap = cache(self.floats.count_overlap)
        self.count_overlap_bound = cache(lambda sizes: mpq(self.rounded.count_overlap(sizes)) * _ABOVE)

    def score(self, name: str, claim: Any) -> None:
        claim = keyed(claim, f"the {name} schedule", "batches", "fixed_tv permuted_tv")
        batches, n, r = self._batches(claim["batches"]), self.oracle.pairs, self.groups
        for j, cut in enumerate(accumulate(batches), 1):
            require(name != "geometric" or cut**r <= n**j < (cut + 1) ** r, "the geometric cuts are wrong")
            require(name != "equal" or cut == j * n // r, "the equal cuts are wrong")
        for key in ("permuted_tv", "fixed_tv"):
            if key in claim:
                stated = fraction(claim[key], key)
                require(stated == self._distance(batches, key == "fixed_tv"), f"the {name} {key} is wrong")

    def best(self, name: str, claim: Any) -> None:
        claim, fixed = keyed(claim, name, "tv batches", "ties tie_count"), name == "best_fixed"
        tv, first, r = fraction(claim["tv"], "tv"), self._batches(claim["batches"]), self.groups
        require(tv == self._distance(first, fixed), f"{name}'s tv is not that of its batches")
        winners = None if self.all_tie else {s for s in self._contenders(tv, fixed) if self._ties(s, tv, fixed)}
        count = comb(self.oracle.pairs + r - 1, r - 1) if winners is None else sum(comb(r, len(w)) for w in winners)
        earliest = min((0,) * (r - len(sizes)) + sizes for sizes in winners or [(self.oracle.pairs,)])
        require(first == earliest, f"{name}'s batches are not the lexicographically first")
        require(integer(claim.get("tie_count", count), "tie_count") == count, f"{name}'s tie_count is wrong")
        if "ties" in claim:
            ties = [self._batches(batches) for batches in listed(claim["ties"], "ties")]
            require(all(a < b for a, b in pairwise(ties)), f"{name}'s ties are not in lexicographic order")
            listed_win = winners is None or all(tuple(filter(None, batches)) in winners for batches in ties)
            require(listed_win and len(ties) == count, f"{name}'s ties are not exactly the best schedules")

    def mixture(self, name: str, claim: Any) -> None:
        claim, test = keyed(claim, name, "lower upper parts"), unit_test(self.proof["test"], self.oracle.pairs)
        lower, upper = fraction(claim["lower"], "lower"), fraction(claim["upper"], "upper")
        parts = [keyed(part, "a part of the mixture", "weight batches") for part in listed(claim["parts"], "parts")]
        weights, schedules = mixture_weights(parts), [self._batches(part["batches"]) for part in parts]
        every = self._schedules()
        shortfall = teacher = self.oracle.teacher(self.oracle.pairs)
        for weight, batches in zip(weights, schedules, strict=True):
            law = self.rounded.count_law(batches)
            shortfall = [left - weight * mpq(mass) for left, mass in zip(shortfall, law, strict=True)]
        reached = sum(max(0, left) for left in shortfall) <= upper
        alone = len(parts) == 1 and not reached and self._distance(schedules[0], False) <= upper
        require(reached or alone, "the mixture does not reach its upper end")
        if lower > 0:
            costs = [1 - value for value in test]
            rounded, needed = [mpfr(cost) for cost in costs], lower + sum(map(mul, teacher, costs))
            doubles, clear = np.array([float(cost) for cost in costs]), float(min(needed, 2)) + MARGIN
            for sizes in every:
                if len(sizes) == 1 or self.floats.count_law(sizes) @ doubles < clear:
                    mean = mpq(sum(map(mul, self.rounded.count_law(sizes), rounded)))
                    require(mean >= needed, "the test does not prove the lower end")

    def _batches(self, value: Any) -> Batches:
        batches = tuple(integer(size, "a batch") for size in listed(value, "batches", self.groups))
        require(sum(batches) == self.oracle.pairs, "the batches do not sum to the pairs")
        return batches

    def _schedules(self) -> Iterator[Batches]:
        """Every schedule without its empty batches, which change no distribution."""
        n, cuts = self.oracle.pairs, range(min(self.groups, self.oracle.pairs))
        too_long = n * n * self.oracle.bits > _MOST_BITS or (self.groups > 1 and n > _MOST_SEARCHED_PAIRS)
        if too_long or sum(comb(n - 1, count) for count in cuts) > _MOST_SCHEDULES:
            raise TooLarge
        every = (inner for count in cuts for inner in combinations(range(1, n), count))
        return (tuple(end - start for start, end in pairwise((0, *inner, n))) for inner in every)

    def _contenders(self, tv: Number, fixed: bool) -> Iterator[Batches]:
        """The schedules that doubles cannot show to be worse than `tv`."""
        needed = float(1 - tv) - MARGIN
        for sizes in self._schedules():
            if len(sizes) == 1 or (
                self.count_overlap(sizes) >= needed and (not fixed or self.floats.vector_overlap(sizes) >= needed)
            ):  # A single batch is always kept, since it may have too many pairs for doubles.
                yield sizes

    def _ties(self, sizes: Batches, tv: Number, fixed: bool) -> bool:
        """Whether a schedule's distance is exactly `tv`. If it is less, the certificate is invalid."""
        # Summing the counts, or dropping the last batches, can only raise an overlap.
        if self.count_overlap_bound(sizes) < 1 - tv:
            return False
        if fixed:
            for length in range(1, len(sizes) + 1):
                _require_few_paths(sizes[:length])
                if mpq(self.rounded.vector_overlap(sizes[:length])) * _ABOVE < 1 - tv:
                    return False
        distance = self._distance(sizes, fixed)
        require(distance >= tv, f"the batches {list(sizes)[:12]} are better than the best")
        return bool(distance == tv)

    def _distance(self, batches: Batches, fixed: bool) -> Number:
        sizes = (self.oracle.pairs,) if self.all_tie else tuple(filter(None, batches))
        rows = sum(((done - size + 1) * size) ** 2 for size, done in zip(sizes, accumulate(sizes), strict=True))
        if rows * (self.oracle.bits + self.oracle.weight_bits) > _MOST_BITS:
            raise TooLarge
        exact = _Laws(self.oracle, mpq, self.findings)
        if fixed:
            _require_few_paths(sizes)
        return 1 - (exact.vector_overlap(sizes) if fixed else exact.count_overlap(sizes))


def _require_few_paths(sizes: Batches) -> None:
    if prod(size + 1 for size in sizes[:-1]) > _MOST_PATHS:
        raise TooLarge
