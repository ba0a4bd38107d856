"""A task's draws in exact arithmetic: the mass that fails each multiset of them, and what a cascade does."""

import math
from bisect import bisect_right
from collections import defaultdict
from dataclasses import dataclass, field
from functools import cache
from typing import Any

import numpy as np
from gmpy2 import mpq

from callfront.certify.findings import Findings, Number, TooLarge, integer, integers, listed, require
from callfront.certify.rounding import LARGEST, to_float
from callfront.certify.task import Task, read_task, real, reals
from callfront.certify.task_beliefs import Charge
from callfront.certify.tree_table import Ranks, ranks_of

Multiset = tuple[int, ...]  # The responses that have failed, in rising order.
_MOST_COUNTS, _MOST_WORDS, _DEEPEST = 2**22, 10**8, 200


@dataclass(frozen=True)
class Cell:
    """Some rows, with what has been worked out about them."""

    rows: Any
    sums: dict[Any, Number] = field(default_factory=dict)
    parts: dict[Any, dict[Any, "Cell"]] = field(default_factory=dict)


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


class Draws:
    """`passes` and `trials` are responses × rows. Rows without weight play no part."""

    def __init__(self, task: Task, problem: Any, cost: list[Column | Number], least: int, findings: Findings) -> None:
        if len(task.weights) * len(task.responses) > _MOST_COUNTS:
            raise TooLarge
        self.task, self.cost, self.least, self._findings, self._words = task, cost, least, findings, _MOST_WORDS
        self.passes, self.trials = (np.asarray(rows, np.int64).T for rows in _counts(task, problem, findings))
        self.all = self.cell(np.flatnonzero(list(map(bool, task.weights))))
        self.most = self.trials[:, self.all.rows].min(axis=1).tolist()
        weights = np.array(task.weights, object) // math.gcd(*task.weights)
        self._failing: dict[Multiset, Column] = {(): Column(weights, weights.sum())}
        self._coded = cache(self._codes)
        self.reachable = self.mass(self.cell(np.flatnonzero(self.passes.any(axis=0))), ())

    def usual_costs(self) -> list[Number]:
        return [self.paid(self.all, (), response) for response in range(len(self.most))]

    def follow(self, nodes: list[Any], charge: Charge | None = None) -> Outcome:
        """What a policy achieves, if it is a cascade. The form of its `nodes` is already checked."""
        places = {name: place for place, name in enumerate(self.task.responses)}
        outcome, nobody = Outcome(mpq(1), mpq(0), mpq(0), defaultdict(mpq), mpq(0)), self.cell(self.all.rows[:0])
        stack: list[tuple[int, Cell, Multiset, Number, frozenset[Any]]] = [(0, self.all, (), mpq(1), frozenset())]
        while stack:
            index, cell, multiset, chance, fees = stack.pop()
            self._spend(32 + len(multiset))
            node, mass = nodes[index], chance * self.mass(cell, multiset)
            if "toss" in node:
                require(index == 0, "a coin is tossed after the first step")
                total = sum(mpq(share) for share, _ in node["toss"])
                stack += [(child, cell, multiset, mpq(share) / total, fees) for share, child in node["toss"]]
            elif "call" in node:
                parts = self._split(cell, (str(node["call"]), node.get("threshold")))
                require(all(len(part.rows) >= self.least for part in parts.values()), "a reply leads to too few rows")
                outcome.calls[str(node["call"])] += mass
                cost, fees = charge(str(node["call"]), fees) if charge else (mpq(0), fees)
                outcome.calling += cost * mass
                branches = dict(map(tuple, node["branches"]))
                otherwise = node["otherwise"]
                ways = [(branches.pop(reply, otherwise), part) for reply, part in parts.items()]
                ways += [(child, nobody) for child in {*branches.values(), otherwise}]
                stack += [(child, part, multiset, chance, fees) for child, part in ways]
            else:
                name = node["verify"] if "verify" in node else node["output"]
                response = places[name]
                require(
                    multiset.count(response) < self.most[response], "a response is drawn more often than it was tried"
                )
                outcome.drawn += chance * self.paid(cell, multiset, response)
                larger = tuple(sorted((*multiset, response)))
                if "verify" in node:
                    require(nodes[node["accepted"]] == {"output": name}, "an accepted draw is not the output")
                    outcome.verifications += mass
                    stack.append((node["rejected"], cell, larger, chance, fees))
                else:
                    outcome.success -= chance * self.mass(cell, larger)
        return outcome

    def mass(self, cell: Cell, multiset: Multiset) -> Number:
        """The part of the prior that is in `cell` and fails `multiset`."""
        if multiset not in cell.sums:
            failing = self.failing(multiset)
            cell.sums[multiset] = mpq(failing.numerators[cell.rows].sum(), failing.denominator)
            self._spend(32 + 2 * failing.words)
        return cell.sums[multiset]

    def paid(self, cell: Cell, multiset: Multiset, response: int) -> Number:
        """What that part pays for a draw."""
        if not isinstance(cost := self.cost[response], Column):
            return self.mass(cell, multiset) * cost
        if (multiset, response) not in cell.sums:
            failing = self.failing(multiset)
            total = (failing.numerators[cell.rows] * cost.numerators[cell.rows]).sum()
            cell.sums[multiset, response] = mpq(total, failing.denominator * cost.denominator)
            self._spend(32 + 2 * (failing.words + cost.words))
        return cell.sums[multiset, response]

    def failing(self, multiset: Multiset) -> Column:
        """Each row's prior times the product of C(m − c, r) / C(m, r) over the responses, a factor at a time."""
        if len(multiset) > _DEEPEST:
            raise TooLarge
        if multiset not in self._failing:
            earlier, response = self.failing(multiset[:-1]), multiset[-1]
            left = np.maximum(1, self.trials[response] - multiset[:-1].count(response))  # Less only without weight.
            scale = 1
            for count in np.unique(left).tolist():
                scale = math.lcm(scale, count)
                if scale.bit_length() * len(left) > 64 * self._words:
                    raise TooLarge
            self._spend(len(left) * (4 + earlier.words + scale.bit_length() // 64))
            fails = np.maximum(0, left - self.passes[response]).astype(object) * (scale // left.astype(object))
            self._failing[multiset] = Column(earlier.numerators * fails, earlier.denominator * scale)
        return self._failing[multiset]

    def floats(self, numbers: Column | Number) -> Any:
        """A float for each row with weight, after one rounding."""
        if not isinstance(numbers, Column):
            return to_float(numbers)
        lowered = np.minimum(numbers.numerators[self.all.rows], LARGEST * numbers.denominator)
        return (lowered / numbers.denominator).astype(float)

    def ranks(self, tests: list[tuple[str, Any]]) -> Ranks:
        """Those of the rows with weight."""
        cuts = defaultdict(list)
        for name, cut in tests:
            cuts[name].append(cut)
        ranks, ordered = ranks_of(self.task, cuts, self._findings)
        return Ranks(ranks[:, self.all.rows], ordered)

    def cell(self, rows: Any) -> Cell:
        self._spend(64 + len(rows))
        return Cell(rows)

    def replies(self, test: tuple[str, Any], rows: Any) -> tuple[list[Any], Any]:
        """A test's replies, and the place among them of each row's."""
        labels, codes = self._coded(test[0])
        if self.task.sources[test[0]].kind != "numeric":
            return labels, codes[rows]
        return [None, "low", "high"], (codes[rows] > 0).astype(int) + (codes[rows] >= bisect_right(labels, test[1], 1))

    def _codes(self, name: str) -> tuple[list[Any], Any]:
        source = self.task.sources[name]
        labels = [None, *sorted({*source.cells} - {None})] if source.kind == "numeric" else list({*source.cells})
        places = {label: place for place, label in enumerate(labels)}
        return labels, np.array([places[cell] for cell in self._findings.each(source.cells)])

    def _split(self, cell: Cell, test: tuple[str, Any]) -> dict[Any, Cell]:
        if test not in cell.parts:
            labels, codes = self.replies(test, cell.rows)
            present, counts = np.unique(codes, return_counts=True)
            parts = np.split(cell.rows[np.argsort(codes, kind="stable")], np.cumsum(counts))[:-1]
            cell.parts[test] = {labels[code]: self.cell(rows) for code, rows in zip(present, parts, strict=True)}
        return cell.parts[test]

    def _spend(self, words: int) -> None:
        """Count memory that is kept, in 64-bit words."""
        self._findings.tick()
        self._words -= words
        if self._words < 0:
            raise TooLarge


def read_draws(problem: Any, replaced: Any, least: Any, findings: Findings) -> Draws:
    """`replaced` gives constant costs by name in place of the task's."""
    task = read_task(problem, findings, extra_keys="passes trials cost")
    require(not task.noisy, "a cascade's task has noise")
    least = 1 if least is None else integer(least, "least_leaf", 1)
    cost = _cost(task, problem.get("cost", {}), "cost" in problem, replaced, findings)
    return Draws(task, problem, cost, least, findings)


def _counts(task: Task, problem: dict[str, Any], findings: Findings) -> tuple[Any, Any]:
    size, width = len(task.weights), len(task.responses)
    if "passes" not in problem:
        return task.accepted(), np.ones((size, width), int)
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
