"""Rows for equalities and inequalities between floats."""

from collections.abc import Iterable

from callfront.paper.rows import Row, holds

ROUNDING = 1e-9  # For sums of floats.
SOLVED = 1e-6  # For the result of a numerical optimisation; the frontier's own gap is 1e-7 bits.

Pairs = Iterable[tuple[float, float]]


def equal(what: str, pairs: Pairs, within: float = ROUNDING, *, note: str = "") -> Row:
    return holds(what, (abs(left - right) <= within for left, right in pairs), note=note)


def at_most(what: str, pairs: Pairs, within: float = ROUNDING, *, note: str = "") -> Row:
    return holds(what, (left <= right + within for left, right in pairs), note=note)


def below(what: str, pairs: Pairs, *, note: str = "") -> Row:
    """A strict inequality, which rounding cannot satisfy."""
    return holds(what, (left < right - ROUNDING for left, right in pairs), note=note)
