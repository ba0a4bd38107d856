"""Good witnesses from random information sets. They give upper bounds only, but save the exact methods much work.

A witness is an order of sources, whose prefixes resolve more and more. In the coordinates of a basis of sources, a
source's syndrome shows which basis sources it *needs* before it resolves anything. Each round swaps a few sources
into the basis and then builds two orders greedily. The upward one always takes the source with the fewest new needs.
The downward one is built from its end, by dropping the basis source that the fewest others need. A long slice tries
many bases before each drop, which is information-set decoding for the lightest word of the syndromes' code.
"""

import numpy as np

from callfront.core.fields import Array
from callfront.jit.kernel import kernel, lean
from callfront.linear.vectors import (
    Tables,
    U,
    add_multiples,
    clear_with,
    copy,
    entry,
    first_bit,
    gather,
    inverse,
    negative,
    per_limb,
    plus,
    support,
    times,
    weight,
)

_MOST_ORDERS = 8  # That one call returns.
_SHORT_SLICE = 2_000_000  # Cycles. Up to so many, many quick rounds find more than one thorough round.
_TAKEN = 1 << 30  # Added to the needs of a source that is already in the order, so that it is never chosen.
_PASSES_PER_TRY = 8  # For each coordinate, the passes over the syndromes that one more basis at every drop takes.
_LONGEST_STEP = 3e8  # Cycles of one part of a round, which cannot be interrupted.


@kernel
def random_orders(
    F: Tables,
    sources: Array,
    syndrome_limbs: int,
    h: int,
    all_words_count: bool,
    to_beat: Array,
    seed: int,
    work_limit: int,
) -> tuple[Array, int]:
    """Return orders of sources that beat the costs `to_beat`, padded with -1, and the work done.

    `h` is the rank of the syndromes. The t-th cost is the nuisance that an order spans before its t-th gain.
    There is at least one round.
    """
    limbs, n = sources.shape
    zero, state = np.int64(0), U(seed)
    block, scratch = np.empty((limbs, n), sources.dtype), np.empty((limbs, n), sources.dtype)
    copy(sources, zero, n, block)
    basis, order, counters = np.empty(h, np.int64), np.empty(n, np.int64), np.empty((3, n), np.int64)
    costs, vector, spanned = np.empty(len(to_beat), np.int64), np.empty(limbs, np.uint64), np.empty(limbs, np.uint64)
    orders, found, work = np.empty((_MOST_ORDERS, h + len(to_beat)), np.int64), 0, 0
    pass_work = 30 + n * limbs // 2 if F is None else 5 * n * limbs
    syndromes, best = scratch[:syndrome_limbs], np.empty((syndrome_limbs, n), sources.dtype)
    swaps, try_work = h, _PASSES_PER_TRY * h * pass_work * syndrome_limbs // limbs + 1
    tries = work_limit // (2 * try_work) if work_limit > _SHORT_SLICE else 0
    if h * pass_work > _LONGEST_STEP:  # A wholly new basis would take too long, so change that of the echelon form.
        _echelon_basis(F, block, syndrome_limbs, basis, vector)
        swaps = int(_LONGEST_STEP / pass_work)
    while True:
        for swap in range(swaps):
            state = _next_random(state)
            coordinate = swap if swaps == h else np.int64((state >> U(16)) % U(h))
            basis[coordinate] = _swap_in(F, block, n, coordinate, np.int64(state >> U(40)) % n, vector)
        work += swaps * pass_work
        swaps = min(h, 3)
        both_ways = len(to_beat) > 1 and h * h * h < _LONGEST_STEP
        for downward in range(2 if both_ways else 1):
            if downward:
                copy(block, zero, n, syndromes)
                count = _order_downward(F, syndromes, h, tries, state, order, counters, best, vector)
                work += 4 * h * n + tries * try_work
            else:
                count = _order_upward(
                    F, block, syndrome_limbs, all_words_count, basis, to_beat, order, scratch, counters, spanned, vector
                )
                work += 3 * len(to_beat) * pass_work
            gather(sources, order, count, scratch)
            gained = _costs_along(F, scratch, syndrome_limbs, all_words_count, order, count, costs, vector)
            work += min(count, h + gained) * pass_work * count // (2 * n)
            better = False
            for t in range(gained):
                better |= costs[t] < to_beat[t]
                to_beat[t] = min(to_beat[t], costs[t])
            if better:
                for i in range(orders.shape[1]):
                    orders[found, i] = order[i] if i < gained + costs[gained - 1] else -1
                found += 1
        if work >= work_limit or found + 2 > _MOST_ORDERS:
            return orders[:found], work


