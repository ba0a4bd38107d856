"""Column generation: keep a few lists, find their best mixture, and add those that would improve it.

A list would improve a mixture if it is heavier than the mixture's own under the reference prior. Once a
search proves that none is, that prior proves the mixture optimal among all lists.
"""

import math
from dataclasses import dataclass
from functools import partial

import numpy as np

from callfront.core.memory import fits
from callfront.search.driver import Driver
from callfront.tables.columns import Codes, Floats
from callfront.tables.coverage.table import Table
from callfront.tables.frontier.mixture import Mixture, Problem, QuadraticModel
from callfront.tables.frontier.pricing import Pricing

MOST_LISTS = 4000  # A Newton step holds a few square matrices of this order.
_BYTES_PER_ENTRY = 40  # Of all those matrices together.
_MOST_STEPS = 1000
_EXTRAPOLATION = ([1], [2, -1], [3, -3, 1])  # Constant, linear and quadratic; the latest point comes first.


@dataclass(frozen=True, eq=False)
class Bound:
    """Under this mixture's reference prior no list weighs more than `upper`."""

    mixture: Mixture
    upper: float

    @property
    def nats(self) -> float:
        """A lower bound on the least cost, by the concavity of the logarithm."""
        return self.mixture.cost - math.log1p(max(0.0, self.mixture.excess(self.upper)))


class Generation:
    def __init__(self, table: Table, gap: float, scale: float, driver: Driver) -> None:
        """`gap` is in nats, and `scale` turns nats into the bits that progress shows."""
        self.pricing = Pricing(table, driver)
        self._table, self._gap, self._scale, self._driver = table, gap, scale, driver
        self._earlier: list[Mixture] = []
        self._runners_up: Codes | None = None  # Lists that were almost heavy enough at the last point.

    def start(self, problem: Problem, lists: Codes) -> Mixture:
        """A first mixture: even over `lists`, or else a guess from the points before."""
        if not self._earlier:
            lists = lists[self._table.distinct(lists)]
            return Mixture(problem, lists, np.ones(len(lists)), 0.1)
        last = self._earlier[-1]
        stride = problem.miss - last.problem.miss
        # The mixture moves smoothly along a curve, so a polynomial through evenly spaced points predicts it.
        known = [last.shares]
        for before in self._earlier[-2::-1]:
            if abs(problem.miss - before.problem.miss - (len(known) + 1) * stride) > abs(stride) / 4:
                break
            known.append(self._shares_on(last.lists, before))
            if np.count_nonzero(before.shares) != np.count_nonzero(last.shares):  # The curve has a corner.
                break
        shares = np.maximum(np.dot(_EXTRAPOLATION[len(known) - 1], known), 0.1 * last.shares)
        return Mixture(problem, last.lists, shares * (last.shares > 0), last.factor)

    def optimised(self, mixture: Mixture) -> tuple[Mixture, Bound | None]:
        """The best mixture, or the best so far when stopped, and the best bound that came up."""
        bound, model, guess = None, None, mixture.shares
        # While pricing finds many useful lists it runs at every step; otherwise only once the mixture has converged.
        exploring, before = True, math.inf
        warm = bool(self._earlier)
        if warm and self._driver.stopped:
            return mixture, None
        if self.pricing.caching:
            exploring = False
            if self._runners_up is not None:
                mixture, guess, _ = self._enlarged(mixture, guess, self._runners_up, warm)
        for _ in range(_MOST_STEPS):
            if mixture.factor == 1:  # It reaches the success without looking at the world.
                break
            excess = mixture.excess(mixture.top)
            stopped = self._driver.should_stop(partial(self._progress, mixture, bound))
            settled = stopped or excess <= self._gap / 2
            if settled or exploring:
                offer = self.pricing.offer(mixture, self._gap if settled else None)
                self._runners_up = offer.lists if offer.searched else None
                if offer.upper is not None and (bound is None or Bound(mixture, offer.upper).nats > bound.nats):
                    bound = Bound(mixture, offer.upper)
                if bound is not None and mixture.cost - bound.nats <= self._gap:
                    break
                if self._driver.stopped or np.count_nonzero(mixture.shares) >= MOST_LISTS:
                    break
                mixture, guess, added = self._enlarged(mixture, guess, offer.lists, warm)
                excess = mixture.excess(mixture.top)
                if settled and excess <= self._gap / 2:
                    break
                model, exploring = None, added > 0.1 * len(mixture.lists)
            if model is None or excess > 0.1 * before:  # Reuse the model while each step gains a digit.
                if not fits(_BYTES_PER_ENTRY * len(mixture.lists) ** 2):
                    break
                model = QuadraticModel.around(mixture, guess, self._driver)
                if model is None:
                    continue
            better, before = model.step(mixture, self._driver), excess
            if better is None:
                break
            mixture, guess = better, model.point
        self._earlier = [*self._earlier[-2:], mixture]
        return mixture, bound

    def _shares_on(self, lists: Codes, mixture: Mixture) -> Floats:
        if mixture.lists is lists:
            return mixture.shares
        known = dict(zip(self._table.keys(mixture.lists), mixture.shares.tolist(), strict=True))
        return np.array([known.get(key, 0.0) for key in self._table.keys(lists)])

    def _enlarged(self, mixture: Mixture, guess: Floats, new: Codes, warm: bool) -> tuple[Mixture, Floats, int]:
        """The lists in use and the heaviest others; `guess` on them; and how many new ones would lower the cost."""
        old = len(mixture.lists)
        lists = np.concatenate([mixture.lists, new])
        values = np.concatenate([mixture.values, mixture.weights_of(new)])
        shares, point = np.zeros((2, len(lists)))
        shares[:old], point[:old] = mixture.shares, guess
        used = int(np.count_nonzero(shares))
        room = min(MOST_LISTS, used + max(30, used // 3 if warm or used > 300 else used))
        rows = self._table.distinct(lists)
        kept = rows[np.argsort(np.where(shares > 0, -np.inf, -values)[rows], kind="stable")[:room]]
        added = np.count_nonzero(values[kept[kept >= old]] > mixture.mean)
        return mixture.relisted(lists[kept], shares[kept], values[kept]), point[kept], int(added)

    def _progress(self, mixture: Mixture, bound: Bound | None) -> str:
        lower = 0.0 if bound is None else max(0.0, bound.nats)
        return f"{self._scale * lower:.7f} to {self._scale * mixture.cost:.7f} bits"
