"""The subcodes of small support in a binary code of length up to 64, each as a chain of words.

A *link* of the chain is a lightest word of the subcode once the positions of the earlier links are punctured, and of
those the least as a number. A word is one integer here, so the search needs no table of all words.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from callfront.certify.algebra import Algebra, Array
from callfront.certify.findings import TooLarge
from callfront.certify.information_sets import ones
from callfront.certify.kernels import run, run_each

_MOST_WORDS = 2**21  # That wait to be tried as links, on one thread.
_COMPARED = 4  # The earlier links against which a new one is checked. Checking fewer only prunes less.
_JOBS = 256


def short_chains(algebra: Algebra, code: Array, dimension: int, limit: int) -> Iterator[Array | None]:
    """As the searches of `subcode_searches`. The rows of `code` are independent."""
    findings, places = algebra.findings, np.arange(code.shape[1], dtype=np.uint64)
    rows = np.bitwise_or.reduce(code.astype(np.uint64) << places, axis=1)
    firsts = run(findings, _first_links, rows, dimension, limit)
    if len(firsts) == _MOST_WORDS:
        raise TooLarge
    count = min(_JOBS, len(firsts))
    jobs = ((rows, firsts[job::count].copy(), dimension, limit) for job in range(count))
    for job, (finished, supports) in enumerate(run_each(findings, _search, jobs), 1):
        findings.progress = f"subcodes of dimension {dimension}: {job} of {count} parts searched"
        yield from (np.uint64(support) >> places & np.uint64(1) == 1 for support in set(supports))
        if not finished:
            raise TooLarge
        yield None


def _first_links(stop: Any, rows: Array, dimension: int, limit: int) -> Array:
    basis, words, nothing = rows.copy(), np.empty(_MOST_WORDS, np.uint64), np.uint64(0)
    rank, heaviest = _reduce(basis, len(rows), nothing), _heaviest(dimension, limit)
    count = _list(stop, basis, rank, nothing, 1, heaviest, words, 0, np.zeros(66, np.uint64), np.zeros(66, np.int64))
    return words[:count].copy()


def _search(stop: Any, rows: Array, firsts: Array, dimension: int, limit: int) -> tuple[bool, Any]:
    """Whether it ended, and the supports of the chains that start with one of `firsts`."""
    # For each depth: a basis of the punctured code, the positions punctured, the link, and the words left to try.
    bases, ranks = np.zeros((dimension + 1, len(rows)), np.uint64), np.zeros(dimension + 1, np.int64)
    used, links = np.zeros(dimension + 1, np.uint64), np.zeros(dimension + 1, np.uint64)
    nexts, ends = np.zeros(dimension + 1, np.int64), np.zeros(dimension + 1, np.int64)
    words, sums, places = np.empty(_MOST_WORDS, np.uint64), np.zeros(66, np.uint64), np.zeros(66, np.int64)
    for i in range(len(rows)):
        bases[0, i] = rows[i]
    for i in range(len(firsts)):
        words[i] = firsts[i]
    ranks[0], ends[0], depth, found = len(rows), len(firsts), 0, [np.uint64(0)][:0]
    while depth >= 0:
        if nexts[depth] == ends[depth]:
            depth -= 1
            continue
        links[depth] = words[nexts[depth]]
        nexts[depth] += 1
        # If puncturing has lost more than the links, this word stands for several, and nothing is pruned.
        if ranks[depth] == len(rows) - depth and _comes_too_late(links, used, depth):
            continue
        support = used[depth] | links[depth]
        if stop[0] or len(found) == _MOST_WORDS:
            return False, found
        if depth + 1 == dimension:
            found.append(support)
            continue
        lightest, depth = (ones(links[depth] & ~used[depth]) + 1) // 2, depth + 1
        for i in range(ranks[depth - 1]):
            bases[depth, i] = bases[depth - 1, i]
        used[depth], ranks[depth] = support, _reduce(bases[depth], ranks[depth - 1], support)
        heaviest, start = _heaviest(dimension - depth, limit - ones(support)), ends[depth - 1]
        end = _list(stop, bases[depth], ranks[depth], support, lightest, heaviest, words, start, sums, places)
        if end == _MOST_WORDS:
            return False, found
        nexts[depth], ends[depth] = start, end
    return True, found


def _heaviest(dimension: int, limit: int) -> int:
    """The greatest weight of a first link, by Griesmer's bound."""
    for weight in range(1, 66):
        needed, link = 0, weight
        for _ in range(dimension):
            needed, link = needed + link, (link + 1) // 2
        if needed > limit:
            return weight - 1
    return 64


def _comes_too_late(links: Array, used: Array, depth: int) -> bool:
    """Whether the newest link, plus some earlier ones, would have been chosen in place of the first of those."""
    for first in range(depth - 1, max(-1, depth - 1 - _COMPARED), -1):
        own = links[first] & ~used[first]
        for subset in range(1 << depth - first):
            word = links[depth]
            for i in range(depth - first):
                if subset >> i & 1:
                    word ^= links[first + i]
            word &= ~used[first]
            if ones(word) < ones(own) or (ones(word) == ones(own) and word < own):
                return True
    return False


def _reduce(basis: Array, count: int, punctured: Any) -> int:
    """Bring the first `count` words to reduced echelon form off the `punctured` positions, and return their rank."""
    rank = 0
    for i in range(count):
        word, rest = basis[i], basis[i] & ~punctured
        if rest:
            pivot = rest & ~(rest - np.uint64(1))
            for j in range(count):
                basis[j] ^= word if basis[j] & pivot else np.uint64(0)
            basis[rank], rank = word, rank + 1
    return rank


def _list(
    stop: Any, basis: Array, rank: int, punctured: Any, low: int, high: int, out: Array, end: int, sums: Any, at: Any
) -> int:
    """Append the words that weigh `low` to `high` off the `punctured` positions. Each is a sum of up to `high` rows."""
    depth, at[0] = 0 if high >= low else -1, 0
    while depth >= 0 and not stop[0]:
        for i in range(at[depth], rank if depth + 1 == high else min(rank, at[depth] + 1)):
            word = sums[depth] ^ basis[np.uint64(i)]
            if low <= ones(word & ~punctured) <= high:
                if end == len(out):
                    return end
                out[end], end = word, end + 1
        if depth + 1 == high or at[depth] >= rank:
            depth -= 1
        else:
            sums[depth + 1], at[depth + 1] = sums[depth] ^ basis[at[depth]], at[depth] + 1
            at[depth] += 1
            depth += 1
    return end
