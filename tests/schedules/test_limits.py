"""Long steps look at the driver, and what a limit leaves is still proved."""

import csv
import math
import multiprocessing
import signal
import time
from fractions import Fraction

import pytest

import callfront as cf
from callfront.certify import policy_bound as checker
from callfront.schedules import bound, master, screen_kernels, stopping
from callfront.schedules.model import Model
from callfront.schedules.screen import Screen
from callfront.search.driver import Driver


def interrupt_at(monkeypatch, module, name, call):
    """Press Ctrl-C during that call of the function. Returns a list with an entry for each call made."""
    original, calls = getattr(module, name), []

    def watched(*arguments):
        calls.append(None)
        if len(calls) == call:
            signal.raise_signal(signal.SIGINT)
        return original(*arguments)

    monkeypatch.setattr(module, name, watched)
    return calls


def interrupted(verb, *arguments, **options):
    with pytest.raises(cf.Interrupted) as stop:
        verb(*arguments, **options)
    assert (stop.value.result.status, stop.value.result.stopped) == ("bounded", "interrupted")
    return stop.value.result


@pytest.mark.parametrize("call", [1, 40, 100])
def test_the_bound_stops_inside_a_bellman_pass(monkeypatch, call):
    oracle = cf.Oracle.named("straddling", 12)
    best = cf.policy_bound(oracle, 4)
    monkeypatch.setattr(stopping, "_WORK_BETWEEN_CHECKS", 0)
    calls = interrupt_at(monkeypatch, bound, "backward", call)
    stopped = interrupted(cf.policy_bound, oracle, 4, certificate=True)
    assert len(calls) == call
    assert stopped.lower <= best.upper and best.lower <= stopped.upper and cf.check(stopped).valid


@pytest.mark.parametrize("threads", [1, 2])
def test_the_screen_stops_inside_one_schedule(monkeypatch, threads):
    calls = interrupt_at(monkeypatch, screen_kernels, "_resume", 2)
    stopped = interrupted(cf.schedule, cf.Oracle.named("straddling", 300), 30, time_limit=100, threads=threads)
    assert len(calls) == 2 and stopped.best_fixed.tv is None


def test_a_resumed_screen_equals_one_that_ran_through(monkeypatch):
    schedules = [(1, 2, 3, 4), (1, 2, 7), (9, 1), (10,), (2, 3, 5), (2, 3, 1, 4)]
    screen = Screen(Model(cf.Oracle.named("straddling", 10)), 4, [(5, 5)], Driver())
    assert screen.seed()
    state = screen.floats.cuts_of(schedules), screen.fixed.best, int
    whole = screen.floats.overlaps(*state)[-1]
    monkeypatch.setattr(screen_kernels, "_STEPS_PER_CALL", 1)
    calls = interrupt_at(monkeypatch, screen_kernels, "_resume", None)
    assert (screen.floats.overlaps(*state)[-1] == whole).all() and whole.any() and len(calls) > len(schedules)


def test_the_check_of_a_supplied_bound_is_stopped(monkeypatch, oracle):
    proof = cf.policy_bound(oracle, 3, certificate=True)
    late = cf.schedule(oracle, 3, bound=proof, time_limit=0)
    assert (late.status, late.stopped, late.bound) == ("bounded", "time limit", None)
    interrupt_at(monkeypatch, checker, "_least_mean", 1)
    assert interrupted(cf.schedule, oracle, 3, bound=proof).bound is None


def test_the_tables_own_check_keeps_the_time_limit(monkeypatch, oracle):
    least_mean = checker._least_mean

    def an_hour_later(*arguments):
        now = time.monotonic
        monkeypatch.setattr(time, "monotonic", lambda: now() + 3600)
        return least_mean(*arguments)

    monkeypatch.setattr(checker, "_least_mean", an_hour_later)
    found = cf.schedule_table(oracle, 3, time_limit=1000)
    assert (found.stopped, found.rows[0].schedules.bound) == ("time limit", None)


