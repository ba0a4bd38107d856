"""A small bank as a task, and a bank's plan as a tree."""

from dataclasses import dataclass
from itertools import count
from typing import Any, NamedTuple

import numpy as np

from callfront.banks.bank import Bank
from callfront.core.errors import InputError, quoted, warn
from callfront.core.fields import field_of
from callfront.core.wrong_type import wrong_type
from callfront.policies.building import Listing, Place, grown, renamed, tossed
from callfront.policies.policy import Call, Output, Policy, Stepper
from callfront.policies.staged import Branch, StagedPolicy
from callfront.policies.tree import CallNode, Node, OutputNode, TreePolicy, VerifyNode
from callfront.tables.sources import Categorical, Noisy, source_type
from callfront.tables.task import Task

MOST_LATENT_VECTORS = 2**16
_MOST_CELLS = 2**24
_MOST_NODES, _MOST_NOISY_NODES = 2**19, 2**14  # Of an unrolled policy. Under noise each run decodes by likelihood.


@dataclass(frozen=True)
class Tabled:
    """A user's problem as a task. A bank's responses are tuples for the user, and text in the task."""

    task: Task
    problem: Task | Bank

    def for_user(self, policy: TreePolicy) -> TreePolicy:
        return policy if self.problem is self.task else renamed(policy, lambda text: tuple(map(int, text.split(","))))

    def as_tree(self, policy: Any) -> TreePolicy:
        """A policy, or a result that holds one, in the task's terms."""
        policy = getattr(policy, "policy", policy)
        if not isinstance(policy, Policy):
            raise wrong_type("the argument policy", policy, "a plan, a price or a saved policy")
        if isinstance(policy, TreePolicy):
            return policy if self.problem is self.task else renamed(policy, _as_text)
        if policy.kind == "portfolio":
            raise InputError("a portfolio is no tree; audit it on a table of run times, or run it")
        if policy.kind == "cascade":
            raise InputError("a cascade with thresholds or a forest is no tree; audit it on a log, or run it")
        if self.problem is self.task:
            raise InputError(f"this {policy.kind} policy is for a bank; give that bank in place of the task")
        return _unrolled(self.task, policy)


def tabled(problem: Any, verb: str, when: str = "") -> Tabled:
    """A task as it is, or a bank as the task with one world of equal weight for each latent vector.

    `when` says what makes the verb need the table, for the error if that is too large.
    """
    if isinstance(problem, Task):
        if problem.checker is not None:
            warn(f"Here {verb} takes the verifier to be exact, and ignores the log's checker, which cascade uses.")
        return Tabled(problem, problem)
    if not isinstance(problem, Bank):
        raise wrong_type(verb, problem, "a Task or a Bank")
    size, width = problem.field, problem.target.shape[1]
    if not fits_a_table(problem):
        raise InputError(
            f"{verb} lists a bank's latent vectors{f' {when}' if when else ''}, and {size}^{width} of them is past the "
            f"limit of {MOST_LATENT_VECTORS:,}, or {_MOST_CELLS:,} replies in all; give a smaller bank, or use plan"
        )
    field = field_of(size)
    latent = np.indices((size,) * width, dtype=field.dtype).reshape(width, -1).T
    targets, answers = np.unique(field.product(latent, problem.target.T), axis=0, return_inverse=True)
    names = np.array([_as_text(tuple(target)) for target in targets.tolist()], dtype=object)
    sources, kinds = {}, {}
    for index, (column, noise) in enumerate(zip(problem.replies(latent).T, problem.noise, strict=True)):
        name = problem.name(index)
        kinds[name] = "noisy" if noise else "categorical"
        sources[name] = np.where(column[:, None] == np.arange(size), 1 - noise, noise / (size - 1)) if noise else column
    errors: dict[str, Any] = {"false_accept": problem.false_accept, "false_reject": problem.false_reject}
    task = Task(answers=names[answers], sources=sources, kinds=kinds, responses=names, repeat=problem.repeat, **errors)
    return Tabled(task, problem)


