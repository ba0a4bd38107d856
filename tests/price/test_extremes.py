"""The solver, the checker and brute force in fractions agree where weights and costs span many orders of magnitude."""

import random
from fractions import Fraction
from itertools import pairwise

import pytest

import callfront as cf
from tests.cascades.luck import corners, random_log

SUCCESS_TOLERANCE = Fraction(1, 10**12)
ERROR_RATES = (1e-15, 1e-9, 0.1, 1 - 1e-9)


def extreme(coins, usual):
    return usual * 10 ** coins.choice([0, 0, 0, 0, 3, 6, 9, 12, 15])


def extreme_log(coins, counts, costs):
    log = random_log(coins.random(), counts, costs)
    log["prior"] = [extreme(coins, weight) for weight in log["prior"]]
    for name, cost in log.get("cost", {}).items():
        log["cost"][name] = [extreme(coins, one) for one in cost] if isinstance(cost, list) else extreme(coins, cost)
    return log


def least_cost(hull, success):
    for (low, cheap), (high, dear) in pairwise(hull):
        if low < success <= high:
            return cheap + (dear - cheap) * (success - low) / (high - low)
    return hull[0 if success <= hull[0][0] else -1][1]


def assert_accepted(result):
    verdict = cf.check(result.certificate)
    assert verdict.verdict in ("valid", "partial"), verdict


def price_case(seed):
    """A price with its exact curve, which is None for a design and under noise."""
    coins = random.Random(seed)
    kind = ("own", "capped", "designed", "costs", "counts")[seed % 5]
    log = extreme_log(coins, kind == "counts", kind in ("costs", "counts"))
    fees = {name: extreme(coins, coins.choice([0, 1, 7])) for name in log["sources"]}
    check = extreme(coins, coins.choice([0, 0, Fraction(1, 2)]))
    verifications, order = coins.randint(0, 2), coins.choice(["interleaved", "source-first"])
    calls = 1 if kind == "capped" else coins.choice([None, 1]) if kind in ("costs", "counts") else None
    hull = corners(log, calls or 2, verifications, call=fees, check=check, interleaved=order == "interleaved")
    place, share = coins.randrange(len(hull)), coins.choice([0, Fraction(1, 3), Fraction(1, 10**6)])
    success, cost = (a + share * (b - a) for a, b in zip(hull[place], hull[min(place + 1, len(hull) - 1)], strict=True))
    goals = [{}, {"success": "max"}, {"success": float(success)}, {"budget": float(cost)}]
    goal = coins.choice([*goals, {"budget": float(hull[0][1]) + 0.388}])
    asked = {"costs": fees | {"verification": check}, "calls": calls}
    if kind == "designed":
        asked, hull = {"costs": {"call": fees["s"], "verification": check}, "designed": True}, None
    if kind == "capped" and seed % 2:
        log, hull = log | {name: coins.choice(ERROR_RATES) for name in ("false_accept", "false_reject")}, None
        goal = {"success": "max"} if "success" in goal else goal
    task = cf.Task(**log, kinds=dict.fromkeys(fees, "categorical"))
    return cf.price(task, verifications=verifications, order=order, certificate=True, threads=1, **asked, **goal), hull


@pytest.mark.parametrize("seed", [*range(150), 344, 470, 668, 802, 1015, 1305, 1566, 5459, 5681])
def test_a_price_is_accepted_and_brackets_the_exact_one(seed):
    result, hull = price_case(seed)
    assert_accepted(result)
    if hull is None:
        return
    for point in result.curve or [result]:
        success, slack = Fraction(point.success), 1e-8 * max(point.upper, 0.5)
        assert point.lower <= least_cost(hull, success + SUCCESS_TOLERANCE) + slack
        assert point.upper >= least_cost(hull, success - SUCCESS_TOLERANCE) - slack
    if result.reachable is not None:
        assert abs(result.reachable - hull[-1][0]) <= SUCCESS_TOLERANCE


def plan_case(seed):
    """A plan, and the exact highest success under its caps where brute force knows it."""
    coins = random.Random(seed)
    kind = ("table", "counts", "huge counts", "noisy verifier", "least leaf")[seed % 5]
    log = extreme_log(coins, kind == "counts", False)
    calls, verifications, least = coins.randint(0, 2), coins.randint(0, 2), 2 if kind == "least leaf" else 1
    highest = corners(log, calls, verifications, least=least)[-1][0]
    if kind == "huge counts":
        passes = {name: [coins.choice([0, 1, 3, 10**9 - 1, 10**9]) for _ in row] for name, row in log["accept"].items()}
        log, highest = log | {"accept": None, "passes": passes, "trials": 10**9}, None
    if kind == "noisy verifier":
        rates = {name: coins.choice(ERROR_RATES) for name in ("false_accept", "false_reject")}
        log, highest = log | rates, None
    task = cf.Task(**log, kinds=dict.fromkeys(log["sources"], "categorical"))
    options = {"certificate": True, "threads": 1} | ({"least_leaf": least} if least > 1 else {})
    capped = cf.plan(task, calls=calls, verifications=verifications, **options)
    goals = [{"calls": calls}, {"verifications": verifications}]
    fewest = cf.plan(task, success=capped.success, **coins.choice(goals), **options) if capped.success else capped
    if kind in ("noisy verifier", "huge counts"):  # Their highest success takes endless verifications.
        return [capped, fewest], highest
    return [capped, fewest, cf.plan(task, success="max", **coins.choice([*goals, {}]), **options)], highest


@pytest.mark.parametrize("seed", range(100))
def test_a_plan_is_accepted_and_has_the_exact_success(seed):
    plans, highest = plan_case(seed)
    for plan in plans:
        assert_accepted(plan)
    if highest is not None:
        assert abs(plans[0].success - highest) <= SUCCESS_TOLERANCE


def test_a_budget_spent_on_very_light_worlds():
    sources = {"s0": ["d", "c", "b"], "s1": ["e", "a", "a"], "s2": ["a", "b", "a"]}
    task = cf.Task([2, 2, 10**12], answers=["r0", "r1", "r1"], sources=sources)
    costs = {"s0": 7, "s1": 7, "s2": 10**6, "verification": 0.5}
    assert_accepted(cf.price(task, verifications=2, costs=costs, budget=0.388, certificate=True))
