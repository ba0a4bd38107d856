"""Check the distance of a CSS code, of checks and logicals, of an error model, or of a stabilizer code."""

from typing import Any

import numpy as np

from callfront.certify.algebra import Algebra, Array
from callfront.certify.error_model import ErrorModel
from callfront.certify.findings import Findings, integer, keyed, require
from callfront.certify.lightest import HINTS, confirm_count
from callfront.certify.profile_bounds import Sources, States, read_states
from callfront.certify.stabilizer_code import StabilizerCode


def check(problem: Any, claim: Any, proof: Any, findings: Findings) -> None:
    require(isinstance(problem, dict), "the problem is not an object")
    optional = "count x z" if problem.keys() & {"hx", "symplectic", "gauge"} else "count"
    claim = keyed(claim, "the claim", "distance lower upper witness side logicals", optional)
    if problem.keys() & {"detectors", "symplectic", "gauge"}:
        form = ErrorModel if "detectors" in problem else StabilizerCode
        only = keyed(keyed(proof, "the proof", "only")["only"], "a side's proof", "states", form.HINTS)
        _check_by_weight(form(problem, only, findings), claim, only["states"], findings)
    else:
        _check_by_rank(*_sides(problem, findings), claim, proof, findings)


def _check_by_weight(code: ErrorModel | StabilizerCode, claim: dict[str, Any], states: Any, findings: Findings) -> None:
    """Here a state of equal dimension and rank u says that no logical weighs u + 1 or less."""
    ruled_out = max((u + 1 for u, rank, _ in read_states(states, code.length) if rank == u), default=0)
    require(integer(claim.pop("logicals"), "logicals") == code.logicals, f"there are {code.logicals} logicals")
    require(claim["side"] is None, "the witness's side is not one of the problem's")
    if claim["lower"] is None:
        require(all(value is None for value in claim.values()), "there is no logical, and so no distance")
        require(not code.has_logical(None), "there is a logical operator, and so a distance")
        findings.proved.append("there is no logical operator")
        return

    lower, distance = integer(claim["lower"], "lower"), claim["distance"]
    upper = None if claim["witness"] is None and claim["upper"] is None else integer(claim["upper"], "upper")
    require(distance is None or integer(distance, "distance") == lower == upper, "the distance is not its bounds")
    require(lower <= ruled_out + 1, f"no state rules out a weight of {ruled_out + 1}")
    broken = f"a state is false: a logical operator weighs at most {ruled_out}"
    if upper is not None:
        require(code.weight_of(claim["witness"]) == upper, f"the witness does not weigh {upper}")
        require(upper > ruled_out, broken)
        findings.proved.append(f"the witness is a logical operator of weight {upper}")
    require(not ruled_out or not code.has_logical(ruled_out), broken)
    findings.proved.append(f"no logical operator weighs less than {lower}")
    for key in filter(claim.__contains__, "xz"):
        assert isinstance(code, StabilizerCode)
        code.confirm_side(key, integer(claim[key], key))
        findings.proved.append(f"the distance of side {key} is {claim[key]}")
    confirm_count(claim, distance, code.count, findings)


def _check_by_rank(
    sides: dict[str, Sources], trivial: dict[str, Array], claim: dict[str, Any], proof: Any, findings: Findings
) -> None:
    proof, optional = keyed(proof, "the proof", " ".join(sides)), {"only": "", "x": "witness", "z": "witness mirror"}
    given = {key: keyed(proof[key], "a side's proof", "states", f"{HINTS} {optional[key]}") for key in sides}
    searches = {key: side.as_code(given[key], trivial.get(key)) for key, side in sides.items()}
    if "mirror" in given.get("z", ()):
        searches["z"].mirror(searches["x"], given["z"]["mirror"])
    proofs = {key: States(side, given[key]["states"]) for key, side in sides.items()}
    logicals = next(iter(sides.values())).resolvable
    require(integer(claim.pop("logicals"), "logicals") == logicals, f"there are {logicals} logicals")
    if not logicals:
        require(all(value is None for value in claim.values()), "there is no logical, and so no distance")
        for states in proofs.values():
            states.confirm(findings)
        findings.proved.append("no error passes the checks and flips a logical")
        return

    name = "only" if claim["side"] is None else claim["side"]
    require(name in list(sides), "the witness's side is not one of the problem's")
    lower, upper, distance = integer(claim["lower"], "lower"), integer(claim["upper"], "upper"), claim["distance"]
    require(sides[name].weight_of(claim["witness"]) == upper, f"the witness does not weigh {upper}")
    require(distance is None or integer(distance, "distance") == lower == upper, "the distance is not its bounds")
    weights = {key: sides[key].weight_of(given[key]["witness"]) for key in sides if "witness" in given[key]}
    for key, states in proofs.items():
        fewest = states.fewest_calls()[1]
        require(lower <= fewest, f"no state rules out a weight of {fewest}")
        if key in claim:
            require(integer(claim[key], key) == weights.get(key), f"no witness of side {key} weighs {claim[key]}")
            require(claim[key] <= fewest, f"no state rules out a weight of {fewest} on side {key}")
    findings.proved.append(f"the witness is a logical operator of weight {upper}")
    for states in proofs.values():
        states.confirm(findings)
    findings.proved.append(f"no logical operator weighs less than {lower}")
    findings.proved += [f"the distance of side {key} is {claim[key]}" for key in sides if key in claim]
    confirm_count(claim, distance, lambda weight: sum(search.count(weight) for search in searches.values()), findings)


def _sides(problem: dict[str, Any], findings: Findings) -> tuple[dict[str, Sources], dict[str, Array]]:
    """The positions as sources, and the stabilizers, for each type of logical."""
    roles = ("hx", "hz") if "hx" in problem else ("checks", "logicals")
    given = keyed(problem, "the problem", "field length " + " ".join(roles))
    algebra, length = Algebra(given["field"], findings), integer(given["length"], "the length", 1, 2**20)
    first, second = (algebra.matrix(given[role], role, length) for role in roles)
    if "hx" not in given:
        return {"only": Sources(algebra.span(first), algebra.span(np.vstack((first, second))), first)}, {}
    x, z = algebra.span(first), algebra.span(second)
    require(x.dual().holds(second), "the checks do not commute")
    return {"x": Sources(z, x.dual(), second), "z": Sources(x, z.dual(), first)}, {"x": first, "z": second}
