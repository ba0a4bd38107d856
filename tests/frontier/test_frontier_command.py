import subprocess
import sys
from pathlib import Path

import callfront as cf

PORTFOLIO = Path(__file__).parents[2] / "examples/portfolio.csv"


def test_json_is_the_librarys_result(command):
    finished = command("frontier", PORTFOLIO, "--verifications", 1, "--success", "max", "--json")
    result = cf.frontier(cf.load(PORTFOLIO), verifications=1, success="max")
    assert finished.status == 0 and finished.json == result.to_json()
    assert finished.json["best_list"] == ["simplex", "local search"] and finished.json["unsolved"] == 1
    assert finished.json["worlds"][0] == "blending" and "simplex" in finished.json["channel"]["lists"][0]


def test_a_certificate_passes_check(command, tmp_path):
    assert command("frontier", PORTFOLIO, "--points", 4, "--certificate", tmp_path / "proof.json").status == 0
    assert command("check", tmp_path / "proof.json", "--problem", PORTFOLIO).status == 0


def test_too_much_success_names_the_reachable_value(command):
    assert command("frontier", PORTFOLIO, "--success", 1).refused("0.958333", "1 of 8 rows")


def test_a_time_limit_prints_bounds(command):
    finished = command("frontier", PORTFOLIO, "--verifications", 1, "--success", 0.9, "--time-limit", 0)
    assert finished.status == 3 and "Status: bounded (time limit)" in finished.out


def test_names_stay_text(command, tmp_path):
    (tmp_path / "task.csv").write_text("world,answer\nw,\x1b[2Jx\nv,[red]y\n")
    out = command("frontier", tmp_path / "task.csv", "--success", 1, "--sample", "v").out
    assert "\x1b" not in out and "\\x1b[2Jx" in out and "Sampled list: [red]y" in out


def test_a_source_can_be_given_its_kind(command, tmp_path):
    rows = "".join(f"{row % 2},{cell}\n" for row, cell in enumerate([*range(20), "other"]))
    (tmp_path / "task.csv").write_text("answer,source:code\n" + rows)
    assert command("frontier", tmp_path / "task.csv").refused("row 21", "'other'", "categorical")
    assert command("frontier", tmp_path / "task.csv", "--kind", "code=categorical").status == 0


def test_unique_answers_need_no_compiler():
    program = "import sys, callfront as cf; cf.frontier(cf.Task([3, 2, 1])); sys.exit('numba' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0
