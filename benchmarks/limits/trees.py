"""Large inputs for `plan` on a task, each of which stresses another part of its set-up or wind-up."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

import callfront as cf


def _job(rows: int, sources: int, kind: str, responses: int, density: float = 0, **options: Any) -> Callable[..., Any]:
    """Random sources of one `kind`. With a `density` the answers overlap, and otherwise they are unique."""
    rng = np.random.default_rng([rows, sources, responses])
    column: Callable[[], Any] = {
        "floats": lambda: rng.random(rows),
        "bits": lambda: rng.random(rows) < 0.4,
        "categories": lambda: rng.integers(0, 12, rows),
        "ids": lambda: [f"id {code}" for code in rng.integers(0, rows // 2, rows)],
        "noisy": lambda: rng.dirichlet(np.ones(3), rows),
    }[kind]
    named = {f"s{index}": column() for index in range(sources)}
    if density:
        task = cf.Task(accept=rng.random((rows, responses), dtype=np.float32) < density, sources=named)
    else:
        task = cf.Task(answers=rng.integers(0, responses, rows), sources=named)
    return partial(cf.plan, task, **options)


JOBS: dict[str, Callable[[], Callable[..., object]]] = {
    "plan: 200,000 rows of 40 floats": partial(_job, 200_000, 40, "floats", 2, calls=3),
    "plan: a million rows of floats": partial(_job, 10**6, 20, "floats", 3, calls=4, folds=5),
    "plan: a million rows of categories": partial(_job, 10**6, 10, "categories", 5, calls=5, grid=True),
    "plan: 5,000 sources": partial(_job, 5000, 5000, "bits", 4, calls=4, verifications=1),
    "plan: long lists of 5,000 answers": partial(_job, 100_000, 60, "bits", 5000, calls=8, verifications=40, grid=True),
    "plan: sources like ids": partial(_job, 30_000, 2, "ids", 10, calls=2, folds=5),
    "plan: overlapping answers": partial(_job, 100_000, 30, "floats", 200, 0.1, calls=3, verifications=5),
    "plan: the fewest calls": partial(_job, 100_000, 14, "bits", 30, 0.1, verifications=2),
    "plan: a list without calls": partial(_job, 200_000, 0, "bits", 400, 0.05, calls=0, verifications=30),
    "plan: a list of 300,000": partial(_job, 10**6, 0, "bits", 10**6, calls=0, verifications=300_000, folds=2),
    "plan: the shortest list": partial(_job, 50_000, 0, "bits", 300, 0.02, success=0.9),
    "plan: 1,000 overlapping responses": partial(_job, 100_000, 40, "floats", 1000, 0.1, calls=2),
    "plan: noisy sources": partial(_job, 200_000, 10, "noisy", 4, calls=12),
}
