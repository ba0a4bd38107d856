"""Logs as users bring them: their forms and faults, held-out figures, new rows, limits, and the commands."""

import json
import math

import numpy as np
import pandas as pd
import pytest

import callfront as cf
from callfront.policies.building import listing
from callfront.policies.replies import SourceType
from callfront.policies.tree import CallNode, OutputNode, TreePolicy, VerifyNode
from callfront.tables.held_out import Units

COUNTS = {"passes": {"a": [2, 1, 0], "b": [4, 3, 2]}, "trials": 4}


def sampled_log(rows=200, telling=True, **more):
    """The cheap model solves the easy rows. The feature `easy` marks those, if it is `telling`."""
    random = np.random.default_rng(1)
    easy = random.random(rows) < 0.5
    passes = {"cheap": random.binomial(4, np.where(easy, 0.9, 0.05)), "dear": random.binomial(4, 0.8, rows)}
    sources = {f"noise {index}": random.integers(2, size=rows) for index in range(6)} | {"easy": easy & telling}
    return cf.Task(passes=passes, trials=4, cost={"cheap": 1, "dear": 10}, sources=sources, **more)


def test_every_form_gives_one_task():
    named = cf.Task(**COUNTS, cost={"b": [5, 6, 7], "a": 1}, group=["x", "x", "y"]).to_json()
    matrix = np.array([[2, 4], [1, 3], [0, 2]])
    forms = [
        {"passes": matrix, "trials": np.full((3, 2), 4), "cost": [[1, 5], [1, 6], [1, 7]], "responses": ["a", "b"]},
        {"passes": pd.DataFrame(COUNTS["passes"]), "trials": {"b": 4, "a": [4, 4, 4]}, "cost": named["cost"]},
        {key: named[key] for key in ("passes", "trials", "cost", "responses")},
    ]
    assert [cf.Task(**form, group=["x", "x", "y"]).to_json() for form in forms] == [named] * 3


@pytest.mark.parametrize(
    ("given", "words"),
    [
        ({"trials": 3}, "row 1, column 'passes:b': 4 passes are more than the 3 trials"),
        ({"trials": {"a": [4, 4, 0], "b": 4}}, "row 3, column 'trials:a': the response has no trials"),
        ({"trials": {"a": [4, None, 4], "b": 4}}, "row 2, column 'trials:a': the count is missing"),
        ({"trials": 4.5}, "give a whole number"),
        ({"trials": None}, "go together"),
        ({"trials": {"a": 4}}, "leaves out the response 'b'"),
        ({"trials": {"a": 4, "b": [4, 4]}}, "has 2 rows"),
        ({"cost": {"a": -1, "b": 1}}, "'cost:a': the cost is -1"),
        ({"cost": {"a": 1, "b": [1, math.nan, 1]}}, "row 2, column 'cost:b': the cost is missing"),
        ({"cost": {"a": 1}}, "0 if it is free"),
        ({"cost": {"a": 1, "b": 1, "c": 1}}, "'c', which is no response"),
        ({"group": ["x", None, "y"]}, "row 2, column 'group'"),
        ({"accept": [[1, 0]] * 3}, "both accept and passes"),
    ],
)
def test_a_faulty_log_names_its_fault(given, words):
    with pytest.raises(cf.InputError, match=words):
        cf.Task(**COUNTS | given)


@pytest.mark.parametrize(
    ("job", "words"),
    [
        (lambda task: cf.frontier(task), "foresee"),
        (lambda task: cf.converse(task), "foresee"),
        (lambda task: cf.price(task, designed=True), "foresee"),
        (lambda task: cf.source_first(task, listing("ab")), "no pass counts"),
        (lambda task: cf.audit(task, listing("ab"), verifications=1), "no pass counts"),
        (lambda task: task.covered_by([0]), "no pass counts"),
        (lambda task: task.subset([3]), "indices below 3"),
        (lambda task: cf.price(task, success=0.9), "at most 0.75 is reachable with these sources and caps"),
        (lambda task: cf.price(task, budget=0.5), "the cheapest policy costs 1,"),
        (lambda task: cf.price(task, budget=-1), "budget is -1"),
        (lambda task: cf.price(task, budget=2, success=0.5), "both success and budget"),
        (lambda task: cf.price(task, folds=3), "only 2 groups"),
        (lambda task: cf.plan(task, calls=0, least_leaf=0), "least_leaf is 0"),
        (lambda task: cf.price(task, costs={"a": -1}), "cost of 'a' is -1"),
        (lambda task: cf.price(task.costing(None), costs={"a": 1}), "leaves out the response 'b'"),
        (lambda task: cf.audit(task, listing("aaaaa")), "draws 'a' 5 times, but row 3 has only 4"),
        (lambda task: cf.audit(task, listing("ac")), "no response 'c'"),
        (lambda task: cf.plan(cf.Task(**COUNTS, sources={"s": [[0.5, 0.5]] * 3}), calls=1), "'s' is noisy"),
        (lambda task: cf.frontier(cf.Task([1, 1], cost=1), certificate=True), "ignores costs"),
    ],
)
def test_what_cannot_be_done_is_refused(job, words):
    with pytest.raises(cf.InputError, match=words):
        job(cf.Task(**COUNTS, cost={"a": 1, "b": 5}, group=["x", "x", "y"]))


