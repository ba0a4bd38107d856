"""The bounds that a search has at a time limit, on jobs that it cannot finish: python -m benchmarks.bounds DATA"""

import argparse
from pathlib import Path

import callfront as cf
from benchmarks.timing import print_header, print_row

BANK_SECONDS = (2, 10)
TREES = [("german-credit", 5, (0.5, 1)), ("german-credit", 6, (2, 20)), ("kr-vs-kp", 8, (20,))]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    data = parser.parse_args().data
    print_header("job", "time limit", "lower", "upper")
    for seed in range(3, 6):
        bank = cf.generate("independent", target=32, nuisance=24, sources=256, seed=seed)
        for seconds in BANK_SECONDS:
            found = cf.plan(bank, time_limit=seconds, threads=1)
            print_row(f"least total of (32, 24, 256), seed {seed}", f"{seconds} s", found.lower, found.upper)
    for name, calls, limits in TREES:
        task = cf.load(data / "trees" / f"{name}.csv")
        cf.plan(task, calls=4, threads=1)  # Loading the kernels would count against the time limit.
        for seconds in limits:
            found = cf.plan(task, calls=calls, time_limit=seconds, threads=1)
            print_row(f"{name}, {calls} calls", f"{seconds} s", f"{found.lower:.4f}", f"{found.upper:.4f}")


if __name__ == "__main__":
    main()
