"""A sequence of lists as a policy: designed sources spell out the first list that covers the world.

Only the first k lists get a codeword, and the other worlds join the heaviest of them. With Huffman's code this
never costs more than the codes of Theorem 4(ii) and Proposition 5 on the same lists.
"""

from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np

from callfront.jit.kernel import kernel
from callfront.policies.building import made
from callfront.policies.designed import DesignedNode, Span
from callfront.policies.tree import Node, OutputNode, TreePolicy, VerifyNode
from callfront.tables.columns import Floats, Indices
from callfront.tables.costs import Costs
from callfront.tables.hull import Point
from callfront.tables.task import Task

_EVERY_PREFIX = 512  # Up to so many lists, every prefix gives a point.
_SPREAD = 24  # Beyond that, so many are evenly spaced by success, and as many by the logarithm of their length.


@dataclass(frozen=True, eq=False)
class ListCode:
    """`first` is verified before any call. Each row of `lists` holds response indices, and then −1s."""

    task: Task
    costs: Costs
    first: Indices
    lists: Indices
    list_of: Indices  # Each row's first covering list: −1 for `first`, and `len(lists)` for none.
    place: Indices  # Where in that list its first accepted response is.

    def prefixes(self, success: float | None) -> list[int]:
        """The numbers of lists to make a point of. All the lists come first, and then the two around `success`."""
        count = len(self.lists)
        near = int(np.searchsorted(self._solved, success or 0.0))
        others = np.arange(1, count + 1)
        if count > _EVERY_PREFIX:
            by_success = np.searchsorted(self._solved, np.linspace(self._solved[1], self._solved[-1], _SPREAD))
            others = np.append(by_success, np.geomspace(1, count, _SPREAD).astype(np.int64))
        return list(dict.fromkeys(np.append([count, near, near - 1], others).clip(1, count).tolist()))

    @cached_property
    def _masses(self) -> Any:
        """Of `first`, of each list, and of the rest."""
        return np.bincount(self.list_of + 1, self.task.prior, len(self.lists) + 2)

    @cached_property
    def _solved(self) -> Floats:
        """The success with 0, 1, 2 ... lists."""
        return np.maximum(self.task.reachable - self._tails + self._unsolvable, 0)

    @cached_property
    def _tails(self) -> Floats:
        """The mass left over by 0, 1, 2 ... lists, summed from the small end."""
        return np.cumsum(self._masses[:0:-1])[::-1]

    @cached_property
    def _unsolvable(self) -> float:
        return float(self.task.prior[~self.task.solvable].sum())

    @cached_property
    def _verified(self) -> Indices:
        """How many responses of each list are verified: all but its last."""
        return (self.lists >= 0).sum(axis=1) - 1

    @cached_property
    def _spent(self) -> Floats:
        """The expected verifications of `first`, and in the worlds that 0, 1, 2 ... lists cover."""
        most = np.concatenate([[len(self.first)], self._verified, [0]])[self.list_of + 1]
        own = np.bincount(self.list_of + 1, self.task.prior * np.minimum(self.place + 1, most), len(self.lists) + 2)
        return np.cumsum(own) + len(self.first) * self._tails[0]

    def _code(self, kept: int) -> tuple[Indices, float, Indices]:
        """The lists kept, lightest first, and the length and tree of their code."""
        masses = self._masses[1 : kept + 1]
        order = kept - 1 - np.argsort(masses[::-1], kind="stable")
        rising = masses[order]
        rising[-1] += self._tails[kept]
        length, children = _huffman(rising)
        return order, length, children

    def point(self, kept: int) -> Point:
        """The policy that gives codewords to the first `kept` lists."""
        order, calls, _ = self._code(kept)
        verifications = float(self._spent[kept] + self._tails[kept] * self._verified[order[-1]])
        cost = self.costs.call * calls + self.costs.verification * verifications
        return Point(float(self._solved[kept]), cost, calls, verifications, partial(self._policy, kept))

    def _policy(self, kept: int, letter: str) -> TreePolicy:
        """Nodes come in this order: those of `first`, the code's from its root, and a block for each list."""
        order, _, children = self._code(kept)
        starts, sizes = _leaf_ranges(children)
        places = np.full(len(self.lists) + 2, starts[kept - 1])
        places[order + 1] = starts[:kept]
        root, block = 2 * len(self.first), 2 * int(self._verified[order].max()) + 1
        names, leaves = self.task.responses, root + kept - 1

        def index_of(child: int) -> int:
            return leaves + child * block if child < kept else root + 2 * kept - 2 - child

        def list_node(index: int, offset: int, members: Indices, verified: int) -> Node:
            response = names[members.item(min(offset // 2, verified))]
            return (
                OutputNode(response)
                if offset % 2 or offset >= 2 * verified
                else VerifyNode(response, index + 1, index + 2)
            )

        def node(index: int) -> Node:
            if index < root:
                return list_node(index, index, self.first, len(self.first))
            if index >= leaves:
                leaf, offset = divmod(index - leaves, block)
                return list_node(index, offset, self.lists[order.item(leaf)], self._verified.item(order.item(leaf)))
            no, yes = children[leaves - 1 - index].tolist()
            span = Span(letter, starts.item(yes), starts.item(yes) + sizes.item(yes))
            return DesignedNode(f"{letter}{index - root + 1}", ((0, index_of(no)), (1, index_of(yes))), span)

        scales = {letter: places[self.list_of + 1].tolist()} if kept > 1 else {}
        return TreePolicy(made(leaves + kept * block, node), {}, scales)


@kernel
def _huffman(rising: Any) -> Any:
    """Huffman's code for sorted masses, in linear time: its expected length, and the children of each inner node.

    Leaves are numbered as in `rising`, and inner nodes from there on. The root is the last.
    """
    leaves = len(rising)
    masses, children = np.empty(leaves - 1), np.empty((leaves - 1, 2), np.int64)
    leaf = inner = 0
    length = 0.0
    for node in range(leaves - 1):
        masses[node] = 0.0
        for side in range(2):
            if leaf < leaves and (inner == node or rising[leaf] <= masses[inner]):
                masses[node] += rising[leaf]
                children[node, side] = leaf
                leaf += 1
            else:
                masses[node] += masses[inner]
                children[node, side] = leaves + inner
                inner += 1
        length += masses[node]
    return length, children


@kernel
def _leaf_ranges(children: Any) -> Any:
    """With the leaves laid out from left to right: where each node's leaves start, and how many they are."""
    leaves = len(children) + 1
    starts, sizes = np.zeros(2 * leaves - 1, np.int64), np.zeros(2 * leaves - 1, np.int64)
    for node in range(2 * leaves - 1):
        sizes[node] = 1 if node < leaves else sizes[children[node - leaves, 0]] + sizes[children[node - leaves, 1]]
    for node in range(leaves - 2, -1, -1):
        starts[children[node, 0]] = starts[leaves + node]
        starts[children[node, 1]] = starts[leaves + node] + sizes[children[node, 0]]
    return starts, sizes
