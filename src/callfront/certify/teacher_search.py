"""Lower bounds on the loss of every policy for a table. A set of revealed positions is the bits of an integer.

The cost of revealing a set at once only grows with the set, and no later round costs less than nothing. So a set is
extended only while its own cost is below the best so far. A position that the revealed tokens force is never added,
since that would change neither the cost nor any head.
"""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from callfront.certify.findings import TooLarge
from callfront.certify.teacher_table import Array, Table

_LONGEST, _MOST_FIXED_CELLS, _MOST_ADAPTIVE_CELLS = 20, 2**30, 2**25
_BLOCK, _BATCH = 2**17, 2**20  # Cells that are split at once, and the most that one batch of states can visit.


def _partitions(table: Table) -> Iterator[tuple[Array, Array]]:
    """Some sets at a time, and for each, every row's class: one chosen row among those that agree with it on the set.

    Sets that tell all the rows apart are left out.
    """
    alike = [[np.flatnonzero(column == token) for token in np.unique(column)] for column in table.codes.T]
    every_row = np.arange(table.rows, dtype=np.int32)[:, None]

    def split(sets: Array, classes: Array, position: int) -> tuple[Array, Array]:  # `classes` is rows by sets.
        table.findings.tick()
        places = classes.astype(np.int64) * len(sets) + np.arange(len(sets))
        chosen, finer = np.empty(places.size, np.int32), np.empty(places.shape, np.int32)
        for rows in table.findings.each(alike[position]):
            chosen[own := places[rows]] = every_row[rows]
            finer[rows] = chosen[own]
        coarse = (finer != every_row).any(axis=0)
        return sets[coarse] | 1 << position, finer.compress(coarse, axis=1)

    def extended(sets: Array, classes: Array, first: int) -> Iterator[tuple[Array, Array]]:
        while first < table.length and 0 < classes.size < _BLOCK:
            more_sets, more = split(sets, classes, first)
            sets, classes, first = np.r_[sets, more_sets], np.hstack((classes, more)), first + 1
        if len(sets):
            yield sets, np.ascontiguousarray(classes.T)
            for position in range(first, table.length):
                yield from extended(*split(sets, classes, position), position + 1)

    return extended(np.zeros(1, np.int64), np.zeros((table.rows, 1), np.int32), 0)


def _class_sums(classes: Array, weights: Array) -> Array:
    """For each set, the total weight of each class, under the class's chosen row."""
    bins = classes + np.arange(0, classes.size, classes.shape[1])[:, None]
    return np.bincount(bins.ravel(), np.tile(weights, len(classes)), classes.size).reshape(classes.shape)


