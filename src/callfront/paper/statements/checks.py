"""Collects a statement's claims case by case, and gives one row for each claim."""

from collections.abc import Callable
from functools import partial, wraps
from typing import Any

from callfront.paper.item import Parts, Setting
from callfront.paper.rows import Row, holds, paper_only, unjudged

ROUNDING = 1e-9  # The tolerance for sums of floats.
SOLVED = 1e-6  # The tolerance for a numerical optimum. `frontier` itself solves to 1e-7 bits.

_POSITIVE = "A lower bound counts only in the cases where it is positive, since no cost is negative."


class Checks:
    """Each call records one case of the claim `what`, and lets a time limit or Ctrl-C end the item.

    A claim's row is placed where it was first recorded. It `matches` if the claim held in every case.
    """

    def __init__(self, setting: Setting) -> None:
        self._setting = setting
        self._cases: dict[str, list[bool]] = {}
        self._row_makers: dict[str, Callable[[], Row]] = {}

    def add(self, row: Row) -> None:
        """Add a finished row."""
        self._setting.poll()
        self._row_makers[row.what] = lambda: row

    def holds(self, what: str, truth: object, *, counts: bool = True, **details: Any) -> None:
        """`counts` is False for a case in which the claim is vacuous. `details` go to `_row`."""
        self._setting.poll()
        if what not in self._cases:
            self._cases[what], self._row_makers[what] = [], partial(self._row, what, **details)
        if counts or not truth:
            self._cases[what].append(bool(truth))

    def equal(self, what: str, left: float, right: float, within: float = ROUNDING, **details: Any) -> None:
        self.holds(what, abs(left - right) <= within, **details)

    def at_most(self, what: str, left: float, right: float, within: float = ROUNDING, **details: Any) -> None:
        self.holds(what, left <= right + within, **details)

    def below(self, what: str, left: float, right: float, **details: Any) -> None:
        """A strict inequality, by more than rounding could explain."""
        self.holds(what, left < right - ROUNDING, **details)

    def lower_bound(self, what: str, bound: float, cost: float) -> None:
        self.at_most(what, bound, cost, counts=bound > SOLVED, note=_POSITIVE)

    def rows(self) -> list[Row]:
        return [make_row() for make_row in self._row_makers.values()]

    def _row(self, what: str, theirs: str = "always", note: str = "", uses_product: bool = True) -> Row:
        """`uses_product` is False for a claim that calls none of callfront's solvers; see `paper_only`."""
        if not self._cases[what]:
            return unjudged(what, theirs, "no case", note="A claim that was vacuous in every case drawn is not judged.")
        row = holds(what, self._cases[what], theirs=theirs, note=note)
        return row if uses_product else paper_only(row)


def statement(function: Callable[[Setting, Checks], None]) -> Callable[[Setting], Parts]:
    """Turn a function that records claims into an item's function, which returns their rows."""

    @wraps(function)
    def run(setting: Setting) -> Parts:
        function(setting, check := Checks(setting))
        return check.rows()

    return run
