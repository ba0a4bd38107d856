"""Check a price: each policy's cost and success, and the lower bounds."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import pairwise, product
from typing import Any

import numpy as np
from gmpy2 import mpq

from callfront.certify import frontier
from callfront.certify.costs import Costs, read_costs
from callfront.certify.findings import Findings, Number, TooLarge, integer, keyed, listed, require
from callfront.certify.price_bounds import PriceBounds
from callfront.certify.profile_bounds import read_bank
from callfront.certify.task import Task, read_task, real
from callfront.certify.task_beliefs import Rules
from callfront.certify.task_plan import TOLERANCE, among_candidates, read_order, read_tests
from callfront.certify.task_policy import Followed, follow

POINT = "success expected_calls expected_verifications expected_cost lower upper"
_COST_TOLERANCE = mpq(1, 10**8)  # Relative to a point's cost, or to the cheapest step if that is more.
_MOST_LATENT_VECTORS, _MOST_CELLS = 2**16, 2**24


def check(problem: Any, claim: Any, proof: Any, findings: Findings) -> None:
    bank = isinstance(problem, dict) and problem.get("format") == "callfront-bank"
    problem, targets = _bank_as_task(problem, findings) if bank else (problem, None)
    task = read_task(problem, findings)
    task = replace(task, responses=targets or task.responses)
    keys = f"status verifications calls order designed costs reachable thresholds {POINT}"
    claim = keyed(claim, "the claim", keys, "curve")
    require(claim["status"] in ("optimal", "bounded"), "the status is neither optimal nor bounded")
    rules, costs = _rules(task, claim), read_costs(claim["costs"], task)
    cheapest_step = costs.cheapest_step([None] if rules.tests is None else [name for name, _ in rules.tests])
    points = [{key: real(claim[key], key) for key in POINT.split()}]
    if "curve" in claim:
        curve = [keyed(point, "a point", POINT) for point in listed(claim["curve"], "the curve")]
        require(curve[-1:] == points, "the claim's own point is not the last of its curve")
        points = curve
    witnesses = listed(keyed(proof, "the proof", "points")["points"], "the proof's points", len(points))
    witnesses = [keyed(witness, "a point's proof", "policy", "slopes frontier") for witness in witnesses]
    pairs = list(zip(points, witnesses, strict=True))
    exact = [
        _measure(task, rules, costs, point, witness["policy"], cheapest_step, findings) for point, witness in pairs
    ]
    require(all(low[0] < high[0] for low, high in pairwise(exact)), "the curve's successes do not rise")
    optimal = claim["status"] == "optimal"
    require(
        not optimal or all(point["lower"] == point["upper"] for point in points), "an optimal price's bounds differ"
    )
    if optimal and "curve" in claim:
        whole = points[0]["upper"] == 0 and claim["reachable"] == claim["success"]
        require(whole, "the curve does not run from no cost to the highest success")
    findings.proved.append("each policy keeps the rules, and has the success and expected cost claimed")

    bounds = PriceBounds(task, rules, costs, findings)
    try:
        for place, ((point, witness), (success, cost)) in enumerate(zip(pairs, exact, strict=True)):
            needed = mpq(point["lower"]) - slack_of(cost, cheapest_step)
            if "frontier" in witness:
                bits = _bits(problem, witness["frontier"], rules, success, findings)
                require(
                    bits * _cost_of_a_bit(task, rules, costs) >= needed, "the frontier does not prove the lower bound"
                )
            elif needed > 0:
                slopes = [mpq(real(slope, "a slope", 0)) for slope in listed(witness.get("slopes"), "slopes")]
                tried = with_exact_slopes(
                    slopes, exact, place, witness["policy"], partial(_follow, task, rules, costs, findings)
                )
                require(bounds.proves(tried, success, needed), "no slope proves the lower bound")
        if optimal:
            for (start, cost), (end, end_cost) in pairwise(exact):
                slope = max(mpq(0), (end_cost - cost) / (end - start))
                straight = bounds.proves([slope], end, end_cost - slack_of(end_cost, cheapest_step))
                require(straight, "a policy lies below the curve, between two corners")
        among = among_candidates(claim["thresholds"])
        findings.proved.append(f"no policy{among} with the success claimed costs less than the lower bound")
        if claim["reachable"] is not None:
            highest = mpq(real(claim["reachable"], "reachable", 0, 1))
            require(_is_highest(task, rules, bounds, exact[-1][0], highest), "reachable is wrong")
            findings.proved.append("the highest success is the one claimed")
    except TooLarge:
        findings.unproved.append(
            "the lower bounds and highest success: the task is too large for the checker's searches"
        )


def _rules(task: Task, claim: dict[str, Any]) -> Rules:
    require(type(claim["designed"]) is bool, "designed is not true or false")
    calls = None if claim["calls"] is None else integer(claim["calls"], "calls")
    if claim["designed"]:
        exact = not task.false_accept and not task.false_reject
        require(exact and calls is None and claim["thresholds"] == [], "a design has noise, a cap or thresholds")
    else:
        endless = task.repeat and any(source.kind == "noisy" for source in task.sources.values())
        require(calls is not None or not endless, "noisy calls have no cap")
    tests = None if claim["designed"] else read_tests(task, claim["thresholds"])
    return Rules(tests, read_order(claim["order"]), calls, integer(claim["verifications"], "verifications"))


def slack_of(cost: Number, cheapest_step: Number) -> Number:
    """By how much a claimed cost may differ from this exact one."""
    return _COST_TOLERANCE * max(cost, cheapest_step)


def with_exact_slopes(
    slopes: list[Number],
    points: list[tuple[Number, Number]],
    place: int,
    policy: Any,
    evaluate: Callable[[Any], tuple[Number, ...]],
) -> Iterator[Number]:
    """The listed `slopes`, and then the exact slope of each edge at `points[place]` that one of them approximates.

    A solver divides by a difference of rounded successes, so the slope that it lists for a short edge has few correct
    digits. Every slope gives a sound bound, so trying more of them lets no false claim pass. The edges lead to the
    neighbouring `points`, and to the first branch of a coin toss; `evaluate` gives a policy's success and cost.
    """
    yield from slopes
    (success, cost), others = points[place], points[max(0, place - 1) : place + 2]
    if toss := policy["nodes"][0].get("toss"):
        others.append(evaluate(policy | {"nodes": [{"toss": [[1, toss[0][1]]]}, *policy["nodes"][1:]]})[:2])
    for other_success, other_cost in others:
        if other_success != success:
            exact = (cost - other_cost) / (success - other_success)
            if any(slope / 2 <= exact <= 2 * slope for slope in slopes):
                yield exact


def _follow(task: Task, rules: Rules, costs: Costs, findings: Findings, policy: Any) -> tuple[Number, Number, Followed]:
    run = follow(task, policy, findings, designed=rules.tests is None)
    cost = costs.total(run.calls, run.verifications)
    for members, fee in costs.fees:
        if members & run.calls.keys():
            # If a run ends at its first call to a member, the expected calls to them are the chance of paying the fee.
            calls = follow(task, _ending_at(policy, members), findings).calls
            cost += fee * sum(calls.get(name, 0) for name in members)
    return run.success, cost, run


def _ending_at(policy: Any, sources: frozenset[str]) -> Any:
    """A checked policy, with every call to one of `sources` leading straight to an output."""
    end = next(index for index, node in enumerate(policy["nodes"]) if "output" in node)
    nodes = [
        node | {"branches": [], "otherwise": end} if "call" in node and str(node["call"]) in sources else node
        for node in policy["nodes"]
    ]
    return policy | {"nodes": nodes}


def _measure(
    task: Task,
    rules: Rules,
    costs: Costs,
    point: dict[str, Any],
    policy: Any,
    cheapest_step: Number,
    findings: Findings,
) -> tuple[Number, Number]:
    """Check a point's policy against the rules and the claim, and return its exact success and cost."""
    _, cost, run = _follow(task, rules, costs, findings, policy)
    require(run.thresholds <= set(rules.tests or ()), "a policy uses a threshold that is no candidate")
    calls, verifications, _ = run.limits
    require(
        verifications <= rules.verifications and calls <= (calls if rules.calls is None else rules.calls),
        "a policy breaks a cap",
    )
    require(rules.interleaved or not run.interleaved, "a source-first policy calls after it verifies")
    claimed = {key: mpq(real(value, key, 0)) for key, value in point.items()}
    require(abs(claimed["success"] - run.success) <= TOLERANCE, "a policy's success is not the one claimed")
    for key, value in (("expected_calls", sum(run.calls.values())), ("expected_verifications", run.verifications)):
        require(abs(claimed[key] - value) <= _COST_TOLERANCE, f"a policy's {key} is not the number claimed")
    require(
        all(abs(claimed[key] - cost) <= slack_of(cost, cheapest_step) for key in ("expected_cost", "upper")),
        "a policy's cost is not the one claimed",
    )
    require(claimed["lower"] <= claimed["upper"], "a lower bound is over the upper one")
    return run.success, cost


