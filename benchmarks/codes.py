"""Code weights and CSS distances on one thread, beside qldpc and any other peer that can be imported.

python -m benchmarks.codes [--patience SECONDS] [--shapes]

A peer runs in a process of its own, after a warm-up, and is stopped at the patience. "Recorded" is the CPU time
that the test cases give for GHWs 1.2 (weights) or Qubitserf 0.1.0 (distances), taken on a like machine.
"""

import argparse
import json
import multiprocessing
import resource
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from scipy.linalg import block_diag

import callfront as cf
from benchmarks.timing import duration, print_header, print_row, rounded, seconds

CASES = Path(__file__).parents[1] / "tests" / "codes"


def qldpc_distance(matrices):
    from qldpc import codes

    return int((codes.CSSCode(*matrices) if len(matrices) == 2 else codes.ClassicalCode(*matrices)).get_distance())


def qubitserf_distance(matrices, method):
    from qubitserf import distfind

    find = distfind.css_distance if len(matrices) == 2 else distfind.classical_distance
    return int(find(*matrices, method=method, backend="cpu", threads=1))


PEERS = {
    "qldpc": ("qldpc", qldpc_distance),
    "Qubitserf clusters": ("qubitserf", lambda matrices: qubitserf_distance(matrices, "cc")),
    "Qubitserf information sets": ("qubitserf", lambda matrices: qubitserf_distance(matrices, "bz")),
}


def peer_time(solve, matrices, expected, patience):
    """The peer's time, or None if it ran out of patience."""

    def timed(channel):
        channel.send(solve(matrices))
        channel.send(seconds(lambda: solve(matrices), budget=0.05))

    ours, theirs = multiprocessing.Pipe()
    process = multiprocessing.get_context("fork").Process(target=timed, args=(theirs,))
    process.start()
    try:
        if not ours.poll(patience):
            return None
        assert ours.recv() == expected
        return ours.recv()
    finally:
        process.kill()
        process.join()


def warm_time(job):
    assert job().status == "optimal"
    return seconds(job, budget=0.05)


def distance_jobs():
    """The name, parity checks, distance, recorded time and our job for each code, its columns shuffled."""
    from callfront.core.fields import field_of
    from callfront.linear.algebra import null_space

    draws = np.random.default_rng(7)
    for case in json.loads((CASES / "codes.json").read_text()):
        if not case["complete"]:
            generator = draws.permutation(np.array([list(map(int, row)) for row in case["generator"]], np.uint8), 1)
            job = lambda generator=generator: cf.weights(generator, up_to=1, threads=1)  # noqa: E731
            yield case["name"], [null_space(generator, field_of(2))], case["weights"][0], case["peer_seconds"], job
    for case in json.loads((CASES / "css.json").read_text()):
        order = draws.permutation(case["n"])
        checks = [np.array([np.isin(order, row) for row in case[kind]], np.uint8) for kind in ("hx", "hz")]
        yield case["name"], checks, case["d"], case["peer_seconds"], lambda c=checks: cf.distance(*c, threads=1)


def shapes():
    """Long codes, a direct sum, and the set-up of large codes, which is all that a time limit of 0 leaves."""
    draws = np.random.default_rng(7)
    print_header("shape", "callfront")
    for q, k, n in [(2, 6, 200), (2, 6, 2000), (2, 6, 20_000), (2, 6, 200_000), (3, 4, 600), (3, 4, 6000)]:
        generator = draws.integers(q, size=(k, n), dtype=np.uint8)
        mine = warm_time(lambda generator=generator, q=q: cf.weights(generator, field=q, threads=1))
        print_row(f"whole hierarchy, [{n}, {k}] over GF({q})", duration(mine))
    parts = block_diag(*draws.integers(2, size=(8, 12, 24)))[:, draws.permutation(192)]
    print_row("whole hierarchy, a sum of eight [24, 12]", duration(warm_time(lambda: cf.weights(parts, threads=1))))
    for q, k in [(2, 3000), (2, 5000), (3, 1000)]:
        generator = draws.integers(q, size=(k, 2 * k), dtype=np.uint8)
        job = lambda generator=generator, q=q: cf.weights(generator, None, q, 1, time_limit=0)  # noqa: E731
        job()
        print_row(f"first bound, [{2 * k}, {k}] over GF({q})", duration(seconds(job, most=1)))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--patience", type=float, default=2.0)
    parser.add_argument("--shapes", action="store_true", help="time long, large and split codes instead")
    arguments = parser.parse_args()
    if arguments.shapes:
        return shapes()
    patience = arguments.patience

    print_header("hierarchy", "callfront", "GHWs, recorded", "ratio")
    for case in json.loads((CASES / "codes.json").read_text()):
        if case["complete"]:
            mine = warm_time(lambda c=case: cf.weights(c["generator"], c.get("subcode"), c["q"], threads=1))
            theirs = case["peer_seconds"]
            print_row(case["name"], duration(mine), *((duration(theirs), rounded(theirs / mine)) if theirs else "––"))
    for length in (40, 50):
        generator = np.random.default_rng(7).integers(2, size=(length // 2, length))
        mine = warm_time(lambda generator=generator: cf.weights(generator, threads=1))
        print_row(f"random [{length}, {length // 2}]", duration(mine), "–", "–")

    peers = {name: solve for name, (package, solve) in PEERS.items() if find_spec(package)}
    steane = np.array([[1, 1, 0, 1, 1, 0, 0], [1, 0, 1, 1, 0, 1, 0], [0, 1, 1, 1, 0, 0, 1]], np.uint8)
    assert all(solve([steane]) == solve([steane, steane]) == 3 for solve in peers.values())
    print()
    print_header("distance", "callfront", *peers, "Qubitserf, recorded", "ratio to the fastest")
    for name, matrices, expected, recorded, job in distance_jobs():
        mine, times = warm_time(job), [peer_time(solve, matrices, expected, patience) for solve in peers.values()]
        cells = [duration(time) if time else f"over {patience:g} s" for time in times]
        ratio = min(filter(None, times), default=None)
        print_row(name, duration(mine), *cells, duration(recorded), rounded(ratio / mine) if ratio else "–")

    large = cf.generate("bivariate-bicycle", length=288, shuffle=True, seed=7)
    print(f"\n[[288, 12, 18]], shuffled: {duration(seconds(lambda: cf.distance(large, threads=1), most=1))}.")
    print(f"Peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024} MB.")


if __name__ == "__main__":
    main()
