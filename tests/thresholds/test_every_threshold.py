"""The search over every threshold, against plain recursion."""

import pickle
from functools import cache
from itertools import combinations

import numpy as np
import pytest

import callfront as cf
from callfront.tables import candidates
from callfront.tables.evaluation.flow import flow_of
from callfront.tables.thresholds import deepening


@pytest.fixture(autouse=True)
def every_table(monkeypatch):
    """Tables small enough for the recursion would otherwise go to the search over yes/no tests."""
    monkeypatch.setattr(candidates, "_FEW_THRESHOLDS", -1)
    monkeypatch.setattr("callfront.tables.plan.engines._FEW_FOR_A_SOURCE", -1)


def random_task(seed, rows=None):
    rng = np.random.default_rng(seed)
    rows, answers = rows or int(rng.integers(4, 26)), int(rng.choice([2, 2, 3, 5]))
    sources = {f"x{index}": rng.integers(0, rng.choice([3, 8, 99]), rows) + 0.5 for index in range(rng.integers(1, 4))}
    if rng.random() < 0.4:
        sources["x0"][1:][rng.random(rows - 1) < 0.25] = np.nan
    if rng.random() < 0.4:
        sources["kind"] = rng.choice(list("abcd")[: rng.integers(2, 5)], rows)
    weights = [None, rng.integers(0, 4, rows), rng.integers(1, 10**6, rows), rng.random(rows)][rng.integers(4)]
    if weights is not None:
        weights[0] += 1
    if rng.random() < 0.3:
        return cf.Task(weights, accept=rng.random((rows, answers)) < 0.35, sources=sources)
    return cf.Task(weights, answers=rng.integers(0, answers, rows), sources=sources)


def divisions(task, rows):
    """Each source with each way in which a call to it divides `rows`."""
    for source in task.sources:
        if source.kind == "categorical":
            replies = [source.codes[list(rows)]]
        else:
            values = source.values[list(rows)]
            replies = [np.where(np.isnan(values), 2, values > cut) for cut in np.unique(values)]
        for codes in replies:
            if len(set(codes.tolist())) > 1:
                yield source, [tuple(np.array(rows)[codes == code].tolist()) for code in set(codes.tolist())]


def best_value(task, calls, verifications=0, total=None, least_leaf=1, leaf_penalty=0.0):
    accept = task.pass_counts(np.arange(len(task)))

    @cache
    def value(rows, level):
        size = min(accept.shape[1], 1 + min(verifications, 99 if total is None else total - level))
        own, prior = accept[list(rows)], task.prior[list(rows)]
        best = max(prior @ own[:, listed].any(axis=1) for listed in combinations(range(accept.shape[1]), size))
        if level < min(calls, 99 if total is None else total):
            for _, parts in divisions(task, rows):
                if min(map(len, parts)) >= least_leaf:
                    best = max(best, sum(value(part, level + 1) - leaf_penalty for part in parts) + leaf_penalty)
        return best

    return value(tuple(np.flatnonzero(task.weights).tolist()), 0)


@pytest.mark.parametrize("seed", range(60))
def test_the_highest_success_is_that_of_the_recursion(seed):
    task, rng = random_task(seed), np.random.default_rng(seed)
    caps = {"calls": int(rng.choice([1, 2, 2, 3, 3, 4] if len(task) < 14 else [2, 3]))}
    caps |= {"verifications": int(rng.choice([0, 0, 1, 2]))} | ({"total": caps["calls"]} if seed % 5 == 0 else {})
    result = cf.plan(task, **caps, certificate=len(task) < 14)
    assert (result.status, result.success) == ("optimal", pytest.approx(best_value(task, **caps), abs=1e-12))
    assert flow_of(task, result.policy).success == pytest.approx(result.success, abs=1e-12)
    assert all(getattr(result, name) <= cap for name, cap in caps.items())
    assert max(result.fixed.success, result.greedy.success) <= result.success + 1e-12
    assert not any(entry.narrowed for entry in result.thresholds)
    assert result.certificate is None or cf.check(result.certificate).verdict == "valid"


