"""Plans that make no calls: V_n and its list (*Verification with Transfer*, Proposition 1)."""

from dataclasses import replace
from functools import cache

from callfront.core.budget import Budget
from callfront.search.driver import Driver
from callfront.tables.coverage.best_list import Coverage, best_list_of
from callfront.tables.goals import TOLERANCE, Caps, Solution, least_count, tightest, unreachable
from callfront.tables.results import Listed
from callfront.tables.task import Task
from callfront.tables.trees.tree import Tree, as_policy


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
            exactly = budget.success is None and task.integral
            goal = (task.reachable if budget.success is None else budget.success) - (0 if exactly else TOLERANCE)

            def reaches(verifications: int) -> bool | None:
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
        policy = as_policy(Tree(0, found.best), self.task.responses.__getitem__)
        lower, upper = self._success(found.weight), self._success(found.upper)
        return Solution(policy, lower, lower, upper, lower == upper, caps)

    def success_at(self, caps: Caps, deepest: int) -> float | None:
        found = None if self.driver.should_stop() else self.coverage(caps)
        return self._success(found.weight) if found and found.weight == found.upper else None

    def coverage(self, caps: Caps) -> Coverage:
        return self._best(1 + tightest(caps.verifications, caps.total, len(self.task.responses) - 1))

    def listed(self, responses: tuple[int, ...], weight: float) -> Listed:
        return Listed(success=self._success(weight), responses=tuple(map(self.task.responses.__getitem__, responses)))

    def _success(self, weight: float) -> float:
        return min(1.0, weight / self.task.total)
