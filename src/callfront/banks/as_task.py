"""A small bank as a task, and a bank's plan as a tree."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from callfront.banks.bank import Bank
from callfront.core.errors import InputError, quoted, warn
from callfront.core.fields import field_of
from callfront.core.wrong_type import wrong_type
from callfront.policies.building import Listing, Place, grown, renamed
from callfront.policies.policy import Call, Output, Policy, Verify
from callfront.policies.replies import SourceType
from callfront.policies.tree import CallNode, Node, TreePolicy
from callfront.tables.sources import Categorical
from callfront.tables.task import Task

MOST_LATENT_VECTORS = 2**16
_MOST_CELLS = 2**24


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
        if policy.kind == "cascade":
            raise InputError("a cascade with thresholds or a forest is no tree; audit it on a log, or run it")
        if self.problem is self.task:
            raise InputError(f"this {policy.kind} policy is for a bank; give that bank in place of the task")
        return _unrolled(self.task, policy)


def tabled(problem: Any, verb: str) -> Tabled:
    """A task as it is, or a bank as the task with one world of equal weight for each latent vector."""
    if isinstance(problem, Task):
        if problem.checker is not None:
            warn(f"Here {verb} takes the verifier to be exact, and ignores the log's checker, which cascade uses.")
        return Tabled(problem, problem)
    if not isinstance(problem, Bank):
        raise wrong_type(verb, problem, "a Task or a small Bank")
    size, width = problem.field, problem.target.shape[1]
    worlds = size ** min(width, 64)
    if worlds > MOST_LATENT_VECTORS or worlds * (len(problem.sources) + len(problem.target)) > _MOST_CELLS:
        raise InputError(
            f"{verb} lists a bank's latent vectors, and {size}^{width} of them is past the limit of "
            f"{MOST_LATENT_VECTORS:,}, or {_MOST_CELLS:,} replies in all; use plan or profile, which list none"
        )
    field = field_of(size)
    latent = np.indices((size,) * width, dtype=field.dtype).reshape(width, -1).T
    targets, answers = np.unique(field.product(latent, problem.target.T), axis=0, return_inverse=True)
    names = np.array([_as_text(tuple(target)) for target in targets.tolist()], dtype=object)
    replies = problem.replies(latent).T
    sources = {problem.name(index): column for index, column in enumerate(replies)}
    task = Task(answers=names[answers], sources=sources, kinds=dict.fromkeys(sources, "categorical"), responses=names)
    return Tabled(task, problem)


def _as_text(response: Any) -> Any:
    return ",".join(map(str, response)) if isinstance(response, tuple) else response


def _unrolled(task: Task, policy: Policy) -> TreePolicy:
    """Step a bank's policy through every reply that can occur. It makes all its calls, and then tries a list."""
    sources = {source.name: source for source in task.sources if isinstance(source, Categorical)}
    answers, called = np.asarray(task.answers), {}
    known = set(task.responses)

    def state(replies: tuple[Any, ...], rows: Any) -> Any:
        stepper = policy.start(0)
        for reply in replies:
            stepper.tell(reply)
        if isinstance(stepper.step, Call):
            return replies, rows, stepper.step.source
        left, tried = {task.responses[answer] for answer in np.unique(answers[rows]).tolist()}, []
        while True:
            assert isinstance(stepper.step, Verify | Output)
            tried.append(_as_text(stepper.step.response))
            if tried[-1] not in known:
                raise InputError(
                    f"the plan tries {quoted(stepper.step.response)}, which the bank never has; give its own bank"
                )
            left.discard(tried[-1])
            if isinstance(stepper.step, Output):
                return Listing(tried)
            if not left:  # This verification must accept, so what would follow it never runs.
                return Listing([*tried, tried[-1]])
            stepper.tell(False)

    def step(given: tuple[tuple[Any, ...], Any, Any], place: Place) -> Node:
        replies, rows, name = given
        if name not in sources:
            raise InputError(
                f"step {len(replies)}: the plan calls the unknown source {quoted(name)}; give its own bank"
            )
        source = sources[name]
        called[name] = SourceType(source.kind, source.replies)
        codes = source.codes[rows]
        branches = tuple(
            (source.replies[code], place(state((*replies, source.replies[code]), rows[codes == code])))
            for code in np.unique(codes).tolist()
        )
        return CallNode(name, branches, branches[0][1])

    return TreePolicy(tuple(grown(state((), np.arange(len(task))), step, lambda given: given[0])), called)
