"""Each rule of the checker refuses a certificate that breaks it."""

import pytest

import callfront as cf
from callfront.certify import task_optimum
from tests.fuzz.mutation import changed, paths, stored

TASK = {"sources": {"a": [0, 0, 1, 1], "b": [0, 1, 0, 0], "x": [0.5, 0.5, 0.5, 1.5]}}


def certificate(task=TASK, **budget):
    return stored(cf.plan(cf.Task(**task), certificate=True, **budget).certificate)


@pytest.mark.parametrize(
    ("budget", "changes", "words"),
    [
        ({"calls": 2}, {"claim.success": 0.9}, "not the one claimed"),
        ({"calls": 2}, {"claim.calls": 1}, "not the number claimed"),
        ({"calls": 2}, {"claim.budget.calls": 1}, "breaks its cap"),
        ({"calls": 2}, {"claim.status": "best"}, "neither optimal"),
        ({"calls": 2}, {"claim.greedy": 1}, "unknown key"),
        ({"calls": 2}, {"claim.upper": 0.5}, "bounds differ"),
        ({"calls": 2}, {"claim.upper": 0.5, "claim.lower": 0.5}, "lower bound is not"),
        ({"calls": 2}, {"claim.budget.objective": "calls"}, "does not fit"),
        ({"calls": 2}, {"claim.budget.objective": "fame"}, "objective is unknown"),
        ({"calls": 2}, {"claim.budget.success": "1/2"}, "out of place"),
        ({"calls": 2}, {"claim.budget.success_float": 0.5}, "success_float"),
        ({"calls": 2}, {"claim.thresholds.0.candidates": [1.25]}, "no candidate"),
        ({"calls": 2}, {"claim.thresholds.0.possible": 0}, "possible thresholds"),
        ({"calls": 2}, {"claim.thresholds.0.source": "a"}, "wrong source"),
        ({"calls": 2}, {"claim.thresholds": []}, "no entry"),
        ({"calls": 2}, {"problem.false_accept": 0.1}, "lacks 'order'"),
        ({"calls": 2}, {"proof.policy.nodes.0.otherwise": 0}, "cycle"),
        ({"calls": 2}, {"proof.policy.nodes.0.otherwise": 99}, "leads to"),
        ({"calls": 2}, {"proof.policy.nodes.0.call": "z"}, "does not list"),
        ({"calls": 2}, {"proof.policy.nodes.0.branches.0.0": 1}, "repeated or unknown"),
        ({"calls": 2}, {"proof.policy.nodes.1.output": 9}, "task lacks"),
        ({"calls": 2}, {"proof.policy.nodes": []}, "no nodes"),
        ({"calls": 2}, {"proof.policy.kind": "linear"}, "not a tree"),
        ({"calls": 2}, {"proof.policy.sources.0.kind": "noisy"}, "of that kind"),
        ({"calls": 2}, {"proof.policy.sources.0.replies": [0]}, "lacks some"),
        ({"calls": 1}, {"claim.budget.calls": 2}, "higher success"),
        ({"calls": 1}, {"claim.budget.calls": 2, "claim.status": "bounded", "claim.upper": 0.9}, "higher success"),
        ({"success": 1}, {"claim.budget.success": "1/2", "claim.budget.success_float": 0.5}, "cheaper plan"),
        ({"success": 0.5}, {"claim.budget.success": "1/1", "claim.budget.success_float": 1.0}, "does not reach"),
        ({"verifications": 0}, {"claim.lower": 1, "claim.upper": 1}, "over the upper bound"),
        ({"verifications": 0}, {"claim.lower": 3, "claim.status": "bounded"}, "over the upper one"),
    ],
)
def test_tampering_is_found(budget, changes, words):
    honest = certificate(**budget)
    verdict = cf.check(changed(honest, changes))
    assert cf.check(honest).valid and verdict.verdict == "invalid" and words in verdict.reason


def test_ties_must_go_to_the_fewest_calls():
    claimed = {"claim.budget": certificate(success=0.5)["claim"]["budget"], "claim.lower": 1, "claim.upper": 1}
    assert "cheaper plan" in cf.check(changed(certificate(calls=1), claimed)).reason


def test_noisy_calls_keep_their_rules():
    honest = certificate({"sources": {"coin": [[0.8, 0.2], [0.2, 0.8]]}}, calls=3)
    assert "repeat is false" in cf.check(changed(honest, {"problem.repeat": False})).reason
    assert "no cap" in cf.check(changed(honest, {"claim.budget.calls": None})).reason


def test_a_large_task_is_partly_checked(monkeypatch):
    monkeypatch.setattr(task_optimum, "MOST_STEPS", 2)
    monkeypatch.setattr(task_optimum, "MOST_LISTS", 2)
    verdict = cf.check(certificate(calls=1))
    assert verdict.verdict == "partial" and "success claimed" in verdict.proved[0]


@pytest.mark.parametrize("junk", [None, -1, 10**400, "x", [[]], {"a": 1}, float("nan")])
def test_junk_anywhere_is_a_verdict(junk):
    honest = certificate(total=2)
    for path in paths(honest):
        if path[0] in ("claim", "proof"):
            verdict = cf.check(changed(honest, {path: junk})).verdict
            still_true = any(word in str(path) for word in ("budget", "thresholds", "sources"))
            assert verdict == "invalid" or still_true, path
