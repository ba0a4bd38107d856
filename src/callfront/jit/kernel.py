"""How kernels are compiled, and the bit operations that they share. Importing this loads Numba."""

import sys
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numba
from numba.core import event
from numba.extending import intrinsic

from callfront.jit.cache import KernelCache
from callfront.jit.inner_functions import part
from callfront.search.driver import Driver, on_terminal


def kernel(function: Callable[..., Any]) -> Any:
    """A function that Python calls: cached on disk, free of the interpreter lock, with C's division."""
    compiled = numba.njit(nogil=True, error_model="numpy")(function)
    with suppress(RuntimeError):  # No folder at all is writable, so each process compiles for itself.
        compiled._cache = KernelCache(function)
    return compiled


def inner(function: Callable[..., Any]) -> Any:
    """A function that only kernels call. It compiles much sooner than a kernel does."""
    return part(function, error_model="numpy")


def lean(function: Callable[..., Any]) -> Any:
    """An `inner` function that creates no array, and so is spared the counting of references to them."""
    return part(function, error_model="numpy", _nrt=False)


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


class _CompileClock(event.Listener):  # type: ignore[misc]
    """Tells the user why a first run is slow, and the driver how long that took."""

    depth = 0
    started = 0.0
    announced = False

    def on_start(self, compiling: Any) -> None:
        self.depth += 1
        if self.depth == 1:
            self.started = time.monotonic()
        ours = compiling.data["dispatcher"].py_func.__module__.startswith("callfront.")
        if ours and not self.announced and on_terminal():
            self.announced = True
            print("Compiling for this processor; later runs start at once.", file=sys.stderr)

    def on_end(self, _: Any) -> None:
        self.depth -= 1
        if self.depth == 0:
            Driver.compile_seconds += time.monotonic() - self.started


event.register("numba:compile", _CompileClock())
