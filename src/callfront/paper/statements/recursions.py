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
        self._calls = [kernel.T for kernel in sources]
        self._checks = [np.array([passes, 1 - passes]) for passes in instance.passes]
        self._known: dict[tuple[bytes, int, int, int], float] = {}

    def best(self, calls: int, verifications: int, total: int | None = None, prior: Floats | None = None) -> float:
        belief = self._instance.prior if prior is None else prior
        return self._value(belief, calls, verifications, calls + verifications if total is None else total)

    def _value(self, belief: Floats, calls: int, checks: int, steps: int) -> float:
        key = belief.tobytes(), min(calls, steps), min(checks, steps), min(steps, calls + checks)
        if key not in self._known:
            best = float((belief @ self._instance.accept).max())
            if steps and best < belief.sum():
                for kernel in self._calls if calls else ():
                    best = max(best, sum(self._value(part, calls - 1, checks, steps - 1) for part in belief * kernel))
                later = calls if self._interleaved else 0
                for kernel in self._checks if checks else ():
                    best = max(best, sum(self._value(part, later, checks - 1, steps - 1) for part in belief * kernel))
            self._known[key] = best
        return self._known[key]


def listed_value(instance: Instance, sources: Sequence[Floats], belief: Floats, calls: int) -> float:
    """The right side of equation (8): the best E V_n(posterior) of a policy that only calls."""
    following = (
        sum(listed_value(instance, sources, part, calls - 1) for part in belief * kernel.T)
        for kernel in (sources if calls else ())
    )
    return max([instance.unaided(belief), *following])


def fewest_calls(instance: Instance, *, interleaved: bool) -> float:
    """The least expected number of designed yes/no calls at zero error, over all splits of all candidate sets."""
    worlds = range(len(instance.prior))
    accepted = ((1 << np.array(worlds)) @ instance.accept).tolist()

    @cache
    def least(candidates: int, checks: int, calling: bool) -> float:
        if any(not candidates & ~cover for cover in accepted):
            return 0.0
        options = [least(candidates & ~cover, checks - 1, interleaved) for cover in accepted if checks]
        mass = sum(float(instance.prior[world]) for world in worlds if candidates >> world & 1)
        part = rest = candidates & (candidates - 1) if calling else 0
        while part:
            options.append(mass + least(part, checks, True) + least(candidates ^ part, checks, True))
            part = (part - 1) & rest
        return min(options, default=math.inf)

    return least((1 << len(worlds)) - 1, instance.verifications, True)