def test_a_distance_past_the_size_limit_is_bracketed(monkeypatch, command, oracle, oracle_file):
    exact = cf.schedule(oracle, batches=[2, 0, 1, 3])
    assert exact.fixed_bounds is exact.permuted_bounds is None
    monkeypatch.setattr(stopping, "MOST_BITS", 0)
    found = cf.schedule(oracle, batches=[2, 0, 1, 3])
    assert (found.stopped, found.fixed_tv, found.permuted_tv) == ("size limit", None, None)
    for ends, value in ((found.fixed_bounds, exact.fixed_tv), (found.permuted_bounds, exact.permuted_tv)):
        assert ends.lower <= value <= ends.upper < ends.lower + Fraction(1, 10**12)
    assert (found.lower, found.upper) == (found.permuted_bounds.lower, found.fixed_bounds.upper)
    printed = command("schedule", oracle_file, "--batches", "2,0,1,3")
    assert "size limit" in printed.out and f"{exact.fixed_tv_float:.6f}" in printed.out


def test_a_tsv_table_has_tabs(command, oracle_file, tmp_path):
    printed = command("schedule", oracle_file, "--rounds", 3, "--table", tmp_path / "all.tsv")
    assert f"is in {tmp_path / 'all.tsv'}." in printed.out
    rows = list(csv.DictReader((tmp_path / "all.tsv").read_text().splitlines(), delimiter="\t"))
    assert [row["batch_1"] for row in rows] == list("0123456")


def test_errors_name_the_way_out():
    with pytest.raises(cf.InputError, match=r"Oracle\.named"):
        cf.schedule("even-odds", 3)
    with pytest.raises(cf.InputError, match="--no-bounds"):
        cf.schedule_table(cf.Oracle.named("biased", 100))


def test_a_linear_program_resumes_between_checks_and_stops_at_one(monkeypatch):
    oracle = cf.Oracle.named("straddling")
    best = cf.policy_bound(oracle, 4)
    monkeypatch.setattr(master, "_PIVOTS_PER_RUN", 2)
    resumed = cf.policy_bound(oracle, 4)
    assert resumed.status == "optimal" and resumed.lower <= best.upper and best.lower <= resumed.upper
    runs = interrupt_at(monkeypatch, master.highspy.Highs, "run", 1)
    assert cf.check(interrupted(cf.policy_bound, oracle, 4, certificate=True)).valid and len(runs) <= 2


def test_a_stop_cuts_the_list_of_ties_but_not_their_count():
    best = cf.schedule(cf.Oracle.named("biased", 30), 8, time_limit=0).best_fixed
    assert best.tie_count == math.comb(36, 6) and 0 < len(best.ties) <= 30_000


def test_one_long_head_or_row_is_stopped(monkeypatch):
    monkeypatch.setattr(stopping, "_WORK_BETWEEN_CHECKS", 0)
    model = Model(cf.Oracle.named("straddling"), Driver(time_limit=0))
    for step in (lambda: model.head(5, 2), lambda: model.teacher_row(5)):
        with pytest.raises(stopping.Stopped, match="time limit"):
            step()


def test_a_distance_that_does_not_fit_in_memory_is_bracketed(monkeypatch, oracle):
    exact = cf.schedule(oracle, batches=[2, 4]).fixed_tv
    monkeypatch.setattr(stopping, "fits", lambda _: False)
    found = cf.schedule(oracle, batches=[2, 4])
    assert found.stopped == "size limit" and found.fixed_bounds.lower <= exact <= found.fixed_bounds.upper


def results():
    oracle = cf.Oracle.named("straddling", 6)
    return [
        cf.schedule(cf.Oracle.named("straddling", 130), 3, mixture=True, threads=2),
        cf.schedule(oracle, batches=[2, 4]),
        cf.schedule(oracle, 3, sampler="all"),
        cf.schedule(oracle, 3, sampler=cf.Sampler(tokens=lambda _: 2)),
        cf.policy_bound(oracle, 3, certificate=True),
        cf.schedule_table(oracle, 3),
        cf.self_test(oracle),
    ]


@pytest.mark.linux
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_results_come_back_whole_from_a_forked_child():
    own = results()
    with multiprocessing.get_context("fork").Pool(1) as pool:
        theirs = pool.apply_async(results).get(120)
    assert [one.to_json() for one in own] == [one.to_json() for one in theirs]
    assert (own[0].landscapes[0].distances == theirs[0].landscapes[0].distances).all()
