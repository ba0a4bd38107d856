"""A policy unrolled until each node knows the draws that came before it.

Every verification is of a fresh draw. So is an output, unless the last verdict on its response was an accept.
"""

from dataclasses import replace
from typing import Any, NamedTuple

from callfront.core.errors import InputError
from callfront.policies.building import Place, grown, relinked
from callfront.policies.tree import Node, OutputNode, TreePolicy, VerifyNode

_MOST_CELLS = 2**23


class Past(NamedTuple):
    """A node's place in the policy as given, and what has happened to its own response on the way."""

    origin: int
    draws: int = 0
    passes: int = 0
    held: bool = False


def unrolled(policy: TreePolicy) -> tuple[TreePolicy, list[Past]]:
    pasts: list[Past] = []
    cells = 0

    def step(state: tuple[int, frozenset[Any]], place: Place) -> Node:
        nonlocal cells
        index, seen = state[0], dict(state[1])
        if (cells := cells + 8 + len(seen)) > _MOST_CELLS:
            raise InputError(f"following this policy's draws passes the limit of {_MOST_CELLS:,}; use a smaller one")
        node = policy.nodes[index]
        draws, passes, held = (
            seen.get(node.response, (0, 0, False)) if isinstance(node, VerifyNode | OutputNode) else (0, 0, False)
        )
        pasts.append(Past(index, draws, passes, held and isinstance(node, OutputNode)))
        if not isinstance(node, VerifyNode):
            return relinked(node, lambda child: place((child, state[1])))
        accepted, rejected = (
            place((child, frozenset((seen | {node.response: (draws + 1, passes + passed, passed)}).items())))
            for child, passed in ((node.accepted, True), (node.rejected, False))
        )
        return VerifyNode(node.response, accepted, rejected)

    return replace(policy, nodes=tuple(grown((0, frozenset[Any]()), step))), pasts
