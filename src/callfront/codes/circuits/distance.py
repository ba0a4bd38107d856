"""The fewest errors of a model that flip an observable and no detector."""

import math
from contextlib import suppress
from dataclasses import replace

import numpy as np

from callfront.codes.circuits.bounds import COLLAPSED_TIME, EQUAL_COLUMNS, LIFTING, ModelBounds
from callfront.codes.circuits.counting import counted_errors
from callfront.codes.circuits.faults import SECONDS_PER_ERROR, faults_of
from callfront.codes.circuits.hints import model_hints
from callfront.codes.circuits.model import ErrorModel
from callfront.codes.circuits.solver import REDUCTIONS
from callfront.codes.hints import count_claim, hinted_certificate
from callfront.codes.lightest import Counted, why_bounded
from callfront.codes.results import Distance, Request
from callfront.core.results import Json
from callfront.linear.elimination import ReductionStopped, stoppable
from callfront.linear.runs import CLUSTERS, CYCLES
from callfront.search.driver import Driver


def model_distance(model: ErrorModel, request: Request, driver: Driver) -> Distance:
    problem = model.to_problem() if request.certify else None
    if model.circuit is not None:
        driver.reserve(SECONDS_PER_ERROR * model.length)
    distinct, firsts, places = model.columns.merged()
    bounds, counted = ModelBounds(distinct, request, driver), Counted()
    driver.keep(bounds, "bounds of the model")
    with stoppable(driver), suppress(ReductionStopped):
        bounds.tighten()
        if bounds.lower == bounds.upper < math.inf and (request.count or request.list_up_to is not None):
            counted = counted_errors(model, int(bounds.lower), request, driver)

    lower = None if bounds.lower == math.inf else int(bounds.lower)
    support = witness = None
    if bounds.word is not None:
        errors = np.sort(firsts[bounds.word])
        if not model.columns.is_logical(errors):
            raise AssertionError("the witness is not a logical error of the model")
        support, witness = tuple(errors.tolist()), tuple(np.bincount(errors, minlength=model.length).tolist())
    elif lower is None:
        listing = request.list_up_to is not None
        counted = Counted(0 if request.count else None, () if listing else None, True if listing else None)
    upper = None if support is None else len(support)
    holds = request.holds(lower, upper)
    if upper is None and request.at_least is not None and bounds.lower >= request.at_least:
        holds = True
    merged = [EQUAL_COLUMNS] if distinct.length < np.count_nonzero(places >= 0) and lower != 1 else []
    result = Distance(
        status="optimal" if lower == upper and counted.stopped is None else "bounded",
        stopped=counted.stopped if lower == upper else why_bounded(request, holds, driver),
        distance=upper if lower == upper else None,
        lower=lower,
        upper=upper,
        witness=witness,
        support=support,
        length=model.length,
        logicals=model.observable_count,
        at_least=request.at_least,
        holds=holds,
        methods=tuple(method for method in bounds.methods if method != REDUCTIONS),
        kind=model.kind,
        count=counted.count,
        words=counted.words,
        all_listed=counted.all_listed,
        faults=None if support is None or model.kind == "checks" else faults_of(model, support),
        reductions=(*merged, *bounds.reductions),
        notes=_notes(model, lower),
    )
    if problem is None:
        return result
    proof: Json = {"states": []}
    if lower is not None and lower > 1:
        method = bounds.methods[-1] if bounds.methods[-1] in (CLUSTERS, CYCLES, LIFTING) else REDUCTIONS
        proof["states"].append({"dimension": lower - 2, "rank": lower - 2, "method": method})
        # Symmetries take too long to find once the search has been told to stop.
        work = 0 if driver.stopped else math.inf if driver.saving else bounds.spent
        collapsed = bounds.collapsing and COLLAPSED_TIME in bounds.reductions
        proof |= model_hints(model, distinct, work, collapsed, bool(result.count))
    claim = result.claim("distance", "lower", "upper", "witness", "side", "logicals") | count_claim(result.count)
    return replace(result, certificate=hinted_certificate("code_distance", problem, claim, {"only": proof}))


def _notes(model: ErrorModel, lower: int | None) -> tuple[str, ...]:
    notes = []
    if lower is None:
        notes.append("Every set of errors that flips an observable also flips a detector, so there is no distance.")
    if impossible := model.length - int(model.possible.sum()):
        notes.append(f"Errors of probability 0 cannot occur, and are left out: {impossible:,} of {model.length:,}.")
    return tuple(notes)
