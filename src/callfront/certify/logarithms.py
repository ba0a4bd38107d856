"""Long weighted sums of logarithms, in 60-bit fixed point, with a proved bound on the error."""

from functools import cache
from typing import Any

import numpy as np
from flint import arb, ctx

_UNIT = 2**60
_ERROR = 32  # Units by which one logarithm can be off; the roundings below add up to less than 16.


def weighted_logs(weights: Any, values: Any) -> arb:
    """An interval around Σ weight · ln value, for object arrays of integers: weights from 0, values from 1.

    A value is 2^k · h · (1 + t), where h is its first 15 bits and so t < 2^-14. Three terms of the series
    leave less than t⁴ / 4 = 4 units of ln(1 + t). Every product below stays under 2^62.
    """
    lengths = np.array([value.bit_length() for value in values], dtype=object)
    leading = ((values << 62) >> lengths).astype(np.int64)  # Drops less than half a unit.
    heads = leading >> 47
    first = ((leading - (heads << 47)) << 13) // heads
    second = (first >> 16) ** 2 >> 28  # Less than 10 units short, and then halved.
    third = (second >> 8) * (first >> 16) >> 36
    distinct, places = np.unique(heads, return_inverse=True)
    logs = np.array([_head_log(head) for head in distinct.tolist()], dtype=np.int64)[places]
    logs += first - second // 2 + third // 3
    total = int(weights.sum())
    fractions = arb(int(weights @ logs.astype(object))) + arb(0, _ERROR) * total
    return fractions / _UNIT + (int(weights @ lengths) - total) * arb.const_log2()


@cache
def _head_log(head: int) -> int:
    """ln(head / 2^14), to within two units."""
    with ctx.workprec(128):
        return int(((arb(head) / 2**14).log() * _UNIT).mid().floor().unique_fmpz())
