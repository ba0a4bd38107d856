"""Upper bounds on every plan's success, by plain recursion on equation (8) of *Verification with Transfer*.

Weights are integers. Where they are too long for 64 bits they are rounded up, so a bound stays a bound.
"""

import hashlib
import math
from fractions import Fraction
from functools import cache
from typing import Any

import numpy as np

from callfront.certify.coverage import none_covers_more, undominated
from callfront.certify.findings import Findings
from callfront.certify.task import Task
from callfront.certify.task_policy import threshold_reply

MOST_STEPS = 400_000  # A step is a few array operations on a small node: some twenty seconds in all.
MOST_CALLS = 100
_CELLS_A_STEP = 20_000
_BITS = 60


class TooLarge(Exception):
    """The recursion is past the checker's limit."""


class Optimum:
    def __init__(self, task: Task, thresholds: dict[str, list[Any]], findings: Findings) -> None:
        self.task, self.thresholds, self.findings = task, thresholds, findings
        self.steps = 0
        self.weights, self.unit = _rounded_up(task.weights)
        self.answers = None if task.answers is None else np.array(task.answers)
        solvable = np.ones(len(task.weights), dtype=bool)
        if task.accept is not None:
            digits = np.frombuffer("".join(task.accept).encode(), np.uint8).reshape(len(task.accept), -1)
            self.accept = undominated(digits == ord("1"), findings)
            solvable = self.accept.any(axis=1)
        self.rows = np.flatnonzero(solvable & (self.weights > 0))
        self.draws = [list(zip(*source.cells, strict=True)) for source in task.sources.values() if source.replies]
        self.tests = cache(self._tests)

    def best(self, calls: int | None, verifications: int | None, total: int | None) -> Fraction:
        """No plan within these caps has a higher success. None is no cap."""
        longest = 1 + min(cap for cap in (verifications, total, len(self.task.responses)) if cap is not None)
        if calls is None and total is None:
            return self.ceiling(longest)
        depth = min(cap for cap in (calls, total) if cap is not None)
        if depth and not (self.draws and self.task.repeat):
            depth = min(depth, min(len(self.tests()), len(self.rows)) + len(self.draws))
        if depth > MOST_CALLS:
            raise TooLarge
        self._sizes = [longest if total is None else min(longest, total - level + 1) for level in range(depth + 1)]
        self._memo: dict[Any, Any] = {}
        return Fraction(self._value(self.rows, (), 0)) / sum(self.task.weights)

    def ceiling(self, size: int) -> Fraction:
        """The success of lists of `size` once every noiseless test is known; under noise, of any list."""
        if self.draws or size >= len(self.task.responses):
            return Fraction(int(self.weights[self.rows].sum()) * self.unit, sum(self.task.weights))
        groups = np.unique(self.tests()[:, self.rows].T, axis=0, return_inverse=True)[1].reshape(-1)
        order = np.argsort(groups, kind="stable")
        parts = np.split(self.rows[order], np.flatnonzero(np.diff(groups[order])) + 1)
        covered = sum(self._covered(rows, self.weights[rows], size) for rows in parts)
        return Fraction(covered * self.unit, sum(self.task.weights))

    def _tests(self) -> Any:
        """A row for each noiseless test, with a number for each world's reply."""
        columns = []
        for name, source in self.task.sources.items():
            for cut in {"numeric": self.thresholds.get(name), "categorical": [None]}.get(source.kind) or []:
                self._spend(200 * len(source.cells))
                cells = source.cells if cut is None else [threshold_reply(cell, cut) for cell in source.cells]
                numbers: dict[Any, int] = {}
                columns.append(np.array([numbers.setdefault(cell, len(numbers)) for cell in cells], np.int32))
        return np.unique(np.array(columns, np.int32).reshape(len(columns), len(self.weights)), axis=0)

    def _value(self, rows: Any, drawn: tuple[tuple[int, int], ...], level: int) -> Any:
        """The most weight of `rows` that can be covered after the noisy replies `drawn`, `level` calls down."""
        key = hashlib.sha256(rows.tobytes()).digest(), drawn, level  # The rows themselves could fill the memory.
        self._spend(len(rows))
        if key in self._memo:
            return self._memo[key]
        weights, unit = self._posterior(rows, drawn)
        best, whole = self._covered(rows, weights, self._sizes[level]) * unit, int(weights.sum()) * unit
        if level + 1 < len(self._sizes) and best < whole:
            tests = self.tests()[:, rows]
            self._spend(tests.size, step=0)
            tests = tests[(tests != tests[:, :1]).any(axis=1)]
            if level + 2 == len(self._sizes) and self.answers is not None:
                best = max(best, self._last_call(tests, self.answers[rows], weights, self._sizes[-1]) * unit)
            else:
                for codes in tests:
                    if best < whole:
                        parts = (rows[codes == code] for code in set(codes.tolist()))
                        best = max(best, sum(self._value(part, drawn, level + 1) for part in parts))
            for source, replies in enumerate(self.draws):
                if self.task.repeat or all(source != used for used, _ in drawn):
                    after = (tuple(sorted([*drawn, (source, reply)])) for reply in range(len(replies)))
                    best = max(best, sum(self._value(rows, history, level + 1) for history in after))
        self._memo[key] = best
        return best

    def _posterior(self, rows: Any, drawn: tuple[tuple[int, int], ...]) -> tuple[Any, Any]:
        if not self.draws:
            return self.weights[rows], self.unit
        self._spend(len(rows) * (len(drawn) + 1) * 500)
        chances = [self.draws[source][reply] for source, reply in drawn]
        exact = [self.task.weights[row] * math.prod(column[row] for column in chances) for row in rows.tolist()]
        return _rounded_up(exact)

    def _last_call(self, tests: Any, answers: Any, weights: Any, size: int) -> int:
        """The best of `tests` followed at once by lists of unique answers."""
        present, answers = np.unique(answers, return_inverse=True)
        shape = len(tests), int(tests.max(initial=0)) + 1, len(present)
        if math.prod(shape) > 2**25:
            raise TooLarge
        self._spend(math.prod(shape) + 4 * tests.size)
        sums = np.zeros(shape, np.int64)
        np.add.at(sums, (np.arange(len(tests))[:, None], tests, answers), weights)
        return int(np.sort(sums)[:, :, -size:].sum(axis=(1, 2)).max(initial=0))

    def _covered(self, rows: Any, weights: Any, size: int) -> int:
        """The most of `weights` that `size` responses cover."""
        if self.answers is not None:
            sums = np.zeros(len(rows), np.int64)
            np.add.at(sums, np.unique(self.answers[rows], return_inverse=True)[1], weights)
            return int(np.sort(sums)[-size:].sum())
        accept, left, whole = self.accept[rows], weights.copy(), int(weights.sum())
        self._spend(accept.size)
        for _ in range(min(size, accept.shape[1])):
            left[accept[:, (left @ accept).argmax()]] = 0
        # The greedy list gives a first guess. The answer is the least weight that no list is found to pass.
        low, high = whole - int(left.sum()), whole
        guess = low
        while size > 1 and low < high:
            self._spend(accept.size * size + 20 * _CELLS_A_STEP)
            if none_covers_more(accept, weights, size, guess, self.findings):
                high = guess
            else:
                low = guess + 1
            guess = (low + high) // 2
        return low

    def _spend(self, cells: int, step: int = 1) -> None:
        self.findings.tick()
        self.steps += step + cells // _CELLS_A_STEP
        if self.steps > MOST_STEPS:
            raise TooLarge


def _rounded_up(weights: list[Any]) -> tuple[Any, Any]:
    """Integers of total near 2^60 or less, and the unit in which each is at least its weight."""
    total = sum(weights)
    if not total or (total < 2**_BITS and all(type(weight) is int for weight in weights)):
        return np.array([int(weight) for weight in weights], np.int64), 1
    unit = Fraction(2) ** (total.numerator.bit_length() - total.denominator.bit_length() - _BITS)
    return np.array([-(-weight // unit) for weight in weights], np.int64), unit
