"""Repair a tree by solving again below its first calls, and below each call that leaves too few rows."""

from collections.abc import Callable
from typing import Any

import numpy as np

from callfront.policies.building import Place, grown, relinked
from callfront.policies.tree import CallNode, Node, TreePolicy
from callfront.tables.candidates import Test
from callfront.tables.columns import Indices
from callfront.tables.task import Task


def repaired(
    task: Task,
    tests: list[Test],
    policy: TreePolicy,
    least: int,
    kept: int,
    solve: Callable[[Indices, int], TreePolicy],
) -> TreePolicy:
    """`policy`, which makes its calls first, with at most `kept` calls of each branch and `least` rows in each leaf.

    Below what is kept it follows `solve(rows, calls)`, a plan for these rows after so many calls.
    """
    named = {(test.source.name, test.threshold): test for test in tests}
    parts = [policy]

    def sides(node: CallNode, rows: Indices) -> dict[Any, Indices]:
        test = named[node.source, node.threshold]
        codes = test.codes()[rows]
        return {test.replies[code]: rows[codes == code] for code in np.unique(codes).tolist()}

    def state(index: int, rows: Indices, calls: int) -> tuple[int, int, Any, int]:
        """Which of `parts` follows, and at which node. The rows are given only at a call of `policy` that is kept."""
        node = policy.nodes[index]
        if calls < kept and not isinstance(node, CallNode):
            return 0, index, None, 0
        if calls < kept and isinstance(node, CallNode) and min(map(len, sides(node, rows).values())) >= least:
            return 0, index, rows, calls
        parts.append(solve(rows, calls))
        return len(parts) - 1, 0, None, 0

    def step(given: tuple[int, int, Any, int], place: Place) -> Node:
        part, index, rows, calls = given
        node = parts[part].nodes[index]
        if rows is None or not isinstance(node, CallNode):
            return relinked(node, lambda child: place((part, child, None, 0)))
        branches = tuple(
            (reply, place(state(node.following.get(reply, node.otherwise), side, calls + 1)))
            for reply, side in sides(node, rows).items()
        )
        return CallNode(node.source, branches, place((0, node.otherwise, None, 0)), node.threshold)

    root = state(0, np.flatnonzero(task.weights), 0)
    nodes = grown(root, step, lambda given: (*given[:2], None if given[2] is None else given[2].tobytes()))
    sources = {name: source for part in parts for name, source in part.sources.items()}
    called = {node.source for node in nodes if isinstance(node, CallNode)}
    return TreePolicy(tuple(nodes), {name: source for name, source in sources.items() if name in called})