@lean
def _echelon_basis(F: Tables, block: Array, syndrome_limbs: int, basis: Array, vector: Array) -> None:
    """Find a basis, by preference among the unit syndromes: swapping in one of those changes next to nothing."""
    for coordinate in range(len(basis)):
        basis[coordinate] = 0
    for j in range(block.shape[1]):
        size = limb = last = 0
        while limb < syndrome_limbs and size < 2:
            if block[limb, j]:
                size, last = size + weight(F, U(block[limb, j])), limb
            limb += 1
        if size == 1:
            basis[last * per_limb(F) + first_bit(F, U(block[last, j]))] = j
    for coordinate in range(len(basis)):
        basis[coordinate] = _swap_in(F, block, block.shape[1], coordinate, basis[coordinate], vector)


@lean
def _next_random(state: np.uint64) -> np.uint64:
    """One step of Knuth's linear congruential generator, whose high bits are the ones to use."""
    return state * U(6364136223846793005) + U(1442695040888963407)


@lean
def _swap_in(F: Tables, block: Array, count: int, coordinate: int, start: int, vector: Array) -> int:
    """Among the first `count` sources, make the next from `start` that has this coordinate its unit vector."""
    limb, bit = divmod(coordinate, per_limb(F))
    j = start
    while not entry(F, U(block[limb, j]), bit):
        j = j + 1 if j + 1 < count else 0
    scale = inverse(F, entry(F, U(block[limb, j]), bit))
    for i in range(len(block)):
        unit = U(1) << U(bit) if i == limb else U(0)
        vector[i] = times(F, scale, plus(F, unit, negative(F, U(block[i, j]))))
    add_multiples(F, block, np.int64(0), count, vector, limb, bit)
    return j


@lean
def _order_upward(
    F: Tables,
    block: Array,
    syndrome_limbs: int,
    all_words_count: bool,
    basis: Array,
    to_beat: Array,
    order: Array,
    scratch: Array,
    counters: Array,
    spanned: Array,
    vector: Array,
) -> int:
    """Take the source that gains and needs the fewest new basis sources, again and again; 0 if none is better."""
    n, count, better = block.shape[1], 0, False
    needs, penalties, gains = counters[0], counters[1], counters[2]
    flips = scratch[syndrome_limbs:]
    copy(block[syndrome_limbs:], np.int64(0), n, flips)
    for limb in range(syndrome_limbs):
        spanned[limb] = 0
    for j in range(n):
        penalties[j] = 0
    for j in basis:
        penalties[j] = _TAKEN
    for t in range(len(to_beat)):
        for j in range(n):
            needs[j], gains[j] = penalties[j], all_words_count
        for limb in range(syndrome_limbs):
            unspanned = ~spanned[limb]
            for j in range(n):
                needs[j] += weight(F, U(block[limb, j]) & unspanned)
        for limb in range(len(flips)):
            for j in range(n):
                gains[j] |= flips[limb, j] != 0
        best = 2 * _TAKEN * n
        for j in range(n):
            best = min(best, (needs[j] if gains[j] else _TAKEN) * n + j)
        chosen = best % n
        for limb in range(syndrome_limbs):
            new = support(F, U(block[limb, chosen])) & ~spanned[limb]
            spanned[limb] |= new
            while new:
                bit = first_bit(F, new)
                order[count] = basis[limb * per_limb(F) + bit]
                new, count = new & ~support(F, U(1) << U(bit)), count + 1
        better |= count - t < to_beat[t]
        order[count], penalties[chosen], count = chosen, _TAKEN, count + 1
        if t + 1 < len(to_beat):
            clear_with(F, flips, chosen, np.int64(0), n, vector)
    return count if better else 0


