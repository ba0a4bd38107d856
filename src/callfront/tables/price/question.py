"""What `price` is asked."""

from dataclasses import dataclass, field
from typing import Any

from callfront.tables.costs import Costs
from callfront.tables.task import Task

_FREE_TO_CHANGE = ("memory", "timed", "certificate", "notes")


@dataclass(frozen=True, kw_only=True)
class Question:
    verifications: int
    calls: int | None  # A cap, which noise makes necessary.
    success: float | None  # None is the highest reachable.
    curve: bool
    order: str
    designed: bool
    costs: Costs
    thresholds: int | None
    memory: int  # Bytes.
    timed: bool  # A time limit lifts the limit on counted work.
    certificate: bool
    budget: float | None = None  # In place of a success.
    response_costs: dict[str, float] = field(default_factory=dict)  # Those that replace the task's own.
    least_leaf: int | None = None
    folds: int | str | None = None
    notes: tuple[str, ...] = ()  # On what was left to a default.

    @property
    def interleaved(self) -> bool:
        return self.order == "interleaved"

    def options(self) -> dict[str, Any]:
        """What a checkpoint is for."""
        return {name: value for name, value in vars(self).items() if name not in _FREE_TO_CHANGE}

    def is_cascade(self, task: Task) -> bool:
        """Whether it takes the search over draws, which the others cannot stand in for."""
        return task.passes is not None or task.cost is not None or (self.least_leaf or 1) > 1
