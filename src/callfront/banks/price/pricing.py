"""A bank's price, as the lower convex hull of a few schemes, beside the hull that no policy can beat.

A source-first policy that ends with t dimensions resolved has made at least b_t calls, and succeeds as Theorem 9 of
*Verification with Transfer* says. So its curve is the hull of one point for each step of the profile (Corollary 11).
Interleaving lowers only the point of zero error; see `interleaving`.
"""

import math
from bisect import bisect_left
from dataclasses import fields, replace
from fractions import Fraction
from functools import partial
from typing import NamedTuple

import numpy as np

from callfront.banks.bank import Bank, guessing_policy, linear_policy
from callfront.banks.frontier import least_bits
from callfront.banks.price.interleaving import early_schemes, fewest_calls
from callfront.banks.price.schemes import Corner, Scheme, Stage, calling_first, cost_at, lower_hull, success_at
from callfront.banks.profile import Profile, profile_bank
from callfront.core.errors import InputError
from callfront.core.numbers import rational, readable
from callfront.linear.algebra import beyond
from callfront.policies.linear import LinearPolicy
from callfront.policies.policy import Policy
from callfront.policies.staged import Branch, StagedPolicy
from callfront.search.driver import Driver
from callfront.tables.costs import Costs
from callfront.tables.price.results import Price, PricePoint

NOT_MET = "no policy that was tried meets the lower bound"
_ROUNDING = Fraction(1, 10**12)  # The share by which a success typed as a float may pass the highest one.

_Mixture = list[tuple[Fraction, Scheme]]  # Schemes with their chances.


class BankQuestion(NamedTuple):
    verifications: int
    calls: int | None
    success: Fraction | None  # None is the highest reachable.
    curve: bool
    budget: Fraction | None
    order: str
    costs: Costs  # One for every call, and one for every verification.

    @property
    def interleaved(self) -> bool:
        return self.order == "interleaved" and self.verifications > 0

    def allows(self, calls: int) -> bool:
        return self.calls is None or calls <= self.calls

    def corner(self, scheme: Scheme) -> Corner:
        if self.costs.counts_calls:
            return scheme.success, scheme.calls
        call, verification = (rational("cost", cost) for cost in (self.costs.call, self.costs.verification))
        return scheme.success, call * scheme.calls + verification * scheme.verifications


