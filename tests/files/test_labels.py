"""Two spellings are one value, or an error names both: in every format, in `Task`, and when a policy runs."""

import json

import pandas as pd
import polars as pl
import pytest

import callfront as cf
from callfront.policies.replies import SourceType, Unseen
from callfront.show.sheet import sheet_cell

NFC, NFD = "Bogot\xe1", "Bogota\u0301"


@pytest.fixture(params=["plain.csv", "lines.jsonl", "frame.parquet", "book.xlsx", "pandas", "polars", "Task"])
def read(request, saved):
    """Build a task from columns of text, by each way that there is."""

    def build(answers, source, group=None, **options):
        columns = {"answer": answers, "source:s": source} | ({"group": group} if group else {})
        if request.param == "Task":
            return cf.Task(answers=answers, sources={"s": source}, group=group, **options)
        if request.param in ("pandas", "polars"):
            return cf.load((pd if request.param == "pandas" else pl).DataFrame(columns), **options)
        return cf.load(saved(pd.DataFrame(columns), request.param), **options)

    return build


def policy_of(task):
    return cf.plan(task, calls=1, verifications=0, threads=1).policy


def test_accents_have_one_encoding(read):
    task = read([NFC, NFD, "y"], [NFD, NFC, "Lima"], [NFC, NFD, "g"])
    assert (task.responses, task.sources[0].codes.tolist(), task.group) == ((NFC, "y"), [0, 0, 1], (NFC, NFC, "g"))


@pytest.mark.parametrize("column", range(3))
def test_letter_case_is_named_with_both_readings(read, column):
    columns = [["x", "x", "y"] for _ in range(3)]
    columns[column] = ["smooth", "Smooth", "rough"]
    with pytest.raises(cf.InputError, match="row 2.*'smooth' and 'Smooth'.*--letter-case merge.*--letter-case keep"):
        read(*columns)
    for letter_case, count in (("merge", 2), ("keep", 3)):
        task = read(*columns, letter_case=letter_case)
        assert len([task.responses, task.sources[0].replies, set(task.group)][column]) == count


def test_full_width_letters_are_named_too():
    with pytest.raises(cf.InputError, match="'gpt' and 'ｇｐｔ'"):
        cf.Task(answers=["gpt", "ｇｐｔ"])


def test_decimal_commas(read):
    task = read(["0,5", "0.5", "7"], ["0,5", "2,25", "1.5"])
    assert (task.responses, task.sources[0].values.tolist()) == (("0,5", "7"), [0.5, 2.25, 1.5])


@pytest.mark.parametrize("versions", [["3.1", "3.10", "3.9"], ["3.9", "3.10", "3.11"], ["3.1", "3.10", "3.10.2"]])
def test_versions_stay_apart(read, versions):
    (source,) = read(list("abc"), versions).sources
    assert (source.replies, source.nearest) == (tuple(versions), False)


@pytest.mark.parametrize("cells", [["2.5", "2.50", "7"], ["3.8", "3.10", "3.12"]])
def test_what_may_be_versions_or_numbers_is_named(read, cells):
    with pytest.raises(cf.InputError, match=f"'{cells[0]}' and '{cells[1]}' may be versions or numbers"):
        read(list("abc"), cells)
    assert read(list("abc"), cells, kinds={"s": "numeric"}).sources[0].values.tolist() == list(map(float, cells))
    assert read(list("abc"), cells, kinds={"s": "categorical"}).sources[0].replies == tuple(cells)


@pytest.mark.parametrize("cells", [["2.50", "3.10", "7.25"], ["0.5", "0.50", "0.05"], ["1", "1.0", "1.5"]])
def test_measurements_are_not_versions(read, cells):
    assert read(list("abc"), cells).sources[0].values.tolist() == list(map(float, cells))


def test_versions_late_in_a_long_column(saved):
    rows = [f"a,{major}.{minor}" for major in range(9) for minor in range(1, 10)] * 20
    with pytest.raises(cf.InputError, match=r"row 1621 .*'3.1' and '3.10'"):
        cf.load(saved("\n".join(["answer,source:s", *rows, "b,3.10"])))


@pytest.mark.parametrize("rows", ["Q1,a,1\nq1,a,0\n", "q,GPT,1\nq,gpt,0\n"])
def test_a_logs_worlds_and_responses(saved, rows):
    path = saved("case,response,outcome\n" + rows)
    with pytest.raises(cf.InputError, match=r"row 2 \(line 3\).*differ only in letter case"):
        cf.load(path)
    assert cf.load(path, letter_case="merge").trials.tolist() == [[2]]
    assert cf.load(path, letter_case="keep").accept.size == 2


def test_a_source_is_constant_in_any_spelling(saved):
    log = f"case,response,outcome,s\np,a,1,{NFC}\np,b,0,{NFD}\n"
    assert cf.load(saved(log), sources="*").sources[0].replies == (NFC,)
    with pytest.raises(cf.InputError, match="'easy' and 'Easy'"):
        cf.load(saved(log.replace(NFC, "easy").replace(NFD, "Easy")), sources="*")


