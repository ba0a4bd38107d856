"""Choose a cap on calls that the user left open, by how each cap does on held-out rows."""

import copy
from collections.abc import Callable
from dataclasses import replace
from functools import cache

import numpy as np

from callfront.search.driver import Driver
from callfront.tables.columns import Floats
from callfront.tables.held_out import Units
from callfront.tables.price.question import Question
from callfront.tables.price.validation import held_out_masses
from callfront.tables.stopping import SetupStopped
from callfront.tables.task import Task

_FOLDS, _FEW_FOLDS, _MANY_UNITS = 5, 2, 2000
_POINTS = 32  # Of a held-out curve, evenly spaced in success.
_LEVEL, _CURVE_LEVEL = 0.95, 0.99  # A whole curve is compared at many points, any of which may differ by chance.
# What a success is worth, in the highest mean cost.
_RATES = (0.0, *(2 ** (power / 2) for power in range(-6, 13)), 1e6)
_LEAST_GAIN = 0.002  # Less may come from the spacing of the points.
_SHARE_OF_TIME = 0.5


class _TimeShareDriver(Driver):
    """Stops with the verb's driver, or after its share of the time limit, which leaves the rest for the answer."""

    def __init__(self, verb: Driver) -> None:
        left = verb.time_left
        super().__init__(None if left is None else max(1e-9, _SHARE_OF_TIME * left), threads=1, silent=True)
        self._verb = verb

    def should_stop(self, progress: Callable[[], str] | None = None) -> bool:
        if self._verb.should_stop(lambda: "choosing the cap on calls"):
            self.stopped = self._verb.stopped
        return super().should_stop()


def chosen_cap(task: Task, question: Question, driver: Driver) -> int | None:
    """A cap up to the question's own; None after a stop. It rises only for a gain that is beyond the error."""
    driver = _TimeShareDriver(driver)
    question = replace(question, brief=True, timed=False, certificate=False)
    units = Units(task, _CURVE_LEVEL if question.curve else _LEVEL)
    folds = _FOLDS if len(units) <= _MANY_UNITS else _FEW_FOLDS
    spaced = np.linspace(float((task.prior @ task.pass_chances()).min()), task.reachable, _POINTS).tolist()
    successes = sorted({*spaced, question.success or 0.0})

    @cache
    def held_out(calls: int, whole_curve: bool) -> Floats:
        """Points × (solved, paid) × rows."""
        asked, restricted = replace(question, calls=calls), copy.copy(task)
        if whole_curve:
            asked = replace(asked, success=None, budget=None, curve=True)
        if not calls:
            restricted.sources = ()
        masses = list(held_out_masses(Units(restricted), asked, folds, successes if whole_curve else [], driver))
        if driver.should_stop():
            raise SetupStopped(str(driver.stopped))
        return np.array(masses)

    best = 0
    try:
        for calls in range(1, question.most_calls(task) + 1):
            if _beats(units, held_out(calls, question.curve), held_out(best, True), question.success == 0):
                best = calls
    except SetupStopped:
        return None
    return best


def _beats(units: Units, points: Floats, curve: Floats, only_cost: bool) -> bool:
    """Whether at some rate of exchange between success and cost, the best of `points` beats the best of `curve`.

    Taking both in one sum counts the error of the success against a saving, and that of the cost against a gain.
    """
    scale = max(float(side[:, 1].sum(axis=1).max()) for side in (points, curve)) / units.task.total or 1.0
    solved, paid = np.diff(curve.sum(axis=2), axis=0).T
    rising = (solved > 0) & (paid > 0)
    for rate in [0.0] if only_cost else [*_RATES, *(paid[rising] / solved[rising] / scale).tolist()]:
        own, other = (rate * side[:, 0] - side[:, 1] / scale for side in (points, curve))
        margin, totals = _LEAST_GAIN * (1 + rate), other.sum(axis=1)
        best = own[own.sum(axis=1).argmax()] - margin * units.task.weights
        # Along an edge of the curve the points tie. The one most like the policy gives the least error.
        tied = other[totals >= totals.max() - margin * units.task.total / 2]
        if units.exceeds(best, tied[np.square(tied - best).sum(axis=1).argmin()]):
            return True
    return False
