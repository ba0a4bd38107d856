"""Audit a linear or staged policy from ranks alone, without listing the bank's latent vectors."""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction
from itertools import accumulate, islice
from typing import NamedTuple

import numpy as np

from callfront.banks.bank import Bank
from callfront.banks.frontier import least_bits, unaided_success
from callfront.banks.price.schemes import untried_by_coset
from callfront.core.errors import InputError, quoted
from callfront.core.fields import Array, field_of
from callfront.core.matrices import refuse_if_large
from callfront.linear.algebra import basis, null_space
from callfront.policies.linear import LinearPolicy
from callfront.policies.staged import Branch, StagedPolicy, branches_of
from callfront.tables.audit.auditing import Audit, Outcome, Slack
from callfront.tables.costs import Costs

MOST_LISTED = 2**16  # Verifications, past which an audit has no row for each.


class Ends(NamedTuple):
    """Runs that make the calls of `stage`, and end after any number of verifications from `first` to `last`."""

    stage: LinearPolicy
    first: int
    last: int
    each: Fraction  # The chance of each of those numbers.
    succeeds: bool

    @property
    def chance(self) -> Fraction:
        return self.each * (self.last - self.first + 1)


class _Fit(NamedTuple):
    """How a stage fares on a bank. Its first candidate is off by an error that is uniform on an affine space."""

    rank: int  # Of its sources.
    errors: int  # The size of that space.
    checks: Array  # The space is the vectors whose products with these rows are `syndrome`.
    syndrome: Array
    exact: bool  # Whether its candidates are just the answers that the replies leave possible.


def audit_bank(
    bank: Bank, policy: LinearPolicy | StagedPolicy, costs: Costs, cap: int | None, slack: bool
) -> Audit | None:
    """The audit; None for a staged policy that was made for another bank."""
    ends: list[Ends] = []
    information = 0.0
    for chance, stages in branches_of(policy):
        fits = [_fit(bank, stage) for stage in stages]
        if all(fit.exact for fit in fits) and _visits_cosets_in_turn(stages):
            own = _planned_ends(stages, fits)
        elif isinstance(policy, LinearPolicy):
            own = _listed_ends(policy, fits[0])
        else:
            return None
        ends += [end._replace(each=end.each * Fraction(chance)) for end in own if end.chance and chance]
        information += chance * _information(stages, fits)

    total = sum(end.chance for end in ends)  # The chances of a coin toss are floats, which may miss 1 by rounding.
    ends = [end._replace(each=end.each / total) for end in ends]
    most = max(end.last for end in ends)
    law = _law(ends) if most <= MOST_LISTED else ()
    success = _success_within(ends, most)
    gains = np.bincount([one.verifications for one in law], [one.success for one in law]).tolist() if law else []
    verifications = _as_float(sum(end.chance * (end.first + end.last) / 2 for end in ends))
    paid = sum(float(end.chance) * _cost_of_calls(end.stage, costs) for end in ends)
    return Audit(
        success=success,
        interval=None,
        information=information,
        information_upper=information,
        expected_calls=float(sum(end.chance * len(end.stage.sources) for end in ends)),
        expected_verifications=verifications,
        expected_cost=paid + costs.verification * verifications,
        calls=max(len(end.stage.sources) for end in ends),
        verifications=most,
        total=max(len(end.stage.sources) + end.last for end in ends),
        fallbacks=0.0,
        law=law,
        success_within=(*(min(success, part) for part in accumulate(gains[:-1])), success) if law else (),
        slack=_slack(bank, ends, most if cap is None else cap, information) if slack else None,
        notes=() if law else (f"past {MOST_LISTED:,} verifications there is no row for each number of them",),
    )


def calls_first(policy: LinearPolicy | StagedPolicy) -> LinearPolicy | StagedPolicy:
    """The policy that makes each branch's calls at once, and keeps all of its verifications for afterwards."""
    if isinstance(policy, LinearPolicy):
        return policy
    branches = []
    for chance, stages in policy.branches:
        last = stages[-1]
        useful = min(sum(stage.verifications for stage in stages), last.field.size ** len(last.free) - 1)
        branches.append(Branch(chance, (replace(last, verifications=useful),)))
    return StagedPolicy(tuple(branches)) if len(branches) > 1 else branches[0].stages[0]


def _fit(bank: Bank, stage: LinearPolicy) -> _Fit:
    field, k = field_of(bank.field), len(bank.target)
    if stage.field.size != field.size or stage.gains.shape[1] != k:
        raise InputError(
            f"the plan answers with {stage.gains.shape[1]} entries of GF({stage.field.size}), but the bank's target "
            f"has {k} of GF({field.size}); give its own bank"
        )
    places = {bank.name(index): index for index in range(len(bank.sources))}
    for step, name in enumerate(stage.sources):
        if name not in places:
            raise InputError(f"step {step}: the plan calls the unknown source {quoted(name)}; give its own bank")
    called = [places[name] for name in stage.sources]
    # What the policy reads is a sum of these rows, one for each latent coordinate, and of the constant last one.
    constant = field.add(bank.offsets[called], field.negative(stage.offsets))
    replies = np.vstack((bank.sources[called].T, constant)).astype(field.dtype)
    if field.product(replies, stage.checks.T).any():
        raise InputError("the bank can give replies that the plan refuses as contradictory; give its own bank")
    targets = np.vstack((bank.target.T, np.zeros(k, field.dtype)))
    errors = field.add(targets, field.negative(field.product(replies, stage.gains))).astype(field.dtype)
    checks = null_space(errors[:-1], field)
    syndrome, dimension = field.product(errors[-1:], checks.T)[0], k - len(checks)
    size = field.size**dimension
    spans = len(stage.free) == dimension == len(basis(stage.free, field))
    inside = not syndrome.any() and not field.product(stage.free, checks.T).any()
    rank = len(basis(replies[:-1], field))
    return _Fit(rank, size, checks, syndrome, spans and inside and stage.verifications < size)


