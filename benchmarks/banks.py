"""A bank's whole profile, from digit rows to witnesses, beside the paper's method in plain Python.

python -m benchmarks.banks [--seed N]
"""

import argparse
import resource
import statistics

import callfront as cf
from benchmarks import qsp
from benchmarks.timing import duration, print_header, print_row, rounded, seconds

BESIDE_THE_BASELINE = [(16, 4, 48), (3, 7, 12), (16, 6, 64), (32, 6, 128), (64, 6, 256)]
BEYOND_IT = [(16, 10, 64), (32, 10, 128), (16, 12, 64), (16, 14, 64), (8, 20, 28), (1, 20, 200), (256, 4, 4096)]
BANKS = 5


def draw(shape, seed, clustered):
    rows = qsp.random_bank(*shape, seed, clustered)
    return rows, [qsp.as_text(part, shape[0] + shape[1]) for part in rows]


def ours(text, threads=1):
    return cf.profile(cf.Bank(*text), threads=threads)


def warm_time(text):
    assert ours(text).status == "optimal"
    return seconds(lambda: ours(text), budget=0.03)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1000)
    first = parser.parse_args().seed
    seeds, families = range(first, first + BANKS), {"independent": False, "clustered": True}

    baselines, headline = {}, []
    print_header("(k, h, J)", "family", "baseline", "callfront", "ratio", "least ratio")
    for shape in BESIDE_THE_BASELINE:
        for family, clustered in families.items():
            times = []
            for rows, text in (draw(shape, seed, clustered) for seed in seeds):
                assert list(ours(text).resolved) == qsp.profile(*rows)
                times.append((seconds(lambda rows=rows: qsp.profile(*rows), budget=0.03), warm_time(text)))
            theirs, mine = map(statistics.geometric_mean, zip(*times, strict=True))
            baselines[shape, family] = theirs
            headline += [theirs / mine] * (shape[1] == 6)
            least = min(a / b for a, b in times)
            print_row(shape, family, duration(theirs), duration(mine), rounded(theirs / mine), rounded(least))
    unit = baselines[(64, 6, 256), "independent"]
    print(f"\nGeometric mean at h = 6: {rounded(statistics.geometric_mean(headline))}. T = {duration(unit)}.\n")

    print_header("(k, h, J)", "independent", "clustered", "slowest bank, in T")
    for shape in BEYOND_IT:
        times = [[warm_time(draw(shape, seed, clustered)[1]) for seed in seeds] for clustered in families.values()]
        medians = (duration(statistics.median(part)) for part in times)
        print_row(shape, *medians, rounded(max(map(max, times)) / unit))

    text = draw(shape := (32, 14, 128), first, False)[1]
    one, two = (seconds(lambda threads=threads: ours(text, threads), most=1) for threads in (1, 2))
    print(f"\n{shape}: {duration(one)} on one thread, {duration(two)} on two: {one / two:.2f} times.")
    print(f"Peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024} MB.")


if __name__ == "__main__":
    main()
