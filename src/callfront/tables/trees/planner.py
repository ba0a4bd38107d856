"""Plans that may make calls, for every form of budget (*Verification with Transfer*, equation 8)."""

import math
from dataclasses import dataclass, field

from callfront.core.budget import Budget
from callfront.policies.tree import TreePolicy
from callfront.search.driver import Driver
from callfront.tables.candidates import candidate_tests
from callfront.tables.columns import Label
from callfront.tables.goals import Caps, Solution, least_count, tightest, unreachable
from callfront.tables.task import Task
from callfront.tables.trees.growth import GRACE, QUICK_WORK, Grower
from callfront.tables.trees.layout import Layout
from callfront.tables.trees.solver import MOST_CALLS, Solver
from callfront.tables.trees.space import LEAF, Answer
from callfront.tables.trees.tree import Tree, as_policy

_GROWTH = 30  # One more call makes a search up to about this many times longer.
_FIRST_TARGET = 64  # The first search for an upper bound tries to rule out one part in so many of the gap.
_TARGET_GROWTH = 4  # Each later one tries for so many times as much.
_BOUND_SHARE = 2 / 3  # Their share of the time that is left. The rest goes to finding a better plan.
_MOST_RELAXED = 2**26  # Responses × list size × lanes: past this, a bound from longer lists is too slow.


@dataclass
class Deepening:
    """Iterative deepening: searches with one more call at a time, up to the cap, the goal or a stop."""

    caps: Caps
    values: list[int]  # For each number of calls that was finished: the best value so far, or -1 below a goal.
    best: Answer
    calls: int  # The fewest that give `best`.
    cut_short: Answer | None = None  # What the search that a stop ended had found.
    complete: bool = False  # Whether more calls, up to the cap, are known to gain nothing.
    upper: float = math.inf  # An upper bound from searches with longer lists, or with a high cutoff.
    seconds: list[float] = field(default_factory=list)  # What the search for each entry of `values` took.

    def forecast(self) -> float:
        """The seconds that the next search will take, if it grows as the last one did."""
        before, last = self.seconds[-2:]
        return last * min(_GROWTH, last / before) if before else last


