"""Stops, memory and pools. Work is counted, never timed."""

import multiprocessing
import pickle

import numpy as np
import pytest

import callfront as cf
from benchmarks.limits.prices import log, numeric, table, zipf
from callfront.policies.building import listing
from callfront.search.driver import INTERRUPTED, Driver
from callfront.tables.cascades import search
from callfront.tables.evaluation import flow
from callfront.tables.price import descent, own


def counted(monkeypatch, module, name):
    """The arguments of every later call of a function."""
    calls, function = [], getattr(module, name)
    monkeypatch.setattr(module, name, lambda *given: calls.append(given) or function(*given))
    return calls


def stop_after(monkeypatch, looks, reason="time limit"):
    """Make every driver stop once it has been asked so many times."""
    asked = []

    def should_stop(driver, progress=None):
        asked.append(None)
        if len(asked) > looks and driver.stopped is None:
            driver.stopped = reason
        return driver.stopped is not None

    monkeypatch.setattr(Driver, "should_stop", should_stop)


def assert_as_audited(task, result):
    audit = cf.audit(task, result, slack=False)
    assert (audit.success, audit.expected_cost) == pytest.approx((result.success, result.expected_cost))
    assert result.lower <= result.upper


def test_the_first_policy_takes_one_slice_or_two_and_little_memory(monkeypatch):
    task, slices = table(3000, 6, 40), counted(monkeypatch, descent, "descend")
    result = cf.price(task, verifications=1, success=0.8, time_limit=0, memory=0.001)
    assert (result.status, result.success, result.reachable) == ("bounded", 0.8, pytest.approx(task.reachable))
    assert len(slices) <= 4
    assert_as_audited(task, result)


def test_the_first_policy_obeys_the_memory_limit(monkeypatch):
    task, memos = table(20_000, 6, 30), counted(monkeypatch, own, "_memo")
    result = cf.price(task, success="max", memory=1e-4)
    assert (result.stopped, result.reachable, max(memos)) == ("memory limit", None, (4096,))
    assert task.accept.mean(axis=0).max() < result.success < task.reachable
    assert_as_audited(task, result)


def test_a_stop_ends_the_search_for_one_best_list():
    task = table(1500, 150, 1, 0.03)
    result = cf.price(task, verifications=12, success="max", time_limit=0)
    assert (result.stopped, result.reachable) == ("time limit", None)
    assert_as_audited(task, result)


def test_a_long_expansion_gives_the_same_price(monkeypatch):
    task = table(40, 6, 4)
    usual = cf.price(task, verifications=2)
    monkeypatch.setattr(own, "_LONG_EXPANSION", 200)
    threaded = counted(monkeypatch, own.OwnSolver, "_long_expansion")
    assert cf.price(task, verifications=2).curve == usual.curve
    assert threaded


def test_a_stop_before_the_search_gives_the_best_guess():
    task = numeric(60_000, 20)
    result = cf.price(task, success=0.9, time_limit=0)
    assert (result.stopped, result.reachable, result.expected_calls) == ("time limit", None, 0)
    assert result.success == pytest.approx(np.bincount(task.answers).max() / len(task))


JOBS = {
    "own": lambda **more: cf.price(table(24, 4, 4), verifications=1, **more),
    "capped": lambda **more: cf.price(table(24, 4, 4), calls=2, verifications=1, success="max", **more),
    "codes": lambda **more: cf.price(table(40, 9, 0), designed=True, verifications=1, success=0.9, **more),
    "cascade": lambda **more: cf.price(log(12, 3, 2, 3), calls=1, verifications=2, **more),
    "cascade plan": lambda **more: cf.plan(log(12, 3, 2, 3), calls=2, verifications=2, **more),
    "noisy plan": lambda **more: cf.plan(table(8, 3, 3, false_accept=0.1), calls=2, verifications=2, **more),
}


@pytest.mark.parametrize("looks", [0, 2, 5, 9, 14, 20, 30, 50])
@pytest.mark.parametrize("name", JOBS)
def test_the_bounds_are_sound_wherever_the_stop_comes(name, looks, monkeypatch):
    monkeypatch.setattr("callfront.tables.stopping._CELLS_AFTER_STOP", 2**12 if looks % 2 else 0)
    for module, constant, value in (search, "_SLICE", 64), (own, "_SLICE", 2000), (own, "_WORK_AFTER_STOP", 0):
        monkeypatch.setattr(module, constant, value)
    with monkeypatch.context() as patch:
        stop_after(patch, looks)
        result = JOBS[name](certificate=True)
    assert cf.check(result.certificate).verdict != "invalid"


