"""Audits against a sum over whole histories, and the source-first transform."""

import json
import math
from collections import Counter

import numpy as np
import pytest

import callfront as cf
from callfront.files.policy import policy_from_json
from callfront.tables.evaluation import flow


def policy_of(nodes, sources=(), **more):
    return policy_from_json({"kind": "tree", "sources": list(sources), "nodes": nodes, **more})


def random_case(seed, noisy):
    """A task, and a policy of every kind of node, whose branches meet again."""
    coins = np.random.default_rng(seed)
    worlds = int(coins.integers(2, 7))
    sources = {"cat": np.arange(worlds) % 2, "draw": coins.dirichlet([1, 1], worlds)}
    accept = coins.random((worlds, 5)) < 0.3 if seed % 2 else None
    task = cf.Task(coins.random(worlds), accept, None, sources, *(coins.random(2) / 2 * noisy))
    responses, size, nodes = len(task.responses), 9, []
    for index in range(size):
        first, second = coins.integers(index + 1, min(index + 5, size + responses), size=2).tolist()
        branches, kind = [[0, first], [1, second]], coins.integers(6)
        if kind < 2:
            nodes.append({"call": ["cat", "draw"][kind], "branches": branches, "otherwise": first})
        elif kind == 2:
            nodes.append(
                {"call": f"own{index}", "kernel": coins.dirichlet([0.3, 0.3], worlds).tolist(), "branches": branches}
            )
        elif kind == 3:
            nodes.append({"toss": [[0.25, first], [0.75, second]]})
        else:
            nodes.append({"verify": int(coins.integers(responses)), "accepted": first, "rejected": second})
    nodes += [{"output": response} for response in coins.permutation(responses).tolist()]
    listed = [{"name": source.name, "kind": source.kind, "replies": [0, 1]} for source in task.sources]
    return task, nodes, policy_of(nodes, listed)


def by_histories(task, nodes):
    kernels = {"cat": np.eye(2)[task.sources[0].codes], "draw": task.sources[1].probabilities}
    law, solved, bits = Counter(), Counter(), 0.0
    waiting = [(0, task.prior, 0, 0)]
    for index, belief, calls, checks in waiting:
        node = nodes[index]
        if not belief.any():
            continue
        if "output" in node:
            law[calls, checks] += belief.sum()
            solved[checks] += belief @ task.covered_by([node["output"]])
        elif "toss" in node:
            waiting += [(child, belief * chance, calls, checks) for chance, child in node["toss"]]
        elif "verify" in node:
            passes = np.where(task.covered_by([node["verify"]]), 1 - task.false_reject, task.false_accept)
            waiting.append((node["accepted"], belief * passes, calls, checks + 1))
            waiting.append((node["rejected"], belief * (1 - passes), calls, checks + 1))
        else:
            kernel = np.array(node["kernel"]) if "kernel" in node else kernels[node["call"]]
            for (_, child), column in zip(node["branches"], kernel.T, strict=True):
                mean = belief @ column / belief.sum()
                bits += sum(mass * k * math.log2(k / mean) for mass, k in zip(belief, column, strict=True) if mass * k)
                waiting.append((child, belief * column, calls + 1, checks))
    return law, solved, bits


@pytest.mark.parametrize("seed", range(120))
def test_random_policies_add_up_and_never_beat_lemma_3(seed):
    task, nodes, policy = random_case(seed, noisy=seed % 3 == 0)
    law, solved, bits = by_histories(task, nodes)
    report = cf.audit(task, policy, slack=False)
    assert {(row.calls, row.verifications): row.probability for row in report.law} == pytest.approx(law)
    assert report.information == pytest.approx(bits, abs=1e-12)
    assert report.success_within == pytest.approx(
        np.cumsum([solved[count] for count in range(report.verifications + 1)])
    )
    assert policy_from_json(json.loads(json.dumps(policy.to_json()))) == policy
    for count in range(3):
        for reference in (None, task.prior * np.random.default_rng(count).uniform(0.5, 2, len(task))):
            slack = cf.audit(task, policy, verifications=count, reference=reference).slack
            assert slack.lemma >= -1e-12 and slack.frontier >= -1e-12
            assert task.noisy_verifier or slack.lemma >= slack.frontier - 1e-7


@pytest.mark.parametrize("seed", range(120))
def test_the_transform_never_loses_success(seed):
    task, _, policy = random_case(seed, noisy=False)
    moved = cf.source_first(task, policy)
    assert moved.after.success >= moved.before.success - 1e-12
    assert all(after <= before for after, before in zip(moved.policy.most(), policy.most(), strict=True))
    for run in range(8):
        trace = moved.policy.run(lambda _, run=run: run % 2, lambda _: False, seed=run).trace
        assert [event.action for event in trace] == sorted(event.action for event in trace)


def test_the_transform_keeps_the_caps_on_branches_that_it_opens():
    task = cf.Task(sources={"first": [1, 0, 0], "second": [0, 1, 0]})
    sources = [{"name": name, "kind": "categorical", "replies": [0, 1]} for name in ("first", "second")]
    nodes = [
        {"verify": 0, "accepted": 3, "rejected": 1},
        {"call": "first", "branches": [[0, 4], [1, 2]], "otherwise": 4},
        {"call": "second", "branches": [[0, 3], [1, 4]], "otherwise": 4},
        {"output": 0},
        {"output": 1},
    ]
    moved = cf.source_first(task, policy_of(nodes, sources))
    assert (moved.after.calls, moved.after.total, moved.after.success) == (1, 2, moved.before.success)


