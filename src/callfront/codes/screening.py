"""The distances of many codes, a batch of codes to a thread."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

from callfront.codes.css import CssCode
from callfront.codes.results import ANSWERED, Kind, Request
from callfront.core import clock
from callfront.core.errors import Interrupted, place
from callfront.core.results import Record, Status
from callfront.search.driver import Driver
from callfront.search.protocols import TIME_LIMIT

Name = str | int
Item = tuple[Name, Callable[[], Any]]  # A code's name, and a function that reads the code.

# A worker thread does not hear Ctrl-C, so it keeps a code no longer than this. A harder code gets every thread later.
_SECONDS_ON_A_WORKER = 0.3
_BATCH_SECONDS, _LARGEST_BATCH = 0.02, 128
_FEW_CODES = 8  # Up to this many, the general search is quicker than loading or compiling one more kernel.


@dataclass(frozen=True, kw_only=True)
class Screened(Record):
    """One code's row."""

    name: Name  # Its file, its key, or its position from 0.
    kind: Kind  # What it was read as.
    length: int
    logicals: int | None  # k: the logical qubits, or the dimension of a classical code.
    distance: int | None  # None if it is not proved, or if k is 0.
    lower: int | None
    upper: int | None
    holds: bool | None  # Whether the distance is `at_least`. None if that is not known, or if k is 0.
    status: Status
    stopped: str | None = None


@dataclass(frozen=True, kw_only=True)
class Screening(Record):
    rows: tuple[Screened, ...] = field(repr=False)  # In the order given.
    at_least: int | None
    passed: tuple[Name, ...] | None = field(repr=False)  # The codes whose distance is `at_least`.
    stopped: str | None = None  # If this is not None, codes after the last row were not tried.


# Takes a name, a code, a time limit and a number of threads.
Solver = Callable[[Name, Any, float | None, int], Screened]


def screen_codes(items: Iterator[Item], solve: Solver, at_least: int | None, each: float, driver: Driver) -> Screening:
    """`each` is the time limit of one code."""
    batches = _Batches(items, solve, at_least, each)
    driver.run(batches)
    rows = batches.rows
    for index, code in batches.unfinished:
        if driver.should_stop():
            break
        seconds = min(each, driver.remaining)
        try:
            rows[index] = solve(rows[index].name, code, None if seconds == float("inf") else seconds, driver.threads)
        except Interrupted:
            break
        driver.should_stop()
    passed = None if at_least is None else tuple(row.name for row in rows if row.holds)
    return Screening(rows=tuple(rows), at_least=at_least, passed=passed, stopped=driver.stopped)


class _Batches:
    """A `Search` whose slices are batches of codes. A batch is as long as the earlier ones suggest is quick."""

    def __init__(self, items: Iterator[Item], solve: Solver, at_least: int | None, seconds: float) -> None:
        self.rows: list[Screened] = []
        self.unfinished: list[tuple[int, Any]] = []  # The row and the code of each that ran out of time.
        self._items, self._solve, self._at_least, self._seconds = items, solve, at_least, seconds
        self._taken, self._size = 0, 1

    def split(self) -> tuple[bool, list[Item]] | None:
        batch = list(islice(self._items, self._size))
        self._taken += len(batch)
        return (self._taken > _FEW_CODES, batch) if batch else None

    def advance(self, state: tuple[bool, list[Item]]) -> tuple[list[tuple[Screened, Any]], float]:
        (many, batch), started, done = state, clock.now(), []
        for name, read in batch:
            with place(name if isinstance(name, str) else f"code {name + 1}"):
                code = read()
                # Once a batch is overdue, its other codes get only their first bounds for now.
                seconds = min(self._seconds, max(0.0, started + _SECONDS_ON_A_WORKER - clock.now()))
                row = (self._small(name, code) if many else None) or self._solve(name, code, seconds, 1)
            done.append((row, code if row.stopped == TIME_LIMIT and seconds < self._seconds else None))
        return done, clock.now() - started

    def merge(self, found: tuple[list[tuple[Screened, Any]], float]) -> None:
        done, seconds = found
        for row, code in done:
            if code is not None:
                self.unfinished.append((len(self.rows), code))
            self.rows.append(row)
        self._size = int(max(1, min(2 * len(done), _LARGEST_BATCH, len(done) * _BATCH_SECONDS / max(seconds, 1e-9))))

    def progress(self) -> str:
        return f"{len(self.rows):,} codes tried"

    def _small(self, name: Name, code: Any) -> Screened | None:
        from callfront.codes.small_css import MOST_LENGTH, UNDECIDED, small_css_bounds

        if not isinstance(code, CssCode) or code.field != 2 or max(*code.hx.shape, len(code.hz)) > MOST_LENGTH:
            return None
        k, lower, upper = small_css_bounds(code.hx.entries, code.hz.entries, self._at_least or 0)
        if k == UNDECIDED:
            return None
        lower, upper = (lower, upper) if k else (None, None)
        return Screened(
            name=name,
            kind="css",
            length=code.hx.shape[1],
            logicals=k,
            distance=upper if lower == upper else None,
            lower=lower,
            upper=upper,
            holds=Request(at_least=self._at_least).holds(lower, upper),
            status="optimal" if lower == upper else "bounded",
            stopped=None if lower == upper else ANSWERED,
        )
