"""Row reduction and null spaces of plain integer matrices, by way of packed blocks."""

import numpy as np

from callfront.core.fields import Array, Field
from callfront.core.matrices import refuse_if_large
from callfront.jit.kernel import kernel
from callfront.linear.elimination import eliminate
from callfront.linear.vectors import Tables, U, entry, negative, per_limb, tables_of, times


def pack(rows: Array, field: Field) -> Array:
    """A new block that holds the matrix's rows as its vectors."""
    if field.size > 2:
        return rows.T.astype(np.uint16, order="C")
    block = np.zeros((-(-rows.shape[1] // 64), len(rows)), np.uint64)
    by_columns = rows.strides[0] < rows.strides[1]  # Read it in the order in which it lies in memory.
    set_bits(np.ascontiguousarray(rows.T if by_columns else rows, np.uint8), by_columns, block)
    return block


def unpack(block: Array, width: int, field: Field) -> Array:
    if field.size > 2:
        return block.T.astype(field.dtype, order="C")
    _get_bits(block, rows := np.empty((block.shape[1], width), np.uint8))
    return rows


def reduced(rows: Array, field: Field) -> tuple[Array, Array]:
    """The reduced echelon form with the rows left in place, and each row's pivot column.

    A row that depends on earlier ones becomes zero, and its pivot is -1.
    """
    pivots = eliminate(field, block := pack(rows, field))
    return unpack(block, rows.shape[1], field), pivots


def basis(rows: Array, field: Field) -> Array:
    pivots = eliminate(field, block := pack(rows, field))
    return unpack(block.compress(pivots >= 0, axis=1), rows.shape[1], field)


def beyond(known: Array, rows: Array, field: Field) -> tuple[Array, Array]:
    """A basis of the span of `rows` modulo that of `known`, and the rows that add to it."""
    pivots = eliminate(field, block := pack(np.concatenate((known, rows)), field))
    (adding,) = (pivots[len(known) :] >= 0).nonzero()
    return unpack(block[:, len(known) :].take(adding, axis=1), rows.shape[1], field), adding


def null_space(rows: Array, field: Field) -> Array:
    """A basis of the vectors orthogonal to every row: one for each column that depends on those before it."""
    pivots = eliminate(field, block := pack(rows, field))
    return _dual(block, pivots, rows.shape[1], field)


def basis_and_null_space(rows: Array, field: Field) -> tuple[Array, Array]:
    """Both from a single row reduction."""
    pivots, width = eliminate(field, block := pack(rows, field)), rows.shape[1]
    return unpack(block.compress(pivots >= 0, axis=1), width, field), _dual(block, pivots, width, field)


def _dual(block: Array, pivots: Array, width: int, field: Field) -> Array:
    F, rank = tables_of(field), len(pivots) - pivots.tolist().count(-1)
    refuse_if_large("the dual code's matrix", width - rank, width)
    dual = np.zeros((width - rank, width), np.uint8 if F is None else np.uint16)
    fill_dual(F, block, pivots, dual, np.zeros(width, np.bool_))
    return dual.astype(field.dtype, copy=False)


@kernel
def set_bits(entries: Array, by_columns: bool, block: Array) -> None:
    lines, length = entries.shape
    for line in range(lines):
        if by_columns:
            for j in range(length):
                block[line >> 6, j] |= U(entries[line, j]) << U(line & 63)
        else:
            for limb in range(len(block)):
                word = U(0)
                for bit in range(U(min(64, length - 64 * limb))):
                    word |= U(entries[line, U(64 * limb) + bit]) << bit
                block[limb, line] = word


@kernel
def _get_bits(block: Array, rows: Array) -> None:
    for row in range(len(rows)):
        for limb in range((rows.shape[1] + 63) // 64):
            word = block[limb, row]
            for bit in range(U(min(64, rows.shape[1] - 64 * limb))):
                rows[row, U(64 * limb) + bit] = word >> bit & U(1)


@kernel
def fill_dual(F: Tables, block: Array, pivots: Array, dual: Array, is_pivot: Array) -> None:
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
