"""Sixteen floats as one value in a kernel.

Numba has no bfloat16, and does not vectorise loops as short as an attention head. LLVM splits these
vectors to fit any processor's registers. An int16 matrix holds bfloat16 numbers; sums are always in float32.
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
_WORDS = ir.VectorType(ir.IntType(32), LANES)
_HALVES = ir.VectorType(ir.IntType(16), LANES)


class Lanes(types.Type):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__(name="callfront.Lanes")


_LANES = Lanes()
register_model(Lanes)(lambda manager, kind: models.PrimitiveModel(manager, kind, _FLOATS))


def _words(number: int) -> Any:
    return ir.Constant(_WORDS, [number] * LANES)


def _spread(context: Any, builder: Any, value: Any, kind: Any) -> Any:
    if kind == _LANES:
        return value
    first = builder.insert_element(_FLOATS(None), context.cast(builder, value, kind, types.float32), ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, _words(0))


def _address(context: Any, builder: Any, kinds: Any, values: Any) -> Any:
    matrix = context.make_array(kinds[0])(context, builder, values[0])
    indices = [context.cast(builder, values[i], kinds[i], types.intp) for i in (1, 2)]
    pointer = cgutils.get_item_pointer(context, builder, kinds[0], matrix, indices)
    return builder.bitcast(pointer, (_HALVES if kinds[0].dtype == types.int16 else _FLOATS).as_pointer())


def _call(builder: Any, name: str, result: Any, *arguments: Any, flags: tuple[str, ...] = ()) -> Any:
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v{LANES}f32")
    return builder.call(function, arguments, fastmath=flags)


@intrinsic
def load(_: Any, matrix: Any, row: Any, column: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        stored = builder.load(_address(context, builder, signature.args, values), align=2)
        if matrix.dtype == types.float32:
            return stored
        return builder.bitcast(builder.shl(builder.zext(stored, _WORDS), _words(16)), _FLOATS)

    return _LANES(matrix, row, column), build


@intrinsic
def store(_: Any, matrix: Any, row: Any, column: Any, lanes: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        stored = values[3]
        if matrix.dtype == types.int16:  # Round to nearest.
            rounded = builder.add(builder.bitcast(stored, _WORDS), _words(0x8000))
            stored = builder.trunc(builder.lshr(rounded, _words(16)), _HALVES)
        builder.store(stored, _address(context, builder, signature.args, values), align=2)

    return types.none(matrix, row, column, lanes), build


@intrinsic
def spread(_: Any, number: Any) -> Any:
    return _LANES(number), lambda context, builder, _, values: _spread(context, builder, values[0], number)


@intrinsic
def total(_: Any, lanes: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        zero = ir.FloatType()(-0.0)
        return _call(builder, "vector.reduce.fadd", zero.type, zero, values[0], flags=("reassoc",))

    return types.float32(lanes), build


@intrinsic
def _power_of_two(_: Any, shifted: Any) -> Any:
    """2^n, from a float whose lowest bits hold n."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        exponent = builder.add(builder.bitcast(values[0], _WORDS), _words(127))
        return builder.bitcast(builder.shl(exponent, _words(23)), _FLOATS)

    return _LANES(shifted), build


def _paired(emit: Callable[..., Any]) -> Any:
    """A lanewise operation on two vectors, either of which may be a number."""

    @intrinsic
    def operation(_: Any, left: Any, right: Any) -> Any:
        def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            return emit(builder, *(_spread(context, builder, values[i], signature.args[i]) for i in (0, 1)))

        return _LANES(left, right), build

    return operation


def _define(instruction: str, *operators: Any) -> None:
    operation = _paired(lambda builder, *sides: getattr(builder, instruction)(*sides, flags=("contract",)))

    def choose(left, right):  # type: ignore[no-untyped-def]  # Numba wants the lambda's very signature.
        return (lambda left, right: operation(left, right)) if _LANES in (left, right) else None

    for each in operators:
        overload(each, jit_options={"no_cfunc_wrapper": True})(choose)


_define("fadd", operator.add, operator.iadd)
_define("fsub", operator.sub)
_define("fmul", operator.mul)
_define("fdiv", operator.truediv)
larger = _paired(lambda builder, left, right: builder.select(builder.fcmp_ordered("<", left, right), right, left))
with_sign = _paired(lambda builder, size, sign: _call(builder, "copysign", _FLOATS, size, sign))


@_paired
def pair_sums(builder: Any, left: Any, right: Any) -> Any:
    """The sums of neighbouring lanes: eight from the left vector, then eight from the right."""
    halves = (ir.Constant(_WORDS, list(range(start, 2 * LANES, 2))) for start in (0, 1))
    return builder.fadd(*(builder.shuffle_vector(left, right, half) for half in halves))


@intrinsic
def rolled(_: Any, lanes: Any) -> Any:
    """Every lane moved four places on, and the last four to the front."""
    order = ir.Constant(_WORDS, [(lane - 4) % LANES for lane in range(LANES)])
    return _LANES(lanes), lambda context, builder, _, values: builder.shuffle_vector(values[0], values[0], order)


@lean
def exp(x: Any) -> Any:
    """e^x for x ≤ 0, to float32's precision. It stops at e^-50, since subnormal numbers are slow."""
    x = larger(x, -50.0)
    shifted = x * 1.4426950408889634 + 12582912.0  # Adding 1.5 × 2^23 rounds to a whole number.
    r = x - (shifted - 12582912.0) * 0.6931471805599453
    series = 1.0 + r * (1.0 + r * (1 / 2 + r * (1 / 6 + r * (1 / 24 + r * (1 / 120 + r * (1 / 720))))))
    return series * _power_of_two(shifted)
