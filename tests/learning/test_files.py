import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import callfront as cf
from benchmarks.learn_trials import Trial
from callfront.files import examples

NOISY = Path(__file__).parents[2] / "examples" / "labels.csv"
TARGETS, LABELS = [[0, 0], [0, 1], [1, 0], [1, 1]], [[0, 0], [0, 1], [1, 1], [1, 0]]
BANK = cf.Bank(["10", "01"], {"left": "10", "both": "11"}).to_json()
TABLE = "target:a,target:b,source:left,source:both\n0,0,0,0\n0,1,0,1\n1,0,1,1\n1,1,1,0\n"


def as_text(rows):
    return ["".join(map(str, row)) for row in rows]


def learn_text(folder, text, **options):
    (folder / "examples.csv").write_bytes(text.encode())
    return cf.learn(folder / "examples.csv", noise=0, **options)


@pytest.mark.parametrize(
    "form",
    [list, np.array, lambda rows: np.array(rows, bool), lambda rows: np.array(rows, float), pd.DataFrame, as_text],
)
def test_arrays_in_every_form(form):
    bank = cf.learn(form(TARGETS), form(LABELS), noise=0).bank
    assert bank.sources.tolist() == [[1, 0], [1, 1]] and bank.target.tolist() == [[1, 0], [0, 1]]


@pytest.mark.parametrize(
    ("targets", "labels", "message"),
    [
        (TARGETS, [[0, 0], [0, 2], [1, 1], [1, 0]], "labels row 2, column 2: the cell is 2"),
        (TARGETS, [[0, 0], [0, 1], [None, 1], [1, 0]], "labels row 3, column 1: the cell is missing"),
        (TARGETS, pd.DataFrame({"x": [0, 1, np.nan, 1]}), "labels row 3, column 'x': the cell is missing"),
        ([[0], [0.5]], [[0], [1]], "targets row 2, column 1: the cell is 0.5"),
        ([[0], [1]], [[[0, 0]], [[1, -1]]], "labels row 2, column 1, measurement 2: the cell is -1"),
        (TARGETS, [[0, 0], [0], [1, 1], [1, 0]], "labels row 2: the rows differ in length"),
        (TARGETS, {"x": [0, 1, 0, 1], "y": [0]}, "column 'y' has the shape"),
        (TARGETS, LABELS[:3], "targets has 4 rows but labels has 3"),
        ([], [], "targets has no rows"),
        (TARGETS, [[], [], [], []], "labels has the shape"),
        (TARGETS, 1, "labels is 1"),
        (TARGETS, None, "give targets and labels"),
        (TARGETS, np.zeros((4, 9000), bool), "at most 8,192"),
        (TARGETS, np.zeros((4, 1, 256), bool), "at most 255"),
    ],
)
def test_bad_arrays_are_refused_with_the_place(targets, labels, message):
    with pytest.raises(cf.InputError, match=message):
        cf.learn(targets, labels)


@pytest.mark.parametrize(
    "options", [{"noise": 0.5}, {"noise": "low"}, {"nuisance": -1}, {"max_nuisance": 1.5}, {"confidence": 1}], ids=str
)
def test_bad_options_are_refused(options):
    with pytest.raises(cf.InputError, match=f"{next(iter(options))} is"):
        cf.learn(TARGETS, LABELS, **options)


