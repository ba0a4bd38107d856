"""Saving, loading and running plans, from Python and from the command."""

import json
import subprocess
import sys

import numpy as np
import pytest

import callfront as cf
from callfront.policies.replies import SourceType, Unseen
from callfront.policies.tree import from_json

TABLE = """world,answer,source:colour,source:size
a,cherry,red,1.5
b,apple,red,7.5
c,apple,red,8
d,melon,red,20
e,$(touch hacked) lime,green,7.5
f,plum,,1.5
"""


@pytest.fixture
def table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "fruit.csv").write_text(TABLE)
    return tmp_path / "fruit.csv"


def replies_of(task, row):
    cells = {source.name: source.to_json()[row] for source in task.sources}
    return cells.__getitem__


@pytest.mark.parametrize("spell", [lambda reply: reply, lambda reply: "" if reply is None else f" {reply}".upper()])
def test_a_loaded_plan_solves_the_rows_that_it_claims(table, spell):
    task = cf.load(table)
    result = cf.plan(task, calls=3)
    result.save("plan.json")
    policy = cf.load("plan.json")
    assert policy == result.policy and result.success == 1
    for row, answer in enumerate(task.answers):
        run = policy.run(lambda name, row=row: spell(replies_of(task, row)(name)), None)
        assert (run.answer, run.verified, run.notes) == (task.responses[answer], False, ())
        assert run.calls <= 2  # The size is fetched once, however often it is tested.


def test_an_unseen_reply_falls_back_to_the_best_list():
    task = cf.Task([1, 2, 3, 4, 5], answers=list("abcde"), sources={"s": list("xxyyz")})
    run = cf.plan(task, calls=1, verifications=1).run(lambda _: "w", lambda _: False)
    assert ([event.subject for event in run.trace], run.answer) == (["s", "e"], "d")
    assert "'w'" in run.notes[0]
    assert cf.plan(task, total=2).run(lambda _: "w", lambda _: False).verifications == 1


def test_a_reply_of_unsolved_rows_is_not_unseen():
    task = cf.Task(accept=[[1, 0], [0, 1], [0, 0]], sources={"s": list("xyz")})
    assert not cf.plan(task, calls=1).run(lambda _: "z", None).notes


def test_replies_are_read_by_kind():
    words = SourceType("categorical", ("01", "1", "a", "A", "?", 2**70))
    assert [words.read(reply) for reply in ("01", 1, "A", "?", str(2**70))] == ["01", "1", "A", "?", 2**70]
    assert {words.read(reply) for reply in ("1.0", None, 2**70 + 1)} == {Unseen.REPLY}
    assert SourceType("categorical", (False, True)).read("true") is True
    numbers = SourceType("numeric")
    assert [numbers.read(reply) for reply in ("1e3", "NA", np.nan, "x")] == [1000, None, None, Unseen.REPLY]
    assert numbers.read(np.float32(0.1)) == float(np.float32(0.1))


def test_a_noisy_source_is_called_afresh():
    plan = cf.plan(cf.Task(answers=["H", "T"], sources={"coin": {"h": [0.8, 0.3], "t": [0.2, 0.7]}}), calls=3)
    replies = iter("thh")
    assert plan.run(lambda _: next(replies), None).answer == "H"


def test_the_command_runs_a_plan_and_resumes(table, command):
    table.write_text("weight,answer,source:colour\n2,pear,green\n1,$(touch hacked) lime,green\n3,apple,red\n")
    assert command("plan", table, "--calls", 1, "--verifications", 1, "--out", "plan.json").status == 0
    (table.parent / "user.py").write_text(
        "import sys\n"
        "open('paid', 'a').write('x')\n"
        "if sys.argv[1] == 'call': print({'colour': 'green'}[sys.argv[2]])\n"
        "else: sys.exit(int(open('status').read()))\n"
    )
    user = f'"{sys.executable}" user.py'
    run = ("run", "plan.json", "--call", f"{user} call", "--verify", f"{user} verify", "--log", "log", "--json")
    (table.parent / "status").write_text("7")
    assert command(*run).refused("status 7")
    (table.parent / "status").write_text("1")
    finished = command(*run).json
    assert (finished["answer"], finished["verified"], finished["resumed"]) == ("$(touch hacked) lime", False, 1)
    assert (table.parent / "paid").read_text() == "xxx" and not (table.parent / "hacked").exists()


def test_the_command_overrides_a_kind(table, command):
    kinds = [
        [item["kind"] for item in command("plan", table, "--calls", 1, "--json", *more).json["source_values"]]
        for more in ((), ("--kind", "size=categorical"))
    ]
    assert kinds == [["categorical", "numeric"], ["categorical", "categorical"]]
    assert command("plan", table, "--calls", 1, "--kind", "size").refused("--kind")
    assert command("plan", table).refused("budget")


def test_a_saved_plan_needs_no_numba(table):
    cf.plan(cf.load(table), calls=2).save("plan.json")
    script = "import sys, callfront; callfront.load('plan.json').start(); sys.exit('numba' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


def test_a_long_policy_needs_no_recursion():
    policy = cf.plan(cf.Task(np.ones(5000)), calls=0, verifications=4999).policy
    run = from_json(json.loads(json.dumps(policy.to_json()))).run(None, lambda response: response == 4998)
    assert (run.answer, run.verified, run.verifications) == (4998, True, 4999)


@pytest.mark.parametrize(
    ("node", "words"),
    [
        ({"call": "t", "branches": [], "otherwise": 2}, "node 1: it calls the unknown source 't'"),
        ({"call": "s", "branches": []}, "node 1: .* otherwise"),
        ({"call": "s", "branches": [["z", 2]], "otherwise": 2}, "node 1: the reply 'z'"),
        ({"call": "s", "branches": [["x"]], "otherwise": 2}, "node 1: the branch"),
        ({"call": "n", "branches": [], "otherwise": 2, "threshold": "1"}, "node 1: the threshold"),
        ({"verify": "a", "accepted": 2, "rejected": 3}, "node 1: it leads to 3"),
        ({"verify": "a", "accepted": 2, "rejected": 0}, "node 1 leads back to node 0"),
        ({"output": ["a"]}, "node 1: .* is no name"),
        (7, "node 1: 7 is no node"),
    ],
)
def test_a_broken_policy_names_the_node(node, words):
    sources = [{"name": "s", "kind": "categorical", "replies": ["x"]}, {"name": "n", "kind": "numeric", "replies": []}]
    nodes = [{"verify": "b", "accepted": 2, "rejected": 1}, node, {"output": "a"}]
    with pytest.raises(cf.InputError, match=words):
        from_json({"kind": "tree", "sources": sources, "nodes": nodes})
