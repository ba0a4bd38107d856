"""The one place that knows about time limits, Ctrl-C, progress and threads."""

import math
import os
import signal
import sys
import threading
import time
from collections import deque
from collections.abc import Callable
from numbers import Real
from typing import TYPE_CHECKING, Any, ClassVar, Protocol, Self, TypeVar

from callfront.core.errors import InputError, Interrupted, quoted
from callfront.core.numbers import count

if TYPE_CHECKING:
    from concurrent.futures import Future, ThreadPoolExecutor

    from rich.status import Status

TIME_LIMIT = "time limit"
INTERRUPTED = "interrupted"

_WIDEST_WINDOW = 128
_SLICES_PER_WIDENING = 4
_QUIET_SECONDS = 0.5

State = TypeVar("State")
Found = TypeVar("Found")
Result = TypeVar("Result")


class Search(Protocol[State, Found]):
    """A search in slices of counted work, each a few milliseconds long."""

    def split(self) -> State | None:
        """The next slice, carrying the best bound so far; None if there is none until more is merged."""

    def advance(self, state: State) -> Found:
        """Work through one slice. It runs on any thread, so it changes nothing that others read."""

    def merge(self, found: Found) -> None:
        """Take in a slice's findings, and keep what it left unfinished for a later `split`."""

    def progress(self) -> str:
        """One line for the terminal: the bounds so far."""


class Driver:
    """Runs the searches of one verb: `with Driver(...) as driver: return driver.deliver(solve(driver))`.

    Inside the block the first Ctrl-C only sets `stopped`, so a solver always winds up between two slices
    with sound bounds. A second Ctrl-C aborts.
    """

    # Kept by `core.kernel`. Compiling is not searching, so it does not count against a time limit.
    compile_seconds: ClassVar[float] = 0.0

    def __init__(self, time_limit: float | None = None, threads: int | None = None) -> None:
        self._limit = seconds_allowed(time_limit)
        self.threads = _usable_cores() if threads is None else count("threads", threads, 1)
        self.stopped: str | None = None
        self._started = time.monotonic() - Driver.compile_seconds
        self._next_report = _QUIET_SECONDS
        self._owns_signal = False
        self._pool: ThreadPoolExecutor | None = None
        self._line: Status | None = None

    def __enter__(self) -> Self:
        # A handler that the host program installed is its own business.
        self._owns_signal = (
            threading.current_thread() is threading.main_thread()
            and signal.getsignal(signal.SIGINT) is signal.default_int_handler
        )
        if self._owns_signal:
            signal.signal(signal.SIGINT, self._on_interrupt)
        return self

    def __exit__(self, *_: object) -> None:
        if self._pool is not None:
            self._pool.shutdown(cancel_futures=True)
        if self._line is not None:
            self._line.stop()
        if self._owns_signal:
            signal.signal(signal.SIGINT, signal.default_int_handler)

    @property
    def elapsed(self) -> float:
        return time.monotonic() - Driver.compile_seconds - self._started

    @property
    def remaining(self) -> float:
        """Seconds until the time limit; infinite without one."""
        return self._limit - self.elapsed

    def reserve(self, seconds: float) -> None:
        """Stop this much sooner, since winding up will take so long."""
        self._limit -= seconds

    def should_stop(self, progress: Callable[[], str] | None = None) -> bool:
        """Whether to wind up now. A plain loop calls this once a round, and so shows its progress."""
        elapsed = self.elapsed
        if self.stopped is None and elapsed >= self._limit:
            self.stopped = TIME_LIMIT
        if progress is not None and elapsed >= self._next_report:
            self._next_report = elapsed + 0.1
            self._report(progress, elapsed)
        return self.stopped is not None

    def run(self, search: Search[State, Found]) -> bool:
        """Drive `search` to its end (True) or until it must stop (False).

        Slices are merged in the order of their splitting, and the number in flight depends only on how
        many were merged. So the calls to `split` and `merge`, and with them the answer and its ties, are
        the same on any number of threads. A lone slice runs here, so a tiny problem starts no thread.
        """
        waiting: deque[State] = deque()
        running: deque[Future[Found]] = deque()
        merged = 0
        while True:
            width = min(_WIDEST_WINDOW, 1 + merged // _SLICES_PER_WIDENING)
            while len(waiting) + len(running) < width and (state := search.split()) is not None:
                waiting.append(state)
            if not waiting and not running:
                return True
            if self.should_stop(search.progress):
                for future in running:
                    future.cancel()
                return False
            if self.threads > 1 and len(waiting) + len(running) > 1:
                while waiting:
                    running.append(self._workers().submit(search.advance, waiting.popleft()))
            search.merge(running.popleft().result() if running else search.advance(waiting.popleft()))
            merged += 1

    def deliver(self, result: Result) -> Result:
        """Return `result`, or raise it inside `Interrupted` after a Ctrl-C."""
        if self.stopped == INTERRUPTED:
            raise Interrupted(result)
        return result

    def _on_interrupt(self, *_: Any) -> None:
        if self.stopped == INTERRUPTED:
            raise KeyboardInterrupt
        self.stopped = INTERRUPTED

    def _workers(self) -> "ThreadPoolExecutor":
        if self._pool is None:
            from concurrent.futures import ThreadPoolExecutor

            self._pool = ThreadPoolExecutor(self.threads)
        return self._pool

    def _report(self, progress: Callable[[], str], elapsed: float) -> None:
        if not on_terminal():
            self._next_report = math.inf
            return
        from rich.console import Console
        from rich.text import Text

        if self._line is None:
            self._line = Console(stderr=True).status("")
            self._line.start()
        self._line.update(Text(f"{elapsed:.0f} s  {progress()}"))


def seconds_allowed(time_limit: float | None) -> float:
    """A user's time limit in seconds; infinite for None."""
    if time_limit is not None and not (isinstance(time_limit, Real) and time_limit >= 0):
        raise InputError(f"time_limit is {quoted(time_limit)}; give a number of seconds, 0 or more")
    return math.inf if time_limit is None else float(time_limit)


def on_terminal() -> bool:
    return sys.stderr is not None and sys.stderr.isatty()


def _usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
