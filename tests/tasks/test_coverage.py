import itertools
import json

import numpy as np
import pytest

import callfront as cf
from callfront.search.driver import Driver
from callfront.tables.coverage import table as coverage_table
from callfront.tables.coverage.best_list import best_list_of
from callfront.tables.coverage.table import Table
from callfront.tables.reduction import reduced


def random_task(seed):
    coins = np.random.default_rng(seed)
    worlds, responses = coins.integers(1, 150), coins.integers(1, 12)
    weights = coins.integers(0, 9, worlds) + (np.arange(worlds) == 0)
    return cf.Task(weights, coins.random((worlds, responses)) < coins.choice([0.05, 0.2, 0.6]))


def all_weights(task, size):
    lists = itertools.combinations(range(len(task.responses)), min(size, len(task.responses)))
    return {members: task.weights[task.covered_by(members)].sum() for members in lists}


@pytest.mark.parametrize("size", [1, 2, 3, 5, 20])
def test_the_best_list_is_that_of_brute_force(size):
    for seed in range(60):
        task = random_task(seed)
        found = best_list_of(task, size, Driver())
        assert found.weight == found.upper == max(all_weights(task, size).values())
        assert found.weight == task.weights[task.covered_by(found.best)].sum() and len(found.best) <= size
        assert found.greedy_weight == task.weights[task.covered_by(found.greedy)].sum()
        assert found.greedy_weight >= (1 - 1 / np.e) * found.weight


def test_greedy_is_not_always_best():
    task = cf.Task(accept=["110", "110", "010", "101", "101", "001"])
    found = best_list_of(task, 2, Driver())
    assert (found.best, found.weight, found.greedy[0], found.greedy_weight) == ((1, 2), 6, 0, 5)


def test_unique_answers_take_the_heaviest():
    found = best_list_of(cf.Task([1, 5, 2, 2], answers=list("abac")), 2, Driver())
    assert (found.best, found.weight) == ((1, 0), 8)


@pytest.mark.parametrize("cells", [2**21, 60])  # With the overlaps stored, and without.
def test_a_search_in_small_slices_misses_no_heavy_list(monkeypatch, cells):
    monkeypatch.setattr(coverage_table, "_SLICE", 40)
    monkeypatch.setattr(coverage_table, "_MOST_CELLS", cells)
    for seed in range(25):
        task = random_task(seed)
        weights = np.random.default_rng(seed).random(len(task))
        table, every = Table(np.array(task.accept), 4), all_weights(cf.Task(weights, task.accept), 4)
        with Driver(threads=2) as driver:
            found = table.heavy(weights, 0.7 * max(every.values()), 10, driver)
        assert found.ended and found.upper == pytest.approx(max(every.values()))
        kept = [task.covered_by(members) for members in found.lists]
        for members, weight in every.items():
            assert weight <= found.rest + 1e-9 or any((task.covered_by(members) <= one).all() for one in kept)
        cut = table.heavy(weights, 0.0, 1, Driver(threads=1), most_slices=3)
        assert cut.upper >= max(every.values()) - 1e-9


def test_reduction_merges_worlds_and_drops_responses():
    accept = ["1100", "0111", "0100", "0000", "0011", "0011", "0100"]
    task = cf.Task([1, 2, 4, 8, 16, 32, 0], accept, sources={"s": list("xxxxxyx")})
    small = reduced(task)
    assert (small.responses.tolist(), small.rows.tolist(), small.weights.tolist()) == ([1, 2], [0, 1, 4], [5, 2, 48])
    unique = reduced(cf.Task([1, 2, 0, 4], answers=list("abca")))
    assert (unique.responses.tolist(), unique.weights.tolist()) == ([0, 1], [5, 2])


def test_plan_without_calls_matches_the_real_tables(shared):
    for name, expected in json.loads((shared / "data/reference.json").read_text()).items():
        task = cf.load(shared / f"data/{name}.csv")
        assert (len(task), len(task.responses), len(task.sources)) == (
            expected["worlds"],
            expected["responses"],
            expected["sources"],
        )
        for verifications, rows in enumerate(expected["coverage"]):
            assert best_list_of(task, verifications + 1, Driver()).weight == rows
            result = cf.plan(task, calls=0, verifications=verifications)
            assert result.status == "optimal" and result.success == pytest.approx(rows / len(task), abs=1e-12)
