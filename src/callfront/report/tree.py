"""A tree policy as text."""

from callfront.policies.tree import HIGH, LOW, CallNode, OutputNode, TreePolicy, VerifyNode
from callfront.report.text import listed, shown

MOST_LINES = 200
_MOST_NAMES = 12


def tree_lines(policy: TreePolicy) -> list[str]:
    """A line for each call and each list. Replies that lead to the same place share a line."""
    lines: list[str] = []
    first_shown: dict[int, int] = {}
    stack = [(0, "", "")]
    while stack and len(lines) < MOST_LINES:
        index, head, indent = stack.pop()
        node = policy.nodes[index]
        if not isinstance(node, CallNode):
            lines.append(head + _list_text(policy, index))
        elif index in first_shown:
            lines.append(f"{head}go on as in line {first_shown[index]}")
        else:
            lines.append(f"{head}call {shown(node.source)}")
            first_shown[index] = len(lines)
            replies: dict[int, list[str]] = {}
            for reply, child in node.branches:
                replies.setdefault(child, []).append(_reply_text(node, reply))
            for place, (child, names) in enumerate(reversed(replies.items())):
                fork, trunk = ("├─ ", "│  ") if place else ("└─ ", "   ")
                stack.append((child, f"{indent}{fork}{listed(names, _MOST_NAMES)}: ", indent + trunk))
    if stack:
        lines.append("... and so on; --out saves the whole plan.")
    return lines


def _reply_text(node: CallNode, reply: object) -> str:
    if reply is None:
        return "(missing)"
    if node.threshold is None:
        return str(reply)
    return f"{ {LOW: '≤', HIGH: '>'}[str(reply)] } {str(node.threshold).removesuffix('.0')}"


def _list_text(policy: TreePolicy, index: int) -> str:
    verified = []
    while isinstance(node := policy.nodes[index], VerifyNode):
        verified.append(node.response)
        index = node.rejected
    assert isinstance(node, OutputNode)
    answer = f"answer {shown(node.response)}"
    return f"verify {listed(verified, _MOST_NAMES)}; else {answer}" if verified else answer
