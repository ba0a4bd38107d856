"""The information frontier beside its peers, on one thread: `python -m benchmarks.frontier [PART ...]`."""

import resource
import sys
import time

import numpy as np
from threadpoolctl import threadpool_limits

import callfront as cf
from benchmarks.frontier_baselines import blahut_arimoto, clarabel
from benchmarks.timing import duration, print_header, print_row, rounded, seconds

DENSITY = 0.08
BLAHUT_SECONDS = 2


def random_table(worlds, responses, density=DENSITY, seed=1, evenness=1):
    """A Dirichlet prior and independent cells, with a pass added to each row that has none."""
    coins = np.random.default_rng([seed, worlds, responses])
    accept = coins.random((worlds, responses)) < density
    accept[np.arange(worlds), coins.integers(responses, size=worlds)] |= ~accept.any(axis=1)
    return coins.dirichlet(np.full(worlds, float(evenness))), accept


def ours(prior, accept, verifications, success=None, threads=1, **options):
    task = cf.Task(prior, accept)
    result = cf.frontier(task, verifications=verifications, success=success, threads=threads, **options)
    assert result.status == "optimal"
    return result


def once(job, *arguments, **options):
    start = time.perf_counter()
    value = job(*arguments, **options)
    return value, time.perf_counter() - start


def repeated(job, *arguments, **options):
    value, first = once(job, *arguments, **options)
    return value, first if first > 0.3 else seconds(lambda: job(*arguments, **options))


def peers():
    print_header("Table", "n", "Success", "callfront", "Clarabel", "Ratio", "Blahut–Arimoto", "Ratio")
    clarabel(*random_table(8, 4), 1, 1)
    for worlds, responses, verifications, density in [
        (8, 5, 1, 0.15),
        (30, 10, 0, 0.15),
        (30, 10, 2, 0.15),
        (100, 20, 1, 0.12),
        (2000, 20, 0, DENSITY),
        (2000, 20, 1, 0.12),
        (200, 40, 2, DENSITY),
    ]:
        table = random_table(worlds, responses, density)
        unaided = ours(*table, verifications, 0).unaided
        for success in (round((1 + unaided) / 2, 2), 1):
            result, own = repeated(ours, *table, verifications, success)
            value, cone = repeated(clarabel, *table, verifications, success)
            (lower, upper), plain = repeated(blahut_arimoto, *table, verifications, success, seconds=BLAHUT_SECONDS)
            assert not abs(value - result.bits) > 1e-5 and lower - 1e-9 <= result.bits <= upper + 1e-7
            over = "over " if upper - lower > 1e-7 else ""
            print_row(
                *(f"{worlds:,} × {responses}", verifications, success, duration(own)),
                *(("fails after " if np.isnan(value) else "") + duration(cone), rounded(cone / own)),
                *(over + duration(plain), over + rounded(plain / own)),
            )


def large():
    clarabel(*random_table(8, 4), 1, 1)  # Imports CVXPY.
    value, yardstick = once(clarabel, *random_table(200, 40), 2, 0.69)
    assert not np.isnan(value)
    print(f"Clarabel at 200 × 40, n = 2, success 0.69: {duration(yardstick)}\n")
    print_header("Table", "Density", "n", "Zero error", "Share of Clarabel's", "Two threads", "Check")
    for worlds, responses, verifications in [(2000, 100, 2), (500, 60, 7)]:
        for density in (DENSITY, 0.15, 0.3) if verifications == 2 else (DENSITY, 0.15, 0.2, 0.25, 0.3):
            table = random_table(worlds, responses, density)
            one, two = (repeated(ours, *table, verifications, 1, threads)[1] for threads in (1, 2))
            verdict, check = once(cf.check, ours(*table, verifications, 1, 2, certificate=True), time_limit=10)
            assert verdict.verdict != "invalid"
            print_row(
                *(f"{worlds:,} × {responses}", density, verifications, duration(one), rounded(one / yardstick)),
                *(duration(two), ("" if verdict.valid else "over ") + duration(check)),
            )


