from functools import cache

import numpy as np
import pytest

import callfront as cf
from benchmarks.long_jobs import bank, matrix, task
from callfront.search.driver import TIME_LIMIT, Driver

JOBS = {
    "profile": lambda **how: cf.profile(bank(8, 16, 64), certificate=True, **how),
    "bank plan": lambda **how: cf.plan(bank(8, 16, 64), calls=14, **how),
    "weights": lambda **how: cf.weights(matrix(36, 84), up_to=3, **how),
    "distance": lambda **how: cf.distance(checks=matrix(58, 124), logicals=matrix(4, 124, 1), **how),
    "column sets": lambda **how: cf.spectra(matrix(12, 26), **how),
    "subcodes": lambda **how: cf.spectra(matrix(15, 50), up_to=2, **how),
    "tree": lambda **how: cf.plan(task(400, 24), calls=5, **how),
    "tree with lists": lambda **how: cf.plan(task(200, 14, 10), calls=4, verifications=1, grid=True, folds=2, **how),
    "price": lambda **how: cf.price(cf.generate("evaluation", worlds=60), verifications=2, calls=1, folds=4, **how),
    "schedule": lambda **how: cf.schedule(cf.Oracle.named("straddling", 36), 6, **how),
    "schedule table": lambda **how: cf.schedule_table([cf.Oracle.named("straddling", n) for n in (5, 6)], **how),
}
_rng = np.random.default_rng(0)
_COVER = cf.Task(accept=_rng.random((600, 100)) < 0.08)
_NOISY = cf.Task(answers=np.arange(30) % 3, sources={f"s{j}": _rng.dirichlet([1, 1], 30) for j in range(7)})
ALONE = {
    "list": lambda **how: cf.plan(_COVER, calls=0, verifications=9, **how),
    "noisy tree": lambda **how: cf.plan(_NOISY, calls=5, **how),
}


@pytest.fixture(params=JOBS)
def spreadable(request):
    """The name of a search of some tenths of a second, of each kind that a cluster takes."""
    return request.param


@pytest.fixture(params=JOBS | ALONE)
def resumable(request):
    return request.param


@pytest.fixture(scope="session")
def local():
    """A job's result on one thread, with no cluster and no checkpoint."""
    return cache(lambda name: (JOBS | ALONE)[name](threads=1))


@pytest.fixture
def jobs():
    return JOBS | ALONE


@pytest.fixture(autouse=True)
def eager(monkeypatch):
    """Send and store even the shortest searches, and pause trees at every step, so small jobs do as long ones do."""
    monkeypatch.setattr("callfront.search.batches._TRIP_SECONDS", 1e-3)
    monkeypatch.setattr("callfront.search.checkpoint._BRIEF", 0)
    monkeypatch.setattr("callfront.tables.trees.solver._SECONDS_BEFORE_DISTRIBUTING", 0)
    monkeypatch.setattr("callfront.tables.trees.distributed._LOCAL_SLICE_SECONDS", 0)
    monkeypatch.setattr("callfront.tables.trees.distributed._REMOTE_SLICE_SECONDS", 0.01)


class Slices:
    """Counts the slices that are merged, and calls `then` at the one numbered `at`."""

    merged, at = 0, None

    def then(self, driver):
        driver.stopped = TIME_LIMIT


@pytest.fixture
def slices(monkeypatch):
    counter, drive = Slices(), Driver._drive

    def counted(driver, search, threads):
        def merge(found):
            type(search).merge(search, found)
            counter.merged += 1
            if counter.merged == counter.at:
                counter.then(driver)

        search.merge = merge
        return drive(driver, search, threads)

    monkeypatch.setattr(Driver, "_drive", counted)
    return counter
