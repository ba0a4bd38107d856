from fractions import Fraction
from itertools import combinations, product

import numpy as np
import pytest

import callfront as cf
from callfront.banks.heuristics import baselines
from callfront.banks.heuristics.baselines import BASELINES, start_from_baselines
from callfront.banks.heuristics.columns import Columns
from callfront.banks.heuristics.orders import exchange, greedy_order, lookahead, random_basis_order
from callfront.core.fields import field_of
from callfront.linear.algebra import basis
from callfront.linear.bounds import ProfileBounds
from callfront.linear.pair import Pair

CHEAP = ("lookahead-1", "lookahead-2", "random-bases", "whole-basis")


def rank(bank, rows):
    return len(basis(rows, field_of(bank.field)))


def resolved(bank, sources):
    rows = bank.sources[list(sources)]
    return rank(bank, bank.target) + rank(bank, rows) - rank(bank, np.vstack((bank.target, rows)))


def small_banks():
    binary = [cf.generate("independent", target=4, nuisance=2 + seed % 4, sources=10, seed=seed) for seed in range(6)]
    short = cf.generate("independent", target=4, nuisance=3, sources=6)
    return [*binary, short, cf.generate("clustered", target=3, nuisance=3, sources=9, field=3)]


@pytest.mark.parametrize("order", [greedy_order, random_basis_order])
def test_an_order_is_a_basis_and_depends_on_its_seed(order):
    bank = cf.generate("clustered", target=8, nuisance=3, sources=24)
    orders = {order(bank, seed) for seed in (0, 0, 1, 2)}
    assert len(orders) == 3
    assert all(len(one) == rank(bank, bank.sources[list(one)]) == rank(bank, bank.sources) for one in orders)


@pytest.mark.parametrize("steps", [1, 2, 4])
def test_lookahead_always_adds_a_block_with_the_best_gain_per_source(steps):
    for bank in small_banks():
        order, start = lookahead(Columns(bank), steps, 0).tolist(), 0
        while start < len(order):
            have, rest = resolved(bank, order[:start]), set(range(len(bank.sources))) - set(order[:start])
            blocks = (block for size in range(1, steps + 1) for block in combinations(rest, size))
            best = max(Fraction(resolved(bank, [*order[:start], *block]) - have, len(block)) for block in blocks)
            sizes = [n for n in range(1, steps + 1) if resolved(bank, order[: start + n]) - have == best * n]
            assert sizes
            start += sizes[0]


@pytest.mark.parametrize("width", [1, 2])
def test_exchange_ends_where_no_swap_of_its_width_helps(width):
    improved = 0
    for bank, size in product(small_banks(), (3, 5)):
        chosen = exchange(Columns(bank), np.arange(size), width).tolist()
        reached = resolved(bank, chosen)
        improved += reached > resolved(bank, range(size))
        for kept, added in product(combinations(chosen, size - width), combinations(range(len(bank.sources)), width)):
            assert resolved(bank, kept + added) <= reached
    assert improved > 3


@pytest.mark.parametrize("method", [*BASELINES, "whole-basis"])
def test_a_baseline_attains_what_it_claims_and_bounds_the_optimum(method):
    for bank in small_banks():
        for budget, measure in (({"total": 10}, "success"), ({}, "total"), ({"verifications": 0}, "calls")):
            plan, exact = cf.plan(bank, method=method, **budget), cf.plan(bank, **budget)
            assert (plan.status, plan.methods) == ("bounded", (method,))
            assert plan.lower <= getattr(exact, measure) <= plan.upper
            assert len(plan.sources) == plan.calls
            left = bank.field ** (len(bank.target) - resolved(bank, plan.sources))
            assert plan.success == Fraction(plan.verifications + 1, left)


def test_the_coded_bank_gives_the_papers_figures():
    bank = cf.generate("coded", seed=3)
    assert [cf.plan(bank, method=method).total for method in ("whole-basis", "two-exchange", "exact")] == [17, 15, 15]


def test_banks_with_no_sources_or_no_nuisance():
    for method in BASELINES:
        assert cf.plan(cf.Bank(["10", "01"], []), method=method, total=1).success == Fraction(1, 2)
        assert cf.plan(cf.Bank(["10", "01"], ["11", "00", "11", "01"]), method=method, calls=2).success == 1


def test_the_exact_search_starts_from_the_cheap_baselines():
    for seed in range(12):
        bank = cf.generate("clustered", target=10, nuisance=6, sources=40, seed=seed)
        known = ProfileBounds(Pair.of_bank(bank.target, bank.sources, bank.field)[0])
        start_from_baselines(bank, known)
        for t in range(known.top + 1):
            assert resolved(bank, known.subset(t)) >= t
            budget = {"success": Fraction(2**t, 2**10), "verifications": 0}
            assert len(known.subset(t)) <= min(cf.plan(bank, method=method, **budget).calls for method in CHEAP)


def test_with_no_time_the_exact_search_is_no_worse_than_a_cheap_baseline():
    bank = cf.generate("independent", target=32, nuisance=24, sources=256)
    plan = cf.plan(bank, time_limit=0)
    assert (plan.status, plan.stopped) == ("bounded", "time limit")
    assert 32 < plan.lower < plan.total <= min(cf.plan(bank, method=method).total for method in CHEAP)


@pytest.mark.parametrize(("size", "orders"), [(400, range(34, 35)), (500, range(2, 34)), (700, range(1))])
def test_a_larger_bank_starts_from_fewer_baselines(size, orders, monkeypatch):
    recorded = []
    monkeypatch.setattr(baselines.Shortlist, "record", lambda _, order: recorded.append(order))
    bank = cf.Bank(np.eye(size, 2 * size, dtype=int), np.random.default_rng(0).integers(2, size=(4 * size, 2 * size)))
    plan = cf.plan(bank, time_limit=0)
    assert len(recorded) in orders
    assert resolved(bank, plan.sources) == plan.resolved and plan.success == 1


def test_the_text_names_the_search_and_says_how_sources_are_numbered(command, tmp_path):
    (bank := cf.generate("independent", target=16, nuisance=6, sources=48)).save(path := tmp_path / "bank.json")
    for verb, result in (("plan", cf.plan(bank)), ("profile", cf.profile(bank))):
        text = command(verb, path).out
        assert f"Searched by: {result.methods[0]}" in text and "sources (numbered from 0)" in text
    cf.Bank(["1"], {"only": "1"}).save(path)
    text = command("profile", path).out
    assert "resolve 1 of 1 target dimension, from 1 source with 0 dimensions" in text and "numbered" not in text


def test_a_baseline_stops_at_the_time_limit():
    bank = cf.generate("independent", target=32, nuisance=40, sources=512)
    for method in ("lookahead-4-restarts", "two-exchange"):
        plan = cf.plan(bank, method=method, time_limit=0)
        assert (plan.stopped, plan.success) == ("time limit", 1)


def test_the_command_names_the_methods(command, tmp_path):
    cf.generate("coded").save(bank := tmp_path / "bank.json")
    finished = command("plan", bank, "--method", "Two_Exchange")
    assert finished.status == 0 and "bounded (a baseline proves no optimum)" in finished.out
    assert command("plan", bank, "--method", "greedy").refused("'greedy'", "lookahead-4-restarts", "whole-basis")
    assert command("plan", bank, "--method", "whole-basis", "--total", 15).refused("17 calls")
