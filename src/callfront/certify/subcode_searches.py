"""The subcodes of small support in a code of small dimension, from a table of the weights of all its words.

Like `flats` and `chains`, the search yields the supports (boolean arrays) of subcodes of a given dimension, and
None wherever it can pause for another search. If it runs to its end, it has met every such support of at most `limit`
positions.
"""

from collections.abc import Iterator
from itertools import count
from typing import Any

import numpy as np

from callfront.certify.algebra import Algebra, Array

Supports = Iterator[Array | None]
LARGEST_TABLE = 2**18  # The most codewords whose weights are tabulated.
_BATCH = 2**20  # Table entries that are handled in one step.
_EXCLUDED = 2**40  # The weight that marks a word as one that the subcode cannot hold.


def by_table(algebra: Algebra, code: Array, dimension: int, limit: int) -> Supports:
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
