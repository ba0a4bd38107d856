"""The arrays of a space, sized for a layout: those that threads share, and those that each has to itself."""

import math
from typing import Any

import numpy as np

from callfront.jit.function_pointers import ROUTINES
from callfront.jit.vectors import WIDTH
from callfront.tables.trees import space as fields
from callfront.tables.trees.layout import Layout
from callfront.tables.trees.memo import new_memo
from callfront.tables.trees.nodes import GATHER_SLACK
from callfront.tables.trees.paths import CAP_BITS
from callfront.tables.trees.space import FRAME, Space, carved

MOST_NOISY_CALLS = 100
_TABLE_BYTES = 2**27  # For each of a thread's two tables of pairs.
_PAIR_WORK = 2**30  # Counting one table is a single step, which must stay well under a second.
_UNPAIRED_WORK = 2**20  # A search this small takes a millisecond without the tables, and need not compile them.
_MOST_PATHS = 2**23


def path_slots(layout: Layout, depth: int) -> int:
    level = min(max(depth - (1 if layout.overlapping else 2), 2), 8)
    return 1 << math.comb(len(layout.branches) + level, level).bit_length()


def shared_fields(layout: Layout, levels: int, memory: int) -> dict[str, Any]:
    """What all the spaces of one solver have in common, for trees of so many levels."""
    classes = len(layout.responses)
    rows, words = len(layout.weights), len(layout.everything)
    key_words = words + fields.HISTORY + (levels if layout.noisy else 0)
    table = classes * (layout.whole + 1) * layout.lanes
    width = np.dtype(_lane(layout)).itemsize
    counting = max(rows, int(layout.accept.sum())) * layout.whole * layout.lanes * width // 512
    small = len(layout.branches) ** min(levels - 3, 32) * rows < _UNPAIRED_WORK if levels > 4 else True
    paired = not layout.noisy and not small and counting <= _PAIR_WORK
    # Low nodes are quicker to solve again than to look up, unless their lists or weights are costly.
    remembered = 0 if layout.overlapping or layout.noisy else 3 if paired and table * width <= _TABLE_BYTES else 2
    # Room for every set of branches under several caps; more would only cost a small job time.
    depth = min(max(0, levels - 2 - remembered), MOST_NOISY_CALLS)
    nodes = 32 * math.comb(len(layout.branches) + depth, depth)
    weights, amounts = layout.weights, layout.amounts
    if layout.noisy:
        weights, amounts = (np.resize(array, levels * rows) for array in (weights, amounts))
    paths = min(path_slots(layout, levels - 2), _MOST_PATHS, 1 << (memory // 128).bit_length())
    return new_memo(key_words, memory - 8 * paths, nodes) | {
        "path_caps": np.empty(paths, np.int64),
        "branch_bits": len(layout.columns).bit_length(),
        "cap_shift": max(0, layout.total.bit_length() + 1 - CAP_BITS),
        **{name: getattr(layout, name) for name in ["lanes", "whole", "yes_no", "noiseless", "overlapping"]},
        **{name: getattr(layout, name) for name in ["columns", "marks", "answers", "accept", "chances"]},
        "row_count": rows,
        "classes": classes,
        "words": words,
        "key_words": key_words,
        "lane_words": -(-layout.lanes // 64),
        "tests": len(layout.tests),
        "branch_count": len(layout.columns) + -len(layout.columns) % WIDTH,
        "arity": max((len(test.replies) for test in layout.tests), default=1),
        "repeat": layout.task.repeat,
        "noise_stride": rows if layout.noisy else 0,
        "table_size": min(table, _TABLE_BYTES // width) if paired else 0,
        "remembered": remembered,
        "starts": np.array(layout.starts),
        "branches": np.array([*layout.branches, 0]),
        "weights": weights,
        "amounts": amounts,
        "stakes": weights if layout.noisy else weights.copy(),
        "routines": np.zeros(ROUTINES, np.int64),
        "team": np.zeros(fields.TEAM, np.int64),
    }


def space_with(shared: dict[str, Any], layout: Layout, levels: int) -> Space:
    classes, lanes, lane = len(layout.responses), layout.lanes, _lane(layout)
    rows, tests = shared["row_count"], shared["tests"] + 1
    own = carved(
        np.int64,
        state=16,
        frames=levels * FRAME,
        keys=levels * shared["key_words"],
        orders=levels * tests,
        rows=rows + GATHER_SLACK,
        members=int(layout.accept.sum()) + 1,
        **dict.fromkeys(("ends", "run_classes", "slots", "live"), classes + 1),
        **dict.fromkeys(("items", "item_mask", "flips"), lanes),
        **dict.fromkeys(("held", "changed"), shared["words"]),
        item_ends=tests,
        gains=len(shared["branches"]),
    ) | carved(
        lane,
        caps=levels * shared["branch_count"],
        lane_stakes=levels * lanes,
        singles=classes * lanes,
        **dict.fromkeys(("mass", "inside", "held_sums"), lanes),
        **dict.fromkeys(("cells", "rest", "base"), classes * WIDTH),
        **dict.fromkeys(("node_table", "held_table"), shared["table_size"]),
        sides=2 * lanes,
    )
    own |= {"scores": np.empty(tests), "list_rows": np.empty(rows, np.int32), "chosen": np.empty(classes, np.int32)}
    if not layout.overlapping:
        own["members"] = own["rows"]
    own["keys"][: shared["words"]] = layout.everything
    return Space(lane, shared | own)


def _lane(layout: Layout) -> Any:
    return np.int16 if layout.exact and layout.total < 2**15 else np.int64
