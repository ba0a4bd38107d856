"""The top of a tree policy as boxes of text, for its figure."""

import textwrap
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from callfront.policies.designed import TossNode
from callfront.policies.tree import CallNode, OutputNode, TreePolicy, VerifyNode
from callfront.show.cells import cut, shown
from callfront.show.outline import Outline

MOST_BOXES, MOST_DEPTH = 300, 12
_MOST_BRANCHES, _MOST_LISTED, _MOST_COUNTED = 40, 4, 10_000
_LONGEST_NAME, _LONGEST_LINE = 28, 36  # In characters.


@dataclass
class Box:
    reply: str  # What leads here.
    depth: int
    kind: str = "more"  # Or call, verify, toss, list or link.
    lines: list[str] = field(default_factory=list)
    children: list["Box"] = field(default_factory=list)


def boxes_of(policy: TreePolicy, worlds: Sequence[Any] | None) -> list[Box]:
    """The top of the tree, level by level, so that what is left out is the deepest."""
    outline = Outline(policy, worlds)
    boxes = [Box("", 0)]
    drawn: dict[int, Box] = {}
    link_numbers: dict[int, int] = {}
    queue = deque([(boxes[0], 0)])
    while queue:
        box, start = queue.popleft()
        verified, index = outline.verified_in_turn(start, _MOST_COUNTED)
        node = policy.nodes[index]
        box.lines = _list_lines(verified)
        otherwise = "else " if verified else ""
        if len(verified) == _MOST_COUNTED:
            continue
        if isinstance(node, OutputNode):
            box.kind = "list"
            box.lines.append(f"{otherwise}answer {cut(shown(node.response), _LONGEST_NAME)}")
        elif index in drawn:
            if index not in link_numbers:
                link_numbers[index] = len(link_numbers) + 1
                first = drawn[index]
                first.lines[-1] += f"  ({link_numbers[index]})"
            box.kind = "link"
            box.lines.append(f"{otherwise}go on at ({link_numbers[index]})")
        else:
            title, replies = outline.fork(index)
            short = isinstance(node, CallNode | VerifyNode)
            box.lines += (
                [otherwise + cut(title, _LONGEST_LINE)]
                if short
                else textwrap.wrap(otherwise + title, _LONGEST_LINE, max_lines=3, placeholder=" …")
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


def _list_lines(verified: Sequence[Any]) -> list[str]:
    listed = verified if len(verified) <= _MOST_LISTED else verified[: _MOST_LISTED - 1]
    lines = [f"{'then' if place else 'verify'} {cut(shown(name), _LONGEST_NAME)}" for place, name in enumerate(listed)]
    if rest := len(verified) - len(listed):
        lines.append(f"then {rest:,} more" + (", and so on …" if len(verified) == _MOST_COUNTED else ""))
    return lines


def _replies(names: Sequence[str]) -> str:
    text = ", ".join(map(shown, names[:4]))
    if len(names) == 1 or (len(names) <= 4 and len(text) <= _LONGEST_NAME):
        return cut(text, _LONGEST_NAME)
    return f"{cut(shown(names[0]), _LONGEST_NAME - 10)} or {len(names) - 1:,} more"
