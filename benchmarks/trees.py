"""`cf.plan` beside STreeD, one thread each, and plan's own speed targets.

    python -m benchmarks.trees [--data FOLDER] [--calls 4 5] [--tables NAME ...] [--limit SECONDS] [--weights]
    python -m benchmarks.trees --data FOLDER --part lists|threads

FOLDER holds task files, at any depth. Without it only scikit-learn's tables and seeded ones are used.
Many-valued sources are turned into yes/no ones for both solvers, since STreeD has no others.
"""

import argparse
import statistics
import time
from functools import partial
from pathlib import Path

import numpy as np

import callfront as cf
from benchmarks.timing import duration, print_header, print_row, rounded, seconds


def yes_no(task):
    """The task's answers, and a 0/1 column for each reply; a yes/no source stays one column."""
    columns = [
        source.codes == code for source in task.sources for code in range(len(source.replies) == 2, len(source.replies))
    ]
    return np.array(columns, dtype=np.int32).T.copy(), np.asarray(task.answers)


def from_scikit_learn(name, quantiles):
    from sklearn import datasets

    values, answers = getattr(datasets, f"load_{name}")(return_X_y=True)
    return np.hstack([values > np.quantile(values, q, axis=0) for q in quantiles]).astype(np.int32), answers


def planted(rows, width, answers):
    """Random bits, and answers from a random tree of depth 6 with a tenth of them replaced by noise."""
    rng = np.random.default_rng([rows, width, answers])
    bits, node = (rng.random((rows, width)) < rng.uniform(0.1, 0.5, width)).astype(np.int32), np.ones(rows, dtype=int)
    tests, labels = rng.integers(0, width, 64), rng.integers(0, answers, 128)
    for _ in range(6):
        node = 2 * node + bits[np.arange(rows), tests[node]]
    return bits, np.where(rng.random(rows) < 0.1, rng.integers(0, answers, rows), labels[node])


def tables(folder):
    for path in sorted(folder.rglob("*.csv")) if folder else []:
        if (task := cf.load(path)).answers is not None:
            yield path.stem, partial(yes_no, task)
    yield "breast_cancer", partial(from_scikit_learn, "breast_cancer", (1 / 3, 2 / 3))
    yield "wine", partial(from_scikit_learn, "wine", (0.25, 0.5, 0.75))
    yield "digits", partial(from_scikit_learn, "digits", (0.5,))
    yield "planted-2", partial(planted, 5000, 40, 2)
    yield "planted-6", partial(planted, 2000, 30, 6)


def as_task(bits, answers, prior=None):
    return cf.Task(prior, answers=answers, sources={f"f{index}": column for index, column in enumerate(bits.T)})


def processor_seconds(job):
    """The median process time of `job` within a third of a second, and its result."""
    times = []
    while not times or sum(times) < 0.3:
        start = time.process_time()
        result = job()
        times.append(time.process_time() - start)
    return statistics.median(times), result


def beside_streed(options):
    from pystreed import STreeDClassifier

    header = ["table", "rows × sources, answers", "calls", "errors", "STreeD", "callfront", "ratio"]
    print_header(*header, *["unequal weights", "ratio"] * options.weights)
    ratios = []
    for name, make in tables(options.data):
        if options.tables and name not in options.tables:
            continue
        bits, answers = make()
        task = as_task(bits, answers)
        weighted = as_task(bits, answers, np.random.default_rng(0).uniform(0.1, 1, len(bits)))
        for warm in (task, weighted):
            cf.plan(warm, calls=min(options.calls))  # A shallower search would leave a kernel uncompiled.
        for calls in options.calls:
            ours, plan = processor_seconds(partial(cf.plan, task, calls=calls, threads=1))
            peer = STreeDClassifier(max_depth=calls, time_limit=options.limit)
            theirs, _ = processor_seconds(lambda peer=peer, bits=bits, answers=answers: peer.fit(bits, answers))
            errors, proved = round(len(task) * (1 - plan.success)), peer.fit_result.is_optimal()
            if proved and errors != np.count_nonzero(peer.predict(bits) != answers):
                raise SystemExit(f"{name} at {calls} calls: the two optima differ")
            over = "" if proved else "> "
            cells = [over + duration(theirs), duration(ours), over + rounded(theirs / ours)]
            if options.weights:
                unequal, _ = processor_seconds(partial(cf.plan, weighted, calls=calls, threads=1))
                cells += [duration(unequal), over + rounded(theirs / unequal)]
            print_row(name, f"{len(task):,} × {bits.shape[1]}, {len(task.responses)}", calls, errors, *cells)
            ratios.append(theirs / ours)
    print(f"\nGeometric mean of the ratios: {rounded(statistics.geometric_mean(ratios))}")


def timed_plan(options, name, **budget):
    job = partial(cf.plan, cf.load(next(options.data.rglob(f"{name}.csv"))), **{"threads": 1} | budget)
    job()
    return seconds(job, budget=1)


def lists(options):
    print_header("table, 3 calls", "one answer", "list of 2", "list of 3")
    for name in ("soybean", "audiology", "primary_tumor", "sat20_main"):
        times = [timed_plan(options, name, calls=3, verifications=count) for count in range(3)]
        print_row(name, *(f"{duration(value)} ({value / times[0]:.1f}×)" for value in times))


def threads(options):
    print_header("table", "calls", "one thread", "two threads", "ratio")
    for name, calls in (("german-credit", 5), ("kr-vs-kp", 6), ("anneal", 6), ("tic-tac-toe", 7), ("primary_tumor", 7)):
        one, two = (timed_plan(options, name, calls=calls, threads=count) for count in (1, 2))
        print_row(name, calls, duration(one), duration(two), rounded(one / two))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--data", type=Path)
    parser.add_argument("--part", choices=("streed", "lists", "threads"), default="streed")
    parser.add_argument("--calls", type=int, nargs="+", default=[4, 5])
    parser.add_argument("--tables", nargs="+")
    parser.add_argument("--limit", type=float, default=300, help="STreeD's time limit")
    parser.add_argument("--weights", action="store_true", help="also time plan with unequal weights")
    arguments = parser.parse_args()
    if arguments.part != "streed" and arguments.data is None:
        parser.error(f"--part {arguments.part} needs --data")
    {"streed": beside_streed, "lists": lists, "threads": threads}[arguments.part](arguments)
