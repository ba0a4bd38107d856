"""A cascade with a threshold for each model, whose list of attempts a forest may choose."""

import math
import random
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

from callfront.core.documents import content_of
from callfront.core.errors import InputError, place, quoted
from callfront.core.results import Json, plain
from callfront.policies.designed import read_chances
from callfront.policies.policy import Call, Output, Policy, Steps, Verify

if TYPE_CHECKING:
    from callfront.policies.forest import Forest, Integers


class Attempt(NamedTuple):
    model: Any
    threshold: float | None = None  # The least score that is accepted. None where the checker gives verdicts.


@dataclass(frozen=True, eq=False)
class Branch:
    """One side of the policy's coin. With several `lists`, a problem gets the one of least loss over its leaves."""

    chance: float
    lists: tuple[tuple[Attempt, ...], ...]
    losses: "Integers | None" = field(default=None, repr=False)  # The forest's nodes × lists.

    def choices(self, leaves: "Integers") -> Any:
        """The list for one problem's `leaves`, or for each row of them."""
        assert self.losses is not None
        return self.losses[leaves].sum(axis=-2).argmin(axis=-1)


@dataclass(frozen=True, eq=False, repr=False)
class CascadePolicy(Policy):
    """Tries the attempts of a list in turn, and stops at the first that the checker accepts. The last is not checked.

    `verify` may return a score where an attempt has a threshold.

    >>> policy = CascadePolicy((Branch(1.0, ((Attempt("small", 0.8), Attempt("large", 0.5)),)),))
    >>> policy.route(), policy.run(None, lambda model: 0.9).answer, policy.run(None, lambda model: 0.7).answer
    (('small', 'large'), 'small', 'large')
    """

    kind: ClassVar[str] = "cascade"
    branches: tuple[Branch, ...]
    forest: "Forest | None" = None

    def __repr__(self) -> str:
        return f"CascadePolicy(lists={sum(len(one.lists) for one in self.branches)}, sources={len(self.sources)})"

    @property
    def sources(self) -> tuple[Any, ...]:
        """The features that it may ask for."""
        return () if self.forest is None else self.forest.sources

    @property
    def scored(self) -> bool:
        """Whether it expects scores from the checker, and not verdicts."""
        return self.branches[0].lists[0][0].threshold is not None

    def steps(self, coins: random.Random) -> Steps:
        (branch,) = coins.choices(self.branches, [one.chance for one in self.branches])
        *checked, last = branch.lists[0]
        if self.forest is not None and len(branch.lists) > 1:
            replies = {}
            for source in self.forest.sources:
                replies[source] = yield Call(source)
            *checked, last = branch.lists[branch.choices(self.forest.leaves(self.forest.values(replies.__getitem__)))]
        for model, threshold in checked:
            if (yield Verify(model, threshold=threshold)):
                return Output(model, True)
        return Output(last.model, False, threshold=last.threshold)

    def content(self) -> Json:
        branches = []
        for branch in self.branches:
            branches.append({"chance": branch.chance, "lists": [list(map(plain_attempt, own)) for own in branch.lists]})
            if self.forest is not None and branch.losses is not None:
                branches[-1]["losses"] = branch.losses[self.forest.nodes < 0].T.tolist()
        return {"branches": branches} | ({} if self.forest is None else {"forest": self.forest.to_json()})


def plain_attempt(attempt: Attempt) -> Json:
    return {"model": plain(attempt.model)} | ({} if attempt.threshold is None else {"threshold": attempt.threshold})


def from_json(data: Json) -> CascadePolicy:
    content, forest = content_of(data, ("kind", "branches", "forest")), None
    if "forest" in content:
        from callfront.policies.forest import forest_from_json  # Deferred: only a forest needs NumPy.

        forest = forest_from_json(content["forest"])
    branches = []
    for index, given in enumerate(_filled(content.get("branches"), "branches")):
        with place(f"branch {index}"):
            branches.append(_read_branch(given, forest))
    read_chances([branch.chance for branch in branches], len(branches), "the branches")
    if len({one.threshold is None for branch in branches for own in branch.lists for one in own}) > 1:
        raise InputError("only some attempts have a threshold; give one to all, or to none")
    return CascadePolicy(tuple(branches), forest)


def _read_branch(given: Any, forest: "Forest | None") -> Branch:
    if not isinstance(given, dict) or given.keys() - {"losses"} != {"chance", "lists"}:
        raise InputError(f"it is {quoted(given)}; give an object with chance and lists")
    lists = tuple(tuple(map(_read_attempt, _filled(own, "a list"))) for own in _filled(given["lists"], "lists"))
    if any(len(set(own)) > len({attempt.model for attempt in own}) for own in lists):
        raise InputError("a list has two thresholds for one model; give it one")
    if len(lists) == 1 and "losses" not in given:
        return Branch(given["chance"], lists)
    if forest is None:
        raise InputError("it has several lists or losses, but the policy has no forest; keep one list")
    import numpy as np

    from callfront.policies.forest import stored_array

    losses = np.zeros((len(forest.nodes), len(lists)), dtype=np.int64)
    try:
        stored = stored_array(given.get("losses"), 2, "i").T
        losses[forest.nodes < 0] = stored.reshape(np.count_nonzero(forest.nodes < 0), len(lists))
    except (ValueError, TypeError, OverflowError):
        raise InputError("its losses do not fit the forest; save the policy again with --out FILE") from None
    return Branch(given["chance"], lists, losses)


def _read_attempt(given: Any) -> Attempt:
    if isinstance(given, dict) and given.keys() - {"threshold"} == {"model"}:
        model, threshold = given["model"], given.get("threshold", 0)
        finite = type(threshold) in (int, float) and abs(threshold) < 1e308
        named = isinstance(model, str | int) or (isinstance(model, float) and math.isfinite(model))
        if named and finite:
            return Attempt(model, given.get("threshold"))
    raise InputError(f"{quoted(given)} is no attempt; give an object with a model, and perhaps a finite threshold")


def _filled(given: Any, name: str) -> list[Any]:
    if not isinstance(given, list) or not given:
        raise InputError(f"{name} is {quoted(given)}; give a list with one entry or more")
    return given
