"""Calling first under an exact verifier: Theorem 7, and Appendix G's limits to it."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations
from typing import Any

import numpy as np

import callfront as cf
from callfront.paper.item import Setting
from callfront.paper.rows import Row, exact, holds
from callfront.paper.statements.calls import both_orders
from callfront.paper.statements.claims import ROUNDING, at_most, equal
from callfront.paper.statements.formulas import h2
from callfront.paper.statements.instances import hard_instances, unique_answers
from callfront.paper.statements.ledger import ledger_of
from callfront.paper.statements.protocols import Builder, random_protocol
from callfront.paper.statements.recursions import Bellman, listed_value
from callfront.policies.designed import DesignedNode
from callfront.policies.tree import TreePolicy


def theorem_7(setting: Setting) -> Iterator[Row]:
    yield from _replacement(setting)
    interleaved, listed, totals = [], [], []
    for instance, rng in hard_instances(setting, "theorem-7-optima", setting.size(80, 6), most_worlds=7):
        worlds, calls, cap = len(instance.prior), int(rng.integers(1, 3)), instance.verifications
        replies = [rng.permutation(worlds) % size for size in (2, 2, 3)]
        noisy = rng.dirichlet([0.5, 0.5], worlds)
        task = instance.with_sources(dict(enumerate([*replies, noisy])))
        kernels = [*(np.eye(3)[column] for column in replies), noisy]
        everything, ours = Bellman(instance, kernels), cf.plan(task, calls=calls, verifications=cap).success
        interleaved.append((everything.best(calls, cap), ours))
        listed.append((listed_value(instance, kernels, instance.prior, calls), ours))
        totals.append((everything.best(calls + 1, calls + 1, calls + 1), cf.plan(task, total=calls + 1).success))
    yield equal("no interleaving beats the source-first plan", interleaved)
    yield equal("(8): its success is the best E V_n(posterior)", listed)
    yield equal("nor under a total cap", totals)


def _replacement(setting: Setting) -> Iterator[Row]:
    """Random protocols that do call after a verification. Their sources depend on earlier requests and replies."""
    successes, capped, ordered, same = [], [], [], []
    for instance, rng in hard_instances(setting, "theorem-7", setting.size(400, 20)):
        calls, checks = rng.integers(1, 4, 2).tolist()
        total = int(rng.integers(2, calls + checks + 1))
        while True:
            policy = random_protocol(replace(instance, verifications=checks), rng, calls=calls, total=total, fixed=True)
            if not (before := ledger_of(instance, policy)).source_first:
                break
        moved: Any = cf.source_first(instance.task, policy).policy
        after = ledger_of(instance, moved)
        successes.append((before.success(), after.success()))
        capped.append(all(used <= cap for used, cap in zip(after.most, before.most, strict=True)))
        ordered.append(after.source_first)
        same.append(_mechanisms(moved) <= _mechanisms(policy))
    yield holds("the replacement makes all its calls first", ordered)
    yield holds("to the same sources", same)
    yield at_most("with at least the same success", successes)
    yield holds("within the same caps on Q, N and Q + N", capped)

    # Only the first world says yes, and it is rejected by then. Once calls come first, the caps must cut that branch.
    three, tree = unique_answers([1, 1, 1], 1), Builder()
    policy = tree.policy(
        tree.verify(0, tree.ask([1, 0, 0], [tree.output(1), tree.ask([0, 1, 0], [tree.output(2)] * 2)]))
    )
    moved = cf.source_first(three.task, policy).policy
    yield exact("also where an impossible branch passes them", (1, 1, 2), ledger_of(three, moved).most)


def _mechanisms(policy: TreePolicy) -> set[Any]:
    return {(node.source, node.kernel) for node in policy.nodes if isinstance(node, DesignedNode)}


def appendix_g(setting: Setting) -> Iterator[Row]:
    masks = {"{2, 3}": [0, 0, 1, 1], "{1}": [0, 1, 0, 0], "{3}": [0, 0, 0, 1]}
    yield exact("three masks: two adaptive calls succeed", 1.0, cf.plan(cf.Task(sources=masks), calls=2).success)
    pairs = (cf.Task(sources=dict(two)) for two in combinations(masks.items(), 2))
    yield equal("each fixed pair reaches 3/4", ((3 / 4, cf.plan(task, calls=2).success) for task in pairs))

    tree = Builder()
    policy = tree.policy(tree.verify(0, tree.ask([0, 0, 1], [tree.output(1), tree.output(2)])))
    rares = [(p, unique_answers([1 - 2 * p, p, p], 1)) for p in (0.45, 0.25, 0.1, 0.001)]
    moves = [(p, cf.source_first(instance.task, policy)) for p, instance in rares]
    yield holds(
        "q = (1 − 2p, p, p): zero error in both orders",
        (
            report.success >= 1 - ROUNDING and (report.calls, report.verifications) == (1, 1)
            for _, move in moves
            for report in (move.before, move.after)
        ),
    )
    yield equal("verifying first makes 2p calls", ((2 * p, move.before.expected_calls) for p, move in moves))
    yield equal("and uses 2p bits", ((2 * p, move.before.information_upper) for p, move in moves))
    yield equal("calling first uses h₂(p) bits", ((h2(p), move.after.information_upper) for p, move in moves))
    yield equal(
        "and no source-first protocol makes under 1 call",
        ((1, both_orders(instance.with_sources({"third": [0, 0, 1]}), 1)[1]) for _, instance in rares),
    )
