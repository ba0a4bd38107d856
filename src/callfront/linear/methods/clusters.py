"""Cluster search for the lightest binary word that passes sparse checks and flips a logical.

A word grows from one position, and only by positions of a check that it still fails. A position once tried is
barred from later siblings, and once an orbit of the symmetries has been a start, all of it is barred.
"""

import numpy as np

from callfront.core.fields import Array
from callfront.jit.kernel import kernel, lean, lowest_bit, popcount
from callfront.linear.methods.shared import DEPTH, PATH, SHARE, STOP, load, put_back


@kernel
def search_clusters(
    syndromes: Array,
    offsets: Array,
    members: Array,
    degree: int,
    payloads: Array,
    orbits: Array,
    nodes: Array,
    limit: int,
    budget: int,
) -> tuple[Array, Array, int, int]:
    """Return the nodes left, a witness if there is one, the limit, and the work done.

    `syndromes` has a row of packed checks for each position, and at most `degree` are set. Check c holds
    `members[offsets[c]:offsets[c + 1]]`. `orbits[j]` is the first position in the orbit of j, or n if no
    cluster need start there. With no
    `payloads`, every word counts.
    """
    n, limbs = syndromes.shape
    stack = np.empty((len(nodes) + 2 * limit + 2, nodes.shape[1]), np.int64)
    size = load(nodes, stack)
    failing, options = np.zeros((limit + 1, limbs), np.uint64), np.empty((limit + 1, n), np.int64)
    path, stops, shares = (
        np.empty(limit + 1, np.int64),
        np.empty(limit + 1, np.int64),
        np.empty(limit + 1, np.int64),
    )
    counts, word, barred = np.empty(limit + 1, np.int64), np.empty(limit + 1, np.int64), np.empty(n, np.bool_)
    counts[0] = work = 0
    for j in range(n):
        if orbits[j] == j:
            options[0, counts[0]] = j
            counts[0] += 1

    while size and work < budget:
        size -= 1
        base, depth = stack[size, DEPTH], np.int64(0)
        entering = True
        while True:
            if entering:
                path[depth], stops[depth] = 0, counts[depth]
                if depth <= base:
                    path[depth] = stack[size, PATH + depth]
                    stops[depth] = min(counts[depth], stack[size, STOP]) if depth == base else path[depth] + 1
                    for i in range(path[depth]):
                        barred[options[depth, i]] = True
                share = shares[depth - 1] if depth > base else stack[size, SHARE]
                shares[depth] = share // max(1, stops[depth] - path[depth])
            else:
                path[depth] += 1
            if path[depth] >= stops[depth]:
                if depth <= base:
                    break
                for i in range(counts[depth]):
                    barred[options[depth, i]] = False
                depth, entering = depth - 1, False
                continue
            if work >= budget and depth >= base and not entering:
                size = put_back(stack, size, path, stops, shares, base, depth)
                break
            word[depth] = position = options[depth, path[depth]]
            if depth == 0:
                for j in range(n):
                    barred[j] = orbits[j] < position
                work += n
            barred[position] = True
            failed = 0
            for limb in range(limbs):
                failing[depth + 1, limb] = failing[depth, limb] ^ syndromes[position, limb]
                failed += popcount(failing[depth + 1, limb])
            work += 16 + 2 * limbs
            entering = bool(0 < failed <= degree * (limit - depth - 1))
            if entering:
                depth += 1
                counts[depth] = _branches(failing[depth], offsets, members, barred, options[depth])
                work += 40
            elif not failed and _flips(payloads, word, depth + 1):
                return stack[:0], word[: depth + 1], limit, work
    return stack[:size], word[:0], limit, work


@lean
def _branches(failing: Array, offsets: Array, members: Array, barred: Array, into: Array) -> int:
    """The open positions of the first failing check."""
    limb = 0
    while not failing[limb]:
        limb += 1
    check, count = 64 * limb + lowest_bit(failing[limb]), 0
    for i in range(offsets[check], offsets[check + 1]):
        into[count] = members[i]
        count += not barred[members[i]]
    return count


@lean
def _flips(payloads: Array, word: Array, size: int) -> bool:
    for limb in range(len(payloads)):
        total = np.uint64(0)
        for i in range(size):
            total ^= payloads[limb, word[i]]
        if total:
            return True
    return not len(payloads)