@lean
def _order_downward(
    F: Tables,
    block: Array,
    h: int,
    tries: int,
    state: np.uint64,
    order: Array,
    counters: Array,
    best: Array,
    vector: Array,
) -> int:
    """Fill `order` from its end: drop the basis source that the fewest need, with those that need it, and repeat.

    Before each drop, `tries` random swaps look for a basis in which fewer are dropped. The first `alive` sources are
    those not yet dropped. `block` holds only the syndromes and is overwritten, and `best` is room for a copy of it.
    """
    n, zero, coordinates = block.shape[1], np.int64(0), counters[0]
    for j in range(n):
        order[j] = j
    for i in range(h):
        coordinates[i] = i
    alive = n
    for left in range(h, 0, -1):
        place, fewest = _least_needed(F, block, alive, coordinates, left)
        if tries:
            copy(block, zero, alive, best)
            for _ in range(tries):
                state = _next_random(state)
                coordinate = coordinates[np.int64((state >> U(16)) % U(left))]
                _swap_in(F, block, alive, coordinate, np.int64(state >> U(40)) % alive, vector)
                tried, users = _least_needed(F, block, alive, coordinates, left)
                if users < fewest:
                    place, fewest = tried, users
                    copy(block, zero, alive, best)
            copy(best, zero, alive, block)
        limb, bit = divmod(coordinates[place], per_limb(F))
        for j in range(alive - 1, -1, -1):
            if entry(F, U(block[limb, j]), bit):
                alive -= 1
                order[j], order[alive] = order[alive], order[j]
                for i in range(len(block)):
                    block[i, j] = block[i, alive]
        coordinates[place] = coordinates[left - 1]
    return n


@lean
def _least_needed(F: Tables, block: Array, alive: int, coordinates: Array, count: int) -> tuple[int, int]:
    """Which of the first `count` coordinates the fewest of the first `alive` sources have, and how many have it."""
    place, fewest = 0, alive + 1
    for i in range(count):
        limb, bit = divmod(coordinates[i], per_limb(F))
        users = 0
        for j in range(U(alive)):
            users += entry(F, U(block[limb, j]), bit) != 0
        if users < fewest:
            place, fewest = i, users
    return place, fewest


@lean
def _costs_along(
    F: Tables,
    scratch: Array,
    syndrome_limbs: int,
    all_words_count: bool,
    order: Array,
    count: int,
    costs: Array,
    vector: Array,
) -> int:
    """Reduce the sources in `scratch` in turn, and return how many gain a dimension of the target.

    `costs` gets the nuisance spanned before each gain. `order` keeps only the sources that add to the rank.
    """
    spanned = gained = 0
    for j in range(count):
        if gained == len(costs):
            break
        coordinate = clear_with(F, scratch, j, j + 1, count, vector)
        if coordinate >= 0 or all_words_count:
            order[spanned + gained] = order[j]
            if 0 <= coordinate < syndrome_limbs * per_limb(F):
                spanned += 1
            else:
                costs[gained] = spanned
                gained += 1
    return gained


@kernel
def measure(
    F: Tables, sources: Array, syndrome_limbs: int, all_words_count: bool, order: Array, top: int
) -> tuple[Array, Array]:
    """The sources of `order` that add to the rank, up to `top` gains, and the nuisance spanned before each gain."""
    scratch = np.empty((len(sources), len(order)), sources.dtype)
    gather(sources, order, len(order), scratch)
    costs = np.empty(top, np.int64)
    gained = _costs_along(
        F, scratch, syndrome_limbs, all_words_count, order, len(order), costs, np.empty(len(sources), np.uint64)
    )
    return order[: gained + costs[gained - 1] if gained else 0], costs[:gained]
