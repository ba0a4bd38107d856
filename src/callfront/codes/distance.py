"""The lightest error that passes the checks and flips a logical: the first relative weight, on one side or two."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from callfront.codes.results import ANSWERED, Distance, Request
from callfront.core.documents import certificate_of
from callfront.core.errors import InputError
from callfront.core.fields import Array, Field
from callfront.linear.algebra import basis, null_space
from callfront.linear.bounds import ProfileBounds
from callfront.linear.codes import code_problem, first_outside
from callfront.linear.pair import Pair
from callfront.linear.selection import ProfileSearch, Question
from callfront.linear.symmetry import incidence_graph
from callfront.search.driver import Driver

_MIRROR_PRICE = 4e6  # Cycles of search that justify asking whether the two sides are one problem.


class _Side(ProfileSearch):
    def __init__(self, pair: Pair) -> None:
        super().__init__(ProfileBounds(pair, 1))

    @property
    def lower(self) -> int:
        return 1 + self.known.lower[1]

    @property
    def upper(self) -> int:
        return 1 + self.known.upper[1]


def distance_of(field: Field, given: dict[str, Array], request: Request, driver: Driver) -> Distance:
    """`given` holds hx and hz, or checks and logicals, and with those maybe `stabilizers`, which span the trivial words."""
    each_side, at_least, certify = request.each_side, request.at_least, request.certify
    sides = _css_sides(field, **given) if "hx" in given else _single_side(field, **given)
    logicals = next(iter(sides.values())).known.pair.most_resolved
    lower = upper = witness = name = None
    each: dict[str, int | None] = {}
    if logicals:
        for side, key in {side: key for key, side in sides.items()}.items():  # Two keys may share a side.
            side.resume(driver, key or "the distance")
        _search(sides, given, each_side, at_least, driver)
        name, best = min(sides.items(), key=lambda item: item[1].upper)
        witness = best.known.subcodes()[0][0]
        lower, upper = min(side.lower for side in sides.values()), int(np.count_nonzero(witness))
        each = {key: side.upper if side.lower == side.upper else None for key, side in sides.items() if key}
    complete = lower == upper and not (each_side and None in each.values())
    holds = None
    if at_least is not None and lower is not None and upper is not None and not lower < at_least <= upper:
        holds = lower >= at_least
    result = Distance(
        status="optimal" if complete else "bounded",
        stopped=None if complete else driver.stopped if holds is None else ANSWERED,
        distance=upper if lower == upper else None,
        lower=lower,
        upper=upper,
        witness=witness,
        support=None if witness is None else tuple(np.flatnonzero(witness).tolist()),
        side=name or None,
        x=each.get("x"),
        z=each.get("z"),
        length=next(iter(given.values())).shape[1],
        logicals=logicals,
        at_least=at_least,
        kind="css" if "hx" in given else "checks",
        field_size=field.size,
        holds=holds,
        methods=tuple(dict.fromkeys(method for side in sides.values() for method in side.methods)),
    )
    if not certify:
        return result
    claim = result.claim("distance", "lower", "upper", "witness", "side", "logicals")
    proof = {key or "only": side.known.proof() for key, side in sides.items()}
    return replace(result, certificate=certificate_of("code_distance", code_problem(field, given), claim, proof))


def _single_side(field: Field, checks: Array, logicals: Array, stabilizers: Array | None = None) -> dict[str, _Side]:
    return {"": _Side(Pair(field, basis(checks, field), logicals, checks, stabilizers))}


def _css_sides(field: Field, hx: Array, hz: Array) -> dict[str, _Side]:
    passing_x = null_space(hx, field)
    pair = Pair(field, basis(hz, field), passing_x, hz, hx)
    if pair.nuisance + pair.most_resolved > len(passing_x):  # Then hz adds to the words that pass hx.
        row = first_outside(passing_x, hz, field)
        other = field.product(hx, hz[row, :, None]).nonzero()[0][0]
        raise InputError(f"hx row {other + 1} and hz row {row + 1} do not commute; a CSS code needs hx · hzᵀ = 0")
    x, same = _Side(pair), np.array_equal(hx, hz)
    return {"x": x, "z": x if same else _Side(Pair(field, basis(hx, field), null_space(hz, field), hx, hz))}


def _search(
    sides: dict[str, _Side], given: dict[str, Array], each_side: bool, at_least: int | None, driver: Driver
) -> None:
    """Raise the lowest bound first, so that a light operator on one side spares the search of the other."""
    maybe_mirrored = len(set(sides.values())) == 2 and sides["x"].known.pair.field.size == 2

    def progress() -> str:
        return ", ".join(f"{key or 'distance'} is {side.lower} to {side.upper}" for key, side in sides.items())

    def enough(side: _Side) -> float:
        lightest = side.upper if each_side else min(other.upper for other in sides.values())
        return lightest if at_least is None else at_least if at_least <= lightest else -math.inf

    while unsettled := [side for side in sides.values() if side.lower < enough(side)]:
        if maybe_mirrored and sides["x"].spent > _MIRROR_PRICE:
            maybe_mirrored = False
            if _mirrored(**given):
                # One search now stands for both. It is the one with the lighter witness, which stays first.
                first, second = sorted(sides, key=lambda key: sides[key].upper)
                del sides[second]
                sides[second] = sides[first]
                continue
        side = min(unsettled, key=lambda side: side.lower)
        if not _step(side, int(enough(side)), driver, progress):
            return


def _step(side: _Side, enough: int, driver: Driver, progress: Callable[[], str]) -> bool:
    """Search until one of the side's bounds moves."""
    before = side.lower, side.upper
    question = Question(1, side.lower - 1, enough - 2, 1)
    return side.run(driver, lambda _: [question] if (side.lower, side.upper) == before else [], progress)


def _mirrored(hx: Array, hz: Array) -> bool:
    """Whether some order of the qubits exchanges the two kinds of binary checks."""
    (one, colours), (other, other_colours) = incidence_graph(hx, hz), incidence_graph(hz, hx)
    return bool(one.isomorphic_bliss(other, color1=colours, color2=other_colours))
