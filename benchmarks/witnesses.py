"""The lightest logicals found in a fixed time on one thread, beside `codedistance`'s QDistEvol if it can be imported.

python -m benchmarks.witnesses FOLDER [NAME ...] [--seconds 8] [--seeds 3] [--peer-seeds 1]

FOLDER holds binary CSS codes as .npz files with `hx` and `hz`. Each seed shuffles the columns anew. Our time is that
of the whole call, for both sides. QDistEvol has no time limit, so a short run measures its speed, and each side then
gets the trials that fit in half the time. Its set-up is not counted.
"""

import argparse
import math
import time
from importlib.util import find_spec
from pathlib import Path

import numpy as np

import callfront as cf
from benchmarks.timing import print_header, print_row


def shuffled(path, seed):
    with np.load(path) as code:
        order = np.random.default_rng(seed).permutation(code["hx"].shape[1])
        return code["hx"].take(order, axis=1), code["hz"].take(order, axis=1)


def ours(hx, hz, seed, seconds):
    """The weight found, and the processor time."""
    start = time.process_time()
    result = cf.distance(hx, hz, upper_only=True, seed=seed, time_limit=seconds, threads=1)
    return result.upper, time.process_time() - start


def qdistevol(hx, hz, seed, seconds):
    import codedistance

    def run(checks, logicals, trials):
        # Its default is 10,000 trials in 100 generations. Other numbers of trials keep that square shape.
        options = {"iterCount": trials, "genCount": math.isqrt(trials)}
        start = time.process_time()
        found = codedistance.codeDistance(checks, logicals, tB=1, method="QDistEvol", params=options, seed=seed)
        return int(found["d"]), time.process_time() - start

    x_checks, x_logicals, z_checks, z_logicals = codedistance.CSSCode(SX=hx, SZ=hz)
    run(x_checks, x_logicals, 4)  # Compiles it.
    trials = max(4, round(seconds / 2 * 16 / run(x_checks, x_logicals, 16)[1]))
    weights, times = zip(run(x_checks, x_logicals, trials), run(z_checks, z_logicals, trials), strict=True)
    return min(weights), sum(times)


def cells(method, path, seeds, seconds):
    runs = [method(*shuffled(path, seed), seed, seconds) for seed in range(seeds)]
    if not runs:
        return "", ""
    weights, times = zip(*runs, strict=True)
    return ", ".join(map(str, weights)), f"{max(times):.1f} s"


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="*", help="the codes to run; by default, all")
    parser.add_argument("--seconds", type=float, default=8)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--peer-seeds", type=int, default=1)
    options = parser.parse_args()
    paths = [options.folder / f"{name}.npz" for name in options.names] or sorted(options.folder.glob("*.npz"))
    peer_seeds = options.peer_seeds if find_spec("codedistance") else 0
    if options.seeds:
        ours(*shuffled(paths[0], 0), 0, 1)  # Compiles the kernels.
    print_header("Code", "callfront", "Processor time", "QDistEvol", "Processor time")
    for path in paths:
        mine = cells(ours, path, options.seeds, options.seconds)
        print_row(path.stem, *mine, *cells(qdistevol, path, peer_seeds, options.seconds))


if __name__ == "__main__":
    main()
