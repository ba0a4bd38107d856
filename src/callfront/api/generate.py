"""The verb `generate`."""

import inspect
from collections.abc import Callable
from typing import Any

from callfront.core.errors import InputError, quoted
from callfront.linear import families

FAMILIES: dict[str, Callable[..., Any]] = {
    "independent": families.independent,
    "clustered": families.clustered,
    "coded": families.coded,
    "spanning": families.spanning,
    "reed-muller-bank": families.reed_muller_bank,
}


def generate(family: str, **parameters: Any) -> Any:
    """An example problem of a named family. The same parameters and seed give the same problem.

    >>> generate("independent", target=8, nuisance=3, sources=24, seed=1)
    <Bank over GF(2): 8 target rows and 24 sources, of width 11>
    """
    build = FAMILIES.get(str(family).strip().lower().replace("_", "-"))
    if build is None:
        raise InputError(f"there is no family {quoted(family)}; give one of {', '.join(FAMILIES)}")
    given = {name: value for name, value in parameters.items() if value is not None}
    accepted = inspect.signature(build).parameters
    for name in given.keys() - accepted.keys():
        raise InputError(
            f"the family {family} has no parameter {name}; it takes {', '.join(accepted) or 'none'}"
        )
    return build(**given)
