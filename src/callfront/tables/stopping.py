"""How a long set-up (thresholds, merging rows, packing bits) obeys the time limit and Ctrl-C."""

from callfront.search.driver import Driver

_CELLS_AFTER_STOP = 2**23  # About a tenth of a second, so that a small table is always set up in full.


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
