"""Build a tree from the top down. The search only finds values, so the solver is asked for each node's test."""

from collections.abc import Callable, Generator
from functools import cache
from typing import Any

from callfront.jit.vectors import WIDTH
from callfront.search.driver import TIME_LIMIT
from callfront.tables.trees.solver import Solver
from callfront.tables.trees.space import CAPS_LEFT, FRAME_SIZE, LEAF, SHIFT, TEST_COUNT, Answer
from callfront.tables.trees.ties import Ties
from callfront.tables.trees.tree import Tree

GRACE = 0.3  # Seconds after a stop in which a tree may still be grown.
_WRITING = 1.5e-5  # Seconds that a call or a listed response takes to become part of a policy and to be saved.
QUICK_WORK = 2**21  # The work limit of one search after a stop.
_SLACK_BITS = 49  # With rounded weights, a call that gains less than 2^-49 of a node's value is not made.
_MOST_LATE_LEAVES = 256  # When the time is up, a call that still lacks more leaves than this is given up.
_LEAF_SECONDS = 6e-5  # To find a leaf's list.
_CELL_SECONDS = 3e-9  # For a scan to read one cell of the table, or one vector of lanes.

# Given a node's level and the calls left, the test to make there and the calls to allow from there.
Rule = Callable[[int, int], tuple[int, int]]


