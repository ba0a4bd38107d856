"""A bank's best plan under a budget. Only the steps of the profile that bear on it are searched."""

import math
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any, NamedTuple

from callfront.core.budget import Budget
from callfront.core.documents import certificate_of
from callfront.core.driver import Driver
from callfront.core.errors import InputError, quoted
from callfront.core.numbers import readable
from callfront.linear.bank import Bank
from callfront.linear.decoding import linear_policy
from callfront.linear.pair import Pair
from callfront.linear.race import Question, Race
from callfront.linear.staircase import Staircase
from callfront.policies.policy import PolicyResult

_TIE_BREAKING = 2e8  # Cycles spent on finding a cheaper plan among those that are proved optimal.
_MOST_VERIFICATIONS = 10**4000  # JSON readers stop at 4,300 digits.


@dataclass(frozen=True, kw_only=True)
class BankPlan(PolicyResult):
    success: Fraction
    calls: int
    verifications: int
    total: int
    sources: tuple[int, ...]  # Indices from 0; the policy holds their names.
    resolved: int  # The calls that buy a target dimension each.
    nuisance_calls: int  # The calls that pay for nuisance (Corollary 11).
    target_rank: int
    nuisance: int
    budget: Budget
    lower: Any  # Bounds on the budget's objective: a fraction for success, else a count.
    upper: Any
    methods: tuple[str, ...]


class Split(NamedTuple):
    """One way to spend a budget. The least is the best."""

    merit: tuple[int, ...]
    ties: tuple[int, int]
    resolved: int
    calls: int
    verifications: int


class Splitter:
    """The best split of a budget, given the calls that each number of dimensions costs (Theorem 9)."""

    def __init__(self, budget: Budget, q: int, target_rank: int, top: int) -> None:
        self.budget = budget
        # The candidates that remain once t dimensions are resolved.
        self.candidates = [q ** (target_rank - t) for t in range(top + 1)]
        listed = math.inf if budget.verifications is None else budget.verifications + 1
        highest = Fraction(min(listed, self.candidates[top])) / self.candidates[top]
        wanted = highest if budget.success is None else budget.success
        if wanted > highest:
            raise InputError(
                f"success {readable(wanted)} is out of reach: with all sources and these verifications it is "
                f"{readable(highest)}; ask for less, or allow more verifications"
            )
        self._needed = [
            max(0, -(-wanted.numerator * size // wanted.denominator) - 1) for size in self.candidates
        ]

    def best(self, paid: list[int]) -> Split:
        splits = (self._split(t, t + extra) for t, extra in enumerate(paid))
        return min(split for split in splits if split is not None)

    def success(self, split: Split) -> Fraction:
        return Fraction(split.verifications + 1, self.candidates[split.resolved])

    def value(self, split: Split) -> Fraction | int:
        return self.success(split) if self.budget.objective == "success" else split.merit[0]

    def _split(self, t: int, calls: int) -> Split | None:
        budget = self.budget
        if any(cap is not None and calls > cap for cap in (budget.calls, budget.total)):
            return None
        if budget.objective == "success":
            left = None if budget.total is None else budget.total - calls
            verifications = min(
                cap for cap in (self.candidates[t] - 1, budget.verifications, left) if cap is not None
            )
            merit: tuple[int, ...] = (-(verifications + 1) * (self.candidates[0] // self.candidates[t]),)
        else:
            verifications = self._needed[t]
            if budget.verifications is not None and verifications > budget.verifications:
                return None
            merits = {
                "calls": (calls,),
                "verifications": (verifications,),
                "total": (calls + verifications, calls),
            }
            merit = merits[budget.objective]
        return Split(merit, (calls + verifications, calls), t, calls, verifications)


def plan_bank(bank: Bank, budget: Budget, method: str | None, driver: Driver, certify: bool) -> BankPlan:
    if method not in (None, "exact"):
        raise InputError(f"method is {quoted(method)}; give exact")
    pair, target_rank = Pair.of_bank(bank)
    stairs = Staircase(pair)
    splitter = Splitter(budget, bank.field, target_rank, stairs.top)
    race = Race(stairs)

    def questions(depth: int) -> list[Question]:
        """Test the best plan that the bounds still allow, unless a known plan is as good."""
        hoped = splitter.best(stairs.least)
        if hoped[:depth] == splitter.best(stairs.most)[:depth]:
            return []
        t = hoped.resolved
        return [Question(t, stairs.least[t], stairs.least[t], t)]

    def bounds() -> list[Fraction | int]:
        return sorted(splitter.value(splitter.best(paid)) for paid in (stairs.least, stairs.most))

    def progress() -> str:
        return "{} is between {} and {}".format(budget.objective, *map(readable, bounds()))

    if race.run(driver, lambda _: questions(1), progress):
        race.run(driver, lambda _: questions(2), progress, _TIE_BREAKING)
    split, proved = splitter.best(stairs.most), not questions(1)
    if split.verifications >= _MOST_VERIFICATIONS:
        raise InputError(
            "the best plan makes over 10^4000 verifications; allow more calls, or ask for less success"
        )
    sources = stairs.subset(split.resolved)
    lower, upper = bounds()
    result = BankPlan(
        status="optimal" if proved else "bounded",
        stopped=None if proved else driver.stopped,
        policy=linear_policy(bank, sources, split.verifications),
        success=splitter.success(split),
        calls=split.calls,
        verifications=split.verifications,
        total=split.calls + split.verifications,
        sources=sources,
        resolved=split.resolved,
        nuisance_calls=split.calls - split.resolved,
        target_rank=target_rank,
        nuisance=pair.nuisance,
        budget=budget,
        lower=lower,
        upper=upper,
        methods=tuple(race.methods),
    )
    if not certify:
        return result
    claim = result.claim("status", "budget", "success", "calls", "verifications", "sources", "lower", "upper")
    return replace(result, certificate=certificate_of("bank_plan", bank.to_json(), claim, stairs.proof()))
