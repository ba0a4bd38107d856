"""Kernels on one node of a tree: its rows, its best list, and what one more call would give."""

import math
from typing import Any

import numba
import numpy as np

from callfront.jit.function_pointers import call
from callfront.jit.kernel import inner, kernel, lowest_bit, popcount
from callfront.jit.vectors import WIDTH, at, larger, load, masked, smaller, splat, store
from callfront.tables.coverage.kernels import advance_search, start_search
from callfront.tables.trees.space import (
    FRAME_SIZE,
    HISTORY,
    LIST_CAP,
    LIST_PENDING,
    LISTS,
    NEXT_RUN,
    ROW_COUNT,
    RUN_COUNT,
    SCALE,
    SHIFT,
    TOTAL_CAP,
    WORK,
)

NOISY_BITS = 60  # Under noise each node's weights are scaled to a total of about this many bits.
GATHER_SLACK = 8  # `gather` may write this many entries past the last row.
_LIST_WORK = 2**20  # Rows read. A longer search for one list is left to Python, which watches the clock.
_LIST_WIDTH = 64  # With more responses than this a row takes longer to read, and that limit shrinks to match.


@inner
def list_size(space: Any, level: int) -> int:
    """The longest list that the caps allow after `level` calls."""
    return min(space.state[LIST_CAP], space.state[TOTAL_CAP] - level + 1)


@inner
def gather(space: Any, bits: Any) -> int:
    """Put the members of a set into `space.rows`, and count them."""
    count = 0
    for word in range(space.words):
        left = bits[word]
        rows = at(space.rows, count)
        count += popcount(left)
        while left:  # Writing a few rows too many costs less than a branch that is hard to predict.
            for place in range(GATHER_SLACK):
                rows[place] = 64 * word + lowest_bit(left)
                left &= left - 1
            rows = at(rows, GATHER_SLACK)
    space.state[WORK] += count + space.words
    return count


@inner
def group_by_response(space: Any, count: int) -> int:
    """Arrange `space.rows` into `members`, with a run of rows for each response that some accept. Counts the runs."""
    runs = 0
    if space.overlapping:
        end = 0
        for response in range(space.response_count):
            for place in range(count):
                space.members[end] = space.rows[place]
                end += space.accept[space.rows[place] * space.response_count + response]
            space.run_responses[runs], space.ends[runs + 1] = response, end
            runs += end > space.ends[runs]
        space.state[WORK] += count * space.response_count
        return runs
    last = -1
    for place in range(count):  # Here `members` is `rows`, which are sorted by their answer.
        answer = space.answers[space.rows[place]]
        if answer != last:
            space.run_responses[runs], space.ends[runs] = answer, place
            runs += 1
            last = answer
    space.ends[runs] = count
    return runs


@inner
def sum_weights(space: Any, rows: Any, count: int, weights: Any, out: Any) -> None:
    """Set `out` to the weight of `rows` in each lane."""
    for lane in range(0, space.lanes, WIDTH):
        row_bits, shift = at(space.row_bits, lane >> 6), lane & 63
        total = splat(out, 0)
        for place in range(count):
            row = rows[place]
            total = total + masked(splat(out, weights[row]), row_bits[row * space.lane_words] >> shift)
        store(out, lane, total)
    space.state[WORK] += (count + 4) * space.lanes // WIDTH


@inner
def sum_largest(cells: Any, count: int, size: int) -> Any:
    """In each lane, the sum of the `size` largest of `count` vectors. It overwrites `cells`."""
    total = zero = splat(cells, 0)
    if size == 1:
        for cell in range(count):
            total = larger(total, load(cells, cell * WIDTH))
    elif size >= count:
        for cell in range(count):
            total = total + load(cells, cell * WIDTH)
    else:
        while size > 0:  # Each pass takes out the largest three.
            first = second = third = zero
            for cell in range(count):
                value = load(cells, cell * WIDTH)
                first, value = larger(first, value), smaller(first, value)
                second, value = larger(second, value), smaller(second, value)
                third, value = larger(third, value), smaller(third, value)
                store(cells, cell * WIDTH, value)
            total = total + first + (second if size > 1 else zero) + (third if size > 2 else zero)
            size -= 3
    return total


