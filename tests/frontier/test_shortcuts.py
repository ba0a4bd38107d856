"""The paths that only some tables take: dense searches, sparse lists, single responses and stopped curves."""

import itertools

import numpy as np
import pytest

import callfront as cf
from benchmarks.frontier_baselines import blahut_arimoto
from callfront.search.driver import Driver
from callfront.show.text import as_text
from callfront.tables.coverage import table as coverage_table
from callfront.tables.coverage.table import Table
from callfront.tables.frontier import mixture, overlap, pricing, solution
from callfront.tables.frontier.singles import settled_singles


def random_table(seed, worlds, responses, density):
    coins = np.random.default_rng(seed)
    accept = coins.random((worlds, responses)) < density
    accept[np.arange(worlds), coins.integers(responses, size=worlds)] = True
    return coins.dirichlet(np.ones(worlds)), accept


@pytest.fixture
def always_dense(monkeypatch):
    monkeypatch.setattr(coverage_table, "_SLICE", 1)
    monkeypatch.setattr(Table, "is_dense", lambda *_: True)


@pytest.mark.parametrize(("responses", "size"), [(9, 1), (9, 2), (11, 4), (10, 6), (64, 2)])
def test_the_dense_search_misses_no_heavy_list(always_dense, responses, size):
    for seed in range(12):
        _, accept = random_table(seed, 40, responses, (0.1, 0.3)[seed % 2])
        weights = np.random.default_rng(seed).integers(0, (3, 1000)[seed % 3 > 0], 40).astype(float)
        covers = np.array([accept[:, one].any(axis=1) for one in itertools.combinations(range(responses), size)])
        values, table = covers @ weights, Table(accept, size)
        for floor, most in [(0, 1), (values.max() - 1, 1), (values.max(), 1), (0.9 * values.max(), 5)]:
            with Driver(threads=2) as driver:
                found = table.heavy(weights, floor, most, driver)
            assert found.ended and found.upper == values.max()
            kept = [accept[:, one].any(axis=1) | (weights == 0) for one in found.lists]
            assert all(any((cover <= one).all() for one in kept) for cover in covers[values > found.rest])
        for slices in (1, 4, 20):
            assert table.heavy(weights, 0.0, 1, Driver(threads=1), slices).upper >= values.max()


@pytest.mark.parametrize("unit", [1e-300, 1.0, 1e200])
def test_the_dense_search_tells_apart_what_its_units_cannot(always_dense, unit):
    for seed in range(10):
        coins, accept = np.random.default_rng(seed), random_table(seed, 70, 12, 0.25)[1]
        weights = unit * (1 + 1e-11 * coins.random(70)) * np.where(coins.random(70) < 0.3, 1e-12, 1)
        values = np.array([weights @ accept[:, one].any(axis=1) for one in itertools.combinations(range(12), 6)])
        found = Table(accept, 6).heavy(weights, values.max() * (1 - 1e-13), 1, Driver(threads=1))
        assert found.ended and len(found.lists) == 1 and abs(found.upper / values.max() - 1) < 1e-14


@pytest.mark.parametrize("overlap_guess", [0.5, 1000])  # At 1000 the scout finds nothing.
def test_a_scout_never_decides_the_result(monkeypatch, overlap_guess):
    task = cf.Task(*random_table(2, 150, 24, 0.2))
    plain, scouted, scout = cf.frontier(task, verifications=4, success=1), [], Table.scout
    monkeypatch.setattr(coverage_table, "_SLICE", 3000)
    monkeypatch.setattr(coverage_table, "_OVERLAP", overlap_guess)
    monkeypatch.setattr(pricing, "_LONG_SEARCH", 0)
    monkeypatch.setattr(Table, "scout", lambda *job: scouted.append(scout(*job)) or scouted[-1])
    result = cf.frontier(task, verifications=4, success=1, certificate=True)
    assert len(scouted) == 1 and (len(scouted[0]) > 0) == (overlap_guess < 1)
    assert result.status == "optimal" and abs(result.bits - plain.bits) <= 1e-7 and cf.check(result, task).valid


@pytest.mark.parametrize("miss", [0.0, 0.5])
def test_the_sparse_hessian_is_the_dense_one(miss):
    prior, accept = random_table(0, 192, 60, 0.02)
    problem = mixture.Problem(Table(accept, 2).columns, prior, miss)
    lists = np.stack([np.arange(60), np.arange(60) * 7 % 60], axis=1).astype(np.int32)
    mixed = mixture.Mixture(problem, lists, 1 + np.arange(60.0), 0.1)
    assert mixed.sparse
    np.testing.assert_allclose(mixture._sparse_hessian(mixed, Driver()), mixture._hessian(mixed, Driver()), atol=1e-10)


