"""Solve once for how a set of sources' replies determine the target."""

from collections.abc import Sequence

import numpy as np

from callfront.banks.bank import Bank
from callfront.core.fields import field_of
from callfront.linear.algebra import null_space, reduced
from callfront.policies.linear import LinearPolicy


def linear_policy(bank: Bank, sources: Sequence[int], verifications: int) -> LinearPolicy:
    """The policy that calls `sources` and then verifies candidates, but never the last that is possible."""
    field, calls = field_of(bank.field), len(sources)
    # Each row is the replies and the target along one latent direction.
    echelon, pivots = reduced(np.concatenate((bank.sources[list(sources)], bank.target)).T, field)
    heard = (pivots >= 0) & (pivots < calls)
    gains = np.zeros((calls, len(bank.target)), field.dtype)
    gains[pivots[heard]] = echelon[heard, calls:]
    free = echelon[pivots >= calls, calls:]
    return LinearPolicy(
        field,
        tuple(map(bank.name, sources)),
        gains,
        free,
        null_space(echelon[heard, :calls], field),
        min(verifications, field.size ** len(free) - 1),
    )
