"""List the light words of a code, by information sets that cover its coordinates evenly.

Say the sets put no more than c of their coordinates on any `heaviest` coordinates together. A word that light
cannot weigh more than w_i on every set i once Σ (w_i + 1) > c, so messages up to weight w_i on each set find it.
With disjoint sets that is the Brouwer–Zimmermann bound. Above rate one half, several overlapping sets do far
better than the two that it would use.

The listing runs through *positions*: a set, a message weight, and the message's top few rows. The other rows come
from a table of sums, in one vectorised scan.
"""

from typing import NamedTuple

import numpy as np

from callfront.core.fields import Array
from callfront.jit.kernel import inlined, inner, lean
from callfront.linear.vectors import (
    Tables,
    U,
    copy,
    field_size,
    first_bit,
    negative,
    pivot,
    plus,
    scalar_of,
    support,
    times,
    weight,
)

MOST_SETS = 12
# No listing gets as far as these: each means over 10^18 steps.
HEAVIEST_MESSAGE = 64
LAST_POSITION = 2**61
BLOCK = 256  # Sums that are scanned at once.
_TABLE_LIMBS = 2**16  # The size of the table of sums, in 64-bit words.


class Workspace(NamedTuple):
    bases: Array  # For each set, the generator in systematic form on it.
    masks: Array  # The sets.
    covered: Array  # covered[c] is the mask of the coordinates in more than c sets.
    depths: Array  # The heaviest message that each set takes.
    table: Array  # Sums of rows, by their number and then by their last row.
    ends: Array  # The sums of w rows out of the first i lie at ends[w, 0] up to ends[w, i].
    picks: Array  # The top rows of the message under way.
    distances: Array  # For a block of the table, the weight of each sum less the top rows.
    vector: Array  # The negated sum of the top rows, or scratch space for a pivot.


