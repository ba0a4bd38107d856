import json
from fractions import Fraction

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse

import callfront as cf
from callfront.files.task import task_from_json

ROWS = [[1, 0], [1, 1], [0, 0]]
NAMED = {"fast": [1, 1, 0], "slow": [0, 1, 0]}


@pytest.mark.parametrize(
    "accept",
    [
        ROWS,
        ["10", "11", "00"],
        np.array(ROWS, dtype=bool),
        np.array(ROWS, dtype=float, order="F"),
        sparse.csr_array(ROWS),
        [["pass", "FAIL"], [True, "yes"], [0, "no"]],
        NAMED,
        pd.DataFrame(NAMED),
        pl.DataFrame(NAMED),
    ],
)
def test_every_form_of_accept_gives_the_same_table(accept):
    task = cf.Task(accept=accept)
    assert task.accept.tolist() == ROWS
    assert list(task.responses) in ([0, 1], ["fast", "slow"])
    assert task.solvable.tolist() == [True, True, False]
    assert task.reachable == 2 / 3


def test_frames_and_mappings_bring_their_names():
    frame = pd.DataFrame(NAMED | {"w": [1, 2, 3], "size": [1.0, np.nan, 2.0]}, index=["a", "b", "c"])
    task = cf.Task(frame["w"], frame[["fast", "slow"]], sources=frame[["size"]])
    assert (task.worlds, task.responses) == (("a", "b", "c"), ("fast", "slow"))
    assert task.sources[0].to_json() == [1, None, 2]
    assert cf.Task({"x": 1, "y": 3}).responses == ("x", "y")


def test_integer_weights_stay_exact():
    task = cf.Task([2**52, 1, 0])
    assert task.integral and task.to_json()["prior"] == [2**52, 1, 0]
    assert not cf.Task([0.5, 1]).integral
    assert cf.Task([Fraction(1, 4), "3/4"]).prior.tolist() == [0.25, 0.75]


def test_a_task_does_not_follow_later_changes_to_its_input():
    prior, accept = np.ones(3), np.array(ROWS, dtype=bool)
    task = cf.Task(prior, accept)
    prior[0], accept[2, 0] = 5, True
    assert task.weights.tolist() == [1, 1, 1] and task.accept.tolist() == ROWS


@pytest.mark.parametrize(
    ("column", "kind"),
    [
        ([*range(16), 0], "categorical"),
        (list(range(17)), "numeric"),
        ([0.5] + [1] * 16, "numeric"),
        (["0.5", "?", None] + ["2"] * 14, "numeric"),
        (["0.5", "low", "high"] + ["2"] * 14, "categorical"),
        (["1", "many"] + ["2"] * 15, "categorical"),
        ([None] * 17, "categorical"),
        ([[0.25, 0.75]] * 17, "noisy"),
        ({"yes": [0.25] * 17, "no": [0.75] * 17}, "noisy"),
    ],
)
def test_kinds_are_inferred(column, kind):
    assert cf.Task(sources={"s": column}).kinds == {"s": kind}


def test_kinds_can_be_overridden():
    sources = {"zip": list(range(20)), "stars": [1, 2] * 10}
    kinds = {"zip": "categorical", "stars": "numeric"}
    assert cf.Task(sources=sources, kinds=kinds).kinds == kinds


def test_a_missing_reply_is_a_reply_of_its_own():
    source = cf.Task(sources={"s": ["a", None, float("nan"), pd.NA, "None"]}).sources[0]
    assert source.replies == ("a", None, "None") and source.codes.tolist() == [0, 1, 1, 1, 2]


def full_task():
    sources = {"c": ["x", None, "007"], "n": [0.5, None, 2], "z": {"yes": [0.1, 1, 0.3333333], "no": [0.9, 0, 2 / 3]}}
    return cf.Task([1, 0, 1e-300], NAMED, None, sources, 0.125, "1/4", repeat=False, worlds=["a", "b", "c"])


@pytest.mark.parametrize(
    "task", [full_task(), cf.Task([3, 1]), cf.Task({"x": 1, "y": 2}), cf.Task(answers=[7, "7a", 7]).subset([1])]
)
def test_json_keeps_everything(task):
    again = task_from_json(json.loads(json.dumps(task.to_json(), allow_nan=False)))
    assert again.to_json() == task.to_json()
    assert (list(again.responses), again.kinds) == (list(task.responses), task.kinds)


