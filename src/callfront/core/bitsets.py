"""Rows of flags, packed into words."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def bitsets(rows: NDArray[Any]) -> NDArray[np.uint64]:
    """Each row of flags as 64-bit words, with the first flag in the lowest bit."""
    size = -(-rows.shape[1] // 8)
    padded = np.zeros((len(rows), 8 * size), dtype=bool)  # One long row packs far faster than many short ones.
    padded[:, : rows.shape[1]] = rows
    packed = np.zeros((len(rows), -(-size // 8) * 8), dtype=np.uint8)
    packed[:, :size] = np.packbits(padded, bitorder="little").reshape(len(rows), size)
    return packed.view("<u8")
