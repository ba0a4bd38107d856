"""The checks of *Fixed-schedule benchmark: exact full-output TV*, on our nine oracles in place of its own."""

import math
from collections import Counter
from functools import cache
from itertools import accumulate, product
from typing import Any

import callfront as cf
from callfront.paper.item import Setting
from callfront.paper.statements.checks import ROUNDING, Checks, statement
from callfront.schedules.oracle import NAMED

_QUICK_PAIRS = 5
_OWN_ORACLES = "The note does not publish its nine oracles or any value, so its checks run on those of callfront."


class Laws:
    """The note's formulas in plain rationals."""

    def __init__(self, oracle: Any) -> None:
        from gmpy2 import mpq

        self._pairs, self._tau = oracle.pairs, mpq(oracle.tau)
        components = [(mpq(weight), mpq(rate)) for weight, rate in zip(oracle.weights, oracle.probs, strict=True)]
        # The oracle's probability of one sequence of n pairs with m mismatches.
        self._sequence = cache(lambda n, m: sum(w * p**m * (1 - p) ** (n - m) for w, p in components))
        self._binomial = cache(lambda n, p: [math.comb(n, z) * p**z * (1 - p) ** (n - z) for z in range(n + 1)])

    def head(self, done: int, wrong: int) -> Any:
        """The oracle's probability that the next pair mismatches, after `wrong` mismatches in `done` pairs."""
        return self._sequence(done + 1, wrong + 1) / self._sequence(done, wrong)

    def head_error(self) -> Any:
        return max(abs(self.head(done, wrong) - self._tau) for done in range(self._pairs) for wrong in range(done + 1))

    def divergence(self) -> float:
        """KL(teacher ‖ oracle) in nats."""
        counts = enumerate(self._binomial(n := self._pairs, self._tau))
        return sum(float(p) * math.log(p / math.comb(n, m) / self._sequence(n, m)) for m, p in counts)

    def distances(self, batches: tuple[int, ...]) -> tuple[Any, Any, Any]:
        """The generated law's total mass, the TV of the vector of counts, and the TV of their sum."""
        # A path is a vector of counts, one a batch: its sum, and its probability under the teacher and the oracle.
        paths, done = [(0, 1, 1)], 0
        for size in batches:
            teacher = self._binomial(size, self._tau)
            generated = [self._binomial(size, self.head(done, wrong)) for wrong in range(done + 1)]
            paths = [(m + z, p * teacher[z], r * generated[m][z]) for m, p, r in paths for z in range(size + 1)]
            done += size
        by_count: Any = Counter()
        for wrong, true, made in paths:
            by_count[wrong] += true - made
        vector = sum(true - made for _, true, made in paths if true > made)
        return sum(made for _, _, made in paths), vector, sum(gap for gap in by_count.values() if gap > 0)


@statement
def schedule_note(setting: Setting, check: Checks) -> None:
    oracles = {name: cf.Oracle.named(name, _QUICK_PAIRS if setting.quick else None) for name in NAMED}
    for name in ["straddling"] if setting.quick else NAMED:
        for test in cf.self_test(oracles[name]).checks:
            for case in range(test.cases):
                check.holds(test.name, case >= len(test.failures), note=_OWN_ORACLES)
    for entry in setting.run_verb(cf.schedule_table, oracles, threads=setting.threads).rows:
        _table_row(setting, check, entry.oracle, entry.rounds, entry.schedules)


def _table_row(setting: Setting, check: Checks, oracle: Any, rounds: int, ours: Any) -> None:
    laws, groups = Laws(oracle), rounds - 1
    every = [sizes for sizes in product(range(oracle.pairs + 1), repeat=groups) if sum(sizes) == oracle.pairs]
    table = {sizes: laws.distances(sizes) for sizes in setting.each(every)}
    budgets = {"kl_budget": laws.divergence() + ROUNDING, "head_error_budget": str(laws.head_error())}
    bound = setting.run_verb(cf.policy_bound, oracle, rounds, threads=setting.threads, certificate=True, **budgets)
    for sizes, (mass, fixed, permuted) in table.items():
        score = cf.schedule(oracle, batches=sizes)
        check.holds("each schedule's generated law sums to 1", mass == 1, uses_product=False)
        check.holds(
            "both distances equal the note's formulas", (score.fixed_tv, score.permuted_tv) == (fixed, permuted)
        )
        assert score.permuted_tv is not None and score.fixed_tv is not None
        check.holds("the count's TV is at most the vector's", score.permuted_tv <= score.fixed_tv)
        above = bound.lower <= min(score.permuted_tv, score.fixed_tv)
        check.holds("neither is below the all-policy bound, where that is positive", above, counts=bound.lower > 0)
    for column, winner in ((1, ours.best_fixed), (2, ours.best_permuted)):
        least = min(values[column] for values in table.values())
        ties = tuple(sizes for sizes in every if table[sizes][column] == least)
        agree = (winner.tv, winner.ties, winner.batches) == (least, ties, ties[0])
        check.holds("the best schedules and all ties are the enumeration's", agree)
    for score, cuts in zip((ours.geometric, ours.equal), _cuts(oracle.pairs, groups), strict=True):
        agree = (
            list(accumulate(score.batches)) == cuts and (score.fixed_tv, score.permuted_tv) == table[score.batches][1:]
        )
        check.holds("so are the geometric and equal schedules", agree)
    agree = abs(bound.kl.lower - laws.divergence()) < ROUNDING and bound.head_error == laws.head_error()
    check.holds("the bound, KL and head error are certified", agree and cf.check(bound, oracle).valid)
    other = cf.Oracle(oracle.pairs, oracle.tau / 2, oracle.weights, oracle.probs)
    check.holds("the certificate is refused for another oracle", not cf.check(bound, other).valid)


def _cuts(pairs: int, groups: int) -> tuple[list[int], list[int]]:
    """The cumulative sizes of the geometric schedule and of the equal one."""
    steps = range(1, groups + 1)
    geometric = [max(cut for cut in range(pairs + 1) if cut**groups <= pairs**step) for step in steps]
    return geometric, [step * pairs // groups for step in steps]
