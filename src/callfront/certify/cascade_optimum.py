"""The least cost + rate · failure of any cascade: bounded in floats at every state, and then exactly if need be.

A state is a *cell*, which is the rows that agree with the replies so far, and the multiset of draws that have failed.
"""

from bisect import insort
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

import numpy as np
from gmpy2 import mpq

from callfront.certify import kernels
from callfront.certify.cascade import Cell, Column, Draws, Multiset
from callfront.certify.costs import Costs
from callfront.certify.findings import Findings, Number, TooLarge
from callfront.certify.rounding import above, below, to_float
from callfront.certify.tree_table import atoms_of

_MOST_SUMS, _MOST_BITS, _MOST_STEPS, _DEEPEST = 10**8, 2**31, 3 * 10**6, 200
_BLOCK_ROWS, _BLOCK_SUMS = 512, 2**21


@dataclass(frozen=True)
class Caps:
    calls: int | None
    verifications: int | None
    total: int | None = None


class Cascades:
    """Without `costs`, only the least failure may be asked for."""

    def __init__(
        self,
        draws: Draws,
        tests: list[tuple[str, Any]],
        caps: Caps,
        interleaved: bool,
        costs: Costs | None,
        findings: Findings,
    ) -> None:
        self._draws, self._interleaved, self._findings = draws, interleaved, findings
        self._costs = costs or Costs(mpq(0), mpq(0), {}, [])
        self._varying = [j for j, cost in enumerate(draws.cost) if costs and isinstance(cost, Column)]
        self._steps = _MOST_STEPS
        self._list_multisets(
            min(cap for cap in (caps.verifications, caps.total, sum(draws.most) - 1) if cap is not None)
        )
        self._layers = len(self._multisets) + len(self._following) * len(self._varying)
        self._list_cells(tests, min((cap for cap in (caps.calls, caps.total) if cap is not None), default=None))
        most_steps = 2**62 if caps.total is None else min(caps.total, 2**62)
        self._room = np.array([most_steps - depth for _, _, depth in self._cells])  # For verifications and later calls.
        self._sums = self._summed()
        self._cell = cache(self._exact_cell)

    def at_least(self, rate: Number) -> Number:
        """A lower bound on `least(rate)`."""
        return below(self._values(rate, True)[0, 0], self._roundings)

    def least(self, rate: Number | None) -> Number:
        """Exactly; without a rate, the least failure. A step is followed only if the floats allow it to be the best."""
        rate, priced = (mpq(1), False) if rate is None else (rate, True)
        values, draws, known = self._values(rate, priced), self._draws, dict[Any, Number]()

        def value(cell: int, failed: int, depth: int) -> Number:
            if (cell, failed) in known:
                return known[cell, failed]
            if depth > _DEEPEST:
                raise TooLarge
            self._spend(len(draws.most) + len(self._calls[cell]))
            rows, multiset = self._cell(cell), self._multisets[failed]
            mass, stepping = draws.mass(rows, multiset), len(multiset) < self._room[cell]
            options: list[tuple[Number, list[tuple[int, int]]]] = []  # What a step costs, and the states after it.
            for response, larger in enumerate(self._following[failed].tolist()):
                if larger >= 0:
                    paid = draws.paid(rows, multiset, response) if priced else 0
                    options.append((paid + rate * draws.mass(rows, self._multisets[larger]), []))
                    if stepping and larger < len(values):
                        options.append((paid + priced * self._costs.verification * mass, [(cell, larger)]))
            if stepping and (self._interleaved or not multiset):
                for cost, parts in self._calls[cell]:
                    options.append((priced * cost * mass, [(part, failed) for part in parts]))
            later = ([below(values[at, part], self._roundings) for part, at in states] for _, states in options)
            bounds = [sum(ends, cost) for (cost, _), ends in zip(options, later, strict=True)]
            totals: list[Number] = []
            for bound, (cost, states) in sorted(zip(bounds, options, strict=True)):
                if not totals or bound < totals[0]:
                    insort(totals, cost + sum(value(*state, depth + 1) for state in states))
            known[cell, failed] = totals[0]
            return totals[0]

        return value(0, 0, 0)

    def failure(self) -> tuple[Number, Number]:
        """Bounds on `least(None)`."""
        value = self._values(mpq(1), False)[0, 0]
        return below(value, self._roundings), above(value, self._roundings)

    @cached_property
    def _roundings(self) -> int:
        """The most that one term of a value meets: in summing rows, in its draws, and in summing a call's replies."""
        additions = [0] * len(self._cells)
        for cell in self._small_first:
            sums = (len(parts) + max(additions[part] for part in parts) for _, parts in self._calls[cell])
            additions[cell] = max(sums, default=0)
        summing = self._block + len(self._order) // self._block + 1
        return summing + 8 * (len(self._multisets[-1]) + 2) + additions[0]

    def _list_multisets(self, verifications: int) -> None:
        """Each multiset, by rising size. Those that are a state have a row of `following`, with −1 for no draw."""
        self._multisets: list[Multiset] = [()]
        places, following, self._made_from = dict[Multiset, int](), list[int](), [(0, 0, 0)]
        if verifications > _DEEPEST:
            raise TooLarge
        for place, multiset in enumerate(self._multisets):  # It grows as it is read.
            if len(multiset) > verifications:
                break
            self._spend(len(self._draws.most))
            for response, most in enumerate(self._draws.most):
                larger, drawn = tuple(sorted((*multiset, response))), multiset.count(response)
                if drawn < most and larger not in places:
                    places[larger] = len(self._multisets)
                    self._multisets.append(larger)
                    self._made_from.append((place, response, drawn))
                following.append(places.get(larger, -1))
        self._following = np.array(following).reshape(-1, len(self._draws.most))

    def _list_cells(self, tests: list[tuple[str, Any]], cap: int | None) -> None:
        """Each cell as its atoms' bits, the fees paid and, under a cap, its depth; and the calls that split it."""
        draws = self._draws
        self._order, self._firsts = atoms_of(draws.ranks(tests).ranks, self._findings)  # Places among `draws.all.rows`.
        atoms, self._sizes = len(self._firsts), np.diff(self._firsts, append=len(self._order))
        if len(tests) * atoms > _MOST_BITS // 2:
            raise TooLarge
        digits = [bits_of(self._sizes >> digit & 1) for digit in range(int(self._sizes.max()).bit_length())]
        splits, one_each = [], draws.all.rows[self._order[self._firsts]]
        if cap != 0:
            for test in tests:
                codes = draws.replies(test, one_each)[1]
                self._spend(len(present := np.flatnonzero(np.bincount(codes))) * (1 + atoms // 2048))
                splits.append((test[0], [bits_of(codes == code) for code in present]))
        self._cells: list[tuple[int, frozenset[Any], int]] = [((1 << atoms) - 1, frozenset(), 0)]
        self._calls: list[list[tuple[Number, list[int]]]] = []
        places, charge = dict[Any, int](), cache(self._costs.charge)
        for members, fees, depth in self._cells:  # It grows as it is read.
            self._calls.append([])
            self._spend(0 if depth == cap else len(splits))
            if depth != cap:
                for name, replies in self._findings.each(splits):
                    parts = [part for reply in replies if (part := members & reply)]
                    counts = (sum((part & ones).bit_count() << at for at, ones in enumerate(digits)) for part in parts)
                    if len(parts) < 2 or (draws.least > 1 and min(counts) < draws.least):
                        continue
                    cost, paid = charge(name, fees)
                    children = [(part, paid, 0 if cap is None else depth + 1) for part in parts]
                    self._calls[-1].append((cost, [_place(child, places, self._cells) for child in children]))
                    if len(self._cells) > min(_MOST_SUMS // self._layers, _MOST_BITS // atoms, _MOST_STEPS // 4):
                        raise TooLarge
        self._small_first = sorted(range(len(self._cells)), key=lambda cell: self._cells[cell][0].bit_count())

    def _summed(self) -> Any:
        """Layers × cells: the mass that fails each multiset; then for each varying cost, what each state pays it."""
        draws, size = self._draws, len(self._firsts) // 8 + 1
        packed = np.frombuffer(b"".join(members.to_bytes(size, "little") for members, _, _ in self._cells), np.uint8)
        packed, atom_of = packed.reshape(-1, size), np.repeat(np.arange(len(self._sizes)), self._sizes)
        weights = draws.floats(draws.failing(()))
        costs = [draws.floats(draws.cost[response]) for response in self._varying]
        parents, responses, drawn = np.array(self._made_from).T
        ends = np.cumsum(np.bincount(list(map(len, self._multisets))))
        sums, states = np.zeros((self._layers, len(packed))), len(self._following)
        self._block = max(1, min(_BLOCK_ROWS, 2 * _BLOCK_SUMS // self._layers, 16 * _BLOCK_SUMS // len(packed)))
        for start in range(0, len(self._order), self._block):
            rows, atoms = self._order[start : start + self._block], atom_of[start : start + self._block]
            trials, passes = draws.trials[:, draws.all.rows[rows]], draws.passes[:, draws.all.rows[rows]]
            layers = np.empty((self._layers, len(rows)))
            layers[0] = weights[rows]
            for new in map(slice, ends, ends[1:]):
                left = trials[responses[new]] - drawn[new, None]
                layers[new] = layers[parents[new]] * (np.maximum(0, left - passes[responses[new]]) / left)
            for at, cost in enumerate(costs):
                layers[len(parents) + at * states :][:states] = layers[:states] * cost[rows]
            if atoms[-1] - atoms[0] < len(rows) // 2:
                layers = np.add.reduceat(layers, np.unique(atoms, return_index=True)[1], axis=1)
                atoms = np.unique(atoms)
            inside = (packed[:, atoms >> 3] >> (atoms & 7).astype(np.uint8) & 1).T.astype(float)
            for first in self._findings.each(range(0, self._layers, height := 1 + _BLOCK_SUMS // len(packed)), 1):
                sums[first : first + height] += layers[first : first + height] @ inside
        return sums

    @cached_property
    def _arrays(self) -> tuple[Any, ...]:
        """The calls, with those of smaller cells first; and for each response, the layer and the factor of its cost."""
        calls = [(cell, *call) for cell in self._small_first for call in self._calls[cell]]
        layers = np.zeros(len(self._draws.cost), np.int64)
        layers[self._varying] = len(self._multisets) + len(self._following) * np.arange(len(self._varying))
        return (
            np.array([cell for cell, _, _ in calls], np.int64),
            np.cumsum([0, *(len(parts) for _, _, parts in calls)]),
            np.array([part for _, _, parts in calls for part in parts], np.int64),
            layers,
            np.array([to_float(cost) for _, cost, _ in calls]),
            np.array([1.0 if isinstance(cost, Column) else to_float(cost) for cost in self._draws.cost]),
        )

    def _values(self, rate: Number, priced: bool) -> Any:
        *calls, layers, charges, factors = self._arrays
        sizes = np.array(list(map(len, self._multisets[: len(self._following)])))
        prices = to_float(rate), to_float(priced * self._costs.verification), priced * charges, priced * factors, layers
        rules = self._following, sizes, self._room, self._interleaved
        return kernels.run(self._findings, _sweep, self._sums, rules, tuple(calls), prices)

    def _exact_cell(self, cell: int) -> Cell:
        packed = np.frombuffer(self._cells[cell][0].to_bytes(len(self._firsts) // 8 + 1, "little"), np.uint8)
        inside = np.unpackbits(packed, count=len(self._firsts), bitorder="little").astype(bool)
        return self._draws.cell(self._draws.all.rows[self._order[np.repeat(inside, self._sizes)]])

    def _spend(self, steps: int) -> None:
        self._findings.tick()
        self._steps -= steps
        if self._steps < 0:
            raise TooLarge


def _sweep(stop: Any, sums: Any, rules: Any, calls: Any, prices: Any) -> Any:
    """Multisets × cells: the value of each state, by the steps that `Cascades.least` lists."""
    following, sizes, room, interleaved = rules
    parents, starts, children = calls
    rate, verifying, charges, factors, layers = prices
    values = np.full((len(following), len(room)), np.inf)
    for failed in range(len(following) - 1, -1, -1):
        best, mass, size = values[failed], sums[failed], sizes[failed]
        for response, larger in enumerate(following[failed]):
            if stop[0] or larger < 0:
                continue
            factor, paying, failing = factors[response], sums[layers[response] + failed], sums[larger]
            for cell in range(len(room)):
                best[cell] = min(best[cell], factor * paying[cell] + rate * failing[cell])
            if larger < len(following):
                for cell in range(len(room)):
                    if size < room[cell]:
                        best[cell] = min(
                            best[cell], factor * paying[cell] + verifying * mass[cell] + values[larger, cell]
                        )
        if (interleaved or size == 0) and not stop[0]:
            for call in range(len(parents)):
                if size < room[parents[call]]:
                    value = charges[call] * mass[parents[call]]
                    for at in range(starts[call], starts[call + 1]):
                        value += best[children[at]]
                    best[parents[call]] = min(best[parents[call]], value)
    return values


def _place(item: Any, places: dict[Any, int], items: list[Any]) -> int:
    if (place := places.setdefault(item, len(items))) == len(items):
        items.append(item)
    return place


def bits_of(flags: Any) -> int:
    return int.from_bytes(np.packbits(flags, bitorder="little").tobytes(), "little")
