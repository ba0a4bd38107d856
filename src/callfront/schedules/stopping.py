"""How a long computation in exact numbers obeys the time limit, Ctrl-C and the memory that is left."""

from collections.abc import Callable
from functools import partial

from callfront.core.memory import fits
from callfront.search.driver import Driver

SIZE_LIMIT = "size limit"
MOST_BITS = 3 * 2**30  # Of all the terms of one sum together: 384 MiB.
STEP = 2**9  # Work is counted in bits multiplied. One turn of a Python loop takes as long as this many.
_WORK_BETWEEN_CHECKS = 2**22

Meter = Callable[[int], None]  # Takes the work just done, and raises `Stopped` if the computation must end.


class Stopped(Exception):
    """An exact computation was given up; the message is the result's `stopped`."""


class WorkMeter:
    """A `Meter` that asks the driver only after some milliseconds of work, so short computations always finish."""

    def __init__(self, driver: Driver | None, progress: str | None = None) -> None:
        self._driver, self._progress, self._work = driver, progress, 0

    def __call__(self, bits: int) -> None:
        self._work += bits + STEP
        if self._work > _WORK_BETWEEN_CHECKS and self._driver is not None:
            if self._driver.should_stop(None if self._progress is None else partial(str, self._progress)):
                raise Stopped(self._driver.stopped)
            self._work = 0


def require_bits(bits: int, limited: bool = True) -> None:
    """Raise `Stopped` unless numbers of so many bits fit in memory and, if `limited`, in `MOST_BITS`.

    GMP aborts the process when an allocation fails. So this leaves room for the temporary copies of two threads.
    """
    if (limited and bits > MOST_BITS) or not fits(4 * bits // 8):
        raise Stopped(SIZE_LIMIT)
