"""Read the budget of a plan, for a bank or a task."""

from typing import Any

from callfront.certify.findings import Number, fraction, integer, keyed, require

COUNTS = ("calls", "verifications", "total")


def read_budget(given: Any) -> tuple[str, dict[str, int | None], Number | None]:
    """The objective, the cap on each count, and the success asked for. None is no cap, or the highest success."""
    budget = keyed(given, "the budget", "objective calls verifications total success", "success_float")
    objective = budget["objective"]
    require(objective in ("success", *COUNTS), "the budget's objective is unknown")
    caps = {name: None if budget[name] is None else integer(budget[name], f"the cap on {name}") for name in COUNTS}
    wanted = None if budget["success"] is None else fraction(budget["success"], "the success asked for")
    require(wanted is None or objective != "success", "a success to reach is out of place: it maximises success")
    require(wanted is None or 0 <= wanted <= 1, "the success asked for is not from 0 to 1")
    rounded = None if wanted is None else int(wanted.numerator) / int(wanted.denominator)
    require(budget.get("success_float") == rounded, "success_float is not success")
    return objective, caps, wanted
