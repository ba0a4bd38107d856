"""The two exceptions that callers are meant to catch, and how a message is worded."""

import reprlib
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any


class InputError(ValueError):
    """Bad input. The message is one line: where, what is wrong, and how to fix it."""


class Interrupted(KeyboardInterrupt):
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


def warn(message: str) -> None:
    """Tell the user of something that is no error: on standard error, unless the host program logs elsewhere."""
    import logging

    logging.getLogger("callfront").warning(message)


def on_terminal() -> bool:
    """Whether a person is watching standard error, so that progress is worth showing."""
    return sys.stderr is not None and sys.stderr.isatty()
