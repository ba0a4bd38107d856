"""The price, noisy plans and audits: `python -m benchmarks.price [DATA]`, where DATA is a folder of task files."""

import sys
import tracemalloc
from functools import partial
from pathlib import Path

import numpy as np

import callfront as cf
from benchmarks.price_baseline import best_at, corners
from benchmarks.timing import duration, print_header, print_row, rounded, seconds, timed


def zipf(worlds, power=1.2):
    return cf.Task(np.arange(1.0, worlds + 1) ** -power)


def designed():
    cf.price(zipf(4), verifications=1, designed=True)
    print_header("M", "n", "order", "success", "callfront", "plain recursion", "ratio")
    for worlds, count, order, success in [
        (10, 1, "interleaved", 0.9),
        (10, 1, "interleaved", 1),
        (10, 1, "interleaved", None),
        (10, 1, "source-first", 0.9),
        (10, 3, "interleaved", None),
        (16, 1, "interleaved", 0.9),
        (16, 1, "interleaved", None),
        (16, 3, "interleaved", None),
        (18, 1, "interleaved", 0.9),
    ]:
        task = zipf(worlds)
        job = partial(cf.price, task, verifications=count, success=success, order=order, designed=True)
        result, ours = timed(job)
        assert result.status == "optimal"
        cells = ["", ""]
        if worlds == 10:
            covers = [1 << world for world in range(worlds)]
            solve = partial(best_at, task.prior.tolist(), covers, None, count, order == "interleaved")
            plain = partial(corners, solve, success) if success != 1 else lambda: [solve(1e7)]  # noqa: B023
            costs, successes = zip(*plain(), strict=True)
            assert abs(np.interp(result.success, successes, costs) - result.expected_calls) < 1e-8
            ours, theirs = seconds(job), seconds(plain)
            cells = [duration(theirs), rounded(theirs / ours)]
        print_row(worlds, count, order, success or "curve", duration(ours), *cells)


def prefix():
    cf.price(zipf(100), verifications=1, success=1, designed=True)
    print_header("M", "success", "time", "peak memory", "calls", "R_n")
    for worlds, success in [(10**5, 0.9), (10**6, 0.9), (10**6, 1)]:
        job = partial(cf.price, zipf(worlds, 1.0), verifications=1, success=success, designed=True)
        result, taken = timed(job)
        tracemalloc.start()
        job()
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        print_row(
            f"{worlds:,}",
            success,
            duration(taken),
            f"{peak / 1e6:.0f} MB",
            f"{result.upper:.4f}",
            f"{result.lower:.4f}",
        )


def own(data):
    cf.price(cf.Task(sources={"a": [0, 1, 2]}), success=1)
    print_header("table", "n", "success", "time", "status", "lower", "upper")
    for name, count, success in [
        ("soybean", 1, "max"),
        ("soybean", 1, 0.95),
        ("soybean", 0, "max"),
        ("primary_tumor", 1, "max"),
        ("audiology", 1, "max"),
    ]:
        task = cf.load(data / f"{name}.csv")
        result, taken = timed(partial(cf.price, task, verifications=count, success=success))
        print_row(
            name,
            count,
            f"{result.success:.4f}",
            duration(taken),
            result.status,
            f"{result.lower:.4f}",
            f"{result.upper:.4f}",
        )


def noisy():
    print_header("acceptance", "replies", "time", "status", "interleaved", "source-first")
    for overlap, replies in [(False, 2), (True, 2), (True, 3)]:
        coins = np.random.default_rng(0)
        sources = {f"s{place}": coins.dirichlet(np.full(replies, 0.5), 32) for place in range(8)}
        accept = (coins.random((32, 32)) < 0.05) | np.eye(32, dtype=bool) if overlap else None
        task = cf.Task(coins.random(32) + 0.2, accept, sources=sources, false_accept=0.05, false_reject=0.1)
        result, taken = timed(partial(cf.plan, task, calls=3, verifications=3))
        kind = "overlapping" if overlap else "unique"
        print_row(kind, replies, duration(taken), result.status, f"{result.success:.4f}", f"{result.source_first:.4f}")


def audit():
    print_header("worlds", "nodes", "time", "µs a node")
    for worlds in (10**3, 10**4, 10**5, 10**6):
        task = zipf(worlds, 1.0)
        policy = cf.price(task, verifications=1, success=1, designed=True, order="source-first").policy
        taken = seconds(partial(cf.audit, task, policy))
        print_row(f"{worlds:,}", f"{len(policy.nodes):,}", duration(taken), rounded(1e6 * taken / len(policy.nodes)))


if __name__ == "__main__":
    for job in (designed, prefix, noisy, audit, *(partial(own, Path(data)) for data in sys.argv[1:])):
        job()
        print()
