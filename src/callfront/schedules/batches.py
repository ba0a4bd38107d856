"""Batch sizes: the named rules, and the compositions that a search runs over."""

import heapq
from collections.abc import Iterable, Iterator
from itertools import accumulate, combinations, pairwise
from math import comb

import gmpy2

Batches = tuple[int, ...]


def geometric(pairs: int, groups: int) -> Batches:
    """Cuts at ⌊n^(j/r)⌋, by integer roots: in floats, 1000^(1/3) falls just short of 10.

    >>> geometric(1000, 3)
    (10, 90, 900)
    """
    return from_cuts([int(gmpy2.iroot(pairs**j, groups)[0]) for j in range(1, groups)], pairs)


def equal(pairs: int, groups: int) -> Batches:
    """Cuts at ⌊jn/r⌋."""
    return from_cuts([j * pairs // groups for j in range(1, groups)], pairs)


def from_cuts(cuts: Iterable[int], pairs: int) -> Batches:
    return tuple([end - start for start, end in pairwise((0, *cuts, pairs))])


def starts(batches: Batches) -> Batches:
    """The number of pairs finished before each group."""
    return (0, *accumulate(batches[:-1]))


def nonempty(batches: Batches) -> Batches:
    """Empty groups never change a distance, so this is all that a value depends on."""
    return tuple(filter(None, batches))


def compositions(pairs: int, groups: int) -> Iterator[Batches]:
    """Every schedule, empty groups allowed, in lexicographic order."""
    for bars in combinations(range(pairs + groups - 1), groups - 1):
        yield from_cuts([bar - j for j, bar in enumerate(bars)], pairs)


def count_compositions(pairs: int, groups: int) -> int:
    return comb(pairs + groups - 1, groups - 1)


def cuts_by_last(pairs: int, groups: int) -> Iterator[Batches]:
    """The cuts of every schedule of exactly `groups` non-empty groups; ordered by the last cut."""
    if groups == 1:
        yield ()
        return
    for last in range(groups - 1, pairs):
        for cuts in combinations(range(1, last), groups - 2):
            yield (*cuts, last)


def count_nonempty(pairs: int, groups: int) -> int:
    """How many schedules of at most `groups` groups differ by more than their empty groups."""
    return sum(comb(pairs - 1, used) for used in range(min(groups, pairs)))


def with_empty_groups(schedules: Iterable[Batches], groups: int) -> Iterator[Batches]:
    """Every way to pad each of `schedules` to `groups` groups, in lexicographic order."""

    def padded(sizes: Batches) -> Iterator[Batches]:
        for empty in combinations(range(groups), groups - len(sizes)):
            batches = list(sizes)
            for place in empty:
                batches.insert(place, 0)
            yield tuple(batches)

    return heapq.merge(*map(padded, schedules))
