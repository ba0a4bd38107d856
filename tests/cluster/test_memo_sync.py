"""A tree search's memo reaches the other workers and the next run. Work is counted, not timed."""

import pickle
from collections import deque
from itertools import cycle

import pytest

import callfront as cf
from benchmarks.long_jobs import task
from callfront.search.driver import TIME_LIMIT, Driver
from callfront.tables.trees import distributed, search, solver, threaded
from callfront.tables.trees.space import WORK

PROBLEM = task(400, 18)


class Work:
    done, stop_at = 0, None


@pytest.fixture
def work(monkeypatch):
    counter, should_stop = Work(), Driver.should_stop

    def counted(space, most):
        outcome = search.advance(space, most)
        counter.done += int(space.state[WORK])
        return outcome

    def stopping(driver, progress=None):
        if driver.saving and counter.stop_at and counter.done >= counter.stop_at:
            driver.stopped = TIME_LIMIT
        return should_stop(driver, progress)

    for module in (solver, threaded, distributed):
        monkeypatch.setattr(module, "advance", counted)
    monkeypatch.setattr(Driver, "should_stop", stopping)
    monkeypatch.setattr(distributed, "_REMOTE_SLICE_SECONDS", 0)
    monkeypatch.setattr(distributed, "_JOB_SECONDS", 0)
    counter.plain = cf.plan(PROBLEM, calls=6, threads=1)
    counter.whole, counter.done = counter.done, 0
    return counter


def two_workers_in_turn(monkeypatch):
    """Each has its own copy of the problem, and gets the slices with no regard to where they ran before."""
    copies = {}

    def drive(_, search, __):
        if search.portable not in copies:
            copies[search.portable] = cycle([pickle.loads(pickle.dumps(search.portable)) for _ in range(2)])
        in_flight = deque()
        while True:
            while len(in_flight) < 2 and (state := search.split()) is not None:
                in_flight.append(next(copies[search.portable]).advance(state))
            if not in_flight:
                return True
            search.merge(in_flight.popleft())

    monkeypatch.setattr(Driver, "_drive", drive)
    monkeypatch.setattr(Driver, "clustered", True)


def test_two_workers_repeat_little_of_each_others_work(work, monkeypatch):
    two_workers_in_turn(monkeypatch)
    assert cf.plan(PROBLEM, calls=6, threads=1) == work.plain
    assert work.done < 1.25 * work.whole


@pytest.mark.parametrize("on_workers", [False, True])
def test_a_resumed_search_does_not_search_its_old_nodes_again(on_workers, work, monkeypatch, tmp_path):
    work.stop_at = 0.75 * work.whole
    assert cf.plan(PROBLEM, calls=6, threads=1, checkpoint=(saved := tmp_path / "saved")).status == "bounded"
    work.done, work.stop_at = 0, None
    if on_workers:
        two_workers_in_turn(monkeypatch)
    assert cf.plan(PROBLEM, calls=6, threads=1, checkpoint=saved) == work.plain
    assert work.done < 0.5 * work.whole
    assert saved.stat().st_size < 10_000  # A finished search keeps only its answers.
