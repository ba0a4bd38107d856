"""The terms of an entropy."""

import math

import numpy as np

from callfront.core.fields import Array


def entropy_terms(chances: Array) -> Array:
    """−p log₂ p for each probability p, and 0 where p = 0. Their sum over a distribution is its entropy in bits.

    >>> entropy_terms(np.array([0.5, 0.25, 0.25, 0.0])).sum().item()
    1.5
    """
    return -chances * np.log2(np.where(chances > 0, chances, 1))


def binary_entropy(chance: float) -> float:
    """The binary entropy h₂ in bits, accurate even where 1 − `chance` rounds to 1."""
    chance = min(chance, 1 - chance)
    return -(chance * math.log(chance) + (1 - chance) * math.log1p(-chance)) / math.log(2) if chance > 0 else 0.0
