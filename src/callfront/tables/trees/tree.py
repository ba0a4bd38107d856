"""A plan as the search grows it, and the policy that follows it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from callfront.policies.building import list_nodes
from callfront.policies.replies import SourceType
from callfront.policies.tree import CallNode, TreePolicy
from callfront.tables.trees.candidates import Test


@dataclass(eq=False, slots=True)
class Tree:
    """A leaf with its list, or a call whose list serves the replies that have no child."""

    value: int
    listed: Sequence[int]
    test: Test | None = None
    children: Sequence[tuple[int, "Tree | None"]] = ()  # By reply; None where no row can succeed.
    calls: int = 0  # The most on any branch.
    cut_short: bool = False  # Whether a stop kept it from growing by its rule.


def as_policy(root: Tree, name_of: Callable[[int], Any]) -> TreePolicy:
    """The tree as nodes, in which equal lists are shared. `name_of` gives the response with an index."""
    nodes: list[Any] = []
    places: dict[Any, int] = {}
    waiting: list[Tree] = []
    sources: dict[Any, SourceType] = {}

    def list_place(listed: Sequence[int]) -> int:
        key = tuple(listed) or (0,)  # Where nothing can succeed, any guess will do.
        if key not in places:
            places[key] = len(nodes)
            nodes.extend(list_nodes([name_of(index) for index in key], len(nodes)))
        return places[key]

    def tree_place(tree: Tree) -> int:
        if tree.test is None:
            return list_place(tree.listed)
        if tree not in places:
            places[tree] = len(nodes)
            nodes.append(None)
            waiting.append(tree)
        return places[tree]

    tree_place(root)
    for tree in waiting:
        assert tree.test is not None
        source, otherwise = tree.test.source, list_place(tree.listed)
        branches = tuple(
            (tree.test.replies[reply], otherwise if child is None else tree_place(child))
            for reply, child in tree.children
        )
        nodes[places[tree]] = CallNode(source.name, branches, otherwise, tree.test.threshold)
        if source.name not in sources:
            sources[source.name] = tree.test.source_type
    return TreePolicy(tuple(nodes), sources)
