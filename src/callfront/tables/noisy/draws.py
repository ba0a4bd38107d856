"""The search over beliefs where a draw costs something, or passes by chance.

As in a run, each verification is of a fresh draw. So is an output, unless the last verdict on its response accepted
one, which is then *held*. In a 0/1 table all of a response's draws on a row have the same truth.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from callfront.core.errors import InputError
from callfront.core.memory import require
from callfront.search.driver import Driver
from callfront.tables.candidates import Test
from callfront.tables.columns import Floats, Indices, distinct_rows
from callfront.tables.costs import FREE
from callfront.tables.evaluation.noisy_draws import right_chances, verdict_chances
from callfront.tables.merging import Merged
from callfront.tables.noisy.beliefs import Beliefs, History, Limits
from callfront.tables.noisy.verdicts import MOST_CELLS, Verdicts
from callfront.tables.pass_rates import most_draws
from callfront.tables.stopping import SetupMeter
from callfront.tables.task import Task

_MOST_VERDICTS = 64


class _Seen(NamedTuple):
    """The verdicts on one response."""

    accepts: int
    rejects: int
    held: bool


class DrawnVerdicts(Verdicts):
    """A column says what was seen of each response, so it also tells which draws are held.

    `seen` is responses × columns, and holds places in `kinds`. `right` is responses × kinds × patterns: the chance that
    an output of the response is right. A 0/1 table has one such row for all kinds.
    """

    def __init__(self, task: Task, rows: Indices, most: int, meter: SetupMeter) -> None:
        """`rows` has one of the task's rows for each pattern."""
        passes = task.pass_counts(rows).astype(np.float64)
        self.accept = passes > 0
        if most > _MOST_VERDICTS:
            raise _too_large(most, passes.shape[1])
        pairs = [(accepts, count - accepts) for count in range(most + 1) for accepts in range(count + 1)]
        self.kinds = [_Seen(a, r, held) for a, r in pairs for held in (False, True) if (a if held else r or not a)]
        self._add_columns(most, max(len(passes), passes.shape[1] * (1 if task.trials is None else len(pairs))), meter)
        if task.trials is None:
            accepting = np.where(self.accept, 1 - task.false_reject, task.false_accept)
            chances = [accepting**kind.accepts * (1 - accepting) ** kind.rejects for kind in self.kinds]
            right = [passes]
        else:
            trials, chances, right = task.trials[rows].astype(np.float64), [], []
            for kind in self.kinds:
                meter.step(passes.size * (1 + most) ** 2)
                chances.append(verdict_chances(task, passes, trials, kind.accepts, kind.rejects))
                right.append(right_chances(task, passes, trials, *kind))
        self.right = np.ascontiguousarray(np.transpose(right, (2, 0, 1)))
        self.chances = np.ones((len(passes), self.ends[-1]))
        for own, seen in zip(np.transpose(chances, (2, 1, 0)), self.seen, strict=True):
            meter.step(self.chances.size)
            drawn = np.flatnonzero(seen)
            self.chances[:, drawn] *= own[:, seen[drawn]]

    def _add_columns(self, most: int, height: int, meter: SetupMeter) -> None:
        """Fill `ends`, `after` and `seen`. A column will take `height` cells."""
        responses, place = self.accept.shape[1], {kind: at for at, kind in enumerate(self.kinds)}
        following = np.array(
            [[place.get(_Seen(a, r + 1, False), 0), place.get(_Seen(a + 1, r, True), 0)] for a, r, _ in self.kinds]
        )
        levels, each = [np.zeros((1, responses), np.uint16)], np.arange(responses)
        self.ends, self.after = [0, 1], []
        for _ in range(most):
            if (cells := 2 * responses * levels[-1].size) > MOST_CELLS:
                raise _too_large(most, responses)
            require(16 * cells, f"the table of {most:,} noisy verifications", "allow fewer verifications")
            meter.step(4 * cells)
            longer = np.tile(levels[-1], (2, responses, 1, 1))
            longer[:, each, :, each] = following[levels[-1]].transpose(1, 2, 0)
            first, column = distinct_rows(longer.reshape(-1, responses))
            levels.append(longer.reshape(-1, responses)[first])
            self.after.append(column.reshape(2, responses, -1) + self.ends[-1])
            self.ends.append(self.ends[-1] + len(first))
            if self.ends[-1] * height > MOST_CELLS:
                raise _too_large(most, responses)
        require(40 * self.ends[-1] * height, f"the table of {most:,} noisy verifications", "allow fewer verifications")
        self.seen = np.concatenate(levels).T.astype(np.intp, order="C")