def test_repeated_draws_are_pass_at_k_and_only_those_reached_are_paid():
    task = cf.Task(passes=[[3]], trials=10, cost=[2])
    failing = [math.comb(7, draws) / math.comb(10, draws) for draws in range(5)]
    audit = cf.audit(task, listing([0] * 4), costs={"verification": 1})
    assert audit.success == pytest.approx(1 - failing[4]) == cf.plan(task, calls=0, verifications=3).success
    assert audit.expected_cost == pytest.approx(2 * sum(failing[:4]) + sum(failing[:3]))
    twice = TreePolicy((VerifyNode(0, 1, 3), VerifyNode(0, 2, 3), OutputNode(0), OutputNode(0)), {})
    assert cf.audit(task, twice).success == pytest.approx(0.3 * 2 / 9 + 0.3 * 7 / 9 * 2 / 8 + 0.7 * 3 / 9)


def test_the_shortest_row_limits_the_draws():
    task = cf.Task(passes=[[1], [1], [1]], trials=[[2], [8], [8]])
    plan = cf.plan(task, calls=0, verifications=5)
    assert plan.policy.route({}) == (0, 0)
    assert "only 2 trials" in plan.notes[0]
    assert cf.plan(task, success="max").success == pytest.approx(0.5)


def test_the_marks_and_costs_by_name():
    price = cf.price(cf.Task(**COUNTS, cost={"a": 9, "b": 5}), verifications=1, costs={"a": 1})
    assert [(mark.responses, mark.success, mark.expected_cost) for mark in price.singles] == [
        (("a",), 0.25, 1),
        (("b",), 0.75, 5),
    ]
    first = price.cheapest_first
    assert (first.responses, first.success, first.expected_cost) == (("a", "b"), pytest.approx(37 / 48), 4.75)


def test_a_budget_buys_calls_where_responses_are_free():
    task = cf.Task([8, 1, 1], sources={"third": [0, 0, 1]})
    price = cf.price(task, verifications=1, budget=0.1, certificate=True)
    assert (price.status, price.success, price.expected_calls) == ("optimal", pytest.approx(0.95), pytest.approx(0.1))
    assert cf.check(price.certificate).valid


@pytest.mark.parametrize("asked", [{"success": 0.7}, {"budget": 6}, {"success": "max"}])
@pytest.mark.parametrize("counts", [True, False])
def test_held_out_figures_are_audits_of_the_folds(asked, counts):
    task = sampled_log(60)
    if not counts:
        task = cf.Task(accept=task.passes > 2, sources={source.name: source.codes for source in task.sources})
        asked = {"budget": 0.5} if "budget" in asked else asked | {"success": 0.6} if asked["success"] == 0.7 else asked
    caps = {"calls": 1, "verifications": int(counts)}
    audits = [cf.audit(new, cf.price(known, **caps, **asked), slack=False) for known, new, _ in Units(task).folds(3)]
    figures = cf.price(task, **caps, **asked, folds=3).held_out
    assert figures.success == pytest.approx(np.mean([audit.success for audit in audits]))
    assert figures.expected_cost == pytest.approx(np.mean([audit.expected_cost for audit in audits]))
    assert figures.success_interval[0] < figures.success < figures.success_interval[1]


