"""Kernels that find the heaviest lists of a fixed table, under weights that change from call to call.

A list's weight is that of the worlds it covers, and a response's *gain* is what it would add. The *floor* is the
weight that a list must exceed to be kept. A list that needs fewer responses repeats one.

A `table` is `(columns, starts, members)`: each response's worlds as a bitset, and each world's responses as a sparse
row. A `pool` is `(values, lists)`, a min-heap of the heaviest lists so far, whose values all start at the floor.

A `state` holds these arrays, each with a row for each depth:

- `uncovered`: the bitset of the worlds that the list so far leaves uncovered.
- `ranked` and `gains`: the responses that may still join it, and their gains, largest first.
- `pairs`: the uncovered weight that each two of those share. It is empty where it would be too large.
- `covered`: the weight of the list so far.
- `frames`: the counters below.
"""

from typing import Any

import numpy as np

from callfront.jit.kernel import inner, kernel, lean, lowest_bit

# The columns of `frames`, which has a last row whose first entry is the current depth.
CANDIDATES = 0  # How many responses are in `ranked`.
NEXT = 1  # The place there of the next one to try.
END = 2  # The place at which to stop. Later ones were handed to another slice.
_ONE = np.uint64(1)


@inner
def keep(pool: Any, chosen: Any, value: float) -> float:
    """Put a list in place of the pool's lightest, and return the new floor."""
    values, lists = pool
    place = 0
    while 2 * place + 1 < len(values):
        left = 2 * place + 1
        child = left + 1 if left + 1 < len(values) and values[left + 1] < values[left] else left
        if values[child] >= value:
            break
        values[place] = values[child]
        for slot in range(len(chosen)):
            lists[place, slot] = lists[child, slot]
        place = child
    values[place] = value
    for slot in range(len(chosen)):
        lists[place, slot] = chosen[slot]
    return values[0]


@inner
def _add_pairs(table: Any, weights: Any, rows: Any, sign: float, places: Any, pairs: Any, held: Any) -> None:
    """Add each of the `rows` to the overlap of every two responses that it accepts and `places` ranks."""
    _, starts, members = table
    for word in range(len(rows)):
        bits = rows[word]
        while bits:
            row = 64 * word + lowest_bit(bits)
            bits &= bits - _ONE
            count = 0
            for entry in range(starts[row], starts[row + 1]):
                place = places[members[entry]]
                held[count] = place
                count += place >= 0
            weight = sign * weights[row]
            for first in range(1, count):
                one = held[first]
                for second in range(first):
                    other = held[second]
                    pairs[np.uint32(min(one, other)), np.uint32(max(one, other))] += weight


@lean
def add_row(table: Any, row: int, weight: float, gains: Any) -> None:
    _, starts, members = table
    for entry in range(starts[row], starts[row + 1]):
        gains[members[entry]] += weight


@lean
def _add_rows(table: Any, weights: Any, word: int, bits: Any, gains: Any) -> None:
    while bits:
        row = 64 * word + lowest_bit(bits)
        bits &= bits - _ONE
        add_row(table, row, weights[row], gains)


@inner
def _rank(gains: Any, start: int, end: int, least: float, most: int, order: Any) -> int:
    """Put the places of the `most` largest of `gains[start:end]` above `least` in `order`, best first."""
    count = 0
    for place in range(start, end):
        gain = gains[place]
        if gain > least:
            slot = min(count, most - 1)
            count = slot + 1
            while slot and gains[order[slot - 1]] < gain:
                order[slot] = order[slot - 1]
                slot -= 1
            order[slot] = place
            if count == most:
                least = gains[order[most - 1]]
    return count


@kernel
def add_root_pairs(table: Any, weights: Any, rows: Any, state: Any) -> None:
    """Add the bitset `rows` to the overlaps at the root of `state`, whose responses are already ranked."""
    _, ranked, _, pairs, _, _ = state
    places = np.empty(ranked.shape[1], np.int32)
    for place in range(len(places)):
        places[ranked[0, place]] = place
    _add_pairs(table, weights, rows, 1.0, places, pairs[0], np.empty(len(places) + 1, np.int32))


@kernel
def response_weights(table: Any, weights: Any, rows: Any, gains: Any) -> None:
    """Add to each response's entry of `gains` the weight that it covers in the bitset `rows`."""
    for word in range(len(rows)):
        _add_rows(table, weights, word, rows[word], gains)


