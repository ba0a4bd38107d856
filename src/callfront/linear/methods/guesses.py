"""Good witnesses from randomised information sets. They prove nothing, but spare the exact methods much work.

In the coordinates of a basis of sources, a source's image shows which of them it needs. Each round swaps a few
sources into the basis, then orders the sources greedily: upward by the fewest new needs, and downward by giving
up the basis source that the fewest others need.
"""

import numpy as np

from callfront.core.fields import Array
from callfront.jit.kernel import kernel, lean
from callfront.linear.methods.orders import walk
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

_MOST_FINDS = 8
_OUT = 1 << 30
_LONGEST_STEP = 3e8  # Cycles of one part of a round, which cannot be interrupted.


@kernel
def guess(
    F: Tables, sources: Array, image_limbs: int, h: int, plain: bool, most: Array, seed: int, budget: int
) -> tuple[Array, int]:
    """Return orders of sources that beat `most`, padded with -1, and the work. There is at least one round."""
    limbs, n = sources.shape
    zero, state = np.int64(0), U(seed)
    block, room = np.empty((limbs, n), sources.dtype), np.empty((limbs, n), sources.dtype)
    copy(sources, zero, n, block)
    basis, order, notes = np.empty(h, np.int64), np.empty(n, np.int64), np.empty((3, n), np.int64)
    costs, spare, paid = np.empty(len(most), np.int64), np.empty(limbs, np.uint64), np.empty(limbs, np.uint64)
    finds, found, work = np.empty((_MOST_FINDS, h + len(most)), np.int64), 0, 0
    sweep = 30 + n * limbs // 2 if F is None else 5 * n * limbs
    swaps = h
    if h * sweep > _LONGEST_STEP:  # A wholly new basis would take too long, so change that of the echelon form.
        _echelon_basis(F, block, image_limbs, basis, spare)
        swaps = int(_LONGEST_STEP / sweep)
    while True:
        for swap in range(swaps):
            state = state * U(6364136223846793005) + U(1442695040888963407)
            coordinate = swap if swaps == h else np.int64((state >> U(16)) % U(h))
            basis[coordinate] = _swap_in(F, block, coordinate, np.int64(state >> U(40)) % n, spare)
        work += swaps * sweep
        swaps = min(h, 3)
        for downward in range(1 + (len(most) > 1 and h * h * h < _LONGEST_STEP)):
            if downward:
                count = _order_downward(F, block, basis, order, notes)
                work += 4 * h * n
            else:
                count = _order_upward(F, block, image_limbs, plain, basis, most, order, room, notes, paid, spare)
                work += 3 * len(most) * sweep
            gather(sources, order, count, room)
            gained = walk(F, room, image_limbs, plain, order, count, costs, spare)
            work += min(count, h + gained) * sweep * count // (2 * n)
            better = False
            for t in range(gained):
                better |= costs[t] < most[t]
                most[t] = min(most[t], costs[t])
            if better:
                for i in range(finds.shape[1]):
                    finds[found, i] = order[i] if i < gained + costs[gained - 1] else -1
                found += 1
        if work >= budget or found + 2 > _MOST_FINDS:
            return finds[:found], work


@lean
def _echelon_basis(F: Tables, block: Array, image_limbs: int, basis: Array, spare: Array) -> None:
    """Find a basis, by preference among the unit images: swapping in one of those changes next to nothing."""
    for coordinate in range(len(basis)):
        basis[coordinate] = 0
    for j in range(block.shape[1]):
        size = limb = last = 0
        while limb < image_limbs and size < 2:
            if block[limb, j]:
                size, last = size + weight(F, U(block[limb, j])), limb
            limb += 1
        if size == 1:
            basis[last * per_limb(F) + first_bit(F, U(block[last, j]))] = j
    for coordinate in range(len(basis)):
        basis[coordinate] = _swap_in(F, block, coordinate, basis[coordinate], spare)


@lean
def _swap_in(F: Tables, block: Array, coordinate: int, start: int, spare: Array) -> int:
    """Change coordinates so that the next source from `start` that has this one becomes its unit vector."""
    limb, bit = divmod(coordinate, per_limb(F))
    j = start
    while not entry(F, U(block[limb, j]), bit):
        j = j + 1 if j + 1 < block.shape[1] else 0
    scale = inverse(F, entry(F, U(block[limb, j]), bit))
    for i in range(len(block)):
        unit = U(1) << U(bit) if i == limb else U(0)
        spare[i] = times(F, scale, plus(F, unit, negative(F, U(block[i, j]))))
    add_multiples(F, block, np.int64(0), block.shape[1], spare, limb, bit)
    return j


@lean
def _order_upward(
    F: Tables,
    block: Array,
    image_limbs: int,
    plain: bool,
    basis: Array,
    most: Array,
    order: Array,
    room: Array,
    notes: Array,
    paid: Array,
    spare: Array,
) -> int:
    """Take the source that gains and needs the fewest new basis sources, again and again; 0 if none is better."""
    n, count, better = block.shape[1], 0, False
    needs, spent, gains = notes[0], notes[1], notes[2]
    payloads = room[image_limbs:]
    copy(block[image_limbs:], np.int64(0), n, payloads)
    for limb in range(image_limbs):
        paid[limb] = 0
    for j in range(n):
        spent[j] = 0
    for j in basis:
        spent[j] = _OUT
    for t in range(len(most)):
        for j in range(n):
            needs[j], gains[j] = spent[j], plain
        for limb in range(image_limbs):
            unpaid = ~paid[limb]
            for j in range(n):
                needs[j] += weight(F, U(block[limb, j]) & unpaid)
        for limb in range(len(payloads)):
            for j in range(n):
                gains[j] |= payloads[limb, j] != 0
        best = 2 * _OUT * n
        for j in range(n):
            best = min(best, (needs[j] if gains[j] else _OUT) * n + j)
        chosen = best % n
        for limb in range(image_limbs):
            new = support(F, U(block[limb, chosen])) & ~paid[limb]
            paid[limb] |= new
            while new:
                bit = first_bit(F, new)
                order[count] = basis[limb * per_limb(F) + bit]
                new, count = new & ~support(F, U(1) << U(bit)), count + 1
        better |= count - t < most[t]
        order[count], spent[chosen], count = chosen, _OUT, count + 1
        if t + 1 < len(most):
            clear_with(F, payloads, chosen, np.int64(0), n, spare)
    return count if better else 0


@lean
def _order_downward(F: Tables, block: Array, basis: Array, order: Array, notes: Array) -> int:
    """Order all sources, last those that need the basis source given up first."""
    n, left = block.shape[1], len(basis)
    coordinates = notes[0]
    for j in range(n):
        order[j] = j
    for i in range(left):
        coordinates[i] = i
    alive = n
    while left:
        best, fewest = 0, n + 1
        for i in range(left):
            limb, bit = divmod(coordinates[i], per_limb(F))
            users = 0
            for j in range(alive):
                users += entry(F, U(block[limb, order[j]]), bit) != 0
            if users < fewest:
                best, fewest = i, users
        limb, bit = divmod(coordinates[best], per_limb(F))
        for j in range(alive - 1, -1, -1):
            if entry(F, U(block[limb, order[j]]), bit):
                alive -= 1
                order[j], order[alive] = order[alive], order[j]
        left -= 1
        coordinates[best] = coordinates[left]
    return n
