"""Independent jobs as a search, of which each slice is one job."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

from callfront.search.driver import TIME_LIMIT, Driver


@dataclass
class _Jobs:
    function: Callable[[Any, Driver], Any]

    def advance(self, state: tuple[int, Any, float | None]) -> tuple[int, Any, bool]:
        index, job, seconds = state
        with Driver(seconds, 1, silent=True) as driver:
            return index, self.function(job, driver), driver.stopped is None


class Sweep:
    REVISION: ClassVar[int] = 1
    any_order = True

    def __init__(
        self, function: Callable[[Any, Driver], Any], jobs: Sequence[Any], classes: Iterable[type], driver: Driver
    ) -> None:
        self.portable, self.classes = _Jobs(function), classes
        self.results: list[Any] = [None] * len(jobs)
        self._jobs, self._driver = jobs, driver
        self._finished: set[int] = set()
        self._unsent = (index for index in range(len(jobs)) if index not in self._finished)

    def split(self) -> tuple[int, Any, float | None] | None:
        index = next(self._unsent, None)
        return None if index is None else (index, self._jobs[index], self._driver.time_left)

    def advance(self, state: tuple[int, Any, float | None]) -> tuple[int, Any, bool]:
        """Here a job has the verb's own driver, with its threads, Ctrl-C and checkpoint."""
        index, job, _ = state
        return index, self.portable.function(job, self._driver), self._driver.stopped is None

    def merge(self, found: tuple[int, Any, bool]) -> None:
        index, self.results[index], finished = found
        if finished:
            self._finished.add(index)
        elif self._driver.stopped is None:  # A worker's time ran out before ours.
            self._driver.stopped = TIME_LIMIT

    def progress(self) -> str:
        return f"{len(self._finished)} of {len(self._jobs)} jobs done"

    def saved(self) -> Any:
        return [(index, self.results[index]) for index in sorted(self._finished)]

    def restore(self, saved: Any) -> None:
        for index, result in saved:
            self.merge((index, result, True))
