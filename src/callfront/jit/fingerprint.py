"""The key of a cached kernel: a digest of everything that decides its machine code.

Functions and constants are read from memory, not from their files. So editing a comment recompiles nothing, and a
process that outlives an upgrade cannot store its old code under the new release's key.
"""

import hashlib
import sys
from collections.abc import Iterator
from enum import Enum
from functools import cache
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import llvmlite
import numba
import numpy as np
from numba.core import config, types
from numba.core.dispatcher import Dispatcher

_SETTINGS = ("BOUNDSCHECK", "OPT", "LOOP_VECTORIZE", "SLP_VECTORIZE", "ENABLE_AVX", "DEBUGINFO_DEFAULT")
_DECORATORS = ("callfront.jit.kernel", "callfront.jit.inner_functions")  # These shape every kernel.


def variant(function: FunctionType, signature: tuple[Any, ...], processor: Any) -> str:
    """Tells apart the compiled copies of one function that are valid side by side."""
    settings = [str(getattr(config, name)) for name in _SETTINGS]
    closure = [_describe(cell.cell_contents, []) for cell in function.__closure__ or ()]
    facts = function.__qualname__, closure, list(map(str, signature)), processor, settings, sys.implementation.cache_tag
    return hashlib.sha256(repr(facts).encode()).hexdigest()


def fingerprint(kernel: Any, signature: tuple[Any, ...]) -> bytes:
    """A digest of the libraries' versions, the argument types, and all the code and constants that `kernel` reaches."""
    packages = ("callfront", kernel.py_func.__module__.partition(".")[0])
    reached: list[Any] = []
    facts = [numba.__version__, llvmlite.__version__, np.__version__, _describe((kernel, signature), reached)]
    facts += [_file_digest(sys.modules[name].__file__) for name in _DECORATORS]
    seen = set()
    for definition in reached:  # The list grows as it is read.
        if definition not in seen and _is_inside(definition, packages):
            seen.add(definition)
            digest, used = _summary(definition)
            facts.append(digest)
            reached += used
    return hashlib.sha256(repr(facts).encode()).digest()


def _is_inside(definition: Any, packages: tuple[str, ...]) -> bool:
    module = definition.__name__ if isinstance(definition, ModuleType) else str(definition.__module__)
    return module.partition(".")[0] in packages and module not in _DECORATORS


@cache
def _summary(definition: Any) -> tuple[str, list[Any]]:
    """The digest of one function, class or module, and the other definitions that it uses."""
    used: list[Any] = []
    content: Any
    if isinstance(definition, ModuleType):
        # A module that extends the compiler registers operators and data models, which no kernel names.
        own = [
            value for value in vars(definition).values() if getattr(value, "__module__", None) == definition.__name__
        ]
        content = _file_digest(definition.__file__), own
    elif isinstance(definition, type):
        members = {name: value for name, value in vars(definition).items() if not name.startswith(("__", "_abc_"))}
        content = definition.__bases__, members, vars(definition).get("__init__")
    else:
        code = definition.__code__
        if definition.__doc__ is not None and code.co_consts[:1] == (definition.__doc__,):
            code = code.replace(co_consts=(None, *code.co_consts[1:]))
        closure = [cell.cell_contents for cell in definition.__closure__ or ()]
        names = list(dict.fromkeys(_names(code)))
        content = code, definition.__defaults__, closure, list(_lookups(definition.__globals__, names))
    return hashlib.sha256(_describe(content, used).encode()).hexdigest(), used


def _describe(value: Any, used: list[Any]) -> str:
    """`value` as text that is the same in every process. Definitions are only named, and are appended to `used`."""
    if value is None or isinstance(value, int | float | complex | str | bytes | np.dtype | Enum):
        return repr(value)
    if isinstance(value, tuple | list):
        return f"{getattr(value, '_fields', '')}({','.join([_describe(item, used) for item in value])})"
    if isinstance(value, dict):
        return _describe(list(value.items()), used)
    if isinstance(value, set | frozenset):
        return _describe(sorted(value, key=repr), used)
    if isinstance(value, np.ndarray | np.generic):
        return f"{value.dtype}{value.shape}{value.flags.f_contiguous}{hashlib.sha256(value.tobytes()).hexdigest()}"
    if isinstance(value, CodeType):
        parts = value.co_code, value.co_exceptiontable, value.co_names, value.co_varnames, value.co_argcount
        return repr(parts) + _describe(value.co_consts, used)
    if isinstance(value, types.Type):
        return _describe_type(value, used)
    if isinstance(value, Dispatcher):
        used.append(value.py_func)
        options = sorted(value.targetoptions.items()), value.locals
        return f"{value.py_func.__module__}.{value.py_func.__qualname__}{_describe(options, used)}"
    if isinstance(value, ModuleType):
        return value.__name__
    if isinstance(value, property):
        return _describe(value.fget, used)
    value = getattr(value, "__wrapped__", value)  # An intrinsic wraps the function that generates its code.
    if not isinstance(value, FunctionType | type):
        return str(getattr(value, "__name__", type(value).__name__))
    # A kernel can use a function that is not compiled, or a class, only through an extension of the compiler.
    used.append(value)
    if value.__module__ in sys.modules and (isinstance(value, FunctionType) or issubclass(value, types.Type)):
        used.append(sys.modules[value.__module__])
    return f"{value.__module__}.{value.__qualname__}"


def _describe_type(kind: Any, used: list[Any]) -> str:
    """A Numba type's name leaves out a named tuple's field names, and whatever one of our own types chooses to."""
    details: Any = None
    if isinstance(kind, types.BaseTuple):
        details = getattr(kind, "instance_class", None), getattr(kind, "fields", None), kind.types
    elif not kind.__module__.startswith("numba."):
        details = type(kind), {name: value for name, value in vars(kind).items() if name != "_code"}
    return kind.name + _describe(details, used)


def _lookups(namespace: dict[str, Any], names: list[str], visited: tuple[Any, ...] = ()) -> Iterator[tuple[str, Any]]:
    """The values that `names` have in `namespace`, and in the modules of the same package that they name there."""
    package = namespace["__name__"].partition(".")[0]
    for name in names:
        if name in namespace:
            value = namespace[name]
            yield name, value
            if isinstance(value, ModuleType) and value not in visited and _is_inside(value, ("callfront", package)):
                yield from _lookups(vars(value), names, (*visited, value))


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)


@cache
def _file_digest(path: str) -> str:
    return hashlib.sha256(Path(path).read_bytes()).hexdigest()


for _path in Path(__file__).parent.glob("*.py"):  # Read at import, before an upgrade can replace them.
    _file_digest(str(_path))
