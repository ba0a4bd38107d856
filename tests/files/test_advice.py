"""The roles that an error suggests are right, or it suggests none."""

import random

import pandas as pd
import pytest

import callfront as cf
from callfront.files.roles import MissingRoles


def advice(table, **roles):
    with pytest.raises(MissingRoles) as refusal:
        cf.load(table, **roles)
    return refusal.value


def followed(table):
    roles = advice(table).roles
    assert roles
    return cf.load(table, **{role: names[0] if len(names) == 1 else names for role, names in roles.items()})


def log(problems=24, **levels):
    """A row for each problem and each combination of the `levels`, with seeded outcomes."""
    rows = pd.MultiIndex.from_product([range(problems), *levels.values()], names=["doc_id", *levels]).to_frame(False)
    coins = random.Random(0)
    return rows.assign(topic=[f"t{n % 3}" for n in rows.doc_id], passed=[coins.random() < 0.5 for _ in rows.index])


def test_logs_of_lm_eval_need_no_roles(shared):
    arc = cf.load(shared / "samples/logs/samples_arc.jsonl")
    assert len(arc) == 24 and not arc.sources
    assert [(rate.size, rate.pass_at_k) for rate in cf.pass_rates(arc).rates] == [(1, pytest.approx(0.25))]
    for outcome, passed in ((None, 0.25), ("flexible-extract", 0.75)):
        rates = cf.pass_rates(cf.load(shared / "samples/logs/samples_gsm8k.jsonl", outcome=outcome)).rates
        assert [(rate.size, rate.pass_at_k) for rate in rates] == [(1, passed)]


def test_routerbench(shared):
    task = followed(shared / "samples/logs/routerbench.csv")
    assert (task.responses, task.cost[0].tolist(), list(task.kinds)) == (
        ("gpt-4", "mixtral"),
        [0.01, 0.001],
        ["eval_name"],
    )


def test_real_tables(shared):
    assert advice(shared / "data/logs/heart.csv").roles["answer"] == ["num"]
    assert advice(shared / "data/logs/routellm_mmlu.csv").roles == {
        "accept": ["mixtral", "gpt4"],
        "sources": ["subject", "length"],
    }
    task = followed(shared / "data/logs/livecodebench_pass1.csv")
    assert (len(task.responses), list(task.kinds)) == (16, ["date", "difficulty", "platform"])


def test_one_row_for_each_problem_is_not_grouped_by_its_answer():
    rows = log().assign(
        target=list("ABCD") * 6, filter="none", acc_norm=[0, 1] * 12, finish_reason=["stop", "length"] * 12
    )
    assert advice(rows).roles == {"world": ["doc_id"], "outcome": ["passed"], "sources": ["topic"]}


@pytest.mark.parametrize("setting", ["filter", "temperature", "wording"])
def test_a_setting_is_no_second_draw(setting):
    values = {setting: [0, 0.7] if setting == "temperature" else ["strict", "loose"]}
    assert followed(log(**values)).accept.shape == (24, 2)
    assert advice(log(**values), world="doc_id", outcome="passed").roles["response"] == [setting]
    refusal = advice(log(model=["a", "b"], **values))
    assert not refusal.roles and f"differ in '{setting}'" in str(refusal)


@pytest.mark.parametrize("draw", ["sample", "epoch", "seed", "run_id"])
def test_numbered_draws_are_counted_once(draw):
    rows = log(model=["a", "b"], **{draw: [0, 1]})
    assert followed(rows).trials.tolist() == [[2, 2]] * 24
    refusal = advice(pd.concat([rows, rows[:3]], ignore_index=True))
    assert not refusal.roles and "twice" in str(refusal)


def test_a_models_text_is_neither_a_response_nor_a_setting():
    rows = log(sample=[0, 1]).drop(columns="sample").assign(response=[f"text {n % 40}" for n in range(48)])
    assert advice(rows).roles["world"] == ["doc_id"] and "response" not in advice(rows).roles


def test_ids_that_restart_in_each_data_set_are_no_worlds():
    rows = log(task=["arc", "gsm8k"])
    assert not advice(rows).roles
    assert advice(rows.assign(question=[f"Why {n}?" for n in range(48)])).roles["world"] == ["question"]


def test_a_data_set_is_no_world():
    rows = log().rename(columns={"doc_id": "id", "topic": "task"})
    assert advice(rows).roles == {"world": ["id"], "outcome": ["passed"], "sources": ["task"]}


def test_no_source_gives_the_outcome_away():
    rows = log(60, model=["a", "b"])
    wide = rows.pivot(index="doc_id", columns="model", values="passed").astype(int)
    leaks = {
        "pick": wide.idxmax(axis=1),
        "ease": wide.sum(axis=1),
        "x": wide.a + wide.index / 100,
        "best_model": ["u", "v"] * 30,
        "gold": list("ABC") * 20,
        "a_tokens": wide.index % 7,
    }
    table = wide.assign(topic=list("pqr") * 20, **leaks)
    assert advice(table).roles == {"world": ["doc_id"], "accept": ["a", "b"], "sources": ["topic"]}
    assert advice(rows.join(table.drop(columns=["a", "b", "topic", "x"]), on="doc_id")).roles["sources"] == ["topic"]


def test_a_copy_of_the_answer_is_no_feature():
    table = pd.DataFrame({"size": [1, 2] * 15, "code": [7, 8, 9] * 10, "predicted": list("xy") * 15})
    assert advice(table.assign(species=list("xyz") * 10)).roles == {"answer": ["species"], "sources": ["size"]}


def test_costs_find_their_responses():
    table = pd.DataFrame(
        {"id": ["p", "q"], "b_cost": 5, "a_correct": [1, 0], "a_cost": 2, "b_correct": 1, "label": "C"}
    )
    task = followed(table)
    assert (task.responses, task.cost[0].tolist()) == (("a_correct", "b_correct"), [2, 5])


def test_no_word_is_guessed_to_pass():
    refusal = advice(log(model=["a", "b"]).drop(columns="passed").assign(status=["WA", "AC", "TLE"] * 16))
    assert not refusal.roles and "--passing" in str(refusal)


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_quoted_line_breaks_do_not_hide_the_header(saved, ending):
    text = '3.5" disks\nid,"long\nnote",a,b\np,"one\nx,""y"",z\n",1,0\nq,"two\n\nlines",0,1\n'.replace("\n", ending)
    assert followed(saved(text)).accept.tolist() == [[True, False], [False, True]]


def test_a_prompt_or_a_shared_sample_id_names_the_world():
    rollouts = log(rollout=range(4)).rename(columns={"doc_id": "prompt"}).drop(columns="rollout")
    assert followed(rollouts).trials.tolist() == [[4]] * 24
    assert followed(log(model=["a", "b"]).rename(columns={"doc_id": "sample_id"})).accept.shape == (24, 2)


def test_a_setting_with_a_missing_row_is_still_one():
    assert advice(log(extractor=["first", "last"])[1:]).roles["response"] == ["extractor"]


def test_copied_rows_are_no_draws():
    rows = log(model=["a", "b"]).assign(latency=[1.37 + n for n in range(48)])
    assert not advice(pd.concat([rows, rows], ignore_index=True)).roles
