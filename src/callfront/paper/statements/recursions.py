"""Optima over all protocols, by Bellman recursions that assume none of the paper's results."""

import math
from collections.abc import Sequence
from functools import cache

import numpy as np

from callfront.paper.statements.formulas import Floats
from callfront.paper.statements.instances import Instance


class Bellman:
    """The highest success under hard caps. Each source is a kernel of worlds × replies, drawn afresh at each call."""

    def __init__(self, instance: Instance, sources: Sequence[Floats] = (), *, interleaved: bool = True) -> None:
        self._instance, self._interleaved = instance, interleaved
        self._sources = [kernel.T for kernel in sources]
        self._verifiers = [np.array([passes, 1 - passes]) for passes in instance.passes]
        self._memo: dict[tuple[bytes, int, int, int], float] = {}

    def best(self, calls: int, verifications: int, total: int | None = None, prior: Floats | None = None) -> float:
        belief = self._instance.prior if prior is None else prior
        return self._value(belief, calls, verifications, calls + verifications if total is None else total)

    def _value(self, belief: Floats, calls: int, verifications: int, steps: int) -> float:
        """`belief` is P(world, history), not normalised, so the values of a step's outcomes simply add up."""
        key = belief.tobytes(), min(calls, steps), min(verifications, steps), min(steps, calls + verifications)
        if key not in self._memo:
            best = float((belief @ self._instance.accept).max())
            if steps and best < belief.sum():
                if calls:
                    for kernel in self._sources:
                        best = max(
                            best, sum(self._value(p, calls - 1, verifications, steps - 1) for p in belief * kernel)
                        )
                later = calls if self._interleaved else 0
                if verifications:
                    for kernel in self._verifiers:
                        best = max(
                            best, sum(self._value(p, later, verifications - 1, steps - 1) for p in belief * kernel)
                        )
            self._memo[key] = best
        return self._memo[key]


def source_first_value(instance: Instance, sources: Sequence[Floats], belief: Floats, calls: int) -> float:
    """The right side of equation (8): the best E V_n(posterior) of a policy that only calls."""
    following = (
        sum(source_first_value(instance, sources, part, calls - 1) for part in belief * kernel.T)
        for kernel in (sources if calls else ())
    )
    return max([instance.unaided(belief), *following])


def fewest_calls(instance: Instance, *, interleaved: bool) -> float:
    """The least expected number of designed yes/no calls at zero error, over all splits of all candidate sets."""
    worlds = range(len(instance.prior))
    accepted = ((1 << np.array(worlds)) @ instance.accept).tolist()

    @cache
    def least(candidates: int, verifications: int, may_call: bool) -> float:
        """`candidates` is the bit mask of the worlds that are still possible."""
        if any(not candidates & ~cover for cover in accepted):
            return 0.0
        options = [least(candidates & ~cover, verifications - 1, interleaved) for cover in accepted if verifications]
        mass = sum(float(instance.prior[world]) for world in worlds if candidates >> world & 1)
        part = rest = candidates & (candidates - 1) if may_call else 0
        while part:  # Each subset without the first candidate, so each split is tried once.
            options.append(mass + least(part, verifications, True) + least(candidates ^ part, verifications, True))
            part = (part - 1) & rest
        return min(options, default=math.inf)

    return least((1 << len(worlds)) - 1, instance.verifications, True)
