"""The value of calling a fixed set of tests whatever they reply, for many sets that differ in their last test."""

from typing import Any

import numpy as np

from callfront.jit.kernel import inner, kernel
from callfront.jit.vectors import at
from callfront.tables.trees.nodes import branch_values, descend, list_size, list_value, scan_node
from callfront.tables.trees.space import CHILD, FRAME_SIZE, LIST_PENDING, NEXT_RUN, SCALE, WORK


@inner
def _scaled(space: Any, level: int, value: int) -> int:
    """`value`, which is in the scale of the node at `level`, in the root's scale."""
    return value >> min(63, space.keys[level * space.key_words + space.words + SCALE])


@inner
def _add_cell(space: Any, level: int, first: int, work_limit: int) -> None:
    """Add to `gains` what each test from `first` on would cover in the node at `level`, a cell of the prefix."""
    size = list_size(space, level + 1)
    if first < space.noiseless and (size == 1 or not space.overlapping):
        if not scan_node(space, level, np.bool_(True), work_limit):
            return
        branch_values(space, size, space.bounds)
        for place in range(space.starts[first], space.starts[space.noiseless]):
            space.gains[place] += _scaled(space, level, space.bounds[space.branches[place]])
        first = space.noiseless
    for place in range(space.starts[first], space.starts[space.tests]):
        if space.state[WORK] < work_limit and descend(space, level, space.branches[place]):
            scan_node(space, level + 1, np.bool_(False), work_limit)
            space.gains[place] += _scaled(space, level + 1, list_value(space, level + 1))


@kernel
def sweep(space: Any, prefixes: Any, later: bool, values: Any, work_limit: int) -> int:
    """Set `values[i, t]` to the value of calling the tests `prefixes[i]` and t; with `later`, only for t
    from the prefix's last on. Returns how many prefixes were finished within `work_limit`."""
    state, depth = space.state, prefixes.shape[1]
    state[WORK] = state[LIST_PENDING] = state[NEXT_RUN] = 0
    for index in range(len(prefixes)):
        first = prefixes[index, depth - 1] if later and depth else 0
        for place in range(space.starts[space.tests]):
            space.gains[place] = 0
        level = space.frames[CHILD] = np.int64(0)  # A literal 0 would compile every callee twice.
        while level >= 0:
            frame = at(space.frames, level * FRAME_SIZE)
            if level == depth:
                _add_cell(space, level, first, work_limit)
                level -= 1
            elif frame[CHILD] == space.starts[prefixes[index, level] + 1] - space.starts[prefixes[index, level]]:
                level -= 1
            else:
                branch = space.branches[space.starts[prefixes[index, level]] + frame[CHILD]]
                frame[CHILD] += 1
                state[WORK] += space.words + 4
                if descend(space, level, branch):
                    level += 1
                    frame[FRAME_SIZE + CHILD] = 0
            if state[LIST_PENDING] or state[WORK] >= work_limit:
                return index
        for test in range(first, space.tests):
            values[index, test] = 0
            for place in range(space.starts[test], space.starts[test + 1]):
                values[index, test] += space.gains[place]
    return len(prefixes)
