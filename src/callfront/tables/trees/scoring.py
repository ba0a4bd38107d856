"""Follow a tree on the rows of a task, all at once."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from callfront.policies.tree import CallNode, OutputNode, TreePolicy, VerifyNode
from callfront.tables.columns import Flags, Floats, Indices
from callfront.tables.sources import Categorical, Noisy, Numeric, Source
from callfront.tables.task import Task
from callfront.tables.trees.candidates import THRESHOLD_REPLIES, Test


def success_of(task: Task, policy: TreePolicy) -> float:
    """The policy's success on `task`, which has its sources and responses, under an exact verifier."""
    places = {name: place for place, name in enumerate(task.responses)}

    def accepts(response: Any, rows: Indices) -> Flags:
        if task.accept is None:
            return np.asarray(task.answers)[rows] == places[response]
        return task.accept[rows, places[response]]

    sources = {source.name: source for source in task.sources}
    covered = 0.0
    for node, rows, weights in endings(policy, sources, task.weights, accepts):
        covered += weights[accepts(node.response, rows)].sum()
    return min(1.0, float(covered / task.total))


def endings(
    policy: TreePolicy, sources: Mapping[Any, Source], weights: Floats, accepts: Any
) -> Iterator[tuple[OutputNode, Indices, Floats]]:
    """Each output with the rows that reach it and their weight there. `accepts(response, rows)` verifies."""
    arriving: dict[int, list[tuple[Indices, Floats]]] = {0: [(np.arange(len(weights)), weights)]}
    for index in policy.order:
        if index not in arriving:
            continue
        node, parts = policy.nodes[index], arriving.pop(index)
        rows, weights = parts[0]
        if len(parts) > 1:
            rows, places = np.unique(np.concatenate([part[0] for part in parts]), return_inverse=True)
            weights = np.asarray(np.bincount(places, np.concatenate([part[1] for part in parts])), dtype=np.float64)
        if isinstance(node, OutputNode):
            yield node, rows, weights
            continue
        for child, taken, shares in _ways(node, rows, weights, sources, accepts):
            if len(kept := rows[taken]):
                arriving.setdefault(child, []).append((kept, shares[taken]))


def _ways(
    node: CallNode | VerifyNode, rows: Indices, weights: Floats, sources: Mapping[Any, Source], accepts: Any
) -> Iterator[tuple[int, Any, Floats]]:
    """Each next node, which of `rows` go there, and the weights that they would take along."""
    if isinstance(node, VerifyNode):
        accepted = accepts(node.response, rows)
        yield from ((node.accepted, accepted, weights), (node.rejected, ~accepted, weights))
        return
    source = sources[node.source].take(rows)
    if isinstance(source, Noisy):
        for reply, chances in zip(source.replies, source.probabilities.T, strict=True):
            yield node.following.get(reply, node.otherwise), chances > 0, weights * chances
        return
    assert isinstance(source, Categorical | Numeric)
    test = Test(source, THRESHOLD_REPLIES if isinstance(source, Numeric) else source.replies, node.threshold)
    codes = test.codes()
    order = np.argsort(codes, kind="stable")
    for taken in np.split(order, np.flatnonzero(np.diff(codes[order])) + 1):
        yield node.following.get(test.replies[codes[taken[0]]], node.otherwise), taken, weights
