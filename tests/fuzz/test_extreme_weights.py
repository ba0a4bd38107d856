"""The solvers and the checker agree at the ends of what they take: nothing that a solver returns is invalid."""

from contextlib import suppress

import numpy as np
import pytest

import callfront as cf
from tests.fuzz.mutation import rounds, stored

WEIGHTS = [[1, 2, 10**18], [1e-300, 1.0, 3.0], [1e-17, 1e-9, 1.0], [5e-324, 1e300], [0, 1, 2**53 + 1], [1, 1 + 2**-52]]
TINY = f"1/{10**40}"
RATES = [TINY, f"{10**40 - 1}/{10**40}", "1/2", f"{10**30 + 1}/{2 * 10**30}", f"1/{10**400}"]


def frontiers(draws):
    prior = [*draws.choices(draws.choice(WEIGHTS), k=4), 1]
    accept = np.array([[draws.random() < 0.4 for _ in range(4)] for _ in prior])
    task = cf.Task(prior, draws.choice([accept, None]))
    question = draws.choice([{"success": s} for s in (1e-15, 0.5, 1 - 1e-13, "max")] + [{"bits": 1e-12}, {"points": 3}])
    return cf.frontier(task, verifications=draws.randrange(2), **question, certificate=True, threads=1, time_limit=5)


def schedules(draws):
    weights = draws.choice([["1/2", "1/2"], RATES[:2]])
    oracle = cf.Oracle(draws.randint(2, 5), draws.choice(RATES), weights, draws.choices(RATES, k=2))
    options = {"certificate": True, "time_limit": 5}
    if draws.random() < 0.3:
        return cf.policy_bound(oracle, draws.randint(2, 4), **options)
    return cf.schedule(oracle, draws.randint(2, 4), mixture=draws.random() < 0.5, threads=1, **options)


def matrix(draws, count, width, q):
    """Zero and repeated rows are likely."""
    return np.array([draws.choices([0, 0, 0, 1, q - 1], k=width) for _ in range(count)])


def banks(draws):
    q, width = draws.choice([2, 256, 65521]), draws.choice([3, 70])
    target = np.eye(width - 1, width, dtype=int)
    bank = cf.Bank(target, np.vstack((matrix(draws, 4, width, q), target)), q)
    budgets = [{"success": 1e-300}, {"success": 1 - 2**-53}, {"total": 10**30}, {"calls": 0, "verifications": 10**400}]
    return cf.plan(bank, **draws.choice([*budgets, {"total": 3}]), certificate=True, threads=1, time_limit=5)


def codes(draws):
    q = draws.choice([2, 256, 65521])
    rows, options = matrix(draws, draws.randint(1, 5), 5, q), {"field": q, "certificate": True, "threads": 1}
    if draws.random() < 0.5:
        return cf.weights(rows, **options)
    return cf.distance(checks=rows, logicals=matrix(draws, 2, 5, q), **options)


@pytest.mark.parametrize("solve", [frontiers, schedules, banks, codes])
def test_what_a_solver_calls_optimal_is_valid(solve):
    verdicts = []
    for draws in rounds(solve.__name__, 25):
        with suppress(cf.InputError):  # A random success may be out of reach.
            result = solve(draws)
            checked = cf.check(stored(result.certificate))
            assert checked.valid, (checked.reason, result.certificate)
            verdicts.append(result.status)
    assert verdicts.count("optimal") > len(verdicts) / 2 > 5
