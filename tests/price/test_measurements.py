"""Costs that are paid once on a branch, costs of wrong answers, and prices over every threshold."""

import copy
import itertools
from pathlib import Path

import numpy as np
import pytest

import callfront as cf
from callfront.policies.tree import CallNode, OutputNode, TreePolicy
from callfront.tables.costs import read_costs
from callfront.tables.price.greedy import greedy_policy
from callfront.tables.stopping import SetupMeter

BANDS = cf.Task(answers=["low", "normal", "high"], sources={"blood_test": [0.5, 1.5, 2.5], "scan": list("lnh")})


def every_policy(task, rows, calls, left, fees, paid=frozenset(), verifying=0.5):
    """The (solved weight, cost) of every policy that no other beats in both. `fees` maps sets of sources to costs."""
    weight = task.weights[rows].sum()
    found = {(task.weights[rows][task.answers[rows] == answer].sum(), 0.0) for answer in range(len(task.responses))}
    for answer in set(task.answers[rows].tolist()) if left else ():
        rest = rows[task.answers[rows] != answer]
        later = every_policy(task, rest, calls, left - 1, fees, paid)
        found |= {(solved + weight - task.weights[rest].sum(), cost + verifying * weight) for solved, cost in later}
    for source in task.sources if calls else ():
        due = {members for members in fees if source.name in members} - paid
        if source.kind == "numeric":
            values = source.values[rows]
            splits = [np.where(np.isnan(values), 2, values > cut) for cut in np.unique(values[~np.isnan(values)])]
        else:
            splits = [source.codes[rows]]
        for codes in (codes for codes in splits if len(set(codes)) > 1):
            parts = [every_policy(task, rows[codes == code], calls - 1, left, fees, paid | due) for code in set(codes)]
            own = weight * sum(fees[members] for members in due)
            for chosen in itertools.product(*parts):
                found.add((sum(solved for solved, _ in chosen), own + sum(cost for _, cost in chosen)))
    return [a for a in found if not any(b != a and b[0] >= a[0] and b[1] <= a[1] for b in found)]


def random_task(seed, rows):
    rng = np.random.default_rng(seed)
    x, y = rng.integers(4, size=(2, rows)) + 0.5
    y[0] = np.nan
    sources = {"x": x, "y": y, "z": rng.integers(2, size=rows)}
    return cf.Task(rng.integers(1, 6, rows), answers=rng.integers(3, size=rows), sources=sources)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("shared", [False, True])
@pytest.mark.parametrize(("rows", "calls", "left"), [(6, None, 0), (5, None, 1), (7, 2, 1), (14, 2, 0), (14, 3, 0)])
def test_the_curve_is_the_hull_of_every_policy(seed, shared, rows, calls, left):
    task = random_task(seed, rows)
    fees = {("x",): 3.0, ("y",): 2.0, ("z",): 4.0} | ({("x", "z"): 5.0} if shared else {})
    costs = {"+".join(members): cost for members, cost in fees.items()} | {"verification": 0.5}
    result = cf.price(task, calls=calls, verifications=left, costs=costs, certificate=True, threads=1)
    policies = np.array(every_policy(task, np.arange(rows), rows if calls is None else calls, left, fees)) / task.total
    assert result.status == "optimal"
    assert result.success == pytest.approx(policies[:, 0].max())
    for rate in (0, 2, 5, 9, 14, 25, 60, 1000):
        ours = min(point.expected_cost - rate * point.success for point in result.curve)
        assert ours == pytest.approx((policies[:, 1] - rate * policies[:, 0]).min())
    assert cf.audit(task, result, costs=costs, slack=False).expected_cost == pytest.approx(result.expected_cost)
    assert cf.check(result.certificate).verdict == "valid"


def test_a_measurement_is_paid_for_once():
    for costs in ({"blood_test": 10, "scan": 15}, {"call": 10, "scan": 15}):
        result = cf.price(BANDS, success=1, costs=costs)
        assert (list(result.policy.sources), result.expected_cost) == (["blood_test"], pytest.approx(10))


