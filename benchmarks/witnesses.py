"""The lightest logicals found in a fixed processor time on one thread, beside `codedistance`'s QDistEvol.

python -m benchmarks.witnesses FOLDER [NAME ...] [--seconds 8] [--seeds 10] [--plain-seeds 1] [--peer-seeds 1]

FOLDER holds binary CSS codes as .npz files with `hx` and `hz`. Each seed shuffles the columns anew. Our time is that
of the whole call, for both sides. A run with `upper_only` stops at the best known weight, unless `--go-on` is given.
QDistEvol runs if it can be imported. It has no time limit, so a short run measures its speed, and each side then gets
the trials that fit in half the time. Its set-up is not counted. `--seeds 2 --plain-seeds 0 --peer-seeds 0` is quick.
"""

import argparse
import math
import statistics
import time
from collections import Counter
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from unittest.mock import patch

import numpy as np

import callfront as cf
from benchmarks.timing import print_header, print_row
from callfront.core import clock
from callfront.core.fields import field_of
from callfront.linear.algebra import basis, beyond, null_space

BEST_KNOWN = {
    "BB_756": 34,
    "BB_1080": 48,
    "BB_2160": 64,
    "LP_1428": 24,
    "LP_3230": 24,
    "TN_432_8_33": 29,
    "CH_390-82-38": 38,
}


def shuffled(path, seed):
    with np.load(path) as code:
        order = np.random.default_rng(seed).permutation(code["hx"].shape[1])
        return tuple(code[name].astype(np.uint8).take(order, axis=1) for name in ("hx", "hz"))


def ours(hx, hz, seed, seconds, **options):
    """The weight found, and the processor time. The witness is checked here, outside that time."""
    start = time.process_time()
    with patch.object(clock, "now", time.process_time):  # So that a busy machine does not shorten the search.
        result = cf.distance(hx, hz, seed=seed, time_limit=seconds, threads=1, **options)
    elapsed = time.process_time() - start
    checks, stabilizers = (hz, hx) if result.side == "x" else (hx, hz)
    word, field = np.asarray(result.witness, np.uint8), field_of(2)
    assert np.count_nonzero(word) == result.upper
    assert not (checks[:, word != 0].sum(axis=1) % 2).any()
    assert len(basis(np.vstack((stabilizers, word)), field)) > len(basis(stabilizers, field))
    return result.upper, elapsed


def qdistevol(hx, hz, seed, seconds):
    import codedistance

    def run(checks, logicals, trials):
        # Its default is 10,000 trials in 100 generations. Other numbers of trials keep that square shape.
        options = {"iterCount": trials, "genCount": math.isqrt(trials)}
        start = time.process_time()
        found = codedistance.codeDistance(checks, logicals, tB=1, method="QDistEvol", params=options, seed=seed)
        return int(found["d"]), time.process_time() - start

    field, sides = field_of(2), []
    for checks, others in (hx, hz), (hz, hx):
        independent = basis(checks, field)
        sides.append((independent, beyond(independent, null_space(others, field), field)[0]))
    run(*sides[0], 1)  # Compiles it.
    trials = 4
    while (elapsed := run(*sides[0], trials)[1]) < seconds / 32:
        trials *= 4
    trials = max(4, round(seconds / 2 * trials / elapsed))
    weights, times = zip(*(run(*side, trials) for side in sides), strict=True)
    return min(weights), sum(times)


def cells(method, path, seeds, seconds):
    """The weights with how often each was found, and the median and the longest time."""
    runs = [method(*shuffled(path, seed), seed, seconds) for seed in range(seeds)]
    if not runs:
        return "", ""
    weights, times = zip(*runs, strict=True)
    if seeds == 1:
        return str(weights[0]), f"{times[0]:.2f} s"
    counts = ", ".join(f"{weight} ({count} of {seeds})" for weight, count in sorted(Counter(weights).items()))
    return counts, f"{statistics.median(times):.2f} s, {max(times):.2f} s"


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="*", default=list(BEST_KNOWN), help="the codes to run")
    parser.add_argument("--seconds", type=float, default=8)
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--plain-seeds", type=int, default=1, help="runs without upper_only")
    parser.add_argument("--peer-seeds", type=int, default=1)
    parser.add_argument("--go-on", action="store_true", help="do not stop at the best known weight")
    options = parser.parse_args()
    peer_seeds = options.peer_seeds if find_spec("codedistance") else 0
    warm_up = partial(cf.distance, cf.generate("bivariate-bicycle", length=288), time_limit=1, threads=1)
    warm_up(upper_only=True)
    if options.plain_seeds:
        warm_up()
    print_header("Code", "Best known", "upper_only", "Time", "Plain run", "Time", "QDistEvol", "Time")
    for name in options.names:
        path, known = options.folder / f"{name}.npz", BEST_KNOWN.get(name)
        upper_only = partial(ours, upper_only=True, at_least=None if options.go_on or not known else known + 1)
        methods = (upper_only, options.seeds), (ours, options.plain_seeds), (qdistevol, peer_seeds)
        row = [cell for method, seeds in methods for cell in cells(method, path, seeds, options.seconds)]
        print_row(name, known or "", *row)


if __name__ == "__main__":
    main()
