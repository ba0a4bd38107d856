"""The information frontier: Proposition 1, Theorem 2, Lemma 3, Corollary 12 and Appendices B and E."""

import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import permutations, product
from typing import Any

import numpy as np

import callfront as cf
from callfront.paper.item import Setting
from callfront.paper.rows import Row, exact, holds, unjudged
from callfront.paper.statements.audits import audited, bounding
from callfront.paper.statements.claims import ROUNDING, SOLVED, at_most, equal
from callfront.paper.statements.formulas import divergence, h2, kl, kl_plus, zero_error_price
from callfront.paper.statements.instances import (
    Instance,
    hard_instances,
    hard_success,
    nearby_prior,
    random_prior,
    unique_answers,
)
from callfront.paper.statements.ledger import ledger_of
from callfront.paper.statements.programs import dual_bound, polytope_price
from callfront.paper.statements.protocols import Builder, one_observation
from callfront.paper.statements.recursions import Bellman
from callfront.policies.tree import TreePolicy


def proposition_1(setting: Setting) -> Iterator[Row]:
    instances = [instance for instance, _ in hard_instances(setting, "proposition-1", setting.size(200, 12))]
    best = [(one, cf.plan(one.task, calls=0, verifications=one.verifications).success) for one in instances]
    yield equal("the best plan without calls has success V_n", ((one.unaided(), ours) for one, ours in best))
    yield equal(
        "so has the best of all adaptive verifiers",
        ((Bellman(one).best(0, one.verifications), ours) for one, ours in best),
    )
    yield equal(
        "unique answers: V_n is the mass of the top n + 1",
        ((np.sort(one.prior)[-one.verifications - 1 :].sum(), ours) for one, ours in best if one.unique),
    )
    runs = audited(setting, "proposition-1-stopping", setting.size(300, 20), overrun=2, calls=0)
    yield at_most(
        "(2): any stopping rule has P(acc, N ≤ n) ≤ V_n", ((run.success, run.instance.unaided()) for run in runs)
    )
    yield unjudged(
        "of these, rules that beat V_n by going past n",
        "",
        sum(run.report.success > run.instance.unaided() + ROUNDING for run in runs),
    )


def theorem_2(setting: Setting) -> Iterator[Row]:
    points = []
    for instance, rng in hard_instances(setting, "theorem-2", setting.size(200, 10)):
        success = hard_success(instance, rng)
        points.append((instance, success, instance.frontier(success), rng))
    yield equal(
        "the frontier is R_n of (4), by U.1's dual",
        ((dual_bound(instance, success), point.bits) for instance, success, point, _ in points),
        SOLVED,
    )
    attained = []
    for instance, success, point, _ in points:
        ledger = ledger_of(instance, _ideal_protocol(instance, success))
        attained.append(ledger.reaches(success) and abs(ledger.information - point.bits) <= SOLVED)
    yield holds("one observation before verifying attains it", attained)
    yield equal(
        "(5): some reference prior attains it",
        ((instance.lemma_bound(success, point.reference), point.bits) for instance, success, point, _ in points),
        SOLVED,
    )
    yield at_most(
        "(5): no reference prior exceeds it",
        (
            (instance.lemma_bound(success, nearby_prior(point.reference, rng)), point.bits)
            for instance, success, point, rng in points
            for _ in range(10)
        ),
    )
    for what, overrun in (("under N ≤ n, B_aux ≥ R_n", 0), ("under any stopping rule, B_aux ≥ R_n(P(acc, N ≤ n))", 2)):
        runs = audited(setting, f"theorem-2-{overrun}", setting.size(300, 20), overrun=overrun)
        yield from bounding(what, [(run.instance.frontier(run.success).lower, run.information) for run in runs])


def _ideal_protocol(instance: Instance, success: float) -> TreePolicy:
    """With the acceptances given as a table, the frontier spells out its channel's lists for unique answers too."""
    task = cf.Task(instance.prior, instance.accept)
    channel: Any = cf.frontier(task, verifications=instance.verifications, success=success).channel
    return one_observation(channel.lists, np.array([channel.given(row=row) for row in range(len(task))]))


def lemma_3(setting: Setting) -> Iterator[Row]:
    runs = audited(setting, "lemma-3", setting.size(400, 24), overrun=1)
    bounds = [run.instance.lemma_bound(run.success, run.reference) for run in runs]
    yield equal(
        "the audit's bound is kl₊(s ‖ V_n(r)) − D(q ‖ r)",
        ((bound, run.report.slack.lemma_bound) for bound, run in zip(bounds, runs, strict=True)),
    )
    yield from bounding(
        "(7) at a random reference prior", [(bound, run.information) for bound, run in zip(bounds, runs, strict=True)]
    )
    tight = []
    for instance, rng in hard_instances(setting, "lemma-3-tight", setting.size(100, 6)):
        success = hard_success(instance, rng)
        report = cf.audit(instance.task, _ideal_protocol(instance, success), slack=False)
        tight.append((instance.lemma_bound(success, instance.frontier(success).reference), report.information_upper))
    yield equal("(7) is an equality for the ideal source and prior", tight, SOLVED)


def corollary_12(setting: Setting) -> Iterator[Row]:
    instances = [instance for instance, _ in hard_instances(setting, "corollary-12", setting.size(200, 12))]
    prices = [(instance, instance.frontier(1).bits) for instance in instances]
    yield equal(
        "(26): R_n(q, 1) is the polytope's least entropy", ((polytope_price(one), bits) for one, bits in prices), SOLVED
    )
    yield equal(
        "(27): the clipped formula for unique answers",
        ((zero_error_price(one.prior, one.verifications), bits) for one, bits in prices if one.unique),
    )
    rng = setting.rng("corollary-12-free")
    free = (unique_answers(random_prior(rng, size), size - 1 + spare) for size in range(1, 7) for spare in (0, 2))
    yield equal("the price is zero once n + 1 ≥ M", ((0, instance.frontier(1).bits) for instance in free))


