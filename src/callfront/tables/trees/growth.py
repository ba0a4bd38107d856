"""Grow a tree from the solver's answers."""

from collections.abc import Callable, Generator
from functools import cache
from typing import Any

from callfront.tables.trees.frames import Answer
from callfront.tables.trees.solver import Solver
from callfront.tables.trees.space import BUDGET, COUNT, FRAME, LEAF, SHIFT
from callfront.tables.trees.ties import Ties
from callfront.tables.trees.tree import Tree

GRACE = 0.3  # Seconds after a stop in which a tree may still be grown.
_WRITING = 1.5e-5  # Seconds that a node takes to become part of a policy and to be saved.
QUICK_WORK = 2**21
_SLACK_BITS = 49  # With rounded weights, a call that gains less than this part of a node is not made.

# Given a node's level and the calls left, the test to make there and the calls to allow from there.
Rule = Callable[[int, int], tuple[int, int]]


class Grower:
    def __init__(self, solver: Solver) -> None:
        self.solver = solver
        self._stopped_at: float | None = None
        self._cut_short = False
        self._nodes = self._most_nodes = 0  # Of the tree that is being grown, and of the largest.
        # Yes/no tests leave little to choose, and choosing would be much of a small job's time.
        self._ties = Ties(solver) if solver.space.arity > 2 and not solver.layout.noisy else None
        columns = solver.layout.columns
        self._column = cache(lambda branch: int.from_bytes(columns[branch].tobytes(), "little"))

    def overtime(self) -> float:
        """The seconds since the driver was first found stopped; negative while it runs."""
        driver = self.solver.driver
        if not driver.should_stop():
            return -1.0
        if self._stopped_at is None:
            self._stopped_at = driver.elapsed
        return driver.elapsed - self._stopped_at

    def greedy(self, calls: int) -> Tree:
        """At each node, the call of highest immediate value (equation 31); ties go to the purest split."""
        self._cut_short = False
        tree = self._grow(calls, self._greedy_rule)
        tree.cut_short = self._cut_short or self.overtime() >= GRACE
        return tree

    def optimal(self, calls: int, root: Answer) -> Tree:
        """The plan that `root` found, with the fewest calls at every node that keep its value."""
        return self._grow(
            calls, lambda level, depth: self._optimal_rule(level, depth) if level else self._small(0, depth, root)
        )

    def hurried(self, calls: int, first: int, solved: int) -> Tree:
        """After a stop: `first`, then what the memo knows of `solved` calls, then a few calls' lookahead."""
        return self._grow(
            calls, lambda level, depth: self._hurried_rule(level, depth, solved) if level else (first, depth)
        )

    def _greedy_rule(self, level: int, depth: int) -> tuple[int, int]:
        solver = self.solver
        answer = solver.solve(level, 1, most_work=QUICK_WORK if solver.driver.stopped else None)
        test = answer.test
        self._cut_short |= not answer.finished
        if test == LEAF and depth > 1 and solver.space.frames[level * FRAME + COUNT]:
            test = int(solver.space.orders[level * (solver.space.tests + 1)])
        return test, depth

    def _optimal_rule(self, level: int, depth: int) -> tuple[int, int]:
        best = self.solver.solve(level, depth)
        if not best.finished:
            return self._hurried_rule(level, depth, level + depth)
        need = best.value - self._slack(best.value) - 1
        while best.test != LEAF and depth > 1:
            fewer = self.solver.solve(level, depth - 1, need)
            if fewer.value <= need:
                break
            best, depth = fewer, depth - 1
        return self._small(level, depth, best)

    def _small(self, level: int, depth: int, best: Answer) -> tuple[int, int]:
        if self._ties is None or depth > 2 or self.solver.driver.stopped:
            return best.test, depth
        return self._ties.smallest(level, depth, best)[1], depth

    def _hurried_rule(self, level: int, depth: int, solved: int) -> tuple[int, int]:
        if self.overtime() < GRACE / 2:
            for ahead in sorted({depth, solved - level, 3, 2}, reverse=True):
                if 1 < ahead <= depth:
                    answer = self.solver.solve(level, ahead, most_work=QUICK_WORK if ahead < 4 else 64)
                    if answer.finished and answer.test != LEAF:
                        return answer.test, depth
        return self._greedy_rule(level, depth)

    def _slack(self, value: int) -> int:
        return 0 if self.solver.layout.exact else value >> _SLACK_BITS

    def _grow(self, calls: int, rule: Rule) -> Tree:
        """Runs `_node` on a stack of its own, since a tree may be deeper than Python's recursion."""
        shared: dict[Any, Tree] = {}
        self._nodes = 0
        stack = [self._node(0, calls, -1, rule, shared)]
        tree: Any = None
        while stack:
            try:
                stack.append(self._node(*stack[-1].send(tree), rule, shared))
                tree = None
            except StopIteration as grown:
                tree = grown.value
                stack.pop()
        return tree

    def _node(
        self, level: int, depth: int, rows: int, rule: Rule, shared: dict[Any, Tree]
    ) -> Generator[tuple[int, int, int], Tree, Tree]:
        """`rows` is the set of all rows that come here, even those that cannot succeed."""
        solver, space, layout = self.solver, self.solver.space, self.solver.layout
        key = None
        if layout.noisy:  # The same replies in another order lead to the same node.
            history = space.keys[level * space.key_words + space.words + BUDGET + 1 : (level + 1) * space.key_words]
            if (key := (level, depth, rows, history.tobytes())) in shared:
                return shared[key]
        size = solver.list_size(level)
        listed, value = solver.node_list(level, size)
        tree = Tree(value, listed)
        self._nodes += 1
        if self._nodes > self._most_nodes:
            self._most_nodes += 1
            solver.driver.reserve(_WRITING)
        test, depth = rule(level, depth) if depth and self.overtime() < GRACE else (LEAF, 0)
        if test != LEAF:
            if solver.list_size(level + 1) < size:  # The call takes a place in the list.
                listed, _ = solver.node_list(level, size - 1)
            children: list[tuple[int, Tree | None]] = []
            gained = 0
            for reply, branch in enumerate(layout.branches[layout.starts[test] : layout.starts[test + 1]]):
                if not (seen := rows & self._column(branch)):
                    continue
                child = None
                if solver.enter(level, branch):
                    shift = int(space.frames[(level + 1) * FRAME + SHIFT])
                    child = yield level + 1, depth - 1, seen
                    gained += child.value >> shift
                children.append((reply, child))
            if gained > value + self._slack(gained):
                calls = 1 + max(child.calls for _, child in children if child is not None)
                tree = Tree(gained, listed, layout.tests[test], children, calls)
        if key is not None:
            shared[key] = tree
        return tree
