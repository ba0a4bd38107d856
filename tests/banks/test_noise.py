"""Banks whose sources and verifier err: their files, and their plans against exhaustive runs and simulation."""

import json
import pickle

import numpy as np
import pytest

import callfront as cf
from benchmarks.bank_verbs import simulated
from callfront.banks.learning.rechecks import successes_of

TARGET, SOURCES = ["100", "010"], {"a+x": "101", "b+x": "011", "x": "001"}
VERIFIER = {"false_accept": 0.05, "false_reject": 0.2}


@pytest.mark.parametrize("noise", [0.1, "1/10", [0.1, 0, 0.25], np.array([0.1, 0, 0.25]), {"a+x": 0.1, "x": 0.25}])
def test_a_noisy_bank_round_trips_through_its_file(noise, tmp_path):
    bank = cf.Bank(TARGET, SOURCES, offsets=[1, 0, 0], noise=noise, repeat=False, **VERIFIER)
    bank.save(tmp_path / "bank.json")
    for again in (cf.load(tmp_path / "bank.json"), pickle.loads(pickle.dumps(bank))):
        assert again.noise.tolist() == ([0.1] * 3 if isinstance(noise, float | str) else [0.1, 0, 0.25])
        assert (again.repeat, again.false_accept, again.false_reject) == (False, 0.05, 0.2)
        assert again.to_json() == bank.to_json() and again.offsets.tolist() == [1, 0, 0]
    assert bank.to_json()["version"] == 3 and cf.Bank(TARGET, SOURCES).to_json()["version"] == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"noise": 0.7}, "worse than a guess"),
        ({"noise": [0.1, 0.1]}, "2 entries for 3 sources"),
        ({"noise": [0.1, -1, 0]}, "source 'b\\+x'"),
        ({"noise": {"y": 0.1}}, "names the source 'y'"),
        ({"noise": float("nan")}, "noise"),
        ({"repeat": "no"}, "true or false"),
        ({"false_reject": 2}, "from 0 to 1"),
    ],
)
def test_bad_noise_is_refused(options, message):
    with pytest.raises(cf.InputError, match=message):
        cf.Bank(TARGET, SOURCES, **options)


def test_a_single_bit_has_the_success_of_a_majority_unless_a_repeat_says_the_same():
    fresh, same = (cf.plan(cf.Bank(["1"], ["1"], noise=0.1, repeat=repeat), calls=3) for repeat in (True, False))
    assert (fresh.status, fresh.success) == ("optimal", pytest.approx(0.9**3 + 3 * 0.9**2 * 0.1))
    assert (same.status, same.success, same.calls) == ("optimal", pytest.approx(0.9), 1)
    fewest = cf.plan(cf.Bank(["1"], ["1"], noise=0.1), verifications=0, success=0.99)
    assert (fewest.status, fewest.calls) == ("optimal", 5)
    ternary = cf.plan(cf.Bank(["1"], ["1"], 3, noise=0.2), calls=1)
    assert (ternary.status, ternary.success) == ("optimal", pytest.approx(0.8))


@pytest.mark.parametrize(
    "errors", [{"noise": [0.05, 0.1, 0.2]}, {"noise": 0.1, "repeat": False}, VERIFIER, {"noise": 0.1, **VERIFIER}]
)
@pytest.mark.parametrize(("calls", "verifications"), [(0, 4), (2, 3), (4, 1)])
def test_each_planners_claim_equals_an_audit_and_its_bounds_hold(errors, calls, verifications, tmp_path):
    bank = cf.Bank(TARGET, SOURCES, offsets=[0, 1, 0], **errors)
    best, fast = (cf.plan(bank, calls=calls, verifications=verifications, method=m) for m in (None, "likelihood"))
    assert best.status == "optimal" and best.lower == best.upper == pytest.approx(best.success)
    for plan in (best, fast):
        plan.save(tmp_path / "plan.json")
        report = cf.audit(bank, cf.load(tmp_path / "plan.json"), slack=False)
        assert report.success == pytest.approx(plan.success, abs=0.01 if plan.estimated else 1e-8)
        assert plan.lower - 1e-9 <= report.success <= best.success + 1e-9 <= plan.upper + 2e-9
        assert report.calls <= calls and report.verifications <= verifications


