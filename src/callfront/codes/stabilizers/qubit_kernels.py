"""The kernels of the search by information sets of qubits.

An operator is a vector of 64-bit limbs: those of its X part, and then as many of its Z part. `logicals` has the two
parts exchanged, so that the parity of an AND is the symplectic product. `best` holds the lightest logical operator
found, and `upper` is its weight.
"""

import numpy as np

from callfront.core.fields import Array
from callfront.jit.kernel import inner, kernel, lean, popcount
from callfront.linear.vectors import U

_TABLE_SIZE = 2**13  # Products of a few generators, which should stay in the processor's cache.
_BLOCK = 512


@kernel
def choose_sets(
    code: Array,
    logicals: Array,
    seed: int,
    depth: int,
    bases: Array,
    sizes: Array,
    covers: Array,
    best: Array,
    upper: int,
) -> int:
    """Pick information sets that cover the qubits evenly, scan each to `depth`, and return the new `upper`.

    `code` has a row for each generator, and is reduced in place. Set s has `sizes[s]` qubits, and `bases[s]` has three
    rows for each: the operators that are X, Z and Y on that qubit, and nothing on the set's other qubits.
    `covers[s]` counts, for each qubit, the sets up to s that hold it.
    """
    n, rows, state = covers.shape[1], len(code), U(seed)
    order, cover = np.empty(n, np.int64), np.empty(n, np.int64)
    for qubit in range(n):
        order[qubit], cover[qubit] = qubit, 0
    for s in range(len(sizes)):
        for i in range(1, n):
            state = state * U(6364136223846793005) + U(1442695040888963407)
            j = np.int64(state >> U(33)) % (i + 1)
            order[i], order[j] = order[j], order[i]
        sizes[s] = _reduce(code[:rows], order, cover, s, bases[s])
        if s == 0:  # Only now do the stabilizers of weight one show as rows.
            rows = _without_fixed_qubits(code, logicals)
            cover[:] = 0
            sizes[s] = _reduce(code[:rows], order, cover, s, bases[s])
        for qubit in range(n):
            covers[s, qubit] = cover[qubit]
        for weight in range(1, depth + 1):
            upper = _scan(bases[s], order[:0], sizes[s], weight, logicals, best, upper)
    return upper


@kernel
def scan(base: Array, chosen: Array, qubits: int, weight: int, logicals: Array, best: Array, upper: int) -> int:
    """Try the product of the rows `chosen` with each choice of rows on `weight` of the set's first `qubits`."""
    return int(_scan(base, chosen, qubits, weight, logicals, best, upper))


