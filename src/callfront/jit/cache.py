"""Numba's disk cache, made safe across upgrades and quicker to load."""

import hashlib
import pickle
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys

_CONSTANTS = (int, float, str, tuple, np.generic, np.ndarray)


class KernelCache(FunctionCache):  # type: ignore[misc]
    """Kept beside the source, or in the user's cache folder where the installation is read-only."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        # Numba would first import its whole compiler, which is a third of a small job. Loading needs only the runtime.
        rtsys.initialize(context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(signature, context)

    def _index_key(self, signature: Any, codegen: Any) -> Any:
        # Numba's key covers the kernel's own file, and so would run a stale copy of a callee that an upgrade changed.
        return *super()._index_key(signature, codegen), _fingerprint(self._py_func)


def _fingerprint(kernel: FunctionType) -> bytes:
    """A digest of all that is compiled into `kernel`: the files of the functions it reaches, and their constants."""
    package = kernel.__module__.partition(".")[0]
    digest, reached = hashlib.sha256(), [kernel]
    for function in reached:
        digest.update(_file_digest(function.__code__.co_filename))
        for value in _globals_used(function, package):
            callee = getattr(value, "__wrapped__", value)
            if isinstance(value, _CONSTANTS):
                digest.update(pickle.dumps(value))
            elif isinstance(callee, FunctionType) and callee.__module__.startswith(package) and callee not in reached:
                reached.append(callee)
    return digest.digest()


def _globals_used(function: FunctionType, package: str) -> Iterator[Any]:
    names = list(_names(function.__code__))
    for value in map(function.__globals__.get, names):
        yield value
        if isinstance(value, ModuleType) and value.__name__.startswith(package):
            yield from map(vars(value).get, names)


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)


@cache
def _file_digest(path: str) -> bytes:
    return hashlib.sha256(Path(path).read_bytes()).digest()
