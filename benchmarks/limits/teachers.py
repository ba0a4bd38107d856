"""Large teachers: samplers in floats, in fractions and with a user's function, and each search for an optimum."""

from collections.abc import Callable
from functools import partial

import numpy as np

import callfront as cf


def _random_rows(rows: int, length: int) -> cf.Teacher:
    return cf.Teacher(np.random.default_rng(0).integers(2, size=(rows, length)))


def _fair(sequence: tuple[object, ...], index: int) -> dict[int, float]:
    return {0: 0.5, 1: 0.5}


JOBS: dict[str, Callable[[], Callable[..., object]]] = {
    "teacher-samplers": lambda: partial(cf.schedule, cf.generate("sudoku"), 4, sampler="all"),
    "teacher-fractions": lambda: partial(cf.schedule, _random_rows(400, 11), 4, sampler="llada", exact=True),
    "teacher-denoiser": lambda: partial(cf.schedule, _random_rows(900, 14), 4, sampler="llada", denoiser=_fair),
    "teacher-code": lambda: partial(cf.schedule, cf.generate("golay"), 4, sampler="llada-random"),
    "teacher-order": lambda: partial(cf.schedule, _random_rows(1000, 20), 4),
    "teacher-adaptive": lambda: partial(cf.schedule, _random_rows(8000, 12), 6),
    "teacher-chain": lambda: partial(cf.schedule, cf.Teacher.markov([[0.999, 0.001], [0.01, 0.99]], 50_000), 8),
}
