"""Sparse checks as the arrays that the cluster search reads."""

from typing import NamedTuple

import numpy as np

from callfront.core.fields import Array
from callfront.jit.kernel import kernel

MOST_DEGREE = 720  # Checks of one column. The search's packed counters hold no more.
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
    row_starts, columns = _lists(checks.rows, checks.columns, checks.height)
    check_starts, of_column = _lists(checks.columns, checks.rows, length)
    none = np.zeros(0, np.int64)
    scales, pairs = np.full(len(of_column), 2**16, np.uint32), np.zeros((0, 2), np.int64)
    if np.square(np.diff(row_starts), dtype=float).sum() <= _MOST_PAIRS:
        _fill_scales(row_starts, columns, check_starts, of_column, scales)
        if flips is not None:
            pairs = _sums_of_two(row_starts, columns, check_starts, of_column, _hashes(length, checks), flips)
    else:
        scales //= np.repeat(np.diff(check_starts), np.diff(check_starts))
    words, members, height = Entries(none, none, 0) if trivial is None else trivial
    # Among c places that a word shares with a trivial word, ⌈c / (q − 1)⌉ have the same ratio of entries. Subtracting
    # that multiple must not make the word lighter, so c + ⌈c / (q − 1)⌉ is at most the trivial word's weight.
    most_overlap = np.bincount(words, minlength=height) * (q - 1) // q
    return TannerGraph(
        *_in_threes(row_starts, columns, length),
        check_starts,
        of_column,
        scales,
        *_lists(pairs[:, 0], pairs[:, 1], length),
        *_lists(members, words, length),
        *_lists(words, members, height),
        most_overlap.astype(np.int32),
    )


def _lists(owners: Array, items: Array, count: int) -> tuple[Array, Array]:
    starts = np.zeros(count + 1, np.uint32)
    np.cumsum(np.bincount(owners, minlength=count), out=starts[1:])
    return starts, items[np.argsort(owners, kind="stable")].astype(np.uint32)


def _in_threes(starts: Array, columns: Array, filler: int) -> tuple[Array, Array]:
    """A flag ends the loop over a row, because LLVM would vectorise a counted loop, which is slow for six items."""
    sizes = np.diff(starts).astype(np.int64)
    groups = np.maximum(1, (sizes + 2) // 3)
    first = np.cumsum(groups) - groups
    rows = np.full((groups.sum(), 4), filler, np.uint32)
    place = np.arange(len(columns)) - np.repeat(starts[:-1], sizes)
    rows[np.repeat(first, sizes) + place // 3, place % 3] = columns
    rows[:, 3] = 1
    rows[first + groups - 1, 3] = 0
    return (4 * first).astype(np.uint32), rows.ravel()


@kernel
def _fill_scales(row_starts: Array, columns: Array, check_starts: Array, checks: Array, scales: Array) -> None:
    shared = np.zeros(len(check_starts) - 1, np.int64)
    for column in range(len(shared)):
        own = checks[check_starts[column] : check_starts[column + 1]]
        for check in own:
            for other in columns[row_starts[check] : row_starts[check + 1]]:
                shared[other] += 1
        shared[column] = 1
        for i in range(len(own)):
            most = 1
            for other in columns[row_starts[own[i]] : row_starts[own[i] + 1]]:
                most = max(most, shared[other])
            scales[check_starts[column] + i] //= most
        for check in own:
            for other in columns[row_starts[check] : row_starts[check + 1]]:
                shared[other] = 0


def _hashes(length: int, checks: Entries) -> Array:
    """A hash of each column's checks that is linear: a sum of columns has the XOR of their hashes."""
    hashes = np.zeros(length, np.uint64)
    keys = np.random.default_rng(0).integers(2**64, size=checks.height, dtype=np.uint64)
    np.bitwise_xor.at(hashes, checks.columns, keys[checks.rows])
    return hashes


@kernel
def _sums_of_two(
    row_starts: Array, columns: Array, check_starts: Array, checks: Array, hashes: Array, flips: Array
) -> Array:
    """The ordered pairs of columns whose sum is a third column, logicals included."""
    n, mask = len(hashes), np.uint64(7)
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
                    for column in three:
                        for touched in checks[check_starts[column] : check_starts[column + 1]]:
                            parity[touched] ^= True
                    for column in three:
                        for touched in checks[check_starts[column] : check_starts[column + 1]]:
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
