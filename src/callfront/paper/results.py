"""What `reproduce` returns."""

from dataclasses import dataclass, field

from callfront.core.results import Record
from callfront.paper.charts import Chart
from callfront.paper.rows import Row


@dataclass(frozen=True, kw_only=True)
class Section(Record):
    """One item with its values. In a listing it has none."""

    name: str
    title: str
    neural: bool
    rows: tuple[Row, ...] = field(default=(), repr=False)
    charts: tuple[Chart, ...] = field(default=(), repr=False)
    seconds: float = field(default=0.0, compare=False)  # A study that items share is charged to the first.


@dataclass(frozen=True, kw_only=True)
class Reproduction(Record):
    """The counts are of rows, by their verdict."""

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