def _bits(problem: Any, given: Any, rules: Rules, success: Number, findings: Findings) -> Number:
    """A proved lower bound on R_n. It holds for a noisy verifier too, which an exact one can imitate."""
    parts = keyed(given, "the frontier", "claim proof")
    exact = {key: value for key, value in problem.items() if key not in ("false_accept", "false_reject")}
    frontier.check(exact, parts["claim"], parts["proof"], findings)
    own = parts["claim"]["verifications"] == rules.verifications and parts["claim"]["success"] <= success + TOLERANCE
    require(own, "the frontier is for another cap or a higher success")
    return mpq(parts["claim"]["lower"])


def _cost_of_a_bit(task: Task, rules: Rules, costs: Costs) -> Number:
    """Theorem 4(i): a call gives at most log2(replies) bits."""

    def replies(name: str) -> int:
        source = task.sources[name]
        if source.kind == "numeric":
            return 2 + (None in source.cells)
        return max(2, len(source.replies) if source.kind == "noisy" else len(set(source.cells)))

    names = {name for name, _ in rules.tests or ()}
    return min((costs.of(name) / mpq(math.log2(replies(name))) for name in names), default=costs.call)


def _is_highest(task: Task, rules: Rules, bounds: PriceBounds, reached: Number, claimed: Number) -> bool:
    """Whether the highest success is the one `claimed`, given a policy that has `reached` so much."""
    solvable = (task.accept is None or "1" in task.accept[world] for world in range(len(task.weights)))
    ceiling = mpq(
        sum(weight for weight, solved in zip(task.weights, solvable, strict=True) if solved), sum(task.weights)
    )
    if rules.tests is None or ceiling - reached <= TOLERANCE / 2:
        return bool(abs(ceiling - claimed) <= TOLERANCE)
    return bounds.is_highest(claimed)


