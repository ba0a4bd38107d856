"""Among the best ways to make a plan's last two calls, one with the fewest leaves."""

import math
from typing import Any

import numpy as np

from callfront.tables.columns import Indices
from callfront.tables.trees.solver import Solver
from callfront.tables.trees.space import LEAF, Answer


class Ties:
    """Upper bounds only rule tests out here, so the choice depends on neither the memo nor the threads."""

    def __init__(self, solver: Solver) -> None:
        self._solver = solver
        self._branches, self._starts = np.array(solver.layout.branches), np.array(solver.layout.starts)

    def smallest(self, level: int, depth: int, best: Answer, fresh: bool = False) -> tuple[float, int]:
        """The leaves and first test of the smallest plan as good as `best`.

        No plan with fewer than `depth` calls may be as good. Sources must be noiseless. `best` is `fresh` if
        nothing has been searched since.
        """
        if best.test == LEAF:
            return 1, LEAF
        solver = self._solver
        shallow = best if depth == 1 and fresh else solver.solve(level, 1)
        if not shallow.finished:
            return math.inf, best.test
        # Opening a node for one call leaves its weight in each lane.
        mass = solver.space.mass.astype(np.int64)
        occupied = np.append(mass, mass[solver.space.whole] - mass)[self._branches] > 0
        bounds = best.bounds[self._branches].astype(np.int64) * occupied
        spare = self._sums(bounds) - best.value
        # `spare` is how far a test's branches may fall short of their bounds in all, and still match `best`.
        # A branch that would fall further short as a leaf needs a call, and so has two leaves or more.
        split = bounds - shallow.bounds[self._branches] > np.repeat(spare, np.diff(self._starts))
        replies = self._sums(occupied)
        least = replies + self._sums(split & occupied)
        test = best.test
        leaves = replies[test] if depth == 1 else self._leaves(level, depth, test, bounds, int(spare[test]), math.inf)
        chosen = leaves, test
        for test in np.flatnonzero((spare >= 0) & (least < leaves) & (replies > 1)).tolist():
            if least[test] < chosen[0] and test != best.test and not solver.driver.should_stop():
                leaves = self._leaves(level, depth, test, bounds, int(spare[test]), chosen[0])
                chosen = (leaves, test) if leaves < chosen[0] else chosen
        return chosen

    def _leaves(self, level: int, depth: int, test: int, bounds: Indices, spare: int, enough: float) -> float:
        """The fewest leaves below `test`; infinite if that is `enough` or more, or if the test is not optimal."""
        solver, layout = self._solver, self._solver.layout
        leaves: float = 0
        for place in range(layout.starts[test], layout.starts[test + 1]):
            if solver.driver.should_stop():
                return math.inf
            if solver.enter(level, layout.branches[place]):
                answer = solver.solve(level + 1, depth - 1)
                spare -= int(bounds[place]) - answer.value
                if spare < 0 or not answer.finished:
                    return math.inf
                leaves += self.smallest(level + 1, depth - 1, answer, fresh=True)[0]
                if leaves >= enough:
                    return math.inf
        return leaves

    def _sums(self, values: Any) -> Indices:
        """For each test, the sum of `values` over its branches."""
        return np.add.reduceat(values, self._starts[:-1], dtype=np.int64)
