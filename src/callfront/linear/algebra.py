"""Row reduction and null spaces of plain integer matrices, by way of packed blocks."""

from functools import cache

import numpy as np

from callfront.core.fields import Array, Field
from callfront.core.kernel import kernel
from callfront.core.matrices import refuse_if_large
from callfront.linear.vectors import Tables, U, entry, negative, per_limb, reduce_block, times


@cache
def tables_of(field: Field) -> Tables:
    """The field as kernels take it."""
    q, p = field.size, field.characteristic
    if q == 2:
        return None
    sums = field.add(*np.indices((q, q))).ravel() if p not in (2, q) else np.zeros(0, int)
    return np.concatenate([[q, p], field.logarithms, field.powers, sums]).astype(np.int32)


def pack(rows: Array, field: Field) -> Array:
    """A new block that holds the matrix's rows as its vectors."""
    if field.size > 2:
        return rows.T.astype(np.uint16, order="C")
    bits = np.zeros((len(rows), -(-rows.shape[1] // 64) * 64), np.uint8)
    bits[:, : rows.shape[1]] = rows
    return np.packbits(bits, bitorder="little").view("<u8").reshape(len(rows), bits.shape[1] // 64).T.copy()


def unpack(block: Array, width: int, field: Field) -> Array:
    if field.size > 2:
        return block.T.astype(field.dtype, order="C")
    return np.unpackbits(block.T.copy().view(np.uint8), axis=1, count=width, bitorder="little")


def reduced(rows: Array, field: Field) -> tuple[Array, Array]:
    """The reduced echelon form with the rows left in place, and each row's pivot column.

    A row that depends on earlier ones becomes zero, and its pivot is -1.
    """
    block, pivots = pack(rows, field), np.empty(len(rows), np.int64)
    reduce_block(tables_of(field), block, pivots, np.empty(len(block), np.uint64))
    return unpack(block, rows.shape[1], field), pivots


def basis(rows: Array, field: Field) -> Array:
    echelon, pivots = reduced(rows, field)
    return echelon[pivots >= 0]


def beyond(known: Array, rows: Array, field: Field) -> tuple[Array, Array]:
    """A basis of the span of `rows` modulo that of `known`, and the rows that add to it."""
    echelon, pivots = reduced(np.concatenate((known, rows)), field)
    (adding,) = (pivots[len(known) :] >= 0).nonzero()
    return echelon[len(known) + adding], adding


def null_space(rows: Array, field: Field) -> Array:
    """A basis of the vectors orthogonal to every row: one for each column that depends on those before it."""
    F, block, pivots = tables_of(field), pack(rows, field), np.empty(len(rows), np.int64)
    rank = reduce_block(F, block, pivots, np.empty(len(block), np.uint64))
    refuse_if_large("the dual code's matrix", rows.shape[1] - rank, rows.shape[1])
    dual = np.zeros((rows.shape[1] - rank, rows.shape[1]), np.uint8 if F is None else np.uint16)
    _fill_dual(F, block, pivots, dual, np.zeros(rows.shape[1], np.bool_))
    return dual.astype(field.dtype, copy=False)


@kernel
def _fill_dual(F: Tables, block: Array, pivots: Array, dual: Array, is_pivot: Array) -> None:
    for column in pivots:
        if column >= 0:
            is_pivot[column] = True
    found = 0
    for column in range(len(is_pivot)):
        if not is_pivot[column]:
            limb, bit = column // per_limb(F), column % per_limb(F)
            dual[found, column] = 1
            for row in range(len(pivots)):
                scalar = entry(F, U(block[limb, row]), bit)
                if scalar:
                    dual[found, pivots[row]] = times(F, negative(F, scalar), U(1))
            found += 1