def _too_large(most: int, responses: int) -> InputError:
    return InputError(
        f"{most:,} noisy verifications of {responses:,} responses need a table past the limit of {MOST_CELLS:,} cells; "
        "allow fewer verifications, or use cascade"
    )


class DrawnBeliefs(Beliefs):
    """Draws are paid for unless the costs are `FREE`."""

    _verdicts: DrawnVerdicts

    def __init__(self, task: Task, tests: list[Test], limits: Limits, driver: Driver, whole: Task) -> None:
        """`whole` also has the rows that are held out of `task`. Their trials limit the draws too."""
        self._most = None if whole.trials is None else most_draws(whole)
        if self._most is not None:  # One draw must be left for the output.
            limits = replace(limits, verifications=min(limits.verifications, int(self._most.sum()) - 1))
        super().__init__(task, tests, limits, driver)

    def _tables(self, tests: Sequence[Test], most: int) -> tuple[Merged, Indices, DrawnVerdicts]:
        task, rows = self._task, np.flatnonzero(self._task.weights)
        passes = task.pass_counts(rows)
        first, pattern = distinct_rows(
            np.packbits(passes, axis=1) if task.trials is None else np.hstack([passes, task.trials[rows]])
        )
        verdicts = DrawnVerdicts(task, rows[first], most, self._meter)
        by_kind = np.array([(kind.accepts + kind.rejects, kind.held) for kind in verdicts.kinds]).T
        drawn, held = by_kind[:, verdicts.seen]
        self._fresh = held == 0
        self._barred = np.where(drawn < (np.inf if self._most is None else self._most[:, None]), 0.0, np.inf)
        # Rows that differ only in cost must stay apart, so none are merged.
        small = Merged(rows, np.cumsum(task.weights > 0) - 1, task.prior[rows], np.arange(passes.shape[1]), passes > 0)
        return small, pattern, verdicts

    def _by_response(self, history: History, columns: slice) -> tuple[Floats, Floats]:
        """Responses × columns: the value of an output, and the charge for a fresh draw, infinite if none is left."""
        verdicts, patterns = self._verdicts, self._pattern[history.worlds]
        live, places = np.unique(patterns, return_inverse=True)
        chances = verdicts.chances[live, columns] if len(live) < len(verdicts.chances) else verdicts.chances[:, columns]
        responses, kinds, _ = verdicts.right.shape
        self._meter.step(responses * kinds * chances.size // 16)
        right = (verdicts.right[:, :, live] * np.bincount(places, history.masses)).reshape(-1, len(live))
        solved = (right @ chances).reshape(responses, kinds, -1)
        if kinds > 1:
            solved = np.take_along_axis(solved, verdicts.seen[:, None, columns], axis=1)
        charges = self._barred[:, columns]
        if self._task.cost is not None and self._costs is not FREE:
            paying = np.zeros((len(live), responses))
            np.add.at(paying, places, history.masses[:, None] * self._task.cost[self._small.rows[history.worlds]])
            charges = charges + paying.T @ chances
        return self._slope * solved[:, 0] - np.where(self._fresh[:, columns], charges, 0), charges

    def _endings(self, history: History, masses: Floats, width: int) -> tuple[Floats, Floats | None]:
        outputs, charges = self._by_response(history, slice(width))
        return outputs.max(axis=0), charges

    def _may_open(self, children: list[History]) -> bool:
        """Rows are not merged, so after a stop even a policy's last calls would take too long to try."""
        return super()._may_open(children) and (not self.stopped or all(child.key in self._memo for child in children))

    def _outputs(self, history: History, column: int) -> Floats:
        return self._by_response(history, slice(column, column + 1))[0][:, 0]


def beliefs_of(task: Task, tests: list[Test], limits: Limits, driver: Driver, whole: Task) -> Beliefs:
    if task.cost is None and task.passes is None:
        return Beliefs(task, tests, limits, driver)
    return DrawnBeliefs(task, tests, limits, driver, whole)
