"""Distances of large sparse codes, and screening, on one thread unless it says otherwise.

python -m benchmarks.distances [FOLDER] [--baseline COMMAND] [--long]

FOLDER may hold LP_714.npz, LP_1054.npz, TN_144_2_13.npz and BB_756.npz, each with hx and hz. The baseline is any
program that refutes one weight on one side. It is run as `COMMAND CODE.npz WEIGHT`, and its output ends with its
seconds and an "s". Ours is the whole call: both sides, every weight, the symmetries and the witness.
"""

import argparse
import resource
import shlex
import statistics
import subprocess
import tempfile
from pathlib import Path

import numpy as np

import callfront as cf
from benchmarks.code_families import bicycle_codes
from benchmarks.timing import duration, print_header, print_row, rounded, seconds

RANDOM = [(21, 9, 3, 1, None), (31, 7, 3, 2, 22), (9, 9, 4, 1, 16), (10, 9, 4, 3, 16)]


def codes(folder, long):
    """Each code's name, its checks, and the distance to ask about if that is not the code's own."""
    yield "[[288, 12, 18]]", cf.generate("bivariate-bicycle", length=288), None
    for name in ("LP_714", "LP_1054", "TN_144_2_13") if folder else ():
        yield name, cf.load(folder / f"{name}.npz"), None
    for rows, columns, terms, seed, at_least in RANDOM:
        code = next(bicycle_codes(1, rows, columns, terms, seed))
        yield f"random bicycle, {rows} × {columns}, {terms} terms", code, at_least
    if long:
        polynomials = {"a": "x^9 + y + y^2", "b": "y^3 + x^25 + x^26"}
        yield "[[360, 12, 24]]", cf.generate("bivariate-bicycle", x_order=30, y_order=6, **polynomials), None
    if long and folder:
        yield "BB_756, d ≥ 26", cf.load(folder / "BB_756.npz"), 26


def baseline_seconds(command, hx, hz, weight):
    with tempfile.TemporaryDirectory() as folder:
        np.savez(path := Path(folder, "code.npz"), hx=hx, hz=hz)
        printed = subprocess.run([*shlex.split(command), path, str(weight)], capture_output=True, text=True, check=True)
    return float(printed.stdout.split()[-2])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, nargs="?")
    parser.add_argument("--baseline")
    parser.add_argument("--long", action="store_true", help="add the two codes that take seconds")
    arguments = parser.parse_args()

    cf.distance(cf.generate("bivariate-bicycle", length=288), upper_only=True, time_limit=0.2)
    print_header("code", "proved", "callfront", "two threads", "baseline", "ratio")
    ratios = []
    for name, code, at_least in codes(arguments.folder, arguments.long):
        order = np.random.default_rng(0).permutation(np.shape(next(iter(code)))[1])
        hx, hz = (np.asarray(checks).take(order, axis=1) for checks in code)
        results = []

        def timed(threads, hx=hx, hz=hz, at_least=at_least, results=results):
            return seconds(lambda: results.append(cf.distance(hx, hz, at_least=at_least, threads=threads)), 1, 3)

        one, two = timed(1), timed(2)
        assert results[0] == results[-1]
        lower, cells = results[0].lower, ["–", "–"]
        if arguments.baseline:
            even = all((checks.sum(axis=0) % 2).all() for checks in (hx, hz))
            theirs = max(1e-3, baseline_seconds(arguments.baseline, hx, hz, lower - 1 - even))
            cells = [duration(theirs), rounded(theirs / one)]
            if theirs >= 0.2:
                ratios.append(theirs / one)
        print_row(name, f"d {'=' if results[0].distance else '≥'} {lower}", duration(one), duration(two), *cells)
    if ratios:
        print(f"\nGeometric mean where the baseline takes 0.2 s or more: {rounded(statistics.geometric_mean(ratios))}.")
    print(f"Peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024} MB.\n")

    print_header("10,000 bicycle codes of length 144 with k > 0, at d ≥ 10", "one thread", "two threads", "passed")
    for shuffle in (False, True):
        many = list(bicycle_codes(10_000, 12, 6, shuffle=shuffle))
        passed = len(cf.screen(many, at_least=10).passed)
        times = [seconds(lambda m=many, t=threads: cf.screen(m, at_least=10, threads=t), most=1) for threads in (1, 2)]
        print_row("shuffled columns" if shuffle else "as built", *map(duration, times), f"{passed:,}")


if __name__ == "__main__":
    main()
