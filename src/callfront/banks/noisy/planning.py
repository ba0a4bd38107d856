"""Plan for a bank whose sources or verifier err: by likelihood at any size, and exactly where its table is small."""

import math
from dataclasses import dataclass, replace
from fractions import Fraction
from itertools import count
from typing import TYPE_CHECKING

import numpy as np

from callfront.banks.bank import Bank
from callfront.banks.frontier import highest_success, least_bits
from callfront.banks.learning.noisy_plans import Choice
from callfront.banks.learning.planning import NEARLY_SURE, NOISY, LikelihoodSearch, plan_fields
from callfront.banks.noisy.table import TableSearch
from callfront.banks.planning import BudgetSplitter, require_room
from callfront.core.arguments import choice
from callfront.core.budget import Budget
from callfront.core.errors import InputError
from callfront.core.information import binary_entropy
from callfront.linear.pair import Pair
from callfront.policies.likelihood import Channel
from callfront.policies.policy import PolicyResult
from callfront.search.driver import Driver
from callfront.search.threads import matrix_threads

if TYPE_CHECKING:
    from callfront.tables.noisy.planning import NoisyPlan
    from callfront.tables.results import TaskPlan

NO_HIGHEST = "under noise a longer plan may succeed more often"
_TOLERANCE = 1e-9


@dataclass(frozen=True, kw_only=True)
class NoisyBankPlan(PolicyResult):
    success: float  # The chance that the output is the true target.
    estimated: bool  # Whether `success` comes from a sample of error patterns, and not from a sum over them all.
    calls: int  # The most in any run, like the next two. Every repeat counts.
    verifications: int
    total: int
    sources: tuple[int, ...]  # Those that it may call, as indices from 0; the policy holds their names.
    repeats: tuple[int, ...] | None  # The calls to each of them; None where they depend on the replies.
    budget: Budget  # Where no success was asked for, this has the one that was aimed at.
    order: str
    method: str  # "exact" for a tree from the search of the table, else "likelihood".
    lower: float  # Bounds on the budget's objective, over all policies: a success or a count.
    upper: float


def plan_noisy_bank(
    bank: Bank, order: str, budget: Budget, method: str | None, driver: Driver, certify: bool
) -> NoisyBankPlan:
    if certify:
        raise InputError("a plan that allows for noise has no certificate; leave that out")
    method = None if method is None else choice("for a bank with noise, method", method, ("exact", "likelihood"))
    require_room(bank)
    with matrix_threads(driver.threads):
        planner = _Planner(bank, order, method, driver)
        if budget.objective == "success":
            return planner.highest_success(budget)
        if budget.success is not None:
            return planner.least_count(budget)
        result = planner.least_count(replace(budget, success=planner.nearly_highest(budget)))
    if result.status == "optimal" and result.success < 1 - _TOLERANCE:
        return replace(result, status="bounded", stopped=NO_HIGHEST)
    return result


