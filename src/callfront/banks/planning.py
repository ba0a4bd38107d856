"""A bank's best plan under a budget. Only the steps of the profile that bear on it are searched."""

import math
from contextlib import suppress
from contextvars import Context
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import partial
from itertools import accumulate
from typing import Any, NamedTuple

from callfront.banks.bank import Bank, guessing_policy, linear_policy
from callfront.banks.heuristics.baselines import BASELINES, run_baseline, start_from_baselines
from callfront.banks.heuristics.orders import random_basis_order
from callfront.core import memory
from callfront.core.arguments import choice
from callfront.core.budget import Budget
from callfront.core.documents import certificate_of
from callfront.core.errors import InputError
from callfront.core.numbers import readable
from callfront.linear.bounds import ProfileBounds
from callfront.linear.direct_sums import search_parts
from callfront.linear.elimination import ReductionStopped, stoppable
from callfront.linear.pair import Pair
from callfront.linear.selection import ProfileSearch, Question
from callfront.policies.policy import PolicyResult
from callfront.search.driver import TIME_LIMIT, Driver

BASELINE = "a baseline proves no optimum"
_WHOLE_BASIS = "whole-basis"
_WORK_BEFORE_BASELINES = 4e7  # Cycles of search after which the cheap baselines are worth their time.
_TIE_BREAKING = 2e8  # Cycles spent on finding a cheaper plan among those that are proved optimal.
_MOST_VERIFICATIONS = 10**4000  # JSON readers stop at 4,300 digits.
_MOST_OVERRUN = 0.5  # Seconds past the time limit by which a plan's policy must be solved for.


@dataclass(frozen=True, kw_only=True)
class BankPlan(PolicyResult):
    success: Fraction
    calls: int
    verifications: int
    total: int
    sources: tuple[int, ...]  # Indices from 0; the policy holds their names.
    resolved: int  # The target dimensions that the calls determine.
    nuisance_calls: int  # The further calls, which cancel the nuisance (Corollary 11).
    target_rank: int | None  # These two are None if a stop came before the bank was even row reduced.
    nuisance: int | None
    budget: Budget
    lower: Any  # Bounds on the budget's objective: a fraction for success, else a count.
    upper: Any  # None if a count is minimised and no plan that meets the budget was found before a stop.
    methods: tuple[str, ...]


class Split(NamedTuple):
    """One way to spend a budget. The least is the best."""

    loss: tuple[int, ...]  # The objective, negated where it is success.
    ties: tuple[int, int]  # The total, then the calls.
    resolved: int
    calls: int
    verifications: int


_Found = tuple[Split, tuple[int, ...], tuple[str, ...], str | None]  # With the sources, the methods, and `stopped`.


