"""Mutate true certificates. The checker must give a verdict, and brute force must confirm each `valid`."""

import json

import pytest

import callfront as cf
from callfront.certify.checker import KINDS
from tests.fuzz import truth_cascades, truth_linear, truth_portfolios, truth_schedules, truth_tasks, truth_teachers
from tests.fuzz.corpus import certificates
from tests.fuzz.mutation import JUNK, REMOVE, changed, mutated, paths, rounds

JUDGES = {
    judge.__name__: judge
    for judge in (
        *(truth_linear.bank_profile, truth_linear.bank_plan, truth_linear.code_weights, truth_linear.code_distance),
        *(truth_tasks.frontier, truth_tasks.task_plan, truth_tasks.task_price),
        *(truth_cascades.cascade_plan, truth_cascades.cascade_price),
        *(truth_schedules.schedule, truth_schedules.policy_bound, truth_teachers.teacher),
        truth_portfolios.portfolio,
    )
}


def of_kind(kind, fresh=True):
    return [certificate for certificate in certificates(fresh) if certificate["kind"] == kind]


def is_small(certificate):
    """Whether brute force ends soon. Junk can turn a cap or a field into any number."""
    problem, claim = certificate["problem"], certificate["claim"]
    noisy = "noisy" in problem.get("kinds", {}).values() or problem.get("false_accept") or problem.get("false_reject")
    caps = [claim.get("budget", claim)[name] or 0 for name in ("calls", "verifications")] if noisy else []
    return max([*caps, claim.get("rounds", 0), problem.get("field", 0), problem.get("length", 0) // 2]) <= 7


def confirmed(certificate):
    """Whether the checker calls it valid, and brute force was run and agrees."""
    try:
        if valid := cf.check(certificate, time_limit=2).valid and is_small(certificate):
            JUDGES[certificate["kind"]](certificate["problem"], certificate["claim"], certificate["proof"])
    except Exception as error:
        error.add_note(json.dumps(certificate))
        raise
    return valid


def test_every_kind_has_a_judge():
    assert JUDGES.keys() == set(KINDS)


@pytest.mark.parametrize("kind", JUDGES)
def test_true_certificates_satisfy_the_checker_and_brute_force(kind):
    assert of_kind(kind) and all(map(confirmed, of_kind(kind)))


@pytest.mark.parametrize("kind", JUDGES)
def test_brute_force_sees_false_claims(kind):
    true = of_kind(kind, fresh=False)
    one, other = true[0], true[len(true) // 2]  # One question, about two problems.
    with pytest.raises(AssertionError):
        JUDGES[kind](other["problem"], one["claim"], one["proof"])


@pytest.mark.parametrize("kind", JUDGES)
def test_a_mutant_is_valid_only_if_it_is_true(kind):
    true = of_kind(kind)
    verdicts = {confirmed(mutated(draws.choice(true), draws, true)) for draws in rounds(kind, 300)}
    assert verdicts == {True, False}


@pytest.mark.parametrize("kind", JUDGES)
def test_junk_at_any_place_gets_a_verdict(kind):
    places = {path: one for one in of_kind(kind) for path in paths(one, items=1)}
    for draws in rounds(kind, 1):
        for path, certificate in places.items():
            for junk in draws.sample([*JUNK, REMOVE], 6):
                confirmed(changed(certificate, {path: junk}))
