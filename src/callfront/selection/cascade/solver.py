"""Cross-validate every candidate, choose one for the user's goal, and report what to expect of it."""

import math
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np

from callfront.core.errors import InputError
from callfront.core.memory import require
from callfront.core.results import Json
from callfront.selection.cascade import baselines
from callfront.selection.cascade.choice import Choice, Chooser
from callfront.selection.cascade.fronts import Candidate, Setting, greedy_front, single_front
from callfront.selection.cascade.results import Cascade, Expected, Trial
from callfront.selection.cascade.trees import TreeFront, searchable
from callfront.selection.cascade.validation import Validated
from callfront.selection.folds import Split, splits
from callfront.tables.cascades.draws import short_row_notes
from callfront.tables.held_out import Units
from callfront.tables.sources import Noisy
from callfront.tables.stopping import SetupStopped

_FOLDS = 5
_FEW_ROWS, _REPEATS = 1500, 3  # On a small log the quick candidates meet several shuffles, which steadies the margin.
_ROWS_FOR_FEATURES = 30
_CURVE_POINTS = 16
_BYTES_A_ROW = 16_000


def validated_candidates(setting: Setting, by_cost: bool) -> tuple[list[Validated], list[Split]]:
    """The candidates from the simplest up, and the folds that all of them met. `by_cost` is for a budget."""
    task, units = setting.task, len(Units(setting.task))
    if units < 2:
        unit = "problem" if task.group is None else "group"
        raise InputError(f"the log has one {unit}, so none can be held out; give more, or use price")
    require(_BYTES_A_ROW * len(task), "choosing a cascade", "give a sample of the problems")
    every = splits(task, _FOLDS, setting.seed, _REPEATS if len(task) <= _FEW_ROWS else 1)
    folds, validated = every[: min(_FOLDS, units)], list[Validated]()
    with suppress(SetupStopped):
        for candidate in _candidates(setting):
            if validated and setting.driver.should_stop(lambda: f"trying {candidate.name}"):  # noqa: B023
                break
            validated.append(Validated(candidate, every if candidate.quick else folds, task.prior, by_cost))
    return validated, folds


