"""The queue of slices for a cluster. It sends them in batches that are long enough to outweigh the round trip."""

import pickle
from collections import deque
from concurrent.futures import Future
from dataclasses import dataclass
from queue import Empty, SimpleQueue
from typing import Any

from callfront.core import clock
from callfront.core.errors import warn
from callfront.search import worker
from callfront.search.cluster import POLL_SECONDS, Cluster, ClusterFailed, on_cluster, require_same_version
from callfront.search.queues import SliceQueue

_BATCH_SECONDS = 0.2  # The most work to put in one batch.
_TRIP_SECONDS = 0.02  # Less work than this is quicker to do locally than to send.
_BATCHES_PER_SLOT = 3  # One running, one queued on the worker, and one finished but waiting for an earlier batch.


@dataclass(eq=False)
class _Batch:
    states: list[Any]
    future: Future[Any] | None = None
    results: list[Any] | None = None


class BatchQueue:
    """Timing decides where a slice runs and in which batch. It never decides its content, so results are repeatable."""

    def __init__(self, cluster: Cluster, search: Any, any_order: bool, local: SliceQueue) -> None:
        self._cluster, self._search, self._any_order = cluster, search, any_order
        self._local = local  # It takes over if the cluster is lost.
        self._waiting: deque[Any] = deque()  # Slices that are in no batch yet.
        self._sent: deque[_Batch] = deque()  # In the order of sending.
        self._replied: SimpleQueue[_Batch] = SimpleQueue()  # Filled by the executor's threads.
        self._arrived: deque[Any] = deque()  # Results that are ready for `take`.
        self._count = 0  # Slices added and not yet taken.
        self._slice_seconds = 0.0  # A moving average.

    @property
    def slots(self) -> int:
        return self._local.slots if self._cluster.lost else self._cluster.slots

    def add(self, state: Any) -> None:
        self._waiting.append(state)
        self._count += 1

    def ready(self) -> bool:
        if self._arrived:
            return True
        if not self._cluster.lost:
            try:
                return self._fetch()
            except ClusterFailed as failure:
                self._cluster.lost = True
                warn(f"The cluster failed ({failure}); going on without it.")
                self.cancel()
                return False  # The cause may be a Ctrl-C, which the driver should see before it runs anything.
        for state in (*(state for batch in self._sent for state in batch.states), *self._waiting):
            self._local.add(state)
        self._sent.clear()
        self._waiting.clear()
        return self._local.ready()

    def take(self) -> Any:
        self._count -= 1
        return self._arrived.popleft() if self._arrived else self._local.take()

    def cancel(self) -> None:
        for batch in self._sent:
            if batch.future is not None:
                batch.future.cancel()
        self._local.cancel()

    def _fetch(self) -> bool:
        negligible = self._count == 1 or self._count * self._slice_seconds < _TRIP_SECONDS
        if negligible and not self._sent and not self._any_order:
            start = clock.now()
            self._arrived.append(self._search.advance(self._waiting.popleft()))
            self._timed(min(clock.now() - start, _TRIP_SECONDS), 1)  # Any excess may be a kernel loading.
            return True
        self._send()
        while (batch := self._next_batch()) is None:
            try:
                self._receive(self._replied.get(timeout=POLL_SECONDS))
            except Empty:
                return False
        self._sent.remove(batch)
        self._arrived.extend(batch.results or ())
        return True

    def _next_batch(self) -> _Batch | None:
        candidates = self._sent if self._any_order else [self._sent[0]]
        return next((batch for batch in candidates if batch.results is not None), None)

    def _send(self) -> None:
        self._cluster.recount()
        slots, size = self._cluster.slots, 1
        if not self._any_order:
            share = self._count / (_BATCHES_PER_SLOT * slots)
            size = max(1, round(min(share, _BATCH_SECONDS / max(self._slice_seconds, 1e-6))))
        # Too few slices for a full batch are held back, unless a worker would be idle meanwhile.
        while len(self._waiting) >= size or (self._waiting and len(self._sent) <= slots):
            self._sent.append(_Batch([self._waiting.popleft() for _ in range(min(size, len(self._waiting)))]))
            self._submit(self._sent[-1], False)

    def _submit(self, batch: _Batch, with_problem: bool) -> None:
        batch.future = self._cluster.submit(self._cluster.problem(self._search.portable), batch.states, with_problem)
        batch.future.add_done_callback(lambda _: self._replied.put(batch))

    def _receive(self, batch: _Batch) -> None:
        assert batch.future is not None
        if not batch.future.cancelled() and isinstance(batch.future.exception(), KeyboardInterrupt):
            raise ClusterFailed("a worker was interrupted")  # A terminal's Ctrl-C reaches a local process pool too.
        outcome, content, seconds = on_cluster(batch.future.result)
        batch.future = None
        if outcome == worker.DONE:
            batch.results = pickle.loads(content)
            self._timed(seconds, len(batch.states))
        elif outcome == worker.UNKNOWN_PROBLEM:
            self._submit(batch, True)
        elif outcome == worker.OTHER_VERSION:
            require_same_version("a worker", content)
        else:
            raise content

    def _timed(self, seconds: float, slices: int) -> None:
        self._slice_seconds += (seconds / slices - self._slice_seconds) / 4
