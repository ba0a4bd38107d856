"""The verb `distance`."""

from typing import Any

from callfront.api.code_inputs import code_of
from callfront.api.code_options import question_of, request_of, time_limit_of
from callfront.codes.results import MOST_LISTED, Distance
from callfront.core.documents import PathLike
from callfront.core.errors import InputError
from callfront.search.driver import AnyExecutor, Driver


def distance(
    hx: Any = None,
    hz: Any = None,
    *,
    checks: Any = None,
    logicals: Any = None,
    symplectic: Any = None,
    gauge: Any = None,
    field: int | None = None,
    sides: bool = False,
    at_least: int | None = None,
    upper_only: bool = False,
    seed: int = 0,
    count: bool = False,
    list_up_to: int | None = None,
    most_listed: int = MOST_LISTED,
    time_limit: float | None = None,
    threads: int | None = None,
    executor: AnyExecutor = None,
    checkpoint: PathLike | None = None,
    certificate: bool = False,
) -> Distance:
    """The distance of a quantum code or of a circuit, with a logical operator of least weight.

    Give one of these. Sparse checks and generators are best given as they are, not row-reduced.

    - One argument: a Stim circuit or detector error model, a list of Pauli strings, one of qLDPC's codes, or what
      `load` returns.
    - `hx` and `hz`: a CSS code. `sides` proves its distances `x` and `z` each.
    - `symplectic`: a stabilizer code's rows [X | Z], over any `field`.
    - `gauge`: a subsystem code's gauge generators, as Pauli strings or rows [X | Z]. The distance is the dressed one.
    - `checks` and `logicals`: the least weight of an error e with checks · e = 0 and logicals · e ≠ 0.

    `at_least` stops as soon as `holds` is known. `upper_only` looks only for a light witness, from `seed`, until the
    `time_limit`, which is then 10 s by default. `count` counts the lightest logical operators, and `list_up_to` also
    lists those up to that weight, at most `most_listed` of them.

    >>> steane = ["1101100", "1011010", "0111001"]
    >>> result = distance(steane, steane)
    >>> result.distance, len(result.support)
    (3, 3)
    >>> distance(["XZZXI", "IXZZX", "XIXZZ", "ZXIXZ"], count=True).count
    30
    """
    request = request_of(
        sides=sides,
        at_least=at_least,
        upper_only=upper_only,
        seed=seed,
        count=count,
        list_up_to=list_up_to,
        most_listed=most_listed,
        certificate=certificate,
    )
    with Driver(time_limit_of(request, time_limit), threads) as driver:
        code = code_of(hx, hz, checks=checks, logicals=logicals, symplectic=symplectic, gauge=gauge, field=field)
        if sides and not code.two_sided:
            raise InputError("sides proves both distances of a CSS code; give hx and hz, or leave it out")
        question = {"sides": sides, "at_least": request.at_least, **question_of(request)}
        try:
            driver.spread(executor, checkpoint, "distance", checkpoint and code.identity(), **question)
        except InputError as refusal:
            from callfront.search.checkpoint import ANOTHER_PROBLEM

            # A stored checkpoint may hold these sparse matrices as dense ones, and then goes on with that search.
            if code.as_dense is None or ANOTHER_PROBLEM not in str(refusal):
                raise
            code = code.as_dense()
            driver.spread(executor, checkpoint, "distance", code.identity(), **question)
        return driver.deliver(code.solve(request, driver))
