"""Read what a verb is asked for: the mixes of caps that `plan` accepts, a success, or the points of a curve."""

from fractions import Fraction
from typing import Any

from callfront.core.budget import Budget
from callfront.core.errors import InputError, quoted
from callfront.core.numbers import count, rational
from callfront.tables.task import Task

_MOST_POINTS = 10_000
FORMS = (
    "give caps (calls, verifications, total) for the highest success, "
    "or success alone or with one of calls and verifications for the least cost"
)


def read_budget(calls: Any, verifications: Any, total: Any, success: Any) -> Budget:
    """The objective that a mix of caps and a success stands for; see the table under `plan`."""
    caps = {
        name: count(name, value)
        for name, value in (("calls", calls), ("verifications", verifications), ("total", total))
        if value is not None
    }
    if success is None and caps.keys() - {"verifications"}:
        implied = {"verifications": 0} if caps.keys() == {"calls"} else {}
        return Budget(objective="success", **caps, **implied)  # type: ignore[arg-type]
    if "total" in caps or len(caps) > 1:
        raise InputError(f"success cannot be combined with {' and '.join(caps)}; {FORMS}")
    return Budget(
        objective="verifications" if "calls" in caps else "calls" if caps else "total",
        calls=caps.get("calls"),
        verifications=caps.get("verifications"),
        success=None if success is None else read_success(success),
    )


def read_success(success: Any) -> Fraction | None:
    """A probability, exactly as typed; None for "max", the highest reachable."""
    if isinstance(success, str) and success.strip().lower() == "max":
        return None
    value = rational("success", success)
    if not 0 <= value <= 1:
        raise InputError(f"success is {quoted(success)}; give a probability from 0 to 1, or max")
    return value


def reachable_success(task: Task, success: Any) -> float:
    """`success` as a float. One that misses the highest reachable only by rounding is that value."""
    wanted, most = read_success(success), task.reachable
    if wanted is None or most * (1 - 1e-13) <= float(wanted) <= most + 1e-12:
        return most
    if wanted < most:
        return float(wanted)
    decimals = next((digits for digits in range(13) if (wanted * 10**digits).denominator == 1), 0)
    if decimals >= 4 and round(Fraction(most), decimals) == wanted:  # The highest success as a report rounded it.
        return most
    raise InputError(
        f"success is {quoted(success)} but the highest reachable is {most!r}, as no response is accepted in "
        f"{int((~task.solvable).sum()):,} of {len(task):,} rows; ask for that or less, or for max"
    )


def read_points(points: Any, default: int) -> int:
    return count("points", default if points is None else points, 2, _MOST_POINTS)
