"""The loop of the cluster search. docs/formats/linear-certificates.md proves each rule that a comment names here."""

from typing import Any

import numpy as np

from callfront.certify.algebra import Array
from callfront.certify.field_kernels import clear, normalise

_UNIT = 720720  # A charge of 1. Charges are rounded down.
_BARRED = 2**40  # Taken off the cover of a column that may not be added.
_NOGOOD_DEPTH = 3  # The most columns in a nogood.
_NOGOOD_ROOM = 256  # For each column. Any more are dropped, which only prunes less.
_LOGICAL, _TRIVIAL, _NO_WORD = 0, 1, 2


def fill_table(stop: Any, hashes: Array, pairs: bool, size: int) -> Array:
    """A Bloom filter of the syndromes of no column, of one, and perhaps of two."""
    table = np.zeros(size, np.int64)
    table[0] = _bits(0)
    for i in range(len(hashes)):
        if stop[0]:
            break
        for j in range(-1, i if pairs else 0):
            key = hashes[i] ^ hashes[j] if j >= 0 else hashes[i]
            table[key >> 12 & size - 1] |= _bits(key)
    return table


def _bits(key: int) -> Any:
    return np.int64(1) << (key & 63) | np.int64(1) << (key >> 6 & 63)


def search(
    stop: Any, graph: Any, trivial: Any, symmetry: Any, lookup: Any, limit: int, share: Any, most: Any
) -> tuple[bool, Any, Any]:
    """Whether it ended within the `most` work and entries, and the supports of the logical words that it found.

    They are listed, each padded with -1. If there are `copies` of each column, they are counted instead.

    The nodes at depth `split` are dealt out in turn to `parts` calls, of which this is number `part`. All of them walk
    the same tree above that depth.
    """
    starts, detectors, row_starts, rows, degree, field, entries = graph
    trivial_starts, trivials, member_starts, members = trivial
    roots, next_in_orbit, group = symmetry
    hashes, table, reach = lookup
    split, part, parts = share
    most_work, most_entries, copies = most
    q, n, m = field[0], len(starts) - 1, len(row_starts) - 1

    hits, fails = np.zeros(m, np.int64), np.zeros(m, np.int64)  # A detector's chosen columns, and 1 if it fails.
    cover = np.zeros(n, np.int64)  # For each column, its failing detectors; negative if it is barred.
    chosen = np.zeros(n, np.bool_)
    trail = np.zeros(n + 1, np.uint32)  # The barred columns in order. The first `top` entries count.
    room = np.zeros(len(member_starts) - 1, np.int64)  # For each trivial word, how many more columns it can give.
    for t in range(len(room)):
        room[t] = (int(member_starts[t + 1]) - int(member_starts[t])) * (q - 1) // q
    charges = np.zeros(degree + 1, np.int64)
    for covered in range(1, degree + 1):
        charges[covered] = _UNIT // covered
    nogoods = np.empty((n, _NOGOOD_ROOM if len(group) else 0, 2), np.uint32)
    stored = np.zeros((_NOGOOD_DEPTH, n), np.int64)  # Row 0 counts each column's nogoods. The others are copies.
    # For each depth: the column added there, the trail's length after that, the syndrome's hash and its detectors,
    # and the range of `options` that is left to try.
    word, marks, keys = np.zeros(limit + 1, np.int64), np.zeros(limit + 1, np.int64), np.zeros(limit + 1, np.int64)
    failing, counts = np.zeros((limit + 1, min(m, limit * degree) + 1), np.uint32), np.zeros(limit + 1, np.int64)
    nexts, ends = np.zeros(limit + 1, np.int64), np.zeros(limit + 1, np.int64)
    options = np.empty((limit + 1) * (n + 1), np.uint32)
    for i in range(len(roots)):
        options[i] = roots[i]
    ends[0] = len(roots)
    found, echelon = [0][:0], np.empty((limit, entries.shape[1]), np.int64)
    depth = top = work = dealt = total = np.int64(0)

    while depth or nexts[0] < ends[0]:
        if nexts[depth] == ends[depth]:
            depth -= 1
            column = np.uint32(word[depth])
            chosen[column] = False
            _toggle(starts, detectors, row_starts, rows, hits, fails, cover, column, np.int64(-1), q)
            for at in range(trivial_starts[column], trivial_starts[column + 1]):
                room[trivials[at]] += 1
            while top > marks[depth]:
                top -= 1
                cover[trail[top]] += _BARRED
            if depth + 1 < _NOGOOD_DEPTH and len(group):  # The nogoods below a node hold that node, so they can go.
                _copy(stored[depth + 1], stored[0])
        else:
            column = options[nexts[depth]]
            nexts[depth] += 1
            if cover[column] < 0:
                continue
            word[depth], left, key, work = column, limit - depth - 1, keys[depth] ^ hashes[column], work + 5
            flipped = counts[depth] - cover[column]  # At least so many detectors will fail.
            if q == 2:
                flipped += int(starts[column + 1]) - int(starts[column]) - cover[column]
            top = _bar(cover, trail, top, column)  # Below here it is chosen, and for its later siblings a nogood.
            enter = flipped <= left * degree
            if enter and left <= reach:  # Lookups.
                enter = table[key >> 12 & len(table) - 1] & _bits(key) == _bits(key)
            if enter and depth == split:
                enter, dealt = dealt % parts == part, dealt + 1
            if enter:
                if stop[0] or work > most_work or len(found) >= most_entries:
                    return False, found, total
                if depth + 1 < _NOGOOD_DEPTH and len(group):
                    _copy(stored[0], stored[depth + 1])
                marks[depth], chosen[column] = top, True
                _toggle(starts, detectors, row_starts, rows, hits, fails, cover, column, np.int64(1), q)
                for at in range(trivial_starts[column], trivial_starts[column + 1]):  # Overlap.
                    t = trivials[at]
                    room[t] -= 1
                    if room[t] == 0:
                        for place in range(member_starts[t], member_starts[t + 1]):
                            top = _bar(cover, trail, top, members[place])
                top = _apply_nogoods(nogoods, stored, chosen, cover, trail, top, column)
                depth, count = depth + 1, 0
                for at in range(starts[column], starts[column + 1]):
                    failing[depth, count] = detectors[at]
                    count += fails[detectors[at]]
                for i in range(counts[depth - 1]):
                    failing[depth, count] = failing[depth - 1, i]
                    count += fails[failing[depth - 1, i]]
                keys[depth], counts[depth] = key, count
                nexts[depth] = ends[depth] = ends[depth - 1]
                if count == 0:
                    within = _word_within(field, entries, m, word, depth, echelon)
                    work += depth * entries.shape[1] * (1 if q == 2 else depth)
                    if within == _LOGICAL and (depth > split or part == 0):
                        ways = 1
                        for i in range(limit):
                            if not len(copies):
                                found.append(word[i] if i < depth else -1)
                            elif i < depth:
                                if ways > (2**62 - total) // copies[word[i]]:
                                    return False, found, total
                                ways *= copies[word[i]]
                        total += ways
                    if within == _NO_WORD and left:  # Any neighbour may come next.
                        for j in range(n):
                            near = 0
                            for at in range(starts[j], starts[j + 1]):
                                near += hits[detectors[at]]
                            options[ends[depth]] = j
                            ends[depth] += near > 0 and cover[j] >= 0

                spare, fewest, best = left * _UNIT, n + 1, 0  # The charge bound.
                for i in range(count):
                    detector, largest, open_columns = failing[depth, i], 0, 0
                    for at in range(row_starts[detector], row_starts[detector + 1]):
                        largest = max(largest, cover[rows[at]])
                        open_columns += cover[rows[at]] > 0
                    spare -= charges[largest]
                    work += 10 + int(row_starts[detector + 1]) - int(row_starts[detector])
                    if open_columns < fewest:
                        fewest, best = open_columns, int(detector)
                    if spare < 0:
                        break
                if count and left and spare >= 0:
                    for at in range(row_starts[best], row_starts[best + 1]):
                        options[ends[depth]] = rows[at]
                        ends[depth] += cover[rows[at]] > 0
                continue

        # The branch that ends in `word[depth]` is done, so its columns are a nogood, and so are all their images.
        if depth == 0:
            image = next_in_orbit[word[0]]
            while image != word[0]:
                top, image = _bar(cover, trail, top, image), next_in_orbit[image]
        elif depth < _NOGOOD_DEPTH and len(group):
            if stop[0]:
                return False, found, total
            _store_nogoods(nogoods, stored, group, word, depth + 1)
            work += 10 * len(group)
            for i in range(depth):
                top = _apply_nogoods(nogoods, stored, chosen, cover, trail, top, np.uint32(word[i]))
    return True, found, total


