"""The best policy under hard caps when any reply or verdict may be wrong, by backward induction over beliefs.

A belief is the prior times the chances of the replies and verdicts so far. A *history* is a multiset of replies. Its
values are an array with a *column* for each multiset of verdicts (see `Verdicts`), so that all its verifications are
solved by whole-array steps. A *leaf* is a history with no call left.
"""

import math
from bisect import bisect_right
from collections import Counter, deque
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from callfront.core.errors import InputError
from callfront.core.memory import fits
from callfront.policies.building import Listing, Place, grown
from callfront.policies.tree import CallNode, Node, TreePolicy, VerifyNode
from callfront.search.driver import Driver
from callfront.tables.candidates import Test, source_types
from callfront.tables.columns import Floats, Indices, distinct_rows
from callfront.tables.costs import FREE, Costs
from callfront.tables.goals import MEMORY_LIMIT
from callfront.tables.merging import Merged, merged
from callfront.tables.noisy.verdicts import Verdicts
from callfront.tables.sources import Noisy
from callfront.tables.stopping import SetupMeter, SetupStopped
from callfront.tables.task import Task

_MOST_WORK = 10**13  # Multiplications, or their like: several minutes.
_HISTORY_WORK = 10**6  # What the Python code for one history costs, in that unit.
_HISTORY_BYTES = 800  # Besides its arrays.
_TEST_WORK = 2**10  # Of trying one test, in array cells.
_QUICK_WORK = 2**24  # The most multiplications for one history, in a search that starts over after a stop.
_MEMORY_STEP = 2**26  # Bytes that the memo may grow by before the free memory is looked up again.
_MOST_CALLS = 250
_STOP = -1  # Among choices, a verification is its response and a call is −2 − its test.
_TIE = 1e-14  # Values that differ by less than this share count as equal.


@dataclass(frozen=True, kw_only=True)
class Limits:
    calls: int
    verifications: int
    total: int
    interleaved: bool
    memory: int


class History(NamedTuple):
    calls: int
    draws: tuple[tuple[int, int], ...]  # The noisy tests made and their replies, sorted.
    worlds: Indices
    masses: Floats
    paid: int = 0  # The fees paid so far, as a bit mask.

    @property
    def key(self) -> Hashable:
        return self.calls, self.draws, self.worlds.tobytes(), self.paid


