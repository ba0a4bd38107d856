"""What `reproduce` runs: an item is one statement, table, figure or study."""

import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, TypeVar
from zlib import crc32

import numpy as np

from callfront.core.documents import PathLike
from callfront.paper.charts import Chart
from callfront.paper.rows import Row
from callfront.search.driver import AnyExecutor, Driver

Value = TypeVar("Value")
Parts = Iterable[Row | Chart]


@dataclass(frozen=True, kw_only=True)
class Training:
    """How the neural runs are made."""

    folder: PathLike | None = None
    device: str | None = None
    shortened: dict[str, int] = field(default_factory=dict)  # Of steps, batch and secrets, those that were changed.
    executor: AnyExecutor = None


@dataclass(frozen=True, kw_only=True)
class Setting:
    quick: bool = False
    seed: int = 0
    threads: int | None = None
    training: Training = field(default_factory=Training, compare=False)
    driver: Driver = field(default_factory=Driver, repr=False, compare=False)
    _studies: dict[Any, Any] = field(default_factory=dict, repr=False, compare=False)

    def size(self, full: int, quick: int) -> int:
        return quick if self.quick else full

    def rng(self, stream: str, index: int = 0) -> np.random.Generator:
        """Random draws that depend on the seed, `stream` and `index` alone, and so not on which other items run."""
        return np.random.default_rng([self.seed, crc32(stream.encode()), index])

    def each(self, values: Iterable[Value]) -> Iterator[Value]:
        """`values`, in a loop that a time limit or Ctrl-C ends."""
        for value in values:
            if self.driver.should_stop():
                raise Stopped
            yield value

    def once(self, study: Callable[..., Value], *arguments: Any) -> Value:
        """`study(self, *arguments)`, computed for the first item of this run that asks."""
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
    """The result of `job`, and the seconds of a second call, which has nothing left to compile."""
    job()
    start = time.perf_counter()
    return job(), time.perf_counter() - start


class Stopped(Exception):
    """An item was cut short. None of it is reported, since part of a sample is not the study."""
