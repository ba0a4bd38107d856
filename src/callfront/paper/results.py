"""What `reproduce` returns."""

from dataclasses import dataclass, field
from typing import Literal

from callfront.core.results import Record
from callfront.paper.rows import Row


@dataclass(frozen=True, kw_only=True)
class Series(Record):
    name: str
    x: tuple[float, ...]
    y: tuple[float, ...]
    style: Literal["line", "dashed", "points", "joined"] = "line"
    band: tuple[tuple[float, float], ...] = ()  # An interval at each x.
    theirs: tuple[float, ...] = ()  # The paper's value at each x, where it prints them.


@dataclass(frozen=True, kw_only=True)
class Chart(Record):
    """A figure of the paper as plain data, so that it can be stored as JSON and drawn later."""

    title: str
    x_label: str
    y_label: str
    series: tuple[Series, ...]
    x_scale: Literal["linear", "log"] = "linear"
    y_scale: Literal["linear", "log"] = "linear"


@dataclass(frozen=True, kw_only=True)
class Section(Record):
    """The outcome of one item. With `list=True` it has no rows or charts."""

    name: str
    title: str
    neural: bool
    rows: tuple[Row, ...] = field(default=(), repr=False)
    charts: tuple[Chart, ...] = field(default=(), repr=False)
    seconds: float = field(default=0.0, compare=False)  # A shared study counts for the first item that uses it.


@dataclass(frozen=True, kw_only=True)
class Reproduction(Record):
    """The items that were run, and how many of their rows have each verdict."""

    matches: int = 0
    wrong: int = 0
    agrees: int = 0
    differs: int = 0
    quoted: int = 0
    unjudged: int = 0
    items: tuple[Section, ...] = field(repr=False)
    skipped: tuple[str, ...] = field(default=(), repr=False)  # Neural items that were not asked for.
    unfinished: tuple[str, ...] = field(default=(), repr=False)
    listed: bool = field(default=False, repr=False)  # Whether the items were only listed.
    quick: bool = False
    seed: int = 0
    stopped: str | None = None

    def with_verdict(self, *verdicts: str) -> list[tuple[str, Row]]:
        """The rows that have one of these verdicts, each with its item's name."""
        return [(item.name, row) for item in self.items for row in item.rows if row.verdict in verdicts]
