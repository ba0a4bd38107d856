"""True certificates of small problems. A stored set spares the quick tests every kernel's compilation.

python -m tests.fuzz.corpus writes it again.
"""

import json
from contextlib import suppress
from functools import cache
from pathlib import Path

import numpy as np

import callfront as cf
from tests.fuzz.mutation import EFFORT, stored

FILE = Path(__file__).with_name("corpus.jsonl")


@cache
def certificates(fresh):
    seeds = range(1000 * EFFORT, 1000 * EFFORT + 6) if fresh and EFFORT > 1 else ()
    return [json.loads(line) for line in FILE.read_text().splitlines()] + [
        item for seed in seeds for item in solved(seed)
    ]


def solved(seed):
    asked = (one for make in (questions, teachers, portfolios) for one in make(np.random.default_rng(seed)))
    for verb, problem, options in asked:
        with suppress(cf.InputError):  # A random success may be out of reach.
            yield stored(verb(*problem, certificate=True, threads=1, **options).certificate)


def questions(draws):
    """Each problem is asked several things, so that the answers can be mixed up."""
    q = int(draws.choice([2, 2, 3, 4]))
    bank = cf.Bank(np.eye(2, 5, dtype=int), draws.integers(q, size=(7, 5)), q)
    yield cf.profile, [bank], {}
    for budget in ({}, {"calls": 2}, {"total": 3}, {"verifications": 1}, {"success": 0.5, "calls": 3}):
        yield cf.plan, [bank], budget
    code = draws.integers(q, size=(4, 7))
    yield cf.weights, [code, None, q], {}
    yield cf.weights, [code, code[:1], q], {}
    yield cf.weights, [code % 2], {"parity_check": True}
    yield cf.distance, [], {"checks": code, "logicals": draws.integers(q, size=(2, 7)), "field": q}
    yield cf.distance, [cf.generate("surface", rows=int(draws.integers(2, 4)), columns=3)], {}

    prior, accept = draws.integers(1, 6, 5), draws.random((5, 4)) < 0.35
    sources = {"a": draws.integers(2, size=5), "b": draws.integers(3, size=5), "x": draws.integers(4, size=5) / 2}
    table, unique = cf.Task(prior, accept, sources=sources), cf.Task(prior / prior.sum(), sources=sources)
    noisy = cf.Task(prior[:3], sources={"a": [0, 1, 1], "n": [[0.75, 0.25], [0.5, 0.5], [0.125, 0.875]]})
    flaky = cf.Task(prior[:3], sources={"a": [0, 1, 1]}, false_accept=0.125, false_reject=0.25)
    for task in (table, unique):
        for budget in ({"calls": 1, "verifications": 1}, {"total": 2}, {"verifications": 0}, {"success": 0.75}):
            yield cf.plan, [task], budget
        for options in ({"success": 0.7}, {"success": 0.7, "designed": True}, {"costs": {"a": 2, "verification": 1}}):
            yield cf.price, [task], {"verifications": 1} | options
        for options in ({"success": 0.7}, {"bits": 0.3}, {"points": 3}, {"verifications": None, "bits": 0.5}):
            yield cf.frontier, [task], {"verifications": 0} | options
    yield cf.price, [cf.Bank(["100"], ["110", "010", "011"])], {"verifications": 0, "success": 0.75}
    for task, order in ((noisy, "interleaved"), (flaky, "interleaved"), (flaky, "source-first")):
        yield cf.plan, [task], {"calls": 2, "verifications": 1, "order": order}
        yield cf.price, [task], {"calls": 2, "verifications": 1, "order": order, "success": 0.75}

    oracle = cf.Oracle(3, "1/8", ["1/4", "3/4"], [f"{top}/16" for top in draws.integers(1, 16, 2)])
    for count in (3, 4):
        yield cf.schedule, [oracle, count], {"mixture": count == 3}
        yield cf.policy_bound, [oracle, count], {"kl_budget": 9}
    yield cf.schedule, [oracle], {"batches": [1, 2]}

    cost = {0: 1, 1: draws.integers(2, 6, 5)}
    counts = cf.Task(prior, passes=draws.integers(3, size=(5, 2)), trials=3, cost=cost, sources=sources)
    costly = cf.Task(prior, accept[:, :2], cost=cost, sources=sources)
    for task in (counts, costly):
        for budget in ({"calls": 1, "verifications": 1}, {"total": 2}, {"success": 0.4}):
            yield cf.plan, [task], budget
        for options in ({"success": 0.4}, {"budget": 3}, {"calls": 1}):
            yield cf.price, [task], {"verifications": 1} | options


def teachers(draws):
    rows = ["0000", "0111", "1010", "1101", "0110", "1000", "1111"]
    yield cf.schedule, [cf.Teacher(rows, draws.integers(1, 9, len(rows))), 2], {}
    stay = int(draws.integers(6, 10))
    yield cf.schedule, [cf.Teacher.markov([[f"{stay}/10", f"{10 - stay}/10"], ["1/4", "3/4"]], 4), 2], {}
    yield cf.schedule, [cf.Teacher.code(np.c_[np.eye(2, dtype=int), draws.integers(1, 3, (2, 2))], 3), 1], {}


def portfolios(draws):
    times = draws.integers(1, 16, (6, 3))
    yield cf.portfolio, [cf.Task(accept=times < 10, cost=times), 10, False], {"folds": 0}


if __name__ == "__main__":
    FILE.write_text("".join(json.dumps(item, separators=",:") + "\n" for seed in (0, 1) for item in solved(seed)))
