"""Large certificates for `check`. A claim need not be true: the checker must only stop in time."""

from collections.abc import Callable
from functools import partial

import numpy as np

import callfront as cf
from benchmarks.limits.prices import log, table, zipf


def checking(kind: str, problem: dict, claim: dict, proof: dict) -> Callable[..., object]:
    header = {"format": "callfront-certificate", "version": 1, "kind": kind}
    return partial(cf.check, header | {"problem": problem, "claim": claim, "proof": proof})


def solved(verb: Callable[..., object], problem: object, *more: object, **options: object) -> Callable[..., object]:
    return partial(cf.check, verb(problem, *more, certificate=True, time_limit=5, **options).certificate)


def rows(count: int, width: int, q: int = 2) -> list[str]:
    digits = np.random.default_rng(count).integers(48, 48 + q, (count, width), np.uint8)
    return [row.tobytes().decode() for row in digits]


def states(dimension: int) -> dict:
    return {"states": [{"dimension": dimension, "rank": dimension, "method": "flats"}]}


def code(dimension: int, length: int, q: int) -> Callable[..., object]:
    """A systematic code, whose row reduction is quick, so that the searches start."""
    tails = rows(dimension, length - dimension, q)
    generator = ["0" * i + "1" + "0" * (dimension - 1 - i) + tail for i, tail in enumerate(tails)]
    claim = {key: [] for key in ("weights", "lower", "upper", "supports")}
    claim |= {"dimension": dimension, "subcode_dimension": 0}
    problem = {"field": q, "length": length, "generator": generator}
    return checking("code_weights", problem, claim, states((length - dimension) // 12) | {"up_to": 0})


def lower_bound(problem: dict, logicals: int, lower: int) -> Callable[..., object]:
    claim = dict.fromkeys(["distance", "upper", "witness", "side"]) | {"lower": lower, "logicals": logicals}
    return checking("code_distance", problem, claim, {"only": states(lower - 2)})


def error_model(errors: int) -> Callable[..., object]:
    steps = np.random.default_rng(0).integers(1, errors // 20, (errors, 5))
    problem = {"field": 2, "length": errors, "detectors": steps.cumsum(axis=1).tolist(), "observable_count": 1}
    return lower_bound(problem | {"observables": [[] if error % 9 else [0] for error in range(errors)]}, 1, 30)


def graph_state(qubits: int) -> Callable[..., object]:
    edges = np.triu(np.random.default_rng(0).integers(2, size=(qubits, qubits), dtype=np.uint8), 1)
    digits = np.hstack((np.eye(qubits, dtype=np.uint8), edges + edges.T)) + 48
    return lower_bound({"field": 2, "length": qubits, "symplectic": [row.tobytes().decode() for row in digits]}, 0, 40)


def bank(sources: int, width: int, q: int) -> Callable[..., object]:
    problem = {"format": "callfront-bank", "version": 1, "field": q, "target": rows(width // 2, width, q)}
    zeros, empty = [0] * (sources + 1), [[]] * (sources + 1)
    claim = {"status": "bounded", "resolved": zeros, "subsets": empty, "upper": [width] * (sources + 1)}
    problem["sources"] = rows(sources, width, q)
    return checking("bank_profile", problem, claim | {"nuisance": width - width // 2}, states(width // 20))


def schedules(pairs: int, rounds: int) -> Callable[..., object]:
    claim = {"rounds": rounds, "batches": [pairs // (rounds - 1)] * (rounds - 1), "permuted_tv": "0/1"}
    return checking("schedule", cf.Oracle.named("straddling", pairs).to_json(), claim, {})


def policy_bound(pairs: int, rounds: int) -> Callable[..., object]:
    claim = {"rounds": rounds, "policy_class": "blind-unmasking", "lower": "1/1000", "upper": "1/1"}
    proof = {"test": ["1/2"] * (pairs + 1), "mixture": [{"weight": "1/1", "actions": []}]}
    return checking("policy_bound", cf.Oracle.named("straddling", pairs).to_json(), claim, proof)


def frontier(worlds: int) -> Callable[..., object]:
    claim = {"status": "bounded", "gap": 0, "verifications": 9, "success": 0, "bits": 0, "lower": 0, "upper": 30}
    point = {"channel": {"miss_factor": 0.25, "inclusion": [1] * worlds}}
    curve = [{key: claim[key] for key in ("success", "bits", "lower", "upper")}] * 20
    return checking("frontier", zipf(worlds).to_json(), claim | {"curve": curve}, {"points": [point] * 20})


JOBS: dict[str, Callable[[], Callable[..., object]]] = {
    "check, binary code of length 11,000": lambda: code(5500, 11_000, 2),
    "check, ternary code of length 5,000": lambda: code(2500, 5000, 3),
    "check, long code of dimension 22": lambda: code(22, 200_000, 2),
    "check, a million errors": lambda: error_model(10**6),
    "check, 3,000 qubits": lambda: graph_state(3000),
    "check, bank of 200,000 sources": lambda: bank(200_000, 200, 2),
    "check, wide bank over GF(7)": lambda: bank(4000, 3000, 7),
    "check, schedule of 120 pairs": lambda: schedules(120, 7),
    "check, schedule of 200 pairs": lambda: schedules(200, 3),
    "check, policy bound": lambda: policy_bound(96, 8),
    "check, frontier of a million worlds": lambda: frontier(10**6),
    "check, frontier of a table": lambda: solved(cf.frontier, table(20_000, 200, 0, 0.02), verifications=4, points=3),
    "check, plan": lambda: solved(cf.plan, table(200_000, 6, 30), calls=3, verifications=1),
    "check, price": lambda: solved(cf.price, table(100_000, 6, 20), verifications=1, success=0.7),
    "check, cascade plan": lambda: solved(cf.plan, log(50_000, 12, 8), calls=2, verifications=3),
    "check, cascade price": lambda: solved(cf.price, log(50_000, 12, 8), calls=1, verifications=3),
}
