"""Calling first under an exact verifier: Theorem 7, and Appendix G's limits to it."""

from dataclasses import replace
from itertools import combinations
from typing import Any

import numpy as np

import callfront as cf
from callfront.paper.item import Setting
from callfront.paper.rows import exact
from callfront.paper.statements.calls import both_orders
from callfront.paper.statements.checks import ROUNDING, Checks, statement
from callfront.paper.statements.formulas import h2
from callfront.paper.statements.instances import hard_instances, unique_answers
from callfront.paper.statements.protocols import TreeBuilder, random_protocol
from callfront.paper.statements.recursions import Bellman, source_first_value
from callfront.paper.statements.transcripts import transcripts_of
from callfront.policies.designed import DesignedNode
from callfront.policies.tree import TreePolicy


@statement
def theorem_7(setting: Setting, check: Checks) -> None:
    _replacement(setting, check)
    for instance, rng in hard_instances(setting, "theorem-7-optima", setting.size(80, 6), most_worlds=7):
        worlds, calls, cap = len(instance.prior), int(rng.integers(1, 3)), instance.verifications
        replies = [rng.permutation(worlds) % size for size in (2, 2, 3)]
        noisy = rng.dirichlet([0.5, 0.5], worlds)
        task = instance.with_sources(dict(enumerate([*replies, noisy])))
        kernels = [*(np.eye(3)[column] for column in replies), noisy]
        interleaved, ours = Bellman(instance, kernels), cf.plan(task, calls=calls, verifications=cap).success
        check.equal("no interleaving beats the source-first plan", interleaved.best(calls, cap), ours)
        formula = source_first_value(instance, kernels, instance.prior, calls)
        check.equal("(8): its success is the best E V_n(posterior)", formula, ours)
        total = calls + 1
        check.equal("nor under a total cap", interleaved.best(total, total, total), cf.plan(task, total=total).success)


def _replacement(setting: Setting, check: Checks) -> None:
    """Apply `source_first` to random protocols with fixed sources that make some call after a verification."""
    for instance, rng in hard_instances(setting, "theorem-7", setting.size(400, 20)):
        calls, cap = rng.integers(1, 4, 2).tolist()
        total = int(rng.integers(2, calls + cap + 1))
        while True:
            policy = random_protocol(replace(instance, verifications=cap), rng, calls=calls, total=total, fixed=True)
            if not (before := transcripts_of(instance, policy)).source_first:
                break
        moved: Any = cf.source_first(instance.task, policy).policy
        after = transcripts_of(instance, moved)
        check.holds("the replacement makes all its calls first", after.source_first)
        check.holds("to the same sources", _sources(moved) <= _sources(policy))
        check.at_most("with at least the same success", before.success(), after.success())
        check.holds(
            "within the same caps on Q, N and Q + N", np.all(np.less_equal(after.worst_case, before.worst_case))
        )

    # The second call follows a yes that only world 0 gives, after world 0 was rejected, so it is never made.
    # Moving the calls before the verification makes that branch reachable, and the replacement must cut it off.
    three, tree = unique_answers([1, 1, 1], 1), TreeBuilder()
    calling = tree.ask([1, 0, 0], [tree.output(1), tree.ask([0, 1, 0], [tree.output(2)] * 2)])
    moved = cf.source_first(three.task, tree.policy(tree.verify(0, calling))).policy
    check.add(exact("also where an impossible branch passes them", (1, 1, 2), transcripts_of(three, moved).worst_case))


def _sources(policy: TreePolicy) -> set[Any]:
    return {(node.source, node.kernel) for node in policy.nodes if isinstance(node, DesignedNode)}


@statement
def appendix_g(setting: Setting, check: Checks) -> None:
    masks = {"{2, 3}": [0, 0, 1, 1], "{1}": [0, 1, 0, 0], "{3}": [0, 0, 0, 1]}
    check.add(exact("three masks: two adaptive calls succeed", 1.0, cf.plan(cf.Task(sources=masks), calls=2).success))
    for pair in combinations(masks.items(), 2):
        check.equal("each fixed pair reaches 3/4", 3 / 4, cf.plan(cf.Task(sources=dict(pair)), calls=2).success)
    tree = TreeBuilder()
    policy = tree.policy(tree.verify(0, tree.ask([0, 0, 1], [tree.output(1), tree.output(2)])))
    for p in (0.45, 0.25, 0.1, 0.001):
        instance = unique_answers([1 - 2 * p, p, p], 1)
        moved = cf.source_first(instance.task, policy)
        for report in (moved.before, moved.after):
            valid = report.success >= 1 - ROUNDING and (report.calls, report.verifications) == (1, 1)
            check.holds("q = (1 − 2p, p, p): zero error in both orders", valid)
        check.equal("verifying first makes 2p calls", 2 * p, moved.before.expected_calls)
        check.equal("and uses 2p bits", 2 * p, moved.before.information_upper)
        check.equal("calling first uses h₂(p) bits", h2(p), moved.after.information_upper)
        _, source_first = both_orders(instance.with_sources({"third": [0, 0, 1]}), 1)
        check.equal("and no source-first protocol makes under 1 call", 1, source_first)
