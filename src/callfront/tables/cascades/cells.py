"""The sets of rows that calls can single out, and the calls that lead from each to smaller ones."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from callfront.core.memory import fits
from callfront.search.driver import Driver
from callfront.tables.candidates import Test
from callfront.tables.columns import Flags, Floats, Indices, distinct_rows
from callfront.tables.costs import FREE, Costs

MOST_LINKS = 2**22
_MOST_BYTES = 2**28  # Of the bitsets of all cells, and of those that one level tries.
_BATCH = 2**22  # Array entries between two looks at the driver.
_BATCH_LINKS = 2**16


@dataclass(frozen=True, eq=False)
class Cells:
    """The cells by rising depth. Cell 0 holds every row.

    A *split* is one test in one cell, and has a *link* to a smaller cell for each reply. The splits of a cell come
    after those of all its parts. An *atom* is a set of rows that no test tells apart.
    """

    atom_of: Indices  # For each row.
    members: Any  # Cells × atoms, as packed bits. From the next whole byte on, a bit for each fee not yet paid.
    depths: Indices  # The calls that lead to each cell.
    parents: Indices  # Each split's cell.
    tests: Indices  # Each split's test.
    starts: Indices  # Split s leads to `children[starts[s] : starts[s + 1]]`, on these `replies`.
    children: Indices
    replies: Indices
    complete: bool  # Whether these are all the cells that the rules allow.

    @cached_property
    def atoms(self) -> int:
        return int(self.atom_of.max()) + 1

    def charges(self, tests: list[Test], costs: Costs) -> Floats:
        """What each split's call costs, given the fees that were paid on the way to its cell."""
        charges = np.array([costs.each(test.source.name) for test in tests], dtype=np.float64)[self.tests]
        for place, needed in enumerate(_needed_fees(tests, costs).T if len(self.tests) else ()):
            splits = np.flatnonzero(needed[self.tests])
            unpaid = self.members[self.parents[splits], (self.atoms + 7) // 8 + place // 8] >> (7 - place % 8) & 1
            charges[splits] += costs.fees[place].cost * unpaid
        return charges

    def first(self, count: int) -> "Cells":
        """The first `count` cells, with the splits that stay among them."""
        kept = (self.parents < count) & (np.maximum.reduceat(self.children, self.starts[:-1]) < count)
        sizes = np.diff(self.starts)
        links = np.repeat(kept, sizes)
        return Cells(
            self.atom_of,
            self.members[:count],
            self.depths[:count],
            self.parents[kept],
            self.tests[kept],
            np.append(0, np.cumsum(sizes[kept])),
            self.children[links],
            self.replies[links],
            False,
        )


def cells_of(
    tests: list[Test],
    rows: Indices,
    calls: int | None,
    least: int,
    most: Callable[[int], int],
    cell_bytes: int,
    driver: Driver,
    costs: Costs = FREE,
) -> Cells:
    """Every cell within `calls` calls that leave `least` rows on each side, or as many levels as fit.

    `most(atoms)` is the number of cells allowed, and each will take `cell_bytes` in the table. Under a cap on calls,
    a set of rows that is reached at several depths is a cell at each. So is one that is reached with different fees of
    `costs` paid.
    """
    complete, columns = True, list[Any]()
    for test in tests:
        if driver.should_stop():
            tests, complete, columns = [], False, []
            break
        columns.append(test.codes()[rows])
    codes = np.array(columns or np.zeros((1, len(rows))), dtype=np.int32).T.copy()
    first, atom_of = distinct_rows(codes)
    unpaid = np.packbits(~_needed_fees(tests, costs), axis=1)
    level = np.hstack([np.packbits(np.ones((1, count), dtype=bool), axis=1) for count in (len(first), len(costs.fees))])
    room = min(most(len(first)), _MOST_BYTES // level.size)
    levels, links = [level], [np.zeros((4, 0), dtype=np.int64)]
    sizes, known = [np.array([len(rows)])], dict[bytes, int]()
    splitter = _Splitter(codes[first, : len(tests)], np.bincount(atom_of), least, unpaid)
    while len(level) and tests and (calls is None or len(levels) <= calls):
        count = sum(map(len, levels))
        found = splitter.links(level, MOST_LINKS - sum(part.shape[1] for part in links), driver)
        if found is None:
            complete = False
            break
        parents, outcomes, rows_in = found
        known = known if calls is None else {}
        numbered = _numbered(level, splitter.outcomes, parents, outcomes, known, range(count, room), driver)
        if numbered is None or not fits((count + len(numbered[1])) * cell_bytes):
            complete = False
            break
        children, new = numbered
        links.append(np.array([count - len(level) + parents, *splitter.names[:, outcomes], children]))
        levels.append(level := level[parents[new]] & splitter.outcomes[outcomes[new]])
        sizes.append(rows_in[new])
    joined = np.concatenate(links, axis=1)
    smallest_first = np.argsort(np.concatenate(sizes)[joined[0]], kind="stable")  # By the rows of the parent cell.
    parents, chosen, replies, children = joined[:, smallest_first]
    starts = np.flatnonzero(np.diff(parents * len(tests) + chosen, prepend=-1))
    return Cells(
        atom_of,
        np.concatenate(levels),
        np.repeat(np.arange(len(levels)), list(map(len, levels))),
        parents[starts],
        chosen[starts],
        np.append(starts, len(children)),
        np.ascontiguousarray(children),
        replies,
        complete,
    )


def _needed_fees(tests: list[Test], costs: Costs) -> Flags:
    """Tests × fees: whether the test needs the fee."""
    masks = [costs.fees_of(test.source.name) for test in tests]
    bits = {mask: [mask >> place & 1 for place in range(len(costs.fees))] for mask in set(masks)}
    return np.array([bits[mask] for mask in masks], dtype=bool).reshape(len(tests), len(costs.fees))


def _numbered(
    level: Any, bitsets: Any, parents: Indices, outcomes: Indices, known: dict[bytes, int], free: range, driver: Driver
) -> tuple[Indices, list[int]] | None:
    """The cell that each link leads to, and one link to each new cell. None after a stop, or if `free` runs out."""
    children, new = np.empty(len(parents), dtype=np.int64), list[int]()
    step = max(1, min(_BATCH_LINKS, 4 * _BATCH // level.shape[1]))
    for start in range(0, len(parents), step):
        batch = slice(start, start + step)
        parts = level[parents[batch]] & bitsets[outcomes[batch]]
        distinct, same = distinct_rows(parts)
        places = []
        for index in distinct.tolist():
            places.append(known.setdefault(parts[index].tobytes(), free.start + len(new)))
            if places[-1] == free.start + len(new):
                new.append(start + index)
        if len(new) > len(free) or driver.should_stop():
            return None
        children[batch] = np.array(places)[same]
    return children, new


class _Splitter:
    """Finds the tests that split each cell. An *outcome* is a test with one of its replies.

    `names` has each outcome's test and reply, and `outcomes` its atoms and the fees that it leaves `unpaid`, as
    packed bits.
    """

    def __init__(self, codes: Any, sizes: Indices, least: int, unpaid: Any) -> None:
        pairs = [(test, reply) for test, column in enumerate(codes.T) for reply in np.unique(column).tolist()]
        self.names = np.array(pairs, dtype=np.int64).reshape(-1, 2).T
        self._codes, self._sizes, self._least = codes, sizes.astype(np.float64), least
        self._starts = np.flatnonzero(np.diff(self.names[0], prepend=-1))
        self._unpaid = unpaid
        self.outcomes: Any = None

    def links(self, level: Any, most: int, driver: Driver) -> tuple[Indices, Indices, Indices] | None:
        """Each cell with each outcome of a test that splits it, and the rows in that part; None past a limit."""
        atoms, (tests, replies) = len(self._sizes), self.names
        if 8 * atoms * len(tests) > 2 * _MOST_BYTES or not fits(14 * atoms * len(tests)) or driver.should_stop():
            return None
        flags = self._codes[:, tests] == replies
        self.outcomes = np.hstack([np.packbits(flags.T, axis=1), self._unpaid[tests]])
        weighted = flags * self._sizes[:, None]
        most, step, found = min(most, _MOST_BYTES // level.shape[1]), max(1, _BATCH // max(atoms, len(tests))), []
        for start in range(0, len(level), step):
            counts = (np.unpackbits(level[start : start + step], axis=1, count=atoms) @ weighted).astype(np.int64)
            filled = np.add.reduceat(counts > 0, self._starts, axis=1, dtype=np.int64)
            large = np.add.reduceat(counts >= self._least, self._starts, axis=1, dtype=np.int64)
            cells, outcomes = np.nonzero(((filled > 1) & (large == filled))[:, tests] & (counts > 0))
            found.append((start + cells, outcomes, counts[cells, outcomes]))
            if (most := most - len(cells)) < 0 or driver.should_stop():
                return None
        parents, outcomes, sizes = map(np.concatenate, zip(*found, strict=True))
        return parents, outcomes, sizes
