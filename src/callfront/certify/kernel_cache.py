"""Compile a kernel with plain `numba.njit`, and keep its machine code on disk. Importing this loads Numba.

Numba's own cache does not notice a damaged file, or a change in a helper or a constant. So it only ever sees a fresh
private folder. What it writes there is kept as one file, under a checksum that also covers everything that went into
the code. A stale file thus fails the same test as a damaged one, and is compiled again and replaced.
"""

import hashlib
import marshal
import os
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numba
import numpy as np

_OPTIONS = {"nogil": True, "error_model": "numpy"}
_SETTINGS = ("BOUNDSCHECK", "OPT", "LOOP_VECTORIZE", "SLP_VECTORIZE", "ENABLE_AVX", "CPU_NAME", "CPU_FEATURES")
_CHECKSUM_BYTES = 32
_choosing_folder = threading.Lock()


def load_or_compile(kernel: Any, example: tuple[Any, ...]) -> Callable[..., Any]:
    signature, facts = tuple(map(numba.typeof, example)), list[Any]()
    function = _with_compiled_helpers(kernel, facts, {})
    if numba.config.DISABLE_JIT:
        return function
    # Numba itself tells processors, and its own versions, apart within the files.
    variant = [sys.version, tuple(numba.version_info), *(str(getattr(numba.config, name)) for name in _SETTINGS)]
    name = f"{kernel.__module__}.{kernel.__name__}-{_digest(repr(variant).encode()).hex()[:16]}.nbc"
    key = repr([facts, variant, signature, _OPTIONS, np.__version__, sys.modules["llvmlite"].__version__]).encode()
    folders = _folders(Path(kernel.__code__.co_filename).absolute().parent)
    with suppress(OSError), tempfile.TemporaryDirectory() as private:
        with _choosing_folder:
            usual, numba.config.CACHE_DIR = numba.config.CACHE_DIR, private
            try:
                dispatcher = numba.njit(cache=True, **_OPTIONS)(function)
            finally:
                numba.config.CACHE_DIR = usual
        files = Path(dispatcher.stats.cache_path)
        if files.is_relative_to(private):
            for file, content in _read([folder / name for folder in folders], key).items():
                (files / file).write_bytes(content)
            dispatcher.compile(signature)
            dispatcher.disable_compile()
            if dispatcher.stats.cache_misses:
                _write([folder / name for folder in folders], key, {f.name: f.read_bytes() for f in files.iterdir()})
            return dispatcher
    return numba.njit(signature, **_OPTIONS)(function)


def _with_compiled_helpers(function: FunctionType, facts: list[Any], helpers: dict[Any, Any]) -> FunctionType:
    """A copy of `function` that calls compiled helpers. All the code and constants that it reaches go into `facts`."""
    if function.__closure__ or function.__defaults__:
        raise TypeError(f"{function.__name__} has a closure or default arguments, which the cache's key leaves out")
    namespace = dict(function.__globals__)
    for code in _nested(function.__code__):
        constants = [constant for constant in code.co_consts if not isinstance(constant, CodeType)]
        facts.append((code.co_name, code.co_code, code.co_names, code.co_varnames, code.co_argcount, constants))
        for name in filter(function.__globals__.__contains__, code.co_names):
            value = function.__globals__[name]
            if isinstance(value, FunctionType):
                if value not in helpers:
                    helpers[value] = numba.njit(**_OPTIONS)(_with_compiled_helpers(value, facts, helpers))
                namespace[name] = helpers[value]
                facts.append((name, list(helpers).index(value)))
            elif isinstance(value, int | float | tuple | np.generic | ModuleType):
                facts.append((name, type(value), value.__name__ if isinstance(value, ModuleType) else value))
            else:
                raise TypeError(f"{function.__name__} uses {name}, which is no function, number or module")
    return FunctionType(function.__code__, namespace)


def _nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _nested(constant)


def _folders(source: Path) -> list[Path]:
    """Where to look, in order. A kernel is saved in the first that can be written."""
    subfolder = f"{source.name}_{_digest(os.fsencode(source)).hex()[:16]}"
    home = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"))
    defaults = [source / "__pycache__", home / "numba" / subfolder]
    if not numba.config.CACHE_DIR:
        return defaults
    chosen = Path(numba.config.CACHE_DIR, subfolder)
    with suppress(OSError):
        chosen.mkdir(parents=True, exist_ok=True)
    return [chosen] if os.access(chosen, os.W_OK) else [chosen, *defaults]


def _read(paths: list[Path], key: bytes) -> dict[str, bytes]:
    for path in paths:
        with suppress(OSError):
            content = path.read_bytes()
            if content[:_CHECKSUM_BYTES] == _digest(key + content[_CHECKSUM_BYTES:]):
                return marshal.loads(content[_CHECKSUM_BYTES:])
    return {}


def _write(paths: list[Path], key: bytes, files: dict[str, bytes]) -> None:
    content = marshal.dumps(files)
    for path in paths:
        draft = path.with_name(f".{os.urandom(8).hex()}")
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            draft.write_bytes(_digest(key + content) + content)
            draft.replace(path)
            return
        except OSError:
            with suppress(OSError):
                draft.unlink()


def _digest(content: bytes) -> bytes:
    return hashlib.sha256(content).digest()
