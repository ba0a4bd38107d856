"""Distances of stabilizer codes on one thread, in processor time, beside Qubitserf's Brouwer–Zimmermann search.

python -m benchmarks.stabilizers FILE... [--patience SECONDS]

A file has a block for each code: a line n,k,d and then its rows [X|Z] as digit strings. Qubitserf must be importable.
It runs in a process of its own, and only the codes that take it over 0.02 s are timed. It gives no distance for k = 0.
"""

import argparse
import multiprocessing
import signal
import statistics
import time
from functools import partial
from pathlib import Path

import numpy as np
from qubitserf import distfind

import callfront as cf
from benchmarks.timing import duration, print_header, print_row, rounded, seconds
from tests.stabilizers.examples import listed_codes

SHORTEST = 0.02


def peer_time(matrix, expected, patience):
    """None if it ran out of patience."""
    solve = partial(distfind.stabilizer_distance, np.roll(matrix, matrix.shape[1] // 2, 1), backend="cpu", threads=1)

    def timed():
        signal.setitimer(signal.ITIMER_PROF, patience)
        start = time.process_time()
        answers.put((solve(), time.process_time() - start))

    answers = multiprocessing.SimpleQueue()
    process = multiprocessing.get_context("fork").Process(target=timed)
    process.start()
    process.join()
    if process.exitcode == -signal.SIGPROF:
        return None
    assert process.exitcode == 0
    distance, spent = answers.get()
    assert distance == expected
    return spent


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--patience", type=float, default=3)
    arguments = parser.parse_args()
    ratios = []
    print_header("code", "callfront", "Qubitserf", "ratio")
    for (n, k, d), rows in (code for path in arguments.files for code in listed_codes(path)):
        matrix = np.array([list(map(int, row)) for row in rows], np.uint8)
        solve = partial(cf.distance, symplectic=matrix, threads=1)
        assert solve().distance == d
        theirs = peer_time(matrix, d, arguments.patience) if k else 0
        if theirs is None or theirs > SHORTEST:
            ours, over = seconds(solve, budget=0.01, clock=time.process_time), "" if theirs else "over "
            ratios.append((theirs or arguments.patience) / ours)
            print_row(
                f"[[{n}, {k}, {d}]]", duration(ours), over + duration(ratios[-1] * ours), over + rounded(ratios[-1])
            )
    mean, least = statistics.geometric_mean(ratios), min(ratios)
    print(f"\nRatios on {len(ratios)} codes: geometric mean {rounded(mean)}, least {rounded(least)}.")


if __name__ == "__main__":
    main()
