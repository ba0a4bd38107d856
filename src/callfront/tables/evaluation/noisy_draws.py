"""What a noisy verifier's verdicts say about draws that are made without replacement from a row's trials."""

import numpy as np

from callfront.tables.columns import Floats
from callfront.tables.task import Task


def verdict_chances(task: Task, passes: Floats, trials: Floats, accepts: int, rejects: int) -> Floats:
    """The chance of so many verdicts of each kind, in any one order. It is 0 where the trials are too few."""
    weights = np.ones(1)  # Entry k sums, over the ways for k draws to be right, the chance of the verdicts.
    for _ in range(accepts):
        weights = np.convolve(weights, [task.false_accept, 1 - task.false_reject])
    for _ in range(rejects):
        weights = np.convolve(weights, [1 - task.false_accept, task.false_reject])
    # Row k becomes the chance that k given draws are right and the others wrong.
    orders = np.ones((1, *passes.shape))
    for drawn in range(accepts + rejects):
        wrong = drawn - np.arange(drawn + 1).reshape(-1, *[1] * passes.ndim)
        longer = orders * np.maximum(trials - passes - wrong, 0), orders[-1:] * np.maximum(passes - drawn, 0)
        orders = np.concatenate(longer) / np.maximum(trials - drawn, 1)
    return np.asarray(np.tensordot(weights, orders, 1))


def right_chances(task: Task, passes: Floats, trials: Floats, accepts: int, rejects: int, held: bool) -> Floats:
    """The chance, given those verdicts, that the next draw is right; or if `held`, that an accepted one was."""
    others = verdict_chances(task, np.maximum(passes - 1, 0), trials - 1, accepts - held, rejects)
    joint = passes / trials * others * (1 - task.false_reject if held else 1)
    whole = verdict_chances(task, passes, trials, accepts, rejects)
    return np.asarray(np.minimum(1, np.divide(joint, whole, out=np.zeros_like(joint), where=whole > 0)))
