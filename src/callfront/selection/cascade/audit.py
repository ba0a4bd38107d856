"""What a cascade with thresholds or a forest achieves on a log."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np

from callfront.core.errors import InputError, quoted
from callfront.core.information import entropy_terms
from callfront.core.spelling import match_names
from callfront.policies.cascade import Attempt, CascadePolicy
from callfront.search.driver import Driver
from callfront.selection.cascade.attempts import VERDICT, Attempts, scored
from callfront.selection.cascade.fronts import feature_cost
from callfront.selection.forest import leaves_of
from callfront.tables.audit.auditing import Audit, Outcome
from callfront.tables.cascades.draws import most_draws
from callfront.tables.columns import Indices
from callfront.tables.costs import Costs
from callfront.tables.held_out import Units
from callfront.tables.task import Task

_BATCH = 4096  # Rows between two looks at the driver.


def audit_cascade(task: Task, policy: CascadePolicy, costs: Costs, driver: Driver) -> Audit:
    """The information is that of the forest's choice of a list, which is all that the policy takes from features."""
    attempts, places = _attempts_for(task, policy, costs)
    fee = feature_cost(costs, match_names(policy.sources, [source.name for source in task.sources]).values())
    solved, paid, followed = np.zeros(len(task)), 0.0, 0.0
    # By calls and checks: the chance that a run ends there, and that it does so with a right answer.
    ends: dict[tuple[int, int], Any] = defaultdict(lambda: np.zeros(2))
    chosen = [np.zeros(len(branch.lists)) for branch in policy.branches]
    for side, index, rows in _assignments(task, policy, driver):
        branch = policy.branches[side]
        own, calls = places[branch.lists[index]], len(policy.sources) * (len(branch.lists) > 1)
        reached = branch.chance * task.prior[rows]
        chosen[side][index] += task.prior[rows].sum()
        followed += reached.sum()
        paid += fee * reached.sum() if calls else 0.0
        for position, at in enumerate(own):
            checked = position + 1 < len(own)
            wins = reached * (attempts.won if checked else attempts.right)[at, rows]
            going = reached * attempts.rejected[at, rows] * checked
            solved[rows] += wins
            paid += reached @ (attempts.cost[attempts.model[at], rows] + attempts.check * checked)
            ends[calls, position + checked] += (reached - going).sum(), wins.sum()
            reached = going
    law = tuple(
        Outcome(calls=calls, verifications=checks, probability=float(chance), success=float(wins))
        for (calls, checks), (chance, wins) in sorted(ends.items())
        if chance > 0
    )
    within = np.bincount([one.verifications for one in law], [one.success for one in law]).cumsum()
    bits = sum(one.chance * float(entropy_terms(own).sum()) for one, own in zip(policy.branches, chosen, strict=True))
    units, unfinished = Units(task), float(1 - followed) if driver.stopped and followed < 1 - 1e-9 else 0.0
    return Audit(
        success=min(1.0, float(solved.sum())),
        interval=units.share(solved * task.total)[1] if units.sampled and not unfinished else None,
        information=None if unfinished else max(0.0, bits),
        information_upper=float(entropy_terms(task.prior).sum()) if unfinished else max(0.0, bits),
        expected_calls=sum(one.calls * one.probability for one in law),
        expected_verifications=sum(one.verifications * one.probability for one in law),
        expected_cost=float(paid),
        calls=max(one.calls for one in law),
        verifications=len(within) - 1,
        total=max(one.calls + one.verifications for one in law),
        fallbacks=0.0,
        law=law,
        success_within=tuple(within.clip(max=1).tolist()),
        slack=None,
        stopped=driver.stopped,
        unfinished=unfinished,
    )


def _assignments(task: Task, policy: CascadePolicy, driver: Driver) -> Iterator[tuple[int, int, Indices]]:
    """Each branch and list, with rows that get it."""
    weighted = np.flatnonzero(task.weights)
    for start in range(0, len(weighted), _BATCH):
        if start and driver.should_stop():
            return
        rows, leaves = weighted[start : start + _BATCH], None
        if policy.forest is not None:
            leaves = leaves_of(policy.forest, [source.take(rows) for source in task.sources], len(rows))
        for side, branch in enumerate(policy.branches):
            choices = np.zeros_like(rows) if leaves is None or len(branch.lists) == 1 else branch.choices(leaves)
            for index in np.unique(choices).tolist():
                yield side, index, rows[choices == index]


def _attempts_for(task: Task, policy: CascadePolicy, costs: Costs) -> tuple[Attempts, dict[Any, list[int]]]:
    """The table of the policy's attempts on this task, and each list as indices into it."""
    if policy.scored and task.checker is None:
        raise InputError("the policy stops at a checker's score, but the log has none; name its column with --checker")
    if scored(task) and not policy.scored:
        raise InputError("the log's checker gives scores, but the policy has no thresholds; give it verdicts, 1 or 0")
    lists = dict.fromkeys(own for branch in policy.branches for own in branch.lists)
    names = match_names({attempt.model for own in lists for attempt in own}, task.responses)
    numbers, allowed = {name: model for model, name in enumerate(task.responses)}, most_draws(task)

    def keys(own: tuple[Attempt, ...]) -> Iterator[tuple[int, float, int]]:
        drawn: Counter[int] = Counter()
        for name, threshold in own:
            if name not in names:
                raise InputError(f"the log has no model {quoted(name)}; audit on problems that it was tried on")
            if drawn[model := numbers[names[name]]] >= allowed[model]:
                raise InputError(
                    f"the policy draws {quoted(name)} more than the {allowed[model]} times that some problem has; "
                    "add trials, or leave out such problems with least_trials"
                )
            yield model, VERDICT if threshold is None else threshold, drawn[model]
            drawn[model] += 1

    keyed = {own: list(keys(own)) for own in lists}
    thresholds: list[set[float]] = [set() for _ in task.responses]
    draws = np.zeros(len(task.responses), dtype=np.int64)
    for model, threshold, draw in (key for own in keyed.values() for key in own):
        thresholds[model].add(threshold)
        draws[model] = max(draws[model], draw + 1)
    attempts = Attempts(task, costs.verification, list(map(sorted, thresholds)), draws)
    return attempts, {own: [attempts.index[key] for key in keyed[own]] for own in lists}
