import json
from collections import defaultdict

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import callfront as cf
from callfront.files import records

LOG = pd.DataFrame(
    [
        (7, "small", True, 0.5, "easy", "def f():\n    return [1]"),
        (7, "large", True, 4.0, "easy", "x"),
        (7, "small", False, 1.5, "easy", '"'),
        (3, "large", False, 2.0, "hard", "y"),
        (3, "small", False, 0.25, "hard", ""),
        (3, "large", True, 3.0, "hard", "z"),
    ],
    columns=["task_id", "model", "passed", "seconds", "level", "answer"],
)
ROLES = {"world": "task_id", "response": "model", "outcome": "passed", "cost": "seconds", "sources": "*"}
COUNTED = cf.Task(
    worlds=["7", "3"],
    passes={"small": [1, 0], "large": [1, 1]},
    trials={"small": [2, 1], "large": [1, 2]},
    cost={"small": [1, 0.25], "large": [4, 2.5]},
    sources={"level": ["easy", "hard"]},
).to_json()
HEAD = "case,response,outcome,cost\n"


def test_repeated_rows_become_counts_in_every_form(saved, piped, form):
    path = saved(LOG, form)
    assert cf.load(path, **ROLES).to_json() == COUNTED
    assert cf.load(piped(path.read_bytes()), **ROLES).to_json() == COUNTED


def test_one_row_for_each_pair_is_the_wide_table(saved):
    long = cf.load(saved("Case,Response,Outcome,weight,source:s\np,a,1,2,u\nq,b,1,3,v\np,b,0,2,u\nq,a,0,3,v\n"))
    assert long.to_json() == cf.load(saved("world,weight,accept:a,accept:b,source:s\np,2,1,0,u\nq,3,0,1,v\n")).to_json()


def test_rows_of_counts_add_up(saved):
    task = cf.load(saved("case,response,passes,trials,cost\np,a,1,1,4\np,a,1,3,8\n"))
    assert (task.passes.tolist(), task.trials.tolist(), task.cost.tolist()) == ([[2]], [[4]], [[7]])


def test_a_log_of_one_model_needs_no_response_but_several_are_never_pooled(saved):
    task = cf.load(saved("task_id,sample,passed\np,0,1\np,1,0\nq,0,0\nq,1,0\n"), world="task_id", outcome="passed")
    assert (task.responses, task.passes.tolist()) == (("passed",), [[1], [0]])
    with pytest.raises(cf.InputError, match="response='model'"):
        cf.load(saved(LOG), world="task_id", outcome="passed")


def test_missing_pairs_are_counted_and_follow_the_rule(saved):
    path = saved(HEAD + "p,a,1,1\np,a,1,1\np,b,1,6\nq,b,0,2\nr,b,1,4\n")
    with pytest.raises(cf.InputError, match="2 of 6 pairs .* such as 'q' with 'a'; add --missing fail"):
        cf.load(path)
    failed = cf.load(path, missing="fail")
    assert (failed.passes[:, 0].tolist(), failed.trials[:, 0].tolist()) == ([2, 0, 0], [2, 2, 2])
    assert failed.cost.tolist() == [[1, 6], [1, 2], [1, 4]]
    assert cf.load(path, missing="drop").worlds == ("p",)


def test_a_row_without_an_outcome_follows_the_rule(saved):
    path = saved(HEAD + "p,a,1,1\np,a,,\np,a,0,3\n")
    with pytest.raises(cf.InputError, match=r"row 2 \(line 3\), column 'outcome'.*1 of 3 rows"):
        cf.load(path)
    assert [cf.load(path, missing=rule).trials.item() for rule in ("fail", "drop")] == [3, 2]
    assert cf.load(path, missing="fail").cost.item() == 2


@pytest.mark.parametrize(
    ("text", "roles", "words"),
    [
        (HEAD + "p,a,1,1\n\np,a,0.7,1\n", {}, r"row 2 \(line 4\), column 'outcome': the cell is '0.7'"),
        (HEAD + "p,a,1,1\np,a,1,-1\n", {}, r"row 2 \(line 3\), column 'cost': the cost is -1"),
        (HEAD + "p,a,1,\n", {}, "the cost is missing"),
        (HEAD + "p,a,1,1\n,a,1,1\n", {}, r"row 2 \(line 3\), column 'case': the world is missing"),
        (HEAD + "p,,1,1\n", {}, "column 'response': the response is missing"),
        (HEAD + "p,a,1,1\np,b,1,2\n", {"sources": "cost"}, r"row 2 .* is '2' but '1' in row 1 .* same world 'p'"),
        (HEAD + "p,a,1,1\nq,b,1,2\n", {"missing": "drop"}, "leaves none"),
        ("response,outcome\na,1\n", {}, "no column names the worlds"),
        ('{"case": 1}\n\n{"case": 2,}\n', {}, "line 3, column 12"),
        ('{"case": 1}\n{"case": 2}\n[1]\n', {}, r"line 3 is \[1\]"),
        ('{"case": 1, "response": 2, "outcome": [1, 0]}\n' * 2, {}, "'outcome' holds lists"),
    ],
)
def test_bad_logs_name_the_place(saved, text, roles, words):
    with pytest.raises(cf.InputError, match=words):
        cf.load(saved(text), **roles)


