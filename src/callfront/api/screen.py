"""The verb `screen`."""

import os
from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from typing import Any

import numpy as np

from callfront.api.distance import distance
from callfront.api.weights import weights
from callfront.codes.css import CssCode
from callfront.codes.results import Kind
from callfront.codes.screening import Item, Name, Screened, Screening, screen_codes
from callfront.core.documents import PathLike
from callfront.core.errors import InputError
from callfront.core.matrices import Matrix
from callfront.core.numbers import count
from callfront.core.wrong_type import in_words
from callfront.search.driver import Driver, seconds_allowed


def screen(
    codes: PathLike | Iterable[Any],
    *,
    at_least: int | None = None,
    field: int | None = None,
    parity_check: bool | None = None,
    time_limit_each: float | None = None,
    time_limit: float | None = None,
    threads: int | None = None,
) -> Screening:
    """The distance of each of many codes, or only whether it is `at_least` some number, which is much quicker.

    `codes` is a folder, a mapping from names to codes, or any iterable, which is read as the work goes on. A code is
    a file, a pair (hx, hz), anything else that `distance` takes alone, or one matrix, which is a classical code as
    `weights` reads it. `time_limit_each` leaves a hard code with bounds and goes on to the next.

    >>> steane = ["1101100", "1011010", "0111001"]
    >>> screen({"steane": (steane, steane), "iceberg": (["1111"], ["1111"])}, at_least=3).passed
    ('steane',)
    """
    at_least = None if at_least is None else count("at_least", at_least)
    solve = partial(_solve, at_least, field, parity_check)
    each = seconds_allowed(time_limit_each)
    with Driver(time_limit, threads) as driver:
        return driver.deliver(screen_codes(_items(codes, field), solve, at_least, each, driver))


def _items(codes: Any, field: int | None) -> Iterator[Item]:
    if isinstance(codes, str | os.PathLike):
        from callfront.files.code_folder import codes_in

        return codes_in(codes, field)
    if isinstance(codes, CssCode | Matrix) or not isinstance(codes, Iterable):
        raise InputError(f"codes is {in_words(codes)}; give a folder, or a list of codes")
    named = codes.items() if isinstance(codes, Mapping) else enumerate(codes)
    return ((_name(key, code, codes), partial(_read, code, field)) for key, code in named)


def _name(key: Any, code: Any, codes: Any) -> Name:
    if isinstance(codes, Mapping):
        return str(key)
    return os.fspath(code) if isinstance(code, str | os.PathLike) else key


def _read(code: Any, field: int | None) -> Any:
    if isinstance(code, str | os.PathLike):
        from callfront.files.code_folder import read_code

        return read_code(code, field)
    if isinstance(code, tuple | list) and len(code) == 2 and all(map(_is_matrix, code)):
        return CssCode(code[0], code[1], field)
    return code


def _is_matrix(value: Any) -> bool:
    """Whether `value` is rows of numbers or digits, as opposed to one row, Pauli strings or a library's code."""
    if not isinstance(value, list | tuple):
        return len(getattr(value, "shape", ())) == 2
    return all(
        row.strip()[:1].isdigit() if isinstance(row, str) else isinstance(row, list | tuple | np.ndarray)
        for row in value
    )


def _solve(
    at_least: int | None,
    field: int | None,
    parity_check: bool | None,
    name: Name,
    code: Any,
    time_limit: float | None,
    threads: int,
) -> Screened:
    how: dict[str, Any] = {"field": field, "at_least": at_least, "time_limit": time_limit, "threads": threads}
    found: Any
    kind: Kind
    if _is_matrix(code):
        found = weights(code, up_to=1, parity_check=parity_check, **how)
        lower, upper = min(found.lower, default=None), min(found.upper, default=None)
        kind, k = "classical", found.dimension
    else:
        found = distance(code, **how)
        kind, k, lower, upper = found.kind, found.logicals, found.lower, found.upper
    return Screened(
        name=name,
        kind=kind,
        length=found.length,
        logicals=k,
        distance=upper if lower == upper else None,
        lower=lower,
        upper=upper,
        holds=found.holds,
        status=found.status,
        stopped=found.stopped,
    )
