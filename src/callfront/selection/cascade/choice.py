"""Choose the simplest candidate that does as well, and the margin that it needs to keep a goal."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from callfront.selection.cascade.fronts import Mix
from callfront.selection.cascade.validation import Outcomes, Validated
from callfront.selection.folds import Split
from callfront.tables.columns import Floats
from callfront.tables.held_out import Units
from callfront.tables.task import Task

# A candidate does as well as the best unless an interval of this level for their difference leaves out 0. An exact
# search or a forest must win at the stricter level, since one of several may well win by luck.
_LEVEL, _STRICT_LEVEL = 0.5, 0.9
# Without a confidence, a goal of success gets a margin that about three logs in four make good on.
_USUAL_LEVEL, _MOST_MARGIN = 0.6, 0.023
# A mix of two policies is replaced by the costlier one if that overshoots by at most this, at the widest margin. The
# allowance shrinks with the square of the margin, so that a large log does not pay for success that nobody asked for.
_MOST_OVERSHOOT = 0.057
# A one-sided bound gets this share of the allowed error. The rest is for what folds miss: how fits vary by log.
_SHARE_OF_ERROR = 0.4
_BISECTIONS = 24


@dataclass(frozen=True)
class Choice:
    """Use `chosen` at `level`. The `outcomes` are of choosing on the other folds, and not of `chosen` alone."""

    chosen: Validated
    level: float
    outcomes: Outcomes
    mix: Mix


class Chooser:
    """`validated` goes from the simplest candidate up. `folds` is one shuffle of the rows."""

    def __init__(self, task: Task, validated: list[Validated], folds: list[Split], confidence: float | None) -> None:
        self._task, self._validated, self._folds = task, validated, folds
        self._test, self._strict_test = Units(task, _LEVEL), Units(task, _STRICT_LEVEL)
        self._usual = Units(task, _USUAL_LEVEL)
        self._sure = None if confidence is None else Units(task, 1 - 2 * _SHARE_OF_ERROR * (1 - confidence))

    def sure_success(self, outcomes: Outcomes) -> float:
        if self._sure is None:
            return float(outcomes.solved @ self._task.prior) - self._margin(outcomes)
        return self._sure.share(outcomes.solved * self._task.weights)[1][0]

    def _margin(self, outcomes: Outcomes) -> float:
        return min(self._usual.mean(outcomes.solved * self._task.weights)[1], _MOST_MARGIN)

    def sure_cost(self, outcomes: Outcomes) -> float:
        if self._sure is None:
            return float(outcomes.paid @ self._task.prior)
        return sum(self._sure.mean(outcomes.paid * self._task.weights))

    @cached_property
    def highest(self) -> Choice:
        return self._at(math.inf, self._most_successful)

    @cached_property
    def _most_successful(self) -> list[Validated]:
        outcomes = [one.outcomes(math.inf) for one in self._validated]
        return self._picks(self._validated, [(own.solved, -own.paid) for own in outcomes])

    @cached_property
    def cheapest(self) -> Choice:
        return self._at(-math.inf, [self._validated[0]] * (1 + len(self._folds)))

    def for_success(self, goal: float) -> Choice | None:
        """The cheapest choice whose sure success is the `goal`; None if the log supports none."""
        if self.sure_success(self.highest.outcomes) < goal - 1e-12:
            return None
        level = self._least_success(goal, self._most_successful).level
        able = [one for one in self._validated if one.success[-1] >= level - 1e-12] or [self.highest.chosen]
        outcomes = [one.outcomes(level) for one in able]
        best = min(range(len(able)), key=lambda place: outcomes[place].paid @ self._task.prior)
        # All have the same success by design. Its error still counts, at the price of making up for it.
        rate = able[best].slope(level)
        picks = self._picks(able, [(rate * self._centred(own.solved) - own.paid,) for own in outcomes])
        if self.sure_success(self._at(math.inf, picks).outcomes) < goal - 1e-12:
            picks = self._most_successful
        choice = self._least_success(goal, picks)
        return choice if self._sure is not None else self._without_coin(choice, picks)

    def _without_coin(self, choice: Choice, picks: list[Validated]) -> Choice:
        """Go on to the next plain policy if the log can hardly tell the two apart. That takes the margin's place."""
        margin, chosen = self._margin(choice.outcomes), choice.chosen
        most = _MOST_OVERSHOOT * (margin / _MOST_MARGIN) ** 2
        level, mix = chosen.rounded(choice.level - min(margin, chosen.usual_overshoot(choice.level, most)), most)
        return replace(self._at(level, picks), mix=mix)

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
        # Where the budget does not bind, the candidates differ in cost too.
        gains = [
            (own.solved - self._centred(own.paid) / rate,) if rate else (own.solved, -own.paid) for own in outcomes
        ]
        picks = self._picks(able, gains)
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
        return Choice(picks[0], level, Outcomes(solved, paid), picks[0].mix(level))

    def _picks(self, able: list[Validated], gains: Sequence[tuple[Floats, ...]]) -> list[Validated]:
        """The simplest that does as well as the best: on all rows, and then without each fold.

        Each candidate has one or two kinds of gain on each row. The first says which is best, and the last breaks ties.
        """
        picks, masses = [], np.array(gains) * self._task.weights
        for left_out in [[], *(fold.test for fold in self._folds)]:
            seen = masses.copy()
            seen[:, :, left_out] = 0
            gained, saved = seen.sum(axis=2).T[[0, -1]]
            best = int(np.where(gained >= gained.max() - 1e-9 * np.abs(gained).max(), saved, -np.inf).argmax())
            test = self._test if able[best].candidate.quick else self._strict_test
            for one, own in zip(able, seen, strict=True):
                if not any(map(test.exceeds, seen[best], own)):
                    picks.append(one)
                    break
        return picks

    def _centred(self, values: Floats) -> Floats:
        return np.asarray(values - values @ self._task.prior)
