"""The command as a whole process, and the benchmark that times it."""

import math
import os
import subprocess
import sys

import pytest

from benchmarks import verbs
from benchmarks.verbs_jobs import JOBS, Job
from callfront.verbs import VERBS

RUN = "import callfront as cf; cf.spectra(['110', '011'])"


@pytest.mark.posix
def test_a_terminal_is_told_why_the_first_run_is_slow_and_a_pipe_is_not(tmp_path):
    def run(cache, **streams):
        environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / cache)}
        return subprocess.run([sys.executable, "-c", RUN], cwd=tmp_path, env=environment, check=True, **streams)

    screen, terminal = os.openpty()
    for _ in range(2):
        run("first", stderr=terminal)
    os.set_blocking(screen, False)
    assert os.read(screen, 1000).count(b"Compiling for this processor") == 1
    os.close(terminal)
    os.close(screen)
    assert run("second", capture_output=True).stderr == b""


def test_every_verb_is_timed_from_a_cold_start():
    assert {job.verb for job in JOBS if job.small} == set(VERBS)


@pytest.mark.linux
def test_the_benchmark_runs_a_verb_both_ways():
    command = [sys.executable, "-m", "benchmarks.verbs", "separation", "--sizes", "small", "--warm"]
    printed = subprocess.check_output(command, cwd=os.path.dirname(os.path.dirname(verbs.__file__)), text=True)
    assert "| separation | 5 |" in printed and "the small command takes" in printed


def test_quadratic_growth_and_an_unproved_certificate_are_gaps():
    typical = {"bytes": 1, "read": 0.1, "page": 0.1}
    large = {"bytes": 10, "read": 10.0, "page": 0.5, "verdict": "partial"}
    shares = [share for share, _ in verbs.gaps(Job("plan", list, None, 1), {"typical": typical, "large": large})]
    assert shares == pytest.approx([math.inf, 10, 0.5])


def test_results_differ_by_their_floats_or_wholly():
    assert verbs.difference({"a": [1, 0.5]}, {"a": [1, 0.75]}) == 0.25
    assert verbs.difference({"a": [1, 0.5]}, {"a": [2, 0.5]}) == verbs.difference([1], [1, 1]) == math.inf