class TreePlanner:
    """Making one raises `SetupStopped` if the driver stops during a long set-up, or if `memory` is too little."""

    def __init__(self, task: Task, budget: Budget, thresholds: int | None, memory: int, driver: Driver) -> None:
        self.task, self.driver = task, driver
        cap = min((cap for cap in (budget.calls, budget.total) if cap is not None), default=None)
        self.tests = candidate_tests(task, cap, thresholds, driver)
        layout = self.layout = Layout(task, self.tests, memory, driver)
        if cap is not None and layout.noisy and task.repeat:
            self.most_calls = cap  # Every repeat of a noisy source can help.
        else:
            self.most_calls = tightest(cap, layout.most_calls, MOST_CALLS)
        self.solver = Solver(layout, self.most_calls, memory, driver)
        self.grower = Grower(self.solver)
        self._greedy: dict[Caps, Tree] = {}
        self._deepenings: dict[Caps, Deepening] = {}

    def solve(self, budget: Budget) -> Solution:
        if budget.objective == "success":
            return self.highest_success(Caps(self.most_calls, budget.verifications, budget.total))
        solver, layout = self.solver, self.layout
        solver.set_caps(budget.verifications, None)
        goal = solver.highest - layout.rounding if budget.success is None else layout.needed(budget.success)
        if budget.success is not None and goal > solver.highest:
            why = "with these verifications, however many calls are made"
            if any(test.threshold is not None for test in layout.candidates):
                why += " at the candidate thresholds"
            raise unreachable(budget.success, layout.success(solver.highest), why)
        if budget.objective == "calls":
            # A stop may have left `highest` too high, and failing to reach such a goal rules out no number of calls.
            exact_goal = budget.success is not None or not (self.driver.stopped and layout.overlapping)
            return self._fewest_calls(Caps(self.most_calls, budget.verifications, None), goal, exact_goal)
        return self._least_count(budget.objective == "total", goal)

    def highest_success(self, caps: Caps) -> Solution:
        caps = self._binding(caps)
        greedy = self.greedy(caps)  # First, so that a stop leaves a plan.
        found = self.deepen(caps)
        if found.cut_short:
            for calls in range(min(len(found.values), 4)):
                if self.grower.overtime() < GRACE / 3:
                    self._bound_by_longer_lists(found, calls, QUICK_WORK)
        tree = self._tree(found)
        upper = self.upper_bound(caps)
        if greedy.value > tree.value and self.driver.stopped:
            tree = greedy
        proved = tree.value >= upper - self.layout.rounding
        success = self.layout.success(tree.value)
        return self._solution(tree, success, success if proved else self.layout.success(upper), proved, caps)

    def start_grid(self, budget: Budget) -> None:
        """Deepen every column of the grid in step, short of the last row, so that a stop leaves the cheap cells."""
        if budget.objective != "success":
            return
        caps = self._binding(Caps(self.most_calls, budget.verifications, budget.total))
        self.greedy(caps)
        for calls in range(caps.calls):
            for count in reversed(range((caps.verifications or 0) + 1)):
                if self.grower.overtime() > GRACE / 3:
                    return
                self.deepen(caps._replace(verifications=count), pause=calls)

    def success_at(self, caps: Caps, deepest: int) -> float | None:
        """A cell of the grid. One deepening to `deepest` calls gives its whole column, and all share the memo."""
        column = self._binding(caps._replace(calls=deepest))
        if self.driver.should_stop() and column not in self._deepenings:
            return None
        found = self._deepenings.get(column)
        if found is None or not (found.complete or found.cut_short):
            found = self.deepen(column)
        if caps.calls >= len(found.values) and not found.complete:
            return None
        return self.layout.success(found.values[min(caps.calls, len(found.values) - 1)])

    def upper_bound(self, caps: Caps) -> int:
        """The best bound at hand on every plan's value under `caps`."""
        self.solver.set_caps(caps.verifications, caps.total)
        found = self._deepenings.get(self._binding(caps))
        if found is None:
            return self.solver.highest
        if found.cut_short is None:
            return found.best.value
        upper = min(self.solver.highest, found.upper)
        if len(found.values) == found.caps.calls:
            upper = min(upper, found.cut_short.upper)
        if found.values:  # Cut a plan off at the depth solved: no leaf below a node covers more than its list.
            leaves = self._leaves(found.caps.calls - len(found.values) + 1)
            upper = min(upper, leaves * (found.best.value + self.layout.rounding))
        return int(max(upper, found.best.value))

    def _leaves(self, calls: int) -> int:
        """The most leaves that so many calls lead to, or a number too large to bound anything."""
        return self.solver.space.arity ** min(calls, 64)

    def _bound_by_longer_lists(self, found: Deepening, calls: int, work_limit: int | None = None) -> None:
        """Tighten `found.upper`: a plan cut off after `calls` loses nothing if each leaf lists all responses below."""
        solver, caps = self.solver, found.caps
        solver.set_caps(caps.verifications, caps.total)
        levels = range(min(caps.calls, calls + 64) + 1)
        size = max(solver.list_size(level) * self._leaves(max(0, level - calls)) for level in levels)
        ranking = solver.response_count * size * (self.layout.lanes if calls else 1)
        if not self.layout.overlapping and size < solver.response_count and ranking <= _MOST_RELAXED:
            solver.set_caps(size - 1, None)
            found.upper = min(found.upper, solver.solve(0, calls, work_limit=work_limit).upper + self.layout.rounding)
            solver.set_caps(caps.verifications, caps.total)

    def _search(self, found: Deepening, calls: int, cutoff: int, bound_first: bool) -> Answer:
        """The search from the root. It keeps any better plan that the searches for a bound came across."""
        earlier = self._bound_from_above(found) if bound_first else None
        if earlier is not None and earlier.finished:
            return earlier
        answer = self.solver.solve(0, calls, cutoff)
        return earlier if earlier is not None and not answer.finished and earlier.value > answer.value else answer

    def _bound_from_above(self, found: Deepening) -> Answer | None:
        """Tighten `found.upper` by searches with ever lower cutoffs. Returns the first answer that beats its cutoff.

        Nearly every branch fails a high cutoff at once, so the first of these is 10 or more times as quick as the
        exact search. With two answers nothing else gives a bound: a longer list holds both, and a search with fewer
        calls says nothing about one with more, as on a parity.
        """
        solver, driver = self.solver, self.driver
        until = driver.elapsed + _BOUND_SHARE * driver.remaining
        top = int(min(solver.highest, found.upper))
        gap = top - found.best.value
        step = max(1, gap // _FIRST_TARGET)
        while step < gap:
            cutoff = top - step
            answer = solver.solve(0, found.caps.calls, cutoff, until=until)
            if answer.value > cutoff:
                return answer
            if not answer.finished:
                break
            found.upper = min(found.upper, answer.upper + self.layout.rounding)
            step *= _TARGET_GROWTH
        return None

    def _will_run_out(self, found: Deepening) -> bool:
        """Whether the search at the cap looks too long for the time left, and has no checkpoint or workers."""
        driver = self.driver
        if driver.clustered or driver.saving or len(found.values) != found.caps.calls or found.caps.calls < 3:
            return False
        return found.forecast() > driver.remaining

    def _binding(self, caps: Caps) -> Caps:
        """`caps` without what cannot bind, so that equal searches have equal keys."""
        return Caps(
            min(caps.calls, self.most_calls),
            tightest(caps.verifications, caps.total, self.solver.response_count - 1),
            caps.total,
        )

    def greedy(self, caps: Caps) -> Tree:
        if caps not in self._greedy:
            self.solver.set_caps(caps.verifications, caps.total)
            self._greedy[caps] = self.grower.greedy(caps.calls)
        return self._greedy[caps]

    def deepen(self, caps: Caps, goal: int | None = None, pause: int | None = None) -> Deepening:
        """Search with one more call at a time. With a `goal`, lesser values are pruned, and reaching it ends this.

        Without one it may `pause` after so many calls, and goes on from there the next time.
        """
        solver = self.solver
        solver.set_caps(caps.verifications, caps.total)
        found = Deepening(caps, [], Answer(-1, LEAF, -1), 0)
        if goal is None:
            found = self._deepenings.setdefault(caps, found)
        least, enough = (0, solver.highest) if goal is None else (goal, goal)
        for calls in range(len(found.values), 1 + min(caps.calls if pause is None else pause, solver.total)):
            if found.cut_short or found.best.value >= enough or (calls and solver.highest < enough):
                break
            if goal is None and calls > 2 and 0 < self.driver.remaining < _GROWTH * self.driver.elapsed:
                self._bound_by_longer_lists(found, calls - 1)  # The next search may use up the time.
            if self.grower.overtime() >= GRACE:
                found.cut_short = Answer(0, LEAF, solver.highest, False)
                break
            cutoff = found.best.value + self.layout.rounding // 16 if found.best.value >= 0 else least - 1
            began = self.driver.elapsed
            answer = self._search(found, calls, cutoff, goal is None and self._will_run_out(found))
            if not answer.finished:
                found.cut_short = answer
                break
            if answer.value > cutoff:
                found.best, found.calls = answer, calls
            found.values.append(found.best.value)
            found.seconds.append(self.driver.elapsed - began)
        found.complete = found.cut_short is None and pause is None
        return found

    def _fewest_calls(self, caps: Caps, goal: int, exact_goal: bool) -> Solution:
        greedy = self.greedy(caps)
        found = self.deepen(caps, goal)
        trees = [self._tree(found)]
        if self.driver.stopped:
            trees.append(greedy)
        tree = max(trees, key=lambda tree: (min(tree.value, goal - self.layout.rounding), -tree.calls))
        reached = tree.value >= goal - self.layout.rounding
        lower = found.calls if found.cut_short is None else len(found.values)
        if not (exact_goal or reached):
            lower = 0
        upper = max(lower, tree.calls) if reached else self.layout.most_calls
        return self._solution(
            tree, lower, upper, reached and lower == upper, caps._replace(calls=min(upper, caps.calls))
        )

    def _least_count(self, total: bool, goal: int) -> Solution:
        """The least total, or the least verifications. A list of every response needs no call to succeed."""
        reached: dict[int, Deepening] = {}

        def caps_at(count: int) -> Caps:
            return Caps(min(count, self.most_calls), None, count) if total else Caps(self.most_calls, count, None)

        def reaches(count: int) -> bool | None:
            found = self.deepen(caps_at(count), goal)
            if found.best.value >= goal:
                reached[count] = found
            return count in reached or (False if found.cut_short is None else None)

        lower, upper = least_count(reaches, self.solver.response_count - 1)
        tree = self._tree(reached[upper]) if upper in reached else None
        if tree is None or tree.value < goal - self.layout.rounding:
            upper = self.solver.response_count - 1
            self.solver.set_caps(upper, None)
            listed, value = self.solver.node_list(0, upper + 1)
            tree = Tree(value, listed)
            upper = max(lower, len(listed) - 1)
        return self._solution(tree, lower, upper, lower == upper, caps_at(upper))

    def _tree(self, found: Deepening) -> Tree:
        caps, cut_short = found.caps, found.cut_short
        self.solver.set_caps(caps.verifications, caps.total)
        if cut_short is None:
            return self.grower.optimal(found.calls, found.best)
        if cut_short.value > found.best.value and cut_short.test != LEAF:
            return self.grower.after_stop(caps.calls, cut_short.test, len(found.values))
        return self.grower.after_stop(caps.calls, found.best.test, found.calls)

    def _solution(self, tree: Tree, lower: float, upper: float, proved: bool, caps: Caps) -> Solution:
        return Solution(self.policy(tree), self.layout.success(tree.value), lower, upper, proved, caps)

    def policy(self, tree: Tree) -> TreePolicy:
        return as_policy(tree, self.response)

    def response(self, index: int) -> Label:
        return self.task.responses[int(self.layout.responses[index])]
