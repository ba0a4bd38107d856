"""Backward and forward passes over a policy's states, in integers that only ever round down.

Numbers are in units of 2^-62. A state is (c, m, u): c finished pairs with m mismatches, u untouched pairs, and
so n - c - u half-revealed ones. An action finishes `a` half-revealed pairs, opens untouched ones until `x` are
left, and reveals `w` of those whole. `rows[_triangle(c) + m, _triangle(a) + z]` is Bin(a, p(c, m)) at z, and
the last entry of `rows` has the fair coin's. Values, masses and choices are indexed by [_triangle(c) + m, u]. A choice
is packed as a << 16 | x << 8 | w.
"""

from typing import Any

import numpy as np

from callfront.jit.arithmetic import FRACTION_BITS, fixed_product
from callfront.jit.kernel import inner, kernel

Array = Any

ONE = 2**FRACTION_BITS
FIRST, LAST = 1, 2  # Flags of a round. The first has only one state, and the last must reveal everything.


@inner
def _triangle(size: int) -> int:
    return size * (size + 1) // 2


@kernel
def binomial_rows(heads: Array, pairs: int) -> Array:
    """`heads[i]` is (p, 1 - p, the largest group that it can meet)."""
    rows = np.zeros((len(heads), _triangle(pairs + 1)), np.int64)
    for i in range(len(heads)):
        row = rows[i]
        row[0] = ONE
        for size in range(heads[i, 2]):
            old, new = _triangle(size), _triangle(size + 1)
            for z in range(size + 1):
                row[new + z] += fixed_product(row[old + z], heads[i, 1])
                row[new + z + 1] += fixed_product(row[old + z], heads[i, 0])
    return rows


@kernel
def backward(later: Array, now: Array, means: Array, rows: Array, choices: Array, done: int, role: int) -> None:
    """One part of a round of the Bellman pass: the actions after which `done` = c + a pairs are finished.

    Called for `done` from n down to 0, it fills `now` with each state's least mean of the values in `later`, rounded
    down, and `choices` with the best actions. `role` holds the round's flags. `means[done % 2, x, w, m]` is the mean
    of `later` once w more pairs are revealed whole from the state (done, m, x); each call builds on the one before.

    Once c + a is fixed, what follows depends on the state only through the law of the mismatches, and the
    options for u include those for u - 1. A running minimum over x therefore makes a round O(n^6), not O(n^7).
    """
    mean, fewer, rest, forced = means[done % 2], means[1 - done % 2], now.shape[1] - 1 - done, role & LAST
    for x in range(rest + 1):
        for m in range(done + 1):
            mean[x, 0, m] = later[_triangle(done) + m, x]
        for w in range(1, x + 1):
            for m in range(done + 1):
                low, high = fewer[x - 1, w - 1, m], fewer[x - 1, w - 1, m + 1]
                mean[x, w, m] = (low >> 1) + (high >> 1)
    if role & FIRST and done > 0:
        return
    for c in range(done + 1):
        a = done - c
        for m in range(c + 1):
            state, first, shift = _triangle(c) + m, np.uint64(_triangle(a)), np.uint64(m)
            row, least, action = rows[state], ONE + 1, 0
            for x in range(rest if forced else 0, rest + 1):
                for w in range(x if forced else 0, x + 1):
                    after, total = mean[x, w], 0
                    for z in range(np.uint64(a + 1)):
                        total += fixed_product(row[first + z], after[shift + z])
                    if total < least:
                        least, action = total, a << 16 | x << 8 | w
                if least < now[state, x]:
                    now[state, x], choices[state, x] = least, action


@kernel
def forward(now: Array, later: Array, rows: Array, choices: Array, step: int, actions: Array) -> int:
    """Move the masses in `now` through one round into `later`, rounded down.

    Returns how many rows (round, u, h, m, finish, open, whole) it wrote into `actions`: one for each state that
    is reached and reveals something.
    """
    n, written = now.shape[1] - 1, 0
    for c in range(n + 1):
        for m in range(c + 1):
            state = _triangle(c) + m
            for u in range(n - c + 1):
                mass, now[state, u] = now[state, u], 0
                if mass == 0:
                    continue
                action = choices[state, u]
                a, x, w = action >> 16, action >> 8 & 255, action & 255
                if a + u - x + w > 0:
                    for i, entry in enumerate((step + 1, u, n - c - u, m, a, u - x, w)):
                        actions[written, i] = entry
                    written += 1
                for z in range(a + 1):
                    part, target = fixed_product(mass, rows[state, _triangle(a) + z]), _triangle(c + a + w) + m + z
                    for coins in range(w + 1):
                        later[target + coins, x - w] += fixed_product(part, rows[-1, _triangle(w) + coins])
    return written
