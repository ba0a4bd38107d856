"""A plan as the search grows it, and the policy that follows it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

from callfront.policies.building import Listing, Place, grown
from callfront.policies.tree import CallNode, TreePolicy
from callfront.tables.candidates import Test, source_types


@dataclass(eq=False, slots=True)
class Tree:
    """A leaf with its list, or a call whose list serves the replies that have no child."""

    value: int  # The weight that it solves, in the layout's units.
    listed: Sequence[int]  # Responses, in the order to verify them.
    test: Test | None = None
    children: Sequence[tuple[int, "Tree | None"]] = ()  # By reply; None where no row can succeed.
    calls: int = 0  # The most on any branch.
    cut_short: bool = False  # Whether a stop kept some node from getting its proper test.


def as_policy(root: Tree, name_of: Callable[[int], Any]) -> TreePolicy:
    """The tree as nodes, in which equal lists are shared. `name_of` gives the response with an index."""
    called: dict[Any, Test] = {}

    @cache
    def named(listed: tuple[int, ...]) -> Listing:
        return Listing(map(name_of, listed or (0,)))  # Where nothing can succeed, any guess will do.

    def state(tree: Tree) -> Tree | Listing:
        return named(tuple(tree.listed)) if tree.test is None else tree

    def node(tree: Tree, place: Place) -> CallNode:
        test = tree.test
        assert test is not None
        called.setdefault(test.source.name, test)
        otherwise = place(named(tuple(tree.listed)))
        branches = tuple(
            (test.replies[reply], otherwise if child is None else place(state(child))) for reply, child in tree.children
        )
        return CallNode(test.source.name, branches, otherwise, test.threshold)

    return TreePolicy(tuple(grown(state(root), node)), source_types(list(called.values())))
