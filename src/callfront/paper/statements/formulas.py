"""The paper's definitions, written out literally. They share no code with the solvers that they check."""

import math
from itertools import combinations

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]


def entropy(probabilities: ArrayLike) -> float:
    return -sum(float(chance) * math.log2(chance) for chance in np.ravel(probabilities) if chance > 0)


def h2(chance: float) -> float:
    return entropy([chance, 1 - chance])


def divergence(probabilities: ArrayLike, others: ArrayLike) -> float:
    """D(`probabilities` ‖ `others`) in bits."""
    pairs = zip(np.ravel(probabilities).tolist(), np.ravel(others).tolist(), strict=True)
    return sum(left * math.log2(left / right) if right > 0 else math.inf for left, right in pairs if left > 0)


def kl(chance: float, other: float) -> float:
    """The binary relative entropy. Arguments within rounding count as equal: kl(1 − 1e-16, 1) would be infinite."""
    return 0.0 if abs(chance - other) < 1e-13 else divergence([chance, 1 - chance], [other, 1 - other])


def kl_plus(chance: float, other: float) -> float:
    return kl(chance, other) if chance > other else 0.0


def mutual_information(joint: Floats) -> float:
    return entropy(joint.sum(axis=0)) + entropy(joint.sum(axis=1)) - entropy(joint)


def coverage(accept: Flags, verifications: int) -> Flags:
    """c of equation (1): worlds × lists, true where the list has an accepted response. Only full lists are kept."""
    responses = accept.shape[1]
    lists = combinations(range(responses), min(verifications + 1, responses))
    return np.unique([accept[:, members].any(axis=1) for members in lists], axis=0).T


def inclusion(prior: Floats, size: int) -> Floats:
    """a* of equation (27): min(1, q / τ), with τ such that they sum to `size`."""
    if size >= len(prior):
        return np.ones(len(prior))
    falling = np.sort(prior)[::-1]
    level = min(falling[full:].sum() / (size - full) for full in range(size))
    return np.minimum(1, prior / level)


def zero_error_price(prior: Floats, verifications: int) -> float:
    """R_n(q, 1) for unique answers, by equation (27).

    >>> round(zero_error_price(np.array([0.8, 0.1, 0.1]), 1), 12)
    0.2
    """
    return -float(prior @ np.log2(inclusion(prior, verifications + 1)))