def _visits_cosets_in_turn(stages: tuple[LinearPolicy, ...]) -> bool:
    first, last = stages[0].free, stages[-1].free
    return np.array_equal(first[len(first) - len(last) :], last)


def _planned_ends(stages: tuple[LinearPolicy, ...], fits: list[_Fit]) -> Iterator[Ends]:
    before, after, last = fits[0].errors, fits[-1].errors, stages[-1]
    early = stages[0].verifications if len(stages) > 1 else 0
    yield Ends(stages[0], 1, early, Fraction(1, before), True)
    for count, left in untried_by_coset(before, after, early):
        late, each = min(last.verifications, left - 1), Fraction(count, before)
        yield Ends(last, early + 1, early + late, each, True)
        yield Ends(last, early + late, early + late, each, True)
        yield Ends(last, early + late, early + late, each * (left - late - 1), False)


def _listed_ends(policy: LinearPolicy, fit: _Fit) -> Iterator[Ends]:
    """For a plan made for another bank: try each of its candidates' differences from the first as the error."""
    size = min(policy.verifications + 1, policy.field.size ** len(policy.free))
    if size > MOST_LISTED:
        raise InputError(
            f"the plan was made for another bank, and there it may try {MOST_LISTED:,} answers; give its own bank"
        )
    refuse_if_large("the plan's list", size, policy.gains.shape[1])
    shifts = np.array(list(islice(policy.candidates(policy.offsets.tolist()), size)), policy.field.dtype)
    possible = (policy.field.product(shifts, fit.checks.T) == fit.syndrome).all(axis=1)
    firsts = np.unique(shifts, axis=0, return_index=True)[1]
    hits, most = firsts[possible[firsts]].tolist(), min(policy.verifications, size)
    for place in hits:
        yield Ends(policy, min(place + 1, most), min(place + 1, most), Fraction(1, fit.errors), True)
    yield Ends(policy, most, most, 1 - Fraction(len(hits), fit.errors), False)


def _information(stages: tuple[LinearPolicy, ...], fits: list[_Fit]) -> float:
    """Equation (3) of *Verification with Transfer*. A reply is a function of the world, so it counts by its entropy."""
    first, last, symbol = fits[0], fits[-1], math.log2(stages[0].field.size)
    if len(stages) == 1:
        return first.rank * symbol
    # The later replies pick a coset, by its share of the untried candidates, and are otherwise uniform.
    untried = first.errors - stages[0].verifications
    cosets = untried_by_coset(first.errors, last.errors, stages[0].verifications)
    entropy = sum(count * left / untried * (math.log2(untried) - math.log2(left)) for count, left in cosets)
    nuisance = (last.rank - first.rank) * symbol - math.log2(first.errors // last.errors)
    return first.rank * symbol + untried / first.errors * (entropy + nuisance)


def _law(ends: list[Ends]) -> tuple[Outcome, ...]:
    masses: dict[tuple[int, int], list[float]] = defaultdict(lambda: [0.0, 0.0])
    for end in ends:
        each, calls = float(end.each), len(end.stage.sources)
        for count in range(end.first, end.last + 1):
            mass = masses[calls, count]
            mass[0] += each
            mass[1] += each if end.succeeds else 0
    return tuple(
        Outcome(calls=calls, verifications=count, probability=probability, success=success)
        for (calls, count), (probability, success) in sorted(masses.items())
    )


def _success_within(ends: list[Ends], cap: int) -> float:
    return float(sum(end.each * max(0, min(end.last, cap) - end.first + 1) for end in ends if end.succeeds))


def _cost_of_calls(stage: LinearPolicy, costs: Costs) -> float:
    fees = 0
    for source in stage.sources:
        fees |= costs.fees_of(source)
    return sum(map(costs.each, stage.sources)) + costs.amount(fees)


def _slack(bank: Bank, ends: list[Ends], cap: int, information: float) -> Slack:
    """Under the uniform prior, Lemma 3's bound is the frontier itself."""
    answers = bank.field ** len(basis(bank.target, field_of(bank.field)))
    success = _success_within(ends, cap)
    bound = least_bits(answers, cap, success)
    return Slack(
        verifications=cap,
        success=success,
        frontier=information - bound,
        frontier_bound=bound,
        lemma=information - bound,
        lemma_bound=bound,
        unaided=unaided_success(answers, cap),
        divergence=0.0,
    )


def _as_float(count: Fraction | int) -> float:
    if count >= 10**300:
        raise InputError("the plan expects over 10^300 verifications, which no audit can report; allow more calls")
    return float(count)