class Beliefs:
    def __init__(self, task: Task, tests: list[Test], limits: Limits, driver: Driver) -> None:
        self._task, self._tests, self._limits, self._driver = task, tests, limits, driver
        self._meter, most = SetupMeter(driver), min(limits.verifications, limits.total)
        small, self._pattern, self._verdicts = self._tables(tests, most)
        self._small = small
        self.stopped: str | None = None
        if len(self._verdicts.after) < most:
            self._limits, self.stopped = replace(limits, verifications=len(self._verdicts.after)), driver.stopped
        self._kernels = []  # For each test: replies × worlds, the chances; or if it is noiseless, each world's reply.
        meter = SetupMeter(driver)
        for test in tests:
            meter.step(len(task))
            source = test.source
            self._kernels.append(
                source.probabilities[small.rows].T if isinstance(source, Noisy) else test.codes()[small.rows]
            )
        repeatable = task.repeat and any(kernel.ndim == 2 for kernel in self._kernels)
        self._calls = min(limits.calls, limits.total, limits.calls if repeatable else len(tests))
        self._refuse_too_much()
        self._root = History(0, (), np.arange(len(small.weights), dtype=np.int32), small.weights)

    def _tables(self, tests: Sequence[Test], most: int) -> tuple[Merged, Indices, Verdicts]:
        """The worlds, the pattern of each, and the table of up to `most` verdicts."""
        task, small = self._task, merged(self._task, tests, driver=self._driver)
        first, pattern = distinct_rows(np.packbits(small.accept, axis=1))
        return small, pattern, Verdicts(small.accept[first], task.false_accept, task.false_reject, most, self._meter)

    def _endings(self, history: History, masses: Floats, width: int) -> tuple[Floats, Floats | None]:
        """The value of the best output in each column; and if draws have a charge, that of each response there."""
        return self._slope * self._verdicts.best_outputs(masses, width, self._meter), None

    def _outputs(self, history: History, column: int) -> Floats:
        """How good an output each response is in one column."""
        masses = history.masses * self._verdicts.chances[self._pattern[history.worlds], column]
        return np.asarray(masses @ self._small.accept[history.worlds])

    def solve(self, slope: float = 1.0, costs: Costs = FREE) -> tuple[TreePolicy, float]:
        """The policy of the highest `slope` · success − cost, and that value; after a stop, only a good one."""
        self._slope, self._verifying = slope, costs.verification
        self._costs, self._calling = costs, [costs.each(test.source.name) for test in self._tests]
        self._fees = [costs.fees_of(test.source.name) for test in self._tests]
        self._leaf_values: dict[Hashable, Floats] = {}  # The value of each leaf before any verification.
        return self._search({})

    def source_first(self) -> TreePolicy:
        """After `solve`: the best policy that calls first, which has the same values at the leaves."""
        self._limits = replace(self._limits, interleaved=False)
        return self._search(dict(self._leaf_values))[0]

    def _search(self, known: dict[Hashable, Floats]) -> tuple[TreePolicy, float]:
        """The best policy and its value, starting from a memo of `known` histories.

        After a stop no further history is opened. If finishing the open ones still takes long, the search starts over
        with no calls and fewer verifications.
        """
        while True:
            self._memo, self._bytes, self._checked_bytes, self._searching = known, 0, _MEMORY_STEP, True
            self._uses: Counter[Hashable] = Counter()
            self._evictable: deque[Hashable] = deque()
            self._meter = SetupMeter(self._driver if self._levels(0) else None)
            try:
                value = float(self._values(self._root)[0])
                self._searching, self._meter = False, SetupMeter(self._driver if self._levels(0) else None)
                return self._policy(), value
            except SetupStopped:
                self.stopped, known = self._driver.stopped, {}
                self._limits = replace(self._limits, verifications=self._quick_levels())

    def _quick_levels(self) -> int:
        """The most verifications, below the present cap, with which one history takes little work."""
        quick = bisect_right(self._verdicts.ends, _QUICK_WORK // self._verdicts.accept.size) - 2
        return max(0, min(quick, self._levels(0) - 1))

    def _refuse_too_much(self) -> None:
        calls, (patterns, responses) = self._calls, self._verdicts.accept.shape
        draws = sum(len(kernel) for kernel in self._kernels if kernel.ndim == 2)
        replies = sum(len(test.replies) for test in self._tests) - draws
        if calls <= _MOST_CALLS:
            subsets = 2 ** min(60, len(self._small.weights)) * (calls + 1)
            histories = min(math.comb(draws + replies + calls, calls), math.comb(draws + calls, calls) * subsets)
            if histories * (_HISTORY_WORK + self._width(calls) * patterns * responses) <= _MOST_WORK:
                return
        raise InputError(
            f"{calls:,} calls among {len(self._tests):,} tests, with these verifications, are past the limit of "
            f"{_MOST_WORK:.0e} steps for an exact search under noise or a price's cap; give a lower cap on calls "
            "or verifications"
        )

    def _levels(self, calls: int) -> int:
        """The verifications allowed after so many calls."""
        return min(self._limits.verifications, self._limits.total - calls)

    def _width(self, calls: int) -> int:
        """The columns of a history with so many calls."""
        return self._verdicts.ends[self._levels(calls) + 1]

    def _replies(self, history: History, test: int) -> Iterator[tuple[int, History]]:
        """The histories that a test leads to; none if it can tell nothing, or may not be made again."""
        kernel, paid = self._kernels[test], history.paid | self._fees[test]
        if kernel.ndim == 1:
            codes = kernel[history.worlds]
            seen = np.flatnonzero(np.bincount(codes)).tolist()
            if len(seen) > 1:
                for code in seen:
                    worlds, masses = history.worlds[codes == code], history.masses[codes == code]
                    yield code, History(history.calls + 1, history.draws, worlds, masses, paid)
        elif self._task.repeat or all(test != made for made, _ in history.draws):
            for code, masses in enumerate(kernel[:, history.worlds] * history.masses):
                if (live := masses > 0).any():
                    draws = tuple(sorted([*history.draws, (test, code)]))
                    yield code, History(history.calls + 1, draws, history.worlds[live], masses[live], paid)

    def _values(self, history: History) -> Floats:
        key = history.key
        last = history.calls == self._calls
        if (values := self._memo.get(key)) is None:
            values = self._solve_history(history, None)
            values = values if self._limits.interleaved else values[:1].copy()
            # Leaves are the most numerous histories and the cheapest to solve again, so they are evicted first.
            while self._evictable and self._bytes > self._limits.memory // 4:
                self._bytes -= self._memo.pop(self._evictable.popleft()).nbytes
            if not last or self._bytes < self._limits.memory // 2:
                self._memo[key] = values
                self._bytes += values.nbytes + history.worlds.nbytes + _HISTORY_BYTES
                if last:
                    self._leaf_values[key] = values[:1].copy()
        if last and len(values) > _HISTORY_BYTES and key in self._memo:
            self._uses[key] += 1
            if self._uses[key] == len(set(history.draws)) + history.calls - len(history.draws):  # Once by each parent.
                self._evictable.append(key)
        return values

    def _solve_history(self, history: History, choices: Indices | None) -> Floats:
        """The value of each column of a history. With `choices`, also the step that has it."""
        verdicts, width = self._verdicts, self._width(history.calls)
        masses = np.asarray(
            np.bincount(self._pattern[history.worlds], history.masses, len(verdicts.accept)), dtype=np.float64
        )
        values, charges = self._endings(history, masses, width)
        paying = self._verifying or (history.calls < self._calls and (any(self._calling) or any(self._fees)))
        chances = masses @ verdicts.chances[:, :width] if paying else np.zeros(width)

        def offer(part: slice, offered: Floats, step: Any) -> None:
            if choices is not None:
                np.copyto(choices[part], step(), where=offered > values[part] + _TIE * np.abs(values[part]))
            np.maximum(values[part], offered, out=values[part])

        part = slice(self._width(history.calls + 1) if self._limits.interleaved and history.calls < self._calls else 1)
        if history.calls < self._calls:
            for test in range(len(self._tests)):
                if self.stopped and self._searching:
                    break
                self._meter.step(len(history.worlds) + _TEST_WORK)
                children = [child for _, child in self._replies(history, test)]
                if children and self._may_open(children):
                    following = sum(self._values(child)[part] for child in children)
                    charge = self._calling[test] + self._costs.amount(self._fees[test] & ~history.paid)
                    offer(part, following - charge * chances[part], lambda: -2 - test)  # noqa: B023
        for level in reversed(range(self._levels(history.calls))):
            part, (rejected, accepted) = slice(*verdicts.ends[level : level + 2]), verdicts.after[level]
            both = values.take(rejected) + values.take(accepted)
            if charges is not None:
                both -= charges[:, part]
            offer(part, both.max(axis=0) - self._verifying * chances[part], lambda: both.argmax(axis=0))  # noqa: B023
        return values

    def _may_open(self, children: list[History]) -> bool:
        """Whether to solve these histories. After a stop only those in the memo count, and a policy's last calls."""
        if self._searching and not self.stopped:
            if self._driver.should_stop(lambda: f"{len(self._memo):,} sets of replies solved"):
                self.stopped = self._driver.stopped
            elif self._bytes > self._limits.memory:
                self.stopped = MEMORY_LIMIT
            elif self._bytes > self._checked_bytes:
                self._checked_bytes += _MEMORY_STEP
                self.stopped = None if fits(4 * _MEMORY_STEP) else MEMORY_LIMIT
        last = not self._searching and children[0].calls == self._calls
        return not self.stopped or last or all(child.key in self._memo for child in children)

    def _policy(self) -> TreePolicy:
        verdicts, called = self._verdicts, []
        choices_of: dict[Hashable, Indices] = {}

        def name_of(response: Any) -> Any:
            return self._task.responses[self._small.responses[response]]

        def output(history: History, column: int, passed: int) -> Listing:
            """The best response, and among equals the one that the verifier last accepted."""
            values = self._outputs(history, column)
            keep = passed >= 0 and values[passed] >= values.max() - _TIE * abs(values.max())
            return Listing([name_of(passed if keep else values.argmax())])

        def state(history: History, level: int, column: int, passed: int) -> Any:
            if history.key not in choices_of:
                choices_of[history.key] = np.full(self._width(history.calls), _STOP, dtype=np.int32)
                self._solve_history(history, choices_of[history.key])
            choice = int(choices_of[history.key][column])
            return output(history, column, passed) if choice == _STOP else (history, level, column, passed, choice)

        def node(given: tuple[History, int, int, int, int], place: Place) -> Node:
            history, level, column, passed, choice = given
            if choice >= 0:
                no, yes = verdicts.after[level][:, choice, column - verdicts.ends[level]].tolist()
                accepted, rejected = state(history, level + 1, yes, choice), state(history, level + 1, no, passed)
                return VerifyNode(name_of(choice), place(accepted), place(rejected))
            called.append(test := self._tests[-2 - choice])
            branches = tuple(
                (test.replies[code], place(state(child, level, column, passed)))
                for code, child in self._replies(history, -2 - choice)
            )
            return CallNode(test.source.name, branches, place(output(history, column, passed)), test.threshold)

        nodes = grown(state(self._root, 0, 0, -1), node, lambda given: (given[0].key, given[2]))
        return TreePolicy(tuple(nodes), source_types(called))
