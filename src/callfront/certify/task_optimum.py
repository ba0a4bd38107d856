"""Upper bounds on every plan's success, by equation (8) of *Verification with Transfer*.

The searches in `tree_pairs` and `tree_cuts` need a column for each list of responses. Where the lists are too many, or
a source is noisy, a plain recursion does the work.

Weights are integers. Where they are too long for 64 bits, or meet noise, they are rounded up, so a bound stays a bound.
"""

import hashlib
import math
from functools import cache
from itertools import combinations
from typing import Any

import numpy as np
from gmpy2 import mpq

from callfront.certify import tree_cuts, tree_pairs
from callfront.certify.coverage import better_covers, undominated
from callfront.certify.findings import Findings, Number, TooLarge
from callfront.certify.task import Task
from callfront.certify.tree_table import Ranks, atoms_of, ranks_of, table_of

MOST_STEPS = 400_000  # A step is a few array operations on a small node: some twenty seconds in all.
MOST_CALLS = 100
MOST_LISTS = 2**12
MOST_GAINS = 2**25  # Levels × rows × lists.
_CELLS_A_STEP = 20_000
_BITS = 60  # Weights are scaled to a total of about 2^60.


class Optimum:
    """All uses of one object share a limit on the plain recursion's work, past which they raise `TooLarge`."""

    def __init__(self, task: Task, thresholds: dict[str, list[Any]], findings: Findings) -> None:
        self.task, self.findings = task, findings
        self.ranks = cache(lambda: ranks_of(task, thresholds, findings))
        self.steps = 0
        self.weights, self.unit = _rounded_up(task.weights)
        self.answers = None if task.answers is None else np.array(task.answers)
        solvable = np.ones(len(task.weights), dtype=bool)
        if task.accept is not None:
            self.accept = undominated(task.accepted(), findings)
            solvable = self.accept.any(axis=1)
        self.rows = np.flatnonzero(solvable & (self.weights > 0))
        # For each noisy source, replies × worlds: the chance of the reply, rounded up.
        self.draws = [_doubles_above(source.cells).T for source in task.sources.values() if source.replies]
        self.scale = 1 << max(task.weights).bit_length()
        self.doubles = _doubles_above([mpq(weight, self.scale) for weight in task.weights] if self.draws else [])
        self.tests = cache(self._tests)

    def best(self, calls: int | None, verifications: int | None, total: int | None, aim: Number = 0) -> Number:
        """No plan within these caps has a higher success. None is no cap. The bound need not be tight below `aim`."""
        longest = 1 + min(cap for cap in (verifications, total, len(self.task.responses)) if cap is not None)
        if calls is None and total is None:
            return self.ceiling(longest)
        depth = min(cap for cap in (calls, total) if cap is not None)
        if depth and not (self.draws and self.task.repeat):
            depth = min(depth, min(int(self.ranks().ranks.max(axis=1).sum()), len(self.rows)) + len(self.draws))
        if depth > MOST_CALLS:
            raise TooLarge
        self._sizes = [longest if total is None else min(longest, total - level + 1) for level in range(depth + 1)]
        weight = mpq(sum(self.task.weights))
        if depth and len(self.rows) and not self.draws and (gains := self._gains()) is not None:
            ranks = Ranks(self.ranks().ranks[:, self.rows], self.ranks().ordered)
            return most_gain(ranks, gains, depth, int(aim * weight // self.unit), self.findings) * self.unit / weight
        self._memo: dict[Any, Any] = {}
        return self._value(self.rows, (), 0) / weight

    def ceiling(self, size: int) -> Number:
        """An upper bound with any number of calls: the success of lists of `size` once every test is known."""
        if self.draws or size >= len(self.task.responses):
            return mpq(int(self.weights[self.rows].sum()) * self.unit, sum(self.task.weights))
        order, firsts = atoms_of(self.ranks().ranks[:, self.rows], self.findings)
        parts = np.split(self.rows[order], firsts[1:])
        covered = sum(self._covered(rows, self.weights[rows], size) for rows in parts)
        return mpq(covered * self.unit, sum(self.task.weights))

    def _gains(self) -> Any:
        """Levels × rows × lists: the row's weight where the list covers it. One level serves if all are alike."""
        answers = None if self.answers is None else np.unique(self.answers[self.rows], return_inverse=True)[1]
        count = self.accept.shape[1] if answers is None else int(answers.max()) + 1
        sizes = [min(size, count) for size in self._sizes]
        sizes = sizes if sizes[0] > sizes[-1] else sizes[:1]
        if count > MOST_LISTS or (width := max(math.comb(count, size) for size in sizes)) > MOST_LISTS:
            return None
        if len(sizes) * len(self.rows) * width > MOST_GAINS:
            return None
        accept = self.accept[self.rows] if answers is None else answers[:, None] == np.arange(count)
        covered = np.zeros((len(sizes), len(self.rows), width), bool)
        for level, size in enumerate(sizes):
            for members in self.findings.each(np.array(list(combinations(range(count), size))).T, 1):
                covered[level, :, : len(members)] |= accept[:, members]
        return covered * self.weights[self.rows, None]

    def _tests(self) -> Any:
        """A row for each noiseless test, with a number for each world's reply."""
        columns = []
        for ranks, ordered in zip(*self.ranks(), strict=True):
            for cut in range(1, max(2, ordered)):
                self._spend(len(ranks) * (200 if ordered > 2 else 1))
                columns.append(np.where(ranks < ordered, ranks >= cut, ranks - ordered + 1 + (ordered > 1)))
        distinct = list({column.tobytes(): column for column in columns}.values())
        return np.array(distinct, np.int32).reshape(len(distinct), len(self.weights))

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
        """The masses of `rows` after the noisy replies `drawn`, rounded up to integers, and the unit of those."""
        if not drawn:
            return self.weights[rows], self.unit
        self._spend(len(rows) * (len(drawn) + 1) * 4)
        masses = self.doubles[rows]
        for source, reply in drawn:
            chances = self.draws[source][reply][rows]
            masses = np.nextafter(masses * chances, 2) * ((masses > 0) & (chances > 0))
        shift = _BITS - math.frexp(masses.sum())[1]
        weights = np.maximum(np.ceil(np.ldexp(masses, shift)), masses > 0).astype(np.int64)
        return weights, self.scale * mpq(2) ** -shift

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
        for _ in range(min(size, *accept.shape)):
            self.findings.tick()
            left[accept[:, np.einsum("w,wr->r", left, accept).argmax()]] = 0
        greedy = whole - int(left.sum())
        if size == 1 or greedy == whole:
            return greedy
        self._spend(accept.size * size + 5 * _CELLS_A_STEP)
        return max(better_covers(accept, weights, size, greedy, self.findings), default=greedy)

    def _spend(self, cells: int, step: int = 1) -> None:
        self.findings.tick()
        self.steps += step + cells // _CELLS_A_STEP
        if self.steps > MOST_STEPS:
            raise TooLarge


def most_gain(ranks: Ranks, gains: Any, calls: int, aim: int, findings: Findings) -> int:
    """The most that any tree with up to `calls` calls gains, or `aim` if that is more. See `table_of` for `gains`."""
    table, top = table_of(ranks, gains, findings)
    limit = min(top - aim, int(table.tops.sum()))
    if limit <= 0:
        return max(top, aim)
    if calls > 2 and len(gains) == 1 and (yes := tree_pairs.yes_no_tests(table)) is not None:
        return top - tree_pairs.least_loss(table, yes, calls, limit, findings)
    return top - tree_cuts.least_loss(table, calls, limit, findings)


def _doubles_above(numbers: list[Any]) -> Any:
    """Doubles no smaller than some rationals from 0 to 1, and 0 only for 0. Converting errs by less than one step."""
    exact = np.array(numbers, object)
    return np.nextafter(exact.astype(float), 2) * exact.astype(bool)


def _rounded_up(weights: list[int]) -> tuple[Any, int]:
    """Integers of total near 2^60 or less, and the unit in which each is at least its weight."""
    unit, total = math.gcd(*weights), sum(weights)
    if total // unit >= 2**_BITS:
        unit = 1 << total.bit_length() - _BITS
    return np.array([-(-weight // unit) for weight in weights], np.int64), unit
