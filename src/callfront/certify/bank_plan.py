"""Check a bank's plan, by the exact accuracy of *Verification with Transfer*, Theorem 9."""

from typing import Any

from gmpy2 import mpq

from callfront.certify.budget import read_budget
from callfront.certify.findings import Findings, Number, fraction, integer, keyed, require
from callfront.certify.profile_bounds import Sources, States


def check(problem: Any, claim: Any, proof: Any, findings: Findings) -> None:
    sources, target_rank = Sources.of_bank(problem, findings)
    claim = keyed(claim, "the claim", "status budget success calls verifications sources lower upper")
    states = States(sources, keyed(proof, "the proof", "states")["states"])
    objective, given, wanted = read_budget(claim["budget"])
    require(claim["status"] in ("optimal", "bounded"), "the status is neither optimal nor bounded")
    caps = {name: cap for name, cap in given.items() if cap is not None}

    def most_verifications(t: int, calls: int) -> int:
        """The most that the caps allow and that help, with t dimensions resolved. Negative if the calls break a cap."""
        findings.tick()
        useful = sources.algebra.q ** (target_rank - t) - 1
        allowed = min(useful, caps.get("verifications", useful), caps.get("total", calls + useful) - calls)
        return allowed if calls <= caps.get("calls", calls) else -1

    def success_of(t: int, verifications: int) -> Number:
        findings.tick()
        return min(mpq(1), mpq(verifications + 1, sources.algebra.q ** (target_rank - t)))

    subset = sources.subset(claim["sources"], "sources")
    calls, verifications = integer(claim["calls"], "calls"), integer(claim["verifications"], "verifications")
    require(calls == len(subset), f"the plan calls {len(subset)} sources, not {calls}")
    resolved = sources.resolved(subset)
    require(verifications <= most_verifications(resolved, calls), "the plan breaks a cap, or verifies in vain")
    success = success_of(resolved, verifications)
    require(fraction(claim["success"], "success") == success, "the plan's success is not the one claimed")

    fewest = list(enumerate(states.fewest_calls()))
    highest = max(success_of(t, most_verifications(t, b)) for t, b in fewest if most_verifications(t, b) >= 0)
    if objective == "success":
        lower, upper = fraction(claim["lower"], "lower"), fraction(claim["upper"], "upper")
        require(lower == success, "the lower bound is not the plan's success")
        require(highest <= upper, "no state rules out a plan of higher success")
        closed = lower == upper
    else:
        wanted = highest if wanted is None else wanted
        require(success >= wanted, "the plan falls short of the success asked for")

        def cost(b: int, n: int) -> tuple[int, ...]:
            return {"calls": (b,), "verifications": (n,), "total": (b + n, b)}[objective]

        # For each t: the fewest calls b, and the fewest verifications n that then reach the success.
        needs = ((t, b, max(0, -(-wanted // success_of(t, 0)) - 1)) for t, b in fewest)
        least = min((cost(b, n) for t, b, n in needs if n <= most_verifications(t, b)), default=(0,))
        require(integer(claim["upper"], "upper") == cost(calls, verifications)[0], "the upper bound is not the plan's")
        require(integer(claim["lower"], "lower") <= least[0], "no state rules out a cheaper plan")
        closed = least == cost(calls, verifications) and claim["lower"] == claim["upper"]
    require(closed or claim["status"] == "bounded", "the plan is called optimal, but the states leave a gap")
    findings.proved.append("the plan keeps its budget and has the success claimed")
    states.confirm(findings)
    findings.proved.append("no protocol, however adaptive, does better" + ("" if closed else " than the bound"))
