"""Every row that `reproduce` counts as a match fails under some fault in the library."""

from dataclasses import replace
from fractions import Fraction
from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest

import callfront as cf
from callfront.banks.learning import evidence
from callfront.paper.catalogue import ITEMS
from callfront.paper.item import Setting
from callfront.paper.rows import Row
from callfront.paper.statements.protocols import TreeBuilder

NAMED = {item.name: item for item in ITEMS if not item.neural}
# Items that share a study are run together.
GROUPS = {
    "baselines": ["table-3", "table-4", "study-p2"],
    "stress": ["table-5", "table-6", "figure-8", "figure-9", "study-r3", "study-r4"],
    "external": ["table-2", "figure-7"],
    "scaling": ["figure-6", "study-p4"],
    "illustrations": ["table-1", "figure-1", "figure-2", "figure-4", "figure-5"],
}
GROUPS |= {name: [name] for name in NAMED if not any(name in group for group in GROUPS.values())}

# A fault takes the real function and the arguments of a call, and returns what the faulty function would.


def result(change):
    return lambda real, *arguments, **options: change(real(*arguments, **options))


def changed(field, change):
    def fault(real, *arguments, **options):
        found = real(*arguments, **options)
        value = getattr(found, field, None)
        return found if value is None else replace(found, **{field: change(value)})

    return fault


def plus(field, amount):
    return changed(field, lambda value: value + amount)


def times(field, factor):
    return changed(field, lambda value: value * factor)


def set_to(field, value):
    return changed(field, lambda _: value)


def inside(field, fault):
    return changed(field, lambda value: fault(lambda: value))


def each(field, fault):
    return changed(field, lambda values: tuple(fault(lambda value=value: value) for value in values))


def both(first, second):
    return lambda real, *arguments, **options: second(lambda: first(real, *arguments, **options))


def given(**forced):
    return lambda real, *arguments, **options: real(*arguments, **options | forced)


one_step_late = changed("resolved", lambda resolved: (0, *resolved[:-1]))
without_a_source = changed("subsets", lambda subsets: tuple(subset[1:] for subset in subsets))
blind_in_one_source = changed("bank", lambda bank: cf.Bank(bank.target, [0 * bank.sources[0], *bank.sources[1:]]))


def ignoring_the_prior(real, task, **options):
    """A design for the uniform prior and zero error: always valid, and as costly as sending an index."""
    return real(task.weighted(np.ones(len(task))), **options | {"success": 1})


def always_guessing(real, task, *arguments, **options):
    tree = TreeBuilder()
    return replace(real(task, *arguments, **options), policy=tree.policy(tree.output(0)))


def calling_too_much(real, task, policy):
    tree = TreeBuilder()
    node = tree.output(0)
    for _ in range(4):
        node = tree.ask(np.full(len(task), 0.5), [node, node])
    return replace(real(task, policy), policy=tree.policy(node))


def with_a_noisy_call(real, task, **options):
    tree = TreeBuilder()
    return replace(real(task, **options), policy=tree.policy(tree.ask(np.full(len(task), 0.5), [tree.output(0)] * 2)))


def moving_nothing(real, task, policy):
    return replace(real(task, policy), policy=policy)


def checker_that_says(verdict):
    return lambda *_, **__: SimpleNamespace(verdict=verdict, valid=verdict == "valid")


def in_training(change):
    """A fault in fitting training sets, which alone have an axis of measurements."""

    def fault(real, targets, labels, **options):
        return real(*(change(targets, labels) if labels.ndim == 3 else (targets, labels)), **options)

    return fault


def without_verifying(real, bank, **options):
    plan = real(bank, **options)
    return real(bank, calls=max(0, plan.calls - 2), verifications=0) if "total" in options else plan


def wasting_calls(real, bank, **options):
    wasted = {"exact": 1, "two-exchange": 4}.get(options.get("method"), 0)
    if wasted and "total" in options:
        return real(bank, total=max(0, options["total"] - wasted), threads=1)
    return real(bank, **options)


def never_answering(real, bank, **options):
    plan = real(bank, **options)
    kept = {name: getattr(plan, name) for name in ("policy", "calls", "verifications", "total")}
    return SimpleNamespace(run=lambda *_: SimpleNamespace(answer=None), **kept)


def forgetting_large_sets(targets, labels):
    return (targets, labels) if len(targets) == 22 else (targets[:9], labels[:9])


def easier_banks(real, family, **options):
    if family == "coded":
        return real("independent", target=6, nuisance=1, sources=12, seed=options["seed"])
    return real(family, **options)


