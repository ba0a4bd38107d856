"""Brute force over subsets, with arithmetic that shares nothing with the package."""

from functools import cache
from itertools import combinations

import numpy as np

POLYNOMIALS = {4: (2, [1, 1]), 8: (2, [1, 1, 0]), 9: (3, [2, 2])}  # x^m = -(these coefficients, lowest first)


@cache
def tables(q):
    """The addition and multiplication tables of GF(q)."""
    p, low = POLYNOMIALS.get(q, (q, [0]))
    places = p ** np.arange(len(low))
    digits = np.arange(q)[:, None] // places % p

    def product(a, b):
        c = np.convolve(a, b)
        for top in range(len(c) - 1, len(low) - 1, -1):
            c[top - len(low) : top] -= c[top] * np.array(low)
        return int(c[: len(low)] % p @ places)

    return ((digits[:, None] + digits) % p @ places).tolist(), [[product(a, b) for b in digits] for a in digits]


def dot(row, vector, q):
    add, times = tables(q)
    total = 0
    for a, b in zip(row, vector, strict=True):
        total = add[total][times[a][b]]
    return total


def rank(rows, q=2):
    add, times = tables(q)
    rows, found = [list(map(int, row)) for row in rows], 0
    while rows:
        lead = rows.pop()
        column = next((i for i, entry in enumerate(lead) if entry), None)
        if column is not None:
            found += 1
            for row in rows:
                scale = next(c for c in range(q) if not add[row[column]][times[c][lead[column]]])
                if scale:
                    row[:] = [add[a][times[scale][b]] for a, b in zip(row, lead, strict=True)]
    return found


def resolved(bank, subset):
    rows = [bank.sources[j] for j in subset]
    return rank(bank.target, bank.field) + rank(rows, bank.field) - rank([*bank.target, *rows], bank.field)


def profile(bank):
    sources = range(len(bank.sources))
    return tuple(max(resolved(bank, s) for s in combinations(sources, b)) for b in range(len(sources) + 1))


def weights(generator, subcode, q):
    """The words on a set of positions are those that vanish off it."""
    n, found = len(generator[0]), []
    for size in range(1, n + 1):
        rests = map(list, combinations(range(n), n - size))
        inside = [[rank(code, q) - rank(code[:, rest], q) for code in (generator, subcode)] for rest in rests]
        found += [size] * (max(outer - inner for outer, inner in inside) - len(found))
    return tuple(found)


def random_matrix(draws, rows, columns, q):
    """Often sparse, so that zero, repeated and dependent rows and columns are common."""
    return draws.integers(q, size=(rows, columns)) * (draws.random((rows, columns)) < draws.choice([0.4, 0.7, 1, 1]))
