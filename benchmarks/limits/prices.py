"""Large inputs for `price`, `audit` and `converse`, and for `plan` on cascades and with a noisy verifier."""

from collections.abc import Callable
from functools import partial

import numpy as np

import callfront as cf
from callfront.policies.building import listing


def table(rows: int, responses: int, sources: int, share: float = 0.35, **more: float) -> cf.Task:
    """Random acceptance and random yes/no sources."""
    random = np.random.default_rng(0)
    columns = {f"s{place}": random.integers(2, size=rows) for place in range(sources)}
    return cf.Task(accept=random.random((rows, responses)) < share, sources=columns, **more)


def numeric(rows: int, sources: int) -> cf.Task:
    random = np.random.default_rng(0)
    columns = {f"s{place}": random.random(rows) for place in range(sources)}
    return cf.Task(answers=random.integers(4, size=rows), sources=columns)


def log(rows: int, models: int, sources: int, trials: int = 8) -> cf.Task:
    """Pass counts, with costs that vary by row."""
    random = np.random.default_rng(0)
    passes = random.binomial(trials, random.random((rows, models)) ** 3)
    columns = {f"s{place}": random.integers(4, size=rows).astype(str) for place in range(sources)}
    return cf.Task(passes=passes, trials=trials, cost=random.random((rows, models)), sources=columns)


def zipf(worlds: int, **more: float) -> cf.Task:
    return cf.Task(np.arange(1.0, worlds + 1) ** -1.1, **more)


JOBS: dict[str, Callable[[], Callable[..., object]]] = {
    "price, 3,000 rows": lambda: partial(cf.price, table(3000, 6, 40), verifications=1, success=0.8),
    "price, curve of 100,000 rows": lambda: partial(cf.price, table(100_000, 6, 60), verifications=1),
    "price, numeric sources": lambda: partial(cf.price, numeric(200_000, 40), success="max"),
    "price, long lists": lambda: partial(cf.price, table(3000, 200, 2, 0.03), verifications=8, success="max"),
    "price, capped": lambda: partial(cf.price, table(5000, 8, 40), calls=4, verifications=2),
    "price, exact design": lambda: partial(cf.price, zipf(18), designed=True, verifications=1),
    "price, codes": lambda: partial(cf.price, zipf(500_000), designed=True, verifications=3),
    "price, sampled codes": lambda: partial(cf.price, table(3000, 300, 0, 0.02), designed=True, verifications=2),
    "price, cascade": lambda: partial(cf.price, log(20_000, 12, 12), calls=3, verifications=3),
    "price, cascade of many draws": lambda: partial(cf.price, log(50_000, 30, 4, 64), calls=1, verifications=40),
    "price, folds": lambda: partial(cf.price, log(5000, 8, 8), calls=2, verifications=3, folds=10),
    "plan, cascade": lambda: partial(cf.plan, log(20_000, 12, 12), calls=3, verifications=4),
    "plan, least leaf": lambda: partial(cf.plan, table(20_000, 6, 60), calls=5, verifications=1, least_leaf=50),
    "plan, noisy verifier": lambda: partial(cf.plan, table(300, 6, 20, false_accept=0.1), calls=4, verifications=3),
    "price, noisy verifier and costs": lambda: partial(
        cf.price, table(20_000, 12, 20, false_accept=0.1), costs={"response": 1}, verifications=2
    ),
    "plan, many verdicts": lambda: partial(cf.plan, table(32, 32, 6, false_accept=0.1), calls=2, verifications=4),
    "converse, many verdicts": lambda: partial(cf.converse, zipf(32, false_accept=0.1), verifications=4),
    "converse, overlapping": lambda: partial(cf.converse, table(3000, 40, 0, 0.1, false_accept=0.1), verifications=2),
    "audit, long list": lambda: partial(cf.audit, zipf(50_000), listing(range(50_000))),
    "audit, noisy list": lambda: partial(cf.audit, zipf(10_000, false_reject=0.1), listing(range(10_000))),
    "audit, slack": lambda: partial(cf.audit, table(5000, 300, 0, 0.02), listing(range(8))),
}
