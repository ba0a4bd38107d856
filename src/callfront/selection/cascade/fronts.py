"""What every candidate gives, and the candidates that read no features."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from functools import reduce
from operator import or_
from typing import Any, Protocol, TypeVar

import numpy as np

from callfront.policies.building import listing, tossed
from callfront.policies.cascade import Branch, CascadePolicy
from callfront.policies.policy import Policy
from callfront.search.driver import Driver
from callfront.selection.cascade.attempts import Attempts
from callfront.selection.cascade.greedy import Greedy
from callfront.tables.columns import Floats, Indices
from callfront.tables.costs import Costs
from callfront.tables.stopping import SetupStopped
from callfront.tables.task import Task

Mix = list[tuple[int, float]]  # One or two of a front's policies, each with its chance.
Found = TypeVar("Found")
_RATES = 32


@dataclass(frozen=True)
class Setting:
    """What all fits to one log share."""

    task: Task
    attempts: Attempts
    costs: Costs
    longest: int | None  # The most attempts on one problem.
    seed: int
    driver: Driver
    _greedy: dict[bytes, Indices] = field(default_factory=dict, repr=False)

    def greedy_lists(self, rows: Indices) -> Indices:
        """The greedy lists for these rows at all rates. They are kept, since the forest starts from them."""
        if (key := rows.tobytes()) not in self._greedy:
            weights = np.tile(self.weights(rows), (_RATES, 1))
            greedy = Greedy(self.attempts, rows, self.longest, self.poll)
            self._greedy[key] = greedy.lists(weights, self.rates())
        return self._greedy[key]

    def poll(self) -> None:
        if self.driver.should_stop():
            raise SetupStopped(self.driver.stopped)

    def weights(self, rows: Indices) -> Floats:
        """The rows' weights, scaled to add up to their effective number."""
        shares = self.task.weights[rows] / self.task.weights[rows].sum()
        return np.asarray(shares / (shares @ shares))

    def rates(self, count: int = _RATES) -> Floats:
        """From one at which only the cheapest attempt pays, to one at which the costliest pays on few problems."""
        prices = np.append(self.attempts.cost @ self.task.prior, self.attempts.check)
        paid = prices[prices > 0] if prices.any() else np.ones(1)
        return np.append(paid.min() * 1e-6, np.geomspace(paid.min(), paid.max() * 1000, count - 1))


class Front(Protocol):
    """Policies by rising `success` and `cost`, both as the candidate expects them from its own rows."""

    success: Floats
    cost: Floats

    def outcomes(self, rows: Indices) -> tuple[Floats, Floats]:
        """Policies × rows: the chance of a right answer, and the expected cost."""

    def policy(self, mix: Mix) -> Policy: ...


@dataclass(frozen=True)
class Candidate:
    name: str
    fit: Callable[[Indices], Front]  # From the rows to learn on.
    quick: bool = False  # Whether it is one model or the greedy order.


class ListFront:
    """The lists on the upper hull of success against cost."""

    def __init__(self, setting: Setting, lists: Indices, rows: Indices) -> None:
        self._attempts, weights = setting.attempts, setting.task.weights[rows]
        success, cost = (part @ weights / weights.sum() for part in self._attempts.outcomes(lists, rows))
        kept = corners(success, cost)
        self.lists, self.success, self.cost = lists[kept], success[kept], cost[kept]

    def outcomes(self, rows: Indices) -> tuple[Floats, Floats]:
        return self._attempts.outcomes(self.lists, rows)

    def policy(self, mix: Mix) -> Policy:
        lists = [self._attempts.named(self.lists[place]) for place, _ in mix]
        if not self._attempts.exact:
            return CascadePolicy(tuple(Branch(chance, (own,)) for own, (_, chance) in zip(lists, mix, strict=True)))
        first, *others = (listing([attempt.model for attempt in own]) for own in lists)
        return tossed(first, others[0], mix[1][1]) if others else first


def single_front(setting: Setting, rows: Indices) -> ListFront:
    return ListFront(setting, setting.attempts.usual[:, None], rows)


def greedy_front(setting: Setting, rows: Indices) -> ListFront:
    return ListFront(setting, setting.greedy_lists(rows), rows)


def feature_cost(costs: Costs, names: Collection[Any]) -> float:
    """The cost of reading each of these features once."""
    return sum(map(costs.each, names)) + costs.amount(reduce(or_, map(costs.fees_of, names), 0))


def explored(
    setting: Setting, best: Callable[[float], tuple[float, float, Found]], most: int
) -> tuple[Floats, Floats, list[Found]]:
    """The successes, costs and policies of at most `most` corners. `best` gives those three for a rate.

    Each new rate is the slope of the edge that may hide the most.
    """
    points = [best(rate) for rate in setting.rates()[[0, -1]]]
    edges = [(points[0], points[1])]
    while edges and len(points) < most:
        setting.poll()
        edges.sort(key=lambda edge: (edge[1][0] - edge[0][0]) ** 2 * (edge[1][1] - edge[0][1]))
        low, high = edges.pop()
        if high[0] > low[0] and high[1] > low[1]:
            middle = best((high[1] - low[1]) / (high[0] - low[0]))
            if low[0] + 1e-12 < middle[0] < high[0] - 1e-12:
                points.append(middle)
                edges += [(low, middle), (middle, high)]
    setting.poll()
    success, cost = np.array([point[:2] for point in points]).T
    kept = corners(success, cost)
    return success[kept], cost[kept], [points[place][2] for place in kept]


def corners(success: Floats, cost: Floats) -> Indices:
    """The points that no mix of others beats, by rising cost.

    >>> corners(np.array([0.5, 0.55, 0.9, 0.8]), np.array([1.0, 2.0, 3.0, 4.0])).tolist()
    [0, 2]
    """
    kept: list[int] = []
    for new in np.lexsort((-success, cost)).tolist():
        if kept and success[new] <= success[kept[-1]] + 1e-12:
            continue
        while len(kept) > 1:
            low, middle = kept[-2:]
            gained, paid = success[middle] - success[low], cost[middle] - cost[low]
            if gained * (cost[new] - cost[low]) >= (success[new] - success[low]) * paid * (1 - 1e-12):
                break
            kept.pop()
        kept.append(new)
    return np.array(kept)
