"""`frontier`, `price` and `audit` from a bank's algebra, against the same verbs on its table and against runs."""

import math
import pickle
from itertools import product

import numpy as np
import pytest

import callfront as cf
from callfront.api import bank_forms
from callfront.banks.as_task import tabled

SHAPES = [(2, 2, 1, 4), (2, 3, 0, 4), (2, 3, 1, 5), (2, 3, 2, 5), (2, 4, 1, 5), (3, 2, 1, 3), (4, 2, 0, 2)]
PAPER = cf.generate("independent", target=16, nuisance=4, sources=48, seed=1)


def small_bank(seed):
    """Its target may have dependent rows, and its sources may leave some of it unresolved."""
    (field, k, h, sources), draws = SHAPES[seed % len(SHAPES)], np.random.default_rng(seed)
    rows = draws.integers(field, size=(k + sources, k + h))
    return cf.Bank(rows[:k], rows[k:], field, offsets=draws.integers(field, size=sources))


def on_table(bank, policy, **options):
    table = tabled(bank, "audit")
    return cf.audit(table.task, table.as_tree(policy), **options)


def assert_same_audit(ours, theirs):
    for name in ("success", "information", "expected_calls", "expected_verifications", "expected_cost"):
        assert getattr(ours, name) == pytest.approx(getattr(theirs, name), abs=1e-9), name
    assert (ours.calls, ours.verifications, ours.total) == (theirs.calls, theirs.verifications, theirs.total)
    assert ours.success_within == pytest.approx(theirs.success_within)
    laws = ([value for one in report.law for value in one.to_json().values()] for report in (ours, theirs))
    assert next(laws) == pytest.approx(next(laws))
    assert ours.slack.to_json() == pytest.approx(theirs.slack.to_json(), abs=1e-6)


@pytest.mark.parametrize("seed", range(7))
def test_the_frontier_equals_the_tables(seed):
    bank = small_bank(seed)
    task = tabled(bank, "frontier").task
    questions = [{"verifications": n, "success": s} for n in (0, 2, 40) for s in (0, 0.7, "max")]
    questions += [{"verifications": 1, "bits": bits} for bits in (0, 0.4, 9)]
    questions += [{"bits": bits, "success": s} for bits in (0, 0.5, 1, 2 - math.log2(3)) for s in (None, 0.8)]
    for asked in questions:
        ours, theirs = cf.frontier(bank, **asked), cf.frontier(task, **asked)
        for name in ("verifications", "success", "bits", "unaided"):
            assert getattr(ours, name) == pytest.approx(getattr(theirs, name), abs=1e-6), asked
    curves = ([point.bits for point in cf.frontier(one, verifications=1, points=5).curve] for one in (bank, task))
    assert next(curves) == pytest.approx(next(curves), abs=1e-9)


def test_the_frontier_needs_no_list_of_answers():
    assert cf.frontier(PAPER, verifications=3, success=1).bits == 14
    huge = cf.Bank(np.eye(1200, dtype=int), [])
    assert cf.frontier(huge, success=0.5).bits == pytest.approx(599)
    assert cf.frontier(huge, bits=200).verifications == 2**1000 - 1
    truth = (1,) * 16
    lists = [cf.frontier(PAPER, verifications=3, success=0.75, sample=truth, seed=s).sample for s in range(200)]
    assert {len(set(one)) for one in lists} == {4} and 130 < sum(truth in one for one in lists) < 170
    with pytest.raises(cf.InputError, match="never is"):
        cf.frontier(cf.Bank(["10", "10"], []), success=1, sample="0,1")
    with pytest.raises(cf.InputError, match="exact verifier"):
        cf.frontier(cf.Bank(["1"], [], false_accept=0.1))


@pytest.mark.parametrize("seed", range(21))
def test_the_algebra_alone_bounds_the_tables_price_and_is_exact_where_it_says_so(seed, monkeypatch):
    monkeypatch.setattr(bank_forms, "_QUICK_TABLE", 0)
    bank = small_bank(seed)
    task = tabled(bank, "price").task
    for order, n in product(("source-first", "interleaved"), (0, 1, 2, 4)):
        if order == "interleaved" and n > 2 and len(task.responses) > 9:
            continue
        options = {"costs": {"call": 2, "verification": 0.75}} if seed % 5 == 4 else {}
        ours, theirs = (cf.price(one, verifications=n, order=order, **options) for one in (bank, task))
        assert theirs.status == "optimal" and ours.success == pytest.approx(theirs.success)
        assert ours.status == "optimal" or (order == "interleaved" and n)
        for success in {point.success for point in (*ours.curve, *theirs.curve)} | {0.9 * ours.success}:
            point = cf.price(bank, verifications=n, order=order, success=success, **options)
            assert point.lower - 1e-9 <= theirs.at(success) <= point.upper + 1e-9
            assert point.status == "bounded" or point.lower == point.upper
            report = cf.audit(bank, point, **options)
            assert (report.success, report.expected_cost) == pytest.approx((point.success, point.expected_cost))
            assert report.expected_verifications == pytest.approx(point.expected_verifications)
            assert report.verifications <= n
        assert_same_audit(report, on_table(bank, point, **options))