@pytest.mark.parametrize("goal", [{"success": 0.8}, {}])
def test_held_out_figures_are_of_policies_that_cost_as_much(goal, shared):
    """On four fifths of these patients, tests that cost 1 reach 0.8. On all of them it takes one that costs 103."""
    task = cf.load(shared / "data/logs/heart.csv", answer="num", sources="age,sex,cp,trestbps,thalach,thal,ca")
    costs = {"call": 1, "thalach+thal": 102.9, "ca": 100.9}
    found = cf.price(task, **goal, calls=2, costs=costs, folds=5)
    costly = [point for point in (found.curve[:-1] if found.curve else [found]) if point.expected_cost > 20]
    assert costly and all(point.held_out.expected_cost > 0.8 * point.expected_cost for point in costly)


def test_each_corner_has_the_figures_of_its_own_success():
    task, caps = sampled_log(), {"calls": 1, "verifications": 1, "folds": 4}
    corner = cf.price(task, **caps).curve[2]
    alone = cf.price(task, **caps, success=corner.success).held_out
    assert (corner.held_out.success, corner.held_out.expected_cost) == pytest.approx(
        (alone.success, alone.expected_cost)
    )


def test_a_simpler_policy_is_named_only_where_features_are_noise():
    assert cf.price(sampled_log(), calls=1, budget=5, folds=5).simpler is None
    useless = cf.price(sampled_log(telling=False), calls=2, budget=5, folds=5)
    assert useless.simpler.name == "the best policy with no calls"
    assert useless.held_out.success < useless.success
    assert [row.as_good for row in cf.plan(sampled_log(telling=False), calls=2, folds=5).held_out] == [True] * 3


def test_groups_keep_copies_from_vouching_for_each_other():
    random = np.random.default_rng(0)
    family = np.repeat(np.arange(30), 6)
    given = {"answers": random.integers(2, size=30)[family], "sources": {"id": family}, "kinds": {"id": "categorical"}}
    apart, together = (cf.plan(cf.Task(**given, group=group), calls=1, folds=5).held_out[1] for group in (None, family))
    assert apart.held_out > 0.95
    assert together.held_out < 0.7
    assert together.interval[1] - together.interval[0] > 0.3
    assert cf.price(cf.Task(**given, group=family), success=1, folds=5).held_out.success == together.held_out
    assert cf.plan(cf.Task(**given), calls=1, least_leaf=7).calls == 0


