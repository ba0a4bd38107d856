"""The lightest logical operator of a dense code on qubits, by information sets of whole qubits.

An information set is a set of qubits on which no two operators of the centralizer agree. Scanning it to depth w tries
every operator that acts on at most w of its qubits. Say that any h qubits lie in the sets at most c times in all. Once
the sum of w + 1 over the sets exceeds c, every operator of weight up to h has been tried. For disjoint sets this is
the bound of Brouwer and Zimmermann, which White and Grassl extend to additive codes in "A new minimum weight
algorithm for additive codes" (2006).
"""

import math
from collections import deque
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np

from callfront.codes.stabilizers.group import Group, centralizer
from callfront.codes.stabilizers.qubit_kernels import choose_sets, scan
from callfront.core.fields import Array

MOST_QUBITS = 512  # Setting up the sets is a single step.
_SETS = 8  # The information sets that are chosen at a time.
# Work is counted in operators tried.
_SLICE_WORK = 10_000_000
_EXACT_PER_RANDOM = 16  # Work on the proof for each unit on fresh random sets, which find light operators sooner.


class Node(NamedTuple):
    """The operators on a set that are the product of its rows `chosen` and of `weight` rows on its first `qubits`."""

    basis: int  # The set's number; -1 for `qubits` rounds of fresh random sets, with seeds from `weight` on.
    chosen: tuple[int, ...]
    qubits: int
    weight: int


@dataclass(frozen=True)
class _Scanner:
    """What a slice needs, on any thread or worker. The kernels' module describes the arrays."""

    code: Array
    logicals: Array
    bases: Array
    length: int

    def sets(self, seed: int, bases: Array, best: Array, upper: int) -> tuple[Array, Array, int]:
        sizes, covers = np.empty(_SETS, np.int64), np.empty((_SETS, self.length), np.int64)
        upper = choose_sets(self.code.copy(), self.logicals, seed, self.first_depth, bases, sizes, covers, best, upper)
        return sizes, covers, upper

    @property
    def first_depth(self) -> int:
        return 2 if self.length <= 128 else 1

    def advance(self, state: tuple[Node, int]) -> tuple[Array, int]:
        (node, upper), best = state, np.zeros(self.code.shape[1], np.uint64)
        if node.basis >= 0:
            chosen = np.array(node.chosen, np.int64)
            return best, scan(self.bases[node.basis], chosen, node.qubits, node.weight, self.logicals, best, upper)
        bases = np.empty_like(self.bases)
        for seed in range(node.weight, node.weight + node.qubits):
            upper = self.sets(seed, bases, best, upper)[2]
        return best, upper


