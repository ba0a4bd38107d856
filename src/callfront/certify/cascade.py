"""A task's draws in exact arithmetic: what a cascade does, and by plain recursion the best that any can do."""

import math
from collections import defaultdict
from dataclasses import dataclass
from typing import Any

import numpy as np
from gmpy2 import mpq

from callfront.certify.findings import Findings, Number, TooLarge, integer, integers, listed, require
from callfront.certify.task import Task, read_task, real, reals
from callfront.certify.task_beliefs import Charge
from callfront.certify.task_policy import accepts, replies_in

Rows = tuple[int, ...]
Multiset = tuple[int, ...]  # The responses that have failed, in rising order.
_MOST_CELLS, _MOST_WORK, _MOST_STATES, _DEEPEST = 2**22, 3 * 10**7, 10**6, 200


@dataclass(frozen=True)
class Caps:
    calls: int | None
    verifications: int | None
    total: int | None = None


@dataclass
class Outcome:
    success: Number
    drawn: Number  # The expected cost of the responses.
    verifications: Number
    calls: dict[str, Number]
    calling: Number  # The expected cost of the calls.


@dataclass(frozen=True)
class Column:
    """A fraction for each row, as Python's integers over one denominator, since those add far faster."""

    numerators: Any
    denominator: int

    @property
    def words(self) -> int:
        """The 64-bit words that a numerator takes."""
        return 1 + self.denominator.bit_length() // 64

    def sum(self, rows: Any) -> Number:
        return mpq(self.numerators[rows].sum(), self.denominator)

    def dot(self, other: "Column | Number", rows: Any) -> Number:
        if not isinstance(other, Column):
            return self.sum(rows) * other
        return mpq((self.numerators[rows] * other.numerators[rows]).sum(), self.denominator * other.denominator)


