"""Optimal trees over every threshold, beside ConTree (`pip install pycontree`), in processor seconds on one thread.

python -m benchmarks.thresholds [--quick] [--calls 2 3 4] [--tables NAME ...] [--limit SECONDS] [--million]

Both sides start from the same arrays, so our time includes making the task and the plan's comparisons.
"""

import argparse
import math
import resource
import statistics
import time
import warnings
from pathlib import Path

import numpy as np
from sklearn import datasets

import callfront as cf
from benchmarks.timing import duration, print_header, print_row, rounded, seconds

SHARED = Path(__file__).parents[2] / "shared/data/numeric"
SLOW = {("rice", 3), ("segment", 3), ("digits", 3), ("cancer", 3), ("made-2", 3), ("made-5", 3)}  # For ConTree.


def tables():
    for path in sorted(SHARED.glob("*.csv")):
        cells = np.loadtxt(path, delimiter=",", skiprows=1)
        yield path.stem, cells[:, 1:], cells[:, 0].astype(int)
    for name, load in {"cancer": "breast_cancer", "wine": "wine", "digits": "digits"}.items():
        yield name, *getattr(datasets, f"load_{load}")(return_X_y=True)
    for answers, rows in (2, 5000), (5, 2000):
        values, labels = datasets.make_classification(rows, 8, n_informative=5, n_classes=answers, random_state=0)
        yield f"made-{answers}", values.round(4), labels


def ours(values, labels, calls, limit):
    sources = {f"x{index}": column for index, column in enumerate(values.T)}
    task = cf.Task(answers=labels, sources=sources, kinds=dict.fromkeys(sources, "numeric"))
    return cf.plan(task, calls=calls, threads=1, time_limit=limit)


def timed(job):
    results = []
    return seconds(lambda: results.append(job()), clock=time.process_time), results[-1]


def compare(name, values, labels, calls, limit):
    """Print a row, and return the ratio if both sides finished."""
    from pycontree import ConTree

    mine, result = timed(lambda: ours(values, labels, calls, limit))
    with warnings.catch_warnings(record=True) as late:
        warnings.simplefilter("always")
        theirs, tree = timed(lambda: ConTree(max_depth=calls, time_limit=limit).fit(values, labels))
    finished = not any("time limit" in str(warning.message) for warning in late)
    errors, least = (round(len(labels) * (1 - success)) for success in (result.success, result.upper))
    their_errors = int((tree.predict(values) != labels).sum())
    both = finished and result.status == "optimal"
    assert their_errors >= least and (errors == their_errors or not both), (name, errors, least, their_errors)
    print_row(
        name,
        f"{len(labels):,} × {values.shape[1]}",
        len(set(labels)),
        calls,
        errors if errors == least else f"{least} to {errors}",
        duration(mine),
        duration(theirs) + ("" if finished else f", unfinished at {their_errors}"),
        rounded(theirs / mine) if both else "–",
    )
    return theirs / mine if both else None


def million():
    rng = np.random.default_rng(0)
    values = rng.random((10, 10**6))
    labels = values[:3].sum(axis=0) + rng.normal(0, 0.3, 10**6) > 1.5
    spent, result = timed(lambda: ours(values.T, labels, 2, None))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(
        f"A million rows × 10 sources, 2 calls: {result.status} in {duration(spent)}, with {peak:,.0f} MB at the peak"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="leave out the jobs that take ConTree over a few seconds")
    parser.add_argument("--calls", type=int, nargs="+", default=[2, 3])
    parser.add_argument("--tables", nargs="+")
    parser.add_argument("--limit", type=float, default=600)
    parser.add_argument("--million", action="store_true", help="only the memory that a million rows take")
    options = parser.parse_args()
    if options.million:
        return million()
    ours(*datasets.load_wine(return_X_y=True), 3, None)  # Loads the kernels.
    print_header("table", "rows × sources", "answers", "calls", "errors", "callfront", "ConTree", "ratio")
    ratios = {"two answers": [], "more answers": []}
    for name, values, labels in tables():
        for calls in options.calls:
            if name in (options.tables or [name]) and not (options.quick and (name, calls) in SLOW):
                ratio = compare(name, values, labels, calls, options.limit)
                ratios["two answers" if len(set(labels)) == 2 else "more answers"] += [ratio] if ratio else []
    for kind, found in ratios.items():
        print(f"Geometric mean, {kind}: {statistics.geometric_mean(found) if found else math.nan:.1f}")
    return None


if __name__ == "__main__":
    main()
