"""The one place that knows about time limits, Ctrl-C, progress, threads, clusters and checkpoints."""

import math
import os
import signal
import threading
import time
from collections.abc import Callable, Iterable, Sequence
from numbers import Real
from typing import TYPE_CHECKING, Any, ClassVar, Self, TypeVar

from callfront.core import clock
from callfront.core.errors import InputError, Interrupted, on_terminal, quoted
from callfront.core.numbers import count
from callfront.search.protocols import Part, Search
from callfront.search.queues import Line, Local

if TYPE_CHECKING:
    from concurrent.futures import ThreadPoolExecutor

    from rich.status import Status

    from callfront.core.documents import PathLike
    from callfront.search.checkpoint import Checkpoint
    from callfront.search.cluster import Cluster

TIME_LIMIT = "time limit"
INTERRUPTED = "interrupted"

_WIDE_WINDOW, _WIDEST_WINDOW = 128, 4096
_SLICES_PER_WIDENING, _SLICES_PER_LATE_WIDENING = 4, 16
_QUIET_SECONDS = 0.5

Job = TypeVar("Job")
Result = TypeVar("Result")

# What a verb takes as `executor`: a dask.distributed.Client, its scheduler's address, or any standard Executor.
AnyExecutor = Any


class Driver:
    """Runs the searches of one verb: `with Driver(...) as driver: return driver.deliver(solve(driver))`.

    Inside the block the first Ctrl-C only sets `stopped`, so a solver always winds up between two slices
    with sound bounds. A second Ctrl-C aborts.
    """

    # Kept by `jit.kernel`. Compiling is not searching, so it does not count against a time limit.
    compile_seconds: ClassVar[float] = 0.0

    def __init__(self, time_limit: float | None = None, threads: int | None = None, silent: bool = False) -> None:
        self._limit = seconds_allowed(time_limit)
        self.threads = _usable_cores() if threads is None else count("threads", threads, 1)
        self.stopped: str | None = None
        self._started = clock.now()
        self._next_report = math.inf if silent else _QUIET_SECONDS
        self._owns_signal = False
        self._pool: ThreadPoolExecutor | None = None
        self._line: Status | None = None
        self._cluster: Cluster | None = None
        self._checkpoint: Checkpoint | None = None
        self._own_thread = threading.get_ident()

    def __enter__(self) -> Self:
        # A handler that the host program installed is its own business.
        self._owns_signal = (
            threading.current_thread() is threading.main_thread()
            and signal.getsignal(signal.SIGINT) is signal.default_int_handler
        )
        if self._owns_signal:
            signal.signal(signal.SIGINT, self._on_interrupt)
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        try:
            # Any other exception may have come in mid-merge, and then the last file is the sound one.
            if self._checkpoint is not None and kind in (None, Interrupted):
                self._checkpoint.save()
            if self._cluster is not None:
                self._cluster.close()
            if self._pool is not None:
                self._pool.shutdown(cancel_futures=True)
        finally:
            if self._line is not None:
                self._line.stop()
            if self._owns_signal:
                signal.signal(signal.SIGINT, signal.default_int_handler)

    def spread(
        self, executor: AnyExecutor, checkpoint: "PathLike | None", verb: str, problem: Any, **question: Any
    ) -> None:
        """Take up a user's `executor` and `checkpoint`, either of which may be None. Call it inside the block.

        `problem` and `question` are what a checkpoint is for, in any form that `core.results.plain` takes.
        """
        if checkpoint is not None:
            from callfront.search.checkpoint import Checkpoint

            self._checkpoint = Checkpoint(checkpoint, verb, problem, question)
        if executor is not None:
            from callfront.search.cluster import cluster_of

            before = time.monotonic()
            self._cluster = cluster_of(executor, self.threads)
            self._started += time.monotonic() - before  # Connecting is not searching.

    @property
    def clustered(self) -> bool:
        return self._cluster is not None and not self._cluster.lost

    @property
    def saving(self) -> bool:
        return self._checkpoint is not None

    def keep(self, part: Part, kind: str, *identity: Any) -> None:
        """With a checkpoint, restore `part` and save it from now on. `identity` tells those of one kind apart.

        It may be saved at any `should_stop` on this thread.
        """
        if self._checkpoint is not None:
            self._checkpoint.keep(part, kind, *identity)

    def release(self, part: Part) -> None:
        """Let the checkpoint keep `part` as it is now."""
        if self._checkpoint is not None:
            self._checkpoint.release(part, self.stopped is None)

    @property
    def elapsed(self) -> float:
        return clock.now() - self._started

    @property
    def remaining(self) -> float:
        """Seconds until the time limit; infinite without one."""
        return self._limit - self.elapsed

    @property
    def time_left(self) -> float | None:
        """`remaining`, as a verb takes its `time_limit`."""
        return None if self._limit == math.inf else max(0.0, self.remaining)

    def reserve(self, seconds: float) -> None:
        """Stop this much sooner, since winding up will take so long."""
        self._limit -= seconds

    def should_stop(self, progress: Callable[[], str] | None = None) -> bool:
        """Whether to wind up now. A plain loop calls this once a round, and so shows its progress."""
        elapsed = self.elapsed
        if self.stopped is None and elapsed >= self._limit:
            self.stopped = TIME_LIMIT
        if self._checkpoint is not None and threading.get_ident() == self._own_thread:
            self._checkpoint.save_if_due()
        if progress is not None and elapsed >= self._next_report:
            self._next_report = elapsed + 0.1
            self._report(progress, elapsed)
        return self.stopped is not None

    def run(self, search: Search[Any, Any]) -> bool:
        """Drive `search` to its end (True) or until it must stop (False).

        Slices are merged in the order of their splitting, and the number in flight depends only on how
        many were merged. So the calls to `split` and `merge`, and with them the answer and its ties, are
        the same on any number of threads or workers. A lone slice runs here, so a tiny problem starts no thread.
        """
        return self._drive(search, self.threads)

    def run_kept(self, search: Any, kind: str, *identity: Any) -> bool:
        """`run` a search that is also a `Part`, from where the checkpoint left it."""
        self.keep(search, kind, *identity)
        finished = self.run(search)
        self.release(search)
        return finished

    def map(
        self,
        function: Callable[[Job, "Driver"], Result],
        jobs: Sequence[Job],
        name: str = "jobs",
        classes: Iterable[type] = (),
        identity: Iterable[Any] = (),
    ) -> list[Result | None]:
        """`function(job, driver)` for each job, in order; None for the jobs that a stop left out.

        On a cluster each job has a driver of its own, with one thread and the time that is left, so `function`
        and the jobs must pickle. A checkpoint keeps the finished results under `name` and `identity`; `classes`
        are the dataclasses in them.
        """
        from callfront.search.jobs import Sweep

        sweep = Sweep(function, jobs, classes, self)
        self.keep(sweep, name, *identity)
        self._drive(sweep, 1)
        self.release(sweep)
        return sweep.results

    def both(self, first: Callable[[], Result], second: Callable[[], Result]) -> tuple[Result, Result]:
        """The results of two long steps that release the interpreter's lock; `first` runs on this thread."""
        beside = self._threads().submit(second)
        return first(), beside.result()

    def deliver(self, result: Result) -> Result:
        """Return `result`, or raise it inside `Interrupted` after a Ctrl-C."""
        if self.stopped == INTERRUPTED:
            raise Interrupted(result)
        return result

    def _drive(self, search: Any, threads: int) -> bool:
        any_order = getattr(search, "any_order", False)
        line: Line = Local(search.advance, self._threads if threads > 1 else None, 2 * threads - 1)
        if self._cluster and self.clustered and hasattr(search, "portable"):
            from callfront.search.batches import Convoy

            line = Convoy(self._cluster, search, any_order, line)
        merged = flying = 0
        try:
            while True:
                width = line.slots if any_order else _window(merged)  # Long slices would go stale while they wait.
                while flying < width and (state := search.split()) is not None:
                    line.add(state)
                    flying += 1
                if not flying:
                    return True
                while not (stop := self.should_stop(search.progress)) and not line.ready():
                    pass
                if stop:
                    return False
                search.merge(line.take())
                merged, flying = merged + 1, flying - 1
        finally:
            line.cancel()

    def _on_interrupt(self, *_: Any) -> None:
        if self.stopped == INTERRUPTED:
            raise KeyboardInterrupt
        self.stopped = INTERRUPTED

    def _threads(self) -> "ThreadPoolExecutor":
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


def refuse_spreading(what: str, executor: AnyExecutor = None, checkpoint: "PathLike | None" = None) -> None:
    """Refuse an option that `what` could only ignore."""
    if executor is not None:
        raise InputError(f"{what} cannot be spread over a cluster; leave out executor= (--cluster)")
    if checkpoint is not None:
        raise InputError(f"{what} cannot be resumed; leave out checkpoint= (--checkpoint)")


def seconds_allowed(time_limit: float | None) -> float:
    """A user's time limit in seconds; infinite for None."""
    if time_limit is not None and not (
        isinstance(time_limit, Real) and not isinstance(time_limit, bool) and time_limit >= 0
    ):
        raise InputError(f"time_limit is {quoted(time_limit)}; give a number of seconds, 0 or more")
    return math.inf if time_limit is None else float(time_limit)


def _window(merged: int) -> int:
    """The slices in flight. A long search has enough for many workers, yet only a sixteenth of what it has done."""
    if merged < _WIDE_WINDOW * _SLICES_PER_LATE_WIDENING:
        return min(_WIDE_WINDOW, 1 + merged // _SLICES_PER_WIDENING)
    return min(_WIDEST_WINDOW, merged // _SLICES_PER_LATE_WIDENING)


def _usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
