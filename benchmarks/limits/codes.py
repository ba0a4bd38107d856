"""Large inputs for `weights`, `distance` and `screen`: one for each stage that can be long."""

from collections.abc import Callable
from functools import partial

import numpy as np

import callfront as cf
from benchmarks.code_families import bicycle_codes

Job = Callable[..., object]


def _weights(rows: int, length: int, field: int, **options: object) -> Job:
    matrix = np.random.default_rng(0).integers(field, size=(rows, length), dtype=np.uint16)
    return partial(cf.weights, matrix, field=field, **options)


def _checks(rows: int, length: int, field: int) -> Job:
    matrix = np.random.default_rng(0).integers(field, size=(rows + 10, length), dtype=np.uint16)
    return partial(cf.distance, checks=matrix[10:], logicals=matrix[:10], field=field)


def _bicycle(rows: int, columns: int, **options: object) -> Job:
    return partial(cf.distance, *next(bicycle_codes(1, rows, columns, seed=3, shuffle=True)), **options)


def _screen() -> Job:
    return lambda **limit: cf.screen(bicycle_codes(10**6, 21, 18), **limit)


JOBS: dict[str, Callable[[], Job]] = {
    "weights-gf9": partial(_weights, 1500, 3000, 9),
    "weights-large-prime": partial(_weights, 1500, 3000, 65521),
    "weights-binary": partial(_weights, 5000, 10_000, 2),
    "weights-long": partial(_weights, 200, 100_000, 3),
    "weights-high-rate": partial(_weights, 40, 10_000, 4, parity_check=True, up_to=2),
    "distance-dense": partial(_checks, 4000, 9000, 2),
    "distance-gf251": partial(_checks, 1000, 2500, 251),
    "distance-bicycle": partial(_bicycle, 63, 63),
    "distance-upper-only": partial(_bicycle, 63, 63, upper_only=True),
    "screen": _screen,
}
