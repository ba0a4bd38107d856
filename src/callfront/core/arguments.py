"""Validation of two kinds of argument that many verbs take: a choice among names, and a path."""

import os
from collections.abc import Collection
from pathlib import Path
from typing import Any

from callfront.core.errors import InputError, quoted

PathLike = str | os.PathLike[str]


def choice(name: str, value: Any, options: Collection[str]) -> str:
    """The option that `value` spells, in any letter case and with - or _.

    >>> choice("order", "Source_First", ("interleaved", "source-first"))
    'source-first'
    """
    if isinstance(value, str) and (word := value.strip().lower().replace("_", "-")) in options:
        return word
    listed = " or ".join(options) if len(options) == 2 else f"one of {', '.join(options)}"
    raise InputError(f"{name} is {quoted(value)}; give {listed}")


def path_of(name: str, value: Any) -> Path:
    """The argument called `name` as a path."""
    if not isinstance(value, str | os.PathLike) or "\0" in str(value):
        raise InputError(f"{name} is {quoted(value)}; give a path")
    return Path(value)