def test_a_subset_keeps_responses_and_kinds():
    task = full_task()
    assert task.reachable == 1
    part = task.subset(np.array([False, True, True]))
    assert (part.worlds, part.responses, part.kinds) == (("b", "c"), task.responses, task.kinds)
    assert part.reachable == 0 and part.prior.tolist() == [0, 1]
    assert part.sources[0].to_json() == [None, "007"]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({}, "no worlds"),
        ({"prior": [1, -2]}, "row 2, column 'weight': the weight is -2"),
        ({"prior": [1, None]}, "row 2, column 'weight': the weight is missing"),
        ({"prior": [np.nan, 1]}, "row 1, column 'weight': the weight is missing"),
        ({"prior": [1, np.inf]}, "row 2, column 'weight'"),
        ({"prior": [1e308, 1e308]}, "too large"),
        ({"prior": [0, 0]}, "column 'weight': every weight is 0"),
        ({"prior": 3}, "give a list"),
        ({"accept": [[1, 0], [0, 2]]}, "row 2, column 'accept:1': the cell is 2"),
        ({"accept": {"a": [1, None]}}, "row 2, column 'accept:a': the cell is missing"),
        ({"accept": ["10", "1x"]}, "row 2, column 'accept:1'"),
        ({"accept": [[1, 0], [1]]}, "row 2"),
        ({"accept": ["10", "1"]}, "row 2"),
        ({"accept": [[], []]}, "no responses"),
        ({"accept": [1, 0]}, "shape"),
        ({"accept": pd.DataFrame(ROWS, columns=["a", "a"])}, "repeats the name 'a' .entries 1 and 2"),
        ({"accept": ROWS, "responses": ["a"]}, "2 columns"),
        ({"accept": ROWS, "answers": [1, 2, 3]}, "keep one"),
        ({"accept": ROWS, "prior": [1, 1]}, "'accept' has 3 rows but 'prior' has 2"),
        ({"answers": ["a", None]}, "row 2, column 'answer'"),
        ({"prior": pd.Series([1, 2], ["a", "b"]), "answers": pd.Series([1, 2], ["b", "a"])}, "one order"),
        ({"prior": [1, 1], "worlds": ["a", "a"]}, "repeats the name"),
        ({"sources": {"s": [[0.5, 0.5], [0.5, 0.4]]}}, "row 2, column 'source:s': the probabilities sum to 0.9"),
        ({"sources": {"s": [[1.5, -0.5]]}}, "row 1, column 'source:s'"),
        ({"sources": {"s": [*range(20), "timeout"]}}, "row 21, column 'source:s': 'timeout'"),
        ({"sources": {"s": [1, 2]}, "kinds": {"t": "numeric"}}, "'t', which is no source"),
        ({"sources": {"s": [1, 2]}, "kinds": {"s": "number"}}, "one of categorical"),
        ({"sources": {"s": [1, 2]}, "kinds": {"s": "noisy"}}, "row of probabilities"),
        ({"prior": [1], "false_accept": 2}, "false_accept is 2"),
        ({"prior": [1], "repeat": "no"}, "repeat is 'no'"),
    ],
)
def test_bad_input_names_the_place(arguments, words):
    with pytest.raises(cf.InputError, match=words):
        cf.Task(**arguments)


@pytest.mark.parametrize("form", ["{}.5%", "${}", "{} ms", "{}/97", "0:{}", "20{}-01-31"])
def test_measurements_with_units_are_never_categories(form):
    column = [form.format(value) for value in range(10, 40)]
    with pytest.raises(cf.InputError, match=r"row 1, column 'source:s': .* not a finite number"):
        cf.Task(sources={"s": column})
    assert cf.Task(sources={"s": column}, kinds={"s": "categorical"}).kinds == {"s": "categorical"}
    assert cf.Task(sources={"s": column[:16], "id": [f"r{row}" for row in range(16)]}).kinds["s"] == "categorical"


@pytest.mark.parametrize("stray", ["timeout", "2,5x", float("inf")])
def test_a_stray_word_does_not_turn_few_measurements_into_categories(stray):
    column = [1.5, stray, 2.5, 3]
    with pytest.raises(cf.InputError, match=r"row 2, column 'source:s': .* not a finite number"):
        cf.Task(sources={"s": column})
    assert cf.Task(sources={"s": column}, kinds={"s": "categorical"}).kinds == {"s": "categorical"}


def test_many_names_are_categories():
    assert cf.Task(sources={"s": ["3d", *(f"r{row}" for row in range(40))]}).kinds == {"s": "categorical"}
