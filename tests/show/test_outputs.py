"""Figures, spreadsheets and notebook display, from Python and from the command."""

import csv
import io
import json
import subprocess
import sys
import xml.etree.ElementTree as ET
from dataclasses import replace
from fractions import Fraction

import matplotlib
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.axes import Axes
from matplotlib.figure import Figure

import callfront as cf
from callfront.show import page as pages
from callfront.show.cells import down, up
from callfront.show.marks import label
from callfront.show.sheet import sheet_cell
from callfront.show.view import Table, View, finish_status
from callfront.tables.plan import planning

BANK = cf.Bank(["1000", "0100"], {"left": "1010", "right": "0110", "mask": "0010"})


def rows_of(text):
    return list(csv.DictReader(io.StringIO(text)))


def lines_of(result, **options):
    ax = result.plot(Figure().add_subplot(), **options)
    return {line.get_label(): line.get_xydata() for line in ax.lines}


def test_plot_returns_axes_and_leaves_the_settings_alone():
    from matplotlib import pyplot

    pyplot.switch_backend("agg")
    before = dict(matplotlib.rcParams)
    ax = cf.profile(BANK).plot()
    assert isinstance(ax, Axes) and cf.profile(BANK).plot(ax) is ax
    assert dict(matplotlib.rcParams) == before
    pyplot.close(ax.figure)


def test_the_profile_draws_its_values():
    lines = lines_of(cf.profile(BANK))
    assert lines["best sources"][:, 1].tolist() == [0, 0, 1, 2]
    assert lines["without nuisance"][:, 1].tolist() == [0, 1, 2, 2]


def test_success_by_budget_is_that_of_the_plans():
    lines = lines_of(cf.profile(BANK), figure="budgets")
    for name, checks in (("0 verifications", 0), ("1 verification", 1)):
        assert lines[name][:, 1].tolist() == [cf.plan(BANK, calls=b, verifications=checks).success for b in range(4)]


@pytest.mark.parametrize("name", ["portfolio.csv", "flaky.json", "models.csv"])
def test_a_tasks_plan_shows_success_by_budget_unasked(name, here):
    task = cf.load(f"examples/{name}")
    result = cf.plan(task, calls=1, verifications=1)
    best = [cf.plan(task, calls=b, verifications=n).success for b in (0, 1) for n in (0, 1)]
    assert [float(row["success"]) for row in rows_of(result.to_csv(table="budgets"))] == pytest.approx(best)
    assert lines_of(result, figure="budgets")["1 verification"][:, 1] == pytest.approx(best[1::2])


def test_success_by_budget_names_a_total_and_needs_a_step():
    task = cf.Task(sources={"s": [0, 0, 1, 1]})
    assert "at most 2 steps in all" in cf.plan(task, total=2).to_html()
    assert "Success by budget" not in cf.plan(task, calls=0).to_html()


def test_success_by_budget_leaves_a_gap_where_time_ran_out(here, monkeypatch):
    result = cf.plan(cf.load("examples/flaky.json"), calls=1, verifications=1)
    monkeypatch.setitem(planning._GRID_STEPS, "noisy", 1)
    found = [row["success"] for row in rows_of(result.to_csv(table="budgets"))]
    assert found == ["", "", "", str(result.success)] and "not proved in time" in result.to_html()


def test_the_frontier_shows_the_call_prices_of_the_paper():
    """*Verification with Transfer*, Figure 2: calls exceed bits by at most 0.28 and 0.35."""
    lines = lines_of(cf.frontier(cf.Task(np.arange(1, 9) ** -1.2), verifications=1, points=400))
    successes, bits = lines["information"].T
    gaps = [(np.interp(successes, *lines[f"calls, {o}"].T) - bits).max() for o in ("interleaved", "source-first")]
    assert gaps == pytest.approx([0.28, 0.35], abs=0.006)


