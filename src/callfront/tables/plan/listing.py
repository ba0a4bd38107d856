"""Plans that make no calls: V_n and its list (*Verification with Transfer*, Proposition 1)."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from itertools import islice

import numpy as np

from callfront.core.budget import Budget
from callfront.policies.building import list_nodes, listing
from callfront.policies.designed import LazyNodes
from callfront.policies.tree import Node, TreePolicy
from callfront.search.driver import Driver
from callfront.tables.cascades.draws import most_draws
from callfront.tables.coverage.best_list import Coverage, best_list_of, quick_list
from callfront.tables.goals import TOLERANCE, Caps, Solution, least_count, tightest, unreachable
from callfront.tables.results import Listed
from callfront.tables.task import Task

_LONGEST_BUILT = 2**15  # The nodes of a longer list are made on demand, since making them all takes seconds.
_SMALL_TABLE = 2**20  # Cells. After a stop, only a table this small is gone through again for each size of list.


class ListPlanner:
    def __init__(self, task: Task, driver: Driver) -> None:
        self.task, self.driver = task, driver
        self._best = cache(lambda size: best_list_of(task, size, driver))

    def solve(self, budget: Budget) -> Solution:
        task = self.task
        if budget.objective == "success":
            return self.highest_success(Caps(0, budget.verifications, budget.total))
        if budget.objective == "calls":
            caps = Caps(0, budget.verifications, None)
            found = self.coverage(caps)
            if budget.success is not None and self._success(found.upper) < budget.success - TOLERANCE:
                raise unreachable(budget.success, self._success(found.upper), "with these verifications and no sources")
            lower, upper = 0, 0
        else:
            # Whole weights add without rounding, so their highest success must be met exactly.
            exactly = budget.success is None and task.integral
            goal = (task.reachable if budget.success is None else budget.success) - (0 if exactly else TOLERANCE)

            def reaches(verifications: int) -> bool | None:
                if (
                    self.driver.should_stop()
                    and (len(task) if task.accept is None else task.accept.size) > _SMALL_TABLE
                ):
                    return None
                found = self.coverage(Caps(0, verifications, None))
                if self._success(found.weight) >= goal:
                    return True
                return False if self._success(found.upper) < goal else None

            lower, upper = least_count(reaches, len(task.responses) - 1)
            caps = Caps(0, upper, None)
            found = self.coverage(caps)
        proved = lower == upper and (budget.objective != "calls" or found.weight == found.upper)
        return replace(self.highest_success(caps), lower=lower, upper=upper, proved=proved)

    def highest_success(self, caps: Caps) -> Solution:
        found = self.coverage(caps)
        lower, upper = self._success(found.weight), self._success(found.upper)
        return Solution(_list_policy(self.task, found.best), lower, lower, upper, lower == upper, caps)

    def success_at(self, caps: Caps, deepest: int) -> float | None:
        """A cell of the grid, if it is proved."""
        found = None if self.driver.should_stop() else self.coverage(caps)
        return self._success(found.weight) if found and found.weight == found.upper else None

    def coverage(self, caps: Caps) -> Coverage:
        return self._best(1 + tightest(caps.verifications, caps.total, len(self.task.responses) - 1))

    def listed(self, responses: tuple[int, ...], weight: float) -> Listed:
        return Listed(success=self._success(weight), responses=tuple(map(self.task.responses.__getitem__, responses)))

    def _success(self, weight: float) -> float:
        return min(1.0, weight / self.task.total)


def unsearched(task: Task, budget: Budget) -> Solution:
    """A plan without calls that takes one pass over the table, for when no search could begin.

    Its bounds hold whatever the sources are. A count that is to be minimised is bounded by a list of every response.
    """
    least_list = budget.objective in ("verifications", "total")
    size = int(most_draws(task).sum())
    if not least_list:
        size = 1 + tightest(budget.verifications, budget.total, size - 1)
    if task.passes is None:
        found = quick_list(task, size)
        listed, success = found.best, min(1.0, found.weight / task.total)
    else:
        listed, success = _likeliest_draws(task, size)
    policy, caps = _list_policy(task, listed), Caps(0, size - 1, budget.total)
    if budget.objective == "success":
        return Solution(policy, success, success, max(success, task.reachable), False, caps)
    if not least_list:  # Each useful call sets some row apart, so no branch needs as many calls as there are rows.
        return Solution(policy, success, 0, len(task) - 1, False, caps)
    if budget.success is not None and success < budget.success - TOLERANCE:
        raise unreachable(budget.success, success, "within the trials of each response")
    return Solution(policy, success, 0, max(0, len(listed) - 1), False, caps)


def _likeliest_draws(task: Task, size: int) -> tuple[tuple[int, ...], float]:
    """`size` draws, using up the responses in the order of their pass rates, and the chance that one passes."""
    passes, trials, most = np.asarray(task.passes), np.asarray(task.trials), most_draws(task)
    ranked = np.argsort(-(task.prior @ (passes / trials)), kind="stable").tolist()
    draws = list(islice(((response, made) for response in ranked for made in range(most[response])), size))
    failing = np.array(task.prior)
    for response, made in draws:  # Draws are without replacement, and the `made` before this one all failed.
        failing *= (1 - passes[:, response] / np.maximum(1, trials[:, response] - made)).clip(min=0)
    return tuple(response for response, _ in draws), min(1.0, float((task.prior - failing).sum()))


def _list_policy(task: Task, listed: Sequence[int]) -> TreePolicy:
    names = [task.responses[response] for response in listed or (0,)]  # If none can succeed, any will do.
    if len(names) <= _LONGEST_BUILT:
        return listing(names)

    def node(index: int) -> Node:
        """As in `listing`, each response but the last has a node that verifies it and then one that outputs it."""
        place = index // 2
        return list_nodes(names[place : place + 2], 2 * place)[index % 2]

    return TreePolicy(LazyNodes(2 * len(names) - 1, node), {})