@pytest.mark.parametrize(
    "text",
    [
        TABLE,
        TABLE.rstrip(),
        "\ufeffSource: a survey\n\n" + TABLE.replace(",", ";").replace("\n", "\r\n\r\n"),
        TABLE.replace("target:", "Target: ").replace(",", "\t").replace("0", "FALSE").replace("1", " true"),
        TABLE.replace("\n", ",\n").replace("1", "1.0").replace(",0", ",0.00e+00"),
        "example,source:left,target:a,source:both,target:b\nw,0,0,0,0\nx,0,0,1,1\ny,1,1,1,0\nz,1,1,0,1\n",
        "target:a,target:b" + ",source:left,source:both" * 3 + "\n0,1,0,1,1,1,0,1\n1,0,1,1,1,1,1,0\n",
    ],
)
def test_tables_as_people_save_them(tmp_path, text):
    assert learn_text(tmp_path, text).bank.to_json() == BANK


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (TABLE.replace("0,1,0,1", "0,1,2,1"), "line 3, column 'source:left': the cell is '2'"),
        (TABLE.replace("0,1,0,1", "0,,0,1"), "line 3, column 'target:b': the cell is missing"),
        (TABLE.replace("0,1,0,1", "0,1,0"), "line 3 has 3 cells"),
        (TABLE.replace("0,1,0,1", "0,1,0,1,1"), "line 3 has 5 cells"),
        (TABLE.partition("\n")[0], "no examples"),
        (TABLE.partition("\n")[0] + "\n\n,,,\n", "no examples"),
        (TABLE.replace("source:left", "left"), "line 1, column 3: the column 'left' is unknown"),
        (TABLE.replace("source:left", ""), "line 2, column 3: the column has no name"),
        (TABLE.replace("target:b", "target:a"), "'target:a' is repeated"),
        (TABLE.replace("target:b", "source:both"), "'both' has 2 columns but 'left' has 1"),
        (TABLE.replace("target", "source"), "no target"),
        ("a,b\n0,1\n", "no line is"),
        ("", "no line is"),
    ],
)
def test_bad_tables_are_refused_with_the_place(tmp_path, text, message):
    with pytest.raises(cf.InputError, match=f"examples.csv: .*{message}"):
        learn_text(tmp_path, text)


def test_a_long_table_is_read_in_batches(tmp_path, monkeypatch):
    monkeypatch.setattr(examples, "_BATCH", 300)
    text = "A title\n" + TABLE + TABLE.partition("\n")[2] * 60
    learned = learn_text(tmp_path, text + "\n" + "1,1,yes,0")
    assert learned.bank.to_json() == BANK and learned.evidence.examples == 245
    with pytest.raises(cf.InputError, match="line 247, column 'source:both'"):
        learn_text(tmp_path, text + "1,1,1,7\n")


def test_from_a_table_to_a_run_through_the_command(command, tmp_path):
    saved, policy = tmp_path / "learned.json", tmp_path / "plan.json"
    assert "by likelihood" in command("learn", NOISY, "--out", saved).out
    learned = cf.learn(NOISY)
    assert cf.load(saved).to_json() == learned.to_json() == command("learn", NOISY, "--json").json
    planned = command("plan", saved, "--total", 9, "--out", policy)
    assert planned.status == 0 and "holds for the fitted model" in planned.out and "Evidence: 30" in planned.out
    assert command("plan", saved, "--total", 9, "--json").json == cf.plan(learned, total=9).to_json()
    assert cf.load(policy).run(lambda name: "0", lambda response: not any(response)).answer == (0, 0, 0, 0)
    assert command("learn", NOISY, "--out", NOISY).refused("would replace")
    assert command("learn", tmp_path / "none.csv").refused("none.csv", "check the path")


def test_an_abstention_is_printed_saved_and_not_planned(command, tmp_path):
    finished = command("learn", NOISY, "--noise", 0, "--max-nuisance", 2, "--out", tmp_path / "learned.json")
    assert finished.status == 0 and finished.out.startswith("No bank: the fitted nuisance")
    assert command("plan", tmp_path / "learned.json").refused("no bank was learned")


@pytest.mark.parametrize(
    ("key", "value"),
    [("flip_rates", [0.1]), ("row_doubts", [2] * 24), ("evidence", {}), ("bank", 3), ("learner", "x"), ("noise", "x")],
)
def test_a_damaged_learned_bank_is_refused(tmp_path, key, value):
    data = cf.learn(*Trial(0).examples(30), noise=0).to_json() | {key: value}
    (tmp_path / "learned.json").write_text(json.dumps(data))
    with pytest.raises(cf.InputError, match="save it again"):
        cf.load(tmp_path / "learned.json")


def test_plan_sends_a_table_of_examples_to_learn(command):
    assert command("plan", NOISY).refused("'target:w'", "callfront learn")
