"""Check a plan for a task with pass counts or costs of responses, or with a least leaf."""

from dataclasses import dataclass, replace
from typing import Any

from gmpy2 import mpq

from callfront.certify.budget import COUNTS, read_budget
from callfront.certify.cascade import Draws, read_draws
from callfront.certify.cascade_optimum import Caps, Cascades
from callfront.certify.findings import Findings, Number, TooLarge, integer, keyed, require
from callfront.certify.task import Task, real
from callfront.certify.task_optimum import Optimum
from callfront.certify.task_plan import (
    CAPS,
    TOLERANCE,
    Bounds,
    Case,
    among_candidates,
    check_highest,
    check_least,
    read_thresholds,
)
from callfront.certify.task_policy import follow

_COST_TOLERANCE = mpq(1, 10**8)


@dataclass(frozen=True)
class _Optimum:
    task: Task
    draws: Draws
    tests: list[tuple[str, Any]]
    findings: Findings

    def best(self, calls: int | None, verifications: int | None, total: int | None, aim: Number = 0) -> Number:
        cascades = Cascades(self.draws, self.tests, Caps(calls, verifications, total), True, None, self.findings)
        bound = 1 - cascades.failure()[0]
        return bound if bound <= aim else 1 - cascades.least(None)

    def ceiling(self, size: int) -> Number:
        return self.draws.reachable


def check(problem: Any, claim: Any, proof: Any, findings: Findings) -> None:
    keys = "status budget success calls verifications total lower upper thresholds least_leaf expected_cost"
    claim = keyed(claim, "the claim", keys)
    require(claim["status"] in ("optimal", "bounded"), "the status is neither optimal nor bounded")
    draws = read_draws(problem, {}, claim["least_leaf"], findings)
    objective, caps, wanted = read_budget(claim["budget"])
    require(all(caps[name] is None for name in {*COUNTS} - {*CAPS[objective]}), "a cap does not fit the objective")
    cuts = read_thresholds(draws.task, claim["thresholds"], 0 in (caps["calls"], caps["total"]))
    exact = [name for name, source in draws.task.sources.items() if source.kind != "numeric"]
    tests = [*((name, None) for name in exact), *((name, cut) for name in cuts for cut in cuts[name])]

    policy = keyed(proof, "the proof", "policy")["policy"]
    form = follow(draws.task, policy, findings)
    require(form.thresholds <= set(tests), "the plan uses a threshold that is no candidate")
    require(form.counts == tuple(integer(claim[name], name) for name in COUNTS), "the plan's counts are not as claimed")
    for (name, cap), most in zip(((name, caps[name]) for name in COUNTS), form.limits, strict=True):
        require(cap is None or most <= cap, f"the plan breaks its cap on {name}")
    run = draws.follow(policy["nodes"])
    require(
        abs(mpq(real(claim["success"], "success", 0, 1)) - run.success) <= TOLERANCE,
        "the plan's success is not the one claimed",
    )
    require((claim["expected_cost"] is None) != ("cost" in problem), "expected_cost goes with a task's costs")
    if "cost" in problem:
        cost = mpq(real(claim["expected_cost"], "expected_cost", 0))
        require(abs(cost - run.drawn) <= _COST_TOLERANCE * run.drawn, "the plan's cost is not the one claimed")
    require(claim["lower"] == claim["upper"] or claim["status"] == "bounded", "an optimal plan's bounds differ")
    findings.proved.append("the plan keeps its budget, and has the success and cost claimed")

    plain = "passes" not in problem and draws.least == 1  # Costs alone do not change the best success.
    optimum: Bounds = Optimum(draws.task, cuts, findings) if plain else _Optimum(draws.task, draws, tests, findings)
    case = Case(claim, caps, replace(form, success=run.success), optimum, TOLERANCE)
    try:
        if objective == "success":
            check_highest(case)
        elif not check_least(case, objective, wanted):
            findings.unproved.append("the upper bound, since the plan falls short of the success asked for")
        among = among_candidates(claim["thresholds"])
        findings.proved.append(f"no plan{among} beats the bounds")
    except TooLarge:
        findings.unproved.append("the bounds on the best plan: the task is too large for the checker's searches")