class _Planner:
    def __init__(self, bank: Bank, order: str, method: str | None, driver: Driver) -> None:
        self._bank, self._order, self._method, self._driver = bank, order, method, driver
        fresh = bank.noise if bank.repeat else np.zeros(len(bank.noise))
        channel = Channel(np.ones(len(fresh), np.int64), fresh, 2 * (bank.noise - fresh))
        self._search = LikelihoodSearch(bank, channel, 1 - bank.noise, driver)
        self._by_likelihood = bank.field == 2 and method != "exact"
        self._answers = bank.field**self._search.rank
        # The plan that `nearly_highest` found. A stop may keep the search from finding it again.
        self._first_found: Choice | None = None
        self._table = TableSearch(bank, self._answers, order, driver, method == "exact")
        # The capacity of the best source: no call tells more than so many bits.
        least = float(bank.noise.min(initial=1 - 1 / bank.field))
        self._capacity = max(0.0, math.log2(bank.field) - binary_entropy(least) - least * math.log2(bank.field - 1))

    def highest_success(self, budget: Budget) -> NoisyBankPlan:
        caps = budget.calls, budget.verifications
        calls, verifications = (min(cap for cap in (own, budget.total) if cap is not None) for own in caps)
        informed = highest_success(self._answers, verifications, min(calls, 2**62) * self._capacity)
        upper = min(informed, float(self._noiseless(budget)))
        plans = []
        if self._by_likelihood and (found := self._search.confirmed(budget, 1.0)):
            estimated = found.curve.policy.repeats_a_label
            plans.append(self._plan(budget, found, found.proved_success if estimated else found.success, upper))
            if plans[0].status == "optimal":
                return plans[0]
        if exact := self._exactly(budget):
            upper = min(upper, exact.upper)
            plans = [replace(plan, upper=max(upper, plan.lower)) for plan in plans if exact.status != "optimal"]
            plans.append(self._tree(budget, exact, exact.success, upper))
        if not plans:
            raise self._only_binary()
        return max(plans, key=lambda plan: plan.success)

    def least_count(self, budget: Budget) -> NoisyBankPlan:
        assert budget.success is not None
        wanted = float(budget.success)
        lower = int(self._noiseless(budget))
        if budget.objective == "calls" and self._capacity:
            bits = least_bits(self._answers, budget.verifications or 0, wanted)
            lower = max(lower, math.ceil(bits / self._capacity - _TOLERANCE))
        if budget.success == 1 and not self._may_be_sure(budget):
            raise InputError("success 1 is out of reach: with this noise every plan errs sometimes; ask for less")
        found = self._search.confirmed(budget, wanted) if self._by_likelihood else None
        if found is None and self._by_likelihood and self._driver.stopped:
            found = self._any_that_reaches(budget, wanted)
        upper = math.inf if found is None else found.loss[0]
        if found is not None and not found.curve.policy.repeats_a_label:
            upper -= 1  # Its success is exact, so only a cheaper plan is of interest.
        for lower in count(lower):  # noqa: B020
            caps = replace(budget, objective="success", success=None, **{budget.objective: lower})
            if lower > upper or not (exact := self._exactly(caps)):
                break
            if exact.success >= wanted - 1e-12:
                return self._tree(budget, exact, lower, lower)
            if exact.status != "optimal" or (budget.objective == "calls" and self._all_called(lower)):
                break
        if found is None:
            raise self._out_of_reach(budget)
        return self._plan(budget, found, min(lower, found.loss[0]), found.loss[0])

    def nearly_highest(self, budget: Budget) -> Fraction:
        """What stands for the highest success, which noise puts out of reach of any short plan."""
        if self._bank.field == 2:
            sure = self._may_be_sure(budget) and budget.objective != "total"
            for wanted in (1.0, NEARLY_SURE) if sure else (NEARLY_SURE,):
                if found := self._search.best(budget, wanted):
                    self._first_found = found
                    return Fraction(str(wanted))
            self._first_found = self._search.most_successful(budget)
            return Fraction(NEARLY_SURE * self._first_found.success)
        known = self._search.known
        most = BudgetSplitter(budget, self._bank.field, self._search.rank, known.top)
        return Fraction(str(NEARLY_SURE)) * most.success(most.best(known.upper))

    def _any_that_reaches(self, budget: Budget, wanted: float) -> Choice | None:
        """After a stop, a plan with the success wanted, however much it spends."""
        found = self._first_found or self._search.most_successful(budget)
        counts = {"calls": found.calls, "verifications": found.verifications}
        spent = counts.get(budget.objective, sum(counts.values()))
        return found._replace(loss=(spent,)) if found.success >= wanted - 1e-12 else None

    def _may_be_sure(self, budget: Budget) -> bool:
        """Whether a plan could never err. Only the sources without noise, and one kind of verdict, rule answers out."""
        bank = self._bank
        sure = Pair.of_bank(bank.target, bank.sources[bank.noise == 0], bank.field)[0]
        left = self._answers // bank.field**sure.most_resolved
        if left == 1 or not bank.noisy_verifier:
            return budget.verifications is None or left <= budget.verifications + 1
        return {bank.false_accept, bank.false_reject} <= {0.0, 1.0}

    def _all_called(self, calls: int) -> bool:
        return calls >= len(self._bank.sources) and not (self._bank.repeat and self._bank.noise.any())

    def _noiseless(self, budget: Budget) -> Fraction | int:
        """Noise can only hurt, so the bound for the same bank without it holds."""
        known = self._search.known
        return BudgetSplitter(budget, self._bank.field, self._search.rank, known.top).bounds(known.lower)[0]

    def _exactly(self, caps: Budget) -> "TaskPlan | NoisyPlan | None":
        if self._method == "likelihood" or (self._by_likelihood and self._driver.should_stop()):
            return None
        return self._table.best(caps)

    def _plan(self, budget: Budget, found: Choice, lower: float, upper: float) -> NoisyBankPlan:
        parts = plan_fields(self._bank, found)
        estimated = parts["policy"].repeats_a_label
        proved = upper - lower <= _TOLERANCE * upper and (budget.objective == "success" or not estimated)
        return NoisyBankPlan(
            status="optimal" if proved else "bounded",
            stopped=None if proved else self._driver.stopped or NOISY,
            success=min(found.success, upper) if budget.objective == "success" else found.success,
            estimated=estimated,
            total=found.calls + found.verifications,
            budget=budget,
            order=self._order,
            method="likelihood",
            lower=min(lower, upper),
            upper=min(lower, upper) if proved else upper,
            _problem=self._bank,
            **parts,
        )

    def _tree(self, budget: Budget, exact: "TaskPlan | NoisyPlan", lower: float, upper: float) -> NoisyBankPlan:
        bank, proved = self._bank, upper - lower <= _TOLERANCE * upper
        return NoisyBankPlan(
            status="optimal" if proved else "bounded",
            stopped=None if proved else exact.stopped,
            policy=self._table.table.for_user(exact.policy),
            estimated=False,
            sources=tuple(index for index in range(len(bank.sources)) if bank.name(index) in exact.policy.sources),
            repeats=None,
            budget=budget,
            order=self._order,
            method="exact",
            lower=lower,
            upper=lower if proved else upper,
            _problem=bank,
            **exact.claim("success", "calls", "verifications", "total"),
        )

    def _out_of_reach(self, budget: Budget) -> InputError:
        if self._bank.field != 2 and not self._driver.stopped and self._method != "exact":
            return self._only_binary()
        best = f": the best found is {self._search.most_successful(budget).success:.6g}" if self._by_likelihood else ""
        remedy = "allow more time, or ask for less" if self._driver.stopped else "ask for less, or allow more"
        return InputError(
            f"no plan with success {float(budget.success or 0):g} was found under this noise{best}; {remedy}"
        )

    def _only_binary(self) -> InputError:
        return InputError(
            f"a noisy bank over GF({self._bank.field}) is planned only by the exact search, which found no plan within "
            "its usual work; give lower caps or a lower success, or the method exact to search for longer"
        )
