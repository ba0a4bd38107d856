"""Sparse checks as the arrays that the cluster search reads."""

from typing import NamedTuple

import numpy as np

from callfront.core.fields import Array
from callfront.jit.kernel import inner, kernel

MOST_DEGREE = 720  # Checks of one column. The search's packed counters hold no more.
_HASH_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
_MOST_PAIRS = 2e8  # Pairs of columns with a common check that set-up may visit.


class Entries(NamedTuple):
    """The positions of a matrix's nonzero entries, sorted by row."""

    rows: Array
    columns: Array
    height: int

    @classmethod
    def of(cls, matrix: Array) -> "Entries":
        rows, columns = np.divmod(np.flatnonzero(matrix.astype(bool, copy=False)), matrix.shape[1])
        return cls(rows, columns, len(matrix))


class TannerGraph(NamedTuple):
    """Each pair `x_starts`, `x` is a compressed list of lists: item i owns `x[x_starts[i]:x_starts[i + 1]]`.

    A *trivial* word passes the checks and flips no logical, as a stabilizer does.
    """

    row_starts: Array  # For each check, where its columns begin in `rows`.
    rows: Array  # Groups of three columns and a flag that another group follows. Column n fills the last group.
    check_starts: Array
    checks: Array  # The checks of each column.
    scales: Array  # Beside each of those: 2^16 / the most checks that the column shares with another in that check.
    conflict_starts: Array
    conflicts: Array  # For each column, those that no lightest word holds together with it.
    trivial_starts: Array
    trivials: Array  # The trivial words through each column.
    member_starts: Array
    members: Array  # The columns of each trivial word.
    most_overlap: Array  # The most columns of each trivial word that a lightest word can hold.


def tanner_graph(q: int, length: int, checks: Entries, trivial: Entries | None, flips: Array | None) -> TannerGraph:
    """The graph of `checks` over GF(q). With `trivial` words, the search keeps only the lightest logical words.

    `flips` has the packed logicals of each binary column as a column. Given those, trivial words of weight 3 are
    found here, since an error model has many and lists none.
    """
    none = np.zeros(0, np.int64)
    checks, trivial = (
        Entries(np.ascontiguousarray(rows, np.int64), np.ascontiguousarray(columns, np.int64), int(height))
        for rows, columns, height in (checks, trivial or (none, none, 0))
    )
    flips = np.zeros((0, 0), np.uint64) if flips is None else np.array(flips, np.uint64, order="C")
    return build_graph(q, length, checks, trivial, flips)


@kernel
def build_graph(q: int, length: int, checks: Entries, trivial: Entries, flips: Array) -> TannerGraph:
    """`tanner_graph` for other kernels. `flips` has no columns if no conflicts are to be found."""
    row_starts, columns = _lists(checks.rows, checks.columns, checks.height)
    check_starts, of_column = _lists(checks.columns, checks.rows, length)
    scales, pairs, visits = np.empty(len(of_column), np.uint32), np.empty((0, 2), np.int64), 0.0
    for check in range(checks.height):
        visits += float(row_starts[check + 1] - row_starts[check]) ** 2
    _fill_scales(row_starts, columns, check_starts, of_column, visits <= _MOST_PAIRS, scales)
    if flips.shape[1] and visits <= _MOST_PAIRS:
        pairs = _sums_of_two(row_starts, columns, check_starts, of_column, flips)
    conflict_starts, conflicts = _lists(pairs[:, 0], pairs[:, 1], length)
    trivial_starts, trivials = _lists(trivial.columns, trivial.rows, length)
    member_starts, members = _lists(trivial.rows, trivial.columns, trivial.height)
    # Among c places that a word shares with a trivial word, ⌈c / (q − 1)⌉ have the same ratio of entries. Subtracting
    # that multiple must not make the word lighter, so c + ⌈c / (q − 1)⌉ is at most the trivial word's weight.
    most_overlap = np.empty(trivial.height, np.int32)
    for word in range(trivial.height):
        most_overlap[word] = np.int64(member_starts[word + 1] - member_starts[word]) * (q - 1) // q
    group_starts, rows = _in_threes(row_starts, columns, length)
    return TannerGraph(
        group_starts,
        rows,
        check_starts,
        of_column,
        scales,
        conflict_starts,
        conflicts,
        trivial_starts,
        trivials,
        member_starts,
        members,
        most_overlap,
    )


