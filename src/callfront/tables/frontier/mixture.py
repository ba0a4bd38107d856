"""The best mixture of a given set of lists, by Newton steps. Information is in nats here.

A mixture μ covers world θ with chance a_θ. Its best channel is W(L | θ) = μ_L · (1 if L covers θ, else ε) / Z_θ
with Z = ε + (1 − ε) a, and ε set by the success. That costs −Σ q ln Z + (1 − s) ln ε, which is convex in μ.
"""

import copy
import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from callfront.search.driver import Driver
from callfront.tables.columns import Codes, Floats
from callfront.tables.frontier import kernels, sparse

# The search never lets ε fall below this, so no world's weight is infinite, even at zero error.
LEAST_FACTOR = 1e-12
_BLOCK_CELLS, _SPARSE_BLOCK = 2**21, 2**27  # The work on a Hessian between two checks of the driver.
_CHOLESKY_ROWS = 1024  # A larger matrix is factorised this many rows at a time, for the same reason.
_LARGE_FACTOR = 100  # From this order on, LAPACK factorises faster than the kernel.
_SPARSE_LISTS, _SPARSE_COVER = 20, 0.12  # A sparse mixture's fewest lists, and the most mean coverage.
_NOISE = 1e-14  # A rise in the cost up to this is taken for rounding error.


@dataclass(frozen=True, eq=False)
class Problem:
    columns: Any  # Each response's worlds as a bitset.
    prior: Floats  # Padded as the kernels need.
    miss: float  # 1 − s.


class Mixture:
    covered: Floats  # a
    factor: float  # ε
    norms: Floats  # Z
    weights: Floats  # q / Z: the reference prior before scaling.
    values: Floats  # What each list weighs under it.
    mean: float  # Their mean under μ. Moving share to a heavier list lowers the cost.
    top: float  # The largest of them.

    def __init__(
        self, problem: Problem, lists: Codes, shares: Floats, guess: float, least: float = LEAST_FACTOR
    ) -> None:
        self.problem, self.lists, self.shares = problem, lists, shares.copy()
        self.covered, self.factor, self.norms, self.weights, self.mean, self.values, self.top = (
            kernels.evaluate_mixture(problem.columns, lists, problem.prior, self.shares, problem.miss, guess, least)
        )
        self.log_norm = float(problem.prior.dot(np.log(self.norms)))
        self.cost = problem.miss * math.log(self.factor) - self.log_norm

    @property
    def sparse(self) -> bool:
        """Whether there are many lists, and each covers few worlds."""
        return len(self.lists) >= _SPARSE_LISTS and self.covered.sum() < _SPARSE_COVER * len(self.covered)

    def relisted(self, lists: Codes, shares: Floats, values: Floats) -> "Mixture":
        """The same mixture, with a different set of lists at share 0."""
        same = copy.copy(self)
        same.lists, same.shares, same.values, same.top = lists, shares, values, float(values.max())
        return same

    def weights_of(self, lists: Codes) -> Floats:
        return kernels.list_weights(self.problem.columns, lists, self.weights)

    def excess(self, value: float) -> float:
        """The most by which the cost can be above the least, if no list weighs more than `value`."""
        return (1 - self.factor) * (value - self.mean)


