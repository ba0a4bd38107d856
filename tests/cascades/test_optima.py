"""Prices and plans with counts, costs and a least leaf equal brute force."""

import random
from fractions import Fraction

import pytest

import callfront as cf
from tests.cascades.luck import corners, midpoints, random_log


def close(value):
    return pytest.approx(float(value), abs=1e-9)


@pytest.mark.parametrize("seed", range(120))
def test_a_price_equals_brute_force(seed):
    coins = random.Random(-seed)
    log = random_log(seed, counts=seed % 4 > 0, costs=seed % 4 < 3)
    calls, verifications, least = coins.choice([0, 1, 2, None]), coins.randint(0, 3), coins.choice([1, 1, 2])
    call, check, order = coins.choice([0, 1]), coins.choice([0, 0, 2]), coins.choice(["interleaved", "source-first"])
    hull = corners(log, 2 if calls is None else calls, verifications, 99, call, check, least, order == "interleaved")
    task, costs = cf.Task(**log), {"call": call, "verification": check}
    asked = {"calls": calls, "verifications": verifications, "least_leaf": least, "order": order, "costs": costs}
    curve = cf.price(task, **asked)
    assert curve.status == "optimal"
    assert [(point.success, point.expected_cost) for point in curve.curve] == [tuple(map(close, one)) for one in hull]
    for success, cost in [*midpoints(hull)[:2], hull[0], hull[-1]]:
        for goal in ({"success": success}, {"budget": cost}):
            point = cf.price(task, **asked, **goal)
            audit = cf.audit(task, point, costs=costs, slack=False)
            assert point.status == "optimal"
            assert (point.success, point.expected_cost) == (close(success), close(cost))
            assert (audit.success, audit.expected_cost) == (close(success), close(cost))
            assert (audit.expected_calls, audit.expected_verifications) == (
                close(point.expected_calls),
                close(point.expected_verifications),
            )
            assert audit.verifications <= verifications


@pytest.mark.parametrize("seed", range(60))
def test_a_plan_equals_brute_force_under_every_form_of_budget(seed):
    coins = random.Random(-seed)
    log = random_log(seed, counts=seed % 4 > 0, costs=seed % 2)
    least = 2 if seed % 4 == 0 else coins.choice([1, 1, 2])
    task = cf.Task(**log)

    def best(calls=2, verifications=9, total=99):
        return corners(log | {"cost": {}}, calls, verifications, total, least=least)[-1][0]

    def plan(**budget):
        result = cf.plan(task, **budget, least_leaf=least)
        assert result.status == "optimal"
        assert cf.audit(task, result, slack=False).success == close(result.success)
        return result

    calls, verifications, total = coins.randint(0, 2), coins.randint(0, 3), coins.randint(0, 3)
    capped = plan(calls=calls, verifications=verifications, grid=True)
    assert capped.success == close(best(calls, verifications))
    assert capped.grid == tuple(tuple(close(best(b, n)) for n in range(verifications + 1)) for b in range(calls + 1))
    assert plan(total=total).success == close(best(total=total))
    goal = best(calls, verifications) * coins.choice([1, Fraction(9, 10)])
    assert plan(verifications=verifications).calls == min(
        b for b in range(3) if best(b, verifications) == best(2, verifications)
    )
    assert plan(verifications=verifications, success=goal).calls == min(
        b for b in range(3) if best(b, verifications) >= goal
    )
    assert plan(calls=calls, success=goal).verifications == min(n for n in range(4) if best(calls, n) >= goal)
    fewest = min((t, b) for t in range(6) for b in range(3) if best(b, total=t) >= goal)
    assert ((found := plan(success=goal)).total, found.calls) == fewest