def test_an_interval_is_wilsons_and_covers_the_truth():
    low, high = Units(cf.Task([1] * 1000)).share(np.arange(1000) < 300)[1]
    assert (low, high) == pytest.approx((0.2724, 0.3291), abs=1e-4)
    random, units = np.random.default_rng(0), Units(cf.Task([1] * 160, group=np.arange(160) // 4))
    intervals = [units.share(np.repeat(random.beta(3, 1, 40), 4))[1] for _ in range(1000)]
    assert 0.93 < np.mean([low <= 0.75 <= high for low, high in intervals]) < 0.97


def test_new_rows_are_matched_by_name_and_read_as_the_policy_reads():
    nodes = (
        CallNode("size", (("low", 1), ("high", 3)), 3, 2.5),
        CallNode("topic", (("sums", 2),), 3),
        OutputNode("a"),
        OutputNode("b"),
    )
    policy = TreePolicy(nodes, {"size": SourceType("numeric"), "topic": SourceType("categorical", ("sums",))})
    sources = {"topic": ["sums", "poems", "sums"], "size": [1, 2, 3]}
    new = cf.Task(passes={"b": [0, 1, 2], "a": [4, 0, 0]}, trials=4, cost={"a": 1, "b": 4}, sources=sources)
    audit = cf.audit(new, policy)
    assert (audit.success, audit.expected_cost, audit.fallbacks) == pytest.approx((7 / 12, 3, 1 / 3))
    lacking = cf.audit(cf.Task(answers=["a", "a", "c"], sources=sources), policy)
    assert lacking.success == pytest.approx(1 / 3)
    assert "never accepted" in lacking.notes[0]


def test_a_long_list_is_audited_in_one_step():
    order = np.random.default_rng(0).permutation(3000).tolist()
    task = cf.Task(np.arange(1, 3001))
    audit = cf.audit(task, listing([*order[:50], *order[:2000]]), slack=False)
    steps = [*range(1, 51), *range(101, 2050), 2049]
    unsolved = task.prior[order[2000:]].sum()
    assert audit.success == pytest.approx(1 - unsolved)
    assert audit.expected_verifications == pytest.approx(task.prior[order[:2000]] @ steps + 2049 * unsolved)


@pytest.mark.parametrize("limit", [{"memory": 1e-6}, {"memory": 2e-7}, {"time_limit": 0}])
def test_a_search_cut_short_gives_true_bounds(limit):
    task, caps = sampled_log(), {"calls": 2, "verifications": 2}
    exact, short = (cf.price(task, **caps, success=0.8, certificate=True, **more) for more in ({}, limit))
    assert short.status == "bounded"
    assert 0 < short.lower <= exact.expected_cost <= short.upper == pytest.approx(cf.audit(task, short).expected_cost)
    assert cf.check(short.certificate).valid
    best, plan = (cf.plan(task, **caps, certificate=True, **more) for more in ({}, limit))
    assert plan.status == "bounded"
    assert plan.lower <= best.success <= plan.upper
    assert cf.check(plan.certificate).valid


@pytest.mark.parametrize("seed", range(12))
def test_past_the_size_limit_a_tree_is_repaired_to_its_least_leaf(seed, monkeypatch):
    random = np.random.default_rng(seed)
    sources = {name: random.integers(2, size=60) for name in "abcd"} | {"e": random.random(60).round(1)}
    task = cf.Task(random.integers(4, size=60), random.random((60, 4)) < 0.3, sources=sources)
    asked = {"calls": 3, "verifications": 1, "total": 3 + seed % 2, "least_leaf": 2 + seed, "thresholds": 2}
    exact = cf.plan(task, **asked)
    monkeypatch.setattr("callfront.tables.cascades.cells.MOST_LINKS", 20)
    repaired = cf.plan(task, **asked, certificate=True)
    assert cf.plan(task, **asked | {"calls": 1}).success <= repaired.success <= exact.success <= repaired.upper
    assert repaired.upper <= cf.plan(task, **asked | {"least_leaf": 1}).success
    assert cf.check(repaired.certificate).valid


@pytest.mark.parametrize("seed", range(4))
def test_past_the_size_limit_a_plan_is_the_best_below_its_first_call(seed, monkeypatch):
    random = np.random.default_rng(seed)
    sources = {name: random.integers(2, size=160) for name in "abcdef"}
    task = cf.Task(accept=random.random((160, 4)) < 0.3, sources=sources)
    monkeypatch.setattr("callfront.tables.cascades.cells.MOST_LINKS", 200)  # Enough for two calls.
    plan = cf.plan(task, calls=3, least_leaf=18)
    first = sources[cf.plan(task, calls=2, least_leaf=18).policy.nodes[0].source]
    sides = [task.subset(first == reply) for reply in (0, 1)]
    assert (
        plan.success >= sum(len(side) / 160 * cf.plan(side, calls=2, least_leaf=18).success for side in sides) - 1e-12
    )


@pytest.mark.parametrize("seed", range(20))
def test_rows_too_light_for_floats_never_give_a_false_proof(seed):
    random = np.random.default_rng(seed)
    given = {"passes": random.integers(9, size=(20, 2)), "trials": 8, "cost": random.lognormal(0, 5, (20, 2))}
    task = cf.Task(random.lognormal(0, 10, 20), **given, sources={"s": random.integers(3, size=20)})
    curve = cf.price(task, verifications=2, certificate=True)
    budget = (curve.curve[0].expected_cost + curve.expected_cost) / 2
    bought = cf.price(task, verifications=2, budget=budget, certificate=True)
    assert bought.expected_cost <= budget * (1 + 1e-12)
    assert cf.check(curve.certificate).valid
    assert cf.check(bought.certificate).valid


def test_the_commands_add_held_out_figures_unasked(command, tmp_path, monkeypatch):
    monkeypatch.setattr("callfront.tables.held_out._QUICK_SECONDS", math.inf)
    log, policy = tmp_path / "log.json", tmp_path / "policy.json"
    log.write_text(json.dumps(sampled_log(telling=False).to_json()))
    text = command("price", log, "--calls", 2, "--budget", 5, "--least-leaf", 10, "--out", policy).out
    assert all(words in text for words in ("Held out in 5 folds", "A simpler policy", "Each response alone", "optimal"))
    assert "Expected cost: 5." in command("audit", log, policy).out
    assert "Held out" not in command("price", log, "--calls", 1, "--folds", 0).out
    assert "a simpler plan, with 0 calls" in command("plan", log, "--calls", 3, "--verifications", 1).out
    assert command("frontier", log).refused("foresee")
