"""The search for the best lists among up to 64 responses, where those lists cover most of the weight.

Bounds prune little there, so a node must be cheap. A set of responses is one word, and their gains are one SIMD vector
of integer *units* of weight. Units only prune; a list that they let through is weighed again in floats. A node
branches on a world that every list above the floor must cover, if there is one, and otherwise on the largest gain.

A `table` is what `in_units` returns. Pools and floors are those of `search`.
"""

import math
from typing import Any

import numpy as np

from callfront.core.bitsets import bitsets
from callfront.jit.gain_vectors import LANES, gains_above, largest_gain, subtract_worlds
from callfront.jit.kernel import kernel, lean, lowest_bit, popcount
from callfront.tables.columns import Flags, Floats
from callfront.tables.coverage.search import keep

# The columns of `sets`, which has a row of sets of responses for each depth.
ALLOWED = 0  # Those that may still join the list.
BRANCH = 1  # Those of them that are being branched on.
LEADERS = 2  # Those with the largest gains, one for each free place in the list.
# The columns of `frames`, which has a row for each depth and a last row whose first entry is the current depth.
OPEN = 0  # The units of the uncovered worlds.
BOUND = 1  # The sum of the leaders' gains.
TAKEN = 2  # The response chosen at this depth.

_BY_GAIN = 3  # With so few places left, branching on gains prunes more than branching on a world.
_NONE, _ONE = np.uint64(0), np.uint64(1)


def in_units(accept: Flags, weights: Floats, floor: float) -> tuple[Any, ...]:
    """The table with its heaviest worlds first, in units such that `missed units <= scale * missed + slack`."""
    order = np.argsort(-weights, kind="stable")[: np.count_nonzero(weights)]
    accept, weights = accept[order], weights[order]
    total = float(weights.sum())
    # No list above the floor misses a world heavier than `total - floor`, so clipping there only tightens bounds.
    clipped = np.minimum(weights, total - floor)
    # A power of two keeps whole weights whole, so that lists which tie with the floor are pruned.
    most = float((clipped @ accept).max(initial=total - floor))
    scale = 2.0 ** min(1000, 30 - math.frexp(most)[1])
    units = np.ceil(scale * clipped)
    slack = int(np.count_nonzero(units != scale * clipped))
    return bitsets(accept.T), bitsets(accept).ravel(), weights, units.astype(np.int32), total, scale, slack


def root(table: tuple[Any, ...], size: int) -> tuple[Any, ...]:
    """The state of a search that has not begun."""
    _, accepted, _, units, *_ = table
    uncovered = bitsets(np.ones((size, len(units)), dtype=bool))
    gains = np.zeros((size, LANES), dtype=np.int32)
    gains[0] = units @ members(accepted)
    sets, frames = np.zeros((size, 3), dtype=np.uint64), np.zeros((size + 1, 3), dtype=np.int64)
    sets[0, ALLOWED], frames[0, OPEN] = np.bitwise_or.reduce(accepted), units.sum()
    return uncovered, gains, sets, frames


def members(sets: Any) -> Any:
    """Each set of responses as a row of zeros and ones."""
    return np.unpackbits(sets[..., None].view(np.uint8), axis=-1, bitorder="little")


@lean
def _branch(accepted: Any, weights: Any, uncovered: Any, allowed: Any, essential: float) -> Any:
    """The responses to try: the fewest that accept an uncovered world of weight `essential` or more, or else all."""
    branch = allowed
    for word in range(len(uncovered)):
        bits = uncovered[word]
        while bits:
            world = np.uint64(64 * word + lowest_bit(bits))
            bits &= bits - _ONE
            if weights[world] < essential:
                return branch
            own = accepted[world] & allowed
            branch = own if popcount(own) < popcount(branch) else branch
    return branch


@lean
def _missed(columns: Any, weights: Any, everyone: Any, chosen: Any) -> float:
    """The weight of the worlds that the list `chosen` does not cover."""
    missed = 0.0
    for word in range(len(everyone)):
        bits = everyone[word]
        for response in chosen:
            bits &= ~columns[response, word]
        while bits:
            missed += weights[64 * word + lowest_bit(bits)]
            bits &= bits - _ONE
    return missed


@kernel
def advance_dense(table: Any, state: Any, pool: Any, work: int, overlap: float) -> int:
    """As `search.advance_search`, if `overlap` is 0.

    Otherwise it guesses that each response but the last two wastes that share of the gains. It then ends far sooner,
    and finds most of the heavy lists, but proves nothing.
    """
    columns, accepted, weights, units, total, scale, slack = table
    uncovered, gains, sets, frames = state
    size, words = uncovered.shape
    chosen, fresh = np.empty(size, np.int32), np.empty(64 * words + 8, np.int32)
    depth, floor = frames[size, 0], pool[0][0]
    spare = math.ceil(scale * (total - floor)) + slack  # A list over the floor loses fewer units.
    while depth >= 0 and work > 0:
        allowed, leaders, left = sets[depth, ALLOWED], sets[depth, LEADERS], size - depth
        short, bound, last = frames[depth, OPEN] - spare, frames[depth, BOUND], 0
        needed = short + int(overlap * max(0, left - 2) * max(0, short))
        for _ in range(min(left, popcount(allowed)) - popcount(leaders)):
            leader = largest_gain(gains, depth, allowed ^ leaders)
            last = gains[depth, leader]
            leaders, bound = leaders | _ONE << leader, bound + last
        branch = _NONE
        if bound > needed and floor < total:
            # Keep a response only if, together with the best of the others, it could exceed the floor.
            allowed &= leaders | gains_above(gains, depth, max(0, needed - bound + last))
            branch = sets[depth, BRANCH] & allowed
            if not branch:
                essential = total - floor if left > _BY_GAIN else np.inf
                branch = _branch(accepted, weights, uncovered[depth], allowed, essential)
        if not branch:
            depth -= 1
            continue
        taken = largest_gain(gains, depth, branch)
        gain, own = gains[depth, taken], _ONE << taken
        allowed ^= own
        sets[depth, ALLOWED], sets[depth, BRANCH], sets[depth, LEADERS] = allowed, branch, leaders & allowed
        frames[depth, BOUND], frames[depth, TAKEN] = bound - (gain if leaders & own else 0), taken
        if left > 1:
            count = _NONE
            for word in range(np.uint64(words)):
                bits = uncovered[depth, word] & columns[taken, word]
                uncovered[depth + 1, word] = uncovered[depth, word] ^ bits
                place, count = count, count + np.uint64(popcount(bits))
                while bits:  # Eight at a time, even past the last, which avoids mispredicted branches.
                    for _ in range(8):
                        fresh[place] = 64 * word + lowest_bit(bits)
                        bits, place = bits & bits - _ONE, place + _ONE
            subtract_worlds(gains, depth, accepted, units, fresh, count)
            work -= np.int64(count) + words + LANES
            if allowed & gains_above(gains, depth + 1, max(0, short - gain) // (left - 1)):
                depth += 1
                sets[depth, ALLOWED] = allowed & gains_above(gains, depth, 0)
                sets[depth, BRANCH], sets[depth, LEADERS] = _NONE, _NONE
                frames[depth, OPEN], frames[depth, BOUND] = frames[depth - 1, OPEN] - gain, 0
                continue
        if gain > short:
            for slot in range(size):
                chosen[slot] = frames[min(slot, depth), TAKEN]
            value = total - _missed(columns, weights, uncovered[0], chosen)
            work -= 64 * words
            if value > floor:
                floor = keep(pool, chosen, value)
                spare = math.ceil(scale * (total - floor)) + slack
    frames[size, 0] = depth
    return work
