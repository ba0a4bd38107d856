"""The search by information sets of qubits, against the search of the encoded code."""

from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np
import pytest

import callfront as cf
from callfront.codes.stabilizers import distance, qubit_sets
from callfront.search.driver import INTERRUPTED, Driver
from tests.stabilizers.examples import random_code


@pytest.fixture
def small_slices(monkeypatch):
    monkeypatch.setattr(qubit_sets, "_SLICE_WORK", 20_000)
    monkeypatch.setattr(distance, "_LITTLE_WORK", np.inf)


def padded(rows, random):
    """The same code with two more qubits, each fixed by a stabilizer, and its qubits shuffled."""
    n = rows.shape[1] // 2
    halves = np.pad(rows.reshape(-1, 2, n), ((0, 2), (0, 0), (0, 2)))
    halves[-1, 0, -1] = halves[-2, :, -2] = 1
    return halves[:, :, random.permutation(n + 2)].reshape(len(halves), -1)


def test_it_agrees_with_the_encoded_search(small_slices, monkeypatch):
    random = np.random.default_rng(0)
    shapes = [(n, n - random.integers(n // 2)) for n in random.integers(12, 30, 60)] + [(70, 20), (66, 24), (130, 20)]
    for at, (n, count) in enumerate(shapes):
        rows = random_code(random, n, count)
        if at % 3 == 1:
            rows = padded(rows, random)
        elif at % 3 == 2 and n < 30:  # Two gauge generators that need not commute with the others.
            rows[:2] = random.integers(2, size=(2, 2 * n))
        monkeypatch.setattr(distance, "MOST_QUBITS", 0)
        expected = cf.distance(gauge=rows, threads=1)
        monkeypatch.setattr(distance, "MOST_QUBITS", 512)
        result = cf.distance(gauge=rows, threads=1, seed=at)
        assert result.distance == expected.distance == len(result.support)
        answers = [cf.distance(gauge=rows, threads=1, at_least=result.distance + more).holds for more in (0, 1)]
        assert answers == [True, False]
        assert cf.check(cf.distance(gauge=rows, threads=1, at_least=2, certificate=True)).verdict != "invalid"


def test_the_slices_of_a_depth_cover_it_exactly(small_slices, monkeypatch):
    tried, advance = {}, qubit_sets._Scanner.advance

    def counting(self, state):
        node = state[0]
        if node.basis >= 0:
            tried.setdefault((node.basis, len(node.chosen) + node.weight), []).append(node)
        return advance(self, state)

    monkeypatch.setattr(qubit_sets._Scanner, "advance", counting)
    cf.distance(symplectic=random_code(np.random.default_rng(1), 40, 38), threads=1)
    assert max(map(len, tried.values())) > 20
    for (index, depth), nodes in tried.items():
        size = sum(qubit_sets._count(node.qubits, node.weight) for node in nodes)
        assert len(set(nodes)) == len(nodes)
        assert size in [qubit_sets._count(qubits, depth) for qubits in range(21, 25)], index


@pytest.mark.linux
def test_threads_workers_and_a_checkpoint_change_nothing(small_slices, monkeypatch, tmp_path):
    rows = random_code(np.random.default_rng(1), 40, 38)
    whole = cf.distance(symplectic=rows, threads=1)
    assert whole.methods == (qubit_sets.QubitSets.METHOD,) and cf.distance(symplectic=rows, threads=3) == whole
    with ProcessPoolExecutor(1, get_context("fork")) as pool:
        assert cf.distance(symplectic=rows, executor=pool, threads=1) == whole
    should_stop, lowers = Driver.should_stop, []

    def stop_soon(self, progress=None):
        self.looks = getattr(self, "looks", 0) + 1
        self.stopped = INTERRUPTED if self.looks > 15 else None
        return should_stop(self, progress)

    monkeypatch.setattr(Driver, "should_stop", stop_soon)
    while True:
        try:
            result = cf.distance(symplectic=rows, threads=1, checkpoint=tmp_path / "saved")
            break
        except cf.Interrupted as stop:
            lowers.append(stop.result.lower)
    assert len(lowers) > 1 and lowers == sorted(lowers) and result.distance == whole.distance
