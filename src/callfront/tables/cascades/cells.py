"""The sets of rows that calls can single out, and the calls that lead from each to smaller ones."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from callfront.search.driver import Driver
from callfront.tables.candidates import Test
from callfront.tables.columns import Indices, distinct_rows

_MOST_LINKS = 2**22
_MOST_BYTES = 2**28  # Of the bitsets of all cells, and of those that one level tries.
_BATCH = 2**22


@dataclass(frozen=True, eq=False)
class Cells:
    """Cell 0 holds every row. A split is one test in one cell; those of a cell follow those of all its parts."""

    atom_of: Indices  # For each row. No test tells the rows of an atom apart.
    members: Any  # Cells × atoms, as packed bits.
    depths: Indices
    parents: Indices  # This and the next describe the splits.
    tests: Indices
    starts: Indices  # Split s leads to `children[starts[s] : starts[s + 1]]`, on these `replies`.
    children: Indices
    replies: Indices
    complete: bool

    @cached_property
    def atoms(self) -> int:
        return int(self.atom_of.max()) + 1


def cells_of(tests: list[Test], rows: Indices, calls: int | None, least: int, most: Any, driver: Driver) -> Cells:
    """Every cell within `calls` calls that leave `least` rows on each side, or as many levels as fit.

    `most(atoms)` is the number of cells allowed. Under a cap, a set of rows is a cell at each depth that it has.
    """
    codes = np.array([test.codes()[rows] for test in tests] or np.zeros((1, len(rows))), dtype=np.int32).T.copy()
    first, atom_of = distinct_rows(codes)
    level = np.packbits(np.ones((1, len(first)), dtype=bool), axis=1)
    room = min(most(len(first)), _MOST_BYTES // level.size)
    levels, links, complete = [level], [np.zeros((4, 0), dtype=np.int64)], True
    sizes, known = [np.array([len(rows)])], dict[bytes, int]()
    splitter = _Splitter(codes[first, : len(tests)], np.bincount(atom_of), least)
    while len(level) and tests and (calls is None or len(levels) <= calls):
        count = sum(map(len, levels))
        found = splitter.links(level, _MOST_LINKS - sum(part.shape[1] for part in links), driver)
        if found is None:
            complete = False
            break
        parents, outcomes, rows_in = found
        parts = level[parents] & splitter.outcomes[outcomes]
        distinct, same = distinct_rows(parts)
        known, places, new = known if calls is None else {}, list[int](), list[int]()
        for index in distinct.tolist():
            places.append(known.setdefault(parts[index].tobytes(), count + len(new)))
            if places[-1] == count + len(new):
                new.append(index)
        if count + len(new) > room:
            complete = False
            break
        children = np.array(places, dtype=np.int64)[same]
        links.append(np.array([count - len(level) + parents, *splitter.names[:, outcomes], children]))
        levels.append(level := parts[new])
        sizes.append(rows_in[new])
    parents, chosen, replies, children = (joined := np.concatenate(links, axis=1))[
        :, np.argsort(np.concatenate(sizes)[joined[0]], kind="stable")
    ]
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


class _Splitter:
    """An outcome is a test with one of its replies."""

    def __init__(self, codes: Any, sizes: Indices, least: int) -> None:
        pairs = [(test, reply) for test, column in enumerate(codes.T) for reply in np.unique(column).tolist()]
        self.names = np.array(pairs, dtype=np.int64).reshape(-1, 2).T
        self._codes, self._sizes, self._least = codes, sizes.astype(np.float64), least
        self._starts = np.flatnonzero(np.diff(self.names[0], prepend=-1))
        self.outcomes: Any = None

    def links(self, level: Any, most: int, driver: Driver) -> tuple[Indices, Indices, Indices] | None:
        """Each cell with each outcome of a test that splits it, and the rows in that part; None past a limit."""
        atoms, (tests, replies) = len(self._sizes), self.names
        if 8 * atoms * len(tests) > 2 * _MOST_BYTES:
            return None
        flags = self._codes[:, tests] == replies
        self.outcomes, weighted = np.packbits(flags.T, axis=1), flags * self._sizes[:, None]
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
