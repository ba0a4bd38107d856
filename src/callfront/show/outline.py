"""A tree policy as boxes for a figure, and as rows for a table."""

import textwrap
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from callfront.policies.designed import TossNode
from callfront.policies.tree import CallNode, OutputNode, TreePolicy, VerifyNode
from callfront.report.text import shown
from callfront.report.tree import fork_of, verified_in_turn
from callfront.show.cells import cut
from callfront.show.view import Row, Table

MOST_BOXES, MOST_DEPTH = 300, 12
_MOST_BRANCHES, _MOST_LISTED, _MOST_COUNTED = 40, 4, 10_000
_NAME, _LINE = 28, 36  # In characters.


@dataclass
class Box:
    reply: str  # What leads here.
    depth: int
    kind: str = "more"  # Or call, verify, toss, list or link.
    lines: list[str] = field(default_factory=list)
    children: list["Box"] = field(default_factory=list)


def boxes_of(policy: TreePolicy, worlds: Sequence[Any] | None) -> list[Box]:
    """The top of the tree, level by level, so that what is left out is the deepest."""
    scales = {name: np.array(places) for name, places in policy.scales.items()}
    boxes = [Box("", 0)]
    drawn: dict[int, Box] = {}
    marks: dict[int, int] = {}
    queue = deque([(boxes[0], 0)])
    while queue:
        box, start = queue.popleft()
        verified, index = verified_in_turn(policy, start, _MOST_COUNTED)
        node = policy.nodes[index]
        box.lines = _list_lines(verified)
        otherwise = "else " * bool(verified)
        if len(verified) == _MOST_COUNTED:
            continue
        if isinstance(node, OutputNode):
            box.kind = "list"
            box.lines.append(f"{otherwise}answer {cut(shown(node.response), _NAME)}")
        elif index in drawn:
            if index not in marks:
                marks[index] = len(marks) + 1
                first = drawn[index]
                first.lines[-1] += f"  ({marks[index]})"
            box.kind = "link"
            box.lines.append(f"{otherwise}go on at ({marks[index]})")
        else:
            title, replies = fork_of(node, scales, worlds)
            short = isinstance(node, CallNode | VerifyNode)
            box.lines += (
                [otherwise + cut(title, _LINE)]
                if short
                else textwrap.wrap(otherwise + title, _LINE, max_lines=3, placeholder=" …")
            )
            kept = list(replies.items())[:_MOST_BRANCHES]
            if len(boxes) + len(kept) >= MOST_BOXES or box.depth == MOST_DEPTH:
                box.lines[-1] += " …"
                continue
            box.kind = "verify" if isinstance(node, VerifyNode) else "toss" if isinstance(node, TossNode) else "call"
            drawn[index] = box
            for child, names in kept:
                box.children.append(Box(_replies(names), box.depth + 1))
                queue.append((box.children[-1], child))
            if len(replies) > len(kept):
                box.children.append(Box("", box.depth + 1, lines=[f"{len(replies) - len(kept):,} more branches …"]))
            boxes += box.children
    return boxes


def policy_table(policy: TreePolicy, worlds: Sequence[Any] | None = None) -> Table:
    """A row for each branch. Nodes have the numbers of the saved plan, and a run starts at 0."""

    def rows() -> Iterator[Row]:
        scales = {name: np.array(places) for name, places in policy.scales.items()}
        seen, queue = {0}, deque([0])
        while queue:
            node = policy.nodes[index := queue.popleft()]
            if isinstance(node, OutputNode):
                yield index, "answer", node.response, None, None
                continue
            action, subject = (
                ("verify", node.response)
                if isinstance(node, VerifyNode)
                else ("toss", None)
                if isinstance(node, TossNode)
                else ("call", node.source)
            )
            branches = [(reply, child) for child, names in fork_of(node, scales, worlds)[1].items() for reply in names]
            for reply, child in branches + ([("(any other)", node.otherwise)] if isinstance(node, CallNode) else []):
                yield index, action, subject, reply, child
                if child not in seen:
                    seen.add(child)
                    queue.append(child)

    return Table("plan", "The plan, branch by branch", ("node", "action", "subject", "reply", "next node"), rows)


def _list_lines(verified: Sequence[Any]) -> list[str]:
    listed = verified if len(verified) <= _MOST_LISTED else verified[: _MOST_LISTED - 1]
    lines = [f"{'then' if place else 'verify'} {cut(shown(name), _NAME)}" for place, name in enumerate(listed)]
    if rest := len(verified) - len(listed):
        lines.append(f"then {rest:,} more" + ", and so on …" * (len(verified) == _MOST_COUNTED))
    return lines


def _replies(names: Sequence[str]) -> str:
    text = ", ".join(map(shown, names[:4]))
    if len(names) == 1 or (len(names) <= 4 and len(text) <= _NAME):
        return cut(text, _NAME)
    return f"{cut(shown(names[0]), _NAME - 10)} or {len(names) - 1:,} more"
