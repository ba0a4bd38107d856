"""Check a task's plan: its success on the table, and that no plan does better."""

from bisect import bisect_right
from dataclasses import dataclass
from typing import Any, Protocol

from gmpy2 import mpq

from callfront.certify.budget import COUNTS, read_budget
from callfront.certify.findings import Findings, Number, TooLarge, integer, keyed, listed, require
from callfront.certify.task import Task, read_task, real
from callfront.certify.task_beliefs import Recursion, Rules
from callfront.certify.task_optimum import Optimum
from callfront.certify.task_policy import Followed, follow, read_name

TOLERANCE = mpq(1, 10**12)
# The caps that may come with each objective.
CAPS = {"success": COUNTS, "calls": ("verifications",), "verifications": ("calls",), "total": ()}


class Bounds(Protocol):
    """Upper bounds on the success of a task's plans."""

    @property
    def task(self) -> Task: ...

    def best(self, calls: int | None, verifications: int | None, total: int | None, aim: Number = 0) -> Number:
        """No plan within these caps has a higher success. None is no cap. The bound need not be tight below `aim`."""

    def ceiling(self, size: int) -> Number:
        """No plan with lists of `size` has a higher success, however many calls it makes."""


@dataclass(frozen=True)
class Case:
    """A claim, with what its plan really does and the bounds that it is to be held against."""

    claim: dict[str, Any]
    caps: dict[str, int | None]
    plan: Followed
    optimum: Bounds
    slack: Number  # By how much a plan may beat an optimal one: 0 for whole weights and no noise.


@dataclass(frozen=True)
class _NoisyOptimum:
    """What `Optimum` gives, for a verifier that errs."""

    task: Task
    tests: list[tuple[str, Any]]
    interleaved: bool
    recursion: Recursion

    def best(self, calls: int | None, verifications: int | None, total: int | None, aim: Number = 0) -> Number:
        most = total if verifications is None else verifications
        require(most is not None, "noisy verifications have no cap")
        return self.recursion.highest(Rules(self.tests, self.interleaved, calls, most or 0, total))

    def ceiling(self, size: int) -> Number:
        return mpq(1)


def check(problem: Any, claim: Any, proof: Any, findings: Findings) -> None:
    task = read_task(problem, findings)
    noisy_verifier = bool(task.false_accept or task.false_reject)
    keys = "status budget success calls verifications total lower upper thresholds"
    claim = keyed(claim, "the claim", f"{keys} order" if noisy_verifier else keys)
    require(claim["status"] in ("optimal", "bounded"), "the status is neither optimal nor bounded")
    objective, caps, wanted = read_budget(claim["budget"])
    require(all(caps[name] is None or name in CAPS[objective] for name in COUNTS), "a cap does not fit the objective")
    noisy = any(source.kind == "noisy" for source in task.sources.values())
    require(not noisy or caps["calls"] is not None or caps["total"] is not None, "noisy calls have no cap")
    thresholds = read_thresholds(task, claim["thresholds"], 0 in (caps["calls"], caps["total"]))

    plan = follow(task, keyed(proof, "the proof", "policy")["policy"], findings)
    candidates = {(name, cut) for name, cuts in thresholds.items() for cut in cuts}
    cuts = {test for test in plan.thresholds if test[1] is not None}
    require(cuts <= candidates, "the plan uses a threshold that is no candidate")
    for name, count, limit in zip(COUNTS, plan.counts, plan.limits, strict=True):
        require(integer(claim[name], name) == count, f"the plan's {name} is not the number claimed")
        require((cap := caps[name]) is None or limit <= cap, f"the plan breaks its cap on {name}")
    success = mpq(real(claim["success"], "success", 0, 1))
    require(abs(success - plan.success) <= TOLERANCE, "the plan's success is not the one claimed")
    require(claim["status"] == "bounded" or claim["lower"] == claim["upper"], "an optimal plan's bounds differ")
    findings.proved.append("the plan keeps its budget and has the success claimed")

    whole = all(weight == int(weight) for weight in problem["prior"]) and sum(task.weights) < 2**53
    slack = mpq(0) if whole and not noisy and not noisy_verifier else TOLERANCE
    optimum: Bounds
    if noisy_verifier:
        interleaved = read_order(claim["order"])
        require(interleaved or not plan.interleaved, "a source-first plan calls after it verifies")
        require(
            objective != "total" and (objective == "success" or wanted is not None), "noisy verifications have no cap"
        )
        optimum = _NoisyOptimum(task, read_tests(task, claim["thresholds"]), interleaved, Recursion(task, findings))
    else:
        optimum = Optimum(task, thresholds, findings)
    case = Case(claim, caps, plan, optimum, slack)
    among = among_candidates(claim["thresholds"])
    bound = "that the plan is optimal" if claim["status"] == "optimal" else "the bounds on the best plan"
    try:
        if objective == "success":
            check_highest(case)
        elif not check_least(case, objective, wanted):
            findings.unproved.append("the upper bound, since the plan does not reach the success asked for")
        findings.proved.append(bound.removeprefix("that ") + among)
    except TooLarge:
        findings.unproved.append(f"{bound}: the task is too large for the checker's plain recursion")


