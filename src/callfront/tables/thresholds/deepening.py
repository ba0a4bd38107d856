"""The best tree for one more call at a time, with bounds where the exact search is out of reach.

The steps for a number of calls never depend on the cap. So without a time limit, a higher cap starts from the very
tree that a lower one returns, and cannot do worse.
"""

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, cached_property, partial

from callfront.policies.tree import TreePolicy
from callfront.search.driver import Driver
from callfront.tables.stopping import SetupStopped
from callfront.tables.thresholds.growth import LOOKAHEAD_WORK, Grower, Grown
from callfront.tables.thresholds.problem import Problem, Search

# The work of the exact search for 2, 3, 4 and more calls, before a quicker one takes over: a few seconds each.
WORK = (6 * 10**10, 3 * 10**10, 8 * 10**9, 2 * 10**9)
_BOUND_WORK = 2 * 10**9  # That of the searches which only raise the bound.
_NOTICEABLE_WORK = 10**8
_GROWTH = 100  # One more call makes a search up to about this many times longer.
_FIRST_TARGET = 1 / 32  # Of the best loss.
_STEPS = 4  # Each later target is up by half, or by this fraction of the gap if that is less.


def work_for(calls: int) -> int:
    return WORK[min(calls - 2, len(WORK) - 1)]


@dataclass
class Best:
    """The best tree found for a number of calls. `build` gives its policy and its success."""

    loss: float
    build: Callable[[], tuple[TreePolicy, float]]
    floor: float = 0.0  # No tree with so many calls loses less.

    def offer(self, other: "Best") -> None:
        if other.loss < self.loss:
            self.loss, self.build = other.loss, other.build
        self.floor = max(self.floor, other.floor)


