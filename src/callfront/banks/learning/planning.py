"""Plans from a learned bank. They allow for its noise, and for dimensions that its examples may have missed."""

from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np

from callfront.banks.bank import Bank
from callfront.banks.heuristics.columns import Columns
from callfront.banks.learning.base_sets import reliable_sets
from callfront.banks.learning.evidence import Evidence
from callfront.banks.learning.extra_calls import likelihood_policy
from callfront.banks.learning.learned import Learned
from callfront.banks.learning.noisy_plans import Choice, NoisyPlanner
from callfront.banks.learning.success import Curve
from callfront.banks.planning import BudgetSplitter, plan_bank
from callfront.core.budget import Budget
from callfront.core.errors import InputError, place
from callfront.core.fields import Array
from callfront.linear.bounds import ProfileBounds
from callfront.linear.pair import Pair
from callfront.linear.selection import ProfileSearch, whole_profile
from callfront.policies.likelihood import Channel
from callfront.policies.policy import PolicyResult
from callfront.search.driver import Driver
from callfront.search.threads import matrix_threads

NOISY = "a plan under noise is not proved best"
NEARLY_SURE = 0.99  # Stands for the highest success, which noise puts out of reach of any short plan.
_MANY = 2**20  # Stands for no cap.
_EXACT_WORK = 1e8  # Cycles that the exact search spends on the fitted bank, to suggest base sets and to give a bound.


@dataclass(frozen=True, kw_only=True)
class LearnedPlan(PolicyResult):
    success: float  # Allows for noise, for doubtful rows and for missed dimensions.
    fitted_success: float  # If the examples missed no dimension. `status`, `lower` and `upper` are about this.
    holds_for: str = "the fitted model"
    calls: int  # Every repeat counts.
    verifications: int
    total: int
    sources: tuple[int, ...]  # Indices from 0; the policy holds their names.
    repeats: tuple[int, ...]  # The calls to each of them.
    noise: float
    evidence: Evidence
    budget: Budget
    lower: Any
    upper: Any


def plan_learned(learned: Learned, budget: Budget, method: str | None, driver: Driver, certify: bool) -> LearnedPlan:
    bank, evidence = learned.fitted(), learned.evidence
    exact = learned.learner == "span" and not learned.noise
    if certify and not exact:
        raise InputError("a plan that allows for noise has no certificate; leave that out")
    if learned.learner == "span":
        parts = _by_span(learned, bank, budget, method, driver, certify)
    elif method is None:
        with matrix_threads(driver.threads):
            parts = _by_likelihood(learned, bank, budget, driver)
    else:
        raise InputError("a noisy bank has one planner; leave out the method, or learn with a noise of 0")
    # On an example that needs a dimension which the fit lacks, the plan is taken to do no better than guessing.
    blind = min(1.0, (parts["verifications"] + 1) / (1 << len(bank.target)))
    fitted, total = parts["fitted_success"], parts["calls"] + parts["verifications"]
    if budget.objective == "success":
        parts |= {name: float(parts[name]) for name in ("lower", "upper")}
    success = fitted - (1 - evidence.coverage) * max(0.0, fitted - blind)
    return LearnedPlan(
        success=success, total=total, noise=learned.noise or 0, evidence=evidence, budget=budget, **parts
    )


def _by_span(
    learned: Learned, bank: Bank, budget: Budget, method: str | None, driver: Driver, certify: bool
) -> dict[str, Any]:
    """The fitted bank's own plan, with majority votes if the examples had them and repeats help (Appendix R.3)."""
    repeats = learned.evidence.repeats if learned.channel().flip_rates.any() else 1
    channel = learned.channel(repeats)
    vote_error = float(channel.vote_errors().max(initial=0)) if learned.noise else 0
    kept = learned.evidence.coverage * (1 - vote_error) ** bank.target.shape[1]
    plan = plan_bank(bank, _allowing(budget, kept, learned), method, driver, certify, repeats)
    names = ("status", "stopped", "certificate", "policy", "calls", "verifications", "sources", "lower", "upper")
    parts = plan.claim(*names) | {"repeats": (repeats,) * len(plan.sources), "fitted_success": float(plan.success)}
    if not learned.noise:
        return parts
    sources = np.array(plan.sources, np.int64)
    policy = likelihood_policy(bank, sources, Channel(*(values[sources] for values in channel)))
    parts["policy"] = policy.verifying(plan.verifications)
    success = Curve.of(policy).success(plan.verifications)
    if budget.objective == "success":
        parts["lower"] = min(success, float(plan.success) * (1 - vote_error) ** len(sources))
    return parts | {"fitted_success": success, "status": "bounded", "stopped": driver.stopped or NOISY}


