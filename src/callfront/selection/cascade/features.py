"""What features should predict, and how much each says of that by itself."""

import math

import numpy as np

from callfront.selection.cascade.fronts import Setting
from callfront.tables.candidates import Test, candidate_tests
from callfront.tables.columns import Floats, Indices, Label
from callfront.tables.sources import Noisy

_FEW_REPLIES = 3  # Up to which a matrix product is the quicker way to sum by reply.


def least_leaf(rows: int) -> int:
    return max(5, math.isqrt(rows) // 2)


def targets_of(setting: Setting, rows: Indices) -> Floats:
    """Each model's pass rate and the problem's cost, as rows × principal components."""
    attempts = setting.attempts
    passes = attempts.right[attempts.usual[:, None], rows].T
    if setting.longest == 1:  # Then only the differences between models matter.
        passes = passes - passes.mean(axis=1, keepdims=True)
    cost = attempts.cost[:, rows].sum(axis=0)
    targets = np.column_stack([passes, np.log1p(cost / (cost.mean() or 1))])
    targets -= np.average(targets, axis=0, weights=setting.task.weights[rows])
    # In a forest, a direction without variance would give each categorical feature a column of rounding errors.
    variances, directions = np.linalg.eigh(targets.T @ targets)
    return np.asarray(targets @ directions[:, variances >= 1e-9 * variances.max()])


def ranked_tests(setting: Setting, rows: Indices, thresholds: int) -> tuple[list[Test], dict[Label, float]]:
    """The tests on these rows, those of the strongest feature first, and each feature's strength.

    That is the variance that its best test explains beyond chance, in units of what noise explains for one reply.
    """
    task = setting.task.subset(rows)
    masses = targets_of(setting, rows).T * task.prior
    noise, strengths = float(np.sum(masses**2)) or 1.0, dict[Label, float]()
    tests = [
        test for test in candidate_tests(task, 1, thresholds, setting.driver) if not isinstance(test.source, Noisy)
    ]
    for test in tests:
        setting.poll()
        codes = test.codes()
        sizes = np.bincount(codes, task.prior)
        if len(sizes) <= _FEW_REPLIES:
            sums = masses @ (codes[:, None] == np.arange(len(sizes)))
        else:
            sums = np.array([np.bincount(codes, own) for own in masses])
        freedom = max(1, int(np.count_nonzero(sizes)) - 1)
        strength = (float(np.sum(sums**2 / np.maximum(sizes, 1e-300))) / noise - freedom) / math.sqrt(freedom)
        strengths[test.source.name] = max(strength, strengths.get(test.source.name, -math.inf))
    return sorted(tests, key=lambda test: -strengths[test.source.name]), strengths
