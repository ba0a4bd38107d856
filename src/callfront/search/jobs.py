"""A list of independent jobs, presented as a search in which each slice is one job."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

from callfront.search.protocols import TIME_LIMIT, Deadline

Assignment = tuple[int, Any, float | None]  # A job's index, the job, and the seconds that it may take.
Outcome = tuple[int, Any, bool]  # A job's index, its result, and whether it ran to its end.


@dataclass
class _RemoteJobs:
    """Runs a job on a worker, under a driver of its own that has one thread."""

    function: Callable[[Any, Any], Any]
    driver_class: Any

    def advance(self, assignment: Assignment) -> Outcome:
        index, job, seconds = assignment
        with self.driver_class(seconds, 1, silent=True) as driver:
            return index, self.function(job, driver), driver.stopped is None


class JobList:
    """The search behind `Driver.map`. A checkpoint stores the results of the finished jobs."""

    REVISION: ClassVar[int] = 1
    any_order = True

    def __init__(
        self, function: Callable[[Any, Any], Any], jobs: Sequence[Any], classes: Iterable[type], driver: Deadline
    ) -> None:
        self.portable, self.classes = _RemoteJobs(function, type(driver)), classes
        self.results: list[Any] = [None] * len(jobs)
        self._jobs, self._driver = jobs, driver
        self._finished: set[int] = set()
        self._unsent = (index for index in range(len(jobs)) if index not in self._finished)

    def split(self) -> Assignment | None:
        index = next(self._unsent, None)
        return None if index is None else (index, self._jobs[index], self._driver.time_left)

    def advance(self, assignment: Assignment) -> Outcome:
        """Run a job in this process, under the verb's own driver, with its threads, Ctrl-C and checkpoint."""
        index, job, _ = assignment
        return index, self.portable.function(job, self._driver), self._driver.stopped is None

    def merge(self, outcome: Outcome) -> None:
        index, self.results[index], finished = outcome
        if finished:
            self._finished.add(index)
        elif self._driver.stopped is None:  # The worker's clock reached the limit just before ours.
            self._driver.stopped = TIME_LIMIT

    def progress(self) -> str:
        return f"{len(self._finished)} of {len(self._jobs)} jobs done"

    def saved(self) -> Any:
        return [(index, self.results[index]) for index in sorted(self._finished)]

    def restore(self, saved: Any) -> None:
        for index, result in saved:
            self.merge((index, result, True))
