"""The best policy under hard caps when any reply may be wrong, by backward induction on what was seen.

A belief is the prior times the chances of the replies and of the verdicts so far. Each set of replies is one
row, whose columns are all the multisets of verdicts, so the verifications are solved by whole-array steps.
"""

import math
from collections import Counter, deque
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from callfront.core.errors import InputError
from callfront.policies.building import Listing, Place, grown
from callfront.policies.tree import CallNode, Node, TreePolicy, VerifyNode
from callfront.search.driver import Driver
from callfront.tables.candidates import Test, source_types
from callfront.tables.columns import Floats, Indices
from callfront.tables.costs import FREE, Costs
from callfront.tables.goals import MEMORY_LIMIT
from callfront.tables.merging import merged
from callfront.tables.noisy.verdicts import Verdicts
from callfront.tables.sources import Noisy
from callfront.tables.task import Task

_MOST_WORK = 10**13  # Multiplications, or their like: several minutes.
_ROW_WORK = 10**6
_ROW_BYTES = 800  # Besides its arrays.
_MOST_CALLS = 250
_STOP = -1  # Among choices, a verification is its response and a call is −2 − its test.
_TIE = 1e-14


@dataclass(frozen=True, kw_only=True)
class Limits:
    calls: int
    verifications: int
    total: int
    interleaved: bool
    memory: int


class _Row(NamedTuple):
    calls: int
    draws: tuple[tuple[int, int], ...]  # The noisy tests made and their replies, sorted.
    worlds: Indices
    masses: Floats

    @property
    def key(self) -> Hashable:
        return self.calls, self.draws, self.worlds.tobytes()


