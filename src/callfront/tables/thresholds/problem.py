"""One problem for the threshold kernels: its workspaces, and a search that can pause."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from callfront.jit.function_pointers import address_of
from callfront.jit.structs import Struct
from callfront.jit.vectors import WIDTH
from callfront.search.driver import Driver
from callfront.tables.goals import DEFAULT_MEMORY
from callfront.tables.stopping import require_room
from callfront.tables.thresholds import lanes
from callfront.tables.thresholds import space as slots
from callfront.tables.thresholds.gains import Gains
from callfront.tables.thresholds.intervals import MOST_TRIALS
from callfront.tables.thresholds.rows import ROW_BYTES, SortedRows
from callfront.tables.thresholds.search import FINISHED, PAUSED, advance
from callfront.tables.thresholds.space import FRAME_SIZE, LOSSES_SIZE, WORKSPACE

_MOST_CALLS = 64
_SLICE = 2**20  # Work between two looks at the driver.
_FEWEST_SCANS = 16  # Of all the orders, in any search with two calls.
_TIE = 2.0**-47  # The slot TIE of `rates`, where losses are not whole numbers.
_MOST_EXPANDED = 2**13  # Rows, in the narrowest lanes.
_MOST_INTERVALS = 2**17  # At one node.


@dataclass(frozen=True, kw_only=True)
class Terms:
    """What a tree loses besides its rows' gains, and its least leaf. The costs of calls are for a unit of weight."""

    unit: float = 1.0  # The loss of one unit of gain.
    least: int = 1
    penalty: float = 0.0
    charges: Sequence[float] = ()  # For each source, like `needs`. Empty if calls are free.
    needs: Sequence[int] = ()
    fees: Sequence[float] = ()