def test_ctrl_c_in_a_sweep_of_a_large_table_ends_it(monkeypatch):
    task = log(200, 4, 3)
    best = cf.plan(task, calls=2, verifications=3).success
    monkeypatch.setattr(search, "_SLICE", 2**12)
    sweep, late = search.least_values, []
    stopping = counted(monkeypatch, Driver, "__enter__")

    def interrupted(entries, *given):
        late.append(entries.shape[1])
        stopping[0][0].stopped = INTERRUPTED
        sweep(entries, *given)

    monkeypatch.setattr(search, "least_values", interrupted)
    with pytest.raises(cf.Interrupted) as caught:
        cf.plan(task, calls=2, verifications=3)
    assert caught.value.result.lower < best <= caught.value.result.upper
    assert late.count(late[0]) == 1


def test_a_table_that_does_not_fit_gives_way_to_a_smaller_one(monkeypatch):
    task = log(200, 4, 3)
    best = cf.plan(task, calls=2, verifications=3).success
    monkeypatch.setattr("callfront.tables.cascades.cells.fits", lambda size: size < 5 * 10**4)
    result = cf.plan(task, calls=2, verifications=3)
    assert (result.stopped, result.calls) == ("size limit", 1)
    assert result.lower < best <= result.upper


def test_a_price_past_the_size_limit_has_the_bound_of_knowing_each_row(monkeypatch):
    task = cf.Task(accept={"a": [1, 0], "b": [1, 1]}, cost={"a": 1, "b": 9}, sources={"s": [0, 1]})
    monkeypatch.setattr("callfront.tables.cascades.cells.fits", lambda size: False)
    result = cf.price(task, success=1)
    assert (result.stopped, result.upper) == ("size limit", 9)
    assert result.lower == pytest.approx((1 + 9) / 2)


def test_a_stop_ends_the_search_for_the_fewest_of_a_billion_draws():
    task = cf.Task(passes={"a": [1, 3], "b": [10**9 - 1, 0]}, trials=10**9, sources={"s": [0, 1]})
    result = cf.plan(task, calls=1, success="max", time_limit=0, certificate=True)
    assert (result.status, result.stopped, result.upper) == ("bounded", "time limit", 2 * 10**9 - 1)
    assert cf.check(result.certificate).verdict == "partial"


def test_a_stopped_audit_brackets_the_success():
    task, policy = zipf(1500, false_reject=0.1), listing(range(1500))
    stopped = cf.audit(task, policy, time_limit=0)
    exact = 0.9 + 0.1 * task.prior[-1]
    assert (stopped.stopped, stopped.information, stopped.slack) == ("time limit", None, None)
    assert stopped.success < exact <= stopped.success + stopped.unfinished
    assert sum(outcome.probability for outcome in stopped.law) == pytest.approx(1)


def test_a_stopped_converse_is_weaker(monkeypatch):
    monkeypatch.setattr("callfront.tables.stopping._CELLS_AFTER_STOP", 1000)
    task = zipf(8, false_accept=0.1)
    whole, stopped = (cf.converse(task, verifications=4, time_limit=limit) for limit in (None, 0))
    assert stopped.unaided > whole.unaided and stopped.bits <= whole.bits


def test_a_long_list_with_costs_takes_a_few_steps(monkeypatch):
    task, steps = zipf(5000), counted(monkeypatch, flow, "_advanced")
    fees = np.random.default_rng(0).integers(9, size=5000)
    costs = dict(enumerate(fees.tolist())) | {"verification": 2}
    audit = cf.audit(task, listing(range(5000)), costs=costs, slack=False)
    assert audit.expected_cost == pytest.approx(task.prior @ (fees.cumsum() + 2 * np.arange(1, 5001).clip(max=4999)))
    assert len(steps) <= 2


def results():
    task, bank = table(24, 4, 4), cf.Bank(["10", "01"], ["10", "01"])
    point = cf.price(task, verifications=1, success=0.7)
    return [
        *(job() for job in JOBS.values()),
        point,
        cf.price(zipf(6), designed=True, verifications=1),
        cf.price(zipf(3000), designed=True, success=0.99),
        cf.price(bank, verifications=1),
        cf.price(log(40, 2, 1), calls=1, verifications=1, folds=2),
        cf.audit(task, point),
        cf.source_first(task, point),
        cf.converse(zipf(3, false_accept=0.1), verifications=1),
        cf.separation(0.1),
        cf.graph_entropy(["011", "101", "110"]),
    ]


@pytest.mark.linux
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_every_result_comes_back_from_a_forked_child():
    here = results()
    with multiprocessing.get_context("fork").Pool(1) as pool:
        there = pool.apply_async(results).get(120)
    for ours, theirs in zip(here, there, strict=True):
        assert ours.to_json() == theirs.to_json()
    for place in (0, 3, 7, 9, 10):
        policies = [[point.policy.to_json() for point in found[place].curve] for found in (here, there)]
        assert policies[0] == policies[1]
    assert "<svg" in pickle.loads(pickle.dumps(here[0])).to_html()


def test_a_price_of_a_bank_with_offsets_is_valid():
    bank = cf.Bank(["10", "01"], ["10", "11"], 3, offsets=[1, 2])
    assert cf.check(cf.price(bank, verifications=1, success=1, certificate=True).certificate).valid
