"""Read how a bank's sources err."""

from collections.abc import Iterable, Mapping, Sequence
from fractions import Fraction
from typing import Any

import numpy as np

from callfront.core.errors import InputError, quoted
from callfront.core.fields import Array
from callfront.core.numbers import probability


def read_noise(given: Any, names: Sequence[Any], field: int) -> Array:
    """A read-only chance for each source, from one number, a list, or a map by name whose missing sources never err."""
    if hasattr(given, "to_dict"):  # A pandas series, whose labels count for more than its order.
        given = given.to_dict() if set(given.index) <= set(names) else list(given)
    if isinstance(given, Mapping):
        by_text = {str(name): rate for name, rate in given.items()}
        if unknown := by_text.keys() - set(map(str, names)):
            raise InputError(f"noise names the source {quoted(min(unknown))}, but the bank has {quoted(list(names))}")
        given = [by_text.get(str(name), 0) for name in names]
    if isinstance(given, Iterable) and not isinstance(given, str | bytes) and getattr(given, "ndim", None) != 0:
        if len(rates := list(given)) != len(names):
            raise InputError(f"noise has {len(rates)} entries for {len(names)} sources; give one, or one for each")
        pairs = zip(names, rates, strict=True)
        noise = np.array([_source_rate(f"the noise of source {quoted(name)}", rate, field) for name, rate in pairs])
    else:
        noise = np.full(len(names), _source_rate("noise", given, field))
    noise.flags.writeable = False
    return noise


def _source_rate(name: str, given: Any, field: int) -> float:
    rate = probability(name, given)
    if rate > float(blind := Fraction(field - 1, field)):
        remedy = ", and mark a source that is mostly wrong as inverted, with offsets" if field == 2 else ""
        raise InputError(f"{name} is {quoted(given)}, worse than a guess; give a chance from 0 to {blind}{remedy}")
    return rate