class QubitSets:
    """Tightens `lower` and `upper`. It is a `Search` for the driver, and a `Part` for a checkpoint."""

    REVISION: ClassVar[int] = 1
    METHOD = "qubit information sets"
    count = None

    def __init__(self, group: Group, at_least: int | None, seed: int, upper_only: bool = False) -> None:
        n, code = group.length, _packed(centralizer(group.checks, group.field))
        logicals = np.ascontiguousarray(np.roll(_packed(group.logicals), code.shape[1] // 2, axis=1))
        self.portable = _Scanner(code, logicals, np.empty((_SETS, 3 * n, code.shape[1]), np.uint64), n)
        self.advance = self.portable.advance
        self._at_least, self._seed = at_least, 1 + seed % 2**31 * 2**31
        self._upper_only = upper_only
        self._best = np.zeros(code.shape[1], np.uint64)
        sizes, covers, self.upper = self.portable.sets(0, self.portable.bases, self._best, n + 1)
        self._sizes: list[int] = sizes.tolist()
        # At [s, h - 1], the most times that h qubits lie in the sets up to s.
        self._covers = np.sort(covers)[:, ::-1].cumsum(axis=1)
        self._depths = [self.portable.first_depth] * _SETS  # To which each set has been scanned.
        self._nodes: list[Node] = []  # What is left of the next depth of one set.
        self._in_flight: deque[Node] = deque()
        self._work = self._random_work = 0
        self._planned: tuple[int, list[int]] = 0, []
        self.lower = self._proved()

    @property
    def witness(self) -> Array:
        bits = np.unpackbits(self._best.view(np.uint8), bitorder="little")
        return bits.reshape(2, -1)[:, : self.portable.length].ravel()

    @property
    def work_ahead(self) -> float:
        """The work that remains, unless a lighter operator turns up."""
        return self._work_to(self._plan()) if self.lower <= self._heaviest else 0

    def split(self) -> tuple[Node, int] | None:
        if self.lower > self._heaviest:
            return None
        if self._upper_only or self._work > _SLICE_WORK + _EXACT_PER_RANDOM * self._random_work:
            each = _SETS * (_count(self._sizes[0], self.portable.first_depth) + 8 * self.portable.code.shape[0] ** 2)
            node = Node(-1, (), 1 + _SLICE_WORK // 4 // each, self._seed + self._random_work)
            self._random_work += node.qubits * each
        elif self._nodes or not self._in_flight:
            node = self._nodes.pop() if self._nodes else self._next_depth()
            while (work := _count(node.qubits, node.weight)) > _SLICE_WORK:  # The last qubit is left alone, or not.
                last = node.qubits - 1
                rows = range(3 * last, 3 * last + 3)
                self._nodes += [Node(node.basis, (*node.chosen, row), last, node.weight - 1) for row in rows]
                node = node._replace(qubits=last)
            self._work += work
        else:
            return None
        self._in_flight.append(node)
        return node, self.upper

    def merge(self, found: tuple[Array, int]) -> None:
        node = self._in_flight.popleft()
        if found[1] < self.upper:
            self._best, self.upper = found
        if node.basis >= 0 and not self._nodes and all(other.basis < 0 for other in self._in_flight):
            self._depths[node.basis] += 1
            self.lower = self._proved()
        self.lower = min(self.lower, self.upper)

    def progress(self) -> str:
        return f"distance is {self.lower} to {self.upper}"

    def saved(self) -> Any:
        nodes = [*self._nodes, *(node for node in reversed(self._in_flight) if node.basis >= 0)]
        return [self._best, self.upper, [*self._depths], list(map(tuple, nodes)), self._work, self._random_work]

    def restore(self, saved: Any) -> None:
        self._best, self.upper, self._depths, nodes, self._work, self._random_work = saved
        self._nodes, self.lower = [Node(*node) for node in nodes], self._proved()

    @property
    def _heaviest(self) -> int:
        """The greatest weight that the question still needs to have searched."""
        if self._at_least is None:
            return self.upper - 1
        return self._at_least - 1 if self._at_least <= self.upper else 0

    def _proved(self) -> int:
        if any(depth >= size for depth, size in zip(self._depths, self._sizes, strict=True)):
            return self.upper  # That set has given every operator.
        reached = np.add(self._depths, 1).cumsum()
        return min(self.upper, 1 + int((self._covers < reached[:, None]).sum(axis=1).max()))

    def _plan(self) -> list[int]:
        """The cheapest depths of the first few sets that together settle the question."""
        if self._planned[0] != self._heaviest:
            plans = []
            for count, cover in enumerate(self._covers[:, self._heaviest - 1].tolist(), 1):
                each, extra = divmod(cover + 1, count)
                plans.append([each - (index >= extra) for index in range(count)])
            self._planned = self._heaviest, min(plans, key=self._work_to)
        return self._planned[1]

    def _work_to(self, plan: list[int]) -> int:
        steps = zip(self._sizes, self._depths, plan, strict=False)
        return sum(_count(size, weight) for size, done, depth in steps for weight in range(done + 1, depth + 1))

    def _next_depth(self) -> Node:
        _, index = min((self._depths[at], at) for at, depth in enumerate(self._plan()) if self._depths[at] < depth)
        return Node(index, (), self._sizes[index], self._depths[index] + 1)


def _count(qubits: int, weight: int) -> int:
    return int(math.comb(qubits, weight) * 3**weight)


def _packed(rows: Array) -> Array:
    n = rows.shape[1] // 2
    halves = np.zeros((len(rows), 2, -(-n // 64) * 64), np.uint8)
    halves[:, :, :n] = rows.reshape(len(rows), 2, n)
    return np.packbits(halves.reshape(len(rows), -1), axis=1, bitorder="little").view(np.uint64)
