"""What `price` returns."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from callfront.core.errors import InputError, quoted
from callfront.core.numbers import rational
from callfront.core.results import Record
from callfront.policies.policy import Policy, PolicyResult
from callfront.tables.costs import Costs
from callfront.tables.results import Thresholds


@dataclass(frozen=True, kw_only=True)
class Marked(Record):
    """A fixed list: each response but the last is verified."""

    responses: tuple[Any, ...]
    success: float
    expected_cost: float


@dataclass(frozen=True, kw_only=True)
class HeldOutPrice(Record):
    """Cross-validated figures: each fold is scored by a policy made from the other folds. Intervals are of 95%."""

    folds: int
    success: float
    success_interval: tuple[float, float]
    expected_cost: float
    cost_interval: tuple[float, float]


@dataclass(frozen=True, kw_only=True)
class Simpler(Record):
    """A simpler policy that on held-out rows is, within the error, no less successful and no costlier."""

    name: str
    success: float
    expected_cost: float


@dataclass(frozen=True, kw_only=True)
class PricePoint(Record):
    """A corner of the curve. Its policy is made on request and stays out of the JSON."""

    success: float
    expected_calls: float
    expected_verifications: float
    expected_cost: float  # The expected calls, unless costs were given.
    lower: float  # No policy with this success has a lower expected cost.
    upper: float
    bits: float | None  # R_n at this success; None for a cascade, or if a stop left it unproved.
    information_bound: float | None  # Theorem 4(i): no policy with this success makes fewer expected calls.
    held_out: HeldOutPrice | None = None
    _build: Callable[[], Policy] = field(repr=False, compare=False)

    @cached_property
    def policy(self) -> Policy:
        return self._build()


@dataclass(frozen=True, kw_only=True)
class Price(PolicyResult):
    """The fields of `PricePoint` for the success asked for, or for the curve's last corner."""

    policy: Policy  # A tree, or for a bank a linear or staged policy.
    success: float
    expected_calls: float
    expected_verifications: float
    expected_cost: float
    lower: float
    upper: float
    bits: float | None
    information_bound: float | None
    held_out: HeldOutPrice | None
    replies: int  # The most replies that a source has.
    verifications: int  # The caps that were given.
    calls: int | None
    budget: float | None
    least_leaf: int | None
    order: str
    designed: bool
    costs: Costs = field(repr=False)
    reachable: float | None  # The highest success under the caps; None if a stop left it unproved.
    thresholds: tuple[Thresholds, ...] = field(default=(), repr=False)
    curve: tuple[PricePoint, ...] | None = field(default=None, repr=False)
    singles: tuple[Marked, ...] = field(default=(), repr=False)  # This and the next need costs of responses.
    cheapest_first: Marked | None = field(default=None, repr=False)
    simpler: Simpler | None = None
    notes: tuple[str, ...] = field(default=(), repr=False)

    def at(self, success: float | str) -> float:
        """The curve's expected cost at any success: between two corners, that of a coin toss."""
        wanted = float(rational("success", success))
        if self.curve is None:
            raise InputError("this price is for one success; leave success out of price to get a curve")
        if not 0 <= wanted <= self.success + 1e-12:
            raise InputError(f"success is {quoted(success)}; give one from 0 to the curve's end, {self.success:.15g}")
        successes, costs = np.array([(point.success, point.expected_cost) for point in self.curve]).T
        return float(np.interp(wanted, successes, costs))
