"""Extreme weights, stops during the set-up, and results in pools."""

import itertools
import multiprocessing
import pickle

import numpy as np
import pytest

import callfront as cf
from callfront.search.driver import Driver
from callfront.tables import stopping
from callfront.tables.frontier import closed_form, mixture, overlap, questions, solution


def extreme_task(seed):
    """Weights that span up to 300 orders of magnitude, with unique or overlapping answers."""
    coins = np.random.default_rng(seed)
    worlds, responses = coins.integers(2, 12), coins.integers(2, 7)
    weights = 10.0 ** (-coins.random(worlds) * coins.choice([6, 13, 20, 40, 300]) * (coins.random(worlds) < 0.7))
    weights *= coins.choice([1, 1e-6, 1e15])
    if seed % 3 == 0:
        return cf.Task(weights, answers=coins.integers(responses, size=worlds))
    return cf.Task(weights, coins.random((worlds, responses)) < 0.35)


def questions_about(task, seed):
    for question in ({"success": "max"}, {"success": task.reachable * (1 - 1e-9)}, {"points": 4}, {"bits": 0.1}):
        yield {"verifications": seed // 3 % 3, **question}
    yield from ({"verifications": 0, "bits": 1e-9}, {"bits": 0}, {"bits": 0.3})


@pytest.mark.parametrize("seed", range(30))
def test_the_checker_agrees_at_extreme_weights(seed):
    task = extreme_task(seed)
    for question in questions_about(task, seed):
        assert cf.check(cf.frontier(task, certificate=True, **question), task).valid, question


def small_table():
    return cf.Task(accept=np.random.default_rng(0).random((60, 14)) < 0.15)


@pytest.mark.parametrize("question", [{"verifications": 2}, {"verifications": 1, "bits": 0.5}, {"bits": 0.5}])
def test_a_stop_during_the_set_up_leaves_proved_bounds(monkeypatch, question):
    monkeypatch.setattr(stopping, "_CELLS_AFTER_STOP", 0)
    monkeypatch.setattr(overlap, "greedy_list", None)
    monkeypatch.setattr(questions, "greedy_size", None)
    found = cf.frontier(small_table(), time_limit=0, certificate=True, **question)
    monkeypatch.undo()
    assert found.stopped == "time limit" and cf.check(found).valid


def test_a_stopped_curve_of_unique_answers_solves_few_points(monkeypatch):
    task, calls, solve = cf.Task(np.arange(1, 40)), itertools.count(), closed_form.ClosedForm.solve
    whole = cf.frontier(task, verifications=2)
    monkeypatch.setattr(solution, "_CELLS_AFTER_STOP", 3 * solution._LEAST_CELLS)
    monkeypatch.setattr(closed_form.ClosedForm, "solve", lambda *job: (next(calls), solve(*job))[1])
    cut = cf.frontier(task, verifications=2, time_limit=0, certificate=True)
    assert next(calls) == 3 and cut.status == "bounded" and cf.check(cut).valid
    assert all(one.lower <= true.bits <= one.upper for one, true in zip(cut.curve, whole.curve, strict=True))


def test_a_factor_made_in_blocks_is_the_cholesky_factor(monkeypatch):
    monkeypatch.setattr(mixture, "_CHOLESKY_ROWS", 48)
    rows = np.random.default_rng(0).normal(size=(130, 200))
    model = mixture.QuadraticModel(rows @ rows.T, np.ones(130))
    assert not model._factorise(Driver(time_limit=0)) and model._factorise(Driver())
    np.testing.assert_allclose(np.triu(model.upper), np.linalg.cholesky(rows @ rows.T).T, atol=1e-10)


def results():
    tasks = cf.Task([5, 3, 1, 1]), small_table(), cf.Task([1, 2], [[0, 0], [0, 0]])
    found = [cf.frontier(task, verifications=1, points=3) for task in tasks]
    return [*found, cf.frontier(cf.Task([5, 3, 1, 1], ["100", "010", "001", "110"]), success="max")]


@pytest.mark.linux
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_results_come_back_whole_from_a_forked_child():
    own = results()
    with multiprocessing.get_context("fork").Pool(1) as pool:
        theirs = pool.apply_async(results).get(120)
    for one, other in zip(own, pickle.loads(pickle.dumps(theirs)), strict=True):
        assert one.to_json() == other.to_json() and one.to_csv() == other.to_csv()
        for point, copy in zip(one.curve or (), other.curve or (), strict=True):
            assert point.channel.to_json() == copy.channel.to_json() and (point.reference == copy.reference).all()