def _bank_as_task(problem: Any, findings: Findings) -> tuple[dict[str, Any], list[Any]]:
    """A world for each latent vector, in lexicographic order, and the targets that its responses stand for."""
    algebra, target, sources = read_bank(problem, findings)
    given = problem["sources"]
    worlds = algebra.q ** min(target.shape[1], 64)
    small = worlds <= _MOST_LATENT_VECTORS and worlds * (len(target) + len(sources)) <= _MOST_CELLS
    require(small, "the bank is too large to price")
    latent = np.array(list(product(range(algebra.q), repeat=target.shape[1])), algebra.dtype).T
    answers = list(zip(*(algebra.combination(row, latent).tolist() for row in target), strict=True))
    names = list(map(str, given if isinstance(given, dict) else range(len(sources))))
    targets = sorted(set(answers))
    # A source's offset is one more coefficient, of a coordinate that is always 1.
    offsets = np.array(problem.get("offsets", [0] * len(sources)), algebra.dtype)
    sources, latent = np.column_stack([sources, offsets]), np.vstack([latent, np.ones(worlds, algebra.dtype)])
    return {
        "format": "callfront-task",
        "version": 1,
        "prior": [1] * worlds,
        "answers": list(map(str, answers)),
        "responses": list(map(str, targets)),
        "sources": {name: algebra.combination(row, latent).tolist() for name, row in zip(names, sources, strict=True)},
        "kinds": dict.fromkeys(names, "categorical"),
    }, targets
