"""The pricing step of column generation: find heavier lists, by heuristics first, or prove that there is none."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from callfront.search.driver import Driver
from callfront.tables.columns import Codes, Flags, Floats
from callfront.tables.coverage.table import Table
from callfront.tables.frontier import sparse
from callfront.tables.frontier.mixture import Mixture, Problem

_QUICK_SIZE = 3  # Up to this size the exact search costs no more than exchanges would.
_SHORT_WALK, _LONG_WALK = 2, 8  # Exchanges of one response that a local search may make.
_FEW_LISTS = 10  # A greedy pass that finds no more than this is ignored.
_COSTLY_WORK, _LONG_SEARCH = 500_000, 2**23  # In the counted steps of the latest exact search.
_MOST_SCOUTED, _SCOUTED_BELOW = 500, 0.2  # How many lists `Table.scout` keeps, and how far below the mean.
_CACHED_LISTS, _LONGEST_SHORTLIST = 150, 3000  # Lists kept from a search: when `caching`, and at an anchor.
_NEGLIGIBLE = 1e-13  # The search may treat a world this light as weightless.


@dataclass(frozen=True, eq=False)
class Shortlist:
    """Under `weights`, no list outside `lists` weighs more than `rest`.

    That bounds the lists outside under any nearby weights too, so many points of a curve share one search.
    """

    lists: Codes
    values: Floats  # What each list weighs.
    weights: Floats
    rest: float
    negligible: Flags  # The worlds that `rest` may not count.

    def towards(self, other: "Shortlist", share: float) -> "Shortlist":
        """The shortlist for weights on the line to those of `other`, which holds the same lists."""
        return Shortlist(
            self.lists,
            (1 - share) * self.values + share * other.values,
            (1 - share) * self.weights + share * other.weights,
            (1 - share) * self.rest + share * other.rest,
            self.negligible | other.negligible,
        )

    def under(self, weights: Floats, floor: float) -> tuple[Codes, float]:
        """The lists here that may weigh more than `floor` under `weights`, and a bound on those outside.

        For any λ ≥ 0, a list that weighed v now weighs at most λ v + Σ max(new − λ old, 0).
        """
        old, ratio = self.weights * ~self.negligible, 1.0
        rise = float(np.maximum(weights - old, 0).sum())
        if self.rest + rise > floor:  # The best λ is where the worlds that grew most fill `rest`, as in a knapsack.
            ratios = weights / np.maximum(old, _NEGLIGIBLE)
            order = (-ratios).argsort()
            ratio = float(ratios[order[old[order[:-1]].cumsum().searchsorted(self.rest)]])
            rise = float(np.maximum(weights - ratio * old, 0).sum())
        return self.lists[ratio * self.values + rise > floor], ratio * self.rest + rise


@dataclass(frozen=True, eq=False)
class Priced:
    lists: Codes
    upper: float | None = None  # No list weighs more.
    searched: bool = False  # Whether the lists come from an exact search.


class Pricing:
    def __init__(self, table: Table, driver: Driver) -> None:
        self._table, self._driver = table, driver
        self.shortlist: Shortlist | None = None
        self.proving = True  # Whether costly exact searches are allowed.
        self.caching = False  # Whether the lists of each exact search become the shortlist.
        self._scouted = np.empty((0, table.size), dtype=np.int32)
        self._scouted_for: Problem | None = None

    def offer(self, mixture: Mixture, tolerance: float | None) -> Priced:
        """Heavy lists. With a `tolerance`, also a bound on all lists, unless one improves the cost by more than it."""
        seeds = mixture.lists[mixture.shares > 0]
        most = max(30, 2 * len(seeds))
        last = tolerance is not None
        goal = mixture.mean + (tolerance or 0) / (1 - mixture.factor)
        if self.shortlist is not None:
            lists, outside = self.shortlist.under(mixture.weights, mixture.mean)
            values = mixture.weights_of(lists)
            lists = lists[np.argsort(-values, kind="stable")[:most]]
            best = float(values.max(initial=mixture.top))
            upper = max(best, outside)
            if outside <= goal or (not self.caching and (not last or best > goal)):
                return Priced(lists, upper)
        for lists in self._heuristic_lists(mixture, seeds, most, last):
            promising = not last or mixture.weights_of(lists).max(initial=0) > goal
            if promising and not self._driver.stopped:
                return Priced(lists)
        floor, wanted = mixture.mean, most
        if self._table.size > _QUICK_SIZE and not self._driver.stopped:
            if not self.proving:
                return Priced(lists)
            floor = mixture.top * (1 + 1e-13)
        elif self.caching:  # Keep lighter lists too, since the next points of the curve will want them.
            floor, wanted = floor / 2, max(most, _CACHED_LISTS)
        search = self._table.heavy(mixture.weights, floor, wanted, self._driver)
        if self.caching:
            self.shortlist = _shortlist(mixture, search.lists, search.rest)
        return Priced(search.lists[:most], search.upper, searched=True)

    @property
    def costly(self) -> bool:
        """Whether an exact search takes much longer than a step on the mixture."""
        return self._table.size > _QUICK_SIZE or self._table.work > _COSTLY_WORK

    def _heuristic_lists(self, mixture: Mixture, seeds: Codes, most: int, last: bool) -> Iterator[Codes]:
        """Heavy lists from heuristics of rising cost. The exact search runs only if none of them finds a good one."""
        table, weights, mean, driver = self._table, mixture.weights, mixture.mean, self._driver
        if mixture.sparse and not driver.stopped:
            lists = np.empty((max(30, len(seeds) // 3), table.size), dtype=np.int32)
            count = sparse.varied_lists(table.arrays, weights, mixture.norms, mean, lists)
            if count > _FEW_LISTS:
                yield lists[:count]
        if table.size <= _QUICK_SIZE or driver.stopped:
            return
        near = table.near(seeds, weights, mean, most, _LONG_WALK if last else _SHORT_WALK, driver)
        yield np.concatenate([near, self._scouted])
        fresh = self._scouted_for is not mixture.problem
        if fresh and table.work > _LONG_SEARCH and table.is_dense(weights, mean):
            floor = mean - _SCOUTED_BELOW * (float(weights.sum()) - mean)  # For the rounds that follow.
            self._scouted, self._scouted_for = table.scout(weights, floor, _MOST_SCOUTED, driver), mixture.problem
            yield self._scouted

    def shortlists(self, anchors: list[Mixture]) -> Iterator[tuple[Shortlist, Shortlist]]:
        """For each two neighbours among evenly spaced mixtures, the lists near the top under either."""
        # Between anchors the weights differ from their interpolation by about an eighth of their second difference.
        curvatures = [
            float(np.abs(before.weights - 2 * middle.weights + after.weights).sum())
            for before, middle, after in zip(anchors, anchors[1:], anchors[2:], strict=False)
        ]
        searches = (
            (anchor, self._table.heavy(anchor.weights, anchor.mean - curvature / 3, _LONGEST_SHORTLIST, self._driver))
            for anchor, curvature in zip(anchors, [2 * curvatures[0], *curvatures, 2 * curvatures[-1]], strict=True)
        )
        for ends in pairwise(searches):
            if self._driver.stopped:
                return
            lists = np.concatenate([search.lists for _, search in ends])
            lists = lists[self._table.distinct(lists)]
            one, other = (_shortlist(anchor, lists, search.rest) for anchor, search in ends)
            yield one, other


def _shortlist(mixture: Mixture, lists: Codes, rest: float) -> Shortlist:
    return Shortlist(lists, mixture.weights_of(lists), mixture.weights, rest, mixture.weights < _NEGLIGIBLE)
