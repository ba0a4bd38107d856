"""A policy unrolled until each node knows the draws that came before it.

Every verification is of a fresh draw. So is an output, unless the last verdict on its response was an accept.
"""

from collections import Counter
from dataclasses import replace
from typing import Any, NamedTuple

from callfront.core.errors import InputError
from callfront.policies.building import Place, grown, relinked
from callfront.policies.tree import Node, OutputNode, TreePolicy, VerifyNode

_MOST_CELLS = 2**23


class Counts(NamedTuple):
    """What has happened to a node's own response on the way to it."""

    origin: int  # The node's place in the policy as given.
    draws: int = 0
    passes: int = 0
    held: bool = False  # Whether the node outputs a draw that was accepted, and so needs no new one.


def unrolled(policy: TreePolicy) -> tuple[TreePolicy, list[Counts]]:
    """A policy that does the same, with a copy of a node for each different set of draws before it."""
    counts: list[Counts] = []
    cells, repeated = 0, _repeated(policy)

    def step(state: tuple[int, frozenset[Any]], place: Place) -> Node:
        nonlocal cells
        index, seen = state[0], dict(state[1])
        if (cells := cells + 8 + len(seen)) > _MOST_CELLS:
            raise InputError(f"following this policy's draws passes the limit of {_MOST_CELLS:,}; use a smaller one")
        node = policy.nodes[index]
        draws, passes, held = (
            seen.get(node.response, (0, 0, False)) if isinstance(node, VerifyNode | OutputNode) else (0, 0, False)
        )
        counts.append(Counts(index, draws, passes, held and isinstance(node, OutputNode)))
        if not isinstance(node, VerifyNode):
            return relinked(node, lambda child: place((child, state[1])))

        def after(child: int, passed: bool) -> int:
            known = seen | {node.response: (draws + 1, passes + passed, passed)}
            if isinstance(last := policy.nodes[child], OutputNode):
                known = {name: known[name] for name in known.keys() & {last.response}}
            elif node.response not in repeated:
                del known[node.response]
            return place((child, frozenset(known.items())))

        return VerifyNode(node.response, after(node.accepted, True), after(node.rejected, False))

    return replace(policy, nodes=tuple(grown((0, frozenset[Any]()), step))), counts


def _repeated(policy: TreePolicy) -> set[Any]:
    """The responses whose draws must be remembered. Forgetting the others keeps a long list's work linear.

    An output right after a verification of the same response does not count, since it is told of that draw anyway.
    """
    nodes = {index: policy.nodes[index] for index in policy.order}
    uses = Counter(node.response for node in nodes.values() if isinstance(node, VerifyNode))
    for node in nodes.values():
        for child in map(nodes.__getitem__, node.children):
            if isinstance(child, OutputNode) and not (isinstance(node, VerifyNode) and node.response == child.response):
                uses[child.response] += 1
    return {response for response, count in uses.items() if count > 1}
