"""SIMD operations on a row of 64 int32 gains, one lane for each response. A set of responses is one 64-bit word."""

from typing import Any

import numba
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic

LANES = 64
_INT, _WORD = ir.IntType(32), ir.IntType(LANES)
_GAINS, _FLAGS = ir.VectorType(_INT, LANES), ir.VectorType(ir.IntType(1), LANES)


def _broadcast(builder: Any, number: Any) -> Any:
    first = builder.insert_element(_GAINS(None), number, _INT(0))
    return builder.shuffle_vector(first, first, _GAINS(None))


def _data_pointer(context: Any, builder: Any, signature: Any, arguments: Any, place: int) -> Any:
    return context.make_array(signature.args[place])(context, builder, arguments[place]).data


def _row(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """A pointer to the gains at a depth, which are the first two arguments."""
    gains = builder.bitcast(_data_pointer(context, builder, signature, arguments, 0), _GAINS.as_pointer())
    return builder.gep(gains, [arguments[1]])


@intrinsic
def subtract_worlds(_: Any, gains: Any, depth: Any, accepted: Any, units: Any, worlds: Any, count: Any) -> Any:
    """Set `gains[depth + 1]` to `gains[depth]` less what the first `count` of `worlds` add to it.

    A world adds its `units` to each response in its set `accepted`. The sums stay in registers.
    """

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        row = _row(context, builder, signature, arguments)
        words, amounts, places = (_data_pointer(context, builder, signature, arguments, place) for place in (2, 3, 4))
        rest = cgutils.alloca_once(builder, _GAINS)
        builder.store(builder.load(row, align=4), rest)
        with cgutils.for_range(builder, arguments[5]) as loop:
            world = builder.load(builder.gep(places, [loop.index]))
            flags = builder.load(builder.bitcast(builder.gep(words, [world]), _FLAGS.as_pointer()), align=8)
            before = builder.load(rest)
            after = builder.sub(before, _broadcast(builder, builder.load(builder.gep(amounts, [world]))))
            builder.store(builder.select(flags, after, before), rest)
        builder.store(builder.load(rest), builder.gep(row, [_INT(1)]), align=4)

    return numba.void(gains, numba.int64, accepted, units, worlds, numba.int64), build


@intrinsic
def gains_above(_: Any, gains: Any, depth: Any, least: Any) -> Any:
    """The set of responses that gain more than `least`, which fits in 32 bits."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        row = builder.load(_row(context, builder, signature, arguments), align=4)
        return builder.bitcast(builder.icmp_signed(">", row, _broadcast(builder, arguments[2])), _WORD)

    return numba.uint64(gains, numba.int64, numba.int32), build


@intrinsic
def largest_gain(_: Any, gains: Any, depth: Any, among: Any) -> Any:
    """The first response of largest gain in the set `among`, which is not empty."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        row = builder.load(_row(context, builder, signature, arguments), align=4)
        values = builder.select(builder.bitcast(arguments[2], _FLAGS), row, _GAINS([-1] * LANES))
        kind = ir.FunctionType(_INT, [_GAINS])
        maximum = cgutils.get_or_insert_function(builder.module, kind, f"llvm.vector.reduce.smax.v{LANES}i32")
        ties = builder.icmp_signed("==", values, _broadcast(builder, builder.call(maximum, [values])))
        return builder.cttz(builder.bitcast(ties, _WORD), cgutils.true_bit)

    return numba.uint64(gains, numba.int64, numba.uint64), build
