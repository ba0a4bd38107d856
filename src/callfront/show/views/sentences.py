"""Sentences that several views share, apart from them so that printing one result imports little."""

from typing import Any

from callfront.core.numbers import counted
from callfront.show.cells import between, number
from callfront.show.view import Status, search_status

_OBJECTIVES = {
    "success": "highest success is",
    "total": "least total is",
    "calls": "fewest calls are",
    "verifications": "fewest verifications are",
}


def plan_headline(result: Any, success: str) -> str:
    steps = f"{counted(result.calls, 'call')} and {counted(result.verifications, 'verification')}"
    total = f" ({number(result.total)} in all)" if result.calls and result.verifications else ""
    return f"Success {success}, with at most {steps}{total}."


def plan_status(result: Any) -> Status:
    return search_status(result, f"the {_OBJECTIVES[result.budget.objective]} {between(result.lower, result.upper)}")


def unsolved_sentence(result: Any) -> str:
    return f"No response solves {counted(result.unsolved, 'row')}, so success stops at {number(result.reachable)}."


def expectations(result: Any) -> str:
    calls, verifications = number(result.expected_calls), number(result.expected_verifications)
    return f"Expected calls: {calls}. Expected verifications: {verifications}."
