"""A lower bound on cost + rate · failure for a task without noise or costs of responses, by branch and bound.

A state is a set of rows, as the bits of an integer, with the verifications and calls that are left. Its *floor* is the
weight that it would still lose if every test were known. Its *value* is the least cost + rate · the weight lost beyond
that floor, which stays small at a steep rate. Weights are integers, rounded down if they are too long.
"""

import math
from collections import Counter
from functools import cache
from typing import Any

import numpy as np
from gmpy2 import mpq

from callfront.certify import kernels
from callfront.certify.cascade import Draws
from callfront.certify.cascade_optimum import bits_of
from callfront.certify.costs import Costs
from callfront.certify.coverage import better_covers
from callfront.certify.findings import Findings, Number, TooLarge
from callfront.certify.rounding import below, to_float
from callfront.certify.task_beliefs import Rules
from callfront.certify.tree_table import atoms_of

_MOST_CELLS, _MOST_BYTES, _DEEPEST = 2**25, 2**30, 200


class Search:
    """A fee is never charged, which can only lower a value."""

    def __init__(self, draws: Draws, rules: Rules, costs: Costs, findings: Findings) -> None:
        self._rules, self._findings, tests, rows = rules, findings, rules.tests or [], draws.all.rows
        if len(rows) * len(tests) * len(draws.most) > _MOST_CELLS:
            raise TooLarge
        order, firsts = atoms_of(draws.ranks(tests).ranks, findings)
        atoms, weights, kinds = np.repeat(firsts, np.diff(firsts, append=len(rows))), Counter[Any](), dict[Any, Any]()
        for atom, row in findings.each(zip(atoms.tolist(), rows[order].tolist(), strict=True)):
            weights[kinds.setdefault((atom, draws.passes[:, row].tobytes()), (atom, row))] += draws.task.weights[row]
        self._total, self._unit = sum(weights.values()), math.gcd(*weights.values())
        if self._total // self._unit >= 2**62:
            self._unit = 1 << self._total.bit_length() - 62
        self._weights = np.array([weight // self._unit for weight in weights.values()], np.int64)
        atoms, rows = np.array(list(weights)).T
        self._accept = (draws.passes[:, rows].T > 0).copy()
        # An atom of one row that accepts something has no floor.
        mixed = np.unique(atoms[(np.bincount(atoms)[atoms] > 1) | ~self._accept.any(axis=1)])
        self._mixed = [bits_of(atoms == atom) for atom in findings.each(mixed)]
        self._all_mixed, self._atom_floor = sum(self._mixed), cache(self._least_lost)
        replies = [np.unique(draws.replies(test, rows)[1], return_inverse=True)[1] for test in findings.each(tests, 1)]
        self._starts = np.cumsum([0, *(codes.max() + 1 for codes in replies), *[1] * len(draws.most)])
        self._codes = (np.array(replies).T + self._starts[: len(tests)]).astype(np.uint32, order="C")
        if self._starts[-1] * max(len(rows), len(draws.most)) > 8 * _MOST_CELLS:
            raise TooLarge
        # The rows of each outcome: first the tests' replies, and then each response's rejection.
        self._outcomes = [bits_of(codes == code) for codes in findings.each(replies) for code in range(codes.max() + 1)]
        self._outcomes += map(bits_of, ~self._accept.T)
        each = [costs.of(name) for name, _ in tests] + [costs.verification] * len(draws.most)
        self._costs = np.array(list(map(to_float, each)))

    def at_least(self, rate: Number, enough: Number) -> Number:
        """A lower bound on the least cost + `rate` · failure. It need not be tight, unless that reaches `enough`."""
        rules, tests, slope, starts = self._rules, self._codes.shape[1], to_float(rate), self._starts.tolist()
        known: dict[Any, tuple[float, bool]] = {}
        table, most = (self._weights, self._accept, self._codes, self._starts, self._costs), rules.verifications

        def value(members: int, left: int, calls: int, limit: float, depth: int) -> float:
            """A lower bound, which is the value itself if it is below `limit`."""
            bound, exact = known.get(state := (members, left, calls), (0.0, False))
            if exact or bound >= limit:
                return bound
            if depth > _DEEPEST or len(known) * (300 + len(self._weights) // 7) > _MOST_BYTES:
                raise TooLarge
            rows, floors = self._rows(members), self._floors(members, left)
            allowed = calls != 0, calls not in (0, 1), left, rules.interleaved and calls != 0
            least, steps, own, bounds = kernels.run_briefly(
                self._findings, _expand, table, rows, floors, allowed, slope, limit
            )
            bounds = bounds.tolist()
            for step, cost in zip(steps.tolist(), own.tolist(), strict=True):
                outcomes = range(starts[step], starts[step + 1])
                if step < tests:
                    after = left, calls - (calls > 0)
                    parts = [(bounds[at], part) for at in outcomes if (part := members & self._outcomes[at])]
                else:  # A verification may raise the floor. Its outcome's bound counts that too.
                    after, part = (left - 1, calls * rules.interleaved), members & self._outcomes[starts[step]]
                    if (total := cost + bounds[starts[step]]) >= min(least, limit):
                        least = min(least, total)
                        continue
                    cost += slope * int(self._floors(part, left - 1).sum() - floors.sum())
                    parts = [(0.0, part)]
                ends = [max(bound, known.get((part, *after), (0.0,))[0]) for bound, part in parts]
                for at in sorted(range(len(parts)), key=lambda at: -parts[at][0]):
                    spare = min(least, limit) - cost - sum(ends)
                    if spare > 0 and parts[at][0] + (step >= tests):
                        ends[at] = max(ends[at], value(parts[at][1], *after, ends[at] + spare, depth + 1))
                least = min(least, cost + sum(ends))
            known[state] = least, least < limit * (1 - 1e-12)
            return least

        everything, left = (1 << len(self._weights)) - 1, min(most, self._accept.shape[1])
        scale, floor = mpq(self._unit, self._total), int(self._floors(everything, left).sum())
        limit = to_float(max(0, enough / scale - rate * floor)) * (1 + 1e-10)
        found = value(everything, left, -1 if rules.calls is None else rules.calls, limit, 0)
        return (below(found, 8 * _DEEPEST + 2 * len(self._weights)) + rate * floor) * scale

    def _rows(self, members: int) -> Any:
        packed = np.frombuffer(members.to_bytes(len(self._weights) // 8 + 1, "little"), np.uint8)
        return np.unpackbits(packed, bitorder="little").nonzero()[0]

    def _floors(self, members: int, left: int) -> Any:
        """Each atom's floor, at its last row among `members`."""
        floors = np.zeros(len(self._weights), np.int64)
        if members & self._all_mixed:
            for atom in self._mixed:
                if part := members & atom:
                    floors[part.bit_length() - 1] = self._atom_floor(part, left + 1)
        return floors

    def _least_lost(self, members: int, size: int) -> int:
        accept, weights = self._accept[rows := self._rows(members)], self._weights[rows]
        return int(weights.sum()) - max(better_covers(accept, weights, size, 0, self._findings), default=0)


def _expand(stop: Any, table: Any, rows: Any, floors: Any, allowed: Any, rate: float, limit: float) -> Any:
    """Bound each step of a state by looking one step further.

    Returns the least of the value of stopping and of the bounds that reach `limit`; the other steps, the most promising
    first; their own costs; and a lower bound on the value of each outcome.
    """
    weights, accept, codes, starts, costs = table
    calling, calling_twice, left, calling_later = allowed
    tests, width, whole = codes.shape[1], accept.shape[1], starts[-1]
    # For each outcome, and last for the state: what each response solves, then the weight, the floor and the rows.
    sums, own = np.zeros((whole + 1, width + 3), np.int64), np.zeros(width + 3, np.int64)
    for row in rows:
        if stop[0]:
            break
        own[:width], own[width], own[width + 1], own[width + 2] = accept[row], weights[row], floors[row], 1
        for column in range(width + 3):
            gain = own[column] * (weights[row] if column < width else 1)
            if gain:
                sums[whole, column] += gain
                if calling:
                    for test in range(tests):
                        sums[codes[row, test], column] += gain
                if left:
                    for response in range(width):
                        sums[starts[tests + response], column] += 0 if accept[row, response] else gain
    mass, floor = sums[whole, width], sums[whole, width + 1]
    least, cheapest = rate * (mass - floor - sums[whole, :width].max()), costs[:tests].min()
    bounds, totals, guesses = np.zeros(whole), np.full(len(costs), np.inf), np.zeros(len(costs))
    for step in range(len(costs)):
        if stop[0] or (not calling if step < tests else not left):
            continue
        total = costs[step] * mass
        for at in range(starts[step], starts[step + 1]):
            if sums[at, width + 2] == len(rows):  # The step tells nothing.
                total = np.inf
            elif sums[at, width + 2]:
                after, may_call = (left, calling_twice) if step < tests else (left - 1, calling_later)
                base = sums[at, width + 1] if step < tests else floor
                bounds[at], guess = _bound(sums[at], base, after, may_call, calling_later, cheapest, costs[-1], rate)
                total, guesses[step] = total + bounds[at], guesses[step] + guess
        totals[step] = total
    steps = np.argsort(totals + cheapest * guesses)
    for step in steps:
        if totals[step] >= limit:
            least = min(least, totals[step])
    steps = steps[totals[steps] < min(least, limit)]
    return least, steps, costs[steps] * mass, bounds


def _bound(
    sums: Any, floor: int, left: int, calling: bool, calling_later: bool, call: float, verification: float, rate: float
) -> tuple[float, float]:
    """The least that an outcome pays if it stops, calls or verifies next; and a guess at its calls, for the order."""
    mass, top, second, squares = sums[-3], 0, 0, 0.0
    for gain in sums[:-3]:
        top, second, squares = max(top, gain), max(second, min(top, gain)), squares + float(gain) ** 2
    bound, listed = rate * max(0, mass - floor - top), top
    for _ in range(left):
        listed += min(second, mass - listed)
    if calling:
        bound = min(bound, call * mass)
    if left:
        after = rate * max(0, mass - floor - listed)
        if calling and calling_later:
            after = min(after, call * max(0, mass - top - (listed - top if left > 1 else 0)))
        bound = min(bound, verification * mass + after)
    return bound, mass * math.log2(max(1.0, float(mass) ** 2 / max(squares, 1.0))) / (1 + left) if bound else 0.0