@kernel
def advance_search(table: Any, weights: Any, state: Any, pool: Any, work: int) -> int:
    """Gather the heaviest lists in `pool`, for about `work` steps. Returns how many it has left.

    The search has ended when its depth is -1.

    A branch is pruned when its weight plus its largest gains does not exceed the floor, which is sound
    because coverage is submodular. With the overlaps of all pairs at hand, most are pruned without reading a row.
    """
    columns, starts, _ = table
    uncovered, ranked, gains, pairs, covered, frames = state
    size, width = ranked.shape
    paired = len(pairs) > 0
    after, overlap = np.empty(width), np.empty(width)
    order, places, held = np.empty(width, np.int32), np.empty(width, np.int32), np.empty(width + 1, np.int32)
    chosen, fresh = np.empty(size, np.int32), np.empty(columns.shape[1], np.uint64)
    entries = np.int64(starts[-1])
    per_node = entries // width * (1 + entries // len(starts)) + len(fresh)
    depth, floor = frames[size, 0], pool[0][0]
    while depth >= 0 and work > 0:
        place, count, left = frames[depth, NEXT], frames[depth, CANDIDATES], size - depth - 1
        bound = covered[depth]
        for ahead in range(place, min(count, place + left + 1)):
            bound += gains[depth, ahead]
        if place >= frames[depth, END] or bound <= floor:
            depth -= 1
            continue
        frames[depth, NEXT] += 1
        response, reached = ranked[depth, place], covered[depth] + gains[depth, place]
        work -= count
        found = 0
        if left:
            if paired:
                for other in range(np.uint64(place + 1), np.uint64(count)):
                    after[other] = gains[depth, other] - pairs[depth, place, other]
            else:
                work -= per_node
                for other in range(width):
                    overlap[other] = 0.0
                for word in range(len(fresh)):
                    _add_rows(table, weights, word, uncovered[depth, word] & columns[response, word], overlap)
                for other in range(place + 1, count):
                    after[other] = gains[depth, other] - overlap[ranked[depth, other]]
            least = max(0.0, floor - reached) if left == 1 else 0.0
            found = _rank(after, place + 1, count, least, left, order)
        bound = reached
        for slot in range(found):
            bound += after[order[slot]]
        if bound <= floor:
            continue
        if left <= 1 or not found:
            for slot in range(size):
                chosen[slot] = ranked[slot, frames[slot, NEXT] - 1] if slot < depth else response
            if not found:
                floor = keep(pool, chosen, reached)
            if found:
                for other in range(place + 1, count):
                    if after[other] > 0 and reached + after[other] > floor:
                        chosen[size - 1] = ranked[depth, other]
                        floor = keep(pool, chosen, reached + after[other])
            continue
        # Keep a response only if, together with the best of the others, it could exceed the floor.
        last = after[order[found - 1]]
        least = max(0.0, min(floor - bound + last, last * (1 - 1e-15))) if found == left else 0.0
        found = _rank(after, place + 1, count, least, width, order)
        for word in range(len(fresh)):
            fresh[word] = uncovered[depth, word] & columns[response, word]
            uncovered[depth + 1, word] = uncovered[depth, word] ^ fresh[word]
        for other in range(width):
            places[other] = -1
        for slot in range(found):
            ranked[depth + 1, slot], gains[depth + 1, slot] = ranked[depth, order[slot]], after[order[slot]]
            places[ranked[depth + 1, slot]] = slot
        if paired:
            work -= per_node + found * found
            for slot in range(found):
                one = order[slot]
                for later in range(np.uint64(slot + 1), np.uint64(found)):
                    low, high = np.uint32(min(one, order[later])), np.uint32(max(one, order[later]))
                    pairs[depth + 1, slot, later] = pairs[depth, low, high]
            _add_pairs(table, weights, fresh, -1.0, places, pairs[depth + 1], held)
        depth += 1
        covered[depth] = reached
        frames[depth, CANDIDATES], frames[depth, NEXT], frames[depth, END] = found, 0, found
    frames[size, 0] = depth
    return work


@kernel
def swap_walks(table: Any, weights: Any, seeds: Any, steps: int, pool: Any) -> None:
    """Tabu search: from each seed, make the best swap of one response `steps` times. Heavy lists go to `pool`."""
    columns = table[0]
    width, words = columns.shape
    size = seeds.shape[1]
    chosen, barred = np.empty(size, np.int32), np.empty(width, np.int64)
    gains, own = np.empty((size + 1, width)), np.empty(words, np.uint64)
    worlds = table[1].shape[0] - 1
    for word in range(words):
        own[word] = ~np.uint64(0) >> np.uint64(max(0, 64 * word + 64 - worlds))
    # Where a list covers little, it is quicker to start from all worlds and take away those that it covers.
    sparse, whole = 2 * size * len(table[2]) < width * worlds, np.zeros(width)
    if sparse:
        for word in range(words):
            _add_rows(table, weights, word, own[word], whole)
    for seed in range(len(seeds)):
        for response in range(width):
            barred[response] = 0
        for slot in range(size):
            chosen[slot] = seeds[seed, slot]
            barred[chosen[slot]] = steps
        value, newest = 0.0, -1
        for step in range(steps):
            # Row `slot` counts the worlds that only that member covers, and the last row those of none.
            for slot in range(size + 1):
                for response in range(width):
                    gains[slot, response] = 0.0
            for word in range(words):
                once, twice = np.uint64(0), np.uint64(0)
                for slot in range(size):
                    twice |= once & columns[chosen[slot], word]
                    once |= columns[chosen[slot], word]
                _add_rows(table, weights, word, once if sparse else own[word] & ~once, gains[size])
                for slot in range(size):
                    _add_rows(table, weights, word, columns[chosen[slot], word] & ~twice, gains[slot])
                while once and not step:
                    value += weights[64 * word + lowest_bit(once)]
                    once &= once - _ONE
            if sparse:
                for response in range(width):
                    gains[size, response] = whole[response] - gains[size, response]
            best, leaving, entering = -np.inf, -1, -1
            for slot in range(size):
                if slot != newest:
                    for response in range(width):
                        change = gains[size, response] + gains[slot, response] - gains[slot, chosen[slot]]
                        if change > best and barred[response] <= step:
                            best, leaving, entering = change, slot, response
            if leaving < 0:
                break
            # The response that leaves is barred for a varying number of steps, so that the walk does not cycle.
            barred[chosen[leaving]], barred[entering] = step + 4 + step * step // 64 % 13, steps
            chosen[leaving], newest = entering, leaving
            value += best
            if value > pool[0][0]:
                keep(pool, chosen, value)
