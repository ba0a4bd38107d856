"""Check the distance of a CSS code, or the weight of the lightest undetected error."""

from typing import Any

import numpy as np

from callfront.certify.algebra import Algebra
from callfront.certify.findings import Findings, integer, keyed, require
from callfront.certify.staircase import Sources, States


def check(problem: Any, claim: Any, proof: Any, findings: Findings) -> None:
    sides = _sides(problem, findings)
    claim = keyed(claim, "the claim", "distance lower upper witness side logicals")
    proof = keyed(proof, "the proof", " ".join(sides))
    proofs = [States(sides[key], keyed(proof[key], "a side's proof", "states")["states"]) for key in sides]
    logicals = next(iter(sides.values())).top
    require(integer(claim.pop("logicals"), "logicals") == logicals, f"there are {logicals} logicals")
    if not logicals:
        require(all(value is None for value in claim.values()), "there is no logical, and so no distance")
        for states in proofs:
            states.replay(findings)
        findings.proved.append("no error passes the checks and flips a logical")
        return

    name = "only" if claim["side"] is None else claim["side"]
    require(name in list(sides), "the witness's side is not one of the problem's")
    side, lower, upper = sides[name], integer(claim["lower"], "lower"), integer(claim["upper"], "upper")
    witness = side.algebra.matrix([claim["witness"]], "the witness", side.count)
    assert side.full is not None
    require(side.images.dual().holds(witness), "the witness fails a check")
    require(not side.full.dual().holds(witness), "the witness flips no logical")
    require(np.count_nonzero(witness) == upper, f"the witness does not weigh {upper}")
    distance = claim["distance"]
    require(distance is None or integer(distance, "distance") == lower == upper, "the distance is not its bounds")
    for states in proofs:
        require(lower <= states.fewest_calls()[1], f"no state rules out a weight of {states.fewest_calls()[1]}")
    findings.proved.append(f"the witness is a logical operator of weight {upper}")
    for states in proofs:
        states.replay(findings)
    findings.proved.append(f"no logical operator weighs less than {lower}")


def _sides(problem: Any, findings: Findings) -> dict[str, Sources]:
    roles = ("hx", "hz") if isinstance(problem, dict) and "hx" in problem else ("checks", "logicals")
    given = keyed(problem, "the problem", "field length " + " ".join(roles))
    algebra, length = Algebra(given["field"], findings), integer(given["length"], "the length", 1, 2**20)
    first, second = (algebra.matrix(given[role], role, length) for role in roles)
    if "hx" not in given:
        return {"only": Sources(algebra.span(first), algebra.span(np.vstack((first, second))), first)}
    x, z = algebra.span(first), algebra.span(second)
    require(x.dual().holds(second), "the checks do not commute")
    return {"x": Sources(z, x.dual(), second), "z": Sources(x, z.dual(), first)}
