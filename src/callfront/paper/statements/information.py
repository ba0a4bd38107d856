"""The information frontier: Proposition 1, Theorem 2, Lemma 3, Corollary 12 and Appendices B and E."""

import math
from dataclasses import replace
from itertools import permutations, product
from typing import Any

import numpy as np

import callfront as cf
from callfront.paper.item import Setting
from callfront.paper.rows import exact, unjudged
from callfront.paper.statements.audits import audited
from callfront.paper.statements.checks import ROUNDING, SOLVED, Checks, statement
from callfront.paper.statements.formulas import h2, kl, kl_plus, zero_error_price
from callfront.paper.statements.instances import (
    Instance,
    hard_instances,
    hard_success,
    nearby_prior,
    random_prior,
    unique_answers,
)
from callfront.paper.statements.programs import dual_bound, polytope_price
from callfront.paper.statements.protocols import TreeBuilder, one_observation
from callfront.paper.statements.recursions import Bellman
from callfront.paper.statements.transcripts import transcripts_of
from callfront.policies.tree import TreePolicy


@statement
def proposition_1(setting: Setting, check: Checks) -> None:
    for instance, _ in hard_instances(setting, "proposition-1", setting.size(200, 12)):
        cap = instance.verifications
        best = cf.plan(instance.task, calls=0, verifications=cap).success
        check.equal("the best plan without calls has success V_n", instance.unaided(), best)
        check.equal("so has the best of all adaptive verifiers", Bellman(instance).best(0, cap), best)
        if instance.unique:
            top_mass = np.sort(instance.prior)[-cap - 1 :].sum()
            check.equal("unique answers: V_n is the mass of the top n + 1", top_mass, best)
    beating = 0
    for run in audited(setting, "proposition-1-stopping", setting.size(300, 20), overrun=2, calls=0):
        check.at_most("(2): any stopping rule has P(acc, N ≤ n) ≤ V_n", run.success, run.instance.unaided())
        beating += run.report.success > run.instance.unaided() + ROUNDING
    check.add(unjudged("of these, rules that beat V_n by going past n", "", beating))


@statement
def theorem_2(setting: Setting, check: Checks) -> None:
    for instance, rng in hard_instances(setting, "theorem-2", setting.size(200, 10)):
        success = hard_success(instance, rng)
        point, ideal = instance.frontier(success), transcripts_of(instance, _ideal_protocol(instance, success))
        check.equal("the frontier is R_n of (4), by U.1's dual", dual_bound(instance, success), point.bits, SOLVED)
        attained = ideal.reaches(success) and abs(ideal.information - point.bits) <= SOLVED
        check.holds("one observation before verifying attains it", attained)
        bound = instance.lemma_bound(success, point.reference)
        check.equal("(5): some reference prior attains it", bound, point.bits, SOLVED)
        for _ in range(10):
            bound = instance.lemma_bound(success, nearby_prior(point.reference, rng))
            check.lower_bound("(5): no reference prior exceeds it", bound, point.bits)
    for what, overrun in (("under N ≤ n, B_aux ≥ R_n", 0), ("under any stopping rule, B_aux ≥ R_n(P(acc, N ≤ n))", 2)):
        for run in audited(setting, f"theorem-2-{overrun}", setting.size(300, 20), overrun=overrun):
            check.lower_bound(what, run.instance.frontier(run.success).lower, run.report.information)


def _ideal_protocol(instance: Instance, success: float) -> TreePolicy:
    """The protocol of Appendix C.3 for the frontier's optimal channel."""
    # Pass the acceptance table even for unique answers: without it, `frontier` does not list the channel's outputs.
    task = cf.Task(instance.prior, instance.accept)
    channel: Any = cf.frontier(task, verifications=instance.verifications, success=success).channel
    return one_observation(channel.lists, np.array([channel.given(row=row) for row in range(len(task))]))


@statement
def lemma_3(setting: Setting, check: Checks) -> None:
    for run in audited(setting, "lemma-3", setting.size(400, 24), overrun=1):
        bound = run.instance.lemma_bound(run.success, run.reference)
        check.equal("the audit's bound is kl₊(s ‖ V_n(r)) − D(q ‖ r)", bound, run.report.slack.lemma_bound)
        check.lower_bound("(7) at a random reference prior", bound, run.report.information)
    for instance, rng in hard_instances(setting, "lemma-3-tight", setting.size(100, 6)):
        success = hard_success(instance, rng)
        bits = cf.audit(instance.task, _ideal_protocol(instance, success), slack=False).information_upper
        bound = instance.lemma_bound(success, instance.frontier(success).reference)
        check.equal("(7) is an equality for the ideal source and prior", bound, bits, SOLVED)


@statement
def corollary_12(setting: Setting, check: Checks) -> None:
    for instance, _ in hard_instances(setting, "corollary-12", setting.size(200, 12)):
        bits = instance.frontier(1).bits
        check.equal("(26): R_n(q, 1) is the polytope's least entropy", polytope_price(instance), bits, SOLVED)
        if instance.unique:
            formula = zero_error_price(instance.prior, instance.verifications)
            check.equal("(27): the clipped formula for unique answers", formula, bits)
    rng = setting.rng("corollary-12-free")
    for size, spare in product(range(1, 7), (0, 2)):
        instance = unique_answers(random_prior(rng, size), size - 1 + spare)
        check.equal("the price is zero once n + 1 ≥ M", 0, instance.frontier(1).bits)


