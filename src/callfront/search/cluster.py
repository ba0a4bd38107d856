"""One interface to a user's executor, Dask client or Dask scheduler's address."""

import pickle
import secrets
import sys
import threading
import time
import weakref
from collections.abc import Callable
from concurrent.futures import Executor, Future, wait
from contextlib import suppress
from dataclasses import dataclass
from importlib.metadata import version
from typing import Any

from callfront.core.errors import InputError, needing, quoted, warn
from callfront.search import worker
from callfront.search.threads import fulfil

POLL_SECONDS = 0.05  # The longest wait for the cluster between two checks of the time limit and Ctrl-C.
_CONNECTING = 5  # Seconds allowed for a scheduler to answer, and then for a first worker to join.
_GREETING = 3  # Further seconds for a server that accepted the connection to answer as a scheduler.
_RECOUNTING = 2.0  # Seconds between two counts of a scheduler's workers.
_HURRIED_CLOSING = 0.3  # Seconds to wait for the workers to free their memory, after a time limit or Ctrl-C.


class ClusterFailed(Exception):
    """The executor failed; the slices that it had are still to be done."""


@dataclass
class Problem:
    """A search's `portable` object, and the token under which workers cache it."""

    token: str
    pickled: bytes
    unasked: int  # How many more batches include it. After those, it is sent only to a worker that asks.


class Cluster:
    """Any `concurrent.futures.Executor`. It is left running."""

    def __init__(self, executor: Executor, slots: int) -> None:
        self._executor = executor
        self.slots = slots  # How many batches can run at once.
        self._problems: dict[int, Problem] = {}
        self._dropped: list[str] = []  # The tokens of problems that no search uses any more.
        self.lost = False  # Whether the executor has failed, so that the rest of the verb runs locally.

    def recount(self) -> None:
        """Bring `slots` up to date."""

    def problem(self, portable: Any) -> Problem:
        if id(portable) not in self._problems:
            problem = Problem(secrets.token_hex(16), pickle.dumps(portable), self.slots)
            self._problems[id(portable)] = problem
            weakref.finalize(portable, self._drop, id(portable))
            self._hand_out(problem)
        return self._problems[id(portable)]

    def submit(self, problem: Problem, states: list[Any], asked: bool) -> Future[Any]:
        problem.unasked -= 1
        carried = problem.pickled if asked or problem.unasked >= 0 else None
        arguments = worker.own_version(), problem.token, carried, pickle.dumps(states)
        return on_cluster(lambda: self._executor.submit(worker.work, *arguments))

    def close(self, hurry: bool = False) -> None:
        """Free what this verb holds on the workers. In a `hurry`, do not wait long for them to confirm it."""

    def _hand_out(self, problem: Problem) -> None:
        """Send a problem to every worker. A plain executor cannot, so its first batches include the problem."""

    def _drop(self, key: int) -> None:
        self._dropped.append(self._problems.pop(key).token)


class DaskCluster(Cluster):
    def __init__(self, client: Any, owned: bool) -> None:
        super().__init__(client.get_executor(pure=False), 1)
        self._client, self._owned = client, owned
        self._counted, self._empty = -_RECOUNTING, False

    def check(self) -> None:
        """Refuse a cluster that has no worker, or another callfront anywhere."""
        client = self._client
        try:
            client.wait_for_workers(1, timeout=_CONNECTING)
        except TimeoutError:
            address = client.scheduler.address
            raise InputError(f"the scheduler has no workers; start one with `dask worker {address}`") from None
        # `version` comes from the standard library, since a worker may not have callfront at all.
        for address, found in client.run(version, "callfront", on_error="return").items():
            if not isinstance(found, OSError):  # An OSError means that the worker has just died.
                require_same_version(f"the worker at {address}", found if isinstance(found, str) else None)
        try:
            found = client.run_on_scheduler(version, "callfront")
        except ModuleNotFoundError:
            found = None
        require_same_version("the scheduler", found)
        self.recount()

    def recount(self) -> None:
        if time.monotonic() - self._counted >= _RECOUNTING:
            threads = sum(on_cluster(self._client.nthreads).values())
            if not threads and not self._empty:
                warn("The cluster has no workers left; waiting for one to join.")
            self.slots, self._empty, self._counted = max(1, threads), not threads, time.monotonic()

    def close(self, hurry: bool = False) -> None:
        wait([_in_background(self._close)], _HURRIED_CLOSING if hurry else None)

    def _close(self) -> None:
        self._dropped += [problem.token for problem in list(self._problems.values())]
        if not self.lost:
            with suppress(ClusterFailed):
                self._forget()
        if self._owned:
            self._client.close()

    def _hand_out(self, problem: Problem) -> None:
        """A worker that joins later asks for the problem."""
        problem.unasked = 0
        self._forget()
        on_cluster(lambda: self._client.run(worker.hold, problem.token, problem.pickled, on_error="ignore"))

    def _forget(self) -> None:
        tokens, self._dropped = self._dropped, []
        if tokens:
            on_cluster(lambda: self._client.run(worker.forget, tokens, on_error="ignore"))


