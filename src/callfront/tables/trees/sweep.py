"""The value of calling a fixed set of tests, for many sets that differ in their last test."""

from typing import Any

import numpy as np

from callfront.jit.kernel import inner, kernel
from callfront.jit.vectors import at
from callfront.tables.trees.nodes import branch_values, descend, list_size, list_value, survey
from callfront.tables.trees.space import CHILD, FRAME, SCALE, STALLED, WORK


@inner
def _scaled(space: Any, level: int, value: int) -> int:
    return value >> min(63, space.keys[level * space.key_words + space.words + SCALE])


@inner
def _add_cell(space: Any, level: int, first: int, most_work: int) -> None:
    """Add to `gains` what each test from `first` on would cover in the cell at `level`."""
    size = list_size(space, level + 1)
    if first < space.noiseless and (size == 1 or not space.overlapping):
        survey(space, level)
        branch_values(space, size, space.caps)
        for place in range(space.starts[first], space.starts[space.noiseless]):
            space.gains[place] += _scaled(space, level, space.caps[space.branches[place]])
        first = space.noiseless
    for place in range(space.starts[first], space.starts[space.tests]):
        if space.state[WORK] < most_work and descend(space, level, space.branches[place]):
            survey(space, level + 1)
            space.gains[place] += _scaled(space, level + 1, list_value(space, level + 1))


@kernel
def sweep(space: Any, prefixes: Any, later: bool, values: Any, most_work: int) -> int:
    """Set `values[i, t]` to the value of calling the tests `prefixes[i]` and t; with `later`, only for t
    from the prefix's last on. Returns how many prefixes were finished within `most_work`."""
    state, depth = space.state, prefixes.shape[1]
    state[WORK] = state[STALLED] = 0
    for index in range(len(prefixes)):
        first = prefixes[index, depth - 1] if later and depth else 0
        for place in range(space.starts[space.tests]):
            space.gains[place] = 0
        level = space.frames[CHILD] = np.int64(0)  # A literal 0 would compile every callee twice.
        while level >= 0:
            frame = at(space.frames, level * FRAME)
            if level == depth:
                _add_cell(space, level, first, most_work)
                level -= 1
            elif frame[CHILD] == space.starts[prefixes[index, level] + 1] - space.starts[prefixes[index, level]]:
                level -= 1
            else:
                branch = space.branches[space.starts[prefixes[index, level]] + frame[CHILD]]
                frame[CHILD] += 1
                state[WORK] += space.words + 4
                if descend(space, level, branch):
                    level += 1
                    frame[FRAME + CHILD] = 0
            if state[STALLED] or state[WORK] >= most_work:
                return index
        for test in range(first, space.tests):
            values[index, test] = 0
            for place in range(space.starts[test], space.starts[test + 1]):
                values[index, test] += space.gains[place]
    return len(prefixes)