@inner
def workspace(code: Array, word_count: float) -> Workspace:
    limbs, k = code.shape
    return Workspace(
        np.empty((MOST_SETS, limbs, k), code.dtype),
        np.empty((MOST_SETS, limbs), np.uint64),
        np.empty((MOST_SETS + 1, limbs), np.uint64),
        np.empty(MOST_SETS, np.int64),
        np.empty((limbs, 1 + int(min(word_count, _TABLE_LIMBS * 8 // code.itemsize // limbs))), code.dtype),
        np.empty((min(k, HEAVIEST_MESSAGE) + 1, k + 1), np.int64),
        np.empty(HEAVIEST_MESSAGE + 1, np.int64),
        np.empty(BLOCK, np.int32),
        np.empty(limbs, np.uint64),
    )


@lean
def fill_scan_work(q: int, k: int, limbs: int, scan_work: Array) -> None:
    """Set `scan_work[w]` to the work of scanning all messages of weight up to w."""
    layer, scan_work[0] = 1 / (q - 1), 0
    for w in range(1, len(scan_work)):
        layer = min(1e200, layer * max(0, k - w + 1) / w * (q - 1))
        scans = k * (12 + 6 * limbs) if w <= k else 0
        scan_work[w] = scan_work[w - 1] + scans + layer * limbs * (0.3 if q == 2 else 0.6)


@lean
def set_work(q: int, k: int, limbs: int) -> int:
    """The work of bringing the generator to systematic form on one more set."""
    return k * limbs * (30 + (k // 4 if q == 2 else 5 * k))


@lean
def listing_work(sets: int, cover: int, scan_work: Array) -> float:
    """The work of listing on so many sets, if they put at most `cover` coordinates on a word of interest."""
    each, extra = divmod(cover + 1, sets)
    last = len(scan_work) - 1
    return extra * scan_work[min(each, last)] + (sets - extra) * scan_work[min(max(each - 1, 0), last)]


@lean
def ideal_sets(k: int, length: int, heaviest: int, scan_work: Array, each_set: int) -> tuple[int, float]:
    """The best number of sets and its work, if the sets can cover the coordinates evenly."""
    best, least = 1, each_set + listing_work(np.int64(1), heaviest, scan_work)
    for sets in range(2, MOST_SETS + 1):
        if sets * each_set >= least:
            break
        layers, rest = divmod(sets * k, length)
        work = sets * each_set + listing_work(sets, layers * heaviest + min(heaviest, rest), scan_work)
        if work < least:
            best, least = sets, work
    return best, least


@lean
def add_set(F: Tables, space: Workspace, index: int, rows: int, unused: Array) -> int:
    """Bring `bases[index]` to systematic form on the least covered unused coordinates; return its rank there."""
    base, limbs = space.bases[index], len(unused)
    for limb in range(limbs):
        space.masks[index, limb] = space.covered[index, limb] = 0
    rank = 0
    for level in range(index + 1):
        for row in range(rank, rows):
            for limb in range(limbs):
                usable = U(base[limb, row]) & unused[limb] & ~space.covered[level, limb]
                if usable:
                    for i in range(limbs):
                        base[i, row], base[i, rank] = base[i, rank], base[i, row]
                    bit = first_bit(F, usable)
                    pivot(F, base, rank, limb, bit, np.int64(0), rows, space.vector)
                    space.masks[index, limb] |= support(F, U(1) << U(bit))
                    rank += 1
                    break
    for limb in range(limbs):
        for level in range(index, 0, -1):
            space.covered[level, limb] |= space.covered[level - 1, limb] & space.masks[index, limb]
        space.covered[0, limb] |= space.masks[index, limb]
    return rank


@lean
def choose_sets(
    F: Tables, space: Workspace, k: int, unused: Array, length: int, heaviest: int, scan_work: Array
) -> tuple[int, float]:
    """Add sets to the first and fix their depths. Return how many to use, and the work of their listing."""
    planned, _ = ideal_sets(k, length, heaviest, scan_work, set_work(field_size(F), k, len(unused)))
    sets, cover, least = 1, heaviest, listing_work(np.int64(1), heaviest, scan_work)
    for index in range(1, planned):
        copy(space.bases[index - 1], np.int64(0), k, space.bases[index])
        add_set(F, space, index, k, unused)
        most = 0
        for level in range(index + 1):
            size = 0
            for limb in range(len(unused)):
                size += weight(F, space.covered[level, limb])
            most += min(heaviest, size)
        work = listing_work(index + 1, most, scan_work)
        if work < least:
            sets, cover, least = index + 1, most, work
    each, extra = divmod(cover + 1, sets)
    for index in range(sets):
        space.depths[index] = min(each - (index >= extra), k, HEAVIEST_MESSAGE)
    return sets, least


@inner
def plan_listing(F: Tables, code: Array, length: int, heaviest: int) -> tuple[Workspace, Array, int, float]:
    """Set up to list a whole code. Return the workspace, a mask of all coordinates, the sets to use and the work."""
    (limbs, k), zero = code.shape, np.int64(0)
    space, scan_work = workspace(code, float(field_size(F)) ** min(k, 40)), np.empty(HEAVIEST_MESSAGE + 1)
    everywhere = np.empty(limbs, np.uint64)
    for limb in range(limbs):
        everywhere[limb] = support(F, ~U(0))
    fill_scan_work(field_size(F), k, limbs, scan_work)
    copy(code, zero, k, space.bases[0])
    add_set(F, space, zero, k, everywhere)
    sets, work = choose_sets(F, space, k, everywhere, length, heaviest, scan_work)
    return space, everywhere, sets, work


@lean
def _choose(n: int, r: int) -> int:
    result = 1
    for i in range(min(r, n - r)):
        whole, part = divmod(result, i + 1)
        if float(result) * (n - i) / (i + 1) > LAST_POSITION:
            return LAST_POSITION
        result = whole * (n - i) + part * (n - i) // (i + 1)
    return result if r <= n else 0


@lean
def _table_layers(q: int, k: int, depth: int, capacity: int) -> int:
    """The most rows whose sums all fit in the table."""
    layers, size, total = 0, 1, 1
    while layers < depth - 1:
        size = size * (k - layers) * (q - 1) // (layers + 1)
        if total + size > capacity:
            break
        layers, total = layers + 1, total + size
    return layers


@lean
def _layer_positions(q: int, rows: int, top: int) -> int:
    positions = rows if top == 1 else _choose(rows, top)
    for _ in range(top - 1):
        positions = LAST_POSITION if positions > LAST_POSITION // (q - 1) else positions * (q - 1)
    return positions


@lean
def count_positions(F: Tables, space: Workspace, sets: int, k: int) -> int:
    total = 0
    for index in range(sets):
        layers = _table_layers(field_size(F), k, space.depths[index], space.table.shape[1])
        for w in range(1, space.depths[index] + 1):
            low = min(w - 1, layers)
            total = min(LAST_POSITION, total + _layer_positions(field_size(F), k - low, w - low))
    return total


@lean
def _fill_table(F: Tables, base: Array, k: int, layers: int, table: Array, ends: Array) -> None:
    for limb in range(len(base)):
        table[limb, 0] = 0
    size = 1
    for layer in range(1, layers + 1):
        ends[layer, 0] = size
        for row in range(k):
            start, stop = (ends[layer - 1, 0], ends[layer - 1, row]) if layer > 1 else (0, 1)
            for element in range(1, field_size(F)):
                for limb in range(len(base)):
                    part = times(F, scalar_of(F, element), U(base[limb, row]))
                    for j in range(U(stop - start)):
                        table[limb, U(size) + j] = plus(F, U(table[limb, U(start) + j]), part)
                size += stop - start
            ends[layer, row + 1] = size


@inlined
def _any_near(F: Tables, space: Workspace, index: int, start: int, size: int, unused: Array, radius: int) -> bool:
    """Whether a block of the table comes within `radius` of the vector, off one set. Nearly all the time goes here."""
    table, centre, distances, on_set = space.table, space.vector, space.distances, space.masks[index]
    first, last, signs = 0, len(unused) - 1, 0  # An OR of sign bits vectorises better than a minimum.
    while last and not unused[last] & ~on_set[last]:
        last -= 1
    while first < last and not unused[first] & ~on_set[first]:
        first += 1
    part, mask = centre[last], unused[last] & ~on_set[last]
    if first == last:
        for j in range(U(size)):
            signs |= weight(F, (U(table[last, U(start) + j]) ^ part) & mask) - (radius + 1)
        return signs < 0
    for j in range(U(size)):
        distances[j] = weight(F, (U(table[last, U(start) + j]) ^ part) & mask)
    for limb in range(first + 1, last):
        part, mask = centre[limb], unused[limb] & ~on_set[limb]
        if mask:
            for j in range(U(size)):
                distances[j] += weight(F, (U(table[limb, U(start) + j]) ^ part) & mask)
    part, mask = centre[first], unused[first] & ~on_set[first]
    for j in range(U(size)):
        signs |= distances[j] + weight(F, (U(table[first, U(start) + j]) ^ part) & mask) - (radius + 1)
    return signs < 0


@lean
def _collect(
    F: Tables,
    space: Workspace,
    index: int,
    start: int,
    size: int,
    unused: Array,
    lightest: int,
    heaviest: int,
    found: Array,
    count: int,
) -> int:
    """Append the words of a block that weigh within the range and that no earlier set lists."""
    table, centre = space.table, space.vector
    for j in range(U(start), U(start + size)):
        total = 0
        for limb in range(len(unused)):
            total += weight(F, (U(table[limb, j]) ^ centre[limb]) & unused[limb])
        if lightest <= total <= heaviest:
            new = True
            for earlier in range(index):
                message = 0
                for limb in range(len(unused)):
                    message += weight(F, (U(table[limb, j]) ^ centre[limb]) & space.masks[earlier, limb])
                new &= message > space.depths[earlier]
            if new:
                for limb in range(len(unused)):
                    found[count, limb] = plus(F, U(table[limb, j]), negative(F, centre[limb]))
                count += 1
    return count


@lean
def list_words(
    F: Tables,
    space: Workspace,
    sets: int,
    k: int,
    unused: Array,
    lightest: int,
    heaviest: int,
    first: int,
    skip: int,
    last: int,
    found: Array,
) -> tuple[int, int, int, int]:
    """Put the words of positions `first` up to `last` in `found`, each once up to scale, until it is full.

    Return their number, the position and the offset in its scan from which to go on, and the sums scanned.
    """
    q, picks, centre = field_size(F), space.picks, space.vector
    count = begin = scanned = 0
    for index in range(sets):
        base, filled = space.bases[index], False
        layers = _table_layers(q, k, space.depths[index], space.table.shape[1])
        for w in range(1, space.depths[index] + 1):
            low = min(w - 1, layers)
            top = w - low
            end = min(LAST_POSITION, begin + _layer_positions(q, k - low, top))
            if first < min(end, last):
                if not filled:
                    _fill_table(F, base, k, layers, space.table, space.ends)
                    filled = True
                scalar_choices = _layer_positions(q, top, top)  # The top row's scalar is 1; these are the others'.
                rank, scalar_choice = divmod(first - begin, scalar_choices)
                for i in range(top - 1, -1, -1):  # The rows are the rank-th subset in colexicographic order.
                    picks[i] = i
                    while rank and _choose(picks[i] + 1, i + 1) <= rank:
                        picks[i] += 1
                    rank -= _choose(picks[i], i + 1)
                while first < min(end, last):
                    for limb in range(len(unused)):
                        total, digits = U(base[limb, low + picks[top - 1]]), scalar_choice
                        for i in range(top - 1):
                            scalar = scalar_of(F, 1 + digits % (q - 1))
                            total = plus(F, total, times(F, scalar, U(base[limb, low + picks[i]])))
                            digits //= q - 1
                        centre[limb] = negative(F, total)
                    start, stop = (space.ends[low, 0], space.ends[low, low + picks[0]]) if low else (0, 1)
                    for at in range(start + skip, stop, BLOCK):
                        if count + BLOCK > len(found):
                            return count, first, at - start, scanned
                        size = min(BLOCK, stop - at)
                        scanned += size + 40
                        if _any_near(F, space, index, at, size, unused, heaviest - w):  # Each weighs w on the set.
                            count = _collect(F, space, index, at, size, unused, lightest, heaviest, found, count)
                            scanned += 4 * size
                    first, skip, scalar_choice = first + 1, 0, scalar_choice + 1
                    if scalar_choice == scalar_choices:
                        i = scalar_choice = 0
                        while i < top - 1 and picks[i] + 1 == picks[i + 1]:
                            picks[i] = i
                            i += 1
                        picks[i] += 1
            begin = end
    return count, last, 0, scanned