def test_a_harness_may_nest_and_vary_its_fields(saved, monkeypatch):
    monkeypatch.setattr(records, "_BATCH", 1)
    rows = [
        {"doc_id": 1, "model": "m", "metrics": {"acc": 1.0}, "resps": [["a"]], "text": "\ud83d", "extra": {"a": [1]}},
        {"doc_id": "1", "model": "m", "metrics": {"acc": False}, "extra": 3, "loss": float("nan")},
        {"doc_id": 2**70, "model": "m", "metrics": {"acc": 1, "f1": 0.5}, "doc": {"level": 2}},
    ]
    path = saved("\r\n".join(map(json.dumps, rows)), "samples.jsonl")
    task = cf.load(path, world="doc_id", response="model", outcome="metrics.acc", sources="doc.*")
    assert (task.worlds, task.trials.tolist(), task.passes.tolist()) == (("1", str(2**70)), [[2], [1]], [[1], [1]])
    assert task.to_json()["sources"] == {"doc.level": [None, "2"]}


def test_parquet_structs_go_by_dotted_names(saved):
    frame = pd.DataFrame({"case": [1, 1], "response": "m", "score": [{"ok": True}, {"ok": False}], "turns": [[1], []]})
    assert cf.load(saved(frame, "frame.parquet"), outcome="score.ok").passes.tolist() == [[1]]


def test_counts_agree_with_a_tally(saved):
    @given(st.lists(st.tuples(st.integers(0, 4), st.sampled_from("abc"), st.booleans(), st.integers(0, 9)), min_size=1))
    def check(rows):
        task = cf.load(saved(HEAD + "".join(",".join(map(str, row)) + "\n" for row in rows)), missing="fail")
        tally = defaultdict(list)
        for case, response, *draw in rows:
            tally[task.worlds.index(str(case)), task.responses.index(response)].append(draw)
        repeated = max(map(len, tally.values())) > 1
        passes = task.passes if repeated else task.accept
        assert passes.sum() == sum(row[2] for row in rows)
        for pair, draws in tally.items():
            assert passes[pair] == sum(passed for passed, _ in draws)
            assert not repeated or task.trials[pair] == len(draws)
            assert task.cost[pair] == pytest.approx(np.mean([cost for _, cost in draws]))

    check()


def test_two_spellings_of_a_response_are_not_two_responses(saved):
    assert cf.load(saved(HEAD + "p,\xe9,1,1\nq,e\u0301,0,1\n")).accept.tolist() == [[True], [False]]
    with pytest.raises(cf.InputError, match="'gpt 4' and 'gpt_4' look like one"):
        cf.load(saved(HEAD + "p,gpt 4,1,1\nq,gpt_4,0,1\n"), missing="fail")


def test_an_empty_response_pools_the_rows_of_a_case(saved):
    assert cf.load(saved(LOG), world="task_id", outcome="passed", response="").trials.tolist() == [[3], [3]]


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_a_log_in_a_data_frame_needs_no_file(frame):
    log = frame({"id": ["007", "007", "NA", "NA"], "model": list("abab"), "ok": [1, 0, 0, 1], "s": [0.5, 0.5, 2, 2.0]})
    task = cf.load(log, world="id", response="model", outcome="ok", sources="*").to_json()
    assert (task["worlds"], task["accept"], task["sources"]) == (["007", "NA"], ["10", "01"], {"s": [0.5, 2]})


def test_least_trials_leaves_out_a_short_world(saved, command):
    path = saved("world,passes:a,trials:a\np,1,4\nq,3,4\nr,1,1\n")
    assert cf.load(path, least_trials=4).worlds == ("p", "q")
    assert command("plan", path, "--calls", 0, "--least-trials", 4, "--json").json["success"] == 0.5
