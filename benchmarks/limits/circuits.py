"""Large circuits: one that becomes a graph, one that no reduction helps, and a count that cannot finish."""

from collections.abc import Callable
from functools import partial

import stim

import callfront as cf

SURFACE, COLOUR = "surface_code:rotated_memory_z", "color_code:memory_xyz"
_NOISE = (
    "after_clifford_depolarization",
    "after_reset_flip_probability",
    "before_measure_flip_probability",
    "before_round_data_depolarization",
)


def generated(name: str, distance: int, rounds: int) -> stim.Circuit:
    return stim.Circuit.generated(name, distance=distance, rounds=rounds, **dict.fromkeys(_NOISE, 0.001))


def _job(name: str, distance: int, rounds: int, **options: object) -> Callable[..., object]:
    return partial(cf.distance, generated(name, distance, rounds), **options)


JOBS: dict[str, Callable[[], Callable[..., object]]] = {
    "circuits-million-graphlike": partial(_job, SURFACE, 35, 35),
    "circuits-million-hypergraph": partial(_job, COLOUR, 21, 200),
    "circuits-matrices": partial(_job, COLOUR, 15, 15),
    "circuits-witness": partial(_job, COLOUR, 21, 50, upper_only=True),
    "circuits-count": partial(_job, SURFACE, 15, 15, count=True),
}
