"""The options that `plan` and `price` share for a task."""

import math
from typing import TYPE_CHECKING, Any

from callfront.core.errors import InputError, quoted
from callfront.core.numbers import count, rational
from callfront.tables.held_out import AUTO

if TYPE_CHECKING:
    from callfront.tables.plan.planning import Options

ORDERS = ("interleaved", "source-first")


def task_options(given: dict[str, Any], certificate: bool) -> "Options":
    from callfront.tables.plan.planning import Options  # Deferred: a bank's plan needs no planner of tasks.

    for name, least in (("thresholds", 1), ("folds", 2), ("least_leaf", 1)):
        if name in given and (name, given[name]) != ("folds", AUTO):
            given[name] = count(name, given[name], least)
    if "memory" in given:
        gigabytes = rational("memory", given["memory"])
        if gigabytes <= 0:
            raise InputError(f"memory is {quoted(given['memory'])}; give a positive number of GB, such as 0.5")
        given["memory"] = math.ceil(gigabytes * 10**9)
    return Options(**given, certificate=certificate)
