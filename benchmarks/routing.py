"""How long a saved policy takes to load, and to route one request.

    python -m benchmarks.routing

The trees are seeded and complete, with lists that repeat responses. A request has 20 features. The peer is the bare
prediction of a fitted scikit-learn router on one request.
"""

import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from sklearn.ensemble import RandomForestRegressor
from sklearn.tree import DecisionTreeRegressor

import callfront as cf
from benchmarks.timing import duration, print_header, print_row, rounded, seconds
from callfront.policies.building import Listing, grown, tossed
from callfront.policies.replies import SourceType
from callfront.policies.tree import HIGH, LOW, CallNode, TreePolicy

FEATURES, MODELS, REQUESTS = [f"f{i}" for i in range(20)], [f"model-{i}" for i in range(12)], 20_000


def seeded_tree(seed, calls, verifications, numeric):
    rng = random.Random(seed)
    replies = (LOW, HIGH) if numeric else (0, 1)

    def state(path):
        return path if len(path) < calls else Listing(rng.choices(MODELS, k=verifications + 1))

    def step(path, place):
        branches = tuple((reply, place(state((*path, reply)))) for reply in replies)
        return CallNode(FEATURES[len(path)], branches, branches[0][1], 0.5 if numeric else None)

    kind = SourceType("numeric") if numeric else SourceType("categorical", replies)
    return TreePolicy(tuple(grown((), step)), dict.fromkeys(FEATURES[:calls], kind))


def microseconds(route, requests):
    """The median and the 99th percentile over single requests."""
    times = []
    for request in requests:
        start = time.perf_counter()
        route(request)
        times.append(time.perf_counter() - start)
    return [f"{rounded(1e6 * value)} µs" for value in np.quantile(times, (0.5, 0.99))]


def main():
    rng = np.random.default_rng(0)
    values = rng.random((REQUESTS, len(FEATURES)))
    numbers, bits, flags = (
        [dict(zip(FEATURES, row, strict=True)) for row in table.tolist()]
        for table in (values, (values > 0.5).astype(int), values > 0.5)
    )
    small = seeded_tree(0, 2, 3, False)
    mixture = tossed(small, seeded_tree(1, 2, 3, False), 0.3)
    jobs = {
        "2 calls, 3 verifications": (small.route, bits),
        "the same, given True for 1": (small.route, flags),
        "the same, numeric": (seeded_tree(0, 2, 3, True).route, numbers),
        "a mixture of two": (mixture.route, bits),
        "the mixture, seeded by a request's id": (lambda request: mixture.route(request, seed="request-17"), bits),
        "10 numeric calls, 8 verifications": (seeded_tree(0, 10, 8, True).route, numbers),
    }
    passed = rng.random((5000, len(MODELS))) < 0.5
    for name, peer, requests in (
        ("tree of depth 2", DecisionTreeRegressor(max_depth=2), 2000),
        ("forest of 100", RandomForestRegressor(min_samples_leaf=10, max_features="sqrt"), 300),
    ):
        jobs[f"scikit-learn {name}"] = peer.fit(values[:5000] > 0.5, passed).predict, values[:requests, None] > 0.5
    print_header("router", "median", "99th percentile")
    for name, (route, requests) in jobs.items():
        print_row(name, *microseconds(route, requests))
    with tempfile.TemporaryDirectory() as folder:
        mixture.save(path := Path(folder, "policy.json"))
        assert cf.load(path).route(bits[0], seed=1) == mixture.route(bits[0], seed=1)
        for name, code in (
            ("Python alone", "pass"),
            ("import, load and route", f"import callfront; callfront.load({str(path)!r}).route({bits[0]})"),
        ):
            wall = seconds(lambda code=code: subprocess.run([sys.executable, "-c", code], check=True), budget=1)
            print(f"\nA new process, {name}: {duration(wall)}")


if __name__ == "__main__":
    main()
