"""A user's executor, Dask client or scheduler's address, behind one face."""

import pickle
import secrets
import sys
import threading
import time
import weakref
from collections.abc import Callable
from concurrent.futures import Executor, Future
from contextlib import suppress
from dataclasses import dataclass
from importlib.metadata import version
from typing import Any

from callfront.core.errors import InputError, quoted, warn
from callfront.core.extras import needing
from callfront.search import worker

_CONNECTING = 5  # Seconds allowed for a scheduler to answer, and then for a first worker to join.
_GREETING = 3  # Further seconds for whatever took the connection to show that it is a scheduler.
_RECOUNTING = 2.0  # Seconds between two counts of a scheduler's workers.


class Lost(Exception):
    """The executor failed; the slices that it had are still to be done."""


@dataclass
class Problem:
    """A search's portable half, as the workers know it."""

    token: str
    pickled: bytes
    unasked: int  # How many more batches carry it without being asked for it.


class Cluster:
    """Any `concurrent.futures.Executor`. It is left running."""

    def __init__(self, executor: Executor, slots: int) -> None:
        self._executor = executor
        self.slots = slots  # How many batches can run at once.
        self._problems: dict[int, Problem] = {}
        self._dropped: list[str] = []  # The tokens of problems that no search uses any more.
        self.lost = False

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
        return unless_lost(lambda: self._executor.submit(worker.work, *arguments))

    def close(self) -> None:
        """Free what this verb holds on the workers."""

    def _hand_out(self, problem: Problem) -> None:
        """Only a scheduler can address each worker. Here the first batches carry the problem."""

    def _drop(self, key: int) -> None:
        self._dropped.append(self._problems.pop(key).token)


class DaskCluster(Cluster):
    def __init__(self, client: Any, owned: bool) -> None:
        super().__init__(client.get_executor(pure=False), 1)
        self._client, self._owned = client, owned
        self._counted, self._deserted = -_RECOUNTING, False

    def check(self) -> None:
        """Refuse a cluster that has no worker, or another callfront anywhere."""
        client = self._client
        try:
            client.wait_for_workers(1, timeout=_CONNECTING)
        except TimeoutError:
            address = client.scheduler.address
            raise InputError(f"the scheduler has no workers; start one with `dask worker {address}`") from None
        # A function of the standard library, since ours may be missing there.
        for address, found in client.run(version, "callfront", on_error="return").items():
            if not isinstance(found, OSError):  # That one has just died.
                require_same_version(f"the worker at {address}", found if isinstance(found, str) else None)
        try:
            found = client.run_on_scheduler(version, "callfront")
        except ModuleNotFoundError:
            found = None
        require_same_version("the scheduler", found)
        self.recount()

    def recount(self) -> None:
        if time.monotonic() - self._counted >= _RECOUNTING:
            threads = sum(unless_lost(self._client.nthreads).values())
            if not threads and not self._deserted:
                warn("The cluster has no workers left; waiting for one to join.")
            self.slots, self._deserted, self._counted = max(1, threads), not threads, time.monotonic()

    def close(self) -> None:
        self._dropped += [problem.token for problem in list(self._problems.values())]
        if not self.lost:
            with suppress(Lost):
                self._forget()
        if self._owned:
            self._client.close()

    def _hand_out(self, problem: Problem) -> None:
        """A worker that joins later asks for the problem."""
        problem.unasked = 0
        self._forget()
        unless_lost(lambda: self._client.run(worker.hold, problem.token, problem.pickled, on_error="ignore"))

    def _forget(self) -> None:
        tokens, self._dropped = self._dropped, []
        if tokens:
            unless_lost(lambda: self._client.run(worker.forget, tokens, on_error="ignore"))


def cluster_of(executor: Any, threads: int) -> Cluster:
    if isinstance(executor, Executor):
        # The standard pools tell their size in no other way.
        return Cluster(executor, getattr(executor, "_max_workers", None) or threads)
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


def unless_lost(call: Callable[[], Any]) -> Any:
    """Executors fail with errors of their own, of no common kind."""
    try:
        return call()
    except Exception as error:
        raise Lost(type(error).__name__) from error


def _connected(address: str) -> Any:
    with needing("'callfront[cluster]'"):
        from distributed import Client

    advice = "give the address that `dask scheduler` printed, such as tcp://HOST:8786"
    if not address.strip():  # Dask would start a cluster of its own, or take one from its settings.
        raise InputError(f"the cluster's address is empty; {advice}")
    client: Any = Client
    connected: Future[Any] = Future()

    def connect() -> None:
        try:
            connected.set_result(client(address.strip(), timeout=_CONNECTING, set_as_default=False))
        except Exception as error:
            connected.set_exception(error)

    # Dask's own timeout does not cover a port that accepts the connection and then says nothing.
    threading.Thread(target=connect, daemon=True).start()
    try:
        return connected.result(_CONNECTING + _GREETING)
    except OSError:
        raise InputError(f"no Dask scheduler answers at {quoted(address)}; {advice}") from None
    except (ValueError, TypeError, RuntimeError):
        raise InputError(f"{quoted(address)} is no scheduler's address that can be used; {advice}") from None
