from fractions import Fraction
from itertools import islice, product

import numpy as np
import pytest

import callfront as cf
from tests.banks import oracle
from tests.banks.test_profile import small_bank

EXAMPLE = cf.Bank(["1000", "0100"], {"left": "1010", "right": "0110", "mask": "0010"})


def every_plan(bank):
    """(calls, verifications, success) of every protocol that Theorem 9 leaves to consider."""
    k, q = oracle.rank(bank.target, bank.field), bank.field
    for calls, t in enumerate(oracle.profile(bank)):
        for verifications in range(q ** (k - t)):
            yield calls, verifications, Fraction(verifications + 1, q ** (k - t))


def share_of_worlds_solved(bank, plan):
    q, solved = bank.field, 0
    worlds = list(product(range(q), repeat=bank.target.shape[1]))
    for world in worlds:
        truth = tuple(oracle.dot(row, world, q) for row in bank.target)
        run = plan.run(lambda j, world=world: oracle.dot(bank.sources[j], world, q), truth.__eq__)
        assert run.calls == plan.calls and run.verifications <= plan.verifications
        assert run.answer == truth or not run.verified
        solved += run.answer == truth
    return Fraction(solved, len(worlds))


@pytest.mark.parametrize("q", [2, 3, 4])
def test_every_budget_gets_its_optimum_and_the_plan_delivers_it(q):
    for seed in range(40 if q == 2 else 14):
        bank, draws = small_bank(seed, q), np.random.default_rng(seed)
        plans = list(every_plan(bank))
        b, n, c = (int(cap) for cap in draws.integers(0, 6, 3))
        wanted = max(s for _, spent, s in plans if spent <= n) * Fraction(int(draws.integers(1, 5)), 4)
        highest = max(s for _, spent, s in plans if spent <= n)
        cases = [
            ({"calls": b}, "success", max(s for x, y, s in plans if x <= b and not y)),
            ({"total": c}, "success", max(s for x, y, s in plans if x + y <= c)),
            ({"calls": b, "verifications": n}, "success", max(s for x, y, s in plans if x <= b and y <= n)),
            ({"calls": b, "total": c}, "success", max(s for x, y, s in plans if x <= b and x + y <= c)),
            ({"verifications": n, "total": c}, "success", max(s for x, y, s in plans if y <= n and x + y <= c)),
            ({"verifications": n}, "calls", min(x for x, y, s in plans if y <= n and s == highest)),
            ({"verifications": n, "success": wanted}, "calls", min(x for x, y, s in plans if y <= n and s >= wanted)),
            ({"calls": b, "success": wanted}, "verifications", min(y for x, y, s in plans if x <= b and s >= wanted)),
            ({"success": wanted}, "total", min(x + y for x, y, s in plans if s >= wanted)),
            ({}, "calls", min((x + y, x) for x, y, s in plans if s == 1)[1]),
        ]
        for index, (budget, field, best) in enumerate(cases):
            plan = cf.plan(bank, **budget, certificate=True)
            assert (plan.status, getattr(plan, field)) == ("optimal", best), (seed, budget)
            assert cf.check(plan.certificate, bank).valid, (seed, budget)
            if q ** bank.target.shape[1] <= 256 and index % 3 == seed % 3:
                assert share_of_worlds_solved(bank, plan) == plan.success


def test_the_price_splits_as_in_corollary_11():
    plan = cf.plan(EXAMPLE, verifications=0)
    assert (plan.calls, plan.resolved, plan.nuisance_calls, plan.success) == (3, 2, 1, 1)


def test_success_is_exact_where_a_float_is_zero():
    bank = cf.Bank(np.eye(1200, dtype=int), np.eye(1200, dtype=int)[:3])
    plan = cf.plan(bank, calls=2, verifications=4)
    assert plan.success == Fraction(5, 2**1198) and plan.success_float == 0
    assert cf.plan(bank).verifications == 2**1197 - 1


def test_candidates_come_lazily_and_differ():
    bank = cf.generate("independent", target=200, nuisance=2, sources=10)
    first = list(islice(bank.candidates({0: 1}), 1000))
    assert len(set(first)) == 1000 and len(first[0]) == 200


def test_contradictory_replies_name_their_sources():
    bank = cf.Bank(["10"], {"a": "10", "b": "01", "both": "11"})
    assert list(bank.candidates({"a": 1, "b": 1, "both": 0})) == [(1,)]
    with pytest.raises(cf.InputError, match="'a', 'b', 'both'.*contradict"):
        bank.candidates({"a": 1, "b": 1, "both": 1})


@pytest.mark.parametrize("reply", [2, -1, 0.5, None, "", "yes please", [1]])
def test_a_reply_outside_the_field_is_refused(reply):
    with pytest.raises(cf.InputError, match="source 'left' replied"):
        cf.plan(EXAMPLE, verifications=0).run(lambda _: reply, bool)


def test_a_saved_plan_runs_the_same(tmp_path):
    for q in (2, 13):
        plan = cf.plan(cf.generate("independent", target=4, nuisance=1, sources=9, field=q), total=3)
        plan.save(tmp_path / "plan.json")
        loaded = cf.load(tmp_path / "plan.json")
        assert loaded == plan.policy
        assert loaded.run(lambda _: 1, lambda _: False) == plan.run(lambda _: 1, lambda _: False)


def test_a_hard_bank_gets_a_plan_and_a_bound():
    bank = cf.generate("independent", target=32, nuisance=24, sources=256)
    plan = cf.plan(bank, calls=30, time_limit=0.2)
    assert plan.status == "bounded" and plan.lower == plan.success < plan.upper
    assert oracle.resolved(bank, plan.sources) == plan.resolved >= 7


@pytest.mark.parametrize(
    ("budget", "message"),
    [
        ({"calls": -1}, "calls is -1"),
        ({"total": 1.5}, "total is 1.5"),
        ({"success": 1.2}, "success is 1.2"),
        ({"success": 1, "total": 3}, "cannot be combined"),
        ({"success": 1, "calls": 1, "verifications": 1}, "cannot be combined"),
        ({"threads": 0}, "threads is 0"),
        ({"time_limit": -1}, "time_limit is -1"),
    ],
)
def test_a_bad_budget_is_refused(budget, message):
    with pytest.raises(cf.InputError, match=message):
        cf.plan(EXAMPLE, **budget)


def test_success_out_of_reach_names_what_is_reachable():
    with pytest.raises(cf.InputError, match="1/2"):
        cf.plan(cf.Bank(["10", "01"], ["10"]), verifications=0, success=0.9)
