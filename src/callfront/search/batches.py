"""Slices on their way to a cluster and back, in batches that are long enough to repay the trip."""

import pickle
import time
from collections import deque
from concurrent.futures import Future
from dataclasses import dataclass
from queue import Empty, SimpleQueue
from typing import Any

from callfront.core.errors import warn
from callfront.search import worker
from callfront.search.cluster import Cluster, Lost, require_same_version, unless_lost
from callfront.search.queues import Line

_BATCH_SECONDS = 0.2
_TRIP_SECONDS = 0.02  # Less work than this is done sooner here than sent.
_BATCHES_PER_SLOT = 3  # One that runs, one that waits there, and one whose findings wait for an earlier batch.
_PATIENCE = 0.05  # Seconds between two looks at the clock and at Ctrl-C.


@dataclass(eq=False)
class _Batch:
    states: list[Any]
    future: Future[Any] | None = None
    findings: list[Any] | None = None


class Convoy:
    """Time decides only where a slice runs and with which others, never what it holds or when it is merged."""

    def __init__(self, cluster: Cluster, search: Any, any_order: bool, home: Line) -> None:
        self._cluster, self._search, self._any_order = cluster, search, any_order
        self._home = home  # It takes over if the cluster is lost.
        self._waiting: deque[Any] = deque()
        self._sent: deque[_Batch] = deque()
        self._replied: SimpleQueue[_Batch] = SimpleQueue()
        self._arrived: deque[Any] = deque()
        self._count = 0
        self._pace = 0.0  # The seconds that a slice has taken of late.

    @property
    def slots(self) -> int:
        return self._home.slots if self._cluster.lost else self._cluster.slots

    def add(self, state: Any) -> None:
        self._waiting.append(state)
        self._count += 1

    def ready(self) -> bool:
        if self._arrived:
            return True
        if not self._cluster.lost:
            try:
                return self._fetch()
            except Lost as lost:
                self._cluster.lost = True
                warn(f"The cluster failed ({lost}); going on without it.")
                self.cancel()
        for state in (*(state for batch in self._sent for state in batch.states), *self._waiting):
            self._home.add(state)
        self._sent.clear()
        self._waiting.clear()
        return self._home.ready()

    def take(self) -> Any:
        self._count -= 1
        return self._arrived.popleft() if self._arrived else self._home.take()

    def cancel(self) -> None:
        for batch in self._sent:
            if batch.future is not None:
                batch.future.cancel()
        self._home.cancel()

    def _fetch(self) -> bool:
        trifling = self._count == 1 or self._count * self._pace < _TRIP_SECONDS
        if trifling and not self._sent and not self._any_order:
            start = time.monotonic()
            self._arrived.append(self._search.advance(self._waiting.popleft()))
            self._timed(min(time.monotonic() - start, _TRIP_SECONDS), 1)  # More may have gone on compiling.
            return True
        self._send()
        while (batch := self._next_batch()) is None:
            try:
                self._receive(self._replied.get(timeout=_PATIENCE))
            except Empty:
                return False
        self._sent.remove(batch)
        self._arrived.extend(batch.findings or ())
        return True

    def _next_batch(self) -> _Batch | None:
        candidates = self._sent if self._any_order else [self._sent[0]]
        return next((batch for batch in candidates if batch.findings is not None), None)

    def _send(self) -> None:
        self._cluster.recount()
        slots, size = self._cluster.slots, 1
        if not self._any_order:
            share = self._count / (_BATCHES_PER_SLOT * slots)
            size = max(1, round(min(share, _BATCH_SECONDS / max(self._pace, 1e-6))))
        # A remainder waits for company, unless a worker would be idle meanwhile.
        while len(self._waiting) >= size or (self._waiting and len(self._sent) <= slots):
            self._sent.append(_Batch([self._waiting.popleft() for _ in range(min(size, len(self._waiting)))]))
            self._submit(self._sent[-1], False)

    def _submit(self, batch: _Batch, with_problem: bool) -> None:
        batch.future = self._cluster.submit(self._cluster.problem(self._search.portable), batch.states, with_problem)
        batch.future.add_done_callback(lambda _: self._replied.put(batch))

    def _receive(self, batch: _Batch) -> None:
        assert batch.future is not None
        outcome, content, seconds = unless_lost(batch.future.result)
        batch.future = None
        if outcome == worker.DONE:
            batch.findings = pickle.loads(content)
            self._timed(seconds, len(batch.states))
        elif outcome == worker.UNKNOWN_PROBLEM:
            self._submit(batch, True)
        elif outcome == worker.OTHER_VERSION:
            require_same_version("a worker", content)
        else:
            raise content

    def _timed(self, seconds: float, slices: int) -> None:
        self._pace += (seconds / slices - self._pace) / 4
