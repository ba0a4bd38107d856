"""How every benchmark here times a job and prints its table."""

import math
import statistics
import time


def seconds(job, budget=0.3, most=200, clock=time.perf_counter):
    """The median time of `job`, repeated within `budget` seconds. Warm it up before, if it compiles."""
    times = []
    while not times or (sum(times) < budget and len(times) < most):
        start = clock()
        job()
        times.append(clock() - start)
    return statistics.median(times)


def timed(job, clock=time.perf_counter):
    """What one run of `job` returns, and its seconds."""
    start = clock()
    return job(), clock() - start


def duration(value):
    scale, unit = (1, "s") if value >= 1 else (1e3, "ms")
    return f"{rounded(value * scale)} {unit}"


def rounded(value):
    """Three significant digits, without an exponent."""
    return f"{float(f'{value:.3g}'):,.{max(0, 2 - math.floor(math.log10(value)))}f}"


def print_header(*columns):
    print_row(*columns)
    print("|" + "---|" * len(columns))


def print_row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)
