"""What a result shows. The page, the plot, the notebook display and the CSV are all made from this."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Row = Sequence[Any]
Size = tuple[float, float]
Tone = Literal["good", "open", "bad"]

USUAL_SIZE = (5.2, 3.4)  # Inches. It fits a paper's text without scaling, and can still be read on a phone.


@dataclass(frozen=True)
class Table:
    """A cell is a name, a number, a Fraction, a bool, None or a tuple of names, and never formatted text.

    `rows` is called for each use, and a page reads only its start. On a page, a column whose header has the
    word "lower" is rounded down and one with "upper" up, so that a bound stays a bound.
    """

    name: str  # One word, by which a user picks it.
    title: str
    header: Sequence[str]
    rows: Callable[[], Iterable[Row]]
    length: int | None = None  # The number of rows, where it is known without making them.
    on_page: bool = True  # False for one that only gathers the others into a CSV.

    @classmethod
    def of(cls, name: str, title: str, header: Sequence[str], rows: Iterable[Row]) -> "Table":
        """A table that is short enough to make at once."""
        made = list(rows)
        return cls(name, title, header, lambda: made, len(made))

    @classmethod
    def of_fields(cls, name: str, title: str, records: Sequence[Any], *fields: str) -> "Table":
        """A row for each record, and a column for each of the attributes named."""
        header = [field.replace("_", " ") for field in fields]
        return cls(name, title, header, lambda: ([getattr(one, f) for f in fields] for one in records), len(records))


@dataclass(frozen=True)
class Figure:
    """`draw` may return a sentence for the end of the caption, about what it found or left out."""

    name: str  # One word, by which a user picks it.
    caption: str
    draw: Callable[["Axes"], str | None]
    size: Size | Callable[[], Size] = USUAL_SIZE
    diagram: bool = False  # It has no axes, and a page scrolls it rather than shrink it.


@dataclass(frozen=True)
class Status:
    word: str
    tone: Tone
    detail: str = ""


@dataclass(frozen=True, kw_only=True)
class View:
    """Making one is cheap: figures and long tables do their work when they are used. The first of each is the main."""

    answer: str  # One sentence.
    status: Status
    figures: Sequence[Figure] = ()
    tables: Sequence[Table] = ()
    notes: Sequence[str] = ()


def search_status(result: Any, bounds: str) -> Status:
    """The status of a search. `bounds` says what is proved of a result that is not optimal."""
    if result.status == "optimal":
        return Status("optimal", "good", "The answer is proved.")
    return Status("bounded", "open", f"Not proved optimal ({result.stopped}): {bounds}.")


def finish_status(stopped: str | None = None) -> Status:
    """The status of a computation that claims no optimum."""
    return Status("stopped early", "open", f"Cut short ({stopped}).") if stopped else Status("complete", "good")
