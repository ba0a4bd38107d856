"""The result of `cascade`."""

from dataclasses import dataclass, field
from typing import Any, Literal

from callfront.core.results import Record
from callfront.policies.policy import Policy, PolicyRecord


@dataclass(frozen=True, kw_only=True)
class Baseline(Record):
    """A fixed list of models, with its figures on the log."""

    models: tuple[Any, ...]
    success: float
    expected_cost: float


@dataclass(frozen=True, kw_only=True)
class Trial(Record):
    """One candidate's held-out figures, as near to the goal as it gets."""

    method: str
    success: float
    expected_cost: float


@dataclass(frozen=True, kw_only=True)
class Expected(Record):
    """What to expect on new problems, from held-out folds. Intervals are of 95%."""

    success: float
    success_interval: tuple[float, float]
    expected_cost: float
    cost_interval: tuple[float, float]
    method: str  # The candidate that was chosen.


@dataclass(frozen=True, kw_only=True)
class Cascade(PolicyRecord, Expected):
    """A policy for new problems. Its figures include the choice among the `candidates`, which each fold made anew."""

    policy: Policy = field(repr=False)
    features: tuple[Any, ...]  # Those that the policy may ask for.
    goal: float | None
    budget: float | None
    confidence: float | None
    guarantee: Literal["on average", "approximate"]  # With a confidence, the bound is from folds and is no proof.
    highest: float  # The highest goal that the log supports.
    problems: int
    folds: int
    best_single: Baseline  # Its figures are held out too: each fold picks its own best model.
    cheapest_first: Baseline  # Cut by a coin to the same success, or under a budget the same cost, if it gets there.
    singles: tuple[Baseline, ...] = field(repr=False)
    cheapest_first_curve: tuple[Baseline, ...] = field(repr=False)  # For each length.
    candidates: tuple[Trial, ...] = field(repr=False)
    curve: tuple[Expected, ...] = field(repr=False)  # Empty if there is a goal or a budget.
    stopped: str | None = None  # What kept some candidates from being tried.
    notes: tuple[str, ...] = ()
