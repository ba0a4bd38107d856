"""Learning, planning, scoring and writing problems at three sizes: `python -m benchmarks.learn_sizes [SEED]`.

Each cell is one run on one thread, unless it says otherwise, with the peak memory of a process of its own.
"""

import multiprocessing
import resource
import sys
import tempfile
from pathlib import Path

import callfront as cf
from benchmarks.learn_speed import peak_megabytes
from benchmarks.learn_trials import Trial
from benchmarks.timing import duration, print_header, print_row, seconds

SIZES = (((8, 3, 24), 44), ((16, 6, 64), 200), ((20, 8, 640), 2000))
NOISE = 0.02


def learning(threads):
    return lambda trial, count, path: cf.learn(*trial.examples(count, NOISE), threads=threads).save(path)


def planning(share):
    return lambda trial, _, path: cf.plan(cf.load(path), total=share and share * sum(trial.shape[:2]), threads=1)


JOBS = {
    "`learn`": learning(1),
    "`learn`, two threads": learning(2),
    "`plan`, total k + h": planning(1),
    "`plan`, total 2(k + h)": planning(2),
    "`plan`, no budget": planning(None),
    "`ruler`, exact": lambda trial, *_: cf.ruler(trial.bank, "exact", threads=1),
    "`environment`, 10,000 problems": lambda trial, *_: cf.environment(trial.bank, size=10_000, threads=1).rows(),
}


def measure(name, seed, shape, count, folder):
    JOBS[name](Trial(0, (3, 1, 8)), 40, Path(folder, "warm.json"))  # Loads the kernels.
    trial = Trial(seed, shape)
    taken = seconds(lambda: JOBS[name](trial, count, Path(folder, f"{count}.json")), most=1)
    return f"{duration(taken)}, {peak_megabytes(resource.RUSAGE_SELF)} MB"


def main(seed):
    print_header("(k, h, J), examples", *(f"{shape}, {count:,}" for shape, count in SIZES))
    with tempfile.TemporaryDirectory() as folder, multiprocessing.Pool(1, maxtasksperchild=1) as pool:
        for name in JOBS:
            print_row(name, *(pool.apply(measure, (name, seed, *size, folder)) for size in SIZES))


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 810)