class Problem:
    def __init__(self, rows: SortedRows, gains: Gains, terms: Terms) -> None:
        self.rows, self.gains, self.terms = rows, gains, terms
        self.top = int(gains.tops.sum())  # The gain of a tree that loses nothing.
        self.column_count = max(map(len, gains.lists))
        self.costly = bool(terms.penalty or any(terms.charges) or any(terms.fees))
        self.exact = rows.exact and terms.unit == 1 and not self.costly  # Whether every loss is a whole number.
        self.tie = 0.0 if self.exact else _TIE

    @cached_property
    def floor(self) -> float:
        """What every tree loses, however many calls it makes."""
        return self.terms.unit * self.gains.conflicts(self.rows.atoms)

    def workspace(self, calls: int) -> Struct:
        """Room for trees with so many calls."""
        rows, gains, terms, levels = self.rows, self.gains, self.terms, calls + 1
        sources, numbered, word = len(rows.orders), len(rows.task), np.int64
        most_intervals, most_parts, most_entries = self._sizes
        spans = terms.unit * gains.tops + (terms.penalty if rows.arity > 2 else 0.0)
        if terms.charges:
            spans += (calls * max(terms.charges) + sum(terms.fees)) * rows.weights
        buffer = np.empty(lanes.buffer_size(self.column_count, numbered * self._shared_fields["expanded"]) + 8, word)
        vectors = buffer[-buffer.ctypes.data % 64 // 8 :]  # Aligned to a cache line.
        fields = {
            "tables": np.array([*gains.tables, *gains.tables[-1:] * (levels + 2)], word),
            "spans": spans,
            "state": np.zeros(slots.STATE_SIZE, word),
            "frames": np.zeros(levels * FRAME_SIZE, word),
            "losses": np.zeros(levels * LOSSES_SIZE),
            "orders": np.empty(calls * (rows.orders.size + 1), word),
            "known": np.empty(levels * sources, word),
            "most_intervals": most_intervals,
            "intervals": np.empty(max(0, calls - 1) * most_intervals * slots.INTERVAL_SIZE),
            "heaps": np.empty(max(0, calls - 1) * most_intervals, word),
            "trials": np.empty(levels * MOST_TRIALS * slots.TRIAL_SIZE, word),
            "most_parts": most_parts,
            "parts": np.empty(calls * most_parts * slots.PART_SIZE),
            "most_entries": most_entries,
            "trees": np.empty(calls * most_entries, word),
            "drafts": np.empty(calls * most_entries, word),
            "scan": address_of(self._scan, WORKSPACE) if calls > 1 else 0,
            "chosen": np.empty(MOST_TRIALS, word),
            "inside": np.empty(numbered, np.uint8),
            "masks": np.empty(numbered, np.uint32),
            "toggles": np.zeros(rows.count + 1, np.uint32),
            **dict.fromkeys(("vectors16", "vectors32", "vectors64"), vectors),
            **{f"lane_{name}": np.zeros(2 * WIDTH, word) for name in ("gains", "paid")},
            **{f"lane_{name}": np.zeros(2 * WIDTH) for name in ("costs", "losses")},
            "cells": np.zeros(numbered, word),
            "sums": np.zeros((self.column_count + 1) * self.most_cells, word),
            "running": np.empty(rows.count + 1, word),
            "call_losses": np.empty(sources),
            "call_cuts": np.empty(sources, word),
        }
        space = Struct(WORKSPACE, self._shared_fields | fields)
        space.frames[slots.SIZE] = rows.count
        return space

    def is_hopeless(self, calls: int, work: float) -> bool:
        """Whether even the first few cuts at each level of an exact search would take more than `work`."""
        scan = self.rows.orders.size * int(self._shared_fields["row_work"])
        return bool(_FEWEST_SCANS * scan * len(self.rows.orders) ** (calls - 2) > work)

    def room_for(self, calls: int) -> int:
        """How many of these calls a workspace can have. Raises `SetupStopped` if even a few do not fit the memory."""
        rows = self.rows
        # Deep nodes are small, and pages that are never written take no memory. They do take address space.
        size = len(rows.task) * ROW_BYTES + rows.orders.nbytes * min(2 * calls - 1, 7)
        require_room(size, rows.memory, rows.orders.nbytes)
        intervals, parts, entries = self._sizes
        level = rows.orders.nbytes + 8 * (intervals * (slots.INTERVAL_SIZE + 1) + parts * slots.PART_SIZE + 2 * entries)
        return min(calls, _MOST_CALLS, max(4, max(rows.memory, DEFAULT_MEMORY) // (2 * level)))

    @cached_property
    def _sizes(self) -> tuple[int, int, int]:
        """The most intervals, parts and entries of a tree at one level."""
        rows = self.rows
        replies = sum(len(getattr(source, "replies", ())) for source in rows.task.sources)
        intervals = min(rows.orders.size, _MOST_INTERVALS) + 2 * len(rows.orders) + 2 * MOST_TRIALS
        return intervals, 3 * MOST_TRIALS + replies, 4 * rows.count + 4

    @property
    def most_cells(self) -> int:
        """The most groups that `sums` has room for."""
        return max(1, min(self.rows.count, 2**20 // (self.column_count + 1)))

    @property
    def _scan(self) -> Any:
        largest = max(self.top, self.rows.total if self.costly else 0, self.rows.count + 1)
        return lanes.scan16 if largest < 2**15 else lanes.scan32 if largest < 2**31 else lanes.scan64

    @cached_property
    def _shared_fields(self) -> dict[str, Any]:
        rows, gains, terms, sources = self.rows, self.gains, self.terms, len(self.rows.orders)
        signed = self.column_count == 2 and len(set(gains.tables)) == 1
        first = gains.of_column(0) if signed else gains.tops
        width = {lanes.scan16: 1, lanes.scan32: 2, lanes.scan64: 6}[self._scan]
        return {
            **{name: getattr(gains, name) for name in ("kinds", "scales", "starts", "columns", "gains", "tops")},
            "row_count": rows.count,
            "source_count": sources,
            "root_orders": rows.orders.reshape(-1),
            "ordered": rows.ordered,
            "weights": rows.weights,
            "ones": np.ones(len(rows.task), np.int8),
            "column_count": self.column_count,
            "signed": signed,
            "expanded": signed and width * len(rows.task) <= _MOST_EXPANDED,
            "differences": gains.of_column(1) - first if signed else first,
            "lane_tops": gains.tops - first if signed else first,
            "lowest": -self.top - 1,
            "row_work": width * (7 if signed else 4 + 12 * gains.entries // rows.count),
            "least": min(terms.least, rows.count + 1),
            "costly": self.costly,
            "rates": np.array([terms.unit, terms.penalty, self.tie]),
            "charges": np.array(terms.charges or [0] * sources, np.float64),
            "needs": np.array(terms.needs or [0] * sources, np.int64),
            "fees": np.array(terms.fees, np.float64),
        }


class Search:
    """The search for a tree with `depth` calls, two or more, and a loss below `cutoff`, for the node at `level`."""

    def __init__(self, space: Struct, depth: int, cutoff: float, level: int = 0, floor: float = 0.0) -> None:
        self._space, self._level, self._fresh, self._outcome = space, level, True, PAUSED
        self._frame, self._losses = space.frames[level * FRAME_SIZE :], space.losses[level * LOSSES_SIZE :]
        space.state[:] = level, level, 0
        self._frame[slots.DEPTH], self._frame[slots.STRICT] = depth, space.least > 1
        self._frame[slots.TREE_SIZE] = 0
        self._losses[slots.VALUE] = self._losses[slots.LIMIT] = cutoff
        self._losses[slots.FLOOR] = floor

    def run(
        self, driver: Driver, work: float, seconds: float = math.inf, progress: Callable[[], str] | None = None
    ) -> bool:
        """Go on for so much more work and time at most. Returns whether the search has finished."""
        end, last = self.work + work, driver.elapsed + seconds
        while self._outcome == PAUSED and self.work < end:
            self._outcome = advance(self._space, self._fresh, int(min(end, self.work + _SLICE)))
            self._fresh = False
            if self._outcome == PAUSED and (driver.should_stop(progress) or driver.elapsed > last):
                break
        return self.finished

    def tighten(self, cutoff: float) -> None:
        """Look only for trees below `cutoff`, since one as good was found elsewhere."""
        if cutoff < self._losses[slots.LIMIT]:
            self._losses[slots.VALUE] = self._losses[slots.LIMIT] = cutoff
            self._frame[slots.TREE_SIZE] = 0

    @property
    def finished(self) -> bool:
        return self._outcome == FINISHED

    @property
    def stuck(self) -> bool:
        """Whether it has no room to go on."""
        return self._outcome not in (PAUSED, FINISHED)

    @property
    def work(self) -> int:
        return int(self._space.state[slots.WORK])

    @property
    def loss(self) -> float:
        """That of the best tree found, or else the cutoff."""
        return float(self._losses[slots.VALUE])

    @property
    def floor(self) -> float:
        """No tree loses less."""
        return self.loss if self.finished else min(self.loss, float(self._losses[slots.FLOOR]))

    @property
    def tree(self) -> list[int]:
        """The best tree, as `trees` holds it; empty if none is below the cutoff."""
        return list(
            self._space.trees[self._level * self._space.most_entries :][: self._frame[slots.TREE_SIZE]].tolist()
        )
