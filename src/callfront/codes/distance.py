"""The lightest error that passes the checks and flips a logical: the first relative weight, on one side or two."""

from collections.abc import Callable
from contextvars import Context
from dataclasses import replace
from functools import partial

import numpy as np

from callfront.codes.lightest import Counted, Side, count_words, take_turns, why_bounded
from callfront.codes.results import Distance, Request
from callfront.core.documents import certificate_of
from callfront.core.errors import InputError
from callfront.core.fields import Array, Field
from callfront.linear.algebra import basis, null_space
from callfront.linear.codes import code_problem, first_outside
from callfront.linear.elimination import ReductionStopped, stoppable
from callfront.linear.pair import Pair
from callfront.linear.symmetry import exchangeable
from callfront.search.driver import Driver

PairMaker = Callable[..., Pair]  # Takes `keep_all`.


def distance_of(field: Field, given: dict[str, Array], request: Request, driver: Driver) -> Distance:
    """`given` holds hx and hz, or checks and logicals. With those, `stabilizers` may span the trivial words."""
    unknown = Distance(
        status="bounded",
        distance=None,
        lower=1,
        upper=None,
        witness=None,
        support=None,
        length=next(iter(given.values())).shape[1],
        logicals=None,
        at_least=request.at_least,
        holds=None,
        methods=(),
        kind="css" if "hx" in given else "checks",
        field_size=field.size,
    )
    with stoppable(driver):
        try:
            makers = _pair_makers(field, given)
            made = {make: Side(make(), request.seed) for make in dict.fromkeys(makers.values())}
            sides = {key: made[make] for key, make in makers.items()}
        except ReductionStopped:
            return replace(unknown, stopped=driver.stopped)
        logicals = next(iter(sides.values())).known.pair.most_resolved
        result = replace(unknown, status="optimal", lower=None, logicals=logicals, count=0 if request.count else None)
        if logicals:
            result = _searched(result, field, given, sides, makers, request, driver)
    if not request.certify:
        return result
    claim = result.claim("distance", "lower", "upper", "witness", "side", "logicals")
    proof = {key or "only": side.known.proof() for key, side in sides.items()}
    return replace(result, certificate=certificate_of("code_distance", code_problem(field, given), claim, proof))


def _searched(
    result: Distance,
    field: Field,
    given: dict[str, Array],
    sides: dict[str, Side],
    makers: dict[str, PairMaker],
    request: Request,
    driver: Driver,
) -> Distance:
    for side, key in {side: key for key, side in sides.items()}.items():  # Two keys may share a side.
        side.resume(driver, key or "the distance")
    if any(side.known.pair.large for side in sides.values()):
        driver.reserve(driver.elapsed / 8)  # For the last reduction, which is far smaller than those so far.
    two_binary = len(set(sides.values())) == 2 and field.size == 2
    take_turns(sides, request, driver, partial(exchangeable, *given.values()) if two_binary else None)
    name, best = min(sides.items(), key=lambda item: item[1].upper)
    # A fresh context has no `stoppable` block, so a stop cannot discard the witness.
    witness = Context().run(best.known.subcodes)[0][0]
    support = tuple(np.flatnonzero(witness).tolist())
    lower, upper = min(side.lower for side in sides.values()), len(support)
    each = {key: side.upper if side.lower == side.upper else None for key, side in sides.items() if key}
    holds, counted = request.holds(lower, upper), Counted()
    proved = lower == upper and not (request.each_side and None in each.values())
    if proved and (request.count or request.list_up_to is not None):
        counted = count_words(
            {key: partial(make, keep_all=True) for key, make in makers.items()}, lower, request, driver
        )
    return replace(
        result,
        status="optimal" if proved and counted.stopped is None else "bounded",
        stopped=counted.stopped if proved else why_bounded(request, holds, driver),
        distance=upper if lower == upper else None,
        lower=lower,
        upper=upper,
        witness=witness,
        support=support,
        side=name or None,
        x=each.get("x"),
        z=each.get("z"),
        holds=holds,
        methods=tuple(dict.fromkeys(method for side in sides.values() for method in side.methods)),
        count=counted.count,
        words=counted.words,
        all_listed=counted.all_listed,
    )


def _pair_makers(field: Field, given: dict[str, Array]) -> dict[str, PairMaker]:
    if "hx" not in given:
        checks = given["checks"]
        return {"": partial(Pair, field, basis(checks, field), given["logicals"], checks, given.get("stabilizers"))}
    hx, hz = given["hx"], given["hz"]
    x_checks, passing_x = basis(hx, field), null_space(hx, field)
    if (row := first_outside(passing_x, hz, field)) >= 0:
        other = field.product(hx, hz[row, :, None]).nonzero()[0][0]
        raise InputError(
            f"hx row {other + 1} and hz row {row + 1} do not commute; a CSS code needs hx · hzᵀ = 0. If these are the "
            "X and Z halves of a code that is not CSS, give them side by side with --symplectic (symplectic=)"
        )
    # An X error must pass hz. It is logical if it fails to commute with some word that passes hx.
    x = partial(Pair, field, basis(hz, field), passing_x, hz, hx)
    same = np.array_equal(hx, hz)
    return {"x": x, "z": x if same else partial(Pair, field, x_checks, null_space(hz, field), hx, hz)}