def read_order(order: Any) -> bool:
    """Whether calls may follow verifications."""
    require(order in ("interleaved", "source-first"), "the order is neither interleaved nor source-first")
    return bool(order == "interleaved")


def read_tests(task: Task, given: Any) -> list[tuple[str, Any]]:
    """Each source that is not numeric with None, and each numeric one with each of its candidate thresholds."""
    thresholds = read_thresholds(task, given, False)
    return [(name, cut) for name in task.sources for cut in thresholds.get(name, [None])]


def among_candidates(given: Any) -> str:
    """The words that limit a finding to the candidates, if an entry that `read_thresholds` has read is narrowed."""
    return " at the candidate thresholds" if any(entry.get("narrowed", True) for entry in given) else ""


def read_thresholds(task: Task, given: Any, no_calls: bool) -> dict[str, list[Any]]:
    """The thresholds that a claim is about: the candidates, and unless it is narrowed, one in every other gap too."""
    thresholds = {}
    for entry in listed(given, "thresholds"):
        entry = keyed(entry, "an entry of thresholds", "source candidates possible", "narrowed")
        source = task.sources.get(name := str(read_name(entry["source"], "an entry of thresholds")))
        require(source and source.kind == "numeric" and name not in thresholds, "thresholds name a wrong source")
        thresholds[name] = [real(cut, "a threshold") for cut in listed(entry["candidates"], "candidates")]
        cells = set(task.sources[name].cells)
        possible = max(len(cells - {None}) - 1, min(1, len(cells) - 1))
        require(integer(entry["possible"], "possible") == possible, "the number of possible thresholds is wrong")
        require(type(entry.get("narrowed", True)) is bool, "narrowed is not true or false")
        if not entry.get("narrowed", True):
            values = sorted(cells - {None})
            cuts = values if None in cells else values[:-1]  # The top value tells known values from missing ones.
            split = {bisect_right(values, cut) for cut in thresholds[name]}
            thresholds[name] += [cut for below, cut in enumerate(cuts, 1) if below not in split]
    numeric = sum(source.kind == "numeric" for source in task.sources.values())
    require(no_calls or len(thresholds) == numeric, "a numeric source has no entry in thresholds")
    return thresholds


def check_highest(case: Case) -> None:
    """Check the bounds of a plan whose objective is the highest success."""
    lower, upper = (mpq(real(case.claim[name], name, 0, 1)) for name in ("lower", "upper"))
    require(abs(lower - case.plan.success) <= TOLERANCE, "the lower bound is not the plan's success")
    most = case.plan.success + case.slack if case.claim["status"] == "optimal" else upper + TOLERANCE
    if case.optimum.ceiling(len(case.optimum.task.responses)) > most:
        best = case.optimum.best(**case.caps, aim=most)
        require(best <= most, "another plan has a higher success than the claim allows")


def check_least(case: Case, objective: str, wanted: Number | None) -> bool:
    """Check the lower bound on a count, and return whether the plan proves the upper one."""
    lower, upper = (integer(case.claim[name], name) for name in ("lower", "upper"))
    optimal = case.claim["status"] == "optimal"
    slack = case.slack if wanted is None else TOLERANCE
    if wanted is None:
        wanted = case.optimum.best(None, case.caps["verifications"], None)
    reached = case.plan.success >= wanted - slack
    require(reached or not optimal, "the plan does not reach the success asked for")
    require(not reached or case.claim[objective] <= upper, "the plan's count is over the upper bound")
    require(lower <= upper, "the lower bound is over the upper one")
    cheaper = [case.caps | {objective: lower - 1}] if lower else []
    if objective == "total" and optimal and case.claim["calls"]:  # Ties go to the fewest calls.
        cheaper.append(case.caps | {"total": upper, "calls": case.claim["calls"] - 1})
    for caps in cheaper:
        require(
            case.optimum.best(**caps, aim=wanted - TOLERANCE) < wanted, "a cheaper plan reaches the success asked for"
        )
    return reached
