"""A transformer's steps between its matrix products, each fused into one pass, with their gradients.

Every argument is a matrix (a bias has one row) whose width is a multiple of 16. `d_x` is the gradient of x.
"""

from typing import Any

import numpy as np

from callfront.jit.float_vectors import (
    LANES,
    exp,
    larger,
    load,
    pair_sums,
    rolled,
    spread,
    store,
    total,
    with_sign,
)
from callfront.jit.kernel import kernel, lean

EPSILON = 1e-5
HEADS = 4


@lean
def _add(matrix: Any, row: int, column: int, lanes: Any) -> None:
    store(matrix, row, column, load(matrix, row, column) + lanes)


@lean
def _normal(x: Any) -> Any:
    """The standard normal distribution function and density (Abramowitz and Stegun, 26.2.17; error < 1e-7)."""
    t = 1.0 / (1.0 + with_sign(0.2316419, x) * x)
    density = exp(x * x * -0.5) * 0.3989422804014327
    tail = t * (0.319381530 + t * (-0.356563782 + t * (1.781477937 + t * (-1.821255978 + t * 1.330274429))))
    return 0.5 + with_sign(0.5 - density * tail, x), density


@kernel
def gelu(x: Any, bias: Any, out: Any, slope: Any) -> None:
    for row in range(len(x)):
        for c in range(0, x.shape[1], LANES):
            value = load(x, row, c) + load(bias, 0, c)
            below, density = _normal(value)
            store(out, row, c, value * below)
            store(slope, row, c, below + value * density)


@kernel
def gelu_back(d_out: Any, slope: Any, d_x: Any, d_bias: Any) -> None:
    for row in range(len(d_out)):
        for c in range(0, d_out.shape[1], LANES):
            gradient = load(d_out, row, c) * load(slope, row, c)
            store(d_x, row, c, gradient)
            _add(d_bias, 0, c, gradient)


@kernel
def add_norm(x: Any, change: Any, bias: Any, gain: Any, shift: Any, summed: Any, out: Any, moments: Any) -> None:
    """summed = x + change + bias, and out = its layer norm. `moments` keeps each mean and 1/deviation."""
    width = x.shape[1]
    for row in range(len(x)):
        sums, squares = spread(0), spread(0)
        for c in range(0, width, LANES):
            value = load(x, row, c) + load(change, row, c) + load(bias, 0, c)
            store(summed, row, c, value)
            sums += value
        mean = total(sums) / width
        for c in range(0, width, LANES):
            centred = load(summed, row, c) - mean
            squares += centred * centred
        scale = 1 / np.sqrt(total(squares) / width + EPSILON)
        moments[row, 0], moments[row, 1] = mean, scale
        for c in range(0, width, LANES):
            store(out, row, c, (load(summed, row, c) - mean) * scale * load(gain, 0, c) + load(shift, 0, c))


@kernel
def add_norm_back(
    d_summed: Any, d_out: Any, summed: Any, moments: Any, gain: Any, d_x: Any, d_change: Any, d_vectors: Any
) -> None:
    """`d_vectors` has a row each for the bias, the gain and the shift."""
    width = summed.shape[1]
    for row in range(len(summed)):
        mean, scale = moments[row, 0], moments[row, 1]
        sums, products = spread(0), spread(0)
        for c in range(0, width, LANES):
            unit, gradient = (load(summed, row, c) - mean) * scale, load(d_out, row, c)
            _add(d_vectors, 1, c, gradient * unit)
            _add(d_vectors, 2, c, gradient)
            d_unit = gradient * load(gain, 0, c)
            sums += d_unit
            products += d_unit * unit
        level, tilt = total(sums) / width, total(products) / width * scale
        for c in range(0, width, LANES):
            inner = load(d_out, row, c) * load(gain, 0, c) - level - (load(summed, row, c) - mean) * tilt
            gradient = load(d_summed, row, c) + inner * scale
            store(d_x, row, c, gradient)
            store(d_change, row, c, gradient)
            _add(d_vectors, 0, c, gradient)


@lean
def _quarters(a: Any, b: Any, c: Any, d: Any) -> Any:
    """Each vector summed down to four lanes, side by side. Twice over, it totals sixteen vectors."""
    return pair_sums(pair_sums(a, b), pair_sums(c, d))


@lean
def _head_products(left: Any, row: int, right: Any, other: int, shift: int) -> Any:
    size = left.shape[1] // HEADS
    a = b = c = d = spread(0)
    for at in range(0, size, LANES):
        a += load(left, row, at) * load(right, other, shift + at)
        b += load(left, row, at + size) * load(right, other, shift + at + size)
        c += load(left, row, at + 2 * size) * load(right, other, shift + at + 2 * size)
        d += load(left, row, at + 3 * size) * load(right, other, shift + at + 3 * size)
    return _quarters(a, b, c, d)


