"""The one place that knows about time limits, Ctrl-C, progress, threads, clusters and checkpoints."""

import math
import os
import threading
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack
from numbers import Real
from typing import TYPE_CHECKING, Any, Self, TypeVar

from callfront.core import clock
from callfront.core.errors import InputError, Interrupted, on_terminal, quoted
from callfront.core.numbers import count
from callfront.core.signals import on_interrupt
from callfront.search.jobs import JobList
from callfront.search.protocols import INTERRUPTED as INTERRUPTED
from callfront.search.protocols import TIME_LIMIT as TIME_LIMIT
from callfront.search.protocols import Part, Search
from callfront.search.queues import LocalQueue, SliceQueue
from callfront.search.threads import ThreadPool, affordable

if TYPE_CHECKING:
    from rich.status import Status

    from callfront.core.documents import PathLike
    from callfront.search.checkpoint import Checkpoint
    from callfront.search.cluster import Cluster

# The window, or number of slices in flight, starts at 1 and grows as slices are merged: quickly up to the first size
# here, and slowly from there to the second.
_EARLY_WINDOW, _LARGEST_WINDOW = 128, 4096
_MERGES_PER_EARLY_STEP, _MERGES_PER_LATE_STEP = 4, 16
_QUIET_SECONDS = 0.5  # A verb that ends sooner than this shows no progress.

Job = TypeVar("Job")
Result = TypeVar("Result")

# What a verb takes as `executor`: a dask.distributed.Client, its scheduler's address, or any standard Executor.
AnyExecutor = Any