@pytest.mark.parametrize("seed", range(100, 150))
def test_a_least_leaf_and_a_penalty(seed):
    task, rng = random_task(seed), np.random.default_rng(seed)
    options = {"calls": int(rng.integers(1, 4)), "verifications": int(rng.random() < 0.2)}
    options |= {"least_leaf": int(rng.integers(2, 5))} if seed % 3 else {}
    options |= {"leaf_penalty": float(rng.choice([0.01, 0.05, 0.11]))} if seed % 3 < 2 else {}
    result = cf.plan(task, **options)
    assert (result.status, result.lower) == ("optimal", pytest.approx(best_value(task, **options), abs=1e-12))
    assert flow_of(task, result.policy).success == pytest.approx(result.success, abs=1e-12)


@pytest.mark.parametrize("seed", range(200, 220))
def test_the_least_counts_are_those_with_a_test_for_every_threshold(seed):
    task = random_task(seed, rows=14)
    goal = task.reachable * 0.85
    for budget in [{"verifications": 0}, {"verifications": 1}, {"success": goal}, {"success": goal, "calls": 2}]:
        result, listed = cf.plan(task, **budget), cf.plan(task, **budget, thresholds=99)
        assert (result.status, result.lower, result.upper) == ("optimal", listed.lower, listed.upper)
        assert flow_of(task, result.policy).success >= min(budget.get("success", 1), listed.success) - 1e-12


@pytest.mark.parametrize("seed", range(300, 308))
def test_wider_tables_agree_with_a_test_for_every_threshold(seed):
    task = random_task(seed, rows=150)
    grid = cf.plan(task, calls=3, verifications=1, grid=True).grid
    assert np.allclose(grid, cf.plan(task, calls=3, verifications=1, grid=True, thresholds=999).grid, atol=1e-12)


def noisy_table(rows=400, sources=4):
    rng = np.random.default_rng(1)
    values = rng.random((sources, rows))
    return cf.Task(answers=values.sum(axis=0) + rng.normal(0, 0.4, rows) > sources / 2, sources=dict(enumerate(values)))


def test_out_of_reach_the_bounds_are_sound_and_more_calls_never_score_lower(monkeypatch):
    task = noisy_table(200, 3)
    exact = [cf.plan(task, calls=calls).success for calls in range(1, 5)]
    monkeypatch.setattr(deepening, "WORK", (10**4,))
    monkeypatch.setattr(deepening, "_BOUND_WORK", 10**6)
    monkeypatch.setattr(candidates, "_SHARED_THRESHOLDS", (300, 90, 48, 24))
    results = [cf.plan(task, calls=calls) for calls in range(1, 5)]
    assert all(one.success <= best <= one.upper for one, best in zip(results, exact, strict=True))
    assert [one.success for one in results] == sorted(one.success for one in results)
    assert results[3].success >= cf.plan(task, calls=4, thresholds=8).success
    assert (results[2].status, results[2].stopped) == ("bounded", "size limit") and results[2].upper < 1


def test_with_many_answers_a_shallower_search_bounds_one_that_never_began():
    rng = np.random.default_rng(0)
    task = cf.Task(answers=rng.integers(0, 40, 150), sources={"x": rng.random(150), "y": rng.random(150)})
    stopped = cf.plan(task, calls=3, time_limit=0)
    assert stopped.success <= cf.plan(task, calls=3).success <= stopped.upper < 0.7


@pytest.mark.parametrize("budget", [{"verifications": 0}, {"success": 0.9, "calls": 2}])
def test_counts_out_of_reach_have_sound_bounds(budget, monkeypatch):
    task = noisy_table(60, 2)
    task = cf.Task(
        answers=task.answers + 2 * (task.sources[0].values > 0.3), sources={s.name: s.values for s in task.sources}
    )
    exact = cf.plan(task, **budget)
    monkeypatch.setattr(deepening, "WORK", (1,))
    monkeypatch.setattr(candidates, "_SHARED_THRESHOLDS", (16,))
    result = cf.plan(task, **budget)
    assert (exact.status, result.status) == ("optimal", "bounded") and result.lower <= exact.lower <= result.upper
    assert flow_of(task, result.policy).success >= budget.get("success", 1) - 1e-12


def test_lists_too_many_to_enumerate_are_bounded_and_more_calls_never_score_lower(monkeypatch):
    monkeypatch.setattr("callfront.tables.thresholds.gains.MOST_COLUMNS", 1)
    monkeypatch.setattr(candidates, "_SHARED_THRESHOLDS", (999, 8))
    place = np.arange(300) + 0.5
    task = cf.Task(answers=(place > 33) & (place < 290) ^ (place % 50 < 1), sources={"x": place})
    one, two = (cf.plan(task, calls=calls) for calls in (1, 2))
    assert (one.status, two.status, two.upper) == ("optimal", "bounded", 1) and two.success >= one.success


