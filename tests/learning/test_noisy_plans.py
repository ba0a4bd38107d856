import json
from collections import Counter
from dataclasses import replace
from itertools import islice, product

import numpy as np
import pytest

import callfront as cf
from benchmarks.learn_trials import Trial
from callfront.banks.learning.extra_calls import likelihood_policy
from callfront.banks.learning.success import Curve
from callfront.policies.likelihood import Channel


@pytest.fixture(scope="module")
def learned():
    return cf.learn(*Trial(5).examples(60, 0.03))


def joint_chances(bank, channel):
    """For every count of ones from each source, the chance of it together with each target; by brute force."""
    calls = [source for source, times in enumerate(channel.repeats) for _ in range(times)]
    table = {}
    for latent in product((0, 1), repeat=bank.target.shape[1]):
        target, labels = tuple(bank.target @ latent % 2), bank.sources @ latent % 2
        for replies in product((0, 1), repeat=len(calls)):
            ones = np.bincount(calls, replies, len(labels)).astype(int)
            wrong = np.where(labels, channel.repeats - ones, ones)
            flip, stuck, right = channel.flip_rates, channel.row_doubts / 2, channel.repeats - wrong
            each = (1 - stuck) * flip**wrong * (1 - flip) ** right + stuck * flip**right * (1 - flip) ** wrong
            table.setdefault(tuple(ones), Counter())[target] += each.prod() / 2 ** len(latent)
    return table


@pytest.mark.parametrize("repeats", [(1, 1, 1, 0, 0, 0), (1, 1, 1, 1, 1, 1), (3, 0, 2, 1, 0, 1), (0, 2, 0, 0, 0, 0)])
def test_decoding_and_its_success_match_brute_force(repeats):
    bank = cf.Bank(["1000", "0100", "0010"], ["1001", "0101", "0001", "1110", "0011", "1100"])
    channel = Channel(np.array(repeats), np.linspace(0.04, 0.14, 6), np.array([0.1, 0, 0, 0.3, 0, 0.05]))
    policy, table = likelihood_policy(bank, np.arange(6), channel), joint_chances(bank, channel)
    for ones, chances in table.items():
        listed = [chances[target] for target in policy.candidates(np.array(ones)[list(policy.sources)])]
        assert listed == pytest.approx(sorted(chances.values(), reverse=True))
    curve = Curve.of(policy)
    for verifications in range(8):
        best = sum(chance for chances in table.values() for _, chance in chances.most_common(verifications + 1))
        assert curve.success(verifications) == pytest.approx(best, abs=0.004)
        assert curve.verifications(curve.success(verifications)) == verifications


@pytest.mark.parametrize("total", [2, 3, 5])
def test_a_small_plan_is_near_the_best_of_all_calls(total):
    trial = Trial(2, (3, 1, 5))
    learned = replace(
        cf.learn(*trial.examples(99), noise=0), learner="likelihood", flip_rates=(0.02, 0.2, 0.1, 0.05, 0.1)
    )
    best = 0
    for repeats in (counts for counts in product(range(3), repeat=5) if sum(counts) <= total):
        channel = Channel(np.array(repeats), np.array(learned.flip_rates), np.zeros(5))
        policy = likelihood_policy(learned.bank, np.arange(5), channel)
        best = max(best, Curve.of(policy).success(total - sum(repeats)))
    plan = cf.plan(learned, total=total)
    assert plan.lower <= plan.fitted_success == pytest.approx(best, abs=0.01) and best <= plan.upper + 1e-9


@pytest.mark.parametrize(
    "budget",
    [
        {"total": 0},
        {"total": 14},
        {"calls": 14},
        {"calls": 9, "verifications": 5},
        {"verifications": 1},
        {"success": 0.9},
        {"success": 0.95, "calls": 8},
        {"success": 0.9, "verifications": 0},
        {},
    ],
    ids=str,
)
def test_every_form_of_budget_is_kept_and_the_success_is_real(learned, budget):
    plan = cf.plan(learned, **budget)
    caps = {"verifications": 0} | budget if budget.keys() == {"calls"} else budget
    assert all(getattr(plan, name) <= cap for name, cap in caps.items() if name != "success")
    assert plan.success >= budget.get("success", 0.989 if budget.keys() <= {"verifications"} else 0)
    assert plan.status == "bounded" and plan.lower <= plan.upper
    run = plan.run(lambda source: 1, lambda response: False)
    assert (run.calls, run.verifications) == (plan.calls, plan.verifications) and sum(plan.repeats) == plan.calls
    assert Trial(5).measured_yield(plan.policy, learned.noise, 400) == pytest.approx(plan.success, abs=0.05)


def test_spare_calls_beat_majority_votes_at_a_lower_cap():
    trials = [trial for trial in map(Trial, range(4)) if trial.spans(18)]
    plans = [cf.plan(cf.learn(*trial.examples(18, 0.01, 3)), total=20) for trial in trials]
    yields = [trial.measured_yield(plan.policy, 0.01, 1500) for trial, plan in zip(trials, plans, strict=True)]
    assert len(trials) > 2 and np.mean(yields) >= 0.9979 and all(plan.total <= 20 for plan in plans)


def test_what_a_noisy_plan_cannot_do_is_refused(learned):
    with pytest.raises(cf.InputError, match="no certificate"):
        cf.plan(learned, total=9, certificate=True)
    with pytest.raises(cf.InputError, match="leave out the method"):
        cf.plan(learned, total=9, method="two-exchange")
    with pytest.raises(cf.InputError, match="out of reach"):
        cf.plan(replace(learned, row_doubts=(0.9,) * 24), success=0.9, verifications=0)


def test_with_no_time_there_is_still_a_plan(learned):
    plan = cf.plan(learned, total=14, time_limit=0)
    assert plan.stopped == "time limit" and plan.success > 0.7


def test_a_saved_policy_decodes_alike(learned, tmp_path):
    plan = cf.plan(learned, total=16)
    plan.save(tmp_path / "plan.json")
    loaded, ones = cf.load(tmp_path / "plan.json"), np.arange(len(plan.sources)) % 2
    assert loaded == plan.policy and len(loaded.redundant)
    assert list(islice(loaded.candidates(ones), 9)) == list(islice(plan.policy.candidates(ones), 9))
    with pytest.raises(cf.InputError, match="not in GF"):
        loaded.run(lambda source: 2, bool)


@pytest.mark.parametrize(
    ("key", "value"),
    [("repeats", [1]), ("flip_rates", None), ("row_doubts", "none"), ("sums", [[99]]), ("redundant", [1.5]), ("x", 1)],
)
def test_a_damaged_policy_is_refused(learned, tmp_path, key, value):
    (path := tmp_path / "plan.json").write_text(json.dumps(cf.plan(learned, total=12).policy.to_json() | {key: value}))
    with pytest.raises(cf.InputError, match=key):
        cf.load(path)