@pytest.mark.parametrize(("name", "field"), [("landscape", "fixed_tv"), ("permuted", "permuted_tv")])
def test_the_landscape_agrees_with_exact_distances(name, field):
    oracle = cf.Oracle(5, "1/5", ["1/2", "1/2"], ["1/10", "2/5"])
    grid = cf.schedule(oracle, 4).plot(Figure().add_subplot(), figure=name).collections[0].get_array()
    assert grid.count() == 21
    for second, first in zip(*np.nonzero(~grid.mask), strict=True):
        exact = getattr(cf.schedule(oracle, batches=[first, second, 5 - first - second]), field)
        assert grid[second, first] == pytest.approx(float(exact), abs=1e-9)


def test_a_sampled_landscape_holds_the_best_schedule():
    result = cf.schedule(cf.Oracle(60, "1/8", ["1/2", "1/2"], ["1/16", "1/4"]), 4)
    grid = result.plot(Figure().add_subplot()).collections[0].get_array()
    assert len(grid) < 61 and grid.min() == pytest.approx(float(result.best_fixed.tv), abs=1e-9)


def test_a_cascades_figure_marks_each_model_and_the_cheapest_first():
    task = cf.Task(accept={"_small": [1, 1, 0, 0], "$big$": [0, 1, 1, 1]}, cost={"_small": 1, "$big$": 10})
    ax = cf.price(task, verifications=1).plot(Figure().add_subplot())
    lines = {line.get_label(): line.get_xydata().tolist() for line in ax.lines}
    assert sorted(lines["one response alone"]) == [[1, 0.5], [10, 0.75]]
    assert lines["cheapest first"] == [[6, 1]] == lines["best policy"][-1:]
    assert {text.get_text() for text in ax.texts} == {label("_small"), label("$big$")}


def test_a_chance_short_of_one_is_not_shown_as_one():
    assert "Success 0.9999999 " in cf.plan(cf.Task([9_999_999, 1]), calls=0).to_html()


def test_a_bound_never_poses_as_the_value():
    proved = cf.weights(["1000111", "0100110", "0010101", "0001011"])
    result = replace(proved, status="bounded", stopped="time limit", weights=(3, None, 6, 7), lower=(3, 4, 6, 7))
    page = result.to_html()
    assert "3, 4–5, 6, 7" in page and ">bounded<" in page and "time limit" in page
    assert [rows_of(result.to_csv())[1][key] for key in ("weight", "lower", "upper")] == ["", "4", "5"]
    assert {"lower bound", "upper bound, attained"} <= lines_of(result).keys() - {"weight"}


def test_a_bounded_profile_shows_both_bounds():
    result = replace(cf.profile(BANK), status="bounded", stopped="time limit", upper=(0, 1, 2, 2))
    assert "It takes 2 to 3 calls" in result.to_html()
    assert [row["resolved"] for row in rows_of(result.to_csv())] == ["0", "", "", "2"]
    assert lines_of(result)["upper bound"][:, 1].tolist() == [0, 1, 2, 2]


@given(st.fractions(), st.integers(-700, 700))
def test_bounds_are_rounded_outwards(value, power):
    value *= Fraction(10) ** power
    low, high = (Fraction(text.replace(",", "")) for text in (down(value), up(value)))
    assert low <= value <= high and high - low <= abs(value) / 10**5


@pytest.mark.parametrize(("name", "start"), [("a.svg", b"<?xml"), ("a.PNG", b"\x89PNG"), ("a.pdf", b"%PDF")])
@pytest.mark.filterwarnings("error")
def test_a_figure_is_the_same_file_whatever_the_settings(name, start, named_plan, tmp_path):
    named_plan.save_plot(tmp_path / name)
    first = (tmp_path / name).read_bytes()
    with matplotlib.rc_context({"text.usetex": True, "savefig.bbox": "tight", "font.size": 30}):
        named_plan.save_plot(tmp_path / name)
    assert first.startswith(start) and first == (tmp_path / name).read_bytes()


