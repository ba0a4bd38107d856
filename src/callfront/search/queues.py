"""Where slices are between their splitting and their merging."""

from collections import deque
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Protocol

if TYPE_CHECKING:
    from concurrent.futures import Executor, Future


class Line(Protocol):
    @property
    def slots(self) -> int:
        """How many long slices keep it busy."""

    def add(self, state: Any) -> None: ...

    def ready(self) -> bool:
        """Whether to call `take` now. It may wait a moment."""

    def take(self) -> Any:
        """The next finding."""

    def cancel(self) -> None: ...


class Local:
    """On this machine. Without a pool, a slice runs only when its finding is taken."""

    def __init__(self, advance: Callable[[Any], Any], pool: "Callable[[], Executor] | None", slots: int) -> None:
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
                self._running.append(self._pool().submit(self._advance, self._waiting.popleft()))
        return self._running.popleft().result() if self._running else self._advance(self._waiting.popleft())

    def cancel(self) -> None:
        for future in self._running:
            future.cancel()
