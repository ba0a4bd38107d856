"""The decorators that compile kernels, and the bit operations that kernels share. Importing this loads Numba."""

from collections.abc import Callable
from typing import Any

import numba
from numba.extending import intrinsic

from callfront.jit.cache import KernelCache
from callfront.jit.compiling import watch_compilations
from callfront.jit.inner_functions import inner_function

watch_compilations()


def kernel(function: Callable[..., Any]) -> Any:
    """Compile a function that Python calls. It is cached on disk, releases the GIL, and does not check for x / 0."""
    compiled = numba.njit(nogil=True, error_model="numpy")(function)
    compiled._cache = KernelCache(compiled)
    return compiled


def inner(function: Callable[..., Any]) -> Any:
    """Compile a function that only kernels call, which takes much less time than compiling a kernel."""
    return inner_function(function, error_model="numpy")


def lean(function: Callable[..., Any]) -> Any:
    """Compile an `inner` function that allocates no array, and so can run without reference counting."""
    return inner_function(function, error_model="numpy", _nrt=False)


def inlined(function: Callable[..., Any]) -> Any:
    """Compile a `lean` function that is always inlined, since passing its many arrays costs more than its work."""
    return inner_function(function, error_model="numpy", _nrt=False, forceinline=True)


@intrinsic
def popcount(_: Any, word: Any) -> Any:
    """The number of ones in an integer of any width, as an int64."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return context.cast(builder, builder.ctpop(arguments[0]), word, numba.int64)

    return numba.int64(word), build


@intrinsic
def lowest_bit(_: Any, word: Any) -> Any:
    """The position of an integer's lowest one, as an int64; its width if it is zero."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        position = builder.cttz(arguments[0], context.get_constant(numba.boolean, False))
        return context.cast(builder, position, word, numba.int64)

    return numba.int64(word), build
