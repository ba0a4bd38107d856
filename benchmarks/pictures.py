"""What a page adds to a small command, and what a huge result's page costs: `python -m benchmarks.pictures`."""

import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np

import callfront as cf
from benchmarks.timing import duration, print_header, print_row, seconds

COMMANDS = (
    "profile examples/bank.json",
    "plan examples/optimisers.csv --calls 2 --verifications 2 --grid",
    "frontier examples/zipf8.json --verifications 1",
    "price examples/models.csv --verifications 2 --calls 1",
    "schedule examples/oracle.json --rounds 4",
)


def huge_results():
    zipf = 1 / np.arange(1, 10**6 + 1)
    digits = {f"digit {place}": [f"d{n // 8**place % 8}" for n in range(4096)] for place in range(4)}
    yield "frontier of 10⁶ answers", cf.frontier(cf.Task(zipf), verifications=3, success=1), "source"
    yield (
        "profile of 4,096 sources",
        cf.profile(cf.generate("independent", target=1024, nuisance=3, sources=4096)),
        None,
    )
    yield "tree of 4,681 nodes", cf.plan(cf.Task(sources=digits), calls=4), None
    yield "schedule of 256 pairs in 4 rounds", cf.schedule(cf.Oracle(256, "1/8", ["1/2"] * 2, ["1/16", "1/4"]), 4), None


def main():
    print_header("Command", "Plain", "With `--report`")
    with tempfile.TemporaryDirectory() as folder:
        for line in COMMANDS:
            times = []
            for more in ([], ["--report", Path(folder, "page.html")]):
                words = [sys.executable, "-m", "callfront", *line.split(), *more]
                job = partial(subprocess.run, words, check=True, capture_output=True)
                job()
                times.append(duration(seconds(job, budget=10, most=3)))
            print_row(f"`{line}`", *times)
    print()
    print_header("Result", "Page", "Its size", "Whole CSV", "Its rows")
    for name, result, table in huge_results():
        size, rows = len(result.to_html().encode()), result.to_csv(table=table).count("\n") - 1
        page, sheet = seconds(result.to_html), seconds(partial(result.to_csv, table=table))
        print_row(name, duration(page), f"{size / 1000:,.0f} kB", duration(sheet), f"{rows:,}")


if __name__ == "__main__":
    main()