def seeds():
    """The hardest shape, on more tables. A small parameter skews the prior."""
    print_header("Density", "Dirichlet parameter", "Median of 6 tables", "Slowest")
    for density, evenness in [(0.2, 1), (0.25, 1), (0.28, 1), (0.3, 1), (0.2, 0.2), (0.25, 0.2), (0.25, 100)]:
        times = [once(ours, *random_table(500, 60, density, seed, evenness), 7, 1)[1] for seed in range(11, 17)]
        print_row(density, evenness, duration(np.median(times)), duration(max(times)))


def wide():
    print_header("Density", "n", "Success", "5,000 × 1,000", "Lists")
    for density, verifications, success in [(0.002, 2, 1), (0.005, 2, 1), (0.01, 1, 1), (0.01, 2, 0.5), (0.02, 3, 1)]:
        result, taken = once(ours, *random_table(5000, 1000, density), verifications, success)
        print_row(density, verifications, success, duration(taken), len(result.channel.lists))


def unique():
    print_header("Prior on 10^6 answers", "n", "Success", "callfront", "numpy.argsort", "Ratio")
    coins = np.random.default_rng(1)
    priors = {
        "Dirichlet": coins.dirichlet(np.ones(10**6)),
        "Zipf 1.2": coins.permutation(np.arange(1, 10**6 + 1) ** -1.2),
    }
    for name, prior in priors.items():
        for verifications, success in [(1, 0.9), (1000, 1)]:
            own, sort = repeated(ours, prior, None, verifications, success)[1], repeated(np.argsort, prior)[1]
            print_row(name, f"{verifications:,}", success, duration(own), duration(sort), rounded(own / sort))


def curves():
    print_header("Table", "Density", "n", "50-point curve", "One point, mean of 10", "Curve in points")
    rows = [(8, 5, 0.15, 1), (30, 10, 0.15, 1), (100, 20, 0.12, 1)]
    rows += [(200, 40, DENSITY, 2), (200, 40, 0.2, 2), (2000, 100, DENSITY, 2)]
    rows += [(2000, 100, 0.2, 2), (500, 60, DENSITY, 7), (500, 60, 0.2, 7), (500, 60, 0.25, 7)]
    rows += [(20_000, 30, 0.1, 1), (1000, 300, 0.005, 2), (10**6, 0, None, 1)]
    for worlds, responses, density, verifications in rows:
        table = random_table(worlds, responses, density) if responses else (random_table(worlds, 1)[0], None)
        result, whole = repeated(ours, *table, verifications)
        successes = [point.success for point in result.curve[4::5]]
        apart = repeated(lambda *job: [ours(*job[:3], one) for one in job[3]], *table, verifications, successes)[1] / 10
        name = f"{worlds:,} × {responses}" if responses else f"{worlds:,} answers"
        print_row(name, density or "", verifications, duration(whole), duration(apart), rounded(whole / apart))


def limits():
    task = cf.Task(*random_table(100_000, 30, 0.3))
    for verifications in (2, 4):
        taken = once(cf.frontier, task, verifications=verifications, time_limit=1, threads=1)[1]
        print(f"A curve on 100,000 × 30 at n = {verifications} with a limit of 1 s: {duration(taken)}")
    verdict, taken = once(cf.check, ours(random_table(10**6, 1)[0], None, 1, 0.9, certificate=True))
    assert verdict.valid
    print(f"Checking a point on 10^6 answers: {duration(taken)}")


def memory():
    """Run this part alone: the peak is that of the whole process."""
    print_header("Table", "Density", "n", "Zero error", "Lists", "Peak memory so far")
    for density, verifications in [(DENSITY, 1), (DENSITY, 2), (0.3, 2)]:
        result, time_taken = once(ours, *random_table(100_000, 30, density), verifications, 1)
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024
        print_row("100,000 × 30", density, verifications, duration(time_taken), len(result.channel.lists), f"{peak} MB")


PARTS = {part.__name__: part for part in (memory, peers, large, seeds, wide, unique, curves, limits)}

if __name__ == "__main__":
    # These compile every kernel.
    ours(*random_table(60, 12, 0.2), 3)
    ours(*random_table(60, 12, 0.2), 0, 1)
    ours(*random_table(300, 50, 0.35), 5, 1)
    ours(*random_table(300, 200, 0.01), 3, 1)
    with threadpool_limits(1):
        for name in sys.argv[1:] or PARTS:
            PARTS[name]()
            print()