@lean
def _products(left: Any, row: int, right: Any, shift: int, path: Any, room: Any) -> None:
    """room[0, 4 t + h] = head h of left[row] times that head, `shift` columns on, of right[path[t]]."""
    for t in range(len(path)):
        store(room, 1, LANES * t, _head_products(left, row, right, path[t], shift))
    for at in range(0, LANES * len(path), HEADS * LANES):
        a, b = load(room, 1, at), load(room, 1, at + LANES)
        c, d = load(room, 1, at + 2 * LANES), load(room, 1, at + 3 * LANES)
        store(room, 0, at // HEADS, _quarters(a, b, c, d))


@lean
def _mix(weights: Any, kv: Any, shift: int, path: Any, out: Any, row: int) -> None:
    """Each head of out[row] = the sum over t of weights[4 t + head] times that head of kv[path[t]]."""
    size = out.shape[1] // HEADS
    for at in range(0, size, LANES):
        a = b = c = d = spread(0)
        for t in range(len(path)):
            a += load(kv, path[t], shift + at) * weights[HEADS * t]
            b += load(kv, path[t], shift + at + size) * weights[HEADS * t + 1]
            c += load(kv, path[t], shift + at + 2 * size) * weights[HEADS * t + 2]
            d += load(kv, path[t], shift + at + 3 * size) * weights[HEADS * t + 3]
        store(out, row, at, a)
        store(out, row, at + size, b)
        store(out, row, at + 2 * size, c)
        store(out, row, at + 3 * size, d)


@lean
def _head_sums(lanes: Any) -> Any:
    """In each lane, the sum of the four lanes that belong to its head."""
    lanes += rolled(lanes)
    return lanes + rolled(rolled(lanes))


@kernel
def attend(q: Any, kv: Any, paths: Any, queries: Any, out: Any, shares: Any, room: Any) -> None:
    """Attention of each query, a triple (row of q, path, length), over the rows of kv on that much of its path.

    A vector holds four keys' scores in the four heads. `shares` receives all the weights, end to end.
    """
    scale, first = 1 / np.sqrt(q.shape[1] // HEADS), 0
    for n in range(len(queries)):
        path = paths[queries[n, 1]][: queries[n, 2]]
        _products(q, queries[n, 0], kv, 0, path, room)
        count = HEADS * len(path)
        store(room, 0, count, spread(-1e30))
        top, sums = load(room, 0, 0), spread(0)
        for at in range(LANES, count, LANES):
            top = larger(top, load(room, 0, at))
        top = larger(top, rolled(top))
        top = larger(top, rolled(rolled(top)))
        for at in range(0, count, LANES):
            weights = exp((load(room, 0, at) - top) * scale)
            store(room, 0, at, weights)
            sums += weights
        unit = 1.0 / _head_sums(sums)
        for at in range(0, count, LANES):
            store(shares, 0, first + at, load(room, 0, at) * unit)
        _mix(shares[0][first:], kv, q.shape[1], path, out, n)
        first += count


@kernel
def attend_back(
    d_out: Any, q: Any, kv: Any, paths: Any, queries: Any, shares: Any, d_q: Any, d_kv: Any, room: Any
) -> None:
    """`d_q` has a row for each query."""
    width = q.shape[1]
    size, first = width // HEADS, 0
    scale = 1 / np.sqrt(size)
    for n in range(len(queries)):
        row, path = queries[n, 0], paths[queries[n, 1]][: queries[n, 2]]
        _products(d_out, n, kv, width, path, room)
        count, sums = HEADS * len(path), spread(0)
        store(room, 0, count, sums)
        for at in range(0, count, LANES):
            sums += load(room, 0, at) * load(shares, 0, first + at)
        mean = _head_sums(sums)
        for at in range(0, count, LANES):
            store(room, 0, at, (load(room, 0, at) - mean) * load(shares, 0, first + at) * scale)
        _mix(room[0], kv, 0, path, d_q, n)
        _scatter(room[0], q, row, path, d_kv, 0)
        _scatter(shares[0][first:], d_out, n, path, d_kv, width)
        first += count


@lean
def _scatter(weights: Any, source: Any, row: int, path: Any, d_kv: Any, shift: int) -> None:
    """The transpose of `_mix`: add each head of source[row], weighted, to every row on the path."""
    size = source.shape[1] // HEADS
    for at in range(0, size, LANES):
        a, b = load(source, row, at), load(source, row, at + size)
        c, d = load(source, row, at + 2 * size), load(source, row, at + 3 * size)
        for t in range(len(path)):
            other = path[t]
            _add(d_kv, other, shift + at, a * weights[HEADS * t])
            _add(d_kv, other, shift + at + size, b * weights[HEADS * t + 1])
            _add(d_kv, other, shift + at + 2 * size, c * weights[HEADS * t + 2])
            _add(d_kv, other, shift + at + 3 * size, d * weights[HEADS * t + 3])
