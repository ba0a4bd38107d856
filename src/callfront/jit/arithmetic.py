"""Scalar arithmetic that Numba has no spelling for."""

from typing import Any

from llvmlite import ir
from numba import float64, int64
from numba.extending import intrinsic

FRACTION_BITS = 62


@intrinsic
def fixed_product(_: Any, left: Any, right: Any) -> Any:
    """⌊left × right / 2^FRACTION_BITS⌋ of two non-negative int64s, through a 128-bit product."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        wide = ir.IntType(128)
        product = builder.mul(*(builder.zext(argument, wide) for argument in arguments))
        return builder.trunc(builder.lshr(product, wide(FRACTION_BITS)), ir.IntType(64))

    return int64(int64, int64), build


@intrinsic
def plus(_: Any, total: Any, term: Any) -> Any:
    """A sum whose order the compiler may change, which lets a loop of them use vector instructions."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.fadd(*arguments, flags=("reassoc", "contract"))

    return float64(float64, float64), build
