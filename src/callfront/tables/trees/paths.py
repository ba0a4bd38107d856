"""Upper bounds shared between nodes: calling a, b, c leads to the same rows as calling a, c, b.

A *path* is the set of branches that lead to a node, sorted and packed into PATH_BITS. One word of the table
`path_bounds` holds a whole path and an upper bound rounded up to BOUND_BITS. So threads need no lock, and a lookup
costs far less than one in the memo, whose keys are sets of rows.
"""

from typing import Any

from callfront.jit.kernel import inner
from callfront.jit.vectors import at
from callfront.tables.trees.space import FRAME_SIZE, PATH, PATH_SLOTS, TEST_COUNT

PATH_BITS, BOUND_BITS = 47, 16
MIXER = 0x2545F4914F6CDD1D  # The odd multiplier of the hash functions.


@inner
def extended(space: Any, path: int, branch: int) -> int:
    """`path` with one more branch, or -1 if that does not fit. The lowest field holds the largest branch."""
    width = space.branch_bits
    if path < 0 or path >> (PATH_BITS - width):
        return -1
    shift = 0
    while (path >> shift) & ((1 << width) - 1) > branch:
        shift += width
    return (((path >> shift) << width | (branch + 1)) << shift) | (path & ((1 << shift) - 1))


@inner
def share_bounds(space: Any, level: int, publish: bool) -> None:
    """Tighten a frame's bounds from the table, or `publish` them there."""
    frame, bounds = at(space.frames, level * FRAME_SIZE), at(space.bounds, level * space.branch_count)
    if frame[PATH] <= 0 or frame[PATH] >> (PATH_BITS - space.branch_bits):
        return
    mask, rounding = space.state[PATH_SLOTS] - 1, (1 << space.bound_shift) - 1
    for rank in range(frame[TEST_COUNT]):
        test = space.orders[level * (space.tests + 1) + rank]
        for place in range(space.starts[test], space.starts[test + 1]):
            branch = space.branches[place]
            path = extended(space, frame[PATH], branch)
            slot = (path * MIXER >> 32) & mask
            if publish:
                space.path_bounds[slot] = path << BOUND_BITS | (bounds[branch] + rounding) >> space.bound_shift
            else:
                word = space.path_bounds[slot]
                upper_bound = min(bounds[branch], (word & (2**BOUND_BITS - 1)) << space.bound_shift)
                bounds[branch] = upper_bound if word >> BOUND_BITS == path else bounds[branch]
