"""The terms of an entropy."""

import math

import numpy as np

from callfront.core.fields import Array


def surprise(chances: Array) -> Array:
    """−p log₂ p for each chance p, and 0 where p is. Their sum over a distribution is its entropy in bits.

    >>> surprise(np.array([0.5, 0.25, 0.25, 0.0])).sum().item()
    1.5
    """
    return -chances * np.log2(np.where(chances > 0, chances, 1))


def binary_entropy(chance: float) -> float:
    """h₂, accurate for chances far below the precision of 1 − chance."""
    chance = min(chance, 1 - chance)
    return -(chance * math.log(chance) + (1 - chance) * math.log1p(-chance)) / math.log(2) if chance > 0 else 0.0
