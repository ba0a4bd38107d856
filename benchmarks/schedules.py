"""The schedule verbs beside the plain reference: `python -m benchmarks.schedules [ORACLE]...`."""

import resource
import sys
import tempfile
from functools import partial
from pathlib import Path

import callfront as cf
from benchmarks import schedule_reference
from benchmarks.timing import duration, print_header, print_row, rounded, seconds


def baseline(oracle, rounds):
    """The reference's time, once it has agreed with callfront."""
    found, plain = cf.schedule(oracle, rounds), {}
    rates = oracle.tau, oracle.weights, oracle.probs
    time = seconds(lambda: plain.update(schedule_reference.compare(oracle.pairs, rounds, *rates)))
    for name in ("best_fixed", "best_permuted"):
        best = getattr(found, name)
        assert (best.tv, list(map(list, best.ties))) == (plain[name]["tv"], plain[name]["ties"])
    return time


def proved(verb, *arguments, **options):
    assert verb(*arguments, threads=1, **options).status == "optimal"


def run(name, folder):
    sized = partial(cf.Oracle.named, name)
    plain = {size: baseline(sized(size[0]), size[1]) for size in ((24, 4), (16, 5))}
    cf.policy_bound(sized(4), 4)
    jobs = [
        ("search", (24, 4), (24, 4), 100, cf.schedule, {}),
        ("search", (16, 5), (16, 5), 100, cf.schedule, {}),
        *(("search", size, (24, 4), 1, cf.schedule, {}) for size in ((256, 4), (96, 5), (48, 6))),
        *(("full table", size, size, 5, cf.schedule, {"table": folder / "table.csv"}) for size in plain),
        ("policy_bound", (32, 4), (24, 4), 0.5, cf.policy_bound, {"certificate": True}),
    ]
    for job, size, against, target, verb, options in jobs:
        time = seconds(partial(proved, verb, sized(size[0]), size[1], **options))
        ratio = f"{rounded(plain[against] / time)}x"
        print_row(name, f"{job} {size}", duration(time), f"{duration(plain[against])} {against}", ratio, f"{target}x")


def main():
    print_header("oracle", "job (pairs, rounds)", "callfront", "reference", "ratio", "target")
    with tempfile.TemporaryDirectory() as folder:
        for name in sys.argv[1:] or ["straddling", "mostly-mismatch"]:
            run(name, Path(folder))
    print(f"\nPeak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:.0f} MB")


if __name__ == "__main__":
    main()