class Solver:
    """`by_cost` says that the goal is a budget."""

    def __init__(self, setting: Setting, by_cost: bool, confidence: float | None, notes: list[str]) -> None:
        self._setting, self._confidence, self._notes, task = setting, confidence, notes, setting.task
        self._units = Units(task)
        self._validated, self._folds = validated_candidates(setting, by_cost)
        self._chooser = Chooser(task, self._validated, self._folds, confidence)
        self._highest = self._chooser.sure_success(self._chooser.highest.outcomes)

    def for_success(self, goal: float | None) -> Cascade:
        """A `goal` of None is the highest."""
        choice = self._chooser.highest if goal is None else self._chooser.for_success(goal)
        if choice is None and self._setting.driver.stopped:
            self._notes.append("no candidate that was tried before the stop reaches the goal; this one is the nearest")
        elif choice is None:
            more = ["a model" if self._confidence is None else "more problems"]
            more += ["more attempts"] if self._setting.longest else []
            shown = math.floor(self._highest * 1000 + 1e-9) / 1000
            raise InputError(
                f"success is {goal:g}, but the highest that this log supports on new problems{self._surely} is "
                f"{shown:g}; ask for that or less, or add {' or '.join(more)}"
            )
        return self._result(choice or self._chooser.highest, goal=self._highest if goal is None else goal)

    def for_budget(self, budget: float) -> Cascade:
        if (choice := self._chooser.for_budget(budget)) is None:
            least = self._chooser.sure_cost(self._chooser.cheapest.outcomes)
            unit = 10.0 ** (math.floor(math.log10(least)) - 3)
            raise InputError(
                f"budget is {budget:g}, but the lowest that this log supports on new problems{self._surely} is "
                f"{math.ceil(least / unit - 1e-9) * unit:g}; give that or more"
            )
        return self._result(choice, budget=budget)

    def curve(self) -> Cascade:
        """Each point is what its success would get as a goal. The policy is that of the last."""
        lowest = self._chooser.sure_success(self._chooser.cheapest.outcomes)
        # The points lie closer at the top, where the cost rises fastest.
        goals = self._highest - max(0, self._highest - lowest) * np.linspace(1, 0, _CURVE_POINTS)[:-1] ** 1.5
        choices = []
        for goal in np.unique(goals[goals < self._highest - 1e-9]).tolist():
            if not self._setting.driver.should_stop() and (choice := self._chooser.for_success(goal)):
                choices.append(choice)
        points = [Expected(**self._figures(self._chooser.highest))]
        for point in sorted((Expected(**self._figures(one)) for one in choices), key=lambda one: -one.success):
            if point.success < points[-1].success - 1e-6 and point.expected_cost < points[-1].expected_cost:
                points.append(point)
        return self._result(self._chooser.highest, curve=tuple(reversed(points)))

    @property
    def _surely(self) -> str:
        return "" if self._confidence is None else f", with confidence {self._confidence:g},"

    def _figures(self, choice: Choice) -> Json:
        solved, paid = (part * self._setting.task.weights for part in choice.outcomes)
        (success, interval), (cost, error) = self._units.share(solved), self._units.mean(paid)
        return {
            "success": success,
            "success_interval": interval,
            "expected_cost": cost,
            "cost_interval": (max(0.0, cost - error), cost + error),
            "method": choice.chosen.candidate.name,
        }

    def _result(
        self, choice: Choice, goal: float | None = None, budget: float | None = None, curve: tuple[Expected, ...] = ()
    ) -> Cascade:
        setting, figures, prior = self._setting, self._figures(choice), self._setting.task.prior
        policy: Any = choice.chosen.front.policy(choice.mix)
        lengths, same = baselines.cheapest_first(setting), "success" if budget is None else "expected_cost"
        trials = ((one.candidate.name, one.outcomes(choice.level)) for one in self._validated)
        return Cascade(
            **figures,
            policy=policy,
            features=tuple(policy.sources),
            goal=goal,
            budget=budget,
            confidence=self._confidence,
            guarantee="on average" if self._confidence is None else "approximate",
            highest=self._highest,
            problems=len(setting.task),
            folds=len(self._folds),
            best_single=baselines.best_single(setting, self._folds),
            cheapest_first=baselines.matched(lengths, same, figures[same]),
            singles=baselines.singles(setting),
            cheapest_first_curve=lengths,
            candidates=tuple(
                Trial(method=name, success=float(own.solved @ prior), expected_cost=float(own.paid @ prior))
                for name, own in trials
            ),
            curve=curve,
            stopped=setting.driver.stopped,
            notes=(*self._notes, *short_row_notes(setting.task, setting.longest or math.inf)),
        )


def _candidates(setting: Setting) -> Iterator[Candidate]:
    """From the simplest up."""
    task, exact = setting.task, searchable(setting)
    yield Candidate("one model", partial(single_front, setting), quick=True)
    if setting.longest != 1:
        yield Candidate("greedy order", partial(greedy_front, setting), quick=True)
        if exact:
            yield Candidate("exact list", partial(TreeFront, setting, 0))
    if len(task) < _ROWS_FOR_FEATURES or all(isinstance(source, Noisy) for source in task.sources):
        return
    if exact:
        yield Candidate("exact tree of depth 1", partial(TreeFront, setting, 1))
        if len(task.sources) > 1 or task.sources[0].kind == "numeric":
            yield Candidate("exact tree of depth 2", partial(TreeFront, setting, 2))
    from callfront.selection.cascade.forests import ForestFront  # Deferred: it loads SciPy.

    yield Candidate("forest", partial(ForestFront, setting))
