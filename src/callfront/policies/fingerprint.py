"""Digests of everything that a run's functions can be seen to depend on, so that a log can tell two cases apart.

A fingerprint maps the name of a part, such as "verify: variable problem", to its digest. When in doubt a digest
differs, since a wrongly refused log costs one option and a wrongly accepted one returns another case's answer.
"""

import contextlib
import hashlib
import io
import os
import re
import secrets
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextvars import ContextVar
from pathlib import Path
from types import BuiltinMethodType, CodeType, FunctionType, MethodType, MethodWrapperType, ModuleType
from typing import Any
from weakref import WeakKeyDictionary

from callfront.policies.commands import Program
from callfront.policies.solver_commands import FeatureCommand, SolverCommand

Fingerprint = dict[str, str]

_MOST_OBJECTS, _MOST_BYTES = 1_000_000, 2**28  # Of one part. A larger one is known by its identity alone.
_MOST_NAMES = 2000  # Words that are tried as the names of files.
_LARGEST_READ = 2**20  # A larger file is known by its size and time of modification.
_WORD = re.compile(r"[\w./+-]+")
# Locks, sockets and the like change by themselves and never hold a case, so only their type counts.
_IGNORED_MODULES = re.compile(
    r"_?(?:thread|threading|ssl|socket|select|selectors|asyncio|concurrent|logging|weakref|abc)\b"
)
_identities: WeakKeyDictionary[Any, str] = WeakKeyDictionary()


def fingerprint(functions: Mapping[str, Any], log: Path) -> Fingerprint:
    """The parts of each action's function or features, with the files and environment variables that they name."""
    parts: Fingerprint = {}
    for action, function in functions.items():
        texts: dict[str, None] = {}
        own = {name: _digest(value, texts) for name, value in _parts(function)}
        parts |= {f"{action}: {name}": digest for name, digest in (own | _surroundings(texts, log)).items()}
    return parts


def is_outside(part: str) -> bool:
    """Whether a part is a file or an environment variable, and so no part of the function itself."""
    return part.partition(": ")[2].startswith(("file ", "environment "))


def _parts(function: Any) -> Iterable[tuple[str, Any]]:
    if isinstance(program := getattr(function, "__self__", None), Program):
        return [("command", program.words), ("working directory", os.getcwd())]
    if isinstance(function, SolverCommand | FeatureCommand):
        return [("command", function.words), ("working directory", os.getcwd())]
    if isinstance(function, FunctionType):
        return _function_parts(function)
    if callable(function):
        return [("function", function)]
    return [
        ("features", sorted(((key, function[key]) for key in list(function.keys())), key=lambda pair: str(pair[0])))
    ]


def _function_parts(function: FunctionType) -> Iterator[tuple[str, Any]]:
    """Its code, and the values that it reads from enclosing scopes. A library's global variables are left out."""
    code, own = function.__code__, _is_users(function.__globals__.get("__name__"))
    yield "function", (code if own else (function.__module__, function.__qualname__))
    yield "defaults", (function.__defaults__, function.__kwdefaults__, vars(function))
    names = sorted(_names_in(code)) if own else []
    variables = {name: function.__globals__[name] for name in names if name in function.__globals__}
    for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
        with contextlib.suppress(ValueError):  # It has not been assigned yet.
            variables[name] = cell.cell_contents
    for name, value in variables.items():
        if isinstance(value, ModuleType) and _is_users(value.__name__):  # As in `settings.problem`.
            yield f"variable {name}", [(key, vars(value)[key]) for key in names if key in vars(value)]
        else:
            yield f"variable {name}", value


def _names_in(code: CodeType) -> set[str]:
    return set(code.co_names).union(*(_names_in(inner) for inner in code.co_consts if isinstance(inner, CodeType)))


def _is_users(module: str | None) -> bool:
    """Whether a module is neither Python's, nor an installed package's, nor ours."""
    if (module or "").partition(".")[0] in (*sys.stdlib_module_names, "callfront"):
        return False
    return not re.search("(?:site|dist)-packages", getattr(sys.modules.get(module or ""), "__file__", None) or "")


