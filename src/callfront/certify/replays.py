"""Exhaustive searches for the subcodes of a code that have a given dimension and a small support.

Each yields the support (a boolean array) of such subcodes, and None now and then so that they can take turns.
One that runs to its end has met every such support that is minimal, which is all that a witness needs.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import accumulate, count
from typing import Any

import numpy as np

from callfront.certify.algebra import Algebra, Array
from callfront.certify.findings import TooLarge

Replay = Iterator[Array | None]
LARGEST_TABLE = 2**22
_BATCH = 2**20
_DEAD = 2**40
_MOST_BYTES = 2**30  # Of one search's stack.


def flats(algebra: Algebra, code: Array, dimension: int, limit: int) -> Replay:
    """The columns off such a support lie in a flat. Grow it by its largest class of parallel columns first."""
    q, (rank, length) = algebra.q, code.shape

    def vectors(rows: Array) -> list[Any]:
        return (
            [as_integer(row) for row in rows] if q == 2 else [tuple(row) for row in algebra.normalised(rows).tolist()]
        )

    def modulo(rest: list[Any], lead: Any) -> list[Any]:
        if q == 2:
            return [other ^ lead if other & lead & -lead else other for other in rest]
        return vectors(algebra.cleared(np.array(rest, int).reshape(len(rest), rank), np.array(lead), lead.index(1)))

    def children(classes: Counter[Any], held: int, chosen: list[Any]) -> Iterator[Any]:
        ranked = classes.most_common()
        order, before = [vector for vector, _ in ranked], [0, *accumulate(size for _, size in ranked)]
        left = rank - dimension - len(chosen)
        reach = (q ** min(left, 32) - 1) // (q - 1)  # The most directions in `left` dimensions.
        for i, (lead, size) in enumerate(ranked):
            if held + before[min(len(order), i + reach)] - before[i] < length - limit:
                return
            merged: Counter[Any] = Counter()
            for vector, (_, more) in zip(modulo(order[i + 1 :], lead), ranked[i + 1 :], strict=True):
                merged[vector] = merged.get(vector, 0) + more
            yield merged, held + size, [*chosen, lead]

    columns, (zero,) = vectors(code.T), vectors(np.zeros((1, rank), algebra.dtype))
    stack = [iter([(Counter(column for column in columns if column != zero), columns.count(zero), list[Any]())])]
    while stack:
        node = next(stack[-1], None)
        if node is None:
            stack.pop()
        elif len(node[2]) < rank - dimension:
            if len(stack) * len(node[0]) * (100 + (rank // 8 if q == 2 else 8 * rank)) > _MOST_BYTES:
                raise TooLarge
            stack.append(children(*node))
            yield None
        elif node[1] >= length - limit:
            residues = columns
            for lead in node[2]:
                residues = modulo(residues, lead)
            yield np.array([residue != zero for residue in residues], bool)


def chains(algebra: Algebra, code: Array, dimension: int, limit: int) -> Replay:
    """Take the subcode's lightest word (the lowest-numbered on a tie), delete its support, and go on.

    A node holds the weight of every word that is left. Over the q words x + a·c, the weights sum to
    (q − 1)·w(c) + q·w'(x), where w' leaves out the support of c. A coset that holds a word before c is dead. The
    q^r − 1 nonzero words of an r-dimensional subcode weigh (q − 1)·q^(r−1) times its support, which prunes.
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

    def descend(table: Array, room: Array, paths: Array) -> Replay:
        places, left = rank - paths.shape[1], dimension - paths.shape[1]
        if not left:
            for path in paths:
                free, support = list(range(rank)), np.zeros(length, bool)
                for word in (digits(index, rank - depth) for depth, index in enumerate(path)):
                    support |= algebra.combination(word, code[free]) != 0
                    del free[word.nonzero()[0][-1]]
                yield support
            return
        size, words = q**places, q**left - 1
        keys = np.minimum(table, length + 1) * size + np.arange(size)
        ranked = np.sort(keys[:, 1:], axis=1)
        ascending = ranked // size
        sums = np.cumsum(np.pad(np.where(ascending > length, _DEAD, ascending), ((0, 0), (1, 0))), axis=1)
        hopeful = sums[:, words:] - sums[:, : size - words] <= (room * (q - 1) * q ** (left - 1))[:, None]
        parents, positions = hopeful.nonzero()
        links = ranked[parents, positions] % size
        order = np.argsort(links, kind="stable")
        distinct, starts = np.unique(links[order], return_index=True)
        pending: list[tuple[Array, Array, Array]] = []
        for link, group in zip(distinct.tolist(), np.split(parents[order], starts[1:]), strict=False):
            top = next(place for place in count() if link < q ** (place + 1))
            group = group[table[group, link] <= room[group]]
            if link // q**top == 1 and len(group):  # Other multiples of a word have higher numbers.
                rest = np.arange(size // q)
                rest = rest // q**top * q ** (top + 1) + rest % q**top
                if q == 2:
                    cosets = np.stack((rest, rest ^ link))
                else:
                    multiples = algebra.multiply(digits(link, places), np.arange(q)[:, None])[:, None]
                    cosets = algebra.add(digits(rest, places), multiples) @ q ** np.arange(places)
                members, own = table[group][:, cosets], table[group, link]
                smaller = (members.sum(axis=1) - (q - 1) * own[:, None]) // q
                early = members < own[:, None, None] + (cosets < link)
                smaller[(early | (members == _DEAD)).any(axis=1)] = _DEAD
                pending.append((smaller, room[group] - own, np.insert(paths[group], paths.shape[1], link, axis=1)))
                yield None
            if pending and (link == distinct[-1] or sum(len(part[1]) for part in pending) * size > _BATCH):
                yield from descend(*map(np.concatenate, zip(*pending, strict=True)))
                pending = []

    yield from descend(weights[None], np.array([limit]), np.zeros((1, 0), np.int64))


def information_sets(algebra: Algebra, code: Array, limit: int) -> Replay:
    """Single binary words. One that outweighs w on each information set weighs Σ (w + 1 − its overlap) or more."""
    (rank, length), used, bases = code.shape, list[int](), list[tuple[list[int], int]]()
    while len(bases) < 8:
        order = [*np.setdiff1d(np.arange(length), used).tolist(), *used]
        rows, pivots = algebra.echelon(code[:, order])
        fresh = [order[pivot] for pivot in pivots if pivot < length - len(used)]
        if not fresh:
            break
        bases.append(([as_integer(row) for row in rows[:, np.argsort(order)]], rank - len(fresh)))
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
                yield None


def clusters(checks: Array, limit: int) -> Replay:
    """Single binary words. A minimal word holds, beyond any part of it, a position of each check that part fails."""
    length, degree = checks.shape[1], int(checks.sum(axis=0).max())
    syndromes, members = [as_integer(column) for column in checks.T], [row.nonzero()[0].tolist() for row in checks]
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


def cycles(checks: Array, full: Array | None, limit: int) -> Replay:
    """Single binary words that fail `full`, if given, where each position joins two checks or a check and a boundary.

    Of three paths between two vertices, if one pair makes such a cycle then so does another. So, seen from any of
    its vertices, a shortest such cycle can be taken to be one edge and two paths of a breadth-first tree.
    """
    length, neighbours = checks.shape[1], defaultdict(list)
    labels = [0] * length if full is None else [as_integer(column) for column in full.T]
    for edge, column in enumerate(checks.T):
        one, other = [*column.nonzero()[0].tolist(), -1][:2]
        neighbours[one].append((other, edge))
        neighbours[other].append((one, edge))
    for root in neighbours:
        tree, queue = {root: (0, 0, 0)}, [root]  # For each vertex: its depth, and its path's edges and labels.
        for here in queue:
            depth, path, label = tree[here]
            for there, edge in neighbours[here] if 2 * depth < limit else ():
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