class Driver:
    """Runs the searches of one verb: `with Driver(...) as driver: return driver.deliver(solve(driver))`.

    Inside the block the first Ctrl-C only sets `stopped`, so a solver always stops between two slices,
    when its bounds are sound. A second Ctrl-C aborts.
    """

    def __init__(self, time_limit: float | None = None, threads: int | None = None, silent: bool = False) -> None:
        self._limit = seconds_allowed(time_limit)
        self.threads = affordable(_usable_cores() if threads is None else count("threads", threads, 1))
        self.stopped: str | None = None  # TIME_LIMIT or INTERRUPTED, once the verb must stop.
        self._started = clock.now()
        self._next_report = math.inf if silent else _QUIET_SECONDS
        self._cleanup = ExitStack()
        self._delivered = False
        self._pool = ThreadPool(self.threads)
        self._status: Status | None = None
        self._cluster: Cluster | None = None
        self._checkpoint: Checkpoint | None = None
        self._own_thread = threading.get_ident()

    def __enter__(self) -> Self:
        self._cleanup.enter_context(on_interrupt(self._on_interrupt))
        self._cleanup.callback(self._pool.shutdown)
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        with self._cleanup:
            # Any other exception may have left a merge half done, and then the previous file is the sound one.
            if self._checkpoint is not None and kind in (None, Interrupted):
                self._checkpoint.save()
        if kind is Interrupted and not self._delivered:
            # It came from a verb that this one called, and its result is not an answer to this verb's question.
            raise KeyboardInterrupt from None

    def spread(
        self, executor: AnyExecutor, checkpoint: "PathLike | None", verb: str, problem: Any, **question: Any
    ) -> None:
        """Use a user's `executor` and `checkpoint`, either of which may be None. Call it inside the block.

        `problem` and `question` identify the search in a checkpoint, in any form that `core.results.plain` takes.
        """
        if checkpoint is not None:
            from callfront.search.checkpoint import Checkpoint

            self._checkpoint = Checkpoint(checkpoint, verb, problem, question)
        if executor is not None:
            from callfront.search.cluster import cluster_of

            before = clock.now()
            cluster = self._cluster = cluster_of(executor, self.threads, lambda: self.stopped == INTERRUPTED)
            self._started += clock.now() - before  # Connecting does not count against the time limit.
            if cluster is not None:
                self._cleanup.callback(lambda: cluster.close(hurry=self.stopped is not None))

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
        """Store the present state of `part` in the checkpoint, and stop following its changes."""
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
        """Stop this much sooner, to leave time for building the result."""
        self._limit -= seconds

    def should_stop(self, progress: Callable[[], str] | None = None) -> bool:
        """Whether to stop now. Call it on every pass of a long loop: it also shows progress and saves checkpoints."""
        elapsed = self.elapsed
        if self.stopped is None and elapsed >= self._limit:
            self.stopped = TIME_LIMIT
        if self._checkpoint is not None and self.stopped is None and threading.get_ident() == self._own_thread:
            self._checkpoint.save_if_due(self.remaining)
        if progress is not None and elapsed >= self._next_report:
            self._next_report = elapsed + 0.1
            self._report(progress, elapsed)
        return self.stopped is not None

    def run(self, search: Search[Any, Any]) -> bool:
        """Drive `search` to its end (True) or until it must stop (False).

        Slices are merged in the order of their splitting, and the number in flight depends only on how
        many were merged. So the calls to `split` and `merge`, and with them the answer and its ties, are
        the same on any number of threads or workers. A single slice runs on the calling thread, so a
        tiny problem starts no other.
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
        job_list = JobList(function, jobs, classes, self)
        self.keep(job_list, name, *identity)
        self._drive(job_list, 1)
        self.release(job_list)
        return job_list.results

    def both(self, first: Callable[[], Result], second: Callable[[], Result]) -> tuple[Result, Result]:
        """Run two long steps that release the GIL at the same time; `first` runs on this thread."""
        other = self._pool.submit(second)
        return first(), other.result()

    def deliver(self, result: Result) -> Result:
        """Return `result`, or raise it inside `Interrupted` after a Ctrl-C."""
        if self.stopped == INTERRUPTED:
            self._delivered = True
            raise Interrupted(result)
        return result

    def _drive(self, search: Any, threads: int) -> bool:
        any_order = getattr(search, "any_order", False)
        queue: SliceQueue = LocalQueue(search.advance, self._pool if threads > 1 else None, 2 * threads - 1)
        if self._cluster and self.clustered and hasattr(search, "portable"):
            from callfront.search.batches import BatchQueue

            queue = BatchQueue(self._cluster, search, any_order, queue)
        merged = in_flight = 0
        try:
            while True:
                # A slice carries the bounds known when it was split off, so long ones are not queued far ahead.
                window = queue.slots if any_order else _window(merged)
                while in_flight < window and (state := search.split()) is not None:
                    queue.add(state)
                    in_flight += 1
                if not in_flight:
                    return True
                while not (stop := self.should_stop(search.progress)) and not queue.ready():
                    pass
                if stop:
                    return False
                search.merge(queue.take())
                merged, in_flight = merged + 1, in_flight - 1
        finally:
            queue.cancel()

    def _on_interrupt(self) -> None:
        if self.stopped == INTERRUPTED:
            raise KeyboardInterrupt
        self.stopped = INTERRUPTED

    def _report(self, progress: Callable[[], str], elapsed: float) -> None:
        if not on_terminal():
            self._next_report = math.inf
            return
        from rich.console import Console
        from rich.text import Text

        if self._status is None:
            self._status = Console(stderr=True).status("")
            self._status.start()
            self._cleanup.callback(self._status.stop)
        self._status.update(Text(f"{elapsed:.0f} s  {progress()}"))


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
    """How many slices may be in flight after `merged` have been merged.

    A long search gets enough for many workers. They stay a small share of the work done, since slices in flight
    cannot use each other's bounds.
    """
    if merged < _EARLY_WINDOW * _MERGES_PER_LATE_STEP:
        return min(_EARLY_WINDOW, 1 + merged // _MERGES_PER_EARLY_STEP)
    return min(_LARGEST_WINDOW, merged // _MERGES_PER_LATE_STEP)


def _usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