class Beliefs:
    def __init__(self, task: Task, tests: list[Test], limits: Limits, driver: Driver) -> None:
        self._task, self._tests, self._limits, self._driver = task, tests, limits, driver
        self._small = small = merged(task, tests)
        patterns, self._pattern = np.unique(small.accept, axis=0, return_inverse=True)
        self._verdicts = Verdicts(
            patterns, task.false_accept, task.false_reject, min(limits.verifications, limits.total)
        )
        self._kernels = [
            test.source.probabilities[small.rows].T if isinstance(test.source, Noisy) else test.codes()[small.rows]
            for test in tests
        ]
        endless = task.repeat and any(kernel.ndim == 2 for kernel in self._kernels)
        self._calls = min(limits.calls, limits.total, limits.calls if endless else len(tests))
        self._refuse_too_much()
        self._root = _Row(0, (), np.arange(len(small.weights), dtype=np.int32), small.weights)
        self.stopped: str | None = None

    def solve(self, slope: float = 1.0, costs: Costs = FREE) -> tuple[TreePolicy, float]:
        """The policy of the highest `slope` · success − cost, and that value; after a stop, only a good one."""
        self._slope, self._verifying = slope, costs.verification
        self._calling = [costs.of(test.source.name) for test in self._tests]
        self._firsts: dict[Hashable, Floats] = {}  # The first column of each row that has no call left.
        return self._search({})

    def source_first(self) -> TreePolicy:
        """After `solve`: the best policy that calls first, which shares the rows that have no call left."""
        self._limits = replace(self._limits, interleaved=False)
        return self._search(dict(self._firsts))[0]

    def _search(self, known: dict[Hashable, Floats]) -> tuple[TreePolicy, float]:
        self._memo, self._bytes, self._searching = known, 0, True
        self._uses: Counter[Hashable] = Counter()
        self._spent: deque[Hashable] = deque()
        value = float(self._values(self._root)[0])
        self._searching = False
        return self._policy(), value

    def _refuse_too_much(self) -> None:
        calls, (patterns, responses) = self._calls, self._verdicts.accept.shape
        draws = sum(len(kernel) for kernel in self._kernels if kernel.ndim == 2)
        replies = sum(len(test.replies) for test in self._tests) - draws
        if calls <= _MOST_CALLS:
            subsets = 2 ** min(60, len(self._small.weights)) * (calls + 1)
            rows = min(math.comb(draws + replies + calls, calls), math.comb(draws + calls, calls) * subsets)
            if rows * (_ROW_WORK + self._width(calls) * patterns * responses) <= _MOST_WORK:
                return
        raise InputError(
            f"{calls:,} calls among {len(self._tests):,} tests, with these verifications, are past the limit of "
            f"{_MOST_WORK:.0e} steps for an exact search under noise or a price's cap; give a lower cap on calls "
            "or verifications"
        )

    def _levels(self, calls: int) -> int:
        return min(self._limits.verifications, self._limits.total - calls)

    def _width(self, calls: int) -> int:
        return self._verdicts.ends[self._levels(calls) + 1]

    def _replies(self, row: _Row, test: int) -> Iterator[tuple[int, _Row]]:
        """The rows that a test leads to; none if it can tell nothing, or may not be made again."""
        kernel = self._kernels[test]
        if kernel.ndim == 1:
            codes = kernel[row.worlds]
            seen = np.flatnonzero(np.bincount(codes)).tolist()
            for code in seen if len(seen) > 1 else ():
                yield code, _Row(row.calls + 1, row.draws, row.worlds[codes == code], row.masses[codes == code])
        elif self._task.repeat or all(test != made for made, _ in row.draws):
            for code, masses in enumerate(kernel[:, row.worlds] * row.masses):
                if (live := masses > 0).any():
                    yield (
                        code,
                        _Row(row.calls + 1, tuple(sorted([*row.draws, (test, code)])), row.worlds[live], masses[live]),
                    )

    def _values(self, row: _Row) -> Floats:
        key = row.key
        last = row.calls == self._calls
        if (values := self._memo.get(key)) is None:
            values = self._solved(row, None)
            values = values if self._limits.interleaved else values[:1].copy()
            # Rows with no call left are the many, and the cheap ones to work out again.
            while self._spent and self._bytes > self._limits.memory // 4:
                self._bytes -= self._memo.pop(self._spent.popleft()).nbytes
            if not last or self._bytes < self._limits.memory // 2:
                self._memo[key] = values
                self._bytes += values.nbytes + row.worlds.nbytes + _ROW_BYTES
                if last:
                    self._firsts[key] = values[:1].copy()
        if last and len(values) > _ROW_BYTES and key in self._memo:
            self._uses[key] += 1
            if self._uses[key] == len(set(row.draws)) + row.calls - len(row.draws):  # One for each last call.
                self._spent.append(key)
        return values

    def _solved(self, row: _Row, choices: Indices | None) -> Floats:
        """The value of each column of a row. With `choices`, also the step that has it."""
        verdicts, width = self._verdicts, self._width(row.calls)
        masses = np.asarray(np.bincount(self._pattern[row.worlds], row.masses, len(verdicts.accept)), dtype=np.float64)
        values = self._slope * verdicts.best_outputs(masses, width)
        paying = self._verifying or (row.calls < self._calls and any(self._calling))
        chances = masses @ verdicts.chances[:, :width] if paying else np.zeros(width)

        def offer(part: slice, offered: Floats, step: Any) -> None:
            if choices is not None:
                np.copyto(choices[part], step(), where=offered > values[part] + _TIE * np.abs(values[part]))
            np.maximum(values[part], offered, out=values[part])

        part = slice(self._width(row.calls + 1) if self._limits.interleaved and row.calls < self._calls else 1)
        for test in range(len(self._tests) if row.calls < self._calls else 0):
            children = [child for _, child in self._replies(row, test)]
            if children and self._may_open(children):
                following = sum(self._values(child)[part] for child in children)
                offer(part, following - self._calling[test] * chances[part], lambda: -2 - test)  # noqa: B023
        for level in reversed(range(self._levels(row.calls))):
            part, (rejected, accepted) = slice(*verdicts.ends[level : level + 2]), verdicts.after[level]
            both = values.take(rejected) + values.take(accepted)
            offer(part, both.max(axis=0) - self._verifying * chances[part], lambda: both.argmax(axis=0))  # noqa: B023
        return values

    def _may_open(self, children: list[_Row]) -> bool:
        if self._searching and not self.stopped:
            if self._driver.should_stop(lambda: f"{len(self._memo):,} sets of replies solved"):
                self.stopped = self._driver.stopped
            elif self._bytes > self._limits.memory:
                self.stopped = MEMORY_LIMIT
        last = not self._searching and children[0].calls == self._calls
        return not self.stopped or last or all(child.key in self._memo for child in children)

    def _policy(self) -> TreePolicy:
        verdicts, called = self._verdicts, []
        explained: dict[Hashable, Indices] = {}

        def name_of(response: Any) -> Any:
            return self._task.responses[self._small.responses[response]]

        def output(row: _Row, column: int, passed: int) -> Listing:
            """The best response, and among equals the one that the verifier last accepted."""
            solved = (row.masses * verdicts.chances[self._pattern[row.worlds], column]) @ self._small.accept[row.worlds]
            keep = passed >= 0 and solved[passed] >= solved.max() * (1 - _TIE)
            return Listing([name_of(passed if keep else solved.argmax())])

        def state(row: _Row, level: int, column: int, passed: int) -> Any:
            if row.key not in explained:
                explained[row.key] = np.full(self._width(row.calls), _STOP, dtype=np.int32)
                self._solved(row, explained[row.key])
            choice = int(explained[row.key][column])
            return output(row, column, passed) if choice == _STOP else (row, level, column, passed, choice)

        def node(given: tuple[_Row, int, int, int, int], place: Place) -> Node:
            row, level, column, passed, choice = given
            if choice >= 0:
                no, yes = verdicts.after[level][:, choice, column - verdicts.ends[level]].tolist()
                accepted, rejected = state(row, level + 1, yes, choice), state(row, level + 1, no, passed)
                return VerifyNode(name_of(choice), place(accepted), place(rejected))
            called.append(test := self._tests[-2 - choice])
            branches = tuple(
                (test.replies[code], place(state(child, level, column, passed)))
                for code, child in self._replies(row, -2 - choice)
            )
            return CallNode(test.source.name, branches, place(output(row, column, passed)), test.threshold)

        nodes = grown(state(self._root, 0, 0, -1), node, lambda given: (given[0].key, given[2]))
        return TreePolicy(tuple(nodes), source_types(called))
