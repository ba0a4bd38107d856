"""One node's search as jobs that hold all of their state, so that they can be sent to workers and checkpointed.

The node's tests are handed out in order, a few to a *job*, which runs one slice at a time. A job starts from the
incumbent and the upper bounds known so far, which come from earlier tests, and the earliest best test wins. So the
answer is that of one thread. The memo is only a cache, which the processes share through `memo_sync`.
"""

import math
import threading
from collections import deque
from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

import numpy as np

from callfront.core.clock import now
from callfront.search.driver import Driver
from callfront.tables.trees import space as slots
from callfront.tables.trees.memo_sync import ClientSync, WorkerSync, apply_update, memo_snapshot
from callfront.tables.trees.search import FINISHED, NEEDS_LIST, PAUSED, STEP, advance
from callfront.tables.trees.space import CHOOSING, FRAME_SIZE, Workspace

if TYPE_CHECKING:
    from callfront.tables.trees.solver import Solver

Stack = dict[str, Any]  # The arrays of a workspace that a paused search needs.

_STACK = ("state", "frames", "keys", "orders", "bounds", "lane_values", "mass", "slots", "root_queue")
_NOISY_STACK = ("weights", "float_weights")
# The names that a checkpoint stores some of those arrays under.
_STORED_AS = {"bounds": "caps", "lane_values": "lane_stakes", "root_queue": "team", "float_weights": "amounts"}
_LOCAL_SLICE_SECONDS, _REMOTE_SLICE_SECONDS = 0.1, 0.5  # The length of a slice in this process, and on a worker.
_JOB_SECONDS = 0.2  # Quick tests are handed out this many seconds' worth at a time.


class Job(NamedTuple):
    number: int
    stack: Stack
    outcome: int = PAUSED
    seconds: float = 0.0  # How long the next slice may take, or how long the last one took.
    sync: Any = None  # On a cluster: memo updates for the worker, or the worker's own in its reply.


class WorkspacePool:
    """The workspaces on which one process runs the jobs of one node. They share its memo and a table of paths."""

    def __init__(self, solver: "Solver", search: int, stack: Stack) -> None:
        self.search, self._solver = search, solver
        self._shared = solver.private_fields(stack)
        self._idle: list[Workspace] = []
        self.common = self._new_space()  # Never searched on; it only gives access to what they share.

    @cached_property
    def _sync(self) -> WorkerSync:
        return WorkerSync(self.common)

    def run(self, job: Job) -> Job:
        solver, start = self._solver, now()
        clock, space, outcome = Driver(job.seconds, 1, silent=True), self._loaded(job.stack), PAUSED
        if job.sync is not None:
            self._sync.receive(job.sync)
        while outcome == PAUSED:
            outcome = advance(space, STEP)
            if outcome == NEEDS_LIST and solver.give_list(space, clock):
                outcome = PAUSED
            elif outcome == NEEDS_LIST:
                break  # The search for this list outlasts a slice, so the client runs it (`with_list`).
            # A paused scan is not part of the stack, so a slice that ended there would make no progress.
            if solver.driver.stopped or (clock.should_stop() and not space.state[slots.NEXT_RUN]):
                break
        seconds = now() - start
        sync = None if job.sync is None else self._sync.send()
        return Job(job.number, self._unloaded(space), outcome, seconds, sync)

    def with_list(self, stack: Stack) -> Stack:
        """`stack` with the long list that it waits for, if the driver lets that search finish."""
        space = self._loaded(stack)
        outcome = advance(space, 1)
        while space.state[slots.NEXT_RUN] and not self._solver.driver.should_stop():
            outcome = advance(space, 1)
        if outcome == NEEDS_LIST:
            self._solver.give_list(space, self._solver.driver)
        return self._unloaded(space)

    def _new_space(self) -> Workspace:
        return self._solver.new_space(self._shared | {"root_queue": np.zeros(slots.QUEUE_SIZE, np.int64)})

    def _loaded(self, stack: Stack) -> Workspace:
        try:
            space = self._idle.pop()
        except IndexError:
            space = self._new_space()
        for name, array in stack.items():
            getattr(space, name)[:] = array
        space.state[slots.TABLES_READY] = False  # The pair tables are not part of the stack.
        space.state[slots.NEXT_RUN] = 0
        space.state[slots.PATH_SLOTS] = len(space.path_bounds)
        return space

    def _unloaded(self, space: Workspace) -> Stack:
        stack = stack_of(space)
        self._idle.append(space)
        return stack