def test_the_table_closes_a_small_banks_gap():
    bank = cf.Bank(["1"], ["1"], 3)
    result = cf.price(bank, verifications=1, success=1)
    assert result.status == "optimal" and result.expected_calls == pytest.approx(2 / 3)
    wide = cf.price(cf.Bank(np.eye(12, dtype=int), np.eye(12, dtype=int), 3), verifications=1, success=1)
    assert wide.status == "bounded" and (wide.lower, wide.upper) == pytest.approx((11.5, 11 + 2 / 3))


@pytest.mark.parametrize("asked", [{"budget": 1.5}, {"calls": 2, "success": "max"}, {"success": 0}, {"calls": 3}])
def test_a_budget_and_a_cap_on_calls_mean_what_they_do_for_a_task(asked):
    bank = cf.Bank(["1000", "0100", "0010"], ["1001", "0101", "0011", "0001"])
    ours, theirs = (cf.price(one, verifications=2, **asked) for one in (bank, tabled(bank, "price").task))
    for name in ("success", "expected_calls", "reachable", "bits"):
        assert getattr(ours, name) == pytest.approx(getattr(theirs, name), abs=1e-6)
    with pytest.raises(cf.InputError, match="out of reach"):
        cf.price(bank, calls=1, success=1)


@pytest.mark.parametrize("n", [0, 2, 5, 100, 40_000])
def test_the_papers_bank_is_priced_and_its_policy_runs_as_claimed(n, tmp_path):
    first = cf.price(PAPER, verifications=n, success=1, order="source-first")
    assert first.status == "optimal" and first.expected_calls == cf.plan(PAPER, verifications=n).calls
    result = pickle.loads(pickle.dumps(cf.price(PAPER, verifications=n, success=0.9)))
    assert result.status == "optimal" and result.information_bound <= result.expected_calls
    result.save(tmp_path / "policy.json")
    policy = cf.load(tmp_path / "policy.json")
    assert policy == result.policy and cf.audit(PAPER, policy).expected_calls == pytest.approx(result.expected_calls)
    moved = cf.source_first(PAPER, result)
    assert moved.after.success == pytest.approx(0.9) and moved.after.total <= moved.before.total
    if n > 100:
        return
    latent = np.random.default_rng(n).integers(2, size=(300, 20))
    truths = list(map(tuple, (latent @ PAPER.target.T % 2).tolist()))
    pairs = enumerate(zip(PAPER.replies(latent).tolist(), truths, strict=True))
    runs = [policy.run(replies.__getitem__, truth.__eq__, seed=seed) for seed, (replies, truth) in pairs]
    assert np.mean([run.answer == truth for run, truth in zip(runs, truths, strict=True)]) == pytest.approx(
        0.9, abs=0.06
    )
    assert np.mean([run.calls for run in runs]) == pytest.approx(result.expected_calls, abs=1.1)
    assert max(run.verifications for run in runs) <= n


def test_a_stopped_price_keeps_true_bounds():
    bank = cf.generate("independent", target=24, nuisance=10, sources=60)
    stopped, whole = (cf.price(bank, verifications=2, success=0.5, time_limit=limit) for limit in (0, None))
    assert stopped.lower <= whole.lower <= whole.upper <= stopped.upper
    assert cf.audit(bank, stopped).expected_calls == pytest.approx(stopped.upper)


@pytest.mark.parametrize("seed", range(14))
def test_an_audit_equals_the_tables_on_the_plans_own_bank_and_on_another(seed):
    bank, other = small_bank(seed), small_bank(seed + len(SHAPES))
    full = cf.Bank(np.eye(*bank.target.shape, dtype=int), other.sources, bank.field, offsets=other.offsets)
    for calls, n, audited in product((0, 2, 4), (0, 2, 30), (bank, full)):
        plan, options = cf.plan(bank, calls=calls, verifications=n), {"costs": {"0": 3, "verification": 2}}
        assert_same_audit(cf.audit(audited, plan, **options), on_table(audited, plan, **options))


def test_an_audit_of_more_verifications_than_can_be_listed():
    bank = cf.generate("independent", target=64, nuisance=2, sources=80)
    plan = cf.plan(bank, calls=10, success="1/2")
    report = cf.audit(bank, plan)
    assert (report.success, report.information, report.law) == (0.5, 10, ())
    assert report.expected_verifications == pytest.approx(0.75 * plan.verifications)
    assert "no row for each" in report.to_html()


def test_the_commands_answer_for_the_papers_bank(command, tmp_path):
    bank, policy = tmp_path / "bank.json", tmp_path / "policy.json"
    PAPER.save(bank)
    assert command("frontier", bank, "--verifications", 3, "--success", 1, "--json").json["bits"] == 14
    price = command("price", bank, "--verifications", 5, "--success", 1, "--out", policy, "--json").json
    report = command("audit", bank, policy, "--json").json
    assert (report["success"], report["expected_calls"]) == (1, pytest.approx(price["expected_calls"]))
    moved = command("source-first", bank, policy, "--json").json
    assert moved["after"]["expected_calls"] > price["expected_calls"]
    for verb, *others in (("frontier",), ("price", "--verifications", 5), ("audit", policy), ("source-first", policy)):
        assert "uccess" in command(verb, bank, *others).out.splitlines()[0]
