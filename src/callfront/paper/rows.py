"""A row puts one value of a paper beside ours. Every verdict is given by a function of this module."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from decimal import Decimal
from fractions import Fraction
from numbers import Real
from typing import Any, Literal

from callfront.core.results import Record

Verdict = Literal["matches", "wrong", "agrees", "differs", "quoted", "unjudged"]
Interval = tuple[float, float]

OTHER_MACHINE = "Their times come from another machine and another program, so they are not a comparison of speed."
_SLACK = 1e-9  # For the error of floats at the very edge of a rounding interval.
_PAPER_ONLY = "A row that follows from the paper's own constants or definitions, with no solver, is not counted."


@dataclass(frozen=True, kw_only=True)
class Row(Record):
    what: str
    theirs: str
    ours: str
    interval: Interval | None = None  # Where a rerun with other seeds should land; for `agrees` and `differs`.
    verdict: Verdict
    note: str = ""


def exact(what: str, theirs: Any, ours: Any, *, tolerance: float | None = None, note: str = "") -> Row:
    """A value that no seed can change.

    A number given as text is one that the paper printed, and ours must round to it. Anything else must equal
    ours, or lie within `tolerance` of it.

    >>> exact("bits", "0.1520", 0.152003).verdict, exact("bits", "0.1520", 0.15206).verdict
    ('matches', 'wrong')
    """
    if isinstance(theirs, str) and not isinstance(ours, str):
        same = abs(float(theirs) - ours) <= _half_unit(theirs) + _SLACK
    else:
        same = theirs == ours if tolerance is None else abs(theirs - ours) <= tolerance
    verdict: Verdict = "matches" if same else "wrong"
    return Row(what=what, theirs=_text(theirs), ours=_text(ours, theirs), verdict=verdict, note=note)


def holds(what: str, outcomes: Iterable[object], *, theirs: str = "always", note: str = "") -> Row:
    """A claim about every instance, with one truth value for each instance tried. Trying none is `wrong`.

    >>> holds("squares are not negative", (x * x >= 0 for x in range(-2, 3))).ours
    '5 of 5'
    """
    truths = [bool(outcome) for outcome in outcomes]
    verdict: Verdict = "matches" if truths and all(truths) else "wrong"
    return Row(what=what, theirs=theirs, ours=f"{sum(truths):,} of {len(truths):,}", verdict=verdict, note=note)


def seeded(what: str, theirs: str, ours: float, interval: Interval, *, note: str = "") -> Row:
    """A printed value that depends on random draws which we cannot repeat.

    It agrees if some number that rounds to it lies in `interval`, which must come from our draws alone.

    >>> seeded("yield", "0.40", 0.35, (0.3, 0.396)).verdict, seeded("yield", "0.41", 0.35, (0.3, 0.396)).verdict
    ('agrees', 'differs')
    """
    low, high = map(float, interval)
    rounding = _half_unit(theirs) + _SLACK
    verdict: Verdict = "agrees" if low - rounding <= float(theirs) <= high + rounding else "differs"
    return Row(what=what, theirs=theirs, ours=_text(ours, theirs), interval=(low, high), verdict=verdict, note=note)


def finding(what: str, theirs: bool, ours: bool, *, note: str = "") -> Row:
    """A yes-or-no outcome of seeded runs, such as whether a prediction held. It has no interval."""
    answers = {True: "yes", False: "no"}
    verdict: Verdict = "agrees" if theirs == ours else "differs"
    return Row(what=what, theirs=answers[theirs], ours=answers[bool(ours)], verdict=verdict, note=note)


def quoted(what: str, theirs: str, ours: Any = "", *, note: str = "") -> Row:
    """Another machine's timing or another program's column, which is shown and never judged."""
    return Row(what=what, theirs=theirs, ours=_text(ours), verdict="quoted", note=note)


def unjudged(what: str, theirs: str, ours: Any, *, note: str = "") -> Row:
    """A value of ours that is not comparable with theirs, as from a shortened run, or that has no counterpart."""
    return Row(what=what, theirs=theirs, ours=_text(ours), verdict="unjudged", note=note)


def paper_only(row: Row) -> Row:
    """A row that no fault in callfront's solvers could change. It can be `wrong`, but never counts as a match."""
    if row.verdict != "matches":
        return row
    return replace(row, verdict="unjudged", note=f"{row.note} {_PAPER_ONLY}".strip())


def common_value(values: set[Any]) -> Any:
    """The value that all instances share. If they differ it is the list of them, which equals no single value."""
    return next(iter(values)) if len(values) == 1 else sorted(values)


def _places(printed: str) -> int:
    return -int(Decimal(printed).as_tuple().exponent)


def _half_unit(printed: str) -> float:
    """Half a unit in the last printed place, which is the most that rounding can have moved a value."""
    return 0.5 * 10.0 ** -_places(printed)


def _text(value: Any, like: Any = None) -> str:
    """`value` for display, with one decimal place more than the printed number `like` has."""
    if isinstance(value, tuple | list):
        return f"({', '.join(map(_text, value))})"
    if isinstance(value, int | Fraction) or not isinstance(value, Real):
        return str(value)
    if isinstance(like, str) and _places(like) >= 0:
        return f"{float(value):.{_places(like) + 1}f}"
    return f"{float(value):.6g}"