class JobRunner:
    """Runs the jobs of all the searches of one solver. A worker's copy has a solver of its own."""

    def __init__(self, solver: "Solver", searches: int = 0, known: Any = None) -> None:
        """`known` is the `memo_snapshot` with which the search numbered `searches` resumes."""
        self._solver, self.searches = solver, searches
        self._resumed, self._known = searches, known
        self._pool: WorkspacePool | None = None
        self._lock = threading.Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        return _worker_runner, (self._solver.factory(), self._resumed, self._known)

    def pool(self, search: int, stack: Stack) -> WorkspacePool:
        with self._lock:
            if self._pool is None or self._pool.search != search:
                self._pool = WorkspacePool(self._solver, search, stack)
                if search == self._resumed and self._known is not None:
                    apply_update(self._pool.common, *self._known)
            return self._pool

    def resumed(self, known: Any) -> "JobRunner":
        """A runner that starts from the snapshot `known`. It is a new one, since workers are sent each only once."""
        return JobRunner(self._solver, self.searches, known)

    def advance(self, state: tuple[int, Job]) -> Job:
        search, job = state
        return self.pool(search, job.stack).run(job)


class DistributedSearch:
    """The client's side of the search. It takes over from the solver's own workspace, in which the node is open."""

    REVISION: ClassVar[int] = 1  # Of the layout, the order of tests, and all that a stack holds.
    any_order = True

    def __init__(self, solver: "Solver", level: int, outcome: int) -> None:
        self._solver, self._level, self.portable = solver, level, solver.runner
        self.portable.searches += 1
        self._search = self.portable.searches
        self._opened = stack_of(solver.space)
        root = self._root(self._opened)
        self._count, self._depth, self.upper_bound = (
            int(root[field]) for field in (slots.TEST_COUNT, slots.DEPTH, slots.UPPER_BOUND)
        )
        self._cutoff, self._handed = int(root[slots.CUTOFF]), int(root[slots.POSITION])
        self.best = _incumbent(root)
        self.bounds = self._bounds(self._opened).copy()
        first = stack_of(solver.space)
        first["root_queue"][slots.WITHHELD] = self._count - self._handed
        self._jobs = {0: Job(0, first, outcome)}  # All that are unfinished, in flight or not.
        self._waiting = deque([0])
        self._spent, self._started = 0.0, self._handed
        self._sync = ClientSync()

    def split(self) -> tuple[int, Job] | None:
        driver = self._solver.driver
        if not self._waiting and not self._hand_out():
            return None
        job = self._jobs[self._waiting.popleft()]
        if job.outcome == NEEDS_LIST and not driver.stopped:
            job = job._replace(stack=self._pool().with_list(job.stack))
        if not driver.clustered:
            return self._search, job._replace(seconds=_LOCAL_SLICE_SECONDS)
        return self._search, job._replace(
            seconds=_REMOTE_SLICE_SECONDS, sync=self._sync.updates_for_worker(len(self._jobs))
        )

    def advance(self, state: tuple[int, Job]) -> Job:
        return self.portable.advance(state)

    def merge(self, job: Job) -> None:
        root = self._root(job.stack)
        self.best = max(self.best, _incumbent(root))
        self._cutoff = max(self._cutoff, self.best[0])
        np.minimum(self.bounds, self._bounds(job.stack), out=self.bounds)
        self._spent += job.seconds
        if job.sync is not None:
            update, versions = job.sync
            self._sync.receive(update, versions, len(self._jobs))
            # The best plan is read off from this memo, and only a checkpoint needs the paths here.
            paths = update.paths if self._solver.driver.saving else update.paths[:0]
            apply_update(self._pool().common, paths, update.entries)
        if job.outcome == FINISHED:
            del self._jobs[job.number]
        else:
            self._jobs[job.number] = job._replace(sync=None)
            self._waiting.append(job.number)

    def progress(self) -> str:
        return f"{self._depth} calls: at first call {self._handed} of {self._count}"

    def saved(self) -> Any:
        jobs = [(_renamed(job.stack, _STORED_AS), job.outcome) for job in self._jobs.values()]
        known = memo_snapshot(self._pool().common) if jobs or self._handed < self._count else None
        return {"best": self.best, "caps": self.bounds, "handed": self._handed, "legs": jobs, "known": known}

    def restore(self, saved: Any) -> None:
        self.best, self.bounds[:], self._handed = saved["best"], saved["caps"], saved["handed"]
        self._cutoff, self._started = max(self._cutoff, self.best[0]), self._handed
        names = {stored: name for name, stored in _STORED_AS.items()}
        self._jobs = {
            -number: Job(-number, _renamed(stack, names), outcome)
            for number, (stack, outcome) in enumerate(saved["legs"])
        }
        self._waiting = deque(self._jobs)
        if saved.get("known") is not None:
            self.portable = self._solver.runner = self.portable.resumed(saved["known"])

    def _pool(self) -> WorkspacePool:
        return self.portable.pool(self._search, self._opened)

    def _hand_out(self) -> bool:
        """Make a job of the next tests whose upper bounds exceed the cutoff, if there are any."""
        solver = self._solver
        layout, space, driver = solver.layout, solver.space, solver.driver
        if layout.noisy and self._jobs:  # Under noise the order decides the rounding.
            return False
        if not driver.clustered and solver.threads < driver.threads and len(self._jobs) >= solver.threads:
            return False  # No further workspace fits in memory.
        order = self._opened["orders"][self._level * (space.tests + 1) :][self._handed : self._count]
        promising = np.flatnonzero(self._solver.test_bounds(self.bounds)[order] > self._cutoff)
        if self._cutoff >= self.upper_bound or not len(promising):
            self._handed = self._count
            return False
        done = self._handed - self._started - len(self._jobs)
        length = max(1, min(done // 2, math.floor(_JOB_SECONDS * done / max(self._spent, 1e-6))))
        first, self._handed = self._handed + int(promising[0]), self._handed + int(promising[:length][-1]) + 1
        stack = {name: array.copy() for name, array in self._opened.items()}
        root = self._root(stack)
        root[slots.STAGE], root[slots.CUTOFF] = CHOOSING, self._cutoff
        stack["state"][slots.LEVEL], stack["state"][slots.LIST_VALUE] = self._level, -1
        stack["root_queue"][slots.CLAIMED], stack["root_queue"][slots.WITHHELD] = first, self._count - self._handed
        self._bounds(stack)[:] = self.bounds
        self._jobs[self._handed] = Job(self._handed, stack)
        self._waiting.append(self._handed)
        return True

    def _root(self, stack: Stack) -> Any:
        return stack["frames"][self._level * FRAME_SIZE : (self._level + 1) * FRAME_SIZE]

    def _bounds(self, stack: Stack) -> Any:
        width = self._solver.space.branch_count
        return stack["bounds"][self._level * width : (self._level + 1) * width]


def _worker_runner(factory: Callable[[], "Solver"], search: int, known: Any) -> JobRunner:
    return JobRunner(factory(), search, known)


def _incumbent(frame: Any) -> tuple[int, int, int]:
    """The incumbent's value, minus its rank, and its test. The largest such triple is the earliest best test."""
    return int(frame[slots.INCUMBENT]), -int(frame[slots.INCUMBENT_RANK]), int(frame[slots.INCUMBENT_TEST])


def _renamed(stack: Stack, names: dict[str, str]) -> Stack:
    return {names.get(name, name): array for name, array in stack.items()}


def stack_of(space: Workspace) -> Stack:
    return {name: getattr(space, name).copy() for name in _STACK + (_NOISY_STACK if space.noise_stride else ())}
