"""How a search's set-up (thresholds, merging rows, packing bits) obeys the time limit, Ctrl-C and `memory`."""

from collections.abc import Callable

from callfront.core.memory import available, fits
from callfront.search.driver import Driver
from callfront.tables.goals import MEMORY_LIMIT

_CELLS_AFTER_STOP = 2**23  # About a tenth of a second, so that a small table is always set up in full.
_ALWAYS_ALLOWED = 2**25  # Bytes that a search may take however small `memory` is.
_NOMINAL_SECONDS = 2.0


class SetupStopped(Exception):
    """A search could not begin. The planner catches this and falls back on a plan that needs no set-up.

    `reason` is the result's `stopped`, and `note` tells the user what would let the search begin.
    """

    def __init__(self, reason: str | None, note: str | None = None) -> None:
        super().__init__(reason, note)
        self.reason, self.note = reason, note


class SetupMeter:
    """Counts the array cells that a set-up goes through after the driver has stopped. Without one it never stops."""

    def __init__(self, driver: Driver | None = None) -> None:
        self._driver, self._left = driver, _CELLS_AFTER_STOP

    def step(self, cells: int) -> None:
        """Call this before a step over about so many cells. It raises `SetupStopped` if the step must not run."""
        if self._driver is not None and self._driver.should_stop():
            self._left -= cells
            if self._left < 0:
                raise SetupStopped(self._driver.stopped)


def require_room(size: int, memory: int, held: int = 0) -> None:
    """Raise `SetupStopped` unless `size` bytes, of which `held` are allocated already, fit `memory` and the machine."""
    if size > max(memory, _ALWAYS_ALLOWED):
        room = f"memory allows {memory / 1e6:,.0f} MB; raise memory, or"
    elif not fits(size - held):
        room = f"{(held + available()) / 1e6:,.0f} MB are free;"
    else:
        return
    note = (
        f"the search was skipped: it needs about {size / 1e6:,.0f} MB but {room} use fewer rows, sources or thresholds"
    )
    raise SetupStopped(MEMORY_LIMIT, note)


class CountingDriver(Driver):
    """A driver on one thread whose clock is the number of times that it was asked whether to stop.

    It stops after `steps` of those, so a search under it gives the same result on every run.
    """

    def __init__(self, steps: int) -> None:
        super().__init__(_NOMINAL_SECONDS, threads=1, silent=True)
        self._steps, self._asked = steps, 0

    @property
    def elapsed(self) -> float:
        return _NOMINAL_SECONDS * self._asked / self._steps

    def should_stop(self, progress: Callable[[], str] | None = None) -> bool:
        self._asked += 1
        return super().should_stop(progress)
