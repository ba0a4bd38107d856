"""A lower bound on cost + rate · failure over every threshold, for cascades that make all their calls first.

Such a cascade is a tree whose leaves are lists of draws. Each call is charged the least that any costs, and a least
leaf is ignored: both can only lower the value.
"""

import math
from typing import Any

import numpy as np
from gmpy2 import mpq

from callfront.certify.cascade import Draws
from callfront.certify.findings import Findings, Number, TooLarge
from callfront.certify.rounding import above, below, to_float
from callfront.certify.task_optimum import MOST_CALLS, MOST_GAINS, MOST_LISTS, most_gain


class Trees:
    def __init__(
        self, draws: Draws, tests: list[Any], calls: int, verifications: int, costs: tuple[Any, Any], findings: Findings
    ) -> None:
        """`costs` are those of a call and of a verification."""
        self._ranks, self._calls, self._findings = draws.ranks(tests), calls, findings
        self._call, verification = map(to_float, costs)
        rows, ordered = draws.all.rows, bool(verification) or any(draws.cost)
        self._prior, prices = draws.floats(draws.failing(())), [draws.floats(cost) for cost in draws.cost]
        # For each list: what a row pays, its mass that fails the list, and its mass that fails all but the last draw.
        known: dict[tuple[int, ...], Any] = {(): (0 * self._prior, self._prior, 0 * self._prior)}
        lists: list[tuple[int, ...]] = [()]
        for listed in lists:  # It grows as it is read.
            paid, failing, verified = known[listed]
            for response, most in enumerate(draws.most if len(listed) <= verifications else ()):
                if (drawn := listed.count(response)) < most and (ordered or response >= max(listed, default=0)):
                    findings.tick()
                    lists.append(longer := (*listed, response))
                    if calls > MOST_CALLS or len(lists) > min(MOST_LISTS, MOST_GAINS // (calls + 1) // len(rows)):
                        raise TooLarge
                    left = draws.trials[response, rows] - drawn
                    fails = np.maximum(0, left - draws.passes[response, rows]) / left
                    known[longer] = (
                        paid + verification * verified + failing * prices[response],
                        failing * fails,
                        failing,
                    )
        self._paid, self._failing = (np.column_stack([known[listed][at] for listed in lists[1:]]) for at in (0, 1))
        self._roundings = 8 * (len(lists[-1]) + 2)

    def at_least(self, rate: Number) -> Number:
        levels = np.arange(self._calls + 1 if self._call else 1)[:, None, None]
        losses = self._paid + to_float(rate) * self._failing + levels * self._call * self._prior[:, None]
        return below(self._least(losses)[0], self._roundings)

    def failure(self) -> tuple[Number, Number]:
        low, high = self._least(self._failing[None])
        return below(low, self._roundings), above(high, self._roundings)

    def _least(self, losses: Any) -> tuple[Number, Number]:
        """Bounds on the least loss of a tree, from integers that are each rounded down by less than 1."""
        shift = 59 - math.frexp(losses.max(axis=(0, 2)).sum())[1]
        whole = np.ldexp(losses, shift).astype(np.int64)
        tops = whole.max(axis=(0, 2))
        least = int(tops.sum()) - most_gain(self._ranks, tops[:, None] - whole, self._calls, 0, self._findings)
        return least / mpq(2) ** shift, (least + len(tops)) / mpq(2) ** shift