class Draws:
    """`replaced` gives constant costs by name in place of the task's. Rows without weight play no part."""

    def __init__(self, problem: Any, replaced: Any, least: Any, findings: Findings) -> None:
        self.task = task = read_task(problem, findings, extra_keys="passes trials cost")
        noisy = any(source.kind == "noisy" for source in task.sources.values())
        require(not (noisy or task.false_accept or task.false_reject), "a cascade's task has noise")
        if len(task.weights) * len(task.responses) > _MOST_CELLS:
            raise TooLarge
        self._findings, self._work = findings, _MOST_WORK
        self._least = 1 if least is None else integer(least, "least_leaf", 1)
        self._passes, self._trials = (np.array(rows, np.int64).T for rows in _counts(task, problem, findings))
        self._cost = _cost(task, problem.get("cost", {}), "cost" in problem, replaced, findings)
        self._rows = tuple(row for row, weight in enumerate(task.weights) if weight)
        self._most = self._trials[:, self._rows].min(axis=1).tolist()
        weights = np.array(task.weights, object) // math.gcd(*task.weights)
        self._failing: dict[Multiset, Column] = {(): Column(weights, weights.sum())}
        self._sums: dict[tuple[int, Multiset], Any] = {}
        self._cells: dict[Rows, int] = {self._rows: 0}
        self._members, self._parts = [self._rows], dict[tuple[int, Any], list[int] | None]()
        self.reachable = self._failing[()].sum(self._passes.any(axis=0))

    def usual_costs(self) -> list[Number]:
        return [self._summed(0, ())[1][j] for j in range(len(self._most))]

    def follow(self, nodes: list[Any], charge: Charge | None = None) -> Outcome:
        """What a policy achieves, if it is a cascade. The form of its `nodes` is already checked."""
        places = {name: place for place, name in enumerate(self.task.responses)}
        outcome = Outcome(mpq(1), mpq(0), mpq(0), defaultdict(mpq), mpq(0))
        stack: list[tuple[int, Rows, Multiset, Number, frozenset[Any]]] = [(0, self._rows, (), mpq(1), frozenset())]
        while stack:
            index, rows, multiset, chance, fees = stack.pop()
            self._spend(16 + len(rows) + len(multiset))
            node, failing, among = nodes[index], self._failed(multiset), np.array(rows, np.intp)
            mass = chance * failing.sum(among)
            if "toss" in node:
                require(index == 0, "a coin is tossed after the first step")
                total = sum(mpq(share) for share, _ in node["toss"])
                stack += [(child, rows, multiset, mpq(share) / total, fees) for share, child in node["toss"]]
            elif "call" in node:
                parts = self._split(rows, (str(node["call"]), node.get("threshold")))
                require(all(len(part) >= self._least for part in parts.values()), "a reply leads to too few rows")
                outcome.calls[str(node["call"])] += mass
                cost, fees = charge(str(node["call"]), fees) if charge else (mpq(0), fees)
                outcome.calling += cost * mass
                branches = dict(map(tuple, node["branches"]))
                otherwise = node["otherwise"]
                ways = [(branches.pop(reply, otherwise), part) for reply, part in parts.items()]
                ways += [(child, ()) for child in {*branches.values(), otherwise}]
                stack += [(child, part, multiset, chance, fees) for child, part in ways]
            else:
                name = node["verify"] if "verify" in node else node["output"]
                response = places[name]
                require(
                    multiset.count(response) < self._most[response], "a response is drawn more often than it was tried"
                )
                outcome.drawn += chance * failing.dot(self._cost[response], among)
                larger = tuple(sorted((*multiset, response)))
                if "verify" in node:
                    require(nodes[node["accepted"]] == {"output": name}, "an accepted draw is not the output")
                    outcome.verifications += mass
                    stack.append((node["rejected"], rows, larger, chance, fees))
                else:
                    outcome.success -= chance * self._failed(larger).sum(among)
        return outcome

    def least(
        self,
        tests: list[Any],
        caps: Caps,
        interleaved: bool,
        rate: Number,
        costs: tuple[Charge, Number] | None,
    ) -> Number:
        """The least cost + `rate` · failure. `costs` are those of a source and a verification; None makes all free."""
        known: dict[Any, Number] = {}

        def value(cell: int, multiset: Multiset, calls: int, fees: frozenset[Any], depth: int) -> Number:
            key = cell, multiset, fees, calls if caps.calls is not None or caps.total is not None else 0
            if key in known:
                return known[key]
            self._spend(4 * (len(self._most) + len(tests)) + len(multiset))
            if depth > _DEEPEST or len(known) > _MOST_STATES:
                raise TooLarge
            mass, paid, failed = self._summed(cell, multiset)
            stepping = mass and (caps.total is None or calls + len(multiset) < caps.total)
            verifying = stepping and len(multiset) + 1 < sum(self._most) and len(multiset) != caps.verifications
            options = []
            for response, left in failed.items():
                price = paid[response] if costs else 0
                options.append(price + rate * left)
                if verifying:
                    later = value(cell, tuple(sorted((*multiset, response))), calls, fees, depth + 1)
                    options.append(price + (costs[1] * mass if costs else 0) + later)
            for test in tests if stepping and calls != caps.calls and (interleaved or not multiset) else ():
                if parts := self._cells_after(cell, test):
                    cost, now = costs[0](test[0], fees) if costs else (mpq(0), fees)
                    options.append(
                        cost * mass + sum(value(part, multiset, calls + 1, now, depth + 1) for part in parts)
                    )
            known[key] = min(options)
            return known[key]

        return value(0, (), 0, frozenset(), 0)

    def _cells_after(self, cell: int, test: Any) -> list[int] | None:
        """None for a call that tells nothing, or leaves too few rows."""
        if (cell, test) not in self._parts:
            parts = list(self._split(self._members[cell], test).values())
            allowed = len(parts) > 1 and min(map(len, parts)) >= self._least
            for part in parts if allowed else ():
                if self._cells.setdefault(part, len(self._members)) == len(self._members):
                    self._members.append(part)
            self._parts[cell, test] = [self._cells[part] for part in parts] if allowed else None
        return self._parts[cell, test]

    def _split(self, rows: Rows, test: tuple[str, Any]) -> dict[Any, Rows]:
        self._spend(4 * len(rows))
        parts = defaultdict(list)
        for row in self._findings.each(rows):
            parts[replies_in(self.task, *test, row)[0][0]].append(row)
        return {reply: tuple(part) for reply, part in parts.items()}

    def _summed(self, cell: int, multiset: Multiset) -> tuple[Number, dict[int, Number], dict[int, Number]]:
        """The mass that fails `multiset`; for each response left, what it pays for a draw, and what fails that."""
        if (cell, multiset) not in self._sums:
            rows, failing, paid, failed = np.array(self._members[cell], np.intp), self._failed(multiset), {}, {}
            mass = failing.sum(rows)
            for response in (j for j, most in enumerate(self._most) if multiset.count(j) < most):
                cost, later = self._cost[response], self._failed(tuple(sorted((*multiset, response))))
                self._spend(64 + len(rows) * later.words // 4 + len(multiset))
                paid[response] = failing.dot(cost, rows) if isinstance(cost, Column) else mass * cost
                failed[response] = later.sum(rows)
            self._sums[cell, multiset] = mass, paid, failed
        return self._sums[cell, multiset]

    def _failed(self, multiset: Multiset) -> Column:
        """Each row's weight times the product of C(m − c, r) / C(m, r) over the responses, a factor at a time."""
        if len(multiset) > _DEEPEST:
            raise TooLarge
        if multiset not in self._failing:
            earlier, response = self._failed(multiset[:-1]), multiset[-1]
            left = np.maximum(1, self._trials[response] - multiset[:-1].count(response))  # Less only without weight.
            scale = 1
            for count in np.unique(left).tolist():
                scale = math.lcm(scale, count)
                if scale.bit_length() * len(left) > 64 * self._work:
                    raise TooLarge
            self._spend(len(left) * (2 + earlier.words + scale.bit_length() // 64))
            fails = np.maximum(0, left - self._passes[response]).astype(object) * (scale // left.astype(object))
            self._failing[multiset] = Column(earlier.numerators * fails, earlier.denominator * scale)
        return self._failing[multiset]

    def _spend(self, work: int) -> None:
        self._findings.tick()
        self._work -= work
        if self._work < 0:
            raise TooLarge


def _counts(task: Task, problem: dict[str, Any], findings: Findings) -> tuple[list[list[int]], list[list[int]]]:
    size, width = len(task.weights), len(task.responses)
    if "passes" not in problem:
        worlds = findings.each(range(size))
        return [[int(accepts(task, row, j)) for j in range(width)] for row in worlds], [[1] * width] * size
    given = problem["trials"]
    passes, trials = (
        [integers(row, f"a row of {name}", "a count", 10**9, width) for row in findings.each(listed(rows, name, size))]
        for name, rows in (
            ("passes", problem["passes"]),
            ("trials", [[given] * width] * size if type(given) is int else given),
        )
    )
    pairs = (pair for rows in findings.each(zip(passes, trials, strict=True)) for pair in zip(*rows, strict=True))
    require(all(max(1, passed) <= tried for passed, tried in pairs), "a response has no trials, or more passes")
    return passes, trials


def _cost(task: Task, own: Any, stated: bool, replaced: Any, findings: Findings) -> list[Column | Number]:
    """The cost of a draw of each response: a column with one for each row, or one number for all rows."""
    require(isinstance(own, dict) and isinstance(replaced, dict), "the responses' costs are not an object")
    names, size = list(map(str, task.responses)), len(task.weights)
    require(len(set(names)) == len(names), "two responses are spelt alike")
    require(not stated or own.keys() == set(names), "the task's cost does not name each response")
    require(not replaced or (own | replaced).keys() == set(names), "response_costs does not fit the responses")

    def column(given: Any) -> Column | Number:
        if not isinstance(given, list):
            return mpq(real(given, "a cost", 0))
        findings.tick()
        ratios = [cost.as_integer_ratio() for cost in reals(listed(given, "a cost", size), "a cost", "a cost", 0)]
        scale = max(denominator for _, denominator in ratios)  # A float's denominator is a power of two.
        return Column(
            np.array([numerator * (scale // denominator) for numerator, denominator in ratios], object), scale
        )

    columns = {name: column(own.get(name, 0)) for name in names}
    return list((columns | {name: column(real(cost, "a cost", 0)) for name, cost in replaced.items()}).values())
