"""Stops and `memory` hold for a plan's set-up too. Work is counted, never timed."""

import multiprocessing
import tracemalloc

import numpy as np
import pytest

import callfront as cf
from callfront.jit.structs import StructType
from callfront.search.driver import TIME_LIMIT, Driver
from callfront.tables import candidates, stopping
from callfront.tables.evaluation.flow import flow_of
from callfront.tables.plan import planning
from callfront.tables.reduction import group_rows, undominated
from callfront.tables.stopping import SetupMeter
from callfront.tables.trees import growth, solver, threaded
from callfront.tables.trees import planner as tree_planner
from callfront.tables.trees.space import NEXT_RUN


def mixed_task(outcome, rows=60):
    rng = np.random.default_rng(rows)
    sources = {"x": rng.random(rows).round(1) + 0.05, "bit": rng.random(rows) < 0.5, "kind": rng.integers(0, 4, rows)}
    if outcome == "noisy":
        sources["noisy"] = rng.dirichlet([1, 1], rows)
    given = {
        "accept": {"accept": rng.random((rows, 6)) < 0.25},
        "passes": {"passes": rng.integers(0, 3, (rows, 2)), "trials": 2},
    }.get(outcome, {"answers": rng.integers(0, 4, rows)})
    return cf.Task(sources=sources, **given)


@pytest.fixture
def stop_at(monkeypatch):
    """`stop_at(n)` makes the time run out the n-th time that a driver is asked, and returns the count so far."""
    asked, should_stop = {"count": 0, "limit": None}, Driver.should_stop

    def counted(driver, progress=None):
        asked["count"] += 1
        if asked["limit"] is not None and asked["count"] > asked["limit"]:
            driver.stopped = TIME_LIMIT
        return should_stop(driver, progress)

    def arm(limit):
        count, asked["count"], asked["limit"] = asked["count"], 0, limit
        return count

    monkeypatch.setattr(Driver, "should_stop", counted)
    monkeypatch.setattr(stopping, "_CELLS_AFTER_STOP", 0)
    for module in ("growth", "planner", "fixed"):
        monkeypatch.setattr(f"callfront.tables.trees.{module}.GRACE", 0)
    return arm


BUDGETS = [
    {"calls": 2, "verifications": 1, "grid": True, "folds": 2},
    {"total": 2},
    {"verifications": 1},
    {"calls": 1, "success": 0.7},
    {"success": 0.7},
]