def test_without_costs_each_threshold_is_a_call():
    task = cf.Task(answers=list("abc"), sources={"x": [0.5, 1.5, 2.5]})
    assert cf.price(task, success=1).expected_cost == pytest.approx(5 / 3)


def test_a_certificate_says_what_is_paid_once():
    certificate = cf.price(BANDS, success=1, costs={"blood_test": 10, "scan": 15}, certificate=True).certificate
    assert cf.check(certificate).verdict == "valid"
    per_test = copy.deepcopy(certificate)
    del per_test["claim"]["costs"]["once"]
    assert cf.check(per_test).verdict == "invalid"


def test_cascades_and_held_out_rows_pay_once():
    x = np.tile([0.5, 1.5, 2.5], 20)
    task = cf.Task(accept={str(v): x == v for v in x[:3]}, sources={"x": x}, cost={str(v): 1 for v in x[:3]})
    result = cf.price(task, success=1, costs={"x": 10}, folds=3, certificate=True)
    assert (result.expected_cost, result.held_out.expected_cost) == pytest.approx((11, 11))
    assert cf.check(result.certificate).verdict == "valid"


def test_a_noisy_source_pays_for_each_call_and_a_shared_cost_once():
    task = cf.Task(answers=[0, 1], sources={"a": [[0.8, 0.2], [0.2, 0.8]], "b": [0, 0]})
    result = cf.price(task, success="max", calls=3, costs={"a": 1, "a+b": 7}, certificate=True)
    assert result.expected_cost == pytest.approx(7 + 2 + 2 * 0.8 * 0.2)
    assert cf.check(result.certificate).verdict == "valid"


def test_branches_that_meet_pay_what_each_still_owes():
    task = cf.Task(answers=list("abcd"), sources={"s": [0, 0, 1, 1], "x": [0.5, 1.5, 0.5, 1.5]})
    known = cf.plan(task, calls=2).policy.sources
    nodes = (
        CallNode("s", ((0, 1), (1, 2)), 3),
        CallNode("x", (("low", 2), ("high", 2)), 3, 1.0),
        CallNode("x", (("low", 3), ("high", 3)), 3, 1.0),
        OutputNode("a"),
    )
    assert cf.audit(task, TreePolicy(nodes, known), costs={"s": 1, "x": 10}).expected_cost == pytest.approx(11)


def test_a_task_keeps_its_shared_costs(tmp_path):
    panel = {"panel": {"sources": ["a", "b"], "cost": 5}}
    cf.Task(sources={"a": [0, 0, 1, 1], "b": [0, 1, 0, 1]}, shared_costs=panel).save(tmp_path / "task.json")
    task = cf.load(tmp_path / "task.json")
    assert cf.price(task, success=1).expected_cost == pytest.approx(5)
    assert cf.price(task, success=1, costs={"panel": 2, "a": 1}).expected_cost == pytest.approx(3)


