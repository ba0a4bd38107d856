"""The time to check our hardest results, beside the time to find them, on one thread.

python -m benchmarks.large_checks DATA [NAME ...]

DATA holds the public inputs in circuits/, codes/, trees/, numeric/ and aslib/. Each job runs in a process of its own.
A short search or check runs twice, since the first run also loads or compiles its kernels.
"""

import json
import resource
import subprocess
import sys
from pathlib import Path

import callfront as cf
from benchmarks.limits.circuits import SURFACE, generated
from benchmarks.timing import duration, print_header, print_row, timed
from tests.stabilizers.examples import listed_codes

TREE, FIXED = {"verifications": 0}, {"features": False, "folds": 0}


def bicycle_360(_):
    return cf.generate("bivariate-bicycle", x_order=30, y_order=6, a="x^9+y+y^2", b="y^3+x^25+x^26")


def bacon_shor(side):
    def pair(letter, one, other):
        return "".join(letter if qubit in (one, other) else "I" for qubit in range(side * side))

    columns = [pair("X", at, at + side) for at in range(side * (side - 1))]
    return columns + [pair("Z", at, at + 1) for at in range(side * side) if (at + 1) % side]


def read(name, **options):
    return lambda data: cf.load(data / name, **options)


def made(family, **options):
    return lambda _: cf.generate(family, **options)


def distance_of(role):
    return lambda rows, **options: cf.distance(**{role: rows}, **options)


def grassl_code(data):
    return dict(listed_codes(data / "codes/grassl_harder.txt"))[48, 16, 8]


JOBS = {
    "bicycle [[288, 12, 18]]": (cf.distance, made("bivariate-bicycle", length=288), {}),
    "bicycle [[360, 12, 24]]": (cf.distance, bicycle_360, {}),
    "both sides and the count of [[288, 12, 18]]": (
        cf.distance,
        made("bivariate-bicycle", length=288),
        {"sides": True, "count": True},
    ),
    "lifted product, n = 1054": (cf.distance, read("codes/LP_1054.npz"), {}),
    "non-CSS [[48, 16, 8]]": (distance_of("symplectic"), grassl_code, {}),
    "Bacon–Shor, d = 9": (distance_of("gauge"), lambda _: bacon_shor(9), {}),
    "least weight of a random [120, 60] code": (cf.weights, made("random", length=120), {"up_to": 1}),
    "all weights of a random [50, 25] code": (cf.weights, made("random", length=50), {}),
    "circuit of [[144, 12, 12]]": (cf.distance, read("circuits/bb144.stim"), {}),
    "surface circuit, d = 25": (cf.distance, lambda _: generated(SURFACE, 25, 25), {}),
    "superdense colour circuit, d = 9": (cf.distance, read("circuits/colour_superdense_d9.stim"), {}),
    "profile of a (16, 14, 64) bank": (cf.profile, made("independent", target=16, nuisance=14, sources=64), {}),
    "german-credit, 5 calls": (cf.plan, read("trees/german-credit.csv"), TREE | {"calls": 5}),
    "rice, 3 calls, every threshold": (cf.plan, read("numeric/rice.csv"), TREE | {"calls": 3}),
    "segment, 3 calls, every threshold": (cf.plan, read("numeric/segment.csv"), TREE | {"calls": 3}),
    "cascade, 50,000 rows": (
        cf.price,
        made("evaluation", worlds=50_000, responses=6, sources=8),
        {"calls": 1, "verifications": 2, "budget": 4},
    ),
    "fixed portfolio, QBF-2011": (cf.portfolio, read("aslib/QBF-2011"), FIXED),
    "optima for Sudoku, 3 rounds": (cf.schedule, made("sudoku"), {"rounds": 3}),
    "chain of 1,024, 8 rounds": (
        cf.schedule,
        lambda _: cf.Teacher.markov([[0.9, 0.1], [0.2, 0.8]], 1024),
        {"rounds": 8},
    ),
}


def measure(data, name):
    verb, make, options = JOBS[name]
    problem = make(data)
    result, search = timed(lambda: verb(problem, certificate=True, threads=1, **options))
    if search < 20:  # The first run also loads or compiles the kernels.
        search = timed(lambda: verb(problem, threads=1, **options))[1]
    text = json.dumps(result.certificate, separators=(",", ":"))
    verdict, check = timed(lambda: cf.check(json.loads(text), threads=1, time_limit=300))
    if check < 60:
        verdict, check = timed(lambda: cf.check(json.loads(text), threads=1))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000
    sizes = f"{len(text) / 1e6:.2f} MB", f"{peak:.0f} MB"
    print_row(name, result.status, duration(search), duration(check), f"{check / search:.1f}", *sizes, verdict.verdict)


if __name__ == "__main__":
    data, *names = sys.argv[1:]
    if len(names) == 1 and names[0] in JOBS:
        measure(Path(data), names[0])
    else:
        print_header("Result", "Status", "Search", "Check", "Ratio", "Certificate", "Peak", "Verdict")
        for job in JOBS:
            if not names or any(name in job for name in names):
                sys.stdout.flush()
                subprocess.run([sys.executable, "-m", "benchmarks.large_checks", data, job], check=False)
