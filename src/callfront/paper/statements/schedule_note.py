"""The checks of *Fixed-schedule benchmark: exact full-output TV*, on our nine oracles in place of its own."""

import math
from collections import Counter
from collections.abc import Iterator
from functools import cache
from itertools import accumulate, product
from typing import Any

import callfront as cf
from callfront.paper.item import Setting
from callfront.paper.rows import Row, exact, holds
from callfront.schedules.oracle import NAMED

_QUICK_PAIRS = 5
_OWN_ORACLES = "The note does not publish its nine oracles or any value, so its checks run on those of callfront."


class Laws:
    """The note's formulas in plain rationals."""

    def __init__(self, oracle: Any) -> None:
        from gmpy2 import mpq

        self._pairs, self._tau = oracle.pairs, mpq(oracle.tau)
        components = [(mpq(weight), mpq(rate)) for weight, rate in zip(oracle.weights, oracle.probs, strict=True)]
        self._string = cache(lambda done, wrong: sum(w * p**wrong * (1 - p) ** (done - wrong) for w, p in components))
        self._binomial = cache(lambda n, p: [math.comb(n, z) * p**z * (1 - p) ** (n - z) for z in range(n + 1)])

    def head(self, done: int, wrong: int) -> Any:
        return self._string(done + 1, wrong + 1) / self._string(done, wrong)

    def head_error(self) -> Any:
        return max(abs(self.head(done, wrong) - self._tau) for done in range(self._pairs) for wrong in range(done + 1))

    def divergence(self) -> float:
        """KL(teacher ‖ oracle) in nats."""
        counts = enumerate(self._binomial(self._pairs, self._tau))
        return sum(float(p) * math.log(p / math.comb(self._pairs, m) / self._string(self._pairs, m)) for m, p in counts)

    def distances(self, batches: tuple[int, ...]) -> tuple[Any, Any, Any]:
        """The generated law's total mass, the TV of the vector of counts, and the TV of their sum."""
        paths, done = [(0, 1, 1)], 0  # The mismatches so far, and the vector's chance for the teacher and the oracle.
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


def schedule_note(setting: Setting) -> Iterator[Row]:
    oracles = {name: cf.Oracle.named(name, _QUICK_PAIRS if setting.quick else None) for name in NAMED}
    for check in cf.self_test(oracles["straddling"] if setting.quick else None).checks:
        yield holds(check.name, [False] * len(check.failures) + [True] * (check.cases - len(check.failures)))

    rows = cf.schedule_table(oracles, threads=setting.threads).rows
    yield exact("9 oracles, at 3 and 4 rounds", 18, len(rows), note=_OWN_ORACLES)
    normal, scored, ordered, above, best, named, certified, foreign = [], [], [], [], [], [], [], []
    for entry in rows:
        oracle, groups, laws, ours = entry.oracle, entry.rounds - 1, Laws(entry.oracle), entry.schedules
        every = [sizes for sizes in product(range(oracle.pairs + 1), repeat=groups) if sum(sizes) == oracle.pairs]
        table = {sizes: laws.distances(sizes) for sizes in every}
        budgets: Any = {"kl_budget": laws.divergence() + 1e-9, "head_error_budget": str(laws.head_error())}
        bound = cf.policy_bound(oracle, entry.rounds, threads=setting.threads, certificate=True, **budgets)
        tight = abs(bound.kl.lower - laws.divergence()) < 1e-9 and bound.head_error == laws.head_error()
        certified.append(tight and cf.check(bound, oracle).valid)
        foreign.append(not cf.check(bound, cf.Oracle(oracle.pairs, oracle.tau / 2, oracle.weights, oracle.probs)).valid)
        for sizes, (mass, fixed, permuted) in table.items():
            score = cf.schedule(oracle, batches=sizes)
            normal.append(mass == 1)
            scored.append((score.fixed_tv, score.permuted_tv) == (fixed, permuted))
            ordered.append(score.permuted_tv <= score.fixed_tv)
            above.append(bound.lower <= min(score.permuted_tv, score.fixed_tv))
        for column, winner in ((1, ours.best_fixed), (2, ours.best_permuted)):
            least = min(values[column] for values in table.values())
            ties = tuple(sizes for sizes in every if table[sizes][column] == least)
            best.append((winner.tv, winner.ties, winner.batches) == (least, ties, ties[0]))
        for score, cuts in zip((ours.geometric, ours.equal), _cuts(oracle.pairs, groups), strict=True):
            distances = score.fixed_tv, score.permuted_tv
            named.append(list(accumulate(score.batches)) == cuts and distances == table[score.batches][1:])
    yield holds("each schedule's generated law sums to 1", normal)
    yield holds("both distances equal the note's formulas", scored)
    yield holds("the count's TV is at most the vector's", ordered)
    yield holds("neither is below the all-policy bound", above)
    yield holds("the best schedules and all ties are the enumeration's", best)
    yield holds("so are the geometric and equal schedules", named)
    yield holds("the bound, KL and head error are certified", certified)
    yield holds("the certificate is refused for another oracle", foreign)


def _cuts(pairs: int, groups: int) -> tuple[list[int], list[int]]:
    """The cumulative sizes of the geometric schedule and of the equal one."""
    steps = range(1, groups + 1)
    geometric = [max(cut for cut in range(pairs + 1) if cut**groups <= pairs**step) for step in steps]
    return geometric, [step * pairs // groups for step in steps]
