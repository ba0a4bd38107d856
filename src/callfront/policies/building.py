"""Build tree policies: by expanding states, from a list of responses, or as a random mix of two policies."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from typing import Any

from callfront.policies.designed import LazyNodes, TossNode
from callfront.policies.tree import CallNode, Node, OutputNode, TreePolicy, VerifyNode

Place = Callable[[Any], int]  # Gives the index of a child's node.
_MOST_STORED = 4096


class Listing(tuple[Any, ...]):
    """A state of `grown`: verify these responses in turn, and output the last without a check."""

    __slots__ = ()


def grown(root: Any, step: Callable[[Any, Place], Node], key: Callable[[Any], Hashable] | None = None) -> list[Node]:
    """Build a policy's nodes breadth first, from the state `root`.

    `step(state, place)` returns the node for a state, and calls `place(child_state)` to get each child's index. States
    with the same `key` share a node; without `key`, equal states do. A `Listing` is expanded without calling `step`.
    """
    nodes: list[Any] = []
    waiting: list[tuple[int, Any]] = []
    places: dict[Hashable, int] = {}

    def place(state: Any) -> int:
        listed = isinstance(state, Listing)
        name = listed, state if listed or key is None else key(state)
        if name not in places:
            places[name] = len(nodes)
            if listed:
                nodes.extend(list_nodes(state, len(nodes)))
            else:
                nodes.append(None)  # Filled in when the state's turn comes.
                waiting.append((places[name], state))
        return places[name]

    place(root)
    for index, state in waiting:  # `step` appends to this queue through `place`.
        nodes[index] = step(state, place)
    return nodes


def list_nodes(responses: Sequence[Any], start: int) -> list[Node]:
    """Verify each response but the last, which needs no check: nothing is left to try after it."""
    nodes: list[Node] = []
    for response in responses[:-1]:
        place = start + len(nodes)
        nodes += [VerifyNode(response, place + 1, place + 2), OutputNode(response)]
    return [*nodes, OutputNode(responses[-1])]


def listing(responses: Sequence[Any]) -> TreePolicy:
    """The policy that makes no calls and tries this list."""
    return TreePolicy(tuple(list_nodes(responses, 0)), {})


def relinked(node: Node, place: Place) -> Node:
    """`node` with `place(child)` for each child."""
    if isinstance(node, OutputNode):
        return node
    if isinstance(node, VerifyNode):
        return VerifyNode(node.response, place(node.accepted), place(node.rejected))
    branches = tuple((label, place(child)) for label, child in node.branches)
    if isinstance(node, CallNode):
        return replace(node, branches=branches, otherwise=place(node.otherwise))
    return replace(node, branches=branches)


def made(length: int, make: Callable[[int], Node]) -> Sequence[Node]:
    """The nodes `make(0)` to `make(length - 1)`. Those of a large policy are made on demand, to save memory."""
    return tuple(map(make, range(length))) if length <= _MOST_STORED else LazyNodes(length, make)


def tossed(first: TreePolicy, second: TreePolicy, chance: float) -> TreePolicy:
    """Follow `second` with this chance, else `first`. Their designed sources must have different names."""
    middle = 1 + len(first.nodes)

    def node(index: int) -> Node:
        if not index:
            return TossNode(((1 - chance, 1), (chance, middle)))
        policy, start = (first, 1) if index < middle else (second, middle)
        return relinked(policy.nodes[index - start], lambda child: start + child)

    nodes = made(middle + len(second.nodes), node)
    return TreePolicy(nodes, {**first.sources, **second.sources}, {**first.scales, **second.scales})


def renamed(policy: TreePolicy, name_of: Callable[[Any], Any]) -> TreePolicy:
    """`policy` with `name_of(response)` for each response."""

    def node(index: int) -> Node:
        own = policy.nodes[index]
        return replace(own, response=name_of(own.response)) if isinstance(own, VerifyNode | OutputNode) else own

    return replace(policy, nodes=made(len(policy.nodes), node))
