"""The queue that holds slices from the time they are split off until their results are merged."""

from collections import deque
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Protocol

from callfront.search.threads import ThreadPool

if TYPE_CHECKING:
    from concurrent.futures import Future


class SliceQueue(Protocol):
    @property
    def slots(self) -> int:
        """How many long slices it needs to keep all of its workers busy."""

    def add(self, state: Any) -> None:
        """Queue one slice."""

    def ready(self) -> bool:
        """Whether to call `take` now. It may wait briefly for a result."""

    def take(self) -> Any:
        """The result of the next slice."""

    def cancel(self) -> None:
        """Drop the slices that have not started."""


class LocalQueue:
    """Runs slices on this machine: on a pool's threads, or else one at a time within `take`."""

    def __init__(self, advance: Callable[[Any], Any], pool: ThreadPool | None, slots: int) -> None:
        self._advance, self._pool, self.slots = advance, pool, slots
        self._waiting: deque[Any] = deque()
        self._running: deque[Future[Any]] = deque()

    def add(self, state: Any) -> None:
        self._waiting.append(state)

    def ready(self) -> bool:
        return True

    def take(self) -> Any:
        if self._pool is not None and len(self._waiting) + len(self._running) > 1:
            while self._waiting:
                self._running.append(self._pool.submit(self._advance, self._waiting.popleft()))
        return self._running.popleft().result() if self._running else self._advance(self._waiting.popleft())

    def cancel(self) -> None:
        for future in self._running:
            future.cancel()
