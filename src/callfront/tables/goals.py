"""What the planners of a task share: their options, caps and solutions, and the search for a least count."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import NamedTuple

from callfront.core.budget import Budget
from callfront.core.errors import InputError
from callfront.policies.tree import TreePolicy
from callfront.tables.task import Task

TOLERANCE = Fraction(1, 10**12)  # Successes this close count as equal.
SIZE_LIMIT, MEMORY_LIMIT = "size limit", "memory limit"  # Values of a result's `stopped`.
DEFAULT_MEMORY = 2 * 10**9  # Bytes.


@dataclass(frozen=True, kw_only=True)
class Options:
    """The validated keyword arguments of `plan` for a task, apart from the budget. `memory` is in bytes."""

    thresholds: int | None = None
    memory: int = DEFAULT_MEMORY
    grid: bool = False
    folds: int | str | None = None
    least_leaf: int | None = None
    leaf_penalty: float = 0.0
    thorough: bool = False
    certificate: bool = False

    def is_cascade(self, task: Task) -> bool:
        """Whether the task needs the cascade search: it has pass counts, or its leaves have a least size."""
        return task.passes is not None or ((self.least_leaf or 1) > 1 and bool(task.sources))


class Caps(NamedTuple):
    """The most calls, verifications and steps of both kinds on any branch of a plan. None does not bind."""

    calls: int
    verifications: int | None
    total: int | None


@dataclass(frozen=True)
class Solution:
    """A planner's answer to a budget. `proved` says that `lower` and `upper` meet."""

    policy: TreePolicy
    success: float
    lower: float  # Bounds on the budget's objective.
    upper: float
    proved: bool
    caps: Caps  # Those given, with the count that was minimised filled in.


def for_every_threshold(solution: Solution, task: Task, budget: Budget) -> Solution:
    """A solution among some of the thresholds, with only the bounds that hold for all of them."""
    if budget.objective == "success":
        if solution.caps.calls == 0 or solution.success >= task.reachable - TOLERANCE:
            return solution
        return replace(solution, upper=task.reachable, proved=False)
    # That a plan needs a first call, or a first step, does not depend on the thresholds.
    lower = 0 if budget.objective == "verifications" else min(solution.lower, 1)
    if budget.objective == "calls" and budget.success is None and solution.success < task.reachable - TOLERANCE:
        return replace(solution, lower=lower, upper=max(lower, len(task) - 1), proved=False)
    return replace(solution, lower=lower, proved=solution.proved and lower == solution.upper)


def tightest(*caps: int | None) -> int:
    """The least of the caps that are given, of which there is one at least."""
    return min(cap for cap in caps if cap is not None)


def least_count(reaches: Callable[[int], bool | None], enough: int) -> tuple[int, int]:
    """Bounds on the least count that `reaches`, given that `enough` does. They meet unless it answers None.

    The count grows by half at a time before it is bisected, since a search with a small count is the cheaper one.
    """
    low, high = 0, enough
    while low < high:
        count = min(low + low // 2, (low + high) // 2)
        reached = reaches(count)
        if reached is None:
            break
        low, high = (low, count) if reached else (count + 1, high)
    return low, high


def unreachable(wanted: Fraction | float, highest: float, why: str, *notes: str) -> InputError:
    fault = f"success is {float(wanted):.15g} but at most {highest:.15g} is reachable {why}; ask for less, or for max"
    return InputError(". Note: ".join([fault, *notes]))
