"""A bank's policy for the fewest expected calls: toss a coin, and then verify some candidates before the last calls."""

import math
import random
from dataclasses import dataclass
from itertools import chain, pairwise
from typing import Any, ClassVar, NamedTuple

from callfront.core.documents import content_of
from callfront.core.errors import InputError, place, quoted
from callfront.core.results import Json
from callfront.policies import linear
from callfront.policies.linear import LinearPolicy
from callfront.policies.policy import Call, Output, Policy, Steps, Verify


class Branch(NamedTuple):
    chance: float
    stages: tuple[LinearPolicy, ...]  # One or two. The sources of the second start with those of the first.


@dataclass(frozen=True, repr=False)
class StagedPolicy(Policy):
    """Follow one of the `branches`, drawn by its chance.

    Each stage calls those of its sources that have not replied yet, and verifies up to its own number of candidates,
    passing over any that were rejected. The last stage then outputs its next candidate.
    """

    kind: ClassVar[str] = "staged"
    branches: tuple[Branch, ...]

    def steps(self, coins: random.Random) -> Steps:
        (branch,) = coins.choices(self.branches, [branch.chance for branch in self.branches])
        replies: list[int] = []
        rejected: set[tuple[int, ...]] = set()
        for stage in branch.stages:
            for source in stage.sources[len(replies) :]:
                replies.append(stage.element(source, (yield Call(source))))
            untried = (candidate for candidate in stage.candidates(replies) if candidate not in rejected)
            last_stage = stage is branch.stages[-1]
            for spent, (candidate, following) in enumerate(pairwise(chain(untried, [None]))):
                assert candidate is not None
                if last_stage and (spent == stage.verifications or following is None):
                    return Output(candidate, verified=False)
                if spent == stage.verifications:
                    break
                if (yield Verify(candidate)):
                    return Output(candidate, verified=True)
                rejected.add(candidate)
        raise InputError("the verifier rejected every candidate, so the replies contradict the bank; check both")

    def content(self) -> Json:
        return {
            "branches": [
                {"chance": chance, "stages": [stage.to_json() for stage in stages]} for chance, stages in self.branches
            ]
        }

    def __repr__(self) -> str:
        return f"<StagedPolicy: {len(self.branches)} branch{'es' if len(self.branches) > 1 else ''}>"


def branches_of(policy: LinearPolicy | StagedPolicy) -> tuple[Branch, ...]:
    return policy.branches if isinstance(policy, StagedPolicy) else (Branch(1.0, (policy,)),)


def from_json(data: Json) -> StagedPolicy:
    given = content_of(data, ("kind", "branches")).get("branches")
    if not isinstance(given, list):
        raise InputError(f"the policy's branches are {quoted(given)}, not a list; save the plan again")
    branches = []
    for index, branch in enumerate(given):
        with place(f"branch {index}"):
            branches.append(_read_branch(branch))
    if abs(math.fsum(branch.chance for branch in branches) - 1) > 1e-9:
        raise InputError("the chances of the policy's branches do not add up to 1; save the plan again")
    return StagedPolicy(tuple(branches))


def _read_branch(given: Any) -> Branch:
    if not isinstance(given, dict) or given.keys() != {"chance", "stages"}:
        raise InputError("it must have a chance and stages, and nothing else; save the plan again")
    chance, stored = given["chance"], given["stages"]
    if type(chance) not in (int, float) or not 0 <= chance <= 1:
        raise InputError(f"its chance is {quoted(chance)}, not a probability; save the plan again")
    if not isinstance(stored, list) or len(stored) not in (1, 2) or not all(isinstance(one, dict) for one in stored):
        raise InputError("its stages are not one or two linear policies; save the plan again")
    stages = tuple(map(linear.from_json, stored))
    first, last = stages[0], stages[-1]
    same_targets = first.field.size == last.field.size and first.gains.shape[1] == last.gains.shape[1]
    if not same_targets or last.sources[: len(first.sources)] != first.sources:
        raise InputError("its second stage does not continue the first; save the plan again")
    return Branch(chance, stages)
