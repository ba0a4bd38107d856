"""The lightest error that passes the checks and flips a logical: the first relative weight, on one side or two."""

from collections.abc import Callable
from contextvars import Context
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from callfront.codes.hints import count_claim, hinted_certificate, hints_of, mirror_of
from callfront.codes.lightest import Side, count_words, take_turns, why_bounded
from callfront.codes.results import Distance, Request
from callfront.core.errors import InputError
from callfront.core.fields import Array, Field
from callfront.linear.algebra import basis, basis_and_null_space
from callfront.linear.codes import code_problem, first_outside
from callfront.linear.elimination import ReductionStopped, stoppable
from callfront.linear.pair import Pair
from callfront.linear.symmetry import exchangeable
from callfront.search.driver import Driver

PairMaker = Callable[..., Pair]  # Takes `keep_all`.
_NO_WITNESS = {"distance": None, "upper": None, "witness": None, "support": None, "holds": None, "methods": ()}


def distance_of(field: Field, given: dict[str, Array], request: Request, driver: Driver) -> Distance:
    """`given` holds hx and hz, or checks and logicals. With those, `stabilizers` may span the trivial words."""
    result_with = partial(
        Distance,
        length=next(iter(given.values())).shape[1],
        at_least=request.at_least,
        kind="css" if "hx" in given else "checks",
        field_size=field.size,
    )
    found: dict[str, Any]
    with stoppable(driver):
        try:
            sides, makers = (_css_sides if "hx" in given else _single_side)(field, request.seed, **given)
        except ReductionStopped:
            found = {"status": "bounded", "stopped": driver.stopped, "lower": 1, **_NO_WITNESS}
            return result_with(logicals=None, **found)
        logicals = next(iter(sides.values())).known.pair.most_resolved
        if logicals:
            two_binary = field.size == 2 and len(set(sides.values())) == 2
            mirrored = partial(exchangeable, *given.values()) if two_binary else None
            found = _search(sides, makers, mirrored, request, driver)
        else:
            found = {"status": "optimal", "lower": None, "count": 0 if request.count else None, **_NO_WITNESS}
    result = result_with(logicals=logicals, **found)
    if not request.certify:
        return result
    claim = result.claim("distance", "lower", "upper", "witness", "side", "logicals") | count_claim(result.count)
    proof = {key or "only": side.known.proof() | hints_of(side, result.length) for key, side in sides.items()}
    if "z" in sides and result.witness is not None:
        mirror = mirror_of(*given.values()) if sides["x"] is sides["z"] else None
        if mirror is not None:
            proof["z"] = {"states": proof["x"]["states"], "mirror": mirror}
            if result.side == "z" and "cycle" in proof["x"]:  # The sides share their symmetries, but no cyclic order.
                proof["x"]["cycle"] = [mirror[position] for position in proof["x"]["cycle"]]
        if request.each_side and None not in (result.x, result.z):
            claim |= result.claim("x", "z")
            for key, side in sides.items():
                word = list(side.known.subcodes()[0][0])
                proof[key]["witness"] = word if mirror is None or key == result.side else [word[j] for j in mirror]
    return replace(result, certificate=hinted_certificate("code_distance", code_problem(field, given), claim, proof))


def _search(
    sides: dict[str, Side],
    makers: dict[str, PairMaker],
    mirrored: Callable[[], bool] | None,
    request: Request,
    driver: Driver,
) -> dict[str, Any]:
    """The fields of the result that the search decides."""
    for side, key in {side: key for key, side in sides.items()}.items():  # Two keys may share a side.
        side.resume(driver, key or "the distance")
    if side.known.pair.large:
        driver.reserve(driver.elapsed / 8)  # For the last reduction, which is far smaller than those so far.
    take_turns(sides, request, driver, mirrored)
    name, best = min(sides.items(), key=lambda item: item[1].upper)
    # A fresh context has no `stoppable` block, so a stop cannot discard the witness.
    witness = Context().run(best.known.subcodes)[0][0]
    support = tuple(np.flatnonzero(witness).tolist())
    lower, upper = min(side.lower for side in sides.values()), len(support)
    each = {key: side.upper if side.lower == side.upper else None for key, side in sides.items() if key}
    holds = request.holds(lower, upper)
    found: dict[str, Any] = {"stopped": None, **each}
    proved = lower == upper and not (request.each_side and None in each.values())
    if not proved:
        found["stopped"] = why_bounded(request, holds, driver)
    elif request.count:
        pairs = {key: partial(make, keep_all=True) for key, make in makers.items()}
        found |= vars(count_words(pairs, lower, request, driver))
    return found | {
        "status": "optimal" if proved and found["stopped"] is None else "bounded",
        "distance": upper if lower == upper else None,
        "lower": lower,
        "upper": upper,
        "witness": witness,
        "support": support,
        "side": name or None,
        "holds": holds,
        "methods": tuple(dict.fromkeys(method for side in sides.values() for method in side.methods)),
    }


def _single_side(
    field: Field, seed: int, checks: Array, logicals: Array, stabilizers: Array | None = None
) -> tuple[dict[str, Side], dict[str, PairMaker]]:
    make = partial(Pair, field, basis(checks, field), logicals, checks, stabilizers)
    return {"": Side(make(), seed)}, {"": make}


def _css_sides(field: Field, seed: int, hx: Array, hz: Array) -> tuple[dict[str, Side], dict[str, PairMaker]]:
    """An X error must pass hz. It is logical if it fails to commute with some word that passes hx."""
    same = np.array_equal(hx, hz)
    x_checks, passing_x = basis_and_null_space(hx, field)
    z_checks, passing_z = (x_checks, passing_x) if same else basis_and_null_space(hz, field)
    make_x = partial(Pair, field, z_checks, passing_x, hz, hx)
    make_z = partial(Pair, field, x_checks, passing_z, hx, hz)
    pair = make_x()
    if pair.nuisance + pair.most_resolved > len(passing_x):  # Then hz adds to the words that pass hx.
        row = first_outside(passing_x, hz, field)
        other = field.product(hx, hz[row, :, None]).nonzero()[0][0]
        raise InputError(
            f"hx row {other + 1} and hz row {row + 1} do not commute; a CSS code needs hx · hzᵀ = 0. If these are the "
            "X and Z halves of a code that is not CSS, give them side by side with --symplectic (symplectic=)"
        )
    x = z = Side(pair, seed)
    if pair.most_resolved and not same:
        z = Side(z_pair := make_z(), seed)
        if pair.all_stabilizers and z_pair.all_stabilizers:  # Neither side has dropped a column.
            z.symmetries = x.symmetries
    return {"x": x, "z": z}, {"x": make_x, "z": make_z}
