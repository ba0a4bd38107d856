"""Plans under hard caps where responses pass by chance, or a leaf has a least size."""

import copy
import math
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING

from callfront.core.budget import Budget
from callfront.core.errors import InputError
from callfront.policies.tree import TreePolicy
from callfront.search.driver import Driver
from callfront.tables.candidates import candidate_tests
from callfront.tables.cascades.draws import Draws, short_row_notes
from callfront.tables.cascades.repair import repaired
from callfront.tables.cascades.rules import Rules, threshold_count
from callfront.tables.columns import Indices
from callfront.tables.costs import FREE
from callfront.tables.evaluation.flow import flow_of
from callfront.tables.goals import Caps, Solution, least_count, tightest, unreachable
from callfront.tables.hull import SUCCESS_TOLERANCE
from callfront.tables.stopping import SetupMeter, SetupStopped
from callfront.tables.task import Task

if TYPE_CHECKING:
    from callfront.tables.cascades.search import Cascades

_ROUNDING = 1e-14  # Successes this close tie.
_USUAL_VERIFICATIONS = 3  # Assumed in choosing the number of thresholds, if no cap says how many.


class CascadePlanner:
    """`rules` give all but the caps. One set of thresholds serves every cap, so that successes are comparable."""

    def __init__(self, task: Task, budget: Budget, rules: Rules, driver: Driver) -> None:
        self.task, self.driver, self._rules = task.costing(None), driver, rules
        self.longest = int(rules.draws.sum()) - 1
        usual = next(cap for cap in (budget.verifications, budget.total, _USUAL_VERIFICATIONS) if cap is not None)
        asked = replace(rules, calls=budget.calls, verifications=usual, total=budget.total)
        self._thresholds = threshold_count(task, asked)
        self.tests = candidate_tests(task, budget.calls, self._thresholds, driver, rules.least_leaf)
        self._caps = Caps(len(self.tests) if budget.calls is None else budget.calls, budget.verifications, budget.total)
        self.work = 0
        self._made: tuple[Caps, Cascades] | None = None

    def solve(self, budget: Budget) -> Solution:
        if budget.objective == "success":
            return self.highest_success(self._caps)
        return self._fewest_calls(budget) if budget.objective == "calls" else self._least_count(budget)

    def highest_success(self, caps: Caps) -> Solution:
        """Of the plans with the highest success, one with the fewest calls."""
        caps = self._binding(caps)
        cascades = self._cascades(caps)
        best = self._solution(cascades, caps, caps.calls)
        for calls in reversed(range(best.policy.most()[0])):
            if (other := self._solution(cascades, caps, calls)).success < best.success - _ROUNDING:
                break
            best = other
        return best if best.proved or self.task.passes is not None else self._from_trees(best)

    def success_at(self, caps: Caps, deepest: int) -> float | None:
        if self.driver.should_stop():
            return None
        found = self.highest_success(caps)
        return found.success if found.proved else None

    def _from_trees(self, known: Solution) -> Solution:
        """On a 0/1 table the search without a least leaf goes deeper. It gives a bound, and a tree to repair.

        Both that tree and the `known` one keep their first calls, and the rest is solved again on the fewer rows.
        """
        from callfront.tables.trees.planner import TreePlanner

        caps = known.caps
        budget = Budget(objective="success", calls=caps.calls, verifications=caps.verifications, total=caps.total)
        try:
            free = TreePlanner(self.task, budget, self._thresholds, self._rules.memory, self.driver).solve(budget)
        except SetupStopped:
            return known

        def below(rows: Indices, made: int) -> TreePolicy:
            if not made:
                return known.policy
            meter.step(2**16 + len(rows) * (len(self.tests) + len(self.task.responses)))
            part = copy.copy(self)
            part.task, part._made = self.task.subset(rows), None
            part.tests = [replace(test, source=test.source.take(rows)) for test in self.tests]
            left = part._binding(Caps(caps.calls - made, caps.verifications, caps.total and caps.total - made))
            return part._solution(part._cascades(left), left, left.calls).policy

        policy, success, meter = known.policy, known.success, SetupMeter(self.driver)
        kept = max(1, caps.calls - policy.most()[0])
        for start in free.policy, known.policy:
            try:
                other = repaired(self.task, self.tests, start, self._rules.least_leaf, kept, below)
            except SetupStopped:
                break
            if (gained := flow_of(self.task, other).success) > success + _ROUNDING:
                policy, success = other, gained
            if success >= free.upper - SUCCESS_TOLERANCE / 2 or self.driver.should_stop():
                break
        upper = min(known.upper, free.upper)
        proved = upper <= success + SUCCESS_TOLERANCE / 2
        return Solution(policy, success, success, success if proved else upper, proved, caps)

    def _fewest_calls(self, budget: Budget) -> Solution:
        caps = self._binding(self._caps)
        top = self._solution(self._search(replace(self._rules, verifications=caps.verifications or 0)), caps, None)
        goal = top.success if budget.success is None else float(budget.success)
        if budget.success is not None and goal > top.upper + SUCCESS_TOLERANCE:
            notes = short_row_notes(self.task, 1 + (budget.verifications or 0))
            raise unreachable(budget.success, top.upper, "with these verifications and any calls", *notes)
        best, lower = top, 0
        for calls in range(caps.calls + 1):
            found = self.highest_success(caps._replace(calls=calls))
            if found.success >= goal - SUCCESS_TOLERANCE:
                best = found
            if best is found or found.upper >= goal - SUCCESS_TOLERANCE:
                break
            lower = calls + 1
        if best.success < goal - SUCCESS_TOLERANCE:
            raise InputError(
                f"success is {goal:.15g} but the best found is {max(best.success, found.success):.15g}, and the "
                f"search with {calls} calls was cut short; ask for less, or give caps"
            )
        made = best.policy.most()[0]
        upper = max(lower, made if top.proved or budget.success is not None else caps.calls)
        return Solution(best.policy, best.success, lower, upper, lower == upper, caps._replace(calls=made))

    def _least_count(self, budget: Budget) -> Solution:
        """The least total, or the fewest verifications. Making every allowed draw has the highest success of all."""
        highest = Draws(self.task).highest(self._rules.draws)
        goal = highest if budget.success is None else float(budget.success)
        if budget.success is not None and goal > highest + SUCCESS_TOLERANCE:
            notes = short_row_notes(self.task, math.inf)
            raise unreachable(budget.success, highest, "within the trials of each response", *notes)
        found: dict[int, Solution] = {}

        def caps_at(count: int) -> Caps:
            return self._caps._replace(**{budget.objective: count})

        def reaches(count: int) -> bool | None:
            found[count] = self.highest_success(caps_at(count))
            if found[count].success >= goal - SUCCESS_TOLERANCE:
                return True
            if self.driver.stopped and not found[count].proved:
                return None
            return False if found[count].upper < goal - SUCCESS_TOLERANCE else None

        lower, upper = least_count(reaches, self.longest)
        best = found.get(upper) or self.highest_success(Caps(0, upper, None))
        if best.success < goal - SUCCESS_TOLERANCE:
            if self.driver.stopped:  # The plan falls short, but a list of every allowed draw would not.
                return Solution(best.policy, best.success, lower, upper, False, self._binding(caps_at(upper)))
            raise InputError(
                f"success is {goal:.15g} but the longest list that the size limit allows has "
                f"{best.success:.15g}; ask for less, or give caps"
            )
        if lower < upper:  # The search was cut short, so take the shortest start of the list that is enough.
            upper = least_count(lambda count: self._listed(count).success >= goal - SUCCESS_TOLERANCE, upper)[1]
            best = min(
                best,
                self._listed(upper),
                key=lambda one: (one.success < goal - SUCCESS_TOLERANCE, one.policy.most()[2]),
            )
            upper = max(lower, best.policy.most()[1 if budget.objective == "verifications" else 2])
        return Solution(best.policy, best.success, lower, upper, lower == upper, self._binding(caps_at(upper)))

    def _listed(self, verifications: int) -> Solution:
        caps = Caps(0, verifications, None)
        whole = self._made[1] if self._made and self._made[0].total is None else self._cascades(caps)
        return self._solution(whole, caps, 0)

    def _binding(self, caps: Caps) -> Caps:
        """`caps` lowered to what can bind, so that equivalent caps compare equal and share a table."""
        verifications = tightest(caps.verifications, caps.total, self.longest)
        calls = tightest(caps.calls, caps.total, len(self.tests))
        return Caps(calls, verifications, caps.total)

    def _cascades(self, caps: Caps) -> "Cascades":
        """A complete table also serves every lower cap."""
        verifications = caps.verifications or 0
        if self._made is not None:
            made, cascades = self._made
            within = (
                made.total == caps.total and made.calls >= caps.calls and (made.verifications or 0) >= verifications
            )
            if made == caps or (within and cascades.complete):
                return cascades
            del cascades  # Free the old table before the new one is made.
        self._made = None
        total = caps.calls + verifications if caps.total is None else caps.total
        self._made = (
            caps,
            self._search(replace(self._rules, calls=caps.calls, verifications=verifications, total=total)),
        )
        return self._made[1]

    def _search(self, rules: Rules) -> "Cascades":
        from callfront.tables.cascades.search import Cascades  # Deferred: these load Numba.
        from callfront.tables.cascades.tables import table_of

        table = table_of(self.task, self.tests, rules, self.driver)
        self.work += table.work
        return Cascades(self.task, table, rules, FREE, False, self.driver)

    def _solution(self, cascades: "Cascades", caps: Caps, calls: int | None) -> Solution:
        best, swept = cascades.best(None, calls, caps.verifications)
        upper = best.success
        if not (swept and cascades.complete):
            bound = self.task.reachable
            with suppress(SetupStopped):
                SetupMeter(self.driver).step(len(self.task) * len(self.task.responses))
                relaxed = Draws(self.task).relaxed
                bound = 1 - relaxed(1.0, caps.verifications or 0, self._rules.draws, SetupMeter(self.driver))
            upper = bound if bound > upper + SUCCESS_TOLERANCE / 2 else upper
        return Solution(best.build("q"), best.success, best.success, upper, upper == best.success, caps)
