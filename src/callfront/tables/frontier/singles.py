"""A shortcut for the zero-error price with no verification, by the Blahut–Arimoto algorithm.

Each list is then one response, so there is none to search for. If few worlds accept several, a dozen
multiplicative rounds close the gap in less time than it takes to prepare column generation.
"""

import math
from dataclasses import dataclass
from functools import partial

import numpy as np

from callfront.core.bitsets import bitsets
from callfront.tables.frontier import kernels
from callfront.tables.frontier.channel import list_channel
from callfront.tables.frontier.solution import MARGIN, SUCCESS_TOLERANCE, Reference, Solution, bits_of
from callfront.tables.task import Task

_ROUNDS, _SMALL_CELLS = 40, 2**21  # A small table gets as many more rounds as fit in these cells.
_MOST_CELLS = 2**24  # The rounds cannot be stopped, so larger tables do not use them.


@dataclass(frozen=True)
class Singles:
    solution: Solution
    unaided: tuple[float, tuple[int, ...], bool]  # As `Solver.unaided` gives it.


def settled_singles(task: Task, gap: float) -> Singles | None:
    """The point at the highest success of a task with `accept`; None if the rounds leave the gap open."""
    accept, reachable, worlds = np.asarray(task.accept), task.reachable, len(task)
    if accept.size > _MOST_CELLS:
        return None
    columns, lists = bitsets(accept.T), np.arange(accept.shape[1], dtype=np.int32).reshape(-1, 1)
    prior = np.zeros(64 * columns.shape[1])
    np.multiply(task.weights, task.solvable, out=prior[:worlds])
    masses = kernels.list_weights(columns, lists, prior)
    best, total = int(masses.argmax()), float(prior.sum())
    if masses[best] >= (1 - SUCCESS_TOLERANCE) * total:
        return None
    prior /= total
    shares = masses / masses.sum()
    rounds = _ROUNDS + _SMALL_CELLS // (len(lists) * max(len(prior), 512))
    covered, top = kernels.blahut_arimoto(columns, lists, prior, shares, (gap - 3 * MARGIN) * math.log(2), rounds)
    if not top:
        return None
    weights = prior / covered
    nats, scale = -float(prior @ np.log(covered)), float(weights.sum())
    reference = Reference(reachable, top / scale, math.log(scale) - nats, (weights[:worlds] / scale).copy)
    bits, channel = bits_of(nats, reachable), partial(list_channel, task, lists, shares, 0.0)
    solution = Solution(reachable, bits, min(bits, reference.bound(reachable)), math.inf, channel, reference)
    return Singles(solution, (float(masses[best]) / task.total, (best,), True))
