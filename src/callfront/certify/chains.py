"""The subcodes of small support in a code, each as a chain of words.

A *link* of the chain is a lightest word of the subcode once the positions of the earlier links are punctured, and of
those the one whose support is least as a number.
"""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from callfront.certify.algebra import Algebra, Array
from callfront.certify.findings import TooLarge
from callfront.certify.information_sets import ones
from callfront.certify.kernels import run, run_each
from callfront.certify.packed_words import MOST_PAIRS, add, list_words, multiples, pack, positions, support, workspace

_MOST_LIMBS = 2**23  # Of the words that wait to be tried as links, and of each other array of a thread.
_MOST_FOUND = 2**20  # Limbs of the supports that one job returns.
_LARGEST_COSET = 32  # Of the sums with earlier links against which a new one is checked. Fewer only prune less.
_JOBS = 256  # The first links are divided among at most this many.
_MOST_SYNDROME_BITS = 30  # With more, counts of errors could overflow, and only Griesmer's bound is used.


def chains(algebra: Algebra, code: Array, dimension: int, limit: int) -> Iterator[Array | None]:
    """As the search of `subcode_searches`. The rows of `code` are independent."""
    findings, (rank, length) = algebra.findings, code.shape
    if not dimension <= min(rank, limit):
        return
    rows, form = pack(algebra, code)
    if max(rank * (dimension + algebra.q + 12), min(MOST_PAIRS, (rank * algebra.q) ** 2)) * rows.shape[1] > _MOST_LIMBS:
        raise TooLarge
    everything = support(pack(algebra, np.ones((1, length), np.uint8))[0][0], form)
    fixed = algebra.tables, form, rows, everything, dimension, limit
    finished, firsts = run(findings, _search, *fixed, rows[:0])
    count = min(_JOBS, len(firsts))
    jobs = ((*fixed, firsts[job::count].copy()) for job in range(count))
    for job, (ended, supports) in enumerate(run_each(findings, _search, jobs), 1):
        findings.progress = f"subcodes of dimension {dimension}: {job} of {count} parts searched"
        yield from (positions(limbs, form, length) for limbs in set(map(tuple, supports.tolist())))
        if not ended:
            raise TooLarge
        yield None
    if not finished:
        raise TooLarge


def _search(
    stop: Any, field: Any, form: Any, rows: Array, everything: Array, dimension: int, limit: int, firsts: Array
) -> tuple[bool, Array]:
    """Whether it ended, and the supports of the chains that start with one of `firsts`; with none, all first links."""
    q, (rank, limbs) = field[0], rows.shape
    # For each depth: a basis of the punctured code, the positions left, the link's multiples, and the words to try.
    bases, ranks = np.empty((dimension, rank, limbs), np.uint64), np.zeros(dimension, np.int64)
    free, links = np.empty((dimension + 1, limbs), np.uint64), np.empty((dimension * q, limbs), np.uint64)
    nexts, ends, room = np.zeros(dimension, np.int64), np.zeros(dimension, np.int64), np.zeros(dimension + 1, np.int64)
    words = np.empty((_MOST_LIMBS // limbs, limbs), np.uint64)
    found = np.empty((_MOST_FOUND // limbs, limbs), np.uint64)
    space, coset = workspace(q, rank, limbs), np.empty((max(q, _LARGEST_COSET), limbs), np.uint64)
    for limb in range(limbs):
        free[0, limb] = everything[limb]
        for i in range(rank):
            bases[0, i, limb] = rows[i, limb]
        for i in range(len(firsts)):
            words[i, limb] = firsts[i, limb]
    ranks[0], ends[0], room[0], depth, count = rank, len(firsts), limit, np.int64(0), 0
    if not len(firsts):
        weights = (np.int64(1), _heaviest(q, dimension, limit))
        end = list_words(stop, field, form, bases[0], rank, everything, weights, words, ends[0], space)[1]
        return end < len(words), words[:end].copy()

    while depth >= 0:
        if nexts[depth] == ends[depth]:
            depth -= 1
            continue
        link, weight = nexts[depth], 0
        nexts[depth] += 1
        # If puncturing has lost more than the links, this word stands for several, and nothing is pruned.
        if ranks[depth] == rank - depth and _comes_too_late(q, form, words, link, links, free, depth, coset):
            continue
        if stop[0] or count == len(found):
            return False, found[:count].copy()
        for limb in range(limbs):
            weight += ones(support(words[link, limb], form) & free[depth, limb])
            free[depth + 1, limb] = free[depth, limb] & ~support(words[link, limb], form)
            found[count, limb] = everything[limb] ^ free[depth + 1, limb]
        if depth + 1 == dimension:
            count += 1
            continue
        room[depth + 1] = room[depth] - weight
        weights = ((weight + q - 1) // q, _heaviest(q, dimension - depth - 1, room[depth + 1]))
        if weights[0] > weights[1]:
            continue
        multiples(words, link, links, depth * q, q, form)
        depth += 1
        for i in range(ranks[depth - 1]):
            for limb in range(limbs):
                bases[depth, i, limb] = bases[depth - 1, i, limb]
        nexts[depth] = start = ends[depth - 1]
        listed = list_words(
            stop, field, form, bases[depth], ranks[depth - 1], free[depth], weights, words, start, space
        )
        ranks[depth], ends[depth] = listed
        if ends[depth] == len(words):
            return False, found[:count].copy()
    return True, found[:count].copy()


def _heaviest(q: int, dimension: Any, limit: int) -> int:
    """The greatest weight of a first link, by Griesmer's bound and the sphere-packing bound.

    For an even weight the second is applied to the code with one position punctured, whose distance is one less.
    """
    low, high = 0, limit
    while low < high:
        middle = link = (low + high + 1) // 2
        needed = dimension
        for _ in range(dimension):
            if link == 1:
                break
            needed, link = needed + link - 1, (link + q - 1) // q
        low, high = (middle, high) if needed <= limit else (low, middle - 1)
    if (limit - dimension) * math.log2(q) <= _MOST_SYNDROME_BITS:
        while low > 2 and not _balls_fit(q, dimension, limit - 1 + low % 2, (low - 1) // 2):
            low -= 1
    return low


def _balls_fit(q: int, dimension: Any, length: Any, radius: Any) -> bool:
    """Whether all errors of weight up to `radius` can have different syndromes, in a code of this size."""
    syndromes, errors = q ** (length - dimension), 1
    for weight in range(radius + 1):
        syndromes -= errors
        if syndromes < 0:
            return False
        errors = errors * (length - weight) // (weight + 1) * (q - 1)
    return True


def _comes_too_late(
    q: int, form: Any, words: Array, link: int, links: Array, free: Array, depth: Any, coset: Array
) -> bool:
    """Whether `words[link]`, plus multiples of some earlier links, would have come before the first of those."""
    limbs, size = words.shape[1], 1
    for limb in range(limbs):
        coset[0, limb] = words[link, limb]
    for first in range(depth - 1, -1, -1):
        if size * q > len(coset):
            break
        for a in range(q):
            for i in range(size):
                heavier = later = 0
                for limb in range(limbs):
                    word = coset[a * size + i, limb] = add(coset[i, limb], links[first * q + a, limb], form)
                    new = support(word, form) & free[first, limb]
                    own = free[first, limb] ^ free[first + 1, limb]
                    heavier += ones(new) - ones(own)
                    later = later if new == own else 1 if new > own else -1
                if heavier < 0 or (heavier == 0 and later < 0):
                    return True
        size *= q
    return False
