"""The best fixed order and the best adaptive policies of a table, by dynamic programming over sets of positions."""

import math

import numpy as np

from callfront.core import memory
from callfront.core.fields import Array
from callfront.schedules.stopping import SIZE_LIMIT, Meter, Stopped
from callfront.schedules.teachers import optima_kernels as kernels
from callfront.schedules.teachers.results import Choices, Groups
from callfront.schedules.teachers.table import Table

LONGEST = 20
MOST_ORDER_CELLS, MOST_ADAPTIVE_CELLS = 2**30, 2**25  # Rows times sets of positions.
_SLICE = 2**23


def rounding_error(table: Table, rounds: int) -> float:
    """The bound that the certificate's format gives for a loss computed in floats."""
    rows, length = table.codes.shape
    return 2.0**-50 * length * (min(rounds, length) + 1) * (rows + length) * (1 - math.log(table.chances().min()))


class Subsets:
    """The entropy of every set of positions and, if `adaptive`, the classes into which each set divides the rows."""

    def __init__(self, table: Table, rounds: int, meter: Meter) -> None:
        rows, length = table.codes.shape
        sets, self.rounds = 2**length, min(rounds, length)
        if length > LONGEST or rows * sets > MOST_ORDER_CELLS or not memory.fits(sets * (16 + 12 * self.rounds)):
            raise Stopped(SIZE_LIMIT)
        self.table, self.meter, self.every = table, meter, sets - 1
        self.tie = rounding_error(table, rounds) / (8 * self.rounds)  # A smaller gain is no gain.
        self.adaptive = rows * sets <= MOST_ADAPTIVE_CELLS and memory.fits(8 * rows * sets)
        self._classes = np.zeros((sets if self.adaptive else 0, rows), np.int32)
        self._found = np.zeros((sets, 2))
        self._found[0, 1] = 1
        columns, chances = np.ascontiguousarray(table.codes.T), table.chances()
        orders, stack = columns.argsort(kind="stable"), np.zeros((length + 1, rows), np.int32)
        for first in range(1, sets, step := max(1, _SLICE // rows)):
            last = min(sets, first + step)
            kernels.fill_entropies(columns, orders, chances, stack, self._classes, self._found, first, last)
            meter((last - first) * rows)

    def best_order(self) -> tuple[list[float], Groups]:
        """The least KL in each number of rounds from 1, and the order that has the last."""
        losses, targets = np.empty((self.rounds, self.every + 1)), np.empty((self.rounds, self.every + 1), np.int32)
        shown = self.every
        while (shown := kernels.fill_orders(self._found, losses, targets, self.tie, shown, _SLICE)) >= 0:
            self.meter(_SLICE)
        groups, shown = [], 0
        for row in targets[::-1]:
            if shown != self.every:
                groups.append(_positions(int(row[shown]) & ~shown))
                shown = int(row[shown])
        return losses[:, 0].tolist(), tuple(groups)

    def best_policies(self) -> list[tuple[list[float], Choices]]:
        """For the KL, and for the chance of leaving the rows: the least in each number of rounds, and its policy."""
        if not self.adaptive:
            raise Stopped(SIZE_LIMIT)
        chances, rows = self.table.chances(), len(self.table.codes)
        values = np.zeros((4 * rows, kernels.LOSSES + 2 * self.rounds))
        targets = np.full((4 * rows, 2 * self.rounds), self.every, np.int32)
        values[:rows, kernels.INVERSE_MASS], values[:rows, kernels.LOG_MASS] = 1 / chances, np.log(chances)
        at = np.array([self.every, rows])
        while at[0] >= 0:
            if at[1] + rows > len(values):
                if not memory.fits(2 * (values.nbytes + targets.nbytes)):
                    raise Stopped(SIZE_LIMIT)
                values, targets = np.vstack((values, values)), np.vstack((targets, targets))
            kernels.fill_states(self.table.codes, chances, self._classes, values, targets, at, self.tie, _SLICE)
            self.meter(_SLICE if at[0] >= 0 else 0)
        losses = values[self._classes[0, 0], kernels.LOSSES :]
        return [
            (losses[kind::2].tolist(), self._choices(targets[:, kind::2])) for kind in (kernels.KL, kernels.INVALID)
        ]

    def _choices(self, targets: Array) -> Choices:
        """Follow the best choices from the start, for all rows at once."""
        rows = np.arange(len(self.table.codes))
        shown, choices = np.zeros_like(rows), {}
        for step in range(1, self.rounds):
            states = self._classes[shown, rows]
            after = targets[states, self.rounds - step].astype(np.int64)
            for row in np.unique(shown * len(targets) + states, return_index=True)[1].tolist():
                if after[row] != self.every:
                    known = int(shown[row])
                    sequence = tuple(t if known >> i & 1 else None for i, t in enumerate(self.table.row(row)))
                    choices[step, sequence] = _positions(int(after[row]) & ~known)
            shown = after
        return Choices(choices)


def _positions(bits: int) -> tuple[int, ...]:
    return tuple(at for at in range(bits.bit_length()) if bits >> at & 1)