@inner
def _reduce(code: Array, order: Array, cover: Array, most_cover: int, base: Array) -> int:
    """Put pivots on the least covered qubits, two on each where possible. Fill `base`, and return the set's size."""
    (rows, limbs), rank, size = code.shape, 0, 0
    firsts, taken = np.empty(rows + 1, np.int64), np.empty(len(order), np.int64)
    taken[:] = 0
    for step in range(2 * most_cover + 2):
        for qubit in order:
            limb, bit = qubit >> 6, U(1) << U(qubit & 63)
            if cover[qubit] != step // 2 or taken[qubit]:
                continue
            letters = 0  # A bit for each of X, Z and Y that a row without a pivot has here.
            for row in range(rank, rows):
                letters |= 1 << ((code[row, limb] & bit != 0) + 2 * (code[row, limbs // 2 + limb] & bit != 0)) >> 1
            if popcount(letters) > 1 - step % 2:
                firsts[size], taken[qubit], size = rank, 1, size + 1
                cover[qubit] += 1
                rank += _pivot(code, rank, limb, bit)
                rank += _pivot(code, rank, limbs // 2 + limb, bit)
    firsts[size] = rank
    for i in range(size):
        for limb in range(limbs):
            first, last = code[firsts[i], limb], code[firsts[i + 1] - 1, limb]
            base[3 * i, limb], base[3 * i + 1, limb] = first, last
            # A qubit with one pivot has one operator, which is simply repeated.
            base[3 * i + 2, limb] = first ^ last if firsts[i + 1] - firsts[i] == 2 else first
    return size


@lean
def _pivot(code: Array, rank: int, limb: int, bit: int) -> int:
    """Make row `rank` the only one with this bit, and return 1; or 0 if no row from there on has it."""
    for lead in range(rank, len(code)):
        if code[lead, limb] & bit:
            for i in range(code.shape[1]):
                code[lead, i], code[rank, i] = code[rank, i], code[lead, i]
            for row in range(len(code)):
                if row != rank and code[row, limb] & bit:
                    for i in range(code.shape[1]):
                        code[row, i] ^= code[rank, i]
            return 1
    return 0


@lean
def _without_fixed_qubits(code: Array, logicals: Array) -> int:
    """Move to the end each stabilizer of weight one whose qubit no other row touches; return the number of others.

    No lightest logical operator needs such a row, and its qubit would have to be in every set.
    """
    rows, half = len(code), code.shape[1] // 2
    for row in range(rows - 1, -1, -1):
        if _weight(code[row]) == 1 and not _is_logical(code[row], logicals):
            touching = 0
            for other in range(rows):
                for limb in range(half):
                    shared = (code[row, limb] | code[row, half + limb]) & (code[other, limb] | code[other, half + limb])
                    touching += shared != 0
            if touching == 1:
                rows -= 1
                for limb in range(2 * half):
                    code[row, limb], code[rows, limb] = code[rows, limb], code[row, limb]
    return rows


@lean
def _weight(operator: Array) -> int:
    half, weight = len(operator) // 2, 0
    for limb in range(half):
        weight += popcount(operator[limb] | operator[half + limb])
    return weight


@lean
def _is_logical(operator: Array, logicals: Array) -> bool:
    for row in range(len(logicals)):
        common = U(0)
        for limb in range(len(operator)):
            common ^= operator[limb] & logicals[row, limb]
        if popcount(common) % 2:
            return True
    return False


@inner
def _table(base: Array, qubits: int, most: int) -> tuple[Array, Array, int]:
    """A column for each product of rows on w qubits, then `ends`, then w, the largest up to `most` that fits.

    Those that use only the qubits below q are the first `ends[q]`.
    """
    table, ends, weight = np.empty((base.shape[1], 1), np.uint64), np.empty(qubits + 1, np.int64), 0
    table[:], ends[:] = 0, 1
    while weight < most:
        size = ends[qubits] * 3 * (qubits - weight) // (weight + 1)
        if size > _TABLE_SIZE:
            break
        larger, at = np.empty((base.shape[1], size), np.uint64), 0
        for qubit in range(qubits):
            below, ends[qubit] = ends[qubit], at
            for row in range(3 * qubit, 3 * qubit + 3):
                for limb in range(len(table)):
                    part = base[row, limb]
                    for j in range(U(below)):
                        larger[limb, U(at) + j] = table[limb, j] ^ part
                at += below
        table, ends[qubits], weight = larger, at, weight + 1
    return table, ends, weight


@inner
def _scan(base: Array, chosen: Array, qubits: int, weight: int, logicals: Array, best: Array, upper: int) -> int:
    """The rows on the lowest qubits come from a table, and the others are picked depth first, the highest first."""
    table, ends, tabled = _table(base, qubits, weight - 1)
    limbs, deepest = base.shape[1], weight - tabled - 1
    products, picks = np.empty((deepest + 2, limbs), np.uint64), np.empty(deepest + 1, np.int64)
    weights, operator = np.empty(_BLOCK, np.int64), np.empty(limbs, np.uint64)
    products[:] = 0
    for row in chosen:
        for limb in range(limbs):
            products[0, limb] ^= base[row, limb]
    level, picks[0] = 0, 3 * qubits
    while level >= 0:
        picks[level] -= 1
        qubit = picks[level] // 3
        if qubit < weight - 1 - level:
            level -= 1
            continue
        for limb in range(limbs):
            products[level + 1, limb] = products[level, limb] ^ base[picks[level], limb]
        if level < deepest:
            level += 1
            picks[level] = 3 * qubit
            continue
        for start in range(0, ends[qubit], _BLOCK):
            size = min(_BLOCK, ends[qubit] - start)
            if _least_weight(table, start, size, products, level + 1, weights) < upper:
                for j in range(start, start + size):
                    for limb in range(limbs):
                        operator[limb] = table[limb, j] ^ products[level + 1, limb]
                    if _weight(operator) < upper and _is_logical(operator, logicals):
                        upper = _weight(operator)
                        for limb in range(limbs):
                            best[limb] = operator[limb]
    return upper


@lean
def _least_weight(table: Array, start: int, size: int, products: Array, at: int, weights: Array) -> int:
    """The least weight of `products[at]` times an operator in a block of the table. Nearly all time is spent here."""
    half, least, first = len(table) // 2, 2**30, U(start)
    x, z = products[at, 0], products[at, half]
    if half == 1:
        for j in range(U(size)):
            least = min(least, popcount((table[0, first + j] ^ x) | (table[1, first + j] ^ z)))
        return least
    for j in range(U(size)):
        weights[j] = popcount((table[0, first + j] ^ x) | (table[half, first + j] ^ z))
    for limb in range(1, half):
        x, z = products[at, limb], products[at, half + limb]
        for j in range(U(size)):
            weights[j] += popcount((table[limb, first + j] ^ x) | (table[half + limb, first + j] ^ z))
    for j in range(U(size)):
        least = min(least, weights[j])
    return least
