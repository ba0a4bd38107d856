"""The two usual ways to find R_n(q, s), both on the matrix of all lists. They share no code with callfront."""

import itertools
import math
import time

import numpy as np


def list_matrix(accept, verifications):
    """Worlds × lists: 1 where the list covers the world."""
    size = min(verifications + 1, accept.shape[1])
    lists = np.array(list(itertools.combinations(range(accept.shape[1]), size)))
    return accept[:, lists].any(axis=2).astype(float)


def clarabel(prior, accept, verifications, success):
    """The least information in bits, as a cone program; NaN if the solver gives up. Every world is solvable."""
    import cvxpy as cp
    from scipy import sparse

    covers = sparse.csc_array(list_matrix(accept, verifications))
    shares = cp.Variable(covers.shape[1], nonneg=True)
    constraints = [cp.sum(shares) == 1]
    if success == 1:
        cost = -prior @ cp.log(covers @ shares)
    else:
        hit, covered = cp.Variable(len(prior)), cp.Variable(len(prior))
        cost = prior @ (cp.rel_entr(hit, covered) + cp.rel_entr(1 - hit, 1 - covered))
        constraints += [covered == covers @ shares, prior @ hit >= success]
    problem = cp.Problem(cp.Minimize(cost), constraints)
    try:
        problem.solve(solver=cp.CLARABEL, tol_gap_abs=1e-7 * math.log(2), max_threads=1)
    except cp.SolverError:
        return math.nan
    return problem.value / math.log(2)


def blahut_arimoto(prior, accept, verifications, success, gap=1e-7, seconds=math.inf):
    """Lower and upper bounds in bits. The slope is set afresh in each round, so one run meets the success."""
    deadline = time.perf_counter() + seconds
    covers = list_matrix(accept, verifications)
    shares = np.full(covers.shape[1], 1 / covers.shape[1])
    factor, miss = (0.1, 1 - success) if success < 1 else (0.0, 0.0)
    while True:
        covered = covers @ shares
        for _ in range(50 if miss else 0):
            failing = factor * (1 - covered) / (factor + (1 - factor) * covered)
            failure = prior @ failing
            if abs(failure - miss) < 1e-12:
                break
            factor *= (miss / failure) ** (failure / (prior @ (failing * (1 - failing))))
        norms = factor + (1 - factor) * covered
        weights = prior / norms
        gains = factor * weights.sum() + (1 - factor) * (weights @ covers)
        upper = (miss * math.log2(factor) if miss else 0) - prior @ np.log2(norms)
        lower = upper - math.log2(gains.max())
        if upper - lower <= gap or time.perf_counter() > deadline:
            return lower, upper
        shares *= gains
        shares[shares < 1e-200] = 0  # Subnormal floats would slow it down many times.