def test_names_stay_text_in_a_figure(named_plan, tmp_path):
    named_plan.save_plot(tmp_path / "tree.svg")
    drawn = {text.text for text in ET.parse(tmp_path / "tree.svg").iterfind(".//{*}text")}
    assert {"$x$", r"$\frac{$", "answer _hidden", "模型甲", r"bell\x07\x1b[2J"} <= drawn


def test_a_legend_keeps_a_name_with_an_underscore():
    ax = Figure().add_subplot()
    ax.plot([0], label=label("_hidden"))
    assert "_hidden" in ax.legend().get_texts()[0].get_text()


def test_names_stay_text_in_a_terminal(names, here, command):
    (here / "task.json").write_text(json.dumps({"answers": names, "sources": {"[red]": names}}))
    printed = command("plan", "task.json", "--calls", 1).out
    assert "call [red]" in printed and "answer $x$" in printed and r"bell\x07\x1b[2J" in printed
    assert printed.replace("\n", "").isprintable()


@pytest.mark.parametrize(
    "name", ["=1+1", "+a", "-a", "@a", " =a", "1/8", "1-2", "007", "1e5", "1.10", "MARCH1", "TRUE", "'a"]
)
def test_a_name_that_a_spreadsheet_would_change_is_marked_as_text(name):
    assert sheet_cell(name) == f"'{name}"


@pytest.mark.parametrize("name", ["-1", "0.5", "12", "gpt-4", "a=1", "may", "模型", "≤ 0.5"])
def test_other_names_and_plain_numbers_are_left_alone(name):
    assert sheet_cell(name) == name


def test_a_file_of_csv_has_the_names_and_a_mark_of_its_encoding(named_plan, tmp_path):
    named_plan.to_csv(tmp_path / "plan.csv")
    data = (tmp_path / "plan.csv").read_bytes()
    subjects = {row["subject"] for row in rows_of(data.decode("utf-8-sig"))}
    assert data.startswith(b"\xef\xbb\xbf") and {"'=1+1", "模型甲", 'a "quoted", name'} <= subjects


def test_fractions_reach_a_spreadsheet_as_decimals():
    best = rows_of(cf.schedule(cf.Oracle(3, "1/5", ["1/2", "1/2"], ["1/10", "2/5"]), 3).to_csv())[0]
    assert (best["distance"], best["tokens per step"]) == ("0.0748", "[3, 1, 2]")


def test_the_plans_table_can_be_followed(large_plan):
    rows = rows_of(large_plan.to_csv())
    for replies in (["low"] * 5, ["high", "low", "middle", "high", "low"]):
        told, node = {f"feature {j}": reply for j, reply in enumerate(replies)}, "0"
        while (own := [row for row in rows if row["node"] == node])[0]["action"] == "call":
            node = next(r["next node"] for r in own if r["reply"] in (told[r["subject"]], "(any other)"))
        assert own[0]["subject"] == large_plan.run(told.get, bool).answer


def test_a_huge_table_is_cut_on_the_page_and_whole_in_the_csv():
    result = cf.frontier(cf.Task(np.arange(1, 200_001) ** -0.5), verifications=3, success=1)
    page = result.to_html()
    assert len(page) < 100_000 and "the first 200 of 200,000 rows" in page
    assert result.to_csv(table="source").count("\n") == 200_001


def test_a_huge_tree_is_cut_in_the_figure_and_whole_in_the_csv():
    digits = {f"digit {place}": [f"d{n // 8**place % 8}" for n in range(4096)] for place in range(4)}
    result = cf.plan(cf.Task(sources=digits), calls=4)
    page = result.to_html()
    assert len(page) < 500_000 and "The plan goes on" in page
    assert sum(row["action"] == "answer" for row in rows_of(result.to_csv())) == 4096


def test_a_notebook_gets_a_short_piece_that_styles_only_itself(named_plan):
    piece = named_plan._repr_html_()
    assert piece.count("<svg") == piece.count("<table") == piece.count("<style") == 1 and "<html" not in piece
    rules = piece.partition("<style>")[2].partition("</style>")[0]
    assert all(".callfront" in line or "@media" in line for line in rules.splitlines() if "{" in line)
    assert named_plan.budget._repr_html_() is None


