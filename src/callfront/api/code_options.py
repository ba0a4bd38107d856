"""The options that `distance` and `weights` share."""

from typing import Any

from callfront.codes.results import MOST_LISTED, Request
from callfront.core import numbers
from callfront.core.errors import InputError

UPPER_ONLY_SECONDS = 10.0
_NOT_IN_QUESTION = ("each_side", "at_least", "certify")


def request_of(
    *,
    sides: bool = False,
    at_least: int | None = None,
    upper_only: bool = False,
    seed: int = 0,
    count: bool = False,
    list_up_to: int | None = None,
    most_listed: int = MOST_LISTED,
    certificate: bool = False,
) -> Request:
    """The options, checked one by one and against each other."""
    request = Request(
        each_side=sides,
        at_least=None if at_least is None else numbers.count("at_least", at_least),
        upper_only=bool(upper_only),
        seed=numbers.count("seed", seed),
        count=bool(count) or list_up_to is not None,
        list_up_to=None if list_up_to is None else numbers.count("list_up_to", list_up_to, 1),
        most_listed=numbers.count("most_listed", most_listed, 1),
        certify=certificate,
    )
    if sides or request.count:
        exact = "sides" if sides else "count" if list_up_to is None else "list_up_to"
        if upper_only:
            raise InputError(f"{exact} needs a proof, but upper_only looks only for a witness; leave out one of them")
        if at_least is not None:
            raise InputError(f"{exact} needs the exact distance, but at_least stops before that; leave out one of them")
    if list_up_to is None and most_listed != MOST_LISTED:
        raise InputError("most_listed limits a list of words; add list_up_to, the greatest weight to list")
    return request


def time_limit_of(request: Request, time_limit: float | None) -> float | None:
    """A search for witnesses alone has no end of its own, so it always gets a limit."""
    return UPPER_ONLY_SECONDS if request.upper_only and time_limit is None else time_limit


def question_of(request: Request) -> dict[str, Any]:
    """The options that were given, besides `sides` and `at_least`. They tell searches apart in a checkpoint."""
    defaults = vars(Request())
    return {
        key: value for key, value in vars(request).items() if key not in _NOT_IN_QUESTION and value != defaults[key]
    }
