"""A copy of the package gets one unsound rule in each solver. The checker must reject every wrong claim that it makes.

The teachers' solvers have the same test in their own folder.
"""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import stim

import callfront as cf

# For each solver: its file, a sound rule, and the rule that takes its place.
FAULTS = {
    "clusters": (
        "linear/methods/cluster_state.py",
        "state.overlap_left[word] -= 1\n        if not state.overlap_left[word]:",
        "state.overlap_left[word] -= 1\n        if state.overlap_left[word] <= 1:",
    ),
    "circuits": (
        "codes/circuits/bounds.py",
        'self._fine.raise_to(self.lower, "")',
        'self._search_graph(); self._fine.raise_to(self._graph[0].lower, "cycles")',
    ),
    "trees": ("tables/trees/search.py", "load(bounds, lane), bound + beyond)", "load(bounds, lane), bound)"),
    "thresholds": ("tables/thresholds/intervals.py", "right - space.spans[order[start] & ROW_MASK]", "right"),
    "cascades": ("tables/cascades/kernels.py", "if interleaved or not multiset:", "if False:"),
    "portfolios": ("selection/portfolio/bound_kernels.py", "box[SHORTEST, solver] + spare)", "box[SHORTEST, solver])"),
}


def clusters(draws):
    return cf.distance(cf.generate("bivariate-bicycle", length=144), count=True, certificate=True)


def circuits(draws):
    """The errors of at most two detectors have distance 4. The two larger ones are a logical error together."""
    errors = ["D0 L0", "D0 D1", "D1 D2", "D2", "D0 D1 D2", "D0 D1 D2 L0"]
    return cf.distance(stim.DetectorErrorModel("\n".join(f"error(0.1) {error}" for error in errors)), certificate=True)


def best_tree(draws, columns, calls):
    task = cf.Task(answers=draws.integers(2, size=columns.shape[1]), sources=dict(enumerate(columns)))
    return cf.plan(task, calls=calls, verifications=0, certificate=True, threads=1)


def trees(draws):
    return best_tree(draws, draws.integers(2, size=(10, 100)), 4)


def thresholds(draws):
    return best_tree(draws, draws.random((3, 300)), 3)


def cascades(draws):
    log = cf.generate("evaluation", worlds=60, seed=int(draws.integers(100)))
    return cf.price(log, calls=1, verifications=1, success=0.5, certificate=True)


def portfolios(draws):
    times = draws.integers(1, 150, (30, 4))
    return cf.portfolio(cf.Task(accept=times < 100, cost=times), 100, False, folds=0, certificate=True)


def certificates(solver):
    seeds = range(1 if solver in ("clusters", "circuits") else 4)
    return json.loads(json.dumps([globals()[solver](np.random.default_rng(seed)).certificate for seed in seeds]))


@pytest.fixture(scope="module")
def faulty(tmp_path_factory):
    """The environment of a process that imports the copy."""
    folder = tmp_path_factory.mktemp("faulty")
    shutil.copytree(Path(cf.__file__).parent, folder / "callfront")
    for file, sound, unsound in FAULTS.values():
        source = (path := folder / "callfront" / file).read_text("utf-8")
        assert sound in source, file
        path.write_text(source.replace(sound, unsound, 1), "utf-8")
    return os.environ | {"PYTHONPATH": str(folder)}


@pytest.mark.parametrize("solver", FAULTS)
def test_a_solver_that_prunes_too_much_is_caught(solver, faulty):
    claimed = json.loads(subprocess.check_output([sys.executable, __file__, solver], env=faulty))
    verdicts = set()
    for one, true in zip(claimed, certificates(solver), strict=True):
        assert cf.check(true).valid
        if any(one["claim"].get(key) != true["claim"].get(key) for key in ("lower", "count")):
            verdicts.add(cf.check(one).verdict)
    assert verdicts == {"invalid"}


if __name__ == "__main__":
    print(json.dumps(certificates(sys.argv[1])))