def price_bank(bank: Bank, question: BankQuestion, driver: Driver) -> Price:
    profile = profile_bank(bank, driver, False)
    if profile.target_rank is None:  # Stopped before the first row reduction, so nothing but a guess is known.
        answers, bound = None, [(Fraction(1), Fraction(0))]
        schemes = [calling_first((), bank.field ** min(bank.target.shape), 0)._replace(stages=())]
    else:
        answers = bank.field**profile.target_rank
        left = [answers // bank.field**t for t in range(profile.upper[-1] + 1)]
        schemes, bound = _schemes(bank, profile, left, question, driver), _bound(profile, left, question)
    corners = list(map(question.corner, schemes))
    hull = lower_hull(corners)
    attaining = [schemes[corners.index(corner)] for corner in hull]
    successes, wanted = _successes(hull, question), _successes(bound, question)
    if wanted[-1] > bound[-1][0] * (1 + _ROUNDING):
        raise InputError(
            f"success {readable(wanted[-1])} is out of reach: with these sources and caps the highest is "
            f"{readable(bound[-1][0])}; ask for less or for max, or allow more"
        )
    successes, wanted = [min(s, hull[-1][0]) for s in successes], [min(s, bound[-1][0]) for s in wanted]
    optimal = successes == wanted and all(cost_at(hull, s) == cost_at(bound, s) for s in successes)

    def point(success: Fraction) -> PricePoint:
        mixture = _mixture(hull, attaining, success)
        bits = None if answers is None else least_bits(answers, question.verifications, float(success))
        return PricePoint(
            success=float(success),
            expected_calls=float(sum(chance * scheme.calls for chance, scheme in mixture)),
            expected_verifications=float(sum(chance * scheme.verifications for chance, scheme in mixture)),
            expected_cost=float(cost_at(hull, success)),
            lower=float(cost_at(bound, success)),
            upper=float(cost_at(hull, success)),
            bits=bits,
            information_bound=None if bits is None else bits / math.log2(bank.field),
            _build=partial(_policy, bank, mixture),
        )

    points = list(map(point, successes))
    short = question.success is not None and successes[-1] < wanted[-1] and successes[-1] == hull[-1][0]
    return Price(
        status="optimal" if optimal else "bounded",
        stopped=None if optimal else driver.stopped or NOT_MET,
        policy=points[-1].policy,
        **{item.name: getattr(points[-1], item.name) for item in fields(PricePoint)[:-1]},
        replies=bank.field,
        verifications=question.verifications,
        calls=question.calls,
        budget=None if question.budget is None else float(question.budget),
        least_leaf=None,
        order=question.order,
        designed=False,
        costs=question.costs,
        reachable=float(hull[-1][0]) if hull[-1][0] == bound[-1][0] else None,
        curve=tuple(points) if question.curve else None,
        notes=("no policy with the success asked for was found, so this is the most successful one",) if short else (),
        _problem=bank,
    )


def _successes(hull: list[Corner], question: BankQuestion) -> list[Fraction]:
    """Where on `hull` the question is answered."""
    if question.curve:
        return [success for success, _ in hull]
    if question.budget is not None:
        return [success_at(hull, question.budget)]
    return [hull[-1][0] if question.success is None else max(hull[0][0], question.success)]


def _calling_first(subsets: list[tuple[int, ...]], left: list[int], question: BankQuestion) -> list[Scheme]:
    """The expected verifications are concave in the success that they buy, so only none and all can be corners."""
    caps = (question.verifications, 0) if question.costs.verification else (question.verifications,)
    return [calling_first(subset, size, cap) for subset, size in zip(subsets, left, strict=False) for cap in caps]


def _schemes(bank: Bank, profile: Profile, left: list[int], question: BankQuestion, driver: Driver) -> list[Scheme]:
    subsets = [profile.subsets[calls] for calls in _steps(profile.resolved) if question.allows(calls)]
    schemes = _calling_first(subsets, left, question)
    if question.interleaved:
        early = early_schemes(bank, subsets, left, question.verifications, driver)
        schemes += [scheme for scheme in early if question.allows(len(scheme.stages[-1].sources))]
    return schemes


def _bound(profile: Profile, left: list[int], question: BankQuestion) -> list[Corner]:
    """The hull of the same schemes if the profile's upper bound were attained, and all its sets were nested."""
    steps = list(filter(question.allows, _steps(profile.upper)))
    if question.interleaved:  # This bound counts only the calls.
        question = question._replace(costs=replace(question.costs, verification=0.0))
    ideal = _calling_first([(0,) * calls for calls in steps], left, question)
    corners = list(map(question.corner, ideal))
    if question.interleaved and left[len(steps) - 1] <= question.verifications + 1:
        calls = fewest_calls(steps, left, question.verifications)
        corners.append(question.corner(Scheme(Fraction(1), calls, Fraction(0), ())))
    return lower_hull(corners)


def _steps(resolved: tuple[int, ...]) -> list[int]:
    """The fewest calls for each number of dimensions."""
    return [bisect_left(resolved, t) for t in range(resolved[-1] + 1)]


def _mixture(hull: list[Corner], attaining: list[Scheme], success: Fraction) -> _Mixture:
    above = bisect_left(hull, success, key=lambda corner: corner[0])
    if hull[above][0] == success:
        return [(Fraction(1), attaining[above])]
    low, high = hull[above - 1 : above + 1]
    chance = (success - low[0]) / (high[0] - low[0])
    return [(1 - chance, attaining[above - 1]), (chance, attaining[above])]


def _policy(bank: Bank, mixture: _Mixture) -> Policy:
    branches = tuple(Branch(float(chance), _solved(bank, scheme.stages)) for chance, scheme in mixture)
    return branches[0].stages[0] if len(branches) == len(branches[0].stages) == 1 else StagedPolicy(branches)


def _solved(bank: Bank, stages: tuple[Stage, ...]) -> tuple[LinearPolicy, ...]:
    policies = tuple(linear_policy(bank, *stage) for stage in stages)
    if len(policies) < 2:
        return policies or (guessing_policy(bank),)
    # Candidates vary fastest along the first rows of `free`. With these first, they visit the later cosets in turn.
    first, last = policies
    across = beyond(last.free, first.free, first.field)[0]
    return replace(first, free=np.concatenate((across, last.free))), last
