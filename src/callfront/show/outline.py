"""A tree policy in words: as indented lines for the terminal, and as rows for a table."""

import math
from collections import deque
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from callfront.policies.designed import DesignedNode, Span, TossNode
from callfront.policies.tree import HIGH, LOW, CallNode, OutputNode, TreePolicy, VerifyNode
from callfront.show.cells import listed, shown
from callfront.show.view import Row, Table

_MOST_LINES, _MOST_NAMES, _MOST_WORLDS = 200, 12, 6
_MOST_COMPARED = 10_000  # Pairs of nodes. Subtrees that take more to compare are printed in full.


def policy_table(policy: TreePolicy, worlds: Sequence[Any] | None = None, printed: bool = True) -> Table:
    """A row for each branch. Nodes have the numbers of the saved plan, and a run starts at 0."""
    header = ("node", "action", "subject", "reply", "next node")
    table = Table("plan", "The plan, branch by branch", header, lambda: Outline(policy, worlds).rows())
    return table.printed(printed, lines=lambda: Outline(policy, worlds).lines())


class Outline:
    """Describes the nodes of a policy, by their indices. `worlds` has the names of the task's rows."""

    def __init__(self, policy: TreePolicy, worlds: Sequence[Any] | None) -> None:
        self._nodes, self._worlds = policy.nodes, worlds
        self._scales = {name: np.array(places) for name, places in policy.scales.items()}

    def verified_in_turn(self, index: int, most: float = math.inf) -> tuple[list[Any], int]:
        """The responses from this node on that are output once accepted, and the node reached if none is."""
        verified: list[Any] = []
        while len(verified) < most and isinstance(node := self._nodes[index], VerifyNode):
            if self._nodes[node.accepted] != OutputNode(node.response):
                break
            verified.append(node.response)
            index = node.rejected
        return verified, index

    def fork(self, index: int) -> tuple[str, dict[int, list[str]]]:
        """What a node does, and for each node after it the replies that lead there."""
        title, branches = self._step(index)
        replies: dict[int, list[str]] = {}
        for reply, child in branches:
            replies.setdefault(child, []).append(reply)
        return title, replies

    def lines(self, most: float = _MOST_LINES) -> list[str]:
        """A line for each fork and each list. Replies that lead to the same place share a line.

        A coin toss often picks between nearly equal trees, so a later one shows only where it differs from the first.
        """
        lines: list[str] = []
        first_line: dict[int, int] = {}
        # Each item: a node (None for a line that is complete), the start of its line, the indent of the lines under
        # it, and the node at the same place in the first tree of a toss.
        stack: list[tuple[int | None, str, str, int | None]] = [(0, "", "", None)]
        while stack and len(lines) < most:
            start, head, indent, twin = stack.pop()
            if start is None:
                lines.append(head)
                continue
            verified, index = self.verified_in_turn(start)
            if verified:
                head += f"verify {listed(verified, _MOST_NAMES)}; else "
            if index in first_line:
                lines.append(f"{head}go on as in line {first_line[index]} of this tree")
                continue
            lines.append(head + self._step(index)[0])
            if branches := self._branches(index, twin):
                first_line[index] = len(lines)
            for place, (text, child, child_twin) in enumerate(reversed(branches)):
                fork, trunk = ("├─ ", "│  ") if place else ("└─ ", "   ")
                stack.append((child, indent + fork + text, indent + trunk, child_twin))
        if stack:
            lines.append("... and so on; --out saves the whole plan.")
        return lines

    def rows(self) -> Iterator[Row]:
        seen, queue = {0}, deque([0])
        while queue:
            node = self._nodes[index := queue.popleft()]
            if isinstance(node, OutputNode):
                yield index, "answer", node.response, None, None
                continue
            if isinstance(node, VerifyNode):
                action, subject = "verify", node.response
            else:
                action, subject = ("toss", None) if isinstance(node, TossNode) else ("call", node.source)
            branches = [(reply, child) for child, replies in self.fork(index)[1].items() for reply in replies]
            if isinstance(node, CallNode):
                branches.append(("(any other)", node.otherwise))
            for reply, child in branches:
                yield index, action, subject, reply, child
                if child not in seen:
                    seen.add(child)
                    queue.append(child)

    def _branches(self, index: int, twin: int | None) -> list[tuple[str, int | None, int | None]]:
        """The text, the node and the twin of each line under a fork, without those that equal their twins."""
        title, replies = self.fork(index)
        twins: dict[str, int] = {}
        if twin is not None:
            twin_title, twin_branches = self._step(self.verified_in_turn(twin)[1])
            if twin_title == title and dict(twin_branches).keys() == dict(self._step(index)[1]).keys():
                twins = dict(twin_branches)
        toss = isinstance(self._nodes[index], TossNode)
        branches: list[tuple[str, int | None, int | None]] = []
        for child, texts in replies.items():
            text = f"{listed(texts, _MOST_NAMES)}: "
            if toss:
                branches.append((text, child, next(iter(replies)) if branches else None))
            elif not twins or not all(self._same(child, twins[reply]) for reply in texts):
                branches.append((text, child, twins.get(texts[0]) if len(texts) == 1 else None))
        if len(branches) < len(replies):
            branches.append((f"any {'other ' if branches else ''}reply: as in the toss's first branch", None, None))
        return branches

    def _same(self, first: int, second: int) -> bool:
        """Whether the subtrees at two nodes read the same."""
        pairs = [(first, second)]
        for _ in range(_MOST_COMPARED):
            if not pairs:
                return True
            one, other = pairs.pop()
            if one != other:
                (title, branches), (other_title, others) = self._step(one), self._step(other)
                if title != other_title or [reply for reply, _ in branches] != [reply for reply, _ in others]:
                    return False
                pairs += [(mine[1], theirs[1]) for mine, theirs in zip(branches, others, strict=True)]
        return False

    def _step(self, index: int) -> tuple[str, list[tuple[str, int]]]:
        """What a node does, and each reply with the node that it leads to."""
        node = self._nodes[index]
        if isinstance(node, OutputNode):
            return f"answer {shown(node.response)}", []
        if isinstance(node, VerifyNode):
            return f"verify {shown(node.response)}", [("accepted", node.accepted), ("rejected", node.rejected)]
        if isinstance(node, TossNode):
            return "toss a coin", [(f"{chance:.6g}", child) for chance, child in node.branches]
        if isinstance(node, CallNode):
            return f"call {shown(node.source)}", [(_reply_text(node, reply), child) for reply, child in node.branches]
        assert isinstance(node, DesignedNode)
        title = f"call {shown(node.source)}"
        if isinstance(span := node.kernel, Span):
            scale = self._scales[span.scale]
            rows = np.flatnonzero((span.low <= scale) & (scale < span.high))
            names = [row if self._worlds is None else self._worlds[row] for row in rows[:_MOST_WORLDS].tolist()]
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
