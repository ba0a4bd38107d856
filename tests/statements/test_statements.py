"""Every statement holds, on instances where it says something, and its check notices a solver that is slightly off."""

from dataclasses import replace
from fractions import Fraction
from functools import cache

import pytest

import callfront as cf
from callfront.paper.item import Setting
from callfront.paper.statements import ITEMS

NAMED = {item.name: item for item in ITEMS}


def rows_of(name, seed=0):
    return list(NAMED[name].run(Setting(quick=True, seed=seed, threads=1)))


honest = cache(rows_of)


def test_every_numbered_result_has_an_item():
    numbered = [name for name in NAMED if name.split("-")[0] in ("proposition", "theorem", "lemma", "corollary")]
    assert [int(name.split("-")[1]) for name in numbered] == list(range(1, 15))


@pytest.mark.parametrize("name", NAMED)
def test_it_holds_and_is_not_vacuous(name):
    assert [row for row in honest(name) if row.verdict in ("wrong", "differs")] == []
    assert all(int(row.ours) > 0 for row in honest(name) if row.what.startswith("of these"))


def test_the_seed_alone_decides_the_draws():
    assert rows_of("study-i") == honest("study-i") != rows_of("study-i", seed=1)


def plus(field, amount):
    return lambda result: replace(result, **{field: getattr(result, field) + amount})


def times(field, factor):
    return lambda result: replace(result, **{field: getattr(result, field) * factor})


def inside(field, change):
    return lambda result: replace(result, **{field: getattr(result, field) and change(getattr(result, field))})


def one_step_late(profile):
    return replace(profile, resolved=(0, *profile.resolved[:-1]))


def without_a_source(profile):
    return replace(profile, subsets=tuple(subset[1:] for subset in profile.subsets))


def blind_in_one_source(learned):
    bank = learned.bank
    return replace(learned, bank=bank and cf.Bank(bank.target, [0 * bank.sources[0], *bank.sources[1:]]))


