"""Logs in the layouts that lm-evaluation-harness, Inspect, EvalPlus and SWE-bench write."""

import gzip
import json
import random
import struct
import zipfile
import zlib
from contextlib import suppress

import pyarrow as pa
import pytest

import callfront as cf

DATE = "2025-01-02T03-04-05.678901"


@pytest.fixture
def write(tmp_path):
    def save(name, data):
        (path := tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        lines = data if name.endswith(".jsonl") else [data]
        path.write_text(data if isinstance(data, str) else "".join(json.dumps(line) + "\n" for line in lines))
        return path

    return save


def table(task, values=None):
    """For each response, its value in each world."""
    values = (task.accept if task.passes is None else task.passes) if values is None else values
    return {name: dict(zip(task.worlds, own, strict=True)) for name, own in zip(task.responses, values.T, strict=True)}


def samples(kind="none", digest="d", **metrics):
    rows = [dict(zip(metrics, values, strict=True)) for values in zip(*metrics.values(), strict=True)]
    return [
        {"doc_id": at, "doc": {"level": "ab"[at % 2]}, "target": "4", "resps": [["4"]], "filtered_resps": ["4"]}
        | ({"filter": kind, "metrics": list(metrics)} if kind else {})
        | {"doc_hash": f"{digest}{at}", **row}
        for at, row in enumerate(rows)
    ]


def test_the_harness_has_a_folder_for_each_model_and_a_file_for_each_task(write, tmp_path):
    write(f"org__small/samples_arc_easy_{DATE}.jsonl", samples(acc=[1.0, 0.0], acc_norm=[0.0, 0.0]))
    write(f"org__small/samples_lambada_{DATE}.jsonl", samples(perplexity=[-3.5], acc=[0]))
    write(f"x/samples_arc_easy_{DATE}.jsonl", samples(acc=[0.0, 1.0], acc_norm=[1.0, 1.0])[::-1])
    write(f"x/samples_lambada_{DATE}.jsonl", samples(perplexity=[-1.5], acc=[1]))
    write(f"x/results_{DATE}.json", {"results": {}, "model_name": "large"})
    task = cf.load(tmp_path)
    assert table(task) == {
        "org/small": {"arc_easy/0": 1, "arc_easy/1": 0, "lambada/0": 0},
        "large": {"arc_easy/0": 0, "arc_easy/1": 1, "lambada/0": 1},
    }
    assert list(task.kinds) == ["benchmark"]
    task = cf.load(sorted(tmp_path.glob("*/*arc*")), outcome="acc_norm", sources="doc.level")
    assert table(task) == {"org/small": {"0": 0, "1": 0}, "large": {"0": 1, "1": 1}}
    assert list(task.kinds) == ["doc.level"]


@pytest.mark.parametrize(("first", "second", "asked"), [("strict", "loose", "loose"), (None, None, "filter 2")])
def test_filters_are_not_draws(write, caplog, first, second, asked):
    path = write("small.jsonl", samples(first, exact_match=[0, 1]) + samples(second, exact_match=[1, 1]))
    task = cf.load(path)
    assert task.passes is None and table(task) == {"small": {"0": 0, "1": 1}} and asked in caplog.text
    for name in (asked, f"exact_match,{asked}"):
        assert cf.load(path, outcome=name).accept.all()
    with pytest.raises(cf.InputError, match="'f1' is no score"):
        cf.load(path, outcome="f1")


def test_scores_are_found_beside_a_prompt_that_looks_like_them(write):
    rows = samples(acc=["True", "False"])
    rows[1] |= {"doc": {"level": ', "filter": "x", "metrics": ["acc"], "acc": 1}', "filter": "y"}}
    for more in ({}, {"sources": "doc.level"}):
        assert table(cf.load(write("m.jsonl", rows), **more)) == {"m": {"0": 1, "1": 0}}


def test_named_columns_still_read_samples_as_a_plain_log(write):
    path = write("m.jsonl", samples("strict", acc=[0, 1]) + samples("loose", acc=[1, 1]))
    assert cf.load(path, world="doc_id", response="filter", outcome="acc").responses == ("strict", "loose")


def test_ids_of_different_problems_are_refused(write):
    paths = [write("a.jsonl", samples(acc=[1, 0])), write("b.jsonl", samples(digest="other", acc=[1, 1]))]
    with pytest.raises(cf.InputError, match="doc_id 0 is one problem in"):
        cf.load(paths)
    assert len(cf.load(paths, world="doc_id")) == 2


def test_two_runs_of_a_model_stay_apart(write, tmp_path):
    for shots, passed in (("zero", 0), ("five", 1)):
        write(f"{shots}/m/samples_arc_{DATE}.jsonl", samples(acc=[passed]))
    assert table(cf.load(tmp_path)) == {"m (five)": {"0": 1}, "m (zero)": {"0": 0}}


def inspect_log(model, grades, created="2025-01-01", cost=0.5):
    spec = {"task": "evals/demo", "task_id": model, "model": model, "created": created}
    usage = {model: {"total_tokens": 7, "total_cost": cost}, "judge": {"total_tokens": 90, "total_cost": 9}}
    rows = [
        {"id": at, "epoch": epoch, "metadata": {"topic": "ab"[at % 2]}, "model_usage": usage}
        | {"scores": {} if grade == "!" else {"match": {"value": grade}, "judge": {"value": {"sure": 0.25}}}}
        for at, epochs in enumerate(grades)
        for epoch, grade in enumerate(epochs, 1)
    ]
    return {"version": 2, "status": "success", "eval": spec, "samples": rows}


def archive(path, log, form):
    members = {f"samples/{row['id']}_epoch_{row['epoch']}.json": row for row in log["samples"]}
    members["_journal/start.json"] = {"eval": log["eval"]}
    if form != "unfinished":
        early = [{key: row[key] for key in ("id", "epoch", "scores")} for row in log["samples"]]
        members |= {
            "header.json": {"eval": log["eval"]},
            "summaries.json": early if form == "early" else log["samples"],
        }
    texts = {name: json.dumps(member).encode() for name, member in members.items()}
    with zipfile.ZipFile(path, "w", zipfile.ZIP_STORED if form == "zstd" else zipfile.ZIP_DEFLATED) as file:
        for name, text in texts.items():
            frames = b"".join(pa.compress(half, "zstd", asbytes=True) for half in (text[:9], text[9:]))
            file.writestr(name, frames if form == "zstd" else text)
        for entry in file.infolist() if form == "zstd" else ():  # The directory is written from these on closing.
            text = texts[entry.filename]
            entry.compress_type, entry.file_size, entry.CRC = 93, len(text), zlib.crc32(text)
    return path


@pytest.mark.parametrize("form", ["json", "deflate", "zstd", "early", "unfinished"])
def test_inspect(write, tmp_path, form):
    log = inspect_log("org/m", ["CI", "NI", "CC"])
    path = write("log.json", log) if form == "json" else archive(tmp_path / "log.eval", log, form)
    task = cf.load(path)
    assert table(task) == {"org/m": {"0": 1, "1": 0, "2": 2}} and (task.trials == 2).all() and (task.cost == 0.5).all()
    task = cf.load(path, cost="total_tokens", sources="metadata.*", checker="judge.sure")
    assert (task.cost == 7).all() and list(task.kinds) == ["metadata.topic"] and (task.checker == 0.25).all()


def test_inspect_with_errors_partial_credit_and_retries(write, tmp_path):
    failed = write("first.json", inspect_log("m", ["C", "!"]))
    with pytest.raises(cf.InputError, match=r"row 2 of first\.json.*--missing"):
        cf.load(failed)
    assert table(cf.load(failed, missing="fail")) == {"m": {"0": 1, "1": 0}}
    write("again.json", inspect_log("m", ["C", "P"], "2025-01-02", cost=None))
    with pytest.raises(cf.InputError, match="--passing"):
        cf.load(tmp_path, outcome="match")
    task = cf.load(tmp_path, passing=">=0.5")
    assert table(task) == {"m": {"0": 1, "1": 1}} and task.passes is None and task.cost is None


def evalplus(*problems):
    draws = [[{"base_status": base, "plus_status": plus} for base, plus in own] for own in problems]
    return {"date": "2025-01-02 03:04", "hash": "0", "eval": {f"HumanEval/{at}": own for at, own in enumerate(draws)}}


def test_evalplus_checks_with_the_base_tests_and_counts_all(write, tmp_path):
    write("small_eval_results.json", evalplus([("pass", "fail"), ("pass", "pass")], [("timeout", "pass")] * 2))
    early = {"nfiles": 2, "base": [["success", []], ["failed", []]], "plus": [["success", []], ["failed", []]]}
    write("large/eval_results.json", {"eval": {"HumanEval/1": early, "HumanEval/0": early}})
    task = cf.load(tmp_path)
    assert table(task) == {"small": {"HumanEval/0": 1, "HumanEval/1": 0}, "large": {"HumanEval/0": 1, "HumanEval/1": 1}}
    assert task.checker.tolist() == [[[1, 1], [1, 0]], [[0, 0], [1, 0]]]
    assert cf.load(tmp_path, checker="").checker is None
    write("tiny.eval_results.json", evalplus([("pass", None)], [("fail", None)]))
    with pytest.raises(cf.InputError, match="one that all have"):
        cf.load(tmp_path)
    task = cf.load(tmp_path, outcome="base")
    assert task.checker is None and task.passes.sum(axis=0).tolist() == [2, 1, 2]


A, B, C = "org__my-lib-1", "org__my-lib-2", "x__y-3"
DETAILS = {A: {"resolved": True, "cost": 0.5}, B: {"resolved": False, "cost": 2}, C: {"resolved": False, "cost": 1}}


def test_a_report_of_swebench(write):
    report = {"resolved_instances": 1, "submitted_ids": [A, B, C], "resolved_ids": [A], "unresolved_ids": []}
    report |= {"empty_patch_ids": [B], "error_ids": [C], "unremoved_images": ["image"], "schema_version": 2}
    task = cf.load(write("m.run.json", report))
    assert table(task) == {"m.run": {A: 1, B: 0, C: 0}} and set(task.sources[0].replies) == {"org/my-lib", "x/y"}
    path = write("m.run.json", report | {"incomplete_ids": ["x__y-4"]})
    assert [len(cf.load(path, missing=way)) for way in ("drop", "fail")] == [3, 4]


def test_a_submission_that_omits_its_failures(write, tmp_path):
    path = write("a/results/results.json", {"no_generation": [], "no_logs": [], "resolved": [B]})
    with pytest.raises(cf.InputError, match="does not list the problems that failed"):
        cf.load(path)
    task = cf.load(path, sources_file=write("all.csv", f"instance_id,repo\n{A},p\n{B},p\n{C},q\n"))
    assert table(task) == {"a": {A: 0, B: 1, C: 0}} and list(task.kinds) == ["repo"]
    write(
        "a/results/resolved_by_repo.json",
        {"org/my-lib": {"resolved": 1, "total": 2}, "x/y": {"resolved": 0, "total": 1}},
    )
    assert sorted(cf.load(path).accept[:, 0]) == [0, 0, 1]
    write("b/per_instance_details.json", DETAILS)
    write("b/results/results.json", {"resolved": [A]})
    assert table(cf.load(tmp_path)) == {"a": {A: 0, B: 1, C: 0}, "b": {A: 1, B: 0, C: 0}}
    write("c/results/results.json", {"resolved": ["x__y-9"]})
    with pytest.raises(cf.InputError, match="for other problems"):
        cf.load(tmp_path)


def test_the_leaderboard(write):
    entries = [{"name": "m", "per_instance_details": DETAILS}, {"name": "without details"}]
    boards = [{"name": "Lite", "results": entries[1:]}, {"name": "Verified", "results": entries}]
    boards.append({"name": "Other", "results": [{"name": "n", "per_instance_details": DETAILS}]})
    path = write("leaderboards.json", {"leaderboards": boards})
    for task in (cf.load(path), cf.load(write("info.json", {"m": DETAILS}))):
        assert table(task, task.cost) == {"m": {A: 0.5, B: 2, C: 1}}
    assert cf.load(path, sheet="other").responses == ("n",)


def test_a_table_for_each_model(write, tmp_path):
    paths = [write("small.csv", "id,ok\n1,pass\n2,fail\n"), write("large.v2.csv", "OK;ID\npass;2\npass;1\n")]
    expected = {"small": {"1": 1, "2": 0}, "large.v2": {"1": 1, "2": 1}}
    for given in (paths, tmp_path, tmp_path.glob("*.csv")):
        assert table(cf.load(given, world="id", outcome="ok")) == expected
    write("small.csv", "id,ok\n1,pass\n2,perhaps\n")
    with pytest.raises(cf.InputError, match=r"row 2 \(line 3\) of .*small\.csv"):
        cf.load(paths[::-1], world="id", outcome="ok")
    for given, words in (([paths[0], paths[0]], "twice"), ([paths[0], write("m.json", DETAILS)], "of one kind")):
        with pytest.raises(cf.InputError, match=words):
            cf.load(given)


def test_the_commands_take_files_and_folders(write, tmp_path, command):
    paths = [write("runs/small.json", DETAILS), write("runs/large.json", dict.fromkeys(DETAILS, DETAILS[A]))]
    found = command("pass-rates", *paths, "--json").json
    assert [own["prompts"] for own in found["unrewarded"]] == [[B, C], []] and found["unsolved"] == []
    assert command("plan", tmp_path / "runs", "--calls", 0, "--json").json["success"] == 1
    assert command("price", *paths, "--success", 1, "--json").json["expected_cost"] == 0.5
    assert command("plan", tmp_path / "runs", "--calls", 0, "--out", paths[0]).refused("would replace")
    for _ in range(2):  # A policy beside the logs is no log.
        assert command("plan", tmp_path / "runs", "--calls", 0, "--out", tmp_path / "runs/policy.json").status == 0


def test_gzip_and_a_byte_order_mark(tmp_path):
    (path := tmp_path / "m.json.gz").write_bytes(gzip.compress(json.dumps(DETAILS, indent=1).encode("utf-8-sig")))
    assert table(cf.load(path)) == {"m": {A: 1, B: 0, C: 0}}


def test_damage_gives_an_input_error_or_a_task(tmp_path):
    coins, log = random.Random(0), inspect_log("m", ["CI", "IC"])
    for form in ("zstd", "deflate"):
        whole = archive(path := tmp_path / "log.eval", log, form).read_bytes()
        for _ in range(30):
            at = coins.randrange(len(whole))
            path.write_bytes(whole[:at] + struct.pack("B", coins.randrange(256)) + whole[at + 1 :])
            with suppress(cf.InputError):
                assert table(cf.load(path)) == {"m": {"0": 1, "1": 1}}

    def changed(data):
        if not isinstance(data, dict | list) or not data or coins.random() < 0.15:
            return coins.choice([None, [], {}, 3, "x", [[]], {"a": {}}])
        key = coins.choice(list(data) if isinstance(data, dict) else range(len(data)))
        data[key] = changed(data[key])
        return data

    for data in (log, DETAILS, evalplus([("pass", "fail")]), samples(acc=[1, 0]), {"resolved": [A], "generated": [A]}):
        for _ in range(30):
            (path := tmp_path / "log.json").write_text(json.dumps(changed(json.loads(json.dumps(data)))))
            with suppress(cf.InputError):
                assert len(cf.load(path)) <= 3


def test_pass_rates_lists_the_prompts_without_reward():
    task = cf.Task([1, 1, 1, 0], passes={"a": [0, 0, 1, 0], "b": [0, 2, 1, 0]}, trials=2, worlds=list("pqrs"))
    found = cf.pass_rates(task)
    assert [(own.prompts, own.trials) for own in found.unrewarded] == [(("p", "q"), (2, 2)), (("p",), (2,))]
    assert found.unsolved == ("p",)
    assert "No draw of any response passed on 1 prompt: p." in found.to_html()
    assert len(found.to_csv(table="prompts").splitlines()) == 4
