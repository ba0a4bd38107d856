"""The checker confirms real cascades, and each of its rules refuses a tampered one."""

import random

import pytest

import callfront as cf
from tests.cascades.luck import random_log
from tests.fuzz.mutation import REMOVE, changed, stored

LOG = {
    "passes": {"small": [3, 2, 2, 0, 1, 0], "large": [3, 3, 2, 2, 3, 1]},
    "trials": 3,
    "cost": {"small": 1, "large": [8, 9, 8, 7, 9, 8]},
    "sources": {"hard": [0, 0, 0, 1, 1, 1], "length": [0.5, 2.5, 1.5, 1.5, 0.5, 2.5]},
}
TASK = cf.Task(**LOG)


@pytest.mark.parametrize("seed", range(40))
def test_real_certificates_are_valid(seed):
    coins = random.Random(seed)
    task = cf.Task(**random_log(seed, counts=seed % 4 > 0, costs=seed % 4 < 3))
    caps = {"calls": coins.randint(0, 2), "verifications": coins.randint(0, 3)}
    common = {"least_leaf": coins.choice([None, 2]), "certificate": True}
    costs = (
        {"call": coins.randint(0, 1), "verification": coins.randint(0, 1)} | {"response": 2, "a": 1}
        if seed % 5 == 0
        else None
    )
    curve = cf.price(task, **caps, **common, costs=costs)
    results = [
        curve,
        cf.price(task, **caps, **common, costs=costs, success=curve.success * 0.9),
        cf.price(task, **caps, **common, costs=costs, budget=curve.curve[0].expected_cost),
        cf.price(task, **caps, **common, costs=costs, budget=(curve.curve[0].expected_cost + curve.expected_cost) / 2),
        cf.price(task, **common, verifications=1, order="source-first", budget=100),
        cf.plan(task, **caps, **common),
        cf.plan(task, verifications=1, **common),
        cf.plan(task, success="max", **common),
        cf.plan(task, calls=1, success=curve.success * 0.9, **common),
    ]
    for result in results:
        verdict = cf.check(stored(result.certificate), task)
        assert (result.status, verdict.verdict) == ("optimal", "valid"), verdict.reason


def cheaper(cost):
    return cost - 0.01


@pytest.mark.parametrize(
    ("asked", "changes", "rule"),
    [
        ({}, {"claim.status": "best"}, "status"),
        ({}, {"claim.held_out": 1}, "unknown key"),
        ({}, {"problem.false_accept": 0.1}, "has noise"),
        ({}, {"problem.passes.0.0": 4}, "more passes"),
        ({}, {"problem.passes.0.0": 2}, "is not the one claimed"),
        ({}, {"problem.trials": 0}, "no trials"),
        ({}, {"problem.trials": REMOVE}, "both passes and trials"),
        ({}, {"problem.cost.small": -1}, "a cost is -1"),
        ({}, {"problem.cost.small": 0.5}, "expected_cost is not"),
        ({}, {"problem.cost.small": REMOVE}, "does not name each"),
        ({}, {"problem.cost.large": [8]}, "has 1 entries"),
        ({}, {"problem.cost": []}, "not an object"),
        ({}, {"problem.responses": [1, "1"]}, "spelt alike"),
        ({}, {"claim.response_costs": {"huge": 1}}, "does not fit"),
        ({}, {"claim.response_costs": {"small": 2}}, "expected_cost is not"),
        ({}, {"claim.costs.sources": {"lost": 1}}, "source that the task lacks"),
        ({}, {"claim.verifications": 1}, "breaks a cap"),
        ({}, {"claim.calls": 0}, "breaks a cap"),
        ({}, {"claim.verifications": 3}, "no slope proves the lower"),
        ({}, {"claim.least_leaf": 4}, "too few rows"),
        ({}, {"claim.curve.0.expected_calls": 1}, "expected_calls is not"),
        ({}, {"claim.curve.0.expected_verifications": 1}, "expected_verifications is not"),
        ({}, {"claim.curve.1.lower": cheaper}, "bounds cross, or differ"),
        ({}, {"claim.lower": cheaper}, "does not end its curve"),
        ({}, {"claim.reachable": 0.9}, "does not end at the highest"),
        ({}, {"claim.curve.1": REMOVE, "proof.points.1": REMOVE}, "below the curve"),
        ({}, {"claim.curve.0": REMOVE, "proof.points.0": REMOVE}, "below the curve"),
        ({}, {"claim.curve": lambda all: [all[0], *all], "proof.points": lambda all: [all[0], *all]}, "do not rise"),
        ({"success": 0.8}, {"claim.reachable": 0.9}, "reachable is wrong"),
        ({"success": 0.8}, {"proof.points.0.slopes": [0]}, "no slope proves the lower"),
        ({"budget": 5}, {"claim.budget": 4.9}, "more than the budget"),
        ({"budget": 5}, {"claim.budget": 5.1}, "buys no more"),
    ],
)
def test_a_tampered_price_is_invalid(asked, changes, rule):
    certificate = stored(cf.price(TASK, calls=1, verifications=2, certificate=True, **asked).certificate)
    verdict = cf.check(changed(certificate, changes))
    assert verdict.verdict == "invalid"
    assert rule in verdict.reason