@inner
def _lists(owners: Array, items: Array, count: int) -> tuple[Array, Array]:
    """The items of each owner in turn, by a counting sort."""
    starts, ordered = np.zeros(count + 2, np.uint32), np.empty(len(items), np.uint32)
    for owner in owners:
        starts[owner + 2] += 1
    for owner in range(count):
        starts[owner + 2] += starts[owner + 1]
    for at in range(len(items)):
        ordered[starts[owners[at] + 1]] = items[at]
        starts[owners[at] + 1] += 1
    return starts[: count + 1], ordered


@inner
def _in_threes(starts: Array, columns: Array, filler: int) -> tuple[Array, Array]:
    """A flag ends the loop over a row, because LLVM would vectorise a counted loop, which is slow for six items."""
    checks, size = len(starts) - 1, 0
    group_starts, rows = np.empty(checks, np.uint32), np.empty(4 * (len(columns) // 3 + checks), np.uint32)
    for check in range(checks):
        group_starts[check], at, stop = size, np.int64(starts[check]), np.int64(starts[check + 1])
        while True:
            for offset in range(3):
                rows[size + offset] = np.int64(columns[at + offset]) if at + offset < stop else filler
            at, size = at + 3, size + 4
            rows[size - 1] = at < stop
            if at >= stop:
                break
    return group_starts, rows[:size]


@inner
def _fill_scales(
    row_starts: Array, columns: Array, check_starts: Array, checks: Array, exact: bool, scales: Array
) -> None:
    """Unless `exact`, assume that another column shares all of a column's checks, which only weakens the bound."""
    shared = np.zeros(len(check_starts) - 1, np.int64)
    for column in range(len(shared)):
        own = checks[check_starts[column] : check_starts[column + 1]]
        if not exact:
            for i in range(len(own)):
                scales[check_starts[column] + i] = 2**16 // len(own)
            continue
        for check in own:
            for other in columns[row_starts[check] : row_starts[check + 1]]:
                shared[other] += 1
        shared[column] = 1
        for i in range(len(own)):
            most = 1
            for other in columns[row_starts[own[i]] : row_starts[own[i] + 1]]:
                most = max(most, shared[other])
            scales[check_starts[column] + i] = 2**16 // most
        for check in own:
            for other in columns[row_starts[check] : row_starts[check + 1]]:
                shared[other] = 0


@inner
def _sums_of_two(row_starts: Array, columns: Array, check_starts: Array, checks: Array, flips: Array) -> Array:
    """The ordered pairs of columns whose sum is a third column, logicals included."""
    n, mask = len(check_starts) - 1, np.uint64(7)
    hashes = np.zeros(n, np.uint64)  # These are linear: a sum of columns has the XOR of their hashes.
    for column in range(n):
        for check in checks[check_starts[column] : check_starts[column + 1]]:
            key = (np.uint64(check) + np.uint64(1)) * _HASH_MULTIPLIER
            key = (key ^ key >> np.uint64(29)) * _HASH_MULTIPLIER
            hashes[column] ^= key ^ key >> np.uint64(32)
    while mask < 4 * n:
        mask += mask + np.uint64(1)
    table, seen = np.full(np.int64(mask) + 1, -1, np.int64), np.full(n, -1, np.int64)
    parity = np.zeros(len(row_starts) - 1, np.bool_)
    for column in range(n):
        slot = hashes[column] & mask
        while table[slot] >= 0:
            slot = (slot + np.uint64(1)) & mask
        table[slot] = column
    found, count = np.empty((1024, 2), np.int64), 0
    for one in range(n):
        for check in checks[check_starts[one] : check_starts[one + 1]]:
            for other in columns[row_starts[check] : row_starts[check + 1]]:
                if other <= one or seen[other] == one:
                    continue
                seen[other], wanted = one, hashes[one] ^ hashes[other]
                slot = wanted & mask
                while table[slot] >= 0:
                    third, slot = table[slot], (slot + np.uint64(1)) & mask
                    if hashes[third] != wanted or third in (one, np.int64(other)):
                        continue
                    # Equal hashes prove nothing, so the sum is checked entry by entry.
                    three, differs = (one, np.int64(other), third), False
                    for limb in range(len(flips)):
                        differs |= flips[limb, one] ^ flips[limb, other] != flips[limb, third]
                    for term in three:
                        for touched in checks[check_starts[term] : check_starts[term + 1]]:
                            parity[touched] ^= True
                    for term in three:
                        for touched in checks[check_starts[term] : check_starts[term + 1]]:
                            differs |= parity[touched]
                            parity[touched] = False
                    if not differs:
                        if count + 2 > len(found):
                            found = np.concatenate((found, found))
                        found[count, 0] = found[count + 1, 1] = one
                        found[count, 1] = found[count + 1, 0] = other
                        count += 2
                        break
    return found[:count]
