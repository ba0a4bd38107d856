"""The one description of a result. The terminal text, the page, the figure and the CSV are all made from it."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Literal

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Row = Sequence[Any]
Size = tuple[float, float]
Tone = Literal["good", "open", "bad"]

USUAL_SIZE = (5.2, 3.4)  # Inches. It fits a paper's text without scaling, and can still be read on a phone.


@dataclass(frozen=True, kw_only=True)
class Excerpt:
    """How much of a table the terminal shows."""

    most: int = 20  # Rows.
    rows: Callable[[], Iterable[Row]] | None = None  # The rows to show, where the first ones would not be typical.
    title: str | None = None  # If the table's own would not describe those rows.
    without: Collection[str] = ()  # The headers of columns to leave out.
    places: int | None = None  # Decimal places, for measurements. Otherwise numbers have six digits.
    lines: Callable[[], Iterable[str]] | None = None  # Shown in place of the columns, such as a tree's branches.


@dataclass(frozen=True)
class Table:
    """A cell is a name, a number, a Fraction, an Estimate, a bool, None or a tuple of names, never formatted text.

    `rows` is called for each use, and only the CSV reads them all. People see a column whose header has the word
    "lower" rounded down and one with "upper" rounded up, so that a bound stays a bound.
    """

    name: str  # One word, by which a user picks it.
    title: str
    header: Sequence[str]
    rows: Callable[[], Iterable[Row]]
    length: int | None = None  # The number of rows, where it is known without making them.
    on_page: bool = True  # False for one that only rearranges the others.
    csv_only: Collection[str] = ()  # The headers of columns that repeat an Estimate's interval.
    notes: Sequence[str] = ()  # Sentences shown right under it.
    excerpt: Excerpt | None = None  # None keeps the table out of the terminal.

    @classmethod
    def of(cls, name: str, title: str, header: Sequence[str], rows: Iterable[Row], **more: Any) -> "Table":
        """A table that is short enough to make at once."""
        made = list(rows)
        return cls(name, title, header, lambda: made, len(made), **more)

    @classmethod
    def of_fields(cls, name: str, title: str, records: Sequence[Any], *fields: str) -> "Table":
        """A row for each record, and a column for each of the attributes named."""
        header = [field.replace("_", " ") for field in fields]
        return cls(name, title, header, lambda: ([getattr(one, f) for f in fields] for one in records), len(records))

    def printed(self, when: bool = True, **excerpt: Any) -> "Table":
        """This table, shown in the terminal too. The keywords are those of Excerpt."""
        return replace(self, excerpt=Excerpt(**excerpt)) if when else self

    def sampled(self, most: int = 12, **excerpt: Any) -> "Table":
        """This table, of which the terminal shows evenly spaced rows, as suits the points of a curve."""

        def rows() -> list[Row]:
            every = list(self.rows())
            return [every[place] for place in thinned(len(every), most)]

        return self.printed(most=most, rows=rows, **excerpt)


@dataclass(frozen=True)
class Figure:
    """`draw` may return a sentence for the end of the caption, about what it found or left out."""

    name: str  # One word, by which a user picks it.
    caption: str
    draw: Callable[["Axes"], str | None]
    size: Size | Callable[[], Size] = USUAL_SIZE
    diagram: bool = False  # It has no axes, and a page scrolls it rather than shrink it.

    @property
    def inches(self) -> Size:
        return self.size() if callable(self.size) else self.size


@dataclass(frozen=True)
class Status:
    word: str
    tone: Tone
    detail: str = ""  # A sentence; after a `reason`, a clause that says what is known all the same.
    reason: str | None = None  # Why the work ended early.
    printed: bool = False  # Whether it is the terminal's last line.

    @property
    def shortfall(self) -> str:
        return f"({self.reason}); {self.detail}" if self.reason else ""


@dataclass(frozen=True, kw_only=True)
class View:
    """Making one is cheap: figures and long tables do their work when they are used. The first of each is the main."""

    answer: str  # The headline.
    summary: Sequence[str] = ()  # Sentences that complete the answer, shown right under it.
    status: Status
    figures: Sequence[Figure] = ()
    tables: Sequence[Table] = ()
    notes: Sequence[str] = ()  # Sentences on assumptions and methods, shown after the tables.
    bare: Sequence[str] | None = None  # For a list that scripts read: the terminal gets these lines and nothing else.


def search_status(result: Any, bounds: str) -> Status:
    """The status of a search. `bounds` says what is proved of a result that is not optimal."""
    if result.status == "optimal":
        return Status("optimal", "good", "The answer is proved.", printed=True)
    return Status("bounded", "open", bounds, result.stopped or "not proved optimal", printed=True)


def finish_status(stopped: str | None = None, outcome: str = "this is what was done by then") -> Status:
    """The status of a computation that claims no optimum."""
    return Status("stopped early", "open", outcome, stopped, printed=True) if stopped else Status("complete", "good")


def methods_note(methods: Sequence[str]) -> list[str]:
    """The sentence that names the searches used, if any was needed."""
    return [f"Searched by: {', '.join(methods)}."] if methods else []


def thinned(length: int, most: int) -> Sequence[int]:
    """At most `most` evenly spaced indices, with both ends."""
    return range(length) if length <= most else [i * (length - 1) // (most - 1) for i in range(most)]