def cluster_of(executor: Any, threads: int, interrupted: Callable[[], bool]) -> Cluster | None:
    """The cluster that `executor` stands for, checked; None if the user pressed Ctrl-C while it was being reached."""
    if isinstance(executor, Executor):
        # The standard pools have no public attribute for their size.
        return Cluster(executor, getattr(executor, "_max_workers", None) or threads)
    connecting = _in_background(lambda: _dask_cluster(executor))
    while not wait([connecting], POLL_SECONDS).done:
        if interrupted():
            connecting.add_done_callback(lambda late: late.exception() or late.result().close())
            return None
    return connecting.result()


def _dask_cluster(executor: Any) -> Cluster:
    if isinstance(executor, str):
        cluster = DaskCluster(_connected(executor), owned=True)
    elif "distributed" in sys.modules and isinstance(executor, sys.modules["distributed"].Client):
        if executor.status != "running" or executor.asynchronous:
            raise InputError("executor is a Dask client that is closed or asynchronous; give a running, plain one")
        cluster = DaskCluster(executor, owned=False)
    else:
        raise InputError(
            f"executor is {quoted(executor)}; give a dask.distributed.Client, a scheduler's address, "
            "or a concurrent.futures.Executor"
        )
    try:
        cluster.check()
    except BaseException:
        cluster.close()
        raise
    return cluster


def require_same_version(who: str, found: str | None) -> None:
    if found != (ours := worker.own_version()):
        has = "no callfront" if found is None else f"callfront {found}"
        raise InputError(f"{who} has {has}, but this is {ours}; install the same version on every machine")


def on_cluster(call: Callable[[], Any]) -> Any:
    """The result of `call`. Executors have no common exception class, so any error counts as their failure."""
    try:
        return call()
    except Exception as error:
        raise ClusterFailed(type(error).__name__) from error


def _in_background(call: Callable[[], Any]) -> Future[Any]:
    """Start `call` on a thread that can be abandoned, since Dask's calls cannot be interrupted."""
    future: Future[Any] = Future()
    threading.Thread(target=fulfil, args=(future, call), daemon=True).start()
    return future


def _connected(address: str) -> Any:
    with needing("'callfront[cluster]'"):
        from distributed import Client

    advice = "give the address that `dask scheduler` printed, such as tcp://HOST:8786"
    if not address.strip():  # Dask would start a cluster of its own, or take one from its settings.
        raise InputError(f"the cluster's address is empty; {advice}")
    client: Any = Client
    # Dask's own timeout does not cover a port that accepts the connection and then says nothing.
    connected = _in_background(lambda: client(address.strip(), timeout=_CONNECTING, set_as_default=False))
    try:
        return connected.result(_CONNECTING + _GREETING)
    except OSError:
        raise InputError(f"no Dask scheduler answers at {quoted(address)}; {advice}") from None
    except (ValueError, TypeError, RuntimeError):
        raise InputError(f"{quoted(address)} is no scheduler's address that can be used; {advice}") from None