def test_lemma_3_is_tight_at_the_frontiers_own_prior():
    task = cf.Task([0.8, 0.1, 0.1])
    best = cf.price(task, verifications=1, success=1, designed=True)
    assert cf.audit(task, best).slack.lemma_bound == pytest.approx(math.log2(1 / 0.9))
    slack = cf.audit(task, best, reference=cf.frontier(task, verifications=1, success=1).reference).slack
    assert (slack.lemma, slack.frontier) == pytest.approx((0, 0), abs=1e-9)
    for reference, words in [([1, 0, 1], "reference is 0 in row 2"), ([1, 1], "2 rows"), ({"x": 1}, "each world")]:
        with pytest.raises(cf.InputError, match=words):
            cf.audit(task, best, reference=reference)


def test_the_transform_refuses_what_theorem_7_does_not_cover():
    both = cf.separation(0.1, error=0.01)
    with pytest.raises(cf.InputError, match="verifier is noisy"):
        cf.source_first(both.task, both.source_first_policy)
    with pytest.raises(cf.InputError, match=r"node \d: the source 'overturn' follows a verification"):
        cf.source_first(cf.Task([1, 1]), both.interleaved_policy)


@pytest.mark.parametrize("field", [2, 3, 4])
def test_bank_plans_are_policies(field):
    coins = np.random.default_rng(field)
    bank = cf.Bank(np.eye(2, 4, dtype=int), coins.integers(field, size=(5, 4)), field)
    for calls, count in [(0, 1), (2, 0), (3, 1), (4, 5)]:
        plan = cf.plan(bank, calls=calls, verifications=count)
        report = cf.audit(bank, plan)
        assert report.success == pytest.approx(plan.success_float) and report.expected_calls == plan.calls
        assert report.information == pytest.approx(plan.calls * math.log2(field))
        assert cf.source_first(bank, plan).policy == plan.policy
    with pytest.raises(cf.InputError, match="is for a bank"):
        cf.audit(cf.Task([1, 1]), plan)


def chain(length):
    calls = [{"call": "coin", "branches": [[0, at + 1], [1, at + 1]], "otherwise": at + 1} for at in range(length)]
    return policy_of([*calls, {"output": 0}], [{"name": "coin", "kind": "noisy", "replies": [0, 1]}])


def test_histories_with_one_posterior_are_joined(monkeypatch):
    task = cf.Task(sources={"coin": [[0.6, 0.4], [0.4, 0.6]]})
    heads = np.array([math.comb(60, k) * 0.6**k * 0.4 ** (60 - k) for k in range(61)])
    bits = heads @ np.log2(2 * heads / (heads + heads[::-1]))
    assert cf.audit(task, chain(60)).information == pytest.approx(bits, abs=1e-9)
    monkeypatch.setattr(flow, "_MOST_DISTINCT", 20)
    pooled = cf.audit(task, chain(60))
    assert pooled.information is None and pooled.information_upper > bits and pooled.success == pytest.approx(0.5)


def test_new_rows_take_the_fallback():
    known = cf.Task(answers=["x", "y", "y"], sources={"a": ["red", "blue", "blue"]})
    new = cf.Task(answers=["x", "y", "x", "y"], sources={"a": ["RED", "blue", "green", "green"]})
    report = cf.audit(new, cf.plan(known, calls=1))
    assert (report.success, report.fallbacks, report.information) == (0.75, 0.5, 1.5)


@pytest.mark.parametrize(
    ("node", "words"),
    [
        ({"call": "b", "branches": [], "otherwise": 2}, "unknown source 'b'"),
        ({"call": "lost", "branches": [], "otherwise": 2}, "unknown source 'lost'"),
        ({"call": "a", "branches": [[0, 2]]}, "otherwise"),
        ({"call": "a", "branches": [], "otherwise": 2}, "repeat is false"),
        ({"verify": 0, "accepted": 2}, "rejected"),
        ({"verify": 0, "accepted": 2, "rejected": 0}, "cycle"),
        ({"toss": [[0.5, 2], [0.4, 2]]}, "summing to 1"),
        ({"toss": [[1, 3]]}, "leads to 3"),
        ({"call": "k", "kernel": [[0.5, 0.5], [1, 0]], "branches": [[0, 2]]}, "each of the 1 branches"),
        ({"call": "k", "kernel": [[0.5, 0.5]], "branches": [[0, 2], [1, 2]]}, "1 rows"),
        ({"call": "k", "kernel": [[0.5, 0.5]] * 2, "branches": [[0, 2], [0, 2]]}, "two branches"),
        ({"call": "k", "kernel": {"scale": "s", "low": 0, "high": 1}, "branches": [[0, 2], [1, 2]]}, "unknown scale"),
    ],
)
def test_a_faulty_policy_names_its_node(node, words):
    task = cf.Task(sources={"a": [[0.5, 0.5], [1, 0]]}, repeat=False)
    sources = [{"name": name, "kind": "noisy", "replies": [0, 1]} for name in ("a", "lost")]
    with pytest.raises(cf.InputError, match=f"node 1.*{words}"):
        cf.audit(task, policy_of([{"call": "a", "branches": [], "otherwise": 1}, node, {"output": 0}], sources))
