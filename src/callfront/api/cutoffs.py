"""The rule that no verb scores a task past its cutoff. Only `portfolio` divides a cutoff among several steps."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from callfront.core.errors import InputError
from callfront.core.numbers import rational
from callfront.policies.tree import CallNode, TreePolicy, VerifyNode
from callfront.tables.task import Task

_REMEDY = "use portfolio, which shares the cutoff, or load it with --cutoff none if each step has a cutoff to itself"


def refuse_past_cutoff(verb: str, task: Any, lists: bool, calls: bool, costs: Mapping[Any, Any] | None = None) -> None:
    """Refuse a question whose policies could end a run after the cutoff and still count it as solved.

    That is so if they try `lists` of several solvers, or make `calls` whose time, or whose `costs`, a run cannot spare.
    """
    if not isinstance(task, Task) or (timing := task.timing) is None:
        return
    if lists:
        raise InputError(f"{verb} would give each solver of a list the whole cutoff of {timing.cutoff:g} s; {_REMEDY}")
    if calls and task.sources:
        solvers = {*map(str, task.responses), "verification"}
        stated = {str(name): cost for name, cost in (costs or {}).items() if str(name) not in solvers}
        seconds = timing.feature_seconds([source.name for source in task.sources]) + sum(
            float(rational("a cost", cost)) * (len(task.sources) if name == "call" else 1)
            for name, cost in stated.items()
        )
        finish = timing.run_times + seconds[:, None, None]
        if (np.isfinite(finish) & (finish > timing.cutoff)).any():
            raise InputError(
                f"{verb} would give a solver the whole cutoff of {timing.cutoff:g} s after its features; {_REMEDY}"
            )


def refuse_tree_past_cutoff(verb: str, task: Any, tree: TreePolicy, costs: Mapping[Any, Any] | None = None) -> None:
    lists, calls = (any(isinstance(node, kind) for node in tree.nodes) for kind in (VerifyNode, CallNode))
    refuse_past_cutoff(verb, task, lists, calls, costs)