def test_a_table_may_be_for_the_csv_alone():
    tables = [Table.of("all", "Gathered", ["x"], [[1]]), Table.of("one", "Shown", ["x"], [[1]])]
    view = View(answer="", status=finish_status(), tables=[replace(tables[0], on_page=False), tables[1]])
    assert all("Shown" in text and "Gathered" not in text for text in (pages.page(view, None), pages.fragment(view)))


def test_an_unknown_figure_or_table_lists_the_known_ones():
    with pytest.raises(cf.InputError, match="no figure 'tree'; give one of profile, budgets"):
        cf.profile(BANK).plot(figure="tree")
    with pytest.raises(cf.InputError, match="no table 'x'; give one of profile"):
        cf.profile(BANK).to_csv(table="x")


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("profile examples/bank.json --report examples/bank.json", "would replace"),
        ("schedule examples/oracle.json --rounds 3 --csv ./examples/../examples/oracle.json", "would replace"),
        ("schedule examples/oracle.json --rounds 3 --table a.csv --csv a.csv", "would replace"),
        ("check stored/certificate-bank-plan.json --problem stored/bank.json --csv stored/bank.json", "would replace"),
        ("run stored/policy-tree.json --call true --verify true --log a --report a", "would replace"),
        ("profile examples/bank.json --report a.svg --plot a.svg", "would replace"),
        ("profile examples/bank.json --report nowhere/a.html", "cannot be written"),
        ("profile examples/bank.json --plot a.jpg", ".svg, .png or .pdf"),
        ("profile examples/bank.json --csv-table profile", "add --csv"),
        ("profile examples/bank.json --plot-figure profile", "add --plot"),
    ],
)
def test_a_bad_output_is_refused_before_any_work(line, words, here, command):
    before = {path: path.read_bytes() for path in here.rglob("*") if path.is_file()}
    assert command(*line.split()).refused(words)
    assert before == {path: path.read_bytes() for path in here.rglob("*") if path.is_file()}


@pytest.mark.parametrize("wrong", [{"csv"}, {"svg"}, {"csv", "svg"}])
def test_a_wrong_name_loses_no_other_output(wrong, here, command):
    line = "plan examples/bank.json --certificate a.proof --out a.plan --report a.html --plot a.svg --csv a.csv"
    names = ["--csv-table", "x" if "csv" in wrong else "Sources", "--plot-figure", "y" if "svg" in wrong else "budgets"]
    done = command(*line.split(), *names)
    assert done.status == 2 and "Status: optimal" in done.out and done.err.count("give one of") == len(wrong)
    assert {path.suffix[1:] for path in here.glob("a.*")} == {"proof", "plan", "html", "svg", "csv"} - wrong


def test_a_table_of_schedules_holds_nothing_like_a_date(tmp_path):
    cf.schedule(cf.Oracle(1, "1/5", ["1/2", "1/2"], ["1/10", "2/5"]), 2, table=tmp_path / "all.csv")
    (row,) = rows_of((tmp_path / "all.csv").read_text())
    assert (row["fixed_tv"], row["fixed_tv_float"]) == ("100000/2000000", "0.05")


def test_a_stopped_search_still_writes_its_page(here, command):
    cf.generate("random", length=120, dimension=60).save("code.json")
    done = command("weights", "code.json", "--time-limit", 0.01, "--json", "--report", "page.html")
    assert done.status == 3 and done.json["status"] == "bounded"
    assert "lower bound" in (here / "page.html").read_text("utf-8")


def test_the_command_never_loads_pyplot(here):
    line = [sys.executable, "-X", "importtime", "-m", "callfront", "separation", "0.1"]
    drawing, plain = (
        subprocess.run(line + more, capture_output=True, text=True, check=True).stderr
        for more in (["--report", "a.html", "--plot", "a.png"], ["--csv", "a.csv"])
    )
    assert "matplotlib.figure" in drawing and "pyplot" not in drawing and "matplotlib" not in plain
