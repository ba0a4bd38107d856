"""Divide the memory of a tree search among its layout, the threads' workspaces and the memo, and allocate them."""

import math
from typing import Any

import numpy as np

from callfront.core.memory import available, fits
from callfront.jit.vectors import WIDTH
from callfront.tables.coverage.best_list import list_search_bytes
from callfront.tables.stopping import require_room
from callfront.tables.trees import space as slots
from callfront.tables.trees.layout import Layout
from callfront.tables.trees.memo import entry_bytes, new_memo
from callfront.tables.trees.nodes import GATHER_SLACK
from callfront.tables.trees.paths import BOUND_BITS
from callfront.tables.trees.space import Workspace

MOST_NOISY_CALLS = 100
_TABLE_BYTES = 2**27  # For each of a thread's two pair tables.
_PAIR_WORK = 2**30  # Counting one pair table is a single step, which must stay well under a second.
_UNPAIRED_WORK = 2**20  # A search this small takes a millisecond without pair tables, and need not compile them.
_MOST_PATHS = 2**23
_SMALL = 2**24  # Bytes of workspaces that are allowed however little the user gives.


class Allocation:
    """The arrays for trees of so many `levels`. `shared` holds the fields that all workspaces have in common.

    Of the `memory` that the layout leaves, workspaces take up to half, which limits `threads`, and the memo and the
    table of paths get the rest. A `portable` search may be resumed under another `memory`, so the size of its pair
    tables does not depend on that.
    """

    def __init__(self, layout: Layout, levels: int, memory: int, threads: int, portable: bool) -> None:
        self._layout, self._levels = layout, levels
        self._lane = np.int16 if layout.exact and layout.total < 2**15 else np.int64
        self._lane_bytes = np.dtype(self._lane).itemsize
        rows, words = len(layout.weights), len(layout.live_rows)
        self.shared: dict[str, Any] = {
            **{name: getattr(layout, name) for name in ["lanes", "whole", "yes_no", "noiseless", "overlapping"]},
            **{name: getattr(layout, name) for name in ["columns", "row_bits", "answers", "accept", "chances"]},
            "row_count": rows,
            "response_count": len(layout.responses),
            "words": words,
            "key_words": words + slots.HISTORY + (levels if layout.noisy else 0),
            "lane_words": -(-layout.lanes // 64),
            "tests": len(layout.tests),
            "branch_count": len(layout.columns) + -len(layout.columns) % WIDTH,
            "arity": max((len(test.replies) for test in layout.tests), default=1),
            "repeat": layout.task.repeat,
            "noise_stride": rows if layout.noisy else 0,
            "table_size": 0,
            "branch_bits": len(layout.columns).bit_length(),
            "bound_shift": max(0, layout.total.bit_length() + 1 - BOUND_BITS),
            "starts": np.array(layout.starts),
            "branches": np.array([*layout.branches, 0]),
            "routines": np.zeros(slots.ROUTINE_COUNT, np.int64),
            "root_queue": np.zeros(slots.QUEUE_SIZE, np.int64),
        }
        fixed = layout.nbytes + (16 * levels * rows if layout.noisy else 8 * rows)
        if layout.overlapping:
            fixed += list_search_bytes(layout.accept)
        spare = 1 if portable else 0  # Jobs run on workspaces of their own, beside the solver's and a common one.
        self._size_tables(math.inf if portable else max(_SMALL, (memory - fixed) // 2) - self._space_bytes())
        each, (paths, nodes) = self._space_bytes(), self._most_entries()
        require_room(fixed + each * (1 + 2 * spare), memory, held=layout.nbytes)
        wanted = fixed + each * (threads + 2 * spare) + 8 * paths + nodes * entry_bytes(self.shared["key_words"])
        if not fits(2 * min(memory, wanted)):  # Keep half of what is free for threads, lists and the plan itself.
            memory = min(memory, layout.nbytes + available() // 2)
        self.threads = max(1, min(threads, max(_SMALL, (memory - fixed) // 2) // each - 2 * spare))
        left = max(min(memory, _SMALL), memory - fixed - each * (self.threads + 2 * spare))
        paths = min(paths, 1 << (left // 128).bit_length())
        weights, float_weights = layout.weights, layout.float_weights
        if layout.noisy:
            weights, float_weights = (np.resize(array, levels * rows) for array in (weights, float_weights))
        self.shared |= new_memo(self.shared["key_words"], left - 8 * paths * (1 + spare), nodes) | {
            "path_bounds": np.empty(paths, np.int64),
            "weights": weights,
            "float_weights": float_weights,
            "row_values": weights if layout.noisy else weights.copy(),
        }

    def workspace(self, private: dict[str, Any] | None = None) -> Workspace:
        """A new workspace at the root, with the `private` fields in place of the shared ones."""
        rows, responses = self.shared["row_count"], self.shared["response_count"]
        integers, sums = self._sizes()
        own = _aligned_arrays(np.int64, integers) | _aligned_arrays(self._lane, sums)
        own["scores"] = np.empty(self.shared["tests"] + 1)
        own["list_rows"], own["chosen"] = np.empty(rows, np.int32), np.empty(responses, np.int32)
        if not self._layout.overlapping:
            own["members"] = own["rows"]
        own["keys"][: self.shared["words"]] = self._layout.live_rows
        return Workspace(self._lane, self.shared | (private or {}) | own)

    def path_slots(self, depth: int) -> int:
        """Room in the table of paths for a search of `depth` calls: a slot for each set of branches it may store."""
        level = min(max(depth - (1 if self._layout.overlapping else 2), 2), 8)
        return 1 << math.comb(len(self._layout.branches) + level, level).bit_length()

    def _size_tables(self, room: float) -> None:
        """Decide on the pair tables, within `room` bytes for the two, and on the depth from which the memo is used."""
        layout, rows = self._layout, self.shared["row_count"]
        whole_table = len(layout.responses) * (layout.whole + 1) * layout.lanes
        counting = max(rows, layout.accepted) * layout.whole * layout.lanes * self._lane_bytes // 512
        small = self._levels <= 4 or len(layout.branches) ** min(self._levels - 3, 32) * rows < _UNPAIRED_WORK
        if not layout.noisy and not small and counting <= _PAIR_WORK:
            self.shared["table_size"] = min(whole_table, int(max(0, min(_TABLE_BYTES, room / 2))) // self._lane_bytes)
        # A node near the leaves is quicker to solve again than to look up, unless its list or weights are costly.
        if layout.overlapping or layout.noisy:
            self.shared["memo_depth"] = 0
        else:
            self.shared["memo_depth"] = 3 if self.shared["table_size"] == whole_table else 2

    def _most_entries(self) -> tuple[int, int]:
        """The most paths and memo entries that can be of use. Room for more would only slow a small job."""
        depth = min(max(0, self._levels - 2 - self.shared["memo_depth"]), MOST_NOISY_CALLS)
        nodes = 32 * math.comb(len(self._layout.branches) + depth, depth)  # Every set of branches, under 32 caps.
        return min(self.path_slots(self._levels - 2), _MOST_PATHS), nodes

    def _space_bytes(self) -> int:
        integers, sums = self._sizes()
        return int(8 * sum(integers.values()) + self._lane_bytes * sum(sums.values()) + 4 * self.shared["row_count"])

    def _sizes(self) -> tuple[dict[str, int], dict[str, int]]:
        """The lengths of a workspace's own arrays of integers, and of its arrays of sums of weights."""
        shared, levels = self.shared, self._levels
        responses, lanes, tests = shared["response_count"], shared["lanes"], shared["tests"] + 1
        integers = {
            "state": slots.STATE_SIZE,
            "frames": levels * slots.FRAME_SIZE,
            "keys": levels * shared["key_words"],
            "orders": levels * tests,
            "rows": shared["row_count"] + GATHER_SLACK,
            "members": self._layout.accepted + 1,
            **dict.fromkeys(("ends", "run_responses", "slots", "live"), responses + 1),
            **dict.fromkeys(("items", "item_mask", "flips"), lanes),
            **dict.fromkeys(("counted", "changed"), shared["words"]),
            "item_ends": tests,
            "gains": len(shared["branches"]),
        }
        sums = {
            "bounds": levels * shared["branch_count"],
            "lane_values": levels * lanes,
            "run_mass": responses * lanes,
            **dict.fromkeys(("mass", "inside", "counted_values"), lanes),
            **dict.fromkeys(("cells", "rest", "base"), responses * WIDTH),
            **dict.fromkeys(("node_table", "counted_table"), shared["table_size"]),
            "sides": 2 * lanes,
        }
        return integers, sums


def _aligned_arrays(dtype: Any, sizes: dict[str, int]) -> dict[str, Any]:
    """Zeroed arrays of these sizes, cut from one allocation so that each starts on a cache line."""
    line = 64 // np.dtype(dtype).itemsize
    block = np.zeros(sum(sizes.values()) + line * (len(sizes) + 1), dtype)
    start = -block.ctypes.data % 64 // block.itemsize
    arrays = {}
    for name, size in sizes.items():
        arrays[name] = block[start : start + size]
        start += size + -size % line
    return arrays
