"""Column generation: the mixture of count laws that is nearest to the teacher's.

For every test g in [0, 1]^(n+1), min over laws of Q·g - P·g is a lower bound on any mixture's distance. The
linear program only proposes tests and mixtures; callers prove both ends by themselves.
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
_GOAL = 1e-11
_ZERO = 2e-10  # An optimum of 0 is neared only slowly.
_PATIENCE = 64  # Columns without a positive lower bound, after which the optimum is likely to be 0.
_SCALE = 2.0**10  # HiGHS accepts no tolerance below 1e-10, so the masses are magnified.
_PULL = 0.8  # Towards the best test so far: raw duals jump between corners and take far more rounds.
# Among nearly equal columns the dual simplex (1) can lose its way; it or the primal (4) then starts afresh.
_ATTEMPTS = [
    {"simplex_strategy": method, "primal_feasibility_tolerance": slack, "dual_feasibility_tolerance": slack}
    for method, slack in ((1, 1e-10), (1, 1e-10), (4, 1e-10), (1, 1e-8))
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
    best, lower, pull = np.zeros(len(teacher)), 0.0, 0.0
    laws, stuck = [law for law, _ in first], False
    while upper - lower > (_GOAL if lower else _ZERO) and not driver.should_stop(partial(_progress, lower, upper)):
        aimed = None if lower or stuck or len(laws) < _PATIENCE else _least_squares_test(teacher, laws)
        test = np.rint((pull * best + (1 - pull) * dual if aimed is None else aimed) * 2**TEST_BITS) / 2**TEST_BITS
        try:
            law, label = price((test * 2**TEST_BITS).astype(np.int64))
        except Stopped:
            break
        if (value := (law - teacher) @ test) > lower:
            best, lower = test, value
        stuck = law.tobytes() in seen
        if not stuck and (aimed is not None or (law - teacher) @ dual < upper - _GOAL / 4):
            seen.add(law.tobytes())
            laws.append(law)
            labels.append(label)
            dual, upper = program.solve_with(law)
            pull = _PULL if lower > 0 else 0.0
        elif pull > 0:
            pull = max(0.0, pull - 0.4)
        elif aimed is None:
            break
    units = [max(0, round(weight * 2**WEIGHT_BITS)) for weight in program.weights]
    units[units.index(max(units))] += 2**WEIGHT_BITS - sum(units)
    mixture = [(Fraction(unit, 2**WEIGHT_BITS), label) for unit, label in zip(units, labels, strict=False) if unit]
    return Solution((best * 2**TEST_BITS).astype(np.int64), mixture)


def _least_squares_test(teacher: Array, laws: list[Array]) -> Array | None:
    """A test that is high where the mixture nearest in χ² is too heavy; None if rounding hides where that is.

    Near an optimum of 0 the program's duals jump between corners. This is Wolfe's step, and takes far fewer columns.
    """
    from scipy.optimize import nnls

    scale = (teacher + 1e-9) ** -0.5
    errors = (np.array(laws) - teacher) * scale
    try:
        weights, _ = nnls(np.r_[errors.T, np.ones((1, len(laws)))], np.r_[np.zeros(len(teacher)), 1])
    except (RuntimeError, np.linalg.LinAlgError):  # It did not converge.
        return None
    used, residue = errors[weights > 0], weights @ errors
    face = np.linalg.qr((used[1:] - used[0]).T)[0]  # The residue is tiny, and rounding tilts it along the face.
    test = (residue - face @ (face.T @ residue)) * scale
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
