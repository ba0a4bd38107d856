"""SIMD vectors of 32 integers, raw pointers and atomics for kernels. LLVM maps them onto any processor."""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

WIDTH = 32
_INDEX = ir.IntType(32)


class Vector(types.Type):  # type: ignore[misc]
    """WIDTH integers of one type. `+` and `-` act lane by lane, and wrap around."""

    def __init__(self, lane: Any) -> None:
        self.lane = lane
        super().__init__(f"Vector({lane})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, vector: Vector) -> None:
        super().__init__(manager, vector, _vector(vector.lane))


def _vector(lane: Any) -> Any:
    return ir.VectorType(ir.IntType(lane.bitwidth), WIDTH)


def _define(operation: Callable[..., Any], instruction: str) -> None:
    type_callable(operation)(lambda _: lambda a, b: a if isinstance(a, Vector) and a == b else None)
    lower_builtin(operation, Vector, Vector)(lambda _, builder, __, pair: getattr(builder, instruction)(*pair))


_define(operator.add, "add")
_define(operator.sub, "sub")


def _address(builder: Any, pointer: Any, index: Any, lane: Any) -> Any:
    return builder.bitcast(builder.gep(pointer, [index]), _vector(lane).as_pointer())


def _repeated(builder: Any, value: Any, lane: Any) -> Any:
    zeros = _vector(lane)(None)
    first = builder.insert_element(zeros, builder.trunc(value, zeros.type.element), _INDEX(0))
    return builder.shuffle_vector(first, zeros, ir.VectorType(_INDEX, WIDTH)(None))


def _chosen(builder: Any, order: str, a: Any, b: Any) -> Any:
    return builder.select(builder.icmp_signed(order, a, b), a, b)


@intrinsic
def at(_: Any, pointer: Any, index: Any) -> Any:
    """The pointer to `pointer[index]`."""
    return pointer(pointer, types.int64), lambda _, builder, __, given: builder.gep(given[0], [given[1]])


@intrinsic
def load(_: Any, pointer: Any, index: Any) -> Any:
    """The vector that starts at `pointer[index]`."""

    def build(_: Any, builder: Any, __: Any, given: Any) -> Any:
        return builder.load(_address(builder, given[0], given[1], pointer.dtype), align=2)

    return Vector(pointer.dtype)(pointer, types.int64), build


@intrinsic
def store(_: Any, pointer: Any, index: Any, vector: Any) -> Any:
    """Write `vector` from `pointer[index]` on."""

    def build(_: Any, builder: Any, __: Any, given: Any) -> None:
        builder.store(given[2], _address(builder, given[0], given[1], pointer.dtype), align=2)

    return types.void(pointer, types.int64, vector), build


@intrinsic
def splat(_: Any, like: Any, value: Any) -> Any:
    """`value` in every lane, in the type that the pointer `like` points to."""

    def build(_: Any, builder: Any, __: Any, given: Any) -> Any:
        return _repeated(builder, given[1], like.dtype)

    return Vector(like.dtype)(like, types.int64), build


@intrinsic
def masked(_: Any, vector: Any, bits: Any) -> Any:
    """`vector` where the low WIDTH bits of `bits` are set, and 0 elsewhere."""

    def build(_: Any, builder: Any, __: Any, given: Any) -> Any:
        mask = builder.bitcast(builder.trunc(given[1], _INDEX), ir.VectorType(ir.IntType(1), WIDTH))
        return builder.select(mask, given[0], given[0].type(None))

    return vector(vector, types.int64), build


@intrinsic
def larger(_: Any, a: Any, b: Any) -> Any:
    """The maximum in each lane."""
    return a(a, b), lambda _, builder, __, pair: _chosen(builder, ">", *pair)


@intrinsic
def smaller(_: Any, a: Any, b: Any) -> Any:
    """The minimum in each lane."""
    return a(a, b), lambda _, builder, __, pair: _chosen(builder, "<", *pair)


@intrinsic
def by_sign(_: Any, signs: Any, negative: Any, other: Any) -> Any:
    """`negative` in the lanes where `signs` is below 0, and `other` elsewhere."""

    def build(_: Any, builder: Any, __: Any, given: Any) -> Any:
        return builder.select(builder.icmp_signed("<", given[0], given[0].type(None)), given[1], given[2])

    return signs(signs, negative, other), build


@intrinsic
def largest(_: Any, vector: Any) -> Any:
    """The largest lane, as an int64."""

    def build(_: Any, builder: Any, __: Any, given: Any) -> Any:
        rest, width = given[0], WIDTH
        while width := width // 2:
            indices = ir.VectorType(_INDEX, width)
            low, high = (indices(list(range(start, start + width))) for start in (0, width))
            halves = (builder.shuffle_vector(rest, rest, half) for half in (low, high))
            rest = _chosen(builder, ">", *halves)
        return builder.sext(builder.extract_element(rest, _INDEX(0)), ir.IntType(64))

    return types.int64(vector), build


def _atomic(operation: str) -> Any:
    def typed(_: Any, pointer: Any, value: Any) -> Any:
        def build(_: Any, builder: Any, __: Any, given: Any) -> Any:
            return builder.atomic_rmw(operation, given[0], given[1], "acq_rel")

        return types.int64(pointer, types.int64), build

    return intrinsic(typed)


# Each changes `pointer[0]` atomically, and returns what it held before.
exchange, fetch_add, fetch_max = _atomic("xchg"), _atomic("add"), _atomic("max")
