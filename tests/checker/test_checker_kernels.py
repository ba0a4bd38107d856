"""How the checker runs its kernels: in Python, compiled, from its cache, and under a stop."""

import importlib.util
import sys

import numpy as np
import pytest

from callfront.certify import kernels
from callfront.certify.findings import Findings, Stopped

SOURCE = """
STEP = {step}

def helper(x):
    return x {sign} STEP

def total(stop, values, rounds):
    for _ in range(rounds):
        if stop[0]:
            break
        values[1] = helper(values[0])
    return values[1]
"""


@pytest.fixture
def load(tmp_path, monkeypatch):
    """Import a kernel afresh. Its file never changes, so only the checker's own key can tell the versions apart."""
    numba = pytest.importorskip("numba")
    monkeypatch.setattr(numba.config, "CACHE_DIR", "")
    monkeypatch.setattr(kernels, "_compiled", {})
    path = tmp_path / "made_up.py"
    path.write_text(SOURCE)

    def load(step=1, sign="+"):
        module = importlib.util.module_from_spec(importlib.util.spec_from_file_location("made_up", path))
        monkeypatch.setitem(sys.modules, "made_up", module)
        exec(compile(SOURCE.format(step=step, sign=sign), path, "exec"), vars(module))
        return module.total

    return load


def answer(kernel):
    return kernels.run(Findings(None), kernel, np.array([10, 0]), 1)


def test_a_short_kernel_is_not_compiled(load):
    assert answer(load()) == 11
    assert not kernels._compiled


def test_the_cache_runs_no_stale_or_damaged_code(load, tmp_path, monkeypatch):
    monkeypatch.setattr(kernels, "PYTHON_SECONDS", 0)
    assert answer(load()) == 11
    assert answer(again := load()) == 11
    assert kernels._compiled[again].stats.cache_hits
    assert answer(load(step=2)) == 12
    assert answer(load(step=2, sign="-")) == 8
    (file,) = tmp_path.glob("__pycache__/*.nbc")
    content = bytearray(file.read_bytes())
    content[len(content) // 2] ^= 1
    file.write_bytes(content)
    assert answer(again := load(step=2, sign="-")) == 8
    assert not kernels._compiled[again].stats.cache_hits


def test_a_slow_kernel_is_compiled_keeps_its_order_and_stops(load, monkeypatch):
    monkeypatch.setattr(kernels, "PYTHON_SECONDS", 0.01)
    kernel, jobs = load(), [(np.array([i, 0]), 1 if i < 3 else 10**6) for i in range(50)]
    assert list(kernels.run_each(Findings(None, threads=3), kernel, jobs)) == list(range(1, 51))
    assert kernel in kernels._compiled
    answers = iter([False] * 3)
    with pytest.raises(Stopped):
        kernels.run(Findings(lambda: next(answers, True)), kernel, np.array([1, 0]), 10**18)
