"""Attention along the paths of a trie and its gradient, in SIMD vectors. `attention.py` describes the arguments.

A row is four heads side by side, each a multiple of 16 wide. `d_x` is the gradient of x. The scores and attention
weights of one query are laid out as [key, head], so a vector holds four keys in the four heads.

`scratch` is working memory. Its row 0 holds the scores of the current query, and row 1 a vector of partial sums for
each key.
"""

from typing import Any

import numpy as np

from callfront.jit.float_vectors import LANES, broadcast, exp, load, maximum, pair_sums, rotated, store
from callfront.jit.kernel import kernel, lean

HEADS = 4


@lean
def _add(matrix: Any, row: int, column: int, vector: Any) -> None:
    store(matrix, row, column, load(matrix, row, column) + vector)


@lean
def _reduce_four(a: Any, b: Any, c: Any, d: Any) -> Any:
    """Reduce each vector to four partial sums, and concatenate them. Applied twice, it sums sixteen vectors."""
    return pair_sums(pair_sums(a, b), pair_sums(c, d))


@lean
def _head_products(left: Any, row: int, right: Any, other: int, offset: int) -> Any:
    """For each head, four partial sums of the dot product of left[row] and right[other, offset:]."""
    size = left.shape[1] // HEADS
    a = b = c = d = broadcast(0)
    for at in range(0, size, LANES):
        a += load(left, row, at) * load(right, other, offset + at)
        b += load(left, row, at + size) * load(right, other, offset + at + size)
        c += load(left, row, at + 2 * size) * load(right, other, offset + at + 2 * size)
        d += load(left, row, at + 3 * size) * load(right, other, offset + at + 3 * size)
    return _reduce_four(a, b, c, d)


@lean
def _dot_products(left: Any, row: int, right: Any, offset: int, path: Any, scratch: Any) -> None:
    """scratch[0, 4 t + h] = the dot product, in head h, of left[row] and right[path[t], offset:]."""
    for t in range(len(path)):
        store(scratch, 1, LANES * t, _head_products(left, row, right, path[t], offset))
    for at in range(0, LANES * len(path), HEADS * LANES):
        a, b = load(scratch, 1, at), load(scratch, 1, at + LANES)
        c, d = load(scratch, 1, at + 2 * LANES), load(scratch, 1, at + 3 * LANES)
        store(scratch, 0, at // HEADS, _reduce_four(a, b, c, d))


@lean
def _weighted_sum(weights: Any, kv: Any, offset: int, path: Any, out: Any, row: int) -> None:
    """Each head of out[row] = the sum over t of weights[4 t + head] times that head of kv[path[t], offset:]."""
    size = out.shape[1] // HEADS
    for at in range(0, size, LANES):
        a = b = c = d = broadcast(0)
        for t in range(len(path)):
            a += load(kv, path[t], offset + at) * weights[HEADS * t]
            b += load(kv, path[t], offset + at + size) * weights[HEADS * t + 1]
            c += load(kv, path[t], offset + at + 2 * size) * weights[HEADS * t + 2]
            d += load(kv, path[t], offset + at + 3 * size) * weights[HEADS * t + 3]
        store(out, row, at, a)
        store(out, row, at + size, b)
        store(out, row, at + 2 * size, c)
        store(out, row, at + 3 * size, d)


@lean
def _head_sums(vector: Any) -> Any:
    """In each lane, the sum of the four lanes that belong to its head."""
    vector += rotated(vector)
    return vector + rotated(rotated(vector))


@kernel
def attend(q: Any, kv: Any, paths: Any, queries: Any, out: Any, attention: Any, scratch: Any) -> None:
    """Fill `out`. For the backward pass, `attention` receives the weights of all the queries, end to end."""
    scale, first = 1 / np.sqrt(q.shape[1] // HEADS), 0
    for n in range(len(queries)):
        path = paths[queries[n, 1]][: queries[n, 2]]
        _dot_products(q, queries[n, 0], kv, 0, path, scratch)
        count = HEADS * len(path)
        store(scratch, 0, count, broadcast(-1e30))  # The unused lanes of the last vector get no weight.
        top, sums = load(scratch, 0, 0), broadcast(0)
        for at in range(LANES, count, LANES):
            top = maximum(top, load(scratch, 0, at))
        top = maximum(top, rotated(top))
        top = maximum(top, rotated(rotated(top)))
        for at in range(0, count, LANES):
            weights = exp((load(scratch, 0, at) - top) * scale)
            store(scratch, 0, at, weights)
            sums += weights
        unit = 1.0 / _head_sums(sums)
        for at in range(0, count, LANES):
            store(attention, 0, first + at, load(scratch, 0, at) * unit)
        _weighted_sum(attention[0][first:], kv, q.shape[1], path, out, n)
        first += count


@kernel
def attend_backward(
    d_out: Any, q: Any, kv: Any, paths: Any, queries: Any, attention: Any, d_q: Any, d_kv: Any, scratch: Any
) -> None:
    """Fill `d_q`, which has a row for each query, and add to `d_kv`."""
    width = q.shape[1]
    size, first = width // HEADS, 0
    scale = 1 / np.sqrt(size)
    for n in range(len(queries)):
        row, path = queries[n, 0], paths[queries[n, 1]][: queries[n, 2]]
        _dot_products(d_out, n, kv, width, path, scratch)
        # Through the softmax, d_score = weight × (d_weight − the weighted mean of d_weight).
        count, sums = HEADS * len(path), broadcast(0)
        store(scratch, 0, count, sums)
        for at in range(0, count, LANES):
            sums += load(scratch, 0, at) * load(attention, 0, first + at)
        mean = _head_sums(sums)
        for at in range(0, count, LANES):
            store(scratch, 0, at, (load(scratch, 0, at) - mean) * load(attention, 0, first + at) * scale)
        _weighted_sum(scratch[0], kv, 0, path, d_q, n)
        _scatter(scratch[0], q, row, path, d_kv, 0)
        _scatter(attention[0][first:], d_out, n, path, d_kv, width)
        first += count


@lean
def _scatter(weights: Any, source: Any, row: int, path: Any, d_kv: Any, offset: int) -> None:
    """The transpose of `_weighted_sum`: add each head of source[row], weighted, to every row on the path."""
    size = source.shape[1] // HEADS
    for at in range(0, size, LANES):
        a, b = load(source, row, at), load(source, row, at + size)
        c, d = load(source, row, at + 2 * size), load(source, row, at + 3 * size)
        for t in range(len(path)):
            other = path[t]
            _add(d_kv, other, offset + at, a * weights[HEADS * t])
            _add(d_kv, other, offset + at + size, b * weights[HEADS * t + 1])
            _add(d_kv, other, offset + at + 2 * size, c * weights[HEADS * t + 2])
            _add(d_kv, other, offset + at + 3 * size, d * weights[HEADS * t + 3])
