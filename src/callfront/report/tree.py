"""A tree policy as text."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from callfront.policies.designed import DesignedNode, Span, TossNode
from callfront.policies.tree import HIGH, LOW, CallNode, Node, OutputNode, TreePolicy, VerifyNode
from callfront.report.text import listed, shown

MOST_LINES = 200
_MOST_NAMES = 12
_MOST_WORLDS = 6


def tree_lines(policy: TreePolicy, worlds: Sequence[Any] | None = None) -> list[str]:
    """A line for each fork and each list. Replies that lead to the same place share a line."""
    lines: list[str] = []
    first_shown: dict[int, int] = {}
    scales = {name: np.array(places) for name, places in policy.scales.items()}
    stack = [(0, "", "")]
    while stack and len(lines) < MOST_LINES:
        index, head, indent = stack.pop()
        verified, index = verified_in_turn(policy, index)
        node = policy.nodes[index]
        head += f"verify {listed(verified, _MOST_NAMES)}; else " if verified else ""
        if isinstance(node, OutputNode):
            lines.append(f"{head}answer {shown(node.response)}")
        elif index in first_shown:
            lines.append(f"{head}go on as in line {first_shown[index]}")
        else:
            title, replies = fork_of(node, scales, worlds)
            lines.append(head + title)
            first_shown[index] = len(lines)
            for place, (child, names) in enumerate(reversed(replies.items())):
                fork, trunk = ("├─ ", "│  ") if place else ("└─ ", "   ")
                stack.append((child, f"{indent}{fork}{listed(names, _MOST_NAMES)}: ", indent + trunk))
    if stack:
        lines.append("... and so on; --out saves the whole plan.")
    return lines


def verified_in_turn(policy: TreePolicy, index: int, most: float = math.inf) -> tuple[list[Any], int]:
    """The responses from this node on that are output once accepted, and the node reached if none is."""
    verified: list[Any] = []
    while len(verified) < most and isinstance(node := policy.nodes[index], VerifyNode):
        if policy.nodes[node.accepted] != OutputNode(node.response):
            break
        verified.append(node.response)
        index = node.rejected
    return verified, index


def fork_of(node: Node, scales: dict[str, Any], worlds: Sequence[Any] | None) -> tuple[str, dict[int, list[str]]]:
    """What a fork does, and for each node after it the replies that lead there."""
    title, branches = _fork(node, scales, worlds)
    replies: dict[int, list[str]] = {}
    for reply, child in branches:
        replies.setdefault(child, []).append(reply)
    return title, replies


def _fork(node: Node, scales: dict[str, Any], worlds: Sequence[Any] | None) -> tuple[str, list[tuple[str, int]]]:
    if isinstance(node, VerifyNode):
        return f"verify {shown(node.response)}", [("accepted", node.accepted), ("rejected", node.rejected)]
    if isinstance(node, TossNode):
        return "toss a coin", [(f"{chance:.6g}", child) for chance, child in node.branches]
    if isinstance(node, CallNode):
        return f"call {shown(node.source)}", [(_reply_text(node, reply), child) for reply, child in node.branches]
    assert isinstance(node, DesignedNode)
    title = f"call {shown(node.source)}"
    if isinstance(span := node.kernel, Span):
        rows = np.flatnonzero((span.low <= scales[span.scale]) & (scales[span.scale] < span.high))
        names = [row if worlds is None else worlds[row] for row in rows[:_MOST_WORLDS].tolist()]
        others = f", and {len(rows) - len(names):,} more" if len(rows) > len(names) else ""
        noun = "world" if len(rows) == 1 else "worlds"
        title += f", which replies {shown(node.branches[1][0])} in the {noun} {listed(names)}{others}"
    return title, [(str(reply), child) for reply, child in node.branches]


def _reply_text(node: CallNode, reply: object) -> str:
    if reply is None:
        return "(missing)"
    if node.threshold is None:
        return str(reply)
    return f"{ {LOW: '≤', HIGH: '>'}[str(reply)] } {str(node.threshold).removesuffix('.0')}"