# A group of items, the function to break and how, and words of rows that this very fault must make fail.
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
    ("appendix-n", "weights", changed("weights", lambda found: (*found[:-1], found[-1] + 1)), ["thresholds"]),
    ("appendix-n", "profile", one_step_late, ["Hc = t"]),
    ("study-i", "price", plus("expected_calls", 1e-6), ["plain recursion"]),
    ("study-i", "plan", plus("calls", 1), ["all subsets and the plan"]),
    ("study-u2-protocols", "audit", plus("information", 1e-6), ["all transcripts", "complete histories"]),
    ("study-u2-protocols", "audit", inside("slack", plus("frontier_bound", 1e-5)), ["own bound"]),
    ("study-u2-noise", "separation", plus("source_first", 1e-5), ["(30): ", "linear program"]),
    ("study-u2-frontier", "frontier", plus("bits", 1e-5), ["its information", "independent dual", "separate program"]),
    ("schedule-note", "schedule", plus("permuted_tv", Fraction(1, 10**30)), ["note's formulas", "at most the vector"]),
    ("schedule-note", "policy_bound", plus("lower", Fraction(1, 100)), ["all-policy bound"]),
    ("theorem-4", "price", given(order="interleaved"), ["source-first, and reach s"]),
    ("theorem-4", "price", ignoring_the_prior, ["h₂(s) + 2s", "R_n + 2"]),
    ("theorem-4", "price", with_a_noisy_call, ["functions of the world"]),
    ("proposition-5", "graph_entropy", plus("graph_entropy", 0.5), ["H_K ≤ H_χ"]),
    ("proposition-5", "price", ignoring_the_prior, ["log2(R_n + 1) + 5"]),
    ("proposition-5", "price", with_a_noisy_call, ["deterministic", "E Q ≥ R_n"]),
    ("proposition-6", "price", times("lower", 0.3), ["saves under", "under 2"]),
    ("proposition-6", "frontier", plus("bits", 1e-6), ["which is R_n"]),
    ("theorem-7", "source_first", moving_nothing, ["all its calls first"]),
    ("theorem-7", "source_first", calling_too_much, ["same sources", "same success", "same caps", "impossible"]),
    ("proposition-8", "audit", both(inside("slack", plus("unaided", 0.2)), plus("success", 1e-6)), ["≤ V_n", "both"]),
    ("proposition-8", "converse", plus("capacity", 1e-5), ["most information"]),
    ("proposition-8", "separation", plus("interleaved", 1e-6), ["zero error"]),
    ("theorem-9", "profile", changed("resolved", lambda resolved: (*resolved, resolved[-1] + 1)), ["(9)"]),
    ("corollary-11", "frontier", plus("bits", 1e-6), ["κ = "]),
    ("corollary-11", "plan", times("success", Fraction(1, 2)), ["out of reach"]),
    ("theorem-13", "separation", times("interleaved", 30), ["no random protocol", "near 0 and 1"]),
    ("proposition-14", "recovery_chance", result(lambda chance: 0.98 * chance), ["(33): ", "up to 40"]),
    ("proposition-14", "profile", plus("nuisance", 1), ["learned nuisance"]),
    ("appendix-b", "audit", inside("slack", plus("unaided", -0.01)), ["≤ V_n(r)"]),
    ("appendix-e", "converse", plus("reference_bound", 1e-3), ["the bound at r = q", "while the bound"]),
    ("appendix-e", "frontier", both(plus("verifications", 1), inside("channel", changed("inclusion", np.flip))), []),
    ("appendix-e", "audit", both(plus("success", -1e-6), each("law", plus("probability", 1e-6))), ["uniform", "8/9"]),
    ("appendix-g", "plan", plus("success", -1e-6), ["three masks", "fixed pair"]),
    ("appendix-g", "price", given(order="interleaved"), ["under 1 call"]),
    ("appendix-g", "source_first", inside("before", both(plus("calls", 1), plus("expected_calls", 1e-6))), []),
    ("appendix-g", "source_first", inside("before", plus("information_upper", 1e-6)), ["2p bits"]),
    ("appendix-i", "audit", plus("success", -1e-6), ["zero error within"]),
    ("appendix-i", "frontier", plus("bits", 1), ["convex", "any channel", "information price"]),
    ("appendix-i", "plan", plus("calls", 1), ["hard cap"]),
    ("appendix-i", "price", given(order="source-first"), ["E Q is 1/2"]),
    ("appendix-k", "converse", plus("capacity_bound", 1e-5), ["Fano"]),
    ("appendix-k", "plan", plus("success", 1e-6), ["one verdict"]),
    ("appendix-k", "separation", both(plus("interleaved", 1e-6), times("source_first", 0.5)), ["test channel", "K.3"]),
    ("appendix-k", "separation", set_to("tangent", 0.49), ["0 < v_ε < ε"]),
    ("study-i", "frontier", plus("bits", -0.5), ["over R_n + 1"]),
    ("study-i", "audit", both(plus("expected_calls", 1), plus("success", -1e-6)), ["within 1 + log2 5", "over 3.1"]),
    ("study-u2-protocols", "audit", both(times("information", 0.01), inside("slack", plus("unaided", 1e-6))), []),
    ("study-u2-noise", "separation", plus("interleaved", 0.5), ["(29)", "fewer bits"]),
    ("schedule-note", "self_test", each("checks", set_to("failures", ("a case",))), ["literal tables"]),
    ("schedule-note", "check", checker_that_says("valid"), ["another oracle"]),
    ("schedule-note", "check", checker_that_says("invalid"), ["are certified"]),
    ("schedule-note", "schedule_table", each("rows", inside("schedules", inside("best_fixed", plus("tv", 1)))), []),
    ("schedule-note", "schedule_table", each("rows", inside("schedules", inside("equal", plus("fixed_tv", 1)))), []),
    ("illustrations", "audit", plus("information", 0.1), ["partition: bits", "information B"]),
    ("illustrations", "plan", plus("success", -1e-5), ["oracle accuracy"]),
    ("illustrations", "price", always_guessing, ["each world", "verifications N"]),
    ("illustrations", "frontier", each("curve", plus("bits", 1)), ["largest excess", "never below", "zero error"]),
    ("illustrations", "converse", plus("reference_bound", 0.01), ["its bound", "below the frontier"]),
    ("illustrations", "separation", both(plus("interleaved", 1e-4), plus("source_first", 1e-4)), ["ε = 0.01"]),
    ("external", "profile", both(one_step_late, plus("nuisance", 1)), ["inverts the weights", "(k, h, J)"]),
    ("external", "check", checker_that_says("invalid"), ["checker confirms"]),
    ("scaling", "profile", one_step_late, ["equal enumeration"]),
    ("scaling", "check", checker_that_says("invalid"), ["checker confirms"]),
    ("scaling", "check", checker_that_says("valid"), ["are refused"]),
    ("scaling", "plan", result(lambda plan: replace(plan, success=plan.success * (1 + hasattr(plan, "resolved")))), []),
    ("baselines", "plan", wasting_calls, ["two-exchange, accuracy at C*", "gap in points", "no baseline beats"]),
    ("baselines", "generate", easier_banks, ["joint rank", "nuisance h", "whole basis", "optimal total"]),
    ("stress", "learn", in_training(forgetting_large_sets), ["recovered", "yield", "never undo"]),
    ("stress", "plan", without_verifying, ["never errs", "accuracy given a plan"]),
    ("study-r5", "learn", in_training(lambda targets, labels: (targets[:10], labels[:10])), ["span of its labels"]),
    ("study-r5", "plan", never_answering, ["running the plan"]),
    ("study-r5", "check", checker_that_says("invalid"), ["checker confirms"]),
    ("study-p3", "learn", in_training(lambda targets, labels: (targets[3:], labels[3:])), ["recovered", "test errors"]),
    ("study-p3", "recovery_chance", result(lambda chance: chance + 1e-3), ["equation (33)"]),
    ("study-p3", "examples_needed", result(lambda count: count + 1), ["(32)"]),
    ("section-4", "ruler", each("curricula", plus("bits_used", -1e-6)), ["uses all"]),
]


def failing(group, verdicts=("wrong", "differs")):
    setting = Setting(quick=True, threads=1)
    parts = [(name, part) for name in GROUPS[group] for part in NAMED[name].run(setting)]
    return {(name, row.what) for name, row in parts if isinstance(row, Row) and row.verdict in verdicts}


@pytest.mark.parametrize("group", GROUPS)
def test_every_match_fails_under_some_fault(group):
    never_failed = failing(group, ["matches"])
    for _, function, fault, words in (entry for entry in FAULTS if entry[0] == group):
        home = cf if hasattr(cf, function) else evidence
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(home, function, partial(fault, getattr(home, function)))
            failed = failing(group)
        assert [word for word in words if not any(word in what for _, what in failed)] == [], function
        never_failed -= failed
    assert never_failed == set()
