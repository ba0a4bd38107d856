"""A SIMD vector of sixteen float32 lanes, as a value in Numba kernels.

Numba has no bfloat16, and does not vectorise loops as short as an attention head. LLVM splits these
vectors to fit any processor's registers. `load` and `store` treat an int16 matrix as bfloat16 numbers, which are
the upper halves of float32 ones. All arithmetic is in float32.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

from callfront.jit.kernel import lean

LANES = 16

_FLOATS = ir.VectorType(ir.FloatType(), LANES)
_INT32S = ir.VectorType(ir.IntType(32), LANES)
_INT16S = ir.VectorType(ir.IntType(16), LANES)


class FloatVector(types.Type):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__(name="callfront.FloatVector")


_VECTOR = FloatVector()
register_model(FloatVector)(lambda manager, kind: models.PrimitiveModel(manager, kind, _FLOATS))


def _constant(number: int) -> Any:
    return ir.Constant(_INT32S, [number] * LANES)


def _broadcast(context: Any, builder: Any, value: Any, kind: Any) -> Any:
    if kind == _VECTOR:
        return value
    first = builder.insert_element(_FLOATS(None), context.cast(builder, value, kind, types.float32), ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, _constant(0))


def _address(context: Any, builder: Any, kinds: Any, values: Any) -> Any:
    matrix = context.make_array(kinds[0])(context, builder, values[0])
    indices = [context.cast(builder, values[i], kinds[i], types.intp) for i in (1, 2)]
    pointer = cgutils.get_item_pointer(context, builder, kinds[0], matrix, indices)
    return builder.bitcast(pointer, (_INT16S if kinds[0].dtype == types.int16 else _FLOATS).as_pointer())


@intrinsic
def load(_: Any, matrix: Any, row: Any, column: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        stored = builder.load(_address(context, builder, signature.args, values), align=2)
        if matrix.dtype == types.float32:
            return stored
        return builder.bitcast(builder.shl(builder.zext(stored, _INT32S), _constant(16)), _FLOATS)

    return _VECTOR(matrix, row, column), build


@intrinsic
def store(_: Any, matrix: Any, row: Any, column: Any, vector: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        stored = values[3]
        if matrix.dtype == types.int16:  # Round to nearest.
            rounded = builder.add(builder.bitcast(stored, _INT32S), _constant(0x8000))
            stored = builder.trunc(builder.lshr(rounded, _constant(16)), _INT16S)
        builder.store(stored, _address(context, builder, signature.args, values), align=2)

    return types.none(matrix, row, column, vector), build


@intrinsic
def broadcast(_: Any, number: Any) -> Any:
    return _VECTOR(number), lambda context, builder, _, values: _broadcast(context, builder, values[0], number)


@intrinsic
def _power_of_two(_: Any, shifted: Any) -> Any:
    """2^n, from a float whose lowest bits hold n."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        exponent = builder.add(builder.bitcast(values[0], _INT32S), _constant(127))
        return builder.bitcast(builder.shl(exponent, _constant(23)), _FLOATS)

    return _VECTOR(shifted), build


def _binary(emit: Callable[..., Any]) -> Any:
    """An intrinsic that `emit` generates from two vectors. A number in place of either is broadcast."""

    @intrinsic
    def operation(_: Any, left: Any, right: Any) -> Any:
        def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            return emit(builder, *(_broadcast(context, builder, values[i], signature.args[i]) for i in (0, 1)))

        return _VECTOR(left, right), build

    return operation


def _define(instruction: str, *operators: Any) -> None:
    """Make Python's `operators` compile to an LLVM instruction where either operand is a vector."""
    operation = _binary(lambda builder, *sides: getattr(builder, instruction)(*sides, flags=("contract",)))

    def choose(left, right):  # type: ignore[no-untyped-def]  # Numba needs the lambda's signature to match.
        return (lambda left, right: operation(left, right)) if _VECTOR in (left, right) else None

    for each in operators:
        overload(each, jit_options={"no_cfunc_wrapper": True})(choose)


_define("fadd", operator.add, operator.iadd)
_define("fsub", operator.sub)
_define("fmul", operator.mul)
_define("fdiv", operator.truediv)
maximum = _binary(lambda builder, left, right: builder.select(builder.fcmp_ordered("<", left, right), right, left))


@_binary
def pair_sums(builder: Any, left: Any, right: Any) -> Any:
    """The sums of neighbouring lanes: eight from the left vector, then eight from the right."""
    halves = (ir.Constant(_INT32S, list(range(start, 2 * LANES, 2))) for start in (0, 1))
    return builder.fadd(*(builder.shuffle_vector(left, right, half) for half in halves))


@intrinsic
def rotated(_: Any, vector: Any) -> Any:
    """The vector rotated by four lanes: lane i moves to lane i + 4, modulo 16."""
    order = ir.Constant(_INT32S, [(lane - 4) % LANES for lane in range(LANES)])
    return _VECTOR(vector), lambda context, builder, _, values: builder.shuffle_vector(values[0], values[0], order)


@lean
def exp(x: Any) -> Any:
    """e^x for x ≤ 0, to float32's precision. x is clamped at −50, since subnormal results would be slow."""
    x = maximum(x, -50.0)
    shifted = x * 1.4426950408889634 + 12582912.0  # Adding 1.5 × 2^23 rounds to a whole number.
    # With n that whole number, e^x = 2^n e^r, and r is small enough for a Taylor series.
    r = x - (shifted - 12582912.0) * 0.6931471805599453
    series = 1.0 + r * (1.0 + r * (1 / 2 + r * (1 / 6 + r * (1 / 24 + r * (1 / 120 + r * (1 / 720))))))
    return series * _power_of_two(shifted)
