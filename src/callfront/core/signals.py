"""Ctrl-C, SIGTERM and SIGHUP. During a search they ask it to stop; at any other time they raise KeyboardInterrupt."""

import os
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

# `timeout` and a closing terminal each send their signal twice, and the repeat must not abort the clean-up.
_REPEAT_SECONDS = 1.0
# For each search that is running on the main thread, outermost first: its process, and what to call on a signal.
_listeners: list[tuple[int, Callable[[], None]]] = []


@contextmanager
def on_interrupt(listener: Callable[[], None]) -> Iterator[None]:
    """Within the block, a Ctrl-C calls `listener`, and those of any enclosing blocks, instead of raising."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    entry = os.getpid(), listener
    _listeners.append(entry)
    try:
        with _replacing(signal.SIGINT, signal.default_int_handler, _interrupt):
            yield
    finally:
        _listeners.remove(entry)


@contextmanager
def terminating_like_ctrl_c() -> Iterator[None]:
    """Within the block, SIGTERM and SIGHUP act as Ctrl-C. This is for the command: a library leaves them alone."""
    quiet_until = 0.0

    def terminate(*_: Any) -> None:
        nonlocal quiet_until
        if time.monotonic() >= quiet_until:
            quiet_until = time.monotonic() + _REPEAT_SECONDS
            _interrupt()

    with ExitStack() as stack:
        if threading.current_thread() is threading.main_thread():
            for number in signal.Signals:
                if number.name in ("SIGTERM", "SIGHUP"):  # Windows has no SIGHUP.
                    stack.enter_context(_replacing(number, signal.SIG_DFL, terminate))
        yield


def _interrupt(*_: Any) -> None:
    # A forked child inherits the listeners of searches that are running only in its parent.
    listeners = [listener for process, listener in _listeners if process == os.getpid()]
    if not listeners:
        raise KeyboardInterrupt
    for listener in listeners:
        listener()


@contextmanager
def _replacing(number: int, default: Any, handler: Callable[..., None]) -> Iterator[None]:
    """Handle a signal, unless the host program has its own handler or ignores it, as `nohup` does."""
    if signal.getsignal(number) != default:
        yield
        return
    signal.signal(number, handler)
    try:
        yield
    finally:
        signal.signal(number, default)
