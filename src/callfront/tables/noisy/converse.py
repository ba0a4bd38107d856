"""Lower bounds on causal information: Lemma 3, and both forms of Proposition 8(i) for a noisy verifier."""

from contextlib import suppress
from dataclasses import dataclass, field

import numpy as np

from callfront.core.information import binary_entropy
from callfront.core.results import Record
from callfront.search.driver import Driver
from callfront.tables.columns import Floats, frozen
from callfront.tables.coverage.best_list import best_list_of
from callfront.tables.frontier.questions import USUAL_GAP, Questions
from callfront.tables.frontier.result import Frontier
from callfront.tables.noisy.beliefs import Beliefs, Limits
from callfront.tables.stopping import SetupStopped
from callfront.tables.task import Task


@dataclass(frozen=True, kw_only=True)
class Converse(Record):
    """Bits that every protocol needs for `success` within `verifications`, whatever its sources and order."""

    verifications: int
    success: float
    bits: float  # The largest of the three bounds.
    reference_bound: float  # kl₊(s ‖ V_n^G(r)) − D(q ‖ r), or 0 if that is negative.
    capacity_bound: float  # R_0(q, s) − n · capacity, or 0.
    exact_bound: float  # R_n(q, s): noise cannot help.
    unaided: float  # V_n^G(q), the best success with no source; after a stop, an upper bound on it.
    capacity: float  # Of one verification.
    reference: Floats = field(repr=False, compare=False)  # The r of `reference_bound`.
    stopped: str | None = None  # What cut the bounds short. They are then weaker, and still sound.


def converse_of(task: Task, verifications: int, success: float, reference: Task | None, driver: Driver) -> Converse:
    """`reference` is the task under the prior r. Without it, r is the best of q and two priors of the frontier."""
    exact, single = (ideal_source(task, count, success, driver) for count in (verifications, 0))
    unaided = unaided_success(task, verifications, driver)
    bounds = [] if reference else [(lemma_bound(task, task, success, unaided), task)]
    unsolved = task.prior * ~task.solvable
    tried = [task.weighted(point.reference * task.reachable + unsolved) for point in (exact, single) if point.lower]
    for other in [reference] if reference else tried:
        if bounds and driver.should_stop():
            break
        bounds.append((lemma_bound(task, other, success, unaided_success(other, verifications, driver)), other))
    bound, best = max(bounds, key=lambda pair: pair[0])
    per_verdict = capacity(task.false_accept, task.false_reject)
    three = max(0.0, bound), max(0.0, single.lower - verifications * per_verdict), exact.lower
    return Converse(
        verifications=verifications,
        success=success,
        bits=max(three),
        reference_bound=three[0],
        capacity_bound=three[1],
        exact_bound=three[2],
        unaided=unaided,
        capacity=per_verdict,
        reference=frozen(np.array(best.prior)),
        stopped=driver.stopped,
    )


def ideal_source(task: Task, verifications: int, success: float, driver: Driver) -> Frontier:
    """R_n(q, s), as if the verifier were exact."""
    return Questions(task, USUAL_GAP, driver, False).point(verifications, min(success, task.reachable))


def unaided_success(task: Task, verifications: int, driver: Driver, exact: bool = False) -> float:
    """V_n^G, or with `exact` V_n. After a stop it is an upper bound, which keeps every converse sound."""
    if task.noisy_verifier and verifications and not exact:
        limits = Limits(calls=0, verifications=verifications, total=verifications, interleaved=True, memory=0)
        with suppress(SetupStopped):
            beliefs = Beliefs(task, [], limits, driver)
            success = beliefs.solve()[1]
            if not beliefs.stopped:
                return min(1.0, success)
    return min(1.0, best_list_of(task, min(verifications + 1, len(task.responses)), driver).upper / task.total)


def lemma_bound(task: Task, reference: Task, success: float, unaided: float) -> float:
    """Lemma 3's bound kl₊(`success` ‖ `unaided`) − D(q ‖ r), in bits."""
    if success <= unaided + 1e-14:  # Rounding must not turn a tie at 1 into an infinite bound.
        gained = 0.0
    else:
        gained = divergence(np.array([success, 1 - success]), np.array([unaided, 1 - unaided]))
    return gained - divergence(task.prior, reference.prior)


def divergence(chances: Floats, others: Floats) -> float:
    """The Kullback–Leibler divergence, in bits."""
    live = chances > 0
    with np.errstate(divide="ignore"):
        return max(0.0, float(chances[live] @ (np.log2(chances[live]) - np.log2(others[live]))))


def capacity(false_accept: float, false_reject: float) -> float:
    """The capacity of the verifier's binary channel, in bits.

    >>> capacity(0, 0), round(capacity(0, 0.5), 6), capacity(0.3, 0.7)
    (1.0, 0.321928, 0.0)
    """
    low, high = false_accept, 1 - false_reject  # The chances of an accept.
    if abs(high - low) < 1e-12:
        return 0.0
    slope = (binary_entropy(high) - binary_entropy(low)) / (high - low)
    accept = 1 / (1 + 2**slope)  # Where h₂ has the slope of its chord, and so is furthest above it.
    return max(0.0, binary_entropy(accept) - binary_entropy(low) - slope * (accept - low))
