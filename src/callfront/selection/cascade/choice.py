"""Choose the simplest candidate that does as well, and the margin that it needs to keep a goal."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from callfront.selection.cascade.validation import Outcomes, Validated
from callfront.selection.folds import Split
from callfront.tables.columns import Floats
from callfront.tables.held_out import Units
from callfront.tables.task import Task

# A candidate does as well as the best unless an interval of this level for their difference leaves out 0. One that
# reads no features has more benefit of the doubt, since several candidates try their luck with noise.
_LEVEL, _LEVEL_FOR_FEATURES = 0.5, 0.9
_BISECTIONS = 34


@dataclass(frozen=True)
class Choice:
    """Use `chosen` at `level`. The `outcomes` are of choosing on the other folds, and not of `chosen` alone."""

    chosen: Validated
    level: float
    outcomes: Outcomes


class Chooser:
    """`validated` goes from the simplest candidate up. `folds` is one shuffle of the rows."""

    def __init__(self, task: Task, validated: list[Validated], folds: list[Split], confidence: float | None) -> None:
        self._task, self._validated, self._folds = task, validated, folds
        self._tests = {False: Units(task, _LEVEL), True: Units(task, _LEVEL_FOR_FEATURES)}
        # A two-sided interval spends half of the allowed error on the side that matters. The rest is for the choosing.
        self._sure = None if confidence is None else Units(task, confidence)

    def sure_success(self, outcomes: Outcomes) -> float:
        if self._sure is None:
            return float(outcomes.solved @ self._task.prior)
        return self._sure.share(outcomes.solved * self._task.weights)[1][0]

    def sure_cost(self, outcomes: Outcomes) -> float:
        if self._sure is None:
            return float(outcomes.paid @ self._task.prior)
        return sum(self._sure.mean(outcomes.paid * self._task.weights))

    @cached_property
    def highest(self) -> Choice:
        return self._at(math.inf, self._picks(self._validated, self._solved(self._validated, math.inf)))

    @cached_property
    def cheapest(self) -> Choice:
        return self._at(-math.inf, [self._validated[0]] * (1 + len(self._folds)))

    def for_success(self, goal: float) -> Choice | None:
        """The cheapest choice whose sure success is the `goal`; None if the log supports none."""
        if self.sure_success(self.highest.outcomes) < goal - 1e-12:
            return None
        level = goal
        if self._sure is not None:
            level = self._least_success(
                goal, self._picks(self._validated, self._solved(self._validated, math.inf))
            ).level
        able = [one for one in self._validated if one.success[-1] >= level - 1e-12] or [self.highest.chosen]
        outcomes = [one.outcomes(level) for one in able]
        best = min(range(len(able)), key=lambda place: outcomes[place].paid @ self._task.prior)
        # All have the same success by design. Its error still counts, at the price of making up for it.
        rate = able[best].slope(level)
        picks = self._picks(able, [rate * self._centred(own.solved) - own.paid for own in outcomes])
        if self.sure_success(self._at(math.inf, picks).outcomes) < goal - 1e-12:
            picks = self._picks(self._validated, self._solved(self._validated, math.inf))
        return self._least_success(goal, picks)

    def for_budget(self, budget: float) -> Choice | None:
        """The most successful choice whose sure cost is within the `budget`; None if even the cheapest costs more."""
        if self.sure_cost(self.cheapest.outcomes) > budget * (1 + 1e-12):
            return None
        alone = [self._validated[0]] * (1 + len(self._folds))
        level = self._most_cost(budget, alone).level if self._sure is not None else budget
        able = [one for one in self._validated if one.cost[0] <= level * (1 + 1e-12)] or alone[:1]
        outcomes = [one.outcomes(level) for one in able]
        best = max(range(len(able)), key=lambda place: outcomes[place].solved @ self._task.prior)
        rate = able[best].slope(float(outcomes[best].solved @ self._task.prior)) if able[best].cost[-1] > level else 0
        picks = self._picks(able, [own.solved - self._centred(own.paid) / (rate or math.inf) for own in outcomes])
        if self.sure_cost(self._at(-math.inf, picks).outcomes) > budget * (1 + 1e-12):
            picks = alone
        return self._most_cost(budget, picks)

    def _least_success(self, goal: float, picks: list[Validated]) -> Choice:
        low, high = 0.0, 1.0
        for _ in range(_BISECTIONS):
            middle = (low + high) / 2
            low, high = (low, middle) if self.sure_success(self._at(middle, picks).outcomes) >= goal else (middle, high)
        return self._at(high, picks)

    def _most_cost(self, budget: float, picks: list[Validated]) -> Choice:
        low, high = 0.0, budget
        if self.sure_cost(self._at(high, picks).outcomes) <= budget:
            return self._at(high, picks)
        for _ in range(_BISECTIONS):
            middle = (low + high) / 2
            low, high = (middle, high) if self.sure_cost(self._at(middle, picks).outcomes) <= budget else (low, middle)
        return self._at(low, picks)

    def _at(self, level: float, picks: list[Validated]) -> Choice:
        """The first of `picks` is from all rows, and each other is for one fold, from the rows outside it."""
        own = {one: one.outcomes(level) for one in dict.fromkeys(picks[1:])}
        solved, paid = np.zeros((2, len(self._task)))
        for pick, fold in zip(picks[1:], self._folds, strict=True):
            solved[fold.test], paid[fold.test] = own[pick].solved[fold.test], own[pick].paid[fold.test]
        return Choice(picks[0], level, Outcomes(solved, paid))

    def _picks(self, able: list[Validated], gains: list[Floats]) -> list[Validated]:
        """The simplest that gains as much as the best: on all rows, and then without each fold."""
        picks, masses = [], np.array(gains) * self._task.weights
        for left_out in [[], *(fold.test for fold in self._folds)]:
            seen = masses.copy()
            seen[:, left_out] = 0
            best = int(seen.sum(axis=1).argmax())
            for one, own in zip(able, seen, strict=True):
                adds_features = able[best].candidate.reads_features and not one.candidate.reads_features
                lost, error = self._tests[adds_features].mean(seen[best] - own)
                if lost <= error + 1e-12 * float(np.abs(own).sum()) / self._task.total:
                    picks.append(one)
                    break
        return picks

    @staticmethod
    def _solved(able: list[Validated], level: float) -> list[Floats]:
        return [one.outcomes(level).solved for one in able]

    def _centred(self, values: Floats) -> Floats:
        return np.asarray(values - values @ self._task.prior)
