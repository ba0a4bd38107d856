"""Large inputs for `spectra`: one for each stage that can be long."""

from collections.abc import Callable
from functools import partial

import numpy as np

import callfront as cf


def _random(rows: int, length: int, field: int, **options: object) -> Callable[..., object]:
    matrix = np.random.default_rng(0).integers(field, size=(rows, length), dtype=np.uint16)
    return partial(cf.spectra, matrix, field=field, **options)


JOBS: dict[str, Callable[[], Callable[..., object]]] = {
    "spectra-column-sets": partial(_random, 20, 40, 2),
    "spectra-long-ternary": partial(_random, 14, 100_000, 3, up_to=1),
    "spectra-long-dual": partial(_random, 8, 16_000, 2, up_to=1, parity_check=True),
    "spectra-large-counts": partial(_random, 2, 1000, 65521, up_to=10, parity_check=True),
    "spectra-row-reduction": partial(_random, 2998, 3000, 251, up_to=1),
}
