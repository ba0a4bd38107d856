"""What `plan` returns for a task."""

from dataclasses import dataclass, field
from typing import Any

from callfront.core.budget import Budget
from callfront.core.results import Record, Status
from callfront.policies.policy import PolicyResult
from callfront.policies.tree import TreePolicy


@dataclass(frozen=True, kw_only=True)
class Listed(Record):
    """A plan without calls."""

    success: float
    responses: tuple[Any, ...] = field(repr=False)  # In the order to verify them.


@dataclass(frozen=True, kw_only=True)
class Greedy(Record):
    """The tree that always makes the call of highest immediate value."""

    success: float


@dataclass(frozen=True, kw_only=True)
class FixedSubset(Record):
    """The best calls to make whatever they reply. If `bounded`, a better subset may exist."""

    success: float
    status: Status
    sources: tuple[Any, ...]
    thresholds: tuple[float | None, ...]  # For each of `sources` that is numeric.


@dataclass(frozen=True, kw_only=True)
class SourceValue(Record):
    """One call to a source, alone. A numeric source is tested at its most valuable threshold."""

    source: Any
    kind: str
    information: float  # Bits about the world.
    value: float | None  # The success after it (equation 31); None if the time ran out.
    threshold: float | None


@dataclass(frozen=True, kw_only=True)
class Thresholds(Record):
    """Which thresholds of a numeric source a result is about."""

    source: Any
    # Those chosen before a search, or else those that the plan tests.
    candidates: tuple[float, ...] = field(repr=False)
    possible: int  # How many would split the rows in every way that a threshold can.
    narrowed: bool  # Whether the status and the bounds are about the candidates alone, and not every threshold.


@dataclass(frozen=True, kw_only=True)
class HeldOut(Record):
    """The cross-validated success of the best plan under one pair of caps."""

    calls: int
    verifications: int
    success: float  # On the rows that the plan was made from.
    held_out: float  # On each fold, by a plan made from the others.
    interval: tuple[float, float]  # A 95% confidence interval for `held_out`.
    as_good: bool  # Whether on held-out rows it is within the error of the plan under the highest caps, or better.


@dataclass(frozen=True, kw_only=True)
class TaskPlan(PolicyResult):
    """A plan, with simpler ones under the same caps. A comparison that the time limit cut off is None."""

    policy: TreePolicy
    success: float  # On the table's own rows.
    calls: int  # The most on any branch, like the next two.
    verifications: int
    total: int
    budget: Budget
    lower: float  # Bounds on the budget's objective: a success or a count.
    upper: float
    reachable: float  # The mass of the rows that some response solves.
    unsolved: int  # The number of the other rows.
    expected_cost: float | None = None  # Of the responses, where they have costs. A plan does not minimise it.
    least_leaf: int | None = None
    leaf_penalty: float = 0.0  # If not 0, `lower` and `upper` bound the success less this for each leaf but one.
    no_sources: Listed | None = None
    greedy_list: Listed | None = None  # Only beside a plan that may make no calls.
    greedy: Greedy | None = None
    fixed: FixedSubset | None = None
    source_values: tuple[SourceValue, ...] = field(default=(), repr=False)
    thresholds: tuple[Thresholds, ...] = field(default=(), repr=False)
    grid: tuple[tuple[float | None, ...], ...] | None = field(default=None, repr=False)  # [calls][verifications]
    held_out: tuple[HeldOut, ...] | None = field(default=None, repr=False)
    notes: tuple[str, ...] = field(default=(), repr=False)
