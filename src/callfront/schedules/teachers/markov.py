"""The errors of unmasking a stationary Markov chain at any length, from the information between pairs of tokens.

Let I(d) be the mutual information between tokens at distance d. A token's head depends only on its nearest revealed
neighbours. At distances a and b from them it *gains* I(a) + I(b) − I(a + b) over the stationary entropy, where a
missing neighbour counts as infinitely far. A fixed order's KL is (L − 1) I(1) less the gains of all its tokens.
"""

import math
from collections.abc import Iterator, Sequence
from fractions import Fraction
from functools import cache

import numpy as np

from callfront.core.fields import Array
from callfront.schedules.orders import Heads
from callfront.schedules.stopping import Meter
from callfront.schedules.teachers.teacher import Chain

_NEGLIGIBLE = 1e-15  # I(d) never rises, so once it is below this it counts as 0.


class Information:
    """A chain in floats, on the states that it visits."""

    def __init__(self, chain: Chain, meter: Meter) -> None:
        visited = np.flatnonzero(np.array(chain.start, bool))
        self.start = np.array(chain.start, float)[visited]
        self.step = np.array(chain.transition, float)[np.ix_(visited, visited)]
        self.length, self.meter, states = chain.length, meter, len(visited)
        self.entropy = float(_entropy(self.start))
        self.at = np.zeros(2 * self.length + 2)  # I(d), for d from 1.
        self.reach, power = 0, self.step  # I(d) is 0 beyond the reach.
        while self.reach < self.length - 1:
            meter(states**3 + 2**13)
            joint = self.start[:, None] * power
            if (value := float((joint * np.log(np.where(joint > 0, power / self.start, 1))).sum())) < _NEGLIGIBLE:
                break
            self.reach += 1
            self.at[self.reach], power = value, _normalised(power @ self.step)
        self.total = (self.length - 1) * self.at[1]
        self.error = 2.0**-48 * self.length * (self.length + 64) * states * (1 + math.log(states))

    def kl(self, gain: float) -> float:
        """The KL of an order with this total gain. What is within the rounding of that difference is 0."""
        return float(self.total - gain) if self.total - gain > 2.0**-48 * self.length * self.entropy else 0.0

    def of_order(self, groups: Sequence[Sequence[int]], temperature: Fraction) -> float | None:
        """The exact KL of a fixed order, or None if the temperature is so low that floats underflow."""
        gain, power = 0.0, cache(self._power)
        excess = cache(lambda a, b: self._excess(power(a), power(b), temperature))
        for before, after in self._distances(groups):
            gain += (self.at[before] + self.at[after] - self.at[np.minimum(before + after, len(self.at) - 1)]).sum()
            if temperature != 1:
                gain -= sum(map(excess, before.tolist(), after.tolist()))
        if math.isinf(gain):
            return None if temperature else math.inf
        return self.kl(gain)

    def of_random_order(self, counts: Sequence[int]) -> float:
        """The mean KL over all orders with these counts. KL is convex, so it bounds that of a random order."""
        length, distances = self.length, np.arange(1, self.reach + 1)

        def shared(size: int) -> float:
            """The mean of Σ I(d) over the neighbouring pairs in a random set of this size."""
            self.meter(8 * self.reach + 2**13)
            skipped = np.maximum(0, 1 - (size - 2) / (length - 1 - distances[:-1]))
            adjacent = size * (size - 1) / length / max(1, length - 1) * np.r_[1, skipped.cumprod()][: self.reach]
            return float((adjacent * (length - distances)) @ self.at[distances])

        revealed = np.r_[0, np.cumsum(counts)].tolist()
        gains = (tokens * (shared(j + 1) - shared(j)) for j, tokens in zip(revealed, counts, strict=False))
        return self.kl(sum(gains))

    def of_rates(self, rates: Sequence[Fraction]) -> float:
        """The same bound, where each masked position is revealed with each round's rate."""
        distances, masked, gain = np.arange(1, self.reach + 1), 1.0, 0.0
        weights = (self.length - distances) * self.at[distances]
        for rate in map(float, rates):
            # The mean of Σ I(d) is Σ (L − d) s² (1 − s)^(d − 1) I(d) when a share s is revealed. Its slope is the gain.
            self.meter(16 * self.reach + 2**13)
            shown, inside = 1 - masked, masked ** np.maximum(0, distances - 2)
            slope = np.where(distances == 1, 2 * shown, shown * inside * (2 * masked - (distances - 1) * shown))
            gain, masked = gain + masked * rate * float(weights @ slope), masked * (1 - rate)
        return self.kl(gain)

    def _distances(self, groups: Sequence[Sequence[int]]) -> Iterator[tuple[Array, Array]]:
        """For each group, the distances to the nearest revealed tokens on each side; the length if there is none."""
        known = np.array([-self.length, 2 * self.length])
        for group in groups:
            self.meter(len(known) + 2**14)
            positions = np.array(group, np.int64)
            places = known.searchsorted(positions)
            yield (
                np.minimum(positions - known[places - 1], self.length),
                np.minimum(known[places] - positions, self.length),
            )
            known = np.insert(known, places, positions)

    def _power(self, distance: int) -> Array:
        """The transitions over a distance. Those from a missing neighbour are the stationary law."""
        if distance == self.length:
            return np.tile(self.start, (len(self.start), 1))
        return _normalised(np.linalg.matrix_power(self.step, distance))

    def _excess(self, before: Array, after: Array, temperature: Fraction) -> float:
        """The mean KL from a head to its tempered form, given the transitions from one neighbour and to the other."""
        excess = 0.0
        for chance, first in zip(self.start, before, strict=True):
            self.meter(32 * after.size + 2**14)
            joint = after.T * first  # By the token after, and then the one between.
            joint = joint[joint.any(axis=1)]
            heads = _normalised(joint)
            draws = Heads(heads.ravel(), np.arange(0, heads.size + 1, heads.shape[1])).tempered(temperature).chances
            possible = joint > 0
            with np.errstate(divide="ignore"):
                excess += chance * joint[possible] @ (np.log(heads[possible]) - np.log(draws[possible.ravel()]))
        return float(excess)


def _normalised(rows: Array) -> Array:
    return rows / rows.sum(axis=1, keepdims=True)


def _entropy(law: Array) -> float:
    return float(-law @ np.log(law))