def appendix_b(setting: Setting) -> Iterator[Row]:
    runs = audited(setting, "appendix-b", setting.size(400, 24), overrun=2)
    laws = [run.ledger.laws(run.reference) for run in runs]
    yield equal("the reference law is a probability", ((1, simulated.sum()) for _, simulated in laws))
    yield holds("it is positive wherever the true law is", (simulated[true > 0].all() for true, simulated in laws))
    budgets = [divergence(run.instance.prior, run.reference) + run.information for run in runs]
    yield equal(
        "(6), (16): D(P ‖ P̃) = D(q ‖ r) + B_aux",
        zip((run.ledger.change_of_measure(run.reference) for run in runs), budgets, strict=True),
    )
    blind = [(run, run.ledger.success(run.instance.verifications, run.reference)) for run in runs]
    yield at_most("P̃(acc, N ≤ n) ≤ V_n(r)", ((chance, run.instance.unaided(run.reference)) for run, chance in blind))
    yield at_most(
        "kl(P(E_n) ‖ P̃(E_n)) ≤ D(q ‖ r) + B_aux",
        zip((kl(run.success, chance) for run, chance in blind), budgets, strict=True),
    )
    tails = []
    for run in runs:
        cap = run.instance.verifications
        affordable = cf.frontier(run.instance.task, verifications=cap, bits=run.information).success_upper
        tails.append((run.report.success, run.ledger.overrun(cap) + (affordable or 0)))
    yield at_most("P(acc) ≤ P(N > n) + the best s with R_n ≤ B_aux", tails)


def appendix_e(setting: Setting) -> Iterator[Row]:
    skewed = unique_answers([8, 1, 1], 1)
    point = skewed.frontier(1)
    yield exact("q = (0.8, 0.1, 0.1), n = 1: bits at zero error", 0.2, point.bits, tolerance=ROUNDING)
    at_prior = cf.converse(skewed.task, verifications=1, success=1, reference=skewed.prior)
    yield exact("the bound at r = q", "0.1520", at_prior.reference_bound)
    yield equal("inclusions (1, 1/2, 1/2)", zip((1, 1 / 2, 1 / 2), point.channel.inclusion, strict=True))
    yield equal("r = (2/3, 1/6, 1/6) attains (5)", [(skewed.lemma_bound(1, np.array([4, 1, 1]) / 6), point.bits)])
    sizes = [(size, cap) for size in (2, 3, 5, 8, 64, 1000) for cap in (0, 1, 2, 6) if cap < size - 1]
    yield equal(
        "(28): a uniform prior gives kl₊(s ‖ (n + 1) / M)",
        (
            (kl_plus(s, (cap + 1) / size), cf.frontier(cf.Task([1] * size), verifications=cap, success=s).bits)
            for (size, cap), s in product(sizes, (0.2, 0.6, 0.95, 1))
        ),
    )
    yield holds(
        "B bits give zero error exactly if n + 1 ≥ M / 2^B",
        (
            cf.frontier(cf.Task([1] * size), bits=bits, success=1).verifications == math.ceil(size / 2**bits) - 1
            for size, bits in product((7, 64, 1000), (0, 1, 2, 2.5, 6))
        ),
    )
    lopsided = Instance(np.full(4, 1 / 4), np.array([[1, 0], [1, 0], [1, 0], [0, 1]], dtype=bool), 0)
    price = lopsided.frontier(1).bits
    yield exact("responses {1, 2, 3} and {4}: bits", "0.811", price)
    yield equal("which is h₂(1/4)", [(h2(1 / 4), price)], SOLVED)
    at_prior = cf.converse(lopsided.task, success=1, reference=lopsided.prior)
    yield exact("while the bound at r = q is", "0.415", at_prior.reference_bound)
    yield equal("a transitive symmetry makes r = q exact", _symmetric(setting), SOLVED)
    yield from _random_budget()


def _symmetric(setting: Setting) -> Iterator[tuple[float, float]]:
    """The responses are the rotations of one set of worlds."""
    for index in range(setting.size(60, 6)):
        rng = setting.rng("appendix-e", index)
        size = int(rng.integers(7, 12))
        accepted = rng.permutation(size) < rng.integers(2, 4)
        accept = np.array([np.roll(accepted, turn) for turn in range(size)])
        instance = Instance(np.full(size, 1 / size), accept, index % 2)
        success = hard_success(instance, rng)
        yield kl_plus(success, instance.unaided()), instance.frontier(success).bits


def _random_budget() -> Iterator[Row]:
    """Verify three answers in a random order until one is accepted."""
    three, tree = unique_answers([1, 1, 1], 3), Builder()
    root, *others = (tree.listing([*order, order[-1]]) for order in permutations(range(3)))
    for count, other in enumerate(others, 2):
        root = tree.toss(1 / count, other, root)
    policy = tree.policy(root)
    given = (cf.audit(three.task.weighted(answer), policy, slack=False) for answer in np.eye(3))
    yield equal(
        "a random order: N is uniform given each answer",
        ((1 / 3, outcome.probability) for report in given for outcome in report.law),
    )
    report = cf.audit(three.task, policy, slack=False)
    yield exact("its success", 1.0, report.success, tolerance=ROUNDING)
    mean = sum(end.probability * replace(three, verifications=end.verifications).unaided() for end in report.law)
    yield exact("but E V_N(q) is 8/9", 8 / 9, mean, tolerance=ROUNDING)
