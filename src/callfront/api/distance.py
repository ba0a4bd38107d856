"""The verb `distance`."""

from typing import Any

from callfront.codes.css import CssCode
from callfront.codes.distance import distance_of
from callfront.codes.results import Distance, Request
from callfront.core.documents import PathLike
from callfront.core.errors import InputError
from callfront.core.matrices import read_matrices
from callfront.core.numbers import count
from callfront.core.wrong_type import wrong_type
from callfront.linear.codes import code_problem
from callfront.search.driver import AnyExecutor, Driver


def distance(
    hx: Any = None,
    hz: Any = None,
    *,
    checks: Any = None,
    logicals: Any = None,
    field: int | None = None,
    sides: bool = False,
    at_least: int | None = None,
    time_limit: float | None = None,
    threads: int | None = None,
    executor: AnyExecutor = None,
    checkpoint: PathLike | None = None,
    certificate: bool = False,
) -> Distance:
    """The distance of a CSS code, with a logical operator of least weight.

    Given `checks` and `logicals` instead, it is the least weight of an error e with checks · e = 0 and
    logicals · e ≠ 0, which covers subsystem codes and detector error models. `sides` proves `x` and `z` each.
    `at_least` stops as soon as `holds` is known. Give sparse checks as they are, not row-reduced.

    >>> steane = ["1101100", "1011010", "0111001"]
    >>> result = distance(steane, steane)
    >>> result.distance, len(result.support)
    (3, 3)
    """
    if hz is None and (isinstance(hx, CssCode) or (isinstance(hx, tuple) and len(hx) == 2)):
        hx, hz = hx
    if hz is None and hx is not None and not isinstance(hx, list | tuple) and not hasattr(hx, "shape"):
        raise wrong_type("distance", hx, "a CssCode")
    named = {"hx": hx, "hz": hz, "checks": checks, "logicals": logicals}
    given = {name: matrix for name, matrix in named.items() if matrix is not None}
    if list(given) not in (["hx", "hz"], ["checks", "logicals"]):
        got = " and ".join(given) or "nothing"
        raise InputError(f"distance got {got}; give hx and hz, or checks and logicals. Classical codes take `weights`")
    if sides and (hx is None or at_least is not None):
        raise InputError("sides proves both distances of a CSS code; give hx and hz, and no at_least")
    at_least = None if at_least is None else count("at_least", at_least)
    with Driver(time_limit, threads) as driver:
        arithmetic, *matrices = read_matrices(given, field)
        if not matrices[0].shape[1]:
            raise InputError('both matrices are empty, so the code has no length; give a row, such as ["000"]')
        arrays = dict(zip(given, matrices, strict=True))
        problem = None if checkpoint is None else code_problem(arithmetic, arrays)
        driver.spread(executor, checkpoint, "distance", problem, sides=sides, at_least=at_least)
        return driver.deliver(
            distance_of(arithmetic, arrays, Request(each_side=sides, at_least=at_least, certify=certificate), driver)
        )
