"""Worker threads, as many as the system has room for, and the limit on those of NumPy's matrix products."""

import os
import threading
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from functools import cache, partial
from queue import SimpleQueue
from typing import TYPE_CHECKING, Any

from callfront.core.memory import address_space_left

if TYPE_CHECKING:
    from concurrent.futures import Future

_THREAD_BYTES = 72 * 2**20  # The address space that glibc maps for a thread: an 8 MB stack and a 64 MB malloc arena.
_THREADS_SHARE = 0.25  # Of the address space that is left; the rest is for the search's data.


def affordable(threads: int) -> int:
    """`threads`, or fewer if under `ulimit -v` they would take the address space that the search needs."""
    return max(1, int(min(threads, address_space_left() * _THREADS_SHARE / _THREAD_BYTES)))


class ThreadPool:
    """Up to `size` threads, started on demand. If the system refuses one, the others or the caller do its work.

    The standard pool raises in that case, after it has queued the call, so that the call can be neither awaited nor
    safely repeated.
    """

    def __init__(self, size: int) -> None:
        self._size = size
        self._threads: list[threading.Thread] = []
        self._calls: SimpleQueue[Callable[[], None] | None] = SimpleQueue()  # None tells the threads to end.
        weakref.finalize(self, self._calls.put, None)

    def submit(self, function: Callable[..., Any], *arguments: Any) -> "Future[Any]":
        from concurrent.futures import Future

        if len(self._threads) < self._size:
            # A daemon, so that a Ctrl-C that skips `shutdown` cannot keep the interpreter from exiting.
            thread = threading.Thread(target=_work, args=(self._calls,), daemon=True)
            try:
                thread.start()
                self._threads.append(thread)
            except RuntimeError:
                self._size = len(self._threads)
        future: Future[Any] = Future()
        if self._threads:
            self._calls.put(partial(fulfil, future, partial(function, *arguments)))
        else:
            future.set_result(function(*arguments))
        return future

    def shutdown(self) -> None:
        """Wait for the calls that were not cancelled, and end the threads."""
        self._calls.put(None)
        for thread in self._threads:
            thread.join()
        self._size, self._threads = 0, []


def _work(calls: SimpleQueue[Callable[[], None] | None]) -> None:
    while (call := calls.get()) is not None:
        call()
        del call  # An idle thread must not keep a finished search's memory alive.
    calls.put(None)  # For the next thread.


def fulfil(future: "Future[Any]", call: Callable[[], Any]) -> None:
    """Put the result or the exception of `call` into `future`, unless that was cancelled."""
    if future.set_running_or_notify_cancel():
        try:
            future.set_result(call())
        except BaseException as error:
            future.set_exception(error)


@contextmanager
def matrix_threads(threads: int | None) -> Iterator[None]:
    """Limit the threads of NumPy's matrix products (BLAS) to those that the user asked for, if any."""
    limit = None if threads is None else affordable(min(threads, os.cpu_count() or 1))
    with nullcontext() if limit is None else _native_pools().limit(limits=limit, user_api="blas"):
        yield


@cache
def _native_pools() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()
