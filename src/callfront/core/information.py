"""The terms of an entropy."""

import numpy as np

from callfront.core.fields import Array


def surprise(chances: Array) -> Array:
    """−p log₂ p for each chance p, and 0 where p is. Their sum over a distribution is its entropy in bits.

    >>> surprise(np.array([0.5, 0.25, 0.25, 0.0])).sum().item()
    1.5
    """
    return -chances * np.log2(np.where(chances > 0, chances, 1))
