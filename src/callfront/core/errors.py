"""The two exceptions that callers are meant to catch, and helpers for messages to the user."""

import copyreg
import reprlib
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any


class _Picklable(BaseException):
    """An exception that can leave a worker process, whatever arguments its constructor takes."""

    def __reduce__(self) -> tuple[Any, ...]:
        # By default, unpickling calls the constructor with the message, which fails for any other signature.
        return copyreg.__newobj__, (type(self), *self.args), vars(self)  # type: ignore[attr-defined]


class InputError(_Picklable, ValueError):
    """Bad input. The message is one line: where, what is wrong, and how to fix it."""


class Interrupted(_Picklable, KeyboardInterrupt):
    """Ctrl-C stopped a search. `result` holds the best answer found and the proved bounds."""

    def __init__(self, result: Any) -> None:
        super().__init__("the search was interrupted; its bounds are in this exception's .result")
        self.result = result


def quoted(value: object) -> str:
    """A user's value as a message shows it: quoted, on one line and cut short."""
    return reprlib.repr(value.item() if hasattr(value, "item") and not getattr(value, "ndim", 0) else value)


@contextmanager
def place(where: object) -> Iterator[None]:
    """Put `where`, such as a file's name, in front of any input error from the block."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{where}: {error}") from None


@contextmanager
def needing(requirement: str = "'callfront[ruler]'") -> Iterator[None]:
    """Turn a failed import of an optional package into an error that says what to install."""
    try:
        yield
    except ModuleNotFoundError as error:
        package = (error.name or "").partition(".")[0]
        raise InputError(f"this needs the package {package}, which is missing; run pip install {requirement}") from None


def warn(message: str) -> None:
    """Log a warning. It appears on standard error unless the host program has configured logging."""
    import logging

    logging.getLogger("callfront").warning(message)


def on_terminal() -> bool:
    """Whether a person is watching standard error, so that progress is worth showing."""
    return sys.stderr is not None and sys.stderr.isatty()
