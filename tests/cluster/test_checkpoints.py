import json
import shutil
import signal
import subprocess
import sys
import time
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest

import callfront as cf
from benchmarks.long_jobs import bank, matrix, task
from callfront.linear.selection import ProfileSearch
from callfront.schedules.batches import cuts_by_last
from callfront.schedules.floats import Floats
from callfront.schedules.model import Model
from callfront.schedules.ratios import LongFraction, as_fraction
from callfront.search.packing import packed, unpacked
from callfront.tables.price import validation

STORED = Path(__file__).parents[1] / "stored" / "v1"
# Among equally good witnesses, a resumed search of a bank or a code may name another.
# So may one with noisy sources, whose rounding depends on what the memo holds.
WITNESSES = {"subsets", "supports", "subcodes", "witness", "support", "sources", "policy", "methods", "certificate"}


def answer(result):
    exact = not hasattr(result, "methods") and "'noisy'" not in str(result.to_json())
    data = {key: value for key, value in result.to_json().items() if exact or key not in WITNESSES}
    return json.loads(json.dumps(data), parse_float=lambda text: round(float(text), 11))


def test_a_search_stopped_again_and_again_reaches_the_same_answer(resumable, jobs, local, slices, tmp_path):
    job, plain = jobs[resumable], local(resumable)
    slices.merged = 0
    assert answer(job(threads=1, checkpoint=tmp_path / "whole")) == answer(plain)
    whole, stops = slices.merged, 0
    assert whole >= 4
    while stops < 8:  # Each run does too little to finish alone.
        slices.merged, slices.at = 0, whole // 3 + 1
        result = job(threads=1 + stops % 2, checkpoint=tmp_path / "saved")
        if slices.merged < slices.at:
            break
        stops += 1
    assert 1 <= stops < 8 and answer(result) == answer(plain)
    assert result.certificate is None or result.certificate["claim"].keys() == plain.certificate["claim"].keys()


@pytest.mark.parametrize("seed", range(12))
def test_a_tree_paused_at_every_few_steps_is_the_same_tree(seed, monkeypatch, tmp_path):
    problem = task(60, 9, (0, 6)[seed % 2], seed)
    budget = [{"calls": 3}, {"calls": 4, "verifications": 1}, {"total": 4} if seed % 2 else {"calls": 4}][seed % 3]
    monkeypatch.setattr("callfront.tables.trees.allocation._UNPAIRED_WORK", 0)
    plain = cf.plan(problem, **budget, threads=1)
    for module in ("solver", "distributed"):
        monkeypatch.setattr(f"callfront.tables.trees.{module}.STEP", 300)
    assert cf.plan(problem, **budget, threads=3, checkpoint=tmp_path / "saved").to_json() == plain.to_json()
    assert "tree" in (tmp_path / "saved").read_text()


@pytest.mark.posix
@pytest.mark.parametrize("how", ["SIGKILL", "SIGINT"])
def test_the_command_saves_as_it_goes(how, tmp_path):
    problem, saved = bank(8, 30, 96), tmp_path / "saved"
    problem.save(tmp_path / "bank.json")
    fresh = cf.profile(problem, time_limit=0)
    arguments = ["profile", tmp_path / "bank.json", "--checkpoint", saved, "--threads", "1"]
    with subprocess.Popen([sys.executable, "-m", "callfront", *arguments], stdout=subprocess.DEVNULL) as process:
        try:
            deadline = time.monotonic() + 120
            while not (saved.exists() and "flats" in saved.read_text()) and time.monotonic() < deadline:
                time.sleep(0.05)
            process.send_signal(signal.Signals[how])
            assert process.wait(60) == (3 if how == "SIGINT" else -signal.SIGKILL)
        finally:
            process.kill()
    assert sum(cf.profile(problem, time_limit=0, checkpoint=saved).upper) < sum(fresh.upper)


def test_a_price_resumes_with_the_folds_that_it_finished(slices, tmp_path, monkeypatch):
    """Its sources are named by numbers, and its policies toss coins."""
    rng, fitted, fit = np.random.default_rng(0), [], validation._fit
    problem = cf.Task(answers=rng.integers(3, size=40), sources=dict(enumerate(rng.integers(2, size=(4, 40)))))
    asked = {"verifications": 1, "calls": 2, "costs": {0: 2}, "folds": 3}
    monkeypatch.setattr(validation, "_fit", lambda *given: fitted.append(None) or fit(*given))
    plain = cf.price(problem, **asked)
    whole, slices.merged, slices.at = len(fitted), 0, 2
    assert cf.price(problem, **asked, checkpoint=tmp_path / "saved").held_out is None
    assert cf.price(problem, **asked, checkpoint=tmp_path / "saved").to_json() == plain.to_json()
    assert len(fitted) == 2 * whole and plain.held_out is not None
    with pytest.raises(cf.InputError, match=r"another question .*folds=3"):
        cf.price(problem, **asked | {"folds": 4}, checkpoint=tmp_path / "saved")


def test_another_problem_or_question_is_refused(tmp_path):
    cf.weights(matrix(4, 9), up_to=2, checkpoint=(saved := tmp_path / "saved"))
    before = saved.read_bytes()
    for other, words in (
        (lambda: cf.weights(matrix(4, 9, 1), up_to=2, checkpoint=saved), "another problem"),
        (lambda: cf.spectra(matrix(4, 9), up_to=2, checkpoint=saved), "another problem"),
        (lambda: cf.weights(matrix(4, 9), up_to=2, parity_check=True, checkpoint=saved), "another problem"),
        (lambda: cf.weights(matrix(4, 9), up_to=3, checkpoint=saved), r"another question \(up_to=2\)"),
    ):
        with pytest.raises(cf.InputError, match=words):
            other()
    assert saved.read_bytes() == before