@pytest.mark.parametrize("rule", [(1, 1), (2, 1), (1, 3), (3, 2)])
def test_the_success_of_a_rule_equals_a_recursion_over_verdicts(rule):
    def solved(truth, place, accepted, rejected, left):
        if rejected == rule[1]:
            return float(truth == place) if place == 5 else solved(truth, place + 1, 0, 0, left)
        if accepted == rule[0] or not left:
            return float(truth == place)
        yes, no = (solved(truth, place, accepted + a, rejected + 1 - a, left - 1) for a in (1, 0))
        return 0.7 * yes + 0.3 * no if truth == place else 0.1 * yes + 0.9 * no

    masses = np.array([0.6, 0.3, 0.1])
    wanted = [sum(masses[truth // 2] / 2 * solved(truth, 0, 0, 0, cap) for truth in range(6)) for cap in range(10)]
    assert successes_of(masses, 2, rule, 0.1, 0.3, 9) == pytest.approx(wanted, abs=1e-9)


@pytest.mark.parametrize(
    ("errors", "budget"),
    [
        ({"noise": 0.08}, {"calls": 14, "verifications": 1}),
        ({"noise": 0.08, "repeat": False}, {"success": 0.7, "verifications": 1}),
        ({"noise": 0.03, **VERIFIER}, {"calls": 7, "verifications": 20}),
    ],
)
def test_a_larger_banks_claim_agrees_with_simulation(errors, budget):
    clean = cf.generate("independent", target=8, nuisance=2, sources=20)
    bank = cf.Bank(np.vstack((clean.target, clean.target[:1])), clean.sources, **errors)
    plan = pickle.loads(pickle.dumps(cf.plan(bank, **budget)))
    assert (plan.method, plan.status) == ("likelihood", "bounded") and plan.lower < plan.upper
    assert plan.success > 0.5 and simulated(bank, plan, 600) == pytest.approx(plan.success, abs=0.06)


def test_sure_success_is_planned_only_where_it_can_be_had():
    clean = cf.generate("independent", target=8, nuisance=2, sources=20)
    plan = cf.plan(cf.Bank(clean.target, clean.sources, **VERIFIER), verifications=0)
    assert (plan.status, plan.success, plan.calls) == ("optimal", 1, cf.plan(clean, verifications=0).calls)
    bank = cf.Bank(TARGET, SOURCES, noise=0.1, **VERIFIER)
    with pytest.raises(cf.InputError, match="out of reach"):
        cf.plan(bank, success=1)
    aimed = cf.plan(cf.Bank(["1"], ["1"], noise=0.1), verifications=0)
    assert aimed.status == "bounded" and float(aimed.budget.success) == 0.99 <= aimed.success


@pytest.mark.parametrize("asked", [{}, {"verifications": 3}, {"success": 0.5}])
def test_a_stop_leaves_a_plan_with_the_success_aimed_at(asked):
    clean = cf.generate("independent", target=16, nuisance=4, sources=48, seed=1)
    plan = cf.plan(cf.Bank(clean.target, clean.sources, noise=0.02, false_accept=0.02), time_limit=0, **asked)
    assert plan.stopped == "time limit" and plan.success >= float(plan.budget.success) - 1e-9
    assert plan.lower <= plan.upper == getattr(plan, plan.budget.objective)


def test_no_verb_ignores_noise_in_silence():
    bank = cf.Bank(["1"], ["1"], noise=0.1)
    assert cf.price(bank, calls=1, success="max").success == pytest.approx(0.9)
    assert cf.audit(bank, cf.plan(cf.Bank(["1"], ["1"]), calls=1)).success == pytest.approx(0.9)
    assert "ignores the bank" in cf.profile(bank).to_html()
    for verb in (cf.plan, cf.profile, cf.price):
        with pytest.raises(cf.InputError, match="certif"):
            verb(bank, certificate=True)


def test_the_command_reads_noise_from_the_file_and_from_its_options(command, tmp_path):
    path = tmp_path / "bank.json"
    path.write_text(json.dumps({"target": ["1"], "sources": ["1"], "noise": 0.1}))
    for options, success in (((), 0.972), (("--no-repeat",), 0.9), (("--noise", "1/5"), 0.896)):
        assert command("plan", path, "--calls", 3, *options, "--json").json["success"] == pytest.approx(success)
