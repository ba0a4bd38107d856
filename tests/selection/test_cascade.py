"""`cascade` keeps its goal on problems that it has not seen."""

import pickle
import re
import subprocess
import sys

import numpy as np
import pytest

import callfront as cf
from callfront.selection.folds import splits


def population(size, seed=0, models=6, **parts):
    random = np.random.default_rng(seed)
    chances = 1 / (1 + np.exp(random.normal(0, 2, (size, 1)) - np.linspace(-1, 1, models)))
    return cf.Task(accept=random.random(chances.shape) < chances, cost=np.geomspace(1, 10, models), **parts)


def specialists(size, seed=0):
    """The first model is good where x + y + z is positive, and the second elsewhere. No small tree can say where."""
    random = np.random.default_rng(seed)
    values = random.normal(size=(3, size))
    side = values.sum(axis=0) > 0
    accept = random.random((size, 2)) < np.where(np.column_stack([side, ~side]), 0.95, 0.1)
    return cf.Task(accept=accept, responses=["a", "b"], cost=[1, 1.5], sources=dict(zip("xyz", values, strict=True)))


def test_goals_are_kept_on_average_and_with_confidence():
    world = population(40_000, 98)
    for confidence, most_missed in ((None, 7), (0.9, 2)):
        results = [cf.cascade(population(250, seed), success=0.7, confidence=confidence) for seed in range(16)]
        truths = np.array([cf.audit(world, result, slack=False).success for result in results])
        assert np.count_nonzero(truths < 0.7) <= most_missed and truths.mean() < (0.77 if confidence else 0.735)
        assert np.mean([result.success for result in results]) == pytest.approx(truths.mean(), abs=0.015)


def test_the_luckiest_of_many_equal_models_is_not_believed():
    def log(seed):
        return cf.Task(accept=np.random.default_rng(seed).random((100, 40)) < 0.5)

    results = [cf.cascade(log(seed), success="max", attempts=1) for seed in range(12)]
    assert np.mean([max(one.success for one in result.singles) for result in results]) > 0.59
    assert np.mean([(result.success, result.best_single.success) for result in results]) < 0.55


def test_a_budget_is_spent_and_confidence_leaves_a_margin():
    log, world = population(1000), population(20_000, 99)
    usual, sure = (cf.cascade(log, budget=5, confidence=confidence) for confidence in (None, 1 - 0.025 / 0.4))
    assert usual.expected_cost == pytest.approx(5) and sure.cost_interval[1] == pytest.approx(5, rel=1e-4)
    assert cf.audit(world, usual, slack=False).expected_cost == pytest.approx(5, rel=0.1)
    assert usual.cheapest_first.expected_cost == pytest.approx(5) and sure.guarantee == "approximate"


@pytest.mark.parametrize("confidence", [None, 0.9])
@pytest.mark.parametrize(("name", "value", "step"), [("success", 0.99, 0.002), ("budget", 0.1, -0.002)])
def test_a_refusal_names_the_limit(name, value, step, confidence):
    log = population(200)
    with pytest.raises(cf.InputError, match="this log supports") as refusal:
        cf.cascade(log, confidence=confidence, **{name: value})
    limit = float(re.search(r"is ([\d.]+);", str(refusal.value))[1])
    cf.cascade(log, confidence=confidence, **{name: limit})
    with pytest.raises(cf.InputError):
        cf.cascade(log, confidence=confidence, **{name: limit + step})


def test_a_list_is_as_long_as_the_goal_needs_and_attempts_allows():
    log = cf.Task(accept=np.tile(np.eye(20, dtype=bool), (20, 1)))
    assert len(cf.cascade(log, success=1).route()) == 20
    assert len(cf.cascade(log, success="max", attempts=5).route()) <= 5


@pytest.mark.parametrize("question", [{"success": "max"}, {"success": 1}, {"budget": 50}, {}])
def test_of_two_policies_that_solve_as_much_the_cheaper_wins(question):
    log = cf.Task(accept={"small": [1, 1, 1, 0] * 50, "large": [1] * 200}, cost=[1, 10])
    assert cf.cascade(log, **question).route() == ("small", "large")


def test_a_feature_is_read_if_it_helps_and_is_worth_its_cost():
    random = np.random.default_rng(0)
    kind = random.choice(["sum", "story", "rare"], 300, p=[0.6, 0.39, 0.01])
    sources = {"noise": random.random(300), "kind": kind}
    log = cf.Task(accept={"a": kind == "sum", "b": kind != "sum"}, cost=[1, 1], sources=sources)
    result = cf.cascade(log, success=0.95)
    assert result.features == ("kind",) and result.route({"kind": "story"}) == ("b",)
    assert not result.policy.routing({"kind": "rare"}).notes
    assert not cf.cascade(log, success=0.95, costs={"kind": 2}).features
    assert not cf.cascade(population(300, sources={"noise": random.random(300)}), success=0.7).features


