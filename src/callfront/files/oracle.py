"""An oracle from its JSON object."""

from callfront.core.documents import content_of
from callfront.core.errors import InputError, quoted
from callfront.core.numbers import rational
from callfront.core.results import Json
from callfront.schedules.oracle import Oracle

_KEYS = ("pairs", "tau", "weights", "probs")


def oracle_from_json(data: Json) -> Oracle:
    content = content_of(data, _KEYS)
    for key in _KEYS:
        if key not in content:
            raise InputError(f"the key {key!r} is missing; an oracle has pairs, tau, weights and probs")
    if isinstance(content["pairs"], str):  # As 12.0 arrives, or "12" from a spreadsheet.
        pairs = rational("pairs", content["pairs"])
        if pairs.denominator != 1 or abs(pairs) > 10**9:
            raise InputError(f"pairs is {quoted(content['pairs'])}; give a whole number such as 12")
        content["pairs"] = int(pairs)
    return Oracle(**content)
