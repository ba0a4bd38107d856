"""Building and checking each kind of certificate, and reading each kind of matrix file, at two sizes.

python -m benchmarks.checking [certificates | matrices]
"""

import json
import sys
import tempfile
from pathlib import Path

import numpy as np
from scipy import io, sparse

import callfront as cf
from benchmarks.timing import duration, print_header, print_row, seconds


def table(worlds, responses=20, rate=0.15, **options):
    draws = np.random.default_rng(1)
    sources = {f"s{i}": draws.integers(3, size=worlds) for i in range(6)} | {"x": draws.random(worlds).round(1)}
    accept = draws.random((worlds, responses)) < rate
    return cf.Task(draws.integers(1, 50, worlds), accept, sources=sources, **options)


def unique(worlds):
    return cf.Task(1 / np.arange(1, worlds + 1))


def noisy(worlds):
    draws = np.random.default_rng(2)
    sources = {f"s{i}": draws.dirichlet([1, 1], worlds) for i in range(3)}
    return cf.Task(answers=draws.integers(5, size=worlds), sources=sources)


def bank(target, sources, field=2):
    return cf.generate("independent", target=target, nuisance=4, sources=sources, field=field)


def code(length, dimension, field=2):
    return cf.generate("random", length=length, dimension=dimension, field=field)


def oracle(pairs):
    return cf.Oracle.named("straddling", pairs)


# A name, the verb and its options, how to make the problem, and its two sizes.
CERTIFICATES = [
    ("bank profile", cf.profile, {}, bank, (32, 128), (100, 400)),
    ("bank profile, GF(9)", cf.profile, {}, bank, (16, 48, 9), (50, 150, 9)),
    ("bank plan", cf.plan, {}, bank, (64, 256), (200, 800)),
    ("code weights, low rate", cf.weights, {}, code, (200, 6), (2000, 6)),
    ("code weights, GF(3)", cf.weights, {}, code, (60, 4, 3), (600, 4, 3)),
    ("code distance", cf.distance, {}, lambda d: cf.generate("surface", distance=d), (15,), (27,)),
    ("frontier, table", cf.frontier, {"verifications": 1, "success": 0.6}, table, (2000,), (20_000,)),
    ("frontier, wide", cf.frontier, {"verifications": 0, "success": 0.6}, table, (300, 300, 0.05), (300, 3000, 0.05)),
    ("frontier, unique", cf.frontier, {"verifications": 3, "success": 0.9}, unique, (20_000,), (200_000,)),
    ("task plan", cf.plan, {"calls": 2, "verifications": 1}, table, (2000,), (20_000,)),
    ("task plan, noisy", cf.plan, {"calls": 3, "verifications": 1}, noisy, (200,), (2000,)),
    ("task price", cf.price, {"calls": 2, "verifications": 1, "success": 0.3}, table, (100, 8), (1000, 8)),
    ("policy bound", cf.policy_bound, {"rounds": 4}, oracle, (16,), (28,)),
    ("schedule", cf.schedule, {"rounds": 4}, oracle, (24,), (48,)),
]


def certificates():
    print_header("Certificate", "Size", "Solve", "Solve and build", "Check", "Verdict")
    for name, verb, options, make, *sizes in CERTIFICATES:
        for size in sizes:
            problem = make(*size)

            def solve(certificate, verb=verb, problem=problem, options=options):
                return verb(problem, certificate=certificate, threads=1, **options)

            text = json.dumps(solve(True).certificate)
            verdict = cf.check(certificate := json.loads(text)).verdict
            jobs = (lambda: solve(False), lambda: solve(True), lambda certificate=certificate: cf.check(certificate))
            print_row(name, f"{len(text) / 1000:,.1f} kB", *(duration(seconds(job, 0.1)) for job in jobs), verdict)


def write_alist(path, entries):
    lists = [(line.nonzero()[0] + 1).tolist() for line in (*entries.T, *entries)]
    weights = [entries.sum(axis=0).tolist(), entries.sum(axis=1).tolist()]
    lines = [entries.shape[::-1], map(max, weights), *weights, *lists]
    path.write_text("".join(" ".join(map(str, line)) + "\n" for line in lines))


# A name, the largest entry, the share of entries that are drawn, and how the file is written.
FILES = [
    ("binary.txt", 1, 1, lambda path, a: np.savetxt(path, a, fmt="%d")),
    ("bytes.csv", 255, 1, lambda path, a: np.savetxt(path, a, fmt="%d", delimiter=",")),
    ("floats.txt", 1, 1, np.savetxt),
    ("printed.txt", 1, 1, lambda path, a: path.write_text(str(a.tolist()).replace("], ", "],\n"))),
    ("rows.json", 1, 1, lambda path, a: path.write_text(json.dumps(a.tolist()))),
    ("sparse.mtx", 1, 0.1, lambda path, a: io.mmwrite(path, sparse.coo_array(a))),
    ("sparse.alist", 1, 0.1, write_alist),
    ("dense.npy", 1, 1, np.save),
    ("sparse.npz", 1, 0.1, lambda path, a: sparse.save_npz(path, sparse.csr_array(a))),
]


def matrices():
    print_header("File", "250,000 entries", "2,500,000 entries", "Size of the larger")
    draws = np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as folder:
        for name, largest, share, write in FILES:
            path, times = Path(folder, name), []
            for shape in ((250, 1000), (1000, 2500)):
                entries = draws.integers(largest + 1, size=shape, dtype=np.uint8) * (draws.random(shape) < share)
                write(path, entries)
                assert np.array_equal(cf.load(path), entries)
                times.append(duration(seconds(lambda path=path: cf.load(path), 0.1)))
            print_row(name, *times, f"{path.stat().st_size / 1e6:.1f} MB")


if __name__ == "__main__":
    for part in sys.argv[1:] or ("certificates", "matrices"):
        {"certificates": certificates, "matrices": matrices}[part]()
