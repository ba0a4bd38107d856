"""Cells and headers as other programs leave them. Each file has one right reading, or must be refused."""

import io

import pandas as pd
import pytest

import callfront as cf
from callfront.files import cells


@pytest.fixture(params=[1, 1000], autouse=True)
def short(request, monkeypatch):
    """Long and short columns take different paths."""
    monkeypatch.setattr(cells, "_SHORT", request.param)


def source(saved, values, name="plain.csv"):
    frame = pd.DataFrame({"answer": "a", "source:s": pd.Series(values, dtype=object)})
    return cf.load(saved(frame, name)).to_json()["sources"]["s"]


@pytest.mark.parametrize(
    ("written", "read"),
    [
        (["1", "1.0", "2.0", "NA"], ["1", "1", "2.0", "NA"]),
        (["True", "true", "FALSE"], ["True", "True", "FALSE"]),
        (["007", "7", "7.0"], ["007", "7", "7.0"]),
        (["\xe9", "e\u0301", "e"], ["\xe9", "\xe9", "e"]),
        (["0,5", "0.5", "2.25"], [0.5, 0.5, 2.25]),
        (["0.5", "#DIV/0!", "<NA>", "\u22122.5"], [0.5, None, None, -2.5]),
    ],
)
def test_a_reply_has_one_spelling(saved, written, read):
    assert source(saved, written) == read


def test_a_stray_word_among_measurements_is_named(saved):
    with pytest.raises(cf.InputError, match=r"row 3 \(line 4\), column 'source:s': 'timeout' is not a finite"):
        source(saved, [1.5, 1.5, "timeout", 2.5])


def test_whole_floats_name_the_same_worlds_answers_and_groups(saved):
    log = saved("case,response,outcome,source:s\n1,a,1,5\n2,a,0,6\n1.0,b,0,5.0\n2.0,b,1,6.0\n")
    task = cf.load(log, missing="fail", sources_file=saved("case,t\n2.0,y\n1.0,x\n", "more.csv")).to_json()
    assert (task["worlds"], task["accept"]) == (["1", "2"], ["10", "01"])
    assert task["sources"] == {"s": ["5", "6"], "t": ["x", "y"]}
    task = cf.load(saved("answer,group\n1,3.0\n1.0,3\n"))
    assert (task.responses, task.group) == (("1",), ("3.0", "3.0"))
    assert cf.load(saved("case,outcome\n1,1\n1.0,0\n1.1,1\n")).worlds == ("1", "1.0", "1.1")


def test_only_text_in_a_workbook_can_group_thousands(saved):
    assert source(saved, [1.234, 950], "book.xlsx") == [1.234, 950]
    assert source(saved, [1.234, "0,5", "1.200,5", 0.25], "titled.xlsx") == [1.234, 0.5, 1200.5, 0.25]
    assert source(saved, ["1.200", "0.25"], "book.xlsx") == [1.2, 0.25]
    with pytest.raises(cf.InputError, match=r"row 2 \(sheet row 3\).*decimals or thousands"):
        source(saved, [0.25, "1.200"], "book.xlsx")


def test_decimal_commas_beside_tabs_put_a_point_in_doubt(saved):
    assert source(saved, [1.234, 950], "tabs.tsv") == [1.234, 950]
    with pytest.raises(cf.InputError, match="decimals or thousands"):
        cf.load(saved("answer\tweight\tsource:s\na\t1.200\t0,5\n"))


@pytest.mark.parametrize("bound", ["<300", ">=5"])
def test_a_run_without_a_score_fails_any_bound(saved, bound):
    path = saved("accept:a\n10\ntimeout\nMemOut\nTO\ninf\n")
    assert cf.load(path, passing=bound).accept[:, 0].tolist() == [1, 0, 0, 0, bound == ">=5"]
    with pytest.raises(cf.InputError, match="the score is 'solved'"):
        cf.load(saved("accept:a\n10\nsolved\n"), passing=bound, missing="fail")


@pytest.mark.parametrize("roles", [{"world": "id"}, {}])
@pytest.mark.parametrize("last", ["Average", "mean", "Total:"])
def test_a_row_of_means_is_no_world(saved, last, roles):
    with pytest.raises(cf.InputError, match=r"row 3 .* looks like a row of totals"):
        cf.load(saved(f"id,a\np,10\nq,400\n{last},205\n"), accept="a", passing="<300", **roles)
    assert len(cf.load(saved("answer\nmedian\nmode\nmean\n"))) == 3


def test_every_row_may_end_in_a_separator(saved):
    assert cf.load(saved("world,answer\np,a,\nq,b,\n")).responses == ("a", "b")
    with pytest.raises(cf.InputError, match="line 2 has 4 cells"):
        cf.load(saved("world,answer,source:s\np, q,a,\nr,b,1\n"))


@pytest.mark.parametrize("name", ["pivot.csv", "pivot.xlsx"])
def test_the_name_below_a_pivots_header_is_no_world(saved, name):
    log = pd.DataFrame({"task": list("ppqq"), "model": list("abab"), "ok": [1, 0, 0, 1]})
    pivot, stream = log.pivot(index="task", columns="model", values=["ok"]), io.BytesIO()
    (pivot.to_csv if name.endswith("csv") else pivot.to_excel)(stream)
    task = cf.load(saved(stream.getvalue(), name), world="task", accept="a,b", missing="fail").to_json()
    assert (task["worlds"], task["accept"]) == (["p", "q"], ["10", "01"])
