"""The verbs `converse` and `separation`."""

from fractions import Fraction
from typing import Any

from callfront.api.budget import reachable_success, read_points, under_reference
from callfront.api.cutoffs import refuse_past_cutoff
from callfront.banks.as_task import tabled
from callfront.banks.bank import Bank
from callfront.core.errors import InputError, quoted
from callfront.core.numbers import count, rational
from callfront.search.driver import Driver
from callfront.tables.noisy.converse import Converse, converse_of
from callfront.tables.noisy.separation import Separation, separation_of
from callfront.tables.task import Task

_DEFAULT_POINTS = 11
_LEAST_FLIP = Fraction(1, 10**300)


def converse(
    task: Task | Bank,
    *,
    verifications: int = 0,
    success: float | Fraction | str = "max",
    reference: Any = None,
    time_limit: float | None = None,
    threads: int | None = None,
) -> Converse:
    """The information that any protocol needs when the verifier errs, and the success without sources, V_n^G.

    B ≥ kl₊(s ‖ V_n^G(r)) − D(q ‖ r) and B ≥ R_0(q, s) − n · capacity (*Verification with Transfer*,
    Proposition 8). `reference` is r; by default it is the best of q and the frontier's own priors. V_n^G takes a
    step for each multiset of n verdicts. Bounds that `time_limit` cuts short are weaker, but still valid.

    >>> bounds = converse(Task([1, 1], false_accept=0.1, false_reject=0.1), verifications=1, success=1)
    >>> bounds.unaided, round(bounds.reference_bound, 4), round(bounds.capacity_bound, 4)
    (0.9, 0.152, 0.469)
    """
    task = tabled(task, "converse").task
    task.refuse_counts("converse", "its bounds assume a source that can foresee which draws pass")
    cap, target = count("verifications", verifications), reachable_success(task, success)
    refuse_past_cutoff("converse", task, cap > 0, False)
    with Driver(time_limit, threads) as driver:
        return driver.deliver(converse_of(task, cap, target, under_reference(task, reference), driver))


def separation(flip: Any, *, error: Any = None, points: int | None = None) -> Separation:
    """The least information for each order, for a fair bit and one verdict that is flipped with chance `flip`.

    At the error δ an interleaved protocol needs h₂(ε) − h₂(δ) bits, and a source-first one (ε − δ) · h₂′(v_ε), or
    1 − h₂(δ) below v_ε (*Verification with Transfer*, Theorem 13). The result holds the task and both protocols,
    for `audit`. No `error` means the `curve`, at `points` errors from 0 to `flip`. Each point takes constant time.

    >>> both = separation(0.01, error=0.0001)
    >>> round(both.source_first, 4), round(both.interleaved, 4)
    (0.99, 0.0793)
    """
    chance = rational("flip", flip)
    if not _LEAST_FLIP <= chance <= Fraction("0.499999"):
        raise InputError(f"flip is {quoted(flip)}; give a probability from 1e-300 to 0.499999")
    if error is None:
        return separation_of(float(chance), 0.0, read_points(points, _DEFAULT_POINTS))
    if points is not None:
        raise InputError("points applies only to a curve; leave it out, or leave out error")
    allowed = rational("error", error)
    if not 0 <= allowed <= chance * (1 + Fraction(1, 10**12)):
        raise InputError(f"error is {quoted(error)}; give one from 0 to flip, since a larger error needs no source")
    return separation_of(float(chance), float(min(allowed, chance)), None)
