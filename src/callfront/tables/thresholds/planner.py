"""Plans over every threshold, for every form of budget."""

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction

from callfront.core.budget import Budget
from callfront.core.errors import InputError
from callfront.policies.building import listing
from callfront.search.driver import Driver
from callfront.tables.coverage.best_list import quick_list
from callfront.tables.goals import TOLERANCE, Caps, Options, Solution, least_count, tightest, unreachable
from callfront.tables.stopping import SetupStopped
from callfront.tables.thresholds.deepening import Best, Deepening, work_for
from callfront.tables.thresholds.gains import Outcomes
from callfront.tables.thresholds.problem import Problem, Search, Terms
from callfront.tables.thresholds.rows import SortedRows

# A search among fewer thresholds. The bounds that it returns hold for all of them.
Thinned = Callable[[Budget], Solution]


class ThresholdPlanner:
    """Making one raises `SetupStopped` if the budget's lists are too many, or on a stop or a lack of memory.

    A least leaf or a penalty goes only with the objective `success`.
    """

    def __init__(self, rows: SortedRows, budget: Budget, options: Options, thinned: Thinned, driver: Driver) -> None:
        self.task, self.rows, self.driver, self._thinned = rows.task, rows, driver, thinned
        self._terms = Terms(least=options.least_leaf or 1, penalty=options.leaf_penalty * rows.total)
        self._outcomes = Outcomes(rows)
        self._longest = len(self._outcomes.responses) - 1  # More verifications never help.
        self._calls = tightest(budget.calls, budget.total, max(1, len(rows.task) - 1))
        self._deepenings: dict[tuple[int, int | None], Deepening] = {}
        if budget.objective in ("success", "calls"):
            self.deepening(Caps(self._calls, budget.verifications, budget.total))

    def deepening(self, caps: Caps) -> Deepening:
        """The one for these caps on verifications and on the total."""
        verifications = tightest(caps.verifications, caps.total, self._longest)
        total = None if caps.total is None or caps.total >= self._calls + verifications else caps.total
        if (verifications, total) not in self._deepenings:
            problem = Problem(self.rows, self._outcomes.gains(verifications, total), self._terms)

            def thinned(calls: int) -> Best | None:
                if self._terms.penalty:
                    return None
                return self._thinned_best(problem, Budget(objective="success", **caps._replace(calls=calls)._asdict()))

            calls = tightest(self._calls, total)
            self._deepenings[verifications, total] = Deepening(problem, calls, self.driver, thinned)
        return self._deepenings[verifications, total]

    def solve(self, budget: Budget) -> Solution:
        if budget.objective == "success":
            return self.highest_success(Caps(self._calls, budget.verifications, budget.total))
        return self._fewest_calls(budget) if budget.objective == "calls" else self._least_count(budget)

    def highest_success(self, caps: Caps, persist: bool = True) -> Solution:
        """With a penalty, the bounds are on the success less that penalty."""
        deepening = self.deepening(caps)
        best = deepening.best(tightest(caps.calls, caps.total, self._calls), persist)
        (policy, success), proved = best.build(), deepening.proved(best)
        lower = self.success(best.loss) if self._terms.penalty else success
        return Solution(policy, success, lower, lower if proved else self.success(best.floor), proved, caps)

    def success_at(self, caps: Caps, deepest: int) -> float | None:
        """A cell of the grid, if it is proved."""
        with suppress(SetupStopped):
            found = self.highest_success(caps, persist=False)
            return found.success if found.proved else None
        return None

    def success(self, loss: float) -> float:
        return min(1.0, (int(self._outcomes.tops.sum()) - loss) / self.rows.total)

    def _thinned_best(self, problem: Problem, budget: Budget) -> Best | None:
        with suppress(SetupStopped, InputError):  # The error says that it is too large, or that it misses the goal.
            found = self._thinned(budget)
            upper = found.upper if budget.objective == "success" else 1.0
            loss, floor = (max(0.0, problem.top - success * self.rows.total) for success in (found.success, upper))
            if problem.exact:
                loss, floor = round(loss), round(floor)
            return Best(loss, lambda: (found.policy, found.success), floor)
        return None

    def _allowed_loss(self, budget: Budget, floor: float, why: str) -> float:
        """The most that a plan may lose and still reach the budget's success. No plan loses less than `floor`."""
        rounding = 0.0 if self.rows.exact else float(TOLERANCE) / 4 * self.rows.total
        if budget.success is None:
            return floor + rounding
        allowed = int(self._outcomes.tops.sum()) - math.ceil((budget.success - TOLERANCE) * self.rows.total)
        if allowed < floor:
            raise unreachable(budget.success, self.success(floor), why)
        return allowed

    def _reach(self, caps: Caps, allowed: float) -> tuple[Best | None, int]:
        """A tree within `caps` that loses no more than `allowed`, if found; and a lower bound on the calls of one."""
        deepening, driver = self.deepening(caps), self.driver
        cutoff = max(allowed + 1, math.nextafter(allowed, math.inf))
        for calls in range(tightest(caps.calls, caps.total, self._calls) + 1):
            if calls < 2:
                best = deepening.best(calls)
            elif calls > deepening.grower.calls or driver.should_stop():
                return None, calls
            else:
                search = Search(deepening.grower.space, calls, cutoff)
                search.run(driver, work_for(calls) if driver.remaining == math.inf else math.inf, driver.remaining / 2)
                best = deepening.found_by(search, calls)
            if best.loss <= allowed:
                return best, calls
            if best.floor <= allowed:
                return None, calls
        return None, caps.calls + 1

    def _with_fewer_thresholds(self, budget: Budget, allowed: float) -> Solution | None:
        """The thinned search's plan, if it reaches the same goal."""
        goal = Fraction(self.success(allowed)) if budget.success is None else budget.success
        with suppress(SetupStopped, InputError):
            if not self.driver.should_stop():
                found = self._thinned(replace(budget, success=goal))
                return found if found.success >= goal - TOLERANCE else None
        return None

    def _fewest_calls(self, budget: Budget) -> Solution:
        caps = Caps(self._calls, budget.verifications, None)
        deepening = self.deepening(caps)
        why = "with these verifications, however many calls are made"
        allowed = self._allowed_loss(budget, deepening.problem.floor, why)
        best, lower = self._reach(caps, allowed)
        if best is not None:
            return Solution(*best.build(), lower, lower, True, caps._replace(calls=lower))
        grower = deepening.grower
        grown = grower.looking_ahead(grower.calls, perfect=True)
        reached = grown.loss <= allowed
        if reached:  # The best two last calls may save some.
            for calls in range(lower, grown.tree.calls):
                if not self.driver.should_stop() and (shorter := grower.looking_ahead(calls)).loss <= allowed:
                    grown = shorter
                    break
        (policy, success), upper = deepening.of(grown).build(), grown.tree.calls if reached else self._calls
        other = self._with_fewer_thresholds(budget, allowed) if lower < upper else None
        if other is not None and (not reached or other.policy.most()[0] <= upper):
            policy, success, upper, reached = other.policy, other.success, other.policy.most()[0], True
            lower = max(lower, int(other.lower))
        return Solution(policy, success, lower, upper, reached and lower == upper, caps._replace(calls=upper))

    def _least_count(self, budget: Budget) -> Solution:
        """The least total, or the least verifications. A list of every response needs no call to succeed."""
        allowed = self._allowed_loss(budget, 0.0, "since no response solves the other rows")
        total, reached = budget.objective == "total", dict[int, Best]()

        def caps_at(count: int) -> Caps:
            return Caps(min(count, self._calls), None, count) if total else Caps(self._calls, count, None)

        def reaches(count: int) -> bool | None:
            with suppress(SetupStopped):
                best, calls = self._reach(caps_at(count), allowed)
                if best is not None:
                    reached[count] = best
                return best is not None or (False if calls > caps_at(count).calls else None)
            return None

        lower, upper = least_count(reaches, self._longest)
        if upper in reached:
            policy, success = reached[upper].build()
        else:
            listed = quick_list(self.task, len(self.task.responses)).best or (0,)
            policy, success = listing([self.task.responses[response] for response in listed]), self.task.reachable
            upper = max(lower, len(listed) - 1)
        proved = lower == upper
        if not proved:
            other, place = self._with_fewer_thresholds(budget, allowed), 2 if total else 1
            if other is not None and other.policy.most()[place] <= upper:
                policy, success, upper = other.policy, other.success, other.policy.most()[place]
                lower, proved = max(lower, int(other.lower)), other.proved
            # A least total also promises the fewest calls, which bounds that meet do not prove.
            proved = lower == upper and (proved or not total or not policy.most()[0])
        return Solution(policy, success, lower, upper, proved, caps_at(upper))