def test_each_kind_of_wrong_answer_has_its_cost():
    task = cf.Task([1, 9], answers=["ill", "well"], sources={"scan": [1, 0]})
    cheap = cf.price(task, costs={"scan": 5, "wrong": 20}, certificate=True)
    assert (cheap.expected_calls, cheap.expected_cost) == (0, pytest.approx(2))
    assert cf.check(cheap.certificate).verdict == "valid"
    assert cf.price(task, costs={"scan": 5, "wrong": 20, "wrong:well:ill": 100}).expected_cost == pytest.approx(5)
    assert cf.price(task, costs={"scan": 5, "wrong:ill": 1, "wrong:well": 100}).policy.route({}) == ("ill",)
    assert cf.audit(task, cheap, costs={"wrong:well": 70}).expected_cost == pytest.approx(7)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"costs": {"scan+lost": 1}}, "costs names 'lost'"),
        ({"costs": {"wrong:lost": 1}}, "write wrong:ANSWER"),
        ({"costs": {"wrong:low:low": 1}}, "two different answers"),
        ({"costs": {"wrong": 1}, "verifications": 1}, "verify nothing"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(cf.InputError, match=message):
        cf.price(BANDS, **options)


def test_only_an_explicit_count_of_thresholds_narrows_what_is_reachable():
    stripes = cf.Task(answers=np.arange(140) % 2, sources={"x": np.arange(140) + 0.5})
    result = cf.price(stripes, success=1, folds=0, time_limit=0.5)
    halving = 8 - (256 - 140) / 140  # The mean depth of a balanced tree with 140 leaves.
    assert (result.success, result.reachable) == (1, 1)
    assert result.lower <= halving <= result.upper + 1e-9 < halving + 0.5
    with pytest.raises(cf.InputError, match="is reachable"):
        cf.price(stripes, success=1, thresholds=8)


@pytest.mark.parametrize("seed", range(10))
def test_the_greedy_policy_tells_apart_all_rows_that_differ(seed):
    task = random_task(seed, 60)
    costs = read_costs({"x": 3, "y+z": 2}, task)
    x, y, z = task.sources
    alike = np.unique(np.column_stack([x.values, np.nan_to_num(y.values), z.codes]), axis=0, return_inverse=True)[1]
    best = sum(np.bincount(task.answers[alike == one], task.weights[alike == one]).max() for one in set(alike))
    policy = greedy_policy(task, costs, SetupMeter())[0]
    assert cf.audit(task, policy, slack=False).success == pytest.approx(best / task.total)


def test_a_lower_bound_holds_for_every_threshold():
    rng = np.random.default_rng(0)
    x = rng.random((4, 300))
    task = cf.Task(answers=(x[0] > 0.3) ^ (x[1] > 0.6), sources=dict(zip("abcd", x, strict=True)))
    result = cf.price(task, calls=3, success=0.99, costs=dict.fromkeys("abcd", 2), folds=0)
    assert result.lower <= 0.99 * 4  # Measuring a and b always succeeds.


def test_more_calls_never_score_lower():
    rng = np.random.default_rng(1)
    task = cf.Task(answers=rng.integers(2, size=400), sources={"x": np.arange(400) + 0.5})
    results = [cf.price(task, calls=calls, success="max", folds=0) for calls in (2, 3, 4)]
    assert [result.success for result in results] == sorted(result.success for result in results)


@pytest.mark.parametrize(("bands", "calls"), [(4, 2), (20, None)])
def test_a_default_cap_gives_way_to_the_success_asked_for(bands, calls):
    values = np.arange(2 * bands + 40) % bands + 0.5
    result = cf.price(cf.Task(answers=values // 1 % 2, sources={"x": values}), success=1, costs={"x": 7}, folds=0)
    assert (result.status, result.calls, result.expected_cost) == ("optimal", calls, pytest.approx(7))


def test_heart_disease_with_the_costs_of_its_tests():
    if not (path := Path(__file__).parents[3] / "shared/data/logs/heart.csv").exists():
        pytest.skip("needs ../shared")
    costs = dict.fromkeys(("age", "sex", "cp", "trestbps"), 1) | {"chol": 7.27, "fbs": 5.2, "restecg": 15.5}
    costs |= {"thalach": 102.9, "thal": 102.9, "ca": 100.9} | dict.fromkeys(("exang", "oldpeak", "slope"), 87.3)
    task = cf.load(path, answer="num", sources="*")
    usual = cf.price(task, costs=costs, folds=0)
    assert (usual.status, usual.calls, usual.success) == ("optimal", 2, pytest.approx(249 / 303))
    assert cf.price(task, costs=costs, calls=3, success=0.85, folds=0).expected_cost < 25


def test_few_thresholds_under_three_calls_are_all_searched():
    rng = np.random.default_rng(0)
    task = cf.Task(answers=rng.integers(2, size=36), sources=dict(zip("abc", rng.random((3, 36)), strict=True)))
    options = {"calls": 3, "costs": {"a": 1, "b": 7, "c": 30, "a+b": 3}, "folds": 0}
    usual, tabled = cf.price(task, **options), cf.price(task, thresholds=99, **options)
    assert usual.status == tabled.status == "optimal"
    assert [point.expected_cost for point in usual.curve] == pytest.approx([p.expected_cost for p in tabled.curve])