def test_groups_are_held_out_together():
    """Each group has a model of its own, which a feature gives away only to those who have seen the group."""
    group = np.repeat(np.arange(20), 20)
    parts = {"accept": np.eye(20, dtype=bool)[group], "sources": {"name": [f"g{one}" for one in group]}}
    assert cf.cascade(cf.Task(**parts), success="max", attempts=1).success > 0.9
    assert cf.cascade(log := cf.Task(**parts, group=group), success="max", attempts=1).success < 0.1
    assert all(not set(group[train]) & set(group[test]) for train, test in splits(log, 5, repeats=2))


def test_a_forest_is_saved_served_and_audited_alike(tmp_path):
    result, fresh = cf.cascade(specialists(1500), budget=1.3, attempts=2), specialists(300, 1)
    assert result.method == "forest" and result.success > 0.8
    result.save(path := tmp_path / "policy.json")
    policy, served = cf.load(path), np.zeros(2)
    for row in range(len(fresh)):
        features = {source.name: source.values[row] for source in fresh.sources}
        for branch in policy.branches:
            alone = type(policy)((type(branch)(1.0, branch.lists, branch.losses),), policy.forest)
            passes = dict(zip("ab", fresh.accept[row], strict=True))
            run = alone.run(features, passes.get, produce=str)
            cost = sum({"a": 1, "b": 1.5}[event.subject] for event in run.trace if event.action == "produce")
            served += branch.chance * np.array([passes[run.answer], cost]) / len(fresh)
    report = cf.audit(fresh, pickle.loads(pickle.dumps(result)))
    assert (report.success, report.expected_cost) == pytest.approx(served)
    script = (
        f"import sys, callfront as cf; print(cf.load({str(path)!r}).route(dict(x=2, y=2, z=2))[0], "
        "{'numba', 'scipy', 'polars'} & set(sys.modules))"
    )
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout == "a set()\n"


def test_the_curve_rises_and_a_stop_still_gives_a_policy():
    curve = cf.cascade(log := population(300)).curve
    assert len(curve) > 5 and np.all(np.diff([point.expected_cost for point in curve]) > 0)
    stopped = cf.cascade(log, success=0.75, time_limit=0)
    assert stopped.stopped == "time limit" and len(stopped.route()) == 1 and "nearest" in stopped.notes[-1]


@pytest.mark.parametrize("seed", range(20))
def test_odd_logs_get_a_policy_that_an_audit_accepts(seed):
    random = np.random.default_rng(seed)
    size, models, trials = (int(random.choice(sizes)) for sizes in ([2, 3, 9, 45], [1, 2, 4], [1, 3]))
    passes = random.binomial(trials, random.choice([0, 0.5, 0.5, 1]), (size, models))
    scores = random.integers(3, size=(models, size, trials))
    log = cf.Task(
        np.append([1, 2], random.integers(3, size=size - 2)) if size < 45 else None,
        passes=passes,
        trials=trials,
        cost=random.choice([0, 1e-20, 1, 1e20], (size, models)) * (seed % 5 > 0),
        sources={"x": np.where(random.random(size) < 0.3, np.nan, random.random(size)), "same": ["k"] * size},
        **[{}, {"checker": dict(enumerate(scores))}, {"false_accept": random.choice([0.3, 1])}][seed % 3],
    )
    with np.errstate(all="raise", under="ignore"):
        result = cf.cascade(
            log, **[{"success": 0}, {"budget": 1e30}, {"confidence": 0.9}, {"success": "max"}][seed % 4]
        )
    assert result.success_interval[0] <= result.success <= result.success_interval[1]
    assert 0 <= cf.audit(log, result, slack=False).success <= log.reachable + 1e-9
    assert result.to_csv()


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"success": 0.5, "budget": 1}, "keep one"),
        ({"confidence": 90}, "such as 0.9"),
        ({"attempts": 0}, "1 or more"),
        ({"costs": {"wrong": 5}}, "wrong answers"),
    ],
)
def test_bad_options_are_refused(options, words):
    with pytest.raises(cf.InputError, match=words):
        cf.cascade(population(20), **options)


def test_swe_bench_keeps_its_goal_on_the_other_half(shared):
    table = cf.load(shared / "data/logs/swebench_verified_costs.csv")
    halves = splits(table, 2)
    results = [cf.cascade(table.subset(train), success=0.78) for train, _ in halves]
    truths = [cf.audit(table.subset(test), one, slack=False) for (_, test), one in zip(halves, results, strict=True)]
    assert 0.775 < np.mean([truth.success for truth in truths]) < 0.82
    assert 0.8 <= cf.cascade(table, success=0.8).success < 0.83


def test_the_best_single_model_is_named_only_if_all_folds_pick_it():
    level = cf.Task(accept={"a": [1, 0] * 40, "b": [0, 1] * 40}, cost=[1, 2])
    clear = cf.Task(accept={"a": [1, 0] * 40, "b": [1] * 80}, cost=[1, 2])
    assert "best single model: varies by fold" in cf.cascade(level, success="max").to_csv(table="comparison")
    assert "best single model: b" in cf.cascade(clear, success="max").to_csv(table="comparison")