def _bar(cover: Array, trail: Array, top: Any, column: Any) -> Any:
    is_open = np.int64(cover[column] >= 0)
    cover[column] -= is_open * _BARRED
    trail[top] = column
    return top + is_open


def _toggle(
    starts: Any,
    detectors: Any,
    row_starts: Any,
    rows: Any,
    hits: Any,
    fails: Any,
    cover: Any,
    j: Any,
    step: Any,
    q: int,
) -> None:
    """A detector fails if it holds an odd number of chosen columns, or over a larger field if it holds exactly one."""
    for at in range(starts[j], starts[j + 1]):
        detector = detectors[at]
        hits[detector] += step
        change = np.int64(hits[detector] & (1 if q == 2 else -1) == 1) - fails[detector]
        fails[detector] += change
        for place in range(row_starts[detector], row_starts[detector + 1]):
            cover[rows[place]] += change


def _word_within(field: Any, entries: Array, checks: int, word: Array, size: Any, echelon: Array) -> int:
    """What columns that fail no detector hold. Their `entries` are bits of observables, or else whole columns."""
    width = entries.shape[1]
    if field[0] == 2:
        for limb in range(width):
            total = 0
            for i in range(size):
                total ^= entries[word[i], limb]
            if total:
                return _LOGICAL
        return _TRIVIAL
    pivots = np.zeros(size, np.int64)
    for i in range(size):
        _copy(entries[word[i]], echelon[i])
        for earlier in range(i):
            clear(field, echelon, i, echelon, earlier, pivots[earlier])
        pivots[i] = normalise(field, echelon, i)
        if pivots[i] >= checks:
            return _LOGICAL if pivots[i] < width else _TRIVIAL
    return _NO_WORD


def _store_nogoods(nogoods: Array, stored: Array, group: Array, word: Array, size: Any) -> None:
    """An entry (a, x) of column j says that once j and a are chosen, x is barred. A nogood of two has a = j."""
    for g in range(len(group)):
        for i in range(size):
            j = group[g, word[i]]
            for barred in range(size):
                if barred != i and stored[0, j] < _NOGOOD_ROOM:
                    nogoods[j, stored[0, j], 0] = j if size == 2 else group[g, word[3 - i - barred]]
                    nogoods[j, stored[0, j], 1] = group[g, word[barred]]
                    stored[0, j] += 1


def _apply_nogoods(nogoods: Array, stored: Array, chosen: Array, cover: Array, trail: Array, top: Any, j: Any) -> Any:
    for i in range(stored[0, j]):
        if chosen[nogoods[j, i, 0]]:
            top = _bar(cover, trail, top, nogoods[j, i, 1])
    return top


def _copy(source: Array, target: Array) -> None:
    for i in range(len(source)):
        target[i] = source[i]