def latent_vectors(bank: Bank) -> int:
    """Their number, or at least 2^64."""
    return int(bank.field ** min(bank.target.shape[1], 64))


def fits_a_table(bank: Bank) -> bool:
    columns = len(bank.sources) + len(bank.target) + bank.field * int(np.count_nonzero(bank.noise))
    return latent_vectors(bank) <= min(MOST_LATENT_VECTORS, _MOST_CELLS // columns)


def _as_text(response: Any) -> Any:
    return ",".join(map(str, response)) if isinstance(response, tuple) else response


class _Run(NamedTuple):
    """A run of a policy so far."""

    told: tuple[Any, ...]  # The last reply and the `told` before it; empty at the start.
    rows: Any  # The worlds that can give those replies.
    stepper: Stepper


def _unrolled(task: Task, policy: Policy) -> TreePolicy:
    """Step a bank's policy through every reply and verdict that can occur."""
    if isinstance(policy, StagedPolicy) and len(policy.branches) > 1:
        trees = [_unrolled(task, StagedPolicy((Branch(1.0, stages),))) for _, stages in policy.branches]
        tree, passed = trees[0], policy.branches[0].chance
        for other, (chance, _) in zip(trees[1:], policy.branches[1:], strict=True):
            passed += chance
            tree = tossed(tree, other, chance / passed if passed else 0.0)
        return tree
    sources, called = {source.name: source for source in task.sources}, {}
    answers, codes = np.asarray(task.answers), {response: code for code, response in enumerate(task.responses)}
    most = _MOST_NOISY_NODES if task.noisy_verifier or "noisy" in task.kinds.values() else _MOST_NODES
    numbers = count()

    def following(run: _Run, reply: Any, rows: Any, in_place: bool) -> _Run:
        """A stepper cannot be copied, so only one reply continues it in place, and the others replay the run."""
        stepper, told, earlier = run.stepper, run.told, []
        if not in_place:
            while told:
                earlier.append(told[0])
                told = told[1]
            stepper = policy.start(0)
        for given in (*reversed(earlier), reply):
            stepper.tell(given)
        return _Run((reply, run.told), rows, stepper)

    def node(run: _Run, place: Place) -> Node:
        step = run.stepper.step
        if isinstance(step, Call):
            source = sources.get(step.source)
            if not isinstance(source, Categorical | Noisy):
                raise InputError(f"the plan calls the unknown source {quoted(step.source)}; give its own bank")
            called[step.source] = source_type(source)
            parts = dict.fromkeys(source.replies, run.rows)
            if isinstance(source, Categorical):
                seen = source.codes[run.rows]
                parts = {source.replies[code]: run.rows[seen == code] for code in np.unique(seen).tolist()}
            branches = tuple((reply, place(following(run, reply, rows, False))) for reply, rows in parts.items())
            return CallNode(step.source, branches, branches[0][1])
        if (response := _as_text(step.response)) not in codes:
            raise InputError(f"the plan tries {quoted(step.response)}, which the bank never has; give its own bank")
        if isinstance(step, Output):
            return OutputNode(response)
        accepted = place(Listing([response]) if policy.stops_at_a_pass else following(run, True, run.rows, False))
        rows = run.rows if task.false_reject else run.rows[answers[run.rows] != codes[response]]
        # With no world left this verification must accept, so what would follow it never runs.
        return VerifyNode(response, accepted, place(following(run, False, rows, True)) if len(rows) else accepted)

    def key(_: _Run) -> int:
        if (number := next(numbers)) > most:
            raise InputError(f"the plan has over {most:,} branches to follow on the bank's table; give a shorter plan")
        return number

    return TreePolicy(tuple(grown(_Run((), np.arange(len(task)), policy.start(0)), node, key)), called)