@statement
def appendix_b(setting: Setting, check: Checks) -> None:
    for run in audited(setting, "appendix-b", setting.size(400, 24), overrun=2):
        cap, transcripts = run.instance.verifications, run.transcripts
        true, simulated = transcripts.laws(run.reference)
        check.equal("the reference law is a probability", 1, simulated.sum(), uses_product=False)
        check.holds("it is positive wherever the true law is", simulated[true > 0].all(), uses_product=False)
        change = transcripts.change_of_measure(run.reference)
        check.equal("(6), (16): D(P ‖ P̃) = D(q ‖ r) + B_aux", change, run.total_divergence)
        simulated_success = transcripts.success(cap, run.reference)
        check.at_most("P̃(acc, N ≤ n) ≤ V_n(r)", simulated_success, run.report.slack.unaided)
        bound = kl(run.success, simulated_success)
        check.lower_bound("kl(P(E_n) ‖ P̃(E_n)) ≤ D(q ‖ r) + B_aux", bound, run.total_divergence)
        affordable = cf.frontier(run.instance.task, verifications=cap, bits=run.report.information).success_upper
        bound = transcripts.overrun(cap) + (affordable or 0)
        what = "P(acc) ≤ P(N > n) + the best s with R_n ≤ B_aux, where that is under 1"
        check.at_most(what, run.report.success, bound, counts=bound < 1 - SOLVED)


@statement
def appendix_e(setting: Setting, check: Checks) -> None:
    skewed = unique_answers([8, 1, 1], 1)
    point = skewed.frontier(1)
    check.add(exact("q = (0.8, 0.1, 0.1), n = 1: bits at zero error", 0.2, point.bits, tolerance=ROUNDING))
    at_prior = cf.converse(skewed.task, verifications=1, success=1, reference=skewed.prior)
    check.add(exact("the bound at r = q", "0.1520", at_prior.reference_bound))
    for printed, ours in zip((1, 1 / 2, 1 / 2), point.channel.inclusion, strict=True):
        check.equal("inclusions (1, 1/2, 1/2)", printed, ours)
    check.equal("r = (2/3, 1/6, 1/6) attains (5)", skewed.lemma_bound(1, np.array([4, 1, 1]) / 6), point.bits)
    for size, cap, success in product((2, 3, 5, 8, 64, 1000), (0, 1, 2, 6), (0.2, 0.6, 0.95, 1)):
        if cap < size - 1:
            bits = cf.frontier(cf.Task([1] * size), verifications=cap, success=success).bits
            check.equal("(28): a uniform prior gives kl₊(s ‖ (n + 1) / M)", kl_plus(success, (cap + 1) / size), bits)
    for size, given in product((7, 64, 1000), (0, 1, 2, 2.5, 6)):
        needed = cf.frontier(cf.Task([1] * size), bits=given, success=1).verifications
        check.holds("B bits give zero error exactly if n + 1 ≥ M / 2^B", needed == math.ceil(size / 2**given) - 1)
    lopsided = Instance(np.full(4, 1 / 4), np.array([[1, 0], [1, 0], [1, 0], [0, 1]], dtype=bool), 0)
    price = lopsided.frontier(1).bits
    check.add(exact("responses {1, 2, 3} and {4}: bits", "0.811", price))
    check.equal("which is h₂(1/4)", h2(1 / 4), price, SOLVED)
    at_prior = cf.converse(lopsided.task, success=1, reference=lopsided.prior)
    check.add(exact("while the bound at r = q is", "0.415", at_prior.reference_bound))
    for index in range(setting.size(60, 6)):  # The responses are the rotations of one set of worlds.
        rng = setting.rng("appendix-e", index)
        size = int(rng.integers(7, 12))
        accepted = rng.permutation(size) < rng.integers(2, 4)
        instance = Instance(np.full(size, 1 / size), np.array([np.roll(accepted, i) for i in range(size)]), index % 2)
        success = hard_success(instance, rng)
        bound, bits = kl_plus(success, instance.unaided()), instance.frontier(success).bits
        check.equal("a transitive symmetry makes r = q exact", bound, bits, SOLVED)
    _random_budget(check)


def _random_budget(check: Checks) -> None:
    """Verify three answers in a uniformly random order until one is accepted."""
    three, tree = unique_answers([1, 1, 1], 3), TreeBuilder()
    root, *others = (tree.listing([*order, order[-1]]) for order in permutations(range(3)))
    for count, other in enumerate(others, 2):
        root = tree.toss(1 / count, other, root)
    policy = tree.policy(root)
    for answer in np.eye(3):
        for outcome in cf.audit(three.task.weighted(answer), policy, slack=False).law:
            check.equal("a random order: N is uniform given each answer", 1 / 3, outcome.probability)
    report = cf.audit(three.task, policy, slack=False)
    check.add(exact("its success", 1.0, report.success, tolerance=ROUNDING))
    mean = sum(end.probability * replace(three, verifications=end.verifications).unaided() for end in report.law)
    check.add(exact("but E V_N(q) is 8/9", 8 / 9, mean, tolerance=ROUNDING))