# An item, the function to spoil and how, and words of each row that must then be wrong.
FAULTS = [
    ("proposition-1", "plan", plus("success", 1e-6), ["without calls", "all adaptive", "top n + 1"]),
    ("proposition-1", "audit", inside("slack", plus("success", 1e-6)), ["any stopping rule"]),
    ("theorem-2", "frontier", plus("bits", -1e-5), ["U.1's dual", "one observation", "some reference prior"]),
    ("theorem-2", "frontier", times("bits", 0.8), ["no reference prior"]),
    ("theorem-2", "audit", times("information", 0.3), ["under N ≤ n", "any stopping rule"]),
    ("lemma-3", "audit", inside("slack", plus("lemma_bound", 1e-6)), ["the audit's bound"]),
    ("lemma-3", "audit", times("information", 0.01), ["at a random reference"]),
    ("lemma-3", "audit", plus("information_upper", 1e-5), ["an equality"]),
    ("theorem-4", "audit", times("information", 3), ["log2 |Z_t|"]),
    ("theorem-4", "audit", times("expected_calls", 0.2), ["random yes/no"]),
    ("theorem-4", "price", times("expected_calls", 0.5), ["best designed", "no constant"]),
    ("theorem-4", "frontier", plus("bits", -3), ["h₂(s) + 2s", "R_n + 2"]),
    ("proposition-5", "graph_entropy", plus("graph_entropy", -1e-5), ["Körner", "paired"]),
    ("proposition-5", "graph_entropy", plus("chromatic_entropy", 1e-6), ["any colouring", "closed form"]),
    ("proposition-5", "price", times("expected_calls", 0.1), ["E Q ≥ H_χ", "H_χ − n"]),
    ("proposition-5", "frontier", times("bits", 1.5), ["grows with k", "log2 e"]),
    ("proposition-6", "price", times("expected_calls", 0.7), ["ε log2 K", "(1 − ε)", "2p calls", "at least 1"]),
    ("theorem-7", "plan", plus("success", -1e-6), ["no interleaving", "(8)", "total cap"]),
    ("proposition-8", "audit", times("information", 0.01), ["(i) kl₊", "cap(G)"]),
    ("proposition-8", "audit", inside("slack", plus("unaided", 1e-6)), ["best success with no source"]),
    ("proposition-8", "plan", plus("success", 1e-6), ["error εη", "source-first", "exhaustive", "ratio"]),
    ("theorem-9", "plan", times("success", Fraction(1, 2)), ["(10)", "(11)", "no adaptive", "every world"]),
    ("theorem-10", "profile", one_step_late, ["all 2^J subsets", "(13)"]),
    ("theorem-10", "profile", without_a_source, ["attains it"]),
    ("corollary-11", "plan", plus("calls", 1), ["reach zero error", "one call fewer"]),
    ("corollary-11", "plan", plus("nuisance_calls", 1), ["spent on nuisance", "each call resolves"]),
    ("corollary-11", "price", plus("expected_calls", -1e-6), ["least source-first"]),
    ("corollary-12", "frontier", plus("bits", 1e-5), ["(26)", "(27)", "is zero"]),
    ("theorem-13", "separation", plus("interleaved", 1e-5), ["(29)", "interleaved protocol", "zero error"]),
    ("theorem-13", "separation", times("source_first", 1.5), ["(30): ", "no mixture", "no source-first one"]),
    ("proposition-14", "learn", blind_in_one_source, ["(33): ", "1 − δ", "spans", "true one", "optimal"]),
    ("appendix-b", "audit", plus("information", 1e-6), ["(6), (16)"]),
    ("appendix-b", "audit", times("information", 0.01), ["kl(P(E_n)", "P(N > n)"]),
    ("appendix-e", "frontier", plus("bits", 1e-3), ["(0.8, 0.1, 0.1)", "(28)", "{4}: bits", "symmetry"]),
    ("appendix-g", "source_first", inside("after", plus("information_upper", 1e-6)), ["h₂(p) bits"]),
    ("appendix-i", "audit", plus("expected_calls", 1), ["R_n + 2", "nears 2", "report coverage"]),
    ("appendix-k", "separation", times("tangent", 1.001), ["Γ(v_ε) = 1", "−ε log2"]),
    ("appendix-n", "weights", inside("weights", lambda found: (*found[:-1], found[-1] + 1)), ["thresholds"]),
    ("appendix-n", "profile", one_step_late, ["Hc = t"]),
    ("study-i", "price", plus("expected_calls", 1e-6), ["plain recursion"]),
    ("study-i", "plan", plus("calls", 1), ["all subsets and the plan"]),
    ("study-u2-protocols", "audit", plus("information", 1e-6), ["all transcripts", "complete histories"]),
    ("study-u2-protocols", "audit", inside("slack", plus("frontier_bound", 1e-5)), ["own bound"]),
    ("study-u2-noise", "separation", plus("source_first", 1e-5), ["(30): ", "linear program"]),
    ("study-u2-frontier", "frontier", plus("bits", 1e-5), ["its information", "independent dual", "separate program"]),
    ("schedule-note", "schedule", plus("permuted_tv", Fraction(1, 10**30)), ["note's formulas", "at most the vector"]),
    ("schedule-note", "policy_bound", plus("lower", Fraction(1, 100)), ["all-policy bound"]),
]


def wrong_rows(name):
    return [row.what for row in rows_of(name) if row.verdict == "wrong"]


@pytest.mark.parametrize(("name", "function", "spoil", "words"), FAULTS, ids=[f"{f[0]}-{f[1]}" for f in FAULTS])
def test_a_spoilt_solver_is_caught(name, function, spoil, words, monkeypatch):
    real = getattr(cf, function)
    monkeypatch.setattr(cf, function, lambda *arguments, **options: spoil(real(*arguments, **options)))
    wrong = wrong_rows(name)
    assert [word for word in words if not any(word in what for what in wrong)] == []


def test_every_item_has_a_fault():
    assert {fault[0] for fault in FAULTS} == NAMED.keys()


def test_a_transform_that_moves_nothing_is_caught(monkeypatch):
    real = cf.source_first
    monkeypatch.setattr(cf, "source_first", lambda task, policy: replace(real(task, policy), policy=policy))
    assert wrong_rows("theorem-7") == ["the replacement makes all its calls first"]


def test_a_design_in_the_wrong_order_is_caught(monkeypatch):
    real = cf.price
    monkeypatch.setattr(cf, "price", lambda task, **options: real(task, **options | {"order": "interleaved"}))
    assert wrong_rows("theorem-4") == ["(ii) designs are yes/no, source-first, and reach s"]