def test_no_other_file_is_replaced(command, tmp_path):
    bank(2, 2, 5).save(file := tmp_path / "bank.json")
    for content in (b"", b"notes", file.read_bytes(), b"\x80\x04K\x01."):
        (other := tmp_path / "other").write_bytes(content)
        assert command("profile", file, "--checkpoint", other).refused("not a search's checkpoint")
        assert other.read_bytes() == content
    assert command("profile", file, "--checkpoint", tmp_path).refused("cannot be written")
    assert command("profile", file, "--checkpoint", tmp_path / "no" / "where").refused("cannot be written")
    assert command("profile", file, "--checkpoint", tmp_path / "c", "--certificate", tmp_path / "c").refused("replace")


@pytest.mark.parametrize(
    "words",
    [
        "profile bank.json",
        "plan bank.json",
        "weights pentagon.txt",
        "spectra pentagon.txt",
        "distance pentagon.txt",
        "price portfolio.csv --folds 2",
        "schedule oracle.json --rounds 3",
        "schedule-table oracle.json",
        "reproduce figure-5",
    ],
)
def test_no_output_replaces_the_checkpoint(words, command, tmp_path, monkeypatch):
    monkeypatch.chdir(Path(__file__).parents[2] / "examples")
    saved = tmp_path / "saved.html"
    assert command(*words.split(), "--checkpoint", saved, "--report", saved).refused("replace")


def test_any_damage_is_an_error(jobs, slices, tmp_path):
    slices.at = 10
    jobs["weights"](checkpoint=(saved := tmp_path / "saved"))
    whole, rng = saved.read_bytes().rstrip(), np.random.default_rng(0)
    for place in rng.integers(len(whole), size=150):
        changed = whole[:place] + bytes([whole[place] ^ 1]) + whole[place + 1 :]
        for damaged in (changed, whole[:place]):
            saved.write_bytes(damaged)
            with pytest.raises(cf.InputError, match=r"damaged|not a search's checkpoint|unknown|version"):
                jobs["weights"](checkpoint=saved)


def test_a_disk_that_fails_in_mid_search_does_not_lose_the_result(jobs, slices, tmp_path, caplog):
    (folder := tmp_path / "folder").mkdir()
    slices.at, slices.then = 5, lambda _: shutil.rmtree(folder)
    assert jobs["weights"](checkpoint=folder / "saved").status == "optimal" and "not saved" in caplog.text


# The tests of circuits and of stabilizer codes resume these three.
RESUMED_ELSEWHERE = {"error-model", "qubit-sets", "supports"}
CHECKPOINTS = [path for path in sorted(STORED.glob("*.checkpoint")) if path.stem not in RESUMED_ELSEWHERE]


@pytest.mark.parametrize("path", CHECKPOINTS, ids=lambda path: path.stem)
def test_a_stored_checkpoint_opens_whole(path, jobs, slices, tmp_path, caplog):
    """Each holds over half of its search. If a search has changed, raise its REVISION and convert the old state."""
    job = jobs[path.stem.replace("-", " ")]
    plain = job(threads=1, checkpoint=tmp_path / "whole")
    whole, slices.merged = slices.merged, 0
    assert answer(job(threads=1, checkpoint=shutil.copy(path, tmp_path))) == answer(plain)
    assert 0 < slices.merged < 0.8 * whole and not caplog.text


def test_a_release_that_searches_differently_keeps_what_was_proved(jobs, local, tmp_path, monkeypatch, caplog):
    saved = shutil.copy(STORED / "weights.checkpoint", tmp_path)
    known = jobs["weights"](checkpoint=saved, time_limit=0)
    monkeypatch.setattr(ProfileSearch, "REVISION", ProfileSearch.REVISION + 1)
    later = jobs["weights"](checkpoint=saved, time_limit=0)
    assert (later.lower, later.upper) == (known.lower, known.upper) and later.lower > jobs["weights"](
        time_limit=0
    ).lower
    assert "'open branches of d' starts again" in caplog.text
    assert jobs["weights"](checkpoint=saved).weights == local("weights").weights


def test_states_come_back_as_they_were():
    long = as_fraction(Fraction(1, 3**10_000))
    state = {
        "a": (1, [None, True, 0.1, -(7**9000)]),
        "b": long,
        "d": {1: "one", "1": None},
        "c": np.arange(6, dtype=np.int16).reshape(2, 3),
    }
    back = unpacked(json.loads(json.dumps(packed(state))), [LongFraction])
    assert back["a"] == state["a"] and back["d"] == state["d"] and back["b"] == long and str(back["b"]) == str(long)
    assert back["c"].dtype == np.int16 and back["c"].flags.writeable and (back["c"] == state["c"]).all()


def test_a_screen_resumed_anywhere_meets_every_later_schedule_once():
    floats = Floats(Model(cf.Oracle.named("straddling", 9)), 5, int)
    floats.slice_length = 7
    every = [[0, *cuts, *[9] * (6 - used)] for used in range(1, 6) for cuts in cuts_by_last(9, used)]
    for seen in range(len(every) + 1):
        assert [row for stretch in floats.stretches(seen) for row in floats.cuts_in(stretch).tolist()] == every[seen:]