def _batches(sizes: Array) -> Iterator[slice]:
    cuts = np.flatnonzero(np.diff(np.cumsum(sizes) // _BATCH)) + 1
    return (slice(start, end) for start, end in pairwise([0, *cuts, len(sizes)]))


def least_fixed_kl(table: Table, rounds: int, enough: float) -> float:
    """The least KL of a fixed order, or `enough` if that is less."""
    length, sets = table.length, 2**table.length
    if length > _LONGEST or sets * table.rows > _MOST_FIXED_CELLS:
        raise TooLarge
    entropy = np.full(sets, -table.chances @ np.log(table.chances))
    count = np.full(sets, table.rows)
    for block, classes in _partitions(table):
        masses = _class_sums(classes, table.chances)
        entropy[block] = -(masses * np.log(np.where(masses > 0, masses, 1))).sum(axis=1)
        count[block] = np.count_nonzero(masses, axis=1)
    costs, before = np.full(sets, np.inf), np.full(sets, np.inf)  # The least cost of reaching each set.
    costs[0] = 0
    for _ in range(rounds - 1):
        improved, before = np.flatnonzero(costs < before), costs.copy()
        for batch in _batches(sets >> np.bitwise_count(improved).astype(np.int64)):
            starts = ends = improved[batch]
            sums = before[starts] + entropy[starts]
            for bit in 1 << np.arange(length):
                table.findings.tick()
                more = sums + entropy[starts | bit] - entropy[starts]
                kept = (count[starts | bit] > count[starts]) & (more - entropy[ends | bit] < enough)
                starts, ends, sums = np.r_[starts, starts[kept]], np.r_[ends, ends[kept] | bit], np.r_[sums, more[kept]]
            np.minimum.at(costs, ends, sums - entropy[ends])
    reached = np.flatnonzero(costs < enough)
    last = sum(entropy[reached | 1 << position] - entropy[reached] for position in range(length))
    return min(enough, float((costs[reached] + last - (entropy[-1] - entropy[reached])).min()))


class AdaptiveSearch:
    """Backward induction over *states*: sets of rows that agree on some positions, with all of those revealed."""

    def __init__(self, table: Table) -> None:
        rows, sets = table.rows, 2**table.length
        if table.length > _LONGEST or sets * rows > _MOST_ADAPTIVE_CELLS:
            raise TooLarge
        self.table, self.bits = table, 1 << np.arange(table.length)
        blocks, sizes = list(_partitions(table)), np.ones((sets, rows), np.min_scalar_type(rows))
        for block, classes in table.findings.each(blocks, 1):
            sizes[block] = np.take_along_axis(_class_sums(classes, np.ones(rows)), classes, axis=1)
        # Each row alone is the state of its own number. A larger class is a state if every other position would split
        # it, and is otherwise the same state as with those that do not.
        self.states = np.tile(np.arange(rows, dtype=np.int32), (sets, 1))
        shown = [np.full(rows, sets - 1)]
        members = [np.arange(rows, dtype=np.int32)]
        counts = [np.ones(rows, np.int64)]
        aliases = []
        known = rows
        for block, classes in table.findings.each(blocks, 1):
            at, row = np.nonzero((classes == np.arange(rows)) & (sizes[block] > 1))
            own, closure = block[at], block[at]
            size = sizes[own, row]
            for bit in self.bits:
                closure = closure | bit * (sizes.take((own | bit) * rows + row) == size)
            closed, numbers = closure == own, np.full(classes.shape, -1, np.int32)
            numbers[at[closed], row[closed]] = known + np.arange(np.count_nonzero(closed))
            numbers, known = np.take_along_axis(numbers, classes, axis=1), known + np.count_nonzero(closed)
            self.states[block] = np.where(numbers < 0, np.arange(rows), numbers)
            cells = np.flatnonzero(numbers >= 0)
            members.append((cells[numbers.take(cells).argsort(kind="stable")] % rows).astype(np.int32))
            shown.append(own[closed])
            counts.append(size[closed])
            aliases.append((own[~closed] * rows + row[~closed], closure[~closed] * rows + row[~closed]))
        for (block, classes), (alias, original) in table.findings.each(zip(blocks, aliases, strict=True), 1):
            self.states.put(alias, self.states.take(original))
            self.states[block] = np.take_along_axis(self.states[block], classes, axis=1)
        self.shown, self.members, self.sizes = map(np.concatenate, (shown, members, counts))
        self.firsts = self.sizes.cumsum() - self.sizes
        self.masses = np.add.reduceat(table.chances[self.members], self.firsts)
        self.log_masses = np.log(self.masses)

    def least(self, rounds: int, validity: bool, enough: float, slack: float) -> float:
        """A lower bound on the least loss. It is within `slack` of it, or of `enough` if that is less."""
        root = self.states[0, :1]
        self._validity, self._slack = validity, slack / rounds
        self._known = np.full((rounds + 1, len(self.masses)), np.nan)
        self._known[:, self.sizes == 1] = 0
        # The whole KL includes each state's own times its mass, so more than this in one state is already enough.
        self._enough = np.ones_like(self.masses) if validity else enough / self.masses
        self._enough[root] = enough
        return float(self._losses(rounds, root)[0]) - slack

    def _losses(self, rounds: int, states: Array) -> Array:
        known = self._known[rounds]
        if (missing := np.isnan(losses := known.take(states))).any():
            wanted = np.unique(states[missing])
            for size in np.unique(self.sizes[wanted]):
                alike = wanted[self.sizes[wanted] == size]
                free = self.table.length - np.bitwise_count(self.shown[alike]).astype(np.int64)
                for batch in _batches(size * (2**free * (rounds > 1) + self.table.length)):
                    known[alike[batch]] = self._solve(rounds, alike[batch], size)
            losses = known.take(states)
        return losses

    def _solve(self, rounds: int, states: Array, size: int) -> Array:
        """The least losses of some states of one size."""
        self.table.findings.tick()
        shown, cells, logs = self.shown[states], self.states.ravel(), self.log_masses
        members = self.members[self.firsts[states, None] + np.arange(size)]
        given = self.table.chances[members] / self.masses[states, None]
        # For each state, position and row: ln of the chance that the position's head gives to the row's token.
        heads = logs[cells[(shown[:, None] | self.bits)[:, :, None] * self.table.rows + members[:, None]]]
        heads -= logs[states, None, None]
        if rounds == 1:
            return np.minimum(self._enough[states], self._cost(given, heads.sum(axis=1) - np.log(given))[0])
        best, heads = self._losses(rounds - 1, states), heads.reshape(-1, size)
        owner, sets, drawn = np.arange(len(states)), shown, logs[states, None] + np.zeros(size)
        allowed, cost = ~shown & self.bits.sum(), np.zeros(len(states))  # A set is extended by later positions only.
        while True:
            self.table.findings.tick()
            alive = np.flatnonzero((cost < best[owner] - self._slack) & (allowed > 0))
            if not len(alive):
                return best
            parent, position = np.divmod(np.flatnonzero(allowed[alive, None] & self.bits != 0), len(self.bits))
            parent = alive[parent]
            owner, sets, allowed = owner[parent], sets[parent] | 1 << position, allowed[parent] & -2 << position
            drawn = drawn.take(parent, axis=0)
            drawn += heads.take(owner * len(self.bits) + position, axis=0)
            children = cells.take(members.take(owner, axis=0) + sets[:, None] * self.table.rows).astype(np.intp)
            cost, reach = self._cost(given.take(owner, axis=0), drawn - logs.take(children))
            kept = np.flatnonzero(cost < best[owner] - self._slack)
            later = self._losses(rounds - 1, children.take(kept, axis=0))
            np.minimum.at(best, owner[kept], cost[kept] + np.einsum("ij,ij->i", reach.take(kept, axis=0), later))

    def _cost(self, given: Array, ratios: Array) -> tuple[Array, Array]:
        """From the rows' chances and ln(Q / P) of one round: its loss, and the weight of each row's later loss."""
        if not self._validity:
            return -np.einsum("ij,ij->i", given, ratios), given
        reach = given * np.exp(ratios)
        return 1 - np.einsum("ij->i", reach), reach