def test_a_second_file_is_joined_in_any_spelling(saved):
    main, second = saved(f"world,answer\n{NFC},x\nlima,y\n"), saved(f"world,s\nLima,u\n{NFD},v\n", "f.csv")
    with pytest.raises(cf.InputError, match="'lima'; if it is 'Lima', add --letter-case merge"):
        cf.load(main, sources_file=second)
    assert cf.load(main, sources_file=second, letter_case="merge").to_json()["sources"] == {"s": ["v", "u"]}


def test_headers_and_names_in_either_encoding(saved):
    task = cf.load(saved(f"answer,{NFD}\nx,0.5\n"), sources=NFC, kinds={NFC: "categorical"})
    assert task.kinds == {NFD: "categorical"}
    with pytest.raises(cf.InputError, match="is repeated"):
        cf.load(saved(f"accept:{NFC},accept:{NFD}\n1,0\n"))
    assert cf.Task(accept={NFC: [1]}, cost={NFD: 3}).cost.tolist() == [[3]]
    assert cf.Task(answers=[NFD], responses=["y", NFC]).answers.tolist() == [1]


def test_a_saved_task_keeps_its_labels_and_kinds(tmp_path):
    sources = {"gene": ["Aa", "aa"], "size": [1, 5], "code": [1, 5]}
    task = cf.Task(answers=["x", "X"], sources=sources, kinds={"code": "categorical"}, letter_case="keep")
    task.save(tmp_path / "task.json")
    again = cf.load(tmp_path / "task.json")
    assert again.to_json() == task.to_json() and [source.nearest for source in again.sources] == [False, True, False]


def test_replies_at_run_time():
    labels = SourceType("categorical", (NFD, "0.5", "3.1", "4.20", "2"))
    assert [labels.read(reply) for reply in (NFC, NFC.upper(), "0,5", "2.0", 4.2)] == [NFD, NFD, "0.5", "2", "4.20"]
    assert {labels.read(reply) for reply in ("3.10", "4.2", "3")} == {Unseen.REPLY}
    numbers = SourceType("numeric")
    assert [numbers.read(reply) for reply in ("0,5", "1.200,5", "\u22122", "1,200")] == [0.5, 1200.5, -2, Unseen.REPLY]


def test_an_unseen_number_follows_the_nearest_one_seen(saved):
    sizes, answers = [10, 20, 60, 70, 160], ["small"] * 3 + ["large"] * 2
    policy = policy_of(cf.Task([1, 1, 1, 9, 9], answers=answers, sources={"size": sizes}))
    policy = cf.load(saved(json.dumps(policy.to_json()), "policy.json"))
    given = [15, "64,9", 65, "65.1", -3, "1e400", 10**400]
    expected = ["small", "small", "small", "large", "small", "large", "large"]
    assert [policy.route({"size": size})[0] for size in given] == expected
    assert "nearest one seen, 10" in policy.routing({"size": 15}).notes[0] and not policy.routing({"size": "10"}).notes
    assert cf.audit(cf.Task(answers=["small", "large"], sources={"size": [15.5, 99]}), policy).success == 1


@pytest.mark.parametrize(
    ("name", "cells", "kinds"),
    [("s", [8, 17], {"s": "categorical"}), ("java_version", [8, 17], None), ("s", ["008", "017"], None)],
)
def test_codes_and_versions_have_no_nearest(name, cells, kinds):
    policy = policy_of(cf.Task([1, 9], answers=["old", "new"], sources={name: cells}, kinds=kinds))
    assert list(policy.route({name: 9})) == ["new"] and "nearest" not in policy.to_json()["sources"][0]


def test_an_audit_reads_new_rows_as_a_run_does(saved):
    policy = policy_of(cf.load(saved(f"answer,source:{NFC}\nold,3.1\nnew,3.10\nold,3.9\nnew,3.11\nold,3.9\n")))
    new_rows = cf.load(saved(f"answer,source:{NFD}\nNew,3.10\nNew,3.11\n"))
    assert new_rows.kinds == {NFD: "numeric"} and cf.audit(new_rows, policy).success == 1
    assert list(policy.route({NFD: "3.10"})) == ["new"]


def test_pass_words_are_those_of_a_file():
    assert cf.Task(accept={"a": ["correct", "Incorrect", "1,0"]}).accept[:, 0].tolist() == [True, False, True]


@pytest.mark.parametrize(
    "name", ["#N/A", "#DIV/0!", "#NAME?", "#NULL!", "#NUM!", "#REF!", "#VALUE!", "#SPILL!", "#n/a"]
)
def test_a_name_is_never_exported_as_an_error_value(name):
    assert (sheet_cell(name), sheet_cell("#hashtag")) == (f"'{name}", "#hashtag")
