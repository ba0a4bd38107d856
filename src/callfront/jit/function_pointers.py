"""Kernels that others call by address, so that a job compiles only those that it needs, and each only once.

Numba compiles a callee again inside each of its callers, whether or not the call is ever made.
"""

from functools import cache
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic


@intrinsic
def call(_: Any, address: Any, space: Any, level: Any) -> Any:
    """The integer that the routine at `address` returns for `space` and `level`."""

    def build(_: Any, builder: Any, __: Any, given: Any) -> Any:
        shape = ir.FunctionType(given[2].type, [given[1].type, given[2].type])
        return builder.call(builder.inttoptr(given[0], shape.as_pointer()), given[1:])

    return types.int64(types.int64, space, types.int64), build


@cache
def address_of(routine: Any, space: Any) -> int:
    """Compile or load the kernel `routine` for a type of space."""
    routine.compile(types.int64(space, types.int64))
    return types.CompileResultWAP(routine.overloads[space, types.int64]).__wrapper_address__()
