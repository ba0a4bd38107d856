"""The best mixture of a given set of lists, by Newton steps. Information is in nats here.

A mixture μ covers world θ with chance a_θ. Its best channel is W(L | θ) = μ_L · (1 if L covers θ, else ε) / Z_θ
with Z = ε + (1 − ε) a, and ε set by the success. That costs −Σ q ln Z + (1 − s) ln ε, which is convex in μ.
"""

import copy
import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from callfront.core.driver import Driver
from callfront.tables.columns import Codes, Floats
from callfront.tables.frontier import kernels

# The search never lets ε fall below this, so no world's weight is infinite, even at zero error.
LEAST_FACTOR = 1e-12
_BLOCK_CELLS = 2**21
_RIDGE = 1e-11  # Lists are often linearly dependent.
_NOISE = 1e-14


@dataclass(frozen=True, eq=False)
class Problem:
    columns: Any  # Each response's worlds as a bitset.
    prior: Floats  # Padded as the kernels need.
    miss: float  # 1 − s.


class Mixture:
    def __init__(
        self, problem: Problem, lists: Codes, shares: Floats, guess: float, least: float = LEAST_FACTOR
    ) -> None:
        self.problem, self.lists, self.shares = problem, lists, shares / shares.sum()
        self.covered = kernels.coverage(problem.columns, lists, self.shares)
        self.factor: float = kernels.miss_factor(problem.prior, self.covered, problem.miss, guess, least)
        self.norms = self.factor + (1 - self.factor) * self.covered
        self.log_norm = float(problem.prior @ np.log(self.norms))
        self.cost = problem.miss * math.log(self.factor) - self.log_norm

    @cached_property
    def weights(self) -> Floats:
        """q / Z: the reference prior before scaling. The cost falls along any list above `mean`."""
        return self.problem.prior / self.norms

    @cached_property
    def mean(self) -> float:
        return float(self.weights @ self.covered)

    @cached_property
    def values(self) -> Floats:
        return self.weights_of(self.lists)

    def relisted(self, lists: Codes, shares: Floats, values: Floats) -> "Mixture":
        """The same mixture among other idle lists."""
        same = copy.copy(self)
        same.lists, same.shares, same.values = lists, shares, values
        return same

    def weights_of(self, lists: Codes) -> Floats:
        return kernels.list_weights(self.problem.columns, lists, self.weights)

    def excess(self, value: float) -> float:
        """The most by which the cost can be above the least, if no list weighs more than `value`."""
        return (1 - self.factor) * (value - self.mean)


class Model:
    """The cost's quadratic model around a mixture. It also serves the next, shorter steps."""

    @classmethod
    def around(cls, mixture: Mixture, start: Floats, driver: Driver) -> "Model | None":
        """None if the driver stops first. `start` is a guess at the least point, with few lists in use."""
        hessian = _hessian(mixture, driver)
        return None if hessian is None else cls(hessian, start)

    def __init__(self, hessian: Floats, start: Floats) -> None:
        size = len(start)
        self.hessian = hessian
        self.point = start / start.sum()
        free = np.flatnonzero(start)
        self.count = len(free)
        self.free = np.empty(size, dtype=np.int64)
        self.free[: self.count] = free
        self.upper = np.empty((size, size))
        lower = np.linalg.cholesky(self.hessian.take(free, 0).take(free, 1))
        self.upper[: self.count, : self.count] = lower.T

    def step(self, mixture: Mixture, driver: Driver) -> Mixture | None:
        """A better mixture of the same lists, or None if rounding hides any."""
        slopes = (1 - mixture.factor) * (mixture.values - mixture.mean)
        linear = slopes + self.hessian @ mixture.shares
        changes = max(8, 2**26 // len(linear) ** 2)
        for _ in range(1 + 20 * len(linear) // changes):
            self.count, ended = kernels.least_on_orthant(
                self.hessian, linear, self.point, self.upper, self.free, self.count, changes
            )
            if ended or driver.should_stop():
                break
        if not self.count:
            return None
        target = self.point / self.point.sum()
        descent = max(0.0, float(slopes @ target))
        # A model of the logarithm does not see its pole. A world that loses its cover regains it only slowly.
        safe = np.minimum(0.09 * mixture.norms, 10 * mixture.problem.prior)
        length = 1.0
        while length > 1e-9:
            shares = (1 - length) * mixture.shares + length * target
            trial = Mixture(mixture.problem, mixture.lists, shares, mixture.factor)
            if trial.cost <= mixture.cost - 0.1 * length * descent + _NOISE and (trial.norms >= safe).all():
                return trial
            length = 0.9 if length == 1 else length / 2
        return None


def _hessian(mixture: Mixture, driver: Driver) -> Floats | None:
    problem, lists, covered, factor = mixture.problem, mixture.lists, mixture.covered, mixture.factor
    size, words = len(lists), problem.columns.shape[1]
    scales = (1 - factor) * np.sqrt(problem.prior) / mixture.norms
    hessian = np.zeros((size, size))
    stride = max(1, _BLOCK_CELLS // (64 * size))
    for first in range(0, words, stride):
        if first and driver.should_stop():
            return None
        block = np.empty((size, 64 * min(stride, words - first)))
        kernels.centred_block(problem.columns, lists, covered, scales, first, block)
        hessian += block @ block.T
    # Two terms of rank one: ε follows μ so as to keep the success, and a penalty holds Σμ at 1.
    extra = np.zeros((size, 2))
    hit = covered / mixture.norms
    spread = float(problem.prior @ (hit * (1 - hit)))
    if factor > LEAST_FACTOR and spread > 0:
        pull = factor * mixture.weights / mixture.norms
        extra[:, 0] = (kernels.list_weights(problem.columns, lists, pull) - pull @ covered) / math.sqrt(spread)
    extra[:, 1] = math.sqrt(max(1e-30, float(hessian.diagonal() @ mixture.shares)))
    hessian += extra @ extra.T
    hessian.flat[:: size + 1] *= 1 + _RIDGE
    return hessian
