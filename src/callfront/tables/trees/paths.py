"""Caps that nodes hand to their cousins: calling a, b, c leads to the same rows as calling a, c, b.

A word of the shared table holds a whole path (its branches, sorted and packed) and a cap rounded up to
16 bits. So threads need no lock, and a lookup costs far less than one in the memo, whose keys are sets.
"""

from typing import Any

from callfront.jit.kernel import inner
from callfront.jit.vectors import at
from callfront.tables.trees.space import COUNT, FRAME, PATH, PATH_SLOTS

PATH_BITS, CAP_BITS = 47, 16
MIXER = 0x2545F4914F6CDD1D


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
def share_caps(space: Any, level: int, publish: bool) -> None:
    """Tighten a frame's caps from the table, or `publish` them there."""
    frame, caps = at(space.frames, level * FRAME), at(space.caps, level * space.branch_count)
    if frame[PATH] <= 0 or frame[PATH] >> (PATH_BITS - space.branch_bits):
        return
    mask, rounding = space.state[PATH_SLOTS] - 1, (1 << space.cap_shift) - 1
    for rank in range(frame[COUNT]):
        test = space.orders[level * (space.tests + 1) + rank]
        for place in range(space.starts[test], space.starts[test + 1]):
            branch = space.branches[place]
            path = extended(space, frame[PATH], branch)
            slot = (path * MIXER >> 32) & mask
            if publish:
                space.path_caps[slot] = path << CAP_BITS | (caps[branch] + rounding) >> space.cap_shift
            else:
                word = space.path_caps[slot]
                cap = min(caps[branch], (word & (2**CAP_BITS - 1)) << space.cap_shift)
                caps[branch] = cap if word >> CAP_BITS == path else caps[branch]