class Deepening:
    """`thinned(calls)` is a search among fewer thresholds. Making one may raise `SetupStopped`."""

    def __init__(
        self, problem: Problem, calls: int, driver: Driver, thinned: Callable[[int], Best | None] = lambda _: None
    ) -> None:
        self.problem, self._driver, self._thinned = problem, driver, thinned
        self.grower = Grower(problem, calls, driver)
        self.work = 0
        self.most_work = math.inf  # A further limit on each exact search.
        leaf = self.grower.leaf
        self._stages = [Best(leaf.loss, partial(self._built, leaf), leaf.loss)]
        self._greedy: dict[int, tuple[Grown, bool]] = {}
        self._looked: dict[tuple[int, int], Grown] = {}
        self._paused: dict[int, Search] = {}
        self._ahead = 2  # The most calls for which the exact search was quick.
        self._bounding = True  # Whether the searches for a bound have proved anything so far.

    def proved(self, best: Best) -> bool:
        return best.loss * (1 - 4 * self.problem.tie) <= best.floor

    def greedy(self, calls: int) -> tuple[Grown, bool]:
        """The greedy tree, and whether it is whole."""
        if calls not in self._greedy:
            self._greedy[calls] = self.grower.greedy(min(calls, self.grower.calls)), not self.grower.cut_short
        return self._greedy[calls]

    def best(self, calls: int, persist: bool = True) -> Best:
        """With a time limit, it uses all the time that it needs if it may `persist`."""
        stages, deepest = self._stages, min(calls, self.grower.calls)
        quick = self.of(self.greedy(calls)[0]) if self._driver.remaining < math.inf or calls > 2 else None
        looked, began = False, self._driver.elapsed
        while len(stages) <= deepest and not (len(stages) > 1 and self._driver.should_stop()):
            if self._is_perfect(stages[-1], len(stages) > 3):
                return Best(stages[-1].loss, stages[-1].build, stages[-1].loss)
            # The searches for fewer calls could take all the time, so the cap gets a tree and a bound before them.
            hurried = self._driver.remaining < _GROWTH * (self._driver.elapsed - began) and len(stages) < deepest
            if quick and not looked and len(stages) > 2 and (hurried or not self.proved(stages[-1])):
                looked = True
                quick.offer(self.of(self._looking_ahead(deepest)))
                if self._is_perfect(quick, True):
                    return Best(quick.loss, quick.build, quick.loss)
                if self._driver.remaining < math.inf and deepest == calls:
                    self._raise_floor(calls, quick, math.inf, self._driver.remaining / 4)
                    if self.proved(quick):
                        return quick
            stages.append(self._stage(len(stages)))
        if calls < len(stages):
            best = stages[calls]
        else:
            best = Best(stages[-1].loss, stages[-1].build, self._least_loss if deepest < calls else 0.0)
        if not self.proved(best):
            best.offer(quick or self.of(self.greedy(calls)[0]))
            best.floor = max(best.floor, self._floor_from_fewer_calls(calls))
            if persist and calls < len(stages) and self._driver.remaining < math.inf:
                self._persist(calls, best)
        return best

    def known_floor(self, calls: int) -> float:
        return self._stages[calls].floor if calls < len(self._stages) else 0.0

    def of(self, grown: Grown) -> Best:
        return Best(grown.loss, partial(self._built, grown))

    def found_by(self, search: Search, calls: int) -> Best:
        self.work += search.work
        if not (tree := search.tree):
            return Best(math.inf, self._stages[0].build, search.floor)
        return Best(search.loss, cache(lambda: self._built(self.grower.found(calls, tree))), search.floor)

    def _built(self, grown: Grown) -> tuple[TreePolicy, float]:
        return self.grower.policy(grown), min(1.0, grown.tree.value / self.problem.rows.total)

    @cached_property
    def _least_loss(self) -> float:
        with suppress(SetupStopped):
            return self.problem.floor
        return 0.0

    def _is_perfect(self, best: Best, look_for_conflicts: bool) -> bool:
        return not best.loss or (look_for_conflicts and best.loss * (1 - 4 * self.problem.tie) <= self._least_loss)

    def _stage(self, calls: int) -> Best:
        before, driver = self._stages[-1], self._driver
        best = Best(before.loss, before.build)
        if calls == 1:
            loss = min(self.grower.first_calls).loss
            if loss < before.loss * (1 - self.problem.tie):
                best = Best(loss, lambda: self._built(self.greedy(1)[0]))
            best.floor = best.loss
            return best
        work = min(work_for(calls), self.most_work)
        if self.proved(before) and self.work > _NOTICEABLE_WORK:  # So that a Ctrl-C in a long search finds a bound.
            self._raise_floor(calls, best, min(_BOUND_WORK, 2 * self.work), driver.remaining / 8)
        if self.proved(before) and not (self.proved(best) or self.problem.is_hopeless(calls, work)):
            # A search of two calls is too short to be worth a workspace of its own.
            resumable = calls > 2 and driver.remaining < math.inf
            self._search(calls, best, work, driver.remaining / 3, resumable)
            if self.proved(best) and self.work < LOOKAHEAD_WORK:
                self._ahead = calls
        if not self.proved(best):
            best.floor = max(best.floor, self._least_loss)
            best.offer(self.of(self.greedy(calls)[0]))
            best.offer(self.of(self._looking_ahead(calls)))
        if self._bounding and not self.proved(best):
            self._raise_floor(calls, best, _BOUND_WORK, driver.remaining / 4)
            self._bounding = best.floor > self._least_loss
        if not (self.proved(best) or driver.should_stop()) and (other := self._thinned(calls)):
            best.offer(other)
        return best

    def _floor_from_fewer_calls(self, calls: int) -> float:
        """Cut a tree off after fewer calls: none of the leaves below a node gains more than the node's best list."""
        problem = self.problem
        if problem.costly or problem.terms.least > 1:
            return 0.0
        top, stages = problem.terms.unit * problem.top, enumerate(self._stages[:calls])
        return max(top - (top - stage.floor) * problem.rows.arity ** min(calls - made, 32) for made, stage in stages)

    def _looking_ahead(self, calls: int) -> Grown:
        if (calls, self._ahead) not in self._looked:
            self._looked[calls, self._ahead] = self.grower.looking_ahead(calls, self._ahead)
        return self._looked[calls, self._ahead]

    def _persist(self, calls: int, best: Best) -> None:
        """Share the time that is left between the exact search and the bound."""
        while not (self.proved(best) or self._driver.should_stop()):
            going = self._search(calls, best, math.inf, max(0.01, self._driver.remaining * 2 / 3), True)
            self._raise_floor(calls, best, math.inf, self._driver.remaining)
            if not going:
                return

    def _search(self, calls: int, best: Best, work: float, seconds: float, resumable: bool) -> bool:
        """Begin or resume the exact search. Returns whether it has the room to go on."""
        cutoff, search = best.loss * (1 - self.problem.tie), self._paused.get(calls)
        if search is None:
            search = Search(self.problem.workspace(calls) if resumable else self.grower.space, calls, cutoff)
        self._paused = {calls: search} if resumable else {}
        search.tighten(cutoff)
        search.run(self._driver, work, seconds, lambda: self._progress(calls, search.loss))
        best.offer(self.found_by(search, calls))
        return not search.stuck

    def _raise_floor(self, calls: int, best: Best, work: float, seconds: float) -> None:
        """Rule out ever larger losses. A search with a low cutoff is short, since nearly every cut fails it."""
        driver, end = self._driver, self._driver.elapsed + seconds
        while not (self.proved(best) or driver.should_stop()) and work > 0 and driver.elapsed < end:
            step = max(min(best.floor / 2, (best.loss - best.floor) / _STEPS), _FIRST_TARGET * best.loss)
            target = min(best.loss, math.ceil(best.floor + step) if self.problem.exact else best.floor + step)
            search = Search(self.grower.space, calls, target, floor=best.floor)
            search.run(driver, work, end - driver.elapsed, lambda: self._progress(calls, best.loss))
            best.offer(self.found_by(search, calls))
            work = work - search.work if search.finished else 0

    def _progress(self, calls: int, loss: float) -> str:
        if self.problem.costly or not self.problem.gains.unordered:
            return f"trying every threshold for {calls} calls"
        return f"{calls} calls: the best success so far is {(self.problem.top - loss) / self.problem.rows.total:.6g}"