@pytest.mark.parametrize(
    ("outcome", "budget"),
    [(outcome, budget) for outcome in ("answers", "accept") for budget in BUDGETS]
    + [("noisy", BUDGETS[0]), ("accept", {"calls": 0, "verifications": 2})],
)
def test_a_stop_at_any_step_leaves_sound_bounds(outcome, budget, stop_at):
    task = mixed_task(outcome)
    best = cf.plan(task, threads=1, **budget)
    steps, statuses = stop_at(None), set()
    for limit in sorted({*range(min(steps, 40)), *range(0, steps, steps // 25 + 1)}):
        stop_at(limit)
        result = cf.plan(task, threads=1, **budget)
        statuses.add(result.status)
        assert result.lower - 1e-12 <= best.lower <= result.upper + 1e-12, limit
        assert result.status == "bounded" or result.lower == pytest.approx(best.lower)
        assert flow_of(task, result.policy).success == pytest.approx(result.success)
        for row, proved in zip(result.grid or (), best.grid or (), strict=False):
            assert all(cell in (None, pytest.approx(right)) for cell, right in zip(row, proved, strict=True))
        assert result.held_out in (None, best.held_out)
    assert "bounded" in statuses


@pytest.mark.parametrize("weighted", [False, True])
def test_two_answers_get_an_upper_bound_before_the_search_ends(weighted, stop_at, monkeypatch):
    rng = np.random.default_rng(5)
    sources = {f"s{column}": rng.random(300) < 0.5 for column in range(30)}
    task = cf.Task(answers=rng.integers(0, 2, 300), sources=sources, prior=rng.random(300) + 0.1 if weighted else None)
    best = cf.plan(task, calls=4, threads=1).success
    monkeypatch.setattr(tree_planner.Deepening, "forecast", lambda _: np.inf)
    monkeypatch.setattr(threaded, "_LONGEST_SLICE", 0)
    for module in (solver, threaded):
        monkeypatch.setattr(module, "STEP", 2**14)
    stop_at(None)
    assert cf.plan(task, calls=4, threads=1, time_limit=1000).success == pytest.approx(best)
    steps, uppers = stop_at(None), set()
    for limit in range(0, steps, steps // 12):
        stop_at(limit)
        result = cf.plan(task, calls=4, threads=1, time_limit=1000)
        assert result.lower - 1e-12 <= best <= result.upper + 1e-12
        uppers.add(result.upper)
    assert len({upper for upper in uppers if best + 1e-9 < upper < 1 - 1e-9}) >= 2


def test_a_search_that_ends_at_its_own_deadline_is_unfinished(monkeypatch):
    monkeypatch.setattr(solver, "STEP", 1)
    planner = tree_planner.TreePlanner(
        mixed_task("answers"), cf.plan(mixed_task("answers"), calls=3).budget, None, 2**25, Driver(threads=1)
    )
    planner.solver.set_caps(0, None)
    assert not planner.solver.solve(0, 3, until=0).finished
    assert planner.solver.solve(0, 3).finished and planner.driver.stopped is None


@pytest.mark.parametrize("outcome", ["answers", "accept", "passes"])
@pytest.mark.parametrize("budget", [{"calls": 2, "verifications": 2}, {"verifications": 1}, {"success": 0.7}])
def test_a_plan_without_any_search_is_bounded_and_checks(outcome, budget, monkeypatch):
    task = mixed_task(outcome, rows=20)
    best = cf.plan(task, **budget)

    def stopped(*_):
        raise stopping.SetupStopped(TIME_LIMIT)

    monkeypatch.setattr(planning, "_planner", stopped)
    result = cf.plan(task, certificate=True, **budget)
    assert (result.status, result.stopped, result.calls) == ("bounded", TIME_LIMIT, 0)
    assert result.lower <= best.lower <= result.upper
    assert flow_of(task, result.policy).success == pytest.approx(result.success)
    verdict = cf.check(result)
    assert verdict.verdict != "invalid", verdict.reason


def test_few_sources_are_sorted_after_a_stop(monkeypatch):
    rng = np.random.default_rng(0)
    task = cf.Task(answers=rng.integers(0, 2, 200_000), sources={index: rng.random(200_000) for index in range(20)})
    sorted_sources, count = set(), candidates.possible_thresholds
    monkeypatch.setattr(candidates, "possible_thresholds", lambda s, *rest: sorted_sources.add(s) or count(s, *rest))
    result = cf.plan(task, calls=3, time_limit=0)
    assert len(sorted_sources) <= 4 and (result.status, result.upper) == ("bounded", 1)
    assert result.success == np.bincount(task.answers).max() / len(task)


def test_a_call_with_thousands_of_replies_gets_few_leaves_after_ctrl_c(monkeypatch):
    rng = np.random.default_rng(0)
    task = cf.Task(answers=rng.integers(0, 3, 3000), sources={"id": [f"r{row}" for row in range(3000)]})
    leaves, node_list = [], solver.Solver.node_list

    def counted(self, level, size):
        leaves.append(level)
        if len(leaves) == 50:
            self.driver.stopped = "interrupted"
        return node_list(self, level, size)

    monkeypatch.setattr(solver.Solver, "node_list", counted)
    for module in (growth, tree_planner):
        monkeypatch.setattr(module, "GRACE", 0)
    with pytest.raises(cf.Interrupted) as stop:
        cf.plan(task, calls=1)
    result = stop.value.result
    assert len(leaves) < 60 and result.upper == 1 and flow_of(task, result.policy).success == result.success


@pytest.mark.parametrize("checkpoint", [False, True])
def test_the_scan_of_a_large_node_pauses_and_resumes(checkpoint, monkeypatch, tmp_path):
    rng = np.random.default_rng(0)
    accept, bits = rng.random((6000, 120)) < 0.5, rng.random((1000, 6000)) < 0.5
    pauses, advance = [], solver.advance

    def watched(space, work):
        outcome = advance(space, work)
        pauses.append(space.state[NEXT_RUN] > 0)
        return outcome

    monkeypatch.setattr(solver, "advance", watched)
    task = cf.Task(accept=accept, sources=dict(enumerate(bits)))
    result = cf.plan(task, calls=1, checkpoint=tmp_path / "saved" if checkpoint else None)
    inside = bits.astype(np.float32) @ accept.astype(np.float32)
    assert any(pauses)
    assert round(6000 * result.success) == (inside.max(axis=1) + (accept.sum(axis=0) - inside).max(axis=1)).max()


def test_memory_holds_for_workspaces_and_the_memo_together():
    rng = np.random.default_rng(0)
    sources = {index: rng.random(400) < 0.4 for index in range(300)}
    task = cf.Task(rng.random(400), answers=rng.integers(0, 40, 400), sources=sources)
    cf.plan(task, calls=3, time_limit=0)  # Loading the kernels is not part of the search.
    peaks = []
    for memory in (0.05, 2):
        tracemalloc.start()
        cf.plan(task, calls=6, threads=8, memory=memory, time_limit=0.3)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[0] < 0.055e9 < 0.1e9 < peaks[1]


def test_a_search_that_does_not_fit_is_skipped_with_a_note():
    rng = np.random.default_rng(0)
    task = cf.Task(answers=rng.integers(0, 2, 40_000), sources={"s": rng.dirichlet([1, 1], 40_000)})
    result = cf.plan(task, calls=100, memory=0.04)
    assert (result.status, result.stopped, result.upper) == ("bounded", "memory limit", 1)
    assert "memory allows 40 MB" in result.notes[0]


def test_a_long_list_made_on_demand_is_the_same_policy(monkeypatch):
    task = cf.Task(np.arange(1, 9))
    built = cf.plan(task, calls=0, verifications=5)
    monkeypatch.setattr("callfront.tables.plan.listing._LONGEST_BUILT", 2)
    lazy = cf.plan(task, calls=0, verifications=5)
    assert lazy.to_json() == built.to_json() and lazy.policy.most() == (0, lazy.verifications, lazy.total) == (0, 5, 5)


def test_zero_folds_means_none():
    task = mixed_task("answers")
    assert cf.plan(task, calls=1, folds=0) == cf.plan(task, calls=1)
    assert cf.plan(cf.Bank(["10"], ["11"]), calls=1, folds=0).status == "optimal"


def test_a_pages_grid_is_limited_by_work(monkeypatch):
    task = mixed_task("answers")
    result = cf.plan(task, calls=3, verifications=1)
    assert result._problem.quick_grid(result) == cf.plan(task, calls=3, verifications=1, grid=True).grid
    monkeypatch.setitem(planning._GRID_STEPS, "tree", 1)
    cells = [cell for row in result._problem.quick_grid(result) for cell in row]
    assert cells[-1] == result.success and set(cells[:-1]) == {None}


def plan_of(outcome):
    return cf.plan(mixed_task(outcome), calls=2, verifications=1, folds=2, threads=2)


@pytest.mark.linux
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.parametrize("outcome", ["answers", "accept", "passes"])
def test_a_plan_is_made_in_a_forked_child_and_pickled_back(outcome):
    here = plan_of(outcome)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        there = pool.apply_async(plan_of, (outcome,)).get(120)
    assert there == here and there.to_csv(table="budgets") == here.to_csv(table="budgets")


@pytest.mark.parametrize("seed", range(10))
def test_rows_are_grouped_as_numpy_sorts_them(seed):
    rng = np.random.default_rng(seed)
    matrix = rng.integers(0, [2, 2**32, 3, 2**32, 2**32, 2**20, 2], (20, 7))[rng.integers(0, 20, 50)]
    matrix[:, -1] = rng.integers(0, 2, 50)
    _, first, group = np.unique(matrix, axis=0, return_index=True, return_inverse=True)
    found = group_rows(matrix.T, 50, SetupMeter())
    assert (found[0].tolist(), found[1].tolist()) == (first.tolist(), group.ravel().tolist())


def test_a_late_row_can_save_a_response_from_being_dominated():
    accept = np.random.default_rng(0).random((5000, 1)) < [0.2, 0.3, 1, 1, 0.1]
    accept[-1] = [True, False, False, False, False]
    assert undominated(accept, SetupMeter()).tolist() == [0, 2]


def test_a_structs_name_changes_with_the_type_of_a_field():
    names = {StructType("S", {"a": int, "b": kind}).name for kind in (int, np.int32, np.int64, np.float64)}
    assert len(names) == 4
