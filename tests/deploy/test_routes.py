import json
import random
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest

import callfront as cf
from callfront.policies.building import list_nodes, tossed
from callfront.policies.tree import OutputNode, TreePolicy, VerifyNode, from_json

EASY = ("small", "small", "large")


@pytest.mark.parametrize(
    ("features", "responses", "noted"),
    [
        ({"level": "easy"}, EASY, False),
        ({"level": " Easy ", "unused": 1}, EASY, False),
        (pd.Series({"level": "hard", "tokens": 100}), ("large", "large"), False),
        ({"level": "hard", "tokens": np.float32(100.5)}, ("large",), False),
        ({"level": "hard", "tokens": "7"}, ("large", "large"), False),
        ({"level": "hard", "tokens": float("nan")}, ("large", "large"), False),
        ({"level": "hard", "tokens": "7 words"}, ("large",), True),
        ({"level": "brutal"}, ("large",), True),
        ({"level": None}, ("large",), True),
    ],
)
def test_a_route_follows_the_features_and_notes_a_fallback(cascade, features, responses, noted):
    assert cascade.route(features) == responses
    assert bool(cascade.routing(features).notes) == noted


@pytest.mark.parametrize(
    ("features", "words"),
    [({"level": "hard"}, "needs the feature 'tokens'"), (None, "'level'"), (["easy"], "give a mapping")],
)
def test_an_absent_feature_is_an_error(cascade, features, words):
    with pytest.raises(cf.InputError, match=words):
        cascade.route(features)
    with pytest.raises(cf.InputError, match=words):
        cascade.run(features, bool)


def test_a_function_is_asked_only_for_what_the_route_needs(cascade):
    asked = []
    assert cascade.route(lambda name: asked.append(name) or "easy") == EASY and asked == ["level"]


def test_routes_cover_the_rows_that_a_plan_claims():
    rng = np.random.default_rng(1)
    accept, columns = rng.random((80, 5)) < 0.25, {"a": rng.integers(0, 3, 80), "b": rng.random(80)}
    plan = cf.plan(cf.Task(accept=accept, sources=columns), calls=2, verifications=1)
    routes = [plan.route({name: column[row] for name, column in columns.items()}) for row in range(80)]
    assert sum(accept[row, list(route)].any() for row, route in enumerate(routes)) == round(80 * plan.success)


def test_a_bank_routes_its_candidates_up_to_a_limit():
    plan = cf.plan(cf.Bank(["10", "01"], ["10"]), calls=1, verifications=1)
    assert plan.route({0: 1}) == plan.route({"0": "1"}) == ((1, 0), (1, 1))
    wide = cf.plan(cf.Bank(np.eye(17, dtype=int), [[1] + [0] * 16]), calls=0, verifications=2**17 - 1)
    with pytest.raises(cf.InputError, match="over 100,000 responses"):
        wide.route()


def test_a_mixture_keeps_its_chances_across_threads_and_a_seed_fixes_it(cascade):
    mixture = tossed(cascade, TreePolicy(list_nodes(["huge"], 0), {}), 0.25)
    state = random.getstate()
    with ThreadPoolExecutor(8) as pool:
        fresh = list(pool.map(lambda _: mixture.route({"level": "easy"}), range(4000)))
        seeded = list(pool.map(lambda i: mixture.route({"level": "easy"}, seed=f"request-{i}"), range(4000)))
    assert seeded == [mixture.route({"level": "easy"}, seed=f"request-{i}") for i in range(4000)]
    for routes in (fresh, seeded):
        assert set(routes) == {EASY, ("huge",)} and abs(routes.count(("huge",)) - 1000) < 200  # Seven deviations.
    assert random.getstate() == state


def test_what_no_list_or_mapping_can_describe_is_refused():
    doubting = TreePolicy((VerifyNode("a", 1, 3), VerifyNode("a", 2, 3), OutputNode("a"), OutputNode("b")), {})
    with pytest.raises(cf.InputError, match="goes on after an acceptance"):
        doubting.route()
    calls = [{"call": "coin", "branches": [[0, at + 1], [1, at + 1]]} for at in range(2)]
    sources = [{"name": "coin", "kind": "noisy", "replies": [0, 1]}]
    twice = from_json({"sources": sources, "nodes": [*calls, {"output": "a"}]})
    assert twice.route(lambda _: 1) == ("a",)
    with pytest.raises(cf.InputError, match="fresh draw"):
        twice.route({"coin": 1})


def test_otherwise_may_be_left_out_only_where_every_reply_has_a_branch():
    def tree(*branches):
        sources = [{"name": "s", "kind": "categorical", "replies": ["x", "y"]}]
        nodes = [{"call": "s", "branches": list(branches)}, {"output": "a"}, {"output": "b"}]
        return from_json({"sources": sources, "nodes": nodes})

    policy = tree(["y", 2], ["x", 1])
    assert [policy.route({"s": reply}) for reply in "xyz"] == [("a",), ("b",), ("b",)]
    audit = cf.audit(cf.Task(answers=["a", "b", "b", "a"], sources={"s": list("xyzz")}), policy)
    assert (audit.success, audit.fallbacks) == (0.75, 0.5)
    assert from_json(policy.to_json()) == policy
    with pytest.raises(cf.InputError, match=r"no branch for \['y'\]"):
        tree(["x", 1])


def test_a_saved_tree_serves_with_the_standard_library_alone(cascade, tmp_path):
    cascade.save(tmp_path / "policy.json")
    code = """
import json, sys
before = set(sys.modules)
import callfront as cf
policy = cf.load("policy.json")
run = policy.run({"level": "easy"}, "LARGE".__eq__, produce=str.upper, log="run.log")
loaded = {name.partition(".")[0] for name in set(sys.modules) - before} - sys.stdlib_module_names
print(json.dumps([policy.route({"level": "easy"}), run.artefact, sorted(loaded)]))
"""
    printed = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, capture_output=True, check=True).stdout
    assert json.loads(printed) == [list(EASY), "LARGE", ["callfront"]]


def test_the_command_prints_a_route(cascade, command, tmp_path):
    cascade.save(plan := tmp_path / "policy.json")
    assert command("run", plan, "--route", "--feature", "level=easy").out.split() == list(EASY)
    unseen = command("run", plan, "--route", "--feature", "level=a=b", "--json", "--csv", tmp_path / "route.csv").json
    assert unseen["responses"] == ["large"] and "'a=b'" in unseen["notes"][0]
    assert "large" in (tmp_path / "route.csv").read_text()
    assert command("run", plan, "--route", "--feature", "level=hard").refused("'tokens'")
    assert command("run", plan, "--route", "--feature", "level").refused("level=3")
    assert command("run", plan, "--route", "--verify", "true").refused("leave out")
    assert command("run", plan, "--feature", "level=easy").refused("--verify")
    assert command("run", plan, "--feature", "level=easy", "--call", "echo").refused("keep one")


@pytest.mark.parametrize("name", [float("nan"), float("inf")])
def test_a_name_that_json_cannot_hold_is_refused(name):
    with pytest.raises(cf.InputError, match="no name"):
        from_json({"nodes": [{"output": name}]})