class QuadraticModel:
    """The cost's quadratic model around a mixture. It is reused while the steps converge quickly."""

    @classmethod
    def around(cls, mixture: Mixture, start: Floats, driver: Driver) -> "QuadraticModel | None":
        """None if the driver stops first. `start` is a guess at the minimiser, with few lists in use."""
        hessian = _sparse_hessian(mixture, driver) if mixture.sparse else _hessian(mixture, driver)
        if hessian is None:
            return None
        moving = mixture.factor if mixture.factor > LEAST_FACTOR else 0.0
        columns, lists, shares = mixture.problem.columns, mixture.lists, mixture.shares
        kernels.finish_hessian(columns, lists, shares, mixture.weights, mixture.covered, mixture.norms, moving, hessian)
        model = cls(hessian, start)
        return model if model._factorise(driver) else None

    def __init__(self, hessian: Floats, start: Floats) -> None:
        size = len(start)
        self.hessian = hessian
        self.point = start / start.sum()
        free = start.nonzero()[0]
        self.count = len(free)
        self.free = np.empty(size, dtype=np.int64)
        self.free[: self.count] = free
        self.upper = np.empty((size, size))

    def _factorise(self, driver: Driver) -> bool:
        """Put the Cholesky factor for the free lists into `upper`. False if the driver stops first."""
        if self.count < _LARGE_FACTOR:
            kernels.factorise(self.hessian, self.upper, self.free, self.count)
            return True
        free, upper = self.free[: self.count], self.upper[: self.count, : self.count]
        for start in range(0, self.count, _CHOLESKY_ROWS):
            end = min(self.count, start + _CHOLESKY_ROWS)
            rows = self.hessian.take(free[start:end], 0).take(free[start:], 1)
            if start:
                rows -= upper[:start, start:end].T @ upper[:start, start:]
            upper[start:end, start:end] = np.linalg.cholesky(rows[:, : end - start]).T
            if end < self.count:
                if driver.should_stop():
                    return False
                upper[start:end, end:] = np.linalg.solve(upper[start:end, start:end].T, rows[:, end - start :])
        return True

    def step(self, mixture: Mixture, driver: Driver) -> Mixture | None:
        """A better mixture of the same lists, or None if rounding hides any."""
        slopes = (1 - mixture.factor) * (mixture.values - mixture.mean)
        linear = slopes + self.hessian.dot(mixture.shares)
        changes = max(8, 2**26 // len(linear) ** 2)
        for _ in range(1 + 20 * len(linear) // changes):
            self.count, ended = kernels.nonnegative_minimum(
                self.hessian, linear, self.point, self.upper, self.free, self.count, changes
            )
            if ended or driver.should_stop():
                break
        if not self.count:
            return None
        target = self.point / self.point.sum()
        descent = max(0.0, float(slopes.dot(target)))
        # The quadratic model misses that −ln Z is infinite at 0, and Newton steps recover slowly from a tiny Z. So the
        # backtracking line search also refuses a step that shrinks any Z too far.
        safe = np.minimum(0.09 * mixture.norms, 10 * mixture.problem.prior)
        length = 1.0
        while length > 1e-9:
            shares = target if length == 1 else (1 - length) * mixture.shares + length * target
            trial = Mixture(mixture.problem, mixture.lists, shares, mixture.factor)
            if trial.cost <= mixture.cost - 0.1 * length * descent + _NOISE and (trial.norms >= safe).all():
                return trial
            length = 0.9 if length == 1 else length / 2
        return None


def _hessian(mixture: Mixture, driver: Driver) -> Floats | None:
    """Σ_θ q (1 − ε)² / Z² · (c_θL − a_θ) (c_θL' − a_θ), where c is 1 if the list covers the world."""
    problem, lists = mixture.problem, mixture.lists
    size, words = len(lists), problem.columns.shape[1]
    scales = (1 - mixture.factor) * np.sqrt(problem.prior) / mixture.norms
    hessian = np.zeros((size, size))
    stride = max(1, _BLOCK_CELLS // (64 * size))
    for first in range(0, words, stride):
        if first and driver.should_stop():
            return None
        block = np.empty((size, 64 * min(stride, words - first)))
        kernels.centred_block(problem.columns, lists, mixture.covered, scales, first, block)
        hessian += block.dot(block.T)
    return hessian


def _sparse_hessian(mixture: Mixture, driver: Driver) -> Floats | None:
    """As `_hessian`, multiplied out, so that only the worlds that two lists share take time."""
    columns, lists, covered = mixture.problem.columns, mixture.lists, mixture.covered
    squares = (1 - mixture.factor) ** 2 * mixture.weights / mixture.norms
    centre = float(squares @ covered**2)
    half, words = np.zeros((len(lists), len(lists))), columns.shape[1]
    stride = max(1, _SPARSE_BLOCK // len(lists) ** 2)
    for first in range(0, words, stride):
        if first and driver.should_stop():
            return None
        sparse.add_shared_weights(columns, lists, squares, first, min(words, first + stride), half)
    half -= kernels.list_weights(columns, lists, squares * covered) - centre / 2
    half.flat[:: len(lists) + 1] += 1e-12 * centre  # More than the subtraction can lose to rounding.
    return half + half.T
