"""Each rule of the checker for prices and noisy plans, broken once; and the commands."""

import json

import numpy as np
import pytest

import callfront as cf
from tests.fuzz.mutation import changed, stored

TASK = cf.Task([6, 3, 2, 1], sources={"a": [0, 0, 1, 1], "b": [0, 1, 0, 1], "c": [1, 0, 0, 0]})
FLAKY = cf.Task(sources={"c0": [[1, 0], [0.1, 0.9]], "c1": [[0.1, 0.9], [1, 0]]}, false_accept=0.1, false_reject=0.1)
MAKERS = {
    "point": lambda: cf.price(TASK, verifications=1, success=0.9, certificate=True),
    "first": lambda: cf.price(TASK, verifications=1, success=1, order="source-first", certificate=True),
    "curve": lambda: cf.price(cf.Task([9, 5, 4, 2, 1, 1]), designed=True, certificate=True),
    "code": lambda: cf.price(cf.Task(np.arange(1, 31)), success=1, designed=True, certificate=True),
    "capped": lambda: cf.price(FLAKY, calls=1, verifications=1, success="max", certificate=True),
    "bank": lambda: cf.price(cf.Bank(["10", "01"], ["10", "01"]), verifications=2, success=1, certificate=True),
    "plan": lambda: cf.plan(FLAKY, calls=1, verifications=1, certificate=True),
    "plan first": lambda: cf.plan(FLAKY, calls=1, verifications=1, order="source-first", certificate=True),
}
NODES = "proof.points.-1.policy.nodes"


def tampered(name, changes):
    certificate = stored(MAKERS[name]().certificate)
    assert cf.check(certificate).valid
    return cf.check(changed(certificate, changes))


def without(place):
    return dict.fromkeys(["claim.curve", "proof.points"], lambda items: items[:place] + items[place + 1 :])


@pytest.mark.parametrize(
    ("name", "changes", "words"),
    [
        ("point", {"claim.extra": 1}, "unknown key"),
        ("point", {"claim.status": "best"}, "status"),
        ("point", {"claim.order": "any"}, "order"),
        ("point", {"claim.designed": 1}, "designed is not"),
        ("point", {"claim.designed": True}, "mixes up"),
        ("point", {"claim.success": 0.95}, "success is not"),
        ("point", {"claim.expected_calls": 0.1}, "expected_calls"),
        ("point", {"claim.expected_verifications": 0.1}, "expected_verifications"),
        ("point", {"claim.costs.verification": 1}, "cost is not"),
        ("point", {"claim.costs.sources": []}, "not an object"),
        ("point", {"claim.lower": 0}, "bounds differ"),
        ("point", {"claim.lower": 9}, "over the upper"),
        ("point", {"claim.verifications": 0}, "breaks a cap"),
        ("point", {"claim.calls": 0}, "breaks a cap"),
        ("point", {"claim.order": "source-first"}, "calls after it verifies"),
        ("point", {"claim.reachable": 0.95}, "reachable is wrong"),
        ("point", {f"{NODES}.0.toss.0.0": 0.01}, "do not sum to 1"),
        ("point", {"proof.points.0.slopes": [0]}, "no slope"),
        ("first", {"claim.order": "interleaved"}, "no slope"),
        ("curve", without(0), "from no cost"),
        ("curve", without(1), "between two corners"),
        ("curve", {"claim.curve": lambda items: items[:-1]}, "not the last"),
        ("curve", dict.fromkeys(["claim.curve", "proof.points"], lambda items: items[:1] + items), "do not rise"),
        ("curve", {"claim.calls": 9}, "a design has"),
        ("code", {"claim.lower": lambda bits: bits + 0.01}, "frontier does not prove"),
        ("code", {"claim.verifications": 1}, "another cap"),
        ("code", {f"{NODES}.0.kernel.scale": "z"}, "unknown scale"),
        ("code", {f"{NODES}.0.branches.0.0": 1}, "not 0 and 1"),
        ("code", {"proof.points.0.policy.scales.q": [0]}, "a scale has"),
        ("code", {"proof.points.0.policy.scales": []}, "scales is not"),
        ("capped", {"claim.calls": None}, "no cap"),
        ("capped", {"claim.calls": 2}, "reachable is wrong"),
        ("bank", {"problem.sources": ["11", "11"]}, "success is not"),
        ("bank", {"problem.target": ["1" * 40], "problem.sources": []}, "too large"),
        ("plan", {"claim.order": "source-first"}, "calls after it verifies"),
        ("plan", {"problem.false_accept": 0.2}, "success is not"),
        ("plan", {"claim.budget.verifications": None}, "no cap"),
        ("plan first", {"claim.order": "interleaved"}, "higher success"),
    ],
)
def test_a_broken_rule_is_invalid(name, changes, words):
    verdict = tampered(name, changes)
    assert verdict.verdict == "invalid" and words in verdict.reason


def test_a_threshold_must_be_a_candidate():
    task = cf.Task(sources={"size": [0.5, 1.5, 2.5]})
    certificate = cf.price(task, success=1, certificate=True).certificate
    assert cf.check(certificate).valid
    certificate["claim"]["thresholds"][0]["candidates"].pop()
    assert "no candidate" in cf.check(certificate).reason


def test_a_large_exact_design_is_partial(monkeypatch):
    monkeypatch.setattr("callfront.certify.task_beliefs._MOST_WORK", 10**4)
    monkeypatch.setattr("callfront.certify.price_designs._MOST_WORLDS", 11)
    verdict = cf.check(cf.price(cf.Task(np.arange(1, 13)), success=1, designed=True, certificate=True))
    assert verdict.verdict == "partial" and "expected cost claimed" in verdict.proved[0]


def test_the_commands(command, tmp_path):
    task, policy, moved, proof = (tmp_path / f"{name}.json" for name in ("task", "policy", "moved", "proof"))
    task.write_text(json.dumps(TASK.to_json()))
    asked = "--verifications", 1, "--success", 1, "--costs", "a=2,verification=0.5"
    priced = command("price", task, *asked, "--out", policy, "--certificate", proof, "--json").json
    audited = command("audit", task, policy, *asked[-2:], "--reference", "1,1,1,1", "--json").json
    assert audited["expected_cost"] == pytest.approx(priced["expected_cost"]) and audited["slack"]["unaided"] == 0.5
    assert command("check", proof).status == 0
    assert command("source-first", task, policy, "--out", moved).status == 0
    assert command("audit", task, moved, "--json").json["success"] == 1
    assert command("source-first", task, policy, "--out", policy).refused("would replace")
    assert command("audit", task, task).refused("holds a task; give a saved plan")
    assert command("price", task, "--costs", "a").refused("--costs")
    assert command("converse", task, "--verifications", 1, "--false-accept", 1, "--json").json["unaided"] == 0.5
    assert command("plan", task, "--total", 2, "--false-reject", "1/4", "--json").json["order"] == "interleaved"
    assert command("separation", 0.7).refused("flip")


def test_a_dear_step_does_not_excuse_a_wrong_claim_about_cheap_ones():
    result = cf.price(TASK, verifications=1, success=1, order="source-first", costs={"c": 1e12}, certificate=True)
    certificate = stored(result.certificate)
    assert cf.check(certificate).valid
    certificate["claim"]["order"] = "interleaved"
    certificate["claim"]["verifications"] = 3
    assert cf.check(certificate).verdict == "invalid"
