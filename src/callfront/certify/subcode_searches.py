"""Exhaustive searches for the subcodes of a code that have a given dimension and a small support.

Each yields the supports (boolean arrays) of such subcodes, and None wherever it can pause for another search. One that
runs to its end has met every minimal support of at most `limit` positions, and a counterexample needs no other.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import accumulate, count
from typing import Any

import numpy as np

from callfront.certify.algebra import Algebra, Array
from callfront.certify.findings import TooLarge

Supports = Iterator[Array | None]
LARGEST_TABLE = 2**22  # The most codewords whose weights `chains` tabulates.
_BATCH = 2**20  # Table entries that `chains` handles in one step.
_EXCLUDED = 2**40  # The weight that marks a word as one that the subcode cannot hold.
_MOST_BYTES = 2**30  # Of one search's stack.


def flats(algebra: Algebra, code: Array, dimension: int, limit: int) -> Supports:
    """The columns outside such a support form a flat: all the columns in a subspace of rank − `dimension` dimensions.

    The subspace grows by one column at a time, and the other columns are taken modulo it. A node holds the classes of
    parallel columns that may still join, with their sizes; how many columns are in the flat; and its basis so far.
    Larger classes come first, so a branch ends once even the largest cannot bring enough columns into the flat.
    """
    q, (rank, length) = algebra.q, code.shape
    column_bytes = 100 + (rank // 8 if q == 2 else 8 * rank if q <= 256 else 40 * rank)
    if length * column_bytes > _MOST_BYTES // 4:
        raise TooLarge

    def vectors(rows: Array) -> list[Any]:
        """Hashable rows, which are equal exactly if they are parallel."""
        if q == 2:
            return [as_integer(row) for row in algebra.findings.each(rows)]
        return [tuple(row.tolist()) for row in algebra.findings.each(algebra.normalised(rows))]

    def modulo(rest: list[Any], lead: Any) -> list[Any]:
        algebra.findings.tick()
        if q == 2:
            lowest = lead & -lead
            return [other ^ lead if other & lowest else other for other in rest]
        blocks = (np.array(rest[block], int) for block in algebra.blocks(len(rest), rank))
        return [row for rows in blocks for row in vectors(algebra.cleared(rows, np.array(lead), lead.index(1)))]

    def children(classes: Counter[Any], in_flat: int, chosen: list[Any]) -> Iterator[Any]:
        ranked = classes.most_common()
        order, before = [vector for vector, _ in ranked], [0, *accumulate(size for _, size in ranked)]
        left = rank - dimension - len(chosen)
        reach = (q ** min(left, 32) - 1) // (q - 1)  # The most directions in `left` dimensions.
        for i, (lead, size) in enumerate(ranked):
            if in_flat + before[min(len(order), i + reach)] - before[i] < length - limit:
                return
            merged: Counter[Any] = Counter()
            for vector, (_, more) in zip(modulo(order[i + 1 :], lead), ranked[i + 1 :], strict=True):
                merged[vector] = merged.get(vector, 0) + more
            yield merged, in_flat + size, [*chosen, lead]

    columns, (zero,) = vectors(code.T), vectors(np.zeros((1, rank), algebra.dtype))
    stack = [iter([(Counter(column for column in columns if column != zero), columns.count(zero), list[Any]())])]
    while stack:
        node = next(stack[-1], None)
        if node is None:
            stack.pop()
        elif len(node[2]) < rank - dimension:
            if len(stack) * len(node[0]) * column_bytes > _MOST_BYTES:
                raise TooLarge
            stack.append(children(*node))
            yield None
        elif node[1] >= length - limit:
            residues = columns
            for lead in node[2]:
                residues = modulo(residues, lead)
            yield np.array([residue != zero for residue in residues], bool)


def chains(algebra: Algebra, code: Array, dimension: int, limit: int) -> Supports:
    """Choose the subcode's lightest word c (the lowest-numbered on a tie), and go on in the residual code of c.

    The residual code is the code punctured on the support of c. A node holds the weight of each of its words, which
    follow from the parent's: over the q words x + a·c, the weights sum to (q − 1)·w(c) + q·w'(x), where w' is the
    residual weight. A coset with a word that comes before c is excluded, since c would not be the lightest.

    The weights of the q^r − 1 nonzero words of an r-dimensional subcode sum to (q − 1)·q^(r−1) times the size of its
    support. So c is skipped if it and the next lightest words already weigh too much.
    """
    q, (rank, length) = algebra.q, code.shape
    # words[x] = Σ x_i · code[i], for the digits x_i of x. They are weighed a few columns at a time.
    weights, step = np.zeros(q**rank, np.int64), max(1, _BATCH // q**rank)
    for start in range(0, length, step):
        words = np.zeros((code[:, start : start + step].shape[1], 1), algebra.dtype)
        for row in code[:, start : start + step, None]:
            words = np.concatenate([algebra.add(words, algebra.multiply(row, a)) for a in range(q)], axis=1)
        weights += (words != 0).sum(axis=0)
        yield None

    def digits(index: Any, places: int) -> Array:
        return np.asarray(index)[..., None] // q ** np.arange(places) % q

    def descend(table: Array, allowed: Array, paths: Array) -> Supports:
        """Expand a batch of nodes. Each has a row of weights, the positions that it may still use, and its words."""
        places, left = rank - paths.shape[1], dimension - paths.shape[1]
        if not left:
            for path in paths:
                free, support = list(range(rank)), np.zeros(length, bool)
                for scalars in (digits(index, rank - depth) for depth, index in enumerate(path)):
                    support |= algebra.combination(scalars, code[free]) != 0
                    del free[scalars.nonzero()[0][-1]]
                yield support
            return
        size, words = q**places, q**left - 1
        keys = np.minimum(table, length + 1) * size + np.arange(size)
        ranked = np.sort(keys[:, 1:], axis=1)
        yield None
        ascending = ranked // size
        sums = np.cumsum(np.pad(np.where(ascending > length, _EXCLUDED, ascending), ((0, 0), (1, 0))), axis=1)
        light_enough = sums[:, words:] - sums[:, : size - words] <= (allowed * (q - 1) * q ** (left - 1))[:, None]
        parents, positions = light_enough.nonzero()
        choices = ranked[parents, positions] % size
        order = np.argsort(choices, kind="stable")
        yield None
        distinct, starts = np.unique(choices[order], return_index=True)
        parents, ends = parents[order], np.r_[starts[1:], len(order)]
        pending: list[tuple[Array, Array, Array]] = []
        for word, start, end in algebra.findings.each(zip(distinct.tolist(), starts, ends, strict=False)):
            group = parents[start:end]  # The nodes that may choose this word.
            top = next(place for place in count() if word < q ** (place + 1))
            group = group[table[group, word] <= allowed[group]]
            if word // q**top == 1 and len(group):  # Other multiples of a word have higher numbers.
                rest = np.arange(size // q)
                rest = rest // q**top * q ** (top + 1) + rest % q**top
                if q == 2:
                    cosets = np.stack((rest, rest ^ word))
                else:
                    multiples = algebra.multiply(digits(word, places), np.arange(q)[:, None])[:, None]
                    cosets = algebra.add(digits(rest, places), multiples) @ q ** np.arange(places)
                members, own = table[group][:, cosets], table[group, word]
                smaller = (members.sum(axis=1) - (q - 1) * own[:, None]) // q
                early = members < own[:, None, None] + (cosets < word)
                smaller[(early | (members == _EXCLUDED)).any(axis=1)] = _EXCLUDED
                pending.append((smaller, allowed[group] - own, np.insert(paths[group], paths.shape[1], word, axis=1)))
                yield None
            if pending and (word == distinct[-1] or sum(len(part[1]) for part in pending) * size > _BATCH):
                yield from descend(*map(np.concatenate, zip(*pending, strict=True)))
                pending = []

    yield from descend(weights[None], np.array([limit]), np.zeros((1, 0), np.int64))


def information_sets(algebra: Algebra, code: Array, limit: int) -> Supports:
    """Light words of a binary code, by the Brouwer-Zimmermann enumeration.

    It lists the words with at most w ones on any of several information sets. Every other word has at least
    w + 1 − overlap ones on the positions that each set does not share with the earlier ones, so a large enough w
    leaves no word within `limit` unlisted.
    """
    (rank, length), used, bases = code.shape, list[int](), list[tuple[list[int], int]]()
    while len(bases) < 8:
        order = [*np.setdiff1d(np.arange(length), used).tolist(), *used]
        rows, pivots = algebra.echelon(algebra.columns(code, np.array(order)))
        fresh = [order[pivot] for pivot in pivots if pivot < length - len(used)]
        if not fresh:
            break
        bases.append(([as_integer(row) for row in algebra.columns(rows, np.argsort(order))], rank - len(fresh)))
        used += fresh

    def depth_for(sets: int) -> int:
        enough = (w for w in range(rank) if sum(max(0, w + 1 - overlap) for _, overlap in bases[:sets]) > limit)
        return next(enough, rank)

    depth, sets = min((depth_for(sets), sets) for sets in range(1, len(bases) + 1))
    for basis, _ in bases[:sets]:
        stack = [(0, 0, depth)] if depth else []
        while stack:
            word, start, left = stack.pop()
            if len(stack) * length // 8 > _MOST_BYTES:
                raise TooLarge
            longer = [word ^ row for row in basis[start:]]
            yield from (_support(other, length) for other in longer if other.bit_count() <= limit)
            if left > 1:
                stack += [(other, start + i + 1, left - 1) for i, other in enumerate(longer)]
            if left > 1 or len(longer) > 100:
                yield None


def clusters(checks: Array, limit: int) -> Supports:
    """Light words of a binary code, grown from their first position.

    A part of a minimal word fails some check, so the rest of the word has a position in that check. A node holds the
    word so far, its failing checks, the positions that earlier branches have covered, and the weight that is left.
    """
    length, degree = checks.shape[1], int(checks.sum(axis=0).max())
    syndromes, members = [], []
    for column in checks.T:
        syndromes.append(as_integer(column))
        yield None
    for row in checks:
        members.append(row.nonzero()[0].astype(np.int32).data)  # A memoryview, which takes a tenth of a list's memory.
        yield None
    for first in range(length):
        stack = [(1 << first, syndromes[first], (2 << first) - 1, limit - 1)]
        for turn in count():
            if not stack:
                break
            word, failing, barred, left = stack.pop()
            if not failing:
                yield _support(word, length)
                continue
            choices = members[(failing & -failing).bit_length() - 1]
            if (len(stack) + len(choices)) * (length // 4 + len(checks) // 8) > _MOST_BYTES:
                raise TooLarge
            for position in choices:
                if not barred >> position & 1:
                    barred |= 1 << position
                    if (failing ^ syndromes[position]).bit_count() <= degree * (left - 1):
                        stack.append((word | 1 << position, failing ^ syndromes[position], barred, left - 1))
            if not turn % 64 or len(choices) > 1000:
                yield None


def cycles(checks: Array, full: Array | None, limit: int) -> Supports:
    """Light words of a binary code whose positions are the edges of a graph, so that its words are the cycles.

    An edge joins two checks, or a check and the boundary, -1. If `full` is given, only words that fail it count. Of
    three paths between two vertices, if one pair makes such a cycle then so does another. So, from any of its vertices,
    a shortest such cycle can be taken to be one edge and two paths of a breadth-first tree.
    """
    length, neighbours = checks.shape[1], defaultdict(list)
    labels = []
    for edge, column in enumerate(checks.T):
        yield None
        labels.append(0 if full is None else as_integer(full[:, edge]))
        one, other = [*column.nonzero()[0].tolist(), -1][:2]
        neighbours[one].append((other, edge))
        neighbours[other].append((one, edge))
    for root in neighbours:
        tree, queue = {root: (0, 0, 0)}, [root]  # For each vertex: its depth, and its path's edges and labels.
        for here in queue:
            depth, path, label = tree[here]
            if 2 * depth >= limit:
                break
            for there, edge in neighbours[here]:
                if there not in tree:
                    tree[there] = depth + 1, path ^ 1 << edge, label ^ labels[edge]
                    queue.append(there)
                elif depth + tree[there][0] < limit and (full is None or label ^ labels[edge] != tree[there][2]):
                    cycle = path ^ 1 << edge ^ tree[there][1]
                    yield _support(cycle, length) if cycle else None
        yield None


def as_integer(row: Array) -> int:
    """The integer whose bit i is entry i of a binary row."""
    return int.from_bytes(np.packbits(row, bitorder="little").tobytes(), "little")


def _support(word: int, length: int) -> Array:
    packed = np.frombuffer(word.to_bytes(length // 8 + 1, "little"), np.uint8)
    return np.unpackbits(packed, count=length, bitorder="little").astype(bool)