@pytest.mark.parametrize(("verifications", "success"), [(2, 1), (2, 0.5), (4, 1)])
def test_a_wide_sparse_table_takes_few_rounds(monkeypatch, verifications, success):
    task = cf.Task(*random_table(4, 600, 200, 0.005))
    rounds, offer = itertools.count(), pricing.Pricing.offer
    monkeypatch.setattr(pricing.Pricing, "offer", lambda *job: (next(rounds), offer(*job))[1])
    result = cf.frontier(task, verifications=verifications, success=success, certificate=True)
    assert result.status == "optimal" and next(rounds) < 20 and cf.check(result, task).valid


def test_a_shortlist_bounds_every_list_under_other_weights():
    for seed in range(30):
        (old, accept), coins = random_table(seed, 50, 10, 0.25), np.random.default_rng(seed)
        old[:3], new = 1e-15, old * coins.lognormal(0, (0.02, 0.5)[seed % 2], 50)
        lists = np.array(list(itertools.combinations(range(10), 3)))
        covers = accept[:, lists].any(axis=2).T
        rest, floor = np.sort(covers @ old)[-20], np.sort(covers @ new)[-10]
        inside = covers @ old > rest
        shortlist = pricing.Shortlist(lists[inside], covers[inside] @ old, old, rest, old < 1e-13)
        kept, outside = shortlist.under(new, floor)
        assert (covers[~inside] @ new).max() <= outside <= rest + np.maximum(new - old, 0).sum() + 1e-14
        assert set(map(tuple, lists[inside & (covers @ new > floor)])) <= set(map(tuple, kept))


def test_a_dense_table_is_proved_alike_on_any_threads(monkeypatch):
    monkeypatch.setattr(coverage_table, "_SLICE", 3000)
    task = cf.Task(*random_table(1, 200, 24, 0.36))
    one, two = (cf.frontier(task, verifications=4, success=1, threads=count, certificate=True) for count in (1, 2))
    assert Table(np.array(task.accept), 5).is_dense(task.weights, one.unaided)
    assert one.status == "optimal" and one.bits > 0 and one.to_json() == two.to_json() and cf.check(one, task).valid


def test_single_responses_agree_with_the_peer():
    settled = 0
    for seed in range(40):
        prior, accept = random_table(seed, 40, 7, (0.05, 0.3)[seed % 2])
        lower, upper = blahut_arimoto(prior, accept, 0, 1, gap=1e-6)
        # Half the weight goes to a world that nothing solves; the other rows and columns change nothing.
        accept = np.column_stack([accept, accept[:, 0], accept[:, 1] & accept[:, 2], np.zeros(40, dtype=bool)])
        task = cf.Task([*prior, 1, 0, 1e-300], [*accept, [False] * 10, np.arange(10) == 9, accept[0]])
        settled += settled_singles(task, 1e-7) is not None
        result = cf.frontier(task, verifications=0, success="max", certificate=True)
        assert result.status == "optimal" and lower - 1e-9 <= 2 * result.bits <= upper + 2e-7
        assert result.unaided == pytest.approx((prior @ accept).max() / 2) and cf.check(result, task).valid
    assert settled > 20


@pytest.mark.parametrize("looks", [0, 3, 20, 45, 90, 150])
def test_a_stopped_curve_makes_few_channels_and_stays_sound(monkeypatch, looks):
    task = cf.Task(*random_table(3, 60, 14, 0.05))
    whole = cf.frontier(task, verifications=3)
    clock = itertools.count()
    monkeypatch.setattr(Driver, "elapsed", property(lambda _: next(clock)))
    monkeypatch.setattr(solution, "_CELLS_AFTER_STOP", 3 * solution._LEAST_CELLS)
    cut = cf.frontier(task, verifications=3, time_limit=looks, certificate=True)
    monkeypatch.undo()  # The checker has a time limit too.
    assert cut.status == "bounded" and cf.check(cut, task).valid
    assert looks > 3 or len({point.bits for point in cut.curve}) <= 5
    for point, true in zip(cut.curve, whole.curve, strict=True):
        assert point.success == true.success and point.lower <= true.bits <= point.upper + 1e-7


def test_a_stopped_search_for_verifications_tries_one_more_size(monkeypatch):
    task = cf.Task(*random_table(3, 200, 30, 0.05))
    fewest = cf.frontier(task, bits=0.5).verifications
    sizes = []
    monkeypatch.setattr(overlap, "Table", lambda accept, size: sizes.append(size) or Table(accept, size))
    cut = cf.frontier(task, bits=0.5, time_limit=0, certificate=True)
    assert len(sizes) <= 2 and cut.verifications_lower <= fewest <= cut.verifications and cf.check(cut, task).valid
    assert f"takes {cut.verifications_lower} to {cut.verifications} verifications" in as_text(cut)
