"""Which source calls to make before asking a verifier, how few can suffice, and the proof."""

from importlib import import_module
from typing import Any

from callfront.verbs import PUBLIC_NAMES

# These two need optional dependencies, and `import *` must work without them.
__all__ = sorted(PUBLIC_NAMES.keys() - {"LanguageModel", "PlanClassifier"})


def __getattr__(name: str) -> Any:
    """Import a name on first use, because NumPy and Numba take longer to load than `--help` may.

    Type checkers and editors find the same names in `__init__.pyi`.
    """
    if name not in PUBLIC_NAMES:
        raise AttributeError(f"module 'callfront' has no attribute {name!r}")
    value = getattr(import_module(f"callfront.{PUBLIC_NAMES[name]}"), name)
    if not isinstance(value, type):
        value = import_module("callfront.core.memory").refusing_when_out_of_memory(value)
        value.__module__ = __name__  # So that pickle finds this wrapper, as when a verb is passed to a pool.
    globals()[name] = value
    return value


def __dir__() -> list[str]:
    return __all__