@inner
def scan_node(space: Any, level: int, all_lanes: bool, work_limit: int) -> bool:
    """List a node's rows and responses, and set `run_mass` to each response's weight in each lane.

    A leaf needs only the lane `whole`, and not `all_lanes`. Returns False if WORK passed `work_limit` first;
    the next call then goes on from NEXT_RUN.
    """
    state, first = space.state, space.state[NEXT_RUN]
    if not first:
        state[ROW_COUNT] = gather(space, at(space.keys, level * space.key_words))
        state[RUN_COUNT] = group_by_response(space, state[ROW_COUNT])
    weights = at(space.weights, level * space.noise_stride)
    for run in range(first, state[RUN_COUNT]):
        if all_lanes and run > first and state[WORK] > work_limit:
            state[NEXT_RUN] = run
            return False
        space.slots[space.run_responses[run]] = run
        members, count = at(space.members, space.ends[run]), space.ends[run + 1] - space.ends[run]
        if all_lanes:
            sum_weights(space, members, count, weights, at(space.run_mass, run * space.lanes))
        else:
            mass = 0
            for place in range(count):
                mass += weights[members[place]]
            space.run_mass[run * space.lanes + space.whole] = mass
            state[WORK] += count + 4
    state[NEXT_RUN] = 0
    return True


@inner
def heaviest_sum(space: Any, size: int) -> Any:
    """The weight of the scanned node's `size` heaviest responses. Answers must be unique, or `size` 1."""
    for run in range(space.state[RUN_COUNT]):
        store(space.cells, run * WIDTH, splat(space.cells, space.run_mass[run * space.lanes + space.whole]))
    store(space.cells, 0, sum_largest(space.cells, space.state[RUN_COUNT], size))
    return np.int64(space.cells[0])


@inner
def branch_values(space: Any, size: int, values: Any) -> None:
    """`heaviest_sum` for every noiseless branch of the scanned node."""
    runs = space.state[RUN_COUNT]
    for side in range(2):
        for lane in range(0, space.yes_no if side else space.lanes, WIDTH):
            for run in range(runs):
                sums = at(space.run_mass, run * space.lanes)
                value = load(sums, lane)
                store(space.cells, run * WIDTH, splat(sums, sums[space.whole]) - value if side else value)
            store(values, side * space.lanes + lane, sum_largest(space.cells, runs, size))
            space.state[WORK] += runs * min(size, runs)


@inner
def list_value(space: Any, level: int) -> Any:
    """The weight that the scanned node's best list covers. If that is slow to prove, it sets LIST_PENDING."""
    size = list_size(space, level)
    if size == 1 or not space.overlapping:
        return heaviest_sum(space, size)
    return call(space.routines[LISTS], space, level)


@kernel
def overlapping_value(space: Any, level: int) -> Any:
    """`list_value` where answers overlap."""
    size, count = list_size(space, level), space.state[ROW_COUNT]
    for place in range(count):
        space.list_rows[place] = space.rows[place]
    accept = numba.carray(space.accept, (space.row_count, space.response_count))
    float_weights = numba.carray(at(space.float_weights, level * space.noise_stride), space.row_count)
    search = start_search(accept, float_weights, numba.carray(space.list_rows, count), size)
    work_limit = _LIST_WORK * _LIST_WIDTH // max(_LIST_WIDTH, space.response_count)
    found, ended = advance_search(accept, float_weights, search, 0.0, work_limit, numba.carray(space.chosen, size))
    space.state[LIST_PENDING] |= not ended
    space.state[WORK] += min(_LIST_WORK, count * space.response_count * size**2) if ended else 8 * _LIST_WORK
    return np.int64(found)


@kernel
def descend(space: Any, level: int, branch: int) -> int:
    """Make the next level the node that `branch` leads to. Returns 0 if no row can take that branch."""
    key = at(space.keys, level * space.key_words)
    child, column = at(key, space.key_words), at(space.columns, branch * space.words)
    occupied = 0
    for word in range(space.words):
        child[word] = key[word] & column[word]
        occupied |= child[word]
    if not space.noise_stride:
        return occupied
    # The order of noisy replies does not matter, so the key holds them sorted and all orders share a memo entry.
    noisy = branch >= 2 * space.lanes
    waiting = branch if noisy else 0
    for word in range(space.words + HISTORY, space.key_words):
        child[word], waiting = max(key[word], waiting), min(key[word], waiting)
    before = at(space.float_weights, level * space.row_count)
    after = at(space.float_weights, (level + 1) * space.row_count)
    count, mass = gather(space, child), 0.0
    for place in range(count):
        row = space.rows[place]
        chance = space.chances[(branch - 2 * space.lanes) * space.row_count + row] if noisy else 1.0
        after[row] = before[row] * chance
        mass += after[row]
    # Weights shrink with every noisy reply, so they are scaled up again before they are rounded to integers.
    shift = max(0, NOISY_BITS - math.frexp(mass)[1]) if noisy else 0
    for place in range(count):
        row = space.rows[place]
        after[row] = math.ldexp(after[row], shift)
        space.weights[(level + 1) * space.row_count + row] = np.int64(after[row])
    space.frames[(level + 1) * FRAME_SIZE + SHIFT] = min(shift, 63)
    child[space.words + SCALE] = key[space.words + SCALE] + shift
    return occupied
