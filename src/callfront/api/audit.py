"""The verbs `audit` and `source_first`."""

from collections.abc import Mapping
from typing import Any

from callfront.api.bank_forms import audit_by_algebra, source_first_by_algebra
from callfront.api.budget import under_reference
from callfront.api.cutoffs import refuse_past_cutoff, refuse_tree_past_cutoff
from callfront.banks.as_task import tabled
from callfront.banks.bank import Bank
from callfront.core.errors import InputError
from callfront.core.numbers import count
from callfront.policies.cascade import CascadePolicy
from callfront.policies.portfolio import PortfolioPolicy
from callfront.policies.tree import VerifyNode
from callfront.search.driver import Driver
from callfront.selection.cascade.audit import audit_cascade
from callfront.tables.audit.auditing import Audit, audit_of
from callfront.tables.audit.transform import Reordered, reordered
from callfront.tables.costs import read_all_costs, read_costs, wrong_answer_costs
from callfront.tables.task import Task


def audit(
    task: Task | Bank,
    policy: Any,
    *,
    verifications: int | None = None,
    reference: Any = None,
    costs: Mapping[Any, Any] | None = None,
    slack: bool = True,
    time_limit: float | None = None,
    threads: int | None = None,
) -> Audit:
    """Evaluate a policy exactly: its success, the distribution of its calls and verifications, and its information.

    The information is Σ E[KL(K_t(· | Θ, history) ‖ K_t(· | history))] over the calls (*Verification with
    Transfer*, equation 3). `slack` compares it with R_n and with Lemma 3 under the prior `reference` (the task's
    by default), for success within `verifications` (by default the most that the policy makes). `task` may be a
    bank, on which a linear policy takes only a few row reductions, and `policy` a result that holds one. On a table
    the sums take one step for each world at each node that it reaches; the slack takes as long as one point of
    `frontier`. If the time limit stops it, the bounds are weaker or some runs are `unfinished`.

    The task may hold new rows: columns are matched by name, and an unseen reply takes the policy's fallback. With
    pass counts each verification is of a fresh draw, and there is no slack. `costs` is as for `price`.

    >>> from callfront import Task, plan
    >>> task = Task(sources={"half": [0, 0, 1, 1]})
    >>> report = audit(task, plan(task, calls=1, verifications=1))
    >>> report.success, report.information, report.expected_calls, report.success_within
    (1.0, 1.0, 1.0, (0.0, 1.0))
    """
    if isinstance(portfolio := getattr(policy, "policy", policy), PortfolioPolicy):
        from callfront.api.portfolio import audit_portfolio

        if any(option is not None for option in (verifications, reference, costs)):
            raise InputError("verifications, reference and costs do not apply to a portfolio; leave them out")
        with Driver(time_limit, threads) as driver:
            return driver.deliver(audit_portfolio(task, portfolio, driver))  # type: ignore[return-value]
    if isinstance(cascade := getattr(policy, "policy", policy), CascadePolicy) and isinstance(task, Task):
        if verifications is not None or reference is not None or wrong_answer_costs(costs, task):
            raise InputError("verifications, reference and costs of wrong answers do not apply here; leave them out")
        priced, prices, _ = read_all_costs(costs, task)
        refuse_past_cutoff("audit", task, True, True, costs)
        with Driver(time_limit, threads) as driver:
            return driver.deliver(audit_cascade(priced, cascade, prices, driver))
    if not slack and (verifications is not None or reference is not None):
        raise InputError("verifications and reference apply only to the slack; leave them out, or ask for it")
    if isinstance(task, Bank) and reference is None:
        with Driver(time_limit, threads) as driver:
            if report := audit_by_algebra(task, policy, verifications, costs, slack):
                return driver.deliver(report)
    table = tabled(task, "audit", "under noise, for a reference, or for a policy that is not linear")
    if verifications is not None or reference is not None:
        table.task.refuse_counts(
            "the slack, which verifications and reference are for,",
            "it assumes a source that can foresee which draws pass",
        )
    cap = None if verifications is None else count("verifications", verifications)
    reweighted = (under_reference(table.task, reference) or table.task) if slack else None
    tree = table.as_tree(policy)
    if wrong_answer_costs(costs, table.task) and any(isinstance(node, VerifyNode) for node in tree.nodes):
        raise InputError("costs of wrong answers are for policies that verify nothing; leave them out")
    priced, prices, _ = read_all_costs(costs, table.task)
    refuse_tree_past_cutoff("audit", task, tree, costs)
    with Driver(time_limit, threads) as driver:
        return driver.deliver(audit_of(priced, tree, prices, cap, reweighted, driver))


def source_first(task: Task | Bank, policy: Any) -> Reordered:
    """A policy that makes all its calls first, with no less success and under the same caps.

    It follows `policy` as if every verification were rejected, and then verifies what that would have tried
    (*Verification with Transfer*, Theorem 7). The expected calls may rise. It refuses a noisy verifier, and a
    source that may depend on verifications. For a tree the cost is linear in the size of the result.

    >>> from callfront import Task, price
    >>> task = Task([8, 1, 1], sources={"third": [0, 0, 1]})
    >>> moved = source_first(task, price(task, verifications=1, success=1))
    >>> moved.before.expected_calls, moved.after.expected_calls, moved.after.success
    (0.2, 1.0, 1.0)
    """
    if isinstance(task, Bank) and (found := source_first_by_algebra(task, policy)):
        return found
    table = tabled(task, "source_first", "under noise, or for a policy that is not linear")
    table.task.refuse_counts("source_first", "it would merge the repeated draws of a list")
    tree, costs, driver = table.as_tree(policy), read_costs(None, table.task), Driver()
    refuse_tree_past_cutoff("source_first", task, tree)
    before = audit_of(table.task, tree, costs, None, None, driver)
    if (given := getattr(policy, "policy", policy)).kind in ("linear", "likelihood"):  # These already call first.
        return Reordered(policy=given, before=before, after=before)
    moved = reordered(table.task, tree, before)
    return Reordered(
        policy=table.for_user(moved), before=before, after=audit_of(table.task, moved, costs, None, None, driver)
    )