def test_only_explicit_thresholds_narrow_the_question():
    task = noisy_table()
    whole, narrowed = cf.plan(task, calls=2), cf.plan(task, calls=2, thresholds=3)
    assert narrowed.success < whole.success and narrowed.status == whole.status == "optimal"
    assert "about all 1,596 thresholds" in whole.to_html() and "about only" in narrowed.to_html()
    assert pickle.loads(pickle.dumps(whole)).policy == whole.policy
    penalised = cf.plan(task, calls=2, thresholds=3, leaf_penalty=1e-9)
    assert penalised.success == narrowed.success and penalised.thresholds == narrowed.thresholds


def test_a_narrowed_optimum_is_not_certified_as_one_over_all_thresholds():
    certificate = cf.plan(noisy_table(40, 2), calls=2, thresholds=1, certificate=True).certificate
    assert "at the candidate thresholds" in str(cf.check(certificate))
    for entry in certificate["claim"]["thresholds"]:
        entry["narrowed"] = False
    assert cf.check(certificate).verdict == "invalid"


@pytest.mark.parametrize("seed", range(400, 424))
def test_the_price_is_that_with_a_test_for_every_threshold(seed):
    task, rng = random_task(seed, rows=16), np.random.default_rng(seed)
    options = {"calls": int(rng.integers(1, 4)), "verifications": int(rng.random() < 0.4), "order": "source-first"}
    options |= {"costs": [None, {"x0": 3, "verification": 0.4}, {"call": 1, "response": 0.2}][seed % 3]}
    if seed % 4 == 0:
        counts = {"passes": rng.integers(0, 4, (16, 2)), "trials": 3, "cost": {0: 0.3, 1: rng.random(16)}}
        task = cf.Task(sources={source.name: source.to_json() for source in task.sources}, **counts)
    options |= {"least_leaf": 2} if seed % 5 == 0 else {}
    result = cf.price(task, certificate=options["calls"] < 3, **options)
    listed = cf.price(task, thresholds=99, **options)
    assert (result.status, result.reachable) == ("optimal", pytest.approx(listed.reachable))
    points = ([(point.success, point.expected_cost) for point in found.curve] for found in (result, listed))
    assert np.allclose(*points, atol=1e-9)
    assert result.certificate is None or cf.check(result.certificate).verdict == "valid"


def test_a_price_that_is_cut_short_has_sound_bounds(monkeypatch):
    task = noisy_table(120, 3)
    exact = cf.price(task, calls=3, success=0.85)
    monkeypatch.setattr(deepening, "WORK", (10**9, 10**6))
    monkeypatch.setattr(deepening, "_BOUND_WORK", 10**5)
    monkeypatch.setattr("callfront.tables.cascades.rules.quick_cells", lambda *_: 2000)
    result = cf.price(task, calls=3, success=0.85)
    assert (exact.status, result.status) == ("optimal", "bounded")
    assert result.lower <= exact.expected_cost <= result.upper + 1e-12


@pytest.mark.parametrize("budget", [{"calls": 5}, {"verifications": 0}, {"success": 1}, {"success": 1, "calls": 3}])
def test_no_time_leaves_a_plan_and_bounds(budget):
    task = noisy_table()
    result = cf.plan(task, **budget, time_limit=0)
    assert result.lower <= result.upper and flow_of(task, result.policy).success == pytest.approx(result.success)


@pytest.mark.parametrize(
    ("options", "message"),
    [({"calls": 1, "leaf_penalty": -1}, "0 or more"), ({"success": 1, "leaf_penalty": 0.1}, "give calls or total")],
)
def test_a_wrong_penalty_is_refused(options, message):
    with pytest.raises(cf.InputError, match=message):
        cf.plan(noisy_table(9), **options)


def test_the_optimum_that_contree_finds_on_raisin(shared):
    result = cf.plan(cf.load(shared / "data/numeric/raisin.csv"), calls=3)
    assert (result.status, round(900 * (1 - result.success))) == ("optimal", 94)
