"""The learners' speed, beside row reduction in `galois`: `python -m benchmarks.learn_speed`."""

import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import callfront as cf
from benchmarks.learn_trials import Trial
from benchmarks.timing import duration, print_header, print_row, rounded, seconds

TARGET_BITS, NUISANCE = 32, 8


def many_examples(count, sources):
    """A table of clean examples, targets first, built without a wide temporary."""
    draws = np.random.default_rng(0)
    rank = TARGET_BITS + NUISANCE
    rows = np.hstack((np.eye(rank, TARGET_BITS), draws.integers(2, size=(rank, sources)))).astype(np.float32)
    table = np.empty((count, TARGET_BITS + sources), np.uint8)
    for block in np.array_split(table, 100):
        block[:] = (draws.integers(2, size=(len(block), rank)).astype(np.float32) @ rows).astype(np.uint8) & 1
    return table


def learn_span(table):
    return cf.learn(table[:, :TARGET_BITS], table[:, TARGET_BITS:], noise=0)


def through_the_command(table):
    """This comes first, while the process that starts the command is still small."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "examples.csv")
        names = [f"{'target' if i < TARGET_BITS else 'source'}:{i}" for i in range(table.shape[1])]
        with path.open("wb") as stream:
            stream.write(",".join(names).encode() + b"\n")
            for block in np.array_split(table, 100):
                text = np.full((len(block), 2 * len(names)), ord(","), np.uint8)
                text[:, ::2], text[:, -1] = block + ord("0"), ord("\n")
                stream.write(text.tobytes())
        start = time.perf_counter()
        subprocess.run([sys.executable, "-m", "callfront", "learn", path], check=True, stdout=subprocess.DEVNULL)
        print(
            f"The command on a {path.stat().st_size // 10**6} MB file: {duration(time.perf_counter() - start)}, ",
            end="",
        )
    print(f"{peak_megabytes(resource.RUSAGE_CHILDREN)} MB at the peak.")


def peak_megabytes(who):
    return resource.getrusage(who).ru_maxrss // (2**20 if sys.platform == "darwin" else 2**10)


def span_learner():
    largest = many_examples(100_000, 1000)
    through_the_command(largest)
    learn_span(largest)
    print(f"The library, with the examples in memory: {peak_megabytes(resource.RUSAGE_SELF)} MB at the peak.\n")
    import galois

    galois.GF2(largest[:50]).row_reduce()
    print_header("Examples × sources", "span learner", "`galois`", "ratio")
    for table in (many_examples(1000, 100), largest[:10_000], largest):
        start = time.perf_counter()
        rank = galois.GF2(table).row_reduce().any(axis=1).sum()
        theirs, ours = time.perf_counter() - start, seconds(lambda table=table: learn_span(table))
        assert rank == TARGET_BITS + learn_span(table).nuisance
        size = f"{len(table):,} × {table.shape[1] - TARGET_BITS:,}"
        print_row(size, duration(ours), duration(theirs), rounded(theirs / ours))


def likelihood_learner():
    print()
    print_header("(k, h, J)", "examples", "slowest `learn`", "slowest `plan`", "true banks")
    cf.plan(cf.learn(*Trial(0).examples(18, 0.03)), total=9)
    for shape, count, banks in (((8, 3, 24), 18, 24), ((8, 3, 24), 44, 24), ((16, 6, 64), 200, 6)):
        learning, planning, recovered = [], [], 0
        for trial in (Trial(seed, shape) for seed in range(banks)):
            examples, cap = trial.examples(count, 0.03), cf.plan(trial.bank).total
            start = time.perf_counter()
            learned = cf.learn(*examples)
            learning.append(time.perf_counter() - start)
            if learned.bank is not None:
                planning.append(
                    seconds(lambda learned=learned, cap=cap: cf.plan(learned, total=cap, threads=1), most=1)
                )
                recovered += learned.bank.to_json() == cf.learn(*trial.examples(200), noise=0).bank.to_json()
        print_row(shape, count, duration(max(learning)), duration(max(planning)), f"{recovered} of {banks}")


if __name__ == "__main__":
    span_learner()
    likelihood_learner()
