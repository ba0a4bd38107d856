"""Check a bank's profile: the most dimensions of the target that each number of calls resolves."""

from bisect import bisect_right
from typing import Any

from callfront.certify.findings import Findings, integer, integers, keyed, listed, require
from callfront.certify.profile_bounds import Sources, States


def check(problem: Any, claim: Any, proof: Any, findings: Findings) -> None:
    sources, _ = Sources.of_bank(problem, findings)
    claim = keyed(claim, "the claim", "status resolved subsets nuisance", "upper")
    states = States(sources, keyed(proof, "the proof", "states")["states"])
    require(claim["status"] == ("bounded" if "upper" in claim else "optimal"), "the status does not fit the bounds")
    require(integer(claim["nuisance"], "nuisance") == sources.nuisance, f"the nuisance is {sources.nuisance}")

    budgets = sources.count + 1
    resolved = integers(claim["resolved"], "resolved", "an entry of resolved", length=budgets)
    previous, attained = None, 0
    for calls, value in enumerate(listed(claim["subsets"], "subsets", budgets)):
        findings.tick()
        subset = sources.subset(value, f"subset {calls}")
        require(len(subset) <= calls, f"subset {calls} has more than {calls} sources")
        if subset != previous:
            previous, attained = subset, sources.resolved(subset)
        require(attained == resolved[calls], f"subset {calls} resolves {attained}, not {resolved[calls]}")
    findings.proved.append("each subset resolves what is claimed, within its budget")

    fewest = states.fewest_calls()
    for calls, value in enumerate(listed(claim.get("upper", resolved), "upper", budgets)):
        allowed = bisect_right(fewest, calls) - 1
        require(allowed <= integer(value, "an upper bound"), f"no state rules out that {calls} calls resolve {allowed}")
    states.confirm(findings)
    findings.proved.append(f"no subset resolves more than {'the upper bounds' if 'upper' in claim else 'is claimed'}")