class LikelihoodSearch:
    """The planner for a binary bank under noise, and `known` bounds on the profile of any bank without its noise."""

    def __init__(self, bank: Bank, channel: Channel, reliability: Array, driver: Driver) -> None:
        self._bank, self._channel, self._reliability, self._driver = bank, channel, reliability, driver
        pair, self.rank = Pair.of_bank(bank.target, bank.sources, bank.field)
        self.known = ProfileBounds(pair)
        ProfileSearch(self.known).run(driver, whole_profile, lambda: "searching the bank without noise", _EXACT_WORK)

    def best(self, budget: Budget, wanted: float) -> Choice | None:
        return self._planner.best(budget, wanted)

    def confirmed(self, budget: Budget, wanted: float) -> Choice | None:
        return self._planner.confirmed(budget, wanted)

    def most_successful(self, budget: Budget) -> Choice:
        """The best plan found under the budget's caps, with as many calls as help if it has no cap on them."""
        calls = _MANY if budget.calls is None else budget.calls
        verifications = _MANY if budget.verifications is None else budget.verifications
        choice = self.best(Budget(objective="success", calls=calls, verifications=verifications), 1.0)
        assert choice is not None
        return choice

    @cached_property
    def _planner(self) -> NoisyPlanner:
        def stop() -> bool:
            return self._driver.should_stop(lambda: "choosing further calls")

        hints = map(self.known.subset, range(self.known.top + 1))
        bases = reliable_sets(Columns(self._bank), self._reliability, hints, stop)
        return NoisyPlanner(self._bank, self.rank, bases, self._channel, stop)


def plan_fields(bank: Bank, choice: Choice) -> dict[str, Any]:
    """What every plan by likelihood says about its policy."""
    policy = choice.curve.verifying(choice.verifications)
    indices = {bank.name(index): index for index in range(len(bank.sources))}
    called = sorted(zip(map(indices.__getitem__, policy.sources), policy.channel.repeats.tolist(), strict=True))
    return {
        "policy": policy,
        "calls": choice.calls,
        "verifications": choice.verifications,
        "sources": tuple(index for index, _ in called),
        "repeats": tuple(times for _, times in called),
    }


def _by_likelihood(learned: Learned, bank: Bank, budget: Budget, driver: Driver) -> dict[str, Any]:
    """The best plan found under the fitted noise, as fields of a `LearnedPlan`."""
    channel, asked = learned.channel(), _allowing(budget, learned.evidence.coverage, learned)
    planner = LikelihoodSearch(bank, channel, np.array(learned.reliability), driver)
    known, k = planner.known, planner.rank
    splitter = BudgetSplitter(asked, 2, k, known.top)
    wanted = NEARLY_SURE if asked.success is None else float(asked.success)
    choice = planner.best(asked, wanted)
    if choice is None:
        highest = planner.most_successful(Budget(objective="success", verifications=budget.verifications or 0))
        if asked.success is not None:
            remedy = "ask for less, or allow more"
            if driver.stopped:
                remedy = "allow more time, or ask for less"
            elif not channel.flip_rates.any():
                remedy += "; if asking a source again is a fresh draw, learn with --repeat (repeat=True)"
            raise InputError(
                f"success {float(budget.success or 0):g} is out of reach: with this noise and these verifications the "
                f"best found is {highest.success * learned.evidence.coverage:.6g}; {remedy}"
            )
        wanted = NEARLY_SURE * highest.success
        choice = planner.best(asked, wanted) or highest
    # Noise can only hurt, so the fitted bank's noiseless bound holds.
    if budget.objective == "success":
        bounds = [choice.proved_success, max(choice.success, float(splitter.bounds(known.lower)[0]))]
    else:
        noiseless = BudgetSplitter(replace(asked, success=Fraction(max(0, wanted - 1e-9))), 2, k, known.top)
        bounds = [noiseless.bounds(known.lower)[0], choice.loss[0]]  # type: ignore[list-item]
    claims = {"status": "bounded", "stopped": driver.stopped or NOISY, "fitted_success": choice.success}
    return plan_fields(bank, choice) | claims | {"lower": bounds[0], "upper": bounds[1]}


def _allowing(budget: Budget, kept: float, learned: Learned) -> Budget:
    """The budget that the fitted model must meet, when only the share `kept` of its success can be counted on."""
    if budget.success is None:
        return budget
    if budget.success > kept + 1e-12:
        basis, remedy = f"{learned.evidence.examples} examples", "learn from more examples"
        if learned.evidence.uneven:
            remedy = "allow for noise if labels can be wrong, and else learn from more uniform examples"
        if budget.success <= learned.evidence.coverage:
            basis = (
                f"majorities of {learned.evidence.repeats}" if learned.channel().flip_rates.any() else "single calls"
            )
            remedy = "do not set noise to 0"
        raise InputError(
            f"success {float(budget.success):g} is more than {basis} can promise, "
            f"which is {np.floor(kept * 1e9) / 1e9:.9g}; ask for less or for max, or {remedy}"
        )
    if kept > 1 - 1e-12:
        return budget
    asked = replace(budget, success=min(Fraction(1), budget.success / Fraction(kept)))
    bank = learned.fitted()
    pair, k = Pair.of_bank(bank.target, bank.sources, bank.field)
    with place(f"success {float(budget.success):g} asks more of the fitted model, which may be wrong"):
        BudgetSplitter(asked, 2, k, pair.most_resolved)
    return asked
