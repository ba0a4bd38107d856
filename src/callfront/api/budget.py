"""Validate the arguments that several verbs share: the budget, a success, a curve's points, and a task's options."""

import math
from fractions import Fraction
from typing import Any

import numpy as np

from callfront.core.budget import Budget
from callfront.core.errors import InputError, place, quoted
from callfront.core.numbers import count, rational
from callfront.tables.goals import Options
from callfront.tables.held_out import AUTO
from callfront.tables.task import Task

_MOST_POINTS = 10_000
ORDERS = ("interleaved", "source-first")
FORMS = (
    "give caps (calls, verifications, total) for the highest success, "
    "or success alone or with one of calls and verifications for the least cost"
)


def is_word(value: Any, word: str) -> bool:
    """Whether an argument that may also be a number is this word, in any letter case."""
    return isinstance(value, str) and value.strip().lower() == word


def read_budget(calls: Any, verifications: Any, total: Any, success: Any) -> Budget:
    """The objective that a combination of caps and a success stands for; see the table under `plan`."""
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
    if is_word(success, "max"):
        return None
    value = rational("success", success)
    if not 0 <= value <= 1:
        raise InputError(f"success is {quoted(success)}; give a probability from 0 to 1, or max")
    return value


def read_cost_budget(budget: Any) -> float:
    amount = rational("budget", budget)
    if not 0 <= amount <= 10**100:
        raise InputError(f"budget is {quoted(budget)}; give an expected cost from 0 to 1e100")
    return float(amount)


def reachable_success(task: Task, success: Any) -> float:
    """`success` as a float. A value that differs from the highest reachable only by rounding counts as the highest."""
    wanted, most = read_success(success), task.reachable
    if wanted is None or most * (1 - 1e-13) <= float(wanted) <= most + 1e-12:
        return most
    if wanted < most:
        return float(wanted)
    decimals = next((digits for digits in range(13) if (wanted * 10**digits).denominator == 1), 0)
    if decimals >= 4 and round(Fraction(most), decimals) == wanted:  # The user copied it from a printed result.
        return most
    raise InputError(
        f"success is {quoted(success)} but the highest reachable is {most!r}, as no response is accepted in "
        f"{int((~task.solvable).sum()):,} of {len(task):,} rows; ask for that or less, or for max"
    )


def read_points(points: Any, default: int) -> int:
    return count("points", default if points is None else points, 2, _MOST_POINTS)


def task_options(given: dict[str, Any], certificate: bool) -> Options:
    """Validate the options that the user gave. Zero folds means none."""
    for name in ("thresholds", "least_leaf"):
        if name in given:
            given[name] = count(name, given[name], 1)
    if "leaf_penalty" in given:
        penalty = rational("leaf_penalty", given["leaf_penalty"])
        if penalty < 0:
            raise InputError(
                f"leaf_penalty is {quoted(given['leaf_penalty'])}; give a success of 0 or more, such as 0.01"
            )
        given["leaf_penalty"] = 1.0 if penalty > 1 else float(penalty)  # No leaf can gain more.
    if is_word(given.get("folds"), AUTO):
        given["folds"] = AUTO
    elif "folds" in given:
        given["folds"] = count("folds", given["folds"]) or None
        if given["folds"] == 1:
            raise InputError("folds is 1; give 2 or more, or 0 for no held-out figures")
    if "memory" in given:
        gigabytes = rational("memory", given["memory"])
        if gigabytes <= 0:
            raise InputError(f"memory is {quoted(given['memory'])}; give a positive number of GB, such as 0.5")
        given["memory"] = math.ceil(gigabytes * 10**9)
    return Options(**given, certificate=certificate)


def under_reference(task: Task, reference: Any) -> Task | None:
    """`task` under the user's reference prior, if there is one."""
    if reference is None:
        return None
    with place("reference"):
        other = task.weighted(reference)
    if len(rows := np.flatnonzero((task.weights > 0) & (other.prior == 0))):
        raise InputError(f"reference is 0 in row {rows[0] + 1}, which has weight in the task; make it positive")
    return other
