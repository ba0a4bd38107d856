"""Check a code's generalized or relative weights."""

from typing import Any

from callfront.certify.algebra import Algebra, Array, Span
from callfront.certify.findings import Findings, Invalid, integer, keyed, listed, require
from callfront.certify.lightest import HINTS, confirm_count
from callfront.certify.profile_bounds import Sources, States


def check(problem: Any, claim: Any, proof: Any, findings: Findings) -> None:
    sources = _sources(problem, findings)
    claim = keyed(claim, "the claim", "weights lower upper supports dimension subcode_dimension", "count")
    proof = keyed(proof, "the proof", "states up_to", HINTS)
    lightest = sources.as_code(proof)
    dimension = sources.count - sources.nuisance
    require(integer(claim["dimension"], "dimension") == dimension, f"the code's dimension is {dimension}")
    inner = dimension - sources.resolvable
    require(integer(claim["subcode_dimension"], "subcode_dimension") == inner, f"the subcode's dimension is {inner}")
    states, up_to = States(sources, proof["states"]), integer(proof["up_to"], "up_to", 0, sources.resolvable)
    fewest = states.fewest_calls()
    columns = (listed(claim[name], name, up_to) for name in ("weights", "lower", "upper", "supports"))
    for r, (weight, lower, upper, value) in enumerate(zip(*columns, strict=True), 1):
        support = sources.subset(value, f"support {r}")
        require(len(support) == integer(upper, "an upper bound"), f"support {r} does not have {upper} positions")
        require(sources.resolved(support) >= r, f"support {r} holds no subcode of dimension {r}")
        require(integer(lower, "a lower bound") <= fewest[r], f"no state rules out that d_{r} is {fewest[r]}")
        require(weight is None or integer(weight, "a weight") == lower == upper, f"d_{r} differs from its bounds")
    findings.proved.append(f"the {up_to} supports hold subcodes of the dimensions claimed")
    states.confirm(findings)
    findings.proved.append("no subcode has a smaller support than its lower bound")
    confirm_count(claim, claim["weights"][0] if up_to else None, lightest.count, findings)


def _sources(problem: Any, findings: Findings) -> Sources:
    given = keyed(problem, "the problem", "field length", "generator parity_check subcode subcode_parity_check")
    algebra, length = Algebra(given["field"], findings), integer(given["length"], "the length", 1, 2**20)

    def checks(generator: str, parity_check: str) -> tuple[Span | None, Array | None]:
        """The span of a code's parity checks, and their matrix if the problem gives it."""
        require(generator not in given or parity_check not in given, f"there is both {generator} and {parity_check}")
        if generator in given:
            return algebra.span(algebra.matrix(given[generator], generator, length)).dual(), None
        if parity_check in given:
            return algebra.span(rows := algebra.matrix(given[parity_check], parity_check, length)), rows
        return None, None

    (outer, rows), (inner, _) = checks("generator", "parity_check"), checks("subcode", "subcode_parity_check")
    if outer is None:
        raise Invalid("the problem has neither generator nor parity_check")
    require(inner is None or inner.contains(outer), "the subcode is not inside the code")
    return Sources(outer, inner, rows)
