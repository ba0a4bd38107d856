"""A user's budget: what a plan must optimise, and its caps on calls and verifications."""

from dataclasses import dataclass
from fractions import Fraction
from typing import Literal

from callfront.core.results import Record

Objective = Literal["success", "calls", "verifications", "total"]


@dataclass(frozen=True, kw_only=True)
class Budget(Record):
    """Maximise success under the caps, or minimise a count while reaching `success`.

    A cap of None means no limit. Where a count is minimised, a `success` of None is the highest reachable.
    """

    objective: Objective
    calls: int | None = None
    verifications: int | None = None
    total: int | None = None
    success: Fraction | None = None
