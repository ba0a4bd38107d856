"""What `reproduce` runs: an item is one statement, table, figure or study."""

import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, TypeVar
from zlib import crc32

import numpy as np

from callfront.core.documents import PathLike
from callfront.paper.results import Chart
from callfront.paper.rows import Row
from callfront.search.driver import AnyExecutor, Driver

Value = TypeVar("Value")
Parts = Iterable[Row | Chart]


@dataclass(frozen=True, kw_only=True)
class Training:
    """How the neural runs are made."""

    folder: PathLike | None = None
    device: str | None = None
    shortened: dict[str, int] = field(default_factory=dict)  # Overrides of `steps`, `batch` and `secrets`.
    executor: AnyExecutor = None


@dataclass(frozen=True, kw_only=True)
class Setting:
    """What every item is given: the options of the run, its random streams, and the way to stop."""

    quick: bool = False
    seed: int = 0
    threads: int | None = None
    training: Training = field(default_factory=Training, compare=False)
    driver: Driver = field(default_factory=Driver, repr=False, compare=False)
    _studies: dict[Any, Any] = field(default_factory=dict, repr=False, compare=False)

    def size(self, full: int, quick: int) -> int:
        return quick if self.quick else full

    def rng(self, stream: str, index: int = 0) -> np.random.Generator:
        """Random draws that depend only on the seed, `stream` and `index`, and not on which other items run."""
        self.poll()  # Every random instance starts here.
        return np.random.default_rng([self.seed, crc32(stream.encode()), index])

    def poll(self) -> None:
        """Raise `Stopped` after a time limit or Ctrl-C. An item must do only a fraction of a second between polls."""
        if self.driver.should_stop():
            raise Stopped

    def each(self, values: Iterable[Value]) -> Iterator[Value]:
        """`values`, with a poll before each one."""
        for value in values:
            self.poll()
            yield value

    def run_verb(self, verb: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
        """Call a verb that may take seconds, with the time that is left. If it is cut short, so is the item."""
        result = verb(*arguments, time_limit=self.driver.time_left, **options)
        self.driver.stopped = self.driver.stopped or result.stopped
        self.poll()
        return result

    def once(self, study: Callable[..., Value], *arguments: Any) -> Value:
        """`study(self, *arguments)`, computed once and shared by the items of this run."""
        if (study, arguments) not in self._studies:
            self._studies[study, arguments] = study(self, *arguments)
        return self._studies[study, arguments]


@dataclass(frozen=True)
class Item:
    name: str  # As typed after `callfront reproduce`.
    title: str
    run: Callable[[Setting], Parts]
    neural: bool = False


def timed(job: Callable[[], Value]) -> tuple[Value, float]:
    """The result of `job`, and its seconds. It is called twice, so that the time leaves out compilation."""
    job()
    start = time.perf_counter()
    return job(), time.perf_counter() - start


class Stopped(Exception):
    """An item was cut short. None of it is reported, since part of a sample is not the study."""
