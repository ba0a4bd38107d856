"""Small plans, bounds at a stop, and what a small job compiles."""

from functools import cache

import numpy as np
import pytest

import callfront as cf
from callfront.core.budget import Budget
from callfront.policies.tree import CallNode
from callfront.search.driver import TIME_LIMIT, Driver
from callfront.tables.trees import growth
from callfront.tables.trees.planner import TreePlanner
from callfront.tables.trees.space import LISTS, PAIRS


def bits_task(rows, width, answers, weighted=False):
    rng = np.random.default_rng([rows, width, answers])
    sources = {f"s{index}": rng.random(rows) < 0.4 for index in range(width)}
    return cf.Task(rng.random(rows) if weighted else None, answers=rng.integers(0, answers, rows), sources=sources)


@pytest.mark.parametrize("seed", range(40))
def test_the_last_two_calls_have_the_fewest_leaves(seed):
    rng = np.random.default_rng(seed)
    columns = [rng.integers(0, replies, 12) for replies in (2, 2, 2, 3, 4, 7, 7)]
    accept = rng.random((12, 3)) < 0.5 if seed % 2 else np.eye(3, dtype=bool)[rng.integers(0, 3, 12)]

    @cache
    def best(rows, calls):
        """The most rows that are solved, and minus the fewest leaves."""
        rows = np.array(rows)
        options = [(accept[rows].sum(axis=0).max(), -1)]
        for column in columns if calls else []:
            parts = [best(tuple(rows[column[rows] == reply]), calls - 1) for reply in set(column[rows])]
            options.append(tuple(np.sum(parts, axis=0)))
        return max(options)

    accept[~accept.any(axis=1), 0] = True
    outcome = {"accept": accept} if seed % 2 else {"answers": accept.argmax(axis=1)}
    result = cf.plan(cf.Task(**outcome, sources=dict(enumerate(columns))), calls=2)
    leaves = 1 + sum(len(node.branches) - 1 for node in result.policy.nodes if isinstance(node, CallNode))
    assert (round(12 * result.success), -leaves) == best(tuple(range(12)), result.calls)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("budget", [{"calls": 5}, {"calls": 5, "verifications": 1}, {"total": 5}])
def test_longer_lists_bound_a_search_that_was_cut_short(budget, weighted, monkeypatch):
    monkeypatch.setattr(growth, "GRACE", 60)
    monkeypatch.setattr("callfront.tables.trees.planner.GRACE", 60)
    task = bits_task(1500, 16, 40, weighted)
    stopped, best = (cf.plan(task, time_limit=limit, **budget) for limit in (0, None))
    assert stopped.status == "bounded"
    assert stopped.lower <= best.success <= stopped.upper < 0.7


def test_a_stop_leaves_the_cheap_cells_of_every_column(monkeypatch):
    monkeypatch.setattr("callfront.tables.trees.planner.GRACE", 60)
    task = bits_task(1500, 24, 5)
    grid = cf.plan(task, calls=7, verifications=2, grid=True, time_limit=0).grid
    assert grid[:3] == cf.plan(task, calls=2, verifications=2, grid=True).grid
    assert grid[7] == (None, None, None)


def planner_for(task, calls, verifications, driver):
    budget = Budget(objective="success", calls=calls, verifications=verifications)
    planner = TreePlanner(task, budget, None, 10**8, driver)
    return planner, planner.solve(budget)


def test_time_is_kept_back_to_write_a_large_plan(monkeypatch):
    monkeypatch.setattr(growth, "_WRITING", 100)
    monkeypatch.setattr(growth, "GRACE", 0)
    driver = Driver(time_limit=5000)
    _, solution = planner_for(bits_task(1500, 16, 40), 12, 0, driver)
    assert driver.stopped == TIME_LIMIT and len(solution.policy.nodes) < 100


def test_a_job_links_only_the_kernels_that_it_needs():
    def linked(task, calls, verifications):
        routines = planner_for(task, calls, verifications, Driver())[0].solver.space.routines
        return bool(routines[PAIRS]), bool(routines[LISTS])

    overlapping = cf.Task(accept=["110", "011", "101"], sources={"s": [0, 0, 1]})
    assert linked(overlapping, 1, 0) == linked(bits_task(50, 6, 3), 3, 1) == (False, False)
    assert linked(overlapping, 1, 1) == (False, True)
    assert linked(bits_task(500, 20, 3), 4, 1) == (True, False)
