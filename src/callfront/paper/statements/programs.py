"""Appendix U.1's two optimisations, and Corollary 12's. They list every coverage column and use SciPy's SLSQP."""

import math
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from callfront.paper.statements.formulas import Floats, mutual_information
from callfront.paper.statements.instances import Instance

_MARGIN = 1e-13  # U.1 lowers every t by this, beyond the largest violation.
_MOST_MULTIPLIER = 60.0  # In nats. At zero error the best one is infinite, and e^−60 is far below rounding.
_POLISHING_STEPS = 50
_GAP = 1e-7  # The duality gap, in nats, at which `_best_mixture` stops.
_MOST_RESTARTS = 100  # SLSQP can stall on a world of tiny prior.


class Gibbs(NamedTuple):
    """A channel from worlds to lists, which is optimal for its own success to within `bits` − `lower`."""

    covered: Floats  # Each world's chance of being covered.
    success: float
    bits: float
    lower: float


def gibbs_channel(instance: Instance, multiplier: float) -> Gibbs:
    """The first optimisation: maximise F_β over the laws of the list, and evaluate the Gibbs channel directly."""
    prior, covers = instance.prior, instance.covers
    gains = np.exp(multiplier * (covers - 1.0))  # Scaled by e^−β, which shifts F_β by −β.
    shares = _best_mixture(prior, gains)
    sums = gains @ shares
    channel = gains * shares / sums[:, None]
    joint, covered = prior[:, None] * channel, np.minimum(1, (channel * covers).sum(axis=1))
    success = min(1.0, float(prior @ covered))
    nats = multiplier * (success - 1) - float(prior @ np.log(sums)) - math.log((prior / sums @ gains).max())
    return Gibbs(covered, success, mutual_information(joint), nats / math.log(2))


def polytope_price(instance: Instance) -> float:
    """Equation (26): the least Σ q log2(1 / a) over the convex hull of the coverage columns."""
    covers = instance.covers.astype(float)
    return -float(instance.prior @ np.log2(covers @ _best_mixture(instance.prior, covers)))


def dual_bound(instance: Instance, success: float) -> float:
    """The second optimisation, a geometric program with no list law and no channel: R_n(q, s) from below.

    It maximises Σ q t − Σ q ln q + βs subject to logsumexp(t + β c_L) ≤ 0 for every list L. The variables here are
    u = t + β and β, which stay well scaled as s nears 1. The result is feasible, so it is a bound whatever SLSQP did.

    >>> from callfront.paper.statements.instances import unique_answers
    >>> round(dual_bound(unique_answers([8, 1, 1], 1), 1.0), 7)
    0.2
    """
    prior, misses = instance.prior, 1.0 - instance.covers.T

    def terms(point: Floats) -> Floats:
        return np.exp(point[:-1] - point[-1] * misses)

    def slack(point: Floats) -> Floats:
        return -np.log(terms(point).sum(axis=1))

    def slack_jacobian(point: Floats) -> Floats:
        shares = terms(point)
        shares /= shares.sum(axis=1, keepdims=True)
        return np.column_stack([-shares, (shares * misses).sum(axis=1)])

    loss = np.append(-prior, 1 - success)
    best = _minimised(
        lambda point: (loss @ point, loss),
        np.append(np.log(prior), 1.0 if success < 1 else _MOST_MULTIPLIER),
        [(-_MOST_MULTIPLIER, _MOST_MULTIPLIER)] * len(prior) + [(0, _MOST_MULTIPLIER)],
        {"type": "ineq", "fun": slack, "jac": slack_jacobian},
    )
    best[:-1] += slack(best).min() - _MARGIN
    return float(-loss @ best - prior @ np.log(prior)) / math.log(2)


def _best_mixture(prior: Floats, gains: Floats) -> Floats:
    """The shares of the columns that maximise Σ q ln(gains · shares), polished by Blahut–Arimoto steps.

    Subtracting Σ shares from the objective makes the best shares sum to 1, so SLSQP needs no equality constraint.
    """

    def loss(shares: Floats) -> tuple[float, Floats]:
        sums = gains @ shares + 1e-300
        return float(shares.sum() - prior @ np.log(sums)), 1 - prior / sums @ gains

    lists = gains.shape[1]
    shares = np.full(lists, 1 / lists)
    for _ in range(_MOST_RESTARTS):
        shares = _minimised(loss, shares, [(1e-14, 1)] * lists, ())
        for _ in range(_POLISHING_STEPS):
            shares *= (slopes := prior / (gains @ shares) @ gains)
        if slopes.max() < 1 + _GAP:
            break
    return shares


def _minimised(loss: Any, start: Floats, bounds: Any, constraints: Any) -> Floats:
    from scipy.optimize import minimize

    settings = {"jac": True, "method": "SLSQP", "options": {"ftol": 1e-15, "maxiter": 1000}}
    # The matrices are tiny. On a busy machine, BLAS threads would spend far longer waiting for each other than working.
    with _scipy_thread_pools().limit(limits=1, user_api="blas"):
        return minimize(loss, start, bounds=bounds, constraints=constraints, **settings).x


@cache
def _scipy_thread_pools() -> Any:
    """Call this after importing SciPy: a controller sees only the libraries that are loaded when it is made."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()
