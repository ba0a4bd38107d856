"""The master problem of column generation: the mixture of count laws that is nearest to the teacher's.

A *test* is a function g from mismatch counts to [0, 1]. For every test, min over laws of Q·g - P·g is a lower bound
on any mixture's distance. The linear program's primal proposes a mixture and its dual a test, both in floats. The
callers then prove the two bounds in exact numbers.
"""

from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from functools import partial
from typing import Any, Generic, TypeVar

import highspy
import numpy as np

from callfront.schedules.stopping import Stopped
from callfront.search.driver import Driver

Array = Any
Label = TypeVar("Label")

TEST_BITS = 48
WEIGHT_BITS = 56
TOLERANCE = Fraction(1, 10**9)  # The widest interval that is called optimal.
STALLED = "the linear program's precision"

# HiGHS runs a few pivots at a time and resumes from its basis, so that the driver can stop it in between.
_PIVOTS_PER_RUN, _MOST_RUNS = 250, 400
_GAP = 1e-11  # The search ends once its float bounds are this close.
_GAP_AT_ZERO = 2e-10  # A looser goal while the lower bound is 0, since convergence to 0 is slow.
_COLUMNS_BEFORE_WOLFE = 64  # With so many columns and no positive lower bound, the optimum is likely to be 0.
_SCALE = 2.0**10  # HiGHS accepts no tolerance below 1e-10, so the masses are magnified.
_SMOOTHING = 0.8  # The weight of the best test so far in the next one. Unsmoothed duals oscillate and converge slowly.
# With nearly equal columns the warm-started dual simplex (1) can fail. It is then retried from scratch, then the
# primal simplex (4) is tried, then a looser tolerance.
_ATTEMPTS = [
    {"simplex_strategy": method, "primal_feasibility_tolerance": tolerance, "dual_feasibility_tolerance": tolerance}
    for method, tolerance in ((1, 1e-10), (1, 1e-10), (4, 1e-10), (1, 1e-8))
]


@dataclass(frozen=True)
class Solution(Generic[Label]):
    test: Array  # Integers, in units of 2^-TEST_BITS.
    mixture: list[tuple[Fraction, Label]]  # The weights sum to exactly 1.


def nearest_mixture(
    teacher: Array, price: Callable[[Array], tuple[Array, Label]], first: list[tuple[Array, Label]], driver: Driver
) -> Solution[Label]:
    """`price` takes a test in integers and returns a law with the least mean of it, and that law's label.

    It may raise `Stopped`. The solution's test is 0, or one that was priced.
    """
    program = _Program(teacher, driver)
    labels, seen = [label for _, label in first], {law.tobytes() for law, _ in first}
    dual, upper = [program.solve_with(law) for law, _ in first][-1]
    best, lower, smoothing = np.zeros(len(teacher)), 0.0, 0.0
    laws, repeated = [law for law, _ in first], False
    while upper - lower > (_GAP if lower else _GAP_AT_ZERO) and not driver.should_stop(
        partial(_progress, lower, upper)
    ):
        wolfe = None if lower or repeated or len(laws) < _COLUMNS_BEFORE_WOLFE else _least_squares_test(teacher, laws)
        proposed = smoothing * best + (1 - smoothing) * dual if wolfe is None else wolfe
        test = np.rint(proposed * 2**TEST_BITS) / 2**TEST_BITS
        try:
            law, label = price((test * 2**TEST_BITS).astype(np.int64))
        except Stopped:
            break
        if (value := (law - teacher) @ test) > lower:
            best, lower = test, value
        repeated = law.tobytes() in seen
        if not repeated and (wolfe is not None or (law - teacher) @ dual < upper - _GAP / 4):
            seen.add(law.tobytes())
            laws.append(law)
            labels.append(label)
            dual, upper = program.solve_with(law)
            smoothing = _SMOOTHING if lower > 0 else 0.0
        elif smoothing > 0:
            smoothing = max(0.0, smoothing - 0.4)
        elif wolfe is None:
            break
    units = [max(0, round(weight * 2**WEIGHT_BITS)) for weight in program.weights]
    units[units.index(max(units))] += 2**WEIGHT_BITS - sum(units)
    mixture = [(Fraction(unit, 2**WEIGHT_BITS), label) for unit, label in zip(units, labels, strict=False) if unit]
    return Solution((best * 2**TEST_BITS).astype(np.int64), mixture)


def _least_squares_test(teacher: Array, laws: list[Array]) -> Array | None:
    """A test that is high where the mixture nearest in χ² is too heavy; None if rounding hides where that is.

    Near an optimum of 0 the duals oscillate. A step of Wolfe's nearest-point algorithm needs far fewer columns.
    """
    from scipy.optimize import nnls

    scale = (teacher + 1e-9) ** -0.5
    errors = (np.array(laws) - teacher) * scale
    try:
        weights, _ = nnls(np.r_[errors.T, np.ones((1, len(laws)))], np.r_[np.zeros(len(teacher)), 1])
    except (RuntimeError, np.linalg.LinAlgError):  # It did not converge.
        return None
    used, residual = errors[weights > 0], weights @ errors
    # The residual should be orthogonal to the face of the laws in use. It is tiny, so project out the rounding error.
    face = np.linalg.qr((used[1:] - used[0]).T)[0]
    test = (residual - face @ (face.T @ residual)) * scale
    return (test - test.min()) / np.ptp(test) if np.ptp(test) else None


def _progress(lower: float, upper: float) -> str:
    return f"between {lower:.9f} and {upper:.9f}"


class _Program:
    """Minimise Σ s subject to s ≥ P - Σ x_j Q_j, s ≥ 0, x ≥ 0 and Σ x = 1."""

    def __init__(self, teacher: Array, driver: Driver) -> None:
        self.weights, self._driver = [1.0], driver
        self._dual, self._value = np.zeros(len(teacher)), 1.0
        self._size = size = len(teacher)
        self._highs = highs = highspy.Highs()
        highs.setOptionValue("output_flag", False)
        highs.setOptionValue("simplex_iteration_limit", _PIVOTS_PER_RUN)
        highs.setOptionValue("presolve", "off")
        highs.setOptionValue("simplex_scale_strategy", 0)  # Scaling up the far tails would ruin the tolerances.
        highs.setOptionValue("small_matrix_value", 1e-12)
        for least, most in [*((mass * _SCALE, highspy.kHighsInf) for mass in teacher), (_SCALE, _SCALE)]:
            highs.addRow(least, most, 0, [], [])
        for count in range(size):
            highs.addCol(1.0, 0.0, highspy.kHighsInf, 1, [count], [1.0])

    def solve_with(self, law: Array) -> tuple[Array, float]:
        """Add a column. Returns the test that proves the new optimum, and that optimum; if stopped, the old ones."""
        highs, size = self._highs, self._size
        highs.addCol(0.0, 0.0, highspy.kHighsInf, size + 1, np.arange(size + 1), np.append(law, 1.0) * _SCALE)
        for options in _ATTEMPTS:
            for name, value in options.items():
                highs.setOptionValue(name, value)
            for _ in range(_MOST_RUNS):
                highs.run()
                if highs.getModelStatus() != highspy.HighsModelStatus.kIterationLimit:
                    break
                if self._driver.should_stop():
                    return self._dual, self._value
            if highs.getModelStatus() == highspy.HighsModelStatus.kOptimal:
                solution = highs.getSolution()
                self.weights = solution.col_value[size:]
                self._dual = 1 - np.clip(solution.row_dual[:size], 0, 1)
                self._value = highs.getObjectiveValue() / _SCALE
                break
            highs.clearSolver()
        return self._dual, self._value
