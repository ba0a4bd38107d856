"""Build trees from the top down: the one that a search found, and quick ones for when it cannot finish."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from callfront.policies.tree import TreePolicy
from callfront.search.driver import Driver
from callfront.tables.columns import Indices
from callfront.tables.coverage.best_list import by_gain
from callfront.tables.stopping import SetupMeter, SetupStopped
from callfront.tables.thresholds import space as slots
from callfront.tables.thresholds.nodes import divide, value_calls, visit
from callfront.tables.thresholds.problem import Problem, Search
from callfront.tables.thresholds.rows import reply_of
from callfront.tables.thresholds.space import FRAME_SIZE, GROUPS, LEAF, LOSSES_SIZE, PART_SIZE, ROW_BITS, ROW_MASK
from callfront.tables.trees.tree import Tree, as_policy

_NODE_CELLS = 2**14  # What the Python code for a node costs, as a `SetupMeter` counts.
LOOKAHEAD_WORK = 10**9  # The most for the nodes of one level together.
_NODE_WORK = 10**5  # What each of those nodes may take besides its share of that.
_STEP_ENTRIES = 2**22  # Of the gains, between two looks at the driver.
_WORTH_RESERVING = 0.1  # Seconds. If the root takes longer to scan, time is kept back for building the tree.
# A search for a perfect tree halves a node whose best two calls leave more than this share of its loss.
_STALLED = 0.75


class Call(NamedTuple):
    loss: float  # With leaves right after it.
    source: int
    cut: int


class Grown(NamedTuple):
    loss: float
    tree: Tree  # The `value` of its root is its gain.


# Given a node's level, the calls left and its best single call, the source and cut to call there.
Rule = Callable[[int, int, Call], tuple[int, int]]


class Grower:
    """For trees of up to `calls` calls, if memory allows. `first_calls` is the best call to each source at the root."""

    def __init__(self, problem: Problem, calls: int, driver: Driver) -> None:
        self.problem, self.calls, self._driver = problem, problem.room_for(max(1, calls)), driver
        self.space = problem.workspace(self.calls)
        visit(self.space, 0, -1, 0, True)
        began = driver.elapsed
        self.best_call(0, problem.rows.meter)
        if self.calls > 1 and driver.elapsed - began > _WORTH_RESERVING:
            # Building a tree takes as long for each level.
            driver.reserve((driver.elapsed - began) * min(calls - 1, 2) / 2)
        losses, cuts = self.space.call_losses.tolist(), self.space.call_cuts.tolist()
        self.first_calls = list(map(Call, losses, range(len(losses)), cuts))
        self.leaf = self._leaf(0, 0)  # The best tree without a call.
        self.cut_short = False  # Whether a stop left the last tree without some of its calls.

    def best_call(self, level: int, meter: SetupMeter, cells: int = 1) -> Call:
        """At the node that was visited last. Raises `SetupStopped` if the meter stops."""
        space = self.space
        entries = 1 + self.problem.gains.entries * space.frames.item(level * FRAME_SIZE + slots.SIZE) // space.row_count
        step = 1 + _STEP_ENTRIES // entries
        for first in range(0, space.source_count, step):
            end = min(first + step, space.source_count)
            meter.step(_NODE_CELLS + 2 * entries * (end - first))
            value_calls(space, level, cells, first, end)
        source = int(self.space.call_losses.argmin())
        return Call(self.space.call_losses.item(source), source, self.space.call_cuts.item(source))

    def policy(self, grown: Grown) -> TreePolicy:
        return as_policy(grown.tree, self.problem.rows.task.responses.__getitem__)

    def greedy(self, calls: int) -> Grown:
        """At each node, the call of highest immediate value. With up to one call that is the best tree."""
        return self._grow(calls, lambda level, depth, best: best[1:], SetupMeter(self._driver))

    def found(self, calls: int, tree: list[int]) -> Grown:
        """The tree that a search with so many calls has found. It is built whole, even after a stop."""
        entries: Iterator[int] = iter(tree)
        return self._grow(calls, lambda level, depth, best: (next(entries), next(entries)), SetupMeter())

    def looking_ahead(self, calls: int, ahead: int = 2, perfect: bool = False) -> Grown:
        """At each node, the first call of the best tree with `ahead` calls. A `perfect` one goes on while it can."""

        def rule(level: int, depth: int, best: Call) -> tuple[int, int]:
            leaf, size = self._leaf_loss(level), len(self._order(level, 0))
            if not leaf:
                return LEAF, GROUPS
            search = Search(self.space, min(ahead, depth), min(leaf, best.loss), level)
            search.run(self._driver, LOOKAHEAD_WORK * size // self.space.row_count + _NODE_WORK)
            if perfect and search.loss > _STALLED * leaf:
                return self._halving(level, best)
            return (search.tree[0], search.tree[1]) if search.tree else best[1:]

        return self._grow(calls, rule, SetupMeter(self._driver))

    def _halving(self, level: int, best: Call) -> tuple[int, int]:
        """The cut of the best source that is nearest to the middle, which keeps the tree shallow."""
        if best.cut == GROUPS or best.source == LEAF:
            return best[1:]
        ranks = self._order(level, best.source) >> ROW_BITS
        cuts = np.flatnonzero(np.diff(ranks[ranks != slots.MISSING])) + 1
        return best.source, int(cuts[np.abs(2 * cuts - len(ranks)).argmin()])

    def _grow(self, calls: int, rule: Rule, meter: SetupMeter) -> Grown:
        self.cut_short = False
        visit(self.space, 0, -1, 0, False)
        return self._node(0, calls, min(self.first_calls), rule, meter)

    def _node(self, level: int, depth: int, best: Call, rule: Rule, meter: SetupMeter) -> Grown:
        """The tree for the node that was visited last. A simpler tree that does as well takes its place."""
        chosen = self._leaf(level, level)
        if not depth or (depth == 1 and not chosen.loss):
            return chosen
        best = best if best.loss < np.inf else Call(np.inf, LEAF, GROUPS)
        source, cut = rule(level, depth, best) if depth > 1 else (LEAF, GROUPS)
        deep = None if source == LEAF else self._split(level, depth, source, cut, rule, meter)
        better = 1 - self.problem.tie
        if deep is not None and deep.loss < better * min(chosen.loss, best.loss):
            return deep
        if best.loss < better * chosen.loss:
            return self._split(level, 1, best.source, best.cut, rule, meter)
        return chosen

    def _split(self, level: int, depth: int, source: int, cut: int, rule: Rule, meter: SetupMeter) -> Grown:
        space, terms, order = self.space, self.problem.terms, self._order(level, source)
        test, count = self.problem.rows.test(source, order, cut), divide(space, level, source, cut)
        parts = space.parts[level * space.most_parts * PART_SIZE :][: count * PART_SIZE].reshape(count, PART_SIZE)
        loss, gain, children = terms.penalty * (count - 1) + self._call_cost(level, source), 0, []
        for place, start in enumerate(map(int, parts[:, slots.START].tolist())):
            left, best = 0 if self.cut_short else depth - 1, Call(np.inf, LEAF, GROUPS)
            visit(space, level + 1, place, level + 1, left > 0)
            try:
                best = self.best_call(level + 1, meter) if left else best
            except SetupStopped:
                left, self.cut_short = 0, True
            child = self._node(level + 1, left, best, rule, meter)
            loss, gain = loss + child.loss, gain + child.tree.value
            children.append((reply_of(test, order.item(start) & ROW_MASK), child.tree))
        if space.tables[level + 1] != space.tables[level]:  # The call takes a place in the list for other replies.
            visit(space, level, -1, level + 1, False)
        listed, calls = self._leaf(level, level + 1).tree.listed, 1 + max(child.calls for _, child in children)
        return Grown(loss, Tree(gain, listed, test, sorted(children, key=lambda child: child[0]), calls))

    def _call_cost(self, level: int, source: int) -> float:
        terms = self.problem.terms
        if not terms.charges:
            return 0.0
        unpaid = terms.needs[source] & ~int(self.space.frames[level * FRAME_SIZE + slots.PAID])
        charge = terms.charges[source] + sum(fee for place, fee in enumerate(terms.fees) if unpaid >> place & 1)
        return charge * float(self.space.losses[level * LOSSES_SIZE + slots.MASS])

    def _leaf(self, level: int, table: int) -> Grown:
        """The leaf that the last `visit` at `level` chose among the lists of the level `table`."""
        gains, task, frame = self.problem.gains, self.problem.rows.task, self.space.frames[level * FRAME_SIZE :]
        listed = gains.lists[min(table, len(gains.lists) - 1)][frame[slots.BEST_COLUMN]]
        if gains.unordered and len(listed) > 1:
            rows, members = self._order(level, 0) & ROW_MASK, np.array(listed)
            if task.accept is None:
                masses = np.bincount(np.asarray(task.answers)[rows], task.weights[rows], len(task.responses))[members]
                listed = members[np.argsort(-masses, kind="stable")[: np.count_nonzero(masses)]].tolist()
            else:
                listed = by_gain(task.accept[rows], task.weights[rows], members).tolist()
        return Grown(self._leaf_loss(level), Tree(int(frame[slots.LEAF_GAIN]), listed))

    def _leaf_loss(self, level: int) -> float:
        return float(self.space.losses[level * LOSSES_SIZE + slots.LEAF_LOSS])

    def _order(self, level: int, source: int) -> Indices:
        """`nodes.order_of`."""
        space, size = self.space, int(self.space.frames[level * FRAME_SIZE + slots.SIZE])
        orders = space.orders[(level - 1) * (len(space.root_orders) + 1) :] if level else space.root_orders
        return np.asarray(orders[source * size : (source + 1) * size])