def _digest(root: Any, texts: dict[str, None]) -> str:
    """A digest of `root` and all that it refers to, equal in every process. Its short strings are added to `texts`."""
    digest, pending, size = hashlib.sha256(), [root], 0
    seen: dict[int, tuple[int, Any]] = {}  # It holds each object, so that no other can be given the same id.
    for _ in range(_MOST_OBJECTS):
        if not pending:
            return digest.hexdigest()[:32]
        value = pending.pop()
        if type(value) is str and len(value) < 4096:
            texts[value] = None
        if type(value) in (bytes, bytearray):
            data = value
        elif value is None or value is ... or type(value) in (str, int, bool, float, complex):
            data = (hex(value) if type(value) is int else ascii(value)).encode()
        elif id(value) in seen and type(value) is not tuple:
            data = b"@%d" % seen[id(value)][0]
        else:
            if type(value) is not tuple:  # Whether two equal tuples are one object is an accident.
                seen[id(value)] = len(seen), value
            pending += (contents := _contents(value))
            data = b"#%d" % len(contents)
        digest.update(b"%s %d " % (type(value).__qualname__.encode(), len(data)) + data)
        if (size := size + len(data)) > _MOST_BYTES:
            break
    return _identity(root)


def _contents(value: Any) -> list[Any]:
    """What determines an object. For most that is what `pickle` would store, though nothing is pickled."""
    if type(value) in (list, tuple):
        return list(value)
    if type(value) is dict:
        return list(value.items())
    if isinstance(value, set | frozenset):
        return sorted(value, key=repr)
    if isinstance(value, FunctionType):
        return list(_function_parts(value))
    if isinstance(value, CodeType):
        return [value.co_code, value.co_consts, value.co_names]
    if isinstance(value, MethodType):
        return [value.__func__, value.__self__]
    if isinstance(value, BuiltinMethodType | MethodWrapperType):
        return [value.__name__, value.__self__]
    if isinstance(value, type):
        members = dict(vars(value)) if _is_users(value.__module__) else {}
        used = [item for item in members.items() if not re.fullmatch(r"__(?!call__|getitem__)\w+__|_abc_impl", item[0])]
        return [value.__module__, value.__qualname__, *used, *(value.__bases__ if members else ())]
    if isinstance(value, ModuleType):
        return [value.__name__]
    if isinstance(value, property | staticmethod | classmethod):
        return [value.fget if isinstance(value, property) else value.__func__]
    if isinstance(value, os.PathLike):
        return [os.fspath(value)]
    if isinstance(value, io.IOBase) and hasattr(value, "name"):
        return [value.name]
    if isinstance(value, ContextVar):
        return [value.get(None)]
    if value is os.environ or _IGNORED_MODULES.match(type(value).__module__):
        return list(getattr(value, "__dict__", {}).items()) if type(value).__name__ == "_local" else []
    try:
        reduced = value.__reduce_ex__(4)
        # The fourth and fifth items iterate over a container's elements.
        return [reduced] if isinstance(reduced, str) else [*reduced[:3], *(list(items or ()) for items in reduced[3:5])]
    except Exception:  # Any class may refuse, with any error.
        return [_identity(value)]


def _identity(value: Any) -> str:
    """A random name for an object that cannot be read. It matches only that very object, in this process."""
    try:
        return _identities.setdefault(value, secrets.token_hex(16))
    except TypeError:  # It has no hash, or takes no weak reference.
        return secrets.token_hex(16)


def _surroundings(texts: Iterable[str], log: Path) -> Fingerprint:
    """The files that the texts name, and the environment variables that they or those files mention."""
    names = list(dict.fromkeys(name for text in texts for name in (text, *_WORD.findall(text))))
    parts, mentions = {}, list(names)
    for name in names[:_MOST_NAMES]:
        with contextlib.suppress(OSError, ValueError):
            if (path := Path(name)).is_file() and not path.samefile(log):
                status = path.stat()
                content = path.read_bytes() if status.st_size <= _LARGEST_READ else None
                parts[f"file {name}"] = _digest(
                    (status.st_size, status.st_mtime_ns) if content is None else content, {}
                )
                if content and b"\0" not in content:
                    mentions.append(content.decode(errors="replace"))
    for name in os.environ.keys() & set(re.findall(r"\w\w+", " ".join(mentions))):
        parts[f"environment variable {name}"] = _digest(os.environ[name], {})
    return parts