class Grower:
    def __init__(self, solver: Solver) -> None:
        self.solver = solver
        self._stopped_at: float | None = None
        layout = solver.layout
        self._scan_seconds = _CELL_SECONDS * (layout.accept.size + len(layout.weights) * layout.lanes // WIDTH)
        self._leaves_reserve = 0.0  # Seconds kept back from the time limit for the leaves of the widest call.
        self._cut_short = False
        self._nodes = self._most_nodes = 0  # The size of the tree being grown, and of the largest so far.
        # With only yes/no tests the tied plans differ little in size, and comparing them would slow small jobs.
        self._ties = Ties(solver) if solver.space.arity > 2 and not solver.layout.noisy else None
        columns = solver.layout.columns
        self._column = cache(lambda branch: int.from_bytes(columns[branch].tobytes(), "little"))

    def overtime(self) -> float:
        """How long after the stop one more scan of the table would end; negative while the driver runs."""
        driver = self.solver.driver
        if not driver.should_stop():
            return -1.0
        if self._stopped_at is None:
            self._stopped_at = driver.elapsed
        return driver.elapsed - self._stopped_at + self._scan_seconds

    def greedy(self, calls: int) -> Tree:
        """At each node, the call of highest immediate value (equation 31); ties go to the purest split."""
        self._cut_short = False
        tree = self._grow(calls, self._greedy_rule)
        tree.cut_short = self._cut_short or self.overtime() >= GRACE
        return tree

    def optimal(self, calls: int, root: Answer) -> Tree:
        """The plan that `root` found, with the fewest calls at every node that keep its value."""
        return self._grow(
            calls,
            lambda level, depth: (
                self._optimal_rule(level, depth) if level else self._with_fewest_leaves(0, depth, root)
            ),
        )

    def after_stop(self, calls: int, first: int, solved: int) -> Tree:
        """A plan that starts with the test `first`, for when the search was stopped.

        Below it come the tests that the memo holds from the search with `solved` calls, or else those that look best
        a few calls ahead.
        """
        return self._grow(
            calls, lambda level, depth: self._rule_after_stop(level, depth, solved) if level else (first, depth)
        )

    def _greedy_rule(self, level: int, depth: int) -> tuple[int, int]:
        solver = self.solver
        answer = solver.solve(level, 1, work_limit=QUICK_WORK if solver.driver.stopped else None)
        test = answer.test
        self._cut_short |= not answer.finished
        # No single call gains anything, but two together might, so make the purest split.
        if test == LEAF and depth > 1 and solver.space.frames[level * FRAME_SIZE + TEST_COUNT]:
            test = int(solver.space.orders[level * (solver.space.tests + 1)])
        return test, depth

    def _optimal_rule(self, level: int, depth: int) -> tuple[int, int]:
        best = self.solver.solve(level, depth)
        if not best.finished:
            return self._rule_after_stop(level, depth, level + depth)
        cutoff = best.value - self._slack(best.value) - 1
        while best.test != LEAF and depth > 1:
            fewer = self.solver.solve(level, depth - 1, cutoff)
            if fewer.value <= cutoff:
                break
            best, depth = fewer, depth - 1
        return self._with_fewest_leaves(level, depth, best)

    def _with_fewest_leaves(self, level: int, depth: int, best: Answer) -> tuple[int, int]:
        if self._ties is None or depth > 2 or self.solver.driver.stopped:
            return best.test, depth
        return self._ties.smallest(level, depth, best)[1], depth

    def _rule_after_stop(self, level: int, depth: int, solved: int) -> tuple[int, int]:
        if self.overtime() < GRACE / 2:
            for ahead in sorted({depth, solved - level, 3, 2}, reverse=True):
                if 1 < ahead <= depth:
                    answer = self.solver.solve(level, ahead, work_limit=QUICK_WORK if ahead < 4 else 64)
                    if answer.finished and answer.test != LEAF:
                        return answer.test, depth
        return self._greedy_rule(level, depth)

    def _out_of_time(self) -> bool:
        """Whether the grace is over, and so is the time that was kept back for leaves. Ctrl-C keeps none back."""
        driver = self.solver.driver
        if self.overtime() < GRACE:
            return False
        return driver.stopped != TIME_LIMIT or driver.remaining + self._leaves_reserve <= -GRACE

    def _slack(self, value: int) -> int:
        return 0 if self.solver.layout.exact else value >> _SLACK_BITS

    def _grow(self, calls: int, rule: Rule) -> Tree:
        """Run `_node` on a stack of its own, since a tree may be deeper than Python's recursion."""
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
        """Grow one node: it yields the arguments for each child, and is sent that child's tree.

        `rows` is the bitset of all rows that come here, even those that cannot succeed.
        """
        solver, space, layout = self.solver, self.solver.space, self.solver.layout
        key = None
        if layout.noisy:  # The same replies in another order lead to the same node.
            history = space.keys[level * space.key_words + space.words + CAPS_LEFT + 1 : (level + 1) * space.key_words]
            if (key := (level, depth, rows, history.tobytes())) in shared:
                return shared[key]
        size = solver.list_size(level)
        listed, value = solver.node_list(level, size)
        tree = Tree(value, listed)
        self._nodes += max(1, len(listed))
        if self._nodes > self._most_nodes:
            solver.driver.reserve(_WRITING * (self._nodes - self._most_nodes))
            self._most_nodes = self._nodes
        test, depth = rule(level, depth) if depth and self.overtime() < GRACE else (LEAF, 0)
        if test != LEAF:
            if solver.list_size(level + 1) < size:  # The call takes a place in the list.
                listed, _ = solver.node_list(level, size - 1)
            children: list[tuple[int, Tree | None]] = []
            gained = 0
            branches = layout.branches[layout.starts[test] : layout.starts[test + 1]]
            if (seconds := _LEAF_SECONDS * len(branches)) > self._leaves_reserve:
                solver.driver.reserve(seconds - self._leaves_reserve)
                self._leaves_reserve = seconds
            for reply, branch in enumerate(branches):
                if len(branches) - reply > _MOST_LATE_LEAVES and self._out_of_time():
                    return tree
                if not (seen := rows & self._column(branch)):
                    continue
                child = None
                if solver.enter(level, branch):
                    shift = int(space.frames[(level + 1) * FRAME_SIZE + SHIFT])
                    child = yield level + 1, depth - 1, seen
                    gained += child.value >> shift
                children.append((reply, child))
            if gained > value + self._slack(gained):
                calls = 1 + max(child.calls for _, child in children if child is not None)
                tree = Tree(gained, listed, layout.tests[test], children, calls)
        if key is not None:
            shared[key] = tree
        return tree