def verify(name, rejected, accepted=1):
    return {"verify": name, "accepted": accepted, "rejected": rejected}


SMALL, LARGE = {"output": "small"}, {"output": "large"}
HARD = {"call": "hard", "branches": [[0, 1]], "otherwise": 1}


@pytest.mark.parametrize(
    ("nodes", "rule"),
    [
        ([verify("small", 2), SMALL, verify("small", 3), verify("small", 1)], "more often than it was tried"),
        ([verify("small", 1), LARGE], "accepted draw is not the output"),
        ([verify("small", 2), SMALL, {"toss": [[1, 1]]}], "after the first step"),
        ([verify("small", 2), SMALL, HARD], "calls after it verifies"),
        ([HARD | {"call": "length", "threshold": 9, "branches": [["low", 1]]}, SMALL], "no candidate"),
    ],
)
def test_a_policy_outside_the_rules_is_invalid(nodes, rule):
    price = cf.price(TASK, calls=1, verifications=3, success=0.8, order="source-first", certificate=True)
    sources = [
        {"name": "hard", "kind": "categorical", "replies": [0, 1]},
        {"name": "length", "kind": "numeric", "replies": []},
    ]
    changes = {"proof.points.0.policy.nodes": nodes, "proof.points.0.policy.sources": sources}
    assert rule in cf.check(changed(stored(price.certificate), changes)).reason


@pytest.mark.parametrize(
    ("asked", "changes", "rule"),
    [
        ({"calls": 1, "verifications": 1}, {"claim.status": "best"}, "status"),
        ({"calls": 1, "verifications": 1}, {"claim.success": 0.99}, "success is not"),
        ({"calls": 1, "verifications": 1}, {"claim.expected_cost": cheaper}, "cost is not"),
        ({"calls": 1, "verifications": 1}, {"claim.expected_cost": None}, "goes with"),
        ({"calls": 1, "verifications": 1}, {"claim.verifications": 0}, "counts are not"),
        ({"calls": 1, "verifications": 1}, {"claim.upper": 1}, "bounds differ"),
        ({"calls": 1, "verifications": 1}, {"claim.budget.verifications": 0}, "breaks its cap"),
        ({"calls": 1, "verifications": 1}, {"claim.budget.verifications": 2}, "higher success"),
        ({"success": 0.9}, {"claim.budget.success": "1/2", "claim.budget.success_float": 0.5}, "cheaper plan"),
        ({"success": 0.9}, {"claim.budget.calls": 1}, "does not fit"),
    ],
)
def test_a_tampered_plan_is_invalid(asked, changes, rule):
    verdict = cf.check(changed(stored(cf.plan(TASK, certificate=True, **asked).certificate), changes))
    assert verdict.verdict == "invalid"
    assert rule in verdict.reason


def test_a_plan_may_use_only_the_candidate_thresholds():
    task = cf.Task(passes=[[2, 0], [0, 2]], trials=2, sources={"length": [0.5, 1.5]})
    certificate = changed(
        stored(cf.plan(task, calls=1, certificate=True).certificate), {"claim.thresholds.0.candidates": []}
    )
    assert "no candidate" in cf.check(certificate).reason


@pytest.mark.parametrize("verb", ["plan", "price", "frontier"])
def test_an_older_kind_never_passes_over_costs(verb):
    task = cf.Task(accept={"a": [1, 0], "b": [0, 1]}, group=["x", "y"])
    asked = {"calls": 0} if verb == "plan" else {"success": 0.5}
    certificate = stored(getattr(cf, verb)(task, certificate=True, **asked).certificate)
    assert cf.check(certificate, task).valid
    assert cf.check(changed(certificate, {"problem.cost": {"a": 1, "b": 2}})).verdict == "invalid"


def test_a_search_too_large_to_repeat_is_partial(monkeypatch):
    monkeypatch.setattr("callfront.certify.cascade_optimum._MOST_STEPS", 3)
    for result in (cf.price(TASK, verifications=2, certificate=True), cf.plan(TASK, total=1, certificate=True)):
        assert cf.check(stored(result.certificate)).verdict == "partial"
