import csv
import pickle
import re
import signal
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

import callfront as cf
from callfront.paper.catalogue import ITEMS, named

NAMES = [item.name for item in ITEMS]


def test_the_list_has_every_item_with_its_title(command):
    rows = re.findall(r"^(\S+) {2,}(.+?) +(yes|no)$", command("reproduce", "--list").out, re.MULTILINE)
    assert [(name, title, flag == "yes") for name, title, flag in rows] == [(i.name, i.title, i.neural) for i in ITEMS]


def test_everything_numbered_in_the_paper_is_an_item(shared):
    paper = (shared / "papers" / "verification-with-transfer.txt").read_text("utf-8")
    headings = re.findall(r"^(Table|Figure|Proposition|Theorem|Lemma|Corollary) (\d+)(?::| \()", paper, re.MULTILINE)
    assert len(set(headings)) == 11 + 12 + 14
    assert {f"{kind.lower()}-{number}" for kind, number in headings} <= set(NAMES)


def test_a_listing_runs_nothing(command):
    listing = command("reproduce", "--list", "--json").json["items"]
    assert [item["name"] for item in listing] == NAMES and len(set(NAMES)) == len(NAMES)
    assert not any(item["rows"] for item in listing)
    listing = command("reproduce", "tables", "--list").out
    assert re.search("In-weight acquisition +yes", listing) and "only with --neural" in listing


@pytest.mark.parametrize(
    ("spelling", "names"),
    [
        ("table-1", ["table-1"]),
        (" TABLE_1", ["table-1"]),
        ("table10", ["table-10"]),
        ("R.5", ["study-r5"]),
        ("Appendix E", ["appendix-e"]),
        ("U.2", ["study-u2-protocols", "study-u2-noise", "study-u2-frontier"]),
        ("corollaries", ["corollary-11", "corollary-12"]),
    ],
)
def test_a_name_may_be_spelt_as_in_the_paper(spelling, names):
    assert [item.name for item in named(spelling)] == names


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["tabel-5"], ["no item", "table-5?"]),
        ([""], ["no item", "--list"]),
        (["figure-5", "table-7"], ["table-7", "--neural"]),
        (["figure-5", "--steps", 3], ["steps", "--neural"]),
        (["figure-5", "--seed", -1], ["seed"]),
    ],
)
def test_bad_usage_is_one_line(command, arguments, words):
    assert command("reproduce", *arguments).refused(*words)


def test_the_command_prints_theirs_beside_ours(command):
    finished = command("reproduce", "figure-5")
    assert finished.status == 0 and re.search(r"0\.0793 +0\.07932 +matches", finished.out)
    assert command("reproduce", "figure-5", "--json").json["matches"] == 2


def test_a_faulty_solver_gives_status_1(command, monkeypatch):
    sound = cf.separation
    monkeypatch.setattr(cf, "separation", lambda *a, **k: replace(sound(*a, **k), interleaved=0.0794))
    finished = command("reproduce", "figure-5", "--json")
    assert (finished.status, finished.json["wrong"], finished.json["matches"]) == (1, 1, 1)


def test_the_page_redraws_a_figure_and_the_table_is_whole(command, tmp_path):
    page, table = tmp_path / "paper.html", tmp_path / "paper.csv"
    assert command("reproduce", "figure-5", "--report", page, "--csv", table).status == 0
    assert "<svg" in page.read_text("utf-8") and "Figure 5." in page.read_text("utf-8")
    assert [row["theirs"] for row in csv.DictReader(table.read_text("utf-8-sig").splitlines())] == ["0.99", "0.0793"]
    upfront, _ = cf.reproduce("figure-5").plot().lines
    assert len(upfront.get_xdata()) == 81 and upfront.get_ydata()[0] > 0.99


def test_a_result_survives_pickling():
    result = cf.reproduce("figure-5")
    copy = pickle.loads(pickle.dumps(result))
    assert copy == result and "<svg" in copy.to_html()


def test_a_time_limit_names_what_is_left(command):
    finished = command("reproduce", "figure-5", "--time-limit", 0, "--json")
    assert (finished.status, finished.json["items"], finished.json["unfinished"]) == (3, [], ["figure-5"])


def test_ctrl_c_keeps_the_finished_items(monkeypatch):
    sound, presses = cf.profile, [signal.SIGINT]

    def interrupted(*arguments, **options):
        while presses:  # A second one would abort.
            signal.raise_signal(presses.pop())
        return sound(*arguments, **options)

    monkeypatch.setattr(cf, "profile", interrupted)
    with pytest.raises(cf.Interrupted) as stop:
        cf.reproduce("figure-5", "figure-7")
    assert ([item.name for item in stop.value.result.items], stop.value.result.unfinished) == (
        ["figure-5"],
        ("figure-7",),
    )


def test_a_checkpoint_keeps_each_item_of_a_group_that_was_cut_short(tmp_path, monkeypatch):
    names, separation = ["figure-1", "figure-5"], cf.separation
    local = cf.reproduce(names)

    def interrupted(*given, **options):
        monkeypatch.setattr(cf, "separation", separation)
        signal.raise_signal(signal.SIGINT)
        return separation(*given, **options)

    monkeypatch.setattr(cf, "separation", interrupted)
    with pytest.raises(cf.Interrupted):
        cf.reproduce(names, checkpoint=tmp_path / "saved")
    monkeypatch.setattr(cf, "price", None)  # Which the first item needs.
    assert cf.reproduce(names, checkpoint=tmp_path / "saved") == local


def test_an_executor_and_a_checkpoint_change_nothing(tmp_path, monkeypatch):
    names = ["figure-5", "study-p3"]
    local = cf.reproduce(names, quick=True)
    with ThreadPoolExecutor(2) as executor:
        assert cf.reproduce(names, quick=True, executor=executor, checkpoint=tmp_path / "saved") == local
    monkeypatch.setattr(cf, "separation", None)
    assert cf.reproduce(names, quick=True, checkpoint=tmp_path / "saved") == local
    with pytest.raises(cf.InputError):
        cf.reproduce(names, quick=True, seed=1, checkpoint=tmp_path / "saved")
