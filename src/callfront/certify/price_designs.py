"""A lower bound on cost + rate · failure where any yes/no question may be asked, from every subset of the worlds."""

from collections import Counter
from typing import Any

import numpy as np
from gmpy2 import mpq

from callfront.certify import kernels
from callfront.certify.findings import Findings, Number, TooLarge
from callfront.certify.rounding import below, to_float
from callfront.certify.task import Task
from callfront.certify.task_beliefs import Rules
from callfront.certify.task_policy import accepted_in

_MOST_WORLDS = 20  # That accept different responses.
_ROUNDINGS = 8 * _MOST_WORLDS  # A mass adds up the worlds, and a path has at most two steps for each world.


class Designs:
    """A subset is a bit mask, and indexes every array."""

    def __init__(self, task: Task, rules: Rules, call: Number, verification: Number, findings: Findings) -> None:
        masses = Counter[tuple[int, ...]]()
        for world, weight in enumerate(findings.each(task.weights)):
            if weight:
                masses[tuple(accepted_in(task, world))] += weight
        if len(masses) > _MOST_WORLDS:
            raise TooLarge
        self._rules, self._costs, self._findings = rules, (to_float(call), to_float(verification)), findings
        self._mass, covers, solvable = np.zeros(1), Counter[int](), 0
        for place, (responses, weight) in enumerate(masses.items()):
            self._mass = np.append(self._mass, self._mass + weight / sum(masses.values()))
            covers.update(dict.fromkeys(responses, 1 << place))
            solvable |= bool(responses) << place
        self._subsets, self._covers = np.arange(len(self._mass)), {*covers.values()} or {0}
        # The worlds that accept nothing are counted apart and exactly, since a steep rate would magnify their rounding.
        self._lost = mpq(masses[()], sum(masses.values()))
        self._missed = self._after_best_response(self._mass[self._subsets & solvable])

    def at_least(self, rate: Number) -> Number:
        (call, verification), most = self._costs, min(self._rules.verifications, len(self._mass).bit_length() - 1)
        values = stopping = to_float(rate) * self._missed
        for left in range(most + 1):
            if left:
                values = np.minimum(stopping, verification * self._mass + self._after_best_response(values))
            if self._rules.interleaved or left == most:
                values = kernels.run(self._findings, _with_calls, values, call * self._mass)
        return below(values[-1], _ROUNDINGS) + rate * self._lost

    def _after_best_response(self, values: Any) -> Any:
        """For each subset, the least of `values` on the part that rejects a response."""
        least = np.full(len(values), np.inf)
        for cover in self._findings.each(self._covers, 1):
            np.minimum(least, values[self._subsets & ~cover], out=least)
        return least


def _with_calls(stop: Any, given: Any, charges: Any) -> Any:
    values = given.copy()
    for subset in range(1, len(values)):
        if stop[0] or values[subset] <= charges[subset]:
            continue
        least, rest = np.inf, subset & (subset - 1)  # The lowest world stays out, so that each split comes up once.
        part = rest
        while part:
            least = min(least, values[np.uint64(part)] + values[np.uint64(subset - part)])
            part = (part - 1) & rest
        values[subset] = min(values[subset], charges[subset] + least)
    return values