class BudgetSplitter:
    """The best split of a budget, given the sources that each number of dimensions costs (Theorem 9)."""

    def __init__(self, budget: Budget, q: int, target_rank: int, top: int, repeats: int = 1) -> None:
        self.budget, self.repeats = budget, repeats
        # The candidates that remain once t dimensions are resolved.
        self._powers = list(accumulate(range(target_rank), lambda power, _: power * q, initial=1))
        self.candidates = self._powers[::-1][: top + 1]
        listed = math.inf if budget.verifications is None else budget.verifications + 1
        highest = Fraction(min(listed, self.candidates[top])) / self.candidates[top]
        wanted = highest if budget.success is None else budget.success
        if wanted > highest:
            raise InputError(
                f"success {readable(wanted)} is out of reach: with all sources and these verifications it is "
                f"{readable(highest)}; ask for less, or allow more verifications"
            )
        self._needed = [max(0, -(-wanted.numerator * size // wanted.denominator) - 1) for size in self.candidates]

    def best(self, paid: list[int]) -> Split:
        """The best split if t dimensions take t + `paid[t]` sources."""
        splits = (self.split(t, t + extra) for t, extra in enumerate(paid))
        return min(split for split in splits if split is not None)

    def success(self, split: Split) -> Fraction:
        return Fraction(split.verifications + 1, self.candidates[split.resolved])

    def value(self, split: Split) -> Fraction | int:
        return self.success(split) if self.budget.objective == "success" else split.loss[0]

    def bounds(self, *paid: list[int]) -> list[Fraction | int]:
        return sorted(self.value(self.best(steps)) for steps in paid)

    def split(self, t: int, sources: int) -> Split | None:
        """The best use of `sources` that resolve t dimensions; None if the budget allows none."""
        budget, calls = self.budget, sources * self.repeats
        if any(cap is not None and calls > cap for cap in (budget.calls, budget.total)):
            return None
        if budget.objective == "success":
            left = None if budget.total is None else budget.total - calls
            verifications = min(cap for cap in (self.candidates[t] - 1, budget.verifications, left) if cap is not None)
            loss: tuple[int, ...] = (-(verifications + 1) * self._powers[t],)
        else:
            verifications = self._needed[t]
            if budget.verifications is not None and verifications > budget.verifications:
                return None
            losses = {
                "calls": (calls,),
                "verifications": (verifications,),
                "total": (calls + verifications, calls),
            }
            loss = losses[budget.objective]
        return Split(loss, (calls + verifications, calls), t, calls, verifications)


def plan_bank(
    bank: Bank, budget: Budget, method: str | None, driver: Driver, certify: bool, repeats: int = 1
) -> BankPlan:
    """The plan that `method` finds, with `repeats` calls charged for each source."""
    method = "exact" if method is None else choice("method", method, ("exact", *BASELINES, _WHOLE_BASIS))
    require_room(bank)
    try:
        with stoppable(driver):
            return _plan(bank, budget, method, driver, certify, repeats)
    except ReductionStopped:
        return _guess_only(bank, budget, driver)


def require_room(bank: Bank) -> None:
    """Refuse a bank whose row reductions do not fit in memory. They hold about eight copies of its matrix."""
    entries = bank.target.size + bank.sources.size
    memory.require(entries * (8 if bank.field == 2 else 16), "row reducing the bank", "give a smaller bank")


def _plan(bank: Bank, budget: Budget, method: str, driver: Driver, certify: bool, repeats: int) -> BankPlan:
    started = driver.elapsed
    pair, target_rank = Pair.of_bank(bank.target, bank.sources, bank.field)
    # Solving for the policy at the end is a row reduction of at most the size of that one.
    solving = driver.elapsed - started
    if solving > max(0.0, driver.remaining) + _MOST_OVERRUN:
        driver.stopped = driver.stopped or TIME_LIMIT
        raise ReductionStopped
    if solving > _MOST_OVERRUN / 2:
        driver.reserve(solving)
    known = ProfileBounds(pair)
    splitter = BudgetSplitter(budget, bank.field, target_rank, known.top, repeats)
    search = _search_exactly if method == "exact" else partial(_follow_baseline, method)
    split, sources, methods, stopped = search(bank, known, splitter, driver)
    if split.verifications >= _MOST_VERIFICATIONS:
        raise InputError("the best plan makes over 10^4000 verifications; allow more calls, or ask for less success")
    reached = splitter.value(split)
    lower, upper = (reached, reached) if stopped is None else sorted([reached, *splitter.bounds(known.lower)])
    # A fresh context has no `stoppable` block, so a stop cannot discard the plan that the search has found.
    policy = Context().run(linear_policy, bank, sources, split.verifications)
    result = BankPlan(
        status="optimal" if stopped is None else "bounded",
        stopped=stopped,
        policy=policy,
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
        methods=methods,
    )
    if not certify:
        return result
    claim = result.claim("status", "budget", "success", "calls", "verifications", "sources", "lower", "upper")
    return replace(result, certificate=certificate_of("bank_plan", bank.to_json(), claim, known.proof()))


def _guess_only(bank: Bank, budget: Budget, driver: Driver) -> BankPlan:
    """The plan for a stop that came before the first row reduction ended."""
    success = Fraction(1, bank.field ** min(bank.target.shape))  # At least, since the target's rank is at most that.
    lower, upper = (success, Fraction(1)) if budget.objective == "success" else (0, None)
    return BankPlan(
        status="bounded",
        stopped=driver.stopped,
        policy=guessing_policy(bank),
        success=success,
        calls=0,
        verifications=0,
        total=0,
        sources=(),
        resolved=0,
        nuisance_calls=0,
        target_rank=None,
        nuisance=None,
        budget=budget,
        lower=lower,
        upper=upper,
        methods=(),
    )


def _search_exactly(bank: Bank, known: ProfileBounds, splitter: BudgetSplitter, driver: Driver) -> _Found:
    search = ProfileSearch(known)
    search.resume(driver, "the bank")

    def questions(depth: int) -> list[Question]:
        """Test the best plan that the bounds still allow, unless a known plan is as good.

        At `depth` 1 plans are compared by the objective alone, and at 2 also by the ties.
        """
        optimistic = splitter.best(known.lower)
        if optimistic[:depth] == splitter.best(known.upper)[:depth]:
            return []
        t = optimistic.resolved
        return [Question(t, known.lower[t], known.lower[t], t)]

    def progress() -> str:
        bounds = splitter.bounds(known.lower, known.upper)
        return "{} is between {} and {}".format(splitter.budget.objective, *map(readable, bounds))

    finished = search.run(driver, lambda _: questions(1), progress, _WORK_BEFORE_BASELINES)
    if not finished or (search.spent >= _WORK_BEFORE_BASELINES and questions(1)):
        start_from_baselines(bank, known)
        if questions(1):
            with suppress(ReductionStopped):
                search_parts(search, driver, "the bank", False)
        finished = search.run(driver, lambda _: questions(1), progress)
    if finished:
        search.run(driver, lambda _: questions(2), progress, _TIE_BREAKING)
    split = splitter.best(known.upper)
    return split, known.subset(split.resolved), tuple(search.methods), driver.stopped if questions(1) else None


def _follow_baseline(method: str, bank: Bank, known: ProfileBounds, splitter: BudgetSplitter, driver: Driver) -> _Found:
    if method == _WHOLE_BASIS:
        basis = random_basis_order(bank)
        whole = splitter.split(known.top, len(basis))
        if whole is None:
            calls = len(basis) * splitter.repeats
            raise InputError(f"reading a whole basis takes {calls} calls; allow as many, or give another method")
        return whole, tuple(sorted(basis)), (method,), BASELINE
    found = run_baseline(bank, method, lambda: driver.should_stop(lambda: f"searching by {method}"))
    split = splitter.best(found.upper)
    return split, found.subset(split.resolved), (method,), driver.stopped or BASELINE
