"""The options that `plan` and `price` share for a task."""

import math
from typing import Any

from callfront.core.errors import InputError, quoted
from callfront.core.numbers import count, rational
from callfront.tables.goals import Options
from callfront.tables.held_out import AUTO

ORDERS = ("interleaved", "source-first")


def task_options(given: dict[str, Any], certificate: bool) -> Options:
    """Validate the options that the user gave. Zero folds means none."""
    for name in ("thresholds", "least_leaf"):
        if name in given:
            given[name] = count(name, given[name], 1)
    if "folds" in given and given["folds"] != AUTO:
        given["folds"] = count("folds", given["folds"]) or None
        if given["folds"] == 1:
            raise InputError("folds is 1; give 2 or more, or 0 for no held-out figures")
    if "memory" in given:
        gigabytes = rational("memory", given["memory"])
        if gigabytes <= 0:
            raise InputError(f"memory is {quoted(given['memory'])}; give a positive number of GB, such as 0.5")
        given["memory"] = math.ceil(gigabytes * 10**9)
    return Options(**given, certificate=certificate)
